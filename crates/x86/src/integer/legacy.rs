//! Instructions that 64-bit mode dropped: decimal arithmetic, `pusha`, `popa`, `bound` and `salc`.

use iced_x86::{Instruction, Mnemonic};

use super::stack::moved;
use crate::cpu::{Cpu, Step};
use crate::flags::{AF, Flags};
use crate::op::{Handler, Op};
use crate::registers::gpr::{RAX, RSP};
use crate::registers::signed;
use crate::trap::Trap;

const REGISTERS: usize = 8;

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    let handler: Handler = match instruction.mnemonic() {
        Daa => |cpu, _| adjust_packed(cpu, 1),
        Das => |cpu, _| adjust_packed(cpu, -1),
        Aaa => |cpu, _| adjust_unpacked(cpu, 1),
        Aas => |cpu, _| adjust_unpacked(cpu, -1),
        Aam => split_digits,
        Aad => join_digits,
        Salc => spread_carry,
        Pusha | Pushad => push_all,
        Popa | Popad => pop_all,
        Bound => check_bounds,
        _ => return None,
    };
    let item_size = instruction.stack_pointer_increment().unsigned_abs() / REGISTERS as u32;
    Some(Op::new(instruction, handler).with_extra(item_size))
}

fn low_digit_overflowed(cpu: &Cpu) -> bool {
    cpu.regs.gpr[RAX] & 0xf > 9 || cpu.regs.flags.bits() & AF != 0
}

/// `daa` and `das`, by the sign of the correction.
fn adjust_packed(cpu: &mut Cpu, sign: i64) -> Step {
    let old = cpu.regs.gpr[RAX] as u8;
    let (low, high) = (low_digit_overflowed(cpu), old > 0x99 || cpu.regs.flags.carry);
    let correction = sign * (if low { 0x06 } else { 0 } + if high { 0x60 } else { 0 });
    let result = i64::from(old as i8) + correction;
    let borrows = sign < 0 && low && old < 6;
    cpu.regs.set_gpr(RAX, 1, result as u64);
    cpu.regs.flags = flags_of(result, 1, high || borrows, low);
    Ok(())
}

/// `aaa` and `aas`, by the sign of the correction.
fn adjust_unpacked(cpu: &mut Cpu, sign: i64) -> Step {
    let carries = low_digit_overflowed(cpu);
    let result = signed(cpu.regs.gpr[RAX], 2) + if carries { sign * 0x106 } else { 0 };
    cpu.regs.set_gpr(RAX, 2, result as u64 & 0xff0f);
    cpu.regs.flags = flags_of(result, 2, carries, carries);
    Ok(())
}

/// The flags of a sum that has not yet been cut to `size` bytes.
fn flags_of(sum: i64, size: u8, carry: bool, half_carry: bool) -> Flags {
    let result = signed(sum as u64, size);
    let mut flags = Flags::logic(result);
    flags.set(AF, half_carry);
    (flags.carry, flags.overflow) = (carry, result != sum);
    flags
}

fn split_digits(cpu: &mut Cpu, op: &Op) -> Step {
    let (value, base) = (cpu.regs.gpr[RAX] as u8, op.immediate as u8);
    let Some(high) = value.checked_div(base) else { return cpu.raise(Trap::Divide) };
    cpu.regs.set_gpr(RAX, 2, u16::from_be_bytes([high, value % base]).into());
    cpu.regs.flags = Flags::logic(((value % base) as i8).into());
    Ok(())
}

fn join_digits(cpu: &mut Cpu, op: &Op) -> Step {
    let [high, low] = (cpu.regs.gpr[RAX] as u16).to_be_bytes();
    let product = high.wrapping_mul(op.immediate as u8);
    let (sum, carry) = low.overflowing_add(product);
    let overflow = (low as i8).checked_add(product as i8).is_none();
    cpu.regs.set_gpr(RAX, 2, sum.into());
    cpu.regs.flags = Flags::arithmetic(low.into(), product.into(), (sum as i8).into(), carry, overflow);
    Ok(())
}

fn spread_carry(cpu: &mut Cpu, _: &Op) -> Step {
    cpu.regs.set_gpr(RAX, 1, if cpu.regs.flags.carry { 0xff } else { 0 });
    Ok(())
}

fn push_all(cpu: &mut Cpu, op: &Op) -> Step {
    let mut top = cpu.regs.gpr[RSP];
    for register in 0..REGISTERS {
        top = moved(cpu, top, -i64::from(op.extra));
        cpu.store_integer(op, top, op.extra as u8, cpu.regs.gpr[register])?;
    }
    cpu.regs.gpr[RSP] = top;
    Ok(())
}

/// The stacked stack pointer is passed over.
fn pop_all(cpu: &mut Cpu, op: &Op) -> Step {
    let (mut top, mut values) = (cpu.regs.gpr[RSP], [0; REGISTERS]);
    for value in values.iter_mut().rev() {
        *value = cpu.load_integer(op, top, op.extra as u8)?;
        top = moved(cpu, top, op.extra.into());
    }
    for (register, value) in values.into_iter().enumerate() {
        cpu.regs.set_gpr(register, op.extra as u8, value);
    }
    cpu.regs.gpr[RSP] = top;
    Ok(())
}

/// Linux answers #BR as it does #GP, with SIGSEGV.
fn check_bounds(cpu: &mut Cpu, op: &Op) -> Step {
    let (size, address) = (op.size(0), cpu.address(op));
    let lowest = signed(cpu.load_integer(op, address, size)?, size);
    let highest = signed(cpu.load_integer(op, moved(cpu, address, size.into()), size)?, size);
    let index = signed(cpu.get(op, 0)?, size);
    if (lowest..=highest).contains(&index) { Ok(()) } else { cpu.raise(Trap::Protection) }
}
