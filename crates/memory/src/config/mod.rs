//! What users set: the `[mem]` table of a machine file.

mod cache;
mod memory;
mod paging;

use std::collections::BTreeMap;

pub(crate) use cache::MAX_SECTORS;
pub use cache::{CacheConfig, Inclusion, Serves};
use ergscope_engine::{Bytes, ConfigError};
pub use memory::{AddressRange, MemoryConfig, Stripe};
pub use paging::{Frames, PagingConfig, TlbConfig};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The names of the short form's caches, from the core outwards.
pub(crate) const SHORT_FORM: [&str; 4] = ["l1i", "l1d", "l2", "l3"];
/// The name of the short form's memory.
pub(crate) const MAIN: &str = "main";
/// Names under `mem.` that statistics use for other things.
const RESERVED: [&str; 5] = ["itlb", "dtlb", "l2tlb", "l2itlb", "walker"];
const MAX_TABLES: usize = 1024;

/// The memory system: caches, TLBs, networks and memories.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// The first-level instruction cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l1i: Option<CacheConfig>,
    /// The first-level data cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l1d: Option<CacheConfig>,
    /// The second-level cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2: Option<CacheConfig>,
    /// The third-level cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l3: Option<CacheConfig>,
    /// Main memory, behind the last of those caches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub main: Option<MemoryConfig>,
    /// The first-level instruction TLB. Without it, fetches are translated in no time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub itlb: Option<TlbConfig>,
    /// The first-level data TLB. Without it, loads and stores are translated in no time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtlb: Option<TlbConfig>,
    /// The second-level TLB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2tlb: Option<TlbConfig>,
    /// A second-level TLB for instructions alone. Without it, they share `l2tlb`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2itlb: Option<TlbConfig>,
    /// Pages, physical frames and page walks.
    pub paging: PagingConfig,
    /// Whether each cache's `latency` is that of its own lookup, so that the levels above and the networks add to it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub additive_latencies: bool,
    /// The first levels of single cores, where `serves` cannot say them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entries: Vec<Entry>,
    /// What a kind of core, named as in `cpu.kinds`, has in place of the tables above.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub kinds: BTreeMap<String, KindConfig>,
    /// Further caches, by name, joined by their `below` settings.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub caches: BTreeMap<String, CacheConfig>,
    /// Further memories, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub memories: BTreeMap<String, MemoryConfig>,
    /// Networks, by the names that `network` settings use.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub networks: BTreeMap<String, ergscope_noc::Config>,
}

/// Where a core's accesses enter. A cache named here is a first level.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    /// The core's number.
    pub core: u32,
    /// The cache of its fetches.
    pub instructions: String,
    /// The cache of its loads and stores.
    pub data: String,
}

/// The caches and TLBs of one kind of core. Each table replaces the whole table of that name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct KindConfig {
    /// Its first-level instruction cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l1i: Option<CacheConfig>,
    /// Its first-level data cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l1d: Option<CacheConfig>,
    /// Its second-level cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2: Option<CacheConfig>,
    /// Its third-level cache.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l3: Option<CacheConfig>,
    /// Its first-level instruction TLB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub itlb: Option<TlbConfig>,
    /// Its first-level data TLB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dtlb: Option<TlbConfig>,
    /// Its second-level TLB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2tlb: Option<TlbConfig>,
    /// Its second-level instruction TLB.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub l2itlb: Option<TlbConfig>,
}

impl KindConfig {
    pub(crate) fn short_form(&self) -> [Option<&CacheConfig>; 4] {
        [&self.l1i, &self.l1d, &self.l2, &self.l3].map(Option::as_ref)
    }

    pub(crate) fn tlbs(&self) -> [Option<&TlbConfig>; 4] {
        [&self.itlb, &self.dtlb, &self.l2tlb, &self.l2itlb].map(Option::as_ref)
    }
}

impl Config {
    /// A small hierarchy for tests and experiments: private 32 KiB first levels of 4 cycles, a shared 256 KiB
    /// second level of 12 cycles, and a memory that adds 50 ns. It has no TLBs and no prefetchers.
    pub fn small() -> Config {
        let first = CacheConfig::new(Bytes(32 << 10), 8, 4);
        Config {
            l1i: Some(first.clone()),
            l1d: Some(first),
            l2: Some(CacheConfig { shared_by: Some(0), ..CacheConfig::new(Bytes(256 << 10), 8, 12) }),
            main: Some(MemoryConfig::fixed(50.0)),
            ..Config::default()
        }
    }

