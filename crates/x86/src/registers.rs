//! The user-visible state of one thread.

use std::fmt;
use std::ops::{Deref, DerefMut};

use crate::flags::{AC, DF, Flags, ID, IF, NT, TF};
use crate::x87;

/// The numbers of the general registers, as instructions encode them.
#[allow(missing_docs)]
pub mod gpr {
    pub const RAX: usize = 0;
    pub const RCX: usize = 1;
    pub const RDX: usize = 2;
    pub const RBX: usize = 3;
    pub const RSP: usize = 4;
    pub const RBP: usize = 5;
    pub const RSI: usize = 6;
    pub const RDI: usize = 7;
    pub const R8: usize = 8;
    pub const R9: usize = 9;
    pub const R10: usize = 10;
    pub const R11: usize = 11;
    pub const R12: usize = 12;
    pub const R13: usize = 13;
    pub const R14: usize = 14;
    pub const R15: usize = 15;
}

/// The word size of a program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Bitness {
    /// i386.
    Bits32 = 32,
    /// x86-64.
    #[default]
    Bits64 = 64,
}

impl Bitness {
    /// The bytes in a pointer.
    #[inline]
    pub fn bytes(self) -> u8 {
        self as u8 / 8
    }

    /// How many vector registers a program can name.
    pub(crate) fn vector_registers(self) -> usize {
        if self == Bitness::Bits64 { 16 } else { 8 }
    }
}

/// A general register, or a term of an address. As an enum, it indexes [`Gprs`] with no bounds check.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[rustfmt::skip]
pub(crate) enum Slot {
    Rax, Rcx, Rdx, Rbx, Rsp, Rbp, Rsi, Rdi, R8, R9, R10, R11, R12, R13, R14, R15,
    /// Stands for an absent base, index or segment, so that addresses are computed without branches.
    Zero,
    /// Copies of the segment bases, valid while code runs.
    FsBase, GsBase,
}

impl Slot {
    const COUNT: usize = Slot::GsBase as usize + 1;

    #[inline(always)]
    pub(crate) fn of_number(number: usize) -> Slot {
        use Slot::*;
        [Rax, Rcx, Rdx, Rbx, Rsp, Rbp, Rsi, Rdi, R8, R9, R10, R11, R12, R13, R14, R15][number % 16]
    }
}

/// The 16 general registers. Use it as a `[u64; 16]`, indexed by the constants in [`gpr`].
#[derive(Clone, Default)]
#[repr(transparent)]
pub struct Gprs([u64; Slot::COUNT]);

impl Gprs {
    #[inline(always)]
    pub(crate) fn slot(&self, slot: Slot) -> u64 {
        self.0[slot as usize]
    }

    #[inline(always)]
    pub(crate) fn set_slot(&mut self, slot: Slot, value: u64) {
        self.0[slot as usize] = value;
    }
}

impl Deref for Gprs {
    type Target = [u64; 16];

    #[inline(always)]
    fn deref(&self) -> &[u64; 16] {
        self.0.first_chunk().expect("the general registers come first")
    }
}

impl DerefMut for Gprs {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [u64; 16] {
        self.0.first_chunk_mut().expect("the general registers come first")
    }
}

impl PartialEq for Gprs {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl fmt::Debug for Gprs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:x?}", **self)
    }
}

/// The flags beside the status flags that user code may change.
const CONTROL_FLAGS: u64 = TF | DF | NT | AC | ID;
/// Bit 1 and the interrupt flag always read as set.
const FIXED_FLAGS: u64 = 1 << 1 | IF;
/// Round to nearest, with every exception masked.
const INITIAL_MXCSR: u32 = 0x1f80;

/// The registers of one thread.
#[derive(Clone, Debug, PartialEq)]
pub struct Registers {
    /// The general registers.
    pub gpr: Gprs,
    /// The address of the next instruction.
    pub rip: u64,
    /// What an `fs:` prefix adds to an address.
    pub fs_base: u64,
    /// What a `gs:` prefix adds to an address.
    pub gs_base: u64,
    /// The selectors in ES, CS, SS, DS, FS and GS.
    pub selectors: [u16; 6],
    /// The bases of the segments that a 32-bit thread has asked Linux for, from [`Registers::FIRST_THREAD_SEGMENT`] on.
    pub thread_segments: [Option<u32>; 3],
    /// The vector registers, least significant byte first. An xmm register is the first half.
    pub ymm: [[u8; 32]; 16],
    /// The control and status word of SSE and AVX.
    pub mxcsr: u32,
    /// The hardware thread that runs this thread, for `rdpid`, `rdtscp` and `cpuid`. The kernel sets it.
    pub processor: u32,
    pub(crate) x87: x87::State,
    pub(crate) flags: Flags,
    pub(crate) control_flags: u64,
}

impl Registers {
    /// The registers as Linux hands them to a new program.
    pub fn new(bitness: Bitness) -> Self {
        Self {
            gpr: Gprs::default(),
            rip: 0,
            fs_base: 0,
            gs_base: 0,
            selectors: match bitness {
                Bitness::Bits32 => [0x2b, 0x23, 0x2b, 0x2b, 0, 0],
                Bitness::Bits64 => [0, 0x33, 0x2b, 0, 0, 0],
            },
            thread_segments: [None; 3],
            ymm: [[0; 32]; 16],
            mxcsr: INITIAL_MXCSR,
            processor: 0,
            x87: x87::State::default(),
            flags: Flags::from_bits(0),
            control_flags: 0,
        }
    }

    /// The value of RFLAGS.
    pub fn rflags(&self) -> u64 {
        self.flags.bits() | self.control_flags | FIXED_FLAGS
    }

    /// Sets the flags that user code may change, and ignores the other bits.
    pub fn set_rflags(&mut self, value: u64) {
        self.flags = Flags::from_bits(value);
        self.control_flags = value & CONTROL_FLAGS;
    }

    /// Writes the low `size` bytes of a general register. A write of 4 bytes clears the upper half.
    #[inline(always)]
    pub(crate) fn set_gpr(&mut self, number: usize, size: u8, value: u64) {
        let register = &mut self.gpr[number % 16];
        let kept = if size < 4 { *register & !mask(size) } else { 0 };
        *register = kept | value & mask(size);
    }
}

impl Default for Registers {
    fn default() -> Self {
        Self::new(Bitness::Bits64)
    }
}

/// Ones in the low `size` bytes, for a size of 1 to 8.
#[inline(always)]
pub(crate) fn mask(size: u8) -> u64 {
    u64::MAX.wrapping_shr(64u32.wrapping_sub(8 * u32::from(size)))
}

/// The low `size` bytes as a signed number, for a size of 1 to 8.
#[inline(always)]
pub(crate) fn signed(value: u64, size: u8) -> i64 {
    let unused = 64u32.wrapping_sub(8 * u32::from(size));
    (value as i64).wrapping_shl(unused).wrapping_shr(unused)
}
