//! Drives a memory system as simple cores would.

use ergscope_engine::{Clock, ConfigError, Layout, Recorder, Snapshot, Time};
use ergscope_memory::*;

pub(crate) const BLOCK: u64 = 64;
pub(crate) const PAGE: u64 = 4096;
pub(crate) const MHZ: f64 = 3200.0;

pub(crate) fn cores(count: usize) -> Vec<Client> {
    vec![Client { clock: Clock::from_mhz(MHZ), kind: String::new() }; count]
}

pub(crate) fn merge(base: &mut toml::Table, changes: toml::Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(toml::Value::Table(base)), toml::Value::Table(changes)) => merge(base, changes),
            (_, value) if value.as_str() == Some("none") => drop(base.remove(&key)),
            (_, value) => drop(base.insert(key, value)),
        }
    }
}

/// Private first and second levels of 4 and 12 cycles, a shared third of 40, and a memory that adds 160.
pub(crate) fn config(changes: &str) -> Config {
    let mut table: toml::Table = r#"
        l1i = { size = "1KiB", ways = 2, latency = 4 }
        l1d = { size = "1KiB", ways = 2, latency = 4 }
        l2 = { size = "4KiB", ways = 4, latency = 12 }
        l3 = { size = "16KiB", ways = 4, latency = 40 }
        main.fixed_latency_ns = 50
    "#
    .parse()
    .unwrap();
    merge(&mut table, changes.parse().unwrap());
    table.try_into().unwrap()
}

pub(crate) fn refusal(changes: &str) -> ConfigError {
    config(changes).check(&cores(2)).expect_err(changes)
}

pub(crate) struct Bench {
    pub(crate) system: MemorySystem,
    pub(crate) cycle: u64,
    clock: Clock,
}

impl Bench {
    pub(crate) fn new(count: usize, changes: &str) -> Bench {
        let system = MemorySystem::new(&config(changes), &cores(count)).unwrap();
        assert!(system.warnings().is_empty(), "{:?}", system.warnings());
        Bench { system, cycle: 0, clock: Clock::from_mhz(MHZ) }
    }

    pub(crate) fn time(&self, cycles: u64) -> Time {
        self.clock.time(self.cycle + cycles)
    }

    pub(crate) fn start(&mut self, core: usize, kind: Kind, address: u64) -> Response {
        let port = self.system.port(core, if kind == Kind::Fetch { Side::Instruction } else { Side::Data });
        self.system.access(
            port,
            Request { kind, address, space: 0, account: core as u8, origin: 0, pc: 1, token: 0 },
            self.time(0),
            &FlatPages,
        )
    }

    pub(crate) fn next_reply(&mut self) -> Reply {
        loop {
            if let Some(reply) = self.system.pop_reply() {
                return reply;
            }
            assert!(self.system.next_event() < Time::NEVER, "{}", self.system.describe_waiting());
            self.cycle = self.cycle.max(self.clock.next_cycle(self.system.next_event()));
            self.system.advance(self.time(0));
        }
    }

    pub(crate) fn wait(&mut self, cycles: u64) {
        self.cycle += cycles;
        self.system.advance(self.time(0));
    }

    /// Does one access, and returns its cycles.
    pub(crate) fn access(&mut self, core: usize, kind: Kind, address: u64) -> u64 {
        let start = self.cycle;
        match self.start(core, kind, address) {
            Response::Hit(at) => self.wait(self.clock.next_cycle(at) - start),
            Response::Pending => assert_eq!(self.next_reply().token, Some(0)),
            Response::Full => panic!("no MSHR is free"),
        }
        self.cycle - start
    }

    pub(crate) fn load(&mut self, address: u64) -> u64 {
        self.access(0, Kind::Load, address)
    }

    /// Loads consecutive blocks one after another, and returns their cycles.
    pub(crate) fn sweep(&mut self, start: u64, bytes: u64) -> u64 {
        (start..start + bytes).step_by(BLOCK as usize).map(|address| self.load(address)).sum()
    }

    pub(crate) fn stat(&self, name: &str) -> f64 {
        let record = |recorder: &mut Recorder| self.system.record(recorder, self.time(0));
        Layout::of(record).value(name, &Snapshot::take(record)).expect(name).as_f64()
    }

    pub(crate) fn counts<const N: usize>(&self, group: &str, names: [&str; N]) -> [u64; N] {
        names.map(|name| self.stat(&format!("{group}.{name}")) as u64)
    }
}
