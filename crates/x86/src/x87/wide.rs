//! Finite numbers with 128-bit significands: results before they are rounded.
//!
//! For inputs of 64 bits, each operation is exact or leaves a set lowest bit to stand for what was
//! lost, so that one rounding afterwards is correct. For wider inputs it is good to about 125 bits.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::extended::{BIAS, Extended};

/// `significand` × 2^(`exponent` − 127). The top bit is set, unless the number is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Wide {
    pub(super) negative: bool,
    pub(super) exponent: i32,
    pub(super) significand: u128,
}

/// Shifts right, and sets the lowest bit if any ones fell off.
#[inline]
pub(super) fn shift_right_sticky(bits: u128, count: u32) -> u128 {
    match count {
        0 => bits,
        1..128 => bits >> count | u128::from(bits << (128 - count) != 0),
        _ => u128::from(bits != 0),
    }
}

impl Wide {
    pub(super) const ONE: Wide = Wide::new(0, 1 << 127);
    pub(super) const PI: Wide = Wide::new(1, 0xc90f_daa2_2168_c234_c4c6_628b_80dc_1cd1);
    pub(super) const LN_2: Wide = Wide::new(-1, 0xb172_17f7_d1cf_79ab_c9e3_b398_03f2_f6af);
    pub(super) const LOG2_E: Wide = Wide::new(0, 0xb8aa_3b29_5c17_f0bb_be87_fed0_691d_3e88);
    pub(super) const LOG2_10: Wide = Wide::new(1, 0xd49a_784b_cd1b_8afe_492b_f6ff_4daf_db4c);
    pub(super) const LOG10_2: Wide = Wide::new(-2, 0x9a20_9a84_fbcf_f798_8f89_59ac_0b7c_9178);

    const fn new(exponent: i32, significand: u128) -> Wide {
        Wide { negative: false, exponent, significand }
    }

    /// ±`integer` × 2^`scale`.
    #[inline]
    pub(super) fn scaled_integer(negative: bool, integer: u128, scale: i32) -> Wide {
        let zeros = integer.leading_zeros() % 128;
        Wide { negative, exponent: scale + 127 - zeros as i32, significand: integer << zeros }
    }

    #[inline]
    pub(super) fn is_zero(self) -> bool {
        self.significand == 0
    }

    /// Multiplies by 2^`power`.
    pub(super) fn scale(self, power: i32) -> Wide {
        Wide { exponent: self.exponent + power, ..self }
    }

    pub(super) fn with_sign(self, negative: bool) -> Wide {
        Wide { negative, ..self }
    }

    /// Orders numbers by their absolute values.
    #[inline]
    pub(super) fn magnitude(self) -> (i32, u128) {
        (if self.is_zero() { i32::MIN } else { self.exponent }, self.significand)
    }

    /// The upper half of the significand.
    #[inline]
    pub(super) fn high(self) -> u128 {
        self.significand >> 64
    }

    #[inline]
    fn low(self) -> u128 {
        self.significand & u128::from(u64::MAX)
    }

    /// The square root of a positive number of 64 bits.
    pub(super) fn square_root(self) -> Wide {
        let square = if self.exponent % 2 == 0 { self.significand >> 1 } else { self.significand };
        let root = square.isqrt();
        // The true root is past root + 1/2 if the remainder is more than root + 1/4; it is never a tie.
        let remainder = square - root * root;
        let fraction = u128::from(remainder > root) << 63 | u128::from(remainder != 0);
        Wide::new(self.exponent.div_euclid(2), root << 64 | fraction)
    }

    /// Divides by the upper half of `divisor` alone.
    fn divide_by_high(self, divisor: Wide) -> Wide {
        // Two digits of long division. The dividend is halved so that the first digit fits.
        let (dividend, by) = (shift_right_sticky(self.significand, 1), divisor.high());
        let first = dividend / by;
        let rest = (dividend - first * by) << 64;
        let second = rest / by;
        let quotient = first << 64 | second | u128::from(second * by != rest);
        Wide::scaled_integer(
            self.negative != divisor.negative,
            quotient,
            self.exponent - divisor.exponent - 127,
        )
    }
}

/// Of a zero, denormal or normal value.
impl From<Extended> for Wide {
    #[inline]
    fn from(value: Extended) -> Wide {
        let zeros = value.significand.leading_zeros() % 64;
        Wide {
            negative: value.negative(),
            exponent: i32::from(value.exponent().max(1)) - BIAS - zeros as i32,
            significand: u128::from(value.significand << zeros) << 64,
        }
    }
}

impl From<i64> for Wide {
    fn from(integer: i64) -> Wide {
        Wide::scaled_integer(integer < 0, integer.unsigned_abs().into(), 0)
    }
}

impl Neg for Wide {
    type Output = Wide;

    fn neg(self) -> Wide {
        self.with_sign(!self.negative)
    }
}

impl Add for Wide {
    type Output = Wide;

    #[inline]
    fn add(self, other: Wide) -> Wide {
        let (large, small) =
            if self.magnitude() >= other.magnitude() { (self, other) } else { (other, self) };
        if small.is_zero() {
            return large;
        }
        // Both move down one place, to leave room for a carry.
        let a = shift_right_sticky(large.significand, 1);
        let b = shift_right_sticky(small.significand, large.exponent.abs_diff(small.exponent) + 1);
        let sum = if large.negative == small.negative { a.saturating_add(b) } else { a - b };
        Wide::scaled_integer(large.negative, sum, large.exponent - 126)
    }
}

impl Sub for Wide {
    type Output = Wide;

    fn sub(self, other: Wide) -> Wide {
        self + -other
    }
}

impl Mul for Wide {
    type Output = Wide;

    #[inline]
    fn mul(self, other: Wide) -> Wide {
        let cross = ((self.high() * other.low()) >> 64) + ((self.low() * other.high()) >> 64);
        let product = self.high() * other.high() + cross;
        Wide::scaled_integer(self.negative != other.negative, product, self.exponent + other.exponent - 126)
    }
}

/// The divisor is not zero.
impl Div for Wide {
    type Output = Wide;

    fn div(self, divisor: Wide) -> Wide {
        let estimate = self.divide_by_high(divisor);
        if divisor.low() == 0 {
            return estimate;
        }
        estimate + (self - estimate * divisor).divide_by_high(divisor)
    }
}
