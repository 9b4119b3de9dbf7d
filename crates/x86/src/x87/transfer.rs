//! Handlers that move values: loads, stores, exchanges and changes to the stack.

use ergscope_vm::Access;
use iced_x86::ConditionCode;

use super::context::{Context, Rounding};
use super::convert;
use super::extended::{Class, Extended};
use super::state::{C1, DENORMAL, INEXACT, INVALID, OVERFLOW, STACK_FAULT, State, UNDERFLOW};
use super::wide::Wide;
use super::{POP, TRUNCATE, begin, finish, float_format, source};
use crate::cpu::{Cpu, Step};
use crate::op::Op;

/// `st(index)`, unchanged whatever it holds.
#[inline]
fn take(state: &State, context: &mut Context, index: usize) -> Extended {
    if state.is_empty(index) { context.stack_underflow() } else { state.bits(index) }
}

/// An underflow hides an overflow. A denormal is pushed even if its exception is unmasked.
#[inline]
fn push(state: &mut State, op: &Op, mut context: Context, mut value: Extended) -> Step {
    if state.is_full() && context.raised & STACK_FAULT == 0 {
        value = context.stack_overflow();
    }
    finish(state, op, &context);
    if !context.trapped(INVALID) {
        state.push(value);
    }
    Ok(())
}

/// `fld` of a single or double, and `fild`.
pub(super) fn load(cpu: &mut Cpu, op: &Op) -> Step {
    let mut context = begin(cpu)?;
    let x = source(cpu, op)?;
    if x.class == Class::Denormal {
        context.raised |= DENORMAL;
    }
    let value = context.screen(x, x).unwrap_or(x.value);
    push(&mut cpu.regs.x87, op, context, value)
}

pub(super) fn load_ten_bytes(cpu: &mut Cpu, op: &Op, convert: fn(Extended) -> Extended) -> Step {
    let context = begin(cpu)?;
    let bytes = cpu.load::<10>(op, cpu.address(op))?;
    push(&mut cpu.regs.x87, op, context, convert(Extended::from_bytes(&bytes)))
}

pub(super) fn load_register(cpu: &mut Cpu, op: &Op) -> Step {
    let mut context = begin(cpu)?;
    let state = &mut cpu.regs.x87;
    let value = take(state, &mut context, op.register(0));
    push(state, op, context, value)
}

/// A constant follows the rounding control, but never counts as inexact.
pub(super) fn load_constant(cpu: &mut Cpu, op: &Op, constant: Wide) -> Step {
    let mut context = begin(cpu)?;
    let value = context.round_fully(constant);
    context.raised = 0;
    push(&mut cpu.regs.x87, op, context, value)
}

/// Ends a store, with a pop if the instruction has one.
#[inline]
fn stored(state: &mut State, op: &Op, context: &Context) -> Step {
    if finish(state, op, context) && op.extra & POP != 0 {
        state.pop();
    }
    Ok(())
}

/// Writes to memory, unless an unmasked exception stops it. A page fault comes first even then.
#[inline]
fn store(cpu: &mut Cpu, op: &Op, context: &Context, write: impl FnOnce(&mut Cpu) -> Step) -> Step {
    if context.trapped(INVALID | OVERFLOW | UNDERFLOW) {
        let address = cpu.address(op);
        cpu.space.probe(address, op.size(0).into(), Access::Write).map_err(|fault| cpu.refuse(fault))?;
        finish(&mut cpu.regs.x87, op, context);
        return Ok(());
    }
    write(cpu)?;
    stored(&mut cpu.regs.x87, op, context)
}

pub(super) fn store_float(cpu: &mut Cpu, op: &Op) -> Step {
    let mut context = begin(cpu)?;
    let bits = convert::to_float(&mut context, cpu.regs.x87.get(0), float_format(op.size(0)));
    if context.trapped(OVERFLOW | UNDERFLOW) {
        // Memory has no room for a wrapped exponent, so nothing is rounded.
        context.raised &= !(INEXACT | C1);
    }
    store(cpu, op, &context, |cpu| cpu.set(op, 0, bits))
}

pub(super) fn store_integer(cpu: &mut Cpu, op: &Op) -> Step {
    let mut context = begin(cpu)?;
    if op.extra & TRUNCATE != 0 {
        context.rounding = Rounding::TowardZero;
    }
    let integer = convert::to_integer(&mut context, cpu.regs.x87.get(0), op.size(0));
    store(cpu, op, &context, |cpu| cpu.set(op, 0, integer))
}

pub(super) fn store_ten_bytes(cpu: &mut Cpu, op: &Op, decimal: bool) -> Step {
    let mut context = begin(cpu)?;
    let state = &cpu.regs.x87;
    let value =
        if decimal { convert::to_decimal(&mut context, state.get(0)) } else { take(state, &mut context, 0) };
    store(cpu, op, &context, |cpu| cpu.store(op, cpu.address(op), value.to_bytes()))
}

pub(super) fn store_register(cpu: &mut Cpu, op: &Op) -> Step {
    let mut context = begin(cpu)?;
    let state = &mut cpu.regs.x87;
    let value = take(state, &mut context, 0);
    if !context.is_abandoned() {
        state.set(op.register(0), value);
    }
    stored(state, op, &context)
}

/// An undocumented `fstp` that only pops an empty register.
pub(super) fn store_register_unchecked(cpu: &mut Cpu, op: &Op) -> Step {
    if cpu.regs.x87.is_empty(0) {
        let context = begin(cpu)?;
        return stored(&mut cpu.regs.x87, op, &context);
    }
    store_register(cpu, op)
}

/// `fxch`.
pub(super) fn exchange(cpu: &mut Cpu, op: &Op) -> Step {
    let mut context = begin(cpu)?;
    let state = &mut cpu.regs.x87;
    let (top, other) = (take(state, &mut context, 0), take(state, &mut context, op.register(1)));
    if finish(state, op, &context) {
        state.set(0, other);
        state.set(op.register(1), top);
    }
    Ok(())
}

/// `fcmov`. An empty register is a fault whether or not the condition holds.
pub(super) fn move_if(cpu: &mut Cpu, op: &Op, condition: ConditionCode) -> Step {
    let mut context = begin(cpu)?;
    let index = if cpu.regs.flags.holds(condition) { op.register(1) } else { 0 };
    let state = &mut cpu.regs.x87;
    let value = match state.is_empty(0) || state.is_empty(op.register(1)) {
        true => context.stack_underflow(),
        false => state.bits(index),
    };
    if finish(state, op, &context) {
        state.set(0, value);
    }
    Ok(())
}

/// `ffree` and `ffreep`.
pub(super) fn free(cpu: &mut Cpu, op: &Op) -> Step {
    let context = begin(cpu)?;
    cpu.regs.x87.free(op.register(0));
    stored(&mut cpu.regs.x87, op, &context)
}

/// `fincstp` and `fdecstp`: makes `st(index)` the top.
pub(super) fn rotate(cpu: &mut Cpu, op: &Op, index: usize) -> Step {
    let context = begin(cpu)?;
    cpu.regs.x87.rotate(index);
    stored(&mut cpu.regs.x87, op, &context)
}
