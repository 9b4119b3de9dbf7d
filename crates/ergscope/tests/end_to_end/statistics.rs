//! Statistics add up, and all are explained.

use crate::support::{MODES, Scratch};

#[test]
fn slots_accesses_cores_and_intervals_add_up() {
    let scratch = Scratch::new();
    for threads in [1, 2] {
        let options = format!("--interval 5000 --set cpu.cores=2 --set cpu.threads={threads}");
        let run = scratch.run(&options, &["./guest", "threads"]);
        let slots: f64 = run.results.stats.under("cpu.slots.").map(|(_, slots)| slots).sum();
        assert_eq!(slots, 6.0 * run.stat("cpu.cycles"));
        for level in ["l1i", "l1d", "l2", "l3"] {
            let [hits, misses, all] =
                ["hits", "misses", "accesses"].map(|name| run.stat(&format!("mem.{level}.{name}")));
            assert!(misses > 0.0 && hits + misses == all, "{level}");
        }
        for name in ["instructions", "cycles"] {
            let cores = [0, 1].map(|core| run.stat(&format!("cpu.core{core}.{name}")));
            assert_eq!(cores[0] + cores[1], run.stat(&format!("cpu.{name}")));
        }
        for name in ["cpu.instructions", "cpu.cycles", "mem.l1d.misses", "cpu.branch.mispredicts"] {
            let column = run.intervals(name);
            assert!(column.len() > 3 && column.iter().sum::<f64>() == run.stat(name), "{name}");
        }
    }
}

#[test]
fn both_modes_count_alike_and_only_detailed_mode_tells_time() {
    let scratch = Scratch::new();
    let [functional, detailed] = MODES.map(|mode| scratch.run(mode, &["sha256sum", "input.txt"]));
    assert_eq!(functional.stat("cpu.instructions"), detailed.stat("cpu.instructions"));
    assert_eq!(
        functional.intervals("cpu.instructions").iter().sum::<f64>(),
        functional.stat("cpu.instructions")
    );
    for name in ["time.seconds", "cpu.cycles"] {
        assert!(functional.results.stats.get(name).is_none() && detailed.stat(name) > 0.0, "{name}");
    }
}

#[test]
fn counters_explains_every_statistic_of_a_run() {
    let scratch = Scratch::new();
    let listing = scratch.prints("counters --per-unit");
    assert!(
        listing.lines().all(|line| line.split_whitespace().count() > 2),
        "a unit or a meaning is missing"
    );
    let listed: Vec<&str> = listing.lines().filter_map(|line| line.split(' ').next()).collect();
    for mode in MODES {
        let run = scratch.run(mode, &["./guest", "sum", "1"]);
        for (name, _) in run.results.stats.under("") {
            assert!(listed.contains(&name), "{name}");
        }
    }
}

#[test]
fn the_summary_fits_one_screen_and_report_repeats_it() {
    let scratch = Scratch::new();
    let run = scratch.run("", &["sha256sum", "input.txt"]);
    let report = scratch.prints("report out0");
    assert!(run.errors().contains(&report) && !run.errors().contains('\x1b'), "{}", run.errors());
    assert!(
        report.lines().count() <= 24 && report.lines().all(|line| line.chars().count() <= 80),
        "{report}"
    );
    for part in ["IPC", "useful work", "Branch predictor", "L1 data cache", "L3 cache", "bottleneck"] {
        assert!(report.contains(part), "{part} is not in:\n{report}");
    }
    let counts = scratch.run(MODES[0], &["./guest", "threads"]).errors();
    assert!(
        ["System calls", "New processes", "New threads     4"].iter().all(|part| counts.contains(part)),
        "{counts}"
    );
}
