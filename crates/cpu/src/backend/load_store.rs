//! The load-store unit: forwarding, ordering, and the core's side of the data cache.
//!
//! Loads on the wrong path have no address. They take a port and the time of a hit, and leave the caches alone.

use std::collections::VecDeque;

use ergscope_memory::{Kind, Request, Response};
use ergscope_x86::uop::{Class, Traits};

use super::bypass::{Bypass, BypassPredictor};
use super::resources::{Resources, Structure};
use super::store_queue::{Store, StoreQueue};
use super::store_sets::StoreSets;
use super::window::{Entry, Marks, Sequence, UNKNOWN};
use crate::config::LsqConfig;
use crate::thread::{Cycle, Thread, Waiter};

pub(crate) struct LoadStoreUnit {
    pub(crate) stores: StoreQueue,
    predictor: StoreSets,
    bypass: BypassPredictor,
    /// The youngest fence or locked instruction. Loads wait for it.
    fence: Sequence,
    /// Loads that wait for the address or the data of a store.
    blocked: Vec<Blocked>,
    /// Loads that wait for the memory system, and the places in that table that are free.
    misses: Vec<Miss>,
    free_misses: Vec<u16>,
    /// Requests that the cache had no room for, oldest first.
    refused: VecDeque<Request>,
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
    /// Dispatches a memory micro-op. Returns what it must wait for besides its registers, or zero, and whether
    /// it must also wait until it is the oldest. Of the wrong path, only fences and locked loads come here.
    #[inline(always)]
    pub(super) fn enter_load_store_unit(
        &mut self,
        sequence: Sequence,
        first_source: Sequence,
    ) -> (Sequence, bool) {
        let (lsu, head) = (&mut self.lsu, self.window.head);
        let entry = self.window.at_mut(sequence);
        let Entry { op, pc, address, size, .. } = *entry;
        let awaited = match op.class {
            Class::Atomic | Class::Fence => {
                entry.marks |= Marks::AWAITS_HEAD;
                lsu.fence = if entry.marks.contains(Marks::WRONG_PATH) { lsu.fence } else { sequence };
                return (0, true);
            }
            class if class.is_load() => {
                let overlapping = lsu.stores.search(address, size);
                if let Some(store) = overlapping {
                    entry.marks |= Marks::OVERLAPS_STORE;
                    entry.store = store as u16;
                }
                let store = lsu.predictor.dispatch_load(pc);
                let awaited = if lsu.fence >= head { lsu.fence } else { store };
                if size >= 4 && class != Class::LoadVector && !op.traits.contains(Traits::EXTENDS) {
                    self.try_bypass(sequence, overlapping);
                }
                awaited
            }
            Class::StoreAddress => {
                let locked = op.traits.contains(Traits::LOCKED);
                lsu.stores.push(Store { address, size, pc, sequence, locked, ..Store::default() });
                entry.store = lsu.stores.youngest() as u16;
                lsu.predictor.dispatch_store(pc, sequence)
            }
            class if class.is_store_data() => {
                entry.store = lsu.stores.youngest() as u16;
                lsu.stores[usize::from(entry.store)].integer_data =
                    (class == Class::StoreData).then_some(first_source);
                0
            }
            _ => 0,
        };
        // After a replay, the tables may name micro-ops that are younger.
        (if awaited < sequence { awaited } else { 0 }, false)
    }

    /// Renames a load's result to the register that a store took its data from, if that is predicted.
    #[inline(always)]
    fn try_bypass(&mut self, load: Sequence, overlapping: Option<usize>) {
        let (entry, queue) = (self.window.at_mut(load), &self.lsu.stores);
        let source = overlapping.and_then(|place| {
            let store = &queue[place];
            let exact = store.address == entry.address && store.size >= entry.size && !store.locked;
            Some((queue.distance(place), store.integer_data.filter(|_| exact)?))
        });
        match (self.lsu.bypass.predict(entry.pc, source.map(|(distance, _)| distance), queue.len()), source) {
            (Bypass::Right, Some((_, producer))) => {
                self.counts.lsq.bypassed_loads += 1;
                self.table.write(&entry.op, producer);
            }
            (Bypass::Wrong, _) => entry.marks |= Marks::MISBYPASSED,
            _ => {}
        }
    }

    #[inline(always)]
    pub(super) fn issue_to_load_store_unit(&mut self, slot: usize, latency: u64, cycle: &mut Cycle) {
        let now = cycle.number;
        let entry = &self.window[slot];
        if entry.op.class.is_load() {
            if let Some(cycles) = self.load(slot, cycle) {
                self.finish(slot, now + cycles + latency, now);
            }
            return;
        }
        let Entry { op, marks, store, .. } = *entry;
        self.finish(slot, now + latency, now);
        match op.class {
            _ if marks.contains(Marks::WRONG_PATH) => {}
            Class::Prefetch => self.prefetch(slot, cycle),
            Class::Fence => {}
            _ if self.lsu.stores[usize::from(store)].awaited => self.retry_loads_blocked_by(store, cycle),
            _ => {}
        }
    }

