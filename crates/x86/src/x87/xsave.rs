//! Saving and restoring the x87, SSE and AVX state: `fxsave`, `xsave` and signal frames.
//!
//! Every component always counts as in use, which the architecture allows, so `xsaveopt` is `xsave`.
//! With only these three components, the compacted layout equals the standard one.

use std::ops::Range;

use ergscope_vm::Access;

use super::extended::Extended;
use super::state::State;
use crate::cpu::{Cpu, Step};
use crate::op::Op;
use crate::registers::Registers;
use crate::registers::gpr::{RAX, RDX};
use crate::trap::Trap;

// The components, as bits of XCR0.
const X87: u64 = 1;
const SSE: u64 = 2;
const AVX: u64 = 4;
const ALL: u64 = X87 | SSE | AVX;
/// In XCOMP_BV.
const COMPACTED: u64 = 1 << 63;

// The layout of an image.
const X87_WORDS: Range<usize> = 0..24;
const MXCSR: Range<usize> = 24..32;
const X87_STACK: Range<usize> = 32..160;
const XMM: usize = 160;
const LEGACY_BYTES: usize = 512;
const HEADER: Range<usize> = 512..576;
const XSTATE_BV: usize = 512;
const XCOMP_BV: usize = 520;
const YMM_HIGH: usize = 576;
const IMAGE_BYTES: usize = 832;
/// The room for one register, or half of a ymm register.
const SLOT: usize = 16;

const MXCSR_WRITABLE: u32 = 0xffff;

/// In `Op::extra`: the `64` forms, whose instruction pointer has 8 bytes.
pub(super) const WIDE_POINTERS: u32 = 1;

type Image = [u8; IMAGE_BYTES];

/// Which parts of an image take part in a save or a restore.
#[derive(Clone, Copy)]
struct Parts {
    components: u64,
    mxcsr: bool,
    vectors: usize,
    wide_pointers: bool,
}

impl Parts {
    const EVERYTHING: Parts = Parts { components: ALL, mxcsr: true, vectors: 16, wide_pointers: true };

    /// In the standard format MXCSR belongs to AVX as well as to SSE.
    fn new(cpu: &Cpu, op: &Op, components: u64, compacted: bool) -> Parts {
        Parts {
            components,
            mxcsr: components & if compacted { SSE } else { SSE | AVX } != 0,
            vectors: cpu.bitness.vector_registers(),
            wide_pointers: op.extra == WIDE_POINTERS,
        }
    }

    fn has(self, component: u64) -> bool {
        self.components & component != 0
    }

    fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        let ranges = [
            (self.has(X87), X87_WORDS),
            (self.mxcsr, MXCSR),
            (self.has(X87), X87_STACK),
            (self.has(SSE), XMM..XMM + self.vectors * SLOT),
            (self.has(AVX), YMM_HIGH..YMM_HIGH + self.vectors * SLOT),
        ];
        ranges.into_iter().filter_map(|(present, range)| present.then_some(range))
    }
}

fn field<const N: usize>(image: &Image, offset: usize) -> [u8; N] {
    std::array::from_fn(|index| image[offset + index])
}

fn put(image: &mut Image, offset: usize, bytes: &[u8]) {
    image[offset..][..bytes.len()].copy_from_slice(bytes);
}

fn pointer_mask(wide: bool) -> u64 {
    if wide { u64::MAX } else { u32::MAX.into() }
}

/// All the state, with an empty header.
fn encode(regs: &Registers, wide_pointers: bool) -> Image {
    let mut image = [0; IMAGE_BYTES];
    let state = &regs.x87;
    put(&mut image, 0, &state.control_word().to_le_bytes());
    put(&mut image, 2, &state.status_word().to_le_bytes());
    put(&mut image, 4, &[state.occupied]);
    put(&mut image, 8, &(state.last_instruction & pointer_mask(wide_pointers)).to_le_bytes());
    put(&mut image, MXCSR.start, &regs.mxcsr.to_le_bytes());
    put(&mut image, MXCSR.start + 4, &MXCSR_WRITABLE.to_le_bytes());
    for index in 0..8 {
        put(&mut image, X87_STACK.start + index * SLOT, &state.bits(index).to_bytes());
    }
    for (number, ymm) in regs.ymm.iter().enumerate() {
        put(&mut image, XMM + number * SLOT, &ymm[..SLOT]);
        put(&mut image, YMM_HIGH + number * SLOT, &ymm[SLOT..]);
    }
    image
}

