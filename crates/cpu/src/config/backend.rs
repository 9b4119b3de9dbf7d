//! Settings of the functional units and of the load and store queues.

use std::collections::{BTreeMap, BTreeSet};

use ergscope_engine::ConfigError;
use ergscope_x86::uop::Class;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_LATENCY, check_ranges};
use crate::backend::MAX_PORTS;

/// The functional unit of one class of micro-op.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UnitConfig {
    /// The ports that have such a unit, by any names. A port issues one micro-op a cycle.
    pub ports: Vec<String>,
    /// Cycles from issue to result. For a load, the cycles added to the cache's latency.
    pub latency: u32,
    /// Cycles for which the unit is busy; 1 is fully pipelined. A port's unpipelined units are one unit.
    #[serde(default = "pipelined")]
    pub interval: u32,
}

fn pipelined() -> u32 {
    1
}

pub(super) fn validate_units(units: &BTreeMap<String, UnitConfig>) -> Result<(), ConfigError> {
    let classes = || Class::ALL.iter().filter(|class| class.executes());
    if let Some(unknown) = units.keys().find(|&name| classes().all(|class| class.name() != name)) {
        let nearest = classes().min_by_key(|class| strsim::levenshtein(class.name(), unknown));
        let nearest = nearest.map_or("", |class| class.name());
        return Err(ConfigError::new(
            unknown,
            format!("no such class of micro-op; the nearest is `{nearest}`"),
        ));
    }
    let mut ports = BTreeSet::new();
    for class in classes() {
        let unit = units.get(class.name()).ok_or_else(|| ConfigError::new(class.name(), "is missing"))?;
        ports.extend(&unit.ports);
        let checked = if unit.ports.is_empty() {
            Err(ConfigError::new("ports", "must name at least one port"))
        } else if ports.len() > MAX_PORTS {
            Err(ConfigError::new("ports", format!("a core may have at most {MAX_PORTS} ports")))
        } else {
            let shortest = if class.is_load() { 0 } else { 1 };
            check_ranges([
                ("latency", unit.latency, shortest, MAX_LATENCY),
                ("interval", unit.interval, 1, MAX_LATENCY),
            ])
        };
        checked.map_err(|error| error.within(class.name()))?;
    }
    Ok(())
}

/// When a load may pass an older store whose address is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Dependence {
    /// Unless the two have collided before.
    StoreSets,
    /// Exactly when they do not overlap.
    Perfect,
    /// Always; every collision flushes the pipeline.
    Blind,
    /// Never; stores also compute their addresses in order.
    Wait,
}

/// The load and store queues.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LsqConfig {
    /// Loads between dispatch and commit.
    pub load_entries: u32,
    /// Stores between dispatch and their write to the cache.
    pub store_entries: u32,
    /// Committed stores written to the cache in a cycle.
    pub stores_per_cycle: u32,
    /// Different blocks that those stores may write.
    pub store_blocks_per_cycle: u32,
    /// The size of those blocks, if a store that touches two counts as two; 0 for the cache's blocks, and one.
    #[serde(default)]
    pub store_block_bytes: u32,
    /// Cycles from a store's data to the result of a load that takes it from the queue.
    pub forward_latency: u32,
    /// Cycles for a load that such a store covers only in part.
    pub partial_forward_latency: u32,
    /// How many stores back a load of 4 or 8 bytes can take its value at rename, with no latency; 0 for never.
    pub bypass_distance: u32,
    /// How many times in a row a load must read the same store before it is predicted to.
    pub bypass_confidence: u32,
    /// Dependence prediction: "store-sets", "perfect", "blind" or "wait".
    pub dependence: Dependence,
    /// Loads and stores that the store-set predictor tracks.
    pub store_set_entries: u32,
    /// Loads after which it forgets what it has learnt.
    pub store_set_lifetime: u32,
}

impl LsqConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_power_of_two("store_set_entries", self.store_set_entries.into(), 1..=1 << 15)?;
        if self.store_block_bytes > 0 {
            ConfigError::check_power_of_two("store_block_bytes", self.store_block_bytes.into(), 8..=4096)?;
        }
        check_ranges([
            ("load_entries", self.load_entries, 1, 2048),
            ("store_entries", self.store_entries, 1, 2048),
            ("stores_per_cycle", self.stores_per_cycle, 1, 64),
            ("store_blocks_per_cycle", self.store_blocks_per_cycle, 1, 64),
            ("bypass_distance", self.bypass_distance, 0, 255),
            ("bypass_confidence", self.bypass_confidence, 1, 255),
            ("forward_latency", self.forward_latency, 1, MAX_LATENCY),
            ("partial_forward_latency", self.partial_forward_latency, 1, MAX_LATENCY),
            ("store_set_lifetime", self.store_set_lifetime, 1, u32::MAX),
        ])
    }
}
