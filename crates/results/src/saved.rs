//! A results folder that a run has written.

use std::collections::BTreeMap;
use std::io::{BufRead, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::error::About;
use crate::{Error, MACHINE_FILE, Results, Table};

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
        let Some(mut file) = self.file(name, true)? else { return Ok(None) };
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).about(&self.path.join(name))?;
        Ok(Some(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}').into()))
    }

    /// One of its CSV files. One that the run did not write has no rows and no columns.
    pub fn table(&self, name: &str) -> Result<Table, Error> {
        self.head(name, usize::MAX)
    }

    /// The first rows of one of its CSV files.
    pub fn head(&self, name: &str, rows: usize) -> Result<Table, Error> {
        let Some(file) = self.file(name, rows == usize::MAX)? else { return Ok(Table::default()) };
        Table::parse(file, rows).about(&self.path.join(name))
    }

    /// Every setting of its machine.toml, by the path that `--set` takes.
    pub fn settings(&self) -> Result<BTreeMap<String, String>, Error> {
        let path = self.path.join(MACHINE_FILE);
        let text = self.text(MACHINE_FILE)?.ok_or_else(|| Error::new(&path, "the file is missing"))?;
        let mut settings = BTreeMap::new();
        flatten("", &text.parse().about(&path)?, &mut settings);
        Ok(settings)
    }

    /// Opens a file. One that is to be read `whole` must be within the limit.
    fn file(&self, name: &str, whole: bool) -> Result<Option<impl BufRead + use<>>, Error> {
        let path = self.path.join(name);
        let metadata = match path.metadata() {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            metadata => metadata.about(&path)?,
        };
        if !metadata.is_file() {
            return Err(Error::new(&path, "this is not a plain file"));
        }
        let file = ergscope_pack::open(&path).about(&path)?;
        if whole && file.size() > Some(MAX_FILE_MIB << 20) {
            return Err(Error::new(&path, format!("the file is over the limit of {MAX_FILE_MIB} MiB")));
        }
        Ok(Some(file.take(MAX_FILE_MIB << 20)))
    }
}

fn flatten(prefix: &str, table: &toml::Table, settings: &mut BTreeMap<String, String>) {
    for (key, value) in table {
        match value {
            toml::Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, settings),
            toml::Value::String(text) => drop(settings.insert(format!("{prefix}{key}"), text.clone())),
            other => drop(settings.insert(format!("{prefix}{key}"), other.to_string())),
        }
    }
}
