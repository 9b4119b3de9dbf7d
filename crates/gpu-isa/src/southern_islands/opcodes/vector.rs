//! VOP2, VOP1 and VOP3: vector arithmetic.
//!
//! Reciprocals, roots and transcendentals are as exact as `libm`'s, where the hardware may be an ulp off.

use super::super::arithmetic::*;
use super::super::division;
use super::super::opcode::{Format, Opcode, Type};
use super::super::vector_unit::{self as unit, Bit, Half, Lane, Output};
use crate::activity::{Operation, Rate};
use crate::float::{self, Float, Round};
use crate::lanes::{Spare, lanes_where};

pub(super) const TABLES: &[&[Opcode]] = &[VOP2, VOP1, VOP3, ACROSS_LANES];

const NEAREST: Round = Round::NearestTiesToEven;

/// Opcodes whose result is a formula for each lane. After it may come a formula for the lane's `flag`, or the
/// function that takes its place under `directed` rounding.
macro_rules! formulas {
    ($format:ident |$lane:ident|
     $($number:literal $name:ident $operation:ident $rate:ident
       ($($source:ident: $kind:ident $(@ $origin:ident)?),*) -> $result:ident
       = $formula:expr $(, flag = $flag:expr)? $(, directed = $directed:path)?;)*) => {
        &[$(Opcode {
            format: Format::$format,
            number: $number,
            name: stringify!($name),
            operation: Operation::$operation,
            rate: Rate::$rate,
            sources: &[$((<$kind as Lane>::TYPE, origin!($($origin)?))),*],
            result: <$result as Lane>::TYPE,
            flags: !stringify!($($flag)?).is_empty(),
            #[allow(unused_variables)]
            execute: |state, instruction, _| {
                let [$($source,)* ..] = [0, 1, 2, 3];
                $(let mut spare = Spare::new();
                let $source = <$kind as Lane>::read(state, instruction, $source, &mut spare);)*
                let sources = move |lane: usize| ($($source[lane],)*);
                let flag = move |lane: usize| {
                    let ($($source,)*) = sources(lane);
                    $($flag)?
                };
                $(let (flags, _) = (lanes_where(flag), stringify!($flag));)?
                let mut spare = Spare::new();
                let values = match state.mode.directed_rounding(<$result as Lane>::TYPE) {
                    $(Some(round) => spare.fill(move |lane| $directed(sources(lane), round)),)?
                    _ => spare.fill(move |$lane| {
                        let ($($source,)*) = sources($lane);
                        $formula
                    }),
                };
                <$result as Output>::write(values, state, instruction);
                $(let _ = stringify!($flag);
                state.set_pair(instruction.flags.register(), flags & state.exec());)?
                Ok(())
            },
        }),*]
    };
}

