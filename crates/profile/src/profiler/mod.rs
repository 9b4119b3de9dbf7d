//! What a simulation tells the profile.

mod sampled;

use std::collections::BTreeMap;

use ergscope_cpu::{Notes, Origin, Reading};
use ergscope_linux::{Kernel, Tid};
use ergscope_memory::LoggedMiss;
use ergscope_x86::Trace;
use ergscope_x86::uop::Cracked;

use crate::books::{Books, Thread};
use crate::follower::{Follower, Transfer, Way};
use crate::markers::{MachineMarker, Marker, RegionWatch, SavedMarkers};
use crate::steps::{Event, Steps};
use crate::symbols::{Samples, Symbols};
use crate::{Counter, Options, Profile, Region, energy};

/// Follows the guests, and keeps the books.
///
/// Each stay of a thread on a cpu, between two entries to the kernel, runs from [`arrive`](Profiler::arrive) to
/// [`depart`](Profiler::depart). Times are in seconds. In functional mode there are no readings.
pub struct Profiler {
    options: Options,
    timed: bool,
    cpus: Vec<Cpu>,
    /// The threads that are on no cpu, and their number at which those that have ended are next looked for.
    waiting: BTreeMap<Tid, Thread>,
    sweep_at: usize,
    symbols: Symbols,
    samples: Samples,
    books: Books,
    region: RegionWatch,
    /// Whether the caller takes the machine to be in the region.
    inside: bool,
    pending: Option<MachineMarker>,
    /// Whether the run is being counted, and whether the guest has used a phase or an entry point.
    recording: bool,
    has_markers: bool,
    /// What follows from those, for each block.
    counts_blocks: bool,
    follows_calls: bool,
}

#[derive(Default)]
struct Cpu {
    follower: Follower,
    steps: Steps,
    stay: Option<Stay>,
}

struct Stay {
    thread: Thread,
    since: f64,
}

impl Profiler {
    /// A profiler for a machine of `cpus` hardware threads, which is `timed` in detailed mode.
    pub fn new(options: Options, cpus: usize, timed: bool) -> Profiler {
        let region = RegionWatch::new(options.region.clone());
        let wanted = if let Region::Function(name) = &options.region { Some(name.clone()) } else { None };
        Profiler {
            timed,
            cpus: (0..cpus).map(|_| Cpu::default()).collect(),
            waiting: BTreeMap::new(),
            sweep_at: cpus,
            symbols: Symbols::new(wanted),
            samples: Samples::default(),
            books: Books::new(&options, cpus, timed),
            inside: region.is_inside(),
            pending: None,
            recording: false,
            has_markers: options.charm.is_some() || options.multiplexing.is_some(),
            counts_blocks: false,
            follows_calls: region.watches_calls(),
            region,
            options,
        }
    }

    /// What the guests' markers have said so far, for a checkpoint.
    pub fn save_markers(&self) -> SavedMarkers {
        SavedMarkers::of(&self.region, &self.books, self.has_markers)
    }

    /// Has a new profiler go on from a checkpoint.
    pub fn restore_markers(&mut self, saved: &SavedMarkers) {
        self.has_markers |= saved.restore(&mut self.region, &mut self.books);
        self.inside = self.region.is_inside();
    }

    /// What it was asked for.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Whether it must hear of every block, and of every miss.
    #[inline]
    pub fn wants_blocks(&self) -> bool {
        self.counts_blocks || self.follows_calls
    }

    /// Whether the guests must stop and every cpu drain, after which [`Profiler::drained`] is to be called.
    #[inline]
    pub fn wants_drain(&self) -> bool {
        self.pending.is_some() || self.inside != self.region.is_inside()
    }

    /// Whether the machine is in the region of interest, as of the last [`Profiler::drained`].
    pub fn is_inside(&self) -> bool {
        self.inside
    }

    /// Whether the region of interest has ended since then.
    pub fn is_leaving_region(&self) -> bool {
        self.inside && !self.region.is_inside()
    }

    /// Every cpu has drained. From now on the run is counted if the caller is `measuring` and in the region.
    pub fn drained(&mut self, now: f64, measuring: bool) {
        self.inside = self.region.is_inside();
        let was_recording = std::mem::replace(&mut self.recording, measuring && self.inside);
        if was_recording != self.recording {
            // Calls come and go unseen while nothing is recorded.
            self.end_threads(|_| true);
            self.books.phases.pass(now, self.recording && self.books.tracing, &mut self.books.timeline);
        }
        if let Some(marker) = self.pending.take() {
            self.books.follow_machine_marker(marker, now, self.recording);
        }
        self.choose_detail();
    }

