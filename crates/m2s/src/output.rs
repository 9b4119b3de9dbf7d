//! Writes the files that a run is asked for.

use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;

use crate::error::Error;

/// Refuses a path before the run, if the file could not be written after it.
pub(crate) fn check(path: &Path) -> Result<(), Error> {
    match path.parent().filter(|folder| !folder.as_os_str().is_empty() && !folder.is_dir()) {
        Some(folder) => Err(Error::at(path.display(), format!("there is no folder {}", folder.display()))),
        None if path.is_dir() => Err(Error::at(path.display(), "this is a folder")),
        None => Ok(()),
    }
}

/// The names `stdout` and `stderr` mean those streams. A device, a pipe or a link is written, not replaced.
pub(crate) fn write(path: &Path, content: impl AsRef<[u8]>) -> Result<(), Error> {
    let content = content.as_ref();
    let written = match path.to_str() {
        Some("stdout" | "/dev/stdout") => io::stdout().write_all(content),
        Some("stderr" | "/dev/stderr") => io::stderr().write_all(content),
        _ if path.symlink_metadata().is_ok_and(|file| !file.is_file()) => {
            let file = OpenOptions::new().write(true).create(true).truncate(true).open(path);
            file.and_then(|mut file| file.write_all(content))
        }
        _ => return ergscope_results::write_whole(path, content).map_err(Error::new),
    };
    written.map_err(|error| Error::at(path.display(), error))
}
