//! Threads and processes.

mod attributes;
mod clone;
mod exec;
mod exit;
mod futex;
mod identity;
mod limits;
pub(crate) mod saved;
mod wait;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use ergscope_x86::Registers;

pub(crate) use attributes::NAME_LENGTH;
pub(crate) use clone::CloneArgs;
pub(crate) use futex::FutexKey;
pub(crate) use identity::{Credentials, RELEASE, fit_id};
pub(crate) use limits::{Limits, Resource};

use crate::fs::{Descriptors, FileId};
use crate::mm::SpaceIndex;
use crate::sched::{CpuSet, OnSignal, TimerKey, WaitKey};
use crate::signal::{Actions, AltStack, Pending, Signal, SignalSet};
use crate::time::IntervalTimer;

/// A thread's id, as the guest sees it.
pub type Tid = u32;
/// A process's id, as the guest sees it: that of its first thread.
pub type Pid = u32;

/// The parent of launched programs and of orphans. It reaps them at once, and is no guest.
pub(crate) const LAUNCHER: Pid = 999;
/// Ids run from `LAUNCHER + 1` up to this, and then wrap.
pub(crate) const PID_MAX: Pid = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum State {
    Running(usize),
    /// In this cpu's run queue.
    Ready(usize),
    /// In a blocked system call.
    Waiting,
    /// Until its process gets SIGCONT.
    Stopped,
}

pub(crate) struct Thread {
    pub(crate) registers: Registers,
    pub(crate) space: SpaceIndex,
    pub(crate) pid: Pid,
    pub(crate) name: Vec<u8>,
    pub(crate) state: State,
    pub(crate) affinity: CpuSet,
    pub(crate) last_cpu: Option<usize>,
    pub(crate) usage: Usage,
    /// The system call that the thread is in.
    pub(crate) call: Option<Call>,
    /// The thread ends when it next enters the kernel.
    pub(crate) doomed: bool,
    pub(crate) mask: SignalSet,
    /// The mask to go back to after a call that waits under another.
    pub(crate) saved_mask: Option<SignalSet>,
    pub(crate) pending: Pending,
    pub(crate) alt_stack: AltStack,
    /// The word to clear and wake when the thread ends.
    pub(crate) clear_tid: u64,
    pub(crate) robust_list: u64,
}

impl Thread {
    pub(crate) fn new(pid: Pid, space: SpaceIndex, registers: Registers, affinity: CpuSet) -> Thread {
        Thread {
            registers,
            space,
            pid,
            name: Vec::new(),
            state: State::Stopped,
            affinity,
            last_cpu: None,
            usage: Usage::default(),
            call: None,
            doomed: false,
            mask: SignalSet::EMPTY,
            saved_mask: None,
            pending: Pending::default(),
            alt_stack: AltStack::default(),
            clear_tid: 0,
            robust_list: 0,
        }
    }

    pub(crate) fn blocked_call(&mut self) -> &mut Call {
        self.call.as_mut().expect("a waiting thread is in a call")
    }
}

/// A system call in progress, with all that it remembers between attempts.
#[derive(Clone, Debug, Default)]
pub(crate) struct Call {
    pub(crate) number: u64,
    pub(crate) args: [u64; 6],
    /// Bytes moved so far. A signal makes them the result.
    pub(crate) progress: u64,
    /// The child that an earlier attempt vforked.
    pub(crate) child: Option<Pid>,
    /// The end of a FIFO that an earlier attempt opened.
    pub(crate) opening: Option<FileId>,
    pub(crate) deadline: Option<u64>,
    /// Where a sleep that a signal cuts short reports the time left; 0 for nowhere.
    pub(crate) remainder: u64,
    /// Whether an earlier attempt slept.
    pub(crate) slept: bool,
    /// Whether a futex wake-up chose this thread.
    pub(crate) woken: bool,
    pub(crate) futex_bits: u32,
    pub(crate) keys: Vec<WaitKey>,
    pub(crate) on_signal: OnSignal,
    pub(crate) ticket: u64,
    pub(crate) timer: Option<TimerKey>,
}

/// What `getrusage` tells. The kernel itself takes no CPU time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Usage {
    pub(crate) cpu_ns: u64,
    pub(crate) voluntary_switches: u64,
    pub(crate) forced_switches: u64,
}

impl std::ops::AddAssign for Usage {
    fn add_assign(&mut self, other: Usage) {
        self.cpu_ns += other.cpu_ns;
        self.voluntary_switches += other.voluntary_switches;
        self.forced_switches += other.forced_switches;
    }
}

/// A change in a process that its parent can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Change {
    Exited(u8),
    Killed(Signal),
    Stopped(Signal),
    Continued,
}

/// What a child takes over from its parent, and keeps over exec.
#[derive(Clone, Debug)]
pub(crate) struct Heritage {
    /// Which launch the process descends from.
    pub(crate) program: usize,
    /// The cpus that the launch allows.
    pub(crate) confinement: CpuSet,
    pub(crate) group: Pid,
    pub(crate) session: Pid,
    /// Absolute, and free of links.
    pub(crate) cwd: PathBuf,
    pub(crate) umask: u32,
    pub(crate) limits: Limits,
    pub(crate) nice: i32,
    pub(crate) actions: Actions,
}

/// What a process's threads share, apart from memory.
pub(crate) struct Process {
    pub(crate) heritage: Heritage,
    pub(crate) descriptors: Descriptors,
    pub(crate) parent: Pid,
    pub(crate) children: BTreeSet<Pid>,
    /// Empty for a zombie.
    pub(crate) threads: BTreeSet<Tid>,
    pub(crate) pending: Pending,
    pub(crate) timers: BTreeMap<i32, IntervalTimer>,
    pub(crate) started_at: u64,
    pub(crate) ended_threads_usage: Usage,
    pub(crate) children_usage: Usage,
    /// How it ends, once that is decided.
    pub(crate) fate: Option<Change>,
    /// Where it crashed, if it did.
    pub(crate) crash: Option<String>,
    /// What the parent has yet to collect.
    pub(crate) unreported: Option<Change>,
    pub(crate) stopped: bool,
    /// Whether the parent waits in vfork.
    pub(crate) holds_parent: bool,
    /// What the parent gets when this process ends, and what this process gets when the parent ends.
    pub(crate) exit_signal: Option<Signal>,
    pub(crate) parent_death_signal: Option<Signal>,
}

impl Process {
    pub(crate) fn new(
        pid: Pid,
        parent: Pid,
        heritage: Heritage,
        descriptors: Descriptors,
        now: u64,
    ) -> Process {
        Process {
            heritage,
            descriptors,
            parent,
            children: BTreeSet::new(),
            threads: BTreeSet::from([pid]),
            pending: Pending::default(),
            timers: BTreeMap::new(),
            started_at: now,
            ended_threads_usage: Usage::default(),
            children_usage: Usage::default(),
            fate: None,
            crash: None,
            unreported: None,
            stopped: false,
            holds_parent: false,
            exit_signal: Some(Signal::CHLD),
            parent_death_signal: None,
        }
    }
}
