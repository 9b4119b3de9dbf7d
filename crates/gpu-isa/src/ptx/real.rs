//! Floating point in every format and rounding, and conversions, for one lane.
//!
//! Every format fits in an `f64`, which has enough spare bits to round narrower results correctly.

use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float as _, FloatConvert, Status, StatusAnd};

use super::integer::{one, two};
use super::op::{Mode, Word};
use super::types::{Kind, Type};
use crate::float::{Float, Round, from_half};

pub(super) const NEAREST: Round = Round::NearestTiesToEven;

pub(super) fn decode(ty: Type, bits: u64) -> f64 {
    match (ty.kind, ty.bits) {
        (Kind::Brain, _) => f32::from_bits((bits as u32) << 16).into(),
        (_, 16) => from_half(bits as u32 & 0xffff).into(),
        (_, 32) => f32::read(bits).into(),
        _ => f64::read(bits),
    }
}

pub(super) fn encode(ty: Type, value: f64, round: Round) -> u64 {
    fn narrow<To: rustc_apfloat::Float>(value: f64, round: Round) -> u64
    where
        Double: FloatConvert<To>,
    {
        value.soft().convert_r(round, &mut false).value.to_bits() as u64
    }
    match (ty.kind, ty.bits) {
        _ if value.is_nan() => u64::MAX >> (65 - ty.bits),
        (Kind::Brain, _) => narrow::<BFloat>(value, round),
        (_, 16) => narrow::<Half>(value, round),
        (_, 32) if round == NEAREST => (value as f32).written(),
        (_, 32) => narrow::<Single>(value, round),
        _ => value.to_bits(),
    }
}

/// The bits of a number, or of zero if it is a denormal and the mode flushes those.
fn flushed(mode: &Mode, ty: Type, bits: u64) -> u64 {
    let exponent = if ty.bits == 32 { 0x7f80_0000 } else { 0x7c00 };
    // A conversion flushes only its single-precision side.
    let applies = ty.bits == 32 || ty.bits == 16 && mode.source.bits == mode.result.bits;
    if mode.flush && applies && bits & exponent == 0 { bits & 1 << (ty.bits - 1) } else { bits }
}

pub(super) fn source(mode: &Mode, bits: u64) -> f64 {
    decode(mode.source, flushed(mode, mode.source, bits))
}

fn result(mode: &Mode, value: f64) -> u64 {
    let value = if mode.saturate { value.greatest(0.0).least(1.0) } else { value };
    flushed(mode, mode.result, encode(mode.result, value, mode.round))
}

/// Applies a function to the sources, or to each half of them if they are pairs.
pub(super) fn apply(mode: &Mode, sources: [u64; 4], function: impl Fn(f64, f64, f64) -> f64) -> u128 {
    let element = |shift: u32| {
        let [a, b, c] = [0, 1, 2].map(|index| source(mode, sources[index] >> shift));
        result(mode, function(a, b, c))
    };
    (if mode.source.paired { element(16) << 16 | element(0) } else { element(0) }).into()
}

/// A double that rounds to the result's format as the exact value would: one that is rounded to odd.
fn exactly(mode: &Mode, operation: impl Fn(Round) -> StatusAnd<Double>) -> f64 {
    let direct = operation(mode.round);
    if mode.result.bits == 64 || !direct.status.contains(Status::INEXACT) {
        return f64::hard(direct.value);
    }
    f64::from_bits(operation(Round::TowardZero).value.to_bits() as u64 | 1)
}

pub(super) fn add(mode: &Mode, a: f64, b: f64) -> f64 {
    if mode.round == NEAREST { a + b } else { exactly(mode, |round| a.soft().add_r(b.soft(), round)) }
}

pub(super) fn multiply(mode: &Mode, a: f64, b: f64) -> f64 {
    if mode.round == NEAREST { a * b } else { exactly(mode, |round| a.soft().mul_r(b.soft(), round)) }
}

