//! The timing of the presets, on kernels that clang compiles or that are written by hand.

mod counting;
mod dispatch;
mod evergreen;
mod issue;
mod memory;
mod nvidia;
mod occupancy;
mod rig;
mod sampling;
