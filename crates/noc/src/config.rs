//! What users set.

use std::collections::BTreeMap;

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The most endpoints in a network, and the most switches.
pub const MAX_NODES: usize = 2048;
const MAX_LINKS: usize = 16384;
const MAX_LATENCY: u32 = 1000;
const MAX_VIRTUAL_CHANNELS: u32 = 16;
const MAX_BUFFER_FLITS: u32 = 4096;
const MAX_FLIT_BYTES: u32 = 4096;
const MAX_LANES: u32 = 64;

/// The shape of a network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Topology {
    /// One router that joins all endpoints.
    Crossbar,
    /// One medium that all endpoints share.
    Bus,
    /// Routers in a circle, with links both ways.
    Ring,
    /// Routers in a grid.
    Mesh,
    /// A grid whose rows and columns are rings.
    Torus,
    /// The given switches and links.
    Custom,
}

/// How much of a network is simulated.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Model {
    /// A message books each link on its way when it is sent. Buffers are unbounded.
    Reservation,
    /// Flits cross routers that have virtual channels and credits.
    Flit,
    /// A message crosses each link and switch whole, between buffers that are sized in bytes.
    StoreAndForward,
}

/// How routes are chosen.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Routing {
    /// Over the fewest links.
    ShortestPath,
    /// Along the row, then along the column, each the shorter way round.
    DimensionOrder,
    /// As `routes` says.
    Given,
}

/// A router or bus of a custom graph.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Switch {
    /// Its name, for links and routes.
    pub name: String,
    /// Makes it a bus, which carries this many transfers at a time. A router carries one for each output.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bus_lanes: Option<u32>,
}

/// A link of a custom graph. What is left out comes from the network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    /// An endpoint or a switch.
    pub from: String,
    /// An endpoint or a switch.
    pub to: String,
    /// Whether there is no link back.
    #[serde(default)]
    pub one_way: bool,
    /// Cycles to cross it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub latency: Option<u32>,
    /// Its bandwidth, if less than a flit a cycle.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes_per_cycle: Option<u32>,
    /// Its virtual channels for each class of message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtual_channels: Option<u32>,
    /// Flits that each of its virtual channels buffers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer_flits: Option<u32>,
    /// In the store-and-forward model, the bytes of each virtual channel's buffer at its start and at its end. The
    /// default is `buffer_flits` flits.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer_bytes: Option<[u32; 2]>,
}

/// One step of a given route.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Route {
    /// The node that a message has reached.
    pub at: String,
    /// The endpoint for which it is bound.
    pub to: String,
    /// The neighbour to which it goes.
    pub next: String,
    /// The virtual channel that it takes, counted from 0. The default is any.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub virtual_channel: Option<u32>,
}

/// A network.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Its shape: crossbar, bus, ring, mesh, torus or custom.
    pub topology: Topology,
    /// Routers in a ring, or in a row of a mesh or torus. The default gives each endpoint a router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub columns: Option<u32>,
    /// Routers in a column of a mesh or torus. The default gives each endpoint a router.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rows: Option<u32>,
    /// How much is simulated: reservation (fast: messages book links), flit (routers, buffers and credits) or
    /// store-and-forward (whole messages, from buffer to buffer).
    pub model: Model,
    /// How routes are chosen: shortest-path, dimension-order or given. The default is given if there are
    /// `routes`, dimension-order on a ring, mesh or torus, and shortest-path elsewhere.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub routing: Option<Routing>,
    /// The clock of routers and links.
    pub frequency_mhz: f64,
    /// Bytes in a flit. A link carries one flit a cycle.
    pub flit_bytes: u32,
    /// Cycles to cross a link.
    pub link_latency: u32,
    /// Cycles to cross a router or a bus.
    pub router_latency: u32,
    /// Virtual channels on a link, for each of requests, snoops and replies.
    pub virtual_channels: u32,
    /// Flits that each virtual channel buffers, in the flit and store-and-forward models.
    pub buffer_flits: u32,
    /// Transfers that the bus topology carries at a time.
    pub bus_lanes: u32,
    /// Endpoints, switches and links each get statistics of their own if there are at most this many of them.
    pub itemize_up_to: u32,
    /// The router of an endpoint on a ring, mesh or torus, counted row by row from 0. Endpoints that are not
    /// named here are spread over the routers in order.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub placement: BTreeMap<String, u32>,
    /// In the store-and-forward model, the bandwidth of a switch or bus by its name. The default is a flit a cycle.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub switch_bytes_per_cycle: BTreeMap<String, u32>,
    /// The routers and buses of a custom graph.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub switches: Vec<Switch>,
    /// The links of a custom graph.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub links: Vec<Link>,
    /// Given routes. A step to the destination itself, or out of a node with one link, may be left out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<Route>,
}

impl Default for Config {
    fn default() -> Config {
        Config {
            topology: Topology::Crossbar,
            columns: None,
            rows: None,
            model: Model::Reservation,
            routing: None,
            frequency_mhz: 2000.0,
            flit_bytes: 32,
            link_latency: 1,
            router_latency: 4,
            virtual_channels: 4,
            buffer_flits: 8,
            bus_lanes: 1,
            itemize_up_to: 256,
            placement: BTreeMap::new(),
            switch_bytes_per_cycle: BTreeMap::new(),
            switches: Vec::new(),
            links: Vec::new(),
            routes: Vec::new(),
        }
    }
}

