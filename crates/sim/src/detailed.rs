//! Detailed mode: cores, the memory system, the GPU and the kernel's timers, in one time order.

use ergscope_cpu::{Core, Entrance, Guest, Totals};
use ergscope_engine::{Clock, ConfigError, Recorder, Time};
use ergscope_linux::{Idle, Tid};
use ergscope_machine::Machine;
use ergscope_memory::MemorySystem;
use ergscope_power::Order;
use ergscope_x86::Trap;

use crate::agenda::Agenda;
use crate::software::{Pause, Software};
use crate::timed_gpu::TimedGpu;
use crate::timeline::Timeline;
use crate::{Mode, platform};

/// The cycles, over all busy cores, after which the caller gets control back.
const CHUNK: u64 = 100_000;
/// A machine that is busy but fetches nothing for this many cycles has stalled.
const STALL_CYCLES: u64 = 100_000_000;

pub(crate) struct Detailed {
    pub(crate) cores: Vec<Core>,
    pub(crate) memory: MemorySystem,
    pub(crate) cpus: Vec<Cpu>,
    /// Each core's clock before the governor changes it.
    nominal_mhz: Vec<f64>,
    pub(crate) gpu: Option<TimedGpu>,
    /// The cores that have something to run, in order. The others cost nothing.
    pub(crate) busy: Vec<usize>,
    agenda: Agenda,
    pub(crate) timeline: Timeline,
    pub(crate) clock: Clock,
    /// When the kernel's next timer is due.
    deadline: Time,
    /// Cpus that may have been given a thread.
    woken: Vec<usize>,
    /// The count of blocks fetched when it was last seen to change, and the time then.
    last_progress: (u64, Time),
}

/// A hardware thread.
pub(crate) struct Cpu {
    pub(crate) core: usize,
    pub(crate) thread: usize,
    /// The program that it runs, and its counts when that was last charged.
    pub(crate) tenant: Option<(usize, Totals)>,
    /// The program that it runs, or last ran.
    pub(crate) last_program: usize,
    last_thread: Option<Tid>,
}

impl Detailed {
    pub(crate) fn new(machine: &Machine) -> Result<Detailed, ConfigError> {
        let memory = match machine.gpu.as_ref().filter(|gpu| gpu.is_integrated()) {
            Some(gpu) => gpu.memory_system(&machine.mem, &machine.clients())?,
            None => {
                MemorySystem::new(&machine.mem, &machine.clients()).map_err(|error| error.within("mem"))?
            }
        };
        let (mut cores, mut cpus) = (Vec::new(), Vec::new());
        for (core, config) in platform::cores_of(machine).enumerate() {
            cores.push(Core::new(&config, core, cpus.len(), &memory));
            cpus.extend((0..config.threads as usize).map(|thread| Cpu {
                core,
                thread,
                tenant: None,
                last_program: 0,
                last_thread: None,
            }));
        }
        Ok(Detailed {
            agenda: Agenda::new(cores.len()),
            cores,
            nominal_mhz: platform::cores_of(machine).map(|config| config.frequency_mhz).collect(),
            memory,
            gpu: None,
            cpus,
            busy: Vec::new(),
            timeline: Timeline::default(),
            clock: Clock::from_mhz(machine.cpu.frequency_mhz),
            deadline: Time::NEVER,
            woken: Vec::new(),
            last_progress: (0, Time::ZERO),
        })
    }

    pub(crate) fn build_gpu(&mut self, machine: &Machine, mode: Mode) -> Result<(), ConfigError> {
        self.gpu =
            machine.gpu.as_ref().map(|gpu| TimedGpu::new(gpu, machine, &self.memory, mode)).transpose()?;
        Ok(())
    }

    /// Whether a GPU kernel is in flight.
    #[inline]
    pub(crate) fn is_in_kernel(&self) -> bool {
        self.gpu.as_ref().is_some_and(|timed| timed.gpu.has_kernel())
    }

