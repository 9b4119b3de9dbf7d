//! Settings of simultaneous multithreading.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_LATENCY, check_ranges};

/// How threads divide a structure's entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Partition {
    /// Each running thread has an equal part.
    Private,
    /// Any thread may take any entry.
    Shared,
}

/// How threads divide a stage's width.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StagePolicy {
    /// One thread a cycle, in turn; a thread that can do nothing passes its turn on.
    TimeSliced,
    /// One thread a cycle, in strict turn, even one that is empty.
    Barrel,
    /// All threads in one cycle, with rotating priority.
    Shared,
}

/// Which thread fetches.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FetchPolicy {
    /// One thread a cycle, in turn; a thread that cannot fetch passes its turn on.
    TimeSliced,
    /// Every thread, in every cycle.
    Shared,
    /// One thread, until it misses in the data cache, stops, or has had its quantum.
    SwitchOnEvent,
}

/// How hardware threads share a core. None of this matters with one thread.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SmtConfig {
    /// The reorder buffer: "private" (an equal part for each running thread) or "shared".
    pub rob: Partition,
    /// The issue queues: "private" or "shared".
    pub iq: Partition,
    /// The load queue: "private" or "shared".
    pub load_queue: Partition,
    /// The store queue: "private" or "shared".
    pub store_queue: Partition,
    /// The register files: "private" or "shared".
    pub registers: Partition,
    /// "time-sliced", "shared" or "switch-on-event".
    pub fetch: FetchPolicy,
    /// "time-sliced", "barrel" (strict turns, even for an empty thread) or "shared".
    pub dispatch: StagePolicy,
    /// "time-sliced", "barrel" or "shared".
    pub issue: StagePolicy,
    /// "time-sliced", "barrel" or "shared".
    pub commit: StagePolicy,
    /// With switch-on-event fetch, the most cycles for which one thread keeps others waiting.
    pub switch_quantum: u32,
    /// With switch-on-event fetch, the cycles that a switch costs.
    pub switch_latency: u32,
}

impl SmtConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        check_ranges([
            ("switch_quantum", self.switch_quantum, 1, 100 * MAX_LATENCY),
            ("switch_latency", self.switch_latency, 0, MAX_LATENCY),
        ])
    }
}
