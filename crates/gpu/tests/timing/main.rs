//! The timing of the `tahiti` preset, on kernels that clang compiles or llvm-mc assembles.

mod counting;
mod dispatch;
mod issue;
mod memory;
mod occupancy;
mod rig;
