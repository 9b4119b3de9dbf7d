//! What can stop a sweep. A run that fails does not: it is recorded.

use std::fmt::Display;
use std::path::Path;

/// Its text names the file and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub(crate) String);

impl Error {
    pub(crate) fn at(path: &Path, cause: impl Display) -> Error {
        Error(format!("{}: {cause}", path.display()))
    }
}

impl From<ergscope_machine::Error> for Error {
    fn from(error: ergscope_machine::Error) -> Error {
        Error(error.to_string())
    }
}

impl From<ergscope_results::Error> for Error {
    fn from(error: ergscope_results::Error) -> Error {
        Error(error.to_string())
    }
}

pub(crate) trait About<T> {
    fn about(self, path: &Path) -> Result<T, Error>;
}

impl<T, E: Display> About<T> for Result<T, E> {
    fn about(self, path: &Path) -> Result<T, Error> {
        self.map_err(|cause| Error::at(path, cause))
    }
}
