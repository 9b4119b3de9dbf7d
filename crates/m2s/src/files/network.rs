//! The network file: custom graphs of end nodes, switches and buses.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Labels, frequency};
use crate::error::{Error, Place, Warnings, unknown};
use crate::ini::{Entry, Ini, Key, Schema, Section, Values, integer};

const MAX_BYTES: u64 = u32::MAX as u64;
const PARTS: [&str; 6] = ["Node", "Bus", "Link", "BusPort", "Routes", "Commands"];

#[derive(Clone, Debug)]
pub(crate) struct Network {
    pub(crate) name: String,
    pub(crate) label: String,
    pub(crate) place: Place,
    pub(crate) frequency_mhz: u32,
    /// Whether the file cuts messages into packets, so that its buffers need not hold a whole message.
    pub(crate) has_packets: bool,
    /// What its nodes and links have unless they say otherwise.
    defaults: Sizes,
    pub(crate) nodes: Vec<Node>,
    /// Each goes one way.
    pub(crate) links: Vec<Link>,
    /// With none, routes are the shortest.
    pub(crate) routes: Option<Vec<Route>>,
    pub(crate) commands: Vec<Entry>,
    /// Nodes by their names in small letters.
    by_name: BTreeMap<String, usize>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Sizes {
    input_buffer: u32,
    output_buffer: u32,
    pub(crate) bandwidth: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum NodeKind {
    End,
    Switch,
    Bus { lanes: u32 },
}

#[derive(Clone, Debug)]
pub(crate) struct Node {
    pub(crate) name: String,
    /// An end node that a module is attached to has the module's.
    pub(crate) label: String,
    pub(crate) kind: NodeKind,
    pub(crate) sizes: Sizes,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Link {
    pub(crate) from: usize,
    pub(crate) to: usize,
    pub(crate) bandwidth: u32,
    pub(crate) channels: u32,
    /// At its start and at its end.
    pub(crate) buffers: [u32; 2],
}

#[derive(Clone, Debug)]
pub(crate) struct Route {
    pub(crate) at: usize,
    pub(crate) to: usize,
    pub(crate) next: usize,
    pub(crate) channel: u32,
    pub(crate) place: Place,
}

fn bytes(name: &str) -> Key {
    Key::number(name, 0, 1..=MAX_BYTES).optional()
}

/// The keys of a network's own section, here and in the memory file.
pub(super) fn network_keys() -> Vec<Key> {
    vec![
        bytes("DefaultInputBufferSize").required(),
        bytes("DefaultOutputBufferSize").required(),
        bytes("DefaultBandwidth").required(),
        Key::flag("Ideal", false).default_only(),
        Key::fixed("FixLatency", 0).alias("NetFixDelay"),
        Key::fixed("DefaultPacketSize", 0),
    ]
}

fn bus_keys() -> Vec<Key> {
    vec![bytes("Bandwidth"), Key::capacity("Lanes", 1, 1..=64)]
}

fn node_keys() -> Vec<Key> {
    let kind = Key::choice("Type", &["EndNode", "Switch", "Bus"]).required();
    [vec![kind, bytes("InputBufferSize"), bytes("OutputBufferSize")], bus_keys()].concat()
}

fn link_keys() -> Vec<Key> {
    vec![
        Key::text("Source").required(),
        Key::text("Dest").required(),
        Key::choice("Type", &["Unidirectional", "Bidirectional"]),
        bytes("Bandwidth"),
        Key::number("VC", 1, 1..=16),
        bytes("SourceBufferSize").alias("OutputBufferSize"),
        bytes("DestBufferSize").alias("InputBufferSize"),
    ]
}

fn port_keys() -> Vec<Key> {
    vec![
        Key::text("Bus").required(),
        Key::text("Node").required(),
        Key::choice("Type", &["Bidirectional", "Sender", "Receiver"]),
        bytes("BufferSize"),
    ]
}

pub(crate) fn schema() -> Schema {
    Schema(vec![
        ("General", vec![frequency(1000)]),
        ("Network.NAME", network_keys()),
        ("Network.NAME.Node.NODE", node_keys()),
        ("Network.NAME.Link.LINK", link_keys()),
        ("Network.NAME.Bus.BUS", bus_keys()),
        ("Network.NAME.BusPort.PORT", port_keys()),
        ("Network.NAME.Routes", vec![Key::text("NODE.to.END")]),
        ("Network.NAME.Commands", vec![Key::text("Command[0]")]),
    ])
}

pub(crate) fn read(path: &Path, labels: &mut Labels, warnings: &mut Warnings) -> Result<Vec<Network>, Error> {
    let ini = Ini::open(path)?;
    let frequency_mhz = ini.read("General", &[frequency(1000)], warnings)?.count("Frequency");
    let (mut networks, mut parts) = (Vec::new(), Vec::new());
    for section in ini.sections.iter().filter(|section| !section.name.eq_ignore_ascii_case("General")) {
        let words: Vec<&str> = section.name.split('.').map(str::trim).collect();
        let refuse = || {
            let forms = schema().0.into_iter().map(|section| section.0);
            Error::at(&section.place, unknown("section", &section.name, forms))
        };
        let part =
            words.get(2).and_then(|word| PARTS.iter().position(|part| part.eq_ignore_ascii_case(word)));
        match (&words[..], part.map(|part| (part, PARTS[part]))) {
            ([first, ..], _) if !first.eq_ignore_ascii_case("Network") => return Err(refuse()),
            ([_, name], _) => {
                let values = section.read(&network_keys(), warnings)?;
                networks.push(Network::new(name, &values, frequency_mhz, labels));
            }
            (&[_, network, _], Some((part, "Routes" | "Commands"))) => {
                parts.push((part, network, "", section))
            }
            (&[_, network, _, name], Some((part, "Node" | "Bus" | "Link" | "BusPort"))) => {
                parts.push((part, network, name, section))
            }
            _ => return Err(refuse()),
        }
    }
    // Links need their nodes, and routes their links.
    parts.sort_by_key(|part| part.0);
    for (part, network, name, section) in parts {
        let network = find(&networks, network).map_err(|cause| Error::at(&section.place, cause))?;
        networks[network].add_part(PARTS[part], name, section, labels, warnings)?;
    }
    Ok(networks)
}

pub(crate) fn find(networks: &[Network], name: &str) -> Result<usize, String> {
    let found = networks.iter().position(|network| network.name.eq_ignore_ascii_case(name));
    found.ok_or_else(|| unknown("network", name, networks.iter().map(|network| network.name.as_str())))
}

fn size_or(values: &Values, key: &str, default: u32) -> u32 {
    values.optional_number(key).map_or(default, |size| size as u32)
}

impl Network {
    pub(super) fn new(name: &str, values: &Values, frequency_mhz: u32, labels: &mut Labels) -> Network {
        Network {
            name: name.into(),
            label: labels.give(name),
            place: values.place.clone(),
            frequency_mhz,
            has_packets: values.number("DefaultPacketSize") > 0,
            defaults: Sizes {
                input_buffer: values.count("DefaultInputBufferSize"),
                output_buffer: values.count("DefaultOutputBufferSize"),
                bandwidth: values.count("DefaultBandwidth"),
            },
            nodes: Vec::new(),
            links: Vec::new(),
            routes: None,
            commands: Vec::new(),
            by_name: BTreeMap::new(),
        }
    }

    pub(crate) fn node(&self, name: &str) -> Result<usize, String> {
        let found = self.by_name.get(&name.to_lowercase()).copied();
        found.ok_or_else(|| unknown("node", name, self.nodes.iter().map(|node| node.name.as_str())))
    }

    pub(crate) fn end_node(&self, name: &str) -> Result<usize, String> {
        let node = self.node(name)?;
        (self.nodes[node].kind == NodeKind::End).then_some(node).ok_or(format!("{name} is not an end node"))
    }

    pub(crate) fn is_bus(&self, node: usize) -> bool {
        matches!(self.nodes[node].kind, NodeKind::Bus { .. })
    }

    pub(crate) fn link_between(&self, from: usize, to: usize) -> Option<&Link> {
        self.links.iter().find(|link| (link.from, link.to) == (from, to))
    }

    /// The first node of a network of the memory file, to which all the others are linked.
    pub(super) fn add_hub(&mut self, labels: &mut Labels) {
        let label = labels.give(&format!("{}_switch", self.label));
        self.nodes.push(Node { name: "Switch".into(), label, kind: NodeKind::Switch, sizes: self.defaults });
    }

    /// A module's end node in such a network.
    pub(super) fn attach_to_hub(&mut self, name: &str, label: &str) -> usize {
        if let Some(node) = self.nodes.iter().position(|node| node.label == label) {
            return node;
        }
        let Sizes { input_buffer, output_buffer, bandwidth } = self.defaults;
        let node = self.nodes.len();
        self.nodes.push(Node {
            name: name.into(),
            label: label.into(),
            kind: NodeKind::End,
            sizes: self.defaults,
        });
        for (from, to) in [(node, 0), (0, node)] {
            self.links.push(Link {
                from,
                to,
                bandwidth,
                channels: 1,
                buffers: [output_buffer, input_buffer],
            });
        }
        node
    }

    fn add_part(
        &mut self,
        part: &str,
        name: &str,
        section: &Section,
        labels: &mut Labels,
        warnings: &mut Warnings,
    ) -> Result<(), Error> {
        match part {
            "Node" => self.add_node(name, &section.read(&node_keys(), warnings)?, false, labels),
            "Bus" => self.add_node(name, &section.read(&bus_keys(), warnings)?, true, labels),
            "Link" => self.add_link(&section.read(&link_keys(), warnings)?, warnings),
            "BusPort" => self.add_port(&section.read(&port_keys(), warnings)?, warnings),
            "Routes" => {
                let route = |entry: &Entry| self.route(entry).map_err(|cause| entry.error(cause));
                let steps = section.entries.iter().map(route).collect::<Result<Vec<_>, _>>()?;
                self.routes = Some(steps.concat());
                Ok(())
            }
            _ => section.numbered("Command", warnings).map(|commands| self.commands = commands),
        }
    }

    fn add_node(
        &mut self,
        name: &str,
        values: &Values,
        is_bus: bool,
        labels: &mut Labels,
    ) -> Result<(), Error> {
        let mut sizes = self.defaults;
        sizes.bandwidth = size_or(values, "Bandwidth", sizes.bandwidth);
        let kind = match if is_bus { "Bus" } else { values.text("Type") } {
            "Bus" => NodeKind::Bus { lanes: values.count("Lanes") },
            other => {
                sizes.input_buffer = size_or(values, "InputBufferSize", sizes.input_buffer);
                sizes.output_buffer = size_or(values, "OutputBufferSize", sizes.output_buffer);
                if other == "Switch" { NodeKind::Switch } else { NodeKind::End }
            }
        };
        if self.by_name.insert(name.to_lowercase(), self.nodes.len()).is_some() {
            return Err(Error::at(&values.place, format!("two nodes are named {name}")));
        }
        self.nodes.push(Node { name: name.into(), label: labels.give(name), kind, sizes });
        Ok(())
    }

    fn named_by(&self, values: &Values, key: &str) -> Result<usize, Error> {
        self.node(values.text(key)).map_err(|cause| values.error(key, cause))
    }

    fn add_link(&mut self, values: &Values, warnings: &mut Warnings) -> Result<(), Error> {
        let (source, dest) = (self.named_by(values, "Source")?, self.named_by(values, "Dest")?);
        let ways = if values.text("Type") == "Bidirectional" { 2 } else { 1 };
        for (from, to) in [(source, dest), (dest, source)].into_iter().take(ways) {
            let buffers = [
                size_or(values, "SourceBufferSize", self.nodes[from].sizes.output_buffer),
                size_or(values, "DestBufferSize", self.nodes[to].sizes.input_buffer),
            ];
            let bandwidth = size_or(values, "Bandwidth", self.defaults.bandwidth);
            let link = Link { from, to, bandwidth, channels: values.count("VC"), buffers };
            self.connect(link, &values.place, warnings)?;
        }
        Ok(())
    }

    fn add_port(&mut self, values: &Values, warnings: &mut Warnings) -> Result<(), Error> {
        let (bus, node) = (self.named_by(values, "Bus")?, self.named_by(values, "Node")?);
        if !self.is_bus(bus) {
            return Err(values.error("Bus", format!("{} is not a bus", values.text("Bus"))));
        }
        let Sizes { input_buffer, output_buffer, .. } = self.nodes[node].sizes;
        for (from, to, buffer, unless) in
            [(node, bus, output_buffer, "Receiver"), (bus, node, input_buffer, "Sender")]
        {
            if values.text("Type") != unless {
                let (bandwidth, buffer) =
                    (self.nodes[bus].sizes.bandwidth, size_or(values, "BufferSize", buffer));
                self.connect(
                    Link { from, to, bandwidth, channels: 1, buffers: [buffer; 2] },
                    &values.place,
                    warnings,
                )?;
            }
        }
        Ok(())
    }

    fn connect(&mut self, link: Link, place: &Place, warnings: &mut Warnings) -> Result<(), Error> {
        let (from, to) = (&self.nodes[link.from].name, &self.nodes[link.to].name);
        if link.from == link.to || (self.is_bus(link.from) && self.is_bus(link.to)) {
            return Err(Error::at(place, format!("no link can lead from {from} to {to}")));
        }
        if self.link_between(link.from, link.to).is_some() {
            warnings.at(place, format!("a link leads from {from} to {to} already, and this one is left out"));
        } else {
            self.links.push(link);
        }
        Ok(())
    }

    /// `A.to.B = NEXT:CHANNEL`. It is two steps if NEXT lies across a bus.
    fn route(&self, entry: &Entry) -> Result<Vec<Route>, String> {
        let words: Vec<&str> = entry.key.split('.').collect();
        let (at, to) = match words[..] {
            [at, word, to] if word.eq_ignore_ascii_case("to") => (self.node(at)?, self.end_node(to)?),
            _ => return Err("write NODE.to.END = NEXT".into()),
        };
        let (next, channel) = entry.value().split_once(':').unwrap_or((entry.value(), "0"));
        let (next, channel) = (self.node(next.trim())?, integer(channel.trim())?);
        let step = |at, next, channel| Route { at, to, next, channel, place: entry.place.clone() };
        if let Some(link) = self.link_between(at, next) {
            let exists = channel < link.channels.into();
            return exists
                .then(|| vec![step(at, next, channel as u32)])
                .ok_or(format!("the link has no channel {channel}"));
        }
        let mut buses = self.links.iter().filter(|link| link.from == at && self.is_bus(link.to));
        match buses.find(|link| self.link_between(link.to, next).is_some()) {
            Some(link) => Ok(vec![step(at, link.to, 0), step(link.to, next, 0)]),
            None => Err(format!("no link leads from {} to {}", self.nodes[at].name, self.nodes[next].name)),
        }
    }
}
