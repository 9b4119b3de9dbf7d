//! Addition, subtraction, logic and their atomic forms.
//!
//! A `lock` prefix needs nothing: threads take turns only between instructions.

use iced_x86::{Instruction, Mnemonic};

use crate::cpu::{Cpu, Step};
use crate::flags::{Flags, ZF};
use crate::op::{Handler, Op};
use crate::registers::gpr::{RAX, RBX, RCX, RDX};
use crate::registers::{mask, signed};

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    let handler: Handler = match instruction.mnemonic() {
        Add => |cpu, op| update(cpu, op, |a, b, _, size| add(a, b, size)),
        Adc => |cpu, op| update(cpu, op, add_with_carry),
        Sub => |cpu, op| update(cpu, op, |a, b, _, size| subtract(a, b, size)),
        Sbb => |cpu, op| update(cpu, op, subtract_with_borrow),
        And => |cpu, op| update(cpu, op, |a, b, _, size| logic(a & b, size)),
        Or => |cpu, op| update(cpu, op, |a, b, _, size| logic(a | b, size)),
        Xor => |cpu, op| update(cpu, op, |a, b, _, size| logic(a ^ b, size)),
        Neg => |cpu, op| update(cpu, op, |a, _, _, size| subtract(0, a, size)),
        Inc => |cpu, op| update(cpu, op, |a, _, carry, size| keep(carry, add(a, 1, size))),
        Dec => |cpu, op| update(cpu, op, |a, _, carry, size| keep(carry, subtract(a, 1, size))),
        Cmp => |cpu, op| compare(cpu, op, |a, b, _, size| subtract(a, b, size)),
        Test => |cpu, op| compare(cpu, op, |a, b, _, size| logic(a & b, size)),
        Not => not,
        Adcx => add_through_carry,
        Adox => add_through_overflow,
        Xadd => exchange_and_add,
        Cmpxchg => compare_and_exchange,
        Cmpxchg8b | Cmpxchg16b => compare_and_exchange_pair,
        _ => return None,
    };
    Some(Op::new(instruction, handler))
}

/// Takes two operands, the carry flag and the size.
type Operation = fn(u64, u64, bool, u8) -> (u64, Flags);

#[inline(always)]
pub(crate) fn add(a: u64, b: u64, size: u8) -> (u64, Flags) {
    let sum = a.wrapping_add(b);
    let carry = sum & mask(size) < a & mask(size);
    let overflow = at_top(a, size).overflowing_add(at_top(b, size)).1;
    (sum & mask(size), Flags::arithmetic(a, b, signed(sum, size), carry, overflow))
}

#[inline(always)]
pub(crate) fn subtract(a: u64, b: u64, size: u8) -> (u64, Flags) {
    let difference = a.wrapping_sub(b);
    let borrow = a & mask(size) < b & mask(size);
    let overflow = at_top(a, size).overflowing_sub(at_top(b, size)).1;
    (difference & mask(size), Flags::arithmetic(a, b, signed(difference, size), borrow, overflow))
}

/// Moves an operand to the top of a word, where it overflows as it would in its own size.
#[inline(always)]
fn at_top(value: u64, size: u8) -> i64 {
    (value << (64 - 8 * size)) as i64
}

#[inline(always)]
pub(crate) fn add_with_carry(a: u64, b: u64, carry: bool, size: u8) -> (u64, Flags) {
    let sum = a.wrapping_add(b).wrapping_add(carry.into());
    let carries = (a & b) | ((a | b) & !sum);
    let overflows = (a ^ sum) & (b ^ sum);
    let flags = Flags::arithmetic(a, b, signed(sum, size), top(carries, size), top(overflows, size));
    (sum & mask(size), flags)
}

#[inline(always)]
pub(crate) fn subtract_with_borrow(a: u64, b: u64, borrow: bool, size: u8) -> (u64, Flags) {
    let difference = a.wrapping_sub(b).wrapping_sub(borrow.into());
    let borrows = (!a & b) | ((!a | b) & difference);
    let overflows = (a ^ b) & (a ^ difference);
    let flags = Flags::arithmetic(a, b, signed(difference, size), top(borrows, size), top(overflows, size));
    (difference & mask(size), flags)
}

