//! The timing of the presets, on kernels that clang compiles or llvm-mc assembles.

mod counting;
mod dispatch;
mod evergreen;
mod issue;
mod memory;
mod occupancy;
mod rig;
