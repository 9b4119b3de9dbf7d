//! The settings of a compute unit that every family has.

use ergscope_engine::{Bytes, ConfigError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::MAX_LATENCY;

const MAX_SCHEDULERS: u32 = 16;
pub(crate) const MAX_WAVEFRONTS: u32 = 128;
const MAX_BANKS: u64 = 64;

/// The order in which a scheduler offers its wavefronts a turn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scheduling {
    /// Starting after the one that issued last.
    RoundRobin,
    /// The one that issued last, and then the oldest.
    GreedyThenOldest,
}

/// A compute unit's schedulers and registers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UnitConfig {
    /// Wavefront pools, each with its scheduler, its SIMD unit and an equal share of the registers.
    pub schedulers: u32,
    /// Which wavefront issues first: round-robin or greedy-then-oldest.
    pub scheduling: Scheduling,
    /// Wavefronts that it holds, over all pools.
    pub wavefronts: u32,
    /// Work-groups that it holds.
    pub groups: u32,
    /// Work-groups of more than one wavefront that it holds, since each needs a barrier.
    pub barriers: u32,
    /// Its vector registers of 32 bits, counting each lane's.
    pub vector_registers: u32,
    /// A work-item's vector registers are rounded up to a multiple of this.
    pub vector_granule: u32,
    /// Its scalar registers. With 0, they set no limit.
    pub scalar_registers: u32,
    /// A wavefront's scalar registers are rounded up to a multiple of this.
    pub scalar_granule: u32,
    /// Bytes of instructions that a wavefront fetches at a time.
    pub fetch_bytes: u32,
}

impl UnitConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("schedulers", self.schedulers, 1..=MAX_SCHEDULERS)?;
        ConfigError::check_range("wavefronts", self.wavefronts, self.schedulers..=MAX_WAVEFRONTS)?;
        if !self.wavefronts.is_multiple_of(self.schedulers) {
            let cause = format!("must be a multiple of the {} schedulers", self.schedulers);
            return Err(ConfigError::new("wavefronts", cause));
        }
        ConfigError::check_range("groups", self.groups, 1..=MAX_WAVEFRONTS)?;
        ConfigError::check_range("barriers", self.barriers, 1..=MAX_WAVEFRONTS)?;
        ConfigError::check_range("vector_registers", self.vector_registers, 1..=1 << 24)?;
        ConfigError::check_range("vector_granule", self.vector_granule, 1..=256)?;
        ConfigError::check_range("scalar_registers", self.scalar_registers, 0..=1 << 24)?;
        ConfigError::check_range("scalar_granule", self.scalar_granule, 1..=256)?;
        ConfigError::check_power_of_two("fetch_bytes", self.fetch_bytes.into(), 8..=4096)
    }
}

/// A compute unit's local memory, in banks of 32-bit words.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LocalConfig {
    /// Its capacity.
    pub size: Bytes,
    /// A work-group's share is rounded up to a multiple of this.
    pub granule: Bytes,
    /// Banks, each of which serves one word a cycle to any number of lanes.
    pub banks: u32,
    /// Cycles from an access's last turn at the banks to the use of its result.
    pub latency: u32,
}

impl LocalConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("size", self.size, Bytes(0)..=Bytes(16 << 20))?;
        ConfigError::check_range("granule", self.granule, Bytes(1)..=Bytes(64 << 10))?;
        ConfigError::check_power_of_two("banks", self.banks.into(), 4..=MAX_BANKS)?;
        ConfigError::check_range("latency", self.latency, 1..=MAX_LATENCY)
    }
}
