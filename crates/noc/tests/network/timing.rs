//! How long messages take. By default a router takes 4 cycles and a link 1.

use ergscope_engine::Random;

use crate::*;

#[test]
fn a_lone_message_takes_its_links_its_routers_and_its_flits() {
    for model in MODELS {
        assert_eq!(
            last_arrival(&regular(Topology::Crossbar, model), 4, &[(10, message(0, 1, 3))]),
            10 + 2 + 4 + 3
        );
        assert_eq!(
            last_arrival(&regular(Topology::Mesh, model), 16, &[(0, message(0, 15, 5))]),
            8 + 7 * 4 + 5
        );
        assert_eq!(
            last_arrival(&regular(Topology::Torus, model), 16, &[(0, message(0, 15, 5))]),
            4 + 3 * 4 + 5
        );
    }
}

#[test]
fn both_models_take_the_zero_load_latency_whatever_the_pipeline() {
    let mut random = Random::new(1);
    for topology in [Topology::Crossbar, Topology::Bus, Topology::Ring, Topology::Mesh, Topology::Torus] {
        for (model, router_latency) in
            MODELS.into_iter().flat_map(|model| (1..7).map(move |cycles| (model, cycles)))
        {
            let config = Config {
                router_latency,
                link_latency: 1 + random.below(3) as u32,
                ..regular(topology, model)
            };
            let endpoints = 1 + random.below(30);
            let mut network = build(&config, endpoints as usize);
            for start in (0..10).map(|index| index * 1000) {
                let one = message(
                    random.below(endpoints) as usize,
                    random.below(endpoints) as usize,
                    random.below(8) as u32,
                );
                let expected = clock().cycle_at(network.zero_load_latency(one.from, one.to, one.bytes));
                assert_eq!(deliver(&mut network, &[(start, one)]), [Some(start + expected)], "{config:?}");
            }
        }
    }
}

#[test]
fn a_bus_carries_one_message_for_each_lane_where_a_crossbar_carries_all() {
    let messages = [0, 2, 4, 6].map(|from| (0, message(from, from + 1, 8)));
    for model in MODELS {
        let bus = |bus_lanes| Config { bus_lanes, ..regular(Topology::Bus, model) };
        let configs = [regular(Topology::Crossbar, model), bus(2), bus(1)];
        assert_eq!(configs.map(|config| last_arrival(&config, 8, &messages)), [6 + 8, 6 + 16, 6 + 32]);
    }
}

#[test]
fn messages_for_one_endpoint_share_its_link() {
    let messages = [1, 2, 3].map(|from| (0, message(from, 0, 8)));
    for model in MODELS {
        assert_eq!(last_arrival(&regular(Topology::Crossbar, model), 4, &messages), 6 + 24);
    }
}

#[test]
fn a_narrow_link_sets_the_pace() {
    for model in MODELS {
        let mut config = custom("e0-s0 s0-e1", model);
        config.links[1].bytes_per_cycle = Some(FLIT / 4);
        assert_eq!(last_arrival(&config, 2, &[(0, message(0, 1, 5))]), 6 + 20);
    }
}

#[test]
fn a_buffer_of_one_flit_makes_each_flit_wait_for_a_credit() {
    let config = Config { buffer_flits: 1, ..regular(Topology::Crossbar, Model::Flit) };
    let [short, long] = [10, 11].map(|flits| last_arrival(&config, 2, &[(0, message(0, 1, flits))]));
    assert_eq!(long - short, 1 + 3, "a cycle for the flit, and three for its credit");
}

#[test]
fn an_early_booking_of_a_distant_link_does_not_hold_up_a_nearer_message() {
    let mut network = build(&regular(Topology::Mesh, Model::Reservation), 16);
    assert_eq!(
        deliver(&mut network, &[(0, message(0, 15, 2)), (1, message(14, 15, 2))])[1],
        Some(1 + 3 + 8 + 2)
    );
}

#[test]
fn links_buffers_and_nodes_count_what_crosses_them() {
    for model in MODELS {
        let mut network = build(&regular(Topology::Mesh, model), 4);
        deliver(&mut network, &[(0, message(0, 3, 1)), (100, message(0, 1, 1))]);
        for (name, value) in [
            ("noc.latency", 14.5),
            ("noc.link.flits", 7.0),
            ("noc.link.router0_to_router1.utilization", 0.002),
            ("noc.link.router1_to_router3.buffered", 4.0),
            ("noc.switch.router1.flits", 2.0),
            ("noc.switch.router2.flits", 0.0),
            ("noc.endpoint.e0.sent_bytes", 64.0),
            ("noc.endpoint.e3.latency", 17.0),
        ] {
            assert_eq!(statistic(&network, name), Some(value), "{name}");
        }
    }
}

#[test]
fn a_large_network_itemizes_its_nodes_but_not_its_links() {
    let mut network = build(&regular(Topology::Mesh, Model::Flit), 256);
    deliver(&mut network, &[(0, message(0, 1, 2))]);
    let names = ["noc.switch.router0.flits", "noc.link.flits", "noc.link.router0_to_router1.flits"];
    assert_eq!(names.map(|name| statistic(&network, name)), [Some(2.0), Some(6.0), None]);
}
