//! Endpoints put flits on their links: one packet of each class at a time, the classes taking turns.

use super::state::{NONE, PacketId, bits};
use super::{Routers, round_robin};
use crate::graph::{Graph, LinkId};
use crate::message::CLASSES;
use crate::routes::Routes;

impl Routers {
    pub(super) fn enqueue(&mut self, routes: &Routes, id: PacketId) {
        let packet = &mut self.packets[id];
        let (step, class) = (routes.step(packet.message.from, packet.message.to), packet.message.class);
        let link = step.pick(&mut self.random);
        packet.lanes = step.lanes;
        if !self.ports[link].has_packets_to_send() {
            self.sources.push(link);
        }
        self.ports[link].sources[class as usize].queue.push(id, &mut self.packets);
    }

    pub(super) fn inject(&mut self, graph: &Graph) {
        let mut sources = std::mem::take(&mut self.sources);
        sources.retain(|&link| {
            let first = self.ports[link].class_turn;
            if self.ports[link].free_from <= self.cycle {
                (first..first + CLASSES).any(|class| self.inject_flit(graph, link, class % CLASSES));
            }
            self.ports[link].has_packets_to_send()
        });
        self.sources = sources;
    }

    /// Returns whether a flit of this class went.
    fn inject_flit(&mut self, graph: &Graph, link: LinkId, class: usize) -> bool {
        let port = &mut self.ports[link];
        let source = &mut port.sources[class];
        let packet = source.queue.front;
        if packet == NONE {
            return false;
        }
        let has_room = |channel: u32| self.channels[channel as usize].credits > 0;
        if source.output == NONE {
            let candidates = bits(self.packets[packet].candidates(&graph.links[link]));
            let open = candidates
                .filter(|bit| has_room(port.first_channel + bit))
                .fold(0, |mask, bit| mask | 1 << bit);
            if open == 0 {
                return false;
            }
            let bit = round_robin(open, source.turn);
            (source.output, source.turn) = (port.first_channel + bit, bit + 1);
            source.flits_to_send = self.packets[packet].flits;
        } else if !has_room(source.output) {
            return false;
        }
        source.flits_to_send -= 1;
        let (output, flits_left) = (source.output, source.flits_to_send);
        if flits_left == 0 {
            source.output = NONE;
            source.queue.pop(&mut self.packets);
        }
        port.class_turn = class + 1;
        self.transmit(output, packet, flits_left, self.cycle);
        true
    }
}
