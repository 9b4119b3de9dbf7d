//! The manual's examples work as written.
//!
//! A `toml` block that starts with `# NAME.toml` is saved under that name. An `sh` block is run.

use std::fs;
use std::path::Path;

use crate::support::{ERGSCOPE, Scratch, text};

fn follow(page: &str) {
    let scratch = Scratch::new();
    let page =
        fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs").join(page)).unwrap();
    scratch.write("README.md", &page);
    let path = format!("{}:/usr/bin:/bin", Path::new(ERGSCOPE).parent().unwrap().display());
    let mut scripts = 0;
    for (language, block) in page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n')) {
        if language == "toml" {
            let name = block
                .lines()
                .next()
                .and_then(|line| line.strip_prefix("# "))
                .expect("the block names its file");
            assert!(page.matches(name).count() > 1, "no command uses {name}");
            scratch.write(name, block);
        } else if language == "sh" {
            let output = scratch.command("sh").env("PATH", &path).args(["-ec", block]).output().unwrap();
            assert!(output.status.success(), "{block}{}", text(&output.stderr));
            scripts += 1;
        }
    }
    assert!(scripts > 0);
}

#[test]
fn the_examples_of_running_work() {
    follow("running.md");
}

#[test]
fn the_examples_of_the_report_work() {
    follow("report.md");
}

#[test]
fn the_examples_of_checkpoints_work() {
    follow("checkpoints.md");
}

#[test]
fn the_examples_of_machines_work() {
    follow("machines.md");
}

#[test]
fn the_examples_of_sweeps_work() {
    follow("sweeps.md");
}

#[cfg(feature = "slow-tests")]
#[test]
fn the_tutorial_works() {
    follow("tutorial.md");
}

#[test]
fn the_examples_of_results_work() {
    follow("results.md");
}

#[test]
fn the_examples_of_profiling_work() {
    follow("profiling.md");
}

#[test]
fn the_examples_of_sampling_work() {
    follow("sampling.md");
}

#[test]
fn the_examples_of_power_work() {
    follow("power.md");
}

#[test]
fn the_examples_of_gpus_work() {
    follow("gpu.md");
}

#[test]
fn the_examples_of_evergreen_work() {
    follow("evergreen.md");
}

#[test]
fn the_examples_of_installing_work() {
    follow("install.md");
}

#[test]
fn the_examples_of_packing_work() {
    follow("packing.md");
}

#[test]
fn the_examples_of_multi2sim_work() {
    follow("multi2sim.md");
}
