//! Gives a new file the owner, extended attributes, mode and times of the one that it replaces.

use std::collections::BTreeMap;
use std::fs::{File, FileTimes, Metadata};
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};

use rustix::fs::{XattrFlags, fgetxattr, flistxattr, fremovexattr, fsetxattr};
use rustix::io::Errno;

/// Linux's limit on an attribute, and on the list of their names.
const MAX_ATTRIBUTE_BYTES: usize = 64 << 10;

/// The order matters: a change of owner clears capabilities and the set-user-ID bit.
pub(super) fn copy(old: &File, metadata: &Metadata, new: &File) -> io::Result<()> {
    let keeping =
        |what: &'static str| move |error| io::Error::other(format!("cannot keep its {what}: {error}"));
    let fresh = new.metadata()?;
    if (fresh.uid(), fresh.gid()) != (metadata.uid(), metadata.gid()) {
        fchown(new, Some(metadata.uid()), Some(metadata.gid())).map_err(keeping("owner"))?;
    }
    copy_extended(old, new).map_err(keeping("extended attributes"))?;
    new.set_permissions(metadata.permissions()).map_err(keeping("mode"))?;
    copy_times(metadata, new).map_err(keeping("times"))?;
    if !agree(metadata, &new.metadata()?) {
        return Err(io::Error::other("the file system does not keep its owner, mode or time"));
    }
    Ok(())
}

/// Whether two files have one owner, mode and time of modification.
pub(super) fn agree(a: &Metadata, b: &Metadata) -> bool {
    let facts = |of: &Metadata| (of.uid(), of.gid(), of.mode(), of.mtime(), of.mtime_nsec());
    facts(a) == facts(b)
}

pub(super) fn copy_times(metadata: &Metadata, to: &File) -> io::Result<()> {
    to.set_times(FileTimes::new().set_accessed(metadata.accessed()?).set_modified(metadata.modified()?))
}

fn copy_extended(old: &File, new: &File) -> io::Result<()> {
    // A new file may have inherited an access control list from its folder.
    let (wanted, inherited) = (extended(old)?, extended(new)?);
    for name in inherited.keys().filter(|name| !wanted.contains_key(*name)) {
        fremovexattr(new, &name[..])?;
    }
    // Backwards, `user.` comes before `system.`, whose access list may forbid further changes.
    for (name, value) in wanted.iter().rev().filter(|(name, value)| inherited.get(*name) != Some(value)) {
        fsetxattr(new, &name[..], value, XattrFlags::empty())?;
    }
    Ok(())
}

fn extended(file: &File) -> io::Result<BTreeMap<Vec<u8>, Vec<u8>>> {
    let mut buffer = vec![0; MAX_ATTRIBUTE_BYTES];
    let names = match flistxattr(file, &mut buffer[..]) {
        Err(Errno::NOTSUP) => Vec::new(),
        length => buffer[..length?].to_vec(),
    };
    let mut attributes = BTreeMap::new();
    for name in names.split(|&byte| byte == 0).filter(|name| !name.is_empty()) {
        let length = fgetxattr(file, name, &mut buffer[..])?;
        attributes.insert(name.to_vec(), buffer[..length].to_vec());
    }
    Ok(attributes)
}
