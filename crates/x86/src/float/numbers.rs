//! The host's floats, alone and side by side.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use super::format::{DOUBLE, Format, SINGLE};

/// One float or a vector of them, with the host's arithmetic. Comparisons with a NaN are false.
pub(crate) trait Numbers:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Lane: Float;
    /// A truth value for each lane.
    type Mask: Copy + BitAnd<Output = Self::Mask> + BitOr<Output = Self::Mask>;

    fn splat(value: Self::Lane) -> Self;
    fn all(mask: Self::Mask) -> bool;
    fn equals(self, other: Self) -> Self::Mask;
    fn exceeds(self, other: Self) -> Self::Mask;
    fn at_least(self, other: Self) -> Self::Mask;
    /// True only if the product needs no rounding, given that it is normal or zero.
    fn multiplies_exactly(self, other: Self) -> Self::Mask;
    fn negate_if(self, wanted: bool) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn mul_add(self, b: Self, c: Self) -> Self;
}

/// `f32` or `f64`.
pub(crate) trait Float: Numbers<Lane = Self, Mask = bool> + PartialOrd {
    const FORMAT: Format;
    const ZERO: Self;
    const SMALLEST_NORMAL: Self;
    const LARGEST: Self;
    /// If a product cancels an addend above this, what is left is zero or a normal number.
    const CANCELS_CLEANLY: Self;

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    fn widen(self) -> f64;
    fn narrow(value: f64) -> Self;
    fn nearest_to(value: i64) -> Self;
}

macro_rules! float {
    ($type:ident, $bits:ident, $format:ident) => {
        #[rustfmt::skip]
        impl Numbers for $type {
            type Lane = Self;
            type Mask = bool;

            #[inline(always)] fn splat(value: Self) -> Self { value }
            #[inline(always)] fn all(mask: bool) -> bool { mask }
            #[inline(always)] fn equals(self, other: Self) -> bool { self == other }
            #[inline(always)] fn exceeds(self, other: Self) -> bool { self > other }
            #[inline(always)] fn at_least(self, other: Self) -> bool { self >= other }
            #[inline(always)] fn multiplies_exactly(self, other: Self) -> bool { product_fits(self, other) }
            #[inline(always)] fn negate_if(self, wanted: bool) -> Self { if wanted { -self } else { self } }
            #[inline(always)] fn abs(self) -> Self { $type::abs(self) }
            #[inline(always)] fn sqrt(self) -> Self { $type::sqrt(self) }
            #[inline(always)] fn mul_add(self, b: Self, c: Self) -> Self { $type::mul_add(self, b, c) }
        }

        #[rustfmt::skip]
        impl Float for $type {
            const FORMAT: Format = $format;
            const ZERO: Self = 0.0;
            const SMALLEST_NORMAL: Self = $type::MIN_POSITIVE;
            const LARGEST: Self = $type::MAX;
            const CANCELS_CLEANLY: Self = 16.0 * $type::MIN_POSITIVE / $type::EPSILON / $type::EPSILON;

            #[inline(always)] fn bits(self) -> u64 { self.to_bits().into() }
            #[inline(always)] fn with_bits(bits: u64) -> Self { $type::from_bits(bits as $bits) }
            #[inline(always)] fn widen(self) -> f64 { self.into() }
            #[inline(always)] fn narrow(value: f64) -> Self { value as $type }
            #[inline(always)] fn nearest_to(value: i64) -> Self { value as $type }
        }
    };
}

float!(f32, u32, SINGLE);
float!(f64, u64, DOUBLE);

/// Whether the product of the significands, less their trailing zeros, is short enough for the format.
fn product_fits<F: Float>(a: F, b: F) -> bool {
    let hidden = 1 << F::FORMAT.fraction_bits;
    let odd_part = |x: F| {
        let significand = F::FORMAT.fraction(x.bits()) | hidden;
        u128::from(significand >> significand.trailing_zeros())
    };
    odd_part(a) * odd_part(b) < u128::from(2 * hidden)
}
