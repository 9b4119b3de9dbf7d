//! The load-store unit: forwarding, ordering, and the core's side of the data cache.
//!
//! Loads on the wrong path have no address. They take a port and the time of a hit, and leave the caches alone.

use std::collections::VecDeque;

use ergscope_memory::{Kind, Request, Response};
use ergscope_x86::uop::{Class, MicroOp, Traits};

use super::bypass::{Bypass, BypassPredictor};
use super::rename::RenameTable;
use super::resources::{Resources, Structure};
use super::store_queue::{Store, StoreQueue};
use super::store_sets::StoreSets;
use super::window::{Entry, Marks, Sequence};
use crate::config::LsqConfig;
use crate::counters::LsqCounters;
use crate::thread::{Cycle, Thread, Waiter};

pub(crate) struct LoadStoreUnit {
    pub(crate) stores: StoreQueue,
    predictor: StoreSets,
    bypass: BypassPredictor,
    /// The youngest fence or locked instruction. Loads wait for it.
    pub(super) fence: Sequence,
    /// Loads that wait for the address or the data of a store.
    blocked: Vec<Blocked>,
    /// Loads that wait for the memory system, and the places in that table that are free.
    misses: Vec<Miss>,
    free_misses: Vec<u16>,
    /// Requests that the cache had no room for, oldest first.
    refused: VecDeque<Request>,
    pub(crate) counters: LsqCounters,
}

#[derive(Clone, Copy)]
struct Blocked {
    load: Sequence,
    store: u16,
    /// The predictor let it pass the store, which will find that out when it has its address.
    passed: bool,
}

#[derive(Clone, Copy)]
struct Miss {
    /// `None` if it has been squashed.
    load: Option<Sequence>,
    outstanding: u8,
}

impl LoadStoreUnit {
    pub(crate) fn new(config: &LsqConfig) -> LoadStoreUnit {
        LoadStoreUnit {
            stores: StoreQueue::new(config.store_entries),
            predictor: StoreSets::new(config),
            bypass: BypassPredictor::new(config),
            fence: 0,
            blocked: Vec::new(),
            misses: Vec::new(),
            free_misses: Vec::new(),
            refused: VecDeque::new(),
            counters: LsqCounters::default(),
        }
    }

    /// Dispatches a fence or a locked load, which must wait until it is the oldest.
    #[inline(always)]
    pub(super) fn enter_fence(&mut self, entry: &mut Entry, sequence: Sequence) {
        entry.marks |= Marks::AWAITS_HEAD;
        if !entry.marks.contains(Marks::WRONG_PATH) {
            self.fence = sequence;
        }
    }

    /// Dispatches any other memory micro-op of the correct path. Returns what it must wait for besides its
    /// registers, or zero.
    #[inline(always)]
    pub(super) fn enter(
        &mut self,
        entry: &mut Entry,
        sequence: Sequence,
        committed: Sequence,
        first_source: Sequence,
        table: &mut RenameTable,
    ) -> Sequence {
        let Entry { op: MicroOp { class, traits, .. }, pc, address, size, .. } = *entry;
        let awaited = if class.is_load() {
            let overlapping = self.stores.search(address, size);
            if let Some(store) = overlapping {
                entry.marks |= Marks::OVERLAPS_STORE;
                entry.store = store as u16;
            }
            if size >= 4 && class != Class::LoadVector && !traits.contains(Traits::EXTENDS) {
                self.try_bypass(entry, overlapping, committed, table);
            }
            let store = self.predictor.dispatch_load(pc);
            if self.fence > committed { self.fence } else { store }
        } else if class == Class::StoreAddress {
            let locked = traits.contains(Traits::LOCKED);
            self.stores.push(Store { address, size, pc, sequence, locked, ..Store::default() });
            entry.store = self.stores.youngest() as u16;
            self.predictor.dispatch_store(pc, sequence)
        } else {
            if class.is_store_data() {
                entry.store = self.stores.youngest() as u16;
                self.stores[usize::from(entry.store)].integer_data =
                    (class == Class::StoreData).then_some(first_source);
            }
            0
        };
        // After a replay, the tables may name micro-ops that are younger.
        if awaited < sequence { awaited } else { 0 }
    }

