//! A topology as nodes and one-way links.

use std::collections::BTreeMap;

use ergscope_engine::ConfigError;

use crate::config::{self, Config, MAX_NODES, Model, Topology};

/// An index into [`Graph::nodes`]. The endpoints come first.
pub(crate) type NodeId = usize;
/// An index into [`Graph::links`].
pub(crate) type LinkId = usize;

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) name: String,
    /// Transfers at a time, if it is a bus.
    pub(crate) bus_lanes: Option<u32>,
    pub(crate) outputs: Vec<LinkId>,
}

/// The direction of a link in a grid.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Heading {
    /// 0 along a row, 1 along a column.
    pub(crate) axis: u8,
    pub(crate) forward: bool,
}

#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) from: NodeId,
    pub(crate) to: NodeId,
    pub(crate) latency: u32,
    pub(crate) bytes_per_cycle: u32,
    /// For each class of message.
    pub(crate) virtual_channels: u32,
    pub(crate) buffer_flits: u32,
    /// At its start and at its end.
    pub(crate) buffer_bytes: [u32; 2],
    pub(crate) heading: Option<Heading>,
}

/// The routers of a ring, mesh or torus, counted row by row.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Grid {
    /// Columns and rows.
    pub(crate) size: [usize; 2],
    wraps: bool,
}

impl Grid {
    pub(crate) fn coordinates(&self, router: usize) -> [usize; 2] {
        [router % self.size[0], router / self.size[0]]
    }

