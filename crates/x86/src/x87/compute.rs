//! Handlers that compute: they take operands from the stack or memory, and put results back.

use std::cmp::Ordering;

use super::arithmetic::{self, Quotient};
use super::context::Context;
use super::extended::{Class, Extended, Operand};
use super::state::{C0, C1, C2, C3, CONDITIONS, State};
use super::transcendental::{self, Circular};
use super::{POP, POP_TWICE, QUIET, REVERSED, begin, finish, source};
use crate::cpu::{Cpu, Step};
use crate::flags::{CF, Flags, PF, ZF};
use crate::op::{Kind, Op};

type Unary = fn(&mut Context, Operand) -> Extended;
type Binary = fn(&mut Context, Operand, Operand) -> Extended;

/// `op st(i), st(j)` or `op memory`, which works on `st(0)`.
#[inline(always)]
pub(super) fn binary(cpu: &mut Cpu, op: &Op, operation: Binary) -> Step {
    let mut context = begin(cpu)?;
    let target = op.register(0);
    let (a, b) = (cpu.regs.x87.get(target), source(cpu, op)?);
    let (a, b) = if op.extra & REVERSED != 0 { (b, a) } else { (a, b) };
    let result = operation(&mut context, a, b);
    deliver(&mut cpu.regs.x87, op, &context, target, result);
    Ok(())
}

/// A function of `st(0)`, which it replaces.
pub(super) fn unary(cpu: &mut Cpu, op: &Op, operation: Unary) -> Step {
    let mut context = begin(cpu)?;
    let result = operation(&mut context, cpu.regs.x87.get(0));
    deliver(&mut cpu.regs.x87, op, &context, 0, result);
    Ok(())
}

/// A function of `st(0)` and `st(1)`. The result is at the top afterwards, with or without a pop.
pub(super) fn top_two(cpu: &mut Cpu, op: &Op, operation: Binary) -> Step {
    let mut context = begin(cpu)?;
    let state = &mut cpu.regs.x87;
    let result = operation(&mut context, state.get(0), state.get(1));
    deliver(state, op, &context, usize::from(op.extra & POP != 0), result);
    Ok(())
}

#[inline(always)]
fn deliver(state: &mut State, op: &Op, context: &Context, target: usize, result: Extended) {
    if finish(state, op, context) {
        state.set(target, result);
        if op.extra & POP != 0 {
            state.pop();
        }
    }
}

fn change_sign(context: &mut Context, x: Operand, negative: bool) -> Extended {
    if x.class == Class::Empty { context.stack_underflow() } else { x.value.with_sign(negative) }
}

pub(super) fn negate(context: &mut Context, x: Operand) -> Extended {
    change_sign(context, x, !x.negative())
}

pub(super) fn absolute(context: &mut Context, x: Operand) -> Extended {
    change_sign(context, x, false)
}

pub(super) fn remainder(cpu: &mut Cpu, op: &Op, nearest: bool) -> Step {
    let mut context = begin(cpu)?;
    let state = &mut cpu.regs.x87;
    let (result, quotient) = arithmetic::remainder(&mut context, state.get(0), state.get(1), nearest);
    deliver(state, op, &context, 0, result);
    state.status &= !C2;
    let codes = match quotient {
        _ if context.is_abandoned() => return Ok(()),
        Quotient::None => return Ok(()),
        Quotient::Partial => C2,
        Quotient::Complete(bits) => (0..3).map(|bit| u16::from(bits >> bit & 1) * [C1, C3, C0][bit]).sum(),
    };
    state.status = state.status & !CONDITIONS | codes;
    Ok(())
}

/// Replaces `st(0)` by the first of two results, and pushes the second.
fn split(
    cpu: &mut Cpu,
    op: &Op,
    operation: impl FnOnce(&mut Context, Operand) -> (Extended, Extended),
) -> Step {
    let mut context = begin(cpu)?;
    let state = &mut cpu.regs.x87;
    let (first, second) = match state.is_full() && !state.is_empty(0) {
        true => (context.stack_overflow(), Extended::INDEFINITE),
        false => operation(&mut context, state.get(0)),
    };
    if finish(state, op, &context) {
        state.set(0, first);
        state.push(second);
    }
    Ok(())
}

pub(super) fn extract(cpu: &mut Cpu, op: &Op) -> Step {
    split(cpu, op, arithmetic::extract)
}

