//! A direct-mapped table of the blocks that ran lately, which spares most lookups a hash.

use super::BlockId;

const ENTRIES: usize = 1 << 13;

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    pub(super) start: u64,
    pub(crate) block: BlockId,
    pub(crate) first_node: u32,
}

pub(crate) struct Recent([Entry; ENTRIES]);

/// Many blocks start at multiples of 16, so higher bits are folded into the lowest.
#[inline(always)]
fn index(address: u64) -> usize {
    (address ^ address >> ENTRIES.ilog2()) as usize % ENTRIES
}

/// An entry that no lookup in slot `index` matches.
fn empty(index: usize) -> Entry {
    Entry { start: index as u64 ^ 1, block: BlockId::default(), first_node: 0 }
}

impl Recent {
    pub(super) fn new() -> Box<Self> {
        Box::new(Self(std::array::from_fn(empty)))
    }

    #[inline(always)]
    pub(crate) fn get(&self, start: u64) -> Option<Entry> {
        Some(self.0[index(start)]).filter(|entry| entry.start == start)
    }

    pub(super) fn insert(&mut self, entry: Entry) {
        self.0[index(entry.start)] = entry;
    }

    pub(super) fn remove(&mut self, start: u64) {
        self.0[index(start)] = empty(index(start));
    }
}
