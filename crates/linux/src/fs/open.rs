//! Opening files.

use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, MemfdFlags, Mode, OFlags, Stat};

use super::directory::Directory;
use super::flags::*;
use super::inodes::{FifoOwner, History, Times, host_id};
use super::path::Node;
use super::{Class, FileId, Follow, HostFile, Kind, OpenFile, Stream, inotify};
use crate::errno::*;
use crate::ipc::ChannelId;
use crate::sched::{OnSignal, WaitKey};
use crate::synthetic::{Entry, device_by_number};
use crate::{Kernel, Launch, LoadError};

pub(super) fn host_flags(flags: u32) -> OFlags {
    let same = [
        (WRITE_ONLY, OFlags::WRONLY),
        (READ_WRITE, OFlags::RDWR),
        (CREATE, OFlags::CREATE),
        (EXCLUSIVE, OFlags::EXCL),
        (TRUNCATE, OFlags::TRUNC),
        (APPEND, OFlags::APPEND),
        (DIRECTORY, OFlags::DIRECTORY),
        (PATH, OFlags::PATH),
        (TEMPORARY, OFlags::TMPFILE),
    ];
    let chosen: OFlags =
        same.into_iter().filter(|(guest, _)| flags & guest != 0).map(|(_, host)| host).collect();
    chosen | OFlags::CLOEXEC | OFlags::NOCTTY
}

