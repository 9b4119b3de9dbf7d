//! The settings of one memory, and of the addresses that a memory or cache serves.

use ergscope_engine::{Bytes, ConfigError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const MAX_BANKS: u32 = 256;
const MAX_INTERLEAVE: u64 = 1 << 30;
const MAX_LATENCY_NS: f64 = 100_000.0;
const LEAST_BLOCK: u64 = 4;

/// A memory, which is also the directory of the caches above it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryConfig {
    /// Nanoseconds that every request spends in the directory and the controller, before the DRAM.
    pub controller_ns: f64,
    /// Replaces the DRAM by a memory that takes this many nanoseconds for any number of reads at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fixed_latency_ns: Option<f64>,
    /// Controllers, each with its own DRAM and place on the network.
    pub banks: u32,
    /// Consecutive bytes that go to one controller. The default is 4 KiB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interleave: Option<Bytes>,
    /// The network over which the caches above reach it. Without one, they are wired to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub network: Option<String>,
    /// The physical addresses that it serves. The default is all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub range: Option<AddressRange>,
    /// Its share of addresses that are interleaved over several named memories.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stripe: Option<Stripe>,
    /// The DRAM behind each controller.
    pub dram: ergscope_dram::Config,
}

/// Physical addresses from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AddressRange {
    /// The first address.
    pub start: Bytes,
    /// The address after the last. The default is the end of physical memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end: Option<Bytes>,
}

/// The addresses for which `address / size % count` is `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Stripe {
    /// Consecutive bytes that stay together.
    pub size: Bytes,
    /// How many take turns.
    pub count: u32,
    /// Which of them this is, from 0.
    pub index: u32,
}

impl Default for MemoryConfig {
    fn default() -> MemoryConfig {
        MemoryConfig {
            controller_ns: 0.0,
            fixed_latency_ns: None,
            banks: 1,
            interleave: None,
            network: None,
            range: None,
            stripe: None,
            dram: ergscope_dram::Config::default(),
        }
    }
}

impl MemoryConfig {
    /// A memory without DRAM, whose reads all take this long.
    pub fn fixed(latency_ns: f64) -> MemoryConfig {
        MemoryConfig { fixed_latency_ns: Some(latency_ns), ..MemoryConfig::default() }
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("controller_ns", self.controller_ns, 0.0..=MAX_LATENCY_NS)?;
        if let Some(latency) = self.fixed_latency_ns {
            ConfigError::check_range("fixed_latency_ns", latency, 0.0..=MAX_LATENCY_NS)?;
        }
        validate_placement(self.banks, self.interleave, self.range, self.stripe, LEAST_BLOCK)?;
        self.dram.validate().map_err(|error| error.within("dram"))
    }
}

/// Checks the settings that say which addresses go where. None may cut a block of `block` bytes in two.
pub(crate) fn validate_placement(
    banks: u32,
    interleave: Option<Bytes>,
    range: Option<AddressRange>,
    stripe: Option<Stripe>,
    block: u64,
) -> Result<(), ConfigError> {
    ConfigError::check_range("banks", banks, 1..=MAX_BANKS)?;
    if let Some(interleave) = interleave {
        ConfigError::check_power_of_two("interleave", interleave.0, block..=MAX_INTERLEAVE)?;
    }
    if let Some(stripe) = stripe {
        ConfigError::check_power_of_two("stripe.size", stripe.size.0, block..=MAX_INTERLEAVE)?;
        ConfigError::check_range("stripe.count", stripe.count, 1..=MAX_BANKS)?;
        ConfigError::check_range("stripe.index", stripe.index, 0..=stripe.count - 1)?;
        if banks > 1 {
            return Err(ConfigError::new("stripe", "banks are interleaved already: use one or the other"));
        }
    }
    let Some(range) = range else { return Ok(()) };
    for (key, bound) in [("range.start", Some(range.start)), ("range.end", range.end)] {
        if bound.is_some_and(|bound| bound.0 % block != 0) {
            return Err(ConfigError::new(key, format!("must be a multiple of the block size, {block}")));
        }
    }
    if range.end.is_some_and(|end| end <= range.start) {
        return Err(ConfigError::new("range.end", "must lie above the start"));
    }
    Ok(())
}
