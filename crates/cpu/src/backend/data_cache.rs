//! The core's side of the data cache: loads, committed stores and prefetches, and the answers to those that miss.

use std::collections::VecDeque;

use ergscope_memory::{Kind, Request, Response};
use ergscope_x86::uop::{Class, Traits};

use super::resources::{Resources, Structure};
use super::store_queue::Store;
use super::window::{Entry, Marks, Sequence};
use crate::thread::{Cycle, Shared, Thread, Waiter};

/// The accesses that the cache has yet to answer.
#[derive(Default)]
pub(super) struct Outstanding {
    /// Loads that wait for the memory system, and the places in that table that are free.
    misses: Vec<Miss>,
    free_misses: Vec<u16>,
    /// Requests that the cache had no room for, oldest first.
    refused: VecDeque<Request>,
    /// Whether the first of the two writes of the next store has had its turn.
    is_half_sent: bool,
}

#[derive(Clone, Copy)]
struct Miss {
    /// `None` if it has been squashed.
    load: Option<Sequence>,
    outstanding: u8,
}

impl Outstanding {
    pub(super) fn forget_loads_from(&mut self, first: Sequence) {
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
    /// The cycles that a load takes in the cache, or `None` if it misses.
    #[inline(always)]
    pub(super) fn read_cache(&mut self, load: Sequence, cycle: &mut Cycle) -> Option<u64> {
        let Entry { op, pc, address, size, .. } = *self.window.at(load);
        let kind = if op.class == Class::Atomic { Kind::Atomic } else { Kind::Load };
        let request = self.request(kind, address, pc, load, Waiter::Load(self.lsu.outstanding.next_miss()));
        let Answer { latency, outstanding } = self.access(request, size, cycle);
        if outstanding == 0 {
            return Some(latency);
        }
        self.window.at_mut(load).marks |= Marks::MISSED;
        self.lsu.outstanding.add_miss(Miss { load: Some(load), outstanding });
        self.missed_recently = true;
        None
    }

    pub(super) fn prefetch(&mut self, sequence: Sequence, cycle: &mut Cycle) {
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
        while sent < width && self.lsu.outstanding.refused.is_empty() {
            let Some(place) = self.lsu.stores.next_to_send() else { break };
            let Store { address, size, locked, .. } = self.lsu.stores[place];
            let [first, last] = cycle.shared.store_blocks(address, size);
            let block = if self.lsu.outstanding.is_half_sent { last } else { first };
            blocks += u32::from(std::mem::replace(&mut last_block, block) != block);
            if blocks > cycle.shared.config.lsq.store_blocks_per_cycle {
                break;
            }
            sent += 1;
            cycle.moved = true;
            self.lsu.outstanding.is_half_sent = block != last;
            if block != last {
                continue;
            }
            self.lsu.stores.sent += 1;
            if !locked && try_hit(self.guest.space, address, size, true, cycle).is_none() {
                self.store_slowly(place, cycle);
            }
        }
        while self.lsu.stores.pop_written() {
            self.held -= Resources::one(Structure::StoreQueue);
            cycle.moved = true;
        }
        sent
    }

    #[inline(never)]
    fn store_slowly(&mut self, place: u16, cycle: &mut Cycle) {
        let Store { address, size, pc, sequence, .. } = self.lsu.stores[place];
        let request = self.request(Kind::Store, address, pc, sequence, Waiter::Store(place));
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
            Response::Full => self.lsu.outstanding.refused.push_back(request),
        }
        Answer { latency: 0, outstanding: 1 }
    }

    /// The cache has room again. Returns false if it has filled up once more.
    pub(crate) fn retry_refused(&mut self, cycle: &mut Cycle) -> bool {
        while let Some(&request) = self.lsu.outstanding.refused.front() {
            match cycle.memory.access(cycle.shared.data.port, request, cycle.time, cycle.source) {
                Response::Full => return false,
                Response::Pending => {}
                Response::Hit(at) => {
                    let latency = cycle.shared.data.cycles(at - cycle.time);
                    self.answer(Waiter::of(request.token).1, cycle.number + latency, cycle);
                }
            }
            self.lsu.outstanding.refused.pop_front();
        }
        true
    }

    /// An access that had to wait is done in cycle `done`. The cycle's stages have yet to run.
    pub(crate) fn answer(&mut self, waiter: Waiter, done: u64, cycle: &Cycle) {
        match waiter {
            Waiter::Store(place) => self.lsu.stores[place].outstanding -= 1,
            Waiter::Load(place) => {
                let miss = &mut self.lsu.outstanding.misses[usize::from(place)];
                miss.outstanding -= 1;
                if miss.outstanding > 0 {
                    return;
                }
                self.lsu.outstanding.free_misses.push(place);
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

impl Shared {
    /// Where the first and the last write of a store start.
    #[inline(always)]
    fn store_blocks(&self, address: u64, size: u8) -> [u64; 2] {
        match u64::from(self.config.lsq.store_block_bytes) {
            0 => [address & !(self.data.block_size - 1); 2],
            bytes => [address, address.wrapping_add(u64::from(size) - 1)].map(|byte| byte & !(bytes - 1)),
        }
    }
}

/// Does the usual access, a hit in the TLB and in one block, and returns its cycles. Any other it leaves undone.
#[inline(always)]
pub(super) fn try_hit(space: u32, address: u64, size: u8, write: bool, cycle: &mut Cycle) -> Option<u64> {
    let port = &cycle.shared.data;
    if port.splits(address, size) {
        return None;
    }
    Some(port.cycles(cycle.memory.try_hit(port.port, space, address, write, cycle.time)?))
}
