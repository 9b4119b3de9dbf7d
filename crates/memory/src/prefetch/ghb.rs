//! A global history buffer, localised by instruction (Nesbit and Smith, HPCA 2004).

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_DEGREE, MAX_ENTRIES, Prefetcher, Trigger, slot_of};

/// How many of an instruction's steps are searched.
const MAX_STEPS: usize = 32;

/// What a global history buffer looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Correlation {
    /// The latest steps are all the same.
    ConstantStride,
    /// The latest steps have occurred before, in the same order.
    Delta,
}

/// A global history buffer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct GhbConfig {
    /// Misses that it remembers.
    pub history: u32,
    /// Instructions in its index table.
    pub entries: u32,
    /// What it looks for: constant-stride or delta.
    pub correlation: Correlation,
    /// Steps that must match.
    pub depth: u32,
    /// Blocks to fetch after a match.
    pub degree: u32,
}

impl Default for GhbConfig {
    fn default() -> GhbConfig {
        GhbConfig { history: 256, entries: 64, correlation: Correlation::Delta, depth: 2, degree: 4 }
    }
}

impl GhbConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("history", self.history, 1..=MAX_ENTRIES)?;
        ConfigError::check_range("entries", self.entries, 1..=MAX_ENTRIES)?;
        ConfigError::check_range("depth", self.depth, 1..=MAX_STEPS as u32 / 2)?;
        ConfigError::check_range("degree", self.degree, 1..=MAX_DEGREE)
    }

    pub(super) fn build(&self) -> Box<dyn Prefetcher> {
        Box::new(Ghb {
            config: self.clone(),
            index: vec![(0, 0); self.entries as usize],
            history: vec![(0, 0); self.history as usize],
            misses: 0,
            steps: Vec::new(),
        })
    }
}

/// Misses are numbered from 1, so that a link to one that has been overwritten is seen to be stale.
#[derive(Debug)]
struct Ghb {
    config: GhbConfig,
    /// An instruction and the number of its latest miss.
    index: Vec<(u64, u64)>,
    /// A ring of blocks, each with the number of the same instruction's previous miss.
    history: Vec<(i64, u64)>,
    misses: u64,
    /// The current instruction's steps, the latest first.
    steps: Vec<i64>,
}

impl Ghb {
    fn collect_steps(&mut self, mut block: i64, mut previous: u64) {
        let length = self.history.len() as u64;
        self.steps.clear();
        while previous != 0 && previous + length > self.misses && self.steps.len() < MAX_STEPS {
            let (earlier, link) = self.history[(previous % length) as usize];
            self.steps.push(block - earlier);
            (block, previous) = (earlier, link);
        }
    }

    /// The number of steps after which the pattern repeats.
    fn period(&self) -> Option<usize> {
        let latest = self.steps.get(..self.config.depth as usize)?;
        match self.config.correlation {
            Correlation::ConstantStride => latest.iter().all(|&step| step == latest[0]).then_some(1),
            Correlation::Delta => {
                self.steps[1..].windows(latest.len()).position(|earlier| earlier == latest).map(|at| at + 1)
            }
        }
    }
}

impl Prefetcher for Ghb {
    fn observe(&mut self, Trigger { pc, mut block, .. }: Trigger, wanted: &mut Vec<i64>) {
        self.misses += 1;
        let slot = slot_of(pc, self.index.len());
        let (owner, latest) = std::mem::replace(&mut self.index[slot], (pc, self.misses));
        let previous = if owner == pc { latest } else { 0 };
        let place = (self.misses % self.history.len() as u64) as usize;
        self.history[place] = (block, previous);
        self.collect_steps(block, previous);
        let Some(period) = self.period() else { return };
        for step in self.steps[..period].iter().rev().cycle().take(self.config.degree as usize) {
            block += step;
            wanted.push(block);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::wanted_after;
    use super::*;

    #[test]
    fn delta_correlation_replays_a_pattern_that_has_no_constant_stride() {
        let blocks = [0, 1, 3, 8, 9, 11];
        assert_eq!(wanted_after(&mut *GhbConfig::default().build(), &blocks), [16, 17, 19, 24]);
        let constant = GhbConfig { correlation: Correlation::ConstantStride, ..GhbConfig::default() };
        assert!(wanted_after(&mut *constant.build(), &blocks).is_empty());
        assert_eq!(wanted_after(&mut *constant.build(), &[0, 3, 6]), [9, 12, 15, 18]);
    }

    #[test]
    fn overwritten_history_is_forgotten() {
        let short = GhbConfig { history: 5, ..GhbConfig::default() };
        assert!(wanted_after(&mut *short.build(), &[0, 1, 3, 8, 9, 11]).is_empty());
    }
}
