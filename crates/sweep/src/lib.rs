//! Runs every program at every point of a plan, here or on a Slurm cluster.
//!
//! A [`Plan`] is read and checked. A [`Sweep`] turns it into jobs, each a child `ergscope run` under a key made of
//! all that decides its results. `local` or `slurm` runs those that the `store` lacks, and [`collect`] writes the tables.

mod attempt;
mod digest;
mod error;
mod job;
mod local;
mod outcome;
mod plan;
mod slurm;
mod store;
mod sweep;
mod tables;

pub use error::Error;
pub use job::Simulator;
pub use outcome::Status;
pub use plan::{Check, Plan, parse_duration};
pub use slurm::{Cluster, TASK_COMMAND, cancel, queued, run_task};
pub use sweep::{Sweep, Watcher};
pub use tables::{collect, is_sweep, study};
