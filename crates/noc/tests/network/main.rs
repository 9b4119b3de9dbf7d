//! Tests of whole networks, through the crate's interface.

mod deadlock;
mod routing;
mod store_and_forward;
mod timing;
mod traffic;

use ergscope_engine::{Clock, Layout, Snapshot, Time};
use ergscope_noc::{Class, Config, Link, Message, Model, Network, Route, Sent, Switch, Topology};

const MODELS: [Model; 2] = [Model::Reservation, Model::Flit];
const FLIT: u32 = 32;

fn clock() -> Clock {
    Clock::from_mhz(Config::default().frequency_mhz)
}

fn names(count: usize) -> Vec<String> {
    (0..count).map(|index| format!("e{index}")).collect()
}

fn regular(topology: Topology, model: Model) -> Config {
    Config { topology, model, ..Config::default() }
}

fn build(config: &Config, endpoints: usize) -> Network {
    Network::new(config, &names(endpoints)).unwrap()
}

/// A graph from links such as `"e0-s0 s0>s1"`, where `>` is one way. Names that start with `s` are switches.
fn custom(links: &str, model: Model) -> Config {
    let link = |text: &str| {
        let (from, to) = text.split_once(['-', '>']).unwrap();
        Link { from: from.into(), to: to.into(), one_way: text.contains('>'), ..Link::default() }
    };
    let switches: std::collections::BTreeSet<_> =
        links.split([' ', '-', '>']).filter(|name| name.starts_with('s')).collect();
    let switches = switches.into_iter().map(|name| Switch { name: name.into(), bus_lanes: None }).collect();
    Config { switches, links: links.split(' ').map(link).collect(), ..regular(Topology::Custom, model) }
}

fn route(at: &str, to: &str, next: &str) -> Route {
    Route { at: at.into(), to: to.into(), next: next.into(), virtual_channel: None }
}

fn message(from: usize, to: usize, flits: u32) -> Message {
    Message { from, to, bytes: flits * FLIT, class: Class::Request, token: 0 }
}

/// Sends each message in its cycle, runs until nothing moves, and returns the cycle in which each arrived.
fn deliver(network: &mut Network, messages: &[(u64, Message)]) -> Vec<Option<u64>> {
    let mut arrivals = vec![None; messages.len()];
    for (index, &(cycle, message)) in messages.iter().enumerate() {
        if let Sent::At(at) = network.send(Message { token: index as u64, ..message }, clock().time(cycle)) {
            arrivals[index] = Some(clock().cycle_at(at));
        }
    }
    while network.next_event() != Time::NEVER {
        network.advance(network.next_event());
        while let Some(delivered) = network.pop_delivered() {
            assert_eq!(arrivals[delivered.token as usize].replace(clock().cycle_at(delivered.at)), None);
        }
    }
    arrivals
}

fn last_arrival(config: &Config, endpoints: usize, messages: &[(u64, Message)]) -> u64 {
    deliver(&mut build(config, endpoints), messages).into_iter().map(Option::unwrap).max().unwrap()
}

fn statistic(network: &Network, name: &str) -> Option<f64> {
    let now = clock().time(1000);
    let layout = Layout::of(|recorder| network.record(recorder, "noc", "", now));
    let snapshot = Snapshot::take(|recorder| network.record(recorder, "noc", "", now));
    layout.value(name, &snapshot).map(|value| value.as_f64())
}
