//! One ring that holds a thread's micro-ops from execution to commit, so that none is ever copied.

use ergscope_x86::Access;
use ergscope_x86::uop::{Class, MicroOp};

use crate::Config;
use crate::ring::{Borrowed, Ring};

/// A micro-op's position in program order. Squashed numbers are used again. Zero is older than all.
pub(crate) type Sequence = u64;

/// The most micro-ops that enter the window at once.
pub(crate) const MAX_FEED: usize = 64;

/// So many of the latest micro-ops to commit are still in the ring.
pub(super) const KEPT: u64 = 60;

/// Set in the time of a micro-op that has no result time yet. As an `i64`, such a time is before every cycle.
pub(super) const UNKNOWN: u64 = 1 << 63;

/// A [`Waiter`] has room for no more.
const MAX_SLOTS: usize = 1 << 14;
const LARGEST_ACCESS: u16 = 64;

/// One source of one micro-op, as a link in the list of those that wait for a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Waiter(u16);

impl Waiter {
    /// Ends a list.
    pub(super) const NONE: Waiter = Waiter(u16::MAX);

    #[inline(always)]
    pub(super) fn new(sequence: Sequence, source: usize) -> Waiter {
        Waiter((sequence as u16) << 2 | source as u16)
    }

    /// The low bits of its micro-op's sequence, which are enough to find that in a ring.
    #[inline(always)]
    pub(super) fn slot(self) -> u64 {
        u64::from(self.0) >> 2
    }

    #[inline(always)]
    pub(super) fn source(self) -> usize {
        usize::from(self.0) % 4
    }
}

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
    pub(crate) slots: u8,
    pub(crate) pc: u64,
    pub(super) address: u64,
    pub(super) size: u8,
    /// The ports that it may issue to, a bit for each.
    pub(super) ports: u32,
    /// Sources whose time is unknown.
    pub(super) pending: u8,
    /// When the result is ready. Until that is known, [`UNKNOWN`] plus when the known sources are.
    pub(super) time: u64,
    /// The youngest micro-op that waits for this one.
    pub(super) waiters: Waiter,
    /// For each source, the next waiter on its producer. The fourth only spares a check of the index.
    pub(super) next_waiter: [Waiter; 4],
    /// The place in the store queue of the store that it is half of, or overlaps.
    pub(super) store: u16,
}

impl Entry {
    #[inline]
    pub(crate) fn new(op: MicroOp, pc: u64, slots: u32) -> Entry {
        Entry {
            op,
            marks: Marks::empty(),
            slots: slots as u8,
            pc,
            address: 0,
            size: 0,
            ports: 0,
            pending: 0,
            time: 0,
            waiters: Waiter::NONE,
            next_waiter: [Waiter::NONE; 4],
            store: 0,
        }
    }

    /// Whether the time of its result is known.
    #[inline(always)]
    pub(super) fn is_timed(&self) -> bool {
        self.time < UNKNOWN
    }

    /// Notes that its result is ready in cycle `done`, and returns the first of those that wait for it.
    #[inline(always)]
    pub(super) fn finish(&mut self, done: u64) -> Waiter {
        self.time = done;
        self.waiters
    }

    /// Zero if it shares the slot of the micro-op before it, and otherwise one.
    #[inline(always)]
    pub(crate) fn slots(&self) -> u32 {
        self.slots.into()
    }

    /// Gives a memory micro-op its address. Of a larger access, such as `xsave`'s, only the start is timed.
    #[inline]
    pub(crate) fn locate(&mut self, access: &Access) {
        self.address = access.address;
        self.size = access.size.wrapping_sub(1).min(LARGEST_ACCESS - 1) as u8 + 1;
    }
}

/// The ring: `head <= dispatched <= fetched <= tail`.
pub(crate) struct Window {
    ring: Ring<Entry>,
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
        let most = (config.rob_entries + memory + 2 * config.uop_queue_entries) as usize + 3 * MAX_FEED;
        let empty = Entry::new(MicroOp::new(Class::Nop, &[]), 0, 1);
        Window { ring: Ring::new(empty, most.min(MAX_SLOTS)), head: 1, dispatched: 1, fetched: 1, tail: 1 }
    }

    pub(crate) fn slots(&self) -> usize {
        self.ring.len()
    }

    /// The micro-op that a waiter is a source of.
    #[inline]
    pub(super) fn sequence(&self, waiter: Waiter) -> Sequence {
        self.head + self.ring.place(waiter.slot().wrapping_sub(self.head)) as u64
    }

    #[inline]
    pub(crate) fn at(&self, sequence: Sequence) -> &Entry {
        &self.ring[sequence]
    }

    #[inline]
    pub(crate) fn at_mut(&mut self, sequence: Sequence) -> &mut Entry {
        &mut self.ring[sequence]
    }

    #[inline(always)]
    pub(super) fn entries(&mut self) -> Borrowed<'_, Entry> {
        self.ring.borrow()
    }

    /// Adds an entry for each of `uops`, which `fill` sets up.
    #[inline(always)]
    pub(crate) fn fill_from_tail(&mut self, uops: &[MicroOp], mut fill: impl FnMut(&mut Entry, &MicroOp)) {
        let (first, mut entries) = (self.tail, self.ring.borrow());
        self.tail += uops.len() as u64;
        for (sequence, op) in (first..).zip(uops) {
            fill(entries.at(sequence), op);
        }
    }

    /// Whether [`MAX_FEED`] micro-ops fit. A word of the wheel's bits stays free, so that its scan never wraps,
    /// and so the [`KEPT`] micro-ops before the head stay as they were.
    #[inline]
    pub(crate) fn can_feed(&self) -> bool {
        (self.tail - self.head) as usize + MAX_FEED + (u64::BITS as usize) < self.slots()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.head == self.tail
    }
}

const _: () = assert!(size_of::<Entry>() == 64);
