//! Sampled mode: short windows run in detail, and each stands for the instructions that are skipped after it.
//!
//! `roster` sees who runs on each core. A `window` measures them, and gives each such crew a `model`: its pace,
//! and its counts for each cycle. `schedule` says how much a model may stand for, and how much of that must warm
//! the caches. In a `gap` the threads run untimed at their models' paces, while the hardware's time passes as
//! usual. `estimates` adds the models' counts to every snapshot, so power, heat, intervals and timelines need not
//! know of any of this. docs/sampling.md gives the reasons.

mod confidence;
mod crews;
mod estimates;
mod gap;
mod model;
mod places;
mod roster;
mod schedule;
mod untimed;
mod window;

use confidence::Confidence;
use crews::Crews;
use ergscope_engine::{Group, Layout, Recorder, Snapshot, Time, counters};
use ergscope_machine::Machine;
use estimates::Estimates;
use gap::{Gap, Stop};
use places::Places;
pub(crate) use roster::Roster;
use schedule::Schedule;
use window::Window;

use crate::detailed::Detailed;
use crate::profiling::Tracing;
use crate::software::{Pause, Software};

/// A run's first counted instructions, which are all timed.
const TIMED_START: u64 = 10_000_000;
/// The instructions for each busy core that fill the pipeline and the memory system's queues before a window.
const DETAILED_WARMUP: u64 = 3_000;
/// The same for threads that have turned out to depend on one another too closely for a gap.
const ENTANGLED_STINT: u64 = 200_000;
/// The cycles between two looks at whether a short stage is over.
const POLL_CYCLES: u64 = 256;
/// Nothing is skipped within this many instructions of a pipeline trace.
const TRACE_MARGIN: u64 = 100_000;

counters! {
    struct Counters {
        /// Windows that a sampled run measured.
        windows: "windows",
        /// Instructions that it did not time, and whose effects are estimates.
        skipped_instructions: "instructions",
        /// Those of them that warmed the caches.
        warmed_instructions: "instructions",
    }
}

/// The run as the sampler finds it.
pub(crate) struct Setting<'a> {
    pub(crate) detailed: &'a mut Detailed,
    pub(crate) software: &'a mut Software,
    pub(crate) tracing: Option<&'a mut Tracing>,
    /// When the caller wants control back, and whether the cores stand still until then.
    pub(crate) until: Time,
    pub(crate) is_frozen: bool,
}

impl Setting<'_> {
    /// The instructions that may be skipped before a pipeline trace needs the cores.
    fn room(&self) -> u64 {
        let distance = self.tracing.as_ref().and_then(|tracing| tracing.trace.distance(tracing.committed));
        distance.map_or(u64::MAX, |distance| distance.saturating_sub(TRACE_MARGIN))
    }

    /// Runs in detail. If the stage is `short`, only for a moment.
    fn run_detailed(&mut self, short: bool) -> Pause {
        let soon = self.detailed.timeline.now + self.detailed.clock.time(POLL_CYCLES);
        let until = if short && !self.is_frozen { self.until.min(soon) } else { self.until };
        self.detailed.run_profiled(self.software, until, self.tracing.as_deref_mut())
    }
}

enum Stage {
    /// In detail, for so many more instructions.
    Timing(u64),
    Measuring(Window),
    Draining,
    /// The last cpu drained at this time.
    Drained(Time),
    Skipping(Gap),
    /// A gap has ended, and so many instructions for each busy core are to be timed next.
    Returning(u64),
}

/// What outlasts the stages.
struct Books {
    places: Places,
    crews: Crews,
    estimates: Estimates,
    schedule: Schedule,
    confidence: Confidence,
    counters: Counters,
}

pub(crate) struct Sampler {
    stage: Stage,
    books: Books,
    /// Whether the last gap ran its course. Otherwise an event in the program chose its end, and a window that
    /// follows is no fair sample for those who do not need one.
    is_on_schedule: bool,
}

impl Sampler {
    pub(crate) fn new(machine: &Machine, layout: &Layout) -> Sampler {
        let places = Places::new(machine, layout);
        let books = Books {
            crews: Crews::new(places.cores.len()),
            estimates: Estimates::new(&places),
            schedule: Schedule::new(machine, layout),
            confidence: Confidence::new(layout),
            counters: Counters::default(),
            places,
        };
        Sampler { stage: Stage::Timing(TIMED_START), books, is_on_schedule: true }
    }

    /// Whether [`Sampler::next_stage`] must be called.
    pub(crate) fn is_due(&self, setting: &Setting) -> bool {
        let detailed = &setting.detailed;
        match &self.stage {
            Stage::Timing(left) => {
                let is_running = !detailed.busy.is_empty() && !setting.is_frozen;
                *left == 0 && is_running && !detailed.has_gpu_work() && setting.room() > 0
            }
            Stage::Measuring(window) => window.is_due(setting),
            Stage::Draining | Stage::Skipping(_) => false,
            Stage::Drained(_) | Stage::Returning(_) => true,
        }
    }

    /// Whether the snapshot for that must have its energies up to date.
    pub(crate) fn reads_energy(&self) -> bool {
        matches!(self.stage, Stage::Timing(_) | Stage::Measuring(_))
    }

