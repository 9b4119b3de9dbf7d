//! One run, through its phases: skip, warm up, measure.

mod checkpointing;
mod heat;
mod launches;
mod observing;
mod replaying;
mod sampled;
mod steering;

use std::path::Path;

use ergscope_engine::{Definition, Layout, Recorder, Snapshot, Time, Value};
use ergscope_gpu::Untimed;
use ergscope_linux::{self as linux, Kernel, Launch, LoadError};
use ergscope_machine::Machine;
use ergscope_power::{DieReport, Power};
use ergscope_profile::{self as profile, PipelineTrace, Profile, Profiler};

use crate::detailed::Detailed;
use crate::functional::Functional;
use crate::gpu_trace::GpuTrace;
use crate::meter::Meter;
use crate::observe::{Maps, Observations, Observer};
use crate::profiling::Tracing;
use crate::sampling::Sampler;
use crate::software::{Pause, Software};
use crate::{Launched, Mode, Options, platform};

/// Each program has an account in the memory system.
const MAX_PROGRAMS: usize = 256;

/// Why a run could not start.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The machine cannot be built.
    #[error(transparent)]
    Machine(#[from] ergscope_machine::Error),
    /// A program cannot be loaded.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// There are too many programs, or none.
    #[error("a run has 1 to {MAX_PROGRAMS} programs, not {0}")]
    Programs(usize),
    /// A trace cannot be read, or is not for this machine.
    #[error("{0}")]
    Trace(String),
    /// A checkpoint cannot be written or restored.
    #[error("{0}")]
    Checkpoint(String),
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The guest exited with this status.
    Exited(u8),
    /// A signal killed the guest.
    Killed {
        /// The signal's number.
        signal: u8,
        /// A sentence that names the signal and, for a crash, the address and the function.
        description: String,
    },
    /// It counted as many instructions as were asked for.
    InstructionLimit,
    /// The caller finished it early.
    Interrupted,
    /// The simulator could not go on: a deadlock, a stall or a limit.
    Failed(String),
}

/// What came of one [`Simulation::advance`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Progress {
    /// Instructions executed so far, uncounted ones included.
    pub instructions: u64,
    /// Whether a program has just given the machine a GPU. The definitions have grown, also for `interval`.
    pub grown: bool,
    /// The kernel launches that have ended since the last call, once the measurement has begun.
    pub launched: Vec<Launched>,
    /// The statistics of an interval that has just ended.
    pub interval: Option<Vec<Value>>,
    /// New warnings.
    pub warnings: Vec<String>,
    /// Whether the run has ended.
    pub finished: bool,
}

/// The results of a run.
#[derive(Debug)]
#[non_exhaustive]
pub struct Finished {
    /// How it ended.
    pub ending: Ending,
    /// What it recorded against time.
    pub observations: Observations,
    /// The statistics since the last interval ended, if anything happened since.
    pub last_interval: Option<Vec<Value>>,
    /// The statistics of the whole measurement.
    pub totals: Vec<Value>,
    /// The files of the profile.
    pub profile: Profile,
    /// In a timed run, the processor's die and then a discrete GPU's.
    pub dies: Vec<DieReport>,
}

enum Phase {
    Skip,
    Warmup,
    Measure(Meter),
}

/// Programs running on a machine.
pub struct Simulation {
    options: Options,
    software: Software,
    functional: Functional,
    /// `None` in functional mode.
    detailed: Option<Detailed>,
    /// Likewise.
    power: Option<Power>,
    /// Only in sampled mode.
    sampler: Option<Sampler>,
    layout: Layout,
    /// From the start of a detailed measurement.
    observer: Option<Observer>,
    phase: Phase,
    /// The guest's clock when the measurement began.
    origin: u64,
    /// When the caller wants control back.
    deadline: Time,
    tracing: Option<Tracing>,
    ending: Option<Ending>,
}

/// Every statistic of a sampled run on `machine`, with those of a mix's first two programs.
pub fn definitions(machine: &Machine) -> Result<Vec<Definition>, Error> {
    let kernel = Kernel::new(platform::of(machine))?;
    let options = Options { mode: Mode::Sampled, ..Options::default() };
    Ok(Simulation::of(machine, Software::new(kernel, machine, 2), options)?.definitions())
}

impl Simulation {
    /// Builds the machine and loads the programs.
    pub fn new(machine: &Machine, launches: &[Launch], options: Options) -> Result<Simulation, Error> {
        if !(1..=MAX_PROGRAMS).contains(&launches.len()) {
            return Err(Error::Programs(launches.len()));
        }
        let mut kernel = Kernel::new(platform::of(machine))?;
        for launch in launches {
            kernel.spawn(launch)?;
        }
        Simulation::of(machine, Software::new(kernel, machine, launches.len()), options)
    }

