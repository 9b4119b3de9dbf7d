//! Reading, writing and seeking, for every kind of file.

use rustix::fs::{FallocateFlags, SeekFrom};

use super::inodes::host_id;
use super::{CWD, Class, Device, FileId, Kind, Place, inotify};
use crate::Kernel;
use crate::errno::*;
use crate::synthetic::Entry;
use crate::user::{Buffer, total_length};

/// The most bytes that the simulator holds for one step of a read or write.
pub(super) const CHUNK: u64 = 256 << 10;

/// The calls that copy from one descriptor to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Transfer {
    SendFile,
    /// `sendfile` with an offset of 32 bits.
    NarrowSendFile,
    CopyRange,
    /// Into a pipe.
    Splice,
}

impl Kernel {
    pub(crate) fn sys_readv(&mut self, fd: i32, vector: u64, count: u64, offset: Option<u64>) -> Answer {
        let buffers = self.read_buffers(vector, count)?;
        self.sys_read(fd, &buffers, offset)
    }

    pub(crate) fn sys_writev(&mut self, fd: i32, vector: u64, count: u64, offset: Option<u64>) -> Answer {
        let buffers = self.read_buffers(vector, count)?;
        self.sys_write(fd, &buffers, offset)
    }

    pub(crate) fn sys_read(&mut self, fd: i32, buffers: &[Buffer], offset: Option<u64>) -> Answer {
        let file = self.file_of(fd)?;
        require(self.files[file].readable(), EBADF)?;
        self.check_offset(file, offset)?;
        let total = total_length(buffers);
        while let done = self.call().progress
            && done < total
        {
            let wanted = (total - done).min(CHUNK);
            let step = self.pull(file, wanted as usize, offset.map(|offset| offset + done));
            let count = match step
                .and_then(|bytes| self.scatter(buffers, done, &bytes).map(|()| bytes.len() as u64))
            {
                Err(Stop::Error(_)) if done > 0 => break,
                count => count?,
            };
            self.call_mut().progress += count;
            let goes_on = match &self.files[file].kind {
                Kind::Host(host) if host.class == Class::Stream => count > 0,
                Kind::Host(_) | Kind::Text { .. } | Kind::Device(_) => count == wanted,
                _ => false,
            };
            if !goes_on {
                break;
            }
        }
        Ok(self.call().progress)
    }

    pub(crate) fn sys_write(&mut self, fd: i32, buffers: &[Buffer], offset: Option<u64>) -> Answer {
        let file = self.file_of(fd)?;
        require(self.files[file].writable(), EBADF)?;
        self.check_offset(file, offset)?;
        if let Some(endpoint) = self.files[file].endpoint() {
            return self.write_endpoint(endpoint, buffers, self.files[file].blocks());
        }
        let total = total_length(buffers);
        while let done = self.call().progress
            && done < total
        {
            let bytes = self.gather(buffers, done, (total - done).min(CHUNK));
            match bytes.and_then(|bytes| self.push(file, &bytes, offset.map(|offset| offset + done))) {
                Ok(0) => break,
                Err(Stop::Error(_)) if done > 0 => break,
                count => self.call_mut().progress += count? as u64,
            }
            if matches!(self.files[file].kind, Kind::Event(_)) {
                break;
            }
        }
        Ok(self.call().progress)
    }

    pub(super) fn check_offset(&self, file: FileId, offset: Option<u64>) -> Answer<()> {
        let Some(offset) = offset else { return Ok(()) };
        let file = &self.files[file];
        let seekable = matches!(file.kind, Kind::Text { .. } | Kind::Device(_) | Kind::Directory(_));
        require(offset as i64 >= 0, EINVAL)?;
        require(seekable || file.host(Class::Regular).is_some(), ESPIPE)
    }

