//! Packed integer arithmetic, logic, comparisons and shifts.

use iced_x86::Mnemonic::{self, *};

use super::lanes::{Lane, Xmm, ZERO, build, half, split};
use super::operands::{Form, is, with_sources};
use super::shuffle::{evens, odds};
use crate::cpu::{Cpu, Step};
use crate::flags::{CF, Flags, ZF};
use crate::op::{Handler, Op};

/// Shifts every lane by `count`, which may exceed the lane's width.
macro_rules! shift_all {
    ($lane:ty, |$x:ident, $count:ident| $body:expr) => {
        handler!(shift, |data, $count| build::<$lane, 16>(|i| {
            let $x = <$lane>::get(&data, i);
            $body
        }))
    };
}

/// Combines neighbouring lanes: those of a, then those of b.
macro_rules! pairs {
    ($lane:ty, $combine:ident) => {
        handler!(apart, |a, b| {
            let (even, odd) = (evens::<$lane>(*a, *b), odds::<$lane>(*a, *b));
            build(|i| <$lane>::get(&even, i).$combine(<$lane>::get(&odd, i)))
        })
    };
}

#[rustfmt::skip]
pub(super) fn handler(mnemonic: Mnemonic) -> Option<Handler> {
    Some(match mnemonic {
        Pand | Vpand | Andps | Vandps | Andpd | Vandpd       => each!(u32, |a, b| a & b),
        Pandn | Vpandn | Andnps | Vandnps | Andnpd | Vandnpd => each!(u32, |a, b| !a & b),
        Por | Vpor | Orps | Vorps | Orpd | Vorpd             => each!(u32, |a, b| a | b),
        Pxor | Vpxor | Xorps | Vxorps | Xorpd | Vxorpd       => each!(u32, |a, b| a ^ b),
        Ptest | Vptest => |cpu, op| test(cpu, op, u64::MAX),
        Vtestps        => |cpu, op| test(cpu, op, 1 << 63 | 1 << 31),
        Vtestpd        => |cpu, op| test(cpu, op, 1 << 63),

        Paddb | Vpaddb     => each!(u8, |a, b| a.wrapping_add(b)),
        Paddw | Vpaddw     => each!(u16, |a, b| a.wrapping_add(b)),
        Paddd | Vpaddd     => each!(u32, |a, b| a.wrapping_add(b)),
        Paddq | Vpaddq     => each!(u64, |a, b| a.wrapping_add(b)),
        Paddsb | Vpaddsb   => each!(i8, |a, b| a.saturating_add(b)),
        Paddsw | Vpaddsw   => each!(i16, |a, b| a.saturating_add(b)),
        Paddusb | Vpaddusb => each!(u8, |a, b| a.saturating_add(b)),
        Paddusw | Vpaddusw => each!(u16, |a, b| a.saturating_add(b)),
        Psubb | Vpsubb     => each!(u8, |a, b| a.wrapping_sub(b)),
        Psubw | Vpsubw     => each!(u16, |a, b| a.wrapping_sub(b)),
        Psubd | Vpsubd     => each!(u32, |a, b| a.wrapping_sub(b)),
        Psubq | Vpsubq     => each!(u64, |a, b| a.wrapping_sub(b)),
        Psubsb | Vpsubsb   => each!(i8, |a, b| a.saturating_sub(b)),
        Psubsw | Vpsubsw   => each!(i16, |a, b| a.saturating_sub(b)),
        Psubusb | Vpsubusb => each!(u8, |a, b| a.saturating_sub(b)),
        Psubusw | Vpsubusw => each!(u16, |a, b| a.saturating_sub(b)),
        Phaddw | Vphaddw   => pairs!(u16, wrapping_add),
        Phaddd | Vphaddd   => pairs!(u32, wrapping_add),
        Phaddsw | Vphaddsw => pairs!(i16, saturating_add),
        Phsubw | Vphsubw   => pairs!(u16, wrapping_sub),
        Phsubd | Vphsubd   => pairs!(u32, wrapping_sub),
        Phsubsw | Vphsubsw => pairs!(i16, saturating_sub),

        Pmullw | Vpmullw       => each!(u16, |a, b| a.wrapping_mul(b)),
        Pmulld | Vpmulld       => each!(u32, |a, b| a.wrapping_mul(b)),
        Pmulhw | Vpmulhw       => each!(i16, |a, b| ((i32::from(a) * i32::from(b)) >> 16) as i16),
        Pmulhuw | Vpmulhuw     => each!(u16, |a, b| ((u32::from(a) * u32::from(b)) >> 16) as u16),
        Pmulhrsw | Vpmulhrsw   => each!(i16, |a, b| ((i32::from(a) * i32::from(b) + 0x4000) >> 15) as i16),
        Pmuldq | Vpmuldq       => each!(i64, |a, b| i64::from(a as i32) * i64::from(b as i32)),
        Pmuludq | Vpmuludq     => each!(u64, |a, b| u64::from(a as u32) * u64::from(b as u32)),
        Pmaddwd | Vpmaddwd     => each!(i32, |a, b| multiply_add_words(a, b)),
        Pmaddubsw | Vpmaddubsw => each!(i16, |a, b| multiply_add_bytes(a, b)),

        Pavgb | Vpavgb   => each!(u8, |a, b| ((u16::from(a) + u16::from(b) + 1) >> 1) as u8),
        Pavgw | Vpavgw   => each!(u16, |a, b| ((u32::from(a) + u32::from(b) + 1) >> 1) as u16),
        Pabsb | Vpabsb   => each!(i8, |_, b| b.wrapping_abs()),
        Pabsw | Vpabsw   => each!(i16, |_, b| b.wrapping_abs()),
        Pabsd | Vpabsd   => each!(i32, |_, b| b.wrapping_abs()),
        Psignb | Vpsignb => each!(i8, |a, b| if b < 0 { a.wrapping_neg() } else if b > 0 { a } else { 0 }),
        Psignw | Vpsignw => each!(i16, |a, b| if b < 0 { a.wrapping_neg() } else if b > 0 { a } else { 0 }),
        Psignd | Vpsignd => each!(i32, |a, b| if b < 0 { a.wrapping_neg() } else if b > 0 { a } else { 0 }),
        Psadbw | Vpsadbw => halves!(|a, b| sum_bytes(distances(&a, &b))),
        Mpsadbw | Vmpsadbw => halves!(|a, b, select, n| sliding_differences(a, b, select >> (3 * n))),

        Pminub | Vpminub => each!(u8, |a, b| a.min(b)),
        Pminuw | Vpminuw => each!(u16, |a, b| a.min(b)),
        Pminud | Vpminud => each!(u32, |a, b| a.min(b)),
        Pminsb | Vpminsb => each!(i8, |a, b| a.min(b)),
        Pminsw | Vpminsw => each!(i16, |a, b| a.min(b)),
        Pminsd | Vpminsd => each!(i32, |a, b| a.min(b)),
        Pmaxub | Vpmaxub => each!(u8, |a, b| a.max(b)),
        Pmaxuw | Vpmaxuw => each!(u16, |a, b| a.max(b)),
        Pmaxud | Vpmaxud => each!(u32, |a, b| a.max(b)),
        Pmaxsb | Vpmaxsb => each!(i8, |a, b| a.max(b)),
        Pmaxsw | Vpmaxsw => each!(i16, |a, b| a.max(b)),
        Pmaxsd | Vpmaxsd => each!(i32, |a, b| a.max(b)),
        Phminposuw | Vphminposuw => handler!(narrow, |_, b, _| minimum_and_position(half(b, 0))),

        Pcmpeqb | Vpcmpeqb => each!(i8, |a, b| -i8::from(a == b)),
        Pcmpeqw | Vpcmpeqw => each!(i16, |a, b| -i16::from(a == b)),
        Pcmpeqd | Vpcmpeqd => each!(i32, |a, b| -i32::from(a == b)),
        Pcmpeqq | Vpcmpeqq => each!(i64, |a, b| -i64::from(a == b)),
        Pcmpgtb | Vpcmpgtb => each!(i8, |a, b| -i8::from(a > b)),
        Pcmpgtw | Vpcmpgtw => each!(i16, |a, b| -i16::from(a > b)),
        Pcmpgtd | Vpcmpgtd => each!(i32, |a, b| -i32::from(a > b)),
        Pcmpgtq | Vpcmpgtq => each!(i64, |a, b| -i64::from(a > b)),

        Psllw | Vpsllw => shift_all!(u16, |x, count| if count < 16 { x << count } else { 0 }),
        Pslld | Vpslld => shift_all!(u32, |x, count| if count < 32 { x << count } else { 0 }),
        Psllq | Vpsllq => shift_all!(u64, |x, count| if count < 64 { x << count } else { 0 }),
        Psrlw | Vpsrlw => shift_all!(u16, |x, count| if count < 16 { x >> count } else { 0 }),
        Psrld | Vpsrld => shift_all!(u32, |x, count| if count < 32 { x >> count } else { 0 }),
        Psrlq | Vpsrlq => shift_all!(u64, |x, count| if count < 64 { x >> count } else { 0 }),
        Psraw | Vpsraw => shift_all!(i16, |x, count| x >> count.min(15)),
        Psrad | Vpsrad => shift_all!(i32, |x, count| x >> count.min(31)),
        Vpsllvd => each!(u32, |x, count| x.unbounded_shl(count)),
        Vpsllvq => each!(u64, |x, count| if count < 64 { x << count } else { 0 }),
        Vpsrlvd => each!(u32, |x, count| x.unbounded_shr(count)),
        Vpsrlvq => each!(u64, |x, count| if count < 64 { x >> count } else { 0 }),
        Vpsravd => each!(i32, |x, count| x.unbounded_shr(count as u32)),
        _ => return None,
    })
}