    /// Builds the machine, to replay the Accel-Sim traces that a `kernelslist.g` names. All of them are measured.
    pub fn of_gpu_trace(machine: &Machine, list: &Path, options: Options) -> Result<Simulation, Error> {
        if machine.gpu.as_ref().is_none_or(|gpu| gpu.nvidia.is_none()) {
            return Err(Error::Trace("Accel-Sim's traces need an NVIDIA GPU, such as v100 or h100".into()));
        }
        let trace = GpuTrace::open(list).map_err(Error::Trace)?;
        let software = Software::new(Kernel::new(platform::of(machine))?, machine, 1);
        let mut simulation = Simulation::of(machine, software, options)?;
        simulation.phase = Phase::Measure(simulation.start_meter());
        (simulation.software.accelerator.trace, simulation.software.limit) = (Some(trace), u64::MAX);
        if let Some(detailed) = &mut simulation.detailed {
            detailed.resume(&mut simulation.software);
        }
        Ok(simulation)
    }

    fn of(machine: &Machine, mut software: Software, options: Options) -> Result<Simulation, Error> {
        let detailed = (options.mode != Mode::Functional).then(|| Detailed::new(machine));
        software.limit = options.skip;
        software.maps = Maps::new(options.map, machine);
        let mut simulation = Simulation {
            options,
            software,
            functional: Functional::new(machine),
            detailed: detailed.transpose().map_err(|error| machine.locate(&error))?,
            power: (options.mode != Mode::Functional).then(|| heat::power_of(machine)).transpose()?,
            sampler: None,
            layout: Layout::default(),
            observer: None,
            phase: Phase::Skip,
            origin: 0,
            deadline: Time::NEVER,
            tracing: None,
            ending: None,
        };
        if machine.gpu.is_some() {
            simulation.build_gpu()?;
        }
        simulation.layout = Layout::of(|recorder| simulation.record(recorder));
        simulation.bind_sampler();
        simulation.bind_power();
        Ok(simulation.with_profile(profile::Options::default()))
    }

    /// Sets what to profile, before the run starts. Otherwise only the guest's markers are followed.
    pub fn with_profile(mut self, options: profile::Options) -> Simulation {
        let cpus = self.software.kernel.cpus();
        self.tracing = options
            .pipeline
            .clone()
            .map(|window| Tracing { trace: PipelineTrace::new(window, cpus), committed: 0 });
        if let Some(detailed) = &mut self.detailed {
            detailed.start_profiling(options.functions);
        }
        self.software.profiler = Profiler::new(options, cpus, self.detailed.is_some());
        self.software.restore_markers();
        self.software.release();
        self
    }

    /// The statistics that this run reports, in the order of every list of values.
    pub fn definitions(&self) -> Vec<Definition> {
        self.layout.definitions().collect()
    }

    /// The files that the guests have run, read or looked for, and not written.
    pub fn input_files(&self) -> Vec<std::path::PathBuf> {
        self.software.kernel.input_files()
    }

    /// What it was asked to measure.
    pub fn options(&self) -> Options {
        self.options
    }

    /// The machine, with the GPU that a program has made it take.
    pub fn machine(&self) -> &Machine {
        &self.software.accelerator.machine
    }

    /// Simulates for some milliseconds of host time.
    pub fn advance(&mut self) -> Progress {
        let mut warnings = Vec::new();
        let grown = self.software.accelerator.is_unbuilt();
        if grown && let Err(error) = self.add_gpu() {
            self.ending = Some(Ending::Failed(error.to_string()));
        }
        let counting = self.is_counting();
        if self.ending.is_none() {
            match self.run() {
                Pause::Yield => {}
                Pause::PhaseOver => self.next_phase(),
                Pause::Stuck(reason) => self.ending = Some(Ending::Failed(reason)),
            }
            if self.is_power_due() {
                self.step_power();
            }
            if let Some(outcome) =
                self.software.accelerator.trace.as_ref().and_then(|trace| trace.outcome.clone())
            {
                self.ending = Some(outcome.map_or_else(Ending::Failed, |()| Ending::Exited(0)));
            }
            if self.ending.is_some() && !matches!(self.phase, Phase::Measure(_)) {
                let executed = self.software.executed;
                warnings.push(format!(
                    "the run ended after {executed} instructions, before any was to be counted"
                ));
            }
        }
        warnings.extend(self.software.kernel.take_warnings());
        warnings.extend(self.power.iter_mut().flat_map(Power::take_warnings));
        self.charge_launches();
        self.observe();
        let due = matches!(&self.phase, Phase::Measure(meter) if meter.is_due(self.cycle()));
        let interval = if due { self.close_interval() } else { None };
        for Launched { kernel, nanos, .. } in self.software.accelerator.launched.iter().filter(|_| counting) {
            self.software.profiler.kernel(kernel, nanos[0] as f64 * 1e-9..nanos[1] as f64 * 1e-9);
        }
        let since_origin = |launch: Launched| Launched {
            nanos: launch.nanos.map(|at| at.saturating_sub(self.origin)),
            ..launch
        };
        let launched =
            self.software.accelerator.launched.drain(..).filter(|_| counting).map(since_origin).collect();
        let (instructions, finished) = (self.software.executed, self.ending.is_some());
        Progress { instructions, grown, launched, interval, warnings, finished }
    }

