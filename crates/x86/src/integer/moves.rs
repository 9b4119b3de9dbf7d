//! Moves, conversions and conditional moves.

use iced_x86::{ConditionCode, Instruction, Mnemonic, OpKind};

use crate::cpu::{Cpu, Step};
use crate::op::{Handler, Op};
use crate::registers::gpr::{RAX, RDX};
use crate::registers::signed;

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    let handler: Handler = match instruction.mnemonic() {
        Mov if names_special_register(instruction) => return None,
        Mov | Movzx | Movnti => copy,
        Movsx | Movsxd => sign_extend,
        Movbe => |cpu, op| swap_bytes(cpu, op, 1),
        Bswap => |cpu, op| swap_bytes(cpu, op, 0),
        Lea => load_address,
        Xchg => exchange,
        Xlatb => look_up,
        Cbw => |cpu, _| widen(cpu, 1),
        Cwde => |cpu, _| widen(cpu, 2),
        Cdqe => |cpu, _| widen(cpu, 4),
        Cwd => |cpu, _| spread_sign(cpu, 2),
        Cdq => |cpu, _| spread_sign(cpu, 4),
        Cqo => |cpu, _| spread_sign(cpu, 8),
        Cmovo | Cmovno | Cmovb | Cmovae | Cmove | Cmovne | Cmovbe | Cmova | Cmovs | Cmovns | Cmovp
        | Cmovnp | Cmovl | Cmovge | Cmovle | Cmovg => move_if,
        Seto | Setno | Setb | Setae | Sete | Setne | Setbe | Seta | Sets | Setns | Setp | Setnp | Setl
        | Setge | Setle | Setg => set_if,
        _ => return None,
    };
    Some(Op::new(instruction, handler).with_extra(instruction.condition_code() as u32))
}

fn names_special_register(instruction: &Instruction) -> bool {
    (0..2).any(|i| instruction.op_kind(i) == OpKind::Register && !instruction.op_register(i).is_gpr())
}

/// Whether the condition in `op.extra` holds.
pub(super) fn condition_holds(cpu: &Cpu, op: &Op) -> bool {
    ConditionCode::try_from(op.extra as usize).is_ok_and(|condition| cpu.regs.flags.holds(condition))
}

fn copy(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.get(op, 1)?;
    cpu.set(op, 0, value)
}

fn sign_extend(cpu: &mut Cpu, op: &Op) -> Step {
    let value = signed(cpu.get(op, 1)?, op.size(1));
    cpu.set(op, 0, value as u64)
}

fn swap_bytes(cpu: &mut Cpu, op: &Op, source: usize) -> Step {
    let value = cpu.get(op, source)?;
    // `bswap` of 16 bits is undefined, and clears them on real processors.
    let size = if source == 0 { op.size(0).max(4) } else { op.size(0) };
    cpu.set(op, 0, value.swap_bytes() >> (64 - 8 * size))
}

fn load_address(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.set(op, 0, cpu.offset(op, cpu.regs.gpr.slot(op.address.index)))
}

fn exchange(cpu: &mut Cpu, op: &Op) -> Step {
    let (a, b) = (cpu.get(op, 0)?, cpu.get(op, 1)?);
    cpu.set(op, 0, b)?;
    cpu.set(op, 1, a)
}

fn look_up(cpu: &mut Cpu, op: &Op) -> Step {
    let address = cpu.indexed_address(op, (cpu.regs.gpr[RAX] & 0xff) as i64);
    let value = cpu.load_integer(op, address, 1)?;
    cpu.regs.set_gpr(RAX, 1, value);
    Ok(())
}

fn widen(cpu: &mut Cpu, size: u8) -> Step {
    cpu.regs.set_gpr(RAX, 2 * size, signed(cpu.regs.gpr[RAX], size) as u64);
    Ok(())
}

fn spread_sign(cpu: &mut Cpu, size: u8) -> Step {
    cpu.regs.set_gpr(RDX, size, (signed(cpu.regs.gpr[RAX], size) >> 63) as u64);
    Ok(())
}

/// Reads the source and writes the destination, whether or not the condition holds.
fn move_if(cpu: &mut Cpu, op: &Op) -> Step {
    let (old, new) = (cpu.get(op, 0)?, cpu.get(op, 1)?);
    cpu.set(op, 0, if condition_holds(cpu, op) { new } else { old })
}

fn set_if(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.set(op, 0, condition_holds(cpu, op).into())
}
