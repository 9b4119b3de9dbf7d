//! Comparisons, minimum and maximum.

use super::environment::{DENORMAL, INVALID};
use super::native::is_plain;
use super::{Environment, Float};

/// How one float relates to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relation {
    Greater,
    Less,
    Equal,
    Unordered,
}

/// Compares. A `signalling` comparison finds even a quiet NaN invalid.
#[inline(always)]
pub(crate) fn relation<F: Float>(a: F, b: F, signalling: bool, env: &mut Environment) -> Relation {
    let (a, b) = operands(a, b, signalling, env);
    match a.partial_cmp(&b) {
        Some(std::cmp::Ordering::Greater) => Relation::Greater,
        Some(std::cmp::Ordering::Less) => Relation::Less,
        Some(std::cmp::Ordering::Equal) => Relation::Equal,
        None => Relation::Unordered,
    }
}

pub(super) const LESS: u8 = 1;
pub(super) const EQUAL: u8 = 2;
pub(super) const GREATER: u8 = 4;
const UNORDERED: u8 = 8;

/// The relations that satisfy one of the 32 predicates of `cmpps`.
#[inline(always)]
pub(super) fn holds_for(predicate: u8) -> u8 {
    let basic = [EQUAL, LESS, LESS | EQUAL, UNORDERED][usize::from(predicate & 3)];
    // Bit 2 negates the predicate, and bit 3 its answer for NaNs.
    (if predicate & 4 == 0 { basic } else { !basic }) ^ (predicate & UNORDERED)
}

#[inline(always)]
pub(crate) fn satisfies<F: Float>(a: F, b: F, predicate: u8, env: &mut Environment) -> bool {
    // The predicates that order signal on quiet NaNs, and bit 4 inverts that.
    let signalling = matches!(predicate & 3, 1 | 2) != (predicate & 16 != 0);
    let (a, b) = operands(a, b, signalling, env);
    let found = (u8::from(a < b) * LESS) | (u8::from(a == b) * EQUAL) | (u8::from(a > b) * GREATER);
    holds_for(predicate) & if found == 0 { UNORDERED } else { found } != 0
}

/// The smaller, or `b` if they are equal or unordered.
#[inline(always)]
pub(crate) fn minimum<F: Float>(a: F, b: F, env: &mut Environment) -> F {
    let (a, b) = operands(a, b, true, env);
    if a < b { a } else { b }
}

/// The larger, or `b` if they are equal or unordered.
#[inline(always)]
pub(crate) fn maximum<F: Float>(a: F, b: F, env: &mut Environment) -> F {
    let (a, b) = operands(a, b, true, env);
    if a > b { a } else { b }
}

/// Applies DAZ and raises the operands' exceptions, after which the host can compare them.
#[inline(always)]
fn operands<F: Float>(a: F, b: F, signalling: bool, env: &mut Environment) -> (F, F) {
    if is_plain(a) && is_plain(b) { (a, b) } else { unusual_operands(a, b, signalling, env) }
}

#[cold]
fn unusual_operands<F: Float>(a: F, b: F, signalling: bool, env: &mut Environment) -> (F, F) {
    let format = F::FORMAT;
    let (a, b) = (format.operand(a.bits(), env), format.operand(b.bits(), env));
    if format.is_nan(a) || format.is_nan(b) {
        env.raise_if(signalling || format.is_signalling(a) || format.is_signalling(b), INVALID);
    } else {
        env.raise_if(format.is_denormal(a) || format.is_denormal(b), DENORMAL);
    }
    (F::with_bits(a), F::with_bits(b))
}