    fn pull(&mut self, file: FileId, most: usize, offset: Option<u64>) -> Answer<Vec<u8>> {
        let wait = self.files[file].blocks();
        match &mut self.files[file].kind {
            Kind::Host(_) => self.read_host(file, most, offset, wait),
            Kind::Directory(_) => fail(EISDIR),
            Kind::Text { bytes, position } => {
                let rest = bytes.get(offset.unwrap_or(*position) as usize..).unwrap_or_default();
                let taken = rest[..most.min(rest.len())].to_vec();
                *position += if offset.is_none() { taken.len() as u64 } else { 0 };
                Ok(taken)
            }
            Kind::Device(Device::Null) => Ok(Vec::new()),
            Kind::Device(Device::Zero | Device::Full) => Ok(vec![0; most]),
            Kind::Device(Device::Random | Device::Urandom) => Ok(self.random_bytes(most)),
            &mut Kind::Endpoint(endpoint) => self.read_endpoint(endpoint, most, wait),
            &mut Kind::Pty(end) => self.read_pty(end, most, wait),
            Kind::Inotify(_) => self.read_inotify(file, most),
            Kind::Event(_) | Kind::Timer(_) | Kind::Signals(_) | Kind::Epoll(_) => {
                self.read_notifier(file, most)
            }
        }
    }

    pub(super) fn push(&mut self, file: FileId, bytes: &[u8], offset: Option<u64>) -> Answer<usize> {
        let result = match self.files[file].kind {
            Kind::Host(_) => self.write_host(file, bytes, offset),
            Kind::Device(Device::Full) => fail(ENOSPC),
            Kind::Device(_) => Ok(bytes.len()),
            Kind::Pty(end) => self.write_pty(end, bytes, self.files[file].blocks()),
            Kind::Event(_) => self.write_event_file(file, bytes),
            Kind::Endpoint(endpoint) => {
                self.push_to_endpoint(endpoint, bytes, &[], self.files[file].blocks())
            }
            _ => fail(EINVAL),
        };
        if result == fail(EPIPE) {
            self.raise_sigpipe();
        }
        result
    }

    pub(crate) fn sys_lseek(&mut self, fd: i32, distance: i64, whence: u32) -> Answer {
        let file = self.file_of(fd)?;
        let target = |position: u64| {
            let base = *[0, position].get(whence as usize).ok_or(EINVAL)?;
            Ok::<_, Stop>(
                base.checked_add_signed(distance).filter(|&target| target as i64 >= 0).ok_or(EINVAL)?,
            )
        };
        match &mut self.files[file].kind {
            Kind::Host(host) if host.class == Class::Regular => {
                let absolute = distance as u64;
                let ways = [
                    SeekFrom::Start(absolute),
                    SeekFrom::Current(distance),
                    SeekFrom::End(distance),
                    SeekFrom::Data(absolute),
                    SeekFrom::Hole(absolute),
                ];
                Ok(rustix::fs::seek(&host.fd, *ways.get(whence as usize).ok_or(EINVAL)?)?)
            }
            Kind::Directory(directory) => {
                target(directory.position).inspect(|&target| directory.seek(target))
            }
            Kind::Text { position, .. } => {
                let target = target(*position)?;
                *position = target;
                if target == 0
                    && let Some(Entry::Text(bytes)) = self.look_up_synthetic(&self.files[file].path.clone())
                {
                    self.files[file].kind = Kind::Text { bytes, position: 0 };
                }
                Ok(target)
            }
            Kind::Host(_) | Kind::Endpoint(_) | Kind::Pty(_) => fail(ESPIPE),
            _ => Ok(0),
        }
    }

