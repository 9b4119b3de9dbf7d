//! One value for each lane of a wavefront, and loops over them that the compiler vectorises.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use multiversion::multiversion;

/// Lanes in the widest wavefront.
pub(crate) const LANES: usize = 64;
const HALF: usize = LANES / 2;

#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub(crate) struct Lanes<T>(pub(crate) [T; LANES]);

impl<T> Deref for Lanes<T> {
    type Target = [T; LANES];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl<T> DerefMut for Lanes<T> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

/// Room for a value in each lane. Clearing it first would double the stores of every instruction.
pub(crate) struct Spare<T>(Lanes<MaybeUninit<T>>);

impl<T: Copy> Spare<T> {
    #[inline(always)]
    pub(crate) fn new() -> Spare<T> {
        Spare(Lanes([const { MaybeUninit::uninit() }; LANES]))
    }

    /// Computes a value for every lane, active or not: that is faster than asking.
    #[inline(always)]
    #[allow(unsafe_code)]
    pub(crate) fn fill(&mut self, value: impl Fn(usize) -> T) -> &Lanes<T> {
        each_lane(&mut self.0, move |lane| MaybeUninit::new(value(lane)));
        // SAFETY: `each_lane` has written every element, and `MaybeUninit<T>` has the layout of `T`.
        unsafe { &*self.0.as_ptr().cast() }
    }
}

/// Sets every lane of `values`.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn each_lane<T: Copy>(values: &mut Lanes<T>, value: impl Fn(usize) -> T) {
    for lane in 0..LANES {
        values[lane] = value(lane);
    }
}

/// The mask of the lanes that pass a test.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn lanes_where(test: impl Fn(usize) -> bool) -> u64 {
    // Halves keep the mask as wide as the values, which the vectoriser needs.
    let (mut low, mut high) = (0u32, 0u32);
    for lane in 0..HALF {
        low |= u32::from(test(lane)) << lane;
        high |= u32::from(test(HALF + lane)) << lane;
    }
    u64::from(high) << HALF | u64::from(low)
}

/// Overwrites the lanes of `register` that `mask` names.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn merge(register: &mut Lanes<u32>, mask: u64, value: impl Fn(usize) -> u32) {
    if mask == u64::MAX {
        for lane in 0..LANES {
            register[lane] = value(lane);
        }
        return;
    }
    let mut chosen = [[0; 8]; LANES / 8];
    for (group, byte) in chosen.iter_mut().zip(mask.to_le_bytes()) {
        *group = WORD_MASKS[usize::from(byte)];
    }
    // Hiding where the masks came from keeps the compiler from taking them apart again.
    let chosen = std::hint::black_box(&chosen).as_flattened();
    for lane in 0..LANES {
        register[lane] = value(lane) & chosen[lane] | register[lane] & !chosen[lane];
    }
}

/// Each bit of a byte, spread over a word. Testing the bits instead would make the compiler go lane by lane.
static WORD_MASKS: [[u32; 8]; 256] = {
    let (mut masks, mut at) = ([[0; 8]; 256], 0);
    while at < 256 * 8 {
        let (byte, bit) = (at / 8, at % 8);
        masks[byte][bit] = if byte >> bit & 1 == 1 { u32::MAX } else { 0 };
        at += 1;
    }
    masks
};

/// The lanes that a mask names, lowest first.
pub(crate) fn lanes_in(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        (mask != 0).then(|| {
            let lane = mask.trailing_zeros() as usize;
            mask &= mask - 1;
            lane
        })
    })
}