    /// Renames a load's result to the register that a store took its data from, if that is predicted.
    #[inline(always)]
    fn try_bypass(
        &mut self,
        load: &mut Entry,
        overlapping: Option<usize>,
        committed: Sequence,
        table: &mut RenameTable,
    ) {
        let queue = &self.stores;
        let source = overlapping.and_then(|place| {
            let store = &queue[place];
            let exact = store.address == load.address && store.size >= load.size && !store.locked;
            Some((queue.distance(place), store.integer_data.filter(|_| exact)?))
        });
        match (self.bypass.predict(load.pc, source.map(|(distance, _)| distance), queue.len()), source) {
            (Bypass::Right, Some((_, producer))) => {
                self.counters.bypassed_loads += 1;
                table.write(&load.op, producer.max(committed));
            }
            (Bypass::Wrong, _) => load.marks |= Marks::MISBYPASSED,
            _ => {}
        }
    }

    /// Issues a memory micro-op of the correct path if that concerns no other, as is usual, and returns the cycles
    /// that it spends here.
    #[inline(always)]
    pub(super) fn issue_plainly(&self, entry: &Entry, space: u32, cycle: &mut Cycle) -> Option<u64> {
        let class = entry.op.class;
        if !class.is_load() {
            let is_store = class == Class::StoreAddress || class.is_store_data();
            (is_store && !self.stores[usize::from(entry.store)].awaited).then_some(0)
        } else if entry.marks.intersects(Marks::MISBYPASSED | Marks::OVERLAPS_STORE) || class == Class::Atomic
        {
            None
        } else {
            try_hit(space, entry.address, entry.size, false, cycle)
        }
    }

    pub(super) fn forget_loads_from(&mut self, first: Sequence) {
        self.blocked.retain(|blocked| blocked.load < first);
        self.misses.iter_mut().for_each(|miss| miss.load = miss.load.filter(|&load| load < first));
    }

    /// The place in `misses` that the next miss will take.
    #[inline]
    fn next_miss(&self) -> u16 {
        self.free_misses.last().copied().unwrap_or(self.misses.len() as u16)
    }

    fn add_miss(&mut self, miss: Miss) {
        match self.free_misses.pop() {
            Some(place) => self.misses[usize::from(place)] = miss,
            None => self.misses.push(miss),
        }
    }
}

/// How the cache answered an access of one or two blocks.
struct Answer {
    /// The cycles that the parts which hit take.
    latency: u64,
    /// The parts that will be answered later.
    outstanding: u8,
}

impl Thread {
    /// Issues a memory micro-op that [`LoadStoreUnit::issue_plainly`] could not, whose unit is `done` in that cycle.
    #[inline(never)]
    pub(super) fn issue_to_load_store_unit(&mut self, sequence: Sequence, done: u64, cycle: &mut Cycle) {
        let Entry { op: MicroOp { class, .. }, store, .. } = *self.window.at(sequence);
        if class.is_load() {
            if let Some(cycles) = self.load(sequence, cycle) {
                self.finish(sequence, done + cycles);
            }
            return;
        }
        self.finish(sequence, done);
        match class {
            Class::Prefetch => self.prefetch(sequence, cycle),
            Class::Fence => {}
            _ => self.retry_loads_blocked_by(store, cycle),
        }
    }

    /// The cycles that a load takes, or `None` if it must wait for a store or a miss.
    #[inline(always)]
    fn load(&mut self, load: Sequence, cycle: &mut Cycle) -> Option<u64> {
        let Entry { op, marks, pc, address, size, store: place, .. } = *self.window.at(load);
        if marks.contains(Marks::MISBYPASSED) {
            self.squash.violated_by(load);
            return None;
        }
        if marks.contains(Marks::OVERLAPS_STORE) {
            let store = self.lsu.stores[usize::from(place)];
            if (1..load).contains(&store.sequence) {
                let forwarded = self.forward(load, cycle);
                if forwarded.is_none() {
                    let passed =
                        !self.has_issued(store.sequence) && !self.lsu.predictor.foresees(pc, store.pc);
                    self.lsu.stores[usize::from(place)].awaited = true;
                    self.lsu.blocked.push(Blocked { load, store: place, passed });
                }
                return forwarded;
            }
        }
        let kind = if op.class == Class::Atomic { Kind::Atomic } else { Kind::Load };
        let request = self.request(kind, address, pc, load, Waiter::Load(self.lsu.next_miss()));
        let Answer { latency, outstanding } = self.access(request, size, cycle);
        if outstanding == 0 {
            return Some(latency);
        }
        self.window.at_mut(load).marks |= Marks::MISSED;
        self.lsu.add_miss(Miss { load: Some(load), outstanding });
        self.missed_recently = true;
        None
    }

