//! An open file, which can be read any number of times, as it is stored or as it was before packing.

use std::fs::{File, Metadata, TryLockError};
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};

use super::Stop;
use super::walk::identity;
use crate::container::{Decoded, HEADER_BYTES, Header};

pub(super) const BUFFER_BYTES: usize = 128 << 10;

pub(super) struct Source<'a> {
    pub(super) file: File,
    /// As it was when the file was opened.
    pub(super) metadata: Metadata,
    stop: Stop<'a>,
}

impl<'a> Source<'a> {
    pub(super) fn open(path: &Path, stop: Stop<'a>) -> io::Result<Source<'a>> {
        // The name may have become a link or a pipe since the walk. Only the owner may read without a trace.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let open = |flags| rustix::fs::open(path, flags, Mode::empty());
        Source::new(open(flags | OFlags::NOATIME).or_else(|_| open(flags))?.into(), stop)
    }

    pub(super) fn new(file: File, stop: Stop<'a>) -> io::Result<Source<'a>> {
        Ok(Source { metadata: file.metadata()?, file, stop })
    }

    /// Takes the advisory lock, unless another process has it. A file system without locks is no obstacle.
    pub(super) fn lock(&self) -> bool {
        !matches!(self.file.try_lock(), Err(TryLockError::WouldBlock))
    }

    /// Its first bytes, as far as a header goes.
    pub(super) fn start(&self) -> io::Result<Vec<u8>> {
        let mut start = Vec::new();
        Part { source: self, offset: 0 }.take(HEADER_BYTES as u64).read_to_end(&mut start)?;
        Ok(start)
    }

    /// What it holds: decoded if it has a header, and else as it is stored.
    pub(super) fn content(&self, header: Option<Header>) -> io::Result<Box<dyn BufRead + '_>> {
        let from = |offset| BufReader::with_capacity(BUFFER_BYTES, Part { source: self, offset });
        let Some(Header { codec, size }) = header else { return Ok(Box::new(from(0))) };
        let decoded = Decoded::new(codec, Some(size), from(HEADER_BYTES as u64))?;
        Ok(Box::new(BufReader::with_capacity(BUFFER_BYTES, Watched(decoded, self.stop))))
    }

    /// Its header, if all that follows agrees with it.
    pub(super) fn verified_header(&self) -> io::Result<Option<Header>> {
        let Some(header) = Header::parse(&self.start()?) else { return Ok(None) };
        match self.content(Some(header)).and_then(|mut content| io::copy(&mut content, &mut io::sink())) {
            Ok(_) => Ok(Some(header)),
            Err(error) if error.kind() == ErrorKind::InvalidData => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// Whether `name` still leads to this file, and nothing about the file has changed.
    pub(super) fn is_unchanged_at(&self, name: &Path) -> bool {
        let stamp = |of: &Metadata| {
            (identity(of), of.len(), of.nlink(), of.modified().ok(), of.ctime(), of.ctime_nsec())
        };
        name.symlink_metadata().is_ok_and(|now| stamp(&now) == stamp(&self.metadata))
    }
}

/// The stored bytes from an offset on, up to the length that the file had when it was opened.
struct Part<'a> {
    source: &'a Source<'a>,
    offset: u64,
}

impl Read for Part<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        go_on(self.source.stop)?;
        let length = self.source.metadata.len().saturating_sub(self.offset).min(buffer.len() as u64);
        let count = self.source.file.read_at(&mut buffer[..length as usize], self.offset)?;
        self.offset += count as u64;
        Ok(count)
    }
}

/// A few stored bytes may decode for a long time, so a decoder looks for a stop too.
struct Watched<'a>(Decoded<'a>, Stop<'a>);

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        go_on(self.1).and_then(|()| self.0.read(buffer))
    }
}

fn go_on(stop: Stop) -> io::Result<()> {
    if stop() { Err(rustix::io::Errno::CANCELED.into()) } else { Ok(()) }
}

/// Whether two streams hold the same bytes.
pub(super) fn are_equal(mut a: impl BufRead, mut b: impl BufRead) -> io::Result<bool> {
    loop {
        let (first, second) = (a.fill_buf()?, b.fill_buf()?);
        let count = first.len().min(second.len());
        if count == 0 || first[..count] != second[..count] {
            return Ok(first.is_empty() && second.is_empty());
        }
        a.consume(count);
        b.consume(count);
    }
}
