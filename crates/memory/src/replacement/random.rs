//! Random replacement, seeded so that runs repeat.

use ergscope_engine::Random;

use super::Policy;

#[derive(Clone, Debug)]
pub(crate) struct RandomChoice {
    random: Random,
}

impl RandomChoice {
    pub(super) fn new(seed: u64) -> RandomChoice {
        RandomChoice { random: Random::new(seed) }
    }
}

impl Policy for RandomChoice {
    fn insert(&mut self, _rank: &mut u64) {}

    fn touch(&mut self, _rank: &mut u64) {}

    fn victim(&mut self, ranks: &mut [u64]) -> usize {
        self.random.below(ranks.len() as u64) as usize
    }
}
