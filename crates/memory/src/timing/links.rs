//! Messages on their way over an edge.

use ergscope_engine::Time;
use ergscope_noc::{Class, Message, Sent};

use super::{Event, Timing};
use crate::coherence::WriteBack;
use crate::graph::{CONTROL_BYTES, Crossing, NamedNetwork};

#[derive(Clone, Copy, Debug)]
pub(super) enum Direction {
    Up,
    Down,
}

/// A message in a network, and what its arrival means.
#[derive(Clone, Copy, Debug)]
pub(super) struct Parcel {
    network: u32,
    message: Message,
    arrival: Event,
}

impl Default for Parcel {
    fn default() -> Parcel {
        let message = Message { from: 0, to: 0, bytes: 0, class: Class::Request, token: 0 };
        Parcel { network: 0, message, arrival: Event::Nothing }
    }
}

/// The time for which a passive component's wake-up event is scheduled.
#[derive(Debug)]
pub(super) struct Alarm(Time);

impl Alarm {
    pub(super) const UNSET: Alarm = Alarm(Time::NEVER);

    /// Whether an event must be scheduled for the component to be woken by `wanted`.
    #[inline]
    pub(super) fn set(&mut self, wanted: Time) -> bool {
        let earlier = wanted < self.0;
        self.0 = self.0.min(wanted);
        earlier
    }

    /// Whether it is due, rather than one that an earlier alarm has replaced.
    #[inline]
    pub(super) fn rings(&mut self, now: Time) -> bool {
        let due = self.0 <= now;
        if due {
            *self = Alarm::UNSET;
        }
        due
    }
}

#[derive(Debug)]
pub(super) struct Attached {
    pub(super) named: NamedNetwork,
    alarm: Alarm,
}

impl Attached {
    pub(super) fn new(named: NamedNetwork) -> Attached {
        Attached { named, alarm: Alarm::UNSET }
    }
}

impl Timing {
    /// Sends a message with `data` bytes at `at`, over a network or else a wire.
    #[inline(always)]
    pub(super) fn send(
        &mut self,
        crossing: Option<Crossing>,
        direction: Direction,
        class: Class,
        data: u32,
        arrival: Event,
        at: Time,
    ) {
        match crossing {
            None => self.arrive(arrival, at),
            Some(crossing) => self.post(crossing, direction, class, data, arrival, at),
        }
    }

    #[inline(never)]
    fn post(
        &mut self,
        crossing: Crossing,
        direction: Direction,
        class: Class,
        data: u32,
        arrival: Event,
        at: Time,
    ) {
        let Crossing { network, upper, lower } = crossing;
        let (from, to) = match direction {
            Direction::Up => (lower as usize, upper as usize),
            Direction::Down => (upper as usize, lower as usize),
        };
        let parcel = self.parcels.take();
        let message = Message { from, to, bytes: CONTROL_BYTES + data, class, token: parcel.into() };
        self.parcels[parcel] = Parcel { network, message, arrival };
        // Links are booked in order of time, or a message would queue behind one that leaves later.
        if at > self.now { self.events.schedule(at, Event::Send(parcel)) } else { self.inject(parcel) }
    }

    #[inline(always)]
    fn arrive(&mut self, arrival: Event, at: Time) {
        if !matches!(arrival, Event::Nothing) {
            self.events.schedule(at, arrival);
        }
    }

    pub(super) fn inject(&mut self, parcel: u32) {
        let Parcel { network, message, .. } = self.parcels[parcel];
        match self.networks[network as usize].named.network.send(message, self.now) {
            Sent::At(at) => self.deliver(parcel, at),
            Sent::Pending => self.set_network_alarm(network),
        }
    }

    #[inline]
    fn deliver(&mut self, parcel: u32, at: Time) {
        self.arrive(self.parcels[parcel].arrival, at);
        self.parcels.free(parcel);
    }

    fn set_network_alarm(&mut self, network: u32) {
        let Attached { named, alarm } = &mut self.networks[network as usize];
        let wanted = named.network.next_event();
        if alarm.set(wanted) {
            self.events.schedule(wanted, Event::WakeNetwork(network));
        }
    }

    pub(super) fn wake_network(&mut self, network: u32) {
        let Attached { named, alarm } = &mut self.networks[network as usize];
        if !alarm.rings(self.now) {
            return;
        }
        named.network.advance(self.now);
        while let Some(delivered) = self.networks[network as usize].named.network.pop_delivered() {
            self.deliver(delivered.token as u32, delivered.at);
        }
        self.set_network_alarm(network);
    }

    /// Nothing waits for a write-back: it takes bandwidth from the network and the DRAM.
    pub(super) fn send_write_backs(&mut self) {
        while let Some(WriteBack { from, block, has_data }) = self.hierarchy.write_backs.pop() {
            let edge =
                (!self.hierarchy.nodes[from].is_memory()).then(|| *self.hierarchy.edge(from, block.start));
            let to = edge.map_or(from, |edge| edge.to);
            let arrival = match has_data && self.hierarchy.nodes[to].is_memory() {
                true => {
                    Event::WriteMemory { memory: to as u32, size: block.size as u16, address: block.start }
                }
                false => Event::Nothing,
            };
            let crossing = edge.and_then(|edge| edge.crossing);
            let data = if has_data { block.size as u32 } else { 0 };
            self.send(crossing, Direction::Down, Class::Reply, data, arrival, self.now);
            if let Some(edge) = edge.filter(|_| self.hierarchy.caches[from].announces_evictions) {
                self.send(crossing, Direction::Up, Class::Reply, 0, Event::Nothing, self.now + edge.lookup);
            }
        }
    }
}
