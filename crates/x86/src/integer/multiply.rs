//! Multiplication and division. The flags that these leave undefined are as on Zen 3.

use iced_x86::{Instruction, Mnemonic};

use crate::cpu::{Cpu, Step};
use crate::flags::{AF, CF, Flags, OF};
use crate::op::{Handler, Op};
use crate::registers::gpr::{RAX, RDX};
use crate::registers::{mask, signed};
use crate::trap::Trap;

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    let handler: Handler = match (instruction.mnemonic(), instruction.op_count()) {
        (Mnemonic::Mul, _) => multiply_unsigned,
        (Mnemonic::Imul, 1) => multiply_signed,
        (Mnemonic::Imul, 2) => |cpu, op| multiply_low(cpu, op, 0),
        (Mnemonic::Imul, _) => |cpu, op| multiply_low(cpu, op, 2),
        (Mnemonic::Mulx, _) => multiply_without_flags,
        (Mnemonic::Div, _) => divide_unsigned,
        (Mnemonic::Idiv, _) => divide_signed,
        _ => return None,
    };
    Some(Op::new(instruction, handler))
}

/// Writes AH:AL, DX:AX, EDX:EAX or RDX:RAX.
fn set_pair(cpu: &mut Cpu, size: u8, high: u64, low: u64) {
    if size == 1 {
        cpu.regs.set_gpr(RAX, 2, high << 8 | low & 0xff);
    } else {
        cpu.regs.set_gpr(RAX, size, low);
        cpu.regs.set_gpr(RDX, size, high);
    }
}

fn pair(cpu: &Cpu, size: u8) -> (u64, u64) {
    let high = if size == 1 { cpu.regs.gpr[RAX] >> 8 } else { cpu.regs.gpr[RDX] };
    (high & mask(size), cpu.regs.gpr[RAX] & mask(size))
}

fn set_overflow(cpu: &mut Cpu, overflow: bool) {
    cpu.regs.flags.carry = overflow;
    cpu.regs.flags.overflow = overflow;
}

fn multiply_unsigned(cpu: &mut Cpu, op: &Op) -> Step {
    let size = op.size(0);
    let product = u128::from(cpu.get(op, 0)?) * u128::from(cpu.regs.gpr[RAX] & mask(size));
    let high = (product >> (8 * size)) as u64;
    set_pair(cpu, size, high, product as u64);
    set_overflow(cpu, high != 0);
    Ok(())
}

fn signed_product(cpu: &mut Cpu, a: u64, b: u64, size: u8) -> i128 {
    let product = i128::from(signed(a, size)) * i128::from(signed(b, size));
    set_overflow(cpu, product != signed(product as u64, size).into());
    product
}

fn multiply_signed(cpu: &mut Cpu, op: &Op) -> Step {
    let (factor, size) = (cpu.get(op, 0)?, op.size(0));
    let product = signed_product(cpu, cpu.regs.gpr[RAX], factor, size);
    set_pair(cpu, size, (product >> (8 * size)) as u64, product as u64);
    Ok(())
}

fn multiply_low(cpu: &mut Cpu, op: &Op, other: usize) -> Step {
    let (a, b) = (cpu.get(op, 1)?, cpu.get(op, other)?);
    let product = signed_product(cpu, a, b, op.size(0));
    cpu.set(op, 0, product as u64)
}

fn multiply_without_flags(cpu: &mut Cpu, op: &Op) -> Step {
    let size = op.size(0);
    let product = u128::from(cpu.get(op, 2)?) * u128::from(cpu.regs.gpr[RDX] & mask(size));
    cpu.set(op, 1, product as u64)?;
    cpu.set(op, 0, (product >> (8 * size)) as u64)
}

fn finish_division(cpu: &mut Cpu, size: u8, remainder: u64, quotient: u64) -> Step {
    set_pair(cpu, size, remainder, quotient);
    let kept = if cpu.regs.flags.carry { CF } else { 0 } | if cpu.regs.flags.overflow { OF } else { 0 };
    cpu.regs.flags = Flags::from_bits(kept | AF);
    Ok(())
}

fn divide_unsigned(cpu: &mut Cpu, op: &Op) -> Step {
    let (divisor, size) = (cpu.get(op, 0)?, op.size(0));
    let (high, low) = pair(cpu, size);
    if high >= divisor {
        return cpu.raise(Trap::Divide);
    }
    let quotient = match high {
        0 => low / divisor,
        _ => ((u128::from(high) << (8 * size) | u128::from(low)) / u128::from(divisor)) as u64,
    };
    finish_division(cpu, size, low.wrapping_sub(quotient.wrapping_mul(divisor)), quotient)
}

fn divide_signed(cpu: &mut Cpu, op: &Op) -> Step {
    let size = op.size(0);
    let divisor = signed(cpu.get(op, 0)?, size);
    let (high, low) = pair(cpu, size);
    let dividend = i128::from(signed(high, size)) << (8 * size) | i128::from(low);
    let quotient = match i64::try_from(dividend) {
        Ok(narrow) => narrow.checked_div(divisor),
        Err(_) => dividend.checked_div(divisor.into()).and_then(|wide| wide.try_into().ok()),
    };
    let Some(quotient) = quotient.filter(|&quotient| quotient == signed(quotient as u64, size)) else {
        return cpu.raise(Trap::Divide);
    };
    finish_division(cpu, size, low.wrapping_sub(quotient.wrapping_mul(divisor) as u64), quotient as u64)
}
