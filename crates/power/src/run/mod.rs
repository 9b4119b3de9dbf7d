//! Power and heat during a run.
//!
//! They advance in steps of their own, so the intervals of the statistics change nothing. Between two steps,
//! energy is brought up to date by reading the counters, and temperatures hold.

mod chip;
mod placement;
mod statistics;

use std::collections::BTreeSet;

use chip::{Chip, Draw, Span, Supply};
use ergscope_engine::{ConfigError, Layout, Snapshot, Time};
use statistics::{GpuMeter, Ledger, Levels};

use crate::config::Start;
use crate::energy::{Part, Tally, parts_of};
use crate::governor::{Governor, Order, Reading};
use crate::{Config, Floorplan, Hardware, ThermalConfig};

/// Above this many cores the step grows, so that its share of the host's time does not.
const CORES_PER_STEP: f64 = 32.0;
/// The throttle expects at least this many watts per square metre, before it has seen more.
const LEAST_DENSITY: f64 = 3e6;
const GPU_PREFIX: &str = "gpu_";

/// A moment of a run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Instant {
    /// The hardware's time.
    pub now: Time,
    /// The nanoseconds of sleep so far that the hardware did not live through.
    pub skipped_ns: u64,
}

/// What became of a die in a run, its warm-up included.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct DieReport {
    /// Its blocks.
    pub floorplan: Floorplan,
    /// Each block's mean power.
    pub mean_w: Vec<f64>,
    /// Each block's highest temperature.
    pub peak_k: Vec<f64>,
    /// Its temperatures at the end, as a `.steady` file.
    pub last: String,
    /// Likewise the steady state of the run's mean activity, unless that runs away.
    pub workload: Option<String>,
}

/// A machine's energy, temperatures and governor.
pub struct Power {
    config: Config,
    thermal: ThermalConfig,
    /// The processor, and then a discrete GPU.
    chips: Vec<Chip>,
    /// The accounts of the processor, less an integrated GPU.
    ledger: Ledger,
    gpu: Option<GpuMeter>,
    governor: Governor,
    nominal_mhz: f64,
    /// The step in progress.
    began: Instant,
    due: Time,
    /// The highest power density so far on the processor's die.
    density: f64,
    /// Whether the move to the workload's steady state is still to come.
    probing: bool,
    levels: Levels,
    warnings: Vec<String>,
    /// The parts whose missing counters have been reported.
    reported: BTreeSet<String>,
}

impl Power {
    /// The state at the start of a run. The settings must be valid, and errors give their full paths.
    pub fn new(
        config: &Config,
        thermal: &ThermalConfig,
        cpu: Hardware,
        integrated_gpu: Option<Hardware>,
    ) -> Result<Power, ConfigError> {
        let mut parts = parts_of(&cpu, config).map_err(|error| error.within("power.cpu"))?;
        let (cores, ledger) = (0..parts.len(), Ledger::new(&parts, "cpu"));
        if let Some(gpu) = &integrated_gpu {
            parts.extend(gpu_parts(gpu, config)?);
        }
        let gpu = integrated_gpu.map(|gpu| GpuMeter::new(0, cores.end, &parts[cores.end..], gpu.mhz));
        let (mut chip, homeless) = Chip::new(parts, cores, cpu.floorplan, thermal.package, thermal)?;
        let idle_k = check_limits(&mut chip, config, thermal)?;
        let step_s = thermal.step_us / 1e6 * (cpu.units.len() as f64 / CORES_PER_STEP).max(1.0);
        let mut power = Power {
            config: config.clone(),
            thermal: thermal.clone(),
            chips: Vec::new(),
            ledger,
            gpu,
            governor: Governor::new(&config.dvfs, thermal, step_s, idle_k),
            nominal_mhz: cpu.mhz,
            began: Instant::default(),
            due: Time::ZERO,
            density: LEAST_DENSITY,
            probing: thermal.start == Start::Workload,
            levels: Levels::default(),
            warnings: Vec::new(),
            reported: BTreeSet::new(),
        };
        power.install(chip, homeless, cpu.saved.as_deref(), "thermal.start_file")?;
        power.plan(Draw::default(), 0.0);
        power.begin_interval();
        Ok(power)
    }

    /// Adds a GPU with a die of its own, just after a step. [`Power::bind`] must follow.
    pub fn add_gpu(&mut self, gpu: Hardware) -> Result<(), ConfigError> {
        let parts = gpu_parts(&gpu, &self.config)?;
        let meter = GpuMeter::new(self.chips.len(), 0, &parts, gpu.mhz);
        let (chip, homeless) =
            Chip::new(parts, 0..0, gpu.floorplan, self.thermal.gpu_package, &self.thermal)?;
        self.gpu = Some(meter);
        self.install(chip, homeless, gpu.saved.as_deref(), "thermal.gpu_start_file")
    }

