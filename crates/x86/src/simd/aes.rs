//! The rounds of AES (FIPS 197), and carry-less multiplication. A vector holds the state column by column.

use iced_x86::Mnemonic::{self, *};

use super::lanes::{Lane, Xmm, build};
use crate::op::Handler;

#[rustfmt::skip]
pub(super) fn handler(mnemonic: Mnemonic) -> Option<Handler> {
    Some(match mnemonic {
        Aesenc | Vaesenc         => halves!(|state, key| xor(mix_columns(substitute(state)), key)),
        Aesenclast | Vaesenclast => halves!(|state, key| xor(substitute(state), key)),
        Aesdec | Vaesdec         => halves!(|state, key| xor(unmix_columns(unsubstitute(state)), key)),
        Aesdeclast | Vaesdeclast => halves!(|state, key| xor(unsubstitute(state), key)),
        Aesimc | Vaesimc         => halves!(|_, key| unmix_columns(key)),
        Aeskeygenassist | Vaeskeygenassist => halves!(|_, key, constant| assist_key(key, constant)),
        Pclmulqdq | Vpclmulqdq => halves!(|a, b, select| {
            let (a, b) = (u64::get(&a, usize::from(select & 1)), u64::get(&b, usize::from(select >> 4 & 1)));
            carryless_product(a, b).to_le_bytes()
        }),
        _ => return None,
    })
}

/// Multiplies each of four bytes by x in GF(2⁸).
#[inline(always)]
const fn double(bytes: u32) -> u32 {
    let carries = bytes >> 7 & 0x0101_0101;
    ((bytes & 0x7f7f_7f7f) << 1) ^ (carries * 0x1b)
}

/// The S-box and its inverse.
static S_BOXES: [[u8; 256]; 2] = {
    // x + 1 generates the field's 255 units, so the inverse of its nth power is its (255 − n)th.
    let mut powers = [1u8; 256];
    let mut n = 1;
    while n < 256 {
        powers[n] = powers[n - 1] ^ double(powers[n - 1] as u32) as u8;
        n += 1;
    }
    let mut boxes = [[0x63; 256], [0; 256]];
    while n > 0 {
        n -= 1;
        let x = powers[255 - n];
        let image = x ^ x.rotate_left(1) ^ x.rotate_left(2) ^ x.rotate_left(3) ^ x.rotate_left(4) ^ 0x63;
        boxes[0][powers[n] as usize] = image;
        boxes[1][image as usize] = powers[n];
    }
    boxes
};

#[inline(always)]
fn xor(a: Xmm, b: Xmm) -> Xmm {
    build(|i| u32::get(&a, i) ^ u32::get(&b, i))
}

/// ShiftRows and SubBytes.
#[inline(never)]
fn substitute(state: Xmm) -> Xmm {
    build(|i| S_BOXES[0][usize::from(state[5 * i % 16])])
}

/// InvShiftRows and InvSubBytes.
#[inline(never)]
fn unsubstitute(state: Xmm) -> Xmm {
    build(|i| S_BOXES[1][usize::from(state[13 * i % 16])])
}

#[inline(always)]
fn mix(column: u32) -> u32 {
    let with_next = column ^ column.rotate_right(8);
    double(with_next) ^ column.rotate_right(8) ^ with_next.rotate_right(16)
}

fn mix_columns(state: Xmm) -> Xmm {
    build(|i| mix(u32::get(&state, i)))
}

/// The inverse matrix is the forward one times the circulant (5, 0, 4, 0).
fn unmix_columns(state: Xmm) -> Xmm {
    build(|i| {
        let column = u32::get(&state, i);
        mix(column ^ double(double(column ^ column.rotate_right(16))))
    })
}

fn assist_key(key: Xmm, constant: u8) -> Xmm {
    let substituted = key.map(|byte| S_BOXES[0][usize::from(byte)]);
    build(|i| {
        let word = u32::get(&substituted, i | 1);
        if i % 2 == 0 { word } else { word.rotate_right(8) ^ u32::from(constant) }
    })
}

/// Multiplies as integers that keep only every fifth bit, so that carries die in the gaps.
#[inline(never)]
fn carryless_product(a: u64, b: u64) -> u128 {
    const STRIDE: usize = 5;
    const EVERY_FIFTH: u128 = 0x2108_4210_8421_0842_1084_2108_4210_8421;
    let part = |x: u64, offset: usize| u128::from(x) & EVERY_FIFTH << offset;
    (0..STRIDE).fold(0, |product, offset| {
        let terms = (0..STRIDE).map(|i| part(a, i) * part(b, (STRIDE + offset - i) % STRIDE));
        product | terms.fold(0, |sum, term| sum ^ term) & EVERY_FIFTH << offset
    })
}
