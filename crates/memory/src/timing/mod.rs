//! When things happen: requests go down the graph, and snoops and replies come up.
//!
//! A request holds an MSHR in each cache that it misses, until its reply lands there. Until then the block is
//! busy in that cache: requests for it wait, and so do the snoops of requests that were served later. As
//! requests wait only for lower levels or for earlier requests, they cannot deadlock, and none is retried.

mod controller;
mod first_level;
mod links;
mod lookahead;
mod memory;
mod names;
mod prefetching;
mod probes;
mod transaction;
mod warming;
mod wheel;
mod write_through;

use std::collections::VecDeque;

use controller::{Controller, Waiter};
use ergscope_engine::{Group, Recorder, Time};
pub(crate) use first_level::{Access, Cause, Requester};
use links::{Attached, Parcel};
use memory::Memory;
pub use names::Names;
use transaction::{Transaction, TransactionId};
use wheel::Wheel;

use crate::Reply;
use crate::coherence::Hierarchy;
use crate::graph::{Graph, NamedNetwork, Node};
use crate::miss_log::MissLog;
use crate::slab::Slab;

#[derive(Clone, Copy, Debug)]
enum Event {
    /// A message whose arrival changes nothing.
    Nothing,
    /// A request reaches the last node of its path.
    Request(TransactionId),
    /// A request has passed a memory's controller.
    ReadMemory(TransactionId),
    /// A reply reaches the last cache of its path, and needs the fill path.
    Reply(TransactionId),
    /// A reply's turn on the fill path has come.
    Fill(TransactionId),
    /// A request's probe of this index reaches its cache.
    Probe(TransactionId, u32),
    /// That probe's answer reaches its sender.
    Answer(TransactionId, u32),
    WriteMemory {
        memory: u32,
        size: u16,
        address: u64,
    },
    /// A write that has passed through a first level reaches the level below.
    Write(u32),
    /// A parcel is due to enter its network.
    Send(u32),
    WakeNetwork(u32),
    WakeMemory(u32),
    Done(Requester),
}

/// The caches, networks and memories of a machine, by physical address.
#[derive(Debug)]
pub(crate) struct Timing {
    pub(crate) hierarchy: Hierarchy,
    pub(crate) controllers: Vec<Controller>,
    pub(crate) replies: VecDeque<Reply>,
    pub(crate) log: MissLog,
    /// By node; `None` for caches.
    memories: Vec<Option<Memory>>,
    networks: Vec<Attached>,
    transactions: Slab<Transaction>,
    parcels: Slab<Parcel>,
    writes: Slab<write_through::Write>,
    events: Wheel<Event>,
    /// The time of the event or access in hand. Work on it may be stamped with later times.
    now: Time,
    /// Requests served so far.
    served: u64,
    page_shift: u32,
    /// Whether the access in hand, and so its prefetches, take no time.
    is_warming: bool,
}

impl Timing {
    pub(crate) fn new(graph: Graph, page_size: u64) -> Timing {
        let controller = |(id, node): (usize, &Node)| {
            Controller::new(graph.specs[id].cache(), node.clock, id == node.banks.start)
        };
        Timing {
            controllers: graph.nodes.iter().enumerate().map(controller).collect(),
            replies: VecDeque::new(),
            log: MissLog::default(),
            memories: graph.specs.iter().map(|&spec| Memory::new(spec)).collect(),
            networks: graph.networks.into_iter().map(Attached::new).collect(),
            hierarchy: Hierarchy::new(graph.nodes, &graph.specs),
            transactions: Slab::default(),
            parcels: Slab::default(),
            writes: Slab::default(),
            events: Wheel::new(),
            now: Time::ZERO,
            served: 0,
            is_warming: false,
            page_shift: page_size.trailing_zeros(),
        }
    }

    #[inline]
    pub(crate) fn next_event(&self) -> Time {
        self.events.next_time()
    }

    /// Does what is due by `now`, but stops early to return a page walk whose read is done, and when.
    pub(crate) fn advance(&mut self, now: Time) -> Option<(u32, Time)> {
        while let Some((at, event)) = self.events.pop_due(now) {
            self.now = self.now.max(at);
            if let Event::Done(Requester::Walk(walk)) = event {
                return Some((walk, self.now));
            }
            self.look_ahead();
            self.handle(event);
        }
        None
    }

    #[inline]
    fn handle(&mut self, event: Event) {
        match event {
            Event::Nothing => {}
            Event::Request(id) => self.receive_request(id, self.now),
            Event::ReadMemory(id) => self.read_memory(id),
            Event::Reply(id) => self.receive_reply(id),
            Event::Fill(id) => self.fill(id),
            Event::Probe(id, probe) => self.receive_probe(id, probe as usize),
            Event::Answer(id, probe) => self.receive_answer(id, probe as usize),
            Event::WriteMemory { memory, size, address } => {
                self.write_memory(memory as usize, address, size.into())
            }
            Event::Write(id) => self.receive_write(id),
            Event::Send(parcel) => self.inject(parcel),
            Event::WakeNetwork(network) => self.wake_network(network),
            Event::WakeMemory(memory) => self.wake_memory(memory as usize),
            Event::Done(requester) => self.finish_now(requester),
        }
    }

    pub(crate) fn networks(&self) -> Vec<&NamedNetwork> {
        self.networks.iter().map(|attached| &attached.named).collect()
    }

    pub(crate) fn record(&self, recorder: &mut Recorder, now: Time, names: &Names) {
        recorder.record(Group::new(&names.protocol), &self.hierarchy.counters);
        for (id, (node, name)) in self.hierarchy.nodes.iter().zip(&names.nodes).enumerate() {
            let group = Group::new(&name.own.0).unit(&name.own.1);
            if let Some(memory) = &self.memories[id] {
                memory.record(recorder, group, &name.dram, now);
            } else {
                self.controllers[id].record(
                    recorder,
                    group,
                    node.clock.cycle_at(now),
                    self.held_cycles(id, now),
                );
                recorder.record(group, &self.hierarchy.caches[id].counters);
            }
        }
        for (attached, (component, prefix)) in self.networks.iter().zip(&names.networks) {
            attached.named.network.record(recorder, component, prefix, now);
        }
    }

    /// A line for each block that a cache is waiting for.
    pub(crate) fn describe_waiting(&self) -> Vec<String> {
        let nodes = &self.hierarchy.nodes;
        let mut lines = Vec::new();
        for (node, controller) in nodes.iter().zip(&self.controllers) {
            let mut in_flight: Vec<_> = controller.in_flight().collect();
            in_flight.sort_unstable();
            for (block, id) in in_flight {
                lines.push(format!(
                    "{} waits for block {block:#x}: {}",
                    node.label(),
                    self.transactions[id].describe(nodes)
                ));
            }
            match controller.stalled.len() + controller.refused.len() {
                0 => {}
                waiting => lines.push(format!("{waiting} wait for a free MSHR in {}", node.label())),
            }
        }
        let stuck =
            |named: &NamedNetwork| Some(format!("network {}: {}", named.name, named.network.deadlock()?));
        self.networks().into_iter().filter_map(stuck).chain(lines).collect()
    }

    #[cfg(test)]
    pub(crate) fn is_drained(&self) -> bool {
        self.transactions.in_use() + self.parcels.in_use() == 0
    }
}
