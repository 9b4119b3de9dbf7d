//! The ALU instructions: for each, its number, name, operands, kind of work and meaning.
//!
//! Arithmetic flushes denormals and rounds to nearest. Reciprocals, roots and the like are computed as exactly as
//! `libm` allows, where the hardware approximates.

use std::f64::consts::TAU;

use crate::activity::Operation::{self, *};
use crate::atomic::Atomic;
use crate::float::{Float, Round, from_half, to_half};
use crate::lanes::{Lanes, each_lane};

/// Added to the numbers of instructions with three sources, and of those on local memory.
pub(super) const THREE_SOURCES: usize = 0x1000;
pub(super) const LOCAL: usize = 0x2000;
const LOW_24: u32 = (1 << 24) - 1;

pub(super) type Compute = fn(&mut Lanes<u32>, [&Lanes<u32>; 3]);

#[derive(Debug)]
pub(super) struct Opcode {
    number: usize,
    pub(super) name: &'static str,
    pub(super) sources: usize,
    pub(super) operation: Operation,
    pub(super) effect: Effect,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Effect {
    Compute(Compute),
    /// Only the transcendental ALU can compute it.
    Transcendental(Compute),
    /// Sets the address register.
    Address,
    Barrier,
    /// Reads so many bytes of local memory into the queue, with or without their sign.
    Read(u32, bool),
    Write(u32),
    /// With `true`, the old value goes into the queue.
    Update(Atomic, bool),
}

pub(super) fn find(number: usize) -> Option<&'static Opcode> {
    [TWO_SOURCE_OPCODES, THREE_SOURCE_OPCODES, OTHER_OPCODES]
        .into_iter()
        .flatten()
        .find(|row| row.number == number)
}

/// How a lane's bits become an operand, and a result becomes bits.
trait Word: Copy {
    fn read(bits: u32) -> Self;
    fn written(self) -> u32;
}

impl Word for u32 {
    #[inline(always)]
    fn read(bits: u32) -> u32 {
        bits
    }
    #[inline(always)]
    fn written(self) -> u32 {
        self
    }
}

impl Word for i32 {
    #[inline(always)]
    fn read(bits: u32) -> i32 {
        bits as i32
    }
    #[inline(always)]
    fn written(self) -> u32 {
        self as u32
    }
}

impl Word for f32 {
    #[inline(always)]
    fn read(bits: u32) -> f32 {
        f32::from_bits(bits).flushed()
    }
    #[inline(always)]
    fn written(self) -> u32 {
        if self.is_nan() { <f32 as Float>::NAN } else { self.flushed() }.to_bits()
    }
}

impl Word for bool {
    #[inline(always)]
    fn read(bits: u32) -> bool {
        bits != 0
    }
    #[inline(always)]
    fn written(self) -> u32 {
        if self { u32::MAX } else { 0 }
    }
}

/// Rows of `number NAME Operation Effect |sources| meaning;`.
macro_rules! opcodes {
    ($base:expr; $($number:literal $name:ident $operation:ident $effect:ident
        |$($source:ident: $type:ty),*| $meaning:expr;)*) => {
        &[$(Opcode {
            number: $base + $number,
            name: stringify!($name),
            sources: [$(stringify!($source)),*].len(),
            operation: $operation,
            effect: Effect::$effect(|results, [$($source,)* ..]| {
                each_lane(results, move |lane| {
                    $(let $source = <$type>::read($source[lane]);)*
                    Word::written($meaning)
                })
            }),
        }),*]
    };
}

