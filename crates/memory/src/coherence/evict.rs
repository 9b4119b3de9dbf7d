//! Making room: evictions, recalls and write-backs.

use super::snoop::{Action, Snoop};
use super::tags::Departed;
use super::{Hierarchy, Line, Span, State};
use crate::config::Inclusion;
use crate::graph::NodeId;

/// A block that crosses one edge downwards.
#[derive(Clone, Copy, Debug)]
pub(crate) struct WriteBack {
    /// The cache above the edge, or a memory that got the block in a snoop's answer.
    pub(crate) from: NodeId,
    pub(crate) block: Span,
    /// Otherwise only the news of a clean eviction crosses.
    pub(crate) has_data: bool,
}

impl Hierarchy {
    /// Puts an absent block into a cache. Its data comes from `source`.
    #[inline(always)]
    pub(super) fn insert(&mut self, cache: NodeId, block: Span, state: State, source: NodeId) -> Line {
        if self.caches[cache].tags.is_sectored() {
            return self.insert_sector(cache, block, state, source);
        }
        let (line, evicted) = self.caches[cache].tags.insert(block.start, state);
        self.caches[cache].counters.insertions += 1;
        self.audit.copied(source, cache, block);
        if let Some(evicted) = evicted {
            self.evict(cache, evicted);
        }
        line
    }

    #[inline(never)]
    fn insert_sector(&mut self, cache: NodeId, block: Span, state: State, source: NodeId) -> Line {
        let (line, evicted) = self.caches[cache].tags.insert_sector(block.start, state);
        self.caches[cache].counters.insertions += 1;
        self.audit.copied(source, cache, block);
        evicted.into_iter().flatten().for_each(|evicted| self.evict(cache, evicted));
        line
    }

    #[inline(always)]
    fn evict(&mut self, cache: NodeId, Departed { address, mut state, unused_prefetch }: Departed) {
        let block = self.block(cache, address);
        let counters = &mut self.caches[cache].counters;
        counters.evictions += 1;
        counters.useless_prefetches += u64::from(unused_prefetch);
        if self.caches[cache].inclusion == Inclusion::Inclusive {
            state = state.gaining(false, self.recall(cache, block));
        }
        let lower = self.edge(cache, address).to;
        if state.is_dirty() || self.caches[lower].inclusion == Inclusion::Victim {
            self.send_down(cache, block, state.is_dirty());
            self.write_back_into(lower, cache, block, state);
        } else if self.caches[cache].announces_evictions {
            self.write_backs.push(WriteBack { from: cache, block, has_data: false });
        }
    }

    /// Takes a block out of all caches above. Returns whether one of them had it dirty.
    #[inline(never)]
    fn recall(&mut self, cache: NodeId, block: Span) -> bool {
        let mut probes = std::mem::take(&mut self.recalls);
        let mut snoop = Snoop::new(Action::Recall, cache, block, cache, &mut probes);
        self.snoop_above(cache, None, block, &mut snoop);
        let dirty = snoop.took_dirty;
        self.recalls = probes;
        dirty
    }

    pub(super) fn send_down(&mut self, from: NodeId, block: Span, dirty: bool) {
        self.caches[from].counters.write_backs += u64::from(dirty);
        self.write_backs.push(WriteBack { from, block, has_data: true });
    }

    /// Gives `node` a block that has left `source`. A cache that lacks it, and whose blocks are larger, passes it on.
    pub(crate) fn write_back_into(&mut self, node: NodeId, source: NodeId, block: Span, state: State) {
        if self.nodes[node].is_memory() {
            return self.audit.copied(source, node, block);
        }
        let cache = &mut self.caches[node];
        cache.counters.write_backs_received += 1;
        match cache.tags.find(block.start) {
            Some(line) if state.is_dirty() => {
                cache.tags.set_state(line, cache.tags.state(line).gaining(false, true));
                self.audit.copied(source, node, block);
            }
            Some(line) => cache.tags.touch(line),
            None if cache.tags.block_size() == block.size => {
                self.insert(node, block, state, source);
            }
            None => {
                self.send_down(node, block, true);
                self.write_back_into(self.edge(node, block.start).to, source, block, state);
            }
        }
    }
}
