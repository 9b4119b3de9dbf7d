//! A core: its cycle, and what the rest of the machine may ask of it.

use ergscope_engine::{Clock, Group, Recorder, Time};
use ergscope_memory::{MemorySystem, Reply, Side};
use ergscope_x86::uop::Class;

use crate::backend::{Capacity, Resources, Structure, Sums};
use crate::config::StagePolicy;
use crate::counters::{CoreCounters, SLOTS, Slot, StructureCounters};
use crate::host::with_newer_instructions;
use crate::pace::Pace;
use crate::smt::{self, Arbiter, FetchArbiter};
use crate::thread::{Cycle, Shared, Thread, Waiter};
use crate::{Config, Source};

/// Whose code a hardware thread runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Guest {
    /// Its address space.
    pub space: u32,
    /// The account that the memory system charges its misses to.
    pub account: u8,
}

/// How a thread comes back from the kernel, which decides how long that takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entrance {
    /// At once: the instruction only had to drain the pipeline.
    Resume,
    /// From a system call or a fault.
    Syscall,
    /// In place of another thread, or of none.
    ContextSwitch,
}

/// A hardware thread's main counts so far.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// Instructions committed.
    pub instructions: u64,
    /// Cycles with something to run.
    pub cycles: u64,
    /// Mispredicted branches.
    pub mispredicts: u64,
}

/// One core.
pub struct Core {
    /// Its name among the statistics.
    name: String,
    pub(crate) shared: Shared,
    pub(crate) threads: Vec<Thread>,
    stages: Stages,
    pace: Pace,
    /// The next cycle to simulate, or `u64::MAX` if only news from outside can move the core.
    wake: u64,
    usage: Usage,
    /// Whether idle cycles must be simulated one by one.
    ticks_always: bool,
}

/// Whose turn it is at each stage.
struct Stages {
    commit: Arbiter,
    stores: Arbiter,
    issue: Arbiter,
    dispatch: Arbiter,
    fetch: FetchArbiter,
}

/// What the core as a whole counts by the cycle.
struct Usage {
    /// The first cycle that has not been counted.
    counted_until: u64,
    capacity: Capacity,
    counters: CoreCounters,
    full_cycles: Sums,
}

impl Core {
    /// An idle core. It is client `index` of `memory`, and a [`Source`] knows its threads as `first_thread` on.
    /// `config` must be valid.
    pub fn new(config: &Config, index: usize, first_thread: usize, memory: &MemorySystem) -> Core {
        let smt = &config.smt;
        Core {
            name: format!("core{index}"),
            shared: Shared::new(config, index, memory),
            threads: (0..config.threads)
                .map(|index| Thread::new(config, first_thread + index as usize, index))
                .collect(),
            stages: Stages {
                commit: Arbiter::new(smt.commit),
                stores: Arbiter::new(StagePolicy::Shared),
                issue: Arbiter::new(smt.issue),
                dispatch: Arbiter::new(smt.dispatch),
                fetch: FetchArbiter::default(),
            },
            pace: Pace::new(Clock::from_mhz(config.frequency_mhz)),
            wake: u64::MAX,
            usage: Usage {
                counted_until: 0,
                capacity: Capacity::new(config, 1),
                counters: CoreCounters::default(),
                full_cycles: Sums::default(),
            },
            ticks_always: config.threads > 1 && smt::turns_by_the_clock(smt),
        }
    }

    /// When [`Core::run`] should next be called.
    #[inline]
    pub fn wake(&self) -> Time {
        self.pace.time(self.wake)
    }

    /// Simulates the cycle at [`Core::wake`], and those after it that start before both `until` and the memory
    /// system's next event. Returns the time of the last, early if a thread has drained in it.
    pub fn run(&mut self, until: Time, memory: &mut MemorySystem, source: &mut dyn Source) -> Time {
        if self.threads.len() == 1 {
            with_newer_instructions(
                #[inline(always)]
                || self.run_threads(1, until, memory, source),
            )
        } else {
            self.run_threads(self.threads.len(), until, memory, source)
        }
    }

    /// Inlined twice, so that a core with one thread pays nothing for SMT.
    #[inline(always)]
    fn run_threads(
        &mut self,
        count: usize,
        until: Time,
        memory: &mut MemorySystem,
        source: &mut dyn Source,
    ) -> Time {
        let Core { shared, threads, stages, usage, .. } = self;
        let threads = &mut threads[..count];
        let mut cycle = Cycle {
            number: self.wake,
            time: self.pace.time(self.wake),
            shared,
            memory,
            source,
            moved: false,
            free_ports: 0,
        };
        loop {
            usage.count_idle(cycle.number, threads, cycle.shared);
            cycle.moved = self.ticks_always;
            stages.cycle(threads, &mut cycle, &usage.capacity);
            usage.count(1, threads);

            self.wake = if cycle.moved {
                cycle.number + 1
            } else {
                next_activity(threads, cycle.number, &cycle.shared.config)
            };
            let time = self.pace.time(self.wake);
            if time >= until.min(cycle.memory.next_event()) || threads.iter().any(Thread::has_drained) {
                return cycle.time;
            }
            (cycle.number, cycle.time) = (self.wake, time);
        }
    }

