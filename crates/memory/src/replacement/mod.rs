//! Replacement policies. Each keeps one number for each line, its rank, and chooses among a full set.

mod fifo;
mod lru;
mod random;
mod srrip;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The choice of a block to evict.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Replacement {
    /// The least recently used.
    #[default]
    Lru,
    /// The one that came first.
    Fifo,
    /// Any, by a seeded draw.
    Random,
    /// Static re-reference interval prediction, which resists scans.
    Srrip,
}

/// What a replacement policy is told and asked.
pub(crate) trait Policy {
    /// A block was put in the line.
    fn insert(&mut self, rank: &mut u64);
    /// The line's block was used.
    fn touch(&mut self, rank: &mut u64);
    /// The way to evict from a full set.
    fn victim(&mut self, ranks: &mut [u64]) -> usize;
}

/// Any policy. An enum, because `touch` runs on every hit and has to be inlined.
#[derive(Clone, Debug)]
pub(crate) enum AnyPolicy {
    Lru(lru::Lru),
    Fifo(fifo::Fifo),
    Random(random::RandomChoice),
    Srrip(srrip::Srrip),
}

macro_rules! with_policy {
    ($any:expr, $policy:ident => $call:expr) => {
        match $any {
            AnyPolicy::Lru($policy) => $call,
            AnyPolicy::Fifo($policy) => $call,
            AnyPolicy::Random($policy) => $call,
            AnyPolicy::Srrip($policy) => $call,
        }
    };
}

impl AnyPolicy {
    pub(crate) fn new(replacement: Replacement, seed: u64) -> AnyPolicy {
        match replacement {
            Replacement::Lru => AnyPolicy::Lru(lru::Lru::default()),
            Replacement::Fifo => AnyPolicy::Fifo(fifo::Fifo::default()),
            Replacement::Random => AnyPolicy::Random(random::RandomChoice::new(seed)),
            Replacement::Srrip => AnyPolicy::Srrip(srrip::Srrip),
        }
    }
}

impl Policy for AnyPolicy {
    #[inline]
    fn insert(&mut self, rank: &mut u64) {
        with_policy!(self, policy => policy.insert(rank))
    }

    #[inline(always)]
    fn touch(&mut self, rank: &mut u64) {
        // One test instead of a jump table, for the policy that nearly every first level has.
        if let AnyPolicy::Lru(lru) = self {
            return lru.touch(rank);
        }
        self.touch_any(rank);
    }

    #[inline]
    fn victim(&mut self, ranks: &mut [u64]) -> usize {
        with_policy!(self, policy => policy.victim(ranks))
    }
}

impl AnyPolicy {
    #[inline(never)]
    fn touch_any(&mut self, rank: &mut u64) {
        with_policy!(self, policy => policy.touch(rank))
    }
}

/// The way of the lowest rank.
#[inline]
pub(crate) fn lowest(ranks: &[u64]) -> usize {
    let (mut best, mut least) = (0, u64::MAX);
    for (way, &rank) in ranks.iter().enumerate() {
        best = std::hint::select_unpredictable(rank < least, way, best);
        least = least.min(rank);
    }
    best
}