    /// The cycles that a load takes to get data from the store it overlaps, if both halves of that have issued.
    #[inline]
    fn forward(&mut self, load: Sequence, cycle: &Cycle) -> Option<u64> {
        let entry = self.window.at(load);
        let store = &self.lsu.stores[usize::from(entry.store)];
        if !(self.has_issued(store.sequence) && self.has_issued(store.sequence + 1)) {
            return None;
        }
        let config = &cycle.shared.config.lsq;
        let (count, latency) = if store.covers(entry.address, entry.size) {
            (&mut self.lsu.counters.forwarded_loads, config.forward_latency)
        } else {
            (&mut self.lsu.counters.partly_forwarded_loads, config.partial_forward_latency)
        };
        *count += 1;
        let data = store.sequence + 1;
        let waited = if data < self.window.head {
            u64::MAX
        } else {
            (cycle.number + 1).saturating_sub(self.window.at(data).time)
        };
        Some(u64::from(latency).saturating_sub(waited).max(cycle.shared.data.hit_latency.min(latency.into())))
    }

    #[inline]
    fn has_issued(&self, sequence: Sequence) -> bool {
        sequence < self.window.head || self.window.at(sequence).is_timed()
    }

    /// Looks again at the loads that wait for a store, since half of it has issued.
    fn retry_loads_blocked_by(&mut self, place: u16, cycle: &Cycle) {
        let mut blocked = std::mem::take(&mut self.lsu.blocked);
        blocked.retain(|&Blocked { load, store, passed }| {
            if store != place {
                return true;
            }
            if passed {
                if self.has_issued(self.lsu.stores[usize::from(store)].sequence) {
                    self.squash.violated_by(load);
                }
                return true;
            }
            let Some(cycles) = self.forward(load, cycle) else { return true };
            self.finish_load(load, cycle.number + cycles, cycle);
            false
        });
        self.lsu.blocked = blocked;
    }

    /// A load that had to wait has its data in cycle `arrives`.
    fn finish_load(&mut self, load: Sequence, arrives: u64, cycle: &Cycle) {
        let latency = cycle.shared.units.of(self.window.at(load).op.class).latency;
        self.finish(load, arrives + u64::from(latency));
    }

    fn prefetch(&mut self, sequence: Sequence, cycle: &mut Cycle) {
        let Entry { op, pc, address, .. } = *self.window.at(sequence);
        let kind = match op.traits {
            traits if traits.contains(Traits::FLUSH) => Kind::Flush,
            traits if traits.contains(Traits::EXCLUSIVE) => Kind::PrefetchWrite,
            _ => Kind::Prefetch,
        };
        self.access(self.request(kind, address, pc, sequence, Waiter::Nobody), 1, cycle);
    }

    /// Sends up to `width` committed stores to the cache, and returns how many. Their misses overlap, but they
    /// leave the queue in order.
    #[inline(always)]
    pub(crate) fn write_stores(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        if self.lsu.stores.has_drained() { 0 } else { self.send_stores(cycle, width) }
    }

    #[inline(always)]
    fn send_stores(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let (mut sent, mut blocks, mut last_block) = (0, 0, u64::MAX);
        while sent < width && self.lsu.refused.is_empty() {
            let Some(place) = self.lsu.stores.next_to_send() else { break };
            let Store { address, size, locked, .. } = self.lsu.stores[place];
            let block = address & !(cycle.shared.data.block_size - 1);
            blocks += u32::from(std::mem::replace(&mut last_block, block) != block);
            if blocks > cycle.shared.config.lsq.store_blocks_per_cycle {
                break;
            }
            self.lsu.stores.sent += 1;
            if !locked && try_hit(self.guest.space, address, size, true, cycle).is_none() {
                self.store_slowly(place, cycle);
            }
            sent += 1;
            cycle.moved = true;
        }
        while self.lsu.stores.pop_written() {
            self.held -= Resources::one(Structure::StoreQueue);
            cycle.moved = true;
        }
        sent
    }

