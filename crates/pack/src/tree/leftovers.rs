//! Temporary files, and what becomes of those that a killed run left.
//!
//! A new file gets a temporary name beside each name of the old one before the first rename. So a run that dies
//! between two renames leaves what the next needs to join the links again.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, io};

use super::source::{Source, are_equal};
use super::walk::identity;
use super::{Remark, attributes, folder_of, writers};

/// FuseCompress leaves such names alone too.
const PREFIX: &str = "._fCergscope.";

/// How the name of a file starts that is to replace this inode.
pub(super) fn prefix(inode: u64) -> String {
    format!("{PREFIX}{inode}.")
}

pub(super) fn is_leftover(name: &OsStr) -> bool {
    replaced_inode(name).is_some()
}

fn replaced_inode(name: &OsStr) -> Option<u64> {
    name.to_str()?.strip_prefix(PREFIX)?.split_once('.')?.0.parse().ok()
}

/// Finishes the renames that had begun, and removes the rest.
pub(super) fn settle(leftovers: &[PathBuf]) -> Vec<Remark> {
    let mut files: BTreeMap<_, Vec<&Path>> = BTreeMap::new();
    for path in leftovers {
        if let Ok(metadata) = path.symlink_metadata() {
            files.entry(identity(&metadata)).or_default().push(path);
        }
    }
    // One that is gone belonged to a run that was still alive.
    let failure =
        |names: &Vec<&Path>| settle_file(names).err().filter(|error| error.kind() != io::ErrorKind::NotFound);
    files.values().filter_map(|names| failure(names).map(|error| Remark::new(names[0], error))).collect()
}

fn settle_file(names: &[&Path]) -> io::Result<()> {
    let new = Source::open(names[0], &|| false)?;
    if !new.lock() {
        return Ok(());
    }
    let has_a_real_name = new.metadata.nlink() > names.len() as u64;
    for name in names {
        match if has_a_real_name { replaced_by(name, &new)? } else { None } {
            Some(old) => fs::rename(name, old)?,
            None => fs::remove_file(name)?,
        }
    }
    Ok(())
}

/// The name that a leftover was to take, if the file there still says the same as the leftover.
fn replaced_by(leftover: &Path, new: &Source) -> io::Result<Option<PathBuf>> {
    let inode = leftover.file_name().and_then(replaced_inode);
    let mut beside = fs::read_dir(folder_of(leftover))?.flatten();
    let is_old =
        |entry: &fs::DirEntry| Some(entry.metadata().map_or(entry.ino(), |found| found.ino())) == inode;
    let Some(path) =
        beside.find(|entry| is_old(entry) && !is_leftover(&entry.file_name())).map(|entry| entry.path())
    else {
        return Ok(None);
    };
    let old = Source::open(&path, &|| false)?;
    if !attributes::agree(&old.metadata, &new.metadata) {
        return Ok(None);
    }
    let (old_header, new_header) = (old.verified_header()?, new.verified_header()?);
    for (before, after) in [(old_header, new_header), (old_header, None), (None, new_header)] {
        if are_equal(old.content(before)?, new.content(after)?)? {
            return Ok(
                (!writers::is_open_for_writing(&old.file) && old.is_unchanged_at(&path)).then_some(path)
            );
        }
    }
    Ok(None)
}