    /// The cycles that a load takes, or `None` if it must wait for a store or a miss.
    #[inline(always)]
    fn load(&mut self, slot: usize, cycle: &mut Cycle) -> Option<u64> {
        let Entry { op, marks, pc, address, size, .. } = self.window[slot];
        if marks.contains(Marks::WRONG_PATH) {
            return Some(cycle.shared.data.hit_latency);
        }
        if marks.contains(Marks::MISBYPASSED) {
            self.squash.violated_by(self.window.sequence(slot));
            return None;
        }
        if marks.contains(Marks::OVERLAPS_STORE) {
            let load = self.window.sequence(slot);
            let store = self.lsu.stores[usize::from(self.window[slot].store)];
            if (1..load).contains(&store.sequence) {
                let forwarded = self.forward(slot, cycle);
                if forwarded.is_none() {
                    let passed =
                        !self.has_issued(store.sequence) && !self.lsu.predictor.foresees(pc, store.pc);
                    let store = self.window[slot].store;
                    self.lsu.stores[usize::from(store)].awaited = true;
                    self.lsu.blocked.push(Blocked { load, store, passed });
                }
                return forwarded;
            }
        }
        let kind = if op.class == Class::Atomic { Kind::Atomic } else { Kind::Load };
        let request =
            self.request(kind, address, pc, self.window.sequence(slot), Waiter::Load(self.lsu.next_miss()));
        let Answer { latency, outstanding } = self.access(request, size, cycle);
        if outstanding == 0 {
            return Some(latency);
        }
        self.window[slot].marks |= Marks::MISSED;
        self.lsu.add_miss(Miss { load: Some(self.window.sequence(slot)), outstanding });
        self.missed_recently = true;
        None
    }

    /// The cycles that a load takes to get data from the store it overlaps, if both halves of that have issued.
    #[inline]
    fn forward(&mut self, slot: usize, cycle: &Cycle) -> Option<u64> {
        let entry = &self.window[slot];
        let store = &self.lsu.stores[usize::from(entry.store)];
        if !(self.has_issued(store.sequence) && self.has_issued(store.sequence + 1)) {
            return None;
        }
        let config = &cycle.shared.config.lsq;
        let (count, latency) = if store.covers(entry.address, entry.size) {
            (&mut self.counts.lsq.forwarded_loads, config.forward_latency)
        } else {
            (&mut self.counts.lsq.partly_forwarded_loads, config.partial_forward_latency)
        };
        *count += 1;
        let data = store.sequence + 1;
        let waited = if data < self.window.head {
            u64::MAX
        } else {
            (cycle.number + 1).saturating_sub(self.window.at(data).done)
        };
        Some(u64::from(latency).saturating_sub(waited).max(cycle.shared.data.hit_latency.min(latency.into())))
    }

    #[inline]
    fn has_issued(&self, sequence: Sequence) -> bool {
        sequence < self.window.head || self.window.at(sequence).done != UNKNOWN
    }

    /// Looks again at the loads that wait for a store, since half of it has issued.
    fn retry_loads_blocked_by(&mut self, place: u16, cycle: &Cycle) {
        let mut blocked = std::mem::take(&mut self.lsu.blocked);
        blocked.retain(|&Blocked { load, store, passed }| {
            if store != place {
                return true;
            }
            let slot = self.window.slot(load);
            if passed {
                if self.has_issued(self.lsu.stores[usize::from(store)].sequence) {
                    self.squash.violated_by(load);
                }
                return true;
            }
            let Some(cycles) = self.forward(slot, cycle) else { return true };
            let latency = u64::from(cycle.shared.units.needs(&self.window[slot].op).latency);
            self.finish(slot, cycle.number + cycles + latency, cycle.number);
            false
        });
        self.lsu.blocked = blocked;
    }

    fn prefetch(&mut self, slot: usize, cycle: &mut Cycle) {
        let Entry { op, pc, address, .. } = self.window[slot];
        let kind = match op.traits {
            traits if traits.contains(Traits::FLUSH) => Kind::Flush,
            traits if traits.contains(Traits::EXCLUSIVE) => Kind::PrefetchWrite,
            _ => Kind::Prefetch,
        };
        self.access(self.request(kind, address, pc, self.window.sequence(slot), Waiter::Nobody), 1, cycle);
    }

    /// Sends up to `width` committed stores to the cache, and returns how many. Their misses overlap, but they
    /// leave the queue in order.
    #[inline(always)]
    pub(crate) fn write_stores(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        if self.lsu.stores.has_drained() { 0 } else { self.send_stores(cycle, width) }
    }

    #[inline(never)]
    fn send_stores(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let (mut sent, mut blocks, mut last_block) = (0, 0, u64::MAX);
        while sent < width && self.lsu.refused.is_empty() {
            let Some(place) = self.lsu.stores.next_to_send() else { break };
            let Store { address, size, pc, sequence, locked, .. } = self.lsu.stores[place];
            let block = address & !(cycle.shared.data.block_size - 1);
            blocks += u32::from(std::mem::replace(&mut last_block, block) != block);
            if blocks > cycle.shared.config.lsq.store_blocks_per_cycle {
                break;
            }
            self.lsu.stores.sent += 1;
            if !locked {
                let request = self.request(Kind::Store, address, pc, sequence, Waiter::Store(place as u16));
                self.lsu.stores[place].outstanding = self.access(request, size, cycle).outstanding;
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

    #[inline]
    pub(super) fn store_miss_blocks(&self, full: Structure) -> bool {
        (full == Structure::StoreQueue) & self.lsu.stores.awaits_miss()
    }

    /// Accesses each block that `size` bytes touch. The second block takes a cycle more.
    #[inline(always)]
    fn access(&mut self, request: Request, size: u8, cycle: &mut Cycle) -> Answer {
        let mut answer = self.access_block(request, cycle);
        let last = request.address.wrapping_add(u64::from(size) - 1);
        if request.address ^ last >= cycle.shared.data.block_size {
            self.counts.lsq.split_accesses += 1;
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
                if let Some(slot) = miss.load.take().map(|load| self.window.slot(load)) {
                    self.window[slot].marks -= Marks::MISSED;
                    let latency = cycle.shared.units.needs(&self.window[slot].op).latency;
                    self.finish(slot, done + u64::from(latency), cycle.number);
                }
            }
            Waiter::Fetch(number) => self.front.line_arrived(number),
            Waiter::Nobody => {}
        }
    }
}
