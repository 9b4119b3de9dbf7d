//! The six status flags, kept in a form that is cheap to write.
//!
//! Most flags are overwritten unread, so ZF, SF, PF and AF are only derived from the last result on demand.

use iced_x86::ConditionCode;

pub(crate) const CF: u64 = 1 << 0;
pub(crate) const PF: u64 = 1 << 2;
pub(crate) const AF: u64 = 1 << 4;
pub(crate) const ZF: u64 = 1 << 6;
pub(crate) const SF: u64 = 1 << 7;
pub(crate) const TF: u64 = 1 << 8;
pub(crate) const IF: u64 = 1 << 9;
pub(crate) const DF: u64 = 1 << 10;
pub(crate) const OF: u64 = 1 << 11;
pub(crate) const NT: u64 = 1 << 14;
pub(crate) const AC: u64 = 1 << 18;
pub(crate) const ID: u64 = 1 << 21;

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Flags {
    /// The last result, sign-extended.
    result: i64,
    pub(crate) carry: bool,
    pub(crate) overflow: bool,
    /// Flips PF, AF and SF (at their places in RFLAGS) from what `result` alone implies.
    flips: u16,
}

impl Flags {
    /// Takes the status flags from an RFLAGS value.
    #[inline]
    pub(crate) fn from_bits(bits: u64) -> Self {
        // Both stand-in results are positive and have a low byte of zero, whose parity is even.
        let result = if bits & ZF != 0 { 0 } else { 0x100 };
        let flips = ((bits ^ PF) & (PF | AF | SF)) as u16;
        Self { result, carry: bits & CF != 0, overflow: bits & OF != 0, flips }
    }

    /// The flags of a sign-extended result with CF, OF and AF clear.
    #[inline(always)]
    pub(crate) fn logic(result: i64) -> Self {
        Self { result, carry: false, overflow: false, flips: (result as u64 & AF) as u16 }
    }

    /// The flags of the sum or difference of `a` and `b`, given as a sign-extended result.
    #[inline(always)]
    pub(crate) fn arithmetic(a: u64, b: u64, result: i64, carry: bool, overflow: bool) -> Self {
        Self { result, carry, overflow, flips: ((a ^ b) & AF) as u16 }
    }

    /// The flags of a shift's sign-extended result, with AF set.
    #[inline(always)]
    pub(crate) fn shift(result: i64, carry: bool, overflow: bool) -> Self {
        Self { result, carry, overflow, flips: (!result as u64 & AF) as u16 }
    }

    /// The status flags at their places in RFLAGS.
    pub(crate) fn bits(&self) -> u64 {
        let bit = |set: bool, flag: u64| if set { flag } else { 0 };
        bit(self.carry, CF)
            | bit(self.parity(), PF)
            | (self.result as u64 ^ u64::from(self.flips)) & AF
            | bit(self.zero(), ZF)
            | bit(self.sign(), SF)
            | bit(self.overflow, OF)
    }

    /// Sets or clears the flags in `mask` and keeps the others.
    pub(crate) fn set(&mut self, mask: u64, value: bool) {
        let bits = self.bits();
        *self = Self::from_bits(if value { bits | mask } else { bits & !mask });
    }

    #[inline(always)]
    pub(crate) fn zero(&self) -> bool {
        self.result == 0
    }

    #[inline(always)]
    pub(crate) fn sign(&self) -> bool {
        (self.result < 0) != (u64::from(self.flips) & SF != 0)
    }

    #[inline(always)]
    pub(crate) fn parity(&self) -> bool {
        (self.result as u8 ^ self.flips as u8 & PF as u8).count_ones().is_multiple_of(2)
    }

    #[inline(always)]
    pub(crate) fn holds(&self, condition: ConditionCode) -> bool {
        match condition {
            ConditionCode::None => true,
            ConditionCode::o => self.overflow,
            ConditionCode::no => !self.overflow,
            ConditionCode::b => self.carry,
            ConditionCode::ae => !self.carry,
            ConditionCode::e => self.zero(),
            ConditionCode::ne => !self.zero(),
            ConditionCode::be => self.carry | self.zero(),
            ConditionCode::a => !(self.carry | self.zero()),
            ConditionCode::s => self.sign(),
            ConditionCode::ns => !self.sign(),
            ConditionCode::p => self.parity(),
            ConditionCode::np => !self.parity(),
            ConditionCode::l => self.sign() != self.overflow,
            ConditionCode::ge => self.sign() == self.overflow,
            ConditionCode::le => self.zero() | (self.sign() != self.overflow),
            ConditionCode::g => !self.zero() & (self.sign() == self.overflow),
        }
    }
}

impl PartialEq for Flags {
    fn eq(&self, other: &Self) -> bool {
        self.bits() == other.bits()
    }
}
