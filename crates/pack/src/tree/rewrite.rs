//! Replaces one file: write beside it, verify, sync, then rename.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use tempfile::TempPath;

use super::source::{BUFFER_BYTES, Source, are_equal};
use super::walk::{Folders, Found, identity, sync_folder};
use super::{Stop, attributes, folder_of, leftovers, writers};
use crate::Codec;
use crate::container::{HEADER_BYTES, Header, MAGIC};

/// The types that are compressed already: FuseCompress's list, then newer ones.
const COMPRESSED: &str = "mp3 ogg wma m4a mp2 avi mov mpg mpeg mp4 m4v mkv asf flv 3gp vob swf ogm wmv gz bz2 zip \
    tgz lzo lzma rar ace 7z lha lzh chm lrz xz odt epub xpi lzx jpg png djvu cbr cbz rpm deb cab cdz cso torrent \
    pack zst lz4 txz tbz2 jpeg webp webm";
/// How long to wait for a writer that is about to close the file.
const PAUSES_MS: [u64; 4] = [1, 10, 100, 400];
const CHANGED: &str = "it changed meanwhile";
const BEING_WRITTEN: &str = "a process has it open for writing";

pub(super) enum Outcome {
    Rewritten { before: u64, after: u64 },
    Skipped,
}

/// Why a file stays as it is.
#[derive(Debug)]
pub(super) enum Refusal {
    /// Replacing it could lose something.
    Unsafe(&'static str),
    Failed(io::Error),
    Stopped,
}

impl From<io::Error> for Refusal {
    fn from(error: io::Error) -> Refusal {
        Refusal::Failed(error)
    }
}

/// Brings a file to the codec `goal`, or with none to its plain form.
pub(super) fn rewrite(
    file: &Found,
    goal: Option<Codec>,
    folders: &Folders,
    stop: Stop,
) -> Result<Outcome, Refusal> {
    if goal.is_some() && file.names.iter().any(|name| is_compressed_type(name)) {
        return Ok(Outcome::Skipped);
    }
    match Source::open(&file.names[0], stop) {
        Ok(old) if identity(&old.metadata) == file.identity => {
            Rewrite { old, names: &file.names, folders, stop }.run(goal)
        }
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error.into()),
        _ => Err(Refusal::Unsafe(CHANGED)),
    }
}

fn is_compressed_type(name: &Path) -> bool {
    name.extension()
        .is_some_and(|ending| COMPRESSED.split(' ').any(|known| ending.eq_ignore_ascii_case(known)))
}

struct Rewrite<'a> {
    old: Source<'a>,
    names: &'a [PathBuf],
    folders: &'a Folders,
    stop: Stop<'a>,
}

