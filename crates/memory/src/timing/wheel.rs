//! The queue of events. A large GPU has tens of thousands on their way, which is too many for a heap.

use ergscope_engine::{EventQueue, Time};

/// A bucket spans 2¹⁷ fs, about an eighth of a nanosecond, and all of them half a microsecond.
const TICK_SHIFT: u32 = 17;
const WORD_BITS: usize = u64::BITS as usize;
const BUCKETS: usize = WORD_BITS * WORD_BITS;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(super) struct Entry<E> {
    at: Time,
    event: E,
    next: u32,
}

/// The ends of a list of entries in order of time. They mean nothing unless the bucket is occupied.
#[derive(Clone, Copy, Debug, Default)]
struct Bucket {
    first: u32,
    last: u32,
}

/// A timing wheel. Events come out in order of time, and those of one time in the order in which they went in.
#[derive(Debug)]
pub(super) struct Wheel<E> {
    entries: Vec<Entry<E>>,
    /// The first of a list of unused entries.
    free: u32,
    buckets: Box<[Bucket; BUCKETS]>,
    /// A bit for each bucket that is not empty, and one for each word of those bits that is not zero.
    occupied: [u64; WORD_BITS],
    occupied_words: u64,
    /// The tick of the latest event that has come out. The buckets cover the ticks from there on.
    tick: u64,
    /// The events that the buckets did not cover when they went in.
    outside: EventQueue<E>,
    /// The earliest time in the buckets, and the earliest of all.
    first_inside: Time,
    first: Time,
}

impl<E: Copy> Wheel<E> {
    pub(super) fn new() -> Self {
        Wheel {
            entries: Vec::new(),
            free: NONE,
            buckets: Box::new([Bucket::default(); BUCKETS]),
            occupied: [0; WORD_BITS],
            occupied_words: 0,
            tick: 0,
            outside: EventQueue::default(),
            first_inside: Time::NEVER,
            first: Time::NEVER,
        }
    }

    /// The time of the earliest event, or [`Time::NEVER`].
    #[inline]
    pub(super) fn next_time(&self) -> Time {
        self.first
    }

    /// The event that is likely to come next, and the entry after it in its bucket.
    #[inline]
    pub(super) fn upcoming(&self) -> Option<(E, Option<&Entry<E>>)> {
        let first =
            (self.first_inside != Time::NEVER).then(|| self.buckets[bucket_of(self.first_inside)].first)?;
        let entry = &self.entries[first as usize];
        Some((entry.event, self.entries.get(entry.next as usize)))
    }

    #[inline]
    pub(super) fn schedule(&mut self, at: Time, event: E) {
        self.first = self.first.min(at);
        if (at.0 >> TICK_SHIFT).wrapping_sub(self.tick) >= BUCKETS as u64 {
            return self.schedule_outside(at, event);
        }
        self.first_inside = self.first_inside.min(at);
        let (id, index) = (self.store(Entry { at, event, next: NONE }), bucket_of(at));
        let (word, bit) = (index / WORD_BITS, 1 << (index % WORD_BITS));
        let bucket = &mut self.buckets[index];
        if self.occupied[word] & bit == 0 {
            *bucket = Bucket { first: id, last: id };
            self.occupied[word] |= bit;
            self.occupied_words |= 1 << word;
        } else if self.entries[bucket.last as usize].at <= at {
            self.entries[bucket.last as usize].next = id;
            bucket.last = id;
        } else {
            self.insert_before_later(index, id);
        }
    }

    #[cold]
    fn schedule_outside(&mut self, at: Time, event: E) {
        self.outside.schedule(at, event);
    }

    #[inline]
    fn store(&mut self, entry: Entry<E>) -> u32 {
        let Some(unused) = self.entries.get_mut(self.free as usize) else {
            self.entries.push(entry);
            return self.entries.len() as u32 - 1;
        };
        let next = std::mem::replace(unused, entry).next;
        std::mem::replace(&mut self.free, next)
    }

