//! The detailed model: input-queued wormhole routers with virtual channels and credits.
//!
//! A packet's head is routed, wins a virtual channel of its next link, and then its flits win the switch one
//! by one. No loop visits the routers: each stage keeps a list of just those channels that have work for it.

mod channel_allocation;
mod deadlock;
mod injection;
mod state;
mod switch_allocation;
mod wheel;

use ergscope_engine::{EventQueue, Random, Time};

use self::state::{Channel, ChannelId, NONE, Packet, PacketId, Packets, Port};
use self::wheel::{Arrival, Wheel};
use crate::config::Config;
use crate::counters::LinkCounters;
use crate::graph::{Graph, LinkId};
use crate::message::{CLASSES, Message};
use crate::routes::{Lanes, Routes};

pub(crate) const NEVER: u64 = u64::MAX;

/// Cycles that a credit takes beyond its link's latency: one to be sent, and one to be processed.
const CREDIT_DELAY: u64 = 2;

/// How a router's latency divides among its stages. Four cycles give each stage one, and a longer router
/// spends the rest on routing. A shorter one routes ahead, then allocates both at once, then crosses at once.
#[derive(Clone, Copy, Debug)]
struct Pipeline {
    routing: u64,
    /// Whether a packet bids for the switch in the cycle in which it wins its channel.
    speculative: bool,
    /// From winning the switch to entering the link.
    traversal: u64,
}

impl Pipeline {
    fn new(router_latency: u64) -> Pipeline {
        Pipeline {
            routing: router_latency.saturating_sub(3),
            speculative: router_latency < 3,
            traversal: router_latency.min(2),
        }
    }
}

/// A message that has arrived whole.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Landed {
    pub(crate) message: Message,
    pub(crate) sent: u64,
    pub(crate) arrived: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Routers {
    pipeline: Pipeline,
    ports: Vec<Port>,
    channels: Vec<Channel>,
    packets: Packets,
    wheel: Wheel,
    /// Packets that were sent for a later cycle than the next, by that cycle.
    postdated: EventQueue<PacketId>,
    /// Links out of endpoints, with packets to send.
    sources: Vec<LinkId>,
    /// Channels whose first packet is routed, and wants a channel of its next link.
    wanting_channel: Vec<ChannelId>,
    /// Those that have won one in this cycle.
    winners: Vec<ChannelId>,
    /// Links whose buffers hold flits that want the switch.
    wanting_switch: Vec<LinkId>,
    /// The channels or links that were bid for, while an allocator runs.
    contested: Vec<usize>,
    /// For each node, the input whose turn it is if it is a bus.
    bus_turns: Vec<u32>,
    /// The first cycle that has not been simulated.
    cycle: u64,
    /// The next cycle in which something can happen.
    wake: u64,
    /// Whether anything was won in this cycle. If not, and nothing is on its way, the network is stuck.
    progressed: bool,
    random: Random,
    pub(crate) landed: Vec<Landed>,
}

impl Routers {
    pub(crate) fn new(config: &Config, graph: &Graph) -> Routers {
        let (mut ports, mut channels) = (Vec::new(), Vec::new());
        for (id, link) in graph.links.iter().enumerate() {
            ports.push(Port::new(graph, link, channels.len(), config.flit_bytes));
            channels.extend(std::iter::repeat_n(
                Channel::new(id, link),
                CLASSES * link.virtual_channels as usize,
            ));
        }
        let slowest_link = ports.iter().map(|port| port.latency + port.cycles_per_flit).max().unwrap_or(0);
        Routers {
            pipeline: Pipeline::new(config.router_latency.into()),
            wheel: Wheel::new(slowest_link + CREDIT_DELAY + u64::from(config.router_latency)),
            ports,
            channels,
            packets: Packets::default(),
            postdated: EventQueue::default(),
            sources: Vec::new(),
            wanting_channel: Vec::new(),
            winners: Vec::new(),
            wanting_switch: Vec::new(),
            contested: Vec::new(),
            bus_turns: vec![0; graph.nodes.len()],
            cycle: 0,
            wake: NEVER,
            progressed: false,
            random: Random::new(0),
            landed: Vec::new(),
        }
    }

    pub(crate) fn send(&mut self, routes: &Routes, message: Message, flits: u32, cycle: u64) {
        let packet =
            self.packets.add(Packet { message, flits, sent: cycle, lanes: Lanes::Any, behind: NONE });
        // A message spends a cycle in its endpoint's interface, so it may follow that cycle's advance.
        let due = self.cycle.max(cycle + 1);
        if due == self.cycle {
            self.enqueue(routes, packet);
        } else {
            self.postdated.schedule(Time(due), packet);
        }
        self.wake = self.wake.min(due);
    }

    #[inline]
    pub(crate) fn next_event(&self) -> u64 {
        self.wake
    }

