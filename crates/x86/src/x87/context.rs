//! One instruction's rounding and exceptions.
//!
//! `rustc_apfloat` is not used here: x87 rounds to a precision that is set at run time, reports whether
//! it rounded up, and wraps the exponent on an unmasked overflow or underflow.

use super::extended::{BIAS, Class, Extended, INTEGER_BIT, Operand, SPECIAL};
use super::state::{C1, DENORMAL, INEXACT, INVALID, OVERFLOW, STACK_FAULT, UNDERFLOW, ZERO_DIVIDE};
use super::wide::{Wide, shift_right_sticky};

/// What an unmasked overflow takes from the exponent, and an unmasked underflow adds to it.
const WRAP: i32 = 24576;
/// The exceptions that are found before any result is computed.
const OPERAND_EXCEPTIONS: u16 = INVALID | DENORMAL | ZERO_DIVIDE;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rounding {
    Nearest,
    Down,
    Up,
    TowardZero,
}

/// A format to round to.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// Bits of significand, with the integer bit.
    pub(super) precision: u32,
    pub(super) bias: i32,
}

impl Format {
    pub(super) const SINGLE: Format = Format { precision: 24, bias: 127 };
    pub(super) const DOUBLE: Format = Format { precision: 53, bias: 1023 };
    pub(super) const EXTENDED: Format = Format { precision: 64, bias: BIAS };

    /// The biased exponent of infinities and NaNs.
    pub(super) fn special(self) -> i32 {
        2 * self.bias + 1
    }
}

pub(super) struct Context {
    control: u16,
    pub(super) rounding: Rounding,
    /// Bits for the status word: exceptions, the stack fault, and C1 for "rounded up" or "stack overflow".
    pub(super) raised: u16,
}

impl Context {
    #[inline]
    pub(super) fn new(control: u16) -> Context {
        use Rounding::*;
        Context {
            control,
            rounding: [Nearest, Down, Up, TowardZero][usize::from(control >> 10 & 3)],
            raised: 0,
        }
    }

    /// The format that the precision control gives to sums, products, quotients and square roots.
    #[inline]
    pub(super) fn controlled(&self) -> Format {
        Format { precision: [24, 64, 53, 64][usize::from(self.control >> 8 & 3)], bias: BIAS }
    }

    /// Whether one of these exceptions was raised and is not masked.
    #[inline]
    pub(super) fn trapped(&self, exceptions: u16) -> bool {
        self.raised & !self.control & exceptions != 0
    }

    /// Whether the instruction must leave its destination and the stack alone.
    #[inline]
    pub(super) fn is_abandoned(&self) -> bool {
        self.trapped(OPERAND_EXCEPTIONS)
    }

    /// What goes into the status word. An abandoned instruction never rounded.
    #[inline]
    pub(super) fn status(&self) -> u16 {
        let rounded = !self.is_abandoned() || self.raised & STACK_FAULT != 0;
        if rounded { self.raised } else { self.raised & OPERAND_EXCEPTIONS }
    }

    pub(super) fn invalid(&mut self) -> Extended {
        self.raised |= INVALID;
        Extended::INDEFINITE
    }

    pub(super) fn stack_underflow(&mut self) -> Extended {
        self.raised = STACK_FAULT;
        self.invalid()
    }

    pub(super) fn stack_overflow(&mut self) -> Extended {
        self.raised = STACK_FAULT | C1;
        self.invalid()
    }

    pub(super) fn divide_by_zero(&mut self, negative: bool) -> Extended {
        self.raised |= ZERO_DIVIDE;
        Extended::infinity(negative)
    }

    /// The result, if either operand is not a number. Pass an only operand twice.
    #[inline]
    pub(super) fn screen(&mut self, a: Operand, b: Operand) -> Option<Extended> {
        let is_number =
            |class| matches!(class, Class::Zero | Class::Denormal | Class::Normal | Class::Infinity);
        (!is_number(a.class) || !is_number(b.class)).then(|| self.not_a_number(a, b))
    }

    #[cold]
    fn not_a_number(&mut self, a: Operand, b: Operand) -> Extended {
        let either = |class| a.class == class || b.class == class;
        if either(Class::Empty) {
            return self.stack_underflow();
        }
        if either(Class::Unsupported) {
            return self.invalid();
        }
        if either(Class::SignalingNan) {
            self.raised |= INVALID;
        }
        // Of two NaNs the larger significand wins, and then the positive one.
        let rank = |operand: Operand| (operand.is_nan(), operand.value.significand, !operand.negative());
        if rank(a) >= rank(b) { a.value.quieted() } else { b.value.quieted() }
    }

