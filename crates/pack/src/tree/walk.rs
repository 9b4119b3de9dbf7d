//! Finds the files of a tree, each with all its names. No symbolic link is followed.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};

use super::{Remark, attributes, folder_of, leftovers};

/// How the names of FuseCompress's own files start.
const INTERNAL: &[u8] = b"._fC";

/// A device and an inode.
pub(super) type Identity = (u64, u64);

pub(super) fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}

/// A regular file.
pub(super) struct Found {
    pub(super) identity: Identity,
    pub(super) size: u64,
    /// Its hard links within the tree.
    pub(super) names: Vec<PathBuf>,
}

#[derive(Default)]
pub(super) struct Tree {
    pub(super) files: Vec<Found>,
    pub(super) folders: Folders,
    /// The temporary files of other runs.
    pub(super) leftovers: Vec<PathBuf>,
    /// The symbolic links and devices that the user named.
    pub(super) ignored: Vec<Remark>,
    pub(super) failures: Vec<Remark>,
}

/// Each folder as it was found, and whether a name in it has changed since.
#[derive(Default)]
pub(super) struct Folders(BTreeMap<PathBuf, (Metadata, AtomicBool)>);

/// Paths may overlap, so a walk remembers what it has met.
#[derive(Default)]
struct Walk {
    tree: Tree,
    ahead: Vec<PathBuf>,
    entered: BTreeSet<Identity>,
    names: BTreeSet<(Identity, OsString)>,
    places: BTreeMap<Identity, usize>,
}

impl Tree {
    pub(super) fn walk(paths: &[PathBuf]) -> Tree {
        let mut walk = Walk::default();
        for path in paths {
            // Without its last slash, a link to a folder is a link.
            let path: PathBuf = path.components().collect();
            if let Err(error) = walk.root(&path) {
                walk.tree.failures.push(Remark::new(&path, error));
            }
        }
        while let Some(folder) = walk.ahead.pop() {
            if let Err(error) = walk.enter(&folder) {
                walk.tree.failures.push(Remark::new(&folder, error));
            }
        }
        walk.tree
    }
}

impl Walk {
    fn root(&mut self, path: &Path) -> io::Result<()> {
        let metadata = path.symlink_metadata()?;
        if metadata.is_dir() {
            self.ahead.push(path.into());
        } else if metadata.is_file() {
            let folder = folder_of(path);
            let is_new = !self.tree.folders.0.contains_key(folder);
            let parent = self.note_folder(folder)?;
            self.add(parent, path.into(), &metadata);
            // A killed run may have left something beside the file.
            let beside = is_new.then(|| fs::read_dir(folder)).into_iter().flatten().flatten().flatten();
            for entry in beside.filter(|entry| leftovers::is_leftover(&entry.file_name())) {
                self.add(parent, entry.path(), &entry.metadata()?);
            }
        } else {
            let kind = if metadata.is_symlink() { "a symbolic link" } else { "not a regular file" };
            self.tree.ignored.push(Remark::new(path, format!("it is {kind}")));
        }
        Ok(())
    }

    fn enter(&mut self, folder: &Path) -> io::Result<()> {
        let parent = self.note_folder(folder)?;
        if !self.entered.insert(parent) {
            return Ok(());
        }
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            match entry.metadata() {
                Ok(metadata) => self.add(parent, entry.path(), &metadata),
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                Err(error) => self.tree.failures.push(Remark::new(&entry.path(), error)),
            }
        }
        Ok(())
    }

    fn note_folder(&mut self, folder: &Path) -> io::Result<Identity> {
        let metadata = folder.metadata()?;
        let found = identity(&metadata);
        self.tree.folders.0.entry(folder.into()).or_insert((metadata, AtomicBool::new(false)));
        Ok(found)
    }

    fn add(&mut self, parent: Identity, path: PathBuf, metadata: &Metadata) {
        let name = path.file_name().unwrap_or_default();
        if !self.names.insert((parent, name.into())) {
            return;
        }
        if name.as_bytes().starts_with(INTERNAL) {
            if metadata.is_file() && leftovers::is_leftover(name) {
                self.tree.leftovers.push(path);
            }
        } else if metadata.is_dir() {
            self.ahead.push(path);
        } else if metadata.is_file() {
            let (files, identity) = (&mut self.tree.files, identity(metadata));
            let place = *self.places.entry(identity).or_insert(files.len());
            if place == files.len() {
                files.push(Found { identity, size: metadata.len(), names: Vec::new() });
            }
            files[place].names.push(path);
        }
    }
}

impl Folders {
    /// Notes that the folder of this file changes.
    pub(super) fn touch(&self, file: &Path) {
        if let Some((_, touched)) = self.0.get(folder_of(file)) {
            touched.store(true, Ordering::Relaxed);
        }
    }

    /// Gives the changed folders their times back, and syncs them.
    pub(super) fn finish(&self) -> Vec<Remark> {
        let touched = self.0.iter().filter(|(_, (_, touched))| touched.load(Ordering::Relaxed));
        let finish = |path: &Path, before| {
            let folder = File::open(path)?;
            // Only its owner may set a folder's times.
            let _ = attributes::copy_times(before, &folder);
            sync_folder(&folder)
        };
        touched
            .filter_map(|(path, (before, _))| Some(Remark::new(path, finish(path, before).err()?)))
            .collect()
    }
}

/// Some file systems cannot sync a folder, and have no need to.
pub(super) fn sync_folder(folder: &File) -> io::Result<()> {
    folder
        .sync_all()
        .or_else(|error| if error.kind() == ErrorKind::InvalidInput { Ok(()) } else { Err(error) })
}