    pub(crate) fn run_before(&mut self, graph: &Graph, routes: &Routes, end: u64) {
        while self.wake < end {
            self.cycle = self.wake;
            self.step(graph, routes);
            self.cycle += 1;
            self.wake = self.find_wake();
        }
    }

    fn step(&mut self, graph: &Graph, routes: &Routes) {
        self.progressed = false;
        while let Some((_, packet)) = self.postdated.pop_due(Time(self.cycle)) {
            self.enqueue(routes, packet);
        }
        self.receive(graph, routes);
        self.inject(graph);
        self.allocate_channels();
        if self.pipeline.speculative {
            self.release_winners();
        }
        self.allocate_switches(graph, routes);
        self.release_winners();
    }

    fn find_wake(&self) -> u64 {
        let waiting =
            !(self.sources.is_empty() && self.wanting_channel.is_empty() && self.wanting_switch.is_empty());
        if waiting && (self.progressed || !self.wheel.is_empty()) {
            return self.cycle;
        }
        self.wheel.next_cycle(self.cycle).min(self.postdated.next_time().0)
    }

    /// Takes in the credits, flits and routes that are due.
    fn receive(&mut self, graph: &Graph, routes: &Routes) {
        let due = self.wheel.take(self.cycle);
        for &channel in &due.credits {
            self.channels[channel as usize].credits += 1;
        }
        self.wanting_channel.extend(&due.routed);
        for &arrival in &due.flits {
            self.buffer(graph, routes, arrival);
        }
        for &packet in &due.packets {
            let Packet { message, sent, .. } = self.packets.remove(packet);
            self.landed.push(Landed { message, sent, arrived: self.cycle });
        }
        self.wheel.recycle(self.cycle, due);
    }

    #[inline]
    fn buffer(&mut self, graph: &Graph, routes: &Routes, Arrival { channel: id, head }: Arrival) {
        let channel = &mut self.channels[id as usize];
        let port = &mut self.ports[channel.link as usize];
        channel.flits += 1;
        port.note_arrival(self.cycle);
        if head == NONE {
            if channel.output != NONE {
                self.want_switch(id);
            }
        } else if channel.queue.push(head, &mut self.packets) {
            self.route(graph, routes, id, self.cycle);
        }
    }

    /// Routes the packet that has come to the front of a channel, starting in cycle `start`.
    fn route(&mut self, graph: &Graph, routes: &Routes, id: ChannelId, start: u64) {
        let channel = &mut self.channels[id as usize];
        let (packet, came_by) = (&mut self.packets[channel.queue.front], &graph.links[channel.link as usize]);
        let step = routes.step(came_by.to, packet.message.to);
        let next = step.pick(&mut self.random);
        packet.lanes = packet.lanes.followed_by(came_by, &graph.links[next], step.lanes);
        (channel.next_link, channel.candidates) = (next as u32, packet.candidates(&graph.links[next]));
        channel.flits_to_send = packet.flits;
        match start + self.pipeline.routing {
            now if now == self.cycle => self.wanting_channel.push(id),
            later => self.wheel.slot(later).routed.push(id),
        }
    }

    #[inline]
    fn want_switch(&mut self, id: ChannelId) {
        let link = self.channels[id as usize].link as usize;
        let port = &mut self.ports[link];
        if port.ready == 0 {
            self.wanting_switch.push(link);
        }
        port.ready |= 1 << (id - port.first_channel);
    }

    /// Puts a flit on a link in cycle `start`. Its packet gives up the channel with its last flit.
    #[inline]
    fn transmit(&mut self, id: ChannelId, packet: PacketId, flits_left: u32, start: u64) {
        let channel = &mut self.channels[id as usize];
        let port = &mut self.ports[channel.link as usize];
        let arrival = start + port.latency + port.cycles_per_flit - 1;
        port.free_from = self.cycle + port.cycles_per_flit;
        port.flits += 1;
        let slot = self.wheel.slot(arrival);
        if port.ends_at_endpoint {
            // An endpoint takes each flit as it comes, so its link needs no credits.
            if flits_left == 0 {
                slot.packets.push(packet);
            }
        } else {
            channel.credits -= 1;
            let head = if std::mem::take(&mut channel.awaits_head) { packet } else { NONE };
            slot.flits.push(Arrival { channel: id, head });
        }
        if flits_left == 0 {
            channel.awaits_head = true;
            port.owned &= !(1 << (id - port.first_channel));
        }
        self.progressed = true;
    }

    pub(crate) fn link_counters(&self, link: LinkId, now: u64) -> LinkCounters {
        self.ports[link].counters(now.min(self.wake).max(self.cycle), self.pipeline.traversal)
    }
}

/// The first of `candidates` at or after bit `turn`, going round.
#[inline]
fn round_robin(candidates: u64, turn: u32) -> u32 {
    (candidates.rotate_right(turn).trailing_zeros() + turn) % u64::BITS
}
