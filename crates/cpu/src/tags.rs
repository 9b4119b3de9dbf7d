//! The tags of a set-associative table with LRU replacement. Its owner keeps any data, by place.

use crate::ring::Ring;

pub(crate) struct Tags {
    ways_of_sets: Ring<Way>,
    /// By a hash of the key, where it was last found. This only saves the host a search.
    hints: Ring<u32>,
    ways: u64,
    sets: u64,
    /// The number of sets less one, if that is a power of two.
    set_mask: Option<u64>,
    clock: u64,
}

#[derive(Clone, Copy, Default)]
struct Way {
    /// The key plus one, so that zero is none.
    tag: u64,
    last_used: u64,
}

/// The places that a key may occupy.
#[derive(Clone, Copy)]
pub(crate) struct Set(u64);

impl Tags {
    pub(crate) fn new(entries: u32, ways: u32) -> Tags {
        let sets = u64::from(entries / ways);
        Tags {
            ways_of_sets: Ring::new(Way::default(), entries as usize),
            hints: Ring::new(0, 2 * entries as usize),
            ways: ways.into(),
            sets,
            set_mask: sets.is_power_of_two().then(|| sets - 1),
            clock: 0,
        }
    }

    /// The set for a hash whose top bits are well mixed.
    #[inline]
    pub(crate) fn set_of_hash(&self, hash: u64) -> Set {
        Set((((hash >> 32) * self.sets) >> 32) * self.ways)
    }

    /// The set for a number, taken modulo the number of sets.
    #[inline]
    pub(crate) fn set_of_number(&self, number: u64) -> Set {
        Set(self.set_mask.map_or_else(|| number % self.sets, |mask| number & mask) * self.ways)
    }

    /// The key's place, leaving the replacement order alone. Its `set` is seldom needed.
    #[inline(always)]
    pub(crate) fn find(&self, key: u64, set: impl FnOnce(&Tags) -> Set) -> Option<u64> {
        self.hinted(key).or_else(|| self.search(set(self), key))
    }

    /// The key's place, which becomes the most recently used.
    #[inline(always)]
    pub(crate) fn touch(&mut self, key: u64, set: impl FnOnce(&Tags) -> Set) -> Option<u64> {
        let place = match self.hinted(key) {
            Some(place) => place,
            None => {
                let place = self.search(set(self), key)?;
                self.hints[mix(key) >> 32] = place as u32;
                place
            }
        };
        self.stamp(place);
        Some(place)
    }

    #[inline(always)]
    fn hinted(&self, key: u64) -> Option<u64> {
        let place = self.hints[mix(key) >> 32].into();
        (self.ways_of_sets[place].tag == key.wrapping_add(1)).then_some(place)
    }

    #[inline]
    fn search(&self, Set(first): Set, key: u64) -> Option<u64> {
        (first..first + self.ways).find(|&place| self.ways_of_sets[place].tag == key.wrapping_add(1))
    }

    /// Puts an absent key in the least recently used place.
    pub(crate) fn insert(&mut self, Set(first): Set, key: u64) -> u64 {
        let oldest = (first..first + self.ways).min_by_key(|&place| self.ways_of_sets[place].last_used);
        let place = oldest.unwrap_or(first);
        self.ways_of_sets[place].tag = key.wrapping_add(1);
        self.hints[mix(key) >> 32] = place as u32;
        self.stamp(place);
        place
    }

    #[inline(always)]
    fn stamp(&mut self, place: u64) {
        self.clock += 1;
        self.ways_of_sets[place].last_used = self.clock;
    }
}

/// Spreads a value's low bits over the top bits of the result.
#[inline]
pub(crate) fn mix(value: u64) -> u64 {
    value.wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_set_loses_its_least_recently_used_key() {
        let mut tags = Tags::new(6, 2);
        let set = tags.set_of_number(4);
        assert_eq!(tags.find(0, |_| set), None);
        let (first, second) = (tags.insert(set, 10), tags.insert(set, 11));
        assert_eq!(tags.touch(10, |_| set), Some(first));
        assert_eq!(tags.insert(set, 12), second);
        assert_eq!(tags.find(11, |_| set), None);
    }
}
