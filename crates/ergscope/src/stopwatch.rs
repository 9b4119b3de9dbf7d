//! What a run costs on the host. Nothing simulated may depend on it.

use std::time::{Instant, SystemTime};

use ergscope_results::Host;
use rustix::time::{ClockId, clock_gettime};

pub(crate) struct Stopwatch {
    date: SystemTime,
    wall: Instant,
    cpu_seconds: f64,
}

impl Stopwatch {
    pub(crate) fn start() -> Stopwatch {
        Stopwatch { date: SystemTime::now(), wall: Instant::now(), cpu_seconds: cpu_seconds() }
    }

    /// The cost so far, of simulating `instructions`.
    pub(crate) fn read(&self, instructions: u64) -> Host {
        let cpu_seconds = cpu_seconds() - self.cpu_seconds;
        Host {
            started_unix_seconds: self
                .date
                .duration_since(SystemTime::UNIX_EPOCH)
                .map_or(0, |age| age.as_secs()),
            wall_seconds: self.wall.elapsed().as_secs_f64(),
            cpu_seconds,
            instructions,
            instructions_per_cpu_second: if cpu_seconds > 0.0 {
                instructions as f64 / cpu_seconds
            } else {
                0.0
            },
        }
    }
}

fn cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ProcessCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}
