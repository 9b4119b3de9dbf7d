//! Resource limits and usage.

use super::{Pid, State, Tid, Usage};
use crate::errno::*;
use crate::time::{TICK_NS, timeval};
use crate::{Kernel, Platform};

const UNLIMITED: u64 = u64::MAX;
const MOST_OPEN_FILES: u64 = 65_536;

/// The limits that have an effect, by their numbers. The others are only stored.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Resource {
    Stack = 3,
    OpenFiles = 7,
    AddressSpace = 9,
    PendingSignals = 11,
}

/// The soft and hard value of each limit.
#[derive(Clone, Debug)]
pub(crate) struct Limits(pub(crate) [[u64; 2]; 16]);

impl Limits {
    pub(crate) fn new(platform: &Platform) -> Limits {
        const CORE_FILE: usize = 4;
        const PROCESSES: usize = 6;
        let mut limits = [[UNLIMITED; 2]; 16];
        limits[Resource::Stack as usize][0] = 8 << 20;
        limits[CORE_FILE][0] = 0;
        limits[PROCESSES] = [platform.max_threads as u64; 2];
        limits[Resource::OpenFiles as usize] = [1024, MOST_OPEN_FILES];
        limits[Resource::PendingSignals as usize] = [65_536; 2];
        Limits(limits)
    }

    pub(crate) fn soft(&self, resource: Resource) -> u64 {
        self.0[resource as usize][0]
    }
}

impl Kernel {
    pub(crate) fn limit(&self, resource: Resource) -> u64 {
        self.process().heritage.limits.soft(resource)
    }

    pub(crate) fn sys_prlimit(&mut self, pid: i32, resource: u32, new: u64, old: u64) -> Answer {
        let new = (new != 0).then(|| self.read_words(new)).transpose()?;
        let previous = self.swap_limit(pid, resource, new)?;
        if old != 0 {
            self.write_words(old, &previous)?;
        }
        Ok(0)
    }

    /// Returns a limit's soft and hard value, and sets them if there are new ones.
    pub(crate) fn swap_limit(&mut self, pid: i32, resource: u32, new: Option<[u64; 2]>) -> Answer<[u64; 2]> {
        let (pid, resource) = (self.process_by_id(pid)?, resource as usize);
        let previous = *self.processes[pid].heritage.limits.0.get(resource).ok_or(EINVAL)?;
        if let Some([soft, hard]) = new {
            require(soft <= hard, EINVAL)?;
            require(hard <= previous[1], EPERM)?;
            self.processes[pid].heritage.limits.0[resource] = [soft, hard];
            self.apply_stack_limit();
        }
        Ok(previous)
    }

    /// A thread's usage, with the time that it has been running since its cpu last entered.
    pub(crate) fn thread_usage(&self, tid: Tid) -> Usage {
        let mut usage = self.threads[tid].usage;
        if let State::Running(cpu) = self.threads[tid].state {
            usage.cpu_ns += self.now - self.sched.cpus[cpu].charged_until;
        }
        usage
    }

    pub(crate) fn process_usage(&self, pid: Pid) -> Usage {
        let mut usage = self.processes[pid].ended_threads_usage;
        self.processes[pid].threads.iter().for_each(|&tid| usage += self.thread_usage(tid));
        usage
    }

    pub(crate) fn sys_getrusage(&mut self, who: i32, address: u64) -> Answer {
        let resident = self.resident_bytes(self.thread().space);
        match who {
            0 => self.write_usage(address, self.process_usage(self.pid()), resident)?,
            1 => self.write_usage(address, self.thread_usage(self.current), resident)?,
            -1 => self.write_usage(address, self.process().children_usage, 0)?,
            _ => return fail(EINVAL),
        }
        Ok(0)
    }

    pub(super) fn write_usage(&mut self, address: u64, usage: Usage, resident: u64) -> Answer<()> {
        let mut words = [0; 18];
        words[..2].copy_from_slice(&timeval(usage.cpu_ns));
        words[4] = resident >> 10;
        words[16..].copy_from_slice(&[usage.voluntary_switches, usage.forced_switches]);
        self.write_longs(address, &words)
    }

    pub(crate) fn sys_times(&mut self, address: u64) -> Answer {
        if address != 0 {
            let (own, children) = (self.process_usage(self.pid()), self.process().children_usage);
            self.write_longs(address, &[own.cpu_ns / TICK_NS, 0, children.cpu_ns / TICK_NS, 0])?;
        }
        Ok(self.read_clock(crate::time::Clock::Monotonic) / TICK_NS)
    }
}
