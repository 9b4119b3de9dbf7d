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

#[test]
fn a_thousand_threads_run_in_detail() {
    Scratch::new().like_host("--mode detailed", &["./guest", "gather", "1000"]);
}

#[test]
fn programs_that_need_a_terminal_or_inotify_match_the_host() {
    let scratch = Scratch::new();
    for line in
        ["script -qec 'stty size; test -t 1 && echo yes' /dev/null", "true & tail -f --pid=$! input.txt 2>&1"]
    {
        assert_eq!(scratch.like_host(MODES[0], &["sh", "-c", line]).results.run.warnings, [""; 0]);
    }
}