    pub(crate) fn next_stage(&mut self, snapshot: Snapshot, setting: &mut Setting) {
        self.stage = match std::mem::replace(&mut self.stage, Stage::Draining) {
            Stage::Timing(_) => self.measure_or_drain(snapshot, setting),
            Stage::Measuring(window) if window.is_spoiled(&snapshot, setting) => {
                window.abandon(setting);
                Stage::Timing(DETAILED_WARMUP)
            }
            Stage::Measuring(mut window) if !window.is_over(setting) => {
                window.follow_freeze(snapshot);
                Stage::Measuring(window)
            }
            Stage::Measuring(window) => {
                window.finish(&snapshot, self.is_on_schedule, &mut self.books, setting);
                self.measure_or_drain(snapshot, setting)
            }
            Stage::Drained(since) => {
                self.books.estimates.hold(&snapshot);
                Stage::Skipping(Gap::new(since, setting))
            }
            Stage::Returning(instructions) => {
                self.books.estimates.release();
                setting.detailed.resume(setting.software);
                Stage::Timing(instructions * setting.detailed.busy.len().max(1) as u64)
            }
            stage @ (Stage::Draining | Stage::Skipping(_)) => stage,
        };
    }

    fn measure_or_drain(&mut self, snapshot: Snapshot, setting: &mut Setting) -> Stage {
        let is_wanted = |&core: &usize| self.books.crews.needs_window(core, &roster::crew_on(core, setting));
        let wanted: Vec<usize> = setting.detailed.busy.iter().copied().filter(is_wanted).collect();
        if setting.is_frozen || setting.detailed.busy.is_empty() {
            Stage::Timing(0)
        } else if wanted.is_empty() {
            setting.software.is_draining = true;
            Stage::Draining
        } else {
            Stage::Measuring(Window::begin(snapshot, wanted, setting))
        }
    }

    /// Runs the stage for a while.
    pub(crate) fn run(&mut self, setting: &mut Setting) -> Pause {
        let before = setting.software.executed;
        self.books.confidence.start();
        let pause = match &mut self.stage {
            Stage::Timing(left) => {
                let is_short = *left < ENTANGLED_STINT && !setting.detailed.has_gpu_work();
                let pause = setting.run_detailed(is_short);
                *left = left.saturating_sub(setting.software.executed - before);
                pause
            }
            Stage::Measuring(_) => setting.run_detailed(true),
            Stage::Draining => self.drain(setting),
            Stage::Skipping(gap) => {
                let stop = gap.run(&mut self.books, setting);
                self.after_skipping(stop)
            }
            Stage::Drained(_) | Stage::Returning(_) => Pause::Yield,
        };
        self.books.schedule.count(setting.software.executed - before);
        pause
    }

    fn drain(&mut self, setting: &mut Setting) -> Pause {
        let pause = setting.run_detailed(false);
        if pause != Pause::PhaseOver {
            return pause;
        }
        let Setting { detailed, software, .. } = setting;
        let (drained, has_gpu_work) = (detailed.timeline.now, detailed.has_gpu_work());
        if !has_gpu_work {
            detailed.quieten(software);
        }
        software.is_draining = false;
        if has_gpu_work || !software.may_run() {
            // Detailed mode knows how a phase ends.
            detailed.resume(software);
            self.stage = Stage::Timing(DETAILED_WARMUP);
        } else {
            self.stage = Stage::Drained(drained);
        }
        Pause::Yield
    }

    fn after_skipping(&mut self, stop: Stop) -> Pause {
        self.is_on_schedule = matches!(stop, Stop::WindowDue);
        match stop {
            Stop::Pause(pause) => return pause,
            Stop::WindowDue | Stop::Interrupted => self.stage = Stage::Returning(DETAILED_WARMUP),
            Stop::Entangled => self.stage = Stage::Returning(ENTANGLED_STINT),
        }
        Pause::Yield
    }

    /// Ends whatever stage it is in, just after a snapshot, and closes the accounts of every model.
    pub(crate) fn stop(&mut self, setting: &mut Setting) {
        let left = if let Stage::Timing(left) = self.stage { left } else { 0 };
        if let Stage::Measuring(window) =
            std::mem::replace(&mut self.stage, Stage::Timing(left.max(DETAILED_WARMUP)))
        {
            window.abandon(setting);
        }
        setting.software.is_draining = false;
        self.books.estimates.release();
        for model in self.books.crews.take_all() {
            self.books.retire(model, setting.software);
        }
    }

    /// Adds the estimates to a snapshot of the counters.
    pub(crate) fn complete(&mut self, snapshot: &mut Snapshot) {
        self.books.estimates.apply(&self.books.places, snapshot.counts_mut());
        self.books.confidence.follow(snapshot);
    }

    /// The layout is made before the sampler, so there may be none yet.
    pub(crate) fn record(sampler: Option<&Sampler>, recorder: &mut Recorder) {
        let books = sampler.map(|sampler| &sampler.books);
        recorder
            .record(Group::new("sampling"), &books.map_or_else(Counters::default, |books| books.counters));
        confidence::record(books.map_or([0.0; 2], |books| books.confidence.errors()), recorder);
    }
}

impl Books {
    /// A model will stand for no more.
    fn retire(&mut self, mut model: model::Model, software: &mut Software) {
        model.flush(&self.places, &mut self.estimates);
        self.confidence.add(model.skipped(), model.sample);
        model.charge_profile(&self.places, &mut software.profiler);
    }
}