impl Rewrite<'_> {
    fn run(&self, goal: Option<Codec>) -> Result<Outcome, Refusal> {
        self.replace(goal).map_err(|refusal| match refusal {
            _ if (self.stop)() => Refusal::Stopped,
            // Reading a file that changes can fail in many ways.
            Refusal::Failed(error) if error.kind() == io::ErrorKind::InvalidData && !self.is_unchanged() => {
                Refusal::Unsafe(CHANGED)
            }
            refusal => refusal,
        })
    }

    fn replace(&self, goal: Option<Codec>) -> Result<Outcome, Refusal> {
        let from = if goal.is_some() { self.old.verified_header()? } else { self.stated_header()? };
        if from.map(|header| header.codec) == goal {
            return Ok(Outcome::Skipped);
        }
        self.claim()?;
        let size = from.map_or(self.old.metadata.len(), |header| header.size);
        let to = goal.map(|codec| Header { codec, size });

        self.names.iter().for_each(|name| self.folders.touch(name));
        let (file, first) =
            self.temporary().tempfile_in(folder_of(&self.names[0])).map_err(unwritable)?.into_parts();
        // The lock tells other runs that this file is no leftover.
        let _ = file.try_lock();
        self.write(from, to, &file)?;
        let new = Source::new(file, self.stop)?;
        self.verify(from, to, &new)?;
        attributes::copy(&self.old.file, &self.old.metadata, &new.file)?;
        new.file.sync_all()?;
        self.commit(self.link(first)?)?;
        Ok(Outcome::Rewritten { before: self.old.metadata.len(), after: new.metadata.len() })
    }

    /// The header of a file that is to be unpacked. Whatever has the magic must be whole.
    fn stated_header(&self) -> io::Result<Option<Header>> {
        let start = self.old.start()?;
        match Header::parse(&start) {
            None if start.starts_with(&MAGIC) => Err(io::Error::other(match start.len() {
                HEADER_BYTES => {
                    format!("it starts like a packed file, but there is no codec {}", start[MAGIC.len()])
                }
                _ => "it starts like a packed file, but its header is cut".into(),
            })),
            header => Ok(header),
        }
    }

    fn claim(&self) -> Result<(), Refusal> {
        if self.old.metadata.nlink() > self.names.len() as u64 {
            return Err(Refusal::Unsafe("it has a hard link outside the given paths"));
        }
        let is_written = || writers::is_open_for_writing(&self.old.file);
        for pause in PAUSES_MS.into_iter().take_while(|_| is_written()) {
            thread::sleep(Duration::from_millis(pause));
        }
        if is_written() {
            return Err(Refusal::Unsafe(BEING_WRITTEN));
        }
        if self.old.lock() { Ok(()) } else { Err(Refusal::Unsafe("another process has locked it")) }
    }

    fn temporary(&self) -> Temporary {
        Temporary(leftovers::prefix(self.old.metadata.ino()))
    }

    fn write(&self, from: Option<Header>, to: Option<Header>, file: &File) -> io::Result<()> {
        let mut output = BufWriter::with_capacity(BUFFER_BYTES, file);
        output.write_all(&to.map(Header::to_bytes).unwrap_or_default())?;
        to.map_or(Codec::Null, |header| header.codec).encode(&mut self.old.content(from)?, &mut output)?;
        output.flush()
    }

    /// Reads both files again, and compares every byte.
    fn verify(&self, from: Option<Header>, to: Option<Header>, new: &Source) -> io::Result<()> {
        let has_its_header = to.is_none() || Header::parse(&new.start()?) == to;
        if has_its_header && are_equal(self.old.content(from)?, new.content(to)?)? {
            return Ok(());
        }
        Err(io::Error::new(io::ErrorKind::InvalidData, "its copy does not read back as it was written"))
    }

    /// Gives the new file a temporary name beside each name of the old one.
    fn link(&self, first: TempPath) -> io::Result<Vec<TempPath>> {
        let mut links = vec![first];
        for name in &self.names[1..] {
            links.push(self.temporary().link_in(folder_of(name), &links[0]).map_err(unwritable)?);
            sync_folder(&File::open(folder_of(name))?)?;
        }
        Ok(links)
    }

    fn commit(&self, mut links: Vec<TempPath>) -> Result<(), Refusal> {
        if writers::is_open_for_writing(&self.old.file) {
            return Err(Refusal::Unsafe(BEING_WRITTEN));
        }
        if !self.is_unchanged() {
            return Err(Refusal::Unsafe(CHANGED));
        }
        fs::rename(&links[0], &self.names[0])?;
        // From here on, the next run needs whatever links remain.
        links.iter_mut().for_each(|link| link.disable_cleanup(true));
        for (link, name) in links.iter().zip(self.names).skip(1) {
            fs::rename(link, name).map_err(|error| {
                io::Error::other(format!(
                    "its link {} is not replaced yet: {error}; run this again",
                    name.display()
                ))
            })?;
        }
        Ok(())
    }

    fn is_unchanged(&self) -> bool {
        self.names.iter().all(|name| self.old.is_unchanged_at(name))
    }
}

/// Makes names that start with this prefix. Each is removed when it is dropped.
struct Temporary(String);

impl Temporary {
    fn tempfile_in(&self, folder: &Path) -> io::Result<tempfile::NamedTempFile> {
        tempfile::Builder::new().prefix(&self.0).tempfile_in(folder)
    }

    fn link_in(&self, folder: &Path, file: &Path) -> io::Result<TempPath> {
        let link =
            tempfile::Builder::new().prefix(&self.0).make_in(folder, |path| fs::hard_link(file, path))?;
        Ok(link.into_temp_path())
    }
}

fn unwritable(error: io::Error) -> io::Error {
    io::Error::other(format!("cannot write in its folder: {}", error.kind()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Opens a file, lets `change` at it, and then packs it. Returns what the folder holds afterwards.
    fn pack_after(change: fn(&Path)) -> Vec<Vec<u8>> {
        let folder = tempfile::tempdir().unwrap();
        let names = [folder.path().join("log")];
        fs::write(&names[0], "first").unwrap();
        let (stop, folders): (Stop, _) = (&|| false, &Folders::default());
        let rewrite = Rewrite { old: Source::open(&names[0], stop).unwrap(), names: &names, folders, stop };
        change(&names[0]);
        assert!(matches!(rewrite.run(Some(Codec::Zstd)), Err(Refusal::Unsafe(CHANGED))));
        fs::read_dir(&folder).unwrap().map(|entry| fs::read(entry.unwrap().path()).unwrap()).collect()
    }

    #[test]
    fn a_file_that_changes_meanwhile_is_left_alone() {
        assert_eq!(pack_after(|path| fs::write(path, "first, second").unwrap()), [b"first, second"]);
        assert_eq!(pack_after(|path| fs::write(path, "cut").unwrap()), [b"cut"]);
        assert_eq!(pack_after(|path| fs::hard_link(path, path.with_extension("2")).unwrap()), [b"first"; 2]);
        assert!(pack_after(|path| fs::remove_file(path).unwrap()).is_empty());
        let replace = |path: &Path| fs::remove_file(path).and_then(|()| fs::write(path, "other")).unwrap();
        assert_eq!(pack_after(replace), [b"other"]);
    }

    #[test]
    fn only_the_ending_of_a_name_marks_a_compressed_type() {
        let marked = ["a.GZ", "a.tar.zst", "a.pack", "a.zip", "run.package.txt", "gz", "a."]
            .map(|name| is_compressed_type(name.as_ref()));
        assert_eq!(marked, [true, true, true, true, false, false, false]);
    }
}
