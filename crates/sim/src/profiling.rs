//! Feeds the profiler in both modes, and stops the machine at the markers that need it still.

use ergscope_cpu::Reading;
use ergscope_engine::Time;
use ergscope_profile::PipelineTrace;
use ergscope_x86::{Outcome, Trap};

use crate::detailed::Detailed;
use crate::software::{Pause, Software};

/// The cycles after which the cores' notes are taken, while they still lie in the host's cache.
const NOTES_PERIOD: u64 = 2048;
/// More instructions than a core commits in a cycle.
const WIDEST_CORE: u64 = 128;

impl Software {
    /// Tells the profiler of the block in `self.trace`, and returns whether to mark it. A marker does not trap.
    #[inline(always)]
    pub(crate) fn profile_block(&mut self, cpu: usize, trap: &mut Option<Trap>) -> bool {
        let code = self.kernel.code(cpu).block(self.trace.block).cracked();
        let mut marked = self.profiler.block(cpu, &self.kernel, code, &self.trace);
        if let Some(Trap::Marker(code)) = *trap {
            marked = self.profiler.marker(cpu, &mut self.kernel, code, marked);
            *trap = None;
            self.heed_profiler();
        } else if self.profiler.watches_calls() {
            self.heed_profiler();
        }
        marked
    }

    /// If the profiler wants every cpu drained, holds back the rest of the phase, which then seems to be over.
    pub(crate) fn heed_profiler(&mut self) {
        if self.profiler.wants_drain() {
            self.held.get_or_insert(self.limit - self.executed);
            self.limit = self.executed;
        }
    }

    /// Whether the phase is over even if the GPU has work. Work from the region of interest ends within it.
    pub(crate) fn leaves_gpu_busy(&self) -> bool {
        !self.may_run() && (self.kernel.ending().is_some() || !self.profiler.is_leaving_region())
    }

    /// Goes on after a drain. Outside the region of interest the phase stays held, and there is no limit.
    pub(crate) fn release(&mut self) {
        let left = self.held.take().unwrap_or(self.limit - self.executed);
        if self.profiler.is_inside() {
            self.limit = self.executed.saturating_add(left);
        } else {
            (self.held, self.limit) = (Some(left), u64::MAX);
        }
    }

    /// Executes up to `most` instructions on a cpu, with no timing.
    pub(crate) fn run(&mut self, cpu: usize, most: u64) -> Outcome {
        self.profiler.left_kernel(&self.kernel);
        self.profiler.arrive(cpu, &self.kernel, 0.0, None);
        self.heed_profiler();
        let most = most.min(self.limit - self.executed);
        let wants_blocks = self.profiler.wants_blocks() && !self.profiler.awaits_call();
        let outcome = if wants_blocks { self.run_blocks(cpu, most) } else { self.run_fast(cpu, most) };
        self.profiler.depart(cpu, &self.kernel, 0.0, None);
        outcome
    }

    fn run_fast(&mut self, cpu: usize, most: u64) -> Outcome {
        let outcome = if self.profiler.awaits_call() {
            self.profiler.seek_region(cpu, &mut self.kernel, most)
        } else {
            self.kernel.execute(cpu, most)
        };
        self.executed += outcome.instructions;
        self.profiler.instructions(cpu, outcome.instructions);
        if let Some(Trap::Marker(code)) = outcome.trap {
            self.profiler.marker(cpu, &mut self.kernel, code, false);
        }
        self.heed_profiler();
        outcome
    }

    fn run_blocks(&mut self, cpu: usize, most: u64) -> Outcome {
        let (mut instructions, mut trap) = (0, None);
        while instructions < most && trap.is_none() && self.executed < self.limit {
            let outcome = self.kernel.execute_block(cpu, most - instructions, &mut self.trace);
            (instructions, trap) = (instructions + outcome.instructions, outcome.trap);
            self.executed += outcome.instructions;
            if self.trace.executed > 0 && self.profile_block(cpu, &mut trap) {
                self.profiler.take_notes(cpu, &self.kernel, None);
            }
        }
        Outcome { instructions, trap }
    }
}

/// A pipeline trace, and the counted instructions that have committed.
pub(crate) struct Tracing {
    pub(crate) trace: PipelineTrace,
    pub(crate) committed: u64,
}

impl Detailed {
    /// Has the cores and caches note what the profiler needs.
    pub(crate) fn start_profiling(&mut self, functions: bool) {
        self.memory.log_misses();
        if functions {
            self.cores.iter_mut().for_each(|core| core.start_sampling());
        }
    }

