//! Conversions between formats, and to and from integers.

use super::environment::{DENORMAL, INEXACT, INVALID};
use super::format::{DOUBLE, Format, HALF, Real, SINGLE};
use super::native::{is_in_range, is_plain};
use super::{Environment, Float, Rounding};

#[inline(always)]
pub(crate) fn single_to_double(x: f32, env: &mut Environment) -> f64 {
    if is_plain(x) {
        x.into()
    } else {
        f64::with_bits(convert(SINGLE, DOUBLE, x.bits(), env.rounding(), env))
    }
}

#[inline(always)]
pub(crate) fn double_to_single(x: f64, env: &mut Environment) -> f32 {
    let nearest = x as f32;
    if (is_in_range(nearest) || x == 0.0) && (env.ignores_inexact() || f64::from(nearest) == x) {
        return nearest;
    }
    f32::with_bits(convert(DOUBLE, SINGLE, x.bits(), env.rounding(), env))
}

#[inline(always)]
pub(crate) fn half_to_single(x: u16, env: &mut Environment) -> f32 {
    let bits = u64::from(x);
    if HALF.absolute(bits) < HALF.infinity() && !HALF.is_denormal(bits) {
        // With the fields in a single's places, only the bias is wrong.
        let moved = HALF.absolute(bits) << (SINGLE.fraction_bits - HALF.fraction_bits);
        let rebias = (1u128 << (SINGLE.bias() - HALF.bias())) as f32;
        return f32::with_bits(SINGLE.sign(HALF.is_negative(bits)) | moved) * rebias;
    }
    f32::with_bits(convert(HALF, SINGLE, bits, Rounding::Nearest, env))
}

pub(crate) fn single_to_half(x: f32, immediate: u8, env: &mut Environment) -> u16 {
    convert(SINGLE, HALF, x.bits(), env.rounding_from(immediate), env) as u16
}

#[inline(never)]
fn convert(from: Format, to: Format, mut bits: u64, rounding: Rounding, env: &mut Environment) -> u64 {
    // Half-precision denormals are neither flushed nor reported.
    if from != HALF {
        bits = from.operand(bits, env);
        env.raise_if(from.is_denormal(bits), DENORMAL);
    }
    let sign = to.sign(from.is_negative(bits));
    if from.is_nan(bits) {
        env.raise_if(from.is_signalling(bits), INVALID);
        let payload = from.fraction(bits) << (64 - from.fraction_bits) >> (64 - to.fraction_bits);
        sign | to.infinity() | to.quiet_bit() | payload
    } else if from.is_infinite(bits) {
        sign | to.infinity()
    } else if from.is_zero(bits) {
        sign
    } else {
        to.round(from.unpack(bits), rounding, env)
    }
}

#[inline(always)]
pub(crate) fn from_integer<F: Float>(value: i64, env: &mut Environment) -> F {
    let absolute = value.unsigned_abs();
    let exact = absolute.unbounded_shr(absolute.trailing_zeros()) >> F::FORMAT.fraction_bits <= 1;
    if env.ignores_inexact() || exact {
        return F::nearest_to(value);
    }
    let real = Real { negative: value < 0, significand: absolute.into(), exponent: 0 };
    F::with_bits(F::FORMAT.round(real, env.rounding(), env))
}

/// Rounds to a signed integer of `bits` bits. What does not fit gives the most negative one.
#[inline(always)]
pub(crate) fn to_integer<F: Float>(x: F, bits: u32, rounding: Rounding, env: &mut Environment) -> i64 {
    let x = F::with_bits(F::FORMAT.operand(x.bits(), env)).widen();
    let lowest = -1i64 << (bits - 1);
    if rounding == Rounding::TowardZero && x.abs() < -(lowest as f64) {
        // What a cast in C compiles to, so worth a short cut.
        env.raise_if((x as i64) as f64 != x, INEXACT);
        return x as i64;
    }
    let whole = integral(x, rounding);
    if (lowest as f64..-(lowest as f64)).contains(&whole) {
        env.raise_if(whole != x, INEXACT);
        whole as i64
    } else {
        env.raise(INVALID);
        lowest
    }
}

/// One lane of `roundps`.
#[inline(always)]
pub(crate) fn round_to_integral<F: Float>(x: F, immediate: u8, env: &mut Environment) -> F {
    const SUPPRESS_INEXACT: u8 = 8;
    let bits = F::FORMAT.operand(x.bits(), env);
    if F::FORMAT.is_nan(bits) {
        env.raise_if(F::FORMAT.is_signalling(bits), INVALID);
        return F::with_bits(bits | F::FORMAT.quiet_bit());
    }
    let x = F::with_bits(bits).widen();
    let whole = integral(x, env.rounding_from(immediate));
    env.raise_if(whole != x && immediate & SUPPRESS_INEXACT == 0, INEXACT);
    F::narrow(whole)
}

/// `f64::floor` and its kin are library calls on a baseline x86-64 host; this is not.
#[inline(always)]
fn integral(x: f64, rounding: Rounding) -> f64 {
    /// From here on, every double is a whole number.
    const NO_FRACTION: f64 = (1u64 << DOUBLE.fraction_bits) as f64;
    if x.abs() >= NO_FRACTION {
        return x;
    }
    let nearest = (x.abs() + NO_FRACTION - NO_FRACTION).copysign(x);
    let step = |wanted: bool| if wanted { 1.0 } else { 0.0 };
    let whole = match rounding {
        Rounding::Nearest => nearest,
        Rounding::Down => nearest - step(nearest > x),
        Rounding::Up => nearest + step(nearest < x),
        Rounding::TowardZero => nearest.abs() - step(nearest.abs() > x.abs()),
    };
    whole.copysign(x)
}
