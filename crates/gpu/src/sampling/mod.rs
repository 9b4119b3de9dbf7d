//! Times some work-groups of each launch, executes the others without time, and estimates what they would have taken.
//!
//! A wave is as many groups as the chip holds. `timing` measures full waves until their rate is steady. Then the chip
//! and its memory system stand still, with their groups in flight, while `skipping` executes the next waves and their
//! estimated time passes. So the hardware lives through a shorter launch, with the real one's start and end, and its
//! clock lags. A launch like those in the `history` is skipped whole. The `books` make the counters follow.

mod books;
mod history;
mod skipping;
mod timing;
mod window;

use std::sync::Arc;

use books::Books;
use ergscope_engine::{Clock, Group, Layout, Recorder, Snapshot, Time, counters};
use ergscope_gpu_isa::{DeviceMemory, Fault, Launch};
use ergscope_memory::{MemorySystem, Names};
use history::{History, Signature};
use skipping::{Scope, Skipping};
use timing::Timing;
use window::Window;

use crate::Config;
use crate::chip::AnyChip;
use crate::job::Accepted;

/// For each group of a launch so far, this many are skipped before waves are timed again.
const SKIPS: u64 = 8;
/// A skipped group that runs this many times longer than the mean is handed to the chip. So is one that waits for a
/// group that stands still. Each that was only long multiplies the limit by as much again.
const PATIENCE: f64 = 4.0;
/// Of a launch whose work has changed, this many waves at the end are timed, for they decide how long it drains.
const LAST_WAVES: u64 = 2;

counters! {
    struct Estimates {
        /// The part of gpu.cycles that is an estimate. The GPU's timed statistics are estimates for that part too.
        estimated_cycles: "cycles",
        /// Work-groups that were executed without timing.
        skipped_groups: "work-groups",
        /// Launches that took their timing from earlier ones.
        reused_launches: "kernels",
    }
}

/// What a sampler works on.
pub(crate) struct Hardware<'a> {
    pub(crate) chip: &'a mut dyn AnyChip,
    pub(crate) memory: &'a mut MemorySystem,
    pub(crate) data: &'a mut DeviceMemory,
}

enum Stage {
    /// No group has been mapped.
    Launching,
    Timing(Timing),
    Skipping(Skipping),
    /// The chip has ended the launch.
    Ended(Accepted),
}

/// The launch in flight.
#[derive(Default)]
struct Course {
    /// The counts at the end of its latency, if it is to enter the history.
    start: Option<Vec<u64>>,
    /// The counts of a wave that was unlike its model, and that model. The wave waits for a better one.
    unpriced: Option<(Vec<u64>, Arc<Window>)>,
    has_changed: bool,
    long_groups: i32,
}

pub(crate) struct Sampler {
    clock: Clock,
    names: Names,
    launch_cycles: u64,
    block_cycles: f64,
    books: Books,
    history: History,
    /// That of the latest launch.
    signature: Signature,
    stage: Stage,
    course: Course,
    /// While the hardware stands still: since when, and until when.
    pause: Option<(Time, Time)>,
    estimates: Estimates,
}

impl Sampler {
    pub(crate) fn new(config: &Config, names: Names, chip: &dyn AnyChip, memory: &MemorySystem) -> Sampler {
        let record = |recorder: &mut Recorder| {
            chip.record(recorder, 0);
            memory.record_named(recorder, Time::ZERO, &names);
        };
        Sampler {
            clock: config.clock(),
            launch_cycles: config.launch_cycles.into(),
            block_cycles: block_cycles(config),
            books: Books::new(config, Layout::of(record), Snapshot::take(record).into_counts().len()),
            names,
            history: History::default(),
            signature: Signature::default(),
            stage: Stage::Launching,
            course: Course::default(),
            pause: None,
            estimates: Estimates::default(),
        }
    }

    /// What the hardware's clock reads at `now`.
    #[inline]
    pub(crate) fn hardware_time(&self, now: Time) -> Time {
        self.pause.map_or(now, |(since, _)| since) - self.clock.time(self.books.cycles)
    }

