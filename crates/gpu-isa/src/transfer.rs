//! Moves the data of an [`Access`] between memory and registers, a whole wavefront at a time.

use multiversion::multiversion;

use crate::access::{Access, Space};
use crate::fault::{Cause, Trap};
use crate::lanes::{LANES, Lanes, lanes_in};
use crate::memory::{DeviceMemory, PADDING};

/// A run of bytes and its first address.
pub(crate) struct Window<'a> {
    pub(crate) base: u64,
    pub(crate) bytes: &'a mut [u8],
}

/// The memory that an access reaches.
pub(crate) enum Target<'a> {
    Buffers(&'a mut DeviceMemory),
    /// Local or scratch memory.
    Own(Window<'a>),
}

impl Target<'_> {
    /// The only window that can hold `address`. A buffer's length is rounded up to a multiple of `granule`.
    fn window(&mut self, address: u64, granule: usize) -> Window<'_> {
        match self {
            Target::Own(window) => Window { base: window.base, bytes: window.bytes },
            Target::Buffers(memory) => match memory.buffer_below(address) {
                Some(buffer) => {
                    let length = (buffer.size + granule - 1) & !(granule - 1);
                    Window { base: buffer.address, bytes: &mut buffer.padded[..length] }
                }
                None => Window { base: 0, bytes: &mut [] },
            },
        }
    }

    /// Fills `registers`. Lanes that miss local memory read zero, as on the hardware.
    pub(crate) fn load(&mut self, access: &Access, registers: &mut [Lanes<u32>]) -> Result<(), Trap> {
        for (word, register) in registers.iter_mut().enumerate() {
            // Compilers widen three bytes to a word, and three words to four.
            let granule = if word == 0 { access.size.min(4) as usize } else { PADDING };
            let missed = self.visit(access, word, granule, |window, lanes| match access.size {
                1 => gather::<1>(window, &access.addresses, lanes, register),
                2 => gather::<2>(window, &access.addresses, lanes, register),
                _ => gather_words(window, &access.addresses.0, lanes, &mut register.0),
            });
            if access.space == Space::Local {
                lanes_in(missed).for_each(|lane| register[lane] = 0);
            } else {
                check(access, word, missed)?;
            }
        }
        Ok(())
    }

    /// Writes register number `word` of the data. Where lanes collide, the highest wins.
    pub(crate) fn store(&mut self, access: &Access, word: usize, register: &Lanes<u32>) -> Result<(), Trap> {
        let missed = self.visit(access, word, 1, |window, lanes| match access.size {
            1 => scatter::<1>(window, &access.addresses, lanes, register),
            2 => scatter::<2>(window, &access.addresses, lanes, register),
            _ => scatter::<4>(window, &access.addresses, lanes, register),
        });
        check(access, word, missed)
    }

    /// The `size` bytes that one lane touches at `address`, for what must go lane by lane.
    pub(crate) fn cell(&mut self, access: &Access, lane: usize, address: u64) -> Result<&mut [u8], Trap> {
        let window = self.window(address, 1);
        let rest = window.bytes.get_mut(address.wrapping_sub(window.base) as usize..);
        rest.and_then(|rest| rest.get_mut(..access.size as usize)).ok_or(outside(access, lane, address))
    }

    /// Offers each window that the lanes point into to `serve`, which returns the lanes that are not in it.
    /// Returns the lanes that are in none. Nearly always, the first window serves all.
    fn visit(
        &mut self,
        access: &Access,
        word: usize,
        granule: usize,
        mut serve: impl FnMut(Window, u64) -> u64,
    ) -> u64 {
        let offset = access.offset_of(word) as u64;
        let (mut waiting, mut missed) = (access.lanes, 0);
        while waiting != 0 {
            let first = waiting.trailing_zeros() as usize;
            let mut window = self.window(access.addresses[first].wrapping_add(offset), granule);
            window.base = window.base.wrapping_sub(offset);
            waiting = serve(window, waiting);
            if matches!(self, Target::Own(_)) {
                return waiting;
            }
            missed |= waiting & 1 << first;
            waiting &= !missed;
        }
        missed
    }
}

fn outside(access: &Access, lane: usize, address: u64) -> Trap {
    Trap { lane, cause: Cause::Outside { space: access.space, kind: access.kind, address } }
}

