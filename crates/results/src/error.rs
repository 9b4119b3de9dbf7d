//! What can go wrong with a results folder.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A file or folder that cannot be written or read.
#[derive(Debug, thiserror::Error)]
#[error("{}: {cause}", path.display())]
pub struct Error {
    path: PathBuf,
    cause: String,
}

impl Error {
    pub(crate) fn new(path: &Path, cause: impl Display) -> Error {
        Error { path: path.into(), cause: cause.to_string() }
    }
}

/// Names the path in any error.
pub(crate) trait About<T> {
    fn about(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Display> About<T> for Result<T, E> {
    fn about(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::new(path, cause))
    }
}
