//! What every cache holds, and how a request changes that. Nothing here knows time.
//!
//! A request goes down until it reaches its home: the first node that has the data and the rights that it
//! needs. There, in one step, other copies are downgraded or invalidated, and each cache on the way back gets
//! the block. The step leaves a list of the snoops and write-backs that it implies, for `timing` to send.
//!
//! Two things always hold. If a cache's copy is the sole one, other copies are only directly above or below
//! it. And a stale copy always has a dirty one above it.

mod audit;
mod directory;
mod evict;
mod serve;
mod snoop;
mod state;
mod tags;

pub(crate) use audit::Audit;
use directory::Directory;
pub(crate) use evict::WriteBack;
pub(crate) use serve::{Demand, Grant, Source};
pub(crate) use snoop::Probe;
pub(crate) use state::{Need, State};
pub(crate) use tags::Line;
use tags::Tags;

use crate::config::Inclusion;
use crate::graph::{Edge, Node, NodeId, Spec};

ergscope_engine::counters! {
    /// What happens to a cache's blocks.
    pub(crate) struct BlockCounters {
        /// Blocks put in, by fills and by write-backs from above.
        insertions: "blocks",
        /// Blocks pushed out to make room.
        evictions: "blocks",
        /// Dirty blocks sent to the level below.
        write_backs: "blocks",
        /// Evicted blocks received from above, the clean ones of a victim cache included.
        write_backs_received: "blocks",
        /// Snoops that reached it.
        snoops: "messages",
        /// Blocks lost to another cache's write, or to a flush.
        invalidations: "blocks",
        /// Blocks lost because an inclusive cache below evicted them.
        recalls: "blocks",
        /// Prefetched blocks that left without being used.
        useless_prefetches: "blocks",
    }
}

ergscope_engine::counters! {
    /// What the protocol does in the whole machine.
    pub(crate) struct CoherenceCounters {
        /// Copies that a write took out of other caches.
        invalidations: "blocks",
        /// Sole copies that a read by another cache made shared.
        downgrades: "blocks",
        /// Requests that got their data from a cache beside their way down.
        cache_to_cache: "requests",
        /// Requests for the right to write a block that the first level had already.
        upgrades: "requests",
    }
}

/// An aligned run of bytes whose size is a power of two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: u64,
    pub(crate) size: u64,
}

impl Span {
    #[inline]
    pub(crate) fn around(address: u64, size: u64) -> Span {
        Span { start: address & !(size - 1), size }
    }

    /// Its part in each block of this size.
    #[inline]
    pub(crate) fn pieces(self, block: u64) -> impl Iterator<Item = Span> {
        let size = block.min(self.size);
        (0..self.size >> size.trailing_zeros())
            .map(move |piece| Span { start: self.start + piece * size, size })
    }

    fn contains(self, other: Span) -> bool {
        Span::around(other.start, self.size) == self && other.size <= self.size
    }
}

/// The contents of one node. A memory is one without lines.
#[derive(Debug)]
pub(crate) struct Cache {
    pub(crate) tags: Tags,
    pub(crate) inclusion: Inclusion,
    pub(crate) announces_evictions: bool,
    directory: Directory,
    pub(crate) counters: BlockCounters,
}

#[derive(Debug)]
pub(crate) struct Hierarchy {
    pub(crate) nodes: Vec<Node>,
    pub(crate) caches: Vec<Cache>,
    /// Evicted blocks, on their way down.
    pub(crate) write_backs: Vec<WriteBack>,
    /// The snoops by which inclusive caches took evicted blocks back.
    pub(crate) recalls: Vec<Probe>,
    pub(crate) counters: CoherenceCounters,
    pub(crate) audit: Audit,
}

impl Hierarchy {
    pub(crate) fn new(nodes: Vec<Node>, specs: &[Spec]) -> Hierarchy {
        let cache = |(id, (node, spec)): (usize, (&Node, &Spec))| {
            let config = spec.cache();
            let inclusion = config.filter(|_| !node.uppers.is_empty()).map(|config| config.inclusion);
            Cache {
                tags: Tags::new(config, node.selector, id as u64),
                inclusion: inclusion.unwrap_or_default(),
                announces_evictions: config.is_some_and(|config| config.announces_evictions),
                directory: Directory::new(node.uppers.len()),
                counters: BlockCounters::default(),
            }
        };
        Hierarchy {
            caches: nodes.iter().zip(specs).enumerate().map(cache).collect(),
            nodes,
            write_backs: Vec::new(),
            recalls: Vec::new(),
            counters: CoherenceCounters::default(),
            audit: Audit::default(),
        }
    }

    #[inline(always)]
    pub(crate) fn edge(&self, node: NodeId, address: u64) -> &Edge {
        self.nodes[node].edge(&self.nodes, address)
    }

    #[inline(always)]
    pub(crate) fn block(&self, cache: NodeId, address: u64) -> Span {
        Span::around(address, self.caches[cache].tags.block_size())
    }

    /// Does a client's access in a line of its first level, if the line's state allows it.
    #[inline(always)]
    pub(crate) fn perform(&mut self, cache: NodeId, line: Line, address: u64, need: Need) -> bool {
        let tags = &mut self.caches[cache].tags;
        let Some(state) = tags.state(line).after(need) else { return false };
        tags.set_state(line, state);
        self.audit.performed(cache, address, need);
        true
    }
}
