//! A timing wheel: for each of the coming cycles, a bit for each micro-op that becomes ready in it.

const BUCKETS: u64 = 64;
pub(super) const WORD: usize = u64::BITS as usize;

pub(crate) struct Wheel {
    /// For each word of slots, its buckets.
    words: Box<[[u64; BUCKETS as usize]]>,
    /// A bit for each bucket that may hold something.
    occupied: u64,
}

impl Wheel {
    pub(crate) fn new(slots: usize) -> Wheel {
        Wheel { words: vec![[0; BUCKETS as usize]; slots.div_ceil(WORD)].into(), occupied: 0 }
    }

    /// Notes that `slot` is ready in cycle `at`, if `wanted`, and returns its bucket. One that is too far from
    /// `now` comes up early, and must be parked again.
    #[inline]
    pub(super) fn park(&mut self, slot: usize, at: u64, now: u64, wanted: bool) -> u8 {
        let bucket = at.min(now + BUCKETS - 1) % BUCKETS;
        self.words[slot / WORD][bucket as usize] |= u64::from(wanted) << (slot % WORD);
        self.occupied |= u64::from(wanted) << bucket;
        bucket as u8
    }

    #[inline]
    pub(super) fn remove(&mut self, slot: usize, bucket: u8) {
        self.words[slot / WORD][usize::from(bucket) % BUCKETS as usize] &= !(1 << (slot % WORD));
    }

    /// Whether this cycle's bucket holds anything. If so, the caller must take each of its words.
    #[inline]
    pub(super) fn open(&mut self, cycle: u64) -> bool {
        let bit = 1 << (cycle % BUCKETS);
        let occupied = self.occupied & bit != 0;
        self.occupied &= !bit;
        occupied
    }

    /// Removes the ready bits of the slots from `first_slot`, a multiple of [`WORD`].
    #[inline]
    pub(super) fn take(&mut self, first_slot: usize, cycle: u64) -> u64 {
        std::mem::take(&mut self.words[first_slot / WORD][(cycle % BUCKETS) as usize])
    }

    /// The first cycle after `cycle` whose bucket may hold something.
    #[inline]
    pub(crate) fn next_after(&self, cycle: u64) -> Option<u64> {
        let ahead = self.occupied.rotate_right(((cycle + 1) % BUCKETS) as u32);
        (ahead != 0).then(|| cycle + 1 + u64::from(ahead.trailing_zeros()))
    }
}
