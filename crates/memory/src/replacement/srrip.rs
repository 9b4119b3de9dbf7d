//! Static re-reference interval prediction with two bits and hit priority (Jaleel et al., ISCA 2010).
//! A line's rank is how soon it is expected to be used again: 0 is the distant future.

use super::{Policy, lowest};

const LONG: u64 = 1;
const IMMINENT: u64 = 3;

#[derive(Clone, Debug)]
pub(crate) struct Srrip;

impl Policy for Srrip {
    fn insert(&mut self, rank: &mut u64) {
        *rank = LONG;
    }

    fn touch(&mut self, rank: &mut u64) {
        *rank = IMMINENT;
    }

    /// Ages the whole set until one line is distant.
    fn victim(&mut self, ranks: &mut [u64]) -> usize {
        let way = lowest(ranks);
        let age = ranks[way];
        ranks.iter_mut().for_each(|rank| *rank -= age);
        way
    }
}
