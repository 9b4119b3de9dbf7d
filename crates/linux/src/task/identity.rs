//! Who a process is, and what machine it believes it runs on.

use super::{LAUNCHER, Pid, Tid};
use crate::Kernel;
use crate::abi::pack;
use crate::errno::*;
use crate::time::{Clock, SECOND};

/// The version of Linux that the guest is told.
pub(crate) const RELEASE: &str = "6.1.0";

/// The user's ids. They are the host's, since the guest works on the host's files, and they cannot change.
#[derive(Clone, Debug)]
pub(crate) struct Credentials {
    pub(crate) uid: u32,
    pub(crate) gid: u32,
    groups: Vec<u32>,
}

impl Credentials {
    pub(crate) fn of_host() -> Credentials {
        use rustix::process::{getegid, geteuid, getgroups};
        let groups = getgroups().unwrap_or_default().iter().map(|group| group.as_raw()).collect();
        Credentials { uid: geteuid().as_raw(), gid: getegid().as_raw(), groups }
    }
}

/// A user's or group's id in a field of `width` bytes. One that is too large for the oldest calls reads as "nobody".
pub(crate) fn fit_id(id: u32, width: usize) -> u64 {
    const NOBODY: u64 = 65_534;
    if width == 2 && id > u16::MAX.into() { NOBODY } else { id.into() }
}

impl Kernel {
    /// The thread that a call names, where 0 is the caller.
    pub(crate) fn thread_by_id(&self, id: i32) -> Answer<Tid> {
        let tid = if id == 0 { self.current } else { id as Tid };
        require(self.threads.get(tid).is_some(), ESRCH).map(|()| tid)
    }

    /// The process that a call names, by its own id or that of a thread, where 0 is the caller's.
    pub(crate) fn process_by_id(&self, id: i32) -> Answer<Pid> {
        match self.processes.get(id as Pid) {
            Some(_) => Ok(id as Pid),
            None => Ok(self.threads[self.thread_by_id(id)?].pid),
        }
    }

    /// Serves the whole `setuid` family: setting an id to itself or to -1 succeeds.
    pub(crate) fn sys_set_ids(&self, own: u32, ids: &[u64]) -> Answer {
        require(ids.iter().all(|&id| id as u32 == own || id as u32 == u32::MAX), EPERM).map(|()| 0)
    }

    /// An id has `width` bytes.
    pub(crate) fn sys_get_ids(&mut self, own: u32, addresses: &[u64], width: usize) -> Answer {
        addresses
            .iter()
            .try_for_each(|&address| self.write_fields(address, &[width], &[fit_id(own, width)]))
            .map(|()| 0)
    }

    pub(crate) fn sys_getgroups(&mut self, room: i32, address: u64, width: usize) -> Answer {
        let count = self.credentials.groups.len();
        if room != 0 {
            require(room > 0 && room as usize >= count, EINVAL)?;
            let groups: Vec<u64> =
                self.credentials.groups.iter().map(|&group| fit_id(group, width)).collect();
            self.write_bytes(address, &pack(width, &groups))?;
        }
        Ok(count as u64)
    }

    /// The guest has no capabilities.
    pub(crate) fn sys_capget(&mut self, header: u64, data: u64) -> Answer {
        const VERSION_3: u32 = 0x2008_0522;
        if self.read_u32(header)? != VERSION_3 {
            self.write_u32(header, VERSION_3)?;
            require(data == 0, EINVAL)?;
        }
        if data != 0 {
            self.write_words(data, &[0; 3])?;
        }
        Ok(0)
    }

    pub(crate) fn sys_getpgid(&self, pid: i32) -> Answer {
        Ok(self.processes[self.process_by_id(pid)?].heritage.group.into())
    }

    pub(crate) fn sys_getsid(&self, pid: i32) -> Answer {
        Ok(self.processes[self.process_by_id(pid)?].heritage.session.into())
    }

    pub(crate) fn sys_setpgid(&mut self, pid: i32, group: i32) -> Answer {
        require(group >= 0, EINVAL)?;
        let pid = self.process_by_id(pid)?;
        let group = if group == 0 { pid } else { group as Pid };
        require(pid == self.pid() || self.processes[pid].parent == self.pid(), ESRCH)?;
        let session = self.processes[pid].heritage.session;
        let exists = || {
            self.processes
                .iter()
                .any(|(_, other)| (other.heritage.group, other.heritage.session) == (group, session))
        };
        require(session != pid && session == self.process().heritage.session, EPERM)?;
        require(group == pid || exists(), EPERM)?;
        self.processes[pid].heritage.group = group;
        Ok(0)
    }

    pub(crate) fn sys_setsid(&mut self) -> Answer {
        let pid = self.pid();
        // A launched program leads its group only for want of a shell above it.
        require(self.process().heritage.group != pid || self.process().parent == LAUNCHER, EPERM)?;
        let heritage = &mut self.process_mut().heritage;
        (heritage.group, heritage.session) = (pid, pid);
        Ok(pid.into())
    }

    pub(crate) fn sys_uname(&mut self, address: u64) -> Answer {
        const FIELD: usize = 65;
        let mut bytes = [0; 6 * FIELD];
        let fields = ["Linux", "ergscope", RELEASE, "#1 SMP", "x86_64", "(none)"];
        for (place, text) in bytes.chunks_mut(FIELD).zip(fields) {
            place[..text.len()].copy_from_slice(text.as_bytes());
        }
        self.write_bytes(address, &bytes).map(|()| 0)
    }

    pub(crate) fn sys_sysinfo(&mut self, address: u64) -> Answer {
        // Sizes count pages where a `long` is too short for bytes.
        let unit = if self.is_i386() { ergscope_vm::PAGE_SIZE } else { 1 };
        let mut longs = [0; 14];
        longs[0] = self.read_clock(Clock::Monotonic) / SECOND;
        (longs[4], longs[5]) = (self.platform.memory_limit / unit, self.free_memory() / unit);
        longs[10] = self.threads.len() as u64 & 0xffff;
        longs[13] = unit;
        self.write_longs(address, &longs).map(|()| 0)
    }

    pub(crate) fn sys_getrandom(&mut self, address: u64, length: u64) -> Answer {
        const MOST: u64 = (32 << 20) - 1;
        let bytes = self.random_bytes(length.min(MOST) as usize);
        self.write_bytes(address, &bytes).map(|()| bytes.len() as u64)
    }

    pub(crate) fn random_bytes(&mut self, length: usize) -> Vec<u8> {
        std::iter::repeat_with(|| self.random.next_u64().to_le_bytes()).flatten().take(length).collect()
    }
}
