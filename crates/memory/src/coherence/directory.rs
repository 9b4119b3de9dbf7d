//! Each node's directory of the caches above it.
//!
//! The model is a directory of duplicate tags: it is exact, and never runs out of room. The duplicates are
//! not stored, because the tags above can be read instead. What is stored only spares the host most of that
//! reading: for each page, the caches that have ever held any of it, and those that may have owned any.

use super::{Hierarchy, Span};
use crate::config::Inclusion;
use crate::graph::NodeId;

const PAGE_SHIFT: u32 = 12;
const ENTRY_BITS: u32 = 13;
const SLOT_BITS: usize = u64::BITS as usize;

/// Whom a search among the uppers is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Among {
    /// Those that may have a copy.
    Holders,
    /// Those that may have a copy that answers reads.
    Owners,
}

#[derive(Debug)]
pub(super) struct Directory {
    /// For each entry and each group of 64 uppers, a bit for each upper, by `Among`. Pages share entries.
    /// Empty until anything is noted.
    marks: Vec<[u64; 2]>,
    entries: usize,
    pub(super) groups: usize,
}

impl Directory {
    pub(super) fn new(uppers: usize) -> Directory {
        let entries = match uppers {
            0 | 1 => 1,
            2 => 1 << 10,
            _ => 1 << ENTRY_BITS,
        };
        Directory { marks: Vec::new(), entries, groups: uppers.div_ceil(SLOT_BITS) }
    }

    /// A bank may see only one page in many, so the higher bits choose among the entries that it would leave out.
    #[inline]
    fn index(&self, address: u64, group: usize) -> usize {
        let page = (address >> PAGE_SHIFT) as usize;
        ((page ^ page >> ENTRY_BITS) & (self.entries - 1)) * self.groups + group
    }

    /// Notes that the upper in `slot` gets the address, with any rights.
    #[inline]
    pub(super) fn note(&mut self, address: u64, slot: usize) {
        self.marks_of(address, slot).iter_mut().for_each(|marks| *marks |= 1 << (slot % SLOT_BITS));
    }

    /// Notes that a first level gets a copy without any rights. A directory of one or two uppers gains nothing
    /// by telling that apart.
    #[inline]
    pub(super) fn note_reader(&mut self, address: u64, slot: usize) {
        if self.entries < 1 << ENTRY_BITS {
            return self.note(address, slot);
        }
        self.marks_of(address, slot)[Among::Holders as usize] |= 1 << (slot % SLOT_BITS);
    }

    #[inline]
    fn marks_of(&mut self, address: u64, slot: usize) -> &mut [u64; 2] {
        if self.marks.is_empty() {
            self.marks = vec![[0; 2]; self.entries * self.groups];
        }
        let index = self.index(address, slot / SLOT_BITS);
        &mut self.marks[index]
    }

    /// Whether the upper in `slot` has been noted for the address, and no other can have it.
    #[inline(always)]
    pub(super) fn knows_only(&self, address: u64, slot: usize) -> bool {
        self.groups == 1 && self.marks.get(self.index(address, 0)) == Some(&[1 << slot; 2])
    }

    /// The slots, in one group, of the uppers in or above which the address may be, apart from `except`.
    #[inline]
    pub(super) fn suspects(
        &self,
        address: u64,
        group: usize,
        among: Among,
        except: Option<usize>,
    ) -> impl Iterator<Item = usize> + use<> {
        let mut left = self.marks.get(self.index(address, group)).map_or(0, |marks| marks[among as usize]);
        if let Some(slot) = except.filter(|slot| slot / SLOT_BITS == group) {
            left &= !(1 << (slot % SLOT_BITS));
        }
        std::iter::from_fn(move || {
            let bit = (left != 0).then(|| left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some(group * SLOT_BITS + bit)
        })
    }
}

/// Which copies a search counts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    AnyPart,
    Whole,
}

impl Hierarchy {
    /// Whether a copy is above `node`, leaving out the branch in slot `except`.
    pub(super) fn has_copy_above(
        &self,
        node: NodeId,
        except: Option<usize>,
        span: Span,
        extent: Extent,
    ) -> bool {
        let directory = &self.caches[node].directory;
        let holds = |slot: usize| {
            let upper = self.nodes[node].uppers[slot];
            let cache = &self.caches[upper];
            if extent == Extent::Whole && cache.tags.block_size() < span.size {
                return false;
            }
            span.pieces(cache.tags.block_size()).any(|piece| {
                self.nodes[upper].selector.serves(piece.start)
                    && (cache.tags.find(piece.start).is_some()
                        || (cache.inclusion != Inclusion::Inclusive
                            && self.has_copy_above(upper, None, piece, extent)))
            })
        };
        (0..directory.groups)
            .any(|group| directory.suspects(span.start, group, Among::Holders, except).any(holds))
    }

    /// Whether `node`, and a node at each level below it, serves an address.
    pub(crate) fn reaches_memory(&self, node: NodeId, address: u64) -> bool {
        let node = &self.nodes[node];
        node.selector.serves(address)
            && (node.is_memory() || node.lowers.iter().any(|edge| self.reaches_memory(edge.to, address)))
    }

    /// Tells the directories below `node` that it may hold an address.
    pub(crate) fn note_below(&mut self, mut node: NodeId, address: u64) {
        while !self.nodes[node].is_memory() {
            let edge = *self.edge(node, address);
            self.caches[edge.to].directory.note(address, edge.slot);
            node = edge.to;
        }
    }

    /// Whether a cache that is neither above nor below `node` has a copy.
    pub(super) fn has_copy_beside(&self, mut node: NodeId, span: Span) -> bool {
        while !self.nodes[node].is_memory() {
            let edge = self.edge(node, span.start);
            if self.has_copy_above(edge.to, Some(edge.slot), span, Extent::AnyPart) {
                return true;
            }
            node = edge.to;
        }
        false
    }
}
