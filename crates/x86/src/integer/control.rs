//! Near jumps, calls and returns.
//!
//! Each ends its block, and finds `rip` already at the next instruction.

use iced_x86::{Code, Instruction, Mnemonic};

use super::moves::condition_holds;
use super::stack::{peek, push};
use crate::cpu::{Cpu, Step};
use crate::op::{Handler, Op};
use crate::registers::gpr::{RCX, RSP};
use crate::registers::mask;
use crate::trap::{Trap, is_canonical};

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    let condition = instruction.condition_code() as u32;
    let pushed = instruction.stack_pointer_increment().unsigned_abs();
    let (handler, extra): (Handler, u32) = match instruction.mnemonic() {
        _ if instruction.is_jcc_short_or_near() => (jump_if, condition),
        _ if instruction.is_jmp_short_or_near() || instruction.is_jmp_near_indirect() => (jump, 0),
        _ if instruction.is_call_near() || instruction.is_call_near_indirect() => (call, pushed),
        Mnemonic::Ret if instruction.op_count() == 0 => (ret, pushed),
        Mnemonic::Ret => (ret, pushed - u32::from(instruction.immediate16())),
        Mnemonic::Loop | Mnemonic::Loope | Mnemonic::Loopne => (count_down, condition),
        Mnemonic::Jcxz | Mnemonic::Jecxz | Mnemonic::Jrcxz => (jump_if_no_count, 0),
        _ => return None,
    };
    let mut op = Op::new(instruction, handler).with_extra(extra);
    if instruction.is_loop() || instruction.is_loopcc() || instruction.is_jcx_short() {
        op.address.size = counter_size(instruction.code());
    }
    Some(op)
}

/// The address size picks CX, ECX or RCX.
fn counter_size(code: Code) -> u8 {
    use Code::*;
    match code {
        Loop_rel8_16_CX | Loop_rel8_32_CX | Loope_rel8_16_CX | Loope_rel8_32_CX | Loopne_rel8_16_CX
        | Loopne_rel8_32_CX | Jcxz_rel8_16 | Jcxz_rel8_32 => 2,
        Loop_rel8_16_RCX | Loop_rel8_64_RCX | Loope_rel8_16_RCX | Loope_rel8_64_RCX | Loopne_rel8_16_RCX
        | Loopne_rel8_64_RCX | Jrcxz_rel8_16 | Jrcxz_rel8_64 => 8,
        _ => 4,
    }
}

/// A jump to a non-canonical address faults at the jump, not at its target.
fn checked(cpu: &mut Cpu, target: u64) -> Step<u64> {
    if is_canonical(target) { Ok(target) } else { cpu.raise(Trap::Protection) }
}

fn jump(cpu: &mut Cpu, op: &Op) -> Step {
    let target = cpu.get(op, 0)?;
    cpu.regs.rip = checked(cpu, target)?;
    Ok(())
}

fn jump_if(cpu: &mut Cpu, op: &Op) -> Step {
    if condition_holds(cpu, op) { jump(cpu, op) } else { Ok(()) }
}

fn call(cpu: &mut Cpu, op: &Op) -> Step {
    let target = cpu.get(op, 0)?;
    let target = checked(cpu, target)?;
    push(cpu, op, op.extra as u8, op.next)?;
    cpu.regs.rip = target;
    Ok(())
}

fn ret(cpu: &mut Cpu, op: &Op) -> Step {
    let target = peek(cpu, op, op.extra as u8)?;
    cpu.regs.rip = checked(cpu, target)?;
    let stack = cpu.regs.gpr[RSP].wrapping_add(u64::from(op.extra) + op.immediate);
    cpu.regs.set_gpr(RSP, cpu.bitness.bytes(), stack);
    Ok(())
}

fn count_down(cpu: &mut Cpu, op: &Op) -> Step {
    let count = cpu.regs.gpr[RCX].wrapping_sub(1) & mask(op.address.size);
    if count != 0 {
        jump_if(cpu, op)?;
    }
    cpu.regs.set_gpr(RCX, op.address.size, count);
    Ok(())
}

fn jump_if_no_count(cpu: &mut Cpu, op: &Op) -> Step {
    if cpu.regs.gpr[RCX] & mask(op.address.size) == 0 { jump(cpu, op) } else { Ok(()) }
}
