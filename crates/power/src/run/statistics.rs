//! The statistics of energy, power, area, temperature and the governor.

use std::collections::BTreeMap;
use std::ops::Range;

use ergscope_engine::{Counter, Derived, Gauge, Group, Layout, Reader, Recorder, Snapshot, counters};

use super::Power;
use super::chip::Chip;
use crate::energy::{Account, Part};

/// Energies are counted in steps of this, which leaves room for years of a machine's power.
const NANO: f64 = 1e-9;

macro_rules! declare {
    ($($constant:ident: $name:literal, $unit:literal, $meaning:literal;)*) => {
        $(const $constant: Counter = Counter { name: $name, unit: $unit, meaning: $meaning };)*
    };
}

declare! {
    TOTAL: "total_j", "J", "All energy: dynamic and static, on the dies and off them.";
    DYNAMIC: "dynamic_j", "J", "The energy of events.";
    STATIC: "static_j", "J", "The energy of leakage and of constant loads.";
    DELAY: "delay_js", "J s", "Energy times time.";
    EVENTS: "events", "events", "The events that a part's energy is charged for.";
    AVERAGE: "average_w", "W", "The mean power of the whole machine.";
    PEAK_POWER: "peak_w", "W", "Its highest power in one thermal step.";
    AREA: "mm2", "mm^2", "The area of a part, over all units.";
    CHIP_AREA: "mm2", "mm^2", "The area of all the parts of the processor or the GPU.";
    START: "start_k", "K", "The hottest block at the start.";
    PEAK: "peak_k", "K", "The hottest block at any time.";
    END: "end_k", "K", "The temperature at the end: of one block, or of the hottest.";
    MEGACYCLES: "megacycles", "Mcycles", "The first core's clock, summed over time.";
    CLOCK: "frequency_mhz", "MHz", "The first core's clock at the end.";
    MEAN_CLOCK: "mean_mhz", "MHz", "The first core's mean clock, whether or not it ran.";
    GPU_BUSY: "busy_j", "J", "The GPU's energy during gpu.cycles.";
    GPU_SECONDS: "busy_seconds", "s", "The time of gpu.cycles.";
    GPU_AVERAGE: "average_w", "W", "The GPU's mean power during gpu.cycles.";
}

counters! {
    struct Changes {
        /// Changes of voltage and frequency.
        changes: "events",
        /// Times that the cores froze.
        freezes: "events",
    }
}

/// What the statistics say of the machine as a whole.
#[derive(Default)]
pub(super) struct Levels {
    start_k: f64,
    pub(super) latest_w: f64,
    peak_w: f64,
    /// The clock summed over time: up to the last step, and up to the last reading.
    pub(super) clock_mhz_s: f64,
    pub(super) shown_mhz_s: f64,
}

impl Levels {
    pub(super) fn note_watts(&mut self, watts: f64) {
        (self.latest_w, self.peak_w) = (watts, self.peak_w.max(watts));
    }
}

/// A GPU's energy while it runs kernels.
pub(super) struct GpuMeter {
    /// The GPU's accounts are those of this chip, from `first` on.
    chip: usize,
    first: usize,
    ledger: Ledger,
    cycle_s: f64,
    cycles: Option<Reader>,
    /// Its cycles and their joules: up to the last step, and up to the last reading.
    used: (f64, f64),
    shown: (f64, f64),
}

impl GpuMeter {
    pub(super) fn new(chip: usize, first: usize, parts: &[Part], mhz: f64) -> GpuMeter {
        GpuMeter {
            chip,
            first,
            ledger: Ledger::new(parts, "gpu"),
            cycle_s: 1.0 / (mhz * 1e6),
            cycles: None,
            used: (0.0, 0.0),
            shown: (0.0, 0.0),
        }
    }

    pub(super) fn bind(&mut self, layout: &Layout) {
        self.cycles = layout.reader("gpu.cycles");
    }

