//! A timing wheel: for each of the coming cycles, a bit for each micro-op that becomes ready in it.

use std::hint::select_unpredictable;
use std::ops::Range;

use super::window::Sequence;
use crate::ring::Ring;

const BUCKETS: u64 = 64;
pub(super) const WORD: u64 = u64::BITS as u64;

pub(crate) struct Wheel {
    /// For each word of slots, its buckets.
    words: Ring<[u64; BUCKETS as usize]>,
    /// A bit for each bucket that may hold something.
    occupied: u64,
}

impl Wheel {
    pub(crate) fn new(slots: usize) -> Wheel {
        Wheel { words: Ring::new([0; BUCKETS as usize], slots / WORD as usize), occupied: 0 }
    }

    /// Notes that `slot` is ready in cycle `at`, if `wanted`. One that is too far from `now` comes up early, and
    /// must be parked again.
    #[inline(always)]
    pub(super) fn park(&mut self, slot: usize, at: u64, now: u64, wanted: bool) {
        let (slot, furthest) = (slot as u64, now + BUCKETS - 1);
        let bucket = select_unpredictable(at < furthest, at, furthest) % BUCKETS;
        self.occupied |= u64::from(wanted) << bucket;
        self.words[slot / WORD][bucket as usize] |= u64::from(wanted) << (slot % WORD);
    }

    /// Notes that the micro-ops of `bits`, in the word that starts with `first`, are ready in cycle `at`.
    #[inline(always)]
    pub(super) fn park_word(&mut self, first: Sequence, bits: u64, at: u64) {
        self.occupied |= u64::from(bits != 0) << (at % BUCKETS);
        self.words[first / WORD][(at % BUCKETS) as usize] |= bits;
    }

    /// Forgets these micro-ops, which are the youngest.
    pub(super) fn remove(&mut self, squashed: Range<Sequence>) {
        let mut kept = (1 << (squashed.start % WORD)) - 1;
        for word in squashed.start / WORD..squashed.end.div_ceil(WORD) {
            let mut buckets = self.occupied;
            while buckets != 0 {
                self.words[word][buckets.trailing_zeros() as usize] &= kept;
                buckets &= buckets - 1;
            }
            kept = 0;
        }
    }

    /// Whether this cycle's bucket holds anything. If so, the caller must take each of its words.
    #[inline]
    pub(super) fn open(&mut self, cycle: u64) -> bool {
        let bit = 1 << (cycle % BUCKETS);
        let occupied = self.occupied & bit != 0;
        self.occupied &= !bit;
        occupied
    }

    /// Removes the ready bits of the word that starts with `first`.
    #[inline]
    pub(super) fn take(&mut self, first: Sequence, cycle: u64) -> u64 {
        std::mem::take(&mut self.words[first / WORD][(cycle % BUCKETS) as usize])
    }

    /// The first cycle after `cycle` whose bucket may hold something.
    #[inline]
    pub(crate) fn next_after(&self, cycle: u64) -> Option<u64> {
        let ahead = self.occupied.rotate_right(((cycle + 1) % BUCKETS) as u32);
        (ahead != 0).then(|| cycle + 1 + u64::from(ahead.trailing_zeros()))
    }
}
