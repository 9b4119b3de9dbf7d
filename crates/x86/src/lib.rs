//! Decodes and executes user-mode x86 code, and cracks it into micro-ops.
//!
//! Code is decoded once, into the [`Block`]s of a [`CodeCache`]. Each instruction becomes an op with a
//! handler from `integer`, `simd` or `x87`, which define what instructions do; `threaded` runs the common ones
//! faster, and `jit` translates hot blocks to host code. [`run`] executes any number of instructions;
//! [`run_block`] executes one block and tells a timing model what happened.

mod code;
mod cpu;
mod cpuid;
mod disassemble;
mod flags;
mod float;
mod integer;
mod jit;
mod marker;
mod op;
mod registers;
mod run;
mod saved;
mod simd;
#[cfg(test)]
mod tests;
mod threaded;
mod trace;
mod trap;
pub mod uop;
mod x87;

pub use code::{Block, BlockId, CodeCache, is_implemented};
pub use cpuid::{Cache, CacheKind, Cpuid, Description, Vendor};
pub use disassemble::{Line, Syntax, disassemble};
pub use jit::jit_obstacle;
pub use registers::{Bitness, Gprs, Registers, gpr};
pub use run::{Outcome, StopAt, run, run_block, run_until};
pub use saved::{SavedCode, SavedRegisters};
pub use trace::{Access, Trace};
pub use trap::Trap;
