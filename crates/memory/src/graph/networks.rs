//! Puts edges on their networks, and divides each cache's total latency among the parts of the way.

use std::collections::BTreeMap;

use ergscope_engine::{ConfigError, Time};
use ergscope_noc::{Network, Topology};

use super::tables::Table;
use super::{Crossing, Edge, Graph, Node, NodeId, Spec};
use crate::Config;

/// The size of a message without data, and of the header of one with.
pub(crate) const CONTROL_BYTES: u32 = 8;

/// One network, and its name among the statistics.
#[derive(Debug)]
pub(crate) struct NamedNetwork {
    pub(crate) name: String,
    pub(crate) network: Network,
}

pub(super) fn connect(graph: &mut Graph, config: &Config, tables: &[&Table]) -> Result<(), ConfigError> {
    for (name, settings) in &config.networks {
        let key = format!("networks.{name}");
        let lowers: Vec<NodeId> =
            (0..tables.len()).filter(|&node| tables[node].network() == Some(name)).collect();
        if lowers.is_empty() {
            graph.warnings.push(format!("mem.{key}: no `network` setting names this, so it has no effect"));
            continue;
        }
        // A file that names endpoints describes one network. Any other describes each complex's own.
        let names_endpoints = settings.topology == Topology::Custom
            || !settings.placement.is_empty()
            || !settings.routes.is_empty();
        let islands = if names_endpoints { vec![lowers] } else { islands(&graph.nodes, &lowers) };
        for (island, lowers) in islands.iter().enumerate() {
            let endpoints = endpoints(&graph.nodes, lowers);
            let mut labels: Vec<String> = endpoints.iter().map(|&node| graph.nodes[node].label()).collect();
            labels.extend(idle_endpoints(config, settings, &graph.nodes).cloned());
            let network = Network::new(settings, &labels).map_err(|error| error.within(&key))?;
            attach(graph, &network, lowers, &endpoints, tables)?;
            graph.warnings.extend(network.warnings().iter().map(|warning| format!("mem.{key}: {warning}")));
            let name = if islands.len() > 1 { format!("{name}.group{island}") } else { name.clone() };
            graph.networks.push(NamedNetwork { name, network });
        }
    }
    Ok(())
}

/// The caches and memories that a network's links name, but that no client reaches.
fn idle_endpoints<'a>(
    config: &'a Config,
    settings: &'a ergscope_noc::Config,
    nodes: &'a [Node],
) -> impl Iterator<Item = &'a String> {
    config.caches.keys().chain(config.memories.keys()).filter(|&name| {
        settings.links.iter().any(|link| link.from == *name || link.to == *name)
            && nodes.iter().all(|node| node.name != *name)
    })
}

/// Divides `lowers` into groups between which no message passes.
fn islands(nodes: &[Node], lowers: &[NodeId]) -> Vec<Vec<NodeId>> {
    let mut leaders: Vec<NodeId> = (0..nodes.len()).collect();
    let leader = |leaders: &mut Vec<NodeId>, mut node: NodeId| {
        while leaders[node] != node {
            leaders[node] = leaders[leaders[node]];
            node = leaders[node];
        }
        node
    };
    for &lower in lowers {
        for &other in nodes[lower].uppers.iter().chain([&nodes[lower].banks.start]) {
            let (a, b) = (leader(&mut leaders, lower), leader(&mut leaders, other));
            leaders[a.max(b)] = a.min(b);
        }
    }
    let mut islands: BTreeMap<NodeId, Vec<NodeId>> = BTreeMap::new();
    lowers.iter().for_each(|&lower| islands.entry(leader(&mut leaders, lower)).or_default().push(lower));
    islands.into_values().collect()
}

/// The nodes on a network, those of each name spread evenly among the others, as on a tiled chip.
fn endpoints(nodes: &[Node], lowers: &[NodeId]) -> Vec<NodeId> {
    let mut all: Vec<NodeId> =
        lowers.iter().flat_map(|&lower| &nodes[lower].uppers).chain(lowers).copied().collect();
    all.sort_unstable();
    all.dedup();
    let mut by_name: BTreeMap<&str, Vec<NodeId>> = BTreeMap::new();
    all.iter().for_each(|&node| by_name.entry(&nodes[node].name).or_default().push(node));
    let mut places: Vec<(usize, NodeId)> = Vec::new();
    for alike in by_name.values() {
        places.extend(alike.iter().enumerate().map(|(rank, &node)| (rank * all.len() / alike.len(), node)));
    }
    places.sort_by_key(|&(place, _)| place);
    places.into_iter().map(|(_, node)| node).collect()
}

