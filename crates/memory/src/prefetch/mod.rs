//! Prefetchers. Each sees its cache's misses and the first hit on each prefetched block, and names blocks.
//!
//! They work on physical block numbers, so the cache drops what they name outside the current page.

mod ghb;
mod next_line;
mod stream;
mod stride;

use std::fmt::Debug;

use ergscope_engine::ConfigError;
pub use ghb::{Correlation, GhbConfig};
pub use next_line::NextLineConfig;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use stream::StreamConfig;
pub use stride::StrideConfig;

const MAX_DEGREE: u32 = 64;
const MAX_ENTRIES: u32 = 4096;

/// An access that missed, or would have without a prefetch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Trigger {
    /// The instruction's address.
    pub(crate) pc: u64,
    /// The physical address over the block size.
    pub(crate) block: i64,
    /// The physical address over the page size.
    pub(crate) page: u64,
    /// Blocks in a page.
    pub(crate) page_blocks: i64,
}

pub(crate) trait Prefetcher: Debug + Send {
    /// Learns from an access, and appends the blocks to fetch, the most urgent first.
    fn observe(&mut self, trigger: Trigger, wanted: &mut Vec<i64>);
}

/// A cache's prefetchers. Each table that is present turns one on.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PrefetchConfig {
    /// Fetches the blocks after a miss.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_line: Option<NextLineConfig>,
    /// Follows each instruction's constant stride.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stride: Option<StrideConfig>,
    /// Follows runs of misses up or down a page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stream: Option<StreamConfig>,
    /// Replays each instruction's earlier steps from a global history buffer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ghb: Option<GhbConfig>,
}

impl PrefetchConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        self.next_line.iter().try_for_each(NextLineConfig::validate).map_err(|e| e.within("next_line"))?;
        self.stride.iter().try_for_each(StrideConfig::validate).map_err(|e| e.within("stride"))?;
        self.stream.iter().try_for_each(StreamConfig::validate).map_err(|e| e.within("stream"))?;
        self.ghb.iter().try_for_each(GhbConfig::validate).map_err(|e| e.within("ghb"))
    }

    pub(crate) fn build(&self) -> Vec<Box<dyn Prefetcher>> {
        let next_line = self.next_line.as_ref().map(NextLineConfig::build);
        let stride = self.stride.as_ref().map(StrideConfig::build);
        let stream = self.stream.as_ref().map(StreamConfig::build);
        let ghb = self.ghb.as_ref().map(GhbConfig::build);
        [next_line, stride, stream, ghb].into_iter().flatten().collect()
    }
}

/// An instruction's place in a direct-mapped table.
fn slot_of(pc: u64, entries: usize) -> usize {
    let hash = pc.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    ((hash * entries as u64) >> 32) as usize
}

#[cfg(test)]
fn wanted_after(prefetcher: &mut dyn Prefetcher, blocks: &[i64]) -> Vec<i64> {
    let mut wanted = Vec::new();
    for &block in blocks {
        wanted.clear();
        prefetcher
            .observe(Trigger { pc: 0x400, block, page: block as u64 / 64, page_blocks: 64 }, &mut wanted);
    }
    wanted
}
