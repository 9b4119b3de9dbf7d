//! The channels of one memory, behind its address map.

use ergscope_engine::{Clock, Group, Recorder, Time};

use crate::address::AddressMap;
use crate::channel::{Channel, Finished, NEVER};
use crate::config::Config;
use crate::counters::{Counters, Energy};
use crate::queues::{Burst, Entry};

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

/// All channels of one memory.
#[derive(Clone, Debug)]
pub struct Dram {
    config: Config,
    clock: Clock,
    map: AddressMap,
    pub(crate) channels: Vec<Channel>,
    /// The cycle of each channel's next event, and the time of the earliest.
    wakes: Vec<u64>,
    next_wake: Time,
    finished: Finished,
    now: Time,
}

impl Dram {
    /// An idle memory. The configuration must have passed [`Config::validate`].
    pub fn new(config: &Config) -> Dram {
        let channels = config.geometry().channels as usize;
        Dram {
            config: config.clone(),
            clock: config.timing().clock(),
            map: AddressMap::new(config),
            channels: vec![Channel::new(config); channels],
            wakes: vec![NEVER; channels],
            next_wake: Time::NEVER,
            finished: Finished::default(),
            now: Time::ZERO,
        }
    }

    /// Whether the queue for such a request has room. Room appears only when time advances.
    #[inline]
    pub fn can_accept(&self, address: u64, write: bool) -> bool {
        self.channels[self.map.channel(address)].has_room(write)
    }

    /// Hands over a request. One for which there is no room is not lost, but overfills its queue.
    pub fn push(&mut self, request: Request, now: Time) {
        let place = self.map.locate(request.address);
        let burst = Burst::new(place.bank, place.row, place.column);
        let arrived = self.clock.next_cycle(now.max(self.now));
        let channel = &mut self.channels[place.channel];
        channel
            .push(Entry { burst, write: request.write, token: request.token, arrived }, &mut self.finished);
        self.wakes[place.channel] = channel.next_event();
        self.next_wake = self.next_wake.min(self.clock.time(channel.next_event()));
    }

    /// When to call [`Dram::advance`] next.
    #[inline]
    pub fn next_event(&self) -> Time {
        self.next_wake.min(self.finished.next_time())
    }

    /// Does all that is due at or before `now`.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        self.now = self.now.max(now);
        if self.next_wake <= now {
            self.run_channels(self.clock.cycle_at(now) + 1);
        }
    }

    fn run_channels(&mut self, end: u64) {
        let mut earliest = NEVER;
        for (wake, channel) in self.wakes.iter_mut().zip(&mut self.channels) {
            if *wake < end {
                channel.run_before(end, &mut self.finished);
                *wake = channel.next_event();
            }
            earliest = earliest.min(*wake);
        }
        self.next_wake = self.clock.time(earliest);
    }

    /// The next request that had finished by the last advance.
    #[inline]
    pub fn pop_done(&mut self) -> Option<Done> {
        self.finished.pop_due(self.now).map(|(at, token)| Done { token, at })
    }

    /// Records the counters of each channel, as units of `component` whose names start with `prefix`.
    pub fn record(&self, recorder: &mut Recorder, component: &str, prefix: &str, now: Time) {
        let cycle = self.clock.cycle_at(now);
        for (index, channel) in self.channels.iter().enumerate() {
            let unit = recorder.name(|| format!("{prefix}channel{index}"));
            let (group, counters) = (Group::new(component).unit(&unit), self.counters_at(channel, cycle));
            recorder.record(group, &counters);
            recorder.record(group.part("energy"), &Energy::of(&counters, &self.config));
        }
    }

    /// An idle channel lags behind, so a copy of it catches up.
    fn counters_at(&self, channel: &Channel, cycle: u64) -> Counters {
        if channel.next_step() >= cycle {
            return channel.counters(cycle, &self.config);
        }
        let mut copy = channel.clone();
        copy.run_before(cycle, &mut Finished::default());
        copy.counters(cycle, &self.config)
    }

    /// The bytes that one request moves.
    pub fn request_bytes(&self) -> u64 {
        self.config.geometry().request_bytes()
    }

    /// The bytes of all channels.
    pub fn capacity(&self) -> u64 {
        self.config.geometry().capacity()
    }
}
