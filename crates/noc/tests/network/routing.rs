//! Which way messages go, and what is refused.

use crate::*;

const TRIANGLE: &str = "e0-s0 e1-s1 s0-s1 s0-s2 s2-s1";

#[test]
fn a_given_route_may_be_longer_than_the_shortest() {
    for model in MODELS {
        let mut config = custom(TRIANGLE, model);
        assert_eq!(last_arrival(&config, 2, &[(0, message(0, 1, 1))]), 3 + 8 + 1);
        config.routes = vec![route("s0", "e1", "s2"), route("s2", "e1", "s1")];
        assert_eq!(last_arrival(&config, 2, &[(0, message(0, 1, 1))]), 4 + 12 + 1);
        assert!(!build(&config, 2).has_route(1, 0));
    }
}

#[test]
fn no_route_goes_against_a_link_or_through_an_endpoint() {
    let network = build(&custom("e0>s0 s0>e1 e1>e2", Model::Flit), 3);
    let pairs = [(0, 1), (1, 2), (1, 0), (0, 2), (0, 3)];
    assert_eq!(pairs.map(|(from, to)| network.has_route(from, to)), [true, true, false, false, false]);
}

#[test]
fn placed_endpoints_share_a_router() {
    let placement = [("e0", 0), ("e1", 3), ("e2", 3)].map(|(name, router)| (name.to_owned(), router)).into();
    let network = build(&Config { placement, ..regular(Topology::Mesh, Model::Flit) }, 3);
    assert_eq!([1, 0].map(|from| clock().cycle_at(network.zero_load_latency(from, 2, FLIT))), [7, 17]);
}

#[test]
fn a_bad_graph_is_refused_by_its_key() {
    type Spoil = fn(&mut Config);
    let cases: [(&str, &str, Spoil); 9] = [
        ("links.1.to", "nearest is \"s1\"", |config| config.links[1].to = "s11".into()),
        ("links.4.to", "linked already", |config| config.links[4].to = "s0".into()),
        ("switches.2.name", "two nodes", |config| config.switches[2].name = "e0".into()),
        ("links.0.latency", "from 1", |config| config.links[0].latency = Some(0)),
        ("links", "custom", |config| (config.topology, config.switches) = (Topology::Mesh, Vec::new())),
        ("routes.0.next", "no link", |config| config.routes = vec![route("s0", "e1", "e1")]),
        ("routes.0.to", "a switch", |config| config.routes = vec![route("s0", "s1", "s1")]),
        ("routes.0.next", "stop short", |config| config.routes = vec![route("s0", "e1", "s2")]),
        ("routes.0.next", "loop", |config| {
            config.routes = vec![route("s0", "e1", "s2"), route("s2", "e1", "s0")]
        }),
    ];
    for (key, words, spoil) in cases {
        let mut config = custom(TRIANGLE, Model::Flit);
        spoil(&mut config);
        let error = Network::new(&config, &names(2)).unwrap_err();
        assert!(error.key == key && error.cause.contains(words), "{error}");
    }
}

#[test]
fn a_setting_without_effect_gets_a_warning() {
    let network = build(&Config { rows: Some(2), ..Config::default() }, 4);
    assert!(matches!(network.warnings(), [warning] if warning.contains("rows")));
}

#[test]
fn names_stay_text_in_graphviz() {
    let network = Network::new(&Config::default(), &["a\"]; b -> c [\\N &lt;\n".into()]).unwrap();
    let drawing = network.graphviz();
    assert!(drawing.contains(r#"n0 [label="a\"]; b -> c [\\N &amp;lt; ", shape=box];"#), "{drawing}");
    assert!(drawing.contains("n0 -> n1 [dir=both];"));
}
