//! Vectors as bytes, and their lanes. The loops here have fixed bounds, so the compiler vectorises them.

pub(crate) type Xmm = [u8; 16];
pub(crate) type Ymm = [u8; 32];

pub(crate) const ZERO: Xmm = [0; 16];

/// An integer or float that vectors hold.
pub(crate) trait Lane: Copy {
    const BYTES: usize = size_of::<Self>();
    /// How many fit in an xmm register.
    const COUNT: usize = size_of::<Xmm>() / Self::BYTES;

    fn get(vector: &[u8], index: usize) -> Self;
    fn put(self, vector: &mut [u8], index: usize);
}

macro_rules! lanes {
    ($($type:ty),*) => {$(
        impl Lane for $type {
            #[inline(always)]
            fn get(vector: &[u8], index: usize) -> Self {
                Self::from_le_bytes(vector.as_chunks().0[index])
            }
            #[inline(always)]
            fn put(self, vector: &mut [u8], index: usize) {
                vector.as_chunks_mut().0[index] = self.to_le_bytes();
            }
        }
    )*};
}

lanes!(u8, i8, u16, i16, u32, i32, u64, i64, u128, f32, f64);

/// Replaces the first `count` lanes of `vector`.
#[inline(always)]
pub(super) fn replace<T: Lane, const BYTES: usize>(
    mut vector: [u8; BYTES],
    count: usize,
    mut lane: impl FnMut(usize) -> T,
) -> [u8; BYTES] {
    // Not a `for`: its iterator costs compile time in each of several hundred copies.
    let mut index = 0;
    while index < count {
        lane(index).put(&mut vector, index);
        index += 1;
    }
    vector
}

/// Makes a vector from the value of each lane.
#[inline(always)]
pub(crate) fn build<T: Lane, const BYTES: usize>(lane: impl FnMut(usize) -> T) -> [u8; BYTES] {
    replace([0; BYTES], BYTES / T::BYTES, lane)
}

/// The first `N` lanes.
#[inline(always)]
pub(super) fn split<T: Lane, const N: usize>(vector: Xmm) -> [T; N] {
    let mut lanes = [T::get(&vector, 0); N];
    for (index, lane) in lanes.iter_mut().enumerate() {
        *lane = T::get(&vector, index);
    }
    lanes
}

/// The low (0) or high (1) 128 bits.
#[inline(always)]
pub(crate) fn half(vector: &Ymm, which: usize) -> Xmm {
    vector.as_chunks().0[which]
}

#[inline(always)]
pub(crate) fn half_of(vector: &Ymm, which: usize) -> &Xmm {
    &vector.as_chunks().0[which]
}

#[inline(always)]
pub(super) fn join(low: Xmm, high: Xmm) -> Ymm {
    let mut vector = [0; 32];
    vector[..16].copy_from_slice(&low);
    vector[16..].copy_from_slice(&high);
    vector
}

/// The top bit of each lane, with the first lane's in bit 0.
#[inline(always)]
pub(crate) fn signs<T: Lane>(vector: Xmm) -> u32 {
    if T::BYTES == 1 {
        // The multiplication moves bit 7 of byte n to bit 56 + n.
        let of = |word| {
            ((u64::get(&vector, word) & 0x8080_8080_8080_8080).wrapping_mul(0x2_0408_1020_4081) >> 56) as u32
        };
        return of(0) | of(1) << 8;
    }
    (0..T::COUNT).fold(0, |bits, lane| bits | u32::from(vector[(lane + 1) * T::BYTES - 1] >> 7) << lane)
}

/// Flips the top bit of lanes 0, 2, …
#[inline(always)]
pub(super) fn negate_evens<T: Lane>(vector: &Xmm) -> Xmm {
    let words = T::BYTES / 4;
    build(|word| u32::get(vector, word) ^ u32::from(word % (2 * words) == words - 1) << 31)
}
