//! The longer formulas of the opcode tables.

use std::f64::consts::TAU;

use crate::float::{self, Float, Round};

/// `width` ones.
#[inline]
pub(super) fn ones(width: u32) -> u64 {
    1u64.unbounded_shl(width).wrapping_sub(1)
}

/// `s_bfe`: the control word has the first bit in its low half, and the width in its high half.
pub(super) fn unsigned_field(value: u64, control: u32, size: u32) -> u64 {
    value >> (control % size) & ones(control >> 16 & 0x7f)
}

pub(super) fn signed_field(value: i64, control: u32, size: u32) -> i64 {
    let spare = 64u32.saturating_sub(control >> 16 & 0x7f);
    (value >> (control % size)).unbounded_shl(spare).unbounded_shr(spare)
}

/// A count of leading or trailing zeros as the hardware gives it: all ones if there are only zeros.
#[inline]
pub(super) fn found(zeros: u32, size: u32) -> u32 {
    if zeros == size { u32::MAX } else { zeros }
}

/// A bit for each group of four bits that is not zero.
pub(super) fn quad_mask(mask: u64) -> u64 {
    (0..16).map(|quad| u64::from(mask >> (4 * quad) & 15 != 0) << quad).sum()
}

/// Fills each group of four bits that is not zero.
pub(super) fn whole_quads(mask: u64) -> u64 {
    ((mask | mask >> 1 | mask >> 2 | mask >> 3) & 0x1111_1111_1111_1111) * 15
}

#[inline]
pub(super) fn signed24(value: i32) -> i32 {
    value << 8 >> 8
}

#[inline]
pub(super) fn unsigned24(value: u32) -> u32 {
    value & 0xff_ffff
}

/// The upper half of the product.
#[inline]
pub(super) fn signed_high(a: i32, b: i32) -> i32 {
    ((i64::from(a) * i64::from(b)) >> 32) as i32
}

#[inline]
pub(super) fn unsigned_high(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> 32) as u32
}

/// Whether `a - b - borrow` is below zero, in a form that vectorises.
#[inline]
pub(super) fn borrows(a: u32, b: u32, borrow: u32) -> bool {
    (a < b) | (a == b) & (borrow != 0)
}

#[inline]
pub(super) fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

#[inline]
pub(super) fn pack(low: u16, high: u16) -> u32 {
    u32::from(high) << 16 | u32::from(low)
}

pub(super) fn saturated16(value: i32) -> u16 {
    value.clamp(i16::MIN.into(), i16::MAX.into()) as u16
}

/// Maps -1 to 1 onto a signed 16-bit number.
pub(super) fn signed_normalised(value: f32) -> u16 {
    (value.clamp(-1.0, 1.0) * 32767.0).round_ties_even() as i16 as u16
}

pub(super) fn unsigned_normalised(value: f32) -> u16 {
    (value * 65535.0).round_ties_even() as u16
}

pub(super) fn with_byte(word: u32, index: u32, value: f32) -> u32 {
    let mut bytes = word.to_le_bytes();
    bytes[index as usize % 4] = value.round_ties_even() as u8;
    u32::from_le_bytes(bytes)
}

/// The bytes' means, each rounded up if its byte of `round` is odd.
pub(super) fn byte_means(a: u32, b: u32, round: u32) -> u32 {
    [0, 8, 16, 24].iter().map(|at| (((a >> at & 255) + (b >> at & 255) + (round >> at & 1)) / 2) << at).sum()
}

/// The sum of the bytes' absolute differences. If `masked`, zero bytes of `b` are left out.
pub(super) fn byte_distance(a: u32, b: u32, masked: bool) -> u32 {
    let pairs = a.to_le_bytes().into_iter().zip(b.to_le_bytes());
    pairs.filter(|&(_, b)| !masked || b != 0).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

/// The distances of `b` from four overlapping words of `a`, added to the four 16-bit `sums`.
pub(super) fn four_byte_distances(a: u64, b: u32, sums: u64, masked: bool) -> u64 {
    let sum = |at: u32| {
        ((sums >> (16 * at)) as u16).wrapping_add(byte_distance((a >> (8 * at)) as u32, b, masked) as u16)
    };
    (0..4).map(|at| u64::from(sum(at)) << (16 * at)).sum()
}

/// `v_mad_f32` rounds twice, and knows no denormals in any mode.
#[inline]
pub(super) fn mad(a: f32, b: f32, c: f32) -> f32 {
    ((a.flushed() * b.flushed()).flushed() + c.flushed()).flushed()
}

pub(super) fn directed_mad((a, b, c): (f32, f32, f32), round: Round) -> f32 {
    let product = float::multiply((a.flushed(), b.flushed()), round).flushed();
    float::add((product, c.flushed()), round).flushed()
}

/// Direct3D 9's product, in which zero times anything is zero.
#[inline]
pub(super) fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

pub(super) fn directed_legacy_product((a, b): (f32, f32), round: Round) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { float::multiply((a, b), round) }
}

