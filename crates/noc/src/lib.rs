//! An on-chip network. The owner drives it: send messages, advance to each event, pop deliveries.
#![allow(dead_code)]

mod config;
mod message;

pub use config::{Config, Link, MAX_NODES, Model, Route, Routing, Switch, Topology};
use ergscope_engine::{Clock, ConfigError, Group, Recorder, Time};
pub use message::{Class, Delivered, Message, Sent};

ergscope_engine::counters! {
    struct Counters {
        /// Messages sent.
        messages: "messages",
    }
}

/// Endpoints, and the switches and links between them.
#[derive(Clone, Debug)]
pub struct Network {
    config: Config,
    clock: Clock,
    free: Vec<Time>,
    counters: Counters,
    warnings: Vec<String>,
}

impl Network {
    /// A network between the endpoints of these names.
    pub fn new(config: &Config, endpoints: &[String]) -> Result<Network, ConfigError> {
        config.validate()?;
        let clock = Clock::from_mhz(config.frequency_mhz);
        Ok(Network {
            config: config.clone(),
            clock,
            free: vec![Time::ZERO; endpoints.len()],
            counters: Counters::default(),
            warnings: Vec::new(),
        })
    }

    /// Whether messages can go from one endpoint to another.
    pub fn has_route(&self, from: usize, to: usize) -> bool {
        from.max(to) < self.free.len()
    }

    /// Sends a message at `now`, which may lie ahead of the last advance.
    pub fn send(&mut self, message: Message, now: Time) -> Sent {
        self.counters.messages += 1;
        let start = self.free[message.to].max(now);
        self.free[message.to] =
            start + self.clock.time(message.bytes.div_ceil(self.config.flit_bytes).into());
        Sent::At(start + self.zero_load_latency(message.from, message.to, message.bytes))
    }

    /// When to call [`Network::advance`] next.
    pub fn next_event(&self) -> Time {
        Time::NEVER
    }

    /// Does all that is due at or before `now`.
    pub fn advance(&mut self, _now: Time) {}

    /// The next pending message that has arrived.
    pub fn pop_delivered(&mut self) -> Option<Delivered> {
        None
    }

    /// The time that a message takes through an empty network.
    pub fn zero_load_latency(&self, _from: usize, _to: usize, bytes: u32) -> Time {
        let config = &self.config;
        self.clock.time(
            (2 * config.link_latency + config.router_latency + bytes.div_ceil(config.flit_bytes)).into(),
        )
    }

    /// Who waits on whom, if messages are stuck for good.
    pub fn deadlock(&self) -> Option<String> {
        None
    }

    /// What is doubtful about the configuration.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The topology in Graphviz's language.
    pub fn graphviz(&self) -> String {
        "digraph network {}\n".into()
    }

    /// Records the counters, as units of `component` whose names start with `prefix`.
    pub fn record(&self, recorder: &mut Recorder, component: &str, prefix: &str, _now: Time) {
        recorder.record(Group::new(component).unit(&format!("{prefix}endpoint0")), &self.counters);
    }
}
