//! Open files as a checkpoint holds them. `census` describes the host's files behind them, and `reopen` finds or
//! makes those again.

mod census;
mod host_file;
mod reopen;

use std::io;

pub(crate) use census::Census;
use host_file::SavedHostFile;
pub(crate) use reopen::Reopened;
use rustix::fs::{FileType, SeekFrom};
use serde::{Deserialize, Serialize};

use super::descriptors::Descriptor;
use super::directory::{Directory, Listed};
use super::inodes::{Inodes, Times, host_id};
use super::locks::{Lock, Owner};
use super::open::{host_flags, kind_of_host, name_on_host};
use super::{Class, Descriptors, Device, FileId, HostFile, Intake, Kind, OpenFile, Stream, flags};
use crate::checkpoint::{Relocation, Text, check, table};
use crate::ipc::saved::{SavedEndpoint, SavedEpoll, SavedEventFile};
use crate::signal::SignalSet;
use crate::time::saved::SavedTimer;
use crate::{Kernel, Pid};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedFiles {
    open: Vec<SavedFile>,
    /// Every file of the host that the guest knows, folders before what they hold.
    host: Vec<SavedHostFile>,
    /// The inode numbers in `/proc`, `/sys` and `/dev`, and how many numbers of inodes and devices are taken.
    synthetic: Vec<(Text, u64)>,
    inodes: u64,
    devices: u16,
    locks: Vec<SavedLock>,
    /// What has been read of a standard input that is a pipe.
    piped_bytes: u64,
    piped_sha256: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedFile {
    number: FileId,
    kind: SavedKind,
    flags: u32,
    path: Text,
    inode: u64,
    stream: Option<SavedStream>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum SavedKind {
    /// Whatever the restoring run has for the file's stream.
    Standard,
    /// `file` is a place among the host's files.
    Regular {
        file: usize,
        position: u64,
    },
    /// Opened again by its path.
    Terminal,
    Directory {
        file: Option<usize>,
        listing: Option<Vec<SavedEntry>>,
        position: u64,
    },
    Text {
        bytes: Text,
        position: u64,
    },
    Device(SavedDevice),
    Endpoint(SavedEndpoint),
    Event(SavedEventFile),
    Timer(SavedTimer),
    Signals(u64),
    Epoll(SavedEpoll),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedStream {
    Input,
    NamedInput,
    Output,
    Error,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedDevice {
    Null,
    Zero,
    Full,
    Random,
    Urandom,
}

/// A directory entry's name, its inode, and its type as `st_mode` has it.
#[derive(Serialize, Deserialize)]
struct SavedEntry(Text, u64, u32);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedLock {
    inode: u64,
    owner: SavedOwner,
    taker: Pid,
    bytes: [u64; 2],
    exclusive: bool,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedOwner {
    Process(Pid),
    Description(FileId),
    Flock(FileId),
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SavedDescriptors(Vec<SavedDescriptor>);

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedDescriptor {
    number: i32,
    file: FileId,
    close_on_exec: bool,
}

impl SavedDescriptors {
    pub(crate) fn of(Descriptors(table): &Descriptors) -> SavedDescriptors {
        let saved =
            |(&number, &Descriptor { file, close_on_exec })| SavedDescriptor { number, file, close_on_exec };
        SavedDescriptors(table.iter().map(saved).collect())
    }
}

impl OpenFile {
    /// Whether a restored guest gets the new run's stream in its place. An input file is kept, with its offset.
    fn is_replaced(&self) -> bool {
        self.stream.is_some_and(|stream| !stream.is_input() || self.host(Class::Regular).is_none())
    }
}

impl SavedLock {
    fn of(inode: u64, &Lock { owner, taker, ref bytes, exclusive }: &Lock) -> SavedLock {
        let owner = match owner {
            Owner::Process(pid) => SavedOwner::Process(pid),
            Owner::Description(file) => SavedOwner::Description(file),
            Owner::Flock(file) => SavedOwner::Flock(file),
        };
        SavedLock { inode, owner, taker, bytes: [bytes.start, bytes.end], exclusive }
    }

    fn restore(&self) -> Lock {
        let owner = match self.owner {
            SavedOwner::Process(pid) => Owner::Process(pid),
            SavedOwner::Description(file) => Owner::Description(file),
            SavedOwner::Flock(file) => Owner::Flock(file),
        };
        Lock { owner, taker: self.taker, bytes: self.bytes[0]..self.bytes[1], exclusive: self.exclusive }
    }
}

impl Kernel {
    pub(crate) fn save_files(&self) -> io::Result<(SavedFiles, Census)> {
        // The census reads the first three.
        let Inodes { of_host: _, listed: _, paths: _, synthetic, devices, count } = &self.inodes;
        let Intake { bytes, digest } = self.intake.clone();
        let (census, host) = Census::take(self)?;
        let open = self.files.iter().map(|(number, file)| self.save_file(number, file, &census));
        let locks = self.locks.0.iter();
        let saved = SavedFiles {
            open: open.collect::<io::Result<_>>()?,
            host,
            synthetic: synthetic.iter().map(|(path, &number)| (Text::of_path(path), number)).collect(),
            inodes: *count,
            devices: devices.len() as u16,
            locks: locks
                .flat_map(|(&inode, held)| held.iter().map(move |lock| SavedLock::of(inode, lock)))
                .collect(),
            piped_bytes: bytes,
            piped_sha256: host_file::hexadecimal(digest),
        };
        Ok((saved, census))
    }

    fn save_file(&self, number: FileId, file: &OpenFile, census: &Census) -> io::Result<SavedFile> {
        let &OpenFile { ref kind, flags, ref path, inode, watchers: _, references: _, stream } = file;
        let stream = stream.map(|stream| match stream {
            Stream::Input => SavedStream::Input,
            Stream::NamedInput => SavedStream::NamedInput,
            Stream::Output => SavedStream::Output,
            Stream::Error => SavedStream::Error,
        });
        if file.is_replaced() {
            return Ok(SavedFile {
                number,
                kind: SavedKind::Standard,
                flags,
                path: Text::of(b""),
                inode,
                stream,
            });
        }
        let kind = self.save_kind(kind, census).map_err(|error| host_file::about(path, error))?;
        Ok(SavedFile { number, kind, flags, path: Text::of_path(path), inode, stream })
    }

    fn save_kind(&self, kind: &Kind, census: &Census) -> io::Result<SavedKind> {
        Ok(match kind {
            Kind::Host(HostFile { fd, class: Class::Regular, id }) => SavedKind::Regular {
                file: census.number_of(*id).ok_or_else(|| io::Error::other("it is open, but has no name"))?,
                // One that was opened with `O_PATH` has no offset.
                position: rustix::fs::tell(fd).unwrap_or(0),
            },
            Kind::Host(HostFile { class: Class::Terminal, .. }) => SavedKind::Terminal,
            Kind::Host(HostFile { class: Class::Stream, .. }) => {
                return Err(io::Error::other(
                    "the guest has this pipe or device open, whose other end is the host's",
                ));
            }
            Kind::Directory(Directory { fd, listing, position }) => {
                let stat = fd.as_ref().map(rustix::fs::fstat).transpose()?;
                let entry = |Listed { name, inode, kind }: &Listed| {
                    SavedEntry(Text::of(name), *inode, kind.as_raw_mode())
                };
                let listing = listing.as_ref().map(|listing| listing.iter().map(entry).collect());
                let file = stat.and_then(|stat| census.number_of(host_id(&stat)));
                SavedKind::Directory { file, listing, position: *position }
            }
            Kind::Text { bytes, position } => SavedKind::Text { bytes: Text::of(bytes), position: *position },
            Kind::Device(device) => SavedKind::Device(match device {
                Device::Null => SavedDevice::Null,
                Device::Zero => SavedDevice::Zero,
                Device::Full => SavedDevice::Full,
                Device::Random => SavedDevice::Random,
                Device::Urandom => SavedDevice::Urandom,
            }),
            Kind::Endpoint(endpoint) => SavedKind::Endpoint(SavedEndpoint::of(*endpoint)),
            Kind::Event(event) => SavedKind::Event(SavedEventFile::of(*event)),
            Kind::Timer(timer) => SavedKind::Timer(SavedTimer::of_file(*timer, &self.timers)),
            Kind::Signals(set) => SavedKind::Signals(set.0),
            Kind::Epoll(epoll) => SavedKind::Epoll(SavedEpoll::of(epoll)),
            Kind::Pty(_) => {
                return Err(io::Error::other("the guest has this pseudo-terminal open, which is not saved"));
            }
            Kind::Inotify(_) => {
                return Err(io::Error::other("the guest watches files with inotify, which is not saved"));
            }
        })
    }

    /// The channels must be there. Nothing holds the files yet.
    pub(crate) fn restore_files(
        &mut self,
        saved: &SavedFiles,
        host: &Reopened,
        moved: &Relocation,
    ) -> io::Result<()> {
        self.inodes = Inodes {
            synthetic: saved.synthetic.iter().map(|(path, number)| (path.path(), *number)).collect(),
            devices: vec![u64::MAX; saved.devices.into()],
            count: saved.inodes,
            ..Inodes::default()
        };
        host.introduce(&mut self.inodes);
        saved.locks.iter().for_each(|lock| self.locks.0.entry(lock.inode).or_default().push(lock.restore()));
        self.files =
            table(saved.open.iter().map(|file| Ok((file.number, self.restore_file(file, host, moved)?))))?;
        Ok(())
    }

    fn restore_file(
        &mut self,
        saved: &SavedFile,
        host: &Reopened,
        moved: &Relocation,
    ) -> io::Result<OpenFile> {
        let stream = saved.stream.map(|stream| match stream {
            SavedStream::Input => Stream::Input,
            SavedStream::NamedInput => Stream::NamedInput,
            SavedStream::Output => Stream::Output,
            SavedStream::Error => Stream::Error,
        });
        let mut path = moved.existing(saved.path.path());
        let kind = self.restore_kind(saved, host).map_err(|error| host_file::about(&path, error))?;
        if let (SavedKind::Standard, Some(stream)) = (&saved.kind, saved.stream) {
            let name = name_on_host(&host.stream(stream)?).filter(|name| name.is_absolute());
            path = name.unwrap_or_else(|| format!("pipe:[{}]", saved.inode).into());
        }
        Ok(OpenFile { stream, ..OpenFile::new(kind, saved.flags, path, saved.inode) })
    }

    fn restore_kind(&mut self, saved: &SavedFile, host: &Reopened) -> io::Result<Kind> {
        let options = saved.flags & (flags::ACCESS_MODE | flags::APPEND | flags::PATH);
        let adopt = |fd| rustix::fs::fstat(&fd).map(|stat| kind_of_host(fd, &stat));
        Ok(match &saved.kind {
            SavedKind::Standard => {
                let fd = host.stream(saved.stream.unwrap_or(SavedStream::Output))?;
                let stat = rustix::fs::fstat(&fd)?;
                self.inodes.listed.insert(host_id(&stat), saved.inode);
                self.inodes.of(&stat).times = Times::all(self.timestamp());
                kind_of_host(fd, &stat)
            }
            &SavedKind::Regular { file, position } => {
                let fd = host.open(file, options)?;
                if position > 0 {
                    rustix::fs::seek(&fd, SeekFrom::Start(position))?;
                }
                adopt(fd)?
            }
            SavedKind::Terminal => {
                adopt(rustix::fs::open(saved.path.path(), host_flags(options), 0.into())?)?
            }
            SavedKind::Directory { file, listing, position } => {
                let fd = file.map(|file| host.open(file, options | flags::DIRECTORY)).transpose()?;
                let entry = |SavedEntry(name, inode, mode): &SavedEntry| Listed {
                    name: name.bytes().into(),
                    inode: *inode,
                    kind: FileType::from_raw_mode(*mode),
                };
                let listing = listing.as_ref().map(|listing| listing.iter().map(entry).collect());
                Kind::Directory(Directory { fd, listing, position: *position })
            }
            SavedKind::Text { bytes, position } => {
                Kind::Text { bytes: bytes.bytes().into(), position: *position }
            }
            SavedKind::Device(device) => Kind::Device(match device {
                SavedDevice::Null => Device::Null,
                SavedDevice::Zero => Device::Zero,
                SavedDevice::Full => Device::Full,
                SavedDevice::Random => Device::Random,
                SavedDevice::Urandom => Device::Urandom,
            }),
            SavedKind::Endpoint(endpoint) => Kind::Endpoint(self.restore_endpoint(endpoint)?),
            SavedKind::Event(event) => Kind::Event(event.restore()),
            SavedKind::Timer(timer) => Kind::Timer(timer.restore_file(saved.number, &mut self.timers)),
            SavedKind::Signals(set) => Kind::Signals(SignalSet(*set)),
            SavedKind::Epoll(epoll) => Kind::Epoll(epoll.restore()),
        })
    }

    pub(crate) fn hold_restored_file(&mut self, file: FileId) -> io::Result<FileId> {
        check(self.files.get(file).is_some(), "the number of an open file")?;
        self.hold_file(file);
        Ok(file)
    }

    pub(crate) fn restore_descriptors(&mut self, saved: &SavedDescriptors) -> io::Result<Descriptors> {
        let table = saved.0.iter().map(|&SavedDescriptor { number, file, close_on_exec }| {
            Ok((number, Descriptor { file: self.hold_restored_file(file)?, close_on_exec }))
        });
        table.collect::<io::Result<_>>().map(Descriptors)
    }

    /// Has a FIFO lead to its channel again, if it is still there.
    pub(crate) fn restore_fifo(
        &mut self,
        host: &Reopened,
        number: usize,
        channel: u32,
    ) -> Option<ergscope_vm::FileId> {
        let id = host.id(number)?;
        self.inodes.of_host.get_mut(&id)?.channel = Some(channel);
        Some(id)
    }
}
