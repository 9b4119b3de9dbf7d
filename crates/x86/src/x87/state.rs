//! The x87 register stack, which MMX shares.

use super::extended::{Class, Extended, Operand};

// The exceptions, as flags in the status word and as masks in the control word.
pub(super) const INVALID: u16 = 1 << 0;
pub(super) const DENORMAL: u16 = 1 << 1;
pub(super) const ZERO_DIVIDE: u16 = 1 << 2;
pub(super) const OVERFLOW: u16 = 1 << 3;
pub(super) const UNDERFLOW: u16 = 1 << 4;
pub(super) const INEXACT: u16 = 1 << 5;
pub(super) const EXCEPTIONS: u16 = 0x3f;

// The rest of the status word.
pub(super) const STACK_FAULT: u16 = 1 << 6;
pub(super) const C0: u16 = 1 << 8;
pub(super) const C1: u16 = 1 << 9;
pub(super) const C2: u16 = 1 << 10;
pub(super) const C3: u16 = 1 << 14;
pub(super) const CONDITIONS: u16 = C0 | C1 | C2 | C3;
const TOP_SHIFT: u32 = 11;
/// The error summary and busy bits, which follow from the flags and their masks.
const SUMMARY: u16 = 1 << 7 | 1 << 15;

/// Round to nearest with 64 bits, and every exception masked.
const INITIAL_CONTROL: u16 = 0x037f;
const CONTROL_WRITABLE: u16 = 0x1f3f;
const CONTROL_ALWAYS_SET: u16 = 0x0040;

/// The x87 and MMX registers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct State {
    /// By physical number: `st(i)` is register `top + i`.
    registers: [Extended; 8],
    top: u8,
    /// A bit for each physical register that is not empty.
    pub(super) occupied: u8,
    control: u16,
    /// The exception flags, the stack fault and the condition codes.
    pub(super) status: u16,
    /// The address of the last instruction that computed or moved a value. The last opcode and data
    /// address are not kept: processors disagree on when they record them.
    pub(super) last_instruction: u64,
}

impl Default for State {
    fn default() -> State {
        let registers = Default::default();
        State { registers, top: 0, occupied: 0, control: INITIAL_CONTROL, status: 0, last_instruction: 0 }
    }
}

impl State {
    #[inline]
    pub(crate) fn mmx(&self, number: usize) -> u64 {
        self.registers[number % 8].significand
    }

    #[inline]
    pub(crate) fn set_mmx(&mut self, number: usize, value: u64) {
        self.registers[number % 8] = Extended { significand: value, sign_exponent: u16::MAX };
    }

    /// What every MMX instruction does to the stack.
    #[inline]
    pub(crate) fn enter_mmx(&mut self) {
        (self.top, self.occupied) = (0, u8::MAX);
    }

    pub(crate) fn emms(&mut self) {
        (self.top, self.occupied) = (0, 0);
    }

    /// Whether an unmasked exception waits for the next x87 or MMX instruction to report it.
    #[inline]
    pub(crate) fn exception_pending(&self) -> bool {
        self.status & !self.control & EXCEPTIONS != 0
    }

    /// `fninit`, which leaves the registers' bits alone.
    pub(super) fn initialize(&mut self) {
        *self = State { registers: self.registers, ..State::default() };
    }

    pub(super) fn control_word(&self) -> u16 {
        self.control
    }

    pub(super) fn set_control_word(&mut self, word: u16) {
        self.control = word & CONTROL_WRITABLE | CONTROL_ALWAYS_SET;
    }

    pub(super) fn status_word(&self) -> u16 {
        self.status | u16::from(self.top) << TOP_SHIFT | if self.exception_pending() { SUMMARY } else { 0 }
    }

    pub(super) fn set_status_word(&mut self, word: u16) {
        self.status = word & (EXCEPTIONS | STACK_FAULT | CONDITIONS);
        self.top = (word >> TOP_SHIFT) as u8 % 8;
    }

    /// Two bits for each physical register: valid, zero, special or empty.
    pub(super) fn tag_word(&self) -> u16 {
        let tag = |number: usize| match self.registers[number].class() {
            _ if self.occupied >> number & 1 == 0 => 3,
            Class::Normal => 0,
            Class::Zero => 1,
            _ => 2,
        };
        (0..8).map(|number| tag(number) << (2 * number)).sum()
    }

    pub(super) fn set_tag_word(&mut self, word: u16) {
        self.occupied = (0..8).map(|number| u8::from(word >> (2 * number) & 3 != 3) << number).sum();
    }

    #[inline]
    fn physical(&self, index: usize) -> usize {
        (usize::from(self.top) + index) % 8
    }

    #[inline]
    pub(super) fn is_empty(&self, index: usize) -> bool {
        self.occupied >> self.physical(index) & 1 == 0
    }

    /// The bits of `st(index)`, whatever its tag.
    #[inline]
    pub(super) fn bits(&self, index: usize) -> Extended {
        self.registers[self.physical(index)]
    }

    pub(super) fn set_bits(&mut self, index: usize, value: Extended) {
        self.registers[self.physical(index)] = value;
    }

    /// `st(index)`.
    #[inline]
    pub(super) fn get(&self, index: usize) -> Operand {
        match self.is_empty(index) {
            true => Operand { value: Extended::INDEFINITE, class: Class::Empty },
            false => self.bits(index).into(),
        }
    }

    #[inline]
    pub(super) fn set(&mut self, index: usize, value: Extended) {
        self.set_bits(index, value);
        self.occupied |= 1 << self.physical(index);
    }

    #[inline]
    pub(super) fn free(&mut self, index: usize) {
        self.occupied &= !(1 << self.physical(index));
    }

    /// Makes `st(index)` the top.
    #[inline]
    pub(super) fn rotate(&mut self, index: usize) {
        self.top = self.physical(index) as u8;
    }

    #[inline]
    pub(super) fn is_full(&self) -> bool {
        !self.is_empty(7)
    }

    #[inline]
    pub(super) fn push(&mut self, value: Extended) {
        self.rotate(7);
        self.set(0, value);
    }

    #[inline]
    pub(super) fn pop(&mut self) {
        self.free(0);
        self.rotate(1);
    }
}
