//! The messages of snoops, whose effects on states have been made already.

use ergscope_engine::Time;
use ergscope_noc::Class;

use super::links::Direction;
use super::transaction::TransactionId;
use super::{Event, Timing, Waiter};
use crate::coherence::Probe;

impl Timing {
    /// Sends the probes of the node that the reply has reached, or all first probes of an eviction.
    /// Returns whether there were any.
    pub(super) fn send_first_probes(&mut self, id: TransactionId, at: Time) -> bool {
        let sender = self.transactions[id].path.last().copied();
        let mut index = 0;
        while let Some(&probe) = self.transactions[id].probes.get(index) {
            if sender.is_none_or(|sender| self.hierarchy.edge(probe.cache, probe.address).to == sender) {
                self.transactions[id].outstanding += 1;
                self.send_probe(id, index, at);
            }
            index = probe.end;
        }
        self.transactions[id].outstanding > 0
    }

    /// Nothing waits for these: they only load the network.
    pub(super) fn send_recalls(&mut self) {
        let id = self.transactions.take();
        let transaction = &mut self.transactions[id];
        transaction.order = 0;
        transaction.probes.clear();
        std::mem::swap(&mut transaction.probes, &mut self.hierarchy.recalls);
        self.send_first_probes(id, self.now);
    }

    fn send_probe(&mut self, id: TransactionId, index: usize, at: Time) {
        let Probe { cache, address, .. } = self.transactions[id].probes[index];
        let crossing = self.hierarchy.edge(cache, address).crossing;
        self.send(crossing, Direction::Up, Class::Snoop, 0, Event::Probe(id, index as u32), at);
    }

    /// A block that an earlier request has been granted cannot be given up before it lands.
    pub(super) fn receive_probe(&mut self, id: TransactionId, index: usize) {
        let Probe { cache, address, .. } = self.transactions[id].probes[index];
        let fetching = self.controllers[cache].fetching(self.hierarchy.block(cache, address).start);
        match fetching.filter(|&other| self.transactions[other].order < self.transactions[id].order) {
            Some(earlier) => {
                self.transactions[earlier].waiters.push((cache, Waiter::Probe(id, index as u32)))
            }
            None => self.look_up_probe(id, index),
        }
    }

    pub(super) fn look_up_probe(&mut self, id: TransactionId, index: usize) {
        let Probe { cache, end, .. } = self.transactions[id].probes[index];
        let at = self.now + self.hierarchy.nodes[cache].lookup;
        let mut next = index + 1;
        if next == end {
            return self.send_answer(id, index, at);
        }
        while next < end {
            self.send_probe(id, next, at);
            let probes = &mut self.transactions[id].probes;
            probes[index].unanswered += 1;
            probes[next].parent = Some(index);
            next = probes[next].end;
        }
    }

    fn send_answer(&mut self, id: TransactionId, index: usize, at: Time) {
        let Probe { cache, address, data, .. } = self.transactions[id].probes[index];
        let crossing = self.hierarchy.edge(cache, address).crossing;
        self.send(crossing, Direction::Down, Class::Reply, data, Event::Answer(id, index as u32), at);
    }

    pub(super) fn receive_answer(&mut self, id: TransactionId, index: usize) {
        let transaction = &mut self.transactions[id];
        let parent = transaction.probes[index].parent;
        let unanswered = match parent {
            Some(parent) => &mut transaction.probes[parent].unanswered,
            None => &mut transaction.outstanding,
        };
        *unanswered -= 1;
        match (*unanswered, parent) {
            (1.., _) => {}
            (0, Some(parent)) => self.send_answer(id, parent, self.now),
            (0, None) if transaction.path.is_empty() => self.transactions.free(id),
            (0, None) => self.send_reply(id, self.now),
        }
    }
}
