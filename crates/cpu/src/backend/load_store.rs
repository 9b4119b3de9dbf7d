//! The load-store unit: orders loads and stores, and forwards data between them.
//!
//! Loads on the wrong path have no address. They take a port and the time of a hit, and leave the caches alone.

use ergscope_x86::uop::{Class, MicroOp, Traits};

use super::bypass::{Bypass, BypassPredictor};
use super::data_cache::{Outstanding, try_hit};
use super::rename::RenameTable;
use super::store_queue::{Store, StoreQueue};
use super::store_sets::StoreSets;
use super::window::{Entry, Marks, Sequence};
use crate::config::LsqConfig;
use crate::counters::LsqCounters;
use crate::thread::{Cycle, Thread};

pub(crate) struct LoadStoreUnit {
    pub(crate) stores: StoreQueue,
    predictor: StoreSets,
    bypass: BypassPredictor,
    /// The youngest fence or locked instruction. Loads wait for it.
    pub(super) fence: Sequence,
    /// Loads that wait for the address or the data of a store.
    blocked: Vec<Blocked>,
    pub(super) outstanding: Outstanding,
    pub(crate) counters: LsqCounters,
}

#[derive(Clone, Copy)]
struct Blocked {
    load: Sequence,
    store: u16,
    /// The predictor let it pass the store, which will find that out when it has its address.
    passed: bool,
}

impl LoadStoreUnit {
    pub(crate) fn new(config: &LsqConfig) -> LoadStoreUnit {
        LoadStoreUnit {
            stores: StoreQueue::new(config.store_entries),
            predictor: StoreSets::new(config),
            bypass: BypassPredictor::new(config),
            fence: 0,
            blocked: Vec::new(),
            outstanding: Outstanding::default(),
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
                entry.store = store;
            }
            if size >= 4 && class != Class::LoadVector && !traits.contains(Traits::EXTENDS) {
                self.try_bypass(entry, overlapping, committed, table);
            }
            let store = self.predictor.dispatch_load(pc);
            if self.fence > committed { self.fence } else { store }
        } else if class == Class::StoreAddress {
            let locked = traits.contains(Traits::LOCKED);
            self.stores.push(Store { address, size, pc, sequence, locked, ..Store::default() });
            entry.store = self.stores.youngest();
            self.predictor.dispatch_store(pc, sequence)
        } else {
            if class.is_store_data() {
                entry.store = self.stores.youngest();
                self.stores[entry.store].integer_data = (class == Class::StoreData).then_some(first_source);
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
        overlapping: Option<u16>,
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
            (is_store && !self.stores[entry.store].awaited).then_some(0)
        } else if entry.marks.intersects(Marks::MISBYPASSED | Marks::OVERLAPS_STORE) || class == Class::Atomic
        {
            None
        } else {
            try_hit(space, entry.address, entry.size, false, cycle)
        }
    }

    pub(super) fn forget_loads_from(&mut self, first: Sequence) {
        self.blocked.retain(|blocked| blocked.load < first);
        self.outstanding.forget_loads_from(first);
    }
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
        let Entry { marks, pc, store: place, .. } = *self.window.at(load);
        if marks.contains(Marks::MISBYPASSED) {
            self.squash.violated_by(load);
            return None;
        }
        if marks.contains(Marks::OVERLAPS_STORE) {
            let store = self.lsu.stores[place];
            if (1..load).contains(&store.sequence) {
                let forwarded = self.forward(load, cycle);
                if forwarded.is_none() {
                    let passed =
                        !self.has_issued(store.sequence) && !self.lsu.predictor.foresees(pc, store.pc);
                    self.lsu.stores[place].awaited = true;
                    self.lsu.blocked.push(Blocked { load, store: place, passed });
                }
                return forwarded;
            }
        }
        self.read_cache(load, cycle)
    }

    /// The cycles that a load takes to get data from the store it overlaps, if both halves of that have issued.
    #[inline]
    fn forward(&mut self, load: Sequence, cycle: &Cycle) -> Option<u64> {
        let entry = self.window.at(load);
        let store = &self.lsu.stores[entry.store];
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
                if self.has_issued(self.lsu.stores[store].sequence) {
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
    pub(super) fn finish_load(&mut self, load: Sequence, arrives: u64, cycle: &Cycle) {
        let latency = cycle.shared.units.of(self.window.at(load).op.class).latency;
        self.finish(load, arrives + u64::from(latency));
    }
}
