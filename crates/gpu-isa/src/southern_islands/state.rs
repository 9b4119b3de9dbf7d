//! A wavefront's registers.

use super::instruction::{
    EXEC, INLINE_FLOATS, Instruction, M0, Operand, Place, SCALAR_REGISTERS, VCC, bit, bits,
};
use super::opcode::Type;
use crate::float::Round;
use crate::lanes::Lanes;
use crate::work_group::Status;

/// What every instruction needs comes first.
#[derive(Debug)]
#[repr(C)]
pub(super) struct State {
    pub(super) pc: u64,
    pub(super) vectors: Vec<Lanes<u32>>,
    pub(super) mode: Mode,
    pub(super) scc: bool,
    pub(super) status: Status,
    /// Instructions so far, which stand in for the clock.
    pub(super) executed: u64,
    /// Indexed by operand code, so that `vcc`, `m0` and `exec` are among them.
    pub(super) scalars: [u32; SCALAR_REGISTERS],
    pub(super) scratch: Vec<u8>,
    pub(super) scratch_address: u64,
}

/// The `MODE` register.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Mode(pub(super) u32);

impl Mode {
    pub(super) const NUMBER: u32 = 1;
    pub(super) const CLAMPS_NAN: u32 = 8;
    pub(super) const IEEE: u32 = 9;
    pub(super) const SKIPS_VECTORS: u32 = 28;
    /// The first of three bits that hold the depth of the fork stack.
    pub(super) const FORK_DEPTH: u32 = 29;

    /// Singles have the first of each pair of two-bit fields, and doubles the second.
    fn field(self, first: u32, kind: Type) -> u32 {
        bits(self.0, if kind == Type::F64 { first + 2 } else { first }, 2)
    }

    /// How results of this type round, unless it is to the nearest.
    #[inline]
    pub(super) fn directed_rounding(self, kind: Type) -> Option<Round> {
        match self.field(0, kind) {
            0 => None,
            1 => Some(Round::TowardPositive),
            2 => Some(Round::TowardNegative),
            _ => Some(Round::TowardZero),
        }
    }

    pub(super) fn reads_denormals(self, kind: Type) -> bool {
        bit(self.field(4, kind), 0)
    }

    pub(super) fn writes_denormals(self, kind: Type) -> bool {
        bit(self.field(4, kind), 1)
    }

    pub(super) fn has(self, flag: u32) -> bool {
        bit(self.0, flag)
    }

    pub(super) fn set(&mut self, first: u32, width: u32, value: u32) {
        let mask = bits(u32::MAX, 0, width) << first;
        self.0 = self.0 & !mask | value << first & mask;
    }
}

impl State {
    #[inline]
    pub(super) fn pair(&self, first: usize) -> u64 {
        let words = &self.scalars[first..first + 2];
        u64::from(words[1]) << 32 | u64::from(words[0])
    }

    #[inline]
    pub(super) fn set_pair(&mut self, first: usize, value: u64) {
        self.scalars[first..first + 2].copy_from_slice(&[value as u32, (value >> 32) as u32]);
    }

    #[inline]
    pub(super) fn exec(&self) -> u64 {
        self.pair(EXEC.into())
    }

    #[inline]
    pub(super) fn set_exec(&mut self, mask: u64) {
        self.set_pair(EXEC.into(), mask);
    }

    #[inline]
    pub(super) fn vcc(&self) -> u64 {
        self.pair(VCC.into())
    }

    pub(super) fn m0(&self) -> u32 {
        self.scalars[usize::from(M0)]
    }

    /// A 32-bit source that is the same for every lane. A vector register gives its lane 0.
    #[inline]
    pub(super) fn word(&self, instruction: &Instruction, source: usize) -> u32 {
        let operand = &instruction.sources[source];
        match operand.place {
            Place::Scalar(number) => self.scalars[usize::from(number)],
            Place::Integer(value) => value as u32,
            Place::Literal => instruction.literal,
            _ => self.unusual_word(instruction, operand),
        }
    }

    fn unusual_word(&self, instruction: &Instruction, operand: &Operand) -> u32 {
        match operand.place {
            Place::Float(index) => INLINE_FLOATS[usize::from(index)].to_bits(),
            Place::Immediate if operand.kind == Type::I32 => instruction.immediate as i16 as u32,
            Place::Immediate => instruction.immediate.into(),
            Place::Vector(number) => self.vectors[usize::from(number)][0],
            Place::VccIsZero => (self.vcc() == 0).into(),
            Place::ExecIsZero => (self.exec() == 0).into(),
            Place::Scc => self.scc.into(),
            _ => 0,
        }
    }

    /// A 64-bit source that is the same for every lane.
    #[inline]
    pub(super) fn double_word(&self, instruction: &Instruction, source: usize) -> u64 {
        let operand = &instruction.sources[source];
        match (operand.place, operand.kind) {
            (Place::Scalar(first), _) => self.pair(first.into()),
            (Place::Integer(value), _) => value as u64,
            (Place::Float(index), _) => f64::from(INLINE_FLOATS[usize::from(index)]).to_bits(),
            (Place::Literal, Type::F64) => u64::from(instruction.literal) << 32,
            (Place::Literal, Type::I64) => instruction.literal as i32 as u64,
            _ => self.word(instruction, source).into(),
        }
    }

    /// One lane's value of up to 64 bits in the vector registers from `first` up.
    pub(super) fn lane(&self, first: usize, words: usize, lane: usize) -> u64 {
        self.vectors[first..first + words]
            .iter()
            .rev()
            .fold(0, |value, word| value << 32 | u64::from(word[lane]))
    }

    pub(super) fn set_lane(&mut self, first: usize, words: usize, lane: usize, value: u64) {
        for (register, word) in self.vectors[first..first + words].iter_mut().zip([value, value >> 32]) {
            register[lane] = word as u32;
        }
    }

    /// The vector registers of an operand.
    pub(super) fn registers(&mut self, operand: Operand) -> &mut [Lanes<u32>] {
        &mut self.vectors[operand.register()..][..operand.words()]
    }
}
