//! A table of two-bit counters (Smith, 1981).

use super::Saturating;

pub(in crate::branch) struct Bimodal {
    counters: Vec<Saturating<2>>,
}

impl Bimodal {
    /// `entries` is a power of two.
    pub(super) fn new(entries: u32) -> Bimodal {
        Bimodal { counters: vec![Saturating::default(); entries as usize] }
    }

    #[inline]
    pub(super) fn counter(&mut self, index: u64) -> &mut Saturating<2> {
        let mask = self.counters.len() - 1;
        &mut self.counters[index as usize & mask]
    }

    #[inline]
    pub(super) fn predict(&mut self, index: u64, taken: bool) -> bool {
        let counter = self.counter(index);
        let predicted = counter.value();
        counter.train(taken);
        predicted
    }
}
