//! Runs the guests on the machine, until they end or a limit is reached.

use std::path::PathBuf;
use std::time::Instant;

use ergscope_engine::{Clock, Time};
use ergscope_gpu::{Axis, Occupancy};
use ergscope_linux::Launch;
use ergscope_report::{Format, plot_occupancy};
use ergscope_sim::{Ending, Launched, MapOptions, Mode, Observations, Options, Simulation};

use crate::counts::Counts;
use crate::error::Error;
use crate::files::gpu::Family;
use crate::flags::Flags;
use crate::reports::spatial::Spatial;
use crate::reports::{self, Report};
use crate::setup::Setup;
use crate::{Host, output};

/// No compute unit issues more in a cycle.
const MOST_INSTRUCTIONS_PER_CYCLE: u64 = 16;

/// What a run found. The default is that of no run.
#[derive(Default)]
pub(crate) struct Outcome {
    /// Why it ended, as `SimEnd` names it.
    pub(crate) end: String,
    /// Why the simulator or a guest could not go on.
    pub(crate) failure: Option<String>,
    pub(crate) counts: Counts,
    pub(crate) observations: Observations,
    pub(crate) family: Option<Family>,
    time: Time,
    pub(crate) host_seconds: f64,
    /// Those of x86, and those of them that were fast-forwarded.
    pub(crate) instructions: u64,
    pub(crate) skipped: u64,
    pub(crate) contexts: u64,
    pub(crate) memory_bytes: u64,
}

impl Outcome {
    /// The cycles of a clock over the detailed part of the run.
    pub(crate) fn cycles(&self, mhz: u32) -> u64 {
        Clock::from_mhz(mhz.into()).next_cycle(self.time)
    }
}

/// What is followed of the GPU that the flags name.
struct Device {
    family: Family,
    clock: Clock,
    units: u64,
    max_instructions: Option<u64>,
    max_cycles: Option<u64>,
    max_kernels: Option<u64>,
    kernels: u64,
    spatial: Option<Spatial>,
    kernel_report: Report,
}

/// Runs `launches`, or with none the checkpoint.
pub(crate) fn simulate(
    flags: &Flags,
    setup: &Setup,
    launches: &[Launch],
    host: &mut dyn Host,
) -> Result<Outcome, Error> {
    let (started, options) = (Instant::now(), options(flags, setup));
    let mut device = Device::new(flags, setup)?;
    let mut simulation = start(flags, setup, launches, options)?;
    let x86_clock = Clock::from_mhz(setup.machine.cpu.frequency_mhz);
    let x86_deadline = flags.limit("x86-max-cycles").map_or(Time::NEVER, |cycles| x86_clock.time(cycles));
    let mut gpu_deadline = Time::NEVER;
    let (stop, instructions) = loop {
        let progress = simulation.advance_until(x86_deadline.min(gpu_deadline));
        progress.warnings.iter().for_each(|warning| host.warn(warning));
        let mut stop = None;
        if let Some(device) = &mut device {
            progress.launched.iter().try_for_each(|launch| device.add_kernel(launch, flags, &simulation))?;
            (stop, gpu_deadline) = device.follow(&mut simulation);
        }
        let stops = [
            (simulation.now() >= x86_deadline, "x86MaxCycles"),
            (
                flags.limit("max-time").is_some_and(|seconds| started.elapsed().as_secs() >= seconds),
                "MaxTime",
            ),
            (host.is_interrupted(), "Signal"),
        ];
        let stop = stop.or_else(|| Some(stops.iter().find(|stop| stop.0)?.1.to_string()));
        if progress.finished || stop.is_some() {
            break (stop, progress.instructions);
        }
    };
    device.map_or(Ok(()), |device| device.finish(flags, &mut simulation))?;
    let os = simulation.counts(&["os.threads".into(), "os.peak_memory".into()]);
    let saved = flags.path("x86-save-checkpoint").map(|path| simulation.save(path));
    let (definitions, time, family) = (simulation.definitions(), simulation.now(), family_of(&simulation));
    let finished = simulation.finish();
    let (end, failure) = match finished.ending {
        Ending::Exited(_) => ("ContextsFinished".into(), None),
        Ending::Killed { description, .. } => ("Signal".into(), Some(description)),
        Ending::InstructionLimit => ("x86MaxInst".into(), None),
        Ending::Interrupted => (stop.unwrap_or_default(), None),
        Ending::Failed(reason) => ("Stall".into(), Some(reason)),
    };
    let counts = Counts::new(definitions, finished.totals);
    // A core has counted the cycle in which the run ended.
    let cores =
        (0..setup.machine.cores()).map(|core| x86_clock.time(counts.get(&format!("cpu.core{core}.cycles"))));
    let time = cores.fold(time, Time::max);
    Ok(Outcome {
        end,
        failure: failure.or(saved.and_then(Result::err).map(|error| error.to_string())),
        counts,
        observations: finished.observations,
        family,
        time,
        host_seconds: started.elapsed().as_secs_f64(),
        instructions,
        skipped: options.skip.min(instructions),
        contexts: os[0],
        memory_bytes: os[1],
    })
}

/// The limit on instructions includes those that are fast-forwarded.
fn options(flags: &Flags, setup: &Setup) -> Options {
    let limit = flags.limit("x86-max-inst");
    let skip = if flags.is_detailed("x86") { setup.x86["General"].number("FastForward") } else { 0 };
    let (skip, map) = (skip.min(limit.unwrap_or(u64::MAX)), flags.counts("mem-snapshot"));
    Options {
        mode: if flags.is_any_detailed() { Mode::Detailed } else { Mode::Functional },
        skip,
        max_instructions: limit.map(|limit| limit - skip),
        map: MapOptions { period: map.first().copied(), region: map.get(1).copied() },
        ..Options::default()
    }
}