    /// Takes news from the memory system, at `now`, which is not after [`Core::wake`].
    pub fn deliver(&mut self, reply: Reply, now: Time, memory: &mut MemorySystem, source: &mut dyn Source) {
        let number = self.catch_up(now);
        self.wake = if self.is_running() { number } else { u64::MAX };
        let cycle = &mut Cycle {
            number,
            time: now,
            shared: &mut self.shared,
            memory,
            source,
            moved: false,
            free_ports: 0,
        };
        match (reply.token.map(Waiter::of), reply.side) {
            (Some((thread, waiter)), _) => self.threads[thread].answer(waiter, number, cycle),
            (None, Side::Instruction) => {
                self.threads.iter_mut().for_each(|thread| thread.front.cache_has_room())
            }
            (None, Side::Data) => {
                let count = self.threads.len();
                (0..count).all(|turn| self.threads[(turn + number as usize) % count].retry_refused(cycle));
            }
        }
    }

    /// A thread that has drained, as a [`Source`] numbers it. It must now be started or stopped.
    #[inline]
    pub fn drained(&self) -> Option<usize> {
        self.threads.iter().find(|thread| thread.has_drained()).map(|thread| thread.id)
    }

    /// Its clock.
    pub fn clock(&self) -> Clock {
        self.pace.clock
    }

    /// Has an idle or drained thread, by its index in the core, run `guest` from `now`.
    pub fn start(&mut self, thread: usize, guest: Guest, entrance: Entrance, now: Time) {
        let cycle = self.set_running(thread, true, now);
        let (thread, config) = (&mut self.threads[thread], &self.shared.config);
        let latency = match entrance {
            Entrance::Resume => 0,
            Entrance::Syscall => config.syscall_latency,
            Entrance::ContextSwitch => config.context_switch_latency,
        };
        if std::mem::replace(&mut thread.guest, guest).space != guest.space {
            // The space may have changed, or its number been used again, since this core last ran it.
            thread.mappings = u64::MAX;
        }
        thread.front.redirect(cycle + u64::from(latency), config);
        thread.front.starved_by = Slot::Serialize;
    }

    /// Leaves a drained thread with nothing to run from `now`.
    pub fn stop(&mut self, thread: usize, now: Time) {
        self.set_running(thread, false, now);
        self.threads[thread].front.starved_by = Slot::NoThread;
    }

    fn set_running(&mut self, thread: usize, running: bool, now: Time) -> u64 {
        let cycle = self.catch_up(now);
        let thread = &mut self.threads[thread];
        thread.counts.thread.drains += u64::from(thread.running);
        thread.running = running;
        let count = self.threads.iter().filter(|thread| thread.running).count();
        self.usage.capacity = Capacity::new(&self.shared.config, count as u32);
        self.wake = if count > 0 { cycle } else { u64::MAX };
        cycle
    }

    /// Whether any thread has something to run.
    pub fn is_running(&self) -> bool {
        self.threads.iter().any(|thread| thread.running)
    }

    /// Counts the idle cycles that start before `now`, which is not after [`Core::wake`]. Returns the first
    /// cycle that has not been counted.
    pub fn catch_up(&mut self, now: Time) -> u64 {
        self.usage.count_idle(self.pace.next_cycle(now), &mut self.threads, &mut self.shared);
        let frozen = self.pace.take_frozen(now);
        if frozen > 0 && self.is_running() {
            self.usage.count_frozen(frozen, &mut self.threads, &mut self.shared);
        }
        self.usage.counted_until
    }

    /// Runs on `clock` from `now`, after standing still until `thaw` if that is later. The memory system must
    /// have been told of the clock.
    pub fn set_clock(&mut self, clock: Clock, thaw: Time, now: Time) {
        let cycle = self.catch_up(now);
        self.pace.change(cycle, clock, thaw);
        self.shared.code.set_clock(clock);
        self.shared.data.set_clock(clock);
    }

    /// One thread's main counts.
    pub fn totals(&self, thread: usize) -> Totals {
        let Thread { counts, front, .. } = &self.threads[thread];
        Totals {
            instructions: counts.thread.instructions,
            cycles: counts.thread.thread_cycles,
            mispredicts: front.branches.counters.mispredicts,
        }
    }

    /// What each running thread waits for, a line each, for a report of a stall.
    pub fn describe_waiting(&self) -> String {
        let running = self.threads.iter().enumerate().filter(|(_, thread)| thread.running);
        let lines = running.map(|(index, thread)| {
            format!("core {} thread {index}: {}\n", self.shared.core, thread.describe_waiting())
        });
        lines.collect()
    }

