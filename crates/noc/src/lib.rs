//! An on-chip network. The owner drives it: send messages, advance to each event, pop deliveries.
//!
//! A `config` becomes a `graph` and a table of `routes`, whose `dependencies` say whether they can deadlock.
//! Messages then cross it by `reservation`, as `flit`s through routers, or whole by `store_and_forward`.

mod calendar;
mod config;
mod counters;
mod dependencies;
mod flit;
mod graph;
mod graphviz;
mod message;
mod network;
mod reservation;
mod routes;
mod store_and_forward;
mod traffic;

pub use config::{Config, Link, MAX_NODES, Model, Route, Routing, Switch, Topology};
pub use message::{Class, Delivered, Message, Sent, Stored};
pub use network::Network;
pub use traffic::{Measurement, Pattern, Traffic, TrafficError};