/// Sets ZF if a and b share none of the `tested` bits of each quadword, and CF if b has none beyond a's.
fn test(cpu: &mut Cpu, op: &Op, tested: u64) -> Step {
    let (shared, beyond) = with_sources(cpu, op, |a, b| {
        let quadwords = if is(op, Form::WIDE) { 4 } else { 2 };
        (0..quadwords)
            .map(|i| (u64::get(a, i), u64::get(b, i)))
            .fold((0, 0), |(shared, beyond), (a, b)| (shared | a & b, beyond | !a & b))
    })?;
    let flag = |bits: u64, flag| if bits & tested == 0 { flag } else { 0 };
    cpu.regs.flags = Flags::from_bits(flag(shared, ZF) | flag(beyond, CF));
    Ok(())
}

#[inline(always)]
fn multiply_add_words(a: i32, b: i32) -> i32 {
    ((a << 16 >> 16) * (b << 16 >> 16)).wrapping_add((a >> 16) * (b >> 16))
}

/// The two bytes of `a` are unsigned, and those of `b` signed.
#[inline(always)]
fn multiply_add_bytes(a: i16, b: i16) -> i16 {
    ((a & 0xff) * (b << 8 >> 8)).saturating_add((a >> 8 & 0xff) * (b >> 8))
}

