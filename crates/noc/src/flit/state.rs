//! Packets, virtual channels and ports. Flits are only counted: those of a packet follow each other.

use std::ops::{Index, IndexMut};

use crate::counters::LinkCounters;
use crate::graph::{Graph, Link, LinkId};
use crate::message::{CLASSES, Message};
use crate::routes::Lanes;

pub(super) type PacketId = u32;
pub(super) type ChannelId = u32;
/// No packet, or no channel.
pub(super) const NONE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
pub(super) struct Packet {
    pub(super) message: Message,
    pub(super) flits: u32,
    pub(super) sent: u64,
    /// What its head may use on the link for which it was last routed.
    pub(super) lanes: Lanes,
    /// The packet that queues behind its tail.
    pub(super) behind: PacketId,
}

impl Packet {
    /// A bit for each channel of `link` that it may take.
    #[inline]
    pub(super) fn candidates(&self, link: &Link) -> u64 {
        self.lanes.mask(link) << (self.message.class as u32 * link.virtual_channels)
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Packets {
    all: Vec<Packet>,
    unused: Vec<PacketId>,
}

impl Packets {
    pub(super) fn add(&mut self, packet: Packet) -> PacketId {
        let Some(id) = self.unused.pop() else {
            self.all.push(packet);
            return self.all.len() as PacketId - 1;
        };
        self[id] = packet;
        id
    }

    pub(super) fn remove(&mut self, id: PacketId) -> Packet {
        self.unused.push(id);
        self[id]
    }
}

impl Index<PacketId> for Packets {
    type Output = Packet;

    #[inline]
    fn index(&self, id: PacketId) -> &Packet {
        &self.all[id as usize]
    }
}

impl IndexMut<PacketId> for Packets {
    #[inline]
    fn index_mut(&mut self, id: PacketId) -> &mut Packet {
        &mut self.all[id as usize]
    }
}

/// Packets in a row, linked by [`Packet::behind`]. A long packet stands in several queues at once, but only
/// the one that holds its tail can have another packet behind it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Queue {
    pub(super) front: PacketId,
    back: PacketId,
}

impl Queue {
    const EMPTY: Queue = Queue { front: NONE, back: NONE };

    /// Returns whether the packet is at the front.
    #[inline]
    pub(super) fn push(&mut self, packet: PacketId, packets: &mut Packets) -> bool {
        let first = self.front == NONE;
        if first {
            self.front = packet
        } else {
            packets[self.back].behind = packet
        }
        self.back = packet;
        first
    }

    /// Returns whether another packet has come to the front.
    #[inline]
    pub(super) fn pop(&mut self, packets: &mut Packets) -> bool {
        self.front = std::mem::replace(&mut packets[self.front].behind, NONE);
        self.front != NONE
    }
}

/// A round-robin arbiter among requesters with increasing numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arbiter {
    turn: u32,
    /// How far after `turn` the best bidder so far comes.
    best: Option<u32>,
}

impl Arbiter {
    const IDLE: Arbiter = Arbiter { turn: 0, best: None };

    /// Returns whether this is the first bid.
    #[inline]
    pub(super) fn bid(&mut self, requester: u32) -> bool {
        let (first, distance) = (self.best.is_none(), requester.wrapping_sub(self.turn));
        self.best = Some(self.best.map_or(distance, |best| best.min(distance)));
        first
    }

    #[inline]
    pub(super) fn winner(&self) -> u32 {
        self.best.expect("a contested arbiter has a bid").wrapping_add(self.turn)
    }

    /// Ends the round, and passes the turn on.
    #[inline]
    pub(super) fn grant(&mut self) -> u32 {
        let winner = self.winner();
        (self.turn, self.best) = (winner + 1, None);
        winner
    }

    /// Ends the round without a winner.
    pub(super) fn cancel(&mut self) {
        self.best = None;
    }
}

/// A virtual channel of a link.
#[derive(Clone, Copy, Debug)]
pub(super) struct Channel {
    pub(super) link: u32,

    // At the link's near end.
    pub(super) credits: u32,
    pub(super) awaits_head: bool,
    pub(super) arbiter: Arbiter,

