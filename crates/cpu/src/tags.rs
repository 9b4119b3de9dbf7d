//! The tags of a set-associative table with LRU replacement. Its owner keeps any data, by place.

pub(crate) struct Tags {
    /// Keys plus one, so that zeroed memory is an empty table.
    tags: Vec<u64>,
    last_used: Vec<u64>,
    /// By a hash of the key, where it was last found. This only saves the host a search.
    hints: Vec<u32>,
    ways: usize,
    sets: u64,
    clock: u64,
}

/// The places that a key may occupy.
#[derive(Clone, Copy)]
pub(crate) struct Set(usize);

impl Tags {
    pub(crate) fn new(entries: u32, ways: u32) -> Tags {
        let (tags, last_used) = (vec![0; entries as usize], vec![0; entries as usize]);
        let hints = vec![0; 2 * entries.next_power_of_two() as usize];
        Tags { tags, last_used, hints, ways: ways as usize, sets: u64::from(entries / ways), clock: 0 }
    }

    /// The set for a hash whose top bits are well mixed.
    #[inline]
    pub(crate) fn set_of_hash(&self, hash: u64) -> Set {
        Set((((hash >> 32) * self.sets) >> 32) as usize * self.ways)
    }

    /// The set for a number, taken modulo the number of sets.
    #[inline]
    pub(crate) fn set_of_number(&self, number: u64) -> Set {
        let set = if self.sets.is_power_of_two() { number & (self.sets - 1) } else { number % self.sets };
        Set(set as usize * self.ways)
    }

    /// The key's place, leaving the replacement order alone.
    #[inline]
    pub(crate) fn find(&self, set: Set, key: u64) -> Option<usize> {
        self.hinted(key).or_else(|| self.search(set, key))
    }

    /// The key's place, which becomes the most recently used.
    #[inline(always)]
    pub(crate) fn touch(&mut self, set: Set, key: u64) -> Option<usize> {
        let place =
            self.hinted(key).or_else(|| self.search(set, key).inspect(|&place| self.set_hint(key, place)))?;
        self.stamp(place);
        Some(place)
    }

    #[inline(always)]
    fn hint_of(&self, key: u64) -> usize {
        (mix(key) >> 32) as usize & (self.hints.len() - 1)
    }

    #[inline(always)]
    fn hinted(&self, key: u64) -> Option<usize> {
        let place = self.hints[self.hint_of(key)] as usize;
        (self.tags[place] == key.wrapping_add(1)).then_some(place)
    }

    fn set_hint(&mut self, key: u64, place: usize) {
        let hint = self.hint_of(key);
        self.hints[hint] = place as u32;
    }

    #[inline]
    fn search(&self, Set(first): Set, key: u64) -> Option<usize> {
        self.tags[first..first + self.ways]
            .iter()
            .position(|&tag| tag == key.wrapping_add(1))
            .map(|way| first + way)
    }

    /// Puts an absent key in the least recently used place.
    pub(crate) fn insert(&mut self, Set(first): Set, key: u64) -> usize {
        let place = (first..first + self.ways).min_by_key(|&place| self.last_used[place]).unwrap_or(first);
        self.tags[place] = key.wrapping_add(1);
        self.stamp(place);
        place
    }

    #[inline]
    fn stamp(&mut self, place: usize) {
        self.clock += 1;
        self.last_used[place] = self.clock;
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
        assert_eq!(tags.find(set, 0), None);
        let (first, second) = (tags.insert(set, 10), tags.insert(set, 11));
        assert_eq!(tags.touch(set, 10), Some(first));
        assert_eq!(tags.insert(set, 12), second);
        assert_eq!(tags.find(set, 11), None);
    }
}
