//! Counters for each function, and pipeline traces.

use std::collections::BTreeMap;
use std::fs;

use ergscope_results::{Folder, Row, Table};

use crate::support::{Run, Scratch};

/// A folder with a source file of this suite built as `./program`.
pub(crate) fn built(compiler: &str, source: &str) -> Scratch {
    let (scratch, root) = (Scratch::new(), env!("CARGO_MANIFEST_DIR"));
    let mut command = scratch.command(compiler);
    command.args([
        "-O2",
        "-g",
        "-pthread",
        "-Wall",
        "-Werror",
        "-o",
        "program",
        &format!("-I{root}/../../include"),
    ]);
    assert!(command.arg(format!("{root}/tests/end_to_end/{source}")).status().unwrap().success());
    scratch
}

pub(crate) fn table(run: &Run, name: &str) -> Table {
    Folder::open(&run.folder).unwrap().table(name).unwrap()
}

/// Some numbers of the row whose first cells are `key`.
#[track_caller]
pub(crate) fn cells<const N: usize>(table: &Table, key: &[&str], columns: [&str; N]) -> [f64; N] {
    let matches = |row: &Row| table.header().iter().zip(key).all(|(column, text)| row.text(column) == *text);
    let Some(row) = table.rows().find(matches) else { panic!("no row for {key:?}") };
    columns.map(|column| {
        assert!(table.has(column), "no column {column}");
        row.number(column)
    })
}

#[track_caller]
pub(crate) fn assert_sums(run: &Run) {
    let functions = table(run, "functions.csv");
    let counters = [
        ("instructions", "cpu.instructions"),
        ("cycles", "cpu.cycles"),
        ("mispredicts", "cpu.branch.mispredicts"),
        ("l1d_misses", "mem.l1d.misses"),
    ];
    let slots = functions.header().iter().filter(|column| column.starts_with("slots."));
    let pairs = counters.map(|(counter, statistic)| (format!("{counter}.self"), statistic.to_owned()));
    for (column, statistic) in
        pairs.into_iter().chain(slots.map(|column| (column.clone(), format!("cpu.{column}"))))
    {
        assert_eq!(
            functions.rows().map(|row| row.number(&column)).sum::<f64>(),
            run.stat(&statistic),
            "{column}"
        );
    }
    let joules: f64 = functions.rows().map(|row| row.number("energy_j.self")).sum();
    assert!((joules / run.stat("energy.total_j") - 1.0).abs() < 1e-6, "{joules} J");
    let stacks = fs::read_to_string(run.folder.join("stacks.folded")).unwrap();
    let weights = stacks.lines().map(|line| line.rsplit_once(' ').unwrap().1.parse::<f64>().unwrap());
    assert_eq!(weights.sum::<f64>(), run.stat("cpu.cycles"));
}

const PER_CALL: [&str; 4] = ["calls", "instructions.min", "instructions.max", "instructions.self"];

#[test]
fn calls_are_counted_exactly_through_loops_tail_calls_and_recursion() {
    let scratch = built("g++", "calls.cpp");
    for options in ["", "--mode functional --profile"] {
        let functions = table(&scratch.run(options, &["./program", "exact"]), "functions.csv");
        assert_eq!(cells(&functions, &["spin"], PER_CALL), [3.0, 3.0, 7.0, 15.0]);
        assert_eq!(cells(&functions, &["ten"], PER_CALL), [3.0, 10.0, 10.0, 30.0]);
        assert_eq!(cells(&functions, &["hop"], PER_CALL), [3.0, 12.0, 12.0, 6.0]);
        let columns = ["calls", "instructions.self", "instructions.total", "instructions.max"];
        let [calls, own, total, longest] = cells(&functions, &["shapes::fibonacci(int)"], columns);
        assert_eq!([calls, total, longest], [177.0, own, own]);
    }
    assert!(scratch.command("strip").arg("program").status().unwrap().success());
    let functions = table(&scratch.run("", &["./program", "exact"]), "functions.csv");
    let stripped = functions.rows().filter(|row| row.text("function").starts_with("program+0x"));
    assert_eq!(
        stripped.filter(|row| PER_CALL.map(|column| row.number(column)) == [3.0, 3.0, 7.0, 15.0]).count(),
        1
    );
}

#[test]
fn longjmp_exceptions_and_signals_end_the_calls_that_they_leave() {
    let scratch = built("g++", "calls.cpp");
    for (argument, function, calls) in [("escapes", "passes", 6.0), ("signals", "handler", 3.0)] {
        let run = scratch.run("", &["./program", argument]);
        assert_sums(&run);
        let functions = table(&run, "functions.csv");
        let [seen, longest] = cells(&functions, &[function], ["calls", "instructions.max"]);
        assert!(seen == calls && longest < 100_000.0, "{function}: {seen} calls of up to {longest}");
        assert_eq!(cells(&functions, &["main"], ["calls"]), [1.0]);
        let stacks = fs::read_to_string(run.folder.join("stacks.folded")).unwrap();
        assert!(stacks.contains(";main;spin ") && stacks.matches(";spin ").count() == 1, "{stacks}");
    }
}

