//! The hierarchy with all instances of each table as one, for a diagram.

use super::{Graph, Node};
use crate::{Client, Config};

/// A step from the clients, or from all the instances of a table, to the table below. A memory has none below.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tier {
    /// `cpu` or `gpu` for clients, and otherwise the start of its statistics' names, such as `mem.l2`.
    pub name: String,
    /// How many there are.
    pub instances: usize,
    /// For a cache: the bytes and the banks of its first instance, and the MSHRs of a bank.
    pub cache: Option<[u64; 3]>,
    /// The name of the tier below.
    pub below: String,
    /// The network on the way there, if any, as the start of its statistics' names.
    pub network: String,
}

impl Config {
    /// Every step of the hierarchy, the clients' first. Empty if [`Config::check`] fails.
    pub fn outline(&self, clients: &[Client]) -> Vec<Tier> {
        let Ok(graph) = Graph::new(self, clients) else { return Vec::new() };
        let name = |node: &Node| format!("mem.{}", node.name);
        let mut tiers = Vec::new();
        for (port, &first) in graph.first_levels.iter().enumerate() {
            let is_device = clients[port / 2].is_device();
            let instances = clients.iter().filter(|client| client.is_device() == is_device).count();
            let (name, below) = (if is_device { "gpu" } else { "cpu" }.into(), name(&graph.nodes[first]));
            tiers.push(Tier { name, instances, below, ..Tier::default() });
        }
        let instances = || graph.nodes.iter().enumerate().filter(|(id, node)| *id == node.banks.start);
        for (id, node) in instances() {
            let own = Tier {
                name: name(node),
                instances: instances().filter(|(_, other)| other.name == node.name).count(),
                cache: graph.specs[id]
                    .cache()
                    .map(|cache| [cache.size.0, cache.banks.into(), cache.mshrs.into()]),
                ..Tier::default()
            };
            tiers.extend(node.lowers.iter().map(|edge| {
                let network = edge
                    .crossing
                    .map(|crossing| format!("noc.{}", graph.networks[crossing.network as usize].name));
                Tier {
                    below: name(&graph.nodes[edge.to]),
                    network: network.unwrap_or_default(),
                    ..own.clone()
                }
            }));
            tiers.extend(node.is_memory().then_some(own));
        }
        let mut seen = std::collections::BTreeSet::new();
        tiers.retain(|tier| seen.insert((tier.name.clone(), tier.below.clone())));
        tiers
    }
}
