//! The three instructions around a division's Newton-Raphson steps.
//!
//! `v_div_scale` moves the operands away from the ends of the range, `v_div_fmas` makes the last step and undoes
//! the scaling, and `v_div_fixup` deals with zeros, infinities and NaNs.

use super::vector_unit::Bit;
use crate::float::{self, Float, Round};

/// The power of two by which operands are scaled.
fn scale_power<F: Float>() -> i32 {
    if F::BIAS == f32::BIAS { 64 } else { 128 }
}

/// Scales `value`, which is one of the other two. Also tells whether the quotient has to be scaled back.
#[inline]
pub(super) fn scale<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    let ordinary = |operand: F| (operand.exponent() - F::BIAS).abs() < F::BIAS / 3;
    if ordinary(denominator) && ordinary(numerator) {
        (value, false)
    } else {
        scale_extreme(value, denominator, numerator)
    }
}

fn scale_extreme<F: Float>(value: F, denominator: F, numerator: F) -> (F, bool) {
    if denominator == F::ZERO || numerator == F::ZERO {
        return (F::NAN, false);
    }
    let tiny = |number: F| number.magnitude() < F::SMALLEST_NORMAL;
    let up = scale_power::<F>();
    let huge_quotient = numerator.exponent() - denominator.exponent() >= (F::BIAS + 1) / 4 * 3;
    let (denominator_power, numerator_power) =
        match (tiny(F::ONE / denominator), tiny(numerator / denominator)) {
            _ if huge_quotient => (up, 0),
            _ if tiny(denominator) => (up, up),
            (true, true) => (-up, 0),
            (true, false) => (-up, -up),
            (false, true) => (0, up),
            // The remainder of so small a numerator would underflow.
            _ if numerator.exponent() <= F::FRACTION_BITS + 1 => (up, up),
            _ => (0, 0),
        };
    let power = if value == denominator { denominator_power } else { numerator_power };
    (value.times_two_to(power), denominator_power != numerator_power)
}

/// A fused multiply-add that scales a large quotient up again, or a small one down.
pub(super) fn last_step<F: Float>((a, b, quotient, scaled): (F, F, F, Bit), round: Round) -> F {
    let direction = if quotient.exponent() > F::BIAS { 1 } else { -1 };
    float::fused_and_scaled((a, b, quotient), scaled.0 as i32 * direction * scale_power::<F>(), round)
}

#[inline]
pub(super) fn fix_up<F: Float>(quotient: F, denominator: F, numerator: F) -> F {
    let special = |operand: F| operand == F::ZERO || operand.exponent() > 2 * F::BIAS;
    if special(denominator) || special(numerator) {
        return numerator / denominator;
    }
    let magnitude = if numerator.exponent() - denominator.exponent() < -(F::BIAS + F::FRACTION_BITS) {
        F::ZERO
    } else if quotient.unordered() {
        F::INFINITY
    } else {
        quotient.magnitude()
    };
    if numerator.is_negative() == denominator.is_negative() { magnitude } else { -magnitude }
}
