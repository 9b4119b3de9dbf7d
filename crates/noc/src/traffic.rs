//! A network on its own, under synthetic traffic.

use ergscope_engine::{Clock, Layout, Random, Snapshot, Time, Value};

use crate::message::{Class, Delivered, Message, Sent};
use crate::network::Network;

/// A run ends early, as saturated, when this many packets are waiting.
const MAX_BACKLOG: u64 = 2_000_000;
/// The least time that the last measured packets get to arrive.
const DRAIN_CYCLES: u64 = 5000;
/// A network is saturated if it delivers less than this share of what is offered, and latency has tripled.
const KEEPING_UP: f64 = 0.99;

/// How many destinations of each endpoint have their zero-load latency worked out.
const SURVEYED: f64 = 256.0;

/// Who sends to whom.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// To any endpoint, the sender included.
    Uniform,
    /// From (x, y) to (y, x), with the endpoints laid out row by row in a square.
    Transpose,
    /// From endpoint i of n to endpoint n - 1 - i, which inverts each bit if n is a power of two.
    BitComplement,
    /// A share of the packets to one endpoint, and the rest to any.
    HotSpot {
        /// The hot endpoint.
        endpoint: usize,
        /// Its share, from 0 to 1.
        share: f64,
    },
}

/// Packets that each endpoint creates at random.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Traffic {
    /// Their destinations.
    pub pattern: Pattern,
    /// Their length.
    pub packet_flits: u16,
    /// Flits for each endpoint and cycle.
    pub rate: f64,
    /// Cycles before the measurement.
    pub warmup: u64,
    /// Cycles in which the measured packets are created.
    pub cycles: u64,
    /// The seed of the random choices.
    pub seed: u64,
}

/// How a network fared.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Measurement {
    /// Measured packets that arrived.
    pub packets: u64,
    /// Their mean cycles from creation to the last flit's arrival, if there were any.
    pub latency: Option<f64>,
    /// What that would be in an empty network. Beyond 256 endpoints it comes from a sample of pairs.
    pub zero_load_latency: f64,
    /// Flits that arrived during the measurement, for each endpoint and cycle.
    pub accepted_rate: f64,
    /// Whether queues grew without end, so that the latency depends on the length of the run.
    pub saturated: bool,
    /// Pairs of endpoints that were left out, because the pattern joins them and no route does.
    pub pairs_without_route: usize,
    /// The network's statistics during the measurement, by name.
    pub statistics: Vec<(String, Value)>,
}

/// Why traffic could not be measured.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TrafficError(String);

#[derive(Default)]
struct Tally {
    in_flight: u64,
    created: u64,
    arrived: u64,
    latency_sum: u128,
    /// Packets, measured or not, that arrived during the measurement.
    accepted: u64,
}

struct Experiment<'a> {
    traffic: &'a Traffic,
    network: Network,
    clock: Clock,
    random: Random,
    window: std::ops::Range<u64>,
    tally: Tally,
}

impl Traffic {
    /// Runs this traffic through a network that has carried nothing yet.
    pub fn measure(&self, network: Network) -> Result<Measurement, TrafficError> {
        self.check(network.graph.endpoints)?;
        let (zero_load_latency, longest, pairs_without_route) = self.survey(&network)?;
        let (clock, window) = (network.clock(), self.warmup..self.warmup.saturating_add(self.cycles));
        let deadline = window.end.saturating_add(DRAIN_CYCLES + 4 * longest);
        if clock.time(deadline) == Time::NEVER {
            return Err(TrafficError(format!(
                "{} cycles last over five hours at this frequency",
                window.end
            )));
        }
        let random = Random::new(self.seed);
        let mut run = Experiment { traffic: self, network, clock, random, window, tally: Tally::default() };
        run.run(0..run.window.start, |_| true)?;
        let before = run.snapshot(run.window.start);
        run.window.end = run.run(run.window.clone(), |_| true)?;
        let counted = run.snapshot(run.window.end).since(&before);
        run.run(run.window.end..deadline, |tally| tally.arrived < tally.created)?;

        let Experiment { tally, network, window, .. } = run;
        let layout = Layout::of(|recorder| network.record(recorder, "noc", "", Time::ZERO));
        let names = layout.definitions().map(|definition| definition.name.to_owned());
        let latency = tally.latency_sum as f64 / tally.arrived.max(1) as f64;
        let slots = (window.end - window.start).max(1) as f64 * network.graph.endpoints as f64;
        let falls_behind = (tally.accepted as f64) < KEEPING_UP * tally.created as f64;
        Ok(Measurement {
            packets: tally.arrived,
            latency: (tally.arrived > 0).then_some(latency),
            zero_load_latency,
            accepted_rate: tally.accepted as f64 * f64::from(self.packet_flits) / slots,
            saturated: tally.in_flight > MAX_BACKLOG
                || tally.arrived < tally.created
                || falls_behind && latency > 3.0 * zero_load_latency,
            pairs_without_route,
            statistics: names.zip(layout.values(&counted)).collect(),
        })
    }