pub(super) fn divide(mode: &Mode, a: f64, b: f64) -> f64 {
    if mode.round == NEAREST { a / b } else { exactly(mode, |round| a.soft().div_r(b.soft(), round)) }
}

pub(super) fn fused(mode: &Mode, a: f64, b: f64, c: f64) -> f64 {
    match mode.source.bits {
        32 if mode.round == NEAREST => (a as f32).mul_add(b as f32, c as f32).into(),
        _ => exactly(mode, |round| a.soft().mul_add_r(b.soft(), c.soft(), round)),
    }
}

pub(super) fn square_root(mode: &Mode, a: f64) -> f64 {
    let root = a.sqrt();
    if mode.result.bits < 64 || mode.round == NEAREST {
        return root;
    }
    // Scaling keeps the error of a tiny root from underflowing.
    let scale = if a < 1.0 { 1.0.times_two_to(256) } else { 1.0 };
    let excess = (root * scale).mul_add(root * scale, -a * scale * scale);
    match mode.round {
        Round::TowardPositive if excess < 0.0 => root.next_up(),
        Round::TowardNegative | Round::TowardZero if excess > 0.0 => root.next_down(),
        _ => root,
    }
}

fn whole(value: f64, round: Round) -> f64 {
    match round {
        Round::TowardZero => value.trunc(),
        Round::TowardNegative => value.floor(),
        Round::TowardPositive => value.ceil(),
        _ => value.round_ties_even(),
    }
}

/// `cvt`, but for rounding a real to a whole real.
pub(super) fn convert(mode: &Mode, [a, b, ..]: [u64; 4]) -> u128 {
    let to = mode.result;
    match (mode.source.is_real(), to.is_real()) {
        (true, true) if to.paired => {
            (result(mode, source(mode, a)) << 16 | result(mode, source(mode, b))).into()
        }
        (true, true) => result(mode, source(mode, a)).into(),
        (true, false) => one(to.saturate(whole(source(mode, a), mode.round) as i128)),
        (false, true) => {
            let value = mode.source.integer(a);
            let fits = value.unsigned_abs() >> f64::MANTISSA_DIGITS == 0;
            let slowly = || exactly(mode, |round| Double::from_i128_r(value, round));
            result(mode, if fits { value as i64 as f64 } else { slowly() }).into()
        }
        (false, false) if mode.saturate => one(to.saturate(mode.source.integer(a))),
        (false, false) => one(to.integer(mode.source.integer(a) as u64)),
    }
}

pub(super) fn round_to_whole(mode: &Mode, [a, ..]: [u64; 4]) -> u128 {
    result(mode, whole(source(mode, a), mode.round)).into()
}

fn holds(mode: &Mode, a: u64, b: u64) -> bool {
    let ty = mode.source;
    mode.condition.holds(match ty.is_real() {
        true => source(mode, a).partial_cmp(&source(mode, b)),
        false => Some(ty.integer(a).cmp(&ty.integer(b))),
    })
}

/// `setp`. The second result is the opposite, or that of the upper halves.
pub(super) fn compare(mode: &Mode, [a, b, c, _]: [u64; 4]) -> u128 {
    let first = holds(mode, a, b);
    let second = if mode.source.paired { holds(mode, a >> 16, b >> 16) } else { !first };
    let [first, second] = [first, second].map(|outcome| (mode.join)(outcome, bool::read(c) != mode.negated));
    two(first.into(), second.into())
}

/// `set`: one for true if the result is real, and otherwise all ones.
pub(super) fn compare_to_number(mode: &Mode, sources: [u64; 4]) -> u128 {
    let outcomes = compare(mode, sources);
    let truth = if mode.result.is_real() { encode(mode.result, 1.0, NEAREST) } else { u64::MAX };
    let [first, second] = [outcomes as u64, (outcomes >> 64) as u64].map(|outcome| outcome * truth);
    (if mode.source.paired { second << 16 | first & 0xffff } else { first }).into()
}
