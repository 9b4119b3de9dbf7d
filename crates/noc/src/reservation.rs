//! The fast model: a message books every link of its route when it is sent, so it needs no events.
//!
//! It leaves out back-pressure: a message that waits takes up no buffer that others need.

use ergscope_engine::Random;

use crate::calendar::Calendar;
use crate::config::Config;
use crate::counters::LinkCounters;
use crate::graph::{Graph, Link, LinkId, NodeId};
use crate::message::Message;
use crate::routes::Routes;

const NO_LINK: LinkId = LinkId::MAX;

/// All that a hop needs to know of a link, in one place.
#[derive(Clone, Debug)]
struct Hop {
    calendar: Calendar,
    to: NodeId,
    latency: u64,
    bytes_per_cycle: u32,
    /// Whether it is a flit wide and leaves no bus.
    plain: bool,
    flits: u64,
    /// Cycles for which it was busy beyond one for each flit.
    extra_cycles: u64,
    /// Flit-cycles that messages waited at its far end.
    waited: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Reservations {
    router_latency: u64,
    hops: Vec<Hop>,
    /// For each node, a calendar for each of its lanes if it is a bus.
    buses: Vec<Vec<Calendar>>,
    random: Random,
}

/// The cycles for which a message holds a link.
fn hold(bytes: u32, bytes_per_cycle: u32) -> u64 {
    bytes.div_ceil(bytes_per_cycle).max(1).into()
}

/// The cycles that a message takes along `path` when nothing is in its way.
pub(crate) fn zero_load_cycles<'a>(config: &Config, path: impl Iterator<Item = &'a Link>, bytes: u32) -> u64 {
    let (mut head, mut narrowest) = (0, config.flit_bytes);
    for link in path {
        head += u64::from(link.latency + config.router_latency);
        narrowest = narrowest.min(link.bytes_per_cycle);
    }
    (head + hold(bytes, narrowest)).saturating_sub(config.router_latency.into())
}

impl Reservations {
    pub(crate) fn new(config: &Config, graph: &Graph) -> Reservations {
        let hop = |link: &Link| Hop {
            calendar: Calendar::default(),
            to: link.to,
            latency: link.latency.into(),
            bytes_per_cycle: link.bytes_per_cycle,
            plain: link.bytes_per_cycle == config.flit_bytes && graph.nodes[link.from].bus_lanes.is_none(),
            flits: 0,
            extra_cycles: 0,
            waited: 0,
        };
        let lanes = |count: Option<u32>| vec![Calendar::default(); count.unwrap_or(0) as usize];
        Reservations {
            router_latency: config.router_latency.into(),
            hops: graph.links.iter().map(hop).collect(),
            buses: graph.nodes.iter().map(|node| lanes(node.bus_lanes)).collect(),
            random: Random::new(0),
        }
    }

    /// Books a message's route, and returns the cycle in which it has arrived whole.
    pub(crate) fn send(&mut self, routes: &Routes, message: &Message, flits: u64, cycle: u64) -> u64 {
        let (steps, hops) = (routes.towards(message.to), &mut self.hops[..]);
        // When the message's first flit could take the next link, and when its last could have.
        let (mut head, mut tail) = (cycle, cycle);
        let (mut at, mut came_by) = (message.from, NO_LINK);
        loop {
            let link = steps[at].pick(&mut self.random);
            let hop = &mut hops[link];
            let (granted, hold) = if hop.plain {
                (head, flits)
            } else {
                hop.prepare(&mut self.buses[at], message.bytes, flits, head)
            };
            let start = hop.calendar.take_first_gap(granted, hold);
            hop.flits += flits;
            let (to, latency) = (hop.to, hop.latency);
            if start > head && came_by != NO_LINK {
                let waited = &mut hops[came_by].waited;
                *waited = waited.saturating_add(flits.saturating_mul(start - head));
            }
            tail = tail.max(start + hold) + latency;
            if to == message.to {
                return tail;
            }
            (head, tail) = (start + latency + self.router_latency, tail + self.router_latency);
            (at, came_by) = (to, link);
        }
    }

    pub(crate) fn link_counters(&self, graph: &Graph, link: LinkId) -> LinkCounters {
        let Hop { to, flits, extra_cycles, waited, .. } = self.hops[link];
        let crossing = if graph.is_endpoint(to) { 0 } else { flits.saturating_mul(self.router_latency) };
        LinkCounters {
            cycles: 0,
            flits,
            busy_cycles: flits + extra_cycles,
            buffered: waited.saturating_add(crossing),
        }
    }
}

impl Hop {
    /// When a message may ask for a link that is not plain, and for how long. A bus gives it the lane that is
    /// free first.
    #[cold]
    fn prepare(&mut self, lanes: &mut [Calendar], bytes: u32, flits: u64, from: u64) -> (u64, u64) {
        let hold = hold(bytes, self.bytes_per_cycle);
        self.extra_cycles += hold - flits;
        let lane = lanes.iter_mut().min_by_key(|lane| lane.first_gap(from, hold));
        (lane.map_or(from, |lane| lane.take_first_gap(from, hold)), hold)
    }
}