    /// The GPU, if it has work.
    #[inline]
    fn busy_gpu(&self) -> Option<&TimedGpu> {
        self.gpu.as_ref().filter(|timed| timed.gpu.is_busy())
    }

    pub(crate) fn has_gpu_work(&self) -> bool {
        self.busy_gpu().is_some()
    }

    /// Runs the GPU for a while without the cores. It stops at `until`, and when a job starts or ends.
    pub(crate) fn run_gpu_alone(&mut self, software: &mut Software, until: Time) -> Pause {
        let Some(timed) = &mut self.gpu else { return Pause::Yield };
        let until = until.min(self.timeline.now + self.clock.time(CHUNK / timed.units as u64));
        let in_kernel = timed.gpu.has_kernel();
        loop {
            let now = self.memory.next_event().min(timed.next_event());
            if now == Time::NEVER {
                return self.stalled();
            }
            self.timeline.now = self.timeline.now.max(now.min(until));
            if now >= until || software.kernel.ending().is_some() {
                return Pause::Yield;
            }
            let now = self.timeline.now;
            self.memory.advance(now);
            while let Some(reply) = self.memory.pop_reply() {
                timed.gpu.deliver(reply, now, &mut self.memory);
            }
            if timed.advance(&self.timeline, &mut self.memory, software)
                || timed.gpu.has_kernel() != in_kernel
            {
                timed.take_jobs(now, &mut self.memory, software);
                return Pause::Yield;
            }
        }
    }

    /// Starts a phase: every cpu takes up the thread that the kernel has for it.
    pub(crate) fn resume(&mut self, software: &mut Software) {
        if software.accelerator.is_timed_alone {
            return;
        }
        for (cpu, state) in self.cpus.iter_mut().enumerate() {
            state.last_thread = software.kernel.running(cpu).or(state.last_thread);
        }
        self.woken.extend((0..self.cpus.len()).rev());
        self.follow_kernel(software);
    }

    /// Runs for a while, stopping at `until` unless every thread sleeps through it.
    pub(crate) fn run(&mut self, software: &mut Software, until: Time) -> Pause {
        let workers = self.busy.len() + self.busy_gpu().map_or(0, |gpu| gpu.units);
        let chunk = self.clock.time(CHUNK / workers.max(1) as u64);
        let until = until.min(self.timeline.now + chunk);
        let in_kernel = self.is_in_kernel();
        loop {
            // Timelines are finer while a kernel runs, so the caller hears of each start and end.
            let has_news = match self.gpu {
                Some(_) => self.is_in_kernel() != in_kernel || !software.accelerator.launched.is_empty(),
                None => software.accelerator.is_unbuilt(),
            };
            if has_news {
                return Pause::Yield;
            }
            if self.busy.is_empty() && (self.busy_gpu().is_none() || software.leaves_gpu_busy()) {
                return self.idle(software);
            }
            let gpu = self.gpu.as_ref().map_or(Time::NEVER, TimedGpu::next_event);
            let event = self.memory.next_event().min(gpu);
            if event < until && self.agenda.is_quiet_until(event) {
                self.advance_to(event.min(self.deadline), software);
                continue;
            }
            debug_assert!(self.busy.iter().all(|&core| self.agenda.wake(core) == self.cores[core].wake()));
            let (first, second) = self.agenda.earliest(&self.busy);
            if first.min(event) == Time::NEVER {
                return self.stalled();
            }
            if first.min(event).min(self.deadline) >= until {
                self.timeline.now = self.timeline.now.max(until);
                return self.check_progress(software);
            }
            if event.min(self.deadline) <= first {
                self.advance_to(event.min(self.deadline), software);
            } else {
                self.run_cores(first, second.min(self.deadline).min(gpu).min(until), software);
            }
        }
    }

