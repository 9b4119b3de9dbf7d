//! Builds a machine and runs programs on it.
//!
//! `software` is the guests and their kernel. `functional` runs it with no timing, and `detailed` runs it on
//! cores and caches. `sampling` alternates between the two. [`Simulation`] takes a run through its phases and reads the counters.

mod accelerator;
mod agenda;
mod champsim;
mod checkpoint;
mod detailed;
mod functional;
mod gpu_trace;
mod meter;
mod observe;
mod options;
mod platform;
mod profiling;
mod programs;
mod sampling;
mod simulation;
mod software;
mod timed_gpu;
mod timeline;

pub use accelerator::Launched;
pub use champsim::TraceFormat;
pub use checkpoint::CheckpointHeader;
pub use observe::{AccessMap, MapOptions, MappedRegion, Observations, Samples};
pub use options::{Mode, Options};
pub use simulation::{Ending, Error, Finished, Progress, Simulation, definitions};
