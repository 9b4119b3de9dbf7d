//! Measures a machine's memory system alone: `cargo run --release -p ergscope-memory --example probe -- MEM.toml MHZ`.
//!
//! For each footprint it prints the simulated latency of a random chase and the bandwidth of a stream, each with
//! the host's nanoseconds for an access. A footprint in KiB as a third argument runs that chase alone.

use std::error::Error;
use std::time::Instant;

use ergscope_engine::{Bytes, Clock, Random};
use ergscope_memory::{Client, Config, FlatPages, Kind, MemorySystem, Request, Response, Side};

const BLOCK: u64 = 64;
const LOADS: usize = 400_000;
/// The loads that a stream has in flight, and their size.
const WINDOW: u32 = 64;
const VECTOR: usize = 32;

#[derive(serde::Deserialize)]
struct File {
    mem: Config,
}

struct Core {
    system: MemorySystem,
    clock: Clock,
    cycle: u64,
}

impl Core {
    fn load(&mut self, address: u64) -> Response {
        let request = Request { kind: Kind::Load, address, space: 0, account: 0, origin: 0, pc: 0, token: 0 };
        self.system.access(self.system.port(0, Side::Data), request, self.clock.time(self.cycle), &FlatPages)
    }

    /// Moves to a cycle, and returns the loads that have finished by then.
    fn advance_to(&mut self, cycle: u64) -> u32 {
        self.cycle = cycle;
        self.system.advance(self.clock.time(cycle));
        std::iter::from_fn(|| self.system.pop_reply()).filter(|reply| reply.token.is_some()).count() as u32
    }

    fn chase(&mut self, addresses: &[u64]) {
        for &address in addresses {
            match self.load(address) {
                Response::Hit(at) => drop(self.advance_to(self.clock.next_cycle(at))),
                _ => while self.advance_to(self.clock.next_cycle(self.system.next_event())) == 0 {},
            }
        }
    }

    /// Two loads a cycle, while the window has room.
    fn stream(&mut self, addresses: &[u64]) {
        let (mut next, mut pending) = (0, 0);
        while next < addresses.len() || pending > 0 {
            for &address in addresses[next..].iter().take(2.min(WINDOW - pending) as usize) {
                match self.load(address) {
                    Response::Full => break,
                    response => {
                        (next, pending) = (next + 1, pending + u32::from(response == Response::Pending))
                    }
                }
            }
            pending -= self.advance_to(self.cycle + 1);
        }
    }

    /// Simulated cycles and host nanoseconds for each load, after a pass to warm up.
    fn measure(&mut self, pattern: fn(&mut Core, &[u64]), addresses: &[u64]) -> (f64, f64) {
        pattern(self, addresses);
        let (first_cycle, start, passes) = (self.cycle, Instant::now(), LOADS.div_ceil(addresses.len()));
        (0..passes).for_each(|_| pattern(self, addresses));
        let loads = (passes * addresses.len()) as f64;
        ((self.cycle - first_cycle) as f64 / loads, start.elapsed().as_nanos() as f64 / loads)
    }
}

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [file, mhz, only @ ..] = &arguments[..] else {
        return Err("give a file with [mem] tables, and MHz".into());
    };
    let config = toml::from_str::<File>(&std::fs::read_to_string(file)?)?.mem;
    let clock = Clock::from_mhz(mhz.parse()?);
    let build = |cores| MemorySystem::new(&config, &vec![Client { clock, kind: String::new() }; cores]);
    let chase = |bytes: u64| -> Result<(f64, f64), Box<dyn Error>> {
        let mut blocks: Vec<u64> = (0..bytes).step_by(BLOCK as usize).collect();
        let mut random = Random::new(1);
        (1..blocks.len()).for_each(|last| blocks.swap(last, random.below(last as u64 + 1) as usize));
        Ok(Core { system: build(1)?, clock, cycle: 0 }.measure(Core::chase, &blocks))
    };
    if let [kib] = only {
        println!("{:.1} cycles", chase(kib.parse::<u64>()?.max(1) << 10)?.0);
        return Ok(());
    }
    for cores in [8, 256] {
        let start = Instant::now();
        let _system = build(cores)?;
        println!("{cores} cores are built in {:.1?}", start.elapsed());
    }
    println!("footprint  chase: cycles  host ns  stream: B/cycle  host ns");
    for bytes in [16 << 10, 192 << 10, 4 << 20, 64 << 20] {
        let (latency, chase_ns) = chase(bytes)?;
        let vectors: Vec<u64> = (0..bytes).step_by(VECTOR).collect();
        let (cycles, stream_ns) = Core { system: build(1)?, clock, cycle: 0 }.measure(Core::stream, &vectors);
        let (footprint, bandwidth) = (Bytes(bytes).to_string(), VECTOR as f64 / cycles);
        println!("{footprint:>9} {latency:14.1} {chase_ns:8.0} {bandwidth:16.1} {stream_ns:8.0}");
    }
    Ok(())
}