    /// Runs the cores that have work at `now`. One that is alone goes on until `until`.
    #[inline]
    fn run_cores(&mut self, now: Time, until: Time, software: &mut Software) {
        for &index in &self.busy {
            if self.agenda.wake(index) == now {
                let core = &mut self.cores[index];
                self.timeline.now = core.run(until, &mut self.memory, software);
                self.agenda.note(index, core);
                if let Some(cpu) = core.drained() {
                    // The list of busy cores may change. Those not yet run come up again.
                    self.enter_kernel(cpu, software);
                    return self.follow_kernel(software);
                }
            }
        }
    }

    /// Handles the memory system's events, the GPU's and the kernel's timers up to `now`.
    fn advance_to(&mut self, now: Time, software: &mut Software) {
        self.timeline.now = now;
        self.memory.advance(now);
        while let Some(reply) = self.memory.pop_reply() {
            match (self.cores.get_mut(reply.core), &mut self.gpu) {
                (Some(core), _) => {
                    core.deliver(reply, now, &mut self.memory, software);
                    self.agenda.note(reply.core, core);
                }
                (None, Some(timed)) => timed.gpu.deliver(reply, now, &mut self.memory),
                (None, None) => unreachable!("a client is a core or a part of the GPU"),
            }
        }
        let job_ended =
            self.gpu.as_mut().is_some_and(|gpu| gpu.advance(&self.timeline, &mut self.memory, software));
        if self.deadline <= now || job_ended {
            software.kernel.advance(self.timeline.guest());
            self.follow_kernel(software);
        }
    }

    /// Every cpu has drained: lets the prefetches that are still in flight land.
    pub(crate) fn quieten(&mut self, software: &mut Software) {
        while !self.memory.is_quiet() && self.memory.next_event() != Time::NEVER {
            self.advance_to(self.memory.next_event().max(self.timeline.now), software);
        }
    }

    /// No core has anything to run: time jumps, or the phase is over.
    fn idle(&mut self, software: &mut Software) -> Pause {
        if !software.may_run() {
            return Pause::PhaseOver;
        }
        match software.kernel.idle(self.timeline.guest()) {
            Idle::Until(deadline) => {
                self.timeline.shorten_sleep(deadline);
                self.deadline = self.timeline.when(deadline);
                self.advance_to(self.deadline, software);
            }
            Idle::Ready | Idle::Finished => self.follow_kernel(software),
            Idle::Deadlock(report) => return Pause::Stuck(report),
        }
        self.last_progress.1 = self.timeline.now;
        Pause::Yield
    }

    /// Starts the idle cpus and the GPU if there is work for them, and notes the kernel's next timer.
    fn follow_kernel(&mut self, software: &mut Software) {
        loop {
            software.kernel.take_interrupted(&mut self.woken);
            let Some(cpu) = self.woken.pop() else { break };
            let wanted = software.kernel.wants_entry(cpu) || software.occupant(cpu).is_some();
            if wanted && self.cpus[cpu].tenant.is_none() && software.may_run() {
                self.enter_kernel(cpu, software);
            }
        }
        if let Some(gpu) = &mut self.gpu {
            gpu.take_jobs(self.timeline.now, &mut self.memory, software);
        }
        self.deadline =
            software.kernel.next_deadline().map_or(Time::NEVER, |guest| self.timeline.when(guest));
    }

