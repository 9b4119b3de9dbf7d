//! A decoded instruction, with the handler that executes it.

use iced_x86::{CodeSize, Instruction, OpKind, Register};

use crate::cpu::{Cpu, Step};
use crate::registers::{Slot, mask};

/// Executes one instruction. It must do everything that can fault before it changes any register.
pub(crate) type Handler = fn(&mut Cpu, &Op) -> Step;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    None,
    Gpr,
    /// AH, CH, DH or BH, with the number of the register that holds it.
    HighByte,
    Memory,
    /// An immediate or the target of a branch.
    Immediate,
    /// An xmm or ymm register.
    Vector,
    Mmx,
    X87,
    Segment,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Operand {
    pub(crate) kind: Kind,
    /// The number of a register.
    pub(crate) number: u8,
    /// The size in bytes of a register or of memory (255 if larger); 8 for an immediate.
    pub(crate) size: u8,
}

impl Operand {
    const NONE: Operand = Operand { kind: Kind::None, number: 0, size: 0 };

    fn of_register(register: Register) -> Operand {
        let (kind, number) = match register {
            Register::AH | Register::CH | Register::DH | Register::BH => {
                (Kind::HighByte, register.full_register().number())
            }
            _ if register.is_gpr() => (Kind::Gpr, register.full_register().number()),
            _ if register.is_vector_register() => (Kind::Vector, register.number()),
            _ if register.is_mm() => (Kind::Mmx, register.number()),
            _ if register.is_st() => (Kind::X87, register.number()),
            _ if register.is_segment_register() => (Kind::Segment, register.number()),
            _ => return Operand::NONE,
        };
        Operand { kind, number: number as u8, size: register.size() as u8 }
    }
}

/// The terms of a memory operand's address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Address {
    /// Includes `rip` for an address that is relative to it.
    pub(crate) displacement: u64,
    pub(crate) base: Slot,
    /// `Slot::Zero` for a gather, whose index is a vector.
    pub(crate) index: Slot,
    pub(crate) scale: u8,
    pub(crate) segment: Slot,
    /// The address size in bytes. The sum wraps at it, before the segment's base is added.
    pub(crate) size: u8,
}

impl Address {
    fn of(instruction: &Instruction) -> Address {
        let (base, index) = (instruction.memory_base(), instruction.memory_index());
        let slot = |register: Register| match register.is_gpr() {
            true => Slot::of_number(register.full_register().number()),
            false => Slot::Zero,
        };
        Address {
            displacement: instruction.memory_displacement64(),
            base: slot(base),
            index: slot(index),
            scale: instruction.memory_index_scale() as u8,
            segment: match instruction.segment_prefix() {
                Register::FS => Slot::FsBase,
                Register::GS => Slot::GsBase,
                _ => Slot::Zero,
            },
            size: address_size(instruction),
        }
    }
}

fn address_size(instruction: &Instruction) -> u8 {
    for operand in 0..instruction.op_count() {
        match instruction.op_kind(operand) {
            OpKind::MemorySegSI | OpKind::MemorySegDI | OpKind::MemoryESDI => return 2,
            OpKind::MemorySegESI | OpKind::MemorySegEDI | OpKind::MemoryESEDI => return 4,
            _ => {}
        }
    }
    let (base, index) = (instruction.memory_base(), instruction.memory_index());
    if base != Register::None {
        base.size() as u8
    } else if index.is_gpr() {
        index.size() as u8
    } else if instruction.memory_displ_size() >= 2 {
        instruction.memory_displ_size() as u8
    } else if instruction.code_size() == CodeSize::Code64 {
        8
    } else {
        4
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Op {
    pub(crate) handler: Handler,
    /// In Intel's order: the destination first.
    pub(crate) operands: [Operand; 4],
    /// The memory operand. For `maskmovdqu` and its like, the address in RDI.
    pub(crate) address: Address,
    /// The first immediate, sign-extended where the encoding says so, or the target of a branch.
    pub(crate) immediate: u64,
    /// Free for the handler's own use.
    pub(crate) extra: u32,
    /// The address of the next instruction.
    pub(crate) next: u64,
    /// The instruction's length in bytes.
    pub(crate) length: u8,
    /// The instruction's index in its block.
    pub(crate) position: u8,
    /// How many instructions follow it there.
    pub(crate) following: u8,
}

impl Op {
    /// Takes the operands from `instruction`.
    pub(crate) fn new(instruction: &Instruction, handler: Handler) -> Op {
        let mut op = Op {
            handler,
            operands: [Operand::NONE; 4],
            address: Address::of(instruction),
            immediate: 0,
            extra: 0,
            next: instruction.next_ip(),
            length: instruction.len() as u8,
            position: 0,
            following: 0,
        };
        // Backwards, so that the first of two immediates stays.
        for index in (0..instruction.op_count().min(4)).rev() {
            op.operands[index as usize] = op.take_operand(instruction, index);
        }
        if instruction.code_size() != CodeSize::Code64 {
            op.next &= mask(4);
        }
        op
    }

    pub(crate) fn with_extra(self, extra: u32) -> Op {
        Op { extra, ..self }
    }

    fn take_operand(&mut self, instruction: &Instruction, index: u32) -> Operand {
        let immediate = match instruction.op_kind(index) {
            OpKind::Register => return Operand::of_register(instruction.op_register(index)),
            OpKind::NearBranch16 | OpKind::NearBranch32 | OpKind::NearBranch64 => {
                Some(instruction.near_branch_target())
            }
            OpKind::MemorySegDI | OpKind::MemorySegEDI | OpKind::MemorySegRDI => {
                self.address.base = Slot::Rdi;
                None
            }
            _ => instruction.try_immediate(index).ok(),
        };
        match immediate {
            Some(value) => {
                self.immediate = value;
                Operand { kind: Kind::Immediate, number: 0, size: 8 }
            }
            None => {
                let size = instruction.memory_size().size().min(u8::MAX.into()) as u8;
                Operand { kind: Kind::Memory, number: 0, size }
            }
        }
    }

    /// The register number of an operand, in a range that indexes 16 registers with no bounds check.
    #[inline(always)]
    pub(crate) fn register(&self, operand: usize) -> usize {
        usize::from(self.operands[operand].number) % 16
    }

    /// The size of an operand in bytes.
    #[inline(always)]
    pub(crate) fn size(&self, operand: usize) -> u8 {
        self.operands[operand].size
    }

    #[inline(always)]
    pub(crate) fn is_memory(&self, operand: usize) -> bool {
        self.operands[operand].kind == Kind::Memory
    }

    /// The instruction's own address.
    pub(crate) fn ip(&self) -> u64 {
        self.next.wrapping_sub(self.length.into())
    }
}
