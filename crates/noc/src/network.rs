//! One interface to all models.

use std::collections::VecDeque;

use ergscope_engine::{Clock, ConfigError, Group, Recorder, Time};

use crate::config::{Config, Model};
use crate::counters::{EndpointCounters, LinkCounters, NetworkCounters, SwitchCounters};
use crate::flit::{Landed, Routers};
use crate::graph::{Graph, LinkId};
use crate::message::{Class, Delivered, Message, Sent, Stored};
use crate::reservation::{self, Reservations};
use crate::routes::Routes;
use crate::store_and_forward::Buffers;
use crate::{dependencies, graphviz};

#[derive(Clone, Debug)]
enum Transport {
    Reservation(Reservations),
    Flit(Box<Routers>),
    StoreAndForward(Box<Buffers>),
}

/// Endpoints, and the switches and links between them.
#[derive(Clone, Debug)]
pub struct Network {
    config: Config,
    clock: Clock,
    pub(crate) graph: Graph,
    routes: Routes,
    warnings: Vec<String>,
    transport: Transport,
    next_event: Time,
    delivered: VecDeque<Delivered>,
    endpoints: Vec<EndpointCounters>,
    flits: u64,
}

impl Network {
    /// A network between the endpoints of these names.
    pub fn new(config: &Config, endpoints: &[String]) -> Result<Network, ConfigError> {
        config.validate()?;
        let graph = Graph::new(config, endpoints)?;
        let routes = Routes::new(config, &graph)?;
        let unused = |key| format!("{key} has no effect on this network's topology and model");
        let mut warnings: Vec<_> = config.unused_settings().map(unused).collect();
        if let Some(cycle) = dependencies::find_cycle(&graph, &routes) {
            let cycle = dependencies::describe(&graph, &cycle);
            warnings.push(format!("the routes can deadlock: packets may wait for each other round {cycle}"));
        }
        let transport = match config.model {
            Model::Reservation => Transport::Reservation(Reservations::new(config, &graph)),
            Model::Flit => Transport::Flit(Box::new(Routers::new(config, &graph))),
            Model::StoreAndForward => Transport::StoreAndForward(Box::new(Buffers::new(config, &graph))),
        };
        Ok(Network {
            config: config.clone(),
            clock: Clock::from_mhz(config.frequency_mhz),
            graph,
            routes,
            warnings,
            transport,
            next_event: Time::NEVER,
            delivered: VecDeque::new(),
            endpoints: vec![EndpointCounters::default(); endpoints.len()],
            flits: 0,
        })
    }

    /// Whether messages can go from one endpoint to another. One for the sender itself turns round at a switch.
    pub fn has_route(&self, from: usize, to: usize) -> bool {
        self.graph.is_endpoint(from.max(to)) && self.routes.step(from, to).exists()
    }

    /// Sends a message at `now`, which may lie ahead of the last advance.
    ///
    /// # Panics
    /// If the message has no route: ask [`Network::has_route`] when the machine is built.
    pub fn send(&mut self, message: Message, now: Time) -> Sent {
        let (cycle, flits) = (self.clock.next_cycle(now), self.config.flits(message.bytes));
        let sender = &mut self.endpoints[message.from];
        sender.sent += 1;
        sender.sent_bytes += u64::from(message.bytes);
        self.flits += u64::from(flits);
        match &mut self.transport {
            Transport::Reservation(model) => {
                let arrived = model.send(&self.routes, &message, flits.into(), cycle);
                count_arrival(&mut self.endpoints, &Landed { message, sent: cycle, arrived });
                Sent::At(self.clock.time(arrived))
            }
            Transport::Flit(model) => {
                model.send(&self.routes, message, flits, cycle);
                self.next_event = self.clock.time(model.next_event());
                Sent::Pending
            }
            Transport::StoreAndForward(model) => {
                model.send(&self.graph, &self.routes, message, cycle);
                self.next_event = self.clock.time(model.next_event());
                Sent::Pending
            }
        }
    }

    /// Whether a message that has a route would fit its sender's buffer. Only the store-and-forward model has one,
    /// and a message that does not fit waits in front of it.
    pub fn has_room(&self, message: &Message) -> bool {
        self.buffers().is_none_or(|model| model.has_room(&self.graph, &self.routes, message))
    }