    fn build_gpu(&mut self) -> Result<(), Error> {
        let accelerator = &mut self.software.accelerator;
        let machine = &accelerator.machine;
        self.software.maps.follow_gpu(machine);
        accelerator.untimed = machine.gpu.as_ref().map(Untimed::new);
        let built =
            self.detailed.as_mut().map_or(Ok(()), |detailed| detailed.build_gpu(machine, self.options.mode));
        built.map_err(|error| machine.locate(&error))?;
        self.power_gpu()
    }

    /// Builds the GPU that a program has asked for in the middle of the run.
    fn add_gpu(&mut self) -> Result<(), Error> {
        self.step_power();
        let before = self.snapshot();
        let built = self.build_gpu();
        self.layout = Layout::of(|recorder| self.record(recorder));
        self.bind_power();
        let after = self.snapshot();
        if let Phase::Measure(meter) = &mut self.phase {
            meter.grow(before.clone(), &after);
        }
        self.observe_gpu([before, after]);
        built
    }

    /// Ends the run, wherever it is.
    pub fn finish(mut self) -> Finished {
        self.stop_sampling();
        self.settle_power();
        let observations = self.finish_observing();
        let last_interval = self.close_interval();
        let totals = match &self.phase {
            Phase::Measure(meter) => meter.totals(&self.layout),
            _ => self.start_meter().totals(&self.layout),
        };
        let ending = self.ending.take().unwrap_or(Ending::Interrupted);
        let dies = self.power.take().map(Power::into_dies).unwrap_or_default();
        Finished { ending, observations, last_interval, dies, profile: self.finish_profile(&totals), totals }
    }

    fn finish_profile(mut self, totals: &[Value]) -> Profile {
        if let Some(detailed) = &mut self.detailed {
            detailed.finish_profiling(&mut self.software);
        }
        let now = self.seconds();
        let statistics = self
            .layout
            .definitions()
            .zip(totals)
            .map(|(definition, value)| (definition.name, value.as_f64()));
        let mut profile = self.software.profiler.finish(now, &statistics.collect());
        match self.tracing.map(|tracing| tracing.trace.finish()) {
            Some(Some(trace)) => profile.add("pipeline.kanata", trace),
            Some(None) => {
                profile.warnings.push("the run ended before the pipeline trace was to start".into())
            }
            None => {}
        }
        profile
    }

    fn run(&mut self) -> Pause {
        let observation = self.next_observation().min(self.deadline);
        if self.software.accelerator.is_timed_alone {
            return self.run_gpu_alone(observation);
        }
        if !self.software.profiler.is_inside() {
            return self.functional.run(&mut self.software, u64::MAX);
        }
        let until = if let Phase::Measure(meter) = &self.phase { meter.boundary } else { u64::MAX };
        let step = self.power.as_ref().map_or(Time::NEVER, Power::due);
        let tracing = self.tracing.as_mut().filter(|_| matches!(self.phase, Phase::Measure(_)));
        match (&self.phase, &mut self.detailed) {
            (Phase::Skip, _) | (_, None) => self.functional.run(&mut self.software, until),
            (Phase::Measure(_), Some(detailed)) if self.sampler.is_some() => {
                let until = detailed.clock.time(until).min(step).min(observation);
                self.run_sampled(until)
            }
            (_, Some(detailed)) => detailed.run_profiled(
                &mut self.software,
                detailed.clock.time(until).min(step).min(observation),
                tracing,
            ),
        }
    }

