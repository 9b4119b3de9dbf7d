//! Accesses that take no time and pass their first level by, for the work-groups that a sampled GPU does not time.

use super::MemorySystem;
use crate::coherence::{Demand, Hierarchy, Need, Source, State};
use crate::graph::NodeId;
use crate::paging::Page;
use crate::{Kind, PageTable, Port, Request};

/// More levels than a hierarchy may have.
const LONGEST_PATH: usize = 18;

impl MemorySystem {
    /// Leaves the caches below a port's first level as a read, or a [`Kind::WriteThrough`], would leave them.
    /// Returns how many blocks that moves to or from a memory. Of the counters, only those of blocks change.
    pub fn bypass(&mut self, port: Port, request: Request, pages: &dyn PageTable) -> u64 {
        let entrance = &mut self.entrances[port.index()];
        let page = Page::new(request.space, request.address >> self.paging.page_shift);
        let offset = entrance.tlb.find(page).or_else(|| {
            let frame = pages.frame(request.space, request.address)?;
            let offset = self.paging.offset_of(page, request.address, frame);
            entrance.tlb.insert(page, offset);
            Some(offset)
        });
        let Some(offset) = offset else { return 0 };
        let (hierarchy, address) = (&mut self.timing.hierarchy, request.address.wrapping_add(offset));
        let below = hierarchy.edge(entrance.cache, address).to;
        if hierarchy.nodes[below].is_memory() {
            return 1;
        }
        let tags = &mut hierarchy.caches[below].tags;
        let is_held = tags.find(address).map(|line| tags.touch(line)).is_some();
        let mut moved = 0;
        if request.kind == Kind::WriteThrough {
            let block = hierarchy.block(entrance.cache, address);
            hierarchy.write_back_into(below, entrance.cache, block, State::NON_COHERENT);
        } else if !is_held {
            moved += u64::from(fill(hierarchy, below, address));
        }
        hierarchy.recalls.clear();
        while let Some(written) = hierarchy.write_backs.pop() {
            let is_memory = |node: NodeId| hierarchy.nodes[node].is_memory();
            let arrives =
                is_memory(written.from) || is_memory(hierarchy.edge(written.from, written.block.start).to);
            moved += u64::from(arrives && written.has_data);
        }
        moved
    }
}

/// Gives `cache` a block that it lacks. Returns whether a memory had to read it.
fn fill(hierarchy: &mut Hierarchy, cache: NodeId, address: u64) -> bool {
    let demand = Demand { address, need: Need::of(Kind::Load), speculative: false };
    let (mut path, mut home) = ([cache; LONGEST_PATH], 0);
    loop {
        home += 1;
        path[home] = hierarchy.edge(path[home - 1], address).to;
        if let Some(grant) = hierarchy.try_serve(&path[..=home], demand, &mut Vec::new()) {
            return grant.source == Source::Home && hierarchy.nodes[path[home]].is_memory();
        }
    }
}
