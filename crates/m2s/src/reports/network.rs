//! The network report, and the drawing of networks.

use super::{Report, ratio};
use crate::counts::{Counts, Part};
use crate::files::network::{Link, Network, NodeKind};

/// A buffer of a node.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    pub(crate) link: usize,
    pub(crate) channel: u32,
}

/// Each node's output and input buffers, in the order of their numbers.
pub(crate) fn buffers(network: &Network) -> Vec<[Vec<Buffer>; 2]> {
    let mut buffers = vec![[Vec::new(), Vec::new()]; network.nodes.len()];
    for (link, Link { from, to, channels, .. }) in network.links.iter().enumerate() {
        for (side, &node) in [from, to].into_iter().enumerate() {
            buffers[node][side].extend((0..*channels).map(|channel| Buffer { link, channel }));
        }
    }
    buffers
}

/// The name of a node's output (side 0) or input buffer.
pub(crate) fn buffer_name(side: usize, number: usize) -> String {
    format!("{}_buf_{number}", ["out", "in"][side])
}

struct Writer<'a> {
    network: &'a Network,
    counts: &'a Counts,
    /// By link.
    links: Vec<Part<'a>>,
    buffers: Vec<[Vec<Buffer>; 2]>,
    cycles: u64,
}

pub(crate) fn write(networks: &[Network], counts: &Counts) -> String {
    let mut report = Report::default();
    networks.iter().for_each(|network| add(&mut report, network, counts));
    report.0
}

pub(super) fn add(report: &mut Report, network: &Network, counts: &Counts) {
    let writer = Writer::new(network, counts);
    writer.general(report);
    (0..network.links.len()).for_each(|link| writer.link(report, link));
    (0..network.nodes.len()).for_each(|node| writer.node(report, node));
}

