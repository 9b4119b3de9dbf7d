//! Decoded instructions.

use super::opcodes::Opcode;
use crate::activity::Next;
use crate::atomic::Atomic;

/// The x, y, z and w of a register. Each is a row of lanes, numbered `register * CHANNELS + channel`.
pub(super) const CHANNELS: usize = 4;
pub(super) const REGISTERS: usize = 128;
/// A bundle has a slot for each channel, and then the transcendental one.
pub(super) const SLOTS: usize = 5;
pub(super) const TRANSCENDENTAL: usize = 4;
/// Addresses in the code count words of this size.
pub(super) const WORD_BYTES: usize = 8;

#[derive(Debug)]
pub(super) struct Instruction {
    pub(super) summary: Next,
    pub(super) body: Body,
}

#[derive(Debug)]
pub(super) enum Body {
    Flow(Flow),
    Bundle(Bundle),
    Fetch(Fetch),
    Write(Write),
    Unknown(u64),
}

/// A control-flow instruction, other than a write.
#[derive(Debug)]
pub(super) struct Flow {
    pub(super) kind: FlowKind,
    pub(super) word: u64,
    /// Its clause or its target, in words from the function's start.
    pub(super) address: usize,
    /// The index of its target; for a trigger, of what follows its clause.
    pub(super) target: usize,
    /// Masks to pop: if it jumps or, for a trigger, after its clause.
    pub(super) pops: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FlowKind {
    Alu,
    AluPushBefore,
    Fetches,
    LoopStart,
    LoopEnd,
    Continue,
    Break,
    Jump,
    Push,
    Else,
    Pop,
    Nothing,
    End,
}

/// ALU instructions that read their operands together, and then write their results together.
#[derive(Debug)]
pub(super) struct Bundle {
    pub(super) slots: Vec<Slot>,
    pub(super) literals: Vec<u32>,
    /// Masks to pop, if it ends its clause.
    pub(super) pops: u8,
}

#[derive(Debug)]
pub(super) struct Slot {
    pub(super) opcode: &'static Opcode,
    /// Which of the five ALUs it takes.
    pub(super) unit: usize,
    pub(super) sources: Vec<Source>,
    pub(super) row: usize,
    /// Whether the address register is added to the destination.
    pub(super) relative: bool,
    pub(super) writes: bool,
    /// The value that a lane's predicate must have.
    pub(super) only_if: Option<bool>,
    pub(super) sets_predicate: bool,
    pub(super) sets_mask: bool,
    /// What the result is multiplied by.
    pub(super) scale: Option<f32>,
    pub(super) clamps: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub(super) place: Place,
    /// The fields that name it.
    pub(super) select: usize,
    pub(super) channel: usize,
    pub(super) absolute: bool,
    pub(super) negated: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Place {
    Row(usize),
    /// A row, moved on by each lane's address register.
    Relative(usize),
    /// PV or PS: what this ALU computed in the bundle before.
    Previous(usize),
    /// This 32-bit word of the arguments, through a constant cache.
    Argument(usize),
    /// A literal or an inline constant.
    Value(u32),
    /// The oldest answer of local memory, which leaves its queue.
    Queue,
}

/// A load from global memory, the program's tables or the arguments.
#[derive(Debug)]
pub(super) struct Fetch {
    pub(super) buffer: u8,
    pub(super) address_row: usize,
    pub(super) offset: u32,
    pub(super) bytes: u32,
    pub(super) register: usize,
}

/// A write to global memory, which the hardware calls a random access target (RAT).
#[derive(Debug)]
pub(super) struct Write {
    pub(super) name: &'static str,
    pub(super) kind: WriteKind,
    pub(super) data_register: usize,
    pub(super) index_register: usize,
    pub(super) ends_program: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum WriteKind {
    /// Stores so many channels.
    Store(usize),
    /// Stores the bits of x that w names: how bytes and shorts are written.
    Masked,
    Atomic(Atomic),
}

/// `count` bits of `word`, from bit `first` up.
pub(super) const fn field(word: u64, first: u32, count: u32) -> usize {
    (word >> first & ((1 << count) - 1)) as usize
}

pub(super) const fn flag(word: u64, bit: u32) -> bool {
    word >> bit & 1 == 1
}
