//! The graph as others see it: CPUID's list of caches, and a drawing.

use std::fmt::Write;

use super::{Graph, NamedNetwork, Node, NodeId, Spec};
use crate::{CacheDescription, CacheInstance, Client, Config, Serves};

/// The banks, at or below a core's first levels, that no other core uses.
pub(crate) fn private_caches(nodes: &[Node], first_levels: &[NodeId]) -> Vec<NodeId> {
    let (mut found, mut ahead) = (Vec::new(), first_levels.to_vec());
    while let Some(id) = ahead.pop() {
        if nodes[id].cores == 1 && !nodes[id].is_memory() && !found.contains(&id) {
            found.push(id);
            ahead.extend(nodes[id].lowers.iter().map(|edge| edge.to));
        }
    }
    found
}

impl Config {
    /// Every cache of the machine. Empty if [`Config::check`] fails.
    pub fn cache_instances(&self, clients: &[Client]) -> Vec<CacheInstance> {
        let Ok(graph) = Graph::new(self, clients) else { return Vec::new() };
        let mut owners = vec![None; graph.nodes.len()];
        for (core, first_levels) in graph.first_levels.chunks(2).enumerate() {
            private_caches(&graph.nodes, first_levels).into_iter().for_each(|id| owners[id] = Some(core));
        }
        let describe = |(id, node): (NodeId, &Node)| {
            let cache = graph.specs[id].cache().filter(|_| id == node.banks.start)?;
            Some(CacheInstance {
                name: node.name.clone(),
                unit: node.unit.trim_end_matches("bank0").trim_end_matches('.').into(),
                size: cache.size.0,
                ways: cache.ways,
                block: cache.block_size.0,
                owner: owners[id],
            })
        };
        graph.nodes.iter().enumerate().filter_map(describe).collect()
    }

    /// The entries of a core's `itlb`, `dtlb`, `l2tlb` and `l2itlb`. One that it lacks has none.
    pub fn tlb_entries(&self, client: &Client) -> [u32; 4] {
        crate::paging::tlb_configs(self, client).map(|tlb| tlb.map_or(0, |tlb| tlb.entries))
    }

    /// The first core's caches, from the core outwards. Empty if [`Config::check`] fails.
    pub fn describe_caches(&self, clients: &[Client]) -> Vec<CacheDescription> {
        let Ok(graph) = Graph::new(self, clients) else { return Vec::new() };
        let &[instructions, data, ..] = &graph.first_levels[..] else { return Vec::new() };
        let mut caches = vec![(data, 1, if data == instructions { Serves::Both } else { Serves::Data })];
        caches.extend((data != instructions).then_some((instructions, 1, Serves::Instructions)));
        let below = |&node: &NodeId| graph.nodes[node].lowers.first().map(|edge| edge.to);
        caches.extend(
            std::iter::successors(below(&data), below)
                .zip(2..)
                .map(|(node, level)| (node, level, Serves::Both)),
        );
        let describe = |(node, level, serves): (NodeId, u32, Serves)| match graph.specs[node] {
            Spec::Cache(cache) => Some(CacheDescription {
                level,
                serves,
                size: cache.sets() * cache.least_size(),
                ways: cache.ways,
                block: cache.block_size.0 as u32,
                shared_by: graph.nodes[node].cores as u32,
            }),
            Spec::Memory(_) => None,
        };
        caches.into_iter().filter_map(describe).collect()
    }
}

/// The hierarchy, with each network as one node, and then the topology of each network.
pub(crate) fn graphviz(nodes: &[Node], first_levels: &[NodeId], networks: &[&NamedNetwork]) -> String {
    let mut lines = Vec::new();
    for (port, &cache) in first_levels.iter().enumerate() {
        lines.push(format!("\"core{}\" -> \"{}\"", port / 2, nodes[cache].label()));
    }
    for node in nodes {
        let label = node.label();
        lines.push(format!("\"{label}\" [shape={}]", if node.is_memory() { "cylinder" } else { "box" }));
        for edge in &node.lowers {
            let lower = nodes[edge.to].label();
            lines.push(match edge.crossing {
                Some(crossing) => {
                    format!(
                        "\"{label}\" -> \"network {}\" -> \"{lower}\"",
                        networks[crossing.network as usize].name
                    )
                }
                None => format!("\"{label}\" -> \"{lower}\""),
            });
        }
    }
    lines.extend(networks.iter().map(|named| format!("\"network {}\" [shape=hexagon]", named.name)));
    let mut text = String::from("strict digraph memory {\n");
    for line in lines {
        let _ = writeln!(text, "  {line};");
    }
    text.push_str("}\n");
    text.extend(networks.iter().map(|named| named.network.graphviz()));
    text
}
