//! A cycle-level x86 core, out of order or in order, with any number of hardware threads.
//!
//! A [`Source`] executes each block when the core fetches it, so the core knows every address and branch
//! outcome and decides only *when* things happen. [`Core::run`] is the place to start reading.

mod backend;
mod branch;
pub mod config;
mod core;
mod counters;
mod frontend;
mod host;
mod pace;
mod probe;
mod ring;
mod smt;
mod source;
mod tags;
mod tally;
mod thread;

pub use backend::{InFlight, Stage};
pub use config::Config;
pub use frontend::Warmer;
pub use probe::{Notes, Origin, Reading, Sample};
pub use source::{Executed, Source};

pub use crate::core::{Core, Entrance, Guest, Totals};
