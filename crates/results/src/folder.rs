//! Writing a results folder.
//!
//! Files grow without a name, so a guest that lists the folder sees the same on every run, and a run that
//! dies leaves no half-written file. They get their names when the run ends, stats.json last.

use std::fs::{self, File, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::error::About;
use crate::intervals::{Intervals, rewound};
use crate::{
    CHARM_ENDINGS, CHARM_FOLDER, Cell, Error, INTERVALS_FILE, MACHINE_FILE, RUN_FILES, Results, STATS_FILE,
    Value,
};

/// Where runs go that name no folder.
const DEFAULT_PARENT: &str = "ergscope-out";
const MAX_LABEL_LENGTH: usize = 40;

/// Where a run's results go.
#[derive(Clone, Debug)]
pub enum Destination {
    /// A new folder under ergscope-out/, called `LABEL-N`.
    New {
        /// Usually the program's name.
        label: String,
    },
    /// A folder that the user named.
    Folder {
        /// It is made if it is missing.
        path: PathBuf,
        /// Whether it may hold files already.
        force: bool,
    },
}

/// The results of a run in progress. Nothing on disk changes until [`Writer::finish`].
pub struct Writer {
    destination: Destination,
    machine: String,
    intervals: Intervals,
    /// The other tables that grow during the run.
    growing: Vec<(&'static str, csv::Writer<File>)>,
    attached: Vec<(String, Vec<u8>)>,
}

impl Writer {
    /// Checks that the destination is free and can be written.
    pub fn new(destination: Destination, machine_toml: String) -> Result<Writer, Error> {
        destination.check()?;
        let intervals = Intervals::new(destination.nameless_file()?);
        Ok(Writer {
            destination,
            machine: machine_toml,
            intervals,
            growing: Vec::new(),
            attached: Vec::new(),
        })
    }

    /// Names the columns of intervals.csv, before its first row.
    pub fn header(&mut self, names: &[String]) -> Result<(), Error> {
        self.intervals.header(names).about(&self.destination.root().join(INTERVALS_FILE))
    }

    /// The machine has gained a part, and intervals.csv has these columns now. Earlier rows get zeros.
    pub fn grow(&mut self, machine_toml: String, names: &[String]) -> Result<(), Error> {
        self.machine = machine_toml;
        let file = self.destination.nameless_file()?;
        self.intervals.widen(names, file).about(&self.destination.root().join(INTERVALS_FILE))
    }

    /// Starts a table that may be too long to keep in memory, under one of the names that a run's files have.
    pub fn begin(&mut self, name: &'static str, header: Vec<String>) -> Result<(), Error> {
        assert!(RUN_FILES.contains(&name), "--force would not replace {name}");
        self.growing.push((name, csv::Writer::from_writer(self.destination.nameless_file()?)));
        self.append(name, header.into_iter().map(Cell::Text).collect())
    }

    /// Adds a row to a table that was [begun](Writer::begin).
    pub fn append(&mut self, name: &str, row: Vec<Cell>) -> Result<(), Error> {
        let (_, table) = self.growing.iter_mut().find(|(own, _)| *own == name).expect("the table was begun");
        table.write_record(row.into_iter().map(Cell::written)).about(&self.destination.root().join(name))
    }

    /// Adds a row to intervals.csv.
    pub fn interval(&mut self, values: &[Value]) -> Result<(), Error> {
        self.intervals.append(values).about(&self.destination.root().join(INTERVALS_FILE))
    }

    /// Adds a file, under one of the names that a run's files have.
    pub fn attach(&mut self, name: &str, content: Vec<u8>) {
        assert!(RUN_FILES.contains(&name) || is_charm_file(name), "--force would not replace {name}");
        self.attached.push((name.into(), content));
    }

    /// Writes the folder and returns its path.
    pub fn finish(self, results: &Results) -> Result<PathBuf, Error> {
        let folder = self.destination.claim()?;
        let mut rows = self.intervals.finish().about(&folder.join(INTERVALS_FILE))?;
        let attached = self.attached.iter().map(|(name, content)| stage(&folder, name, &mut &content[..]));
        let mut staged = attached.collect::<Result<Vec<_>, _>>()?;
        for (name, table) in self.growing {
            staged.push(stage(&folder, name, &mut rewound(table).about(&folder.join(name))?)?);
        }
        staged.extend([
            stage(&folder, INTERVALS_FILE, &mut rows)?,
            stage(&folder, MACHINE_FILE, &mut self.machine.as_bytes())?,
            stage(&folder, STATS_FILE, &mut results.to_json().as_bytes())?,
        ]);
        // The old stats.json goes first, so that it never stands beside another run's files.
        let old = RUN_FILES.iter().map(|name| folder.join(name)).filter(|path| path.exists());
        for path in old.chain(charm_files(&folder)) {
            fs::remove_file(&path).about(&path)?;
        }
        for (file, path) in staged {
            path.parent().map_or(Ok(()), fs::create_dir_all).about(&path)?;
            file.persist(&path).map_err(|failure| failure.error).about(&path)?;
        }
        Ok(folder)
    }
}

impl Destination {
    /// Refuses a folder that is in use.
    fn check(&self) -> Result<(), Error> {
        match self {
            Destination::New { .. } => Ok(()),
            Destination::Folder { path, force } => check_free(path, *force),
        }
    }

    /// A file on the folder's file system, which may not have the folder yet.
    fn nameless_file(&self) -> Result<File, Error> {
        let existing = self.root().ancestors().find(|path| path.exists()).unwrap_or(Path::new("."));
        let unwritable = |error: io::Error| format!("cannot write results here: {}", error.kind());
        tempfile::tempfile_in(existing).map_err(unwritable).about(self.root())
    }

    /// The folder, or the parent of one that is yet to be numbered.
    fn root(&self) -> &Path {
        match self {
            Destination::New { .. } => Path::new(DEFAULT_PARENT),
            Destination::Folder { path, .. } => path,
        }
    }

    /// Makes the folder.
    fn claim(&self) -> Result<PathBuf, Error> {
        let root = self.root();
        fs::create_dir_all(root).about(root)?;
        match self {
            Destination::New { label } => numbered_folder(root, label),
            // Another run took the folder meanwhile. Both keep their results.
            Destination::Folder { force: false, .. }
                if RUN_FILES.iter().any(|name| root.join(name).exists()) =>
            {
                numbered_folder(root, "run")
            }
            Destination::Folder { .. } => Ok(root.into()),
        }
    }
}

fn is_charm_file(name: &str) -> bool {
    Path::new(name).parent() == Some(Path::new(CHARM_FOLDER))
        && CHARM_ENDINGS.iter().any(|ending| name.ends_with(ending))
}

/// The files for Charm++'s tools that an earlier run left.
fn charm_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let entries = fs::read_dir(folder.join(CHARM_FOLDER)).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| Some(format!("{CHARM_FOLDER}/{}", entry.file_name().to_str()?)));
    names.filter(|name| is_charm_file(name)).map(|name| folder.join(name))
}