const TWO_SOURCE_OPCODES: &[Opcode] = opcodes! { 0;
    0x00 ADD FloatAdd Compute |a: f32, b: f32| a + b;
    0x01 MUL FloatMultiply Compute |a: f32, b: f32| legacy_product(a, b);
    0x02 MUL_IEEE FloatMultiply Compute |a: f32, b: f32| a * b;
    0x03 MAX FloatAdd Compute |a: f32, b: f32| if a >= b { a } else { b };
    0x04 MIN FloatAdd Compute |a: f32, b: f32| if a < b { a } else { b };
    0x05 MAX_DX10 FloatAdd Compute |a: f32, b: f32| a.greatest(b);
    0x06 MIN_DX10 FloatAdd Compute |a: f32, b: f32| a.least(b);
    0x08 SETE FloatAdd Compute |a: f32, b: f32| f32::from(a == b);
    0x09 SETGT FloatAdd Compute |a: f32, b: f32| f32::from(a > b);
    0x0a SETGE FloatAdd Compute |a: f32, b: f32| f32::from(a >= b);
    0x0b SETNE FloatAdd Compute |a: f32, b: f32| f32::from(a != b);
    0x0c SETE_DX10 FloatAdd Compute |a: f32, b: f32| a == b;
    0x0d SETGT_DX10 FloatAdd Compute |a: f32, b: f32| a > b;
    0x0e SETGE_DX10 FloatAdd Compute |a: f32, b: f32| a >= b;
    0x0f SETNE_DX10 FloatAdd Compute |a: f32, b: f32| a != b;
    0x10 FRACT Convert Compute |a: f32| a - a.floor();
    0x11 TRUNC Convert Compute |a: f32| a.trunc();
    0x12 CEIL Convert Compute |a: f32| a.ceil();
    0x13 RNDNE Convert Compute |a: f32| a.round_ties_even();
    0x14 FLOOR Convert Compute |a: f32| a.floor();
    0x15 ASHR Logic Compute |a: i32, b: u32| a.wrapping_shr(b);
    0x16 LSHR Logic Compute |a: u32, b: u32| a.wrapping_shr(b);
    0x17 LSHL Logic Compute |a: u32, b: u32| a.wrapping_shl(b);
    0x19 MOV Move Compute |a: u32| a;
    0x1e PRED_SETGT_UINT IntegerAdd Compute |a: u32, b: u32| predicate(a > b);
    0x1f PRED_SETGE_UINT IntegerAdd Compute |a: u32, b: u32| predicate(a >= b);
    0x20 PRED_SETE FloatAdd Compute |a: f32, b: f32| predicate(a == b);
    0x21 PRED_SETGT FloatAdd Compute |a: f32, b: f32| predicate(a > b);
    0x22 PRED_SETGE FloatAdd Compute |a: f32, b: f32| predicate(a >= b);
    0x23 PRED_SETNE FloatAdd Compute |a: f32, b: f32| predicate(a != b);
    0x30 AND_INT Logic Compute |a: u32, b: u32| a & b;
    0x31 OR_INT Logic Compute |a: u32, b: u32| a | b;
    0x32 XOR_INT Logic Compute |a: u32, b: u32| a ^ b;
    0x33 NOT_INT Logic Compute |a: u32| !a;
    0x34 ADD_INT IntegerAdd Compute |a: u32, b: u32| a.wrapping_add(b);
    0x35 SUB_INT IntegerAdd Compute |a: u32, b: u32| a.wrapping_sub(b);
    0x36 MAX_INT IntegerAdd Compute |a: i32, b: i32| a.max(b);
    0x37 MIN_INT IntegerAdd Compute |a: i32, b: i32| a.min(b);
    0x38 MAX_UINT IntegerAdd Compute |a: u32, b: u32| a.max(b);
    0x39 MIN_UINT IntegerAdd Compute |a: u32, b: u32| a.min(b);
    0x3a SETE_INT IntegerAdd Compute |a: i32, b: i32| a == b;
    0x3b SETGT_INT IntegerAdd Compute |a: i32, b: i32| a > b;
    0x3c SETGE_INT IntegerAdd Compute |a: i32, b: i32| a >= b;
    0x3d SETNE_INT IntegerAdd Compute |a: i32, b: i32| a != b;
    0x3e SETGT_UINT IntegerAdd Compute |a: u32, b: u32| a > b;
    0x3f SETGE_UINT IntegerAdd Compute |a: u32, b: u32| a >= b;
    0x42 PRED_SETE_INT IntegerAdd Compute |a: i32, b: i32| predicate(a == b);
    0x43 PRED_SETGT_INT IntegerAdd Compute |a: i32, b: i32| predicate(a > b);
    0x44 PRED_SETGE_INT IntegerAdd Compute |a: i32, b: i32| predicate(a >= b);
    0x45 PRED_SETNE_INT IntegerAdd Compute |a: i32, b: i32| predicate(a != b);
    0x50 FLT_TO_INT Convert Compute |a: f32| a as i32;
    0x51 BFREV_INT Logic Compute |a: u32| a.reverse_bits();
    0x52 ADDC_UINT IntegerAdd Compute |a: u32, b: u32| u32::from(a.wrapping_add(b) < a);
    0x53 SUBB_UINT IntegerAdd Compute |a: u32, b: u32| u32::from(a < b);
    0x81 EXP_IEEE Exponential Transcendental |a: f32| libm::exp2f(a);
    0x82 LOG_CLAMPED Logarithm Transcendental |a: f32| finite(libm::log2f(a));
    0x83 LOG_IEEE Logarithm Transcendental |a: f32| libm::log2f(a);
    0x84 RECIP_CLAMPED FloatDivide Transcendental |a: f32| finite(1.0 / a);
    0x86 RECIP_IEEE FloatDivide Transcendental |a: f32| 1.0 / a;
    0x87 RECIPSQRT_CLAMPED SquareRoot Transcendental |a: f32| finite(reciprocal_root(a));
    0x89 RECIPSQRT_IEEE SquareRoot Transcendental |a: f32| reciprocal_root(a);
    0x8a SQRT_IEEE SquareRoot Transcendental |a: f32| a.sqrt();
    0x8d SIN Sine Transcendental |turns: f32| libm::sin(TAU * f64::from(turns)) as f32;
    0x8e COS Sine Transcendental |turns: f32| libm::cos(TAU * f64::from(turns)) as f32;
    0x8f MULLO_INT Multiply32 Transcendental |a: u32, b: u32| a.wrapping_mul(b);
    0x90 MULHI_INT Multiply32 Transcendental |a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as i32;
    0x91 MULLO_UINT Multiply32 Transcendental |a: u32, b: u32| a.wrapping_mul(b);
    0x92 MULHI Multiply32 Transcendental |a: u32, b: u32| high_product(a, b);
    0x94 RECIP_UINT FloatDivide Transcendental |a: u32| (2f64.powi(32) / f64::from(a)) as u32;
    0x9a FLT_TO_UINT Convert Transcendental |a: f32| a as u32;
    0x9b INT_TO_FLT Convert Transcendental |a: i32| a as f32;
    0x9c UINT_TO_FLT Convert Transcendental |a: u32| a as f32;
    0xa0 BFM_INT Logic Compute |width: u32, first: u32| (1u32.wrapping_shl(width) - 1).wrapping_shl(first);
    0xa2 FLT32_TO_FLT16 Convert Compute |a: f32| to_half((a,), Round::NearestTiesToEven);
    0xa3 FLT16_TO_FLT32 Convert Compute |a: u32| from_half(a);
    0xaa BCNT_INT Logic Compute |a: u32| a.count_ones();
    0xab FFBH_UINT Logic Compute |a: u32| if a == 0 { u32::MAX } else { a.leading_zeros() };
    0xac FFBL_INT Logic Compute |a: u32| if a == 0 { u32::MAX } else { a.trailing_zeros() };
    0xb2 MULHI_UINT24 Multiply24 Compute |a: u32, b: u32| high_product(a & LOW_24, b & LOW_24);
    0xb5 MUL_UINT24 Multiply24 Compute |a: u32, b: u32| (a & LOW_24).wrapping_mul(b & LOW_24);
};

