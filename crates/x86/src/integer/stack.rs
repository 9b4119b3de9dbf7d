//! Pushes, pops and stack frames. `op.extra` holds the size of one item.

use ergscope_vm::Access;
use iced_x86::{Code, Instruction, Mnemonic};

use crate::cpu::{Cpu, Step};
use crate::op::{Handler, Op};
use crate::registers::gpr::{RBP, RSP};
use crate::registers::mask;

/// `enter` takes its nesting level modulo this.
const NESTING_LEVELS: u8 = 32;

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    let moved = instruction.stack_pointer_increment().unsigned_abs();
    let (handler, size): (Handler, u32) = match instruction.mnemonic() {
        Push | Pop if instruction.op0_register().is_segment_register() => return None,
        Push => (push_operand, moved),
        Pop => (pop_operand, moved),
        Pushf | Pushfd | Pushfq => (push_flags, moved),
        Popf | Popfd | Popfq => (pop_flags, moved),
        Leave => (leave, frame_item_size(instruction.code())),
        Enter => {
            let mut op = Op::new(instruction, enter).with_extra(frame_item_size(instruction.code()));
            op.operands[1].number = instruction.immediate8_2nd() % NESTING_LEVELS;
            return Some(op);
        }
        _ => return None,
    };
    Some(Op::new(instruction, handler).with_extra(size))
}

fn frame_item_size(code: Code) -> u32 {
    match code {
        Code::Leavew | Code::Enterw_imm16_imm8 => 2,
        Code::Leaved | Code::Enterd_imm16_imm8 => 4,
        _ => 8,
    }
}

/// Adds to a stack address, which wraps at the word size.
pub(super) fn moved(cpu: &Cpu, address: u64, distance: i64) -> u64 {
    address.wrapping_add_signed(distance) & cpu.address_mask
}

pub(super) fn push(cpu: &mut Cpu, op: &Op, size: u8, value: u64) -> Step {
    let top = moved(cpu, cpu.regs.gpr[RSP], -i64::from(size));
    cpu.store_integer(op, top, size, value)?;
    cpu.regs.gpr[RSP] = top;
    Ok(())
}

pub(super) fn peek(cpu: &mut Cpu, op: &Op, size: u8) -> Step<u64> {
    cpu.load_integer(op, moved(cpu, cpu.regs.gpr[RSP], 0), size)
}

pub(super) fn pop(cpu: &mut Cpu, op: &Op, size: u8) -> Step<u64> {
    let value = peek(cpu, op, size)?;
    cpu.regs.gpr[RSP] = moved(cpu, cpu.regs.gpr[RSP], size.into());
    Ok(value)
}

fn push_operand(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.get(op, 0)?;
    push(cpu, op, op.extra as u8, value)
}

/// The destination's address sees the new stack pointer.
fn pop_operand(cpu: &mut Cpu, op: &Op) -> Step {
    let stack = cpu.regs.gpr[RSP];
    let value = pop(cpu, op, op.extra as u8)?;
    cpu.set(op, 0, value).inspect_err(|_| cpu.regs.gpr[RSP] = stack)
}

fn push_flags(cpu: &mut Cpu, op: &Op) -> Step {
    push(cpu, op, op.extra as u8, cpu.regs.rflags())
}

fn pop_flags(cpu: &mut Cpu, op: &Op) -> Step {
    let size = op.extra as u8;
    let value = pop(cpu, op, size)?;
    cpu.regs.set_rflags(cpu.regs.rflags() & !mask(size) | value);
    Ok(())
}

fn leave(cpu: &mut Cpu, op: &Op) -> Step {
    let size = op.extra as u8;
    let frame = moved(cpu, cpu.regs.gpr[RBP], 0);
    let outer = cpu.load_integer(op, frame, size)?;
    cpu.regs.gpr[RSP] = moved(cpu, frame, size.into());
    cpu.regs.set_gpr(RBP, size, outer);
    Ok(())
}

fn enter(cpu: &mut Cpu, op: &Op) -> Step {
    let (size, levels) = (op.extra as u8, i64::from(op.operands[1].number));
    let (stack, outer) = (cpu.regs.gpr[RSP], cpu.regs.gpr[RBP]);
    let below = |cpu: &Cpu, address, items: i64| moved(cpu, address, -items * i64::from(size));
    let frame = below(cpu, stack, 1);
    cpu.store_integer(op, frame, size, outer)?;
    for level in 1..=levels {
        let link = if level < levels { cpu.load_integer(op, below(cpu, outer, level), size)? } else { frame };
        cpu.store_integer(op, below(cpu, frame, level), size, link)?;
    }
    // The new top must be writable, though nothing is written there.
    let top = moved(cpu, below(cpu, frame, levels), -(op.immediate as i64));
    cpu.space.probe(top, size.into(), Access::Write).map_err(|fault| cpu.refuse(fault))?;
    cpu.regs.gpr[RSP] = top;
    cpu.regs.set_gpr(RBP, size, frame);
    Ok(())
}
