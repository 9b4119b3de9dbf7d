//! A results folder that a run has written.

use std::fs::File;
use std::io::{ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::error::About;
use crate::{Error, Results, Table};

const MAX_FILE_MIB: u64 = 1024;

/// A results folder, whose further files are read when they are asked for.
#[derive(Clone, Debug)]
pub struct Folder {
    path: PathBuf,
    results: Results,
}

impl Folder {
    /// Opens a results folder, or the one that a stats.json is in.
    pub fn open(path: &Path) -> Result<Folder, Error> {
        let results = Results::read(path)?;
        let folder = if path.is_dir() { path } else { path.parent().unwrap_or(path) };
        Ok(Folder::new(folder.into(), results))
    }

    /// The folder that has just been written with these results.
    pub fn new(path: PathBuf, results: Results) -> Folder {
        Folder { path, results }
    }

    /// Where it is.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Its stats.json.
    pub fn results(&self) -> &Results {
        &self.results
    }

    /// The text of one of its files, if the run wrote that file.
    pub fn text(&self, name: &str) -> Result<Option<String>, Error> {
        let path = self.path.join(name);
        let file = match File::open(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            file => file.about(&path)?,
        };
        let mut bytes = Vec::new();
        if file.take(MAX_FILE_MIB << 20).read_to_end(&mut bytes).about(&path)? as u64 == MAX_FILE_MIB << 20 {
            return Err(Error::new(&path, format!("the file is over the limit of {MAX_FILE_MIB} MiB")));
        }
        Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()))
    }

    /// One of its CSV files. One that the run did not write has no rows and no columns.
    pub fn table(&self, name: &str) -> Result<Table, Error> {
        Table::parse(&self.text(name)?.unwrap_or_default()).about(&self.path.join(name))
    }
}