const THREE_SOURCE_OPCODES: &[Opcode] = opcodes! { THREE_SOURCES;
    0x04 BFE_UINT Logic Compute |a: u32, first: u32, width: u32| bit_field(a.into(), first, width) as u32;
    0x05 BFE_INT Logic Compute |a: i32, first: u32, width: u32| signed_bit_field(a, first, width);
    0x06 BFI_INT Logic Compute |mask: u32, a: u32, b: u32| a & mask | b & !mask;
    0x07 FMA FloatMultiplyAdd Compute |a: f32, b: f32, c: f32| a.mul_add(b, c);
    0x0c BIT_ALIGN_INT Logic Compute |a: u32, b: u32, c: u32| (a << 1).wrapping_shl(!c) | b.wrapping_shr(c);
    0x10 MULADD_UINT24 Multiply24 Compute |a: u32, b: u32, c: u32|
        (a & LOW_24).wrapping_mul(b & LOW_24).wrapping_add(c);
    0x14 MULADD FloatMultiplyAdd Compute |a: f32, b: f32, c: f32| legacy_product(a, b).flushed() + c;
    0x18 MULADD_IEEE FloatMultiplyAdd Compute |a: f32, b: f32, c: f32| (a * b).flushed() + c;
    0x19 CNDE Move Compute |a: f32, b: u32, c: u32| if a == 0.0 { b } else { c };
    0x1a CNDGT Move Compute |a: f32, b: u32, c: u32| if a > 0.0 { b } else { c };
    0x1b CNDGE Move Compute |a: f32, b: u32, c: u32| if a >= 0.0 { b } else { c };
    0x1c CNDE_INT Move Compute |a: i32, b: u32, c: u32| if a == 0 { b } else { c };
    0x1d CNDGT_INT Move Compute |a: i32, b: u32, c: u32| if a > 0 { b } else { c };
    0x1e CNDGE_INT Move Compute |a: i32, b: u32, c: u32| if a >= 0 { b } else { c };
};