    /// Links an entry into a bucket that holds a later one.
    #[inline(never)]
    fn insert_before_later(&mut self, bucket: usize, id: u32) {
        let at = self.entries[id as usize].at;
        let (mut before, mut after) = (NONE, self.buckets[bucket].first);
        while self.entries[after as usize].at <= at {
            (before, after) = (after, self.entries[after as usize].next);
        }
        self.entries[id as usize].next = after;
        match before {
            NONE => self.buckets[bucket].first = id,
            _ => self.entries[before as usize].next = id,
        }
    }

    /// Removes the earliest event, if it is due at or before `now`.
    #[inline]
    pub(super) fn pop_due(&mut self, now: Time) -> Option<(Time, E)> {
        let at = self.first;
        if at > now {
            return None;
        }
        // Of two events of one time, the one outside went in first, when the buckets did not reach that far.
        let event = if self.outside.next_time() == at { self.pop_outside()? } else { self.pop_inside() };
        self.tick = self.tick.max(at.0 >> TICK_SHIFT);
        self.first = self.first_inside.min(self.outside.next_time());
        Some((at, event))
    }

    #[cold]
    fn pop_outside(&mut self) -> Option<E> {
        self.outside.pop_due(Time::NEVER).map(|(_, event)| event)
    }

    #[inline]
    fn pop_inside(&mut self) -> E {
        let index = bucket_of(self.first_inside);
        let id = self.buckets[index].first;
        let entry = &mut self.entries[id as usize];
        let (event, mut next) = (entry.event, std::mem::replace(&mut entry.next, self.free));
        self.free = id;
        self.buckets[index].first = next;
        if next == NONE {
            next = self.vacate(index).map_or(NONE, |later| self.buckets[later].first);
        }
        self.first_inside = self.entries.get(next as usize).map_or(Time::NEVER, |entry| entry.at);
        event
    }

    /// Marks a bucket as empty, and returns the next one round the wheel that is not.
    #[inline]
    fn vacate(&mut self, index: usize) -> Option<usize> {
        let (word, bit) = (index / WORD_BITS, index % WORD_BITS);
        self.occupied[word] &= !(1 << bit);
        if let later @ 1.. = self.occupied[word] >> bit {
            return Some((index + later.trailing_zeros() as usize) % BUCKETS);
        }
        self.occupied_words &= !(u64::from(self.occupied[word] == 0) << word);
        let later = self.occupied_words.rotate_right(word as u32 + 1);
        let word = (word + 1 + later.trailing_zeros() as usize) % WORD_BITS;
        (later != 0).then(|| (word * WORD_BITS + self.occupied[word].trailing_zeros() as usize) % BUCKETS)
    }
}

#[inline]
fn bucket_of(at: Time) -> usize {
    (at.0 >> TICK_SHIFT) as usize % BUCKETS
}

#[cfg(test)]
mod tests {
    use ergscope_engine::Random;

    use super::*;

    #[test]
    fn near_far_and_past_events_come_out_as_from_a_heap() {
        let (mut random, mut wheel, mut heap) = (Random::new(5), Wheel::new(), EventQueue::default());
        let mut now = 0u64;
        for id in 0..50_000 {
            // Coarse steps make ties, within the buckets and with events outside them.
            let step = 1u64 << [16, 16, 24, 28][random.below(4) as usize];
            let at = Time((now / step + random.below(12)).saturating_sub(1) * step);
            wheel.schedule(at, id);
            heap.schedule(at, id);
            now += random.below(1 << [10, 20, 28][id / 1000 % 3]);
            while random.chance(0.7) {
                assert_eq!(wheel.next_time(), heap.next_time());
                assert_eq!(wheel.pop_due(Time(now)), heap.pop_due(Time(now)));
            }
        }
        while let Some(expected) = heap.pop_due(Time::NEVER) {
            assert_eq!(wheel.pop_due(Time::NEVER), Some(expected));
        }
        assert_eq!(wheel.pop_due(Time::NEVER), None);
    }
}
