//! Large programs and large machines. `scripts/test --full` runs these.

use crate::support::{MODES, Scratch};

#[test]
fn interpreters_and_compressors_match_the_host_in_both_modes() {
    let scratch = Scratch::new();
    let commands: [&[&str]; 5] = [
        &["perl", "-ne", r"$n{$1}++ if /(\d+)/; END {print scalar keys %n}", "input.txt"],
        &["python3", "-c", "import json, math; print(json.dumps([math.erf(i / 9) for i in range(50)]))"],
        &["awk", "{s += $2 / 3} END {printf \"%.6f\\n\", s}", "input.txt"],
        &["bzip2", "-c", "input.txt"],
        &["xz", "-c", "-T3", "-1", "--block-size=2000", "input.txt"],
    ];
    for mode in MODES {
        for command in commands {
            scratch.like_host(mode, command);
        }
    }
}

#[test]
fn the_compiler_matches_the_host_in_both_modes() {
    let scratch = Scratch::new();
    scratch.write("square.c", "int square(int x) { return x * x; }");
    for mode in MODES {
        scratch.like_host(mode, &["gcc", "-O2", "-S", "-o", "-", "square.c"]);
    }
}

#[test]
fn the_largest_machine_runs_threads_repeatably() {
    let scratch = Scratch::new();
    let [first, second] = [(); 2].map(|()| scratch.like_host("--set cpu.cores=256", &["./guest", "threads"]));
    assert!(first.results.stats == second.results.stats);
}