    /// Where each message is, in the store-and-forward model.
    pub fn stored(&self) -> impl Iterator<Item = Stored<'_>> {
        self.buffers().into_iter().flat_map(|model| model.stored(&self.graph))
    }

    fn buffers(&self) -> Option<&Buffers> {
        if let Transport::StoreAndForward(model) = &self.transport { Some(model) } else { None }
    }

    /// When to call [`Network::advance`] next. It is [`Time::NEVER`] once all that remains is deadlocked.
    #[inline]
    pub fn next_event(&self) -> Time {
        self.next_event
    }

    /// Does all that is due at or before `now`.
    #[inline]
    pub fn advance(&mut self, now: Time) {
        if self.next_event <= now {
            self.run_routers(now);
        }
    }

    fn run_routers(&mut self, now: Time) {
        let end = self.clock.cycle_at(now) + 1;
        let (next, landed) = match &mut self.transport {
            Transport::Reservation(_) => return,
            Transport::Flit(model) => {
                model.run_before(&self.graph, &self.routes, end);
                (model.next_event(), &mut model.landed)
            }
            Transport::StoreAndForward(model) => {
                model.run_before(&self.graph, &self.routes, end);
                (model.next_event(), &mut model.landed)
            }
        };
        self.next_event = self.clock.time(next);
        for landed in landed.drain(..) {
            count_arrival(&mut self.endpoints, &landed);
            self.delivered
                .push_back(Delivered { token: landed.message.token, at: self.clock.time(landed.arrived) });
        }
    }

    /// The next pending message that has arrived.
    #[inline]
    pub fn pop_delivered(&mut self) -> Option<Delivered> {
        self.delivered.pop_front()
    }

    /// The time that a message takes through an empty network, if buffers are deep enough not to stall it.
    pub fn zero_load_latency(&self, from: usize, to: usize, bytes: u32) -> Time {
        if let Some(model) = self.buffers().filter(|_| self.has_route(from, to)) {
            let message = Message { from, to, bytes, class: Class::Request, token: 0 };
            return self.clock.time(model.zero_load_cycles(&self.graph, &self.routes, message));
        }
        self.clock.time(reservation::zero_load_cycles(
            &self.config,
            self.routes.path(&self.graph, from, to),
            bytes,
        ))
    }

    /// Who waits on whom, if messages are stuck for good.
    pub fn deadlock(&self) -> Option<String> {
        if let Some(model) = self.buffers() {
            let ends = |link: LinkId| [self.graph.links[link].from, self.graph.links[link].to];
            let name = |link| ends(link).map(|node| self.graph.name(node)).join(" -> ");
            let links: Vec<String> = model.deadlock()?.into_iter().map(name).collect();
            return Some(format!("the network is deadlocked: messages are stuck at {}", links.join(", ")));
        }
        let Transport::Flit(model) = &self.transport else { return None };
        let cycle = dependencies::describe(&self.graph, &model.deadlock(&self.graph)?);
        Some(format!("the network is deadlocked: packets wait for each other round {cycle}"))
    }

    /// What is doubtful about the configuration.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The topology in Graphviz's language.
    pub fn graphviz(&self) -> String {
        graphviz::draw(&self.graph)
    }

    /// Records totals under `component`, and each `endpoint`, `switch` and `link` below it. The names of units
    /// start with `prefix`, which tells several networks apart.
    pub fn record(&self, recorder: &mut Recorder, component: &str, prefix: &str, now: Time) {
        let graph = &self.graph;
        let own_unit = prefix.trim_end_matches('.');
        recorder.record(Group::new(component).unit(own_unit), &self.totals());
        // A dot would start another level of a statistic's name.
        let name = |node| graph.name(node).replace('.', "_");
        let unit = |recorder: &Recorder, count: usize, name: &dyn Fn() -> String| {
            let is_itemized = count <= self.config.itemize_up_to as usize;
            recorder.name(|| if is_itemized { format!("{prefix}{}", name()) } else { own_unit.to_owned() })
        };
        let [endpoint, switch, link] =
            ["endpoint", "switch", "link"].map(|kind| recorder.name(|| format!("{component}.{kind}")));
        for (id, counters) in self.endpoints.iter().enumerate() {
            let unit = unit(recorder, graph.endpoints, &|| name(id));
            recorder.record(Group::new(&endpoint).unit(&unit), counters);
        }
        let cycle = self.clock.cycle_at(now);
        for (id, node) in graph.nodes.iter().enumerate().skip(graph.endpoints) {
            let flits = node.outputs.iter().map(|&output| self.link_counters(output, cycle).flits).sum();
            let unit = unit(recorder, graph.nodes.len() - graph.endpoints, &|| name(id));
            recorder.record(Group::new(&switch).unit(&unit), &SwitchCounters { flits });
            self.buffers().inspect(|model| model.record_lanes(recorder, Group::new(&switch).unit(&unit), id));
        }
        for (id, ends) in graph.links.iter().enumerate() {
            let unit =
                unit(recorder, graph.links.len(), &|| format!("{}_to_{}", name(ends.from), name(ends.to)));
            recorder.record(Group::new(&link).unit(&unit), &self.link_counters(id, cycle));
            self.buffers()
                .inspect(|model| model.record_link(recorder, Group::new(&link).unit(&unit), id, cycle));
        }
    }

    pub(crate) fn clock(&self) -> Clock {
        self.clock
    }

    pub(crate) fn flit_bytes(&self) -> u32 {
        self.config.flit_bytes
    }

    fn totals(&self) -> NetworkCounters {
        let sum = |field: fn(&EndpointCounters) -> u64| {
            self.endpoints.iter().map(field).fold(0, u64::saturating_add)
        };
        NetworkCounters {
            messages: sum(|endpoint| endpoint.sent),
            delivered: sum(|endpoint| endpoint.received),
            bytes: sum(|endpoint| endpoint.sent_bytes),
            flits: self.flits,
            transit_cycles: sum(|endpoint| endpoint.transit_cycles),
        }
    }

    fn link_counters(&self, link: LinkId, cycles: u64) -> LinkCounters {
        let counters = match &self.transport {
            Transport::Reservation(model) => model.link_counters(&self.graph, link),
            Transport::Flit(model) => model.link_counters(link, cycles),
            Transport::StoreAndForward(model) => model.link_counters(link, cycles),
        };
        LinkCounters { cycles, ..counters }
    }
}

#[inline]
fn count_arrival(endpoints: &mut [EndpointCounters], landed: &Landed) {
    let receiver = &mut endpoints[landed.message.to];
    receiver.received += 1;
    receiver.received_bytes += u64::from(landed.message.bytes);
    receiver.transit_cycles = receiver.transit_cycles.saturating_add(landed.arrived - landed.sent);
}
