//! The settings of one cache.

use ergscope_engine::{Bytes, ConfigError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::memory::{AddressRange, Stripe, validate_placement};
use crate::prefetch::PrefetchConfig;
use crate::replacement::Replacement;

const MAX_SIZE: u64 = 4 << 30;
const MAX_WAYS: u32 = 1024;
const MAX_LATENCY: u32 = 10_000;
const MAX_MSHRS: u32 = 4096;
const MAX_PORTS: u32 = 64;
const MAX_BLOCK: u64 = 4096;
pub(crate) const MAX_SECTORS: usize = 8;

/// What a cache holds of the caches above it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Inclusion {
    /// Everything: what it evicts, they lose too.
    Inclusive,
    /// It keeps the blocks that pass through it, and evicts without telling them.
    #[default]
    NonInclusive,
    /// It is filled by what they evict, and gives a block up when one of them alone takes it back.
    Victim,
}

/// Which of a core's accesses enter at a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Serves {
    /// Fetches.
    Instructions,
    /// Loads, stores and page walks.
    Data,
    /// All of them.
    Both,
}

/// A write-back cache.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CacheConfig {
    /// Its capacity, over all its banks.
    pub size: Bytes,
    /// Blocks in a set.
    pub ways: u32,
    /// The load-to-use time of an uncontended hit in it, in cycles, the levels above and the network included.
    pub latency: u32,
    /// Blocks that each bank can have on their way at once.
    #[serde(default = "default_mshrs")]
    pub mshrs: u32,
    /// Bytes in a block.
    #[serde(default = "default_block_size")]
    pub block_size: Bytes,
    /// Neighbouring blocks that share a tag: they are fetched one by one, and evicted together.
    #[serde(default = "one")]
    pub sectors: u32,
    /// Lookups that each bank starts in a cycle.
    #[serde(default = "default_ports")]
    pub ports: u32,
    /// Bytes that each bank takes in a cycle from the level below.
    #[serde(default = "default_fill_bytes")]
    pub fill_bytes: u32,
    /// The block to evict: lru, fifo, random or srrip.
    #[serde(default)]
    pub replacement: Replacement,
    /// What it holds of the caches above: inclusive, non-inclusive or victim.
    #[serde(default)]
    pub inclusion: Inclusion,
    /// Whether every eviction, clean ones too, is a message to the level below, which acknowledges it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub announces_evictions: bool,
    /// Cores that share one such cache, or 0 for all. The default is 1 for first levels and `l2`, else 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shared_by: Option<u32>,
    /// Banks, each with its own ports, MSHRs and place on the network.
    #[serde(default = "one")]
    pub banks: u32,
    /// Consecutive bytes that go to one bank. The default is a block.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interleave: Option<Bytes>,
    /// Its own clock. The default is that of the first core that uses it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub frequency_mhz: Option<f64>,
    /// The network over which the caches above reach it. Without one, they are wired to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub network: Option<String>,
    /// The caches or memories that serve its misses, one for each address. In the short form, the default is
    /// the next level.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub below: Vec<String>,
    /// Makes a named cache a first level, in place of `l1i` or `l1d`: instructions, data or both.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub serves: Option<Serves>,
    /// With `serves`, the cores whose first level it is. The default is all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cores: Vec<u32>,
    /// The physical addresses that it serves. The default is all.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<AddressRange>,
    /// Its share of addresses that are interleaved over several named caches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stripe: Option<Stripe>,
    /// Its prefetchers, which work side by side.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub prefetch: Option<PrefetchConfig>,
}

fn default_mshrs() -> u32 {
    16
}

fn default_block_size() -> Bytes {
    Bytes(64)
}

fn default_ports() -> u32 {
    2
}

fn default_fill_bytes() -> u32 {
    64
}

fn one() -> u32 {
    1
}

impl CacheConfig {
    /// A cache with the default of every other setting.
    pub fn new(size: Bytes, ways: u32, latency: u32) -> CacheConfig {
        CacheConfig {
            size,
            ways,
            latency,
            mshrs: default_mshrs(),
            block_size: default_block_size(),
            sectors: 1,
            ports: default_ports(),
            fill_bytes: default_fill_bytes(),
            replacement: Replacement::default(),
            inclusion: Inclusion::default(),
            announces_evictions: false,
            shared_by: None,
            banks: 1,
            interleave: None,
            frequency_mhz: None,
            network: None,
            below: Vec::new(),
            serves: None,
            cores: Vec::new(),
            range: None,
            stripe: None,
            prefetch: None,
        }
    }

    /// Sets in each bank, counting each sector's. What does not fill a set in every bank is left unused.
    pub(crate) fn sets(&self) -> u64 {
        self.size.0 / self.least_size() * u64::from(self.sectors)
    }

    pub(crate) fn least_size(&self) -> u64 {
        self.block_size.0 * u64::from(self.sectors) * u64::from(self.ways) * u64::from(self.banks)
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("ways", self.ways, 1..=MAX_WAYS)?;
        ConfigError::check_range("latency", self.latency, 1..=MAX_LATENCY)?;
        ConfigError::check_range("mshrs", self.mshrs, 1..=MAX_MSHRS)?;
        ConfigError::check_range("ports", self.ports, 1..=MAX_PORTS)?;
        ConfigError::check_range("fill_bytes", self.fill_bytes, 1..=MAX_BLOCK as u32)?;
        ConfigError::check_power_of_two("block_size", self.block_size.0, 4..=MAX_BLOCK)?;
        ConfigError::check_power_of_two("sectors", self.sectors.into(), 1..=MAX_SECTORS as u64)?;
        if self.sectors > 1
            && (self.replacement != Replacement::Lru || self.banks > 1 && self.interleave.is_none())
        {
            return Err(ConfigError::new(
                "sectors",
                "sectors need lru replacement and, with banks, an interleave",
            ));
        }
        let line = self.block_size.0 * u64::from(self.sectors);
        validate_placement(self.banks, self.interleave, self.range, self.stripe, line)?;
        ConfigError::check_range(
            "size",
            self.size,
            Bytes(self.least_size().min(MAX_SIZE))..=Bytes(MAX_SIZE),
        )?;
        if let Some(mhz) = self.frequency_mhz {
            ConfigError::check_range("frequency_mhz", mhz, 1.0..=100_000.0)?;
        }
        if !self.cores.is_empty() && self.serves.is_none() {
            return Err(ConfigError::new("cores", "this needs `serves`, which makes a cache a first level"));
        }
        self.prefetch.iter().try_for_each(PrefetchConfig::validate).map_err(|error| error.within("prefetch"))
    }
}
