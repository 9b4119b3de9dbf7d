//! The state that both sides start from and end in.

use std::ops::Range;

use ergscope_x86::Bitness;

pub(crate) const PAGE: usize = 4096;
/// A page of `int3`, with the instruction in the middle. Nothing else of the test process is mapped this low.
pub(crate) const CODE: u64 = 0x1000_0000;
pub(crate) const ENTRY: u64 = CODE + PAGE as u64 / 2;
pub(crate) const INT3: u8 = 0xcc;
/// The room at `ENTRY` for a case's instructions.
pub(crate) const CODE_BYTES: usize = 32;
/// Two writable pages, with a read-only page of zeros below and nothing above.
pub(crate) const DATA: u64 = 0x1010_0000;
pub(crate) const DATA_BYTES: usize = 2 * PAGE;
pub(crate) const READ_ONLY: u64 = DATA - PAGE as u64;
pub(crate) const GS_BASE: u64 = 0x3000;

// Linux's selectors.
pub(crate) const USER_CODE: u64 = 0x33;
pub(crate) const USER_CODE_32: u64 = 0x23;
pub(crate) const USER_DATA: u64 = 0x2b;

// The status flags, and the others that programs may change without making the host trap.
pub(crate) const CF: u64 = 1;
pub(crate) const PF: u64 = 1 << 2;
pub(crate) const AF: u64 = 1 << 4;
pub(crate) const ZF: u64 = 1 << 6;
pub(crate) const SF: u64 = 1 << 7;
pub(crate) const DF: u64 = 1 << 10;
pub(crate) const OF: u64 = 1 << 11;
pub(crate) const STATUS_FLAGS: u64 = CF | PF | AF | ZF | SF | OF;
pub(crate) const USER_FLAGS: u64 = STATUS_FLAGS | DF | 1 << 14 | 1 << 21;

// The layout of an XSAVE image.
pub(crate) const IMAGE_BYTES: usize = 832;
pub(crate) const X87_POINTERS: Range<usize> = 6..24;
pub(crate) const MXCSR: usize = 24;
pub(crate) const MXCSR_MASK: Range<usize> = 28..32;
pub(crate) const XSTATE_BV: usize = 512;
const STACK: usize = 32;
const XMM: usize = 160;
const YMM_HIGH: usize = 576;

#[derive(Clone, PartialEq)]
pub(crate) struct Machine {
    pub(crate) gpr: [u64; 16],
    pub(crate) rip: u64,
    pub(crate) flags: u64,
    pub(crate) float: FloatState,
    pub(crate) data: Vec<u8>,
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct FloatState {
    pub(crate) control: u16,
    pub(crate) status: u16,
    pub(crate) occupied: u8,
    /// `st(0)` to `st(7)`, 80 bits each.
    pub(crate) stack: [u128; 8],
    pub(crate) mxcsr: u32,
    pub(crate) ymm: [[u8; 32]; 16],
}

/// Every case ends in a trap: at best, the `int3` after the instruction or at its target.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Ending {
    Breakpoint,
    Divide,
    Overflow,
    Undefined,
    Protection,
    PageFault { page: u64 },
    X87Float,
    SimdFloat,
    Other,
}

#[derive(PartialEq)]
pub(crate) struct Outcome {
    pub(crate) ending: Ending,
    pub(crate) machine: Machine,
}

pub(crate) fn code_selector(bitness: Bitness) -> u64 {
    if bitness == Bitness::Bits64 { USER_CODE } else { USER_CODE_32 }
}

/// What 32-bit code can see of the general registers.
pub(crate) fn narrowed(gpr: [u64; 16]) -> [u64; 16] {
    std::array::from_fn(|index| if index < 8 { gpr[index] & 0xffff_ffff } else { 0 })
}

/// A little-endian number of up to 16 bytes.
pub(crate) fn number(bytes: &[u8]) -> u128 {
    let mut padded = [0; 16];
    padded[..bytes.len()].copy_from_slice(bytes);
    u128::from_le_bytes(padded)
}

impl Machine {
    /// The offsets in `data` of as much of an access as lies there.
    pub(crate) fn offsets(address: u64, length: usize) -> Range<usize> {
        let offset = |address: u64| (address.saturating_sub(DATA) as usize).min(DATA_BYTES);
        offset(address)..offset(address.saturating_add(length as u64))
    }

    /// Writes the bytes that fall in `data`.
    pub(crate) fn write(&mut self, address: u64, bytes: &[u8]) {
        let offsets = Machine::offsets(address, bytes.len());
        let skipped = (DATA.saturating_sub(address) as usize).min(bytes.len());
        self.data[offsets.clone()].copy_from_slice(&bytes[skipped..][..offsets.len()]);
    }
}

impl FloatState {
    pub(crate) fn to_image(&self) -> [u8; IMAGE_BYTES] {
        let mut image = [0; IMAGE_BYTES];
        let mut put = |offset: usize, bytes: &[u8]| image[offset..][..bytes.len()].copy_from_slice(bytes);
        put(0, &self.control.to_le_bytes());
        put(2, &self.status.to_le_bytes());
        put(4, &[self.occupied]);
        put(MXCSR, &self.mxcsr.to_le_bytes());
        put(XSTATE_BV, &[0b111]);
        for (index, value) in self.stack.iter().enumerate() {
            put(STACK + 16 * index, &value.to_le_bytes());
        }
        for (index, ymm) in self.ymm.iter().enumerate() {
            put(XMM + 16 * index, &ymm[..16]);
            put(YMM_HIGH + 16 * index, &ymm[16..]);
        }
        image
    }

    pub(crate) fn from_image(image: &[u8; IMAGE_BYTES]) -> FloatState {
        let mut ymm = [[0; 32]; 16];
        for (index, ymm) in ymm.iter_mut().enumerate() {
            ymm[..16].copy_from_slice(&image[XMM + 16 * index..][..16]);
            if image[XSTATE_BV] & 0b100 != 0 {
                ymm[16..].copy_from_slice(&image[YMM_HIGH + 16 * index..][..16]);
            }
        }
        FloatState {
            control: number(&image[0..2]) as u16,
            status: number(&image[2..4]) as u16,
            occupied: image[4],
            stack: std::array::from_fn(|index| number(&image[STACK + 16 * index..][..10])),
            mxcsr: number(&image[MXCSR..][..4]) as u32,
            ymm,
        }
    }
}
