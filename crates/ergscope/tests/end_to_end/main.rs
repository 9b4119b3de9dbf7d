//! The command as users run it. Real programs are compared with their native runs.

mod bad_input;
#[cfg(feature = "slow-tests")]
mod browser;
mod checkpoints;
mod cuda;
mod figures;
mod gpu;
mod manual;
mod markers;
mod mix;
mod nvidia;
mod opencl;
mod options;
mod packing;
mod power;
mod profile;
mod programs;
#[cfg(feature = "slow-tests")]
mod slow;
mod statistics;
mod stopping;
mod support;
mod tools;
mod traces;
