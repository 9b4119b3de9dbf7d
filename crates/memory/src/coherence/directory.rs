//! Each node's directory of the caches above it.
//!
//! The model is a directory of duplicate tags: it is exact, and never runs out of room. The duplicates are
//! not stored, because the tags above can be read instead. What is stored only spares the host most of that
//! reading: for each page, the caches that have ever held any of it.

use super::{Hierarchy, Span};
use crate::config::Inclusion;
use crate::graph::NodeId;

const PAGE_SHIFT: u32 = 12;
const SLOT_BITS: usize = u64::BITS as usize;

#[derive(Debug)]
pub(super) struct Directory {
    /// Pages share entries, and beyond 64 uppers, caches share bits.
    visitors: Vec<u64>,
    /// The length of `visitors`, once anything has been noted.
    entries: usize,
    uppers: usize,
}

impl Directory {
    pub(super) fn new(uppers: usize) -> Directory {
        let entries = match uppers {
            0 | 1 => 1,
            2 => 1 << 10,
            _ => 1 << 13,
        };
        Directory { visitors: Vec::new(), entries, uppers }
    }

    #[inline]
    fn entry(&self, address: u64) -> usize {
        (address >> PAGE_SHIFT) as usize & (self.entries - 1)
    }

    #[inline]
    pub(super) fn note(&mut self, address: u64, slot: usize) {
        if self.visitors.is_empty() {
            self.visitors = vec![0; self.entries];
        }
        let entry = self.entry(address);
        self.visitors[entry] |= 1 << (slot % SLOT_BITS);
    }

    /// Whether the upper in `slot` has been noted for the address, and no other can have it.
    #[inline(always)]
    pub(super) fn knows_only(&self, address: u64, slot: usize) -> bool {
        self.uppers <= SLOT_BITS && self.visitors.get(self.entry(address)) == Some(&(1 << slot))
    }

    /// The slots of the uppers in or above which the address may be, apart from `except`.
    #[inline]
    pub(super) fn suspects(&self, address: u64, except: Option<usize>) -> Suspects {
        let bits = self.visitors.get(self.entry(address)).copied().unwrap_or(0);
        Suspects { all: bits, left: bits, base: 0, uppers: self.uppers, except }
    }
}

pub(super) struct Suspects {
    all: u64,
    left: u64,
    base: usize,
    uppers: usize,
    except: Option<usize>,
}

impl Iterator for Suspects {
    type Item = usize;

    #[inline]
    fn next(&mut self) -> Option<usize> {
        while self.base < self.uppers {
            if self.left == 0 {
                (self.left, self.base) = (self.all, self.base + SLOT_BITS);
                continue;
            }
            let slot = self.base + self.left.trailing_zeros() as usize;
            self.left &= self.left - 1;
            if slot < self.uppers && Some(slot) != self.except {
                return Some(slot);
            }
        }
        None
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
        self.caches[node].directory.suspects(span.start, except).any(|slot| {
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
        })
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
