//! Between registers and the formats in memory: singles, doubles, integers and packed decimals.

use super::context::{Context, Format};
use super::extended::{BIAS, Class, Extended, INTEGER_BIT, Operand, SPECIAL};
use super::wide::Wide;

const DECIMAL_DIGITS: u32 = 18;
const DECIMAL_SIGN: u16 = 0x8000;

/// The bits of an IEEE format's exponent.
fn exponent_bits(format: Format) -> u32 {
    format.special().count_ones()
}

/// A number that is known to fit.
#[inline]
pub(super) fn exactly(value: Wide) -> Extended {
    match value.is_zero() {
        true => Extended::zero(value.negative),
        false => Extended::new(value.negative, (value.exponent + BIAS) as u16, value.high() as u64),
    }
}

/// A signalling NaN stays one.
#[inline]
pub(super) fn from_float(bits: u64, format: Format) -> Operand {
    let exponent = (bits >> (format.precision - 1)) as i32 & format.special();
    let negative = bits >> (format.precision - 1 + exponent_bits(format)) & 1 != 0;
    let fraction = bits << (64 - format.precision) & !INTEGER_BIT;
    if exponent == 0 && fraction != 0 {
        let value = exactly(Wide::scaled_integer(negative, fraction.into(), 1 - format.bias - 63));
        return Operand { value, class: Class::Denormal };
    }
    Operand::from(match exponent {
        0 => Extended::zero(negative),
        _ if exponent == format.special() => Extended::new(negative, SPECIAL, INTEGER_BIT | fraction),
        _ => Extended::new(negative, (exponent - format.bias + BIAS) as u16, INTEGER_BIT | fraction),
    })
}

#[inline]
pub(super) fn to_float(context: &mut Context, x: Operand, format: Format) -> u64 {
    let special =
        |value: Extended| Extended::new(value.negative(), format.special() as u16, value.significand);
    let result = match context.screen(x, x) {
        Some(nan) => special(nan),
        None if x.class == Class::Infinity => special(x.value),
        None => context.round(x.value.into(), format),
    };
    let sign_exponent = u64::from(result.negative()) << exponent_bits(format) | u64::from(result.exponent());
    sign_exponent << (format.precision - 1) | (result.significand & !INTEGER_BIT) >> (64 - format.precision)
}

pub(super) fn from_integer(integer: i64) -> Extended {
    exactly(integer.into())
}

/// The rounded magnitude, or an invalid operation if it is above `largest`.
fn magnitude(context: &mut Context, x: Operand, largest: u64) -> Option<u64> {
    let value = Wide::from(x.value);
    if context.screen(x, x).is_none() && x.class != Class::Infinity && value.exponent < 64 {
        let integer = context.round_to_integer(value);
        if integer <= largest.into() {
            return Some(integer as u64);
        }
        context.raised = 0;
    }
    context.invalid();
    None
}

/// An integer of `size` bytes; the most negative one if `x` does not fit.
pub(super) fn to_integer(context: &mut Context, x: Operand, size: u8) -> u64 {
    let most_negative = 1 << (8 * size - 1);
    match magnitude(context, x, most_negative - u64::from(!x.negative())) {
        Some(integer) if x.negative() => integer.wrapping_neg(),
        Some(integer) => integer,
        None => most_negative,
    }
}

/// A packed decimal has the same ten bytes as an extended: 18 digits, and the sign in the top bit.
pub(super) fn from_decimal(packed: Extended) -> Extended {
    let digits = u128::from(packed.sign_exponent) << 64 | u128::from(packed.significand);
    let integer = (0..DECIMAL_DIGITS).rev().fold(0, |sum, place| sum * 10 + (digits >> (4 * place) & 0xf));
    exactly(Wide::scaled_integer(packed.negative(), integer, 0))
}

pub(super) fn to_decimal(context: &mut Context, x: Operand) -> Extended {
    let Some(integer) = magnitude(context, x, 10u64.pow(DECIMAL_DIGITS) - 1) else {
        return Extended::INDEFINITE;
    };
    let digit = |place: u32| u128::from(integer / 10u64.pow(place) % 10) << (4 * place);
    let digits: u128 = (0..DECIMAL_DIGITS).map(digit).sum();
    let sign = if x.negative() { DECIMAL_SIGN } else { 0 };
    Extended { significand: digits as u64, sign_exponent: sign | (digits >> 64) as u16 }
}
