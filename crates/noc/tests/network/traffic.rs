//! Synthetic traffic, against BookSim2 (commit 28f4329) and against the limits that a topology sets.

use ergscope_noc::{Measurement, Pattern, Traffic, TrafficError};

use crate::*;

fn measure(
    config: &Config,
    endpoints: usize,
    pattern: Pattern,
    rate: f64,
) -> Result<Measurement, TrafficError> {
    Traffic { pattern, packet_flits: 5, rate, warmup: 2000, cycles: 6000, seed: 1 }
        .measure(build(config, endpoints))
}

fn assert_near(got: f64, expected: f64) {
    assert!((got / expected - 1.0).abs() < 0.05, "{got} is not near {expected}");
}

#[test]
fn latency_under_load_is_booksims() {
    for (topology, endpoints, pattern, rate, booksim) in [
        (Topology::Mesh, 64, Pattern::Uniform, 0.3, 49.57),
        (Topology::Mesh, 64, Pattern::Transpose, 0.1, 40.23),
        (Topology::Torus, 16, Pattern::Uniform, 0.6, 32.21),
        (Topology::Torus, 16, Pattern::Transpose, 0.4, 26.39),
    ] {
        let measured = measure(&regular(topology, Model::Flit), endpoints, pattern, rate).unwrap();
        assert_near(measured.latency.unwrap(), booksim);
        assert!(!measured.saturated);
    }
}

#[test]
fn a_mesh_saturates_where_booksims_does() {
    let measured = measure(&regular(Topology::Mesh, Model::Flit), 64, Pattern::Uniform, 0.5).unwrap();
    assert_near(measured.accepted_rate, 0.403);
    assert!(measured.saturated);
}

#[test]
fn the_bottleneck_sets_the_accepted_rate() {
    for model in MODELS {
        let rate =
            |topology, pattern| measure(&regular(topology, model), 16, pattern, 0.9).unwrap().accepted_rate;
        assert_near(rate(Topology::Bus, Pattern::Uniform), 1.0 / 16.0);
        assert_near(rate(Topology::Crossbar, Pattern::HotSpot { endpoint: 3, share: 1.0 }), 1.0 / 16.0);
        assert!(
            (0.45..0.505).contains(&rate(Topology::Mesh, Pattern::BitComplement)),
            "two flows share a link"
        );
    }
}

#[test]
fn traffic_that_deadlocks_or_makes_no_sense_is_an_error() {
    let ring = Config { virtual_channels: 1, ..regular(Topology::Ring, Model::Flit) };
    for (pattern, rate, words) in [
        (Pattern::Uniform, 0.9, "deadlocked"),
        (Pattern::Uniform, f64::NAN, "rate"),
        (Pattern::Transpose, 0.1, "square"),
        (Pattern::HotSpot { endpoint: 12, share: 0.5 }, 0.1, "0 to 11"),
    ] {
        assert!(measure(&ring, 12, pattern, rate).unwrap_err().to_string().contains(words), "{words}");
    }
}
