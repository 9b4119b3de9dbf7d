//! Instructions that rearrange lanes: shuffles, blends, packs, extensions, inserts and extracts.

use iced_x86::Mnemonic::{self, *};

use super::lanes::{Lane, Xmm, Ymm, ZERO, build, half, join};
use super::operands::{B, Form, is};
use crate::op::{Handler, Op};

/// Narrows the lanes of a, then those of b, with saturation.
macro_rules! pack {
    ($from:ty => $to:ty) => {
        handler!(apart, |a, b| {
            let both = join(*a, *b);
            build(|i| <$from>::get(&both, i).clamp(<$to>::MIN.into(), <$to>::MAX.into()) as $to)
        })
    };
}

/// Widens the first lanes of b.
macro_rules! extend {
    ($from:ty => $to:ty) => {
        handler!(across, |_, b, _, n| build(|i| <$to>::from(<$from>::get(b, n * <$to>::COUNT + i))))
    };
}

macro_rules! broadcast {
    ($lane:ty) => {
        handler!(across, |_, b, _, _| build(|_| <$lane>::get(b, 0)))
    };
}

#[rustfmt::skip]
pub(super) fn handler(mnemonic: Mnemonic, op: &Op) -> Option<Handler> {
    Some(match mnemonic {
        Punpcklbw | Vpunpcklbw                         => handler!(apart, |a, b| interleave::<u8>(*a, *b, LOW)),
        Punpcklwd | Vpunpcklwd                         => handler!(apart, |a, b| interleave::<u16>(*a, *b, LOW)),
        Punpckldq | Vpunpckldq | Unpcklps | Vunpcklps   => halves!(|a, b| interleave::<u32>(a, b, LOW)),
        Punpcklqdq | Vpunpcklqdq | Unpcklpd | Vunpcklpd => halves!(|a, b| interleave::<u64>(a, b, LOW)),
        Punpckhbw | Vpunpckhbw                         => handler!(apart, |a, b| interleave::<u8>(*a, *b, HIGH)),
        Punpckhwd | Vpunpckhwd                         => handler!(apart, |a, b| interleave::<u16>(*a, *b, HIGH)),
        Punpckhdq | Vpunpckhdq | Unpckhps | Vunpckhps   => halves!(|a, b| interleave::<u32>(a, b, HIGH)),
        Punpckhqdq | Vpunpckhqdq | Unpckhpd | Vunpckhpd => halves!(|a, b| interleave::<u64>(a, b, HIGH)),

        Packsswb | Vpacksswb => pack!(i16 => i8),
        Packuswb | Vpackuswb => pack!(i16 => u8),
        Packssdw | Vpackssdw => pack!(i32 => i16),
        Packusdw | Vpackusdw => pack!(i32 => u16),

        Pmovsxbw | Vpmovsxbw => extend!(i8 => i16),
        Pmovsxbd | Vpmovsxbd => extend!(i8 => i32),
        Pmovsxbq | Vpmovsxbq => extend!(i8 => i64),
        Pmovsxwd | Vpmovsxwd => extend!(i16 => i32),
        Pmovsxwq | Vpmovsxwq => extend!(i16 => i64),
        Pmovsxdq | Vpmovsxdq => extend!(i32 => i64),
        Pmovzxbw | Vpmovzxbw => extend!(u8 => u16),
        Pmovzxbd | Vpmovzxbd => extend!(u8 => u32),
        Pmovzxbq | Vpmovzxbq => extend!(u8 => u64),
        Pmovzxwd | Vpmovzxwd => extend!(u16 => u32),
        Pmovzxwq | Vpmovzxwq => extend!(u16 => u64),
        Pmovzxdq | Vpmovzxdq => extend!(u32 => u64),

        Vpbroadcastb                    => broadcast!(u8),
        Vpbroadcastw                    => broadcast!(u16),
        Vpbroadcastd | Vbroadcastss     => broadcast!(u32),
        Vpbroadcastq | Vbroadcastsd     => broadcast!(u64),
        Vbroadcastf128 | Vbroadcasti128 => handler!(across, |_, b, _, _| half(b, 0)),
        Movsldup | Vmovsldup => halves!(|_, b| build(|i| u32::get(&b, i & !1))),
        Movshdup | Vmovshdup => halves!(|_, b| build(|i| u32::get(&b, i | 1))),
        Movddup | Vmovddup   => halves!(|_, b| build(|_| u64::get(&b, 0))),

        Pshufb | Vpshufb => handler!(apart, |a, b| shuffle_bytes(a, b)),
        Pshufw | Pshuflw | Vpshuflw => halves!(|_, b, order| shuffle_words(b, order, LOW)),
        Pshufhw | Vpshufhw          => halves!(|_, b, order| shuffle_words(b, order, HIGH)),
        Vpermilps if takes_vector_order(op) => halves!(|a, b| build(|i| u32::get(&a, usize::from(b[4 * i] & 3)))),
        Vpermilpd if takes_vector_order(op) => halves!(|a, b| build(|i| u64::get(&a, bit(b[8 * i], 1)))),
        Pshufd | Vpshufd | Vpermilps => halves!(|_, b, order| build(|i| u32::get(&b, two_bits(order, i)))),
        Vpermilpd        => halves!(|_, b, order, n| build(|i| u64::get(&b, bit(order, 2 * n + i)))),
        Shufps | Vshufps => halves!(|a, b, order| build(|i| u32::get([&a, &b][i / 2], two_bits(order, i)))),
        Shufpd | Vshufpd => halves!(|a, b, order, n| build(|i| u64::get([&a, &b][i], bit(order, 2 * n + i)))),
        Vpermd | Vpermps => handler!(across, |a, b, _, n| build(|i| u32::get(b, usize::from(a[16 * n + 4 * i] & 7)))),
        Vpermq | Vpermpd => handler!(across, |_, b, order, n| build(|i| u64::get(b, two_bits(order, 2 * n + i)))),
        Vperm2f128 | Vperm2i128 => handler!(across, |a, b, order, n| pick_half(a, b, order >> (4 * n))),

        Palignr | Vpalignr => halves!(|a, b, count| shift_in(a, b, count)),
        Pslldq | Vpslldq   => halves!(|_, b, count| wide(b).unbounded_shl(8 * u32::from(count)).to_le_bytes()),
        Psrldq | Vpsrldq   => halves!(|_, b, count| wide(b).unbounded_shr(8 * u32::from(count)).to_le_bytes()),

        Pblendw | Vpblendw            => halves!(|a, b, select| blend::<u16>(a, b, select)),
        Blendps | Vblendps | Vpblendd => halves!(|a, b, select, n| blend::<u32>(a, b, select >> (4 * n))),
        Blendpd | Vblendpd            => halves!(|a, b, select, n| blend::<u64>(a, b, select >> (2 * n))),
        Pblendvb | Vpblendvb => handler!(three_sources, |a, b, c| blend_bytes(&a, &b, &c)),
        Blendvps | Vblendvps => handler!(three_sources, |a, b, c| merge(a, b, build(|i| i32::get(&c, i) >> 31))),
        Blendvpd | Vblendvpd => handler!(three_sources, |a, b, c| merge(a, b, build(|i| i64::get(&c, i) >> 63))),

        Pinsrb | Vpinsrb => handler!(narrow, |a, b, lane| insert::<u8>(a, b, lane)),
        Pinsrw | Vpinsrw => handler!(narrow, |a, b, lane| insert::<u16>(a, b, lane)),
        Pinsrd | Vpinsrd => handler!(narrow, |a, b, lane| insert::<u32>(a, b, lane)),
        Pinsrq | Vpinsrq => handler!(narrow, |a, b, lane| insert::<u64>(a, b, lane)),
        Insertps | Vinsertps => handler!(narrow, op, |a, b, control| insert_single(a, b, control, op.is_memory(B))),
        Vinsertf128 | Vinserti128 => handler!(across, |a, b, at, n| {
            if bit(at, 0) == n { half(b, 0) } else { half(a, n) }
        }),

        Pextrb | Vpextrb => handler!(integer, |b, lane| b[lane % 16].into()),
        Pextrw | Vpextrw => handler!(integer, |b, lane| u16::get(b, lane % 8).into()),
        Pextrd | Vpextrd | Extractps | Vextractps => handler!(integer, |b, lane| u32::get(b, lane % 4).into()),
        Pextrq | Vpextrq => handler!(integer, |b, lane| u64::get(b, lane % 2)),
        Vextractf128 | Vextracti128 => handler!(narrow, |_, b, which| half(b, bit(which, 0))),
        _ => return None,
    })
}