#[inline]
pub(super) fn legacy_mad(a: f32, b: f32, c: f32) -> f32 {
    mad(legacy_product(a.flushed(), b.flushed()), 1.0, c)
}

pub(super) fn directed_legacy_mad((a, b, c): (f32, f32, f32), round: Round) -> f32 {
    directed_mad((directed_legacy_product((a.flushed(), b.flushed()), round), 1.0, c), round)
}

pub(super) fn median(a: f32, b: f32, c: f32) -> f32 {
    if a.is_nan() || b.is_nan() || c.is_nan() {
        a.least(b).least(c)
    } else {
        a.least(b).greatest(a.greatest(b).least(c))
    }
}

/// The `_clamp` opcodes give the largest number for infinity.
#[inline]
pub(super) fn finite<F: Float>(value: F) -> F {
    if value.magnitude() == F::INFINITY { F::LARGEST.with_sign_of(value) } else { value }
}

/// The `_legacy` opcodes give zero for infinity.
#[inline]
pub(super) fn zero_if_infinite(value: f32) -> f32 {
    if value.is_infinite() { 0f32.copysign(value) } else { value }
}

#[inline]
pub(super) fn reciprocal_root(value: f32) -> f32 {
    (1.0 / f64::from(value).sqrt()) as f32
}

/// The angle of so many turns, from -π to π. The hardware takes more than 256 turns for none.
pub(super) fn radians(turns: f32) -> f64 {
    let turns = if turns.is_finite() && turns.abs() > 256.0 { 0.0 } else { f64::from(turns) };
    if turns == 0.0 { turns } else { (turns - turns.round_ties_even()) * TAU }
}

/// Splits a number as C's `frexp` does. Infinities and NaNs stay whole.
pub(super) fn split(value: f64) -> (f64, i32) {
    if value.is_finite() { libm::frexp(value) } else { (value, 0) }
}

/// The face of a cube map that a direction points at.
pub(super) struct CubeFace {
    pub(super) id: f32,
    pub(super) s: f32,
    pub(super) t: f32,
    pub(super) major: f32,
}

pub(super) fn cube_face(x: f32, y: f32, z: f32) -> CubeFace {
    let mirrored = |value: f32, by: f32| if by < 0.0 { -value } else { value };
    let (positive_id, s, t, major) = if z.abs() >= x.abs() && z.abs() >= y.abs() {
        (4.0, mirrored(x, z), -y, z)
    } else if y.abs() >= x.abs() {
        (2.0, x, mirrored(z, y), y)
    } else {
        (0.0, mirrored(-z, x), -y, x)
    };
    CubeFace { id: positive_id + f32::from(major < 0.0), s, t, major }
}

/// The first 1216 bits of 2/π, worked out by Machin's formula.
#[rustfmt::skip]
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561, 0xb7246e3a424dd2e0,
    0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4,
    0x9c845f8bbdf9283b, 0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
];

/// `v_trig_preop_f64`: 53 bits of 2/π, past those that would only add whole turns to `angle` times it.
pub(super) fn two_over_pi_segment(angle: f64, segment: u32) -> f64 {
    const FIRST_WITH_WHOLE_TURNS: i32 = 1077;
    /// From this exponent up the segment would be denormal, so it is scaled, and the caller scales the angle back.
    const FIRST_SCALED: i32 = 1968;
    let skipped = (segment % 32) as i32 * 53 + (angle.exponent() - FIRST_WITH_WHOLE_TURNS).max(0);
    let word = |index: i32| u128::from(TWO_OVER_PI.get(index as usize).copied().unwrap_or(0));
    let window = (word(skipped / 64) << 64 | word(skipped / 64 + 1)) << (skipped % 64);
    let boost = if angle.exponent() >= FIRST_SCALED { 128 } else { 0 };
    ((window >> (128 - 53)) as u64 as f64).times_two_to(boost - 53 - skipped)
}
