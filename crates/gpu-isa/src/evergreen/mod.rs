//! AMD's Evergreen (TeraScale 2), as LLVM's `r600` back end uses it.
//!
//! A kernel is a control-flow program. Its instructions keep the stack of lane masks, write to global memory, and
//! trigger clauses: of fetches, or of ALU bundles with up to five slots. `decode` lays each clause out after its
//! trigger, so that a wavefront walks one list.
//!
//! Encodings are from LLVM's `R600InstrFormats.td` and `EvergreenInstructions.td` and Mesa's `r600_isa.c`, and are
//! tested against LLVM. Left out, as LLVM's OpenCL code has none: graphics, images, calls, doubles, scratch memory
//! and the global data share.

mod abi;
mod alu;
mod decode;
mod disassemble;
mod global;
mod instruction;
mod masks;
mod opcodes;
mod outline;
mod wavefront;

pub(crate) use abi::load;
pub(crate) use disassemble::list;
