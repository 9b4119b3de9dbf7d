//! Reading and writing the host's files, pipes and terminals.
//!
//! A host pipe is always ready, and simulated time stands still while the simulator waits for it, so the
//! guest cannot tell how fast the other end is. A terminal is live input, and is the one thing that cannot repeat.

use std::os::fd::{AsFd, OwnedFd};

use ergscope_vm::FileId as HostId;
use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno as HostError;

use super::inodes::host_id;
use super::{FileId, Kind, Stream, inotify};
use crate::errno::*;
use crate::sched::{Event, OnSignal, WaitKey};
use crate::time::timespec;
use crate::{Idle, Kernel};

/// How often a busy machine looks for terminal input.
const POLL_NS: u64 = 100_000;
/// Long enough for a caller whose cpus are busy to notice Ctrl-C.
const PAUSE_AFTER_SIGNAL_NS: u64 = 100_000_000;
/// A pipe that polls as writable takes this much without blocking.
const PIPE_BUF: usize = 4096;
const NO_WAIT: Timespec = Timespec { tv_sec: 0, tv_nsec: 0 };

#[derive(Debug)]
pub(crate) struct HostFile {
    pub(crate) fd: OwnedFd,
    pub(crate) class: Class,
    pub(super) id: HostId,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Class {
    Regular,
    /// A pipe, a socket or a device other than a terminal.
    Stream,
    Terminal,
}

/// Every guest file is a host file, and all guests share the simulator's limit.
pub(crate) fn raise_host_file_limit() {
    use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

impl HostFile {
    pub(crate) fn has_input(&self) -> bool {
        self.class != Class::Terminal || self.poll(PollFlags::IN, Some(&NO_WAIT))
    }

    /// Unlike `read`, `poll` always returns when the simulator gets a signal. It then gives false.
    fn poll(&self, events: PollFlags, timeout: Option<&Timespec>) -> bool {
        poll(&mut [PollFd::new(&self.fd, events)], timeout).is_ok_and(|ready| ready > 0)
    }
}

impl Kernel {
    fn host_file(&self, file: FileId) -> &HostFile {
        let Kind::Host(host) = &self.files[file].kind else { unreachable!("the caller matched the kind") };
        host
    }

    pub(crate) fn flush_mapped(&mut self, fd: &impl AsFd) {
        // A failed write-back stays dirty, and is reported when the mapping goes.
        let _ = rustix::fs::fstat(fd).map(|stat| self.memory.flush_file(host_id(&stat), 0..u64::MAX));
    }

    pub(super) fn read_host(
        &mut self,
        file: FileId,
        most: usize,
        offset: Option<u64>,
        wait: bool,
    ) -> Answer<Vec<u8>> {
        let (class, id) = (self.host_file(file).class, self.host_file(file).id);
        let ready = match class {
            Class::Regular => {
                let bytes = offset.map_or(0..u64::MAX, |offset| offset..offset + most as u64);
                self.memory.flush_file(id, bytes).map(|()| true)?
            }
            Class::Stream => self.host_file(file).poll(PollFlags::IN, None),
            Class::Terminal => self.host_file(file).has_input(),
        };
        let (fd, mut bytes) = (&self.host_file(file).fd, Vec::with_capacity(most));
        let result = match offset {
            _ if !ready => Err(HostError::AGAIN),
            Some(offset) => rustix::io::pread(fd, spare_capacity(&mut bytes), offset),
            None => rustix::io::read(fd, spare_capacity(&mut bytes)),
        };
        match result {
            Err(HostError::AGAIN) if class == Class::Terminal && !wait => fail(EAGAIN),
            Err(HostError::AGAIN) if class == Class::Terminal => {
                self.block(&[WaitKey::Host(file)], OnSignal::Restartable)
            }
            Err(HostError::AGAIN | HostError::INTR) => self.pause_host_waits(file),
            Err(error) => Err(error.into()),
            Ok(_) => {
                if class == Class::Stream && self.files[file].stream.is_some_and(Stream::is_input) {
                    self.intake.add(&bytes);
                } else if class == Class::Regular && !bytes.is_empty() {
                    self.notify_of_file(file, inotify::ACCESSED);
                }
                Ok(bytes)
            }
        }
    }

    pub(super) fn write_host(&mut self, file: FileId, bytes: &[u8], offset: Option<u64>) -> Answer<usize> {
        let host = self.host_file(file);
        if host.class == Class::Regular {
            return self.write_regular(file, bytes, offset);
        }
        let mut done = 0;
        while done < bytes.len() && host.poll(PollFlags::OUT, None) {
            match rustix::io::write(&host.fd, &bytes[done..bytes.len().min(done + PIPE_BUF)]) {
                Ok(count) => done += count,
                Err(HostError::AGAIN) => {}
                Err(HostError::INTR) => break,
                Err(error) => return Err(error.into()),
            }
        }
        if done < bytes.len() {
            self.call_mut().progress += done as u64;
            return self.pause_host_waits(file);
        }
        Ok(done)
    }

    fn write_regular(&mut self, file: FileId, bytes: &[u8], offset: Option<u64>) -> Answer<usize> {
        let id = self.host_file(file).id;
        self.memory
            .flush_file(id, offset.map_or(0..u64::MAX, |offset| offset..offset + bytes.len() as u64))?;
        let fd = &self.host_file(file).fd;
        let (count, end) = match offset {
            Some(offset) => {
                rustix::io::pwrite(fd, bytes, offset).map(|count| (count, offset + count as u64))?
            }
            None => (rustix::io::write(fd, bytes)?, rustix::fs::tell(fd)?),
        };
        self.memory.file_changed(id, end.saturating_sub(count as u64)..end);
        self.note_modified(id);
        self.notify_of_file(file, inotify::MODIFIED);
        Ok(count)
    }

    /// The simulator got a signal. The call is tried again once the caller has had the chance to stop.
    fn pause_host_waits<T>(&mut self, file: FileId) -> Answer<T> {
        self.host_waits_resume = Some(self.now.saturating_add(PAUSE_AFTER_SIGNAL_NS));
        self.block(&[WaitKey::Host(file)], OnSignal::Restartable)
    }

    pub(crate) fn plan_host_poll(&mut self) {
        if !std::mem::replace(&mut self.polling_host, true) {
            self.timers.set(self.now.saturating_add(POLL_NS), Event::PollHost);
        }
    }

    pub(crate) fn poll_host(&mut self) {
        self.polling_host = false;
        if self.host_waits_resume.is_none_or(|time| self.now >= time) {
            self.wake_host_waiters();
        }
        if !self.waiters.host_files().is_empty() && !self.sched.all_idle() {
            self.plan_host_poll();
        }
    }

    fn awaited_terminal(&self, file: FileId) -> Option<&HostFile> {
        self.files.get(file)?.host(Class::Terminal)
    }

    /// Wakes all but those whose terminal is still silent, and tells whether there were any.
    fn wake_host_waiters(&mut self) -> bool {
        let mut files = self.waiters.host_files();
        files.retain(|&file| self.awaited_terminal(file).is_none_or(HostFile::has_input));
        files.iter().for_each(|&file| self.wake_all(WaitKey::Host(file)));
        !files.is_empty()
    }

    /// If a thread waits for the host, waits with it: in real time, up to the next deadline.
    pub(crate) fn wait_for_host(&mut self) -> Option<Idle> {
        if self.host_waits_resume.take().is_some() || self.wake_host_waiters() {
            return Some(Idle::Ready);
        }
        let terminals = self.waiters.host_files().into_iter().filter_map(|file| self.awaited_terminal(file));
        let mut fds: Vec<PollFd> = terminals.map(|host| PollFd::new(&host.fd, PollFlags::IN)).collect();
        if fds.is_empty() {
            return None;
        }
        let deadline = self.next_deadline();
        let left = deadline.map(|deadline| timespec(deadline.saturating_sub(self.now)));
        let timeout = left.map(|[seconds, ns]| Timespec { tv_sec: seconds as i64, tv_nsec: ns as _ });
        let silent = poll(&mut fds, timeout.as_ref()) == Ok(0);
        self.wake_host_waiters();
        Some(deadline.filter(|_| silent).map_or(Idle::Ready, Idle::Until))
    }
}
