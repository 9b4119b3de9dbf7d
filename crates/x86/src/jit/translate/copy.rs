//! Copies an instruction, with its operands replaced by the host's.

use iced_x86::{
    CodeSize, EncodingKind, Instruction, InstructionInfoOptions, Mnemonic, OpAccess, OpCodeOperandKind,
    OpKind, Register,
};

use super::Translator;
use super::memory::Table;
use crate::jit::assembler::{Condition, Place, RAX, RBX, Reg};
use crate::jit::gate::{ADDRESS, GUEST_RAX, SPARE, TEMPORARY, home};
use crate::jit::plan::{Action, Plan, count_mask, host_form, memory_operand};
use crate::op::Op;
use crate::registers::gpr;
use crate::simd::needs_alignment;

const MAX_OPERANDS: usize = 4;

/// A guest register that is in a scratch register for one instruction.
#[derive(Clone, Copy)]
struct Visitor {
    number: usize,
    host: Reg,
    is_read: bool,
    is_written: bool,
}

fn is_written(access: OpAccess) -> bool {
    !matches!(access, OpAccess::None | OpAccess::Read | OpAccess::CondRead)
}

fn is_high_byte(register: Register) -> bool {
    matches!(register, Register::AH | Register::CH | Register::DH | Register::BH)
}

/// The operands that are general registers.
fn general_registers(instruction: &Instruction) -> impl Iterator<Item = (u32, Register)> {
    let operands =
        (0..instruction.op_count()).filter(|&operand| instruction.op_kind(operand) == OpKind::Register);
    operands
        .map(|operand| (operand, instruction.op_register(operand)))
        .filter(|(_, register)| register.is_gpr())
}

/// The part of `host` that is as wide as `guest`.
fn like(guest: Register, host: Reg) -> Register {
    let first = match guest.size() {
        _ if is_high_byte(guest) => Register::AH,
        // iced lists the four high bytes after BL.
        1 if host.0 >= 4 => Register::AH,
        1 => Register::AL,
        2 => Register::AX,
        4 => Register::EAX,
        _ => Register::RAX,
    };
    first + u32::from(host.0)
}

/// Whether the guest's RAX must be in the host's, where the saved flags are otherwise.
fn needs_rax(instruction: &Instruction, has_high_byte: bool) -> bool {
    use Mnemonic::*;
    use OpCodeOperandKind::{al, ax, eax, rax};
    match instruction.mnemonic() {
        Mul | Cbw | Cwde | Cdqe | Cwd | Cdq | Cqo | Cmpxchg => true,
        Imul if instruction.op_count() == 1 => true,
        Pcmpestri | Pcmpestri64 | Pcmpestrm | Pcmpestrm64 => true,
        Vpcmpestri | Vpcmpestri64 | Vpcmpestrm | Vpcmpestrm64 => true,
        _ => general_registers(instruction).any(|(operand, register)| {
            register.full_register() == Register::RAX
                && (has_high_byte || matches!(instruction.op_code().op_kind(operand), al | ax | eax | rax))
        }),
    }
}

/// The same operation for the host, with no prefixes.
fn plain(instruction: &Instruction) -> Instruction {
    let mut copy = *instruction;
    copy.set_code(host_form(instruction.code()));
    copy.set_code_size(CodeSize::Code64);
    copy.set_has_lock_prefix(false);
    copy.set_has_rep_prefix(false);
    copy.set_has_repne_prefix(false);
    copy.set_segment_prefix(Register::None);
    copy
}

