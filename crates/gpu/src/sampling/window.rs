//! What a stretch of a launch did, and whether two are alike.

use ergscope_gpu_isa::Operation;

/// Requests matter no more than if there were one in this many instructions.
const RARE_REQUESTS: f64 = 50.0;

/// What was executed, which is known with or without timing.
#[derive(Clone, Copy, Debug)]
pub(super) struct Work {
    pub(super) groups: f64,
    /// By `Operation`.
    pub(super) mix: [f64; Operation::ALL.len()],
    pub(super) requests: f64,
}

impl Work {
    pub(super) fn instructions(&self) -> f64 {
        self.mix.iter().sum()
    }

    pub(super) fn group_instructions(&self) -> f64 {
        self.instructions() / self.groups.max(1.0)
    }

    /// By what fraction its work-groups are longer or shorter than those of `other`.
    pub(super) fn length_gap(&self, other: &Work) -> f64 {
        gap(self.group_instructions(), other.group_instructions())
    }

    /// The share of its instructions, or of its requests, by which it differs from as much of `other`.
    pub(super) fn mix_gap(&self, other: &Work) -> f64 {
        let instructions = self.instructions().max(1.0);
        let scale = instructions / other.instructions().max(1.0);
        let moved: f64 = self.mix.iter().zip(other.mix).map(|(own, other)| (own - other * scale).abs()).sum();
        let requests = (self.requests - other.requests * scale).abs();
        (moved / 2.0 / instructions).max(requests / self.requests.max(instructions / RARE_REQUESTS))
    }

    pub(super) fn add(&mut self, other: &Work) {
        (self.groups, self.requests) = (self.groups + other.groups, self.requests + other.requests);
        self.mix.iter_mut().zip(other.mix).for_each(|(sum, count)| *sum += count);
    }
}

/// Work that was timed.
#[derive(Clone, Debug)]
pub(super) struct Window {
    pub(super) work: Work,
    pub(super) cycles: u64,
    /// What each counter gained.
    pub(super) counts: Vec<u64>,
}

impl Window {
    /// The cycles that so many instructions take at its rate.
    pub(super) fn cycles_of(&self, instructions: f64) -> f64 {
        self.cycles as f64 * instructions / self.work.instructions().max(1.0)
    }

    /// By what fraction its rate differs from that of `other`.
    pub(super) fn rate_gap(&self, other: &Window) -> f64 {
        gap(self.cycles_of(1.0), other.cycles_of(1.0))
    }

    pub(super) fn add(&mut self, other: &Window) {
        self.work.add(&other.work);
        self.cycles += other.cycles;
        self.counts.iter_mut().zip(&other.counts).for_each(|(sum, count)| *sum += count);
    }
}

fn gap(a: f64, b: f64) -> f64 {
    (a - b).abs() / a.max(b).max(f64::MIN_POSITIVE)
}
