//! The settings of address translation.

use ergscope_engine::{Bytes, ConfigError};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

const SMALL_PAGE: u64 = 4 << 10;
const HUGE_PAGE: u64 = 2 << 20;
const MAX_ENTRIES: u32 = 1 << 15;
const MAX_WAYS: u32 = 1024;

/// A TLB, with LRU replacement. Each core has its own.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TlbConfig {
    /// Pages that it holds.
    pub entries: u32,
    /// Entries in a set. The default is all of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ways: Option<u32>,
    /// Cycles that a lookup in it adds to an access.
    #[serde(default)]
    pub latency: u32,
}

impl TlbConfig {
    pub(crate) fn ways(&self) -> u32 {
        self.ways.map_or(self.entries, |ways| ways.min(self.entries))
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("entries", self.entries, 1..=MAX_ENTRIES)?;
        ConfigError::check_range("ways", self.ways(), 1..=MAX_WAYS)?;
        ConfigError::check_range("latency", self.latency, 0..=10_000)?;
        if self.entries.is_multiple_of(self.ways()) {
            return Ok(());
        }
        Err(ConfigError::new("entries", format!("must be a multiple of the {} ways", self.ways())))
    }
}

/// How pages get their physical frames, which they do when first touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Frames {
    /// One after another, as on a machine that has just booted.
    Sequential,
    /// Scattered over physical memory, as on a machine that has run for long.
    Random,
}

/// Pages, physical frames and page walks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PagingConfig {
    /// The size of every page: 4 KiB or 2 MiB.
    pub page_size: Bytes,
    /// How pages get physical frames: sequential or random.
    pub frames: Frames,
    /// The seed of random frames.
    pub seed: u64,
    /// The extent of physical addresses. Frames are used twice when they run out.
    pub physical_memory: Bytes,
    /// Page walks that a core does at once.
    pub walkers: u32,
    /// Upper-level page-table entries that a core keeps, so that its walks can skip levels.
    pub walk_cache_entries: u32,
}

impl Default for PagingConfig {
    fn default() -> PagingConfig {
        PagingConfig {
            page_size: Bytes(SMALL_PAGE),
            frames: Frames::Sequential,
            seed: 1,
            physical_memory: Bytes(32 << 30),
            walkers: 2,
            walk_cache_entries: 32,
        }
    }
}

impl PagingConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        if ![SMALL_PAGE, HUGE_PAGE].contains(&self.page_size.0) {
            return Err(ConfigError::new(
                "page_size",
                format!("must be 4KiB or 2MiB, not {}", self.page_size),
            ));
        }
        ConfigError::check_range("physical_memory", self.physical_memory, Bytes(16 << 20)..=Bytes(1 << 46))?;
        ConfigError::check_range("walkers", self.walkers, 1..=64)?;
        ConfigError::check_range("walk_cache_entries", self.walk_cache_entries, 0..=MAX_WAYS)
    }
}
