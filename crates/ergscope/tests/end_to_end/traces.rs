//! Replays of ChampSim's traces. crates/sim tests their timing.

use ergscope_results::Results;

use crate::support::{Scratch, text};

/// A loop of nine loads and a jump, 300 times.
fn with_trace() -> Scratch {
    let record = |number: u64| {
        let registers = if number % 10 == 9 { [1, 1, 26, 0, 0, 0, 0, 0] } else { [0, 0, 3, 0, 4, 0, 0, 0] };
        let load = if number % 10 == 9 { 0 } else { 0x10_0000 + 8 * number };
        [0x1000 + 4 * (number % 10), u64::from_le_bytes(registers), 0, 0, load, 0, 0, 0]
    };
    let scratch = Scratch::new();
    scratch.write("trace", (0..3000).flat_map(record).flat_map(u64::to_le_bytes).collect::<Vec<u8>>());
    scratch
}

#[test]
fn a_trace_gives_the_same_results_however_it_is_compressed() {
    let scratch = with_trace();
    let script = "xz -k trace && gzip -k trace && bzip2 -k trace && cp trace packed";
    assert!(scratch.command("sh").args(["-c", script]).status().unwrap().success());
    scratch.prints("pack packed");
    let [plain, others @ ..] = ["trace", "trace.xz", "trace.gz", "trace.bz2", "packed"].map(|name| {
        scratch.prints(&format!("replay --set cpu.cores=1 --skip 500 --warmup 500 --force --out out {name}"));
        Results::read(&scratch.path("out")).unwrap().stats
    });
    assert!(others.iter().all(|other| *other == plain));
    assert_eq!(plain.get("cpu.instructions"), Some(2000.0));
    assert!(plain.get("mem.l1d.accesses") >= Some(1800.0) && plain.get("energy.total_j") > Some(0.0));
}

#[test]
fn a_bad_trace_is_named_with_its_record() {
    let scratch = with_trace();
    scratch.write("cut", &std::fs::read(scratch.path("trace")).unwrap()[..64 * 1000 + 17]);
    let output = scratch.ergscope("replay --out out cut").output().unwrap();
    assert!(
        output.status.code() == Some(125) && text(&output.stderr).contains("cut: record 1001 is cut short")
    );
    assert_eq!(Results::read(&scratch.path("out")).unwrap().stats.get("cpu.instructions"), Some(1000.0));
    scratch.refuses("replay --mode functional --cloudsuite trace", &["trace: record", "--cloudsuite"]);
    scratch.refuses("replay --set cpu.cores=1 trace trace", &["2 traces", "cpu.cores"]);
    scratch.refuses("replay trace missing", &["missing: "]);
    scratch.refuses("replay trace input.txt", &["input.txt is no trace of ChampSim's"]);
}
