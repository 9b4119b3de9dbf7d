//! The store-and-forward model: a message crosses one link, switch or bus at a time, whole.
//!
//! Each virtual channel of a link has a buffer at either end, sized in bytes. A message takes its room in the
//! next buffer when its transfer starts, and can leave that buffer when the transfer has ended. All classes of
//! message share the buffers. An endpoint takes every message at once, and queues what it sends.

use std::collections::VecDeque;

use ergscope_engine::{Group, Recorder};

use crate::config::Config;
use crate::counters::{BufferCounters, LinkCounters, TransferCounters};
use crate::flit::Landed;
use crate::graph::{Graph, LinkId, NodeId};
use crate::message::{Message, Stored};
use crate::routes::{Lanes, Routes};

const NEVER: u64 = u64::MAX;
/// The cycles that a message takes to enter its sender's buffer.
const INJECTION: u64 = 1;

type BufferId = usize;

#[derive(Clone, Copy, Debug)]
struct Packet {
    message: Message,
    sent: u64,
    /// When it is whole in its buffer.
    ready: u64,
    lanes: Lanes,
}

#[derive(Clone, Debug)]
struct Buffer {
    link: LinkId,
    channel: u32,
    /// Whether it is at the link's far end.
    is_input: bool,
    capacity: u64,
    used: u64,
    packets: VecDeque<Packet>,
    /// When the transfer out of it ends, and the one into it.
    read_free: u64,
    write_free: u64,
    counters: BufferCounters,
    counted_until: u64,
}

/// A link, or one lane of a bus.
#[derive(Clone, Debug, Default)]
struct Medium {
    free: u64,
    counters: TransferCounters,
}

/// The next transfer of a buffer's first message.
struct Transfer {
    target: BufferId,
    lanes: Lanes,
    /// The link that it crosses, and the one by which it leaves a bus.
    links: [Option<LinkId>; 2],
    /// The bus that it crosses, and the lane.
    lane: Option<(NodeId, usize)>,
    bytes_per_cycle: u32,
    latency: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Buffers {
    config: Config,
    /// For each link and channel, the buffer at its start and then the one at its end.
    buffers: Vec<Buffer>,
    first_of_link: Vec<BufferId>,
    links: Vec<Medium>,
    link_flits: Vec<u64>,
    /// By node.
    lanes: Vec<Vec<Medium>>,
    switch_bytes_per_cycle: Vec<u32>,
    /// The buffers that hold messages. The one that has waited longest for its turn is first.
    active: VecDeque<BufferId>,
    next: u64,
    pub(crate) landed: Vec<Landed>,
}

fn hold(bytes: u32, bytes_per_cycle: u32) -> u64 {
    bytes.div_ceil(bytes_per_cycle).max(1).into()
}

impl Buffer {
    fn new(link: LinkId, channel: u32, is_input: bool, capacity: u32) -> Buffer {
        Buffer {
            link,
            channel,
            is_input,
            capacity: capacity.into(),
            used: 0,
            packets: VecDeque::new(),
            read_free: 0,
            write_free: 0,
            counters: BufferCounters::default(),
            counted_until: 0,
        }
    }

    /// An empty buffer takes a message of any size, so that none is stuck for being long.
    fn fits(&self, bytes: u32) -> bool {
        self.used == 0 || self.used + u64::from(bytes) <= self.capacity
    }

    fn counters_at(&self, cycle: u64) -> BufferCounters {
        let cycles = cycle.saturating_sub(self.counted_until);
        BufferCounters {
            held_messages: self.counters.held_messages + cycles * self.packets.len() as u64,
            held_bytes: self.counters.held_bytes + cycles * self.used.min(self.capacity),
        }
    }

    /// Called before its contents change.
    fn count_until(&mut self, cycle: u64) {
        self.counters = self.counters_at(cycle);
        self.counted_until = self.counted_until.max(cycle);
    }
}

impl Medium {
    fn carry(&mut self, bytes: u32, cycle: u64, cycles: u64) {
        self.free = cycle + cycles;
        self.counters.messages += 1;
        self.counters.bytes += u64::from(bytes);
        self.counters.cycles += cycles;
    }
}

impl Buffers {
    pub(crate) fn new(config: &Config, graph: &Graph) -> Buffers {
        let (mut buffers, mut first_of_link) = (Vec::new(), Vec::new());
        for (id, link) in graph.links.iter().enumerate() {
            first_of_link.push(buffers.len());
            for channel in 0..link.virtual_channels {
                buffers.push(Buffer::new(id, channel, false, link.buffer_bytes[0]));
                buffers.push(Buffer::new(id, channel, true, link.buffer_bytes[1]));
            }
        }
        let lanes = |count: Option<u32>| vec![Medium::default(); count.unwrap_or(0) as usize];
        let width = |name| config.switch_bytes_per_cycle.get(name).copied().unwrap_or(config.flit_bytes);
        Buffers {
            config: config.clone(),
            buffers,
            first_of_link,
            links: vec![Medium::default(); graph.links.len()],
            link_flits: vec![0; graph.links.len()],
            lanes: graph.nodes.iter().map(|node| lanes(node.bus_lanes)).collect(),
            switch_bytes_per_cycle: graph.nodes.iter().map(|node| width(&node.name)).collect(),
            active: VecDeque::new(),
            next: NEVER,
            landed: Vec::new(),
        }
    }

