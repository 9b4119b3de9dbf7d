//! AMD's Southern Islands (GCN 1.0).
//!
//! The tables in `opcodes` give each instruction's encoding, operands, cost and meaning in one row. `decode`,
//! `disassemble` and `wavefront` work from those rows. Encodings are tested against LLVM's assembler; the facts
//! behind meanings and rates are from the CLRX project's GCN manual. Left out: images, interpolation, exports,
//! the global data share and trap handlers.

mod abi;
mod arithmetic;
mod buffer;
mod buffer_format;
mod catalyst;
mod data_share;
mod decode;
mod disassemble;
mod division;
mod instruction;
mod opcode;
mod opcodes;
mod outline;
mod scalar_unit;
mod state;
#[cfg(test)]
mod tests;
mod vector_unit;
mod wavefront;

pub(crate) use abi::load;
pub use catalyst::{CatalystKernel, CatalystParameter, CatalystPassing, is_catalyst};
pub(crate) use disassemble::list;