const LOW: usize = 0;
const HIGH: usize = 1;

fn takes_vector_order(op: &Op) -> bool {
    !is(op, Form::IMMEDIATE)
}

#[inline(always)]
fn bit(bits: u8, index: usize) -> usize {
    usize::from(bits >> index & 1)
}

#[inline(always)]
fn two_bits(bits: u8, index: usize) -> usize {
    usize::from(bits >> (2 * index) & 3)
}

#[inline(always)]
fn wide(vector: Xmm) -> u128 {
    u128::from_le_bytes(vector)
}

/// Alternates the lanes of one quadword of a and b.
#[inline(always)]
fn interleave<T: Lane>(a: Xmm, b: Xmm, quadword: usize) -> Xmm {
    build(|i| T::get(if i % 2 == 0 { &a } else { &b }, quadword * T::COUNT / 2 + i / 2))
}

/// Lanes 0, 2, … of a, then those of b.
#[inline(always)]
pub(super) fn evens<T: Lane>(a: Xmm, b: Xmm) -> Xmm {
    let both = join(a, b);
    build(|i| T::get(&both, 2 * i))
}

/// Lanes 1, 3, … of a, then those of b.
#[inline(always)]
pub(super) fn odds<T: Lane>(a: Xmm, b: Xmm) -> Xmm {
    let both = join(a, b);
    build(|i| T::get(&both, 2 * i + 1))
}