    fn choose_detail(&mut self) {
        self.counts_blocks = self.recording && (self.options.functions || self.has_markers);
        self.follows_calls = self.recording && self.options.functions || self.region.watches_calls();
    }

    /// The threads that run on a cpu's core have changed. `turn` is its rank among them and their number, unless
    /// it is idle. Its notes up to `reading` must have been taken.
    pub fn share_core(&mut self, cpu: usize, reading: &Reading, turn: Option<(u64, u64)>) {
        self.cpus[cpu].steps.share.change(reading, turn);
    }

    /// The thread on a cpu is about to run.
    pub fn arrive(&mut self, cpu: usize, kernel: &Kernel, now: f64, reading: Option<&Reading>) {
        let (Some(id), Some(space)) = (kernel.running(cpu), kernel.space_of(cpu)) else { return };
        let mut thread = self.waiting.remove(&id).unwrap_or_else(|| Thread::new(id));
        if thread.left_at.is_some_and(|(before, _)| before != space.0) {
            thread.stack.close(&mut self.books.calls);
            thread = Thread::new(id);
            self.region.forget(id);
        }
        if self.follows_calls {
            let follower = &mut self.cpus[cpu].follower;
            follower.check_mappings(cpu, kernel);
            let transfer = follower.arrive(Way::Jump, cpu, kernel, &mut self.symbols);
            if thread.left_at != Some((space.0, kernel.pc(cpu))) {
                transfer.into_iter().for_each(|transfer| self.watch_region(cpu, kernel, transfer));
                if self.recording && self.options.functions {
                    thread.stack.divert(transfer, self.books.tracing, &mut self.books.calls);
                }
            }
        }
        thread.clock = now;
        self.cpus[cpu].steps.start(reading);
        self.cpus[cpu].stay = Some(Stay { thread, since: now });
    }

    /// A cpu has executed a block. Returns whether the profiler needs the reading when that has committed.
    #[inline(always)]
    pub fn block(&mut self, cpu: usize, kernel: &Kernel, code: &Cracked, trace: &Trace) -> bool {
        let state = &mut self.cpus[cpu];
        state.steps.count_instructions(u64::from(trace.executed) - u64::from(trace.unfinished));
        let is_long = self.counts_blocks && state.steps.count(code, trace);
        if self.follows_calls
            && let Some(way) = state.follower.way_out(code.branch_reached(trace), trace.next)
            && let Some(transfer) = state.follower.arrive(way, cpu, kernel, &mut self.symbols)
        {
            let ends_step = self.counts_blocks && (self.options.functions || is_long);
            if ends_step {
                state.steps.end(if self.options.functions {
                    Event::Transfer(transfer)
                } else {
                    Event::Nothing
                });
            }
            self.watch_region(cpu, kernel, transfer);
            return ends_step;
        }
        if is_long {
            state.steps.end(Event::Nothing);
        }
        is_long
    }

    /// A cpu has executed instructions whose blocks the profiler did not want.
    #[inline]
    pub fn instructions(&mut self, cpu: usize, instructions: u64) {
        self.cpus[cpu].steps.count_instructions(instructions);
    }

    /// Whether a call or a return may make it [want a drain](Profiler::wants_drain).
    #[inline]
    pub fn watches_calls(&self) -> bool {
        self.region.watches_calls()
    }

    /// Whether it wants blocks only to see the function of interest called, which [`Profiler::seek_region`] does faster.
    pub fn awaits_call(&self) -> bool {
        self.region.watches_calls() && !self.region.is_inside() && !self.recording
    }

    /// Executes up to `budget` instructions on a cpu, as far as the start of the function of interest.
    pub fn seek_region(&mut self, cpu: usize, kernel: &mut Kernel, budget: u64) -> ergscope_x86::Outcome {
        let (follower, symbols) = (&mut self.cpus[cpu].follower, &mut self.symbols);
        let outcome = kernel
            .execute_until(cpu, budget, &mut |space, address| follower.meets_wanted(address, space, symbols));
        if let Some(transfer) = follower.arrive(Way::Jump, cpu, kernel, symbols) {
            self.watch_region(cpu, kernel, transfer);
        }
        outcome
    }

    #[inline(always)]
    fn watch_region(&mut self, cpu: usize, kernel: &Kernel, transfer: Transfer) {
        if self.region.watches_calls()
            && let Some(thread) = kernel.running(cpu)
        {
            self.region.transfer(thread, transfer, &self.symbols);
        }
    }

