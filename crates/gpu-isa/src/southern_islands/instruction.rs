//! A decoded instruction.

use super::opcode::{Opcode, Type};
use crate::activity::Next;

// Scalar registers with names.
pub(super) const VCC: u8 = 106;
pub(super) const M0: u8 = 124;
pub(super) const EXEC: u8 = 126;
pub(super) const SCALAR_REGISTERS: usize = 128;

/// The floats that need no literal, in the order of their codes.
pub(super) const INLINE_FLOATS: [f32; 8] = [0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0];

/// Where an operand's value is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Nowhere,
    Vector(u8),
    Scalar(u8),
    Integer(i8),
    /// An index into [`INLINE_FLOATS`].
    Float(u8),
    Literal,
    Immediate,
    VccIsZero,
    ExecIsZero,
    Scc,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Operand {
    pub(super) place: Place,
    pub(super) kind: Type,
    pub(super) absolute: bool,
    pub(super) negated: bool,
}

impl Operand {
    pub(super) const NONE: Operand = Operand::new(Place::Nowhere, Type::Nothing);

    pub(super) const fn new(place: Place, kind: Type) -> Operand {
        let place = if matches!(kind, Type::Nothing) { Place::Nowhere } else { place };
        Operand { place, kind, absolute: false, negated: false }
    }

    pub(super) fn exists(self) -> bool {
        self.place != Place::Nowhere
    }

    /// The number of its first register.
    #[inline]
    pub(super) fn register(self) -> usize {
        match self.place {
            Place::Vector(number) | Place::Scalar(number) => number.into(),
            _ => 0,
        }
    }

    pub(super) fn words(self) -> usize {
        self.kind.words().into()
    }
}

/// What only some formats encode.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Modifiers {
    /// Whether it is in the VOP3 encoding.
    pub(super) long: bool,
    pub(super) clamp: bool,
    /// The result is multiplied by 1, 2, 4 or ½.
    pub(super) output: u8,
    pub(super) offen: bool,
    pub(super) idxen: bool,
    pub(super) addr64: bool,
    pub(super) glc: bool,
    pub(super) slc: bool,
    pub(super) lds: bool,
    /// A typed access's data format, and above its four bits the number format.
    pub(super) format: u8,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Instruction {
    pub(super) opcode: &'static Opcode,
    pub(super) sources: [Operand; 4],
    pub(super) result: Operand,
    pub(super) flags: Operand,
    pub(super) literal: u32,
    /// A scalar instruction's immediate, or a memory instruction's offset.
    pub(super) immediate: u16,
    pub(super) modifiers: Modifiers,
    /// One more than the highest vector register that it names.
    pub(super) vector_registers: u16,
    pub(super) summary: Next,
}

// The sources of a buffer instruction.
pub(super) const DATA: usize = 0;
pub(super) const ADDRESS: usize = 1;
pub(super) const RESOURCE: usize = 2;
pub(super) const OFFSET: usize = 3;

/// `count` bits of `word`, from bit `first` up.
#[inline]
pub(super) const fn bits(word: u32, first: u32, count: u32) -> u32 {
    word >> first & ((1u64 << count) - 1) as u32
}

#[inline]
pub(super) const fn bit(word: u32, number: u32) -> bool {
    word >> number & 1 == 1
}

/// The register, first bit and width that `s_getreg` or `s_setreg` names.
pub(super) fn hardware_bits(immediate: u16) -> (u32, u32, u32) {
    let immediate = u32::from(immediate);
    (bits(immediate, 0, 6), bits(immediate, 6, 5), bits(immediate, 11, 5) + 1)
}
