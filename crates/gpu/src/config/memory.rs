//! The settings of a GPU's way to memory.

use std::collections::BTreeMap;

use ergscope_engine::{Bytes, ConfigError};
use ergscope_memory::{self as memory, CacheConfig};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How the first-level caches take writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Stores {
    /// Stores and atomics go to `l2`, and leave other units' copies alone. Each kernel starts with empty first levels.
    WriteThrough,
    /// As a CPU's do: they take the block from every other cache, and keep it.
    Coherent,
    /// Stores stay in the first level, and leave other copies alone. Atomics take the block from every other cache.
    NonCoherent,
}

/// The caches of the machine's `[mem.caches]` at which a compute unit's accesses enter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UnitEntry {
    /// The cache of its vector accesses.
    pub vector: String,
    /// The cache of its scalar loads.
    pub scalar: String,
}

/// A GPU's caches, networks and memory. `shared_by` counts compute units.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct MemoryConfig {
    /// The memory that programs may allocate.
    pub size: Bytes,
    /// How the first level takes writes: write-through, coherent or non-coherent.
    pub stores: Stores,
    /// Neighbouring lanes whose addresses a unit merges into blocks, in one cycle.
    pub coalesce_lanes: u32,
    /// Blocks that a unit can have on their way through to `l2`.
    pub write_buffer: u32,
    /// The instruction cache.
    pub l1i: CacheConfig,
    /// The cache of scalar loads: arguments and constants.
    pub constant: CacheConfig,
    /// The first-level cache of vector accesses.
    pub l1d: CacheConfig,
    /// The second-level cache. Without `main`, its `below` names a cache or memory of the CPU.
    pub l2: CacheConfig,
    /// A cache behind `l2`, which `shared_by` may then divide among groups of units.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub l3: Option<CacheConfig>,
    /// The GPU's own memory. Without it, the GPU shares the CPU's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub main: Option<memory::MemoryConfig>,
    /// For each compute unit, first levels in the machine's own graph of caches. They replace `l1d` and `constant`,
    /// so that only fetches pass through `l2`, and copies touch no cache.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<UnitEntry>,
    /// Networks, by the names that `network` settings use.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub networks: BTreeMap<String, ergscope_noc::Config>,
}

impl MemoryConfig {
    fn shared_caches(&self) -> impl Iterator<Item = (&'static str, &CacheConfig)> {
        [("l2", &self.l2)].into_iter().chain(self.l3.iter().map(|l3| ("l3", l3)))
    }

    /// The caches' own settings are checked with the whole hierarchy.
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("size", self.size, Bytes(16 << 20)..=Bytes(1 << 40))?;
        ConfigError::check_power_of_two("coalesce_lanes", self.coalesce_lanes.into(), 1..=64)?;
        ConfigError::check_range("write_buffer", self.write_buffer, 1..=4096)?;
        let first_levels = [("l1i", &self.l1i), ("constant", &self.constant), ("l1d", &self.l1d)];
        for (name, cache) in first_levels.into_iter().chain(self.shared_caches()) {
            let may_have_below = name == "l2" && self.main.is_none() && self.l3.is_none();
            let wiring = [
                ("serves", cache.serves.is_some()),
                ("cores", !cache.cores.is_empty()),
                ("below", !cache.below.is_empty() && !may_have_below),
            ];
            if let Some((key, _)) = wiring.into_iter().find(|&(_, given)| given) {
                return Err(ConfigError::new(key, "this cache's place in a GPU is fixed").within(name));
            }
        }
        let networks = self
            .shared_caches()
            .map(|(name, cache)| (name, &cache.network))
            .chain(self.main.iter().map(|m| ("main", &m.network)));
        for (name, network) in networks {
            if let Some(network) = network.as_ref().filter(|&network| !self.networks.contains_key(network)) {
                let cause = format!("there is no table gpu.mem.networks.{network}");
                return Err(ConfigError::new("network", cause).within(name));
            }
        }
        Ok(())
    }
}
