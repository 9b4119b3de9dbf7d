//! The kernel's state, and what a timing model asks of it between entries.

use std::collections::BTreeSet;
use std::path::PathBuf;

use ergscope_engine::{Group, Random, Recorder};
use ergscope_vm::{Memory, SpaceId};
use ergscope_x86::{CodeCache, Cpuid, Outcome, Trace};

use crate::counters::Counters;
use crate::errno::{EINVAL, ENOMEM};
use crate::fs::{Inodes, Intake, Locks, Observers, OpenFile, Opened, Ptys};
use crate::ipc::{Channel, SystemV};
use crate::library::Library;
use crate::mm::AddressSpace;
use crate::sched::{Scheduler, Timers, Waiters};
use crate::table::Table;
use crate::task::{Call, Credentials, LAUNCHER, Pid, Process, Thread, Tid};
use crate::{Ending, Idle, LoadError, Platform};

/// After this many different warnings, more would only bury the first.
const MOST_WARNINGS: usize = 100;

/// A simulated Linux, with all its guests. A `cpu` is a hardware thread, and times are nanoseconds since the start.
pub struct Kernel {
    pub(crate) platform: Platform,
    pub(crate) cpuid: Cpuid,
    pub(crate) credentials: Credentials,

    pub(crate) now: u64,
    /// Added to the time-stamp counter, so that it goes on from a checkpoint of a machine with another clock.
    pub(crate) timestamp_offset: u64,
    /// The cpu that has entered, and the thread on whose behalf the kernel works.
    pub(crate) cpu: usize,
    pub(crate) current: Tid,
    pub(crate) sched: Scheduler,
    pub(crate) waiters: Waiters,
    pub(crate) timers: Timers,
    /// Whether an `Event::PollHost` is due.
    pub(crate) polling_host: bool,
    /// After a signal broke a wait for the host, none starts before this time or before the caller has been told.
    pub(crate) host_waits_resume: Option<u64>,

    pub(crate) threads: Table<Thread>,
    pub(crate) processes: Table<Process>,
    pub(crate) zombies: usize,
    pub(crate) last_id: Tid,
    pub(crate) launched: Vec<Launched>,

    pub(crate) memory: Memory,
    pub(crate) spaces: Table<AddressSpace>,
    pub(crate) files: Table<OpenFile>,
    pub(crate) channels: Table<Channel>,
    pub(crate) system_v: SystemV,
    pub(crate) observers: Observers,
    pub(crate) ptys: Ptys,
    pub(crate) opened: Opened,
    pub(crate) inodes: Inodes,
    pub(crate) locks: Locks,
    pub(crate) intake: Intake,
    pub(crate) libraries: Vec<Library>,
    /// The process group that the guest believes to own the terminal.
    pub(crate) foreground: Pid,

    pub(crate) random: Random,
    pub(crate) counters: Counters,
    pub(crate) ending: Option<Ending>,
    pub(crate) warned: BTreeSet<String>,
    pub(crate) warnings: Vec<String>,
}

/// A program that the caller started.
pub(crate) struct Launched {
    pub(crate) pid: Pid,
    pub(crate) command: Vec<String>,
    /// Where it started.
    pub(crate) directory: PathBuf,
    pub(crate) ending: Option<Ending>,
}

