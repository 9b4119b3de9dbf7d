//! The steps of SHA-1 and SHA-256 (FIPS 180-4). State is held with its first word in the highest lane.

use iced_x86::Mnemonic::{self, *};

use super::lanes::{Xmm, build, half, split};
use crate::op::Handler;

type Words = [u32; 4];

macro_rules! on_words {
    (|$a:ident, $b:ident, $immediate:pat_param| $body:expr) => {
        handler!(narrow, |a, b, $immediate| {
            let ($a, $b) = (split(half(a, 0)), split(half(b, 0)));
            vector($body)
        })
    };
}

pub(super) fn handler(mnemonic: Mnemonic) -> Option<Handler> {
    Some(match mnemonic {
        Sha1rnds4 => on_words!(|state, message, stage| sha1_rounds(state, message, stage & 3)),
        Sha1nexte => on_words!(|state, message, _| sha1_next_e(state, message)),
        Sha1msg1 => on_words!(|a, b, _| sha1_start_schedule(a, b)),
        Sha1msg2 => on_words!(|a, b, _| sha1_finish_schedule(a, b)),
        Sha256rnds2 => handler!(three_sources, |a, b, c| vector(sha256_rounds(split(a), split(b), split(c)))),
        Sha256msg1 => on_words!(|a, b, _| sha256_start_schedule(a, b)),
        Sha256msg2 => on_words!(|a, b, _| sha256_finish_schedule(a, b)),
        _ => return None,
    })
}

#[inline(always)]
fn vector(words: Words) -> Xmm {
    build(|i| words[i])
}

#[inline(always)]
fn sum<const N: usize>(terms: [u32; N]) -> u32 {
    terms.into_iter().fold(0, u32::wrapping_add)
}

fn choose(x: u32, y: u32, z: u32) -> u32 {
    x & y | !x & z
}

fn majority(x: u32, y: u32, z: u32) -> u32 {
    x & y | z & (x | y)
}

/// Four rounds. The first message word already includes e.
fn sha1_rounds([mut d, mut c, mut b, mut a]: Words, message: Words, stage: u8) -> Words {
    let mut e = 0;
    for word in message.into_iter().rev() {
        let (mixed, constant) = match stage {
            0 => (choose(b, c, d), 0x5a82_7999),
            1 => (b ^ c ^ d, 0x6ed9_eba1),
            2 => (majority(b, c, d), 0x8f1b_bcdc),
            _ => (b ^ c ^ d, 0xca62_c1d6),
        };
        (a, b, c, d, e) = (sum([a.rotate_left(5), mixed, e, word, constant]), a, b.rotate_left(30), c, d);
    }
    [d, c, b, a]
}

fn sha1_next_e([.., a]: Words, [w3, w2, w1, w0]: Words) -> Words {
    [w3, w2, w1, w0.wrapping_add(a.rotate_left(30))]
}

fn sha1_start_schedule([w3, w2, w1, w0]: Words, [.., w5, w4]: Words) -> Words {
    [w5 ^ w3, w4 ^ w2, w3 ^ w1, w2 ^ w0]
}

fn sha1_finish_schedule(partial: Words, [w15, w14, w13, _]: Words) -> Words {
    let w16 = (partial[3] ^ w13).rotate_left(1);
    [
        (partial[0] ^ w16).rotate_left(1),
        (partial[1] ^ w15).rotate_left(1),
        (partial[2] ^ w14).rotate_left(1),
        w16,
    ]
}

/// Two rounds. The message words already include the round constants.
fn sha256_rounds(
    [mut h, mut g, mut d, mut c]: Words,
    [mut f, mut e, mut b, mut a]: Words,
    message: [u32; 2],
) -> Words {
    let sigma = |x: u32, [p, q, r]: [u32; 3]| x.rotate_right(p) ^ x.rotate_right(q) ^ x.rotate_right(r);
    for word in message {
        let t1 = sum([h, sigma(e, [6, 11, 25]), choose(e, f, g), word]);
        let t2 = sum([sigma(a, [2, 13, 22]), majority(a, b, c)]);
        (a, b, c, d, e, f, g, h) = (sum([t1, t2]), a, b, c, sum([d, t1]), e, f, g);
    }
    [f, e, b, a]
}

fn sha256_start_schedule([w0, w1, w2, w3]: Words, [w4, ..]: Words) -> Words {
    let next = |w: u32, x: u32| w.wrapping_add(x.rotate_right(7) ^ x.rotate_right(18) ^ x >> 3);
    [next(w0, w1), next(w1, w2), next(w2, w3), next(w3, w4)]
}

fn sha256_finish_schedule(partial: Words, [.., w14, w15]: Words) -> Words {
    let next = |w: u32, x: u32| w.wrapping_add(x.rotate_right(17) ^ x.rotate_right(19) ^ x >> 10);
    let (w16, w17) = (next(partial[0], w14), next(partial[1], w15));
    [w16, w17, next(partial[2], w16), next(partial[3], w17)]
}
