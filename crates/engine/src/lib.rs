//! Time, events and counters: what every model shares. This crate knows no hardware.

mod adjust;
mod config;
mod counters;
mod events;
mod random;
mod stats;
mod time;

pub use config::{Bytes, ConfigError};
pub use counters::{Counter, CounterSet, Gauge, Group, Ratio, Recorder, Snapshot};
pub use events::EventQueue;
pub use random::Random;
pub use stats::{Definition, Derived, Layout, Reader, Value};
pub use time::{Clock, Time};