impl Kernel {
    /// A kernel with no guests yet.
    pub fn new(platform: Platform) -> Result<Kernel, LoadError> {
        platform.check().map_err(|problem| LoadError::new(EINVAL, problem))?;
        let memory = Memory::new(platform.memory_limit).map_err(|error| {
            LoadError::new(ENOMEM, format!("cannot reserve the guest's memory (os.memory_limit): {error}"))
        })?;
        crate::fs::raise_host_file_limit();
        Ok(Kernel {
            cpuid: platform.cpuid(),
            credentials: Credentials::of_host(),
            now: 0,
            timestamp_offset: 0,
            cpu: 0,
            current: 0,
            sched: Scheduler::new(&platform),
            waiters: Waiters::default(),
            timers: Timers::default(),
            polling_host: false,
            host_waits_resume: None,
            threads: Table::default(),
            processes: Table::default(),
            zombies: 0,
            last_id: LAUNCHER,
            launched: Vec::new(),
            memory,
            spaces: Table::default(),
            files: Table::default(),
            channels: Table::default(),
            system_v: SystemV::default(),
            observers: Observers::default(),
            ptys: Ptys::new(),
            opened: Opened::default(),
            inodes: Inodes::default(),
            locks: Locks::default(),
            intake: Intake::default(),
            libraries: Vec::new(),
            foreground: LAUNCHER + 1,
            random: Random::new(platform.seed),
            counters: Counters::default(),
            ending: None,
            warned: BTreeSet::new(),
            warnings: Vec::new(),
            platform,
        })
    }

    /// The number of cpus.
    pub fn cpus(&self) -> usize {
        self.sched.cpus.len()
    }

    /// The thread on a cpu.
    #[inline]
    pub fn running(&self, cpu: usize) -> Option<Tid> {
        self.sched.cpus[cpu].running
    }

    #[inline(always)]
    pub(crate) fn thread_on(&self, cpu: usize) -> &Thread {
        &self.threads[self.running(cpu).expect("the cpu has a thread")]
    }

    /// The address space of the thread on a cpu.
    #[inline(always)]
    pub fn space_of(&self, cpu: usize) -> Option<SpaceId> {
        self.running(cpu).map(|tid| SpaceId(self.threads[tid].space))
    }

    /// Which call of [`spawn`](Kernel::spawn) the thread on a cpu descends from.
    pub fn program_of(&self, cpu: usize) -> Option<usize> {
        self.running(cpu).map(|tid| self.processes[self.threads[tid].pid].heritage.program)
    }

    /// All guest memory.
    #[inline]
    pub fn memory(&self) -> &Memory {
        &self.memory
    }

    /// The decoded code of the thread on a cpu, which must have one.
    #[inline(always)]
    pub fn code(&self, cpu: usize) -> &CodeCache {
        &self.spaces[self.thread_on(cpu).space].code
    }

    /// The next instruction of the thread on a cpu, which must have one.
    #[inline]
    pub fn pc(&self, cpu: usize) -> u64 {
        self.thread_on(cpu).registers.rip
    }

    /// Runs user code of the thread on a cpu, for `budget` instructions or up to a trap. An idle cpu runs none.
    #[inline]
    pub fn execute(&mut self, cpu: usize, budget: u64) -> Outcome {
        let Some(tid) = self.running(cpu) else { return Outcome::default() };
        let Thread { registers, space, .. } = &mut self.threads[tid];
        let code = &mut self.spaces[*space].code;
        ergscope_x86::run(registers, &mut self.memory.space(SpaceId(*space)), code, &self.cpuid, budget)
    }

    /// As [`execute`](Kernel::execute), but as far as `stop` lets it: see [`ergscope_x86::run_until`].
    pub fn execute_until(&mut self, cpu: usize, budget: u64, stop: ergscope_x86::StopAt) -> Outcome {
        let Some(tid) = self.running(cpu) else { return Outcome::default() };
        let Thread { registers, space, .. } = &mut self.threads[tid];
        let (code, space) = (&mut self.spaces[*space].code, &mut self.memory.space(SpaceId(*space)));
        ergscope_x86::run_until(registers, space, code, &self.cpuid, budget, stop)
    }

    /// As [`execute`](Kernel::execute) for at most one block, which `trace` then describes. The cpu must have a thread.
    #[inline(always)]
    pub fn execute_block(&mut self, cpu: usize, budget: u64, trace: &mut Trace) -> Outcome {
        let tid = self.running(cpu).expect("the cpu has a thread");
        let Thread { registers, space, .. } = &mut self.threads[tid];
        let code = &mut self.spaces[*space].code;
        ergscope_x86::run_block(
            registers,
            &mut self.memory.space(SpaceId(*space)),
            code,
            &self.cpuid,
            budget,
            trace,
        )
    }