fn attach(
    graph: &mut Graph,
    network: &Network,
    lowers: &[NodeId],
    endpoints: &[NodeId],
    tables: &[&Table],
) -> Result<(), ConfigError> {
    let place: BTreeMap<NodeId, usize> =
        endpoints.iter().enumerate().map(|(place, &node)| (node, place)).collect();
    for &upper in endpoints {
        for index in 0..graph.nodes[upper].lowers.len() {
            let lower = graph.nodes[upper].lowers[index].to;
            if lowers.binary_search(&lower).is_err() {
                continue;
            }
            for (from, to) in [(upper, lower), (lower, upper)] {
                if !network.has_route(place[&from], place[&to]) {
                    let (from, to) = (graph.nodes[from].label(), graph.nodes[to].label());
                    return Err(
                        tables[lower].error("network", format!("there is no route from {from} to {to}"))
                    );
                }
            }
            let network = graph.networks.len() as u32;
            let crossing = Crossing { network, upper: place[&upper] as u32, lower: place[&lower] as u32 };
            graph.nodes[upper].lowers[index].crossing = Some(crossing);
        }
    }
    Ok(())
}

/// A cache's latency covers the levels above it and the mean round trip to its banks. The rest is its own,
/// or all of it if latencies are `additive`.
pub(super) fn divide_latencies(graph: &mut Graph, tables: &[&Table], additive: bool) {
    let totals: Vec<Time> = (graph.nodes.iter().zip(&graph.specs))
        .map(|(node, spec)| match spec {
            Spec::Cache(cache) => node.clock.time(cache.latency.into()),
            Spec::Memory(memory) => Time::from_nanos_f64(memory.controller_ns),
        })
        .collect();
    let trips = mean_round_trips(graph);
    graph.first_levels.iter().for_each(|&cache| graph.nodes[cache].lookup = totals[cache]);
    for upper in 0..graph.nodes.len() {
        for index in 0..graph.nodes[upper].lowers.len() {
            let to = graph.nodes[upper].lowers[index].to;
            if !additive && graph.nodes[upper].is_devices && !graph.nodes[to].is_devices {
                // The stated latency is what the cores see. A device pays it on top of its own caches'.
                graph.nodes[upper].lowers[index].lookup = totals[to] - trips[graph.nodes[to].banks.start];
                continue;
            }
            let lower = &mut graph.nodes[to];
            let spent = if additive || lower.is_memory() {
                Time::ZERO
            } else {
                totals[upper] + trips[lower.banks.start]
            };
            if spent > totals[to] {
                let (least, above) = (lower.clock.next_cycle(spent), tables[upper].name);
                let cause =
                    format!("a hit takes {least} cycles, because {above} and the way here take that long");
                graph.warnings.push(format!("mem.{}", tables[to].error("latency", cause)));
            }
            lower.lookup = lower.lookup.max(totals[to] - spent).max(lower.clock.period());
            graph.nodes[upper].lowers[index].lookup = totals[to] - spent;
        }
    }
}

/// For the first bank of each cache, the mean time of a request to it and its reply, in an empty network.
fn mean_round_trips(graph: &Graph) -> Vec<Time> {
    let mut sums = vec![(0u128, 0); graph.nodes.len()];
    for (node, spec) in graph.nodes.iter().zip(&graph.specs) {
        let Spec::Cache(cache) = spec else { continue };
        for &Edge { to, crossing, .. } in &node.lowers {
            let Some(Crossing { network, upper, lower }) = crossing else { continue };
            let (network, upper, lower) =
                (&graph.networks[network as usize].network, upper as usize, lower as usize);
            let trip = network.zero_load_latency(upper, lower, CONTROL_BYTES)
                + network.zero_load_latency(lower, upper, CONTROL_BYTES + cache.block_size.0 as u32);
            let (sum, count) = &mut sums[graph.nodes[to].banks.start];
            (*sum, *count) = (*sum + u128::from(trip.0), *count + 1);
        }
    }
    sums.into_iter().map(|(sum, count)| Time((sum / count.max(1)) as u64)).collect()
}
