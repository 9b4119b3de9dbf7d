//! A sampled GPU, against one that times everything.

use ergscope_engine::{Random, Snapshot, Time};
use ergscope_gpu::Config;
use ergscope_gpu_isa::Grid;

use crate::rig::{Kernel, Rig, Statistics, cypress, tahiti, v100};

/// Each group takes `rounds` turns of a loop. It is the same in every lane, which is quick to simulate on `tahiti`.
fn looping(rounds: &str) -> String {
    format!(
        "uint g = get_group_id(0), x = g, n = {rounds};
         for (uint k = 0; k < n; k++) x = (x ^ (x >> 7)) + (x << 3) + k;
         data[i] += x;"
    )
}

/// Two units, which hold eight groups together.
fn small(mut config: Config) -> Config {
    (config.units, config.unit.groups, config.unit.barriers) = (2, 4, 4);
    config
}

/// Runs the launches in both ways. Results must be the same, and cycles near. Returns the sampled statistics.
#[track_caller]
fn compare(config: &Config, kernel: &Kernel, launches: &[(Grid, u64)]) -> Vec<Statistics> {
    let (mut timed, mut sampled) = (Rig::new(config, kernel), Rig::sampled(config, kernel));
    let mut all = Vec::new();
    for &(grid, p) in launches {
        let (expected, found) = (timed.run(grid, p), sampled.run(grid, p));
        for exact in ["instructions", "groups_", "operations.", "lanes.", "registers.", "memory.transactions"]
        {
            assert_eq!(found.under(exact), expected.under(exact));
        }
        all.push(found);
    }
    let ratio = sampled.now.seconds() / timed.now.seconds();
    assert!((0.95..1.05).contains(&ratio), "{}: {ratio} times the cycles", config.name);
    assert!(sampled.buffer() == timed.buffer());
    all
}

fn skipped(counted: &[Statistics]) -> f64 {
    counted[0].get("sampling.skipped_groups") / counted[0].get("groups_mapped")
}

#[test]
fn most_of_an_even_launch_is_skipped_in_every_family() {
    let body = looping("p");
    for (mut config, kernel) in [
        (tahiti(), Kernel::compile(&body)),
        (cypress(), Kernel::compile_for_cypress(&body)),
        (v100(), Kernel::compile_to_ptx(&body)),
    ] {
        (config.units, config.unit.groups, config.unit.barriers) = (2, 1, 1);
        assert!(skipped(&compare(&config, &kernel, &[(Grid::linear(101, 32), 100)])) > 0.5);
    }
}

#[track_caller]
fn samples_uneven_groups(rounds: &str) {
    let counted =
        compare(&small(tahiti()), &Kernel::compile(&looping(rounds)), &[(Grid::linear(450, 64), 0)]);
    assert!(skipped(&counted) > 0.1);
}

#[test]
fn groups_that_keep_growing_are_mostly_timed() {
    let kernel = Kernel::compile(&looping("20 + g / 8"));
    assert!(skipped(&compare(&small(tahiti()), &kernel, &[(Grid::linear(450, 64), 0)])) < 0.5);
}

#[test]
fn groups_of_random_lengths_are_skipped_too() {
    samples_uneven_groups("(g * 2654435761u >> 13) % 100");
}

#[test]
fn a_heavier_phase_is_timed_anew() {
    samples_uneven_groups("g > 350 ? 100 : 20");
}

#[test]
fn a_lone_long_group_is_handed_to_the_chip() {
    samples_uneven_groups("g == 390 ? 5000 : 30");
}

#[test]
fn two_long_waves_and_the_partial_one_are_enough() {
    let counted = compare(&small(tahiti()), &Kernel::compile(&looping("p")), &[(Grid::linear(38, 64), 5000)]);
    assert_eq!(counted[0].get("sampling.skipped_groups"), 16.0);
}

#[test]
fn a_launch_of_two_waves_is_timed_whole() {
    let counted = compare(&small(tahiti()), &Kernel::compile(&looping("p")), &[(Grid::linear(16, 64), 500)]);
    assert_eq!(counted[0].get("sampling.estimated_cycles"), 0.0);
}

