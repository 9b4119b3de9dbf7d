//! Translating hot code to host code changes nothing but the speed.

use std::fs;

use ergscope_results::Results;

use crate::support::{Scratch, text};

/// Runs a command with the JIT and without, and requires the same output, statistics and tables. Only a process
/// of over a million instructions is translated.
#[track_caller]
fn compare(options: &str, command: &[&str]) {
    let scratch = Scratch::new();
    let [translated, interpreted] = ["1", "0"].map(|switch| {
        let mut run = scratch.ergscope(&format!("run --out out{switch} {options} --"));
        let output = run.args(command).env("ERGSCOPE_JIT", switch).output().unwrap();
        assert!(output.status.success() && !output.stdout.is_empty(), "{}", text(&output.stderr));
        let folder = scratch.path(&format!("out{switch}"));
        let tables = ["intervals.csv", "functions.csv"].map(|name| fs::read(folder.join(name)).ok());
        (output.stdout, Results::read(&folder).unwrap().stats, tables)
    });
    assert!(translated == interpreted, "{options} {command:?}");
}

#[test]
fn functional_runs_are_the_same() {
    compare("--mode functional", &["bzip2", "-c", "input.txt"]);
    compare("--mode functional", &["awk", "{s += sin($2) / 3} END {print s}", "input.txt"]);
}

#[test]
fn threads_and_processes_interleave_alike() {
    compare(
        "--mode functional --set cpu.cores=4",
        &["xz", "-c", "-T3", "-1", "--block-size=2000", "input.txt"],
    );
    compare("--mode functional --set cpu.cores=2", &["sh", "-c", "seq 5000 | sort -r | gzip"]);
}

#[test]
fn timing_after_a_fast_forward_is_the_same() {
    compare("--skip 2500k --max-instructions 50k", &["sh", "-c", "echo first; bzip2 -c input.txt"]);
    compare("--roi-function fclose", &["bzip2", "-c", "input.txt"]);
}

#[cfg(feature = "slow-tests")]
#[test]
fn large_programs_are_the_same() {
    let script = "import json, math; print(json.dumps([math.erf(i / 999) for i in range(5000)]))";
    // Without -I, Python lists its folder, which holds the first run's results by the second.
    compare("--mode functional", &["python3", "-I", "-c", script]);
    compare(
        "--mode functional",
        &["sh", "-c", "echo 'int f(int x) { return x / 7; }' | gcc -O2 -S -o - -xc -"],
    );
}