fn check_free(folder: &Path, force: bool) -> Result<(), Error> {
    let mut entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound && !folder.is_symlink() => return Ok(()),
        entries => entries.about(folder)?,
    };
    if !force && entries.next().is_some() {
        let cause =
            "the folder holds files; name another, or give --force to replace the files of a run in it";
        return Err(Error::new(folder, cause));
    }
    if RUN_FILES.iter().filter(|name| folder.join(name).exists()).eq([&MACHINE_FILE]) {
        let cause = "no run wrote this file, so --force does not replace it; name another folder";
        return Err(Error::new(&folder.join(MACHINE_FILE), cause));
    }
    match RUN_FILES.iter().map(|name| folder.join(name)).find(|path| path.is_dir()) {
        Some(path) => Err(Error::new(&path, "a folder stands where a run writes a file")),
        None => Ok(()),
    }
}

/// Makes `LABEL-N`, with N above that of every earlier run, even if others are doing the same.
fn numbered_folder(parent: &Path, label: &str) -> Result<PathBuf, Error> {
    let plain = |c: char| if c.is_alphanumeric() || c == '.' || c == '+' || c == '-' { c } else { '_' };
    let label: String =
        label.trim_start_matches(['.', '-']).chars().map(plain).take(MAX_LABEL_LENGTH).collect();
    let number_of = |entry: fs::DirEntry| -> Option<u32> {
        entry.file_name().to_str()?.strip_prefix(&label)?.strip_prefix('-')?.parse().ok()
    };
    let mut number =
        u64::from(fs::read_dir(parent).about(parent)?.flatten().filter_map(number_of).max().unwrap_or(0));
    loop {
        number += 1;
        let path = parent.join(format!("{label}-{number}"));
        match fs::create_dir(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => continue,
            made => return made.about(&path).map(|()| path),
        }
    }
}

/// Writes a file that is made from results, such as a figure: all of it, or nothing.
pub fn write_whole(path: &Path, content: &[u8]) -> Result<(), Error> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    let mut file = file.map_err(|error| format!("cannot write here: {}", error.kind())).about(path)?;
    file.write_all(content).about(path)?;
    file.persist(path).map(drop).map_err(|failure| failure.error).about(path)
}

/// Writes a file under a temporary name. Returns it with the path that it is meant for.
fn stage(folder: &Path, name: &str, content: &mut impl io::Read) -> Result<(NamedTempFile, PathBuf), Error> {
    let path = folder.join(name);
    // The user's umask then decides who may read it, as for any new file.
    let file = tempfile::Builder::new().permissions(Permissions::from_mode(0o666)).tempfile_in(folder);
    let mut file = file.about(&path)?;
    io::copy(content, file.as_file_mut()).and_then(|_| file.as_file().sync_all()).about(&path)?;
    Ok((file, path))
}