/// Changes nothing and returns false if MXCSR has reserved bits set.
fn decode(regs: &mut Registers, image: &Image, parts: Parts) -> bool {
    if parts.mxcsr {
        let mxcsr = u32::from_le_bytes(field(image, MXCSR.start));
        if mxcsr & !MXCSR_WRITABLE != 0 {
            return false;
        }
        regs.mxcsr = mxcsr;
    }
    if parts.has(X87) {
        decode_x87(&mut regs.x87, image, parts.wide_pointers);
    }
    for (number, ymm) in regs.ymm[..parts.vectors].iter_mut().enumerate() {
        if parts.has(SSE) {
            ymm[..SLOT].copy_from_slice(&image[XMM + number * SLOT..][..SLOT]);
        }
        if parts.has(AVX) {
            ymm[SLOT..].copy_from_slice(&image[YMM_HIGH + number * SLOT..][..SLOT]);
        }
    }
    true
}

fn decode_x87(state: &mut State, image: &Image, wide_pointers: bool) {
    state.set_control_word(u16::from_le_bytes(field(image, 0)));
    state.set_status_word(u16::from_le_bytes(field(image, 2)));
    state.occupied = image[4];
    state.last_instruction = u64::from_le_bytes(field(image, 8)) & pointer_mask(wide_pointers);
    for (index, register) in image[X87_STACK].chunks(SLOT).enumerate() {
        state.set_bits(index, Extended::from_bytes(register));
    }
}

/// The header of an image that is valid to restore.
struct Header {
    /// The other components go back to their initial state.
    saved: u64,
    compacted: bool,
}

impl Header {
    fn read(image: &Image) -> Option<Header> {
        let saved = u64::from_le_bytes(field(image, XSTATE_BV));
        let format = u64::from_le_bytes(field(image, XCOMP_BV));
        let compacted = format & COMPACTED != 0;
        let (present, reserved) = match compacted {
            true => (format & !COMPACTED, XCOMP_BV + 8..HEADER.end),
            false => (ALL, XCOMP_BV..XCOMP_BV + 16),
        };
        let valid =
            present & !ALL == 0 && saved & !present == 0 && image[reserved].iter().all(|&byte| byte == 0);
        valid.then_some(Header { saved, compacted })
    }

    /// The parts that come from the image, out of those that were asked for.
    fn stored(&self, parts: Parts) -> Parts {
        let mxcsr = parts.mxcsr && (!self.compacted || self.saved & SSE != 0);
        Parts { components: parts.components & self.saved, mxcsr, ..parts }
    }
}

fn initial_image() -> Image {
    encode(&Registers::default(), true)
}

impl Registers {
    /// The size of an XSAVE image of the x87, SSE and AVX state.
    pub const EXTENDED_BYTES: usize = IMAGE_BYTES;

    /// The x87, SSE and AVX state, as `xsave64` writes it. Bytes 464 to 511 are free for the kernel.
    pub fn save_extended(&self) -> [u8; Self::EXTENDED_BYTES] {
        let mut image = encode(self, true);
        put(&mut image, XSTATE_BV, &ALL.to_le_bytes());
        image
    }

    /// Loads an XSAVE image, or the 512 bytes of an FXSAVE image (which clears the upper halves of the ymm
    /// registers). Changes nothing and returns false if the processor would refuse the image.
    #[must_use]
    pub fn restore_extended(&mut self, bytes: &[u8]) -> bool {
        let mut given = [0; IMAGE_BYTES];
        match bytes.len() {
            IMAGE_BYTES.. => given.copy_from_slice(&bytes[..IMAGE_BYTES]),
            LEGACY_BYTES => {
                put(&mut given, 0, bytes);
                put(&mut given, XSTATE_BV, &(X87 | SSE).to_le_bytes());
            }
            _ => return false,
        }
        let Some(header) = Header::read(&given) else { return false };
        let mut image = initial_image();
        for range in header.stored(Parts::EVERYTHING).ranges() {
            put(&mut image, range.start, &given[range]);
        }
        decode(self, &image, Parts::EVERYTHING)
    }

