//! Sets and reads single lines of named caches, so that a script can test the protocol.

use ergscope_engine::Time;

use super::MemorySystem;
use crate::coherence::State;
use crate::graph::NodeId;
use crate::timing::{Access, Cause, Requester};
use crate::{Kind, Port};

/// The state of a block that a cache holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockState {
    /// Written without invalidating other copies.
    NonCoherent,
    /// Written, and the sole copy.
    Modified,
    /// Written and shared: this cache answers for the data.
    Owned,
    /// Clean, and the sole copy.
    Exclusive,
    /// Clean and shared.
    Shared,
}

const STATES: [(BlockState, State); 5] = [
    (BlockState::NonCoherent, State::NON_COHERENT),
    (BlockState::Modified, State::MODIFIED),
    (BlockState::Owned, State::OWNED),
    (BlockState::Exclusive, State::EXCLUSIVE),
    (BlockState::Shared, State::SHARED),
];

/// A block in a cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Block {
    /// Its first physical address.
    pub address: u64,
    /// What the cache may do with it.
    pub state: BlockState,
}

/// One line of a cache. An empty set fills its ways in order, from 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place<'a> {
    /// The cache, named as its statistics are: `l2.core3`.
    pub cache: &'a str,
    /// The set.
    pub set: u64,
    /// The way in that set.
    pub way: u64,
}

fn public(state: State) -> BlockState {
    STATES.iter().find(|pair| pair.1 == state).map_or(BlockState::Modified, |pair| pair.0)
}

impl MemorySystem {
    fn node_named(&self, name: &str) -> Result<NodeId, String> {
        let found = self.timing.hierarchy.nodes.iter().position(|node| node.label() == name);
        found.ok_or_else(|| format!("no cache or memory is named {name}"))
    }

    fn line_at(&self, place: Place) -> Result<(NodeId, usize), String> {
        let cache = self.node_named(place.cache)?;
        let line = self.timing.hierarchy.caches[cache].tags.line_at(place.set, place.way);
        Ok((cache, line.ok_or("there is no such set and way")?))
    }

    /// What a line holds.
    pub fn block_at(&self, place: Place) -> Result<Option<Block>, String> {
        let (cache, line) = self.line_at(place)?;
        let content = self.timing.hierarchy.caches[cache].tags.content(line);
        Ok(content.map(|(address, state)| Block { address, state: public(state) }))
    }

    /// Replaces what a line holds, before any access. No other cache is told, so the caller keeps them coherent.
    pub fn set_block_at(&mut self, place: Place, block: Option<Block>) -> Result<(), String> {
        let (cache, line) = self.line_at(place)?;
        let hierarchy = &mut self.timing.hierarchy;
        let Some(Block { address, state }) = block else {
            return hierarchy.caches[cache].tags.overwrite(line, None).map_err(String::from);
        };
        if !hierarchy.reaches_memory(cache, address) {
            return Err("the cache does not serve this address".into());
        }
        let state = STATES.iter().find(|pair| pair.0 == state).expect("every state is listed").1;
        hierarchy.caches[cache].tags.overwrite(line, Some((address, state)))?;
        hierarchy.note_below(cache, address);
        Ok(())
    }

    /// The caches directly above a cache or memory that hold an address: what its directory knows.
    pub fn copies_above(&self, name: &str, address: u64) -> Result<Vec<(String, BlockState)>, String> {
        let hierarchy = &self.timing.hierarchy;
        let copy = |&upper: &NodeId| {
            let tags = &hierarchy.caches[upper].tags;
            Some((hierarchy.nodes[upper].label(), public(tags.state(tags.find(address)?))))
        };
        Ok(hierarchy.nodes[self.node_named(name)?].uppers.iter().filter_map(copy).collect())
    }

    /// Makes an access to a physical address, which waits for an MSHR if it must. Unless it is a prefetch, a
    /// [`Reply`](crate::Reply) with token 0 says when it is done.
    pub fn access_physical(&mut self, port: Port, kind: Kind, address: u64, now: Time) -> Result<(), String> {
        let entrance = &self.entrances[port.index()];
        if !self.timing.hierarchy.reaches_memory(entrance.cache, address) {
            return Err("no memory serves this address".into());
        }
        let at = self.timing.controllers[entrance.cache].ports.book(now) + entrance.hit_time;
        let requester = Requester::Client { port, token: 0 };
        let access = Access { address, cause: Cause::default(), kind, requester, fresh: true };
        self.timing.submit(entrance.cache, access, now, at);
        Ok(())
    }
}