    /// When the hardware's clock will read `time`, or else when its pause ends.
    #[inline]
    pub(crate) fn when(&self, time: Time) -> Time {
        self.pause.map_or(time + self.clock.time(self.books.cycles), |(_, until)| until)
    }

    /// The chip is about to take a launch.
    pub(crate) fn start(&mut self, launch: &Launch) {
        (self.signature, self.course) = (self.signature.followed_by(launch), Course::default());
    }

    /// Does what is due at `now`, in place of [`AnyChip::run_cycle`].
    #[inline]
    pub(crate) fn advance(&mut self, now: Time, hardware: &mut Hardware) -> Result<Option<Accepted>, Fault> {
        if self.pause.take().is_some() {
            self.books.end_stretch();
        } else if let Stage::Timing(timing) = &self.stage {
            match hardware.chip.run_cycle(hardware.memory, hardware.data)? {
                Some(kernel) => self.stage = Stage::Ended(kernel),
                None if hardware.chip.progress().mapped >= timing.next_wave => self.measure(now, hardware),
                None => return Ok(None),
            }
        }
        self.proceed(now, hardware)
    }

    /// Goes through the stages until time has to pass.
    fn proceed(&mut self, now: Time, hardware: &mut Hardware) -> Result<Option<Accepted>, Fault> {
        while self.pause.is_none() && !matches!(self.stage, Stage::Timing(_)) {
            self.stage = match std::mem::replace(&mut self.stage, Stage::Launching) {
                Stage::Launching => self.begin(now, hardware),
                Stage::Skipping(skipping) => self.skip(skipping, now, hardware)?,
                Stage::Ended(kernel) if self.course.unpriced.is_none() => {
                    if let Some(start) = self.course.start.take() {
                        let window = self.books.window(&start, &self.counts(now, hardware));
                        self.history.learn(self.signature, window, self.launch_cycles);
                    }
                    return Ok(Some(kernel));
                }
                stage => {
                    self.price_unlike_wave(None, now);
                    stage
                }
            };
        }
        Ok(None)
    }

    fn begin(&mut self, now: Time, hardware: &Hardware) -> Stage {
        if let Some(model) = self.history.model(self.signature) {
            return Stage::Skipping(Skipping::new(model, Scope::Launch));
        }
        self.course.start = Some(self.counts(now, hardware));
        Stage::Timing(Timing::new(hardware.chip.progress()))
    }

    /// A wave has been mapped: begins to skip, if the windows so far can be trusted.
    fn measure(&mut self, now: Time, hardware: &Hardware) {
        let (progress, cycle) = (hardware.chip.progress(), self.clock.cycle_at(now));
        let Stage::Timing(timing) = &mut self.stage else { return };
        if !timing.is_at_edge(progress, hardware.chip.oldest_group(), cycle) {
            return;
        }
        let counts = self.counts(now, hardware);
        let Stage::Timing(timing) = &mut self.stage else { return };
        let Some(start) = timing.open(progress.mapped, cycle, counts.clone()) else { return };
        let Some(model) = timing.close(self.books.window(&start, &counts), progress.wave).map(Arc::new)
        else {
            return;
        };
        self.price_unlike_wave(Some(&model), now);
        let last_waves = if self.course.has_changed { LAST_WAVES * progress.wave } else { 0 };
        let until = progress.groups.saturating_sub(last_waves).min(progress.mapped.saturating_mul(1 + SKIPS));
        self.stage = Stage::Skipping(Skipping::new(model, Scope::Waves { until }));
    }

