//! When a link is booked.

/// The last 64 cycles up to the end of the latest booking. A message that is booked early for a distant link
/// must not hold up one that reaches the link sooner, so gaps in that window can still be filled.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Calendar {
    /// The first cycle after every booking.
    end: u64,
    /// Bit `i` says whether cycle `end - 1 - i` is free.
    free: u64,
}

const WINDOW: u64 = u64::BITS as u64;

/// A mask of the lowest `count` bits.
#[inline]
fn low_bits(count: u64) -> u64 {
    if count < WINDOW { (1 << count) - 1 } else { u64::MAX }
}

#[inline]
fn shifted(bits: u64, count: u64) -> u64 {
    if count < WINDOW { bits << count } else { 0 }
}

impl Calendar {
    /// The start of the first `length` free cycles in a row, from cycle `from` on.
    #[inline]
    pub(crate) fn first_gap(&self, from: u64, length: u64) -> u64 {
        if from >= self.end {
            return from;
        }
        let mut starts = self.free & low_bits(self.end - from);
        for later in 1..length.min(WINDOW + 1) {
            starts &= shifted(self.free, later);
        }
        starts.checked_ilog2().map_or(self.end, |bit| self.end - 1 - u64::from(bit))
    }

    /// Books [`Calendar::first_gap`], and returns its start.
    #[inline]
    pub(crate) fn take_first_gap(&mut self, from: u64, length: u64) -> u64 {
        let start = self.first_gap(from, length);
        if start >= self.end {
            // The cycles that are skipped are free, so complementing lets a shift fill them in.
            self.free = shifted(!shifted(!self.free, start - self.end), length);
            self.end = start + length;
        } else {
            self.free &= !(low_bits(length) << (self.end - start - length));
        }
        start
    }
}

#[cfg(test)]
mod tests {
    use ergscope_engine::Random;

    use super::*;

    #[test]
    fn a_booking_takes_the_first_gap_within_the_window() {
        let (mut random, mut calendar) = (Random::new(3), Calendar::default());
        let mut busy = vec![false; 200_000];
        for now in (0..10_000).map(|step| step * 8) {
            let longest = if random.chance(0.02) { 100 } else { 6 };
            let (from, length) = (now + random.below(90), 1 + random.below(longest));
            let cycles = |start: u64| start as usize..(start + length) as usize;
            let earliest = from.max(calendar.end.saturating_sub(WINDOW));
            let expected = (earliest..).find(|&start| !busy[cycles(start)].contains(&true)).unwrap();
            assert_eq!(calendar.take_first_gap(from, length), expected);
            busy[cycles(expected)].fill(true);
        }
    }
}
