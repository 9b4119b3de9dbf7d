//! The path of taken branches that led here.

use crate::tags::mix;

/// The most taken branches that a predictor may look back over.
pub(crate) const MAX_HISTORY: u32 = 1000;

const RING: usize = 1024;
const BASE: u64 = 0xd6e8_feb8_6659_fd93;

/// Running polynomial hashes of the path. The hash of any recent span is the difference of two of them, which
/// costs less than the folded shift registers of hardware and aliases as rarely.
pub(super) struct PathHistory {
    prefixes: Box<[u64; RING]>,
    newest: usize,
}

/// A number of recent branches.
#[derive(Clone, Copy)]
pub(super) struct Span {
    length: usize,
    base_power: u64,
}

impl Span {
    pub(super) fn new(length: u32) -> Span {
        Span { length: length as usize, base_power: BASE.wrapping_pow(length) }
    }

    /// `count` spans that grow geometrically, each longer than the last where there is room.
    pub(super) fn geometric(count: u32, shortest: u32, longest: u32) -> impl Iterator<Item = Span> {
        let ratio = f64::from(longest) / f64::from(shortest);
        (0..count).map(move |step| {
            let exponent = if count == 1 { 1.0 } else { f64::from(step) / f64::from(count - 1) };
            let length = (f64::from(shortest) * libm::pow(ratio, exponent)).round() as u32;
            Span::new(length.max(shortest + step).min(longest))
        })
    }
}

impl PathHistory {
    pub(super) fn new() -> PathHistory {
        PathHistory { prefixes: Box::new([0; RING]), newest: 0 }
    }

    #[inline]
    pub(super) fn push(&mut self, address: u64, target: u64) {
        let step = mix(address ^ (target << 17)).rotate_left(32);
        let prefix = self.prefixes[self.newest % RING].wrapping_mul(BASE).wrapping_add(step);
        self.newest = (self.newest + 1) % RING;
        self.prefixes[self.newest] = prefix;
    }

    /// A hash of a branch's address and of the path over a span, best in its top bits.
    #[inline]
    pub(super) fn hash(&self, address: u64, span: Span) -> u64 {
        let before = self.prefixes[self.newest.wrapping_sub(span.length) % RING];
        mix(self.prefixes[self.newest % RING].wrapping_sub(before.wrapping_mul(span.base_power)) ^ address)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hash_depends_on_exactly_the_branches_in_its_span() {
        let span = Span::new(3);
        let hash = |path: &[u64]| {
            let mut history = PathHistory::new();
            path.iter().for_each(|&address| history.push(address, address + 8));
            history.hash(0x40, span)
        };
        assert_eq!(hash(&[9, 1, 2, 3]), hash(&[7, 8, 1, 2, 3]));
        assert_ne!(hash(&[9, 1, 2, 3]), hash(&[9, 4, 2, 3]));
        assert_ne!(hash(&[1, 2, 3]), hash(&[2, 1, 3]));
    }
}