    /// Copies one chunk from a regular file. Each side is a descriptor and the address of an offset, or 0.
    pub(crate) fn sys_transfer(
        &mut self,
        call: Transfer,
        from: (i32, u64),
        to: (i32, u64),
        count: u64,
    ) -> Answer {
        let (source, sink) = (self.file_of(from.0)?, self.file_of(to.0)?);
        require(self.files[source].readable() && self.files[sink].writable(), EBADF)?;
        let sink_fits = match call {
            Transfer::SendFile | Transfer::NarrowSendFile => !self.files[sink].appends(),
            Transfer::CopyRange => {
                !self.files[sink].appends() && self.files[sink].host(Class::Regular).is_some()
            }
            Transfer::Splice => self.files[sink].endpoint().is_some(),
        };
        // Callers fall back to `read` and `write` on EINVAL.
        let host = self.files[source].host(Class::Regular).filter(|_| sink_fits).ok_or(EINVAL)?;
        let own_position = rustix::fs::tell(&host.fd)?;
        let width = if call == Transfer::NarrowSendFile { 4 } else { 8 };
        let [start, sink_offset] =
            [from.1, to.1].map(|at| (at != 0).then(|| self.read_fields(at, [width]).map(|[word]| word)));
        let (start, sink_offset) = (start.transpose()?.unwrap_or(own_position), sink_offset.transpose()?);
        self.check_offset(source, Some(start))?;
        self.check_offset(sink, sink_offset)?;

        let done = self.call().progress;
        let bytes = self.pull(source, (count.min(CHUNK) - done) as usize, Some(start + done))?;
        let moved = done + if bytes.is_empty() { 0 } else { self.push(sink, &bytes, sink_offset)? as u64 };
        match from.1 {
            0 => self.sys_lseek(from.0, (start + moved) as i64, 0).map(drop)?,
            address => self.write_fields(address, &[width], &[start + moved])?,
        }
        if let Some(offset) = sink_offset {
            self.write_words(to.1, &[offset + moved])?;
        }
        Ok(moved)
    }

    pub(crate) fn sys_truncate(&mut self, path: u64, length: u64) -> Answer {
        use rustix::fs::{Mode, OFlags};
        let node = self.locate(Place::At(CWD, path, 0))?;
        let fd = rustix::fs::open(
            self.host_path(&node)?.0,
            OFlags::WRONLY | OFlags::NONBLOCK | OFlags::CLOEXEC,
            Mode::empty(),
        )?;
        let stat = rustix::fs::fstat(&fd)?;
        self.inodes.of(&stat);
        self.inodes.note_path(host_id(&stat), &self.path_of(&node));
        self.memory.flush_file(host_id(&stat), 0..u64::MAX)?;
        rustix::fs::ftruncate(&fd, length)?;
        self.memory.file_changed(host_id(&stat), 0..0);
        self.note_modified(host_id(&stat));
        self.notify(&self.path_of(&node), inotify::MODIFIED);
        Ok(0)
    }

    pub(crate) fn sys_ftruncate(&mut self, fd: i32, length: u64) -> Answer {
        self.reshape(fd, 0..0, |fd| rustix::fs::ftruncate(fd, length))
    }

    pub(crate) fn sys_fallocate(&mut self, fd: i32, mode: u32, offset: u64, length: u64) -> Answer {
        let mode = FallocateFlags::from_bits_retain(mode);
        self.reshape(fd, offset..offset.saturating_add(length), |fd| {
            rustix::fs::fallocate(fd, mode, offset, length)
        })
    }

    /// Changes a file's size or `bytes` on the host, keeping its mappings in step.
    fn reshape(
        &mut self,
        fd: i32,
        bytes: std::ops::Range<u64>,
        change: impl FnOnce(&std::os::fd::OwnedFd) -> rustix::io::Result<()>,
    ) -> Answer {
        let file = self.file_of(fd)?;
        let host = self.files[file].host(Class::Regular).ok_or(EINVAL)?;
        let id = host.id;
        self.memory.flush_file(id, 0..u64::MAX)?;
        change(&host.fd)?;
        self.memory.file_changed(id, bytes);
        self.note_modified(id);
        self.notify_of_file(file, inotify::MODIFIED);
        Ok(0)
    }

    pub(crate) fn sys_fsync(&mut self, fd: i32) -> Answer {
        let file = &self.files[self.file_of(fd)?];
        if let Some(host) = file.host(Class::Regular) {
            self.memory.flush_file(host.id, 0..u64::MAX)?;
        }
        rustix::fs::fsync(file.host_fd().ok_or(EINVAL)?)?;
        Ok(0)
    }
}
