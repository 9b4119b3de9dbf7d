//! Sending signals. Only guests can receive them: no id here names a host process.

use super::{Effect, Info, Signal, SignalSet, code};
use crate::Kernel;
use crate::errno::*;
use crate::sched::WaitKey;
use crate::task::{Change, Pid, Resource, State, Tid};

impl Kernel {
    pub(crate) fn sys_kill(&mut self, target: i32, signal: u64) -> Answer {
        let signal = Signal::or_none(signal)?;
        let own = self.pid();
        let group = if target == 0 { self.process().heritage.group } else { target.unsigned_abs() };
        let targets: Vec<Pid> = match target {
            1.. => vec![self.process_by_id(target)?],
            -1 => self.processes.iter().map(|(pid, _)| pid).filter(|&pid| pid != own).collect(),
            _ => self.members_of_group(group),
        };
        require(!targets.is_empty(), ESRCH)?;
        if let Some(signal) = signal {
            let info = Info::from_process(signal, code::USER, own, self.credentials.uid);
            targets.into_iter().for_each(|pid| self.signal_process(pid, info));
        }
        Ok(0)
    }

    pub(crate) fn members_of_group(&self, group: Pid) -> Vec<Pid> {
        self.processes.iter().filter(|(_, other)| other.heritage.group == group).map(|(pid, _)| pid).collect()
    }

    /// Serves `tkill`, `tgkill` and, with a `siginfo_t` at `info`, `rt_tgsigqueueinfo`.
    pub(crate) fn sys_tgkill(
        &mut self,
        pid: Option<i32>,
        tid: i32,
        signal: u64,
        info: Option<u64>,
    ) -> Answer {
        require(tid > 0 && pid.is_none_or(|pid| pid > 0), EINVAL)?;
        let tid = self.thread_by_id(tid)?;
        require(pid.is_none_or(|pid| self.threads[tid].pid == pid as Pid), ESRCH)?;
        if let Some(signal) = Signal::or_none(signal)? {
            require(
                (self.threads[tid].pending.queue.len() as u64) < self.limit(Resource::PendingSignals),
                EAGAIN,
            )?;
            let info = match info {
                Some(address) => self.read_info(signal, address)?,
                None => Info::from_process(signal, code::TKILL, self.pid(), self.credentials.uid),
            };
            self.signal_thread(tid, info);
        }
        Ok(0)
    }

    pub(crate) fn sys_sigqueueinfo(&mut self, pid: i32, signal: u64, info: u64) -> Answer {
        require(pid > 0, ESRCH)?;
        let pid = self.process_by_id(pid)?;
        if let Some(signal) = Signal::or_none(signal)? {
            require(self.has_room_for_signals(pid), EAGAIN)?;
            let info = self.read_info(signal, info)?;
            self.signal_process(pid, info);
        }
        Ok(0)
    }

    fn read_info(&mut self, signal: Signal, address: u64) -> Answer<Info> {
        let long = self.long();
        let [_, code, fields @ ..] = self.read_fields(address, [8, long, 8, long, long, long])?;
        Ok(Info { signal, code: code as i32, fields })
    }

    fn has_room_for_signals(&self, pid: Pid) -> bool {
        let process = &self.processes[pid];
        (process.pending.queue.len() as u64) < process.heritage.limits.soft(Resource::PendingSignals)
    }

    /// What a write to a pipe without readers does.
    pub(crate) fn raise_sigpipe(&mut self) {
        self.signal_thread(
            self.current,
            Info::from_process(Signal::PIPE, code::USER, self.pid(), self.credentials.uid),
        );
    }

    pub(crate) fn signal_process(&mut self, pid: Pid, info: Info) {
        let Some(&first) = self.processes[pid].threads.first() else { return };
        let overflows = info.signal.is_real_time() && !self.has_room_for_signals(pid);
        if self.prepare_signal(first, info.signal) && !overflows {
            self.processes[pid].pending.add(info);
            self.wake_all(WaitKey::Signal(pid));
            self.retarget_signals(pid);
        }
    }

    pub(crate) fn signal_thread(&mut self, tid: Tid, info: Info) {
        if self.prepare_signal(tid, info.signal) {
            self.threads[tid].pending.add(info);
            self.wake_all(WaitKey::Signal(self.threads[tid].pid));
            if !self.threads[tid].mask.contains(info.signal) {
                self.nudge(tid);
            }
        }
    }

    /// Does what happens at sending, whatever the masks. Tells whether the signal must also be queued.
    fn prepare_signal(&mut self, tid: Tid, signal: Signal) -> bool {
        let pid = self.threads[tid].pid;
        if signal == Signal::KILL {
            self.doom_process(pid, Change::Killed(signal));
            return false;
        }
        if signal == Signal::CONT {
            self.discard_signals(pid, SignalSet::STOPPING);
            self.continue_process(pid);
        } else if SignalSet::STOPPING.contains(signal) {
            self.discard_signals(pid, SignalSet::of(&[Signal::CONT]));
        }
        self.threads[tid].mask.contains(signal)
            || self.processes[pid].heritage.actions.effect(signal) != Effect::Ignore
    }

    pub(super) fn discard_signals(&mut self, pid: Pid, unwanted: SignalSet) {
        let process = &mut self.processes[pid];
        process.pending.discard(unwanted);
        process.threads.iter().for_each(|&tid| self.threads[tid].pending.discard(unwanted));
    }

    /// Finds threads that will take the process's pending signals.
    pub(crate) fn retarget_signals(&mut self, pid: Pid) {
        let mut left = self.processes[pid].pending.set.0;
        while left != 0 {
            let takes_one = |&&tid: &&Tid| left & !self.threads[tid].mask.0 != 0 && !self.threads[tid].doomed;
            let Some(&tid) = self.processes[pid].threads.iter().find(takes_one) else { return };
            left &= self.threads[tid].mask.0;
            self.nudge(tid);
        }
    }

    /// Makes a thread look at its signals soon.
    pub(crate) fn nudge(&mut self, tid: Tid) {
        match self.threads[tid].state {
            State::Running(cpu) => self.interrupt(cpu),
            State::Waiting => self.wake(tid),
            State::Ready(_) | State::Stopped => {}
        }
    }

    pub(super) fn stop_process(&mut self, pid: Pid, signal: Signal) {
        self.processes[pid].stopped = true;
        for tid in self.processes[pid].threads.clone() {
            self.nudge(tid);
        }
        self.report_to_parent(pid, Change::Stopped(signal));
    }

    fn continue_process(&mut self, pid: Pid) {
        if std::mem::take(&mut self.processes[pid].stopped) {
            for tid in self.processes[pid].threads.clone() {
                if self.threads[tid].state == State::Stopped {
                    self.make_ready(tid);
                }
            }
            self.report_to_parent(pid, Change::Continued);
        }
    }
}
