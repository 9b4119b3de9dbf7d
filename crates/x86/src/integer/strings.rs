//! String instructions. `op.extra` holds the size of an element.
//!
//! With a `rep` prefix, an instruction does a bounded amount of work and suspends itself, so that a timing
//! model sees its accesses in small pieces.

use ergscope_vm::PAGE_SIZE;
use iced_x86::{Instruction, Mnemonic};

use super::arithmetic::subtract;
use crate::cpu::{Cpu, Step};
use crate::flags::DF;
use crate::op::{Handler, Op};
use crate::registers::gpr::{RAX, RCX, RDI, RSI};
use crate::registers::mask;

/// The most bytes that one call moves when tracing.
const TRACED_BYTES: u64 = 512;
/// A trace shows forward moves and stores as accesses of this size.
const TRACED_ACCESS: usize = 32;
/// The most bytes that one call moves otherwise.
const UNTRACED_BYTES: u64 = PAGE_SIZE;

pub(super) fn translate(instruction: &Instruction) -> Option<Op> {
    use Mnemonic::*;
    if !instruction.is_string_instruction() {
        return None;
    }
    let repeats = instruction.has_rep_prefix() || instruction.has_repne_prefix();
    let while_equal = !instruction.has_repne_prefix();
    let handler: Handler = match instruction.mnemonic() {
        Movsb | Movsw | Movsd | Movsq if repeats => repeat_move,
        Movsb | Movsw | Movsd | Movsq => move_one,
        Stosb | Stosw | Stosd | Stosq if repeats => repeat_store,
        Stosb | Stosw | Stosd | Stosq => store_one,
        Lodsb | Lodsw | Lodsd | Lodsq if repeats => |cpu, op| repeat(cpu, op, load_one, None),
        Lodsb | Lodsw | Lodsd | Lodsq => load_one,
        Cmpsb | Cmpsw | Cmpsd | Cmpsq if !repeats => compare_one,
        Cmpsb | Cmpsw | Cmpsd | Cmpsq if while_equal => |cpu, op| repeat(cpu, op, compare_one, Some(false)),
        Cmpsb | Cmpsw | Cmpsd | Cmpsq => |cpu, op| repeat(cpu, op, compare_one, Some(true)),
        Scasb | Scasw | Scasd | Scasq if !repeats => scan_one,
        Scasb | Scasw | Scasd | Scasq if while_equal => |cpu, op| repeat(cpu, op, scan_one, Some(false)),
        Scasb | Scasw | Scasd | Scasq => |cpu, op| repeat(cpu, op, scan_one, Some(true)),
        _ => return None,
    };
    Some(Op::new(instruction, handler).with_extra(instruction.memory_size().size() as u32))
}

fn source(cpu: &Cpu, op: &Op) -> u64 {
    cpu.in_segment(op, cpu.regs.gpr[RSI] & mask(op.address.size))
}

fn destination(cpu: &Cpu, op: &Op) -> u64 {
    cpu.regs.gpr[RDI] & mask(op.address.size)
}

fn remaining(cpu: &Cpu, op: &Op) -> u64 {
    cpu.regs.gpr[RCX] & mask(op.address.size)
}

fn is_backward(cpu: &Cpu) -> bool {
    cpu.regs.control_flags & DF != 0
}

/// Steps pointer registers over some elements.
fn advance(cpu: &mut Cpu, op: &Op, pointers: &[usize], elements: u64) -> Step {
    let bytes = elements * u64::from(op.extra);
    let distance = if is_backward(cpu) { bytes.wrapping_neg() } else { bytes };
    for &pointer in pointers {
        cpu.regs.set_gpr(pointer, op.address.size, cpu.regs.gpr[pointer].wrapping_add(distance));
    }
    Ok(())
}

fn move_one(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.load_integer(op, source(cpu, op), op.extra as u8)?;
    cpu.store_integer(op, destination(cpu, op), op.extra as u8, value)?;
    advance(cpu, op, &[RSI, RDI], 1)
}

fn store_one(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.store_integer(op, destination(cpu, op), op.extra as u8, cpu.regs.gpr[RAX])?;
    advance(cpu, op, &[RDI], 1)
}

fn load_one(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.load_integer(op, source(cpu, op), op.extra as u8)?;
    cpu.regs.set_gpr(RAX, op.extra as u8, value);
    advance(cpu, op, &[RSI], 1)
}

fn compare_one(cpu: &mut Cpu, op: &Op) -> Step {
    let a = cpu.load_integer(op, source(cpu, op), op.extra as u8)?;
    let b = cpu.load_integer(op, destination(cpu, op), op.extra as u8)?;
    cpu.regs.flags = subtract(a, b, op.extra as u8).1;
    advance(cpu, op, &[RSI, RDI], 1)
}

fn scan_one(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.load_integer(op, destination(cpu, op), op.extra as u8)?;
    cpu.regs.flags = subtract(cpu.regs.gpr[RAX], value, op.extra as u8).1;
    advance(cpu, op, &[RDI], 1)
}