    /// Records every counter, as of the last [`Core::catch_up`].
    pub fn record(&self, recorder: &mut Recorder) {
        let group = Group::new("cpu").unit(&self.name);
        recorder.record(group, &self.usage.counters);
        recorder.record_table(group.part("slots"), &SLOTS, &self.shared.slots);
        for structure in Structure::ALL {
            let full_cycles = self.usage.full_cycles.of(structure);
            recorder.record(group.part(structure.name()), &StructureCounters { full_cycles });
        }
        for &class in Class::ALL.iter().filter(|class| class.executes()) {
            let accesses = self.threads.iter().map(|thread| thread.counts.uops(class).issued).sum();
            let counters = self.shared.units.counters(class, accesses);
            recorder.record(group.part("units").item(class.name()), &counters);
        }
        for (index, thread) in self.threads.iter().enumerate() {
            let own_name = (self.threads.len() > 1).then(|| format!("{}.thread{index}", self.name));
            thread.record(recorder, group.unit(own_name.as_ref().unwrap_or(&self.name)), &self.shared.units);
        }
    }
}

impl Stages {
    /// One cycle of the pipeline. The stages run last to first, so that a micro-op passes at most one.
    #[inline(always)]
    fn cycle(&mut self, threads: &mut [Thread], cycle: &mut Cycle, capacity: &Capacity) {
        let (committed, _) = self.commit.share(
            threads,
            cycle,
            cycle.shared.config.commit_width,
            #[inline(always)]
            |thread, cycle, width| thread.commit(cycle, width),
        );
        self.stores.share(
            threads,
            cycle,
            cycle.shared.config.lsq.stores_per_cycle,
            #[inline(always)]
            |thread, cycle, width| thread.write_stores(cycle, width),
        );

        cycle.free_ports = u32::MAX;
        self.issue.share(
            threads,
            cycle,
            cycle.shared.config.issue_width,
            #[inline(always)]
            |thread, cycle, width| thread.issue(cycle, width),
        );

        let (dispatch_width, mut all) = (cycle.shared.config.dispatch_width, held_by(threads));
        let (used, owner) = self.dispatch.share(
            threads,
            cycle,
            dispatch_width,
            #[inline(always)]
            |thread, cycle, width| {
                let others = all - thread.held;
                let used = thread.dispatch(cycle, width, capacity.room(thread.held, all));
                all = others + thread.held;
                used
            },
        );
        if used < dispatch_width {
            cycle.shared.slots[threads[owner].stall(cycle.number) as usize] +=
                u64::from(dispatch_width - used);
        }

        let fetched = self.fetch.fetch(threads, cycle);

        // A thread that had to give way may go in the next cycle.
        cycle.moved |= threads.len() > 1 && (committed + used > 0 || fetched);
    }
}

impl Usage {
    /// Counts the cycles before `cycle` that were skipped because nothing could move in them.
    #[inline(always)]
    fn count_idle(&mut self, cycle: u64, threads: &mut [Thread], shared: &mut Shared) {
        if cycle <= self.counted_until {
            return;
        }
        let cycles = cycle - self.counted_until;
        let running = || threads.iter().filter(|thread| thread.running);
        let count = running().count() as u64;
        if count == 0 {
            self.counted_until = cycle;
            return;
        }
        // The running threads take turns to answer for the lost slots.
        for (turn, thread) in (0..).zip(running()) {
            let turns = if count == 1 {
                cycles
            } else {
                (cycle + turn) / count - (self.counted_until + turn) / count
            };
            shared.slots[thread.stall(self.counted_until) as usize] +=
                turns * u64::from(shared.config.dispatch_width);
        }
        self.count(cycles, threads);
    }

    /// Counts cycles that a freeze took. They have no numbers.
    #[cold]
    fn count_frozen(&mut self, cycles: u64, threads: &mut [Thread], shared: &mut Shared) {
        shared.slots[Slot::Frozen as usize] += cycles * u64::from(shared.config.dispatch_width);
        self.counters.frozen_cycles += cycles;
        self.count(cycles, threads);
        self.counted_until -= cycles;
    }

    /// Counts cycles in which the threads hold what they hold now.
    #[inline(always)]
    fn count(&mut self, cycles: u64, threads: &mut [Thread]) {
        self.counted_until += cycles;
        self.counters.cycles += cycles;
        let all = held_by(threads);
        let mut least_room = self.capacity.room(Resources::NONE, all);
        let is_alone = threads.len() == 1;
        for thread in threads {
            if thread.running {
                thread.counts.count_cycles(cycles, thread.held);
                if !is_alone {
                    least_room = least_room.min(self.capacity.room(thread.held, all));
                }
            }
        }
        self.full_cycles.add(least_room.exhausted(), cycles);
    }
}

#[inline(always)]
fn next_activity(threads: &[Thread], cycle: u64, config: &Config) -> u64 {
    let mut next = u64::MAX;
    for thread in threads {
        next = next.min(thread.next_activity(cycle, config));
    }
    next
}

#[inline(always)]
fn held_by(threads: &[Thread]) -> Resources {
    threads.iter().fold(Resources::NONE, |all, thread| all + thread.held)
}
