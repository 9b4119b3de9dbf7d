//! Elementary functions of wide numbers, by power series. They are good to about 90 bits.

use super::wide::Wide;

/// A series stops at a term this many bits below its sum.
const BITS: i32 = 92;
/// The top of the significand of √2.
const SQRT_2: u128 = 0xb504_f333 << 96;
/// π/2 × 2^65, with the 66 bits that x87 uses. Near multiples of π, its sines are therefore not the true ones.
const HALF_PI_66: u128 = 0xc_90fd_aa22_168c_234c >> 2;

/// Sums terms 1, 2, 3… after `first`. They must shrink.
fn sum(first: Wide, mut term: impl FnMut(i64) -> Wide) -> Wide {
    let mut total = first;
    for n in 1.. {
        let next = term(n);
        total = total + next;
        if next.is_zero() || next.exponent < total.exponent - BITS {
            break;
        }
    }
    total
}

/// A series in which each term is the one before, times `factor` over `divisor(n)`.
fn taylor(first: Wide, factor: Wide, divisor: impl Fn(i64) -> i64) -> Wide {
    let mut term = first;
    sum(first, |n| {
        term = term * factor / divisor(n).into();
        term
    })
}

/// x + x·s/3 + x·s²/5 + …, which is atanh(x) for s = x², and atan(x) for s = −x².
fn odd_powers(x: Wide, square: Wide) -> Wide {
    let mut power = x;
    sum(x, |n| {
        power = power * square;
        power / (2 * n + 1).into()
    })
}

/// 2^x − 1, for |x| ≤ 1.
pub(super) fn exp2_minus_one(x: Wide) -> Wide {
    let y = x * Wide::LN_2;
    taylor(y, y, |n| n + 1)
}

/// log₂(x), for x > 0.
pub(super) fn log2(x: Wide) -> Wide {
    let whole = x.exponent + i32::from(x.significand > SQRT_2);
    Wide::from(i64::from(whole)) + log2_near_one(x.scale(-whole) - Wide::ONE)
}

/// log₂(1 + x), for x > −1.
pub(super) fn log2_one_plus(x: Wide) -> Wide {
    if x.exponent < -2 { log2_near_one(x) } else { log2(Wide::ONE + x) }
}

/// log₂(1 + x) = 2 atanh(x / (2 + x)) / ln 2.
fn log2_near_one(x: Wide) -> Wide {
    let z = x / (Wide::ONE.scale(1) + x);
    odd_powers(z, z * z).scale(1) * Wide::LOG2_E
}

/// atan(y / x), for positive x and y.
pub(super) fn arctangent(y: Wide, x: Wide) -> Wide {
    if y.magnitude() > x.magnitude() {
        return Wide::PI.scale(-1) - arctangent(x, y);
    }
    let (base, t) = match y.scale(1).magnitude() > x.magnitude() {
        true => (Wide::PI.scale(-2), (y - x) / (y + x)),
        false => (Wide::from(0), y / x),
    };
    base + odd_powers(t, -(t * t))
}

/// An angle as whole quarter turns and a rest of at most π/4.
#[derive(Clone, Copy)]
pub(super) struct Angle {
    quarters: u8,
    rest: Wide,
}

impl Angle {
    /// For a number of 64 bits below 2^63.
    pub(super) fn reduce(x: Wide) -> Angle {
        if x.exponent < -1 {
            return Angle { quarters: 0, rest: x };
        }
        let scaled = x.high() << (x.exponent + 2);
        let (whole, rest) = (scaled / HALF_PI_66, scaled % HALF_PI_66);
        let past = 2 * rest > HALF_PI_66;
        let quarters = (whole as u8).wrapping_add(past.into());
        Angle {
            quarters: if x.negative { quarters.wrapping_neg() } else { quarters },
            rest: Wide::scaled_integer(x.negative != past, if past { HALF_PI_66 - rest } else { rest }, -65),
        }
    }

    pub(super) fn sine(self) -> Wide {
        let factor = -(self.rest * self.rest);
        let value = match self.quarters % 2 {
            0 => taylor(self.rest, factor, |n| 2 * n * (2 * n + 1)),
            _ => taylor(Wide::ONE, factor, |n| (2 * n - 1) * 2 * n),
        };
        if self.quarters % 4 < 2 { value } else { -value }
    }

    pub(super) fn cosine(self) -> Wide {
        Angle { quarters: self.quarters.wrapping_add(1), ..self }.sine()
    }
}
