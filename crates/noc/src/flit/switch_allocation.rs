//! Switch allocation, flit by flit: separable, input first, round-robin, one iteration.

use super::state::{ChannelId, NONE, bits};
use super::{CREDIT_DELAY, Routers};
use crate::graph::{Graph, LinkId};
use crate::routes::Routes;

impl Routers {
    pub(super) fn allocate_switches(&mut self, graph: &Graph, routes: &Routes) {
        for index in 0..self.wanting_switch.len() {
            self.bid_for_output(self.wanting_switch[index]);
        }
        let mut outputs = std::mem::take(&mut self.contested);
        outputs.retain(|&output| {
            let waits_for_lane = self.ports[output].starts_at_bus;
            if !waits_for_lane {
                self.forward(graph, routes, output);
            }
            waits_for_lane
        });
        self.share_buses(graph, routes, &mut outputs);
        outputs.clear();
        self.contested = outputs;
        self.wanting_switch.retain(|&input| self.ports[input].ready != 0);
    }

    /// An input takes its outputs in turn, and its channels in turn for the same output.
    #[inline]
    fn bid_for_output(&mut self, input: LinkId) {
        let port = &self.ports[input];
        let mut best = (u64::MAX, NONE, 0);
        for id in bits(port.ready).map(|bit| port.first_channel + bit) {
            let channel = &self.channels[id as usize];
            let output = channel.next_link as usize;
            if self.channels[channel.output as usize].credits > 0
                && self.ports[output].free_from <= self.cycle
            {
                let output_distance = channel.next_link.wrapping_sub(port.output_turn);
                let distance =
                    u64::from(output_distance) << 32 | u64::from(id.wrapping_sub(port.channel_turn));
                if distance <= best.0 {
                    best = (distance, id, output);
                }
            }
        }
        let (_, bidder, output) = best;
        if bidder != NONE {
            self.ports[input].bidder = bidder;
            if self.ports[output].arbiter.bid(input as u32) {
                self.contested.push(output);
            }
        }
    }

    /// Of the outputs of a bus that have a winner, only as many go as it has lanes.
    fn share_buses(&mut self, graph: &Graph, routes: &Routes, outputs: &mut [LinkId]) {
        let bus_of = |output: LinkId| graph.links[output].from;
        outputs.sort_unstable_by_key(|&output| {
            (bus_of(output), self.ports[output].arbiter.winner().wrapping_sub(self.bus_turns[bus_of(output)]))
        });
        for outputs in outputs.chunk_by(|&first, &second| bus_of(first) == bus_of(second)) {
            let bus = &graph.nodes[bus_of(outputs[0])];
            let busy =
                bus.outputs.iter().filter(|&&output| self.ports[output].free_from > self.cycle).count();
            let free_lanes = bus.bus_lanes.map_or(0, |lanes| lanes as usize - busy);
            let (winners, losers) = outputs.split_at(free_lanes.min(outputs.len()));
            for &output in winners {
                self.bus_turns[bus_of(output)] = self.ports[output].arbiter.winner() + 1;
                self.forward(graph, routes, output);
            }
            losers.iter().for_each(|&output| self.ports[output].arbiter.cancel());
        }
    }

    /// Sends the flit that has won `output` across the switch, and its credit back.
    #[inline]
    fn forward(&mut self, graph: &Graph, routes: &Routes, output: LinkId) {
        let input = self.ports[output].arbiter.grant();
        let port = &mut self.ports[input as usize];
        let id: ChannelId = port.bidder;
        let channel = &mut self.channels[id as usize];
        (port.output_turn, port.channel_turn) = (output as u32 + 1, id + 1);
        port.note_departure(self.cycle);
        self.wheel.slot(self.cycle + port.latency + CREDIT_DELAY).credits.push(id);
        channel.flits -= 1;
        channel.flits_to_send -= 1;
        let (packet, won, flits_left) = (channel.queue.front, channel.output, channel.flits_to_send);
        if channel.flits == 0 || flits_left == 0 {
            port.ready &= !(1 << (id - port.first_channel));
        }
        if flits_left == 0 {
            channel.output = NONE;
            if channel.queue.pop(&mut self.packets) {
                self.route(graph, routes, id, self.cycle + 1);
            }
        }
        self.transmit(won, packet, flits_left, self.cycle + self.pipeline.traversal);
    }
}