#[inline(always)]
fn shuffle_bytes(bytes: &Xmm, order: &Xmm) -> Xmm {
    // An index with its top bit set gives zero, so it is steered to zeros further on.
    const USED_BITS: u8 = 0x8f;
    let mut table = [0; USED_BITS as usize + 1];
    table[..16].copy_from_slice(bytes);
    build(|i| table[usize::from(order[i] & USED_BITS)])
}

#[inline(always)]
fn shuffle_words(words: Xmm, order: u8, quadword: usize) -> Xmm {
    build(|i| u16::get(&words, if i / 4 == quadword { 4 * quadword + two_bits(order, i % 4) } else { i }))
}

#[inline(always)]
fn pick_half(a: &Ymm, b: &Ymm, control: u8) -> Xmm {
    if bit(control, 3) == 1 { ZERO } else { half([a, b][bit(control, 1)], bit(control, 0)) }
}

/// Shifts `high` and `low`, as one number, right by `bytes`.
#[inline(always)]
fn shift_in(high: Xmm, low: Xmm, bytes: u8) -> Xmm {
    let bits = 8 * u32::from(bytes);
    let from_high =
        if bits < 128 { wide(high).unbounded_shl(128 - bits) } else { wide(high).unbounded_shr(bits - 128) };
    (from_high | wide(low).unbounded_shr(bits)).to_le_bytes()
}

/// Takes the bits of b where `mask` has ones, and those of a elsewhere.
#[inline(always)]
fn merge(a: Xmm, b: Xmm, mask: Xmm) -> Xmm {
    build(|i| u32::get(&a, i) & !u32::get(&mask, i) | u32::get(&b, i) & u32::get(&mask, i))
}

#[inline(always)]
fn blend<T: Lane>(a: Xmm, b: Xmm, select: u8) -> Xmm {
    merge(a, b, build(|word| -i16::from(u16::from(select) & 1 << (2 * word / T::BYTES) != 0)))
}

#[inline(never)]
fn blend_bytes(a: &Xmm, b: &Xmm, signs: &Xmm) -> Xmm {
    build(|i| a[i] ^ (a[i] ^ b[i]) & (signs[i] as i8 >> 7) as u8)
}

#[inline(always)]
fn insert<T: Lane>(a: &Ymm, b: &Ymm, lane: u8) -> Xmm {
    let mut result = half(a, 0);
    T::get(b, 0).put(&mut result, usize::from(lane) % T::COUNT);
    result
}

/// The control holds the source lane, the destination lane and four bits that clear lanes.
#[inline(always)]
fn insert_single(a: &Ymm, b: &Ymm, control: u8, from_memory: bool) -> Xmm {
    let mut result = half(a, 0);
    u32::get(b, if from_memory { 0 } else { two_bits(control, 3) }).put(&mut result, two_bits(control, 2));
    blend::<u32>(result, ZERO, control)
}
