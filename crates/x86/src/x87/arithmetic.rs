//! The operations whose results are exact or correctly rounded.

use std::cmp::Ordering;

use super::context::{Context, Rounding};
use super::convert::{exactly, from_integer};
use super::extended::Class::{Infinity, Zero};
use super::extended::{Extended, Operand};
use super::wide::Wide;

/// A scale that takes every number out of range, even after wrapping.
const HUGE_SCALE_LOG2: i32 = 17;

#[inline]
pub(super) fn add(context: &mut Context, a: Operand, b: Operand) -> Extended {
    context.screen(a, b).unwrap_or_else(|| sum(context, a, b))
}

#[inline]
pub(super) fn subtract(context: &mut Context, a: Operand, b: Operand) -> Extended {
    let negated = Operand { value: b.value.with_sign(!b.negative()), ..b };
    context.screen(a, b).unwrap_or_else(|| sum(context, a, negated))
}

fn sum(context: &mut Context, a: Operand, b: Operand) -> Extended {
    let opposed = a.negative() != b.negative();
    context.note_denormals(a, b);
    match (a.class, b.class) {
        (Infinity, Infinity) if opposed => context.invalid(),
        (Infinity, _) => a.value,
        (_, Infinity) => b.value,
        _ => match Wide::from(a.value) + Wide::from(b.value) {
            sum if sum.is_zero() && opposed => Extended::zero(context.rounding == Rounding::Down),
            sum => context.round(sum, context.controlled()),
        },
    }
}

pub(super) fn multiply(context: &mut Context, a: Operand, b: Operand) -> Extended {
    if let Some(nan) = context.screen(a, b) {
        return nan;
    }
    context.note_denormals(a, b);
    match (a.class, b.class) {
        (Infinity, Zero) | (Zero, Infinity) => context.invalid(),
        (Infinity, _) | (_, Infinity) => Extended::infinity(a.negative() != b.negative()),
        _ => context.round(Wide::from(a.value) * Wide::from(b.value), context.controlled()),
    }
}

pub(super) fn divide(context: &mut Context, a: Operand, b: Operand) -> Extended {
    if let Some(nan) = context.screen(a, b) {
        return nan;
    }
    let negative = a.negative() != b.negative();
    if b.class != Zero {
        context.note_denormals(a, b);
    }
    match (a.class, b.class) {
        (Infinity, Infinity) | (Zero, Zero) => context.invalid(),
        (Infinity, _) => Extended::infinity(negative),
        (_, Zero) => context.divide_by_zero(negative),
        (_, Infinity) => Extended::zero(negative),
        _ => context.round(Wide::from(a.value) / Wide::from(b.value), context.controlled()),
    }
}

pub(super) fn square_root(context: &mut Context, x: Operand) -> Extended {
    context.screen(x, x).unwrap_or_else(|| match x.class {
        Zero => x.value,
        _ if x.negative() => context.invalid(),
        Infinity => x.value,
        _ => {
            context.note_denormals(x, x);
            context.round(Wide::from(x.value).square_root(), context.controlled())
        }
    })
}

/// `frndint`.
pub(super) fn round_to_integral(context: &mut Context, x: Operand) -> Extended {
    context.screen(x, x).unwrap_or_else(|| {
        context.note_denormals(x, x);
        match Wide::from(x.value) {
            value if value.exponent >= 63 => x.value,
            value => exactly(Wide::scaled_integer(x.negative(), context.round_to_integer(value), 0)),
        }
    })
}

/// `fscale`: x × 2^trunc(power).
pub(super) fn scale(context: &mut Context, x: Operand, power: Operand) -> Extended {
    if let Some(nan) = context.screen(x, power) {
        return nan;
    }
    context.note_denormals(x, power);
    match (x.class, power.class, power.negative()) {
        (Zero, Infinity, false) | (Infinity, Infinity, true) => context.invalid(),
        (Zero | Infinity, ..) => x.value,
        (_, Infinity, false) => Extended::infinity(x.negative()),
        (_, Infinity, true) => Extended::zero(x.negative()),
        _ => {
            let power = Wide::from(power.value);
            let steps = match power.exponent {
                ..0 => 0,
                HUGE_SCALE_LOG2.. => 1 << HUGE_SCALE_LOG2,
                exponent => (power.significand >> (127 - exponent)) as i32,
            };
            context.round_fully(Wide::from(x.value).scale(if power.negative { -steps } else { steps }))
        }
    }
}

/// `fxtract`: the exponent and the significand.
pub(super) fn extract(context: &mut Context, x: Operand) -> (Extended, Extended) {
    if let Some(nan) = context.screen(x, x) {
        return (nan, nan);
    }
    context.note_denormals(x, x);
    let value = Wide::from(x.value);
    match x.class {
        Zero => (context.divide_by_zero(true), x.value),
        Infinity => (Extended::infinity(false), x.value),
        _ => (from_integer(value.exponent.into()), exactly(Wide { exponent: 0, ..value })),
    }
}

/// How far `fprem` got.
pub(super) enum Quotient {
    /// The operands were not valid.
    None,
    /// The exponents were too far apart for one step.
    Partial,
    /// The low bits of the quotient.
    Complete(u8),
}

/// `fprem`, or with `nearest` the IEEE remainder of `fprem1`.
pub(super) fn remainder(
    context: &mut Context,
    a: Operand,
    b: Operand,
    nearest: bool,
) -> (Extended, Quotient) {
    if let Some(nan) = context.screen(a, b) {
        return (nan, Quotient::None);
    }
    if a.class == Infinity || b.class == Zero {
        return (context.invalid(), Quotient::None);
    }
    context.note_denormals(a, b);
    let (x, y) = (Wide::from(a.value), Wide::from(b.value));
    let gap = x.exponent - y.exponent;
    if a.class == Zero || b.class == Infinity || gap < -1 {
        return (context.round_fully(x), Quotient::Complete(0));
    }
    // A partial step takes 32 to 63 bits, and leaves a multiple of 32.
    let step = if gap < 64 { gap } else { gap % 32 + 32 };
    let (dividend, divisor) = (x.high() << (step + 1), y.high() << 1);
    let (mut quotient, mut rest, mut negative) = (dividend / divisor, dividend % divisor, x.negative);
    if nearest && step == gap && (2 * rest, quotient & 1) > (divisor, 0) {
        (quotient, rest, negative) = (quotient + 1, divisor - rest, !negative);
    }
    let result = context.round_fully(Wide::scaled_integer(negative, rest, x.exponent - step - 64));
    (result, if step == gap { Quotient::Complete(quotient as u8) } else { Quotient::Partial })
}

/// `None` is unordered. A quiet comparison lets quiet NaNs pass.
pub(super) fn compare(context: &mut Context, a: Operand, b: Operand, quiet: bool) -> Option<Ordering> {
    if context.screen(a, b).is_some() {
        if !quiet {
            context.invalid();
        }
        return None;
    }
    context.note_denormals(a, b);
    let key = |x: Extended| {
        // A pseudo-denormal has the weight of exponent 1.
        let exponent = x.exponent().max((x.significand >> 63) as u16);
        let magnitude = i128::from(exponent) << 64 | i128::from(x.significand);
        if x.negative() { -magnitude } else { magnitude }
    };
    Some(key(a.value).cmp(&key(b.value)))
}
