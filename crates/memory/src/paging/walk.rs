//! Page walks: x86-64's four levels of tables, read one after another through the data cache.

use std::collections::VecDeque;

use ergscope_engine::Time;

use super::{Page, Paging, Tlb};
use crate::config::PagingConfig;
use crate::{Port, Request};

/// The address bits below the index into the top table.
const TOP_SHIFT: u32 = 39;
const INDEX_BITS: u32 = 9;
const ENTRY_BYTES: u64 = 8;
const ADDRESS_MASK: u64 = (1 << (TOP_SHIFT + INDEX_BITS)) - 1;

ergscope_engine::counters! {
    pub(super) struct WalkerCounters {
        /// Page walks finished.
        walks: "walks",
        /// Page-table entries read through the caches.
        reads: "accesses",
        /// Levels of tables that the walk cache saved reading.
        skipped_levels: "accesses",
        /// Walks that had to wait for a walker.
        queued: "walks",
        /// The time of walks, waiting included.
        cycles: "cycles",
    }
    ratios {
        /// The mean time of a walk.
        mean_latency: "cycles" = cycles / walks,
    }
}

/// An access that missed every TLB.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Miss {
    pub(crate) port: Port,
    pub(crate) request: Request,
    pub(crate) page: Page,
    /// What the walk will find.
    pub(crate) offset: u64,
}

#[derive(Debug, Default)]
pub(super) struct Walk {
    /// The first is the one that started it.
    misses: Vec<Miss>,
    /// The address bits below the index of the entry that is being read.
    shift: u32,
    since: Time,
}

#[derive(Debug)]
pub(super) struct Walker {
    /// The first `walkers` of these are under way.
    walks: VecDeque<(Page, u32)>,
    walkers: usize,
    /// The tables whose addresses are known.
    pub(super) cache: Tlb,
    pub(super) counters: WalkerCounters,
}

impl Walker {
    pub(super) fn new(config: &PagingConfig) -> Walker {
        Walker {
            walks: VecDeque::new(),
            walkers: config.walkers as usize,
            cache: Tlb::new(config.walk_cache_entries, config.walk_cache_entries),
            counters: WalkerCounters::default(),
        }
    }
}

/// Names the table that is indexed by the address bits above `shift`.
fn table(request: Request, shift: u32) -> Page {
    let prefix = (request.address & ADDRESS_MASK) >> (shift + INDEX_BITS);
    Page::new(request.space, prefix * u64::from(u64::BITS) + u64::from(shift))
}

impl Paging {
    /// Lets an access wait for the walk of its page. Returns a walk that starts because of this.
    pub(crate) fn wait_for_walk(&mut self, miss: Miss, at: Time) -> Option<u32> {
        let mmu = &mut self.mmus[miss.port.core()];
        if let Some(&(_, id)) = mmu.walker.walks.iter().find(|&&(page, _)| page == miss.page) {
            if !miss.request.kind.is_prefetch() {
                self.walks[id].misses.push(miss);
            }
            return None;
        }
        if let Some(second) = mmu.second_level(miss.port.side()) {
            second.tlb.count_miss();
        }
        let walker = &mut mmu.walker;
        let busy = walker.walks.len() >= walker.walkers;
        if busy && miss.request.kind.is_prefetch() {
            return None;
        }
        let id = self.walks.take();
        self.walks[id].misses.push(miss);
        self.walks[id].since = at;
        walker.walks.push_back((miss.page, id));
        walker.counters.queued += u64::from(busy);
        (!busy).then(|| self.start(id))
    }

    /// Begins at the lowest table that the walk cache knows.
    fn start(&mut self, id: u32) -> u32 {
        let Miss { port, request, .. } = self.walks[id].misses[0];
        self.walks[id].shift = self.first_shift(port, request);
        id
    }

    fn first_shift(&mut self, port: Port, request: Request) -> u32 {
        let walker = &mut self.mmus[port.core()].walker;
        let mut lower_tables = (self.page_shift..TOP_SHIFT).step_by(INDEX_BITS as usize);
        let shift = lower_tables
            .find(|&shift| walker.cache.find(table(request, shift)).is_some())
            .unwrap_or(TOP_SHIFT);
        walker.counters.skipped_levels += u64::from((TOP_SHIFT - shift) / INDEX_BITS);
        shift
    }

    fn entry_address(&mut self, request: Request, shift: u32) -> u64 {
        let index = (request.address >> shift) & ((1 << INDEX_BITS) - 1);
        self.frames.table(table(request, shift)) + index * ENTRY_BYTES
    }

    /// A whole walk in no time. `read` gets the physical address of each entry.
    pub(crate) fn walk_at_once(
        &mut self,
        port: Port,
        request: Request,
        page: Page,
        offset: u64,
        mut read: impl FnMut(u64),
    ) {
        let mut shift = self.first_shift(port, request);
        read(self.entry_address(request, shift));
        while shift > self.page_shift {
            shift -= INDEX_BITS;
            self.mmus[port.core()].walker.cache.refill(table(request, shift), 0);
            read(self.entry_address(request, shift));
        }
        if let Some(second) = self.mmus[port.core()].second_level(port.side()) {
            second.tlb.refill(page, offset);
        }
    }

    /// The access that started a walk, and the physical address of the entry that it reads next.
    pub(crate) fn next_read(&mut self, id: u32) -> (Miss, u64) {
        let (miss @ Miss { port, request, .. }, shift) = (self.walks[id].misses[0], self.walks[id].shift);
        self.mmus[port.core()].walker.counters.reads += 1;
        (miss, self.entry_address(request, shift))
    }

    /// An entry has been read. Returns whether it led to another table.
    pub(crate) fn step(&mut self, id: u32) -> bool {
        let walk = &mut self.walks[id];
        if walk.shift == self.page_shift {
            return false;
        }
        walk.shift -= INDEX_BITS;
        let Miss { port, request, .. } = walk.misses[0];
        self.mmus[port.core()].walker.cache.refill(table(request, walk.shift), 0);
        true
    }

    /// Ends a walk, and moves its accesses to the empty list `misses`. Returns the walk that takes its walker.
    pub(crate) fn finish(&mut self, id: u32, at: Time, misses: &mut Vec<Miss>) -> Option<u32> {
        std::mem::swap(misses, &mut self.walks[id].misses);
        let Miss { port, page, offset, .. } = misses[0];
        let mmu = &mut self.mmus[port.core()];
        if let Some(second) = mmu.second_level(port.side()) {
            second.tlb.refill(page, offset);
        }
        let walker = &mut mmu.walker;
        walker.counters.walks += 1;
        walker.counters.cycles += mmu.clock.cycle_at(at - self.walks[id].since);
        walker.walks.retain(|&(_, other)| other != id);
        self.walks.free(id);
        let &(_, next) = walker.walks.get(walker.walkers - 1)?;
        Some(self.start(next))
    }

    pub(crate) fn describe_waiting(&self) -> impl Iterator<Item = String> {
        self.mmus.iter().flat_map(|mmu| &mmu.walker.walks).map(|&(_, id)| {
            let Miss { port, request, .. } = self.walks[id].misses[0];
            format!("core {} waits for the page walk of {:#x}", port.core(), request.address)
        })
    }
}
