//! NVIDIA's PTX, as clang and nvcc write it.
//!
//! `read` parses the text in one pass, and `lower` turns each instruction into an `op` that `execute` runs for a
//! whole warp. `flow` finds where divergent lanes meet again, and `liveness` packs the virtual registers.
//! Left out: textures and surfaces, clusters, asynchronous copies, and matrix instructions other than `wmma`.

mod barrier;
mod entry;
mod execute;
mod flow;
mod integer;
mod liveness;
mod lower;
mod op;
mod outline;
mod read;
mod real;
mod types;

pub(crate) use barrier::{Arrival, Barriers, Reduction};
pub(crate) use op::{FIRST_OP, INTERLEAVE};
pub(crate) use read::{list, load};