    pub(crate) fn next_event(&self) -> u64 {
        self.next
    }

    /// The buffer at the start of a link, for a packet that keeps to these lanes.
    fn output(&self, graph: &Graph, link: LinkId, lanes: Lanes) -> BufferId {
        self.first_of_link[link] + 2 * lanes.mask(&graph.links[link]).trailing_zeros() as usize
    }

    fn entrance(&self, graph: &Graph, routes: &Routes, message: &Message) -> (BufferId, Lanes) {
        let step = routes.step(message.from, message.to);
        (self.output(graph, step.links()[0], step.lanes), step.lanes)
    }

    pub(crate) fn has_room(&self, graph: &Graph, routes: &Routes, message: &Message) -> bool {
        self.buffers[self.entrance(graph, routes, message).0].fits(message.bytes)
    }

    pub(crate) fn send(&mut self, graph: &Graph, routes: &Routes, message: Message, cycle: u64) {
        let (buffer, lanes) = self.entrance(graph, routes, &message);
        self.push(buffer, Packet { message, sent: cycle, ready: cycle + INJECTION, lanes }, cycle);
        self.next = self.next.min(cycle + INJECTION);
    }

    fn push(&mut self, id: BufferId, packet: Packet, cycle: u64) {
        let buffer = &mut self.buffers[id];
        buffer.count_until(cycle);
        if buffer.packets.is_empty() {
            self.active.push_back(id);
        }
        buffer.used += u64::from(packet.message.bytes);
        buffer.packets.push_back(packet);
    }

    fn pop(&mut self, id: BufferId, cycle: u64) -> Packet {
        let buffer = &mut self.buffers[id];
        buffer.count_until(cycle);
        let packet = buffer.packets.pop_front().expect("an active buffer holds a message");
        buffer.used -= u64::from(packet.message.bytes);
        if !buffer.packets.is_empty() {
            self.active.push_back(id);
        }
        packet
    }

    pub(crate) fn run_before(&mut self, graph: &Graph, routes: &Routes, end: u64) {
        while self.next < end {
            let cycle = std::mem::replace(&mut self.next, NEVER);
            // A buffer that has had its turn goes to the back, and is looked at again for its next message.
            let mut place = 0;
            while let Some(&id) = self.active.get(place) {
                match self.earliest_move(graph, routes, id) {
                    (start, transfer) if start <= cycle => {
                        self.active.remove(place);
                        self.make_move(id, transfer, cycle);
                        // Its room may be what an earlier buffer waits for.
                        if place > 0 {
                            self.next = self.next.min(cycle + 1);
                        }
                    }
                    (start, _) => {
                        self.next = self.next.min(start);
                        place += 1;
                    }
                }
            }
        }
    }

    /// When a buffer's first message can move, as things stand, and how. With no transfer, it has arrived.
    fn earliest_move(&self, graph: &Graph, routes: &Routes, id: BufferId) -> (u64, Option<Transfer>) {
        let buffer = &self.buffers[id];
        let packet = &buffer.packets[0];
        let ready = packet.ready.max(buffer.read_free);
        if buffer.is_input && graph.links[buffer.link].to == packet.message.to {
            return (ready, None);
        }
        let transfer = self.transfer(graph, routes, id, packet);
        let target = &self.buffers[transfer.target];
        if !target.fits(packet.message.bytes) {
            return (NEVER, None);
        }
        let links = transfer.links.iter().flatten().map(|&link| self.links[link].free);
        let lane = transfer.lane.map(|(bus, lane)| self.lanes[bus][lane].free);
        (links.chain(lane).fold(ready.max(target.write_free), u64::max), Some(transfer))
    }