    /// As [`Detailed::run`], and hands the profiler what has committed.
    pub(crate) fn run_profiled(
        &mut self,
        software: &mut Software,
        until: Time,
        tracing: Option<&mut Tracing>,
    ) -> Pause {
        let soon = if software.profiler.wants_blocks() { self.after(NOTES_PERIOD) } else { Time::NEVER };
        let pause = match tracing {
            Some(tracing) => self.run_traced(software, until.min(soon), tracing),
            None => self.run(software, until.min(soon)),
        };
        software.profiler.misses(self.memory.take_misses());
        for turn in 0..self.busy.len() {
            self.cpus_of(self.busy[turn]).for_each(|cpu| self.take_notes(cpu, software));
        }
        pause
    }

    /// Runs for no longer than keeps the trace's window ahead, and within the window for one cycle.
    fn run_traced(&mut self, software: &mut Software, until: Time, tracing: &mut Tracing) -> Pause {
        let Some(distance) = tracing.trace.distance(tracing.committed) else {
            return self.run(software, until);
        };
        let cycles = distance / (WIDEST_CORE * self.cores.len() as u64);
        let before = self.committed();
        let pause = self.run(software, until.min(self.after(cycles.max(1))));
        tracing.committed += self.committed() - before;
        if distance == 0 {
            let cycle = self.clock.cycle_at(self.timeline.now);
            for (cpu, state) in self.cpus.iter().enumerate() {
                let core = &mut self.cores[state.core];
                let last_cycle = core.catch_up(self.timeline.now).saturating_sub(1);
                let in_flight: Vec<_> = core.in_flight(state.thread, last_cycle).collect();
                tracing.trace.observe(cycle, cpu, &mut software.kernel, &in_flight);
            }
        }
        pause
    }

    fn after(&self, cycles: u64) -> Time {
        self.timeline.now + self.clock.time(cycles)
    }

    fn committed(&self) -> u64 {
        self.cpus.iter().map(|cpu| self.cores[cpu.core].totals(cpu.thread).instructions).sum()
    }

    pub(crate) fn cpus_of(&self, core: usize) -> std::ops::Range<usize> {
        self.cpus.partition_point(|cpu| cpu.core < core)..self.cpus.partition_point(|cpu| cpu.core <= core)
    }

    fn take_notes(&mut self, cpu: usize, software: &mut Software) {
        let notes = self.cores[self.cpus[cpu].core].notes(self.cpus[cpu].thread);
        software.profiler.take_notes(cpu, &software.kernel, Some(notes));
    }

    fn reading(&mut self, cpu: usize) -> Reading {
        self.cores[self.cpus[cpu].core].reading(self.cpus[cpu].thread, self.timeline.now)
    }

    /// A cpu is about to enter the kernel, or the run is over.
    pub(crate) fn profile_departure(&mut self, cpu: usize, software: &mut Software) {
        software.profiler.misses(self.memory.take_misses());
        self.cpus_of(self.cpus[cpu].core).for_each(|sibling| self.take_notes(sibling, software));
        let reading = self.reading(cpu);
        software.profiler.depart(cpu, &software.kernel, self.timeline.seconds(), Some(&reading));
    }

    /// A cpu has left the kernel, with a thread or without.
    pub(crate) fn profile_arrival(&mut self, cpu: usize, software: &mut Software) {
        let siblings = self.cpus_of(self.cpus[cpu].core);
        let running = self.cpus[siblings.clone()].iter().filter(|cpu| cpu.tenant.is_some()).count() as u64;
        let mut ranks = 0..running;
        software.profiler.left_kernel(&software.kernel);
        for sibling in siblings {
            let rank = self.cpus[sibling].tenant.and_then(|_| ranks.next());
            let reading = self.reading(sibling);
            software.profiler.share_core(sibling, &reading, rank.map(|rank| (rank, running)));
            if sibling == cpu && rank.is_some() {
                software.profiler.retrace(cpu, &mut software.kernel);
                software.profiler.arrive(cpu, &software.kernel, self.timeline.seconds(), Some(&reading));
            }
        }
        software.heed_profiler();
    }

    /// Charges what the running threads have committed.
    pub(crate) fn finish_profiling(&mut self, software: &mut Software) {
        (0..self.cpus.len()).for_each(|cpu| self.profile_departure(cpu, software));
    }
}
