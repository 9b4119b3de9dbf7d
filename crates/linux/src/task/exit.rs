//! The end of threads and processes. A thread always ends itself, on its own cpu.

use super::{Change, LAUNCHER, Pid, State, Tid};
use crate::errno::{Answer, Stop};
use crate::sched::WaitKey;
use crate::signal::{Info, Signal};
use crate::{Ending, Kernel};

impl Kernel {
    pub(crate) fn sys_exit(&mut self, status: u64) -> Answer {
        if self.process().threads.len() == 1 {
            self.process_mut().fate.get_or_insert(Change::Exited(status as u8));
        }
        self.thread_mut().doomed = true;
        Err(Stop::NoReturn)
    }

    pub(crate) fn sys_exit_group(&mut self, status: u64) -> Answer {
        self.doom_process(self.pid(), Change::Exited(status as u8));
        Err(Stop::NoReturn)
    }

    pub(crate) fn doom_process(&mut self, pid: Pid, fate: Change) {
        self.processes[pid].fate.get_or_insert(fate);
        for tid in self.processes[pid].threads.clone() {
            self.doom(tid);
        }
    }

    pub(super) fn doom(&mut self, tid: Tid) {
        self.threads[tid].doomed = true;
        match self.threads[tid].state {
            State::Stopped => self.make_ready(tid),
            _ => self.nudge(tid),
        }
    }

    /// Ends the current thread, and its process if it is the last.
    pub(crate) fn end_thread(&mut self) {
        let (tid, pid) = (self.current, self.pid());
        self.abandon_call();
        self.vacate();
        self.release_futexes();
        let thread = self.threads.take(tid);
        self.release_space(thread.space);
        let process = &mut self.processes[pid];
        process.ended_threads_usage += thread.usage;
        process.threads.remove(&tid);
        if process.threads.is_empty() {
            self.end_process(pid);
        } else {
            self.wake_all(WaitKey::Siblings(pid));
            self.retarget_signals(pid);
        }
    }

    fn end_process(&mut self, pid: Pid) {
        self.close_descriptors(pid, |_| true);
        self.undo_semaphores(pid);
        self.delete_timers(pid, |_| true);
        self.release_vfork_parent(pid);
        self.orphan_children(pid);
        self.zombies += 1;
        let process = &mut self.processes[pid];
        let fate = *process.fate.get_or_insert(Change::Exited(0));
        let (parent, program, crash) = (process.parent, process.heritage.program, process.crash.take());
        if self.launched[program].pid == pid && self.launched[program].ending.is_none() {
            self.end_launch(program, ending_of(fate, crash));
        } else if let Some(crash) = crash {
            self.warn(format!("guest process {pid} crashed: {crash}"));
        }
        self.report_to_parent(pid, fate);
        if self.processes.get(parent).is_none_or(|parent| parent.heritage.actions.discards_children()) {
            self.reap(pid);
        }
    }

    pub(super) fn release_vfork_parent(&mut self, pid: Pid) {
        self.processes[pid].holds_parent = false;
        self.wake_all(WaitKey::Vfork(pid));
    }

    fn orphan_children(&mut self, pid: Pid) {
        for child in std::mem::take(&mut self.processes[pid].children) {
            self.processes[child].parent = LAUNCHER;
            if self.processes[child].threads.is_empty() {
                self.reap(child);
            } else if let Some(signal) = self.processes[child].parent_death_signal {
                self.signal_process(child, Info::from_kernel(signal));
            }
        }
    }

    /// Leaves a change for the parent to collect, and signals it.
    pub(crate) fn report_to_parent(&mut self, pid: Pid, change: Change) {
        let process = &mut self.processes[pid];
        process.unreported = Some(change);
        let (parent, exit_signal) = (process.parent, process.exit_signal);
        let Some(actions) = self.processes.get(parent).map(|parent| &parent.heritage.actions) else { return };
        let signal = match change {
            Change::Exited(_) | Change::Killed(_) => exit_signal,
            Change::Stopped(_) | Change::Continued => actions.reports_stops().then_some(Signal::CHLD),
        };
        if let Some(signal) = signal {
            self.signal_process(parent, Info::from_child(signal, pid, self.credentials.uid, change));
        }
        self.wake_all(WaitKey::Child(parent));
    }

    /// Forgets a zombie.
    pub(super) fn reap(&mut self, pid: Pid) {
        self.zombies -= 1;
        let child = self.processes.take(pid);
        if let Some(parent) = self.processes.get_mut(child.parent) {
            parent.children.remove(&pid);
            parent.children_usage += child.ended_threads_usage;
            parent.children_usage += child.children_usage;
        }
    }
}

fn ending_of(fate: Change, crash: Option<String>) -> Ending {
    match fate {
        Change::Killed(signal) => {
            let description = crash.unwrap_or_else(|| signal.to_string());
            Ending::Killed { signal: signal.number() as u8, description }
        }
        Change::Exited(status) => Ending::Exited(status),
        Change::Stopped(_) | Change::Continued => unreachable!("a fate is an exit or a kill"),
    }
}