    fn accounts<'a>(&self, chips: &'a [Chip]) -> &'a [Account] {
        &chips[self.chip].accounts[self.first..]
    }

    /// `used`, after so many seconds of the step in progress.
    fn after(&self, chips: &[Chip], snapshot: &Snapshot, seconds: f64) -> (f64, f64) {
        let cycles = self.cycles.as_ref().map_or(0.0, |cycles| cycles.read(snapshot));
        let busy_s = (cycles - self.used.0) * self.cycle_s;
        if busy_s == 0.0 {
            return self.used;
        }
        let joules = |account: &Account| {
            let share = if account.part.background { busy_s / seconds.max(busy_s) } else { 1.0 };
            account.counted(snapshot, 1.0).joules() * share + account.static_w * busy_s
        };
        (cycles, self.used.1 + self.accounts(chips).iter().map(joules).sum::<f64>())
    }

    pub(super) fn step(&mut self, chips: &[Chip], snapshot: &Snapshot, seconds: f64) {
        self.used = self.after(chips, snapshot, seconds);
    }

    pub(super) fn read(&mut self, chips: &[Chip], snapshot: &Snapshot, seconds: f64) {
        let (cycles, joules) = self.after(chips, snapshot, seconds);
        self.shown = (cycles, joules.max(self.shown.1));
    }
}

impl Power {
    /// Starts the levels afresh, for a new interval of the statistics.
    pub fn begin_interval(&mut self) {
        self.chips.iter_mut().for_each(|chip| chip.peak_k = chip.die.hottest());
        self.levels.start_k = self.hottest();
        self.levels.peak_w = self.levels.latest_w;
    }

    fn hottest(&self) -> f64 {
        self.chips.iter().map(|chip| chip.die.hottest()).fold(0.0, f64::max)
    }

    /// Records the statistics of the machine and its processor, as of the last [`Power::read`].
    pub fn record(&self, recorder: &mut Recorder) {
        let [energy, power, thermal, dvfs] = ["energy", "power", "thermal", "dvfs"].map(Group::new);
        let accounts = &self.chips[0].accounts;
        let end = self.gpu.as_ref().filter(|gpu| gpu.chip == 0).map_or(accounts.len(), |gpu| gpu.first);
        self.ledger.record(recorder, &accounts[..end]);
        recorder.derive(energy, DELAY, Derived::Product("energy.total_j", "time.seconds"));
        recorder.derive(power, AVERAGE, Derived::Quotient("energy.total_j", "time.seconds"));
        recorder.record_gauge(power, PEAK_POWER, Gauge::Peak, self.levels.peak_w);

        let peak_k = self.chips.iter().map(|chip| chip.peak_k).fold(0.0, f64::max);
        recorder.record_gauge(thermal, START, Gauge::First, self.levels.start_k);
        recorder.record_gauge(thermal, PEAK, Gauge::Peak, peak_k);
        recorder.record_gauge(thermal, END, Gauge::Last, self.hottest());
        record_die(recorder, &self.chips[0], "thermal.cpu");

        recorder.record(dvfs, &Changes { changes: self.governor.changes, freezes: self.governor.freezes });
        recorder.record_scaled(dvfs, MEGACYCLES, (self.levels.shown_mhz_s * 1e6) as u64, 1e-6);
        recorder.record_gauge(dvfs, CLOCK, Gauge::Last, self.nominal_mhz * self.order().frequency);
        recorder.derive(dvfs, MEAN_CLOCK, Derived::Quotient("dvfs.megacycles", "time.seconds"));
    }

