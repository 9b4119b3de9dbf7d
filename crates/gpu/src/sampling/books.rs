//! The counters of a sampled GPU: what its hardware has counted, and the estimates on top of that.
//!
//! Skipped work executes in an instant. What it counted is held back, and then released evenly over the stretch of
//! time that it is estimated to take, together with the timed counters of a window, scaled to that stretch.

use std::sync::Arc;

use ergscope_engine::Layout;
use ergscope_gpu_isa::Operation;

use super::window::{Window, Work};
use crate::counters::STALLS;
use crate::{Config, Untimed};

/// What skipped work-groups count exactly, beside all that an untimed GPU counts.
const REQUESTS: [&str; 3] =
    ["gpu.memory.lane_accesses", "gpu.memory.transactions", "gpu.memory.scalar_transactions"];

/// Counters that are the sums of their neighbours, in an order in which they can be worked out. Rounding each for
/// itself would leave them a few apart.
const SUMS: [(&str, &str); 7] = [
    ("hits", "read_hits write_hits"),
    ("misses", "read_misses write_misses"),
    ("accesses", "hits misses"),
    ("accesses", "reads writes"),
    ("total_pj", "activate_pj read_pj write_pj refresh_pj standby_pj"),
    ("bundles", "bundles_of_1 bundles_of_2 bundles_of_3 bundles_of_4 bundles_of_5"),
    (
        "instructions",
        "classes.vector classes.scalar classes.scalar_memory classes.branch classes.local classes.vector_memory \
         classes.internal",
    ),
];

/// Time that passes for skipped work.
struct Stretch {
    /// What that work counted.
    exact: Vec<u64>,
    model: Arc<Window>,
    cycles: u64,
}

pub(super) struct Books {
    layout: Layout,
    is_exact: Vec<bool>,
    /// The place of each sum, and those of its terms.
    sums: Vec<(usize, Vec<usize>)>,
    /// What to add to the hardware's counts. It wraps around while work is held back.
    corrections: Vec<u64>,
    stretch: Option<Stretch>,
    /// The cycles of the stretches that are over.
    pub(super) cycles: u64,
}

impl Books {
    /// `layout` is that of the hardware's counts.
    pub(super) fn new(config: &Config, layout: Layout, places: usize) -> Books {
        let mut is_exact = vec![false; places];
        let untimed = Untimed::new(config).launch_definitions();
        for name in untimed.iter().map(|it| it.name.as_str()).chain(REQUESTS) {
            layout.places(name).iter().for_each(|&place| is_exact[place] = true);
        }
        let stalls: String = STALLS.iter().map(|stall| format!("stalls.{} ", stall.name)).collect();
        let totals: Vec<String> = layout.definitions().filter(|it| !it.per_unit).map(|it| it.name).collect();
        let mut sums = Vec::new();
        for (sum, terms) in SUMS.into_iter().chain([("wavefront_cycles", stalls.as_str())]) {
            for prefix in totals.iter().filter_map(|name| name.strip_suffix(sum)) {
                let of = |name| layout.places(&format!("{prefix}{name}"));
                let terms: Vec<&[usize]> = terms.split_whitespace().map(of).collect();
                if terms.iter().all(|term| term.len() == of(sum).len()) {
                    let instances = of(sum).iter().enumerate();
                    sums.extend(
                        instances.map(|(n, &place)| (place, terms.iter().map(|term| term[n]).collect())),
                    );
                }
            }
        }
        Books { layout, is_exact, sums, corrections: vec![0; places], stretch: None, cycles: 0 }
    }

    fn total(&self, name: &str, counts: &[u64]) -> u64 {
        self.layout.places(name).iter().map(|&place| counts[place]).sum()
    }

    pub(super) fn work(&self, counts: &[u64]) -> Work {
        let total = |name: &str| self.total(name, counts) as f64;
        Work {
            groups: total("gpu.groups_mapped"),
            mix: std::array::from_fn(|n| total(&format!("gpu.operations.{}", Operation::ALL[n].name()))),
            requests: total("gpu.memory.transactions"),
        }
    }

    /// What happened between two readings of the counts.
    pub(super) fn window(&self, start: &[u64], end: &[u64]) -> Window {
        let counts = gained(start, end);
        Window { work: self.work(&counts), cycles: self.total("gpu.cycles", &counts), counts }
    }

    /// Hides what the hardware counted in an instant of skipping, and returns it.
    pub(super) fn hold_back(&mut self, before: &[u64], after: &[u64]) -> Vec<u64> {
        let counts = gained(before, after);
        self.corrections.iter_mut().zip(&counts).for_each(|(sum, &count)| *sum = sum.wrapping_sub(count));
        counts
    }

    /// Begins the stretch of work that was held back, at the rate of `model`. Returns its cycles.
    pub(super) fn begin_stretch(&mut self, exact: Vec<u64>, model: Arc<Window>) -> u64 {
        let cycles = (model.cycles_of(self.work(&exact).instructions()).round() as u64).max(1);
        self.stretch = Some(Stretch { exact, model, cycles });
        cycles
    }

    pub(super) fn end_stretch(&mut self) {
        if let Some(stretch) = self.stretch.take() {
            let released = self.released(&stretch, stretch.cycles);
            add(&mut self.corrections, &released);
            self.cycles += stretch.cycles;
        }
    }

    /// Turns the hardware's counts into the estimates, so many cycles into any stretch.
    pub(super) fn correct(&self, counts: &mut [u64], elapsed: u64) {
        add(counts, &self.corrections);
        if let Some(stretch) = self.stretch.as_ref().filter(|_| elapsed > 0) {
            add(counts, &self.released(stretch, elapsed));
        }
    }

    fn released(&self, Stretch { exact, model, cycles }: &Stretch, elapsed: u64) -> Vec<u64> {
        // Scaling from the first estimated cycle on carries each count's fraction from one stretch into the next.
        let scaled = |count, cycles| share(count, cycles, model.cycles.max(1));
        let release = |(place, &is_exact): (usize, &bool)| match (is_exact, model.counts[place]) {
            (true, _) => share(exact[place], elapsed, *cycles),
            (false, 0) => 0,
            (false, count) => scaled(count, self.cycles + elapsed).wrapping_sub(scaled(count, self.cycles)),
        };
        let mut counts: Vec<u64> = self.is_exact.iter().enumerate().map(release).collect();
        for (sum, terms) in &self.sums {
            counts[*sum] = terms.iter().map(|&term| counts[term]).sum();
        }
        let units = self.layout.places("gpu.active_cycles").len() as u64;
        let idle = (units * elapsed).saturating_sub(self.total("gpu.active_cycles", &counts));
        counts[self.layout.places("gpu.idle_unit_cycles")[0]] = idle;
        counts
    }
}

fn gained(start: &[u64], end: &[u64]) -> Vec<u64> {
    end.iter().zip(start).map(|(end, start)| end - start).collect()
}

fn add(sums: &mut [u64], counts: &[u64]) {
    sums.iter_mut().zip(counts).for_each(|(sum, &count)| *sum = sum.wrapping_add(count));
}

/// `count * part / whole`, rounded down.
fn share(count: u64, part: u64, whole: u64) -> u64 {
    match count.checked_mul(part) {
        Some(product) => product / whole,
        None => (u128::from(count) * u128::from(part) / u128::from(whole)) as u64,
    }
}
