//! Settings of the micro-op or trace cache.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_LATENCY, MAX_WIDTH, check_ranges, check_table};

/// What a cache of decoded micro-ops holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UopCacheKind {
    /// There is none: everything goes through the decoders.
    None,
    /// An entry ends at a taken branch or at the end of a 64-byte line.
    MicroOp,
    /// An entry follows the predicted path across taken branches.
    Trace,
}

/// The cache of decoded micro-ops.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UopCacheConfig {
    /// "none", "micro-op" or "trace".
    pub kind: UopCacheKind,
    /// Entries in all. One is read in a cycle.
    pub entries: u32,
    /// Entries in a set.
    pub ways: u32,
    /// Slots in an entry.
    pub width: u32,
    /// The most branches in an entry.
    pub branches: u32,
    /// Cycles lost on switching from this cache to the longer path through the decoders.
    pub miss_latency: u32,
}

impl UopCacheConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        check_table(self.entries, self.ways)?;
        check_ranges([
            ("width", self.width, 1, MAX_WIDTH),
            ("branches", self.branches, 1, 16),
            ("miss_latency", self.miss_latency, 0, MAX_LATENCY),
        ])
    }
}
