//! Files. Ordinary ones are the host's, reached with the user's rights.

mod attributes;
mod control;
mod descriptors;
mod directory;
mod host;
mod inodes;
mod inotify;
mod io;
mod locks;
mod names;
mod open;
mod opened;
mod path;
mod pty;
pub(crate) mod saved;
mod splice;
mod status;
mod streams;
mod terminal;

use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;

pub(crate) use descriptors::Descriptors;
pub(crate) use host::{Class, HostFile, raise_host_file_limit};
pub(crate) use inodes::{Inodes, host_id};
pub(crate) use inotify::Observers;
pub(crate) use io::Transfer;
pub(crate) use locks::Locks;
pub(crate) use opened::Opened;
pub(crate) use path::{CWD, EMPTY_PATH, Follow, NO_FOLLOW, Place, REMOVE_DIRECTORY};
pub(crate) use pty::Ptys;
pub(crate) use streams::Intake;

use self::directory::Directory;
use self::inotify::Inotify;
use self::pty::PtyEnd;
use self::streams::Stream;
use crate::ipc::{Endpoint, Epoll, EventFile};
use crate::signal::SignalSet;
use crate::time::TimerFile;

/// The guest's `O_` flags.
pub(crate) mod flags {
    pub(crate) const READ_ONLY: u32 = 0;
    pub(crate) const WRITE_ONLY: u32 = 1;
    pub(crate) const READ_WRITE: u32 = 2;
    pub(crate) const ACCESS_MODE: u32 = 3;
    pub(crate) const CREATE: u32 = 0o100;
    pub(crate) const EXCLUSIVE: u32 = 0o200;
    pub(crate) const TRUNCATE: u32 = 0o1000;
    pub(crate) const APPEND: u32 = 0o2000;
    pub(crate) const NON_BLOCKING: u32 = 0o4000;
    pub(crate) const LARGE_FILE: u32 = 0o10_0000;
    pub(crate) const DIRECTORY: u32 = 0o20_0000;
    pub(crate) const NO_FOLLOW: u32 = 0o40_0000;
    pub(crate) const CLOSE_ON_EXEC: u32 = 0o200_0000;
    pub(crate) const PATH: u32 = 0o1000_0000;
    pub(crate) const TEMPORARY: u32 = 0o2000_0000;
}

/// The number of an [`OpenFile`].
pub(crate) type FileId = u32;

/// An open file description, which descriptors share after `dup` or `fork`.
#[derive(Debug)]
pub(crate) struct OpenFile {
    pub(crate) kind: Kind,
    pub(crate) flags: u32,
    /// Where it was opened, or a name such as `pipe:[7]`.
    pub(crate) path: PathBuf,
    /// The inode number that the guest sees.
    pub(crate) inode: u64,
    /// The epoll sets that hold it.
    pub(crate) watchers: Vec<FileId>,
    references: u32,
    stream: Option<Stream>,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Host(HostFile),
    Directory(Directory),
    /// A file of `/proc` or `/sys`, as it was when opened or rewound.
    Text {
        bytes: Vec<u8>,
        position: u64,
    },
    Device(Device),
    /// An end of a pipe, a FIFO or a connection between sockets.
    Endpoint(Endpoint),
    Event(EventFile),
    Timer(TimerFile),
    Signals(SignalSet),
    Epoll(Epoll),
    Inotify(Inotify),
    Pty(PtyEnd),
}

/// A device of `/dev`, by its minor number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Device {
    Null = 3,
    Zero = 5,
    Full = 7,
    Random = 8,
    Urandom = 9,
}

impl OpenFile {
    pub(crate) fn new(kind: Kind, flags: u32, path: PathBuf, inode: u64) -> OpenFile {
        use flags::*;
        let flags = flags & !(CREATE | EXCLUSIVE | TRUNCATE | CLOSE_ON_EXEC);
        OpenFile { kind, flags, path, inode, watchers: Vec::new(), references: 0, stream: None }
    }

    pub(crate) fn readable(&self) -> bool {
        matches!(self.flags & (flags::ACCESS_MODE | flags::PATH), flags::READ_ONLY | flags::READ_WRITE)
    }

    pub(crate) fn writable(&self) -> bool {
        matches!(self.flags & (flags::ACCESS_MODE | flags::PATH), flags::WRITE_ONLY | flags::READ_WRITE)
    }

    pub(crate) fn appends(&self) -> bool {
        self.flags & flags::APPEND != 0
    }

    pub(crate) fn blocks(&self) -> bool {
        self.flags & flags::NON_BLOCKING == 0
    }

    pub(crate) fn endpoint(&self) -> Option<Endpoint> {
        if let Kind::Endpoint(endpoint) = self.kind { Some(endpoint) } else { None }
    }

    pub(crate) fn host_id(&self) -> Option<ergscope_vm::FileId> {
        self.host(Class::Regular).map(|host| host.id)
    }

    fn host(&self, class: Class) -> Option<&HostFile> {
        if let Kind::Host(host) = &self.kind { Some(host).filter(|host| host.class == class) } else { None }
    }

    fn host_fd(&self) -> Option<BorrowedFd<'_>> {
        match &self.kind {
            Kind::Host(host) => Some(host.fd.as_fd()),
            Kind::Directory(directory) => directory.fd.as_ref().map(AsFd::as_fd),
            _ => None,
        }
    }
}