fn check(access: &Access, word: usize, missed: u64) -> Result<(), Trap> {
    match lanes_in(missed).next() {
        Some(lane) => {
            Err(outside(access, lane, access.addresses[lane].wrapping_add_signed(access.offset_of(word))))
        }
        None => Ok(()),
    }
}

/// Calls `touch` with the offset of each of `lanes` whose `size` bytes lie within `length`; returns the others.
#[inline(always)]
pub(crate) fn sweep<const WIDTH: usize>(
    (base, length): (u64, usize),
    size: usize,
    addresses: &[u64; WIDTH],
    lanes: u64,
    mut touch: impl FnMut(usize, usize),
) -> u64 {
    let Some(last) = length.checked_sub(size) else { return lanes };
    let (mut missed, mut left) = (0, lanes);
    let offset_of = |lane: usize| addresses[lane].wrapping_sub(base) as usize;
    if lanes == u64::MAX >> (LANES - WIDTH) {
        // The usual case is a loop that can be unrolled, and that a stray lane leaves.
        let mut lane = 0;
        while lane < WIDTH && offset_of(lane) <= last {
            touch(lane, offset_of(lane));
            lane += 1;
        }
        left = if lane == WIDTH { 0 } else { lanes >> lane << lane };
    }
    for lane in lanes_in(left) {
        match offset_of(lane % WIDTH) {
            offset if offset <= last => touch(lane % WIDTH, offset),
            _ => missed |= 1 << lane,
        }
    }
    missed
}

fn gather<const SIZE: usize>(
    window: Window,
    addresses: &Lanes<u64>,
    lanes: u64,
    into: &mut Lanes<u32>,
) -> u64 {
    sweep((window.base, window.bytes.len()), SIZE, &addresses.0, lanes, |lane, offset| {
        let mut word = [0; 4];
        word[..SIZE].copy_from_slice(&window.bytes[offset..][..SIZE]);
        into[lane] = u32::from_le_bytes(word);
    })
}

/// Neighbouring lanes whose words fill one of the host's vectors.
const NEIGHBOURS: usize = 8;

/// Reads a word for each of `lanes` that is in the window, and returns the others. Neighbours mostly want the same
/// word or consecutive ones, which take one load.
#[multiversion(targets("x86_64+avx2+fma"))]
pub(crate) fn gather_words<const WIDTH: usize>(
    window: Window<'_>,
    addresses: &[u64; WIDTH],
    lanes: u64,
    into: &mut [u32; WIDTH],
) -> u64 {
    let (bytes, mut left) = (&*window.bytes, lanes);
    let shares = addresses.as_chunks::<NEIGHBOURS>().0.iter().zip(into.as_chunks_mut::<NEIGHBOURS>().0);
    for (share, (addresses, into)) in shares.enumerate() {
        let (mask, first) = (0xff << (share * NEIGHBOURS), addresses[0]);
        let (mut off_first, mut off_row) = (0, 0);
        for (lane, address) in addresses.iter().enumerate() {
            off_first |= address ^ first;
            off_row |= address.wrapping_sub(4 * lane as u64) ^ first;
        }
        let rest = bytes.get(first.wrapping_sub(window.base) as usize..).filter(|_| lanes & mask == mask);
        if let (0, Some(&word)) = (off_first, rest.and_then(<[u8]>::first_chunk)) {
            *into = [u32::from_le_bytes(word); NEIGHBOURS];
        } else if let (0, Some(row)) = (off_row, rest.and_then(<[u8]>::first_chunk::<{ 4 * NEIGHBOURS }>)) {
            for (word, bytes) in into.iter_mut().zip(row.as_chunks().0) {
                *word = u32::from_le_bytes(*bytes);
            }
        } else {
            break;
        }
        left &= !mask;
    }
    sweep((window.base, bytes.len()), 4, addresses, left, |lane, offset| {
        into[lane] = u32::from_le_bytes(bytes[offset..][..4].try_into().expect("it has four bytes"));
    })
}

fn scatter<const SIZE: usize>(window: Window, addresses: &Lanes<u64>, lanes: u64, from: &Lanes<u32>) -> u64 {
    sweep((window.base, window.bytes.len()), SIZE, &addresses.0, lanes, |lane, offset| {
        window.bytes[offset..][..SIZE].copy_from_slice(&from[lane].to_le_bytes()[..SIZE]);
    })
}

/// The little-endian number in up to 16 bytes.
pub(crate) fn number_in(bytes: &[u8]) -> u128 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u128::from(byte))
}