    pub(crate) fn short_form(&self) -> [Option<&CacheConfig>; 4] {
        [&self.l1i, &self.l1d, &self.l2, &self.l3].map(Option::as_ref)
    }

    pub(crate) fn tlbs(&self) -> [Option<&TlbConfig>; 4] {
        [&self.itlb, &self.dtlb, &self.l2tlb, &self.l2itlb].map(Option::as_ref)
    }

    /// Refuses settings that are wrong in themselves. [`Config::check`] looks at the whole graph too.
    pub fn validate(&self) -> Result<(), ConfigError> {
        validate_core_tables(self.short_form(), self.tlbs())?;
        for (name, kind) in &self.kinds {
            validate_core_tables(kind.short_form(), kind.tlbs())
                .map_err(|error| error.within(&format!("kinds.{name}")))?;
        }
        self.paging.validate().map_err(|error| error.within("paging"))?;
        self.main.iter().try_for_each(MemoryConfig::validate).map_err(|error| error.within(MAIN))?;
        for (name, cache) in &self.caches {
            cache.validate().map_err(|error| error.within(&format!("caches.{name}")))?;
        }
        for (name, memory) in &self.memories {
            memory.validate().map_err(|error| error.within(&format!("memories.{name}")))?;
        }
        for (name, network) in &self.networks {
            network.validate().map_err(|error| error.within(&format!("networks.{name}")))?;
        }
        self.validate_entries()?;
        self.validate_names()
    }

    fn validate_entries(&self) -> Result<(), ConfigError> {
        for (index, entry) in self.entries.iter().enumerate() {
            let error =
                |key: &str, cause: String| Err(ConfigError::new(format!("entries.{index}.{key}"), cause));
            if self.entries[..index].iter().any(|earlier| earlier.core == entry.core) {
                return error("core", format!("core {} has an entry already", entry.core));
            }
            for (key, name) in [("instructions", &entry.instructions), ("data", &entry.data)] {
                if !self.caches.contains_key(name) {
                    return error(key, format!("there is no table mem.caches.{name}"));
                }
            }
        }
        Ok(())
    }

    fn validate_names(&self) -> Result<(), ConfigError> {
        let short_form = |name: &str| {
            let level = SHORT_FORM.iter().position(|&short| short == name);
            let in_a_kind = |level: usize| self.kinds.values().any(|kind| kind.short_form()[level].is_some());
            level.is_some_and(|level| self.short_form()[level].is_some() || in_a_kind(level))
                || (name == MAIN && self.main.is_some())
        };
        let taken = |name: &str| short_form(name) || RESERVED.contains(&name);
        check_names("caches", self.caches.keys(), taken)?;
        check_names("memories", self.memories.keys(), |name| taken(name) || self.caches.contains_key(name))?;
        check_names("networks", self.networks.keys(), |_| false)?;
        check_names("kinds", self.kinds.keys(), |_| false)
    }
}

fn validate_core_tables(
    caches: [Option<&CacheConfig>; 4],
    tlbs: [Option<&TlbConfig>; 4],
) -> Result<(), ConfigError> {
    for (name, cache) in SHORT_FORM.iter().zip(caches) {
        cache.map_or(Ok(()), CacheConfig::validate).map_err(|error| error.within(name))?;
    }
    for (name, tlb) in RESERVED.iter().zip(tlbs) {
        tlb.map_or(Ok(()), TlbConfig::validate).map_err(|error| error.within(name))?;
    }
    Ok(())
}

/// Names become parts of statistics' names, so they are kept plain.
fn check_names<'a>(
    table: &str,
    names: impl ExactSizeIterator<Item = &'a String>,
    taken: impl Fn(&str) -> bool,
) -> Result<(), ConfigError> {
    if names.len() > MAX_TABLES {
        return Err(ConfigError::new(table, format!("there may be {MAX_TABLES}, not {}", names.len())));
    }
    for name in names {
        let key = format!("{table}.{name}");
        if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || c == '-' || c == '_') {
            return Err(ConfigError::new(key, "a name is made of letters, digits, - and _"));
        }
        if taken(name) {
            return Err(ConfigError::new(key, format!("the name {name} is taken")));
        }
    }
    Ok(())
}
