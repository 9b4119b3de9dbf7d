//! Which addresses a node serves.

use ergscope_engine::Bytes;

use crate::config::{AddressRange, Stripe};

/// The most stripes that are tried before a pattern of interleavings counts as too intricate.
const MAX_PERIOD: u64 = 1 << 16;

/// A range of addresses and, within it, one of `count` interleaved stripes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Selector {
    start: u64,
    end: u64,
    shift: u32,
    count: u64,
    index: u64,
}

/// Why the nodes below a cache do not serve each of its addresses exactly once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Flaw {
    Gap { address: u64 },
    Overlap { address: u64, first: usize, second: usize },
    TooIntricate,
}

/// `value % count`, without a division in the usual case.
#[inline(always)]
pub(crate) fn modulo(value: u64, count: u64) -> u64 {
    if count & (count - 1) == 0 { value & (count - 1) } else { value % count }
}

impl Selector {
    pub(super) fn new(range: Option<AddressRange>, stripe: Option<Stripe>) -> Selector {
        let range = range.unwrap_or_default();
        let stripe = stripe.unwrap_or(Stripe { size: Bytes(1), count: 1, index: 0 });
        Selector {
            start: range.start.0,
            end: range.end.map_or(u64::MAX, |end| end.0),
            shift: stripe.size.0.trailing_zeros(),
            count: stripe.count.into(),
            index: stripe.index.into(),
        }
    }

    #[inline]
    pub(crate) fn serves(&self, address: u64) -> bool {
        (self.start..self.end).contains(&address) && self.stripe_of(address) as u64 == self.index
    }

    pub(crate) fn is_striped(&self) -> bool {
        self.count > 1
    }

    #[inline]
    pub(crate) fn stripe_of(&self, address: u64) -> usize {
        modulo(address >> self.shift, self.count) as usize
    }

    /// The address with the other stripes squeezed out, so that a bank uses all its sets or rows.
    #[inline]
    pub(crate) fn local(&self, address: u64) -> u64 {
        if !self.is_striped() {
            return address;
        }
        let turn = (address >> self.shift) / self.count;
        turn << self.shift | address & ((1 << self.shift) - 1)
    }

    /// The setting that would cut a block of this size in two, if any would.
    pub(super) fn cuts(&self, block: u64) -> Option<&'static str> {
        if self.is_striped() && 1 << self.shift < block {
            return Some("interleave");
        }
        let aligned = |bound: u64| bound == u64::MAX || bound.is_multiple_of(block);
        (!aligned(self.start) || !aligned(self.end)).then_some("range")
    }

    /// Those of `lowers` that get some of this node's addresses below `limit`.
    pub(super) fn distribute(&self, lowers: &[Selector], limit: u64) -> Result<Vec<usize>, Flaw> {
        let (start, end) = (self.start.min(limit), self.end.min(limit));
        let mut bounds: Vec<u64> = lowers.iter().flat_map(|lower| [lower.start, lower.end]).collect();
        bounds.retain(|bound| (start..end).contains(bound));
        bounds.extend([start, end]);
        bounds.sort_unstable();
        bounds.dedup();
        let mut used = vec![false; lowers.len()];
        for stretch in bounds.windows(2) {
            let active: Vec<usize> = (0..lowers.len())
                .filter(|&lower| (lowers[lower].start..lowers[lower].end).contains(&stretch[0]))
                .collect();
            let (step, period) = pattern(active.iter().map(|&lower| &lowers[lower]).chain([self]))?;
            let stripes = (1..=period).map(|turn| (stretch[0] / step + turn) * step);
            let addresses = [stretch[0]].into_iter().chain(stripes).take_while(|&at| at < stretch[1]);
            for address in addresses.filter(|&address| self.serves(address)) {
                let mut servers = active.iter().copied().filter(|&lower| lowers[lower].serves(address));
                let first = servers.next().ok_or(Flaw::Gap { address })?;
                if let Some(second) = servers.next() {
                    return Err(Flaw::Overlap { address, first, second });
                }
                used[first] = true;
            }
        }
        Ok((0..lowers.len()).filter(|&lower| used[lower]).collect())
    }
}

/// The finest stripe, and the number of them after which all these interleavings repeat.
fn pattern<'a>(selectors: impl Iterator<Item = &'a Selector> + Clone) -> Result<(u64, u64), Flaw> {
    let mut striped = selectors.filter(|selector| selector.count > 1);
    let Some(finest) = striped.clone().map(|selector| selector.shift).min() else { return Ok((1, 0)) };
    let period = striped.try_fold(1, |period, selector| {
        let own = selector.count << (selector.shift - finest);
        Some(period / gcd(period, own) * own).filter(|&period| period <= MAX_PERIOD)
    });
    period.map(|period| (1 << finest, period)).ok_or(Flaw::TooIntricate)
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