    fn next_phase(&mut self) {
        if let Some(ending) = self.software.kernel.ending() {
            self.ending = Some(ending.clone().into());
            return;
        }
        if let Some(ending) = self.software.traces.as_ref().and_then(|traces| traces.ending()) {
            self.ending = Some(ending);
            return;
        }
        if self.software.held.is_some() {
            return self.pass_marker();
        }
        let instructions = match self.phase {
            Phase::Skip => {
                if let Some(detailed) = &mut self.detailed {
                    detailed.timeline.skip_to(self.functional.now());
                    self.power.iter_mut().for_each(|power| power.skip_to(detailed.timeline.instant()));
                }
                self.phase = Phase::Warmup;
                self.options.warmup
            }
            Phase::Warmup => {
                self.settle_power();
                self.phase = Phase::Measure(self.start_meter());
                self.origin = self
                    .detailed
                    .as_ref()
                    .map_or(self.functional.now(), |detailed| detailed.timeline.guest());
                self.software.profiler.drained(self.seconds(), true);
                self.options.max_instructions.unwrap_or(u64::MAX)
            }
            Phase::Measure(_) => {
                self.ending = Some(Ending::InstructionLimit);
                return;
            }
        };
        self.software.limit = self.software.executed.saturating_add(instructions);
        if let Some(detailed) = &mut self.detailed {
            detailed.resume(&mut self.software);
        }
    }

    /// Every cpu has drained for a marker, or at an edge of the region of interest. Outside that, the guests
    /// run functionally and nothing is counted.
    fn pass_marker(&mut self) {
        let was_inside = self.software.profiler.is_inside();
        let is_timed = !matches!(self.phase, Phase::Skip);
        if let Some(detailed) = self.detailed.as_mut().filter(|_| is_timed && !was_inside) {
            detailed.timeline.skip_to(self.functional.now());
            self.power.iter_mut().for_each(|power| power.skip_to(detailed.timeline.instant()));
        }
        self.software.profiler.drained(self.seconds(), matches!(self.phase, Phase::Measure(_)));
        let is_inside = self.software.profiler.is_inside();
        if is_inside != was_inside {
            let (snapshot, cycle) = (self.snapshot(), self.cycle());
            match &mut self.phase {
                Phase::Measure(meter) if is_inside => meter.resume(snapshot, cycle),
                Phase::Measure(meter) => meter.pause(snapshot, cycle),
                _ => {}
            }
        }
        self.software.release();
        match self.detailed.as_mut().filter(|_| is_timed) {
            Some(detailed) if is_inside => detailed.resume(&mut self.software),
            Some(detailed) => self.functional.resume(detailed.timeline.guest()),
            None => {}
        }
    }

    /// The guest's clock, where it is timed.
    fn seconds(&self) -> f64 {
        self.detailed.as_ref().map_or(0.0, |detailed| detailed.timeline.seconds())
    }

    /// The present, in the cycles that intervals are measured in.
    fn cycle(&self) -> u64 {
        self.detailed
            .as_ref()
            .map_or(self.functional.cycles, |detailed| detailed.clock.cycle_at(detailed.timeline.now))
    }

    fn start_meter(&mut self) -> Meter {
        self.power.iter_mut().for_each(Power::begin_interval);
        Meter::new(self.snapshot(), self.cycle(), self.options.interval_cycles())
    }

    fn close_interval(&mut self) -> Option<Vec<Value>> {
        let (snapshot, cycle) = (self.snapshot(), self.cycle());
        self.power.iter_mut().for_each(Power::begin_interval);
        let Phase::Measure(meter) = &mut self.phase else { return None };
        meter.close_interval(&self.layout, snapshot, cycle)
    }

    fn snapshot(&mut self) -> Snapshot {
        self.read_power();
        self.counters()
    }

    /// The GPU comes last, because it may join during the run.
    fn record(&self, recorder: &mut Recorder) {
        self.software.kernel.record(recorder);
        if self.options.mode == Mode::Sampled {
            Sampler::record(self.sampler.as_ref(), recorder);
        }
        self.power.iter().for_each(|power| power.record(recorder));
        match &self.detailed {
            Some(detailed) => detailed.record(recorder, &self.software),
            None => self.functional.record(recorder, &self.software),
        }
        self.power.iter().for_each(|power| power.record_gpu(recorder));
    }
}

impl From<linux::Ending> for Ending {
    fn from(ending: linux::Ending) -> Ending {
        match ending {
            linux::Ending::Exited(status) => Ending::Exited(status),
            linux::Ending::Killed { signal, description } => Ending::Killed { signal, description },
            linux::Ending::Failed(reason) => Ending::Failed(reason),
        }
    }
}
