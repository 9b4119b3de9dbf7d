//! `stat` and its relatives.

use rustix::fs::{Access, AtFlags, FileType, Stat};

use super::inodes::{Inodes, Times, host_id};
use super::open::file_type;
use super::path::Node;
use super::{Device, FileId, Kind, Place};
use crate::Kernel;
use crate::abi::{pack, pair};
use crate::errno::*;
use crate::synthetic::Entry;
use crate::task::fit_id;

const BLOCK: u64 = 4096;
const SECTOR: u64 = 512;

/// What the guest is told of a file.
#[derive(Clone, Copy, Debug)]
pub(super) struct Status {
    pub(super) kind: FileType,
    pub(super) inode: u64,
    permissions: u32,
    device: u64,
    links: u64,
    owner: (u32, u32),
    /// The major and minor number of a device.
    special: (u32, u32),
    size: u64,
    times: Times,
}

impl Status {
    fn mode(&self) -> u32 {
        self.permissions | if self.kind == FileType::Unknown { 0 } else { self.kind.as_raw_mode() }
    }

    /// Every file counts as dense, since the host's count changes as it gets round to allocating.
    fn sectors(&self) -> u64 {
        if self.kind == FileType::Symlink { 0 } else { self.size.div_ceil(BLOCK) * (BLOCK / SECTOR) }
    }
}

impl Kernel {
    pub(super) fn status(&mut self, node: &Node) -> Answer<Status> {
        match node {
            Node::Host(path) => {
                let stat = rustix::fs::lstat(path)?;
                self.inodes.note_path(host_id(&stat), path);
                Ok(self.status_of_host(&stat))
            }
            Node::Open(file) => self.status_of_open(*file),
            Node::Synthetic(path, entry) => {
                let inode = self.inodes.number_of_synthetic(path);
                Ok(match entry {
                    Entry::Directory(_) => self.made_up(FileType::Directory, 0o555, inode),
                    Entry::Text(_) => self.made_up(FileType::RegularFile, 0o444, inode),
                    Entry::Link(_) | Entry::Descriptor(_) => self.made_up(FileType::Symlink, 0o777, inode),
                    Entry::Device(device) => self.status_of_device(*device, inode),
                    Entry::NewPty => self.status_of_pty(None, inode),
                    Entry::Pty(number) => self.status_of_pty(Some(*number), inode),
                })
            }
        }
    }

    fn status_of_open(&mut self, file: FileId) -> Answer<Status> {
        let open = &self.files[file];
        if let Some(fd) = open.host_fd() {
            return Ok(self.status_of_host(&rustix::fs::fstat(fd)?));
        }
        Ok(match open.kind {
            Kind::Directory(_) => self.made_up(FileType::Directory, 0o555, open.inode),
            Kind::Text { .. } => self.made_up(FileType::RegularFile, 0o444, open.inode),
            Kind::Device(device) => self.status_of_device(device, open.inode),
            Kind::Endpoint(endpoint) if endpoint.socket.is_some() => {
                self.made_up(FileType::Socket, 0o777, open.inode)
            }
            Kind::Pty(end) => self.status_of_pty((!end.is_master).then_some(end.number), open.inode),
            Kind::Endpoint(_) => self.made_up(FileType::Fifo, 0o600, open.inode),
            _ => self.made_up(FileType::Unknown, 0o600, open.inode),
        })
    }

    // The fields' types differ between hosts.
    #[allow(clippy::unnecessary_cast)]
    fn status_of_host(&mut self, stat: &Stat) -> Status {
        let (kind, inode) = (file_type(stat), *self.inodes.of(stat));
        Status {
            kind,
            inode: inode.number,
            permissions: stat.st_mode & 0o7777,
            device: self.inodes.device_number(stat.st_dev as u64),
            // One link says "not counted", as on btrfs. Other processes' subdirectories would change a true count.
            links: if kind == FileType::Directory {
                (stat.st_nlink as u64).min(1)
            } else {
                stat.st_nlink as u64
            },
            owner: (stat.st_uid, stat.st_gid),
            special: (rustix::fs::major(stat.st_rdev), rustix::fs::minor(stat.st_rdev)),
            size: if kind == FileType::Directory { BLOCK } else { stat.st_size as u64 },
            times: inode.times,
        }
    }

    fn status_of_device(&self, device: Device, inode: u64) -> Status {
        Status {
            special: (1, device as u32),
            owner: (0, 0),
            ..self.made_up(FileType::CharacterDevice, 0o666, inode)
        }
    }

    /// The slave side with this number, or the master side.
    fn status_of_pty(&self, slave: Option<u32>, inode: u64) -> Status {
        const MULTIPLEXER: (u32, u32) = (5, 2);
        const SLAVES: u32 = 136;
        let (special, permissions) = slave.map_or((MULTIPLEXER, 0o666), |number| ((SLAVES, number), 0o620));
        Status { special, ..self.made_up(FileType::CharacterDevice, permissions, inode) }
    }

    fn made_up(&self, kind: FileType, permissions: u32, inode: u64) -> Status {
        let (owner, times) = ((self.credentials.uid, self.credentials.gid), Times::all(self.timestamp()));
        Status {
            kind,
            inode,
            permissions,
            device: Inodes::SYNTHETIC_DEVICE,
            links: 1,
            owner,
            special: (0, 0),
            size: 0,
            times,
        }
    }

