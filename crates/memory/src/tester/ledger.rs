//! Gives every write a version, and follows the versions wherever the protocol says that data goes.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::coherence::{Need, Span};
use crate::graph::NodeId;

/// The smallest block of the tester's hierarchies.
pub(super) const GRAIN: u64 = 16;

#[derive(Debug, Default)]
pub(crate) struct Ledger {
    /// The version that each node has of each address. Zero is what memory started with.
    held: FxHashMap<(NodeId, u64), u64>,
    pub(super) latest: FxHashMap<u64, u64>,
    /// Addresses of which the protocol promises no latest version.
    pub(super) non_coherent: FxHashSet<u64>,
    writes: u64,
    pub(super) checked_reads: u64,
}

impl Ledger {
    pub(super) fn version(&self, node: NodeId, address: u64) -> u64 {
        self.held.get(&(node, address)).copied().unwrap_or(0)
    }

    pub(crate) fn copy(&mut self, from: NodeId, to: NodeId, span: Span) {
        for piece in span.pieces(GRAIN) {
            self.held.insert((to, piece.start), self.version(from, piece.start));
        }
    }

    pub(crate) fn perform(&mut self, cache: NodeId, address: u64, need: Need) {
        let address = address / GRAIN * GRAIN;
        if !self.non_coherent.contains(&address) {
            let latest = self.latest.get(&address).copied().unwrap_or(0);
            assert_eq!(self.version(cache, address), latest, "node {cache} has a stale copy of {address:#x}");
            self.checked_reads += 1;
        }
        if matches!(need, Need::Write | Need::WriteNonCoherent) {
            self.writes += 1;
            self.held.insert((cache, address), self.writes);
            self.latest.insert(address, self.writes);
        }
    }
}