    /// The block that a cpu has just executed ended in a marker. `marked` is what [`Profiler::block`] said of it,
    /// and the result takes its place.
    pub fn marker(&mut self, cpu: usize, kernel: &mut Kernel, code: u8, marked: bool) -> bool {
        match Marker::read(code, cpu, kernel, &mut self.books.entries) {
            None => return marked,
            Some(Marker::RegionBegin) => self.region.begin(),
            Some(Marker::RegionEnd) => self.region.end(),
            Some(Marker::Machine(marker)) => (self.pending, self.has_markers) = (Some(marker), true),
            Some(Marker::Thread(marker)) if self.recording => {
                let (steps, event) = (&mut self.cpus[cpu].steps, Event::Marker(marker));
                if marked {
                    steps.amend(event)
                } else {
                    steps.end(event)
                }
                self.has_markers = true;
                self.choose_detail();
                return true;
            }
            Some(Marker::Thread(_)) => {}
        }
        marked
    }

    /// Takes misses from the memory system's log.
    pub fn misses(&mut self, misses: impl Iterator<Item = LoggedMiss>) {
        for LoggedMiss { level, origin } in misses.filter(|_| self.counts_blocks) {
            let Origin { thread, sequence } = Origin::of(origin);
            self.cpus[thread].steps.miss(sequence, level);
        }
    }

    /// Empties the notes of a cpu, and charges the steps that they complete. In functional mode there are none.
    pub fn take_notes(&mut self, cpu: usize, kernel: &Kernel, notes: Option<&mut Notes>) {
        match notes {
            None => self.cpus[cpu].steps.commit_untimed(),
            Some(Notes { readings, samples }) => {
                self.cpus[cpu].steps.commit(readings);
                readings.clear();
                for sample in samples.drain(..).filter(|_| self.recording && self.books.tracing) {
                    if let Some(region) = kernel.region_at(cpu, sample.address)
                        && let Some(key) = self.symbols.add_sample(&mut self.samples, region, sample)
                        && let Some(digest) = self.books.digests.get_mut(cpu)
                    {
                        digest.samples.push((key, sample.cycles));
                    }
                }
            }
        }
        self.settle(cpu, false);
    }

    fn settle(&mut self, cpu: usize, all: bool) {
        let Cpu { steps, stay: Some(Stay { thread, .. }), .. } = &mut self.cpus[cpu] else { return };
        steps.settle(all, |cost, slots, event| self.books.charge(cpu, thread, cost, slots, event));
    }

    /// The thread on a cpu has drained, or the run is over. Its notes and misses must have been taken.
    pub fn depart(&mut self, cpu: usize, kernel: &Kernel, now: f64, reading: Option<&Reading>) {
        if self.recording && self.cpus[cpu].stay.is_some() {
            self.cpus[cpu].steps.stop(reading);
            self.settle(cpu, true);
        }
        let Some(Stay { mut thread, since }) = self.cpus[cpu].stay.take() else { return };
        if self.recording {
            self.books.depart(cpu, &mut thread);
        }
        if self.recording && self.timed && self.books.tracing {
            let name = String::from_utf8_lossy(kernel.thread_name(thread.id).unwrap_or_default());
            self.books.timeline.add_run(cpu, &format!("{name} {}", thread.id), since..now);
        }
        thread.left_at = kernel.space_of(cpu).map(|space| (space.0, kernel.pc(cpu)));
        self.waiting.insert(thread.id, thread);
    }

    /// A cpu has been through the kernel, which may have ended threads.
    pub fn left_kernel(&mut self, kernel: &Kernel) {
        self.region.forget_all(|thread| kernel.thread_name(thread).is_none());
        if self.waiting.len() > self.sweep_at {
            self.end_threads(|thread| kernel.thread_name(thread).is_none());
            self.sweep_at = 2 * self.waiting.len() + self.cpus.len();
        }
    }

    fn end_threads(&mut self, has_ended: impl Fn(Tid) -> bool) {
        for (_, mut thread) in self.waiting.extract_if(.., |&id, _| has_ended(id)) {
            thread.stack.close(&mut self.books.calls);
        }
    }

    /// Adds a GPU kernel that has just ended to the timeline.
    pub fn kernel(&mut self, name: &str, seconds: std::ops::Range<f64>) {
        self.books.timeline.add_kernel(name, seconds);
    }

    /// Closes the books of a run with these `statistics`. Every thread must have departed.
    pub fn finish(mut self, now: f64, statistics: &BTreeMap<String, f64>) -> Profile {
        self.drained(now, false);
        self.books.phases.finish(&mut self.books.entries);
        let warning = self.region.warning(&self.symbols);
        let has_energy = energy::apportion(&mut self.books, statistics);
        let is_known = |counter: &Counter| {
            if *counter == Counter::Energy { has_energy } else { self.timed || !counter.needs_timing() }
        };
        let counters = Counter::ALL.iter().copied().filter(is_known).collect();
        Profile::new(&self.options, counters, &self.books, &self.symbols, &self.samples, warning)
    }
}
