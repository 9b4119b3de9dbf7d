//! Arithmetic on the host, where that is provably what x86 would do.
//!
//! A host result stands if no operand is a NaN or a denormal, the result neither overflows nor
//! underflows, and it is either exact or rounded to nearest with the inexact flag already set.
//! The tests use `&` and `|` rather than branches so that the compiler vectorises them.

use std::ops::{Add, Div, Mul, Neg, Sub};

use super::format::{DOUBLE, Format, SINGLE};
use super::soft::{self, Operation};
use super::{Environment, Rounding};

/// `f32` or `f64`.
pub(crate) trait Float:
    Copy
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    const FORMAT: Format;
    const ZERO: Self;
    const SMALLEST_NORMAL: Self;
    const LARGEST: Self;
    /// If a product cancels an addend above this, what is left is zero or a normal number.
    const CANCELS_CLEANLY: Self;

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    fn widen(self) -> f64;
    fn narrow(value: f64) -> Self;
    fn nearest_to(value: i64) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn mul_add(self, b: Self, c: Self) -> Self;
    /// True only if the product needs no rounding, given that it is normal or zero.
    fn multiplies_exactly(self, other: Self) -> bool;
}

macro_rules! float {
    ($type:ident, $bits:ident, $format:ident, $multiplies_exactly:expr) => {
        impl Float for $type {
            const FORMAT: Format = $format;
            const ZERO: Self = 0.0;
            const SMALLEST_NORMAL: Self = $type::MIN_POSITIVE;
            const LARGEST: Self = $type::MAX;
            const CANCELS_CLEANLY: Self = 16.0 * $type::MIN_POSITIVE / $type::EPSILON / $type::EPSILON;

            #[inline(always)]
            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            #[inline(always)]
            fn with_bits(bits: u64) -> Self {
                $type::from_bits(bits as $bits)
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn narrow(value: f64) -> Self {
                value as $type
            }
            #[inline(always)]
            fn nearest_to(value: i64) -> Self {
                value as $type
            }
            #[inline(always)]
            fn abs(self) -> Self {
                $type::abs(self)
            }
            #[inline(always)]
            fn sqrt(self) -> Self {
                $type::sqrt(self)
            }
            #[inline(always)]
            fn mul_add(self, b: Self, c: Self) -> Self {
                $type::mul_add(self, b, c)
            }
            #[inline(always)]
            fn multiplies_exactly(self, other: Self) -> bool {
                $multiplies_exactly(self, other)
            }
        }
    };
}

float!(f32, u32, SINGLE, |a: f32, b: f32| f64::from(a) * f64::from(b) == f64::from(a * b));
float!(f64, u64, DOUBLE, |a: f64, b: f64| {
    // The product of an m-bit and an n-bit number has at most m + n bits, or n if m is 1.
    let spare = |x: f64| (x.to_bits() | 1 << DOUBLE.fraction_bits).trailing_zeros();
    spare(a) + spare(b) > DOUBLE.fraction_bits || spare(a).max(spare(b)) == DOUBLE.fraction_bits
});

/// Neither a denormal nor a NaN.
#[inline(always)]
pub(super) fn is_plain<F: Float>(x: F) -> bool {
    (x.abs() >= F::SMALLEST_NORMAL) | (x == F::ZERO)
}

/// Normal, and not the smallest normal, to which a tiny result may have been rounded.
#[inline(always)]
pub(super) fn is_in_range<F: Float>(x: F) -> bool {
    (x.abs() > F::SMALLEST_NORMAL) & (x.abs() <= F::LARGEST)
}

/// Subtracting the larger operand from a rounded sum is exact, and so reveals any rounding.
#[inline(always)]
fn adds_exactly<F: Float>(a: F, b: F, sum: F) -> bool {
    (sum - a == b) & (sum - b == a)
}

#[inline(always)]
pub(crate) fn negate_if<F: Float>(wanted: bool, x: F) -> F {
    F::with_bits(x.bits() ^ F::FORMAT.sign(wanted))
}

/// The host's result, rounded to nearest.
#[inline(always)]
fn evaluate<F: Float>(operation: Operation, [a, b, c]: [F; 3]) -> F {
    match operation {
        Operation::Add => a + b,
        Operation::Subtract => a - b,
        Operation::Multiply => a * b,
        Operation::Divide => a / b,
        Operation::SquareRoot => a.sqrt(),
        Operation::Fused { negate_product, negate_addend } => {
            negate_if(negate_product, a).mul_add(b, negate_if(negate_addend, c))
        }
    }
}

/// True only if no exception other than inexact arises.
#[inline(always)]
fn is_ordinary<F: Float>(operation: Operation, [a, b, c]: [F; 3], result: F) -> bool {
    let zero = |x: F| x == F::ZERO;
    // A zero result is ordinary unless it comes from underflow.
    let (plain, true_zero) = match operation {
        Operation::Add | Operation::Subtract => (is_plain(a) & is_plain(b), true),
        Operation::Multiply => (is_plain(a) & is_plain(b), zero(a) | zero(b)),
        Operation::Divide => (is_plain(a) & is_plain(b), zero(a)),
        Operation::SquareRoot => (is_plain(a), true),
        Operation::Fused { .. } => {
            (is_plain(a) & is_plain(b) & is_plain(c), zero(a) | zero(b) | (c.abs() > F::CANCELS_CLEANLY))
        }
    };
    plain & (is_in_range(result) | (zero(result) & true_zero))
}

/// True only if an ordinary `result` needed no rounding.
#[inline(always)]
fn is_exact<F: Float>(operation: Operation, [a, b, c]: [F; 3], result: F) -> bool {
    let is_product = |x: F, y: F, product: F| {
        x.multiplies_exactly(y)
            & (x * y == product)
            & (is_in_range(product) | (x == F::ZERO) | (y == F::ZERO))
    };
    match operation {
        Operation::Add => adds_exactly(a, b, result),
        Operation::Subtract => adds_exactly(a, -b, result),
        Operation::Multiply => a.multiplies_exactly(b),
        Operation::Divide => is_product(result, b, a),
        Operation::SquareRoot => is_product(result, result, a),
        Operation::Fused { negate_product, negate_addend } => {
            let (product, addend) = (negate_if(negate_product, a * b), negate_if(negate_addend, c));
            is_product(a, b, a * b) & adds_exactly(product, addend, result)
        }
    }
}

/// Computes all `N` lanes on the host, or none if any of them needs `compute`. Raises nothing.
#[inline(always)]
pub(crate) fn attempt<F: Float, const N: usize>(
    operation: Operation,
    [a, b, c]: [[F; N]; 3],
    env: &Environment,
) -> Option<[F; N]> {
    let mut results = [F::ZERO; N];
    let mut right = true;
    for i in 0..N {
        results[i] = evaluate(operation, [a[i], b[i], c[i]]);
        right &= is_ordinary(operation, [a[i], b[i], c[i]], results[i]);
    }
    if !env.ignores_inexact() {
        // Even an exact result depends on the direction if it is the zero of x − x.
        right &= env.rounding() != Rounding::Down;
        for i in 0..N {
            right &= is_exact(operation, [a[i], b[i], c[i]], results[i]);
        }
    }
    right.then_some(results)
}

/// Computes one lane, for any operands and any MXCSR.
#[inline(never)]
pub(crate) fn compute<F: Float>(operation: Operation, [a, b, c]: [F; 3], env: &mut Environment) -> F {
    if let Some([result]) = attempt(operation, [[a], [b], [c]], env) {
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
