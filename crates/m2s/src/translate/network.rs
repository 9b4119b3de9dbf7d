//! A network's graph, for the store-and-forward model.

use std::collections::{BTreeMap, BTreeSet};

use ergscope_noc::{self as noc, Config, Model, Routing, Switch, Topology};

use crate::error::Warnings;
use crate::files::network::{Network, NodeKind, Route};

/// The model's widest link, which carries all but the longest message in a cycle.
const MAX_BANDWIDTH: u32 = 4096;

/// The network without the end nodes whose labels are not `in_use`.
pub(crate) fn describe(network: &Network, in_use: &dyn Fn(&str) -> bool, warnings: &mut Warnings) -> Config {
    let label = |node: usize| network.nodes[node].label.clone();
    let is_kept =
        |node: usize| network.nodes[node].kind != NodeKind::End || in_use(&network.nodes[node].label);
    let mut config = Config {
        topology: Topology::Custom,
        model: Model::StoreAndForward,
        routing: network.routes.as_ref().map(|_| Routing::Given),
        frequency_mhz: network.frequency_mhz.into(),
        flit_bytes: network.links.iter().map(|link| link.bandwidth).max().unwrap_or(1).min(MAX_BANDWIDTH),
        link_latency: 0,
        router_latency: 0,
        virtual_channels: 1,
        itemize_up_to: u32::MAX,
        ..Config::default()
    };
    for node in network.nodes.iter().filter(|node| node.kind != NodeKind::End) {
        let bus_lanes = if let NodeKind::Bus { lanes } = node.kind { Some(lanes) } else { None };
        config.switches.push(Switch { name: node.label.clone(), bus_lanes });
        config.switch_bytes_per_cycle.insert(node.label.clone(), node.sizes.bandwidth.min(MAX_BANDWIDTH));
    }
    // The two nodes of one module have one label, so a link or a step may come twice.
    let mut seen = BTreeSet::new();
    for link in network.links.iter().filter(|link| is_kept(link.from) && is_kept(link.to)) {
        let (from, to) = (label(link.from), label(link.to));
        if from != to && seen.insert((from.clone(), to.clone())) {
            config.links.push(noc::Link {
                from,
                to,
                one_way: true,
                bytes_per_cycle: Some(link.bandwidth.min(MAX_BANDWIDTH)),
                virtual_channels: Some(link.channels),
                buffer_bytes: Some(link.buffers),
                ..noc::Link::default()
            });
        }
    }
    seen.clear();
    for step in sound_steps(network, warnings).filter(|step| is_kept(step.at) && is_kept(step.to)) {
        let (at, to, next) = (label(step.at), label(step.to), label(step.next));
        if at != to && seen.insert((at.clone(), to.clone())) {
            config.routes.push(noc::Route { at, to, next, virtual_channel: Some(step.channel) });
        }
    }
    config
}

/// The given steps that lead to their end node. The others get a warning.
fn sound_steps<'a>(network: &'a Network, warnings: &mut Warnings) -> impl Iterator<Item = &'a Route> {
    let steps = || network.routes.iter().flatten();
    let given: BTreeMap<_, _> = steps().rev().map(|step| ((step.at, step.to), step.next)).collect();
    let mut outputs = vec![Vec::new(); network.nodes.len()];
    network.links.iter().for_each(|link| outputs[link.from].push(link.to));
    // A step to the end node itself, or out of a node with one link, needs no saying.
    let implied =
        |at: usize, to| outputs[at].iter().copied().find(|&next| next == to || outputs[at].len() == 1);
    let arrives = |step: &Route| {
        let onward = |&at: &usize| {
            let passes_on = network.nodes[at].kind != NodeKind::End;
            given.get(&(at, step.to)).copied().or_else(|| implied(at, step.to)).filter(|_| passes_on)
        };
        std::iter::successors(Some(step.next), onward).take(network.nodes.len()).any(|at| at == step.to)
    };
    let (sound, unsound): (Vec<&Route>, Vec<&Route>) = steps().partition(|step| arrives(step));
    for step in unsound {
        let to = &network.nodes[step.to].name;
        warnings.at(&step.place, format!("this route to {to} loops or stops short, and is left out"));
    }
    sound.into_iter()
}
