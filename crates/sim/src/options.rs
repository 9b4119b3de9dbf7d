//! What to measure in a run.

use crate::MapOptions;

/// How closely to simulate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    /// Every cycle of every core.
    #[default]
    Detailed,
    /// Only what the programs do. The guest's clock moves by one cycle for each instruction.
    Functional,
    /// Every cycle of short windows, from which the rest is estimated.
    Sampled,
}

/// What to measure. Instructions are counted over all threads.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// How closely to simulate.
    pub mode: Mode,
    /// Instructions to run first, functionally and uncounted.
    pub skip: u64,
    /// Instructions to run next, in `mode` but uncounted.
    pub warmup: u64,
    /// The most instructions to count.
    pub max_instructions: Option<u64>,
    /// The length of an interval, in cycles of the first core.
    pub interval: Option<u64>,
    /// The cells of the maps of loads and stores.
    pub map: MapOptions,
}

impl Options {
    pub(crate) fn interval_cycles(&self) -> u64 {
        let default = match self.mode {
            Mode::Detailed => 1_000_000,
            Mode::Sampled | Mode::Functional => 10_000_000,
        };
        self.interval.unwrap_or(default).max(1)
    }
}
