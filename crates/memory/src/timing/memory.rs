//! The memories at the bottom of the graph: DRAM, or a fixed latency.

use std::collections::VecDeque;

use ergscope_dram::{Dram, Request};
use ergscope_engine::{Group, Recorder, Time};

use super::links::Alarm;
use super::transaction::TransactionId;
use super::{Event, Timing};
use crate::coherence::{Source, Span};
use crate::graph::{NodeId, Spec};

/// The token of a DRAM request that nothing waits for.
const WRITE: u64 = u64::MAX;

ergscope_engine::counters! {
    struct MemoryCounters {
        /// Requests that reached its directory.
        requests: "requests",
        /// Blocks read.
        reads: "blocks",
        /// Blocks written.
        writes: "blocks",
        /// DRAM requests that had to wait in front of the controller, because a queue was full.
        queue_full: "requests",
    }
}

#[derive(Debug)]
enum Device {
    Fixed(Time),
    Dram(Box<Dram>),
}

#[derive(Debug)]
pub(super) struct Memory {
    device: Device,
    /// Requests that wait, in order, for room in their channel's queue.
    backlog: VecDeque<Request>,
    /// Written-through blocks whose acknowledgements wait until that backlog has gone.
    held_writes: Vec<u32>,
    alarm: Alarm,
    counters: MemoryCounters,
}

impl Memory {
    pub(super) fn new(spec: Spec) -> Option<Memory> {
        let Spec::Memory(config) = spec else { return None };
        let device = match config.fixed_latency_ns {
            Some(latency) => Device::Fixed(Time::from_nanos_f64(latency)),
            None => Device::Dram(Box::new(Dram::new(&config.dram))),
        };
        Some(Memory {
            device,
            backlog: VecDeque::new(),
            held_writes: Vec::new(),
            alarm: Alarm::UNSET,
            counters: MemoryCounters::default(),
        })
    }

    pub(super) fn record(
        &self,
        recorder: &mut Recorder,
        group: Group,
        dram_names: &(String, String),
        now: Time,
    ) {
        recorder.record(group, &self.counters);
        if let Device::Dram(dram) = &self.device {
            dram.record(recorder, &dram_names.0, &dram_names.1, now);
        }
    }
}

impl Timing {
    fn memory(&mut self, node: NodeId) -> &mut Memory {
        self.memories[node].as_mut().expect("the node is a memory")
    }

    pub(super) fn read_memory(&mut self, id: TransactionId) {
        let grant = self.try_serve(id).expect("a memory is a home for every request");
        let transaction = &self.transactions[id];
        let &[.., cache, node] = &transaction.path[..] else { unreachable!("a path has two ends") };
        let block = self.hierarchy.block(cache, transaction.demand.address);
        let (now, memory) = (self.now, self.memory(node));
        memory.counters.requests += 1;
        if grant.source != Source::Home {
            return self.ascend(id, now);
        }
        memory.counters.reads += 1;
        match memory.device {
            Device::Fixed(latency) => self.ascend(id, now + latency),
            Device::Dram(_) => self.transactions[id].outstanding = self.push_bursts(node, block, id.into()),
        }
    }

    pub(super) fn write_memory(&mut self, node: NodeId, address: u64, size: u64) {
        self.memory(node).counters.writes += 1;
        self.push_bursts(node, Span::around(address, size), WRITE);
    }

    /// Hands a block to the DRAM, if there is one, and returns the number of requests that this took.
    fn push_bursts(&mut self, node: NodeId, block: Span, token: u64) -> u32 {
        let (now, selector) = (self.now, self.hierarchy.nodes[node].selector);
        let Memory { device: Device::Dram(dram), backlog, counters, .. } = self.memory(node) else {
            return 0;
        };
        let mut bursts = 0;
        for burst in block.pieces(dram.request_bytes()) {
            let request = Request { address: selector.local(burst.start), write: token == WRITE, token };
            if backlog.is_empty() && dram.can_accept(request.address, request.write) {
                dram.push(request, now);
            } else {
                counters.queue_full += 1;
                backlog.push_back(request);
            }
            bursts += 1;
        }
        self.set_memory_alarm(node);
        bursts
    }

    fn set_memory_alarm(&mut self, node: NodeId) {
        let Memory { device: Device::Dram(dram), alarm, .. } = self.memory(node) else { return };
        let wanted = dram.next_event();
        if alarm.set(wanted) {
            self.events.schedule(wanted, Event::WakeMemory(node as u32));
        }
    }

    pub(super) fn wake_memory(&mut self, node: NodeId) {
        let now = self.now;
        let Memory { device: Device::Dram(dram), backlog, alarm, .. } = self.memory(node) else { return };
        if !alarm.rings(now) {
            return;
        }
        dram.advance(now);
        while let Some(request) = backlog.pop_front_if(|next| dram.can_accept(next.address, next.write)) {
            dram.push(request, now);
        }
        while let Device::Dram(dram) = &mut self.memory(node).device
            && let Some(done) = dram.pop_done()
        {
            if done.token != WRITE {
                self.receive_burst(done.token as TransactionId, done.at.max(now));
            }
        }
        while self.memory(node).backlog.is_empty()
            && let Some(write) = self.memory(node).held_writes.pop()
        {
            self.acknowledge_write(write);
        }
        self.set_memory_alarm(node);
    }

    /// Keeps a write's acknowledgement back, if requests are waiting for this memory.
    pub(super) fn hold_for_backlog(&mut self, node: NodeId, write: u32) -> bool {
        let memory = self.memory(node);
        memory.held_writes.extend((!memory.backlog.is_empty()).then_some(write));
        !memory.backlog.is_empty()
    }

    fn receive_burst(&mut self, id: TransactionId, at: Time) {
        self.transactions[id].outstanding -= 1;
        if self.transactions[id].outstanding == 0 {
            self.ascend(id, at);
        }
    }
}