#[test]
fn skipped_groups_leave_their_data_in_the_l2() {
    let (config, kernel) = (small(tahiti()), Kernel::compile(&looping("p")));
    let mut rig = Rig::sampled(&config, &kernel);
    assert!(skipped(&[rig.run(Grid::linear(800, 64), 100)]) > 0.5);
    let again = rig.run(Grid::linear(200, 256), 0);
    assert!(again.get("mem.l2.read_hits") > 0.0 && again.get("mem.l2.read_misses") < 10.0);
}

#[test]
fn a_skipped_group_that_waits_for_a_timed_one_is_finished_by_the_chip() {
    let body = looping("p")
        + "if (l == 0) { while (atomic_add(data + 100000, 0) != g) {} atomic_add(data + 100000, 1); }
           barrier(CLK_LOCAL_MEM_FENCE);";
    let mut rig = Rig::sampled(&small(tahiti()), &Kernel::compile(&body));
    assert_eq!(rig.run(Grid::linear(300, 128), 20).get("groups_finished"), 300.0);
    assert_eq!(rig.word(100_000), 300);
}

#[test]
fn like_launches_reuse_a_timing_until_their_arguments_change() {
    let launches: Vec<_> = [40; 10].into_iter().chain([400]).map(|p| (Grid::linear(5, 64), p)).collect();
    let counted = compare(&small(tahiti()), &Kernel::compile(&looping("p")), &launches);
    let reused: Vec<_> = counted.iter().map(|launch| launch.get("sampling.reused_launches") as u8).collect();
    assert_eq!(reused, [0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 0]);
}

#[test]
fn a_reused_launch_that_turns_out_longer_is_timed_after_all() {
    let launches: Vec<_> = (0..12).map(|p| (Grid::linear(20, 64), p)).collect();
    let counted = compare(&small(tahiti()), &Kernel::compile(&looping("p < 8 ? 20 : 2000")), &launches);
    assert_eq!([7, 8].map(|launch| counted[launch].get("sampling.reused_launches")), [1.0, 0.0]);
}

#[test]
fn estimates_grow_evenly_and_add_up_in_every_interval() {
    let config = small(tahiti());
    let (mut rig, mut random) =
        (Rig::sampled(&config, &Kernel::compile(&looping("p + g % 7"))), Random::new(1));
    for token in 0..5 {
        let job = rig.job(Grid::linear(400, 64), 60);
        rig.submit(token, job);
    }
    let (layout, mut last) = (rig.layout(), rig.snapshot());
    let names: Vec<String> = layout.definitions().map(|definition| definition.name).collect();
    let mut now = Time::ZERO;
    while rig.gpu.is_busy() {
        now += Time(1 + random.below(4_000_000_000));
        while rig.gpu.is_busy() && rig.gpu.next_event().min(rig.gpu.memory_event(&rig.memory)) <= now {
            rig.step().unwrap();
        }
        let snapshot = Snapshot::take(|recorder| rig.gpu.record(recorder, &rig.memory, now));
        let interval = snapshot.since(&last);
        let value = |name: &str| layout.value(name, &interval).unwrap().as_f64();
        let sum = |prefix| {
            names.iter().filter(|name| name.starts_with(prefix)).map(|name| value(name)).sum::<f64>()
        };
        assert_eq!(sum("gpu.stalls."), value("gpu.wavefront_cycles"));
        assert_eq!(sum("gpu.classes."), value("gpu.instructions"));
        assert_eq!(value("gpu.active_cycles") + value("gpu.idle_unit_cycles"), 2.0 * value("gpu.cycles"));
        assert_eq!(value("gpu.mem.l2.hits") + value("gpu.mem.l2.misses"), value("gpu.mem.l2.accesses"));
        assert!(value("gpu.instructions") <= 10.0 * value("gpu.cycles") + 10.0);
        last = snapshot;
    }
    assert_eq!(layout.value("gpu.sampling.reused_launches", &last).unwrap().as_f64(), 2.0);
}
