//! Binaries of earlier builds, by a hash of all that went into them. Any failure here only costs a compilation.

use std::env;
use std::fs;
use std::io::Write;
use std::path::PathBuf;

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::Binary;

/// The folder that keeps compiled OpenCL kernels, if the user has a place for one.
pub fn kernel_cache() -> Option<PathBuf> {
    let folder = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let root = folder("XDG_CACHE_HOME").or_else(|| Some(folder("HOME")?.join(".cache")))?;
    Some(root.join("ergscope/kernels"))
}

#[derive(Default)]
pub(super) struct Key(Sha256);

impl Key {
    pub(super) fn add(&mut self, part: impl AsRef<[u8]>) {
        self.0.update((part.as_ref().len() as u64).to_le_bytes());
        self.0.update(part);
    }

    /// `None` if the user has no cache folder.
    pub(super) fn entry(self) -> Option<Entry> {
        Some(Entry(kernel_cache()?.join(format!("{:x}", self.0.finalize()))))
    }
}

pub(super) struct Entry(PathBuf);

impl Entry {
    pub(super) fn read(&self) -> Option<Binary> {
        Binary::decode(&fs::read(&self.0).ok()?)
    }

    pub(super) fn write(&self, binary: &Binary) -> Option<()> {
        let folder = self.0.parent()?;
        fs::create_dir_all(folder).ok()?;
        let mut file = NamedTempFile::new_in(folder).ok()?;
        file.write_all(&binary.encode()).ok()?;
        file.persist(&self.0).ok().map(drop)
    }
}