fn start(flags: &Flags, setup: &Setup, launches: &[Launch], options: Options) -> Result<Simulation, Error> {
    let simulation = match flags.path("x86-load-checkpoint") {
        Some(path) => Simulation::restore(&setup.machine, path, &Default::default(), options),
        None => Simulation::new(&setup.machine, launches, options),
    };
    let simulation = simulation.map_err(Error::new)?;
    Ok(if flags.is_detailed("x86") { simulation } else { simulation.with_untimed_cores() })
}

/// A guest may have made the machine take a GPU that no flag names.
fn family_of(simulation: &Simulation) -> Option<Family> {
    let gpu = simulation.machine().gpu.as_ref()?;
    let tables = [gpu.southern_islands.is_some(), gpu.evergreen.is_some(), gpu.nvidia.is_some()];
    Family::ALL.into_iter().zip(tables).find(|(_, is_given)| *is_given).map(|(family, _)| family)
}

impl Device {
    fn new(flags: &Flags, setup: &Setup) -> Result<Option<Device>, Error> {
        let (Some((family, file)), Some(gpu)) = (&setup.gpu, &setup.machine.gpu) else { return Ok(None) };
        let limit = |rest| flags.limit(&format!("{}-max-{rest}", family.prefix()));
        let spatial = Spatial::of(*family, file)?.filter(|_| flags.is_detailed(family.prefix()));
        spatial.iter().try_for_each(|spatial| output::check(&spatial.path))?;
        Ok(Some(Device {
            family: *family,
            clock: Clock::from_mhz(gpu.frequency_mhz),
            units: gpu.units.into(),
            max_instructions: limit("inst"),
            max_cycles: limit("cycles"),
            max_kernels: limit("kernels").or(limit("functions")),
            kernels: 0,
            spatial,
            kernel_report: Report::default(),
        }))
    }

    fn add_kernel(&mut self, launch: &Launched, flags: &Flags, simulation: &Simulation) -> Result<(), Error> {
        let number = self.kernels;
        self.kernels += 1;
        if flags.has("evg-report-kernel") {
            let counts = Counts::new(simulation.launch_definitions(), launch.statistics.iter().copied());
            reports::gpu::add_kernel(&mut self.kernel_report, number, self.family, launch, &counts);
        }
        let (Some(prefix), Some(gpu)) =
            (flags.path_for(self.family.prefix(), "calc"), &simulation.machine().gpu)
        else {
            return Ok(());
        };
        let needs = launch.needs;
        for (axis, name, label, own) in [
            (Axis::WorkItems, "work_items", "Work-items per work-group", needs.work_items),
            (Axis::Registers, "registers", "Registers per work-item", needs.registers),
            (Axis::LocalBytes, "local_mem", "Bytes of local memory per work-group", needs.local_bytes),
        ] {
            let curve =
                Occupancy::curve(gpu, needs, axis).into_iter().map(|(value, held)| (value, held.wavefronts));
            let plot = plot_occupancy(
                label,
                &Vec::from_iter(curve),
                (own, launch.occupancy.wavefronts),
                Format::Eps,
            );
            let mut path = prefix.as_os_str().to_owned();
            path.push(format!(".{number}.{name}.eps"));
            output::write(&PathBuf::from(path), plot)?;
        }
        Ok(())
    }

    /// Returns the limit that has been reached, if any, and the time at which to look again.
    fn follow(&mut self, simulation: &mut Simulation) -> (Option<String>, Time) {
        let is_counted = self.max_instructions.or(self.max_cycles).is_some() || self.spatial.is_some();
        let names = ["gpu.instructions".into(), "gpu.cycles".into()];
        let counts = if is_counted { simulation.counts(&names) } else { vec![0; 2] };
        let (instructions, cycles) = (counts[0], counts[1]);
        if let Some(spatial) = self.spatial.as_mut().filter(|spatial| cycles >= spatial.boundary) {
            spatial.close_interval(simulation.counts(&spatial.statistics), cycles);
        }
        let kernels = if self.family == Family::Fermi { "Functions" } else { "Kernels" };
        let limits = [
            ("Inst", self.max_instructions, instructions),
            ("Cycles", self.max_cycles, cycles),
            (kernels, self.max_kernels, self.kernels),
        ];
        let reached = limits.iter().find(|(_, limit, count)| limit.is_some_and(|limit| *count >= limit));
        let cycles_ahead = [
            self.max_instructions
                .map(|limit| limit.saturating_sub(instructions) / (self.units * MOST_INSTRUCTIONS_PER_CYCLE)),
            self.max_cycles.map(|limit| limit.saturating_sub(cycles)),
            self.spatial.as_ref().map(|spatial| spatial.boundary.saturating_sub(cycles)),
        ];
        // The run pauses by itself when a kernel starts.
        let ahead = cycles_ahead.into_iter().flatten().min().filter(|_| simulation.is_in_kernel());
        let cycle = |ahead: u64| self.clock.cycle_at(simulation.now()).saturating_add(ahead.max(1));
        let deadline = ahead.map_or(Time::NEVER, |ahead| self.clock.time(cycle(ahead)));
        (reached.map(|(name, ..)| format!("{}Max{name}", self.family.name())), deadline)
    }

    fn finish(self, flags: &Flags, simulation: &mut Simulation) -> Result<(), Error> {
        if let Some(mut spatial) = self.spatial {
            spatial.close_interval(simulation.counts(&spatial.statistics), 0);
            output::write(&spatial.path, spatial.text)?;
        }
        flags.path("evg-report-kernel").map_or(Ok(()), |path| output::write(path, self.kernel_report.0))
    }
}