/// Sets C2 for an angle that is too large, and clears it otherwise. A stack overflow comes first.
fn accept_angle(cpu: &mut Cpu, op: &Op, pushes: bool) -> Step<bool> {
    let context = begin(cpu)?;
    let state = &mut cpu.regs.x87;
    let accepted = pushes && state.is_full() || !transcendental::is_out_of_range(state.get(0));
    finish(state, op, &context);
    state.status = if accepted { state.status & !C2 } else { state.status | C2 };
    Ok(accepted)
}

pub(super) fn sine_or_cosine(cpu: &mut Cpu, op: &Op, function: Circular) -> Step {
    if accept_angle(cpu, op, false)? {
        let mut context = begin(cpu)?;
        let result = transcendental::circular(&mut context, cpu.regs.x87.get(0), function);
        deliver(&mut cpu.regs.x87, op, &context, 0, result);
    }
    Ok(())
}

pub(super) fn sine_and_cosine(cpu: &mut Cpu, op: &Op) -> Step {
    if !accept_angle(cpu, op, true)? {
        return Ok(());
    }
    split(cpu, op, |context, x| {
        let sine = transcendental::circular(context, x, Circular::Sine);
        context.raised &= !C1;
        (sine, transcendental::circular(context, x, Circular::Cosine))
    })
}

/// `fptan` pushes a one after the tangent, or a NaN twice.
pub(super) fn tangent(cpu: &mut Cpu, op: &Op) -> Step {
    if !accept_angle(cpu, op, true)? {
        return Ok(());
    }
    split(cpu, op, |context, x| match transcendental::circular(context, x, Circular::Tangent) {
        nan if nan.class() == Class::QuietNan => (nan, nan),
        tangent => (tangent, Extended::ONE),
    })
}

/// Compares `st(0)` with the instruction's operand, and pops as it asks.
#[inline(always)]
fn comparison(cpu: &mut Cpu, op: &Op, other: Operand, mut context: Context) -> Option<Ordering> {
    let state = &mut cpu.regs.x87;
    let ordering = arithmetic::compare(&mut context, state.get(0), other, op.extra & QUIET != 0);
    if finish(state, op, &context) {
        for _ in 0..(op.extra & (POP | POP_TWICE)).count_ones() {
            state.pop();
        }
    }
    ordering
}

/// `fcom` and its relatives. Those without operands compare with `st(1)` if they pop, and else with zero.
pub(super) fn compare(cpu: &mut Cpu, op: &Op) -> Step {
    let context = begin(cpu)?;
    let other = match op.operands[0].kind {
        Kind::None if op.extra & POP != 0 => cpu.regs.x87.get(1),
        Kind::None => Extended::zero(false).into(),
        _ => source(cpu, op)?,
    };
    let codes = match comparison(cpu, op, other, context) {
        Some(Ordering::Greater) => 0,
        Some(Ordering::Less) => C0,
        Some(Ordering::Equal) => C3,
        None => C0 | C2 | C3,
    };
    cpu.regs.x87.status = cpu.regs.x87.status & !CONDITIONS | codes;
    Ok(())
}

/// `fcomi` and its relatives.
pub(super) fn compare_to_flags(cpu: &mut Cpu, op: &Op) -> Step {
    let context = begin(cpu)?;
    let other = cpu.regs.x87.get(op.register(1));
    cpu.regs.flags = Flags::from_bits(match comparison(cpu, op, other, context) {
        Some(Ordering::Greater) => 0,
        Some(Ordering::Less) => CF,
        Some(Ordering::Equal) => ZF,
        None => CF | PF | ZF,
    });
    Ok(())
}

/// `fxam`.
pub(super) fn examine(cpu: &mut Cpu, op: &Op) -> Step {
    let context = begin(cpu)?;
    let state = &mut cpu.regs.x87;
    finish(state, op, &context);
    let class = match state.get(0).class {
        Class::Unsupported => 0,
        Class::QuietNan | Class::SignalingNan => C0,
        Class::Normal => C2,
        Class::Infinity => C2 | C0,
        Class::Zero => C3,
        Class::Empty => C3 | C0,
        Class::Denormal => C3 | C2,
    };
    state.status = state.status & !CONDITIONS | class | if state.bits(0).negative() { C1 } else { 0 };
    Ok(())
}
