//! First in, first out. A line's rank is the time at which it was filled.

use super::{Policy, lowest};

#[derive(Clone, Debug, Default)]
pub(crate) struct Fifo {
    fills: u64,
}

impl Policy for Fifo {
    fn insert(&mut self, rank: &mut u64) {
        self.fills += 1;
        *rank = self.fills;
    }

    fn touch(&mut self, _rank: &mut u64) {}

    fn victim(&mut self, ranks: &mut [u64]) -> usize {
        lowest(ranks)
    }
}
