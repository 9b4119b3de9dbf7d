//! The cache of decoded micro-ops, by the address at which a run of them starts.

use crate::config::{UopCacheConfig, UopCacheKind};
use crate::counters::UopCacheCounters;
use crate::tags::Tags;

/// An entry of a micro-op cache stays within an aligned span of this many bytes.
const LINE: u64 = 64;

pub(crate) struct UopCache {
    tags: Tags,
    /// For each entry of a trace cache, the directions of its branches.
    paths: Vec<u16>,
    follows_branches: bool,
    width: u32,
    branches: u32,
}

/// A position in one entry.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    place: usize,
    /// The entry was there already; otherwise the decoders are filling it.
    pub(super) hit: bool,
    pub(super) slots_left: u32,
    /// The first address that the entry cannot hold.
    pub(super) end: u64,
    branches: u32,
}

impl UopCache {
    pub(crate) fn new(config: &UopCacheConfig) -> Option<UopCache> {
        (config.kind != UopCacheKind::None).then(|| UopCache {
            tags: Tags::new(config.entries, config.ways),
            paths: vec![0; config.entries as usize],
            follows_branches: config.kind == UopCacheKind::Trace,
            width: config.width,
            branches: config.branches,
        })
    }

    /// The entry that starts at `pc`, allocated now if it is absent.
    #[inline(always)]
    pub(super) fn open(&mut self, space: u32, pc: u64, counters: &mut UopCacheCounters) -> Cursor {
        let key = pc ^ u64::from(space) << 48;
        let set = |tags: &Tags| tags.set_of_number(if self.follows_branches { pc } else { pc / LINE });
        let found = self.tags.touch(key, set);
        counters.accesses += 1;
        let place = match found {
            Some(place) => {
                counters.hits += 1;
                place
            }
            None => {
                counters.misses += 1;
                self.tags.insert(set(&self.tags), key)
            }
        };
        Cursor {
            place: place as usize,
            hit: found.is_some(),
            slots_left: self.width,
            end: if self.follows_branches { u64::MAX } else { (pc | (LINE - 1)).saturating_add(1) },
            branches: 0,
        }
    }

    /// Moves past a branch, and says whether the entry goes on. A trace that disagrees with the prediction
    /// ends there, and takes the new direction for next time.
    #[inline]
    pub(super) fn passes(&mut self, cursor: &mut Cursor, taken: bool) -> bool {
        let bit = 1 << cursor.branches;
        cursor.branches += 1;
        if !self.follows_branches {
            return !taken && cursor.branches < self.branches;
        }
        let path = &mut self.paths[cursor.place];
        let agrees = (*path & bit != 0) == taken;
        *path = if taken { *path | bit } else { *path & !bit };
        (agrees || !cursor.hit) && cursor.branches < self.branches
    }
}
