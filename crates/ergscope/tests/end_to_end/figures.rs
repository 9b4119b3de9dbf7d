//! The page, the figures and their data, and `diff`.

use std::fs;

use ergscope_report::FIGURES;
use ergscope_results::{Folder, Table};

use crate::opencl::build;
use crate::support::{Run, Scratch};

/// A guest that launches a kernel.
pub(crate) fn saxpy(scratch: &Scratch, options: &str) -> Run {
    build(scratch, "../../examples/opencl/saxpy.c", "saxpy");
    scratch.run(options, &["./saxpy"])
}

fn table(run: &Run, name: &str) -> Table {
    Folder::open(&run.folder).unwrap().table(name).unwrap()
}

fn sum(table: &Table, column: &str) -> f64 {
    table.rows().map(|row| row.number(column)).sum()
}

fn page(run: &Run) -> String {
    fs::read_to_string(run.folder.join("report.html")).unwrap()
}

#[test]
fn a_gpu_run_has_every_figure_and_detail_within_its_kernel() {
    let scratch = Scratch::new();
    let run = saxpy(&scratch, "");
    let samples = table(&run, "samples.csv");
    assert!(samples.rows().filter(|row| row.number("gpu.cycles") > 0.0).count() >= 30);
    for name in ["cpu.instructions", "gpu.cycles", "gpu.instructions", "gpu.mem.l2.misses"] {
        assert_eq!(sum(&samples, name), run.stat(name), "{name}");
    }
    let hierarchy = table(&run, "hierarchy.csv");
    for cache in hierarchy.rows().filter(|row| row.text("kind") == "cache") {
        let in_use = format!("{}.mean_mshr_occupancy", cache.text("name"));
        assert!(
            samples.has(&in_use)
                && samples.rows().all(|row| row.number(&in_use) <= 1.02 * cache.number("mshrs")),
            "{in_use}"
        );
    }
    let accesses = table(&run, "accesses.csv");
    let of_gpu = || accesses.rows().filter(|row| row.text("side") == "gpu");
    // Two arrays of 65536 floats are read and one is written, 64 bytes at a time.
    assert_eq!(of_gpu().map(|row| row.number("stores")).sum::<f64>(), 4096.0);
    assert_eq!(
        of_gpu().map(|row| row.number("loads")).sum::<f64>(),
        8192.0 + run.stat("gpu.memory.scalar_transactions")
    );

    for figure in FIGURES {
        scratch.prints(&format!("plot out0 {} --out figure.svg", figure.name));
        assert!(scratch.read("figure.svg").contains("</text>"), "{}", figure.name);
    }
    let page = page(&run);
    for words in
        ["Occupancy of saxpy", "GPU stalls", "GPU L2: in use", "GPU DRAM", "Peak temperature", "GPU die"]
    {
        assert!(page.contains(words), "the page lacks {words}");
    }
}

#[test]
fn the_map_counts_each_access_in_cells_of_the_asked_size_and_changes_no_statistic() {
    let scratch = Scratch::new();
    let [plain, chosen, tiny] = ["", "--map-period 5k --map-region 8KiB", "--map-period 1"]
        .map(|options| scratch.run(options, &["./guest", "threads"]));
    assert!(plain.results.stats == chosen.results.stats && plain.results.stats == tiny.results.stats);
    assert!(
        tiny.errors().contains("--map-period gave too many periods") && !chosen.errors().contains("warning")
    );

    let map = table(&chosen, "accesses.csv");
    assert!(map.rows().all(|row| (row.number("cycles"), row.number("bytes")) == (5000.0, 8192.0)));
    assert!(["[stack]", "guest"].iter().all(|name| map.rows().any(|row| row.text("region") == *name)));
    assert_eq!(sum(&map, "stores"), sum(&table(&plain, "accesses.csv"), "stores"));
    scratch.refuses("run --map-region 3000 -- true", &["power of two"]);
}

#[test]
fn samples_cover_only_what_is_counted() {
    let scratch = Scratch::new();
    let run = scratch.run("--skip 20k --warmup 10k --max-instructions 200k", &["./guest", "sum", "1000000"]);
    let samples = table(&run, "samples.csv");
    assert_eq!(sum(&samples, "cpu.instructions"), 200_000.0);
    assert!((samples.rows().last().unwrap().number("end_s") / run.stat("time.seconds") - 1.0).abs() < 1e-9);
}

#[test]
fn the_page_leaves_out_what_does_not_apply_and_shows_arguments_as_text() {
    let scratch = Scratch::new();
    let command = ["./guest", "cpu", "</script><b>"];
    let [timed, untimed] = ["", "--mode functional"].map(|options| page(&scratch.run(options, &command)));
    assert!(timed.contains("id=\"timelines\"") && !timed.contains("id=\"kernels\""));
    assert!(
        untimed.contains("Instructions")
            && !untimed.contains("id=\"timelines\"")
            && !untimed.contains("id=\"memory\"")
    );
    assert!(
        [timed, untimed]
            .iter()
            .all(|page| page.contains("&lt;/script&gt;&lt;b&gt;") && !page.contains("<b>"))
    );
}

#[test]
fn plot_says_what_is_wrong_and_writes_nothing() {
    let scratch = Scratch::new();
    scratch.run("", &["./guest", "cpu"]);
    scratch.refuses("plot out0 mshrs --out a.svg", &["mshr", "memory-loads"]);
    scratch.refuses("plot out0 mshr --out a.jpg", &["a.jpg", ".svg"]);
    scratch.refuses("plot out0 occupancy --out a.svg", &["out0", "GPU kernel"]);
    scratch.refuses("plot out0 mshr --only l9 --out a.svg", &["l9"]);
    scratch.refuses("plot out0 slots --surface --out a.svg", &["memory-loads, memory-stores"]);
    scratch.refuses("plot out0 slots --width nan --out a.svg", &["80 to 500"]);
    scratch.refuses("plot out0 slots --out missing/a.svg", &["missing/a.svg"]);
    scratch.refuses("plot . slots --out a.svg", &["not a results folder"]);
    scratch.write("out0/samples.csv", "start_s,end_s\n0,1\n1\n");
    scratch.refuses("plot out0 ipc --out a.svg", &["samples.csv", "line: 3"]);
    assert!(!scratch.path("a.svg").exists());
}

#[test]
fn diff_names_the_setting_then_its_effects() {
    let scratch = Scratch::new();
    for options in ["", "--set mem.l1d.latency=9"] {
        scratch.run(options, &["./guest", "threads"]);
    }
    let printed = scratch.prints("diff out0 out1");
    let places = ["mem.l1d.latency", "cpu.cycles", "Statistics that moved most", "Functions"]
        .map(|words| printed.find(words));
    assert!(places[0].is_some() && places.is_sorted() && !printed.contains("core0"), "{printed}");
    let same = scratch.prints("diff out0 out0");
    assert!(
        same.contains("The settings are the same") && same.contains("Every statistic is the same"),
        "{same}"
    );
}
