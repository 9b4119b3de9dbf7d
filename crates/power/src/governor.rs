//! Answers heat and power with a level of voltage and frequency, or with a freeze.

use crate::config::{DvfsConfig, Policy, ThermalConfig};

/// How far a block may pass the throttle's limit between two steps.
const OVERSHOOT_K: f64 = 0.2;
const SHORTEST_STEP_S: f64 = 1e-6;
/// A freeze is looked at again after this share of its length so far, so that a long one takes few steps.
const FREEZE_SHARE: f64 = 0.125;

/// What the cores must do until the next step.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Order {
    /// Their clocks, as a multiple of the nominal ones.
    pub frequency: f64,
    /// Whether they stand still.
    pub frozen: bool,
}

/// What the governor learns of the processor's die after a step.
pub(crate) struct Reading {
    pub(crate) hottest_k: f64,
    pub(crate) watts: f64,
    pub(crate) seconds: f64,
    /// The most kelvin a second that a block can be expected to gain.
    pub(crate) heating_rate: f64,
}

pub(crate) struct Governor {
    dvfs: DvfsConfig,
    hysteresis_k: f64,
    step_s: f64,
    /// The temperatures at which the cores freeze, and go on.
    throttle: Option<(f64, f64)>,
    level: usize,
    top: usize,
    too_hot: bool,
    /// The joules used beyond the cap. A step's worth can be saved up.
    debt_j: f64,
    over_budget: bool,
    frozen_s: f64,
    pub(crate) changes: u64,
    pub(crate) freezes: u64,
}

impl Governor {
    /// `idle_k` is the hottest block in the steady state of an idle machine.
    pub(crate) fn new(dvfs: &DvfsConfig, thermal: &ThermalConfig, step_s: f64, idle_k: f64) -> Governor {
        let level = dvfs.first_level().expect("the settings were checked");
        let resume = |limit: f64| limit - thermal.hysteresis_k.min((limit - idle_k) / 2.0);
        Governor {
            dvfs: dvfs.clone(),
            hysteresis_k: thermal.hysteresis_k,
            step_s,
            throttle: thermal.throttle_k.map(|limit| (limit, resume(limit))),
            level,
            top: if dvfs.governor == Policy::Turbo { dvfs.levels.len() - 1 } else { level },
            too_hot: false,
            debt_j: 0.0,
            over_budget: false,
            frozen_s: 0.0,
            changes: 0,
            freezes: 0,
        }
    }

    pub(crate) fn order(&self) -> Order {
        Order { frequency: self.dvfs.levels[self.level].frequency, frozen: self.too_hot || self.over_budget }
    }

    /// The cores' voltage, as a multiple of the nominal.
    pub(crate) fn voltage(&self) -> f64 {
        self.dvfs.levels[self.level].voltage
    }

    /// Decides on the next step, and returns its length in seconds.
    pub(crate) fn decide(&mut self, reading: &Reading) -> f64 {
        let (was_frozen, was_level) = (self.order().frozen, self.level);
        if let Some(cap) = self.dvfs.cap_w {
            self.debt_j = (self.debt_j + (reading.watts - cap) * reading.seconds).max(-cap * self.step_s);
            self.over_budget = self.debt_j > 0.0 && self.level == 0;
        }
        if let Some((limit, resume)) = self.throttle {
            self.too_hot = reading.hottest_k >= if self.too_hot { resume } else { limit };
        }
        if self.dvfs.governor != Policy::Fixed && reading.seconds > 0.0 {
            self.choose_level(reading);
        }
        self.changes += u64::from(self.level != was_level);
        self.freezes += u64::from(self.order().frozen && !was_frozen);
        self.frozen_s = if was_frozen { self.frozen_s + reading.seconds } else { 0.0 };
        self.next_step(reading)
    }

    fn choose_level(&mut self, reading: &Reading) {
        let target = if self.dvfs.governor == Policy::PowerCap { f64::INFINITY } else { self.dvfs.target_k };
        let is_within_cap = self.dvfs.cap_w.is_none_or(|cap| reading.watts < cap);
        if self.debt_j > 0.0 || reading.hottest_k > target || self.too_hot {
            self.level = self.level.saturating_sub(1);
        } else if is_within_cap && reading.hottest_k < target - self.hysteresis_k {
            self.level = self.top.min(self.level + 1);
        }
    }

    fn next_step(&self, reading: &Reading) -> f64 {
        let safe = |(limit, _): (f64, f64)| {
            ((limit - reading.hottest_k).max(0.0) + OVERSHOOT_K) / reading.heating_rate
        };
        let step = self.throttle.map_or(self.step_s, safe).clamp(SHORTEST_STEP_S, self.step_s);
        if self.order().frozen { step.max(self.frozen_s * FREEZE_SHARE) } else { step }
    }
}
