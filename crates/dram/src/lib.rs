//! DRAM devices and their controllers. The owner drives them: push requests, advance to each event, pop results.

mod config;
mod standard;

pub use config::{Config, Field, PagePolicy, Scheduler};
use ergscope_engine::{Clock, EventQueue, Group, Recorder, Time};
pub use standard::{Geometry, GeometrySettings, Standard, Supply, SupplySettings, Timing, TimingSettings};

/// A read or write of one burst.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// A byte address. Those beyond the capacity wrap around.
    pub address: u64,
    /// Whether it is a write.
    pub write: bool,
    /// Comes back in [`Done`].
    pub token: u64,
}

/// A read whose data has returned, or a write that the controller has taken over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Done {
    /// The request's token.
    pub token: u64,
    /// When it happened.
    pub at: Time,
}

ergscope_engine::counters! {
    struct Counters {
        /// Read commands.
        reads: "commands",
        /// Write commands.
        writes: "commands",
    }
}

/// All channels of one memory.
#[derive(Clone, Debug)]
pub struct Dram {
    geometry: Geometry,
    timing: Timing,
    bus_free: Time,
    now: Time,
    done: EventQueue<u64>,
    counters: Counters,
}

impl Dram {
    /// An idle memory. The configuration must be valid.
    pub fn new(config: &Config) -> Dram {
        let (geometry, timing) = (config.geometry(), config.timing());
        Dram {
            geometry,
            timing,
            bus_free: Time::ZERO,
            now: Time::ZERO,
            done: EventQueue::default(),
            counters: Counters::default(),
        }
    }

    /// Whether the queue for such a request has room. Room appears only in [`Dram::advance`].
    pub fn can_accept(&self, _address: u64, _write: bool) -> bool {
        true
    }

    /// Hands over a request.
    pub fn push(&mut self, request: Request, now: Time) {
        let (t, clock) = (&self.timing, Clock::from_period(Time::from_nanos_f64(self.timing.t_ck_ns)));
        self.bus_free = self.bus_free.max(now + clock.time(t.t_rcd + t.cl)) + clock.time(t.t_burst);
        self.done.schedule(self.bus_free, request.token);
        self.counters.reads += u64::from(!request.write);
        self.counters.writes += u64::from(request.write);
    }

    /// When to call [`Dram::advance`] next.
    pub fn next_event(&self) -> Time {
        self.done.next_time()
    }

    /// Does all that is due at or before `now`.
    pub fn advance(&mut self, now: Time) {
        self.now = now;
    }

    /// The next request that has finished.
    pub fn pop_done(&mut self) -> Option<Done> {
        self.done.pop_due(self.now).map(|(at, token)| Done { token, at })
    }

    /// Records the counters of each channel, as units of `component` whose names start with `prefix`.
    pub fn record(&self, recorder: &mut Recorder, component: &str, prefix: &str, _now: Time) {
        recorder.record(Group::new(component).unit(&format!("{prefix}channel0")), &self.counters);
    }

    /// The bytes that one request moves.
    pub fn request_bytes(&self) -> u64 {
        self.geometry.request_bytes()
    }

    /// The bytes of all channels.
    pub fn capacity(&self) -> u64 {
        self.geometry.capacity()
    }
}