const VOP2: &[Opcode] = formulas! { Vop2 |lane|
    0 v_cndmask_b32 Move Full (a: u32, b: u32, c: Bit) -> u32 = if c.0 == 0 { a } else { b };
    3 v_add_f32 FloatAdd Full (a: f32, b: f32) -> f32 = a + b, directed = float::add;
    4 v_sub_f32 FloatAdd Full (a: f32, b: f32) -> f32 = a - b, directed = float::subtract;
    5 v_subrev_f32 FloatAdd Full (a: f32, b: f32) -> f32 = b - a, directed = float::subtract_from;
    6 v_mac_legacy_f32 FloatMultiplyAdd Full (a: f32, b: f32, c: f32 @ Destination) -> f32
        = legacy_mad(a, b, c), directed = directed_legacy_mad;
    7 v_mul_legacy_f32 FloatMultiply Full (a: f32, b: f32) -> f32 = legacy_product(a, b), directed = directed_legacy_product;
    8 v_mul_f32 FloatMultiply Full (a: f32, b: f32) -> f32 = a * b, directed = float::multiply;
    9 v_mul_i32_i24 Multiply24 Full (a: i32, b: i32) -> i32 = signed24(a).wrapping_mul(signed24(b));
    10 v_mul_hi_i32_i24 Multiply24 Full (a: i32, b: i32) -> i32 = signed_high(signed24(a), signed24(b));
    11 v_mul_u32_u24 Multiply24 Full (a: u32, b: u32) -> u32 = unsigned24(a).wrapping_mul(unsigned24(b));
    12 v_mul_hi_u32_u24 Multiply24 Full (a: u32, b: u32) -> u32 = unsigned_high(unsigned24(a), unsigned24(b));
    13 v_min_legacy_f32 FloatAdd Full (a: f32, b: f32) -> f32 = if a < b { a } else { b };
    14 v_max_legacy_f32 FloatAdd Full (a: f32, b: f32) -> f32 = if a >= b { a } else { b };
    15 v_min_f32 FloatAdd Full (a: f32, b: f32) -> f32 = a.least(b);
    16 v_max_f32 FloatAdd Full (a: f32, b: f32) -> f32 = a.greatest(b);
    17 v_min_i32 IntegerAdd Full (a: i32, b: i32) -> i32 = a.min(b);
    18 v_max_i32 IntegerAdd Full (a: i32, b: i32) -> i32 = a.max(b);
    19 v_min_u32 IntegerAdd Full (a: u32, b: u32) -> u32 = a.min(b);
    20 v_max_u32 IntegerAdd Full (a: u32, b: u32) -> u32 = a.max(b);
    21 v_lshr_b32 Logic Full (a: u32, b: u32) -> u32 = a.wrapping_shr(b);
    22 v_lshrrev_b32 Logic Full (a: u32, b: u32) -> u32 = b.wrapping_shr(a);
    23 v_ashr_i32 Logic Full (a: i32, b: u32) -> i32 = a.wrapping_shr(b);
    24 v_ashrrev_i32 Logic Full (a: u32, b: i32) -> i32 = b.wrapping_shr(a);
    25 v_lshl_b32 Logic Full (a: u32, b: u32) -> u32 = a.wrapping_shl(b);
    26 v_lshlrev_b32 Logic Full (a: u32, b: u32) -> u32 = b.wrapping_shl(a);
    27 v_and_b32 Logic Full (a: u32, b: u32) -> u32 = a & b;
    28 v_or_b32 Logic Full (a: u32, b: u32) -> u32 = a | b;
    29 v_xor_b32 Logic Full (a: u32, b: u32) -> u32 = a ^ b;
    30 v_bfm_b32 Logic Full (a: u32, b: u32) -> u32 = (!u32::MAX.wrapping_shl(a)).wrapping_shl(b);
    31 v_mac_f32 FloatMultiplyAdd Full (a: f32, b: f32, c: f32 @ Destination) -> f32 = mad(a, b, c), directed = directed_mad;
    32 v_madmk_f32 FloatMultiplyAdd Full (a: f32, b: f32 @ Literal, c: f32) -> f32 = mad(a, b, c), directed = directed_mad;
    33 v_madak_f32 FloatMultiplyAdd Full (a: f32, b: f32, c: f32 @ Literal) -> f32 = mad(a, b, c), directed = directed_mad;
    34 v_bcnt_u32_b32 Logic Full (a: u32, b: u32) -> u32 = b.wrapping_add(a.count_ones());
    35 v_mbcnt_lo_u32_b32 Logic Full (a: u32, b: u32) -> u32 = b.wrapping_add((join(a, 0) & ones(lane as u32)).count_ones());
    36 v_mbcnt_hi_u32_b32 Logic Full (a: u32, b: u32) -> u32 = b.wrapping_add((join(0, a) & ones(lane as u32)).count_ones());
    37 v_add_i32 IntegerAdd Full (a: u32, b: u32) -> u32 = a.wrapping_add(b), flag = a > !b;
    38 v_sub_i32 IntegerAdd Full (a: u32, b: u32) -> u32 = a.wrapping_sub(b), flag = a < b;
    39 v_subrev_i32 IntegerAdd Full (a: u32, b: u32) -> u32 = b.wrapping_sub(a), flag = b < a;
    40 v_addc_u32 IntegerAdd Full (a: u32, b: u32, c: Bit) -> u32 = a.wrapping_add(b).wrapping_add(c.0), flag = borrows(!b, a, c.0);
    41 v_subb_u32 IntegerAdd Full (a: u32, b: u32, c: Bit) -> u32 = a.wrapping_sub(b).wrapping_sub(c.0), flag = borrows(a, b, c.0);
    42 v_subbrev_u32 IntegerAdd Full (a: u32, b: u32, c: Bit) -> u32 = b.wrapping_sub(a).wrapping_sub(c.0), flag = borrows(b, a, c.0);
    43 v_ldexp_f32 FloatMultiply Full (a: f32, b: i32) -> f32 = a.times_two_to(b), directed = float::scale;
    44 v_cvt_pkaccum_u8_f32 Convert Full (a: f32, b: u32, c: u32 @ Destination) -> u32 = with_byte(c, b, a);
    45 v_cvt_pknorm_i16_f32 Convert Full (a: f32, b: f32) -> u32 = pack(signed_normalised(a), signed_normalised(b));
    46 v_cvt_pknorm_u16_f32 Convert Full (a: f32, b: f32) -> u32 = pack(unsigned_normalised(a), unsigned_normalised(b));
    47 v_cvt_pkrtz_f16_f32 Convert Full (a: f32, b: f32) -> u32
        = float::to_half((a,), Round::TowardZero) | float::to_half((b,), Round::TowardZero) << 16;
    48 v_cvt_pk_u16_u32 Convert Full (a: u32, b: u32) -> u32 = pack(a.min(0xffff) as u16, b.min(0xffff) as u16);
    49 v_cvt_pk_i16_i32 Convert Full (a: i32, b: i32) -> u32 = pack(saturated16(a), saturated16(b));
};

