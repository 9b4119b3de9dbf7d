//! Arithmetic on the host, where that is provably what x86 would do.
//!
//! A host result stands if no operand is a NaN or a denormal, the result neither overflows nor
//! underflows, and it is either exact or rounded to nearest with the inexact flag already set.

use super::numbers::{Float, Numbers};
use super::soft::{self, Operation};
use super::{Environment, Rounding};

#[inline(always)]
fn is_zero<N: Numbers>(x: N) -> N::Mask {
    x.equals(N::splat(Float::ZERO))
}

/// Neither a denormal nor a NaN.
#[inline(always)]
pub(crate) fn is_plain<N: Numbers>(x: N) -> N::Mask {
    x.abs().at_least(N::splat(Float::SMALLEST_NORMAL)) | is_zero(x)
}

/// Normal, and not the smallest normal, to which a tiny result may have been rounded.
#[inline(always)]
pub(super) fn is_in_range<N: Numbers>(x: N) -> N::Mask {
    x.abs().exceeds(N::splat(Float::SMALLEST_NORMAL)) & N::splat(Float::LARGEST).at_least(x.abs())
}

/// Subtracting the larger operand from a rounded sum is exact, and so reveals any rounding.
#[inline(always)]
fn adds_exactly<N: Numbers>(a: N, b: N, sum: N) -> N::Mask {
    (sum - a).equals(b) & (sum - b).equals(a)
}

#[inline(always)]
fn is_exact_product<N: Numbers>(a: N, b: N, product: N) -> N::Mask {
    a.multiplies_exactly(b) & (a * b).equals(product) & (is_in_range(product) | is_zero(a) | is_zero(b))
}

/// The host's result, rounded to nearest.
#[inline(always)]
fn evaluate<N: Numbers>(operation: Operation, [a, b, c]: [N; 3]) -> N {
    match operation {
        Operation::Add => a + b,
        Operation::Subtract => a - b,
        Operation::Multiply => a * b,
        Operation::Divide => a / b,
        Operation::SquareRoot => a.sqrt(),
        Operation::Fused { .. } => a.mul_add(b, c),
    }
}

/// True only if no exception other than inexact arises.
#[inline(always)]
fn is_ordinary<N: Numbers>(operation: Operation, [a, b, c]: [N; 3], result: N) -> N::Mask {
    // A zero result is ordinary unless it comes from underflow.
    let (plain, true_zero) = match operation {
        Operation::Add | Operation::Subtract => (is_plain(a) & is_plain(b), is_zero(result)),
        Operation::Multiply => (is_plain(a) & is_plain(b), is_zero(a) | is_zero(b)),
        Operation::Divide => (is_plain(a) & is_plain(b), is_zero(a)),
        Operation::SquareRoot => (is_plain(a), is_zero(a)),
        Operation::Fused { .. } => {
            let cancels = c.abs().exceeds(N::splat(Float::CANCELS_CLEANLY));
            (is_plain(a) & is_plain(b) & is_plain(c), is_zero(a) | is_zero(b) | cancels)
        }
    };
    plain & (is_in_range(result) | (is_zero(result) & true_zero))
}

/// True only if an ordinary `result` needed no rounding.
#[inline(always)]
fn is_exact<N: Numbers>(operation: Operation, [a, b, c]: [N; 3], result: N) -> N::Mask {
    match operation {
        Operation::Add => adds_exactly(a, b, result),
        Operation::Subtract => adds_exactly(a, b.negate_if(true), result),
        Operation::Multiply => a.multiplies_exactly(b),
        Operation::Divide => is_exact_product(result, b, a),
        Operation::SquareRoot => is_exact_product(result, result, a),
        Operation::Fused { .. } => is_exact_product(a, b, a * b) & adds_exactly(a * b, c, result),
    }
}

/// Computes every lane on the host, or none if any of them is in doubt. It never has to raise anything.
#[inline(always)]
pub(crate) fn attempt<N: Numbers>(operation: Operation, [a, b, c]: [N; 3], env: &Environment) -> Option<N> {
    let operands = match operation {
        Operation::Fused { negate_product, negate_addend } => {
            [a.negate_if(negate_product), b, c.negate_if(negate_addend)]
        }
        _ => [a, b, c],
    };
    let result = evaluate(operation, operands);
    // Even an exact result depends on the direction if it is the zero of x − x.
    let right = N::all(is_ordinary(operation, operands, result))
        && (env.ignores_inexact()
            || env.rounding() != Rounding::Down && N::all(is_exact(operation, operands, result)));
    right.then_some(result)
}

/// Computes one lane, for any operands and any MXCSR.
#[inline(never)]
pub(crate) fn compute<F: Float>(operation: Operation, [a, b, c]: [F; 3], env: &mut Environment) -> F {
    if let Some(result) = attempt(operation, [a, b, c], env) {
        return result;
    }
    // Shortest-path codes add to infinity all the time; that is exact and raises nothing.
    if matches!(operation, Operation::Add | Operation::Subtract) && is_plain(a) && is_plain(b) {
        let infinite = |x: F| x.abs() > F::LARGEST;
        if infinite(a) != infinite(b) {
            return evaluate(operation, [a, b, c]);
        }
    }
    F::with_bits(soft::compute(operation, F::FORMAT, [a.bits(), b.bits(), c.bits()], env))
}
