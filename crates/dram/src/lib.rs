//! DRAM devices and their controllers. The owner drives them: push requests, advance to each event, pop results.
//!
//! A request passes the `address` map to a `channel`, and waits in its `queues`. Each bank offers the commands
//! that it wants, and the `arbiter` picks the first that the `devices` allow under the rules of `spacing`.

mod address;
mod arbiter;
mod channel;
mod config;
mod counters;
mod devices;
mod queues;
mod refresh;
mod spacing;
mod standard;
mod system;
#[cfg(test)]
mod tests;
mod trace;

pub use config::{Config, Field, PagePolicy, Scheduler};
pub use standard::{Geometry, GeometrySettings, Standard, Supply, SupplySettings, Timing, TimingSettings};
pub use system::{Done, Dram, Request};
pub use trace::{Player, TraceError};
