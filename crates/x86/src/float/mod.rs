//! Floating point as SSE and AVX define it: IEEE 754 plus x86's NaN order, its denormal-operand
//! exception and its two flush modes.
//!
//! The host's arithmetic is used where its result and flags are provably right (`native`). All other
//! cases go through `soft`. The host's own MXCSR is never read or changed.

mod compare;
mod convert;
mod environment;
mod estimate;
mod format;
mod native;
mod numbers;
#[cfg_attr(not(target_arch = "x86_64"), path = "unpacked.rs")]
pub(crate) mod packed;
mod soft;
#[cfg(test)]
mod tests;

pub(crate) use compare::{Relation, maximum, minimum, relation, satisfies};
pub(crate) use convert::{
    double_to_single, from_integer, half_to_single, round_to_integral, single_to_double, single_to_half,
    to_integer,
};
pub(crate) use environment::{Environment, Rounding};
pub(crate) use estimate::{reciprocal, reciprocal_square_root};
pub(crate) use native::{compute, is_plain};
pub(crate) use numbers::Float;
pub(crate) use soft::Operation;
