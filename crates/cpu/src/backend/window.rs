//! One ring that holds a thread's micro-ops from execution to commit, so that none is ever copied.

use std::ops::{Index, IndexMut};

use ergscope_x86::Access;
use ergscope_x86::uop::{Class, MicroOp};

use crate::Config;

/// A micro-op's position in program order. Squashed numbers are used again. Zero is older than all.
pub(crate) type Sequence = u64;

/// The most micro-ops that enter the window at once.
pub(crate) const MAX_FEED: usize = 64;

/// The `done` of a micro-op that has no result time yet. As an `i64` it is before every cycle.
pub(super) const UNKNOWN: u64 = 1 << 63;

/// Ends a list of waiters.
pub(super) const NO_WAITER: u16 = u16::MAX;

/// A waiter is a slot and one of three sources, in 16 bits.
const MAX_SLOTS: u64 = 1 << 14;
const LARGEST_ACCESS: u16 = 64;

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub(crate) struct Marks: u8 {
        /// Its dispatch slot is wasted: it is on the wrong path, or is dispatched a second time.
        const WASTED = 1;
        /// It was never executed, and has no address.
        const WRONG_PATH = 1 << 1;
        /// A branch that the wrong path follows.
        const MISPREDICTED = 1 << 2;
        const ISSUED = 1 << 3;
        /// It waits until it is the oldest and all older stores are in the cache.
        const AWAITS_HEAD = 1 << 4;
        /// A load that overlaps the older store at `store`.
        const OVERLAPS_STORE = 1 << 5;
        /// A load that waits for the memory system.
        const MISSED = 1 << 6;
        /// A load that was given the wrong store's value at rename.
        const MISBYPASSED = 1 << 7;
    }
}

/// A micro-op in flight. It fills one cache line of the host.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
pub(crate) struct Entry {
    pub(crate) op: MicroOp,
    pub(crate) marks: Marks,
    pub(crate) pc: u64,
    pub(super) address: u64,
    pub(super) size: u8,
    /// Sources whose time is unknown.
    pub(super) pending: u8,
    /// When the known sources are ready.
    pub(super) ready: u64,
    /// When the result is ready, or [`UNKNOWN`].
    pub(super) done: u64,
    /// The bucket of the wheel where it last waited.
    pub(super) bucket: u8,
    /// The youngest micro-op that waits for this one.
    pub(super) waiters: u16,
    /// For each source, its producer's slot, and the next waiter on that producer.
    pub(super) producers: [u16; 3],
    pub(super) next_waiter: [u16; 3],
    /// The place in the store queue of the store that it is half of, or overlaps.
    pub(super) store: u16,
}

impl Entry {
    #[inline]
    pub(crate) fn new(op: MicroOp, pc: u64, marks: Marks) -> Entry {
        Entry {
            op,
            marks,
            pc,
            address: 0,
            size: 0,
            pending: 0,
            ready: 0,
            done: 0,
            bucket: 0,
            waiters: NO_WAITER,
            producers: [0; 3],
            next_waiter: [NO_WAITER; 3],
            store: 0,
        }
    }

    /// Gives a memory micro-op its address. Of a larger access, such as `xsave`'s, only the start is timed.
    #[inline]
    pub(crate) fn locate(&mut self, access: &Access) {
        self.address = access.address;
        self.size = access.size.clamp(1, LARGEST_ACCESS) as u8;
    }
}

/// The ring: `head <= dispatched <= fetched <= tail`.
pub(crate) struct Window {
    /// The ring's slots, then one that stands for every committed producer.
    entries: Box<[Entry]>,
    mask: u64,
    /// The oldest micro-op. From here to `dispatched` is the reorder buffer.
    pub(crate) head: Sequence,
    /// From here to `fetched` is the micro-op queue.
    pub(crate) dispatched: Sequence,
    /// From here to `tail` is the rest of the block that fetch is working through.
    pub(crate) fetched: Sequence,
    pub(crate) tail: Sequence,
}

impl Window {
    pub(crate) fn new(config: &Config) -> Window {
        // Loads and stores fuse into other slots, so there are more micro-ops than slots.
        let memory = config.lsq.load_entries + 2 * config.lsq.store_entries;
        let most =
            u64::from(config.rob_entries + memory + 2 * config.uop_queue_entries) + 3 * MAX_FEED as u64;
        let slots = most.next_power_of_two().min(MAX_SLOTS);
        let empty = Entry::new(MicroOp::new(Class::Nop, &[]), 0, Marks::empty());
        let entries = vec![empty; slots as usize + 1].into();
        Window { entries, mask: slots - 1, head: 1, dispatched: 1, fetched: 1, tail: 1 }
    }

    pub(crate) fn slots(&self) -> usize {
        self.entries.len() - 1
    }

    #[inline]
    pub(crate) fn slot(&self, sequence: Sequence) -> usize {
        (sequence & self.mask) as usize
    }

    /// The slot that stands for every committed micro-op. Its result is always ready.
    #[inline]
    pub(super) fn committed_slot(&self) -> usize {
        self.slots()
    }

    #[inline]
    pub(super) fn sequence(&self, slot: usize) -> Sequence {
        self.head + ((slot as u64).wrapping_sub(self.head) & self.mask)
    }

    #[inline]
    pub(crate) fn at(&self, sequence: Sequence) -> &Entry {
        &self.entries[self.slot(sequence)]
    }

    #[inline]
    pub(crate) fn at_mut(&mut self, sequence: Sequence) -> &mut Entry {
        &mut self.entries[self.slot(sequence)]
    }

    /// Whether [`MAX_FEED`] micro-ops fit. A word of the wheel's bits stays free, so that its scan never wraps.
    #[inline]
    pub(crate) fn can_feed(&self) -> bool {
        self.tail - self.head + MAX_FEED as u64 + u64::from(u64::BITS) <= self.mask
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.head == self.tail
    }
}

impl Index<usize> for Window {
    type Output = Entry;

    #[inline]
    fn index(&self, slot: usize) -> &Entry {
        &self.entries[slot]
    }
}

impl IndexMut<usize> for Window {
    #[inline]
    fn index_mut(&mut self, slot: usize) -> &mut Entry {
        &mut self.entries[slot]
    }
}

const _: () = assert!(size_of::<Entry>() == 64);