/// How many elements this call may handle.
fn allowance(cpu: &Cpu, op: &Op) -> u64 {
    let bytes = if cpu.accesses.is_some() { TRACED_BYTES } else { UNTRACED_BYTES };
    remaining(cpu, op).min(bytes / u64::from(op.extra))
}

fn count_off(cpu: &mut Cpu, op: &Op, elements: u64) {
    cpu.regs.set_gpr(RCX, op.address.size, remaining(cpu, op) - elements);
}

fn finish_or_suspend(cpu: &mut Cpu, op: &Op) -> Step {
    if remaining(cpu, op) == 0 { Ok(()) } else { cpu.suspend() }
}

/// Repeats `step` one element at a time, stopping early if ZF becomes `until_zero`.
fn repeat(cpu: &mut Cpu, op: &Op, step: Handler, until_zero: Option<bool>) -> Step {
    for _ in 0..allowance(cpu, op) {
        step(cpu, op)?;
        count_off(cpu, op, 1);
        if until_zero == Some(cpu.regs.flags.zero()) {
            return Ok(());
        }
    }
    finish_or_suspend(cpu, op)
}

/// The elements from `address` to the edge of its page, in the direction of travel.
fn room(cpu: &Cpu, op: &Op, address: u64) -> u64 {
    let (offset, size) = (address % PAGE_SIZE, u64::from(op.extra));
    match is_backward(cpu) {
        true if offset + size > PAGE_SIZE => 0,
        true => offset / size + 1,
        false => (PAGE_SIZE - offset) / size,
    }
}

/// The lowest address of the next `elements` from `address`.
fn lowest(cpu: &Cpu, op: &Op, address: u64, elements: u64) -> u64 {
    if is_backward(cpu) { address - (elements - 1) * u64::from(op.extra) } else { address }
}

/// Whether elements may be handled together. Real processors do that only forwards, and traces follow them.
fn may_merge(cpu: &Cpu) -> bool {
    cpu.accesses.is_none() || !is_backward(cpu)
}

fn piece_size(cpu: &Cpu) -> usize {
    if cpu.accesses.is_some() { TRACED_ACCESS } else { UNTRACED_BYTES as usize }
}

/// Moves what lies within one page of source and of destination, so that a fault comes before any change.
fn repeat_move(cpu: &mut Cpu, op: &Op) -> Step {
    let (from, to, size) = (source(cpu, op), destination(cpu, op), u64::from(op.extra));
    let ahead = if is_backward(cpu) { from.wrapping_sub(to) } else { to.wrapping_sub(from) };
    let elements = allowance(cpu, op).min(room(cpu, op, from)).min(room(cpu, op, to));
    // A destination just ahead of the source is read again, which repeats a pattern.
    if !may_merge(cpu) || ahead < elements * size {
        return repeat(cpu, op, move_one, None);
    }
    if elements == 0 {
        return straddle(cpu, op, move_one);
    }
    let (from, to) = (lowest(cpu, op, from, elements), lowest(cpu, op, to, elements));
    let mut buffer = [0; UNTRACED_BYTES as usize];
    let piece_size = piece_size(cpu);
    for (index, piece) in buffer[..(elements * size) as usize].chunks_mut(piece_size).enumerate() {
        let offset = (index * piece_size) as u64;
        cpu.load_bytes(op, from + offset, piece)?;
        cpu.store_bytes(op, to + offset, piece)?;
    }
    advance(cpu, op, &[RSI, RDI], elements)?;
    count_off(cpu, op, elements);
    finish_or_suspend(cpu, op)
}

fn repeat_store(cpu: &mut Cpu, op: &Op) -> Step {
    let (to, size) = (destination(cpu, op), op.extra as u8);
    let elements = allowance(cpu, op).min(room(cpu, op, to));
    if !may_merge(cpu) {
        return repeat(cpu, op, store_one, None);
    }
    if elements == 0 {
        return straddle(cpu, op, store_one);
    }
    let pattern = (cpu.regs.gpr[RAX] & mask(size)) * (u64::MAX / mask(size));
    let buffer = [pattern.to_le_bytes(); UNTRACED_BYTES as usize / 8];
    let (to, piece_size) = (lowest(cpu, op, to, elements), piece_size(cpu));
    let bytes = &buffer.as_flattened()[..elements as usize * usize::from(size)];
    for (index, piece) in bytes.chunks(piece_size).enumerate() {
        cpu.store_bytes(op, to + (index * piece_size) as u64, piece)?;
    }
    advance(cpu, op, &[RDI], elements)?;
    count_off(cpu, op, elements);
    finish_or_suspend(cpu, op)
}

/// Handles the one element that lies across the edge of a page, if any element remains.
fn straddle(cpu: &mut Cpu, op: &Op, step: Handler) -> Step {
    if remaining(cpu, op) != 0 {
        step(cpu, op)?;
        count_off(cpu, op, 1);
    }
    finish_or_suspend(cpu, op)
}