    /// Records the statistics of the GPU, if there is one. They come apart so that they can come last.
    pub fn record_gpu(&self, recorder: &mut Recorder) {
        let Some(gpu) = &self.gpu else { return };
        gpu.ledger.record(recorder, gpu.accounts(&self.chips));
        let (energy, power) = (Group::new("gpu.energy"), Group::new("gpu.power"));
        recorder.record_scaled(energy, GPU_BUSY, (gpu.shown.1 / NANO) as u64, NANO);
        recorder.record_scaled(power, GPU_SECONDS, gpu.shown.0 as u64, gpu.cycle_s);
        recorder.derive(power, GPU_AVERAGE, Derived::Quotient("gpu.energy.busy_j", "gpu.power.busy_seconds"));
        if gpu.chip > 0 {
            record_die(recorder, &self.chips[gpu.chip], "thermal.gpu");
        }
    }
}

/// The accounts of a processor or a GPU, grouped once so that a snapshot compares no names.
pub(super) struct Ledger {
    chip: &'static str,
    /// Each part's name, its accounts in all units, and their area.
    parts: Vec<(String, Vec<usize>, f64)>,
    /// Each unit's name and accounts.
    units: Vec<(String, Range<usize>)>,
}

impl Ledger {
    pub(super) fn new(parts: &[Part], chip: &'static str) -> Ledger {
        let mut by_name = BTreeMap::<&str, (Vec<usize>, f64)>::new();
        for (place, part) in parts.iter().enumerate() {
            let (places, mm2) = by_name.entry(&part.name).or_default();
            places.push(place);
            *mm2 += part.mm2;
        }
        let mut end = 0;
        let units = parts.chunk_by(|a, b| a.unit == b.unit).map(|same| {
            end += same.len();
            (format!("{chip}.{}", same[0].unit.as_deref().unwrap_or("shared")), end - same.len()..end)
        });
        let units = units.collect();
        let parts = by_name.into_iter().map(|(name, (places, mm2))| (name.into(), places, mm2)).collect();
        Ledger { chip, parts, units }
    }

    /// Every sum is of the same whole nanojoules, so the parts and the units add up to the total.
    fn record(&self, recorder: &mut Recorder, accounts: &[Account]) {
        let counts: Vec<[u64; 3]> = accounts.iter().map(counts_of).collect();
        for (name, places, mm2) in &self.parts {
            let [dynamic, standing, events] = [0, 1, 2]
                .map(|kind| places.iter().map(|&place| counts[place][kind]).fold(0, u64::saturating_add));
            for group in [Group::new("energy.parts").part(name), Group::new("energy")] {
                recorder.record_scaled(group, DYNAMIC, dynamic, NANO);
                recorder.record_scaled(group, STATIC, standing, NANO);
            }
            recorder.record_table(Group::new("activity").part(name), &[EVENTS], &[events]);
            if *mm2 > 0.0 {
                recorder.record_gauge(Group::new("area.parts").part(name), AREA, Gauge::Last, *mm2);
            }
        }
        let mm2 = self.parts.iter().map(|(.., mm2)| mm2).sum();
        recorder.record_gauge(Group::new("area").part(self.chip), CHIP_AREA, Gauge::Last, mm2);
        for (name, places) in &self.units {
            let joules =
                counts[places.clone()].iter().flat_map(|&[dynamic, standing, _]| [dynamic, standing]);
            recorder.record_scaled(
                Group::new("energy").unit(name),
                TOTAL,
                joules.fold(0, u64::saturating_add),
                NANO,
            );
        }
    }
}

fn counts_of(account: &Account) -> [u64; 3] {
    let shown = account.shown;
    [shown.dynamic_j / NANO, shown.static_j / NANO, shown.events].map(|count| count as u64)
}

fn record_die(recorder: &mut Recorder, chip: &Chip, component: &str) {
    recorder.record_gauge(Group::new(component), PEAK, Gauge::Peak, chip.peak_k);
    for (block, kelvin) in chip.die.floorplan().blocks().iter().zip(chip.die.temperatures()) {
        // Rounded, since every interval has a column for each block.
        recorder.record_gauge(
            Group::new(component).unit(&block.name),
            END,
            Gauge::Last,
            (kelvin * 1e3).round() / 1e3,
        );
    }
}
