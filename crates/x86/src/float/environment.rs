//! MXCSR: the controls that an instruction reads and the exceptions that it raises.

pub(super) const INVALID: u32 = 1 << 0;
pub(super) const DENORMAL: u32 = 1 << 1;
pub(super) const DIVIDE_BY_ZERO: u32 = 1 << 2;
pub(super) const OVERFLOW: u32 = 1 << 3;
pub(super) const UNDERFLOW: u32 = 1 << 4;
pub(super) const INEXACT: u32 = 1 << 5;
pub(super) const DENORMALS_ARE_ZERO: u32 = 1 << 6;
pub(super) const FLUSH_TO_ZERO: u32 = 1 << 15;
/// How far an exception's mask bit lies above its flag.
pub(super) const MASK_SHIFT: u32 = 7;
pub(super) const ROUNDING_SHIFT: u32 = 13;
const ROUNDING: u32 = 3 << ROUNDING_SHIFT;
/// The exceptions that are found in the operands, before a result is computed.
const PRE_COMPUTATION: u32 = INVALID | DENORMAL | DIVIDE_BY_ZERO;

/// A rounding direction, numbered as in MXCSR and in immediates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
}

impl Rounding {
    #[inline(always)]
    fn from_bits(bits: u32) -> Rounding {
        match bits & 3 {
            0 => Rounding::Nearest,
            1 => Rounding::Down,
            2 => Rounding::Up,
            _ => Rounding::TowardZero,
        }
    }
}

/// MXCSR as one instruction sees it, and the exceptions raised so far by any of its lanes.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Environment {
    mxcsr: u32,
    raised: u32,
}

impl Environment {
    #[inline(always)]
    pub(crate) fn new(mxcsr: u32) -> Environment {
        Environment { mxcsr, raised: 0 }
    }

    /// Adds the raised exceptions to `mxcsr`. False if one is unmasked: the instruction must fault.
    #[inline(always)]
    pub(crate) fn finish(self, mxcsr: &mut u32) -> bool {
        if self.raised == 0 {
            return true;
        }
        let unmasked = self.unmasked();
        *mxcsr |= if unmasked & PRE_COMPUTATION == 0 { self.raised } else { self.raised & PRE_COMPUTATION };
        unmasked == 0
    }

    #[inline(always)]
    pub(crate) fn rounding(&self) -> Rounding {
        Rounding::from_bits(self.mxcsr >> ROUNDING_SHIFT)
    }

    /// The direction that the immediate of `roundps` or `vcvtps2ph` selects.
    #[inline(always)]
    pub(super) fn rounding_from(&self, immediate: u8) -> Rounding {
        const USE_MXCSR: u8 = 4;
        if immediate & USE_MXCSR == 0 { Rounding::from_bits(immediate.into()) } else { self.rounding() }
    }

    /// Whether rounding is to nearest, as on the host, and one more inexact result would change nothing.
    #[inline(always)]
    pub(super) fn ignores_inexact(&self) -> bool {
        const SET_AND_MASKED: u32 = INEXACT | INEXACT << MASK_SHIFT;
        self.mxcsr & (ROUNDING | SET_AND_MASKED) == SET_AND_MASKED
    }

    #[inline(always)]
    pub(super) fn has(&self, control: u32) -> bool {
        self.mxcsr & control != 0
    }

    pub(super) fn masks(&self, exception: u32) -> bool {
        self.has(exception << MASK_SHIFT)
    }

    #[inline(always)]
    pub(super) fn raise(&mut self, exceptions: u32) {
        self.raised |= exceptions;
    }

    #[inline(always)]
    pub(super) fn raise_if(&mut self, condition: bool, exceptions: u32) {
        self.raise(if condition { exceptions } else { 0 });
    }

    #[inline(always)]
    fn unmasked(&self) -> u32 {
        self.raised & !(self.mxcsr >> MASK_SHIFT)
    }
}