/// The networks in Graphviz's language, each link with the share of its bandwidth that was used.
pub(crate) fn draw(networks: &[Network], counts: &Counts) -> String {
    let quoted = |name: &str| format!("\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""));
    let mut text = String::new();
    for network in networks {
        let writer = Writer::new(network, counts);
        text += &format!("digraph {} {{\n", quoted(&network.name));
        for (index, node) in network.nodes.iter().enumerate() {
            let shape = match node.kind {
                NodeKind::End => "box",
                NodeKind::Switch => "circle",
                NodeKind::Bus { .. } => "hexagon",
            };
            text += &format!("  n{index} [label={}, shape={shape}];\n", quoted(&node.name));
        }
        for (link, counts) in network.links.iter().zip(&writer.links) {
            let used = ratio(counts.get("carried.bytes"), writer.cycles) / f64::from(link.bandwidth);
            text += &format!("  n{} -> n{} [label=\"{:.2}%\"];\n", link.from, link.to, 100.0 * used);
        }
        text += "}\n";
    }
    text
}

impl<'a> Writer<'a> {
    fn new(network: &'a Network, counts: &'a Counts) -> Writer<'a> {
        let label = |node: usize| &network.nodes[node].label;
        let link = |link: &Link| {
            counts.of_part(format!("noc.link.{}.{}_to_{}", network.label, label(link.from), label(link.to)))
        };
        let links: Vec<Part> = network.links.iter().map(link).collect();
        let cycles = links.iter().map(|link| link.get("cycles")).max().unwrap_or(0);
        Writer { network, counts, links, buffers: buffers(network), cycles }
    }

    fn per_cycle(&self, count: u64) -> f64 {
        ratio(count, self.cycles)
    }

    fn general(&self, report: &mut Report) {
        let counts = self.counts.of_part(format!("noc.{}", self.network.label));
        report.section(format!("Network.{}.General", self.network.name));
        report.put("Transfers", counts.get("delivered"));
        report
            .put("AverageMessageSize", format!("{:.2}", ratio(counts.get("bytes"), counts.get("messages"))));
        report.put(
            "AverageLatency",
            format!("{:.4}", ratio(counts.get("transit_cycles"), counts.get("delivered"))),
        );
    }

    /// A bus's ports are no links to the file's reader.
    fn link(&self, report: &mut Report, index: usize) {
        let (network, link) = (self.network, &self.network.links[index]);
        if network.is_bus(link.from) || network.is_bus(link.to) {
            return;
        }
        let [from, to] = [(0, link.from), (1, link.to)].map(|(side, node)| {
            let number = self.buffers[node][side].iter().position(|buffer| buffer.link == index);
            format!("<{}.{}>", network.nodes[node].name, buffer_name(side, number.unwrap_or(0)))
        });
        report.section(format!("Network.{}.Link.link_{from}_{to}", network.name));
        report.put("Config.Bandwidth", link.bandwidth);
        self.transfers(report, "", link.bandwidth, &|name| self.links[index].get(&format!("carried.{name}")));
    }

    fn transfers(&self, report: &mut Report, prefix: &str, bandwidth: u32, count: &dyn Fn(&str) -> u64) {
        let rate = self.per_cycle(count("bytes"));
        report.put(format!("{prefix}TransferredMessages"), count("messages"));
        report.put(format!("{prefix}TransferredBytes"), count("bytes"));
        report.put(format!("{prefix}BusyCycles"), count("cycles"));
        report.put(format!("{prefix}BytesPerCycle"), format!("{rate:.4}"));
        report.put(format!("{prefix}Utilization"), format!("{:.4}", rate / f64::from(bandwidth)));
    }

    fn node(&self, report: &mut Report, index: usize) {
        let (network, node) = (self.network, &self.network.nodes[index]);
        report.section(format!("Network.{}.Node.{}", network.name, node.name));
        if node.kind != NodeKind::End {
            report.put("Config.BandWidth", node.sizes.bandwidth);
        }
        for (side, [name, rate]) in
            [["Sent", "SendRate"], ["Received", "ReceiveRate"]].into_iter().enumerate()
        {
            let [messages, bytes] = self.traffic(index, side);
            report.put(format!("{name}Messages"), messages);
            report.put(format!("{name}Bytes"), bytes);
            report.put(rate, format!("{:.4}", self.per_cycle(bytes)));
        }
        let NodeKind::Bus { lanes } = node.kind else { return self.occupancy(report, index) };
        let counts = self.counts.of_part(format!("noc.switch.{}.{}", network.label, node.label));
        for lane in 0..lanes {
            report.put(format!("bp_{lane}.Bandwidth"), node.sizes.bandwidth);
            let count = |name: &str| counts.get(&format!("lane{lane}.{name}"));
            self.transfers(report, &format!("bp_{lane}."), node.sizes.bandwidth, &count);
        }
    }

    /// The messages and the bytes that a node has sent (side 0) or received.
    fn traffic(&self, index: usize, side: usize) -> [u64; 2] {
        let node = &self.network.nodes[index];
        if node.kind == NodeKind::End {
            let counts = self.counts.of_part(format!("noc.endpoint.{}.{}", self.network.label, node.label));
            return [["sent", "sent_bytes"], ["received", "received_bytes"]][side]
                .map(|name| counts.get(name));
        }
        let links = || self.buffers[index][side].iter().filter(|buffer| buffer.channel == 0);
        ["carried.messages", "carried.bytes"]
            .map(|name| links().map(|buffer| self.links[buffer.link].get(name)).sum())
    }

    fn occupancy(&self, report: &mut Report, node: usize) {
        for side in [1, 0] {
            for (number, &Buffer { link, channel }) in self.buffers[node][side].iter().enumerate() {
                let (name, size) = (buffer_name(side, number), self.network.links[link].buffers[side]);
                let statistic = |what| format!("{}{channel}.held_{what}", ["output", "input"][side]);
                let [messages, bytes] =
                    ["messages", "bytes"].map(|what| self.per_cycle(self.links[link].get(&statistic(what))));
                report.put(format!("{name}.Size"), size);
                report.put(format!("{name}.MessageOccupancy"), format!("{messages:.2}"));
                report.put(format!("{name}.ByteOccupancy"), format!("{bytes:.2}"));
                report.put(format!("{name}.Utilization"), format!("{:.4}", bytes / f64::from(size)));
            }
        }
    }
}
