//! The IEEE 754 binary formats, and rounding into them by x86's rules.

use super::environment::{DENORMALS_ARE_ZERO, FLUSH_TO_ZERO, INEXACT, OVERFLOW, UNDERFLOW};
use super::{Environment, Rounding};

/// The layout of a float. Its values are handled as bits, in the low end of a `u64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Format {
    exponent_bits: u32,
    pub(super) fraction_bits: u32,
}

pub(super) const HALF: Format = Format { exponent_bits: 5, fraction_bits: 10 };
pub(super) const SINGLE: Format = Format { exponent_bits: 8, fraction_bits: 23 };
pub(super) const DOUBLE: Format = Format { exponent_bits: 11, fraction_bits: 52 };

/// A number other than zero: ±`significand` × 2^`exponent`. If it stands for a longer one, its lowest bit
/// is set and lies well below any format's precision, so that it rounds as the longer one would.
#[derive(Clone, Copy, Debug)]
pub(super) struct Real {
    pub(super) negative: bool,
    pub(super) significand: u128,
    pub(super) exponent: i32,
}

impl Real {
    /// The power of two of the highest set bit.
    pub(super) fn magnitude(self) -> i32 {
        self.exponent + self.significand.ilog2() as i32
    }

    /// Rounds to a whole number of units of 2^`unit`, and tells whether that was inexact.
    fn in_units(self, unit: i32, rounding: Rounding) -> (u64, bool) {
        if unit <= self.exponent {
            return ((self.significand << (self.exponent - unit)) as u64, false);
        }
        let shift = (unit - self.exponent).min(127);
        let (kept, lost) = ((self.significand >> shift) as u64, self.significand & ((1 << shift) - 1));
        let half = 1 << (shift - 1);
        let away = match rounding {
            Rounding::Nearest => lost > half || (lost == half && kept & 1 == 1),
            directed => lost != 0 && self.grows_under(directed),
        };
        (kept + u64::from(away), lost != 0)
    }

    fn grows_under(self, rounding: Rounding) -> bool {
        rounding == if self.negative { Rounding::Down } else { Rounding::Up }
    }
}

impl Format {
    pub(super) const fn sign(self, negative: bool) -> u64 {
        (negative as u64) << (self.exponent_bits + self.fraction_bits)
    }

    pub(super) const fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    pub(super) const fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    /// The result of an invalid operation, which Intel calls the indefinite.
    pub(super) const fn default_nan(self) -> u64 {
        self.sign(true) | self.infinity() | self.quiet_bit()
    }

    pub(super) const fn bias(self) -> i32 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub(super) const fn absolute(self, bits: u64) -> u64 {
        bits & !self.sign(true)
    }

    pub(super) const fn fraction(self, bits: u64) -> u64 {
        bits & ((1 << self.fraction_bits) - 1)
    }

    pub(super) const fn is_negative(self, bits: u64) -> bool {
        bits & self.sign(true) != 0
    }

    pub(super) const fn is_zero(self, bits: u64) -> bool {
        self.absolute(bits) == 0
    }

    pub(super) const fn is_denormal(self, bits: u64) -> bool {
        bits & self.infinity() == 0 && !self.is_zero(bits)
    }

    pub(super) const fn is_infinite(self, bits: u64) -> bool {
        self.absolute(bits) == self.infinity()
    }

    pub(super) const fn is_nan(self, bits: u64) -> bool {
        self.absolute(bits) > self.infinity()
    }

    pub(super) const fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    /// An operand as the instruction sees it: a denormal is zero under DAZ.
    #[inline(always)]
    pub(super) fn operand(self, bits: u64, env: &Environment) -> u64 {
        if env.has(DENORMALS_ARE_ZERO) && self.is_denormal(bits) { bits & self.sign(true) } else { bits }
    }

    /// The value of a finite float other than zero.
    pub(super) fn unpack(self, bits: u64) -> Real {
        let field = (self.absolute(bits) >> self.fraction_bits) as i32;
        let hidden = u64::from(field != 0) << self.fraction_bits;
        Real {
            negative: self.is_negative(bits),
            significand: (hidden | self.fraction(bits)).into(),
            exponent: field.max(1) - self.bias() - self.fraction_bits as i32,
        }
    }

    /// Rounds `real` into this format, raising overflow, underflow and inexact.
    pub(super) fn round(self, real: Real, rounding: Rounding, env: &mut Environment) -> u64 {
        // x86 judges overflow and tininess after rounding as if the exponent had no bounds.
        let precision = self.fraction_bits as i32;
        let (significand, inexact) = real.in_units(real.magnitude() - precision, rounding);
        let carry = (significand >> (precision + 1)) as i32;
        let field = real.magnitude() + carry + self.bias();
        env.raise_if(inexact, INEXACT);
        let absolute = if field > 2 * self.bias() {
            self.overflow(real, rounding, env)
        } else if field < 1 {
            self.underflow(real, rounding, env)
        } else {
            (field as u64) << precision | self.fraction(significand)
        };
        self.sign(real.negative) | absolute
    }

    fn overflow(self, real: Real, rounding: Rounding, env: &mut Environment) -> u64 {
        env.raise(OVERFLOW);
        env.raise_if(env.masks(OVERFLOW), INEXACT);
        let infinite = rounding == Rounding::Nearest || real.grows_under(rounding);
        self.infinity() - u64::from(!infinite)
    }

    fn underflow(self, real: Real, rounding: Rounding, env: &mut Environment) -> u64 {
        if !env.masks(UNDERFLOW) {
            env.raise(UNDERFLOW);
            return 0;
        }
        if env.has(FLUSH_TO_ZERO) && self != HALF {
            env.raise(UNDERFLOW | INEXACT);
            return 0;
        }
        let (denormal, inexact) = real.in_units(1 - self.bias() - self.fraction_bits as i32, rounding);
        env.raise_if(inexact, UNDERFLOW | INEXACT);
        denormal
    }
}
