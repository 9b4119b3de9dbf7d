//! A timing wheel: for each of the coming cycles, a bit for each micro-op that becomes ready in it.

use std::ops::Range;

use super::window::Sequence;
use crate::ring::Ring;

/// The micro-ops that share a word of bits. There are as many buckets.
pub(super) const WORD: u64 = u64::BITS as u64;

pub(crate) struct Wheel {
    /// The buckets of the first word of slots, then those of the next.
    words: Ring<u64>,
    /// A bit for each bucket that may hold something.
    occupied: u64,
}

impl Wheel {
    pub(crate) fn new(slots: usize) -> Wheel {
        Wheel { words: Ring::new(0, slots), occupied: 0 }
    }

    #[inline(always)]
    fn word(&mut self, sequence: Sequence, cycle: u64) -> &mut u64 {
        &mut self.words[(sequence & !(WORD - 1)) | (cycle % WORD)]
    }

    /// Notes that a micro-op is ready in cycle `at`, if `wanted`. One that is a whole turn ahead comes up early,
    /// and must be parked again.
    #[inline(always)]
    pub(super) fn park(&mut self, sequence: Sequence, at: u64, wanted: bool) {
        self.occupied |= u64::from(wanted) << (at % WORD);
        *self.word(sequence, at) |= u64::from(wanted) << (sequence % WORD);
    }

    /// Notes that the micro-ops of `bits`, in the word that starts with `first`, are ready in cycle `at`.
    #[inline(always)]
    pub(super) fn park_word(&mut self, first: Sequence, bits: u64, at: u64) {
        self.occupied |= u64::from(bits != 0) << (at % WORD);
        *self.word(first, at) |= bits;
    }

    /// Forgets these micro-ops, which are the youngest.
    pub(super) fn remove(&mut self, squashed: Range<Sequence>) {
        let mut kept = (1 << (squashed.start % WORD)) - 1;
        for word in squashed.start / WORD..squashed.end.div_ceil(WORD) {
            let mut buckets = self.occupied;
            while buckets != 0 {
                *self.word(word * WORD, buckets.trailing_zeros().into()) &= kept;
                buckets &= buckets - 1;
            }
            kept = 0;
        }
    }

    /// Whether this cycle's bucket holds anything. If so, the caller must take each of its words.
    #[inline]
    pub(super) fn open(&mut self, cycle: u64) -> bool {
        let bit = 1 << (cycle % WORD);
        let occupied = self.occupied & bit != 0;
        self.occupied &= !bit;
        occupied
    }

    /// Removes the ready bits of the word that starts with `first`.
    #[inline]
    pub(super) fn take(&mut self, first: Sequence, cycle: u64) -> u64 {
        std::mem::take(self.word(first, cycle))
    }

    /// The first cycle after `cycle` whose bucket may hold something.
    #[inline]
    pub(crate) fn next_after(&self, cycle: u64) -> Option<u64> {
        let ahead = self.occupied.rotate_right(((cycle + 1) % WORD) as u32);
        (ahead != 0).then(|| cycle + 1 + u64::from(ahead.trailing_zeros()))
    }
}