#[inline(always)]
fn top(value: u64, size: u8) -> bool {
    signed(value, size) < 0
}

#[inline(always)]
pub(crate) fn logic(result: u64, size: u8) -> (u64, Flags) {
    (result, Flags::logic(signed(result, size)))
}

/// The same outcome, with CF as it was.
#[inline(always)]
pub(crate) fn keep(carry: bool, (result, mut flags): (u64, Flags)) -> (u64, Flags) {
    flags.carry = carry;
    (result, flags)
}

#[inline(never)]
fn update(cpu: &mut Cpu, op: &Op, operation: Operation) -> Step {
    let (a, b) = (cpu.get(op, 0)?, cpu.get(op, 1)?);
    let (result, flags) = operation(a, b, cpu.regs.flags.carry, op.size(0));
    cpu.set(op, 0, result)?;
    cpu.regs.flags = flags;
    Ok(())
}

fn compare(cpu: &mut Cpu, op: &Op, operation: Operation) -> Step {
    let (a, b) = (cpu.get(op, 0)?, cpu.get(op, 1)?);
    cpu.regs.flags = operation(a, b, false, op.size(0)).1;
    Ok(())
}

fn not(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.get(op, 0)?;
    cpu.set(op, 0, !value)
}

fn add_through_carry(cpu: &mut Cpu, op: &Op) -> Step {
    let (sum, flags) = add_with_carry(cpu.get(op, 0)?, cpu.get(op, 1)?, cpu.regs.flags.carry, op.size(0));
    cpu.regs.flags.carry = flags.carry;
    cpu.set(op, 0, sum)
}

fn add_through_overflow(cpu: &mut Cpu, op: &Op) -> Step {
    let (sum, flags) = add_with_carry(cpu.get(op, 0)?, cpu.get(op, 1)?, cpu.regs.flags.overflow, op.size(0));
    cpu.regs.flags.overflow = flags.carry;
    cpu.set(op, 0, sum)
}

fn exchange_and_add(cpu: &mut Cpu, op: &Op) -> Step {
    let old = cpu.get(op, 0)?;
    let (sum, flags) = add(old, cpu.get(op, 1)?, op.size(0));
    if op.is_memory(0) {
        cpu.set(op, 0, sum)?;
        cpu.set(op, 1, old)?;
    } else {
        // The sum wins if both operands are one register.
        cpu.set(op, 1, old)?;
        cpu.set(op, 0, sum)?;
    }
    cpu.regs.flags = flags;
    Ok(())
}

fn compare_and_exchange(cpu: &mut Cpu, op: &Op) -> Step {
    let size = op.size(0);
    let old = cpu.get(op, 0)?;
    let flags = subtract(cpu.regs.gpr[RAX], old, size).1;
    if flags.zero() {
        let new = cpu.get(op, 1)?;
        cpu.set(op, 0, new)?;
    } else {
        // Memory is written even so; a register is not.
        if op.is_memory(0) {
            cpu.set(op, 0, old)?;
        }
        cpu.regs.set_gpr(RAX, size, old);
    }
    cpu.regs.flags = flags;
    Ok(())
}

fn compare_and_exchange_pair(cpu: &mut Cpu, op: &Op) -> Step {
    let (size, half) = (usize::from(op.size(0)), op.size(0) / 2);
    let address = cpu.aligned_address(op, if size == 16 { 16 } else { 1 })?;
    let gpr = *cpu.regs.gpr;
    let pair = |high: usize, low: usize| {
        u128::from(gpr[high] & mask(half)) << (8 * half) | u128::from(gpr[low] & mask(half))
    };
    let mut bytes = [0; 16];
    cpu.load_bytes(op, address, &mut bytes[..size])?;
    let old = u128::from_le_bytes(bytes);
    let equal = old == pair(RDX, RAX);
    let new = if equal { pair(RCX, RBX) } else { old };
    cpu.store_bytes(op, address, &new.to_le_bytes()[..size])?;
    if !equal {
        cpu.regs.set_gpr(RAX, half, old as u64);
        cpu.regs.set_gpr(RDX, half, (old >> (8 * half)) as u64);
    }
    cpu.regs.flags.set(ZF, equal);
    Ok(())
}