#[test]
fn threads_of_one_core_share_its_cycles_and_profiling_changes_no_statistic() {
    let scratch = built("g++", "calls.cpp");
    let machine = "--set cpu.cores=1 --set cpu.threads=2";
    let run = scratch.run(machine, &["./program", "threads"]);
    assert_sums(&run);
    assert_eq!(cells(&table(&run, "functions.csv"), &["spin"], PER_CALL), [900.0, 41.0, 41.0, 36900.0]);
    let plain = scratch.run(&format!("{machine} --no-profile"), &["./program", "threads"]);
    assert!(plain.results.stats == run.results.stats && !plain.folder.join("functions.csv").exists());

    let timeline: serde_json::Value =
        serde_json::from_slice(&fs::read(run.folder.join("timeline.json")).unwrap()).unwrap();
    let spans = timeline["traceEvents"].as_array().unwrap().iter().filter(|event| event["ph"] == "X");
    let threads: std::collections::BTreeSet<_> = spans.map(|span| span["name"].as_str().unwrap()).collect();
    assert_eq!(threads.len(), 4);
}

#[test]
fn functions_are_followed_through_fork_exec_and_dlopen() {
    let scratch = built("g++", "calls.cpp");
    scratch.write("library.c", "long plugin(int n) { return n ? plugin(n - 1) : 0; }");
    assert!(
        scratch
            .command("gcc")
            .args(["-shared", "-fPIC", "library.c", "-o", "library.so"])
            .status()
            .unwrap()
            .success()
    );
    let run = scratch.run("", &["./program", "processes"]);
    assert_sums(&run);
    let functions = table(&run, "functions.csv");
    assert_eq!(
        [&["ten"][..], &["main"], &["plugin", "library.so"]].map(|key| cells(&functions, key, ["calls"])[0]),
        [4.0, 2.0, 5.0]
    );
}

#[test]
fn misses_and_mispredicts_go_to_the_function_that_caused_them() {
    let scratch = built("g++", "calls.cpp");
    let run = scratch.run("", &["./program", "blame"]);
    let functions = table(&run, "functions.csv");
    assert_eq!(cells(&functions, &["ten"], ["dtlb_misses.max", "stores.max", "loads.max"]), [0.0, 0.0, 1.0]);
    for function in ["reads", "writes"] {
        let [misses, most] = cells(&functions, &[function], ["l1d_misses.self", "l1d_misses.max"]);
        assert!(misses >= 990.0 && most <= 3.0, "{function}: {misses} misses, up to {most} a call");
    }
    let mispredicts =
        ["guesses", "writes"].map(|function| cells(&functions, &[function], ["mispredicts.self"])[0]);
    assert!(mispredicts[0] > 300.0 && mispredicts[1] < 5.0, "{mispredicts:?}");

    let lines = table(&run, "lines.csv");
    let line = lines.rows().find(|row| row.text("function") == "reads").unwrap();
    assert!(
        fs::read_to_string(line.text("file"))
            .unwrap()
            .lines()
            .nth(line.number("line") as usize - 1)
            .unwrap()
            .contains("void reads(")
    );
}

#[test]
fn a_pipeline_trace_shows_every_micro_op_of_its_window_from_fetch_to_its_end() {
    let scratch = Scratch::new();
    let run = scratch.run("--trace-pipeline 500 --trace-pipeline-after 20000", &["true"]);
    assert!(run.results.stats == scratch.run("", &["true"]).results.stats);
    let trace = fs::read_to_string(run.folder.join("pipeline.kanata")).unwrap();
    assert!(trace.starts_with("Kanata\t0004\nC=\t"));
    let (mut stages, mut ends) = (BTreeMap::new(), [0, 0]);
    for line in trace.lines().skip(2) {
        match line.split('\t').collect::<Vec<_>>()[..] {
            ["I", id, _, "0"] => assert_eq!(stages.insert(id, None), None),
            ["S", id, "0", stage] => assert_eq!(stages.insert(id, Some(stage)), Some(None)),
            ["E", id, "0", stage] => assert_eq!(stages.insert(id, None), Some(Some(stage))),
            ["R", id, _, flushed] => {
                assert_eq!(stages.remove(id), Some(None));
                ends[usize::from(flushed == "1")] += 1;
            }
            ["C", _] | ["L", _, "0", _] => {}
            _ => panic!("{line}"),
        }
    }
    assert!(stages.is_empty() && (400..1000).contains(&ends[0]) && ends[1] > 0, "{ends:?}");
    scratch.refuses("run --mode functional --trace-pipeline -- true", &["detailed"]);
}
