//! The store queue: stores on the correct path, from dispatch until the cache has taken them.

use std::ops::{Index, IndexMut};

use super::window::Sequence;
use crate::ring::Ring;

const GRANULE: u64 = 8;
const FILTER_ENTRIES: usize = 1024;

#[derive(Clone, Copy, Default)]
pub(crate) struct Store {
    pub(super) address: u64,
    pub(super) size: u8,
    pub(super) pc: u64,
    /// Its address half; the data half is the next micro-op. Zero once it has left the queue.
    pub(super) sequence: Sequence,
    /// The producer of its data, if that is in an integer register.
    pub(super) integer_data: Option<Sequence>,
    /// A load waits for its address or its data.
    pub(super) awaited: bool,
    /// Its load has already taken the line.
    pub(super) locked: bool,
    /// Its accesses that the memory system has yet to answer.
    pub(super) outstanding: u8,
}

impl Store {
    #[inline]
    pub(super) fn covers(&self, address: u64, size: u8) -> bool {
        size <= self.size && address.wrapping_sub(self.address) <= u64::from(self.size - size)
    }

    #[inline]
    fn overlaps(&self, address: u64, size: u8) -> bool {
        address.wrapping_sub(self.address) < u64::from(self.size)
            || self.address.wrapping_sub(address) < u64::from(size)
    }
}

/// A ring of stores, numbered from one: `head <= sent <= committed <= tail`.
pub(crate) struct StoreQueue {
    stores: Ring<Store>,
    /// For each granule of memory, modulo the table's size, the youngest store to it. This spares most loads a search.
    youngest: Box<[u64; FILTER_ENTRIES]>,
    head: u64,
    pub(super) sent: u64,
    committed: u64,
    tail: u64,
}

impl StoreQueue {
    pub(super) fn new(entries: u32) -> StoreQueue {
        let stores = Ring::new(Store::default(), entries as usize);
        StoreQueue {
            stores,
            youngest: Box::new([0; FILTER_ENTRIES]),
            head: 1,
            sent: 1,
            committed: 1,
            tail: 1,
        }
    }

    #[inline]
    fn place(&self, number: u64) -> u16 {
        self.stores.place(number) as u16
    }

    #[inline]
    pub(super) fn push(&mut self, store: Store) {
        for_each_granule(store.address, store.size, |granule| self.youngest[granule] = self.tail);
        self.stores[self.tail] = store;
        self.tail += 1;
    }

    #[inline]
    pub(super) fn youngest(&self) -> u16 {
        self.place(self.tail - 1)
    }

    #[inline]
    pub(super) fn len(&self) -> u64 {
        self.tail - self.head
    }

    /// How many stores back the one at `place` is; 1 for the youngest.
    #[inline]
    pub(super) fn distance(&self, place: u16) -> u64 {
        u64::from(self.place((self.tail - 1).wrapping_sub(place.into()))) + 1
    }

    /// So many stores have committed since the start.
    #[inline]
    pub(super) fn commit(&mut self, stores: u64) {
        self.committed = 1 + stores;
    }

    pub(super) fn pop_youngest(&mut self) {
        self.tail -= 1;
    }

    /// The place of the youngest store that overlaps these bytes.
    #[inline]
    pub(super) fn search(&self, address: u64, size: u8) -> Option<u16> {
        let mut candidate = 0;
        for_each_granule(address, size, |granule| candidate = candidate.max(self.youngest[granule]));
        let numbers = self.head..self.tail.min(candidate + 1);
        numbers.rev().map(|number| self.place(number)).find(|&place| self[place].overlaps(address, size))
    }

    /// The place of the next committed store to send to the cache.
    #[inline]
    pub(super) fn next_to_send(&self) -> Option<u16> {
        (self.sent < self.committed).then(|| self.place(self.sent))
    }

    /// Removes the oldest store, if the cache has taken it.
    #[inline]
    pub(super) fn pop_written(&mut self) -> bool {
        let place = self.place(self.head);
        let written = self.head < self.sent && self[place].outstanding == 0;
        if written {
            self[place].sequence = 0;
            self.head += 1;
        }
        written
    }

    /// Whether every committed store is in the cache.
    #[inline]
    pub(crate) fn has_drained(&self) -> bool {
        self.head == self.committed
    }

    /// Whether the oldest store waits for the memory system.
    #[inline]
    pub(super) fn awaits_miss(&self) -> bool {
        self.head < self.sent
    }

    /// How many stores the cache has taken.
    pub(crate) fn written(&self) -> u64 {
        self.head - 1
    }
}

impl Index<u16> for StoreQueue {
    type Output = Store;

    #[inline]
    fn index(&self, place: u16) -> &Store {
        &self.stores[place.into()]
    }
}

impl IndexMut<u16> for StoreQueue {
    #[inline]
    fn index_mut(&mut self, place: u16) -> &mut Store {
        &mut self.stores[place.into()]
    }
}

/// Visits the granules of an access, some perhaps twice. Most accesses need no loop.
#[inline(always)]
fn for_each_granule(address: u64, size: u8, mut visit: impl FnMut(usize)) {
    let mut visit_byte = |offset| visit((address.wrapping_add(offset) / GRANULE) as usize % FILTER_ENTRIES);
    visit_byte(0);
    let mut offset = u64::from(size) - 1;
    visit_byte(offset);
    while offset > GRANULE {
        offset -= GRANULE;
        visit_byte(offset);
    }
}

#[cfg(test)]
mod tests {
    use ergscope_engine::Random;

    use super::*;

    #[test]
    fn the_filter_finds_what_a_full_search_finds() {
        let mut random = Random::new(4);
        let mut queue = StoreQueue::new(16);
        let mut access = move || (random.below(40) + 8192 * random.below(3), 1 << random.below(6));
        for _ in 0..5000 {
            if queue.tail - queue.head == 16 {
                queue.committed += 1;
                queue.sent += 1;
                assert!(queue.pop_written());
            }
            let (address, size) = access();
            queue.push(Store { address, size, ..Store::default() });
            let (address, size) = access();
            let mut places = (queue.head..queue.tail).rev().map(|number| queue.place(number));
            assert_eq!(
                queue.search(address, size),
                places.find(|&place| queue[place].overlaps(address, size))
            );
        }
    }
}
