//! `fcntl` and `ioctl`.

use rustix::fs::{OFlags, SealFlags};

use super::locks::LockCall;
use super::{Class, FileId, Kind, flags};
use crate::Kernel;
use crate::errno::*;

impl Kernel {
    /// The offsets in a `struct flock` have `width` bytes.
    pub(crate) fn sys_fcntl(&mut self, fd: i32, command: u32, argument: u64, width: usize) -> Answer {
        const DUPFD: u32 = 0;
        const GETFD: u32 = 1;
        const SETFD: u32 = 2;
        const GETFL: u32 = 3;
        const SETFL: u32 = 4;
        const GETLK: u32 = 5;
        const SETLKW: u32 = 7;
        const OFD_GETLK: u32 = 36;
        const OFD_SETLKW: u32 = 38;
        const DUPFD_CLOEXEC: u32 = 1030;
        const SETPIPE_SZ: u32 = 1031;
        const GETPIPE_SZ: u32 = 1032;
        const ADD_SEALS: u32 = 1033;
        const GET_SEALS: u32 = 1034;
        const LOCK_CALLS: [LockCall; 3] = [LockCall::Test, LockCall::Try, LockCall::Wait];
        let file = self.file_of(fd)?;
        let host_fd = self.files[file].host_fd().ok_or(EINVAL);
        match command {
            DUPFD | DUPFD_CLOEXEC => self.sys_dup(fd, argument as i32, command == DUPFD_CLOEXEC),
            GETFD => Ok(self.descriptor_mut(fd)?.close_on_exec.into()),
            SETFD => self.set_close_on_exec(fd, argument & 1 != 0),
            GETFL => Ok(self.files[file].flags.into()),
            SETFL => self.set_flags(file, flags::APPEND | flags::NON_BLOCKING, argument as u32),
            GETLK..=SETLKW => {
                self.lock_range(file, LOCK_CALLS[(command - GETLK) as usize], false, argument, width)
            }
            OFD_GETLK..=OFD_SETLKW => {
                self.lock_range(file, LOCK_CALLS[(command - OFD_GETLK) as usize], true, argument, width)
            }
            SETPIPE_SZ => self.pipe_capacity(file, Some(argument as u32)),
            GETPIPE_SZ => self.pipe_capacity(file, None),
            ADD_SEALS => {
                Ok(rustix::fs::fcntl_add_seals(host_fd?, SealFlags::from_bits_retain(argument as u32))
                    .map(|()| 0)?)
            }
            GET_SEALS => Ok(rustix::fs::fcntl_get_seals(host_fd?)?.bits().into()),
            _ => fail(EINVAL),
        }
    }

    fn set_close_on_exec(&mut self, fd: i32, close: bool) -> Answer {
        self.descriptor_mut(fd)?.close_on_exec = close;
        Ok(0)
    }

    /// Non-blocking mode stays in the simulator: on the host it would outlive the run, in the user's terminal.
    fn set_flags(&mut self, file: FileId, changed: u32, values: u32) -> Answer {
        let file = &mut self.files[file];
        let new = file.flags & !changed | values & changed;
        if let Some(host) = file.host(Class::Regular).filter(|_| (new ^ file.flags) & flags::APPEND != 0) {
            rustix::fs::fcntl_setfl(
                &host.fd,
                if new & flags::APPEND != 0 { OFlags::APPEND } else { OFlags::empty() },
            )?;
        }
        file.flags = new;
        Ok(0)
    }

    pub(crate) fn sys_ioctl(&mut self, fd: i32, request: u32, argument: u64) -> Answer {
        const FIONREAD: u32 = 0x541b;
        const FIONBIO: u32 = 0x5421;
        const FIONCLEX: u32 = 0x5450;
        const FIOCLEX: u32 = 0x5451;
        let file = self.file_of(fd)?;
        match request {
            FIONCLEX | FIOCLEX => self.set_close_on_exec(fd, request == FIOCLEX),
            FIONBIO => {
                let on = self.read_u32(argument)? != 0;
                self.set_flags(file, flags::NON_BLOCKING, if on { u32::MAX } else { 0 })
            }
            FIONREAD => {
                let count = self.bytes_ready(file)?;
                self.write_u32(argument, count.min(i32::MAX as u64) as u32).map(|()| 0)
            }
            _ => match self.files[file].kind {
                Kind::Pty(end) => self.pty_ioctl(end, request, argument),
                _ => self.terminal_ioctl(file, request, argument).map(|()| 0),
            },
        }
    }

    /// A host pipe does not tell, since its answer would depend on the other end's speed.
    fn bytes_ready(&self, file: FileId) -> Answer {
        let file = &self.files[file];
        if let Some(endpoint) = file.endpoint() {
            Ok(self.channels[endpoint.any_channel()].bytes_ready() as u64)
        } else if let Kind::Pty(end) = file.kind {
            Ok(self.ptys[&end.number].bytes_ready(end) as u64)
        } else if let Kind::Inotify(inotify) = &file.kind {
            Ok(inotify.bytes_ready() as u64)
        } else if let Some(host) = file.host(Class::Regular) {
            Ok((rustix::fs::fstat(&host.fd)?.st_size as u64).saturating_sub(rustix::fs::tell(&host.fd)?))
        } else if let Some(host) = file.host(Class::Terminal) {
            Ok(rustix::io::ioctl_fionread(&host.fd)?)
        } else {
            require(file.host(Class::Stream).is_some(), ENOTTY).map(|()| 0)
        }
    }
}
