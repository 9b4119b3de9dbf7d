//! Least recently used. A line's rank is the time of its last use.

use super::{Policy, lowest};

#[derive(Clone, Debug, Default)]
pub(crate) struct Lru {
    uses: u64,
}

impl Policy for Lru {
    fn insert(&mut self, rank: &mut u64) {
        self.touch(rank);
    }

    #[inline(always)]
    fn touch(&mut self, rank: &mut u64) {
        self.uses += 1;
        *rank = self.uses;
    }

    fn victim(&mut self, ranks: &mut [u64]) -> usize {
        lowest(ranks)
    }
}
