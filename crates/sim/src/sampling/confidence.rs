//! The 95% intervals of CPI and energy.
//!
//! A window misjudges the stretch that it stands for by about as much as it differs from the window before:
//! half the square of that difference estimates its variance, and is blind to slow changes of phase.

use ergscope_engine::{Counter, Gauge, Group, Layout, Reader, Recorder, Snapshot};

/// The standard deviations on either side that hold 95% of a normal distribution.
const Z95: f64 = 1.96;
/// What imperfect warming may add to or take from an estimate, as a share of it. It does not average out.
const WARMING_ALLOWANCE: f64 = 0.01;

const ERRORS: [Counter; 2] = [
    Counter {
        name: "cpi_error",
        unit: "fraction",
        meaning: "Half the 95% confidence interval of a sampled run's CPI so far, as a share of it.",
    },
    Counter {
        name: "energy_error",
        unit: "fraction",
        meaning: "Half the 95% confidence interval of its energy so far, as a share of it.",
    },
];

/// A window's cycles and joules for each instruction, and the variance of each.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sample {
    pub(super) costs: [f64; 2],
    pub(super) variances: [f64; 2],
}

impl Sample {
    pub(super) fn new(costs: [f64; 2], before: Option<Sample>) -> Sample {
        let before = before.map_or(costs, |before| before.costs);
        Sample { costs, variances: [0, 1].map(|cost| (costs[cost] - before[cost]).powi(2) / 2.0) }
    }
}

pub(super) struct Confidence {
    cycles: Reader,
    frozen_cycles: Reader,
    joules: Reader,
    static_joules: Reader,
    seconds: Reader,
    /// The unfrozen cycles and the joules: when the measurement began, and of late.
    origin: Option<[f64; 2]>,
    latest: [f64; 2],
    /// How much of them is estimated, and the variance of that.
    estimated: [f64; 2],
    variances: [f64; 2],
}

impl Confidence {
    pub(super) fn new(layout: &Layout) -> Confidence {
        let reader = |name| layout.reader(name).expect("a timed run has this statistic");
        Confidence {
            cycles: reader("cpu.cycles"),
            frozen_cycles: reader("cpu.frozen_cycles"),
            joules: reader("energy.total_j"),
            static_joules: reader("energy.static_j"),
            seconds: reader("time.seconds"),
            origin: None,
            latest: [0.0; 2],
            estimated: [0.0; 2],
            variances: [0.0; 2],
        }
    }

    /// The energy of a window that was awake for so many seconds. That of its sleep is no estimate.
    pub(super) fn joules_awake(&self, counted: &Snapshot, seconds: f64) -> f64 {
        let asleep = (1.0 - seconds / self.seconds.read(counted)).max(0.0);
        self.joules.read(counted) - asleep * self.static_joules.read(counted)
    }

    pub(super) fn follow(&mut self, snapshot: &Snapshot) {
        self.latest =
            [self.cycles.read(snapshot) - self.frozen_cycles.read(snapshot), self.joules.read(snapshot)];
    }

    /// The measurement is under way. The first call comes just after the snapshot that it began with.
    pub(super) fn start(&mut self) {
        self.origin.get_or_insert(self.latest);
    }

    /// The unfrozen cycles and the joules of the measurement so far.
    pub(super) fn totals(&self) -> [f64; 2] {
        self.origin.map_or([0.0; 2], |origin| [0, 1].map(|cost| self.latest[cost] - origin[cost]))
    }

    /// A window has stood for so many instructions.
    pub(super) fn add(&mut self, instructions: u64, sample: Sample) {
        for cost in 0..2 {
            self.estimated[cost] += instructions as f64 * sample.costs[cost];
            self.variances[cost] += (instructions as f64).powi(2) * sample.variances[cost];
        }
    }

    pub(super) fn errors(&self) -> [f64; 2] {
        let totals = self.totals();
        [0, 1].map(|cost| {
            let bias = WARMING_ALLOWANCE * self.estimated[cost];
            let error = (Z95 * Z95 * self.variances[cost] + bias * bias).sqrt();
            if totals[cost] > 0.0 { error / totals[cost] } else { 0.0 }
        })
    }
}

pub(super) fn record(errors: [f64; 2], recorder: &mut Recorder) {
    for (counter, error) in ERRORS.into_iter().zip(errors) {
        recorder.record_gauge(Group::new("sampling"), counter, Gauge::Last, error);
    }
}
