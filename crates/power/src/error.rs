//! What is wrong with a text that the user gave.

/// A fault in a floorplan, trace or table. The caller knows the file's name.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}{cause}", .line.map_or(String::new(), |line| format!("line {line}: ")))]
pub struct Error {
    line: Option<usize>,
    cause: String,
}

impl Error {
    pub(crate) fn new(cause: impl Into<String>) -> Error {
        Error { line: None, cause: cause.into() }
    }

    pub(crate) fn at(line: usize, cause: impl Into<String>) -> Error {
        Error { line: Some(line), cause: cause.into() }
    }
}
