//! Expands the settings into the machine's graph: a node for each bank of each cache and memory.
//!
//! For any one address, the nodes that serve it form trees whose roots are memories.

mod build;
mod describe;
mod networks;
mod outline;
mod selector;
mod tables;

use std::ops::Range;

pub(crate) use describe::{graphviz, private_caches};
use ergscope_engine::{Clock, ConfigError, Time};
pub(crate) use networks::{CONTROL_BYTES, NamedNetwork};
pub use outline::Tier;
pub(crate) use selector::{Selector, modulo};
pub(crate) use tables::Spec;

use crate::{Client, Config};

/// An index into the nodes.
pub(crate) type NodeId = usize;

/// One bank of a cache or memory.
#[derive(Clone, Debug)]
pub(crate) struct Node {
    /// Its table's name, such as `l3`.
    pub(crate) name: String,
    /// Which instance and bank it is, such as `group0.bank2`. Empty if it is the only one.
    pub(crate) unit: String,
    pub(crate) selector: Selector,
    pub(crate) clock: Clock,
    /// All the banks of its cache or memory.
    pub(crate) banks: Range<NodeId>,
    /// The cores that share it.
    pub(crate) cores: usize,
    /// Whether only devices use it.
    pub(crate) is_devices: bool,
    pub(crate) uppers: Vec<NodeId>,
    /// Empty for a memory.
    pub(crate) lowers: Vec<Edge>,
    /// Set if the lowers are all the banks of one cache or memory: it then indexes them.
    lower_stripes: Option<Selector>,
    /// The time of its own lookup, which a snoop pays.
    pub(crate) lookup: Time,
}

/// The way from a cache to a node below it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Edge {
    pub(crate) to: NodeId,
    /// The cache's place among that node's uppers.
    pub(crate) slot: usize,
    /// What a request spends in that node, so that a hit there takes its stated latency in all.
    pub(crate) lookup: Time,
    /// `None` for a wire.
    pub(crate) crossing: Option<Crossing>,
}

/// A network, and an edge's two endpoints on it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Crossing {
    pub(crate) network: u32,
    pub(crate) upper: u32,
    pub(crate) lower: u32,
}

impl Node {
    pub(crate) fn is_memory(&self) -> bool {
        self.lowers.is_empty()
    }

    /// Its name in networks and messages.
    pub(crate) fn label(&self) -> String {
        if self.unit.is_empty() { self.name.clone() } else { format!("{}.{}", self.name, self.unit) }
    }

    /// The edge that a miss of this address takes.
    #[inline(always)]
    pub(crate) fn edge<'a>(&'a self, nodes: &[Node], address: u64) -> &'a Edge {
        if let [only] = &self.lowers[..] { only } else { self.choose_edge(nodes, address) }
    }

    #[inline(never)]
    fn choose_edge<'a>(&'a self, nodes: &[Node], address: u64) -> &'a Edge {
        match &self.lower_stripes {
            Some(stripes) => &self.lowers[stripes.stripe_of(address)],
            None => {
                let edge = self.lowers.iter().find(|edge| nodes[edge.to].selector.serves(address));
                edge.expect("the graph was checked for gaps")
            }
        }
    }
}

/// A machine's memory system, before any storage is allocated.
#[derive(Debug)]
pub(crate) struct Graph<'a> {
    pub(crate) nodes: Vec<Node>,
    /// The settings of each node.
    pub(crate) specs: Vec<Spec<'a>>,
    /// The first level of each port.
    pub(crate) first_levels: Vec<NodeId>,
    pub(crate) networks: Vec<NamedNetwork>,
    pub(crate) warnings: Vec<String>,
}

impl<'a> Graph<'a> {
    pub(crate) fn new(config: &'a Config, clients: &[Client]) -> Result<Graph<'a>, ConfigError> {
        config.validate()?;
        let tables = tables::Tables::of(config)?;
        let (mut graph, node_tables) = build::expand(config, &tables, clients)?;
        networks::connect(&mut graph, config, &node_tables)?;
        networks::divide_latencies(&mut graph, &node_tables, config.additive_latencies);
        let mut seen = std::collections::BTreeSet::new();
        graph.warnings.retain(|warning| seen.insert(warning.clone()));
        Ok(graph)
    }
}

impl Config {
    /// Refuses a memory system that cannot be built for these cores, or returns its warnings.
    pub fn check(&self, clients: &[Client]) -> Result<Vec<String>, ConfigError> {
        Graph::new(self, clients).map(|graph| graph.warnings)
    }
}
