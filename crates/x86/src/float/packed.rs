//! Short cuts that handle 128 bits of ordinary floats at once, with the SSE2 of an x86-64 host.
//!
//! Each gives `None` if any lane is in doubt. The caller then goes lane by lane.

use safe_arch::*;

use super::compare::{EQUAL, GREATER, LESS, holds_for};
use super::native::{attempt, is_plain};
use super::numbers::Numbers;
use super::{Environment, Float, Operation};

type Bytes = [u8; 16];

/// Evaluates `$body` with `$vector` standing for the host's vector of `$float`.
macro_rules! with_vector {
    ($float:ty as $vector:ident, $body:expr) => {
        if size_of::<$float>() == size_of::<f32>() {
            type $vector = m128;
            $body
        } else {
            type $vector = m128d;
            $body
        }
    };
}

#[inline(always)]
pub(crate) fn arithmetic<F: Float>(
    operation: Operation,
    [a, b, c]: [&Bytes; 3],
    env: &Environment,
) -> Option<Bytes> {
    with_vector!(F as V, Some(attempt(operation, [V::load(a), V::load(b), V::load(c)], env)?.bytes()))
}

/// As `arithmetic`, with b and c exchanged if `swap`. Done here, that needs no trip through memory.
#[inline(always)]
pub(crate) fn fused<F: Float>(
    operation: Operation,
    [a, b, c]: [&Bytes; 3],
    swap: bool,
    env: &Environment,
) -> Option<Bytes> {
    with_vector!(F as V, {
        let (a, b, c) = (V::load(a), V::load(b), V::load(c));
        Some(attempt(operation, if swap { [a, c, b] } else { [a, b, c] }, env)?.bytes())
    })
}

/// Even one lane is checked faster in a vector, where the outcome of a comparison needs no branch.
#[inline(always)]
pub(crate) fn scalar<F: Float>(operation: Operation, [a, b, c]: [F; 3], env: &Environment) -> Option<F> {
    with_vector!(F as V, {
        let splat = |x: F| V::splat(Float::with_bits(x.bits()));
        let result = attempt(operation, [splat(a), splat(b), splat(c)], env)?;
        Some(F::with_bits(result.to_array()[0].bits()))
    })
}

/// All ones in the lanes where a predicate of `cmpps` holds.
#[inline(always)]
pub(crate) fn comparison<F: Float>(a: &Bytes, b: &Bytes, predicate: u8) -> Option<Bytes> {
    with_vector!(F as V, {
        let (a, b) = (V::load(a), V::load(b));
        let when =
            |relation: u8, mask: V| if holds_for(predicate) & relation != 0 { mask } else { V::default() };
        let holds = when(LESS, b.exceeds(a)) | when(EQUAL, a.equals(b)) | when(GREATER, a.exceeds(b));
        V::all(is_plain(a) & is_plain(b)).then_some(holds.bytes())
    })
}

/// Takes a where it is the larger (or the smaller), and b elsewhere.
#[inline(always)]
pub(crate) fn extreme<F: Float>(a: &Bytes, b: &Bytes, larger: bool) -> Option<Bytes> {
    with_vector!(F as V, {
        let (a, b) = (V::load(a), V::load(b));
        let takes_a = if larger { a.exceeds(b) } else { b.exceeds(a) };
        V::all(is_plain(a) & is_plain(b)).then_some((b ^ (a ^ b) & takes_a).bytes())
    })
}

trait Vector {
    fn load(bytes: &Bytes) -> Self;
    fn bytes(self) -> Bytes;
}

macro_rules! vector {
    ($vector:ident of $count:literal $lane:ident: $from:ident, $into:ident, $signs:ident, $sqrt:ident,
     $equal:ident, $greater:ident, $at_least:ident) => {
        #[rustfmt::skip]
        impl Vector for $vector {
            #[inline(always)] fn load(bytes: &Bytes) -> Self { $from(load_unaligned_m128i(bytes)) }
            #[inline(always)] fn bytes(self) -> Bytes { $into(self).into() }
        }

        #[rustfmt::skip]
        impl Numbers for $vector {
            type Lane = $lane;
            type Mask = Self;

            #[inline(always)] fn splat(value: $lane) -> Self { Self::from_array([value; $count]) }
            #[inline(always)] fn all(mask: Self) -> bool { $signs(mask) == (1 << $count) - 1 }
            #[inline(always)] fn equals(self, other: Self) -> Self { $equal(self, other) }
            #[inline(always)] fn exceeds(self, other: Self) -> Self { $greater(self, other) }
            #[inline(always)] fn at_least(self, other: Self) -> Self { $at_least(self, other) }
            #[inline(always)] fn abs(self) -> Self { self & !Self::splat(-0.0) }
            #[inline(always)] fn sqrt(self) -> Self { $sqrt(self) }

            #[inline(always)]
            fn negate_if(self, wanted: bool) -> Self {
                self ^ Self::splat(Float::with_bits($lane::FORMAT.sign(wanted)))
            }

            /// Numbers of at most half the precision do, as small whole numbers are.
            #[inline(always)]
            fn multiplies_exactly(self, other: Self) -> Self {
                let high_half = Self::splat(Float::with_bits(u64::MAX << $lane::MANTISSA_DIGITS.div_ceil(2)));
                (self & high_half).equals(self) & (other & high_half).equals(other)
            }

            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                let (mut lanes, b, c) = (self.to_array(), b.to_array(), c.to_array());
                for i in 0..$count {
                    lanes[i] = lanes[i].mul_add(b[i], c[i]);
                }
                Self::from_array(lanes)
            }
        }
    };
}

vector!(m128 of 4 f32: cast_to_m128_from_m128i, cast_to_m128i_from_m128, move_mask_m128, sqrt_m128,
        cmp_eq_mask_m128, cmp_gt_mask_m128, cmp_ge_mask_m128);
vector!(m128d of 2 f64: cast_to_m128d_from_m128i, cast_to_m128i_from_m128d, move_mask_m128d, sqrt_m128d,
        cmp_eq_mask_m128d, cmp_gt_mask_m128d, cmp_ge_mask_m128d);
