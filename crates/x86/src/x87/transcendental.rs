//! The special cases and exceptions of the transcendental instructions.
//!
//! Results are rounded once from about 90 bits. Real processors promise one unit in the last place,
//! and differ from each other within it.

use super::context::Context;
use super::extended::Class::{Denormal, Infinity, Normal, Zero};
use super::extended::{Extended, Operand};
use super::series::{self, Angle};
use super::state::{INEXACT, UNDERFLOW};
use super::wide::Wide;

/// Rounds a result that counts as inexact even if no bit is lost.
fn approximate(context: &mut Context, value: Wide) -> Extended {
    let result = context.round_fully(value);
    context.raised |= if result.exponent() == 0 { INEXACT | UNDERFLOW } else { INEXACT };
    result
}

/// `f2xm1`. The result is undefined beyond ±1; processors give the operand back.
pub(super) fn exp2_minus_one(context: &mut Context, x: Operand) -> Extended {
    if let Some(nan) = context.screen(x, x) {
        return nan;
    }
    context.note_denormals(x, x);
    let value = Wide::from(x.value);
    match x.class {
        Infinity if x.negative() => Extended::ONE.with_sign(true),
        Zero | Infinity => x.value,
        _ if value.magnitude() > Wide::ONE.magnitude() => approximate(context, value),
        _ if value.exponent == 0 => approximate(context, value.scale(-i32::from(value.negative))),
        _ => approximate(context, series::exp2_minus_one(value)),
    }
}

/// y times a logarithm that may be zero or infinite (`None`, with the given sign).
fn times_logarithm(context: &mut Context, y: Operand, logarithm: Option<Wide>, negative: bool) -> Extended {
    let negative = negative != y.negative();
    match (y.class, logarithm) {
        (Zero, None) => context.invalid(),
        (Infinity, Some(value)) if value.is_zero() => context.invalid(),
        (Infinity, _) | (_, None) => Extended::infinity(negative),
        (_, Some(value)) if y.class == Zero || value.is_zero() => Extended::zero(negative),
        (_, Some(value)) => approximate(context, Wide::from(y.value) * value),
    }
}

/// `fyl2x`: y log₂(x).
pub(super) fn logarithm(context: &mut Context, x: Operand, y: Operand) -> Extended {
    if let Some(nan) = context.screen(x, y) {
        return nan;
    }
    match (x.class, y.class) {
        (Zero, Denormal | Normal) => context.divide_by_zero(!y.negative()),
        (Zero, _) => times_logarithm(context, y, None, true),
        _ if x.negative() => context.invalid(),
        _ => {
            context.note_denormals(x, y);
            let value = (x.class != Infinity).then(|| series::log2(x.value.into()));
            times_logarithm(context, y, value, value.is_some_and(|value| value.negative && !value.is_zero()))
        }
    }
}

/// `fyl2xp1`: y log₂(1 + x). The result is undefined from −1 down; processors give x back.
pub(super) fn logarithm_one_plus(context: &mut Context, x: Operand, y: Operand) -> Extended {
    if let Some(nan) = context.screen(x, y) {
        return nan;
    }
    if x.class == Infinity && x.negative() {
        return context.invalid();
    }
    context.note_denormals(x, y);
    let value = Wide::from(x.value);
    let logarithm = match x.class {
        Infinity => None,
        Normal if value.negative && value.exponent >= 0 => match y.class {
            Denormal | Normal => return approximate(context, value),
            _ => Some(value),
        },
        _ => Some(series::log2_one_plus(value)),
    };
    times_logarithm(context, y, logarithm, x.negative())
}

/// `fpatan`: the angle of the point (x, y).
pub(super) fn arctangent(context: &mut Context, x: Operand, y: Operand) -> Extended {
    if let Some(nan) = context.screen(x, y) {
        return nan;
    }
    context.note_denormals(x, y);
    let positive = |operand: Operand| Wide::from(operand.value).with_sign(false);
    let first_quadrant = match (y.class, x.class) {
        (Infinity, Infinity) => Wide::PI.scale(-2),
        (Zero, _) | (_, Infinity) => Wide::from(0),
        (Infinity, _) | (_, Zero) => Wide::PI.scale(-1),
        _ => series::arctangent(positive(y), positive(x)),
    };
    match if x.negative() { Wide::PI - first_quadrant } else { first_quadrant } {
        angle if angle.is_zero() => Extended::zero(y.negative()),
        angle => approximate(context, angle.with_sign(y.negative())),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Circular {
    Sine,
    Cosine,
    Tangent,
}

/// Whether the circular functions refuse an angle as too large.
pub(super) fn is_out_of_range(x: Operand) -> bool {
    x.class == Normal && Wide::from(x.value).exponent >= 63
}

/// The angle must be in range.
pub(super) fn circular(context: &mut Context, x: Operand, function: Circular) -> Extended {
    if let Some(nan) = context.screen(x, x) {
        return nan;
    }
    context.note_denormals(x, x);
    match x.class {
        Infinity => context.invalid(),
        Zero if function == Circular::Cosine => Extended::ONE,
        Zero => x.value,
        _ => {
            let angle = Angle::reduce(x.value.into());
            let value = match function {
                Circular::Sine => angle.sine(),
                Circular::Cosine => angle.cosine(),
                // The cosine is never zero: the 66 bits of π/2 are odd, and an angle has only 64.
                Circular::Tangent => angle.sine() / angle.cosine(),
            };
            approximate(context, value)
        }
    }
}
