//! Writes that pass through a first level, as a GPU's do.
//!
//! The level below takes the bytes under a mask, so it fetches nothing, and no other copy is told. The write takes
//! no MSHR: its client limits how many it has on their way.

use ergscope_engine::Time;
use ergscope_noc::Class;

use super::links::Direction;
use super::{Event, Requester, Timing};
use crate::Port;
use crate::coherence::State;
use crate::graph::NodeId;

/// A write on its way down.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Write {
    cache: NodeId,
    address: u64,
    account: u8,
    /// Its port and token.
    client: Option<(Port, u32)>,
}

impl Timing {
    pub(super) fn write_through(&mut self, cache: NodeId, access: super::Access, at: Time) {
        let Requester::Client { port, token } = access.requester else { unreachable!("walks only read") };
        let (address, account) = (access.address, access.cause.account);
        self.count_write(cache, address, account);
        let id = self.writes.take();
        self.writes[id] = Write { cache, address, account, client: Some((port, token)) };
        let (crossing, block) =
            (self.hierarchy.edge(cache, address).crossing, self.hierarchy.block(cache, address));
        self.send(crossing, Direction::Down, Class::Request, block.size as u32, Event::Write(id), at);
    }

    /// The write reaches the level below. What it pushes out may fill the DRAM's queues, and then it is not
    /// acknowledged until they have room, which holds its client back.
    pub(super) fn receive_write(&mut self, id: u32) {
        let Write { cache, address, account, .. } = self.writes[id];
        let (mut node, block) =
            (self.hierarchy.edge(cache, address).to, self.hierarchy.block(cache, address));
        if self.hierarchy.nodes[node].is_memory() {
            self.write_memory(node, block.start, block.size);
        } else {
            self.count_write(node, address, account);
            self.hierarchy.write_back_into(node, cache, block, State::NON_COHERENT);
            self.send_write_backs();
            if !self.hierarchy.recalls.is_empty() {
                self.send_recalls();
            }
        }
        while !self.hierarchy.nodes[node].is_memory() {
            node = self.hierarchy.edge(node, address).to;
        }
        if !self.hold_for_backlog(node, id) {
            self.acknowledge_write(id);
        }
    }

    pub(super) fn acknowledge_write(&mut self, id: u32) {
        let Write { cache, address, client, .. } = self.writes[id];
        let (port, token) = client.expect("a write has a client");
        self.writes.free(id);
        let edge = *self.hierarchy.edge(cache, address);
        let at = self.controllers[edge.to].ports.book(self.now) + edge.lookup;
        self.send(
            edge.crossing,
            Direction::Up,
            Class::Reply,
            0,
            Event::Done(Requester::Client { port, token }),
            at,
        );
    }

    fn count_write(&mut self, cache: NodeId, address: u64, account: u8) {
        let tags = &mut self.hierarchy.caches[cache].tags;
        match tags.find(address) {
            Some(line) => {
                tags.touch(line);
                self.controllers[cache].count_hit(true);
            }
            None => self.controllers[cache].count_miss(true, account),
        }
    }
}