const VOP1: &[Opcode] = formulas! { Vop1 |lane|
    1 v_mov_b32 Move Full (a: u32) -> u32 = a;
    3 v_cvt_i32_f64 Convert Double (a: f64) -> i32 = a as i32;
    4 v_cvt_f64_i32 Convert Double (a: i32) -> f64 = a.into();
    5 v_cvt_f32_i32 Convert Full (a: i32) -> f32 = a as f32, directed = float::to_single;
    6 v_cvt_f32_u32 Convert Full (a: u32) -> f32 = a as f32, directed = float::to_single;
    7 v_cvt_u32_f32 Convert Full (a: f32) -> u32 = a as u32;
    8 v_cvt_i32_f32 Convert Full (a: f32) -> i32 = a as i32;
    10 v_cvt_f16_f32 Convert Full (a: f32) -> u32 = float::to_half((a,), NEAREST), directed = float::to_half;
    11 v_cvt_f32_f16 Convert Full (a: Half) -> f32 = a.0;
    12 v_cvt_rpi_i32_f32 Convert Full (a: f32) -> i32 = (f64::from(a) + 0.5).floor() as i32;
    13 v_cvt_flr_i32_f32 Convert Full (a: f32) -> i32 = a.floor() as i32;
    14 v_cvt_off_f32_i4 Convert Full (a: i32) -> f32 = (a << 28 >> 28) as f32 / 16.0;
    15 v_cvt_f32_f64 Convert Double (a: f64) -> f32 = a as f32, directed = float::to_single;
    16 v_cvt_f64_f32 Convert Double (a: f32) -> f64 = a.into();
    17 v_cvt_f32_ubyte0 Convert Full (a: u32) -> f32 = (a as u8).into();
    18 v_cvt_f32_ubyte1 Convert Full (a: u32) -> f32 = ((a >> 8) as u8).into();
    19 v_cvt_f32_ubyte2 Convert Full (a: u32) -> f32 = ((a >> 16) as u8).into();
    20 v_cvt_f32_ubyte3 Convert Full (a: u32) -> f32 = ((a >> 24) as u8).into();
    21 v_cvt_u32_f64 Convert Double (a: f64) -> u32 = a as u32;
    22 v_cvt_f64_u32 Convert Double (a: u32) -> f64 = a.into();
    32 v_fract_f32 Convert Full (a: f32) -> f32 = (a - a.floor()).clamp(0.0, 1f32.next_down());
    33 v_trunc_f32 Convert Full (a: f32) -> f32 = a.trunc();
    34 v_ceil_f32 Convert Full (a: f32) -> f32 = a.ceil();
    35 v_rndne_f32 Convert Full (a: f32) -> f32 = a.round_ties_even();
    36 v_floor_f32 Convert Full (a: f32) -> f32 = a.floor();
    37 v_exp_f32 Exponential Quarter (a: f32) -> f32 = libm::exp2f(a);
    38 v_log_clamp_f32 Logarithm Quarter (a: f32) -> f32 = finite(libm::log2f(a));
    39 v_log_f32 Logarithm Quarter (a: f32) -> f32 = libm::log2f(a);
    40 v_rcp_clamp_f32 FloatDivide Quarter (a: f32) -> f32 = finite(1.0 / a);
    41 v_rcp_legacy_f32 FloatDivide Quarter (a: f32) -> f32 = zero_if_infinite(1.0 / a);
    42 v_rcp_f32 FloatDivide Quarter (a: f32) -> f32 = 1.0 / a;
    43 v_rcp_iflag_f32 FloatDivide Quarter (a: f32) -> f32 = 1.0 / a;
    44 v_rsq_clamp_f32 SquareRoot Quarter (a: f32) -> f32 = finite(reciprocal_root(a));
    45 v_rsq_legacy_f32 SquareRoot Quarter (a: f32) -> f32 = zero_if_infinite(reciprocal_root(a));
    46 v_rsq_f32 SquareRoot Quarter (a: f32) -> f32 = reciprocal_root(a);
    47 v_rcp_f64 DoubleDivide SlowDouble (a: f64) -> f64 = 1.0 / a;
    48 v_rcp_clamp_f64 DoubleDivide SlowDouble (a: f64) -> f64 = finite(1.0 / a);
    49 v_rsq_f64 SquareRoot SlowDouble (a: f64) -> f64 = 1.0 / a.sqrt();
    50 v_rsq_clamp_f64 SquareRoot SlowDouble (a: f64) -> f64 = finite(1.0 / a.sqrt());
    51 v_sqrt_f32 SquareRoot Quarter (a: f32) -> f32 = a.sqrt();
    52 v_sqrt_f64 SquareRoot SlowDouble (a: f64) -> f64 = a.sqrt();
    53 v_sin_f32 Sine Quarter (a: f32) -> f32 = libm::sin(radians(a)) as f32;
    54 v_cos_f32 Sine Quarter (a: f32) -> f32 = libm::cos(radians(a)) as f32;
    55 v_not_b32 Logic Full (a: u32) -> u32 = !a;
    56 v_bfrev_b32 Logic Full (a: u32) -> u32 = a.reverse_bits();
    57 v_ffbh_u32 Logic Full (a: u32) -> u32 = found(a.leading_zeros(), 32);
    58 v_ffbl_b32 Logic Full (a: u32) -> u32 = found(a.trailing_zeros(), 32);
    59 v_ffbh_i32 Logic Full (a: i32) -> u32 = found((a ^ a >> 31).leading_zeros(), 32);
    60 v_frexp_exp_i32_f64 Convert Double (a: f64) -> i32 = split(a).1;
    61 v_frexp_mant_f64 Convert Double (a: f64) -> f64 = split(a).0;
    62 v_fract_f64 Convert Double (a: f64) -> f64 = (a - a.floor()).clamp(0.0, 1f64.next_down());
    63 v_frexp_exp_i32_f32 Convert Full (a: f32) -> i32 = split(a.into()).1;
    64 v_frexp_mant_f32 Convert Full (a: f32) -> f32 = split(a.into()).0 as f32;
};

