//! x87 instructions and state saving.
//!
//! `table` picks a handler from `transfer`, `compute`, `control` or `xsave`. Handlers deal with the stack;
//! the numbers are in `arithmetic`, `transcendental` and `convert`, which work on 128-bit significands
//! (`wide`) and round once (`context`). No host floating point is involved.

mod arithmetic;
mod compute;
mod context;
mod control;
mod convert;
mod extended;
mod series;
mod state;
mod table;
#[cfg(test)]
mod tests;
mod transcendental;
mod transfer;
mod wide;
mod xsave;

pub(crate) use state::State;
pub(crate) use table::translate;

use crate::cpu::{Cpu, Step};
use crate::op::Op;
use crate::registers::signed;
use crate::trap::Trap;
use context::{Context, Format};
use extended::Operand;
use state::{C1, STACK_FAULT};

// An instruction's options, in `Op::extra`.
const POP: u32 = 1 << 0;
const POP_TWICE: u32 = 1 << 1;
/// The operands change places.
const REVERSED: u32 = 1 << 2;
/// The memory operand is an integer.
const INTEGER: u32 = 1 << 3;
/// A comparison that accepts quiet NaNs.
const QUIET: u32 = 1 << 4;
const TRUNCATE: u32 = 1 << 5;
/// Only a stack fault changes C1.
const KEEPS_C1: u32 = 1 << 6;

/// Reports an unmasked exception that an earlier x87 instruction left pending.
#[inline]
pub(crate) fn wait(cpu: &mut Cpu) -> Step {
    if cpu.regs.x87.exception_pending() { cpu.raise(Trap::X87Float) } else { Ok(()) }
}

#[inline]
fn begin(cpu: &mut Cpu) -> Step<Context> {
    wait(cpu)?;
    Ok(Context::new(cpu.regs.x87.control_word()))
}

/// Updates the status word, and says whether the instruction goes on to deliver its result.
#[inline]
fn finish(state: &mut State, op: &Op, context: &Context) -> bool {
    let cleared = if op.extra & KEEPS_C1 != 0 && context.raised & STACK_FAULT == 0 { 0 } else { C1 };
    state.status = state.status & !cleared | context.status();
    state.last_instruction = op.ip();
    !context.is_abandoned()
}

#[inline]
fn float_format(size: u8) -> Format {
    if size == 4 { Format::SINGLE } else { Format::DOUBLE }
}

/// The memory operand, or else the second register.
#[inline]
fn source(cpu: &mut Cpu, op: &Op) -> Step<Operand> {
    if !op.is_memory(0) {
        return Ok(cpu.regs.x87.get(op.register(1)));
    }
    let (bits, size) = (cpu.get(op, 0)?, op.size(0));
    Ok(match op.extra & INTEGER {
        0 => convert::from_float(bits, float_format(size)),
        _ => convert::from_integer(signed(bits, size)).into(),
    })
}