    #[inline(never)]
    fn store_slowly(&mut self, place: usize, cycle: &mut Cycle) {
        let Store { address, size, pc, sequence, .. } = self.lsu.stores[place];
        let request = self.request(Kind::Store, address, pc, sequence, Waiter::Store(place as u16));
        self.lsu.stores[place].outstanding = self.access(request, size, cycle).outstanding;
    }

    #[inline]
    pub(super) fn store_miss_blocks(&self, full: Structure) -> bool {
        (full == Structure::StoreQueue) & self.lsu.stores.awaits_miss()
    }

    /// Accesses each block that `size` bytes touch. The second block takes a cycle more.
    #[inline(always)]
    fn access(&mut self, request: Request, size: u8, cycle: &mut Cycle) -> Answer {
        let mut answer = self.access_block(request, cycle);
        if cycle.shared.data.splits(request.address, size) {
            let last = request.address.wrapping_add(u64::from(size) - 1);
            self.lsu.counters.split_accesses += 1;
            let second = self.access_second_block(Request { address: last, ..request }, cycle);
            answer.latency = answer.latency.max(second.latency) + 1;
            answer.outstanding += second.outstanding;
        }
        answer
    }

    #[inline(never)]
    fn access_second_block(&mut self, request: Request, cycle: &mut Cycle) -> Answer {
        self.access_block(request, cycle)
    }

    #[inline(always)]
    fn access_block(&mut self, request: Request, cycle: &mut Cycle) -> Answer {
        match cycle.memory.access(cycle.shared.data.port, request, cycle.time, cycle.source) {
            Response::Hit(at) => {
                return Answer { latency: cycle.shared.data.cycles(at - cycle.time), outstanding: 0 };
            }
            Response::Pending => {}
            Response::Full => self.lsu.refused.push_back(request),
        }
        Answer { latency: 0, outstanding: 1 }
    }

    /// The cache has room again. Returns false if it has filled up once more.
    pub(crate) fn retry_refused(&mut self, cycle: &mut Cycle) -> bool {
        while let Some(&request) = self.lsu.refused.front() {
            match cycle.memory.access(cycle.shared.data.port, request, cycle.time, cycle.source) {
                Response::Full => return false,
                Response::Pending => {}
                Response::Hit(at) => {
                    let latency = cycle.shared.data.cycles(at - cycle.time);
                    self.answer(Waiter::of(request.token).1, cycle.number + latency, cycle);
                }
            }
            self.lsu.refused.pop_front();
        }
        true
    }

    /// An access that had to wait is done in cycle `done`. The cycle's stages have yet to run.
    pub(crate) fn answer(&mut self, waiter: Waiter, done: u64, cycle: &Cycle) {
        match waiter {
            Waiter::Store(place) => self.lsu.stores[usize::from(place)].outstanding -= 1,
            Waiter::Load(place) => {
                let miss = &mut self.lsu.misses[usize::from(place)];
                miss.outstanding -= 1;
                if miss.outstanding > 0 {
                    return;
                }
                self.lsu.free_misses.push(place);
                if let Some(load) = miss.load.take() {
                    self.window.at_mut(load).marks -= Marks::MISSED;
                    self.finish_load(load, done, cycle);
                }
            }
            Waiter::Fetch(number) => self.front.line_arrived(number),
            Waiter::Nobody => {}
        }
    }
}

/// Does the usual access, a hit in the TLB and in one block, and returns its cycles. Any other it leaves undone.
#[inline(always)]
fn try_hit(space: u32, address: u64, size: u8, write: bool, cycle: &mut Cycle) -> Option<u64> {
    let port = &cycle.shared.data;
    if port.splits(address, size) {
        return None;
    }
    Some(port.cycles(cycle.memory.try_hit(port.port, space, address, write, cycle.time)?))
}
