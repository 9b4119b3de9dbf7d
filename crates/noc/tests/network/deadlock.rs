//! Deadlocks: foreseen, met and avoided.

use ergscope_engine::Random;
use ergscope_noc::Routing;

use crate::*;

const ONE_WAY_RING: &str = "e0-s0 e1-s1 e2-s2 e3-s3 s0>s1 s1>s2 s2>s3 s3>s0";

fn warns(network: &Network) -> bool {
    network.warnings().iter().any(|warning| warning.contains("deadlock"))
}

/// Every endpoint sends a long message three quarters of the way round.
fn chase() -> Vec<(u64, Message)> {
    (0..4).map(|from| (0, message(from, (from + 3) % 4, 100))).collect()
}

#[test]
fn a_ring_is_safe_only_with_a_dateline() {
    for (topology, endpoints) in [(Topology::Ring, 8), (Topology::Torus, 36)] {
        let config = regular(topology, Model::Flit);
        assert!(!warns(&build(&config, endpoints)));
        assert!(warns(&build(&Config { virtual_channels: 1, ..config.clone() }, endpoints)));
        assert!(warns(&build(&Config { routing: Some(Routing::ShortestPath), ..config }, endpoints)));
    }
    for routing in [Routing::ShortestPath, Routing::DimensionOrder] {
        let mesh =
            Config { virtual_channels: 1, routing: Some(routing), ..regular(Topology::Mesh, Model::Flit) };
        assert!(!warns(&build(&mesh, 36)));
    }
}

#[test]
fn a_deadlock_is_reported_with_its_cycle_and_blocks_no_other_class() {
    let mut network = build(&Config { virtual_channels: 1, ..custom(ONE_WAY_RING, Model::Flit) }, 4);
    assert!(warns(&network));
    assert_eq!(deliver(&mut network, &chase()), [None; 4]);
    let report = network.deadlock().unwrap();
    assert!(
        ["s0 -> s1", "s1 -> s2", "s2 -> s3", "s3 -> s0"].iter().all(|link| report.contains(link)),
        "{report}"
    );
    let reply = Message { class: Class::Reply, ..message(0, 2, 1) };
    assert_eq!(deliver(&mut network, &[(1000, reply)]), [Some(1000 + 4 + 12 + 1)]);
}

#[test]
fn given_virtual_channels_can_break_the_cycle() {
    let mut config = Config { virtual_channels: 2, ..custom(ONE_WAY_RING, Model::Flit) };
    for (at, to) in (0..4).flat_map(|at| (0..4).map(move |to| (at, to))).filter(|(at, to)| at != to) {
        let step = route(&format!("s{at}"), &format!("e{to}"), &format!("s{}", (at + 1) % 4));
        config.routes.push(Route { virtual_channel: Some(u32::from(at > to)), ..step });
    }
    let mut network = build(&config, 4);
    assert!(!warns(&network));
    assert!(deliver(&mut network, &chase()).iter().all(Option::is_some));
}

/// A tree of routers and buses with a few more links, of mixed latency, width and depth.
fn random_graph(random: &mut Random, endpoints: u64) -> Config {
    let switches = 1 + random.below(9);
    let mut links: std::collections::BTreeSet<_> =
        (1..switches).map(|index| format!("s{}-s{index}", index - 1)).collect();
    for _ in 0..random.below(3) {
        let (low, high) = (random.below(2), switches - 1 - random.below(switches.min(2)));
        links.extend((low < high).then(|| format!("s{low}-s{high}")));
    }
    links.extend((0..endpoints).map(|index| format!("e{index}-s{}", random.below(switches))));
    let mut config = custom(&Vec::from_iter(links).join(" "), Model::Flit);
    for link in &mut config.links {
        link.latency = Some(1 + random.below(4) as u32);
        link.bytes_per_cycle = random.chance(0.2).then_some(11);
        link.virtual_channels = random.chance(0.5).then_some(1);
    }
    config.switches.iter_mut().for_each(|switch| switch.bus_lanes = random.chance(0.3).then_some(2));
    config
}

#[test]
fn under_random_load_all_arrives_unless_a_deadlock_was_foreseen_and_is_reported() {
    let (mut random, mut deadlocks) = (Random::new(2), 0);
    for _ in 0..300 {
        let endpoints = 2 + random.below(30);
        let mut config = match [Topology::Bus, Topology::Ring, Topology::Mesh, Topology::Torus]
            .get(random.below(7) as usize)
        {
            Some(&topology) => regular(topology, Model::Flit),
            None => random_graph(&mut random, endpoints),
        };
        let mut upto = |most: u64| 1 + random.below(most) as u32;
        (config.virtual_channels, config.buffer_flits, config.router_latency) = (upto(3), upto(6), upto(5));
        let mut one = |_| {
            let class = [Class::Request, Class::Snoop, Class::Reply][random.below(3) as usize];
            let (from, to) = (random.below(endpoints) as usize, random.below(endpoints) as usize);
            (random.below(100), Message { class, ..message(from, to, 1 + random.below(9) as u32) })
        };
        let messages: Vec<_> = (0..400).map(&mut one).collect();
        let mut network = build(&config, endpoints as usize);
        let arrivals = deliver(&mut network, &messages);
        let stuck = arrivals.contains(&None);
        assert_eq!(network.deadlock().is_some(), stuck, "{config:?}");
        assert!(!stuck || warns(&network), "{config:?}");
        for ((sent, one), arrival) in messages.iter().zip(arrivals) {
            let least = clock().cycle_at(network.zero_load_latency(one.from, one.to, FLIT));
            assert!(arrival.is_none_or(|arrival| arrival >= sent + least));
        }
        deadlocks += u32::from(stuck);
    }
    assert!(deadlocks > 5, "only {deadlocks} deadlocks were met");
}
