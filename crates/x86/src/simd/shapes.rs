//! The few ways in which a kernel, a pure function of vectors, becomes an instruction's handler.
//!
//! Each table entry is one handler with its kernel inlined. It serves the MMX, SSE and VEX forms, with
//! registers or memory: those differ by well-predicted branches, which keeps the code small.

use super::lanes::{Lane, Xmm, Ymm, ZERO, half, half_of, replace};
use super::mmx;
use super::operands::{C, DESTINATION, Form, is, with_sources, write, write_register};
use crate::cpu::{Cpu, Step};
use crate::float::Environment;
use crate::op::Op;
use crate::trap::Trap;

/// Makes a handler from a shape in this file and a kernel. The kernel may also name the op.
macro_rules! handler {
    ($shape:ident, $op:ident, |$($argument:pat_param),*| $body:expr) => {
        |cpu, $op| $crate::simd::shapes::$shape(cpu, $op, #[inline(always)] |$($argument),*| $body)
    };
    ($shape:ident, |$($argument:pat_param),*| $body:expr) => {
        handler!($shape, op, |$($argument),*| $body)
    };
}

/// A kernel for each 128-bit half, of a and b and, if named, the immediate and the half's number.
macro_rules! halves {
    (|$a:pat_param, $b:pat_param| $body:expr) => {
        halves!(|$a, $b, _, _| $body)
    };
    (|$a:pat_param, $b:pat_param, $immediate:pat_param| $body:expr) => {
        halves!(|$a, $b, $immediate, _| $body)
    };
    (|$a:pat_param, $b:pat_param, $immediate:pat_param, $half:pat_param| $body:expr) => {
        handler!(each_half, |$a, $b, $immediate, $half| $body)
    };
}

/// A kernel for each lane of a type, of that lane in a and b.
macro_rules! each {
    ($lane:ty, |$a:pat_param, $b:pat_param| $body:expr) => {
        halves!(|a, b| $crate::simd::lanes::build::<$lane, 16>(
            #[inline(always)]
            |i| {
                let ($a, $b) = (<$lane>::get(&a, i), <$lane>::get(&b, i));
                $body
            }
        ))
    };
}

/// Calls `kernel` for the low half and, if the instruction is wide, the high half.
#[inline(always)]
pub(super) fn by_halves(op: &Op, mut kernel: impl FnMut(usize) -> Xmm) -> (Xmm, Xmm) {
    (kernel(0), if is(op, Form::WIDE) { kernel(1) } else { ZERO })
}

/// Most instructions: no data crosses the middle of a ymm register.
#[inline(always)]
pub(super) fn each_half(cpu: &mut Cpu, op: &Op, kernel: impl Fn(Xmm, Xmm, u8, usize) -> Xmm) -> Step {
    across(
        cpu,
        op,
        #[inline(always)]
        |a, b, immediate, n| kernel(half(a, n), half(b, n), immediate, n),
    )
}

/// As `each_half`, for kernels that the compiler vectorises well only in a function of their own.
#[inline(always)]
pub(super) fn apart(cpu: &mut Cpu, op: &Op, kernel: impl Fn(&Xmm, &Xmm) -> Xmm + Copy) -> Step {
    #[inline(never)]
    fn call(kernel: impl Fn(&Xmm, &Xmm) -> Xmm, a: &Xmm, b: &Xmm) -> Xmm {
        kernel(a, b)
    }
    across(
        cpu,
        op,
        #[inline(always)]
        |a, b, _, n| call(kernel, half_of(a, n), half_of(b, n)),
    )
}

/// Each half of the result may depend on the whole of a and b.
#[inline(always)]
pub(super) fn across(cpu: &mut Cpu, op: &Op, kernel: impl Fn(&Ymm, &Ymm, u8, usize) -> Xmm) -> Step {
    let (low, high) = with_sources(
        cpu,
        op,
        #[inline(always)]
        |a, b| {
            by_halves(
                op,
                #[inline(always)]
                |n| kernel(a, b, op.immediate as u8, n),
            )
        },
    )?;
    write(cpu, op, low, high)
}

/// As `each_half`, with c, which is xmm0 in a legacy form.
#[inline(always)]
pub(super) fn three_sources(cpu: &mut Cpu, op: &Op, kernel: impl Fn(Xmm, Xmm, Xmm) -> Xmm) -> Step {
    let c = cpu.regs.ymm[op.register(C)];
    each_half(
        cpu,
        op,
        #[inline(always)]
        |a, b, _, n| kernel(a, b, half(&c, n)),
    )
}

/// Shifts all lanes by one count: the immediate, or the low 64 bits of b.
#[inline(always)]
pub(super) fn shift(cpu: &mut Cpu, op: &Op, kernel: impl Fn(Xmm, u64) -> Xmm) -> Step {
    across(
        cpu,
        op,
        #[inline(always)]
        |a, b, immediate, n| {
            let (data, count) =
                if is(op, Form::IMMEDIATE) { (b, immediate.into()) } else { (a, u64::get(b, 0)) };
            kernel(half(data, n), count)
        },
    )
}

/// The result has at most 128 bits, whatever the width of the sources.
#[inline(always)]
pub(super) fn narrow(cpu: &mut Cpu, op: &Op, kernel: impl Fn(&Ymm, &Ymm, u8) -> Xmm) -> Step {
    let result = with_sources(
        cpu,
        op,
        #[inline(always)]
        |a, b| kernel(a, b, op.immediate as u8),
    )?;
    write(cpu, op, result, ZERO)
}

/// The result is an integer made from b, for a general register or memory.
#[inline(always)]
pub(super) fn integer(cpu: &mut Cpu, op: &Op, kernel: impl Fn(&Ymm, usize) -> u64) -> Step {
    let result = with_sources(
        cpu,
        op,
        #[inline(always)]
        |_, b| kernel(b, op.immediate as usize),
    )?;
    cpu.set(op, DESTINATION, result)?;
    mmx::finish(cpu, op);
    Ok(())
}

/// Calls `compute` with a, b and MXCSR, then notes its exceptions and faults if one is unmasked.
#[inline(always)]
pub(super) fn with_environment<R>(
    cpu: &mut Cpu,
    op: &Op,
    compute: impl FnOnce(&Ymm, &Ymm, &mut Environment) -> R,
) -> Step<R> {
    let mut env = Environment::new(cpu.regs.mxcsr);
    let result = with_sources(
        cpu,
        op,
        #[inline(always)]
        |a, b| compute(a, b, &mut env),
    )?;
    if !env.finish(&mut cpu.regs.mxcsr) {
        // The switch to MMX state comes before the exception.
        mmx::finish(cpu, op);
        return cpu.raise(Trap::SimdFloat);
    }
    Ok(result)
}

/// As `each_half`, for floats.
#[inline(always)]
pub(super) fn packed(cpu: &mut Cpu, op: &Op, kernel: impl Fn(&Xmm, &Xmm, &mut Environment) -> Xmm) -> Step {
    let (low, high) = with_environment(
        cpu,
        op,
        #[inline(always)]
        |a, b, env| {
            by_halves(
                op,
                #[inline(always)]
                |n| kernel(half_of(a, n), half_of(b, n), env),
            )
        },
    )?;
    write(cpu, op, low, high)
}

/// Computes the first lane from those of a and b. The other lanes are a's.
#[inline(always)]
pub(super) fn scalar<A: Lane, B: Lane, R: Lane>(
    cpu: &mut Cpu,
    op: &Op,
    kernel: impl Fn(A, B, &mut Environment) -> R,
) -> Step {
    let (mut vector, result) = with_environment(
        cpu,
        op,
        #[inline(always)]
        |a, b, env| (half(a, 0), kernel(A::get(a, 0), B::get(b, 0), env)),
    )?;
    result.put(&mut vector, 0);
    write_register(cpu, op, op.register(DESTINATION), vector, ZERO);
    Ok(())
}

/// Converts each lane of b to another type. The wider of the two types fills the instruction's width.
#[inline(always)]
pub(super) fn convert<From: Lane, To: Lane>(
    cpu: &mut Cpu,
    op: &Op,
    kernel: impl Fn(From, &mut Environment) -> To,
) -> Step {
    let count = From::COUNT.min(To::COUNT) << u8::from(is(op, Form::WIDE));
    let result: Ymm = with_environment(
        cpu,
        op,
        #[inline(always)]
        |_, b, env| {
            replace(
                [0; 32],
                count,
                #[inline(always)]
                |i| kernel(From::get(b, i), env),
            )
        },
    )?;
    write(cpu, op, half(&result, 0), half(&result, 1))
}
