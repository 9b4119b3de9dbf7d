//! Gives physical frames to pages, and to the page tables that walks read, when they are first touched.

use ergscope_engine::Random;
use rustc_hash::FxHashMap;

use super::tlb::Page;
use crate::config::{Frames, PagingConfig};

const SMALL_SHIFT: u32 = 12;
/// Page tables take the top part of physical memory: one byte in this many.
const TABLE_SHARE: u64 = 64;

#[derive(Debug)]
pub(super) struct FrameAllocator {
    page_shift: u32,
    frames: u64,
    table_frames: u64,
    /// The key of the permutation, for random frames.
    key: Option<u64>,
    /// Small pages go by the frame behind them, so that shared memory is shared in the caches too.
    small_pages: FxHashMap<u64, u64>,
    huge_pages: FxHashMap<Page, u64>,
    tables: FxHashMap<Page, u64>,
}

impl FrameAllocator {
    pub(super) fn new(config: &PagingConfig) -> FrameAllocator {
        let page_shift = config.page_size.0.trailing_zeros();
        let table_bytes = config.physical_memory.0 / TABLE_SHARE;
        FrameAllocator {
            page_shift,
            frames: (config.physical_memory.0 - table_bytes) >> page_shift,
            table_frames: table_bytes >> SMALL_SHIFT,
            key: (config.frames == Frames::Random).then(|| Random::new(config.seed).next_u64()),
            small_pages: FxHashMap::default(),
            huge_pages: FxHashMap::default(),
            tables: FxHashMap::default(),
        }
    }

    /// The physical address of a page, given the identity of a 4 KiB frame in it.
    pub(super) fn page(&mut self, page: Page, identity: u64) -> u64 {
        let next = (self.small_pages.len() + self.huge_pages.len()) as u64;
        let rank = match self.page_shift {
            SMALL_SHIFT => *self.small_pages.entry(identity).or_insert(next),
            _ => *self.huge_pages.entry(page).or_insert(next),
        };
        let frame = rank % self.frames;
        self.key.map_or(frame, |key| shuffle(frame, self.frames, key)) << self.page_shift
    }

    /// The physical address of a page table.
    pub(super) fn table(&mut self, table: Page) -> u64 {
        let next = self.tables.len() as u64;
        let rank = *self.tables.entry(table).or_insert(next);
        (self.frames << self.page_shift) + ((rank % self.table_frames) << SMALL_SHIFT)
    }
}

/// A permutation of `0..count`: one of the next power of two, repeated until it falls within the range.
fn shuffle(mut value: u64, count: u64, key: u64) -> u64 {
    let bits = count.next_power_of_two().trailing_zeros();
    loop {
        for round in 0..3 {
            value = value.wrapping_add(key >> (8 * round)).wrapping_mul(0x9e37_79b9_7f4a_7c15)
                & ((1 << bits) - 1);
            value ^= value >> bits.div_ceil(2);
        }
        if value < count {
            return value;
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn random_frames_are_all_different() {
        for (count, key) in [(7, 1), (1000, 2), (4096, u64::MAX)] {
            let mut frames: Vec<u64> = (0..count).map(|rank| super::shuffle(rank, count, key)).collect();
            assert!(!frames.is_sorted());
            frames.sort_unstable();
            assert!(frames.into_iter().eq(0..count));
        }
    }
}
