//! Small settings of a thread: its name, segment bases, affinity and scheduling class.

use crate::Kernel;
use crate::abi::bytes_of;
use crate::errno::*;
use crate::sched::CpuSet;
use crate::signal::Signal;
use crate::time::timespec;

/// The longest name of a thread.
pub(crate) const NAME_LENGTH: usize = 15;

impl Kernel {
    pub(crate) fn sys_prctl(&mut self, option: u32, argument: u64) -> Answer {
        const SET_PDEATHSIG: u32 = 1;
        const GET_PDEATHSIG: u32 = 2;
        const GET_DUMPABLE: u32 = 3;
        const SET_DUMPABLE: u32 = 4;
        const SET_NAME: u32 = 15;
        const GET_NAME: u32 = 16;
        const CAPBSET_READ: u32 = 23;
        const SET_TIMERSLACK: u32 = 29;
        const SET_NO_NEW_PRIVS: u32 = 38;
        const SET_THP_DISABLE: u32 = 41;
        match option {
            SET_PDEATHSIG => self.process_mut().parent_death_signal = Signal::or_none(argument)?,
            GET_PDEATHSIG => {
                self.write_u32(argument, self.process().parent_death_signal.map_or(0, Signal::number) as u32)?
            }
            SET_NAME => self.thread_mut().name = self.read_string_up_to(argument, NAME_LENGTH)?,
            GET_NAME => {
                let mut name = self.thread().name.clone();
                name.resize(NAME_LENGTH + 1, 0);
                self.write_bytes(argument, &name)?;
            }
            GET_DUMPABLE => return Ok(1),
            SET_DUMPABLE | CAPBSET_READ | SET_TIMERSLACK | SET_NO_NEW_PRIVS | SET_THP_DISABLE => {}
            _ => return fail(EINVAL),
        }
        Ok(0)
    }

    pub(crate) fn sys_arch_prctl(&mut self, option: u32, argument: u64) -> Answer {
        const SET_GS: u32 = 0x1001;
        const SET_FS: u32 = 0x1002;
        const GET_FS: u32 = 0x1003;
        const GET_GS: u32 = 0x1004;
        match option {
            SET_FS | SET_GS if argument >= crate::mm::USER_END => return fail(EPERM),
            SET_FS => self.thread_mut().registers.fs_base = argument,
            SET_GS => self.thread_mut().registers.gs_base = argument,
            GET_FS => self.write_words(argument, &[self.thread().registers.fs_base])?,
            GET_GS => self.write_words(argument, &[self.thread().registers.gs_base])?,
            _ => return fail(EINVAL),
        }
        Ok(0)
    }

    pub(crate) fn sys_sched_setaffinity(&mut self, tid: i32, size: u32, address: u64) -> Answer {
        let (tid, cpus) = (self.thread_by_id(tid)?, self.sched.cpus.len());
        let mask = self.read_bytes(address, cpus.div_ceil(8).min(size as usize))?;
        let chosen = |&cpu: &usize| mask.get(cpu / 8).is_some_and(|byte| byte >> (cpu % 8) & 1 != 0);
        let allowed = &self.processes[self.threads[tid].pid].heritage.confinement;
        let affinity = CpuSet::of(cpus, allowed.iter().filter(chosen));
        require(!affinity.is_empty(), EINVAL)?;
        self.set_affinity(tid, affinity);
        Ok(0)
    }

    pub(crate) fn sys_sched_getaffinity(&mut self, tid: i32, size: u32, address: u64) -> Answer {
        let (size, mut mask) =
            (size as usize, bytes_of(self.threads[self.thread_by_id(tid)?].affinity.words()));
        require(size.is_multiple_of(self.long()) && 8 * size >= self.cpus(), EINVAL)?;
        mask.truncate(size);
        self.write_bytes(address, &mask).map(|()| mask.len() as u64)
    }

    pub(crate) fn sys_getcpu(&mut self, cpu: u64, node: u64) -> Answer {
        for (address, value) in [(cpu, self.cpu as u32), (node, 0)] {
            if address != 0 {
                self.write_u32(address, value)?;
            }
        }
        Ok(0)
    }

    /// Every thread is in the ordinary class; real-time ones are refused, as they are to any user.
    pub(crate) fn sys_sched_setscheduler(&mut self, tid: i32, policy: u32) -> Answer {
        self.thread_by_id(tid)?;
        require(!is_real_time(policy), EPERM).map(|()| 0)
    }

    pub(crate) fn sys_sched_getparam(&mut self, tid: i32, address: u64) -> Answer {
        self.thread_by_id(tid)?;
        self.write_u32(address, 0).map(|()| 0)
    }

    pub(crate) fn sys_sched_priority_bound(&self, policy: u32, real_time_bound: u64) -> u64 {
        if is_real_time(policy) { real_time_bound } else { 0 }
    }

    pub(crate) fn sys_sched_rr_get_interval(&mut self, address: u64) -> Answer {
        self.write_times(address, &timespec(self.platform.quantum_ns)).map(|()| 0)
    }

    /// Niceness is remembered, and the scheduler ignores it. Groups and users stand for the caller.
    pub(crate) fn sys_priority(&mut self, which: u32, who: i32, new: Option<i32>) -> Answer {
        let pid = self.process_by_id(if which == 0 { who } else { 0 })?;
        let nice = &mut self.processes[pid].heritage.nice;
        match new {
            Some(new) => *nice = new.clamp(-20, 19),
            None => return Ok((20 - *nice) as u64),
        }
        Ok(0)
    }
}

fn is_real_time(policy: u32) -> bool {
    matches!(policy & 0xff, 1 | 2)
}
