//! What one window says of one core's crew, and how much it has stood for.

use ergscope_profile::{Digest, Profiler, Skipped};

use super::confidence::Sample;
use super::estimates::Estimates;
use super::places::Places;
use super::schedule::Plan;

/// One hardware thread's part of a model.
pub(super) struct Lane {
    /// Zero if it was idle.
    pub(super) ipc: f64,
    pub(super) digest: Digest,
    /// Its instructions in gaps.
    pub(super) skipped: u64,
}

/// A core's time in gaps.
#[derive(Clone, Copy, Default)]
struct Spent {
    /// Frozen ones are not among them.
    cycles: f64,
    frozen_cycles: f64,
    seconds: f64,
}

pub(super) struct Model {
    core: usize,
    /// Each place that counted anything, and its count for each cycle.
    rates: Vec<(usize, f64)>,
    pub(super) lanes: Vec<Lane>,
    pub(super) plan: Plan,
    pub(super) sample: Sample,
    /// In all, and as far as the estimates have heard.
    spent: Spent,
    flushed: Spent,
}

impl Model {
    pub(super) fn new(
        core: usize,
        rates: Vec<(usize, f64)>,
        lanes: Vec<Lane>,
        plan: Plan,
        sample: Sample,
    ) -> Model {
        Model { core, rates, lanes, plan, sample, spent: Spent::default(), flushed: Spent::default() }
    }

    /// The instructions that it has stood for.
    pub(super) fn skipped(&self) -> u64 {
        self.lanes.iter().map(|lane| lane.skipped).sum()
    }

    /// Those that it may yet stand for.
    pub(super) fn left(&self) -> u64 {
        self.plan.instructions.saturating_sub(self.skipped())
    }

    pub(super) fn ipc(&self) -> f64 {
        self.lanes.iter().map(|lane| lane.ipc).sum()
    }

    /// The core has spent some cycles in a gap.
    pub(super) fn spend(&mut self, cycles: f64, seconds: f64, is_frozen: bool) {
        *if is_frozen { &mut self.spent.frozen_cycles } else { &mut self.spent.cycles } += cycles;
        self.spent.seconds += seconds;
    }

    /// Adds what the cycles since the last call would have counted.
    pub(super) fn flush(&mut self, places: &Places, estimates: &mut Estimates) {
        let before = std::mem::replace(&mut self.flushed, self.spent);
        let (cycles, frozen) =
            (self.spent.cycles - before.cycles, self.spent.frozen_cycles - before.frozen_cycles);
        if cycles + frozen == 0.0 {
            return;
        }
        for &(place, rate) in &self.rates {
            estimates.add(place, rate * if places.counts_frozen[place] { cycles + frozen } else { cycles });
        }
        let core = &places.cores[self.core];
        estimates.add(core.frozen_cycles, frozen);
        estimates.add(core.frozen_slots, frozen * f64::from(core.width));
    }

    /// Charges the functions of the window with all that it has stood for.
    pub(super) fn charge_profile(&self, places: &Places, profiler: &mut Profiler) {
        let core = &places.cores[self.core];
        let Spent { cycles, frozen_cycles, seconds } = self.spent;
        let running = core.cpus.clone().zip(&self.lanes).filter(|(_, lane)| lane.ipc > 0.0 && seconds > 0.0);
        let share = 1.0 / running.clone().count() as f64;
        for (cpu, lane) in running {
            let (cycles, frozen_cycles) = ((cycles + frozen_cycles) * share, frozen_cycles * share);
            let skipped =
                Skipped { instructions: lane.skipped, cycles, frozen_cycles, seconds, width: core.width };
            profiler.extrapolate(cpu, &lane.digest, skipped);
        }
    }
}
