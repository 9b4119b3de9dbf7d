//! The command as users run it. Real programs are compared with their native runs.

mod bad_input;
#[cfg(feature = "slow-tests")]
mod browser;
mod checkpoints;
#[cfg(feature = "slow-tests")]
mod cluster;
mod cuda;
mod figures;
mod gpu;
mod i386;
mod installation;
mod jit;
mod m2s;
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
mod sampling;
#[cfg(feature = "slow-tests")]
mod slow;
#[cfg(feature = "slow-tests")]
mod slurm;
mod statistics;
mod stopping;
mod support;
mod sweep;
mod tools;
mod traces;
