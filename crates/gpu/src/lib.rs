//! The timing of GPUs. Nothing here knows OpenCL or CUDA.
//!
//! A [`Gpu`] takes [`Job`]s: `copies` go to its copy engines or its `blitter`, and kernels, one at a time, to its `chip`. The
//! chip deals work-groups to each compute `unit` as [`Occupancy`] allows, and runs the wavefront schedulers
//! that the `agenda` says have work. All of that serves every instruction set: each of the `families` says
//! only when an instruction may issue, and what it holds up. [`Untimed`] runs the same jobs without time,
//! and `sampling` times only a part of them.

mod agenda;
mod blitter;
mod chip;
mod config;
mod copies;
mod counters;
mod device;
mod families;
mod hierarchy;
mod job;
mod occupancy;
mod sampling;
mod unit;
mod untimed;

pub use config::{Config, CopyConfig, LocalConfig, MemoryConfig, Scheduling, Stores, UnitConfig, UnitEntry};
pub use device::Gpu;
pub use families::{EvergreenConfig, NvidiaConfig, PipeConfig, SouthernIslandsConfig};
pub use job::{Direction, Done, Job, KernelRun, TooLarge, Transfer};
pub use occupancy::{Axis, Limit, Needs, Occupancy, Rule};
pub use untimed::Untimed;