    /// Gives a chip its first temperatures.
    fn install(
        &mut self,
        mut chip: Chip,
        homeless: BTreeSet<String>,
        saved: Option<&str>,
        key: &str,
    ) -> Result<(), ConfigError> {
        let supply = Supply { technology: &self.config.technology, voltage: self.governor.voltage() };
        match saved {
            Some(text) => chip.die.restore(text).map_err(|error| ConfigError::new(key, error.to_string()))?,
            None if self.thermal.start == Start::Ambient => chip.die.fill(self.thermal.ambient_k),
            None if chip.settle(0.0, supply, self.thermal.runaway_k) => {}
            None => return Err(idle_runaway(&self.thermal)),
        }
        chip.leak(supply);
        chip.note_peaks();
        self.levels.latest_w += chip.accounts.iter().map(|account| account.static_w).sum::<f64>();
        self.chips.push(chip);
        if !homeless.is_empty() {
            let names = Vec::from_iter(homeless).join(", ");
            self.warnings.push(format!(
                "the floorplan has no block for {names}, so their heat is spread over the die; see thermal.aliases"
            ));
        }
        Ok(())
    }

    /// Finds the counters in the layout of the snapshots to come. New parts count from `snapshot`.
    pub fn bind(&mut self, layout: &Layout, snapshot: &Snapshot) {
        for account in self.chips.iter_mut().flat_map(|chip| &mut chip.accounts) {
            let name = account.part.name.clone();
            if let Some(missing) = account.bind(layout, snapshot)
                && self.reported.insert(name.clone())
            {
                self.warnings.push(format!("the energy of {name} is too low: it reads {missing}, which is not a count of this machine"));
            }
        }
        self.gpu.iter_mut().for_each(|gpu| gpu.bind(layout));
    }

    /// New warnings.
    pub fn take_warnings(&mut self) -> Vec<String> {
        std::mem::take(&mut self.warnings)
    }

    /// When the step in progress ends.
    pub fn due(&self) -> Time {
        self.due
    }

    /// Whether [`Power::step`] must be called.
    pub fn is_due(&self, at: Instant) -> bool {
        at.now >= self.due || at.skipped_ns != self.began.skipped_ns
    }

    /// What the cores must do until [`Power::due`].
    pub fn order(&self) -> Order {
        self.governor.order()
    }

    /// Leaves out the time in which the guest ran without the hardware, so that it is not taken for sleep.
    pub fn skip_to(&mut self, at: Instant) {
        self.began.skipped_ns = at.skipped_ns;
    }

    /// Ends the step in progress. The hardware must have been idle for any time past [`Power::due`].
    /// Fails, with a sentence, if the heat has run away.
    pub fn step(&mut self, snapshot: &Snapshot, at: Instant) -> Result<(), String> {
        if at == self.began {
            return Ok(());
        }
        let (span, planned_s) = (self.span_to(at), (self.due - self.began.now).seconds());
        let supply = Supply { technology: &self.config.technology, voltage: self.governor.voltage() };
        if let Some(gpu) = &mut self.gpu {
            gpu.step(&self.chips, snapshot, span.awake_s + span.asleep_s);
        }
        let draws: Vec<Draw> = self
            .chips
            .iter_mut()
            .map(|chip| chip.step(snapshot, span, supply, self.thermal.runaway_k))
            .collect();
        self.levels.clock_mhz_s += self.nominal_mhz * self.order().frequency * (span.awake_s + span.asleep_s);
        // The power of a scrap of a step is noise.
        if span.awake_s > planned_s / 4.0 || self.began.now == Time::ZERO {
            self.levels.note_watts(draws.iter().map(|draw| draw.total_w).sum());
        }
        self.began = at;
        if at.now.seconds() * 1e6 >= self.thermal.probe_us {
            self.end_probe();
        }
        self.plan(draws[0], span.awake_s);
        match self.chips.iter().position(|chip| chip.peak_k > self.thermal.runaway_k) {
            None => Ok(()),
            Some(chip) => Err(format!(
                "thermal runaway: the {} passed thermal.runaway_k, {} K; give it a better cooler or a lower voltage{}",
                ["processor", "GPU"][chip],
                self.thermal.runaway_k,
                [", or set thermal.throttle_k", ""][chip],
            )),
        }
    }

    fn span_to(&self, at: Instant) -> Span {
        let awake = (at.now.min(self.due) - self.began.now).max(Time(1));
        let unseen_s = (at.skipped_ns - self.began.skipped_ns) as f64 / 1e9;
        Span {
            awake_s: awake.seconds(),
            asleep_s: (at.now - self.due).seconds() + unseen_s,
            unseen_share: unseen_s / at.now.max(Time(1)).seconds(),
        }
    }