impl Translator {
    pub(super) fn copy(&mut self, instruction: &Instruction, op: &Op, plan: Plan) -> Option<()> {
        let options = InstructionInfoOptions::NO_MEMORY_USAGE | InstructionInfoOptions::NO_REGISTER_USAGE;
        let info = self.info.info_options(instruction, options);
        let accesses: [OpAccess; MAX_OPERANDS] =
            std::array::from_fn(|operand| info.op_access(operand as u32));
        let mut copy = plain(instruction);
        if let Some(operand) = memory_operand(instruction) {
            self.redirect_memory(&mut copy, op, is_written(accesses[operand as usize]));
        }
        if instruction.rflags_read() != 0 {
            self.restore_flags();
        }
        self.prepare(plan.effect);

        let has_high_byte = general_registers(instruction).any(|(_, register)| is_high_byte(register));
        let swaps = needs_rax(&copy, has_high_byte);
        let visitors = rename_registers(&mut copy, &accesses, swaps, has_high_byte);
        self.bring_in(&visitors, swaps);
        let count = op.immediate as u8 & count_mask(op);
        if plan.action == Action::CopyInTwoSteps && count > 1 {
            copy.set_immediate8(count - 1);
            self.encode(&copy)?;
            copy.set_immediate8(1);
        }
        self.encode(&copy)?;
        self.send_home(&visitors, swaps);
        self.apply(plan.effect, op);
        Some(())
    }

    fn redirect_memory(&mut self, copy: &mut Instruction, op: &Op, writes: bool) {
        let size = copy.memory_size().size();
        self.find_operand(op, if writes { Table::Write } else { Table::Read }, size);
        if needs_alignment(copy, copy.encoding() == EncodingKind::VEX) {
            self.code.test(ADDRESS, size as u8 - 1);
            self.fall_back(Some(Condition::NOT_EQUAL));
        }
        copy.set_memory_base(like(Register::RAX, ADDRESS));
        copy.set_memory_index(Register::None);
        copy.set_memory_index_scale(1);
        copy.set_memory_displacement64(0);
        copy.set_memory_displ_size(0);
    }

    fn bring_in(&mut self, visitors: &[Visitor], swaps: bool) {
        for visitor in visitors {
            if visitor.host == RBX {
                self.code.store(8, SPARE, RBX);
            }
            if visitor.is_read {
                self.code.load(8, visitor.host, home(visitor.number));
            }
        }
        if swaps {
            self.code.exchange(RAX, GUEST_RAX);
        }
    }

    fn send_home(&mut self, visitors: &[Visitor], swaps: bool) {
        if swaps {
            self.code.exchange(RAX, GUEST_RAX);
        }
        for visitor in visitors {
            if visitor.is_written {
                self.code.store(8, home(visitor.number), visitor.host);
            }
            if visitor.host == RBX {
                self.code.load(8, RBX, SPARE);
            }
        }
    }

    fn encode(&mut self, instruction: &Instruction) -> Option<()> {
        self.encoder.set_buffer(std::mem::take(&mut self.code.bytes));
        let result = self.encoder.encode(instruction, 0);
        self.code.bytes = self.encoder.take_buffer();
        debug_assert!(result.is_ok(), "{:?}: {result:?}", instruction.code());
        result.ok().map(drop)
    }
}

/// Names the host's registers in `copy`, and returns those of the guest that must leave their homes for it.
fn rename_registers(
    copy: &mut Instruction,
    accesses: &[OpAccess],
    swaps: bool,
    has_high_byte: bool,
) -> Vec<Visitor> {
    // RBX is borrowed only when every general register of the instruction is a visitor, so none is RBX.
    let scratch: &[Reg] =
        if memory_operand(copy).is_some() { &[TEMPORARY, RBX] } else { &[TEMPORARY, ADDRESS, RBX] };
    let mut visitors: Vec<Visitor> = Vec::new();
    for (operand, register) in general_registers(&{ *copy }) {
        let (number, access) = (register.full_register().number(), accesses[operand as usize]);
        let host = match home(number) {
            _ if number == gpr::RAX && swaps => RAX,
            Place::Register(host) if host.0 < 8 || !has_high_byte => host,
            _ => {
                let index =
                    visitors.iter().position(|visitor| visitor.number == number).unwrap_or_else(|| {
                        let host = scratch[visitors.len()];
                        visitors.push(Visitor { number, host, is_read: false, is_written: false });
                        visitors.len() - 1
                    });
                let visitor = &mut visitors[index];
                visitor.is_read |= access != OpAccess::Write || register.size() < 4;
                visitor.is_written |= is_written(access);
                visitor.host
            }
        };
        copy.set_op_register(operand, like(register, host));
    }
    visitors
}