pub(super) fn file_type(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub(super) fn kind_of_host(fd: OwnedFd, stat: &Stat) -> Kind {
    let host = |fd, class| Kind::Host(HostFile { fd, class, id: host_id(stat) });
    match file_type(stat) {
        FileType::Directory => Kind::Directory(Directory::new(Some(fd))),
        FileType::RegularFile | FileType::BlockDevice | FileType::Symlink => host(fd, Class::Regular),
        FileType::CharacterDevice if let Some(device) = device_by_number(stat.st_rdev) => {
            Kind::Device(device)
        }
        _ if rustix::termios::isatty(&fd) => host(fd, Class::Terminal),
        _ => host(fd, Class::Stream),
    }
}

impl Kernel {
    pub(crate) fn sys_openat(&mut self, directory: i32, path: u64, flags: u32, mode: u32) -> Answer {
        if self.call().opening.is_none() {
            let path = self.read_path(path)?;
            let no_follow = flags & NO_FOLLOW != 0 || flags & (CREATE | EXCLUSIVE) == CREATE | EXCLUSIVE;
            let file = match self.open_library(&path, flags)? {
                Some(library) => library,
                None => {
                    self.note_opening(directory, &path, flags);
                    let node =
                        self.resolve(directory, &path, if no_follow { Follow::No } else { Follow::Yes })?;
                    self.open_node(&node, if self.is_i386() { flags } else { flags | LARGE_FILE }, mode)?
                }
            };
            self.hold_file(file);
            self.call_mut().opening = Some(file);
        }
        let file = self.call().opening.expect("the file was just opened");
        if let Some(channel) = self.lacks_partner(file) {
            return self.block(&[WaitKey::Partner(channel)], OnSignal::Restartable);
        }
        self.call_mut().opening = None;
        let handed_over = self.files[file].endpoint().is_some_and(|end| self.is_host_fifo(end.any_channel()));
        let fd = if handed_over { Ok(0) } else { self.install(file, 0, flags & CLOSE_ON_EXEC != 0) };
        self.release_file(file);
        if handed_over { self.sys_openat(directory, path, flags, mode) } else { fd }
    }

    fn open_node(&mut self, node: &Node, flags: u32, mode: u32) -> Answer<FileId> {
        let writes = flags & ACCESS_MODE != READ_ONLY;
        let (path, kind) = match node {
            Node::Host(_) => return self.open_host(node, flags, mode),
            Node::Open(file) if self.files[*file].host(Class::Regular).is_some() => {
                return self.open_host(node, flags, mode);
            }
            Node::Open(file) => return Ok(*file),
            _ if flags & (CREATE | EXCLUSIVE) == CREATE | EXCLUSIVE => return fail(EEXIST),
            Node::Synthetic(_, Entry::Directory(_)) if writes => return fail(EISDIR),
            Node::Synthetic(path, Entry::Directory(_)) => (path, Kind::Directory(Directory::new(None))),
            _ if flags & DIRECTORY != 0 => return fail(ENOTDIR),
            Node::Synthetic(_, Entry::Text(_)) if writes => return fail(EACCES),
            Node::Synthetic(path, Entry::Text(bytes)) => {
                (path, Kind::Text { bytes: bytes.clone(), position: 0 })
            }
            Node::Synthetic(path, Entry::Device(device)) => (path, Kind::Device(*device)),
            Node::Synthetic(_, Entry::NewPty) => return self.open_pty_master(flags),
            Node::Synthetic(_, Entry::Pty(number)) => return self.open_pty_slave(*number, flags),
            Node::Synthetic(_, Entry::Link(_) | Entry::Descriptor(_)) => return fail(ELOOP),
        };
        let inode = self.inodes.number_of_synthetic(path);
        Ok(self.files.add(OpenFile::new(kind, flags, path.clone(), inode)))
    }

    fn open_host(&mut self, node: &Node, flags: u32, mode: u32) -> Answer<FileId> {
        let (path, follow) = self.host_path(node)?;
        let before = if follow { rustix::fs::stat(&path) } else { rustix::fs::lstat(&path) }.ok();
        if let Some(stat) = before.filter(|stat| file_type(stat) == FileType::Fifo)
            && flags & (PATH | DIRECTORY | EXCLUSIVE) == 0
            && self.inodes.of(&stat).fifo_owner != FifoOwner::Host
        {
            return self.open_fifo(&stat, flags, self.path_of(node));
        }
        let mut options = host_flags(flags);
        options.set(OFlags::NOFOLLOW, !follow);
        // A host FIFO's reader waits in `poll`, where Ctrl-C reaches it.
        options.set(OFlags::NONBLOCK, flags & ACCESS_MODE == READ_ONLY);
        let fd = rustix::fs::open(&path, options, self.creation_mode(mode))?;
        let stat = rustix::fs::fstat(&fd)?;
        if before.is_none() {
            self.finish_creating(&path, mode);
        } else if flags & TEMPORARY != 0 {
            self.note_created(&stat);
        }
        let file = self.adopt_host_file(fd, &stat, flags, self.path_of(node));
        if flags & PATH == 0 {
            self.notify_of_file(file, inotify::OPENED);
        }
        if flags & TRUNCATE != 0 && file_type(&stat) == FileType::RegularFile {
            if before.is_some() {
                self.notify_of_file(file, inotify::MODIFIED);
            }
            self.memory.file_changed(host_id(&stat), 0..0);
            self.note_modified(host_id(&stat));
            self.inodes.of(&stat).history = History::Made;
        }
        Ok(file)
    }

    pub(crate) fn adopt_host_file(&mut self, fd: OwnedFd, stat: &Stat, flags: u32, path: PathBuf) -> FileId {
        self.inodes.note_path(host_id(stat), &path);
        let inode = self.inodes.of(stat).number;
        self.files.add(OpenFile::new(kind_of_host(fd, stat), flags, path, inode))
    }

    fn open_fifo(&mut self, stat: &Stat, flags: u32, path: PathBuf) -> Answer<FileId> {
        self.inodes.note_path(host_id(stat), &path);
        let known = self.inodes.of(stat).channel;
        let has_reader = known.is_some_and(|channel| self.channels[channel].has_readers());
        require(flags & (ACCESS_MODE | NON_BLOCKING) != WRITE_ONLY | NON_BLOCKING || has_reader, ENXIO)?;
        let channel = known.unwrap_or_else(|| self.create_fifo_channel(host_id(stat)));
        let inode = self.inodes.of(stat);
        inode.channel = Some(channel);
        let number = inode.number;
        Ok(self.open_pipe_end(channel, flags, path, number))
    }

    /// The channel of a FIFO whose opening has yet to meet the other end's.
    fn lacks_partner(&self, file: FileId) -> Option<ChannelId> {
        let channel = self.files[file].endpoint()?.any_channel();
        let alone =
            !self.call().slept && !self.channels[channel].is_connected() || !self.channels[channel].has_met();
        let waits =
            self.files[file].blocks() && self.channels[channel].fifo.is_some() && !self.is_host_fifo(channel);
        (alone && waits).then_some(channel)
    }

    fn is_host_fifo(&self, channel: ChannelId) -> bool {
        self.channels[channel].fifo.is_some_and(|id| self.inodes.of_host[&id].fifo_owner == FifoOwner::Host)
    }

    /// No guest will open the other end of these FIFOs, so a host process must be meant. Tells whether there were any.
    pub(crate) fn hand_fifos_to_host(&mut self) -> bool {
        let mut awaited = Vec::new();
        for inode in self.inodes.of_host.values_mut().filter(|inode| inode.fifo_owner == FifoOwner::Unknown) {
            if let Some(key) =
                inode.channel.map(WaitKey::Partner).filter(|&key| self.waiters.on(key).next().is_some())
            {
                inode.fifo_owner = FifoOwner::Host;
                awaited.push(key);
            }
        }
        awaited.iter().for_each(|&key| self.wake_all(key));
        !awaited.is_empty()
    }

    pub(crate) fn forget_fifo_channel(&mut self, id: ergscope_vm::FileId) {
        self.inodes.of_host.entry(id).and_modify(|inode| inode.channel = None);
    }

    pub(crate) fn sys_memfd_create(&mut self, name: u64, options: u32) -> Answer {
        const ON_EXEC: u32 = 1;
        const ALLOW_SEALING: u32 = 2;
        require(options & !(ON_EXEC | ALLOW_SEALING) == 0, EINVAL)?;
        let path = format!("/memfd:{} (deleted)", String::from_utf8_lossy(&self.read_path(name)?));
        let file = self.create_memory_file(path, 0, options)?;
        self.install(file, 0, options & ON_EXEC != 0)
    }

    /// A file of zeros that no directory holds. `options` are those of `memfd_create`.
    pub(crate) fn create_memory_file(&mut self, path: String, bytes: u64, options: u32) -> Answer<FileId> {
        let fd =
            rustix::fs::memfd_create("guest", MemfdFlags::from_bits_retain(options) | MemfdFlags::CLOEXEC)?;
        rustix::fs::ftruncate(&fd, bytes)?;
        let stat = rustix::fs::fstat(&fd)?;
        self.note_created(&stat);
        Ok(self.adopt_host_file(fd, &stat, READ_WRITE | LARGE_FILE, path.into()))
    }

    pub(crate) fn open_standard_streams(&mut self, launch: &Launch) -> Result<(), LoadError> {
        let output = WRITE_ONLY | CREATE | TRUNCATE;
        let streams = [
            (rustix::stdio::stdin(), &launch.stdin, READ_ONLY, "standard input"),
            (rustix::stdio::stdout(), &launch.stdout, output, "standard output"),
            (rustix::stdio::stderr(), &launch.stderr, output, "standard error"),
        ];
        for (number, (own, path, flags, role)) in (0..).zip(streams) {
            if number == 2 && path.is_some() && *path == launch.stdout {
                self.sys_dup3(1, 2, 0)?;
                continue;
            }
            let Some(path) = path else {
                // A stream that the simulator lacks stays closed.
                let _ = own.try_clone_to_owned().map(|fd| self.inherit(number, fd, Stream::own(number)));
                continue;
            };
            let refuse = |errno| {
                LoadError::new(errno, format!("{}: cannot be the guest's {role}: {errno}", path.display()))
            };
            let fd = rustix::fs::open(path, host_flags(flags), Mode::from(0o666))
                .map_err(|error| refuse(error.into()))?;
            if path.is_dir() {
                return Err(refuse(EISDIR));
            }
            if number > 0 {
                self.inodes.of(&rustix::fs::fstat(&fd).map_err(|error| refuse(error.into()))?).history =
                    History::Made;
            }
            self.inherit(number, fd, (number == 0).then_some(Stream::NamedInput))?;
        }
        Ok(())
    }

    /// Passes on the descriptors that arguments name, as the shell's `<(command)` does.
    pub(crate) fn inherit_named_descriptors(&mut self, launch: &Launch) {
        for argument in &launch.args {
            let number = argument
                .as_bytes()
                .strip_prefix(b"/dev/fd/")
                .and_then(|rest| str::from_utf8(rest).ok()?.parse().ok());
            let Some(number @ 3..) = number else { continue };
            let Ok(link) = rustix::fs::lstat(argument.as_os_str()) else { continue };
            // The link's mode tells how the descriptor was opened.
            let access = if Mode::from(link.st_mode).contains(Mode::RUSR) { READ_ONLY } else { WRITE_ONLY };
            if let Ok(fd) =
                rustix::fs::open(argument.as_os_str(), host_flags(access) | OFlags::NONBLOCK, Mode::empty())
            {
                let _ = self.inherit(number, fd, None);
            }
        }
    }

    /// Only a regular input file keeps its time; anything else was made for this run.
    fn inherit(&mut self, number: i32, fd: OwnedFd, stream: Option<Stream>) -> Answer<()> {
        let (stat, options) = (rustix::fs::fstat(&fd)?, rustix::fs::fcntl_getfl(&fd)?);
        let flags = options.bits() & ACCESS_MODE | if options.contains(OFlags::APPEND) { APPEND } else { 0 };
        if flags & ACCESS_MODE != READ_ONLY || file_type(&stat) != FileType::RegularFile {
            self.inodes.of(&stat).times = Times::all(self.timestamp());
        }
        let path = match file_type(&stat) {
            FileType::Fifo | FileType::Socket => format!("pipe:[{}]", self.inodes.of(&stat).number).into(),
            _ => name_on_host(&fd).unwrap_or_default(),
        };
        let file = self.adopt_host_file(fd, &stat, flags, path);
        self.files[file].stream = stream;
        self.install_at(number, file, false);
        Ok(())
    }
}

pub(super) fn name_on_host(fd: &impl AsFd) -> Option<PathBuf> {
    use std::os::fd::AsRawFd;
    Path::new(&format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd())).read_link().ok()
}
