//! `ergscope dram` and `ergscope noc`, as users run them.

use std::fmt::Write;
use std::process::{Command, Output};

use ergscope_engine::Random;
use serde_json::Value;

/// Runs the command in a folder that holds one file.
fn ergscope(arguments: &str, file: &str, text: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join(file), text).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ergscope"));
    command.args(arguments.split(' ')).current_dir(&folder).output().unwrap()
}

fn json(output: Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

fn assert_refused(output: Output, words: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(125) && words.iter().all(|word| message.contains(word)),
        "{message}"
    );
}

/// The network file that the manual shows.
fn example_network() -> &'static str {
    let manual = include_str!("../../../docs/network.md");
    manual
        .split("```toml\n")
        .find(|block| block.starts_with("endpoints"))
        .unwrap()
        .split("```")
        .next()
        .unwrap()
}

/// The figures are those of DRAMsim3, commit 2981759, on the same requests.
#[test]
fn random_reads_and_writes_run_as_on_dramsim3() {
    for (device, bytes, capacity, expected) in [
        ("ddr4-3200", 64, 1 << 34, [18.612, 509.98, 1088.71e-6]),
        ("gddr5", 128, 1 << 32, [16.283, 990.39, 785.71e-6]),
        ("hbm2", 64, 1 << 33, [60.908, 403.77, 239.44e-6]),
    ] {
        let (mut random, mut trace) = (Random::new(1), String::new());
        for operation in ["READ", "READ", "WRITE"].iter().cycle().take(100_000) {
            writeln!(trace, "{:#x} {operation} 0", random.next_u64() % (capacity / bytes) * bytes).unwrap();
        }
        let report = json(ergscope(&format!("dram --json --device {device} mix.trace"), "mix.trace", &trace));
        for (key, expected) in ["bandwidth_gb_s", "read_latency_ns", "energy_j"].into_iter().zip(expected) {
            assert!(
                (report[key].as_f64().unwrap() / expected - 1.0).abs() < 0.05,
                "{device} {key}: {}",
                report[key]
            );
        }
    }
}

#[test]
fn a_dram_setting_takes_effect_or_is_refused() {
    let run = |flags: &str| ergscope(&format!("dram {flags} one.trace"), "one.trace", "0x0 READ 0\n");
    assert_eq!(json(run("--json"))["cycles"], 49);
    assert_eq!(json(run("--json --set timing.cl=30"))["cycles"], 57);
    assert_eq!(json(run("--json --page-policy Closed"))["stats"]["precharges"], 1);
    assert_refused(run("--set timing.cas=30"), &["cas", "cl"]);
    assert_refused(run("--set geometry.ranks=0"), &["geometry.ranks"]);
}

#[test]
fn a_bad_trace_is_refused_with_its_file_and_line() {
    assert_refused(
        ergscope("dram bad.trace", "bad.trace", "0x40 READ 0\n0x80 REED 1\n"),
        &["bad.trace:2", "REED"],
    );
    assert_refused(ergscope("dram empty.trace", "empty.trace", "\n"), &["empty.trace", "no requests"]);
}

#[test]
fn a_range_of_rates_gives_an_array_for_each_figure() {
    let report = json(ergscope("noc --json --topology ring:8 --rate 0.1:0.9:0.4 --cycles 4k", "unused", ""));
    assert_eq!(report["offered_rate"], serde_json::json!([0.1, 0.5, 0.9]));
    assert_eq!(report["saturated"], serde_json::json!([false, false, true]));
}

#[test]
fn a_network_file_runs_and_its_mistakes_are_located() {
    let text = example_network();
    let report = json(ergscope("noc --json --topology net.toml", "net.toml", text));
    assert!(report["stats"]["noc.link.west_to_east.flits"].as_u64().unwrap() > 0);
    let line = 1 + text.lines().position(|line| line.contains("to = \"east\"")).unwrap();
    let spoilt = text.replacen("to = \"east\"", "to = \"eats\"", 1);
    assert_refused(
        ergscope("noc --topology net.toml", "net.toml", &spoilt),
        &[&format!("net.toml:{line}"), "eats"],
    );
}

#[test]
fn a_deadlock_is_foreseen_and_then_reported() {
    let output = ergscope("noc --topology ring:12 --virtual-channels 1 --rate 0.9", "unused", "");
    assert_refused(output, &["warning: the routes can deadlock", "is deadlocked"]);
}

#[test]
fn a_network_file_gets_the_flit_model_unless_it_names_one() {
    let run = |flags: &str, text: &str| {
        json(ergscope(&format!("noc --json --topology net.toml{flags}"), "net.toml", text))
    };
    let (plain, stated) = (example_network(), format!("{}Model = \"reservation\"\n", example_network()));
    assert_eq!(run("", plain), run(" --model flit", &stated));
    assert_eq!(run("", &stated), run(" --model reservation", plain));
    assert_ne!(run("", plain), run("", &stated));
}
