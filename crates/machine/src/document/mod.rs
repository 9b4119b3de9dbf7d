//! TOML documents in which every value remembers where it was written.

mod parse;
mod reader;
mod tree;

use std::path::Path;

use ergscope_engine::ConfigError;
use serde::de::DeserializeOwned;

pub(crate) use parse::{parse_file, parse_made, parse_preset, parse_setting};
pub(crate) use tree::{NONE, Node, Value};

use crate::Error;

/// Any TOML file of the user's, read with the rules and the error messages of a machine file.
#[derive(Debug)]
pub struct Document(Node);

impl Document {
    /// Reads and parses a file.
    pub fn open(path: &Path) -> Result<Document, Error> {
        parse_file(path).map(Document)
    }

    /// The document as a `T`.
    pub fn read<T: DeserializeOwned>(&self) -> Result<T, Error> {
        self.0.read("")
    }

    /// The value at a dotted path as a `T`. If it is a table, the caller reads its `other_keys` apart.
    pub fn read_at<T: DeserializeOwned>(
        &self,
        path: &str,
        other_keys: &'static [&'static str],
    ) -> Result<T, Error> {
        self.0.read_beside(path, other_keys)
    }

    /// Adds the file and the line to an error about one of the document's keys.
    pub fn locate(&self, error: &ConfigError) -> Error {
        self.0.locate(error)
    }
}
