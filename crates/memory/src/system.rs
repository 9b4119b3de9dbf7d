//! The interface of the memory system, over first levels that always hit.
#![allow(missing_docs)]
use crate::*;
use ergscope_engine::{ConfigError, Recorder, Time};

impl Config {
    pub fn check(&self, _clients: &[Client]) -> Result<Vec<String>, ConfigError> {
        self.validate().map(|()| Vec::new())
    }
    pub fn describe_caches(&self, _clients: &[Client]) -> Vec<CacheDescription> {
        Vec::new()
    }
}

#[derive(Debug)]
pub struct MemorySystem {
    clients: Vec<Client>,
}

impl MemorySystem {
    pub fn new(config: &Config, clients: &[Client]) -> Result<MemorySystem, ConfigError> {
        config.validate()?;
        Ok(MemorySystem { clients: clients.to_vec() })
    }
    pub fn port(&self, core: usize, side: Side) -> Port {
        Port::new(core, side)
    }
    pub fn block_size(&self, _port: Port) -> u64 {
        64
    }
    pub fn hit_latency(&self, _port: Port) -> u64 {
        4
    }
    pub fn access(&mut self, port: Port, _request: Request, now: Time, _pages: &dyn PageTable) -> Response {
        Response::Hit(now + self.clients[port.core()].clock.time(4))
    }
    pub fn flush_tlbs(&mut self, _core: usize, _space: u32) {}
    pub fn next_event(&self) -> Time {
        Time::NEVER
    }
    pub fn advance(&mut self, _now: Time) {}
    pub fn pop_reply(&mut self) -> Option<Reply> {
        None
    }
    pub fn misses(&self, _port: Port) -> u64 {
        0
    }
    pub fn record(&self, _recorder: &mut Recorder, _now: Time) {}
    pub fn describe_waiting(&self) -> String {
        String::new()
    }
    pub fn warnings(&self) -> &[String] {
        &[]
    }
    pub fn graphviz(&self) -> String {
        String::new()
    }
}
