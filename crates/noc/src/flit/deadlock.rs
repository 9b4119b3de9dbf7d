//! Finds packets that will never move again, even while other traffic flows.

use super::Routers;
use super::state::{NONE, bits};
use crate::dependencies::cycle_in;
use crate::graph::{Graph, LinkId};

impl Routers {
    /// The links of a cycle of packets that each wait for the next.
    pub(crate) fn deadlock(&self, graph: &Graph) -> Option<Vec<LinkId>> {
        let mut waits = self.waits(graph);
        // Whoever waits for a channel that is not stuck will move in the end.
        let mut waiters = vec![Vec::new(); waits.len()];
        for (channel, blockers) in waits.iter().enumerate() {
            blockers.iter().for_each(|&blocker| waiters[blocker].push(channel));
        }
        let mut moving: Vec<_> = (0..waits.len()).filter(|&channel| waits[channel].is_empty()).collect();
        while let Some(channel) = moving.pop() {
            for waiter in std::mem::take(&mut waiters[channel]) {
                waits[waiter].clear();
                moving.push(waiter);
            }
        }
        // Those without an output wait on its owner, which stands in the same router.
        let cycle = cycle_in(&waits)?.into_iter().map(|id| &self.channels[id]);
        Some(
            cycle
                .filter(|channel| channel.output != NONE)
                .map(|channel| channel.next_link as LinkId)
                .collect(),
        )
    }

    /// For each channel, those of which one must move before it can. Empty if nothing holds it up.
    fn waits(&self, graph: &Graph) -> Vec<Vec<usize>> {
        let mut owners = vec![None; self.channels.len()];
        for (id, channel) in self.channels.iter().enumerate().filter(|(_, channel)| channel.output != NONE) {
            owners[channel.output as usize] = Some(id);
        }
        let blockers = |channel: &super::Channel| {
            if channel.flits == 0 {
                return None;
            }
            let (link, output) = (channel.next_link as usize, channel.output as usize);
            if channel.output != NONE {
                return (self.channels[output].flits == graph.links[link].buffer_flits).then(|| vec![output]);
            }
            bits(channel.candidates)
                .map(|bit| owners[(self.ports[link].first_channel + bit) as usize])
                .collect()
        };
        self.channels.iter().map(|channel| blockers(channel).unwrap_or_default()).collect()
    }
}