    /// Call once invalid operations and divisions by zero are ruled out: they come first.
    #[inline]
    pub(super) fn note_denormals(&mut self, a: Operand, b: Operand) {
        if a.class == Class::Denormal || b.class == Class::Denormal {
            self.raised |= DENORMAL;
        }
    }

    /// Whether a magnitude goes up, given its last kept bit and the dropped bits, moved to the top.
    #[inline]
    fn rounds_up(&self, negative: bool, odd: bool, dropped: u128) -> bool {
        const HALF: u128 = 1 << 127;
        match self.rounding {
            Rounding::Nearest => dropped > HALF || dropped == HALF && odd,
            Rounding::Down => negative && dropped != 0,
            Rounding::Up => !negative && dropped != 0,
            Rounding::TowardZero => false,
        }
    }

    /// Keeps the top `precision` bits. Returns them, perhaps with a carry, and the flags for doing so.
    #[inline]
    fn keep(&self, negative: bool, bits: u128, precision: u32) -> (u128, u16) {
        let (kept, dropped) = (bits >> (128 - precision), bits << precision);
        let up = self.rounds_up(negative, kept & 1 != 0, dropped);
        (kept + u128::from(up), if up { C1 } else { 0 } | if dropped != 0 { INEXACT } else { 0 })
    }

    /// The magnitude of a number below 2^64, rounded to an integer.
    pub(super) fn round_to_integer(&mut self, value: Wide) -> u128 {
        let bits = shift_right_sticky(value.significand, 63i32.abs_diff(value.exponent));
        let (integer, flags) = self.keep(value.negative, bits, 64);
        self.raised |= flags;
        integer
    }

    /// Rounds to a register's full precision.
    pub(super) fn round_fully(&mut self, value: Wide) -> Extended {
        self.round(value, Format::EXTENDED)
    }

    /// The result has the format's own biased exponent, and its significand at the top of 64 bits.
    #[inline]
    pub(super) fn round(&mut self, value: Wide, format: Format) -> Extended {
        if value.is_zero() {
            return Extended::zero(value.negative);
        }
        let (kept, flags) = self.keep(value.negative, value.significand, format.precision);
        let carried = kept >> format.precision != 0;
        let significand = if carried { INTEGER_BIT } else { (kept as u64) << (64 - format.precision) };
        let exponent = value.exponent + format.bias + i32::from(carried);
        if (1..format.special()).contains(&exponent) {
            self.raised |= flags;
            return Extended::new(value.negative, exponent as u16, significand);
        }
        let exception = if exponent > 0 { OVERFLOW } else { UNDERFLOW };
        match self.control & exception {
            0 => self.wrap(value.negative, exponent, significand, exception | flags),
            OVERFLOW => self.overflow(value.negative, format),
            _ => self.denormalize(value, format),
        }
    }

    /// An unmasked overflow or underflow. Only `fscale` can go so far that wrapping does not help.
    #[cold]
    fn wrap(&mut self, negative: bool, exponent: i32, significand: u64, flags: u16) -> Extended {
        const TOO_LARGE: i32 = SPECIAL as i32;
        let (result, flags) = match exponent + if exponent > 0 { -WRAP } else { WRAP } {
            ..=0 => (Extended::zero(negative), flags & !C1 | INEXACT),
            TOO_LARGE.. => (Extended::infinity(negative), flags | C1 | INEXACT),
            wrapped => (Extended::new(negative, wrapped as u16, significand), flags),
        };
        self.raised |= flags;
        result
    }

    #[cold]
    fn overflow(&mut self, negative: bool, format: Format) -> Extended {
        self.raised |= OVERFLOW | INEXACT;
        if self.rounds_up(negative, true, u128::MAX) {
            self.raised |= C1;
            return Extended::new(negative, format.special() as u16, INTEGER_BIT);
        }
        Extended::new(negative, format.special() as u16 - 1, u64::MAX << (64 - format.precision))
    }

    #[cold]
    fn denormalize(&mut self, value: Wide, format: Format) -> Extended {
        let bits = shift_right_sticky(value.significand, 1i32.abs_diff(value.exponent + format.bias));
        let (kept, flags) = self.keep(value.negative, bits, format.precision);
        if flags != 0 {
            self.raised |= flags | UNDERFLOW;
        }
        let significand = (kept as u64) << (64 - format.precision);
        Extended::new(value.negative, u16::from(significand >= INTEGER_BIT), significand)
    }
}
