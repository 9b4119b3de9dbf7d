//! `dpps` and `dppd`, which round, and may fault, after each of their steps.

use super::lanes::{Lane, Ymm, half, replace};
use super::operands::{Form, is, with_sources, write};
use crate::cpu::{Cpu, Step};
use crate::float::{Environment, Float, Operation, compute};
use crate::op::Op;
use crate::trap::Trap;

/// The immediate's high bits select the products, and its low bits the lanes that get their sum.
pub(super) fn product<F: Float + Lane>(cpu: &mut Cpu, op: &Op) -> Step {
    let (a, b) = with_sources(cpu, op, |a, b| (*a, *b))?;
    let count = F::COUNT << u8::from(is(op, Form::WIDE));
    let selected = |first_bit: usize, lane: usize| op.immediate >> (first_bit + lane % F::COUNT) & 1 != 0;
    let mut terms = step(cpu, count, |i, env| match selected(4, i) {
        true => compute(Operation::Multiply, [F::get(&a, i), F::get(&b, i), F::ZERO], env),
        false => F::ZERO,
    })?;
    // Each round adds neighbours, until every half has one sum.
    for round in 1..=F::COUNT.ilog2() {
        terms = step(cpu, count >> round, |i, env| {
            compute(Operation::Add, [F::get(&terms, 2 * i), F::get(&terms, 2 * i + 1), F::ZERO], env)
        })?;
    }
    let result =
        replace([0; 32], count, |i| if selected(0, i) { F::get(&terms, i / F::COUNT) } else { F::ZERO });
    write(cpu, op, half(&result, 0), half(&result, 1))
}

fn step<F: Lane>(cpu: &mut Cpu, count: usize, lane: impl Fn(usize, &mut Environment) -> F) -> Step<Ymm> {
    let mut env = Environment::new(cpu.regs.mxcsr);
    let result = replace([0; 32], count, |i| lane(i, &mut env));
    if env.finish(&mut cpu.regs.mxcsr) { Ok(result) } else { cpu.raise(Trap::SimdFloat) }
}
