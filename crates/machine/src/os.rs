//! The `[os]` table.

use ergscope_engine::{Bytes, ConfigError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MEMORY_LIMITS: std::ops::RangeInclusive<Bytes> = Bytes(1 << 20)..=Bytes(1 << 40);

/// The simulated operating system.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OsConfig {
    /// How long a thread runs before one that waits gets its turn, in microseconds.
    pub quantum_us: u64,
    /// The most memory that the guest's processes may touch, together.
    pub memory_limit: Bytes,
    /// The most threads that may exist at once, over all processes.
    pub max_threads: usize,
    /// Decides the random bytes that the guest reads.
    pub seed: u64,
}

impl OsConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("quantum_us", self.quantum_us, 1..=10_000_000)?;
        ConfigError::check_range("memory_limit", self.memory_limit, MEMORY_LIMITS)?;
        ConfigError::check_range("max_threads", self.max_threads, 1..=32_768)
    }
}