    /// Two routers are neighbours already, and need no link around the back.
    pub(crate) fn wraps(&self, axis: usize) -> bool {
        self.wraps && self.size[axis] > 2
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Graph {
    pub(crate) endpoints: usize,
    pub(crate) nodes: Vec<Node>,
    pub(crate) links: Vec<Link>,
    pub(crate) grid: Option<Grid>,
    by_name: BTreeMap<String, NodeId>,
}

impl Graph {
    pub(crate) fn new(config: &Config, endpoints: &[String]) -> Result<Graph, ConfigError> {
        if !(1..=MAX_NODES).contains(&endpoints.len()) {
            let cause = format!("a network joins from 1 to {MAX_NODES} endpoints, not {}", endpoints.len());
            return Err(ConfigError::new("endpoints", cause));
        }
        let (nodes, links, by_name) = Default::default();
        let mut graph = Graph { endpoints: endpoints.len(), nodes, links, grid: None, by_name };
        for name in endpoints {
            graph.add_node(name.clone(), None, "endpoints")?;
        }
        match config.topology {
            Topology::Crossbar => graph.add_hub(config, "crossbar", None)?,
            Topology::Bus => graph.add_hub(config, "bus", Some(config.bus_lanes))?,
            Topology::Ring | Topology::Mesh | Topology::Torus => graph.add_grid(config)?,
            Topology::Custom => graph.add_custom(config)?,
        }
        for name in config.switch_bytes_per_cycle.keys() {
            graph.find(name, &format!("switch_bytes_per_cycle.{name}"))?;
        }
        let is_bus = |node: NodeId| graph.nodes[node].bus_lanes.is_some();
        if config.model == Model::StoreAndForward
            && graph.links.iter().any(|link| is_bus(link.from) && is_bus(link.to))
        {
            return Err(ConfigError::new(
                "links",
                "a bus stores nothing, so it cannot pass a message to another bus",
            ));
        }
        Ok(graph)
    }

    pub(crate) fn is_endpoint(&self, node: NodeId) -> bool {
        node < self.endpoints
    }

    pub(crate) fn name(&self, node: NodeId) -> &str {
        &self.nodes[node].name
    }

    /// The node that the setting `key` names.
    pub(crate) fn find(&self, name: &str, key: &str) -> Result<NodeId, ConfigError> {
        self.by_name.get(name).copied().ok_or_else(|| {
            let nearest = self.by_name.keys().min_by_key(|known| strsim::levenshtein(known, name));
            let hint = nearest.map_or(String::new(), |known| format!("; the nearest is {known:?}"));
            ConfigError::new(key, format!("no endpoint or switch is named {name:?}{hint}"))
        })
    }

    pub(crate) fn find_endpoint(&self, name: &str, key: &str) -> Result<NodeId, ConfigError> {
        match self.find(name, key)? {
            node if self.is_endpoint(node) => Ok(node),
            _ => Err(ConfigError::new(key, format!("{name:?} is a switch, not an endpoint"))),
        }
    }

    pub(crate) fn link_between(&self, from: NodeId, to: NodeId) -> Option<LinkId> {
        self.nodes[from].outputs.iter().copied().find(|&link| self.links[link].to == to)
    }

    /// The links into each node.
    pub(crate) fn inputs(&self) -> Vec<Vec<LinkId>> {
        let mut inputs = vec![Vec::new(); self.nodes.len()];
        self.links.iter().enumerate().for_each(|(id, link)| inputs[link.to].push(id));
        inputs
    }

    fn add_node(&mut self, name: String, bus_lanes: Option<u32>, key: &str) -> Result<NodeId, ConfigError> {
        if name.is_empty() {
            return Err(ConfigError::new(key, "a node needs a name"));
        }
        if self.by_name.insert(name.clone(), self.nodes.len()).is_some() {
            return Err(ConfigError::new(key, format!("two nodes are named {name:?}")));
        }
        self.nodes.push(Node { name, bus_lanes, outputs: Vec::new() });
        Ok(self.nodes.len() - 1)
    }

    fn add_link(&mut self, link: Link) {
        self.nodes[link.from].outputs.push(self.links.len());
        self.links.push(link);
    }

    fn add_both_ways(&mut self, link: Link) {
        let heading = link.heading.map(|heading| Heading { forward: !heading.forward, ..heading });
        let back = Link { from: link.to, to: link.from, heading, ..link };
        self.add_link(link);
        self.add_link(back);
    }

    fn add_hub(&mut self, config: &Config, name: &str, bus_lanes: Option<u32>) -> Result<(), ConfigError> {
        let hub = self.add_node(name.into(), bus_lanes, "topology")?;
        (0..self.endpoints).for_each(|endpoint| self.add_both_ways(Link::plain(config, endpoint, hub)));
        Ok(())
    }

    fn add_grid(&mut self, config: &Config) -> Result<(), ConfigError> {
        let mut homes = vec![None; self.endpoints];
        for (name, &router) in &config.placement {
            homes[self.find_endpoint(name, &format!("placement.{name}"))?] = Some(router as usize);
        }
        let unplaced = homes.iter().filter(|home| home.is_none()).count();
        let wanted = homes.iter().flatten().map(|router| router + 1).fold(unplaced, usize::max);
        let grid = size_grid(config, wanted.min(MAX_NODES))?;
        let (first, routers) = (self.endpoints, grid.size[0] * grid.size[1]);
        for router in 0..routers {
            self.add_node(format!("router{router}"), None, "topology")?;
        }
        // Rows first, so that shortest paths on a mesh are in dimension order too.
        for (axis, stride) in [(0, 1), (1, grid.size[0])] {
            for router in 0..routers {
                let neighbour = match grid.coordinates(router)[axis] {
                    inner if inner + 1 < grid.size[axis] => router + stride,
                    last if grid.wraps(axis) => router - last * stride,
                    _ => continue,
                };
                let heading = Some(Heading { axis: axis as u8, forward: true });
                self.add_both_ways(Link {
                    heading,
                    ..Link::plain(config, first + router, first + neighbour)
                });
            }
        }
        let mut spread = (0..unplaced).map(|index| index * routers / unplaced);
        for (endpoint, home) in homes.into_iter().enumerate() {
            let router = home.or_else(|| spread.next()).expect("each endpoint is placed or spread");
            ConfigError::check_range(&format!("placement.{}", self.name(endpoint)), router, 0..=routers - 1)?;
            self.add_both_ways(Link::plain(config, endpoint, first + router));
        }
        self.grid = Some(grid);
        Ok(())
    }

    fn add_custom(&mut self, config: &Config) -> Result<(), ConfigError> {
        for (index, switch) in config.switches.iter().enumerate() {
            self.add_node(switch.name.clone(), switch.bus_lanes, &format!("switches.{index}.name"))?;
        }
        for (index, link) in config.links.iter().enumerate() {
            self.add_given_link(config, link).map_err(|error| error.within(&format!("links.{index}")))?;
        }
        Ok(())
    }

    fn add_given_link(&mut self, config: &Config, given: &config::Link) -> Result<(), ConfigError> {
        let (from, to) = (self.find(&given.from, "from")?, self.find(&given.to, "to")?);
        if from == to {
            return Err(ConfigError::new("to", format!("the link leads from {:?} to itself", given.to)));
        }
        if self.link_between(from, to).is_some() || !given.one_way && self.link_between(to, from).is_some() {
            let cause = format!(
                "{:?} and {:?} are linked already; links go both ways unless one_way",
                given.from, given.to
            );
            return Err(ConfigError::new("to", cause));
        }
        let buffer_flits = given.buffer_flits.unwrap_or(config.buffer_flits);
        let link = Link {
            from,
            to,
            latency: given.latency.unwrap_or(config.link_latency),
            bytes_per_cycle: given.bytes_per_cycle.unwrap_or(config.flit_bytes),
            virtual_channels: given.virtual_channels.unwrap_or(config.virtual_channels),
            buffer_flits,
            buffer_bytes: given.buffer_bytes.unwrap_or([buffer_flits * config.flit_bytes; 2]),
            heading: None,
        };
        if given.one_way {
            self.add_link(link)
        } else {
            self.add_both_ways(link)
        }
        Ok(())
    }
}

impl Link {
    fn plain(config: &Config, from: NodeId, to: NodeId) -> Link {
        let Config {
            link_latency: latency, flit_bytes: bytes_per_cycle, virtual_channels, buffer_flits, ..
        } = *config;
        let buffer_bytes = [buffer_flits * config.flit_bytes; 2];
        Link {
            from,
            to,
            latency,
            bytes_per_cycle,
            virtual_channels,
            buffer_flits,
            buffer_bytes,
            heading: None,
        }
    }
}

/// The given size, or the squarest with `wanted` routers.
fn size_grid(config: &Config, wanted: usize) -> Result<Grid, ConfigError> {
    let [columns, rows] = [config.columns, config.rows].map(|count| count.map(|count| count as usize));
    let rows = match (config.topology, columns, rows) {
        (Topology::Ring, ..) => 1,
        (_, _, Some(rows)) => rows,
        (_, Some(columns), None) => wanted.div_ceil(columns),
        (_, None, None) => wanted.isqrt(),
    };
    let columns = columns.unwrap_or(wanted.div_ceil(rows));
    if columns * rows > MAX_NODES {
        return Err(ConfigError::new(
            "columns",
            format!("{columns} x {rows} is more than {MAX_NODES} routers"),
        ));
    }
    Ok(Grid { size: [columns, rows], wraps: config.topology != Topology::Mesh })
}
