//! Threads and processes as a checkpoint holds them.

use std::collections::BTreeSet;
use std::io;

use ergscope_x86::SavedRegisters;
use serde::{Deserialize, Serialize};

use super::{Call, Change, Heritage, LAUNCHER, Limits, PID_MAX, Pid, Process, State, Thread, Tid, Usage};
use crate::Kernel;
use crate::checkpoint::{Relocation, Text, check, inconsistent, table};
use crate::fs::saved::SavedDescriptors;
use crate::sched::saved::{Alarm, SavedCpus, SavedWait};
use crate::sched::{Event, OnSignal};
use crate::signal::SignalSet;
use crate::signal::saved::{SavedActions, SavedAltStack, SavedPending, SavedSignal};
use crate::time::saved::SavedIntervalTimer;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedThread {
    tid: Tid,
    pid: Pid,
    name: Text,
    space: u32,
    registers: SavedRegisters,
    state: SavedState,
    affinity: SavedCpus,
    last_cpu: Option<usize>,
    usage: SavedUsage,
    call: Option<SavedCall>,
    doomed: bool,
    mask: u64,
    saved_mask: Option<u64>,
    pending: SavedPending,
    alt_stack: SavedAltStack,
    clear_tid: u64,
    robust_list: u64,
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedState {
    /// The scheduler tells on which cpu.
    Runnable,
    Waiting,
    Stopped,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedCall {
    number: u64,
    args: [u64; 6],
    progress: u64,
    child: Option<Pid>,
    opening: Option<u32>,
    deadline_ns: Option<u64>,
    remainder: u64,
    slept: bool,
    woken: bool,
    futex_bits: u32,
    waits_for: Vec<SavedWait>,
    on_signal: SavedOnSignal,
    ticket: u64,
    alarm: Option<Alarm>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedOnSignal {
    Restartable,
    Fail,
    Restart,
    Wait,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedUsage {
    cpu_ns: u64,
    voluntary_switches: u64,
    forced_switches: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedProcess {
    pid: Pid,
    parent: Pid,
    program: usize,
    confinement: SavedCpus,
    group: Pid,
    session: Pid,
    cwd: Text,
    umask: u32,
    limits: [[u64; 2]; 16],
    nice: i32,
    actions: SavedActions,
    descriptors: SavedDescriptors,
    pending: SavedPending,
    timers: Vec<SavedIntervalTimer>,
    started_at_ns: u64,
    ended_threads_usage: SavedUsage,
    children_usage: SavedUsage,
    fate: Option<SavedChange>,
    crash: Option<String>,
    unreported: Option<SavedChange>,
    stopped: bool,
    holds_parent: bool,
    exit_signal: Option<SavedSignal>,
    parent_death_signal: Option<SavedSignal>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedChange {
    Exited(u8),
    Killed(SavedSignal),
    Stopped(SavedSignal),
    Continued,
}

impl SavedThread {
    pub(crate) fn runnable(&self) -> Option<Tid> {
        (self.state == SavedState::Runnable).then_some(self.tid)
    }
}

impl SavedUsage {
    fn of(Usage { cpu_ns, voluntary_switches, forced_switches }: Usage) -> SavedUsage {
        SavedUsage { cpu_ns, voluntary_switches, forced_switches }
    }

    fn restore(&self) -> Usage {
        let &SavedUsage { cpu_ns, voluntary_switches, forced_switches } = self;
        Usage { cpu_ns, voluntary_switches, forced_switches }
    }
}

impl SavedChange {
    fn of(change: Change) -> SavedChange {
        match change {
            Change::Exited(status) => SavedChange::Exited(status),
            Change::Killed(signal) => SavedChange::Killed(SavedSignal::of(signal)),
            Change::Stopped(signal) => SavedChange::Stopped(SavedSignal::of(signal)),
            Change::Continued => SavedChange::Continued,
        }
    }

    fn restore(self) -> io::Result<Change> {
        Ok(match self {
            SavedChange::Exited(status) => Change::Exited(status),
            SavedChange::Killed(signal) => Change::Killed(signal.restore()?),
            SavedChange::Stopped(signal) => Change::Stopped(signal.restore()?),
            SavedChange::Continued => Change::Continued,
        })
    }
}

impl Kernel {
    pub(crate) fn save_thread(&self, tid: Tid, thread: &Thread) -> io::Result<SavedThread> {
        let &Thread {
            ref registers,
            space,
            pid,
            ref name,
            state,
            ref affinity,
            last_cpu,
            usage,
            ref call,
            doomed,
            mask,
            saved_mask,
            ref pending,
            alt_stack,
            clear_tid,
            robust_list,
        } = thread;
        Ok(SavedThread {
            tid,
            pid,
            name: Text::of(name),
            space,
            registers: SavedRegisters::of(registers),
            state: match state {
                State::Running(_) | State::Ready(_) => SavedState::Runnable,
                State::Waiting => SavedState::Waiting,
                State::Stopped => SavedState::Stopped,
            },
            affinity: self.save_cpus(affinity),
            last_cpu,
            usage: SavedUsage::of(usage),
            call: call.as_ref().map(|call| self.save_call(call)).transpose()?,
            doomed,
            mask: mask.0,
            saved_mask: saved_mask.map(|mask| mask.0),
            pending: SavedPending::of(pending),
            alt_stack: SavedAltStack::of(alt_stack),
            clear_tid,
            robust_list,
        })
    }

    fn save_call(&self, call: &Call) -> io::Result<SavedCall> {
        let &Call {
            number,
            args,
            progress,
            child,
            opening,
            deadline,
            remainder,
            slept,
            woken,
            futex_bits,
            ref keys,
            on_signal,
            ticket,
            timer,
        } = call;
        Ok(SavedCall {
            number,
            args,
            progress,
            child,
            opening,
            deadline_ns: deadline,
            remainder,
            slept,
            woken,
            futex_bits,
            waits_for: keys.iter().copied().map(SavedWait::of).collect::<io::Result<_>>()?,
            on_signal: match on_signal {
                OnSignal::Restartable => SavedOnSignal::Restartable,
                OnSignal::Fail => SavedOnSignal::Fail,
                OnSignal::Restart => SavedOnSignal::Restart,
                OnSignal::Wait => SavedOnSignal::Wait,
            },
            ticket,
            alarm: self.timers.alarm(timer),
        })
    }

    pub(crate) fn save_process(&self, pid: Pid, process: &Process) -> SavedProcess {
        let &Process {
            ref heritage,
            ref descriptors,
            parent,
            children: _,
            threads: _,
            ref pending,
            ref timers,
            started_at,
            ended_threads_usage,
            children_usage,
            fate,
            ref crash,
            unreported,
            stopped,
            holds_parent,
            exit_signal,
            parent_death_signal,
        } = process;
        let &Heritage {
            program,
            ref confinement,
            group,
            session,
            ref cwd,
            umask,
            limits: Limits(limits),
            nice,
            ref actions,
        } = heritage;
        SavedProcess {
            pid,
            parent,
            program,
            confinement: self.save_cpus(confinement),
            group,
            session,
            cwd: Text::of_path(cwd),
            umask,
            limits,
            nice,
            actions: SavedActions::of(actions),
            descriptors: SavedDescriptors::of(descriptors),
            pending: SavedPending::of(pending),
            timers: timers
                .iter()
                .map(|(&id, timer)| SavedIntervalTimer::of(id, timer, &self.timers))
                .collect(),
            started_at_ns: started_at,
            ended_threads_usage: SavedUsage::of(ended_threads_usage),
            children_usage: SavedUsage::of(children_usage),
            fate: fate.map(SavedChange::of),
            crash: crash.clone(),
            unreported: unreported.map(SavedChange::of),
            stopped,
            holds_parent,
            exit_signal: exit_signal.map(SavedSignal::of),
            parent_death_signal: parent_death_signal.map(SavedSignal::of),
        }
    }

    /// Spaces and files must be there. Runnable threads are left stopped, for the scheduler to place.
    pub(crate) fn restore_tasks(
        &mut self,
        processes: &[SavedProcess],
        threads: &[SavedThread],
        moved: &Relocation,
    ) -> io::Result<()> {
        check(self.last_id < PID_MAX, "the last id")?;
        self.processes =
            table(processes.iter().map(|saved| Ok((saved.pid, self.restore_process(saved, moved)?))))?;
        self.threads = table(threads.iter().map(|saved| Ok((saved.tid, self.restore_thread(saved)?))))?;
        for saved in processes.iter().filter(|saved| saved.parent != LAUNCHER) {
            let parent =
                self.processes.get_mut(saved.parent).ok_or_else(|| inconsistent("a process's parent"))?;
            parent.children.insert(saved.pid);
        }
        self.zombies = self.processes.iter().filter(|(_, process)| process.threads.is_empty()).count();
        let living =
            self.processes.iter().map(|(_, process)| process).filter(|process| !process.threads.is_empty());
        let cwds: BTreeSet<_> = living.map(|process| process.heritage.cwd.clone()).collect();
        for cwd in cwds.iter().filter(|cwd| !crate::synthetic::is_synthetic(cwd) && !cwd.is_dir()) {
            self.warn(format!(
                "the guest's working directory {} is gone; if it has moved, see --cwd",
                cwd.display()
            ));
        }
        Ok(())
    }

    fn restore_process(&mut self, saved: &SavedProcess, moved: &Relocation) -> io::Result<Process> {
        let is_final = matches!(saved.fate, None | Some(SavedChange::Exited(_) | SavedChange::Killed(_)));
        check(saved.program < self.launched.len() && is_final, "a process")?;
        let heritage = Heritage {
            program: saved.program,
            confinement: self.restore_cpus(&saved.confinement)?,
            group: saved.group,
            session: saved.session,
            cwd: moved.existing(saved.cwd.path()),
            umask: saved.umask,
            limits: Limits(saved.limits),
            nice: saved.nice,
            actions: saved.actions.restore()?,
        };
        let timers = saved.timers.iter().map(|timer| timer.restore(saved.pid, &mut self.timers));
        Ok(Process {
            heritage,
            timers: timers.collect::<io::Result<_>>()?,
            descriptors: self.restore_descriptors(&saved.descriptors)?,
            parent: saved.parent,
            children: Default::default(),
            threads: Default::default(),
            pending: saved.pending.restore()?,
            started_at: saved.started_at_ns,
            ended_threads_usage: saved.ended_threads_usage.restore(),
            children_usage: saved.children_usage.restore(),
            fate: saved.fate.map(SavedChange::restore).transpose()?,
            crash: saved.crash.clone(),
            unreported: saved.unreported.map(SavedChange::restore).transpose()?,
            stopped: saved.stopped,
            holds_parent: saved.holds_parent,
            exit_signal: saved.exit_signal.map(SavedSignal::restore).transpose()?,
            parent_death_signal: saved.parent_death_signal.map(SavedSignal::restore).transpose()?,
        })
    }

    fn restore_thread(&mut self, saved: &SavedThread) -> io::Result<Thread> {
        let is_waiting = saved.state == SavedState::Waiting;
        check(!is_waiting || saved.call.is_some(), "a thread that waits in no call")?;
        self.spaces.get_mut(saved.space).ok_or_else(|| inconsistent("a thread's address space"))?.users += 1;
        self.processes
            .get_mut(saved.pid)
            .ok_or_else(|| inconsistent("a thread's process"))?
            .threads
            .insert(saved.tid);
        Ok(Thread {
            registers: saved.registers.restore().ok_or_else(|| inconsistent("a thread's registers"))?,
            space: saved.space,
            pid: saved.pid,
            name: saved.name.bytes().into(),
            state: if is_waiting { State::Waiting } else { State::Stopped },
            affinity: self.restore_cpus(&saved.affinity)?,
            last_cpu: saved.last_cpu.filter(|&cpu| cpu < self.cpus()),
            usage: saved.usage.restore(),
            call: saved.call.as_ref().map(|call| self.restore_call(saved.tid, call)).transpose()?,
            doomed: saved.doomed,
            mask: SignalSet(saved.mask),
            saved_mask: saved.saved_mask.map(SignalSet),
            pending: saved.pending.restore()?,
            alt_stack: saved.alt_stack.restore(),
            clear_tid: saved.clear_tid,
            robust_list: saved.robust_list,
        })
    }

    fn restore_call(&mut self, tid: Tid, saved: &SavedCall) -> io::Result<Call> {
        Ok(Call {
            number: saved.number,
            args: saved.args,
            progress: saved.progress,
            child: saved.child,
            opening: saved.opening.map(|file| self.hold_restored_file(file)).transpose()?,
            deadline: saved.deadline_ns,
            remainder: saved.remainder,
            slept: saved.slept,
            woken: saved.woken,
            futex_bits: saved.futex_bits,
            keys: saved.waits_for.iter().map(|wait| wait.restore()).collect(),
            on_signal: match saved.on_signal {
                SavedOnSignal::Restartable => OnSignal::Restartable,
                SavedOnSignal::Fail => OnSignal::Fail,
                SavedOnSignal::Restart => OnSignal::Restart,
                SavedOnSignal::Wait => OnSignal::Wait,
            },
            ticket: saved.ticket,
            timer: self.timers.restore(saved.alarm, Event::Timeout(tid)),
        })
    }
}