impl Topology {
    pub(crate) fn is_grid(self) -> bool {
        matches!(self, Topology::Ring | Topology::Mesh | Topology::Torus)
    }
}

impl Config {
    pub(crate) fn routing(&self) -> Routing {
        self.routing.unwrap_or(match self.topology {
            _ if !self.routes.is_empty() => Routing::Given,
            grid if grid.is_grid() => Routing::DimensionOrder,
            _ => Routing::ShortestPath,
        })
    }

    /// Refuses settings that cannot be simulated. [`Network::new`](crate::Network::new) checks the names too.
    pub fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("frequency_mhz", self.frequency_mhz, 1.0..=100_000.0)?;
        ConfigError::check_range("flit_bytes", self.flit_bytes, 1..=MAX_FLIT_BYTES)?;
        ConfigError::check_range("link_latency", self.link_latency, self.least_latency()..=MAX_LATENCY)?;
        ConfigError::check_range("router_latency", self.router_latency, self.least_latency()..=MAX_LATENCY)?;
        ConfigError::check_range("virtual_channels", self.virtual_channels, 1..=MAX_VIRTUAL_CHANNELS)?;
        ConfigError::check_range("buffer_flits", self.buffer_flits, 1..=MAX_BUFFER_FLITS)?;
        ConfigError::check_range("bus_lanes", self.bus_lanes, 1..=MAX_LANES)?;
        check_optional("columns", self.columns, 1, MAX_NODES as u32)?;
        check_optional("rows", self.rows, 1, MAX_NODES as u32)?;
        for (name, &bytes) in &self.switch_bytes_per_cycle {
            ConfigError::check_range(&format!("switch_bytes_per_cycle.{name}"), bytes, 1..=MAX_FLIT_BYTES)?;
        }
        self.check_custom_graph()?;
        match self.routing() {
            Routing::DimensionOrder if !self.topology.is_grid() => {
                Err(ConfigError::new("routing", "dimension-order needs a ring, mesh or torus"))
            }
            Routing::DimensionOrder | Routing::ShortestPath if !self.routes.is_empty() => {
                Err(ConfigError::new("routes", "these need routing = \"given\""))
            }
            _ => Ok(()),
        }
    }

    /// The flits of a message.
    #[inline]
    pub(crate) fn flits(&self, bytes: u32) -> u32 {
        bytes.div_ceil(self.flit_bytes).max(1)
    }

    /// A flit cannot cross a stage in no time.
    fn least_latency(&self) -> u32 {
        u32::from(self.model == Model::Flit)
    }

    fn check_custom_graph(&self) -> Result<(), ConfigError> {
        for (key, count, most) in
            [("switches", self.switches.len(), MAX_NODES), ("links", self.links.len(), MAX_LINKS)]
        {
            if count > 0 && self.topology != Topology::Custom {
                return Err(ConfigError::new(key, "these need topology = \"custom\""));
            }
            if count > most {
                return Err(ConfigError::new(key, format!("there may be {most}, not {count}")));
            }
        }
        for (index, switch) in self.switches.iter().enumerate() {
            check_optional(&format!("switches.{index}.bus_lanes"), switch.bus_lanes, 1, MAX_LANES)?;
        }
        for (index, link) in self.links.iter().enumerate() {
            self.check_link(link).map_err(|error| error.within(&format!("links.{index}")))?;
        }
        Ok(())
    }

    fn check_link(&self, link: &Link) -> Result<(), ConfigError> {
        check_optional("latency", link.latency, self.least_latency(), MAX_LATENCY)?;
        check_optional("bytes_per_cycle", link.bytes_per_cycle, 1, self.flit_bytes).map_err(|error| {
            ConfigError::new(error.key, format!("{}: a link carries at most flit_bytes a cycle", error.cause))
        })?;
        check_optional("virtual_channels", link.virtual_channels, 1, MAX_VIRTUAL_CHANNELS)?;
        check_optional("buffer_bytes", link.buffer_bytes.map(|[start, end]| start.min(end)), 1, u32::MAX)?;
        check_optional("buffer_flits", link.buffer_flits, 1, MAX_BUFFER_FLITS)
    }

    /// The settings that were changed, though this topology or model has no use for them.
    pub(crate) fn unused_settings(&self) -> impl Iterator<Item = &'static str> {
        let default = Config::default();
        let (grid, buffered) = (self.topology.is_grid(), self.model != Model::Reservation);
        let whole = self.model == Model::StoreAndForward;
        let buffers = self.buffer_flits != default.buffer_flits
            || self.links.iter().any(|link| link.buffer_flits.is_some());
        [
            ("columns", self.columns.is_some() && !grid),
            ("rows", self.rows.is_some() && (!grid || self.topology == Topology::Ring)),
            ("placement", !self.placement.is_empty() && !grid),
            ("bus_lanes", self.bus_lanes != default.bus_lanes && self.topology != Topology::Bus),
            ("virtual_channels", self.virtual_channels != default.virtual_channels && !buffered),
            ("buffer_flits", buffers && !buffered),
            ("buffer_bytes", self.links.iter().any(|link| link.buffer_bytes.is_some()) && !whole),
            ("switch_bytes_per_cycle", !self.switch_bytes_per_cycle.is_empty() && !whole),
        ]
        .into_iter()
        .filter_map(|(key, unused)| unused.then_some(key))
    }
}

fn check_optional(key: &str, value: Option<u32>, least: u32, most: u32) -> Result<(), ConfigError> {
    value.map_or(Ok(()), |value| ConfigError::check_range(key, value, least..=most))
}
