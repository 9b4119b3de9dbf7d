//! What a row of the opcode tables holds.

use super::instruction::Instruction;
use super::state::State;
use crate::activity::{Operation, Rate};
use crate::family::Surroundings;
use crate::fault::Trap;

/// An instruction encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Format {
    Sop2,
    Sopk,
    Sop1,
    Sopc,
    Sopp,
    Smrd,
    Vop2,
    Vop1,
    Vopc,
    Vop3,
    Ds,
    Mubuf,
    Mtbuf,
}

/// What an operand holds. It sets how many registers it spans, and how constants and modifiers are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Type {
    Nothing,
    B32,
    B64,
    B96,
    B128,
    B256,
    B512,
    I32,
    I64,
    F16,
    F32,
    F64,
    /// A bit for each lane, in a pair of scalar registers.
    Mask,
    /// One word for the whole wavefront, in a vector instruction.
    Uniform,
    /// Names some bits of a hardware register.
    HardwareBits,
    /// The limits of an `s_waitcnt`.
    Counters,
}

impl Type {
    pub(super) const fn words(self) -> u8 {
        match self {
            Type::Nothing => 0,
            Type::B64 | Type::I64 | Type::F64 | Type::Mask => 2,
            Type::B96 => 3,
            Type::B128 => 4,
            Type::B256 => 8,
            Type::B512 => 16,
            _ => 1,
        }
    }
}

/// Where a source is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Origin {
    /// In the format's next source field.
    Field,
    /// In the destination field.
    Destination,
    /// In the 16-bit immediate.
    Immediate,
    /// In the word after the instruction.
    Literal,
    /// Nowhere: it is always `vcc`.
    Vcc,
}

pub(super) type Execute = fn(&mut State, &Instruction, &mut Surroundings) -> Result<(), Trap>;

#[derive(Debug)]
pub(super) struct Opcode {
    pub(super) format: Format,
    pub(super) number: u16,
    pub(super) name: &'static str,
    pub(super) operation: Operation,
    pub(super) rate: Rate,
    pub(super) sources: &'static [(Type, Origin)],
    pub(super) result: Type,
    /// Whether it also writes a mask, such as the carries.
    pub(super) flags: bool,
    pub(super) execute: Execute,
}

impl Opcode {
    /// Whether a VOP1, VOP2 or VOPC opcode has a VOP3 form as well.
    pub(super) fn has_two_encodings(&self) -> bool {
        let unusual = |&(kind, origin): &(Type, Origin)| kind == Type::Uniform || origin == Origin::Literal;
        matches!(self.format, Format::Vop1 | Format::Vop2 | Format::Vopc)
            && self.result != Type::Uniform
            && !self.sources.iter().any(unusual)
    }
}
