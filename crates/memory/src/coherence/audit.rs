//! Follows the data that the caches do not hold, for the random tester. Outside tests it does nothing.

use super::{Need, Span};
use crate::graph::NodeId;

/// Stands for the reply that is on its way up, where a node is expected.
pub(super) const REPLY: NodeId = NodeId::MAX;

#[derive(Debug, Default)]
pub(crate) struct Audit {
    #[cfg(test)]
    pub(crate) ledger: crate::tester::Ledger,
}

#[cfg_attr(not(test), expect(unused_variables))]
impl Audit {
    /// Data went from one node to another.
    #[inline(always)]
    pub(crate) fn copied(&mut self, from: NodeId, to: NodeId, span: Span) {
        #[cfg(test)]
        self.ledger.copy(from, to, span);
    }

    /// A client read or wrote its first level's copy.
    #[inline(always)]
    pub(crate) fn performed(&mut self, cache: NodeId, address: u64, need: Need) {
        #[cfg(test)]
        self.ledger.perform(cache, address, need);
    }
}
