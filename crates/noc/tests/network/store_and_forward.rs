//! The store-and-forward model.

use ergscope_engine::{Random, Time};
use ergscope_noc::{Class, Config, Message, Model, Network, Routing, Topology};

fn config(topology: Topology) -> Config {
    Config {
        topology,
        model: Model::StoreAndForward,
        frequency_mhz: 1000.0,
        flit_bytes: 8,
        link_latency: 0,
        router_latency: 0,
        ..Config::default()
    }
}

fn network(config: &Config, endpoints: usize) -> Network {
    Network::new(config, &Vec::from_iter((0..endpoints).map(|number| format!("n{number}")))).unwrap()
}

fn message(from: usize, to: usize, bytes: u32) -> Message {
    Message { from, to, bytes, class: Class::Request, token: 0 }
}

/// Sends the messages in cycle 0, and returns the cycles of their arrivals.
fn arrivals(network: &mut Network, messages: &[Message]) -> Vec<u64> {
    messages.iter().for_each(|&message| _ = network.send(message, Time::ZERO));
    while network.next_event() != Time::NEVER {
        network.advance(network.next_event());
    }
    std::iter::from_fn(|| network.pop_delivered()).map(|delivered| delivered.at.nanos()).collect()
}

#[test]
fn a_message_crosses_each_link_and_switch_whole() {
    for (bytes, cycles) in [(8, 4), (9, 7), (32, 13)] {
        let mut network = network(&config(Topology::Crossbar), 2);
        assert_eq!(network.zero_load_latency(0, 1, bytes).nanos(), cycles);
        assert_eq!(arrivals(&mut network, &[message(0, 1, bytes)]), [cycles]);
    }
}

#[test]
fn messages_follow_each_other_at_the_narrowest_bandwidth() {
    let mut narrow = config(Topology::Crossbar);
    narrow.switch_bytes_per_cycle.insert("crossbar".into(), 2);
    assert_eq!(arrivals(&mut network(&narrow, 2), &[message(0, 1, 8); 3]), [7, 11, 15]);
}

#[test]
fn a_bus_carries_as_many_messages_as_it_has_lanes() {
    let messages = [message(0, 1, 32), message(2, 3, 32)];
    for (bus_lanes, expected) in [(1, [5, 9]), (2, [5, 5])] {
        let bus = Config { bus_lanes, ..config(Topology::Bus) };
        assert_eq!(arrivals(&mut network(&bus, 4), &messages), expected);
    }
}

#[test]
fn a_full_buffer_has_no_room() {
    let mut network = network(&Config { buffer_flits: 2, ..config(Topology::Crossbar) }, 2);
    for _ in 0..2 {
        assert!(network.has_room(&message(0, 1, 8)));
        network.send(message(0, 1, 8), Time::ZERO);
    }
    assert!(!network.has_room(&message(0, 1, 8)));
    assert_eq!(network.stored().count(), 2);
}

#[test]
fn every_message_arrives_unless_the_routes_deadlock() {
    let mut random = Random::new(5);
    let mut draw =
        || message(random.below(9) as usize, random.below(9) as usize, 1 + random.below(40) as u32);
    let messages: Vec<Message> = (0..2000).map(|_| draw()).collect();
    for topology in [Topology::Mesh, Topology::Torus, Topology::Ring, Topology::Bus] {
        let mut network = network(&Config { buffer_flits: 2, ..config(topology) }, 9);
        assert_eq!(arrivals(&mut network, &messages).len(), messages.len());
        assert_eq!(network.deadlock(), None);
    }
    let routing = Some(Routing::ShortestPath);
    let mut ring = network(&Config { routing, buffer_flits: 1, ..config(Topology::Ring) }, 9);
    assert!(arrivals(&mut ring, &messages).len() < messages.len());
    assert!(ring.deadlock().is_some());
}