/// Those that compute nothing. The ones on local memory take an address first.
const OTHER_OPCODES: &[Opcode] = &[
    Opcode { number: 0x54, name: "GROUP_BARRIER", sources: 0, operation: Barrier, effect: Effect::Barrier },
    Opcode { number: 0xcc, name: "MOVA_INT", sources: 1, operation: Move, effect: Effect::Address },
    update(0x00, "LDS_ADD", Atomic::Add),
    update(0x01, "LDS_SUB", Atomic::Subtract),
    update(0x05, "LDS_MIN_INT", Atomic::SignedMin),
    update(0x06, "LDS_MAX_INT", Atomic::SignedMax),
    update(0x07, "LDS_MIN_UINT", Atomic::UnsignedMin),
    update(0x08, "LDS_MAX_UINT", Atomic::UnsignedMax),
    update(0x09, "LDS_AND", Atomic::And),
    update(0x0a, "LDS_OR", Atomic::Or),
    update(0x0b, "LDS_XOR", Atomic::Xor),
    write(0x0d, "LDS_WRITE", 4),
    update(0x10, "LDS_CMPST", Atomic::CompareSwap),
    write(0x12, "LDS_BYTE_WRITE", 1),
    write(0x13, "LDS_SHORT_WRITE", 2),
    update(0x20, "LDS_ADD_RET", Atomic::Add),
    update(0x21, "LDS_SUB_RET", Atomic::Subtract),
    update(0x25, "LDS_MIN_INT_RET", Atomic::SignedMin),
    update(0x26, "LDS_MAX_INT_RET", Atomic::SignedMax),
    update(0x27, "LDS_MIN_UINT_RET", Atomic::UnsignedMin),
    update(0x28, "LDS_MAX_UINT_RET", Atomic::UnsignedMax),
    update(0x29, "LDS_AND_RET", Atomic::And),
    update(0x2a, "LDS_OR_RET", Atomic::Or),
    update(0x2b, "LDS_XOR_RET", Atomic::Xor),
    update(0x2d, "LDS_WRXCHG_RET", Atomic::Swap),
    update(0x30, "LDS_CMPST_RET", Atomic::CompareSwap),
    read(0x32, "LDS_READ_RET", 4, false),
    read(0x36, "LDS_BYTE_READ_RET", 1, true),
    read(0x37, "LDS_UBYTE_READ_RET", 1, false),
    read(0x38, "LDS_SHORT_READ_RET", 2, true),
    read(0x39, "LDS_USHORT_READ_RET", 2, false),
];

const fn read(number: usize, name: &'static str, bytes: u32, signed: bool) -> Opcode {
    Opcode {
        number: LOCAL + number,
        name,
        sources: 1,
        operation: LocalLoad,
        effect: Effect::Read(bytes, signed),
    }
}

const fn write(number: usize, name: &'static str, bytes: u32) -> Opcode {
    Opcode { number: LOCAL + number, name, sources: 2, operation: LocalStore, effect: Effect::Write(bytes) }
}

const fn update(number: usize, name: &'static str, atomic: Atomic) -> Opcode {
    const RETURNS: usize = 0x20;
    let sources = if matches!(atomic, Atomic::CompareSwap) { 3 } else { 2 };
    let effect = Effect::Update(atomic, number & RETURNS != 0);
    Opcode { number: LOCAL + number, name, sources, operation: LocalAtomic, effect }
}

/// A predicate's result is zero where it holds.
#[inline(always)]
fn predicate(holds: bool) -> f32 {
    f32::from(!holds)
}

/// Zero times anything is zero.
#[inline(always)]
fn legacy_product(a: f32, b: f32) -> f32 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

#[inline(always)]
fn finite(value: f32) -> f32 {
    value.clamp(f32::MIN, f32::MAX)
}

#[inline(always)]
fn reciprocal_root(value: f32) -> f32 {
    (1.0 / f64::from(value).sqrt()) as f32
}

#[inline(always)]
fn high_product(a: u32, b: u32) -> u32 {
    ((u64::from(a) * u64::from(b)) >> 32) as u32
}

#[inline(always)]
fn bit_field(value: i64, first: u32, width: u32) -> i64 {
    value >> (first % 32) & ((1 << (width % 32)) - 1)
}

#[inline(always)]
fn signed_bit_field(value: i32, first: u32, width: u32) -> i32 {
    let unused = width.wrapping_neg();
    (bit_field(value.into(), first, width) as i32).wrapping_shl(unused).wrapping_shr(unused)
}