    /// Puts the x87, SSE and AVX state back as a new program, or a signal handler, finds it.
    pub fn reset_extended(&mut self) {
        let initial = Registers::default();
        (self.x87, self.ymm, self.mxcsr) = (initial.x87, initial.ymm, initial.mxcsr);
    }

    /// The unmasked x87 exceptions that are pending, as bits of the status word.
    pub fn pending_x87_exceptions(&self) -> u16 {
        self.x87.status & !self.x87.control_word() & super::state::EXCEPTIONS
    }
}

/// Stores some ranges of an image: all of them, or none.
fn store_ranges(cpu: &mut Cpu, op: &Op, address: u64, image: &Image, ranges: &[Range<usize>]) -> Step {
    let at = |range: &Range<usize>| address.wrapping_add(range.start as u64);
    for range in ranges {
        cpu.space.probe(at(range), range.len(), Access::Write).map_err(|fault| cpu.refuse(fault))?;
    }
    ranges.iter().try_for_each(|range| cpu.store_bytes(op, at(range), &image[range.clone()]))
}

fn load_range(cpu: &mut Cpu, op: &Op, address: u64, image: &mut Image, range: Range<usize>) -> Step {
    cpu.load_bytes(op, address.wrapping_add(range.start as u64), &mut image[range])
}

/// Loads the `stored` parts from memory, and initialises the rest of `parts`.
fn restore(cpu: &mut Cpu, op: &Op, address: u64, stored: Parts, parts: Parts) -> Step {
    let mut image = initial_image();
    stored.ranges().try_for_each(|range| load_range(cpu, op, address, &mut image, range))?;
    if decode(cpu.regs, &image, parts) { Ok(()) } else { cpu.raise(Trap::Protection) }
}

/// The components that EDX:EAX asks for.
fn requested(cpu: &Cpu) -> u64 {
    (cpu.regs.gpr[RDX] << 32 | cpu.regs.gpr[RAX] & 0xffff_ffff) & ALL
}

pub(super) fn fxsave(cpu: &mut Cpu, op: &Op) -> Step {
    let address = cpu.aligned_address(op, 16)?;
    let parts = Parts::new(cpu, op, X87 | SSE, false);
    let image = encode(cpu.regs, parts.wide_pointers);
    cpu.store_bytes(op, address, &image[..XMM + parts.vectors * SLOT])
}

pub(super) fn fxrstor(cpu: &mut Cpu, op: &Op) -> Step {
    let address = cpu.aligned_address(op, 16)?;
    let parts = Parts::new(cpu, op, X87 | SSE, false);
    restore(cpu, op, address, parts, parts)
}

pub(super) fn xsave(cpu: &mut Cpu, op: &Op) -> Step {
    let address = cpu.aligned_address(op, 64)?;
    let parts = Parts::new(cpu, op, requested(cpu), false);
    let saved = u64::from_le_bytes(cpu.load(op, address.wrapping_add(XSTATE_BV as u64))?);
    let mut image = encode(cpu.regs, parts.wide_pointers);
    put(&mut image, XSTATE_BV, &(saved | parts.components).to_le_bytes());
    let ranges: Vec<_> = parts.ranges().chain(Some(XSTATE_BV..XCOMP_BV)).collect();
    store_ranges(cpu, op, address, &image, &ranges)
}

pub(super) fn xsavec(cpu: &mut Cpu, op: &Op) -> Step {
    let address = cpu.aligned_address(op, 64)?;
    let parts = Parts::new(cpu, op, requested(cpu), true);
    let mut image = encode(cpu.regs, parts.wide_pointers);
    put(&mut image, XSTATE_BV, &parts.components.to_le_bytes());
    put(&mut image, XCOMP_BV, &(parts.components | COMPACTED).to_le_bytes());
    let ranges: Vec<_> = parts.ranges().chain(Some(XSTATE_BV..XCOMP_BV + 8)).collect();
    store_ranges(cpu, op, address, &image, &ranges)
}

pub(super) fn xrstor(cpu: &mut Cpu, op: &Op) -> Step {
    let address = cpu.aligned_address(op, 64)?;
    let mut image = [0; IMAGE_BYTES];
    load_range(cpu, op, address, &mut image, HEADER)?;
    let Some(header) = Header::read(&image) else { return cpu.raise(Trap::Protection) };
    let parts = Parts::new(cpu, op, requested(cpu), header.compacted);
    restore(cpu, op, address, header.stored(parts), parts)
}