    fn check(&self, endpoints: usize) -> Result<(), TrafficError> {
        let cause = match self.pattern {
            _ if !(0.0..=1.0).contains(&self.rate) => {
                format!("a rate is from 0 to 1 flit a cycle, not {}", self.rate)
            }
            _ if self.packet_flits == 0 => "a packet has at least one flit".into(),
            Pattern::Transpose if endpoints.isqrt().pow(2) != endpoints => {
                format!("transpose traffic needs a square number of endpoints, not {endpoints}")
            }
            Pattern::HotSpot { endpoint, .. } if endpoint >= endpoints => {
                format!("the hot spot must be an endpoint from 0 to {}, not {endpoint}", endpoints - 1)
            }
            Pattern::HotSpot { share, .. } if !(0.0..=1.0).contains(&share) => {
                format!("the hot spot's share is from 0 to 1, not {share}")
            }
            _ => return Ok(()),
        };
        Err(TrafficError(cause))
    }

    /// The mean and the longest zero-load latency of the pattern, and its pairs that have no route.
    fn survey(&self, network: &Network) -> Result<(f64, u64, usize), TrafficError> {
        let (endpoints, bytes) = (network.graph.endpoints, self.packet_bytes(network));
        let (mut sum, mut weights, mut longest, mut unrouted) = (0.0, 0.0, 0, 0);
        let mut random = Random::new(0);
        for (from, to) in (0..endpoints).flat_map(|from| (0..endpoints).map(move |to| (from, to))) {
            let weight = self.pattern.probability(from, to, endpoints);
            let chance = (weight * SURVEYED).min(1.0);
            if weight == 0.0 || !network.has_route(from, to) {
                unrouted += usize::from(weight > 0.0 && from != to);
            } else if weights == 0.0 || random.chance(chance) {
                let cycles = network.clock().cycle_at(network.zero_load_latency(from, to, bytes));
                sum += weight / chance * cycles as f64;
                weights += weight / chance;
                longest = longest.max(cycles);
            }
        }
        if weights == 0.0 {
            return Err(TrafficError("no two endpoints that this traffic joins have a route".into()));
        }
        Ok((sum / weights, longest, unrouted))
    }

    fn packet_bytes(&self, network: &Network) -> u32 {
        u32::from(self.packet_flits) * network.flit_bytes()
    }
}

impl Pattern {
    /// The one endpoint to which `from` sends, if the pattern is a permutation.
    fn partner(self, from: usize, endpoints: usize) -> Option<usize> {
        match self {
            Pattern::Transpose => {
                Some(from % endpoints.isqrt() * endpoints.isqrt() + from / endpoints.isqrt())
            }
            Pattern::BitComplement => Some(endpoints - 1 - from),
            Pattern::Uniform | Pattern::HotSpot { .. } => None,
        }
    }

    fn destination(self, from: usize, endpoints: usize, random: &mut Random) -> usize {
        match self {
            Pattern::HotSpot { endpoint, share } if random.chance(share) => endpoint,
            _ => self.partner(from, endpoints).unwrap_or_else(|| random.below(endpoints as u64) as usize),
        }
    }

    fn probability(self, from: usize, to: usize, endpoints: usize) -> f64 {
        let uniform = 1.0 / endpoints as f64;
        match self {
            Pattern::HotSpot { endpoint, share } => {
                (1.0 - share) * uniform + share * f64::from(to == endpoint)
            }
            _ => self.partner(from, endpoints).map_or(uniform, |partner| f64::from(partner == to)),
        }
    }
}

impl Experiment<'_> {
    /// Simulates `cycles` while `wanted` holds and the backlog is bearable. Returns the first cycle left out.
    fn run(&mut self, cycles: std::ops::Range<u64>, wanted: fn(&Tally) -> bool) -> Result<u64, TrafficError> {
        let mut cycle = cycles.start;
        while cycle < cycles.end && wanted(&self.tally) && self.tally.in_flight <= MAX_BACKLOG {
            self.network.advance(self.clock.time(cycle));
            while let Some(delivered) = self.network.pop_delivered() {
                self.count(delivered);
            }
            self.create_packets(cycle);
            cycle += 1;
        }
        self.network.deadlock().map_or(Ok(cycle), |report| Err(TrafficError(report)))
    }

    fn create_packets(&mut self, cycle: u64) {
        let (endpoints, bytes) = (self.network.graph.endpoints, self.traffic.packet_bytes(&self.network));
        let probability = self.traffic.rate / f64::from(self.traffic.packet_flits);
        for from in 0..endpoints {
            if !self.random.chance(probability) {
                continue;
            }
            let to = self.traffic.pattern.destination(from, endpoints, &mut self.random);
            if !self.network.has_route(from, to) {
                continue;
            }
            self.tally.in_flight += 1;
            self.tally.created += u64::from(self.window.contains(&cycle));
            let message = Message { from, to, bytes, class: Class::Request, token: cycle };
            if let Sent::At(at) = self.network.send(message, self.clock.time(cycle)) {
                self.count(Delivered { token: cycle, at });
            }
        }
    }

    fn count(&mut self, Delivered { token: created, at }: Delivered) {
        let (tally, arrived) = (&mut self.tally, self.clock.cycle_at(at));
        tally.in_flight -= 1;
        tally.accepted += u64::from(self.window.contains(&arrived));
        if self.window.contains(&created) {
            tally.arrived += 1;
            tally.latency_sum += u128::from(arrived - created);
        }
    }

    fn snapshot(&self, cycle: u64) -> Snapshot {
        Snapshot::take(|recorder| self.network.record(recorder, "noc", "", self.clock.time(cycle)))
    }
}
