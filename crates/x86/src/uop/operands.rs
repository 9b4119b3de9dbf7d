//! What an instruction reads and writes, sorted the way micro-ops need it.

use iced_x86::{Instruction, InstructionInfo, OpAccess, OpKind, Register, RflagsBits};

use super::Reg;

const STATUS_BITS: u32 = RflagsBits::OF | RflagsBits::SF | RflagsBits::ZF | RflagsBits::AF | RflagsBits::PF;

/// The registers that form one memory operand's address.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) registers: [Reg; 2],
    /// Whether it takes more than one addition.
    pub(super) complex: bool,
}

impl Address {
    fn new(base: Register, index: Register, scale: u32, displacement: u64) -> Address {
        let complex = index != Register::None && (scale > 1 || base != Register::None && displacement != 0);
        Address { registers: [Reg::of(base), Reg::of(index)], complex }
    }

    pub(super) fn of(instruction: &Instruction) -> Address {
        let (scale, displacement) = (instruction.memory_index_scale(), instruction.memory_displacement64());
        Address::new(instruction.memory_base(), instruction.memory_index(), scale, displacement)
    }
}

/// An instruction's inputs and outputs.
pub(super) struct Operands {
    /// Registers and flags read as data.
    pub(super) reads: Vec<Reg>,
    /// Registers written.
    pub(super) writes: Vec<Reg>,
    /// The carry flag and the other flags if it writes them, else sinks.
    pub(super) flags: [Reg; 2],
    pub(super) load: Option<Address>,
    pub(super) store: Option<Address>,
}

impl Operands {
    pub(super) fn of(instruction: &Instruction, info: &InstructionInfo) -> Operands {
        let address = |wanted: fn(OpAccess) -> bool| {
            let memory = info.used_memory().iter().find(|memory| wanted(memory.access()));
            memory.map(|memory| {
                Address::new(memory.base(), memory.index(), memory.scale(), memory.displacement())
            })
        };
        let (mut reads, mut writes) = (Vec::new(), Vec::new());
        for used in info.used_registers() {
            let (reg, access) = (Reg::of(used.register()), used.access());
            let merges =
                access == OpAccess::CondWrite || used.register().is_gpr() && used.register().size() < 4;
            if is_read(access) || merges {
                reads.push(reg);
            }
            if is_write(access) && reg != Reg::NONE && !writes.contains(&reg) {
                writes.push(reg);
            }
        }
        if instruction.op_kinds().any(|kind| kind == OpKind::Memory) {
            for reg in Address::of(instruction).registers {
                reads.iter().position(|&read| read == reg).map(|place| reads.remove(place));
            }
        }
        if instruction.stack_pointer_increment() != 0 {
            // A stack engine in the front end tracks pushes and pops.
            reads.retain(|&reg| reg != Reg::of(Register::RSP));
            writes.retain(|&reg| reg != Reg::of(Register::RSP));
        }
        reads.retain(|&reg| reg != Reg::NONE);
        reads.extend(flag_source(instruction));
        let written = instruction.rflags_modified();
        let flag = |bits, reg| if written & bits != 0 { reg } else { Reg::SINK };
        let flags = [flag(RflagsBits::CF, Reg::CARRY), flag(STATUS_BITS, Reg::STATUS)];
        let flags =
            if instruction.mnemonic() == iced_x86::Mnemonic::Adcx { [Reg::CARRY, Reg::SINK] } else { flags };
        Operands { reads, writes, flags, load: address(is_read), store: address(is_write) }
    }
}

/// The flags that an instruction waits for. One that reads both groups nearly always gets them from one producer.
pub(super) fn flag_source(instruction: &Instruction) -> Option<Reg> {
    match instruction.rflags_read() {
        bits if bits & STATUS_BITS != 0 => Some(Reg::STATUS),
        bits if bits & RflagsBits::CF != 0 => Some(Reg::CARRY),
        _ => None,
    }
}

fn is_read(access: OpAccess) -> bool {
    matches!(access, OpAccess::Read | OpAccess::CondRead | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}

fn is_write(access: OpAccess) -> bool {
    matches!(access, OpAccess::Write | OpAccess::CondWrite | OpAccess::ReadWrite | OpAccess::ReadCondWrite)
}