    /// Takes a drained or idle cpu through the kernel, and starts whichever thread comes out.
    fn enter_kernel(&mut self, cpu: usize, software: &mut Software) {
        self.charge(cpu, software);
        self.profile_departure(cpu, software);
        let trap = software.take_trap(cpu);
        if software.kernel.ending().is_none() {
            software.enter(cpu, trap, self.timeline.guest());
        }
        let (kernel, state) = (&software.kernel, &mut self.cpus[cpu]);
        let core = &mut self.cores[state.core];
        let was_running = state.tenant.take().is_some();
        match software.occupant(cpu).filter(|_| software.may_run()) {
            Some((thread, space, program)) => {
                let entrance = match trap {
                    _ if state.last_thread.replace(thread).is_some_and(|last| last != thread) => {
                        Entrance::ContextSwitch
                    }
                    None | Some(Trap::ReadTimestamp | Trap::ReadRandom { .. }) => Entrance::Resume,
                    Some(_) => Entrance::Syscall,
                };
                core.start(
                    state.thread,
                    Guest { space: space.0, account: program as u8 },
                    entrance,
                    self.timeline.now,
                );
                state.tenant = Some((program, core.totals(state.thread)));
                state.last_program = program;
            }
            _ if was_running => {
                core.stop(state.thread, self.timeline.now);
                if kernel.running(cpu).is_none() {
                    // A thread that has slept comes back through the scheduler, even if it is the same one.
                    state.last_thread = Some(Tid::MAX);
                } else if software.is_draining && trap.is_none() {
                    core.forget_drain(state.thread);
                }
            }
            _ => {}
        }
        self.agenda.note(state.core, core);
        match (self.busy.binary_search(&state.core), core.is_running()) {
            (Err(place), true) => self.busy.insert(place, state.core),
            (Ok(place), false) => drop(self.busy.remove(place)),
            _ => {}
        }
        self.profile_arrival(cpu, software);
    }

    /// Charges a cpu's program with what it has used since the last charge.
    fn charge(&mut self, cpu: usize, software: &mut Software) {
        let Cpu { core, thread, tenant, .. } = &mut self.cpus[cpu];
        if let Some((program, charged)) = tenant {
            self.cores[*core].catch_up(self.timeline.now);
            let totals = self.cores[*core].totals(*thread);
            software.programs.charge(*program, std::mem::replace(charged, totals), totals);
        }
    }

    /// Sets the cores' clocks, and freezes them until `until` if the governor says so.
    pub(crate) fn obey(&mut self, order: Order, until: Time, software: &Software) {
        let now = self.timeline.now;
        let thaw = if order.frozen { until } else { now };
        for (index, (core, mhz)) in self.cores.iter_mut().zip(&self.nominal_mhz).enumerate() {
            let (old, new) = (core.clock(), Clock::from_mhz(mhz * order.frequency));
            if new != old {
                self.memory.set_core_clock(index, old, new);
            }
            if new != old || order.frozen {
                core.set_clock(new, thaw, now);
                self.agenda.note(index, core);
            }
        }
        if order.frozen {
            self.last_progress = (software.blocks, thaw);
        }
    }

    fn check_progress(&mut self, software: &Software) -> Pause {
        if software.blocks != self.last_progress.0 || self.busy.is_empty() {
            self.last_progress = (software.blocks, self.timeline.now);
        }
        let patience = self.busy.iter().map(|&core| self.cores[core].clock().time(STALL_CYCLES)).max();
        if patience.is_some_and(|patience| self.timeline.now - self.last_progress.1 > patience) {
            self.stalled()
        } else {
            Pause::Yield
        }
    }

    fn stalled(&self) -> Pause {
        let cores: String = self.busy.iter().map(|&core| self.cores[core].describe_waiting()).collect();
        let gpu = self.gpu.as_ref().map(TimedGpu::describe_waiting).unwrap_or_default();
        let report = format!("the model has stalled:\n{cores}{}\n{gpu}", self.memory.describe_waiting());
        Pause::Stuck(report.trim_end().into())
    }

    /// Brings the counters up to the present, for [`Detailed::record`].
    pub(crate) fn settle(&mut self, software: &mut Software) {
        (0..self.cpus.len()).for_each(|cpu| self.charge(cpu, software));
    }

    pub(crate) fn record(&self, recorder: &mut Recorder, software: &Software) {
        self.timeline.record(recorder);
        self.cores.iter().for_each(|core| core.record(recorder));
        if !self.gpu.as_ref().is_some_and(TimedGpu::is_integrated) {
            self.memory.record(recorder, self.timeline.now);
        }
        software.programs.record(recorder, |program| Some(self.memory.misses_of(program as u8)));
        self.gpu.iter().for_each(|gpu| gpu.record(recorder, &self.memory, self.timeline.now));
    }
}