    fn transfer(&self, graph: &Graph, routes: &Routes, id: BufferId, packet: &Packet) -> Transfer {
        let buffer = &self.buffers[id];
        let link = &graph.links[buffer.link];
        if !buffer.is_input && self.lanes[link.to].is_empty() {
            return Transfer {
                target: id + 1,
                lanes: packet.lanes,
                links: [Some(buffer.link), None],
                lane: None,
                bytes_per_cycle: link.bytes_per_cycle,
                latency: link.latency,
            };
        }
        let step = routes.step(link.to, packet.message.to);
        let onward = step.links()[0];
        let lanes = packet.lanes.followed_by(link, &graph.links[onward], step.lanes);
        let through_switch = Transfer {
            target: self.output(graph, onward, lanes),
            lanes,
            links: [None; 2],
            lane: None,
            bytes_per_cycle: self.switch_bytes_per_cycle[link.to],
            latency: self.config.router_latency,
        };
        if buffer.is_input {
            return through_switch;
        }
        // A bus stores nothing: it carries a message from one neighbour's buffer to another's.
        let lane = (0..self.lanes[link.to].len()).min_by_key(|&lane| self.lanes[link.to][lane].free);
        Transfer {
            target: through_switch.target + 1,
            links: [Some(buffer.link), Some(onward)],
            lane: lane.map(|lane| (link.to, lane)),
            latency: link.latency + through_switch.latency + graph.links[onward].latency,
            ..through_switch
        }
    }

    fn make_move(&mut self, id: BufferId, transfer: Option<Transfer>, cycle: u64) {
        let packet = self.pop(id, cycle);
        let Packet { message, sent, .. } = packet;
        let Some(transfer) = transfer else {
            return self.landed.push(Landed { message, sent, arrived: cycle });
        };
        let cycles = hold(message.bytes, transfer.bytes_per_cycle);
        for link in transfer.links.into_iter().flatten() {
            self.links[link].carry(message.bytes, cycle, cycles);
            self.link_flits[link] += u64::from(self.config.flits(message.bytes));
        }
        if let Some((bus, lane)) = transfer.lane {
            self.lanes[bus][lane].carry(message.bytes, cycle, cycles);
        }
        self.buffers[id].read_free = cycle + cycles;
        self.buffers[transfer.target].write_free = cycle + cycles;
        let ready = cycle + cycles + u64::from(transfer.latency);
        self.push(transfer.target, Packet { ready, lanes: transfer.lanes, ..packet }, cycle);
    }

    /// The cycles that a message takes when nothing is in its way.
    pub(crate) fn zero_load_cycles(&self, graph: &Graph, routes: &Routes, message: Message) -> u64 {
        let (mut id, lanes) = self.entrance(graph, routes, &message);
        let mut packet = Packet { message, sent: 0, ready: INJECTION, lanes };
        while !self.buffers[id].is_input || graph.links[self.buffers[id].link].to != message.to {
            let transfer = self.transfer(graph, routes, id, &packet);
            packet.ready += hold(message.bytes, transfer.bytes_per_cycle) + u64::from(transfer.latency);
            (id, packet.lanes) = (transfer.target, transfer.lanes);
        }
        packet.ready
    }

    /// Every message in the network.
    pub(crate) fn stored<'a>(&'a self, graph: &'a Graph) -> impl Iterator<Item = Stored<'a>> {
        self.active.iter().map(|&id| &self.buffers[id]).flat_map(|buffer| {
            let link = &graph.links[buffer.link];
            buffer.packets.iter().map(|packet| Stored {
                token: packet.message.token,
                from: graph.name(link.from),
                to: graph.name(link.to),
                channel: buffer.channel,
                has_crossed: buffer.is_input,
            })
        })
    }

    /// The links whose buffers hold messages that can never move.
    pub(crate) fn deadlock(&self) -> Option<Vec<LinkId>> {
        let mut links: Vec<LinkId> = self.active.iter().map(|&id| self.buffers[id].link).collect();
        links.sort_unstable();
        links.dedup();
        (self.next == NEVER && !links.is_empty()).then_some(links)
    }

    fn of_link(&self, link: LinkId) -> impl Iterator<Item = &Buffer> {
        self.buffers[self.first_of_link[link]..].iter().take_while(move |buffer| buffer.link == link)
    }

    pub(crate) fn link_counters(&self, link: LinkId, cycle: u64) -> LinkCounters {
        let inputs = self.of_link(link).filter(|buffer| buffer.is_input);
        let held: u64 = inputs.map(|buffer| buffer.counters_at(cycle).held_bytes).sum();
        LinkCounters {
            cycles: 0,
            flits: self.link_flits[link],
            busy_cycles: self.links[link].counters.cycles,
            buffered: held / u64::from(self.config.flit_bytes),
        }
    }

    /// Records what only this model counts of a link.
    pub(crate) fn record_link(&self, recorder: &mut Recorder, group: Group, link: LinkId, cycle: u64) {
        recorder.record(group.part("carried"), &self.links[link].counters);
        for buffer in self.of_link(link) {
            let name = format!("{}{}", if buffer.is_input { "input" } else { "output" }, buffer.channel);
            recorder.record(group.part(&name), &buffer.counters_at(cycle));
        }
    }

    /// Records each lane of a bus.
    pub(crate) fn record_lanes(&self, recorder: &mut Recorder, group: Group, node: NodeId) {
        for (index, lane) in self.lanes[node].iter().enumerate() {
            recorder.record(group.part(&format!("lane{index}")), &lane.counters);
        }
    }
}
