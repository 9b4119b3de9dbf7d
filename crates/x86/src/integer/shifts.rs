//! Shifts and rotations.
//!
//! OF is defined only for a count of one. Like Zen 3, these take it from the last one-bit step, and shifts
//! set AF.

use iced_x86::{Instruction, Mnemonic};

use crate::cpu::{Cpu, Step};
use crate::flags::Flags;
use crate::op::{Handler, Op};
use crate::registers::{mask, signed};

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    let handler: Handler = match instruction.mnemonic() {
        Shl | Sal => |cpu, op| shift(cpu, op, left),
        Shr => |cpu, op| shift(cpu, op, right),
        Sar => |cpu, op| shift(cpu, op, right_signed),
        Rol => |cpu, op| shift(cpu, op, rotate_left),
        Ror => |cpu, op| shift(cpu, op, rotate_right),
        Rcl => |cpu, op| shift(cpu, op, rotate_left_through_carry),
        Rcr => |cpu, op| shift(cpu, op, rotate_right_through_carry),
        Shld => |cpu, op| shift_pair(cpu, op, pair_left),
        Shrd => |cpu, op| shift_pair(cpu, op, pair_right),
        Shlx => |cpu, op| shift_without_flags(cpu, op, left),
        Shrx => |cpu, op| shift_without_flags(cpu, op, right),
        Sarx => |cpu, op| shift_without_flags(cpu, op, right_signed),
        Rorx => |cpu, op| shift_without_flags(cpu, op, rotate_right),
        _ => return None,
    };
    Some(Op::new(instruction, handler))
}

/// Takes a value, a count that is not zero, and the size. Updates the flags.
type Shift = fn(u64, u32, u8, &mut Flags) -> u64;
/// The same, with a second value whose bits are shifted in.
type PairShift = fn(u64, u64, u32, u8, &mut Flags) -> u64;

fn count(cpu: &mut Cpu, op: &Op, operand: usize) -> Step<u32> {
    Ok(cpu.get(op, operand)? as u32 % if op.size(0) == 8 { 64 } else { 32 })
}

#[inline(never)]
fn shift(cpu: &mut Cpu, op: &Op, operation: Shift) -> Step {
    let (value, count) = (cpu.get(op, 0)?, count(cpu, op, 1)?);
    let mut flags = cpu.regs.flags;
    let result = if count == 0 { value } else { operation(value, count, op.size(0), &mut flags) };
    cpu.set(op, 0, result)?;
    cpu.regs.flags = flags;
    Ok(())
}

fn shift_pair(cpu: &mut Cpu, op: &Op, operation: PairShift) -> Step {
    let (value, filler, count) = (cpu.get(op, 0)?, cpu.get(op, 1)?, count(cpu, op, 2)?);
    let mut flags = cpu.regs.flags;
    let result = if count == 0 { value } else { operation(value, filler, count, op.size(0), &mut flags) };
    cpu.set(op, 0, result)?;
    cpu.regs.flags = flags;
    Ok(())
}

#[inline(never)]
fn shift_without_flags(cpu: &mut Cpu, op: &Op, operation: Shift) -> Step {
    let (value, count) = (cpu.get(op, 1)?, count(cpu, op, 2)?);
    let mut unused = cpu.regs.flags;
    cpu.set(op, 0, if count == 0 { value } else { operation(value, count, op.size(0), &mut unused) })
}

#[inline(always)]
fn top(value: u64, size: u8) -> bool {
    signed(value, size) < 0
}

/// The flags of the step from `before` to `result`, which shifted `carry` out.
#[inline(always)]
fn last_step(before: u64, result: u64, carry: bool, size: u8) -> Flags {
    Flags::shift(signed(result, size), carry, top(before ^ result, size))
}

#[inline(always)]
pub(crate) fn left(value: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let before = value << (count - 1);
    *flags = last_step(before, before << 1, top(before, size), size);
    before << 1
}

#[inline(always)]
pub(crate) fn right(value: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let before = value >> (count - 1);
    *flags = last_step(before, before >> 1, before & 1 != 0, size);
    before >> 1
}

#[inline(always)]
pub(crate) fn right_signed(value: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let before = signed(value, size) >> (count - 1);
    *flags = Flags::shift(before >> 1, before & 1 != 0, false);
    (before >> 1) as u64
}

#[inline(always)]
pub(crate) fn rotate_left(value: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let result = match size {
        1 => (value as u8).rotate_left(count).into(),
        2 => (value as u16).rotate_left(count).into(),
        4 => (value as u32).rotate_left(count).into(),
        _ => value.rotate_left(count),
    };
    flags.carry = result & 1 != 0;
    flags.overflow = top(result, size) != flags.carry;
    result
}

#[inline(always)]
pub(crate) fn rotate_right(value: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let result = rotate_left(value, count.wrapping_neg(), size, flags);
    flags.carry = top(result, size);
    flags.overflow = top(result ^ result << 1, size);
    result
}

/// Rotates the value and the carry above it to the left, as one ring.
fn rotate_ring(value: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let bits = 8 * u32::from(size);
    let ring = u128::from(flags.carry) << bits | u128::from(value);
    let turned = ring << count | ring >> (bits + 1 - count);
    flags.carry = turned >> bits & 1 != 0;
    turned as u64 & mask(size)
}

fn rotate_left_through_carry(value: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let result = rotate_ring(value, count % (8 * u32::from(size) + 1), size, flags);
    flags.overflow = top(result, size) != flags.carry;
    result
}

fn rotate_right_through_carry(value: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let length = 8 * u32::from(size) + 1;
    let result = rotate_ring(value, length - count % length, size, flags);
    flags.overflow = top(result ^ result << 1, size);
    result
}

/// A 16-bit operand may be shifted by up to 31, which is undefined. Zen 3 shifts the filler in twice.
fn repeated(filler: u64, size: u8) -> (u128, u32) {
    if size == 2 { (u128::from(filler << 16 | filler), 32) } else { (filler.into(), 8 * u32::from(size)) }
}

fn pair_left(value: u64, filler: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let (filler, filler_bits) = repeated(filler, size);
    let pair = u128::from(value) << filler_bits | filler;
    let after = |count: u32| (pair >> (filler_bits - count)) as u64;
    *flags = last_step(after(count - 1), after(count), top(after(count - 1), size), size);
    if count == 8 * u32::from(size) {
        flags.overflow = flags.carry;
    }
    after(count)
}

fn pair_right(value: u64, filler: u64, count: u32, size: u8, flags: &mut Flags) -> u64 {
    let pair = repeated(filler, size).0 << (8 * size) | u128::from(value);
    let after = |count: u32| (pair >> count) as u64;
    *flags = last_step(after(count - 1), after(count), after(count - 1) & 1 != 0, size);
    after(count)
}
