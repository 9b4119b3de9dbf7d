//! The leaves that describe caches.

use super::{Answer, field};

/// What a cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CacheKind {
    /// Data alone.
    Data = 1,
    /// Instructions alone.
    Instruction = 2,
    /// Both.
    Unified = 3,
}

/// A cache, as programs see it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    /// 1 for the nearest.
    pub level: u32,
    /// What it holds.
    pub kind: CacheKind,
    /// Its capacity in bytes.
    pub size: u64,
    /// Its associativity.
    pub ways: u32,
    /// The bytes in a block.
    pub block: u32,
    /// The hardware threads that share it.
    pub shared_by: u32,
}

fn find(caches: &[Cache], level: u32, not: CacheKind) -> Option<&Cache> {
    caches.iter().find(|cache| cache.level == level && cache.kind != not)
}

/// Intel's leaf 4 and AMD's leaf 0x8000001d: one cache for each subleaf.
pub(super) fn parameters(caches: &[Cache], subleaf: u32, cores: u32) -> Answer {
    const SELF_INITIALISING: u32 = 1 << 8;
    let Some(cache) = caches.get(subleaf as usize) else { return [0; 4] };
    let (ways, block) = (cache.ways.clamp(1, 1 << 10), cache.block.clamp(1, 1 << 12));
    let sets = cache.size / u64::from(ways * block);
    let sharing = field(cache.shared_by.saturating_sub(1), 12, 14) | field(cores - 1, 6, 26);
    let eax = cache.kind as u32 | field(cache.level, 3, 5) | SELF_INITIALISING | sharing;
    [eax, field(block - 1, 12, 0) | field(ways - 1, 10, 22), field(sets.saturating_sub(1), 32, 0), 0]
}

/// AMD's leaf 0x80000005.
pub(super) fn first_level(caches: &[Cache]) -> Answer {
    let describe = |not| {
        find(caches, 1, not).map_or(0, |cache| {
            field(cache.size >> 10, 8, 24) | field(cache.ways, 8, 16) | blocks(cache, true)
        })
    };
    [0, 0, describe(CacheKind::Instruction), describe(CacheKind::Data)]
}

/// Leaf 0x80000006. Only AMD describes the third level here.
pub(super) fn outer_levels(caches: &[Cache], is_amd: bool) -> Answer {
    let shape = |cache: &Cache| field(ways_code(cache.ways), 4, 12) | blocks(cache, is_amd);
    let level = |level| find(caches, level, CacheKind::Instruction);
    let second = level(2).map_or(0, |cache| field(cache.size >> 10, 16, 16) | shape(cache));
    let third = level(3).filter(|_| is_amd).map_or(0, |cache| field(cache.size >> 19, 14, 18) | shape(cache));
    [0, 0, second, third]
}

/// The block size and, for AMD, that each block has a tag of its own.
fn blocks(cache: &Cache, is_amd: bool) -> u32 {
    field(is_amd, 4, 8) | field(cache.block, 8, 0)
}

/// Each code stands for the associativities from its own up to the next code's.
fn ways_code(ways: u32) -> u32 {
    match ways {
        0..=3 => ways.max(1),
        4..=5 => 4,
        6..=7 => 5,
        8..=15 => 6,
        16..=31 => 8,
        32..=47 => 0xa,
        48..=63 => 0xb,
        64..=95 => 0xc,
        96..=127 => 0xd,
        _ => 0xe,
    }
}