    fn status_at(&mut self, place: Place) -> Answer<Status> {
        let node = self.locate(place)?;
        self.status(&node)
    }

    pub(crate) fn sys_stat(&mut self, place: Place, address: u64) -> Answer {
        let status = self.status_at(place)?;
        let Status { device, inode, links, owner, special, size, times, .. } = status;
        let special = rustix::fs::makedev(special.0, special.1);
        let head = [
            device,
            inode,
            links,
            pair(status.mode(), owner.0),
            owner.1.into(),
            special,
            size,
            BLOCK,
            status.sectors(),
        ];
        self.write_words(
            address,
            &[&head[..], &times.accessed, &times.modified, &times.changed, &[0; 3]].concat(),
        )?;
        Ok(0)
    }

    /// Writes i386's `struct stat64`.
    pub(crate) fn sys_stat64(&mut self, place: Place, address: u64) -> Answer {
        const WIDTHS: [usize; 19] = [8, 4, 4, 4, 4, 4, 4, 8, 4, 8, 4, 8, 4, 4, 4, 4, 4, 4, 8];
        let status = self.status_at(place)?;
        let Status { device, inode, links, owner, special, size, times, .. } = status;
        let head = [device, 0, inode, status.mode().into(), links, owner.0.into(), owner.1.into()];
        let sizes = [rustix::fs::makedev(special.0, special.1), 0, size, BLOCK, status.sectors()];
        let fields = [&head[..], &sizes, &times.accessed, &times.modified, &times.changed, &[inode]].concat();
        self.write_fields(address, &WIDTHS, &fields).map(|()| 0)
    }

    /// Writes i386's `struct stat`, which cannot describe a file of 2 GiB.
    pub(crate) fn sys_stat32(&mut self, place: Place, address: u64) -> Answer {
        const WIDTHS: [usize; 17] = [4, 4, 2, 2, 2, 2, 4, 4, 4, 4, 4, 4, 4, 4, 4, 4, 8];
        let status = self.status_at(place)?;
        let Status { device, inode, links, owner, special, size, times, .. } = status;
        require(i32::try_from(size).is_ok(), EOVERFLOW)?;
        let head = [device, inode, status.mode().into(), links, fit_id(owner.0, 2), fit_id(owner.1, 2)];
        let sizes = [rustix::fs::makedev(special.0, special.1), size, BLOCK, status.sectors()];
        let fields = [&head[..], &sizes, &times.accessed, &times.modified, &times.changed, &[0]].concat();
        self.write_fields(address, &WIDTHS, &fields).map(|()| 0)
    }

    pub(crate) fn sys_statx(&mut self, place: Place, address: u64) -> Answer {
        const BASIC_FIELDS: u32 = 0x7ff;
        let status = self.status_at(place)?;
        let Status { device, inode, links, owner, special, size, times, .. } = status;
        let owners = [pair(links as u32, owner.0), pair(owner.1, status.mode())];
        let head =
            [pair(BASIC_FIELDS, BLOCK as u32), 0, owners[0], owners[1], inode, size, status.sectors(), 0];
        let devices =
            [pair(special.0, special.1), pair(rustix::fs::major(device), rustix::fs::minor(device))];
        let words =
            [&head[..], &times.accessed, &[0; 2], &times.changed, &times.modified, &devices, &[0; 14]]
                .concat();
        self.write_words(address, &words).map(|()| 0)
    }

    /// Every file system is the same half-empty one of 1 TiB. Its counts have `width` bytes.
    pub(crate) fn sys_statfs(&mut self, place: Place, address: u64, width: usize) -> Answer {
        const EXT4: u64 = 0xef53;
        const PROC: u64 = 0x9fa0;
        const BLOCKS: u64 = (1 << 40) / BLOCK;
        const IDENTITY: [u8; 8] = [0; 8];
        const LONGEST_NAME: u64 = 255;
        const FLAGS_ARE_VALID: u64 = 0x20;
        let kind = if self.status_at(place)?.device == Inodes::SYNTHETIC_DEVICE { PROC } else { EXT4 };
        let (half, files) = (BLOCKS / 2, BLOCKS / 4);
        let head = pack(self.long(), &[kind, BLOCK]);
        let counts = pack(width, &[BLOCKS, half, half, files, files / 2]);
        let tail = pack(self.long(), &[LONGEST_NAME, BLOCK, FLAGS_ARE_VALID, 0, 0, 0, 0]);
        self.write_bytes(address, &[head, counts, IDENTITY.into(), tail].concat()).map(|()| 0)
    }

    pub(crate) fn sys_access(&mut self, place: Place, wanted: u32) -> Answer {
        require(wanted < 8, EINVAL)?;
        let node = self.locate(place)?;
        let status = self.status(&node)?;
        match self.host_path(&node) {
            Ok((path, _)) if status.kind != FileType::Symlink => rustix::fs::accessat(
                rustix::fs::CWD,
                path,
                Access::from_bits_retain(wanted),
                AtFlags::empty(),
            )?,
            _ => require(status.permissions >> 6 & wanted == wanted, EACCES)?,
        }
        Ok(0)
    }
}
