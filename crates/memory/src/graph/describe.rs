//! The graph as others see it: CPUID's list of caches, and a drawing.

use std::fmt::Write;

use super::{Graph, NamedNetwork, Node, NodeId, Spec};
use crate::{CacheDescription, Client, Config, Serves};

impl Config {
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