    /// Lets the governor answer the step that ended, and sets up the next.
    fn plan(&mut self, draw: Draw, seconds: f64) {
        self.density = self.density.max(draw.density);
        let die = &self.chips[0].die;
        let reading = Reading {
            hottest_k: die.hottest(),
            watts: draw.die_w,
            seconds,
            heating_rate: die.heating_rate(self.density),
        };
        self.due = self.began.now + Time::from_nanos_f64(self.governor.decide(&reading) * 1e9);
        let supply = Supply { technology: &self.config.technology, voltage: self.governor.voltage() };
        self.chips.iter_mut().for_each(|chip| chip.leak(supply));
    }

    /// If the run is to start at the workload's steady state, goes there with the power seen so far.
    pub fn end_probe(&mut self) {
        if self.began.now == Time::ZERO || !std::mem::take(&mut self.probing) {
            return;
        }
        let supply = Supply { technology: &self.config.technology, voltage: self.governor.voltage() };
        for (index, chip) in self.chips.iter_mut().enumerate() {
            match self.thermal.throttle_k.filter(|_| index == 0) {
                Some(limit) => chip.settle_throttled(supply, limit),
                None => drop(chip.settle(1.0, supply, self.thermal.runaway_k)),
            }
            chip.note_peaks();
        }
    }

    /// Brings the statistics up to a moment within the step in progress. It changes nothing else.
    pub fn read(&mut self, snapshot: &Snapshot, at: Instant) {
        let (seconds, voltage) = ((at.now - self.began.now).seconds(), self.governor.voltage());
        if let Some(gpu) = &mut self.gpu {
            gpu.read(&self.chips, snapshot, seconds);
        }
        for account in self.chips.iter_mut().flat_map(|chip| &mut chip.accounts) {
            let pending: Tally = account.counted(snapshot, voltage) + account.standing(seconds);
            account.show(pending);
        }
        self.levels.shown_mhz_s =
            self.levels.clock_mhz_s + self.nominal_mhz * self.order().frequency * seconds;
    }

    /// Ends the run, and describes the processor's die and then a discrete GPU's.
    pub fn into_dies(self) -> Vec<DieReport> {
        const DECIMALS: usize = 4;
        let supply = Supply { technology: &self.config.technology, voltage: self.governor.voltage() };
        let report = |mut chip: Chip| {
            let last = chip.die.to_steady(DECIMALS);
            let is_steady = chip.settle(1.0, supply, self.thermal.runaway_k);
            DieReport {
                floorplan: chip.die.floorplan().clone(),
                mean_w: chip.mean_watts(),
                peak_k: chip.block_peaks_k,
                last,
                workload: is_steady.then(|| chip.die.to_steady(DECIMALS)),
            }
        };
        self.chips.into_iter().map(report).collect()
    }
}

/// A GPU's parts, under names that a processor's do not have.
fn gpu_parts(gpu: &Hardware, config: &Config) -> Result<Vec<Part>, ConfigError> {
    let mut parts = parts_of(gpu, config).map_err(|error| error.within("gpu.power"))?;
    for part in &mut parts {
        part.name.insert_str(0, GPU_PREFIX);
        part.block
            .iter_mut()
            .filter(|block| *block != crate::energy::WHOLE)
            .for_each(|block| block.insert_str(0, GPU_PREFIX));
    }
    Ok(parts)
}

/// Refuses limits that an idle processor breaks, since no freeze could meet them. Returns its hottest block's kelvin.
fn check_limits(chip: &mut Chip, config: &Config, thermal: &ThermalConfig) -> Result<f64, ConfigError> {
    /// Nearer to idle than this, the cores would hardly ever run.
    const LEAST_ROOM: f64 = 0.01;
    let dvfs = &config.dvfs;
    let voltage = dvfs.levels[dvfs.first_level().expect("the settings were checked")].voltage;
    if thermal.throttle_k.is_none() && dvfs.cap_w.is_none() {
        return Ok(thermal.ambient_k);
    } else if !chip.settle(0.0, Supply { technology: &config.technology, voltage }, thermal.runaway_k) {
        return Err(idle_runaway(thermal));
    }
    let (idle_k, idle_w) = (chip.die.hottest(), chip.static_watts().iter().sum::<f64>());
    if thermal.throttle_k.is_some_and(|limit| limit < idle_k + LEAST_ROOM) {
        let cause = format!("the idle processor is at {idle_k:.2} K already, so the cores could never run");
        return Err(ConfigError::new("thermal.throttle_k", cause));
    } else if dvfs.cap_w.is_some_and(|cap| cap < idle_w + LEAST_ROOM) {
        let cause = format!("the idle processor draws {idle_w:.2} W already, so the cores could never run");
        return Err(ConfigError::new("power.dvfs.cap_w", cause));
    }
    Ok(idle_k)
}

fn idle_runaway(thermal: &ThermalConfig) -> ConfigError {
    let cause = format!("thermal runaway: even when idle, leakage heats a die past {} K", thermal.runaway_k);
    ConfigError::new("thermal", cause)
}
