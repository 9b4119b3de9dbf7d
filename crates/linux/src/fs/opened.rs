//! The files that the guests depend on, so that a sweep can tell when a run is out of date.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::flags::*;
use crate::Kernel;
use crate::synthetic::is_synthetic;

const MAX_FILES: usize = 100_000;

/// Each name that a guest tried to open, as it was written: a link may lead elsewhere next time.
#[derive(Debug, Default)]
pub(crate) struct Opened(BTreeMap<PathBuf, Use>);

#[derive(Debug)]
struct Use {
    is_relative: bool,
    is_output: bool,
}

impl Kernel {
    pub(crate) fn note_opening(&mut self, directory: i32, name: &[u8], flags: u32) {
        let name = Path::new(OsStr::from_bytes(name));
        let base = if name.is_relative() { self.directory_path(directory) } else { Ok(PathBuf::new()) };
        let Ok(path) = base.map(|base| base.join(name)) else { return };
        if is_synthetic(&path) || flags & PATH != 0 || self.opened.0.len() == MAX_FILES {
            return;
        }
        // A file that is opened for both may be an input: Fortran opens every file so.
        let is_new = flags & CREATE != 0 && !path.exists();
        let is_output =
            is_new || flags & ACCESS_MODE == WRITE_ONLY || flags & (TRUNCATE | APPEND | TEMPORARY) != 0;
        self.opened.0.entry(path).or_insert(Use { is_relative: name.is_relative(), is_output }).is_output |=
            is_output;
    }

    /// The files that the guests have run, read or looked for, and not written. A name that was relative stays so,
    /// if it lies within the simulator's working directory.
    pub fn input_files(&self) -> Vec<PathBuf> {
        let here = std::env::current_dir().unwrap_or_default();
        let named = |(path, used): (&PathBuf, &Use)| match path.strip_prefix(&here) {
            Ok(rest) if used.is_relative => Path::new(".").join(rest),
            _ => path.clone(),
        };
        self.opened.0.iter().filter(|(_, used)| !used.is_output).map(named).collect()
    }
}
