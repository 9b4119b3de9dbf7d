//! Tests, scans and counts of bits, BMI and CRC32. The flags that these leave undefined are as on Zen 3.

use iced_x86::{Instruction, Mnemonic};

use crate::cpu::{Cpu, Step};
use crate::flags::{AF, Flags, SF, ZF};
use crate::op::{Handler, Kind, Op};
use crate::registers::{mask, signed};

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    let handler: Handler = match instruction.mnemonic() {
        Bt => |cpu, op| test_bit(cpu, op, None),
        Bts => |cpu, op| test_bit(cpu, op, Some(|value, bit| value | bit)),
        Btr => |cpu, op| test_bit(cpu, op, Some(|value, bit| value & !bit)),
        Btc => |cpu, op| test_bit(cpu, op, Some(|value, bit| value ^ bit)),
        Bsf => |cpu, op| scan(cpu, op, u64::trailing_zeros),
        Bsr => |cpu, op| scan(cpu, op, u64::ilog2),
        Tzcnt => |cpu, op| count_zeros(cpu, op, |value, bits| value.trailing_zeros().min(bits)),
        Lzcnt => |cpu, op| count_zeros(cpu, op, |value, bits| value.leading_zeros() + bits - 64),
        Popcnt => count_ones,
        Andn => and_not,
        Blsi => |cpu, op| lowest_bit(cpu, op, |value| (value & value.wrapping_neg(), value != 0)),
        Blsr => |cpu, op| lowest_bit(cpu, op, |value| (value & value.wrapping_sub(1), value == 0)),
        Blsmsk => |cpu, op| lowest_bit(cpu, op, |value| (value ^ value.wrapping_sub(1), value == 0)),
        Bzhi => zero_high_bits,
        Bextr => extract_field,
        Pdep => deposit,
        Pext => extract,
        Crc32 => crc32,
        _ => return None,
    };
    Some(Op::new(instruction, handler))
}

fn test_bit(cpu: &mut Cpu, op: &Op, change: Option<fn(u64, u64) -> u64>) -> Step {
    let (size, bits) = (op.size(0), 8 * i64::from(op.size(0)));
    let number = signed(cpu.get(op, 1)?, size);
    let bit = 1 << (number & (bits - 1));
    // A number in a register may name a bit outside the memory operand.
    let mut op = *op;
    if op.operands[1].kind == Kind::Gpr {
        let distance = number.div_euclid(bits) * i64::from(size);
        op.address.displacement = op.address.displacement.wrapping_add_signed(distance);
    }
    let value = cpu.get(&op, 0)?;
    if let Some(change) = change {
        cpu.set(&op, 0, change(value, bit))?;
    }
    cpu.regs.flags.carry = value & bit != 0;
    Ok(())
}

/// Leaves the destination alone if the source is zero, which programs rely on.
fn scan(cpu: &mut Cpu, op: &Op, find: fn(u64) -> u32) -> Step {
    let value = cpu.get(op, 1)?;
    cpu.regs.flags.set(ZF, value == 0);
    if value == 0 { Ok(()) } else { cpu.set(op, 0, find(value).into()) }
}

fn count_zeros(cpu: &mut Cpu, op: &Op, count: fn(u64, u32) -> u32) -> Step {
    let value = cpu.get(op, 1)?;
    let zeros = count(value, 8 * u32::from(op.size(0)));
    let overflow = cpu.regs.flags.overflow;
    cpu.regs.flags = Flags::from_bits(if zeros == 0 { ZF } else { 0 });
    (cpu.regs.flags.carry, cpu.regs.flags.overflow) = (value == 0, overflow);
    cpu.set(op, 0, zeros.into())
}

fn count_ones(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.get(op, 1)?;
    cpu.regs.flags = Flags::from_bits(if value == 0 { ZF } else { 0 });
    cpu.set(op, 0, value.count_ones().into())
}

fn set_with_flags(cpu: &mut Cpu, op: &Op, result: u64, carry: bool) -> Step {
    cpu.regs.flags = Flags::logic(signed(result, op.size(0)));
    cpu.regs.flags.carry = carry;
    cpu.set(op, 0, result)
}

fn and_not(cpu: &mut Cpu, op: &Op) -> Step {
    let result = !cpu.get(op, 1)? & cpu.get(op, 2)?;
    set_with_flags(cpu, op, result, false)
}

fn lowest_bit(cpu: &mut Cpu, op: &Op, operation: fn(u64) -> (u64, bool)) -> Step {
    let (result, carry) = operation(cpu.get(op, 1)?);
    set_with_flags(cpu, op, result, carry)
}

fn low_bits(value: u64, count: u8) -> u64 {
    value & !u64::MAX.unbounded_shl(count.into())
}

fn zero_high_bits(cpu: &mut Cpu, op: &Op) -> Step {
    let (value, kept) = (cpu.get(op, 1)?, cpu.get(op, 2)? as u8);
    set_with_flags(cpu, op, low_bits(value, kept), kept >= 8 * op.size(0))
}

fn extract_field(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.get(op, 1)?;
    let [start, length, ..] = cpu.get(op, 2)?.to_le_bytes();
    let field = low_bits(value.unbounded_shr(start.into()), length);
    cpu.regs.flags = Flags::logic(signed(field, op.size(0)));
    cpu.regs.flags.set(AF, true);
    cpu.regs.flags.set(SF, false);
    cpu.set(op, 0, field)
}

/// The places of the ones in `selector`, lowest first.
fn places(mut selector: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let place = (selector != 0).then(|| selector.trailing_zeros());
        selector &= selector.wrapping_sub(1);
        place
    })
}

fn deposit(cpu: &mut Cpu, op: &Op) -> Step {
    let (value, selector) = (cpu.get(op, 1)?, cpu.get(op, 2)?);
    cpu.set(op, 0, places(selector).enumerate().map(|(from, to)| (value >> from & 1) << to).sum())
}

fn extract(cpu: &mut Cpu, op: &Op) -> Step {
    let (value, selector) = (cpu.get(op, 1)?, cpu.get(op, 2)?);
    cpu.set(op, 0, places(selector).enumerate().map(|(to, from)| (value >> from & 1) << to).sum())
}

/// Castagnoli's polynomial, bits reversed.
const CRC_POLYNOMIAL: u32 = 0x82f6_3b78;

/// The remainder of each byte.
static CRC_TABLE: [u32; 256] = {
    let mut table = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        let (mut remainder, mut bit) = (byte as u32, 0);
        while bit < 8 {
            remainder = (remainder >> 1) ^ ((remainder & 1) * CRC_POLYNOMIAL);
            bit += 1;
        }
        table[byte] = remainder;
        byte += 1;
    }
    table
};

fn crc32(cpu: &mut Cpu, op: &Op) -> Step {
    let mut crc = (cpu.get(op, 0)? & mask(4)) as u32;
    for byte in cpu.get(op, 1)?.to_le_bytes().into_iter().take(op.size(1).into()) {
        crc = crc >> 8 ^ CRC_TABLE[usize::from(crc as u8 ^ byte)];
    }
    cpu.set(op, 0, crc.into())
}