    /// Whether a cpu should [`enter`](Kernel::enter) soon: for its quantum's end, a signal, or a thread to run.
    #[inline]
    pub fn wants_entry(&self, cpu: usize) -> bool {
        self.sched.cpus[cpu].wants_entry
    }

    /// Appends the cpus that have come to want entry since the last call, and still do.
    #[inline]
    pub fn take_interrupted(&mut self, cpus: &mut Vec<usize>) {
        if !self.sched.interrupted.is_empty() {
            cpus.extend(self.sched.interrupted.drain(..).filter(|&cpu| self.sched.cpus[cpu].wants_entry));
        }
    }

    /// When [`advance`](Kernel::advance) next has something to do.
    #[inline]
    pub fn next_deadline(&self) -> Option<u64> {
        self.timers.next()
    }

    /// What to do when no cpu has a thread. It may wait for the host's terminal.
    pub fn idle(&mut self, now: u64) -> Idle {
        self.advance(now);
        if self.ending.is_some() {
            Idle::Finished
        } else if !self.sched.all_idle() {
            Idle::Ready
        } else if let Some(idle) = self.wait_for_host() {
            idle
        } else if let Some(deadline) = self.next_deadline() {
            Idle::Until(deadline)
        } else if self.hand_fifos_to_host() {
            Idle::Ready
        } else {
            Idle::Deadlock(self.describe_deadlock())
        }
    }

    /// How the run ended, once every launched program has, or a limit was met.
    #[inline]
    pub fn ending(&self) -> Option<&Ending> {
        self.ending.as_ref()
    }

    /// The warnings since the last call. Each is given once in a run.
    pub fn take_warnings(&mut self) -> Vec<String> {
        self.memory.take_warnings().into_iter().for_each(|warning| self.warn(warning));
        std::mem::take(&mut self.warnings)
    }

    /// Records the `os.` statistics.
    pub fn record(&self, recorder: &mut Recorder) {
        let live: u64 = self.spaces.iter().map(|(space, _)| self.memory.page_faults(SpaceId(space))).sum();
        let (page_faults, peak_memory) = (self.counters.page_faults + live, self.memory.peak());
        recorder.record(Group::new("os"), &Counters { page_faults, peak_memory, ..self.counters });
    }

    /// Adds a warning, unless it has been given before.
    pub fn warn(&mut self, warning: String) {
        if self.warned.len() < MOST_WARNINGS && self.warned.insert(warning.clone()) {
            self.warnings.push(warning);
        }
    }

    /// Ends the run at one of the simulator's limits.
    pub fn give_up(&mut self, reason: String) {
        self.ending.get_or_insert(Ending::Failed(reason));
    }

    pub(crate) fn end_launch(&mut self, program: usize, ending: Ending) {
        self.launched[program].ending = Some(ending);
        let endings: Option<Vec<&Ending>> =
            self.launched.iter().map(|launch| launch.ending.as_ref()).collect();
        if let Some(endings) = endings {
            let failure = endings.into_iter().find(|&ending| *ending != Ending::Exited(0));
            self.ending.get_or_insert(failure.cloned().unwrap_or(Ending::Exited(0)));
            self.memory.flush_files();
        }
    }

    pub(crate) fn thread(&self) -> &Thread {
        &self.threads[self.current]
    }

    pub(crate) fn thread_mut(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    pub(crate) fn pid(&self) -> Pid {
        self.thread().pid
    }

    pub(crate) fn process(&self) -> &Process {
        &self.processes[self.pid()]
    }

    pub(crate) fn process_mut(&mut self) -> &mut Process {
        let pid = self.pid();
        &mut self.processes[pid]
    }

    pub(crate) fn call(&self) -> &Call {
        self.thread().call.as_ref().expect("the thread is in a call")
    }

    pub(crate) fn call_mut(&mut self) -> &mut Call {
        self.thread_mut().blocked_call()
    }
}
