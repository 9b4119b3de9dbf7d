//! What the guest is told of a host file, in place of what varies from run to run.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use ergscope_vm::FileId as HostId;
use rustix::fs::Stat;

use crate::Kernel;
use crate::ipc::ChannelId;
use crate::time::{Clock, timespec};

/// Seconds and nanoseconds since 1970.
pub(super) type Timestamp = [u64; 2];

#[derive(Clone, Copy, Debug)]
pub(super) struct Times {
    pub(super) accessed: Timestamp,
    pub(super) modified: Timestamp,
    pub(super) changed: Timestamp,
}

impl Times {
    pub(super) fn all(time: Timestamp) -> Times {
        Times { accessed: time, modified: time, changed: time }
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Inode {
    pub(super) number: u64,
    pub(super) times: Times,
    /// The channel of a FIFO that guests have open.
    pub(super) channel: Option<ChannelId>,
    pub(super) fifo_owner: FifoOwner,
    pub(super) history: History,
}

/// What the guest has done to a file, which decides whether a checkpoint holds its content.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum History {
    Found,
    Modified,
    /// Created or emptied, so that all its content is the guest's.
    Made,
}

/// Who is at the other end of a FIFO.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FifoOwner {
    /// The guest made it.
    Guest,
    /// It was there before, and counts as the guest's until waiting for it would be a deadlock.
    Unknown,
    Host,
}

/// Inodes and devices are numbered in the order in which the guest meets them.
#[derive(Debug, Default)]
pub(crate) struct Inodes {
    pub(super) of_host: BTreeMap<HostId, Inode>,
    /// Files that the guest has seen only in a listing.
    pub(super) listed: BTreeMap<HostId, u64>,
    /// The path by which the guest last met each file. A checkpoint finds it there on any host.
    pub(super) paths: BTreeMap<HostId, PathBuf>,
    pub(super) synthetic: BTreeMap<PathBuf, u64>,
    pub(super) devices: Vec<u64>,
    pub(super) count: u64,
}

// The fields' types differ between hosts.
#[allow(clippy::unnecessary_cast)]
pub(crate) fn host_id(stat: &Stat) -> HostId {
    HostId { device: stat.st_dev as u64, inode: stat.st_ino as u64 }
}

impl Inodes {
    /// The device of everything that the kernel makes up.
    pub(super) const SYNTHETIC_DEVICE: u64 = 1;

    pub(crate) fn fresh_number(&mut self) -> u64 {
        const FIRST: u64 = 1000;
        self.count += 1;
        FIRST + self.count
    }

    /// A file that the guest has not changed keeps its modification time, which stands for its other times too.
    #[allow(clippy::unnecessary_cast)]
    pub(super) fn of(&mut self, stat: &Stat) -> &mut Inode {
        let id = host_id(stat);
        if !self.of_host.contains_key(&id) {
            let number = self.listed.remove(&id).unwrap_or_else(|| self.fresh_number());
            let times = Times::all([stat.st_mtime as u64, stat.st_mtime_nsec as u64]);
            let (fifo_owner, history) = (FifoOwner::Unknown, History::Found);
            self.of_host.insert(id, Inode { number, times, channel: None, fifo_owner, history });
        }
        self.of_host.get_mut(&id).expect("it was just added")
    }

    pub(super) fn note_path(&mut self, id: HostId, path: &Path) {
        self.paths.insert(id, path.components().collect());
    }

    pub(super) fn number_in_listing(&mut self, id: HostId) -> u64 {
        if let Some(number) =
            self.of_host.get(&id).map(|inode| inode.number).or(self.listed.get(&id).copied())
        {
            return number;
        }
        let number = self.fresh_number();
        self.listed.insert(id, number);
        number
    }

    /// The device and inode numbers of a mapped file.
    pub(crate) fn identity(&mut self, id: HostId) -> (u64, u64) {
        (self.device_number(id.device), self.number_in_listing(id))
    }

    pub(super) fn number_of_synthetic(&mut self, path: &Path) -> u64 {
        if !self.synthetic.contains_key(path) {
            let number = self.fresh_number();
            self.synthetic.insert(path.into(), number);
        }
        self.synthetic[path]
    }

    pub(super) fn device_number(&mut self, host_device: u64) -> u64 {
        let index = self.devices.iter().position(|&device| device == host_device).unwrap_or_else(|| {
            self.devices.push(host_device);
            self.devices.len() - 1
        });
        Inodes::SYNTHETIC_DEVICE + 1 + index as u64
    }
}

impl Kernel {
    pub(super) fn timestamp(&self) -> Timestamp {
        timespec(self.read_clock(Clock::Real))
    }

    /// Gives a file a new number, whether or not the host used an old inode again.
    pub(crate) fn note_created(&mut self, stat: &Stat) {
        let (number, times) = (self.inodes.fresh_number(), Times::all(self.timestamp()));
        let (fifo_owner, history) = (FifoOwner::Guest, History::Made);
        self.inodes
            .of_host
            .insert(host_id(stat), Inode { number, times, channel: None, fifo_owner, history });
    }

    pub(super) fn note_modified(&mut self, id: HostId) {
        let now = self.timestamp();
        if let Some(inode) = self.inodes.of_host.get_mut(&id) {
            (inode.times.modified, inode.times.changed) = (now, now);
            inode.history = inode.history.max(History::Modified);
        }
    }

    /// An entry at `path` came or went, which modifies its directory.
    pub(super) fn note_entry_changed(&mut self, path: &Path) {
        if let Ok(stat) = rustix::fs::lstat(path) {
            self.inodes.note_path(host_id(&stat), path);
        }
        if let Some(parent) = path.parent()
            && let Ok(stat) = rustix::fs::lstat(parent)
        {
            self.inodes.of(&stat);
            self.inodes.note_path(host_id(&stat), parent);
            self.note_modified(host_id(&stat));
        }
    }
}
