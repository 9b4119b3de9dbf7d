//! One value for each lane of a wavefront, and loops over them that the compiler vectorises.

use std::ops::{Deref, DerefMut};

use multiversion::multiversion;

/// Lanes in the widest wavefront.
pub(crate) const LANES: usize = 64;
const HALF: usize = LANES / 2;

#[derive(Clone, Copy, Debug)]
#[repr(align(32))]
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

/// Computes a value for every lane, active or not: that is faster than asking.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn each_lane<T: Copy + Default>(value: impl Fn(usize) -> T) -> Lanes<T> {
    let mut values = Lanes([T::default(); LANES]);
    for lane in 0..LANES {
        values[lane] = value(lane);
    }
    values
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
    for first in [0, HALF] {
        let half = (mask >> first) as u32;
        for lane in 0..HALF {
            let chosen = (half >> lane & 1).wrapping_neg();
            register[first + lane] = value(first + lane) & chosen | register[first + lane] & !chosen;
        }
    }
}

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
