//! Floating point that gives the same bits on every host: directed rounding, halves, minima and denormals.
//!
//! The functions that take a [`Round`] are slow, and serve when a kernel asks for other than round-to-nearest.

use std::ops::{Div, Neg};

pub(crate) use rustc_apfloat::Round;
use rustc_apfloat::ieee::{Double, Half, Quad, Single};
use rustc_apfloat::{Float as Soft, FloatConvert, Status};

/// `f32` or `f64`.
pub(crate) trait Float: Copy + PartialOrd + Neg<Output = Self> + Div<Output = Self> {
    type Soft: Soft + FloatConvert<Quad>;
    const FRACTION_BITS: i32;
    const BIAS: i32;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const LARGEST: Self;
    const SMALLEST_NORMAL: Self;
    /// The one NaN that arithmetic returns. Hosts differ in how they pass payloads on.
    const NAN: Self;

    fn soft(self) -> Self::Soft;
    fn hard(soft: Self::Soft) -> Self;
    fn narrowed(quad: Quad, round: Round) -> Self;
    fn bits(self) -> u64;
    fn magnitude(self) -> Self;
    fn with_sign_of(self, sign: Self) -> Self;
    fn is_negative(self) -> bool;
    fn times_two_to(self, power: i32) -> Self;

    #[inline]
    fn unordered(self) -> bool {
        self.partial_cmp(&self).is_none()
    }

    /// The exponent field, with its bias.
    #[inline]
    fn exponent(self) -> i32 {
        (self.magnitude().bits() >> Self::FRACTION_BITS) as i32
    }

    /// Zero in place of a denormal.
    #[inline(always)]
    fn flushed(self) -> Self {
        if self.magnitude() < Self::SMALLEST_NORMAL { Self::ZERO.with_sign_of(self) } else { self }
    }

    /// The lesser, or the one that is a number. -0 is less than 0.
    #[inline]
    fn least(self, other: Self) -> Self {
        if other.unordered() | (self < other) | (self == other) & self.is_negative() { self } else { other }
    }

    #[inline]
    fn greatest(self, other: Self) -> Self {
        -(-self).least(-other)
    }
}

macro_rules! float {
    ($float:ident, $soft:ty, $nan:literal, $ldexp:path) => {
        impl Float for $float {
            type Soft = $soft;
            const FRACTION_BITS: i32 = $float::MANTISSA_DIGITS as i32 - 1;
            const BIAS: i32 = $float::MAX_EXP - 1;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $float::INFINITY;
            const LARGEST: Self = $float::MAX;
            const SMALLEST_NORMAL: Self = $float::MIN_POSITIVE;
            const NAN: Self = $float::from_bits($nan);

            fn soft(self) -> $soft {
                <$soft>::from_bits(self.to_bits().into())
            }
            fn hard(soft: $soft) -> Self {
                $float::from_bits(soft.to_bits() as _)
            }
            fn narrowed(quad: Quad, round: Round) -> Self {
                Self::hard(quad.convert_r(round, &mut false).value)
            }
            #[inline]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline]
            fn magnitude(self) -> Self {
                self.abs()
            }
            #[inline]
            fn with_sign_of(self, sign: Self) -> Self {
                self.copysign(sign)
            }
            #[inline]
            fn is_negative(self) -> bool {
                self.is_sign_negative()
            }
            fn times_two_to(self, power: i32) -> Self {
                $ldexp(self, power)
            }
        }
    };
}

float!(f32, Single, 0x7fc0_0000, libm::ldexpf);
float!(f64, Double, 0x7ff8_0000_0000_0000, libm::ldexp);

fn widened<F: Float>(value: F) -> Quad {
    value.soft().convert(&mut false).value
}

pub(crate) fn add<F: Float>((a, b): (F, F), round: Round) -> F {
    F::hard(a.soft().add_r(b.soft(), round).value)
}

pub(crate) fn subtract<F: Float>((a, b): (F, F), round: Round) -> F {
    add((a, -b), round)
}

pub(crate) fn subtract_from<F: Float>((a, b): (F, F), round: Round) -> F {
    add((b, -a), round)
}

pub(crate) fn multiply<F: Float>((a, b): (F, F), round: Round) -> F {
    F::hard(a.soft().mul_r(b.soft(), round).value)
}

pub(crate) fn fused<F: Float>((a, b, c): (F, F, F), round: Round) -> F {
    F::hard(a.soft().mul_add_r(b.soft(), c.soft(), round).value)
}

pub(crate) fn scale<F: Float>((value, power): (F, i32), round: Round) -> F {
    // Enough to cross the whole range of doubles, and little enough for a quad to stay exact.
    const FAR: i32 = 4096;
    F::narrowed(widened(value).scalbn(power.clamp(-FAR, FAR)), round)
}

/// `(a × b + c) × 2^power`, rounded once.
pub(crate) fn fused_and_scaled<F: Float>((a, b, c): (F, F, F), power: i32, round: Round) -> F {
    let sum = widened(a).mul_add_r(widened(b), widened(c), Round::TowardZero);
    // Rounding to odd keeps what the second rounding needs to know of the lost bits.
    let sticky = u128::from(sum.status.contains(Status::INEXACT));
    F::narrowed(Quad::from_bits(sum.value.to_bits() | sticky).scalbn(power), round)
}

/// Rounds a double or a 32-bit integer to a single.
pub(crate) fn to_single((value,): (impl Into<f64>,), round: Round) -> f32 {
    f32::narrowed(widened(value.into()), round)
}

pub(crate) fn to_half((value,): (f32,), round: Round) -> u32 {
    let half: Half = value.soft().convert_r(round, &mut false).value;
    half.to_bits() as u32
}

#[inline]
pub(crate) fn from_half(bits: u32) -> f32 {
    /// 2^112, the difference between the two exponent biases.
    const REBIAS: f32 = f32::from_bits((127 + 112) << 23);
    let magnitude = match bits & 0x7fff {
        0x7c00 => f32::INFINITY,
        0x7c01.. => f32::NAN,
        finite => f32::from_bits(finite << 13) * REBIAS,
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}
