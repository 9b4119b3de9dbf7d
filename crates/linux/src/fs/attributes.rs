//! Changing a file's mode, owner, times and extended attributes.

use std::path::PathBuf;

use rustix::fs::{self as host, AtFlags, Gid, Mode, Stat, Timespec, Timestamps, Uid, XattrFlags};

use super::inodes::Timestamp;
use super::{Place, inotify};
use crate::Kernel;
use crate::errno::*;
use crate::time::SECOND;

const NOW: Timestamp = [0, (1 << 30) - 1];
const OMIT: u64 = (1 << 30) - 2;
const LARGEST_ATTRIBUTE: u64 = 1 << 16;

/// A host file to be changed.
struct Target {
    /// By which the host reaches it, and by which the guest knows it.
    path: PathBuf,
    name: PathBuf,
    follow: bool,
    stat: Stat,
}

impl Target {
    fn flags(&self) -> AtFlags {
        if self.follow { AtFlags::empty() } else { AtFlags::SYMLINK_NOFOLLOW }
    }
}

impl Kernel {
    /// Pipes, devices and synthetic files have none.
    fn target(&mut self, place: Place) -> Answer<Option<Target>> {
        let node = self.locate(place)?;
        let Ok((path, follow)) = self.host_path(&node) else { return Ok(None) };
        let stat = if follow { host::stat(&path) } else { host::lstat(&path) }?;
        self.inodes.of(&stat);
        Ok(Some(Target { path, name: self.path_of(&node), follow, stat }))
    }

    fn note_changed(&mut self, target: &Target) -> Answer {
        self.inodes.of(&target.stat).times.changed = self.timestamp();
        self.notify(&target.name, inotify::ATTRIBUTES);
        Ok(0)
    }

    pub(crate) fn sys_chmod(&mut self, place: Place, mode: u32) -> Answer {
        let target = self.target(place)?.ok_or(EPERM)?;
        host::chmod(&target.path, Mode::from(mode))?;
        self.note_changed(&target)
    }

    pub(crate) fn sys_chown(&mut self, place: Place, uid: u32, gid: u32) -> Answer {
        let target = self.target(place)?.ok_or(EPERM)?;
        let given = |id: u32| (id != u32::MAX).then_some(id);
        host::chownat(
            host::CWD,
            &target.path,
            given(uid).map(Uid::from_raw),
            given(gid).map(Gid::from_raw),
            target.flags(),
        )?;
        self.note_changed(&target)
    }

    pub(crate) fn sys_utime(&mut self, place: Place, address: u64) -> Answer {
        let times =
            if address == 0 { [NOW; 2] } else { self.read_times::<2>(address)?.map(|seconds| [seconds, 0]) };
        self.set_times(place, times)
    }

    pub(crate) fn sys_utimes(&mut self, place: Place, address: u64) -> Answer {
        if address == 0 {
            return self.set_times(place, [NOW; 2]);
        }
        let [a, b, c, d] = self.read_times(address)?;
        require(b.max(d) < SECOND / 1000, EINVAL)?;
        self.set_times(place, [[a, b * 1000], [c, d * 1000]])
    }

    pub(crate) fn sys_utimensat(&mut self, place: Place, address: u64) -> Answer {
        let [a, b, c, d] =
            if address == 0 { [NOW[0], NOW[1], NOW[0], NOW[1]] } else { self.read_times(address)? };
        self.set_times(place, [[a, b], [c, d]])
    }

    /// "Now" is the host's time on the host's disk, and the simulated time for the guest.
    fn set_times(&mut self, place: Place, [accessed, modified]: [Timestamp; 2]) -> Answer {
        let Some(target) = self.target(place)? else { return Ok(0) };
        let on_host = |[seconds, ns]: Timestamp| Timespec { tv_sec: seconds as i64, tv_nsec: ns as _ };
        let stamps = Timestamps { last_access: on_host(accessed), last_modification: on_host(modified) };
        host::utimensat(host::CWD, &target.path, &stamps, target.flags())?;
        let now = self.timestamp();
        let times = &mut self.inodes.of(&target.stat).times;
        for (time, given) in [(&mut times.accessed, accessed), (&mut times.modified, modified)] {
            if given[1] != OMIT {
                *time = if given[1] == NOW[1] { now } else { given };
            }
        }
        self.note_changed(&target)
    }

    pub(crate) fn sys_setxattr(
        &mut self,
        place: Place,
        name: u64,
        value: u64,
        size: u64,
        options: u32,
    ) -> Answer {
        require(size <= LARGEST_ATTRIBUTE, E2BIG)?;
        let (name, value) = (self.read_path(name)?, self.read_bytes(value, size as usize)?);
        let (target, options) =
            (self.target(place)?.ok_or(EOPNOTSUPP)?, XattrFlags::from_bits_retain(options));
        let set = if target.follow { host::setxattr } else { host::lsetxattr };
        set(&target.path, name, &value, options)?;
        self.note_changed(&target)
    }

    /// Serves `listxattr` too, without a name.
    pub(crate) fn sys_getxattr(
        &mut self,
        place: Place,
        name: Option<u64>,
        address: u64,
        size: u64,
    ) -> Answer {
        let name = name.map(|name| self.read_path(name)).transpose()?;
        let Some(Target { path, follow, .. }) = self.target(place)? else {
            return require(name.is_none(), ENODATA).map(|()| 0);
        };
        let mut bytes = vec![0; size.min(LARGEST_ATTRIBUTE) as usize];
        let length = match (name, follow) {
            (Some(name), true) => host::getxattr(path, name, &mut bytes[..]),
            (Some(name), false) => host::lgetxattr(path, name, &mut bytes[..]),
            (None, true) => host::listxattr(path, &mut bytes[..]),
            (None, false) => host::llistxattr(path, &mut bytes[..]),
        }?;
        bytes.truncate(length);
        self.write_bytes(address, &bytes).map(|()| length as u64)
    }

    pub(crate) fn sys_removexattr(&mut self, place: Place, name: u64) -> Answer {
        let (name, target) = (self.read_path(name)?, self.target(place)?.ok_or(EOPNOTSUPP)?);
        let remove = if target.follow { host::removexattr } else { host::lremovexattr };
        remove(&target.path, name)?;
        self.note_changed(&target)
    }
}