    /// Skips a wave, if there is one to skip, and returns the stage that follows.
    fn skip(&mut self, mut skipping: Skipping, now: Time, hardware: &mut Hardware) -> Result<Stage, Fault> {
        if !skipping.has_wave(hardware.chip.progress()) {
            return Ok(self.stop_skipping(now, hardware));
        }
        let before = self.counts(now, hardware);
        let is_reuse = skipping.scope == Scope::Launch;
        let patience =
            if is_reuse { PATIENCE * PATIENCE } else { PATIENCE.powi(1 + self.course.long_groups) };
        let wave = skipping.run(hardware, patience)?;
        let counts = self.books.hold_back(&before, &self.counts(now, hardware));
        let progress = hardware.chip.progress();
        let holds = skipping.holds(&wave, self.books.work(&counts), progress, self.block_cycles);
        self.estimates.skipped_groups += wave.groups;
        self.estimates.reused_launches += u64::from(is_reuse && progress.mapped == progress.groups);
        if holds || is_reuse {
            self.begin_pause(counts, skipping.model.clone(), now);
        } else {
            self.course.unpriced = Some((counts, skipping.model.clone()));
        }
        if holds {
            return Ok(Stage::Skipping(skipping));
        } else if is_reuse {
            self.history.distrust(self.signature);
        }
        // The very first group to be skipped is far more likely to have waited than to have been long.
        self.course.long_groups += i32::from(wave.handed_over && wave.groups > 0);
        self.course.has_changed = true;
        Ok(self.stop_skipping(now, hardware))
    }

    fn stop_skipping(&self, now: Time, hardware: &mut Hardware) -> Stage {
        let progress = hardware.chip.progress();
        match hardware.chip.finish(self.clock.cycle_at(self.hardware_time(now))) {
            Some(kernel) => Stage::Ended(kernel),
            None => Stage::Timing(Timing::new(progress)),
        }
    }

    /// Lets the time of a wave pass that was unlike its model: at the rate of the `next`, unless that is less like it.
    fn price_unlike_wave(&mut self, next: Option<&Arc<Window>>, now: Time) {
        const MARGIN: f64 = 0.02;
        let Some((counts, last)) = self.course.unpriced.take() else { return };
        let work = self.books.work(&counts);
        let next = next.filter(|next| work.mix_gap(&next.work) <= work.mix_gap(&last.work) + MARGIN);
        self.begin_pause(counts, next.cloned().unwrap_or(last), now);
    }

    fn begin_pause(&mut self, counts: Vec<u64>, model: Arc<Window>, now: Time) {
        self.pause = Some((now, now + self.clock.time(self.books.begin_stretch(counts, model))));
    }

    fn counts(&self, now: Time, hardware: &Hardware) -> Vec<u64> {
        Snapshot::take(|recorder| self.record_hardware(recorder, hardware.chip, hardware.memory, now))
            .into_counts()
    }

    /// The cycles for which the hardware has been standing still.
    fn paused_cycles(&self, now: Time) -> u64 {
        self.pause.map_or(0, |(since, until)| self.clock.next_cycle(now.min(until) - since))
    }

    fn record_hardware(&self, recorder: &mut Recorder, chip: &dyn AnyChip, memory: &MemorySystem, now: Time) {
        let time = self.hardware_time(now);
        let record = |recorder: &mut Recorder| {
            chip.record(recorder, self.clock.next_cycle(time));
            memory.record_named(recorder, time, &self.names);
        };
        recorder.record_adjusted(record, |counts| self.books.correct(counts, self.paused_cycles(now)));
    }

    /// Records the estimates for a chip and its memory system.
    pub(crate) fn record(
        &self,
        recorder: &mut Recorder,
        chip: &dyn AnyChip,
        memory: &MemorySystem,
        now: Time,
    ) {
        self.record_hardware(recorder, chip, memory, now);
        let estimated_cycles = self.books.cycles + self.paused_cycles(now);
        recorder
            .record(Group::new("gpu").part("sampling"), &Estimates { estimated_cycles, ..self.estimates });
    }
}

/// The cycles that the DRAM needs for each block of the last cache, at its peak rate.
fn block_cycles(config: &Config) -> f64 {
    let Some(main) = config.mem.main.as_ref().filter(|main| main.fixed_latency_ns.is_none()) else {
        return 0.0;
    };
    let (geometry, timing) = (main.dram.geometry(), main.dram.timing());
    let bytes =
        (geometry.burst_length * geometry.bus_bits / 8 * geometry.channels) as f64 * f64::from(main.banks);
    let bytes_per_cycle = bytes / (timing.t_burst as f64 * timing.t_ck_ns * config.frequency_mhz / 1000.0);
    config.mem.l3.as_ref().unwrap_or(&config.mem.l2).block_size.0 as f64 / bytes_per_cycle
}