    // At its far end: the buffer, and what its first packet is doing.
    pub(super) queue: Queue,
    pub(super) flits: u32,
    pub(super) flits_to_send: u32,
    pub(super) next_link: u32,
    /// The channels of `next_link` that the packet may take, and the one among them whose turn it is.
    pub(super) candidates: u64,
    pub(super) turn: u32,
    /// The channel that the packet has won.
    pub(super) output: ChannelId,
}

impl Channel {
    pub(super) fn new(id: LinkId, link: &Link) -> Channel {
        Channel {
            link: id as u32,
            credits: link.buffer_flits,
            awaits_head: true,
            arbiter: Arbiter::IDLE,
            queue: Queue::EMPTY,
            flits: 0,
            flits_to_send: 0,
            next_link: 0,
            candidates: 0,
            turn: 0,
            output: NONE,
        }
    }
}

/// An endpoint's packets of one class, for one link.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub(super) queue: Queue,
    /// The channel that the first packet has taken.
    pub(super) output: ChannelId,
    pub(super) flits_to_send: u32,
    pub(super) turn: u32,
}

/// Both ends of a link. Masks have a bit for each of its channels, class by class.
#[derive(Clone, Debug)]
pub(super) struct Port {
    pub(super) first_channel: ChannelId,
    pub(super) channels: u32,
    pub(super) latency: u64,
    pub(super) cycles_per_flit: u64,
    pub(super) ends_at_endpoint: bool,
    pub(super) starts_at_bus: bool,

    // The output at its near end.
    pub(super) owned: u64,
    pub(super) free_from: u64,
    pub(super) arbiter: Arbiter,
    pub(super) flits: u64,

    // The input at its far end.
    /// Channels that have won an output and hold a flit.
    pub(super) ready: u64,
    /// The channel for which it bids in this cycle.
    pub(super) bidder: ChannelId,
    pub(super) output_turn: u32,
    pub(super) channel_turn: u32,
    arrivals: u64,
    departures: u64,
    /// The sum of the cycles of departures, less that of arrivals, modulo 2^64.
    residence: u64,

    // If it starts at an endpoint.
    pub(super) sources: [Source; CLASSES],
    pub(super) class_turn: usize,
}

impl Port {
    pub(super) fn new(graph: &Graph, link: &Link, first_channel: usize, flit_bytes: u32) -> Port {
        Port {
            first_channel: first_channel as ChannelId,
            channels: CLASSES as u32 * link.virtual_channels,
            latency: link.latency.into(),
            cycles_per_flit: flit_bytes.div_ceil(link.bytes_per_cycle).into(),
            ends_at_endpoint: graph.is_endpoint(link.to),
            starts_at_bus: graph.nodes[link.from].bus_lanes.is_some(),
            owned: 0,
            free_from: 0,
            arbiter: Arbiter::IDLE,
            flits: 0,
            ready: 0,
            bidder: NONE,
            output_turn: 0,
            channel_turn: 0,
            arrivals: 0,
            departures: 0,
            residence: 0,
            sources: [Source { queue: Queue::EMPTY, output: NONE, flits_to_send: 0, turn: 0 }; CLASSES],
            class_turn: 0,
        }
    }

    pub(super) fn has_packets_to_send(&self) -> bool {
        self.sources.iter().any(|source| source.queue.front != NONE)
    }

    #[inline]
    pub(super) fn note_arrival(&mut self, cycle: u64) {
        self.arrivals += 1;
        self.residence = self.residence.wrapping_sub(cycle);
    }

    #[inline]
    pub(super) fn note_departure(&mut self, cycle: u64) {
        self.departures += 1;
        self.residence = self.residence.wrapping_add(cycle);
    }

    /// A flit counts as buffered until it has crossed the switch.
    pub(super) fn counters(&self, now: u64, traversal: u64) -> LinkCounters {
        let waited = self.residence.wrapping_add((self.arrivals - self.departures).wrapping_mul(now));
        let buffered = waited.saturating_add(self.departures * traversal);
        LinkCounters {
            flits: self.flits,
            busy_cycles: self.flits * self.cycles_per_flit,
            buffered,
            cycles: 0,
        }
    }
}

/// The positions of a mask's bits.
#[inline]
pub(super) fn bits(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