const VOP3: &[Opcode] = formulas! { Vop3 |lane|
    320 v_mad_legacy_f32 FloatMultiplyAdd Full (a: f32, b: f32, c: f32) -> f32 = legacy_mad(a, b, c), directed = directed_legacy_mad;
    321 v_mad_f32 FloatMultiplyAdd Full (a: f32, b: f32, c: f32) -> f32 = mad(a, b, c), directed = directed_mad;
    322 v_mad_i32_i24 Multiply24 Full (a: i32, b: i32, c: i32) -> i32 = signed24(a).wrapping_mul(signed24(b)).wrapping_add(c);
    323 v_mad_u32_u24 Multiply24 Full (a: u32, b: u32, c: u32) -> u32 = unsigned24(a).wrapping_mul(unsigned24(b)).wrapping_add(c);
    324 v_cubeid_f32 FloatAdd Full (x: f32, y: f32, z: f32) -> f32 = cube_face(x, y, z).id;
    325 v_cubesc_f32 FloatAdd Full (x: f32, y: f32, z: f32) -> f32 = cube_face(x, y, z).s;
    326 v_cubetc_f32 FloatAdd Full (x: f32, y: f32, z: f32) -> f32 = cube_face(x, y, z).t;
    327 v_cubema_f32 FloatAdd Full (x: f32, y: f32, z: f32) -> f32 = 2.0 * cube_face(x, y, z).major;
    328 v_bfe_u32 Logic Full (a: u32, first: u32, width: u32) -> u32 = a.wrapping_shr(first) & !u32::MAX.wrapping_shl(width);
    329 v_bfe_i32 Logic Full (a: i32, first: u32, width: u32) -> i32
        = a.wrapping_shr(first).unbounded_shl(32 - width % 32).unbounded_shr(32 - width % 32);
    330 v_bfi_b32 Logic Full (mask: u32, b: u32, c: u32) -> u32 = mask & b | !mask & c;
    331 v_fma_f32 FloatMultiplyAdd Full (a: f32, b: f32, c: f32) -> f32 = a.mul_add(b, c), directed = float::fused;
    332 v_fma_f64 DoubleMultiplyAdd SlowDouble (a: f64, b: f64, c: f64) -> f64 = a.mul_add(b, c), directed = float::fused;
    333 v_lerp_u8 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32 = byte_means(a, b, c);
    334 v_alignbit_b32 Logic Full (a: u32, b: u32, c: u32) -> u32 = (join(b, a) >> (c % 32)) as u32;
    335 v_alignbyte_b32 Logic Full (a: u32, b: u32, c: u32) -> u32 = (join(b, a) >> (c % 4 * 8)) as u32;
    336 v_mullit_f32 FloatMultiply Full (a: f32, b: f32, c: f32) -> f32 = if c > 0.0 { legacy_product(a, b) } else { f32::MIN };
    337 v_min3_f32 FloatAdd Full (a: f32, b: f32, c: f32) -> f32 = a.least(b).least(c);
    338 v_min3_i32 IntegerAdd Full (a: i32, b: i32, c: i32) -> i32 = a.min(b).min(c);
    339 v_min3_u32 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32 = a.min(b).min(c);
    340 v_max3_f32 FloatAdd Full (a: f32, b: f32, c: f32) -> f32 = a.greatest(b).greatest(c);
    341 v_max3_i32 IntegerAdd Full (a: i32, b: i32, c: i32) -> i32 = a.max(b).max(c);
    342 v_max3_u32 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32 = a.max(b).max(c);
    343 v_med3_f32 FloatAdd Full (a: f32, b: f32, c: f32) -> f32 = median(a, b, c);
    344 v_med3_i32 IntegerAdd Full (a: i32, b: i32, c: i32) -> i32 = a.min(b).max(a.max(b).min(c));
    345 v_med3_u32 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32 = a.min(b).max(a.max(b).min(c));
    346 v_sad_u8 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32 = c.wrapping_add(byte_distance(a, b, false));
    347 v_sad_hi_u8 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32 = c.wrapping_add(byte_distance(a, b, false) << 16);
    348 v_sad_u16 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32
        = c.wrapping_add((a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16));
    349 v_sad_u32 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32 = c.wrapping_add(a.abs_diff(b));
    350 v_cvt_pk_u8_f32 Convert Full (a: f32, b: u32, c: u32) -> u32 = with_byte(c, b, a);
    351 v_div_fixup_f32 FloatAdd Quarter (a: f32, b: f32, c: f32) -> f32 = division::fix_up(a, b, c);
    352 v_div_fixup_f64 DoubleAdd Double (a: f64, b: f64, c: f64) -> f64 = division::fix_up(a, b, c);
    353 v_lshl_b64 Logic Double (a: u64, b: u32) -> u64 = a.wrapping_shl(b);
    354 v_lshr_b64 Logic Double (a: u64, b: u32) -> u64 = a.wrapping_shr(b);
    355 v_ashr_i64 Logic Double (a: i64, b: u32) -> i64 = a.wrapping_shr(b);
    356 v_add_f64 DoubleAdd Double (a: f64, b: f64) -> f64 = a + b, directed = float::add;
    357 v_mul_f64 DoubleMultiply SlowDouble (a: f64, b: f64) -> f64 = a * b, directed = float::multiply;
    358 v_min_f64 DoubleAdd Double (a: f64, b: f64) -> f64 = a.least(b);
    359 v_max_f64 DoubleAdd Double (a: f64, b: f64) -> f64 = a.greatest(b);
    360 v_ldexp_f64 DoubleMultiply Double (a: f64, b: i32) -> f64 = a.times_two_to(b), directed = float::scale;
    361 v_mul_lo_u32 Multiply32 Quarter (a: u32, b: u32) -> u32 = a.wrapping_mul(b);
    362 v_mul_hi_u32 Multiply32 Quarter (a: u32, b: u32) -> u32 = unsigned_high(a, b);
    363 v_mul_lo_i32 Multiply32 Quarter (a: i32, b: i32) -> i32 = a.wrapping_mul(b);
    364 v_mul_hi_i32 Multiply32 Quarter (a: i32, b: i32) -> i32 = signed_high(a, b);
    365 v_div_scale_f32 FloatAdd Quarter (a: f32, b: f32, c: f32) -> f32 = division::scale(a, b, c).0, flag = division::scale(a, b, c).1;
    366 v_div_scale_f64 DoubleAdd Double (a: f64, b: f64, c: f64) -> f64 = division::scale(a, b, c).0, flag = division::scale(a, b, c).1;
    367 v_div_fmas_f32 FloatMultiplyAdd Quarter (a: f32, b: f32, c: f32, scaled: Bit @ Vcc) -> f32
        = if scaled.0 == 0 { a.mul_add(b, c) } else { division::last_step((a, b, c, scaled), NEAREST) }, directed = division::last_step;
    368 v_div_fmas_f64 DoubleMultiplyAdd SlowDouble (a: f64, b: f64, c: f64, scaled: Bit @ Vcc) -> f64
        = if scaled.0 == 0 { a.mul_add(b, c) } else { division::last_step((a, b, c, scaled), NEAREST) }, directed = division::last_step;
    369 v_msad_u8 IntegerAdd Full (a: u32, b: u32, c: u32) -> u32 = c.wrapping_add(byte_distance(a, b, true));
    370 v_qsad_pk_u16_u8 IntegerAdd Quarter (a: u64, b: u32, c: u64) -> u64 = four_byte_distances(a, b, c, false);
    371 v_mqsad_pk_u16_u8 IntegerAdd Quarter (a: u64, b: u32, c: u64) -> u64 = four_byte_distances(a, b, c, true);
    372 v_trig_preop_f64 DoubleMultiply SlowDouble (a: f64, b: u32) -> f64 = two_over_pi_segment(a, b);
};

/// Opcodes that choose lanes or registers as they run, and two that do nothing.
const ACROSS_LANES: &[Opcode] = opcodes! { |state, it, around|
    Vop2 1 v_readlane_b32 Move (B32, Uniform) -> Uniform = unit::read_lane(state, it, state.word(it, 1));
    Vop2 2 v_writelane_b32 Move (B32, Uniform) -> B32 = unit::write_lane(state, it);
    Vop1 0 v_nop Move () -> Nothing = ();
    Vop1 2 v_readfirstlane_b32 Move (B32) -> Uniform = unit::read_lane(state, it, state.exec().trailing_zeros());
    Vop1 65 v_clrexcp Move () -> Nothing = ();
    Vop1 66 v_movreld_b32 Move (B32) -> B32 = unit::move_relative(state, it, 0, state.m0())?;
    Vop1 67 v_movrels_b32 Move (B32) -> B32 = unit::move_relative(state, it, state.m0(), 0)?;
    Vop1 68 v_movrelsd_b32 Move (B32) -> B32 = unit::move_relative(state, it, state.m0(), state.m0())?;
};