#[inline(never)]
fn distances(a: &Xmm, b: &Xmm) -> Xmm {
    build(|i| a[i].max(b[i]) - a[i].min(b[i]))
}

/// The sum of each quadword's bytes.
#[inline(always)]
fn sum_bytes(bytes: Xmm) -> Xmm {
    const EACH_WORD: u64 = 0x0001_0001_0001_0001;
    build(|i| {
        let (even, odd) =
            (u64::get(&bytes, i) & (0xff * EACH_WORD), u64::get(&bytes, i) >> 8 & (0xff * EACH_WORD));
        (even + odd).wrapping_mul(EACH_WORD) >> 48
    })
}

/// Slides four bytes of b along a.
fn sliding_differences(a: Xmm, b: Xmm, select: u8) -> Xmm {
    let (start, block) = (usize::from(select & 4), usize::from(select & 3) * 4);
    build(|i| (0..4).map(|k| u16::from(a[start + i + k].abs_diff(b[block + k]))).sum::<u16>())
}

fn minimum_and_position(words: Xmm) -> Xmm {
    let (minimum, position) = split::<u16, 8>(words).into_iter().zip(0u16..).fold((u16::MAX, 7), Ord::min);
    let mut result = ZERO;
    minimum.put(&mut result, 0);
    position.put(&mut result, 1);
    result
}
