//! The fast model: a message books every link of its route when it is sent, so it needs no events.
//!
//! It leaves out back-pressure: a message that waits takes up no buffer that others need.

use ergscope_engine::Random;

use crate::calendar::Calendar;
use crate::config::Config;
use crate::counters::LinkCounters;
use crate::graph::{Graph, Link, LinkId};
use crate::message::Message;
use crate::routes::Routes;

#[derive(Clone, Debug)]
pub(crate) struct Reservations {
    flit_bytes: u32,
    router_latency: u64,
    links: Vec<(Calendar, LinkCounters)>,
    /// For each node, a calendar for each of its lanes if it is a bus.
    buses: Vec<Vec<Calendar>>,
    random: Random,
}

/// The cycles for which a message of `flits` flits holds a link.
#[inline]
fn hold(link: &Link, flit_bytes: u32, bytes: u32, flits: u64) -> u64 {
    if link.bytes_per_cycle == flit_bytes {
        flits
    } else {
        bytes.div_ceil(link.bytes_per_cycle).max(1).into()
    }
}

/// The cycles that a message takes along `path` when nothing is in its way.
pub(crate) fn zero_load_cycles<'a>(config: &Config, path: impl Iterator<Item = &'a Link>, bytes: u32) -> u64 {
    let (mut head, mut longest_hold) = (0, 0);
    for link in path {
        head += u64::from(link.latency + config.router_latency);
        longest_hold = hold(link, config.flit_bytes, bytes, config.flits(bytes).into()).max(longest_hold);
    }
    (head + longest_hold).saturating_sub(config.router_latency.into())
}

impl Reservations {
    pub(crate) fn new(config: &Config, graph: &Graph) -> Reservations {
        let lanes = |count: Option<u32>| vec![Calendar::default(); count.unwrap_or(0) as usize];
        Reservations {
            flit_bytes: config.flit_bytes,
            router_latency: config.router_latency.into(),
            links: vec![Default::default(); graph.links.len()],
            buses: graph.nodes.iter().map(|node| lanes(node.bus_lanes)).collect(),
            random: Random::new(0),
        }
    }

    /// Books a message's route, and returns the cycle in which it has arrived whole.
    #[inline]
    pub(crate) fn send(
        &mut self,
        graph: &Graph,
        routes: &Routes,
        message: &Message,
        flits: u64,
        cycle: u64,
    ) -> u64 {
        // When the message's first flit could take the next link, and when its last could have.
        let (mut head, mut tail) = (cycle, cycle);
        let mut at = message.from;
        let mut came_by: Option<LinkId> = None;
        loop {
            let id = routes.step(at, message.to).pick(&mut self.random);
            let link = &graph.links[id];
            let hold = hold(link, self.flit_bytes, message.bytes, flits);
            let granted = self.cross_bus(at, head, hold);
            let (calendar, counters) = &mut self.links[id];
            let start = calendar.first_gap(granted, hold);
            calendar.book(start, hold);
            counters.flits += flits;
            counters.busy_cycles += hold;
            if let Some(input) = came_by {
                let buffered = &mut self.links[input].1.buffered;
                *buffered = buffered.saturating_add(flits.saturating_mul(self.router_latency + start - head));
            }
            tail = tail.max(start + hold) + u64::from(link.latency);
            if link.to == message.to {
                return tail;
            }
            (head, tail) =
                (start + u64::from(link.latency) + self.router_latency, tail + self.router_latency);
            (at, came_by) = (link.to, Some(id));
        }
    }

    /// When a message may cross `node`. On a bus it takes the lane that is free first.
    #[inline]
    fn cross_bus(&mut self, node: usize, from: u64, hold: u64) -> u64 {
        let Some(lane) = self.buses[node].iter_mut().min_by_key(|lane| lane.first_gap(from, hold)) else {
            return from;
        };
        let start = lane.first_gap(from, hold);
        lane.book(start, hold);
        start
    }

    pub(crate) fn link_counters(&self, link: LinkId) -> LinkCounters {
        self.links[link].1
    }
}
