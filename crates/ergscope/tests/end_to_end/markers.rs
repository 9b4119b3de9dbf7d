//! The region of interest, phases and entry points.

use std::fs;

use crate::opencl;
use crate::profile::{assert_sums, built, cells, table};
use crate::support::{MODES, Scratch};

const WHOLE: &str = "(whole run)";

#[test]
fn only_the_region_of_interest_is_counted_and_the_program_still_ends() {
    let scratch = built("gcc", "marked.c");
    for mode in MODES {
        let marked = scratch.like_host(&format!("{mode} --roi"), &["./program"]);
        assert!((4002.0..4020.0).contains(&marked.stat("cpu.instructions")), "{}", marked.errors());
        assert_eq!(marked.stat("os.system_calls"), 0.0);
        assert_eq!(marked.intervals("cpu.instructions").iter().sum::<f64>(), marked.stat("cpu.instructions"));

        let named = scratch.like_host(&format!("{mode} --roi-function spin --profile"), &["./program"]);
        assert_eq!(named.stat("cpu.instructions"), 104_004.0);
        assert_eq!(
            cells(&table(&named, "functions.csv"), &["spin"], ["calls", "instructions.self"]),
            [4.0, 104_004.0]
        );
        let cut = scratch.run(
            &format!("{mode} --roi-function spin --skip 60001 --warmup 1000 --max-instructions 2000"),
            &["./program"],
        );
        assert_eq!(cut.stat("cpu.instructions"), 2000.0);
    }
    let run = scratch.run("--roi", &["./program"]);
    assert_sums(&run);
    assert!(run.stat("time.seconds") < 1e-4 && run.stat("power.average_w") < 100.0);
    assert!(scratch.run("--roi", &["true"]).errors().contains("never called ergscope_roi_begin"));
    assert!(scratch.run("--roi-function absent", &["true"]).errors().contains("function named absent"));
}

#[test]
fn entry_points_are_counted_by_phase_and_cpu_in_both_modes() {
    let scratch = built("gcc", "marked.c");
    for options in ["--mode functional", "--no-profile", ""] {
        let run = scratch.like_host(options, &["./program"]);
        let entries = table(&run, "entries.csv");
        let flops = ["calls", "flops.mean", "flops.stddev", "flops.min", "flops.max"];
        assert_eq!(cells(&entries, &[WHOLE, "all", "uneven"], flops), [10.0, 400.0, 200.0, 200.0, 600.0]);
        assert_eq!(cells(&entries, &["compute", "1", "=even"], flops), [10.0, 200.0, 0.0, 200.0, 200.0]);
        assert_eq!(cells(&entries, &[WHOLE, "0", "outer"], ["calls", "flops.total"]), [1.0, 14.0]);
        assert!(entries.rows().all(|row| !["unseen", "inner"].contains(&row.text("entry"))));
        assert!(run.errors().contains("do not nest"));
        assert!(fs::read_to_string(run.folder.join("entries.csv")).unwrap().contains(",'=even,"));
        let phases = table(&run, "phases.csv");
        assert_eq!(
            [["compute", "all"], ["compute", "1"], ["2", "all"]]
                .map(|key| cells(&phases, &key, ["flops"])[0]),
            [6000.0, 2000.0, 14.0]
        );
    }
}

#[test]
fn a_phase_has_rates_and_idle_time_and_untraced_work_stands_apart() {
    let scratch = built("gcc", "marked.c");
    let run = scratch.run("", &["./program"]);
    assert_sums(&run);
    let phases = table(&run, "phases.csv");
    let [wall, rate] = cells(&phases, &["compute", "all"], ["wall_seconds", "flops_per_second"]);
    assert!((wall * rate - 6000.0).abs() < 0.01);
    let [wall, idle] = cells(&phases, &["wait", "all"], ["wall_seconds", "idle_seconds"]);
    assert!((1.98..=2.0).contains(&(idle / wall)), "{idle} of twice {wall}");
    assert_eq!(cells(&table(&run, "functions.csv"), &["(tracing off)"], ["flops.self"]), [10_000.0]);
}

#[test]
fn round_robin_counters_keep_step_with_alternating_calls_and_the_error_shows() {
    let scratch = built("gcc", "marked.c");
    let run = scratch.run(
        "--multiplex GR_FLOPS,instructions --multiplex-counters 1 --charm --charm-by-phase",
        &["./program"],
    );
    let errors = table(&run, "multiplexing.csv");
    let columns = ["calls_seen", "true_total", "estimate", "error"];
    assert_eq!(cells(&errors, &["uneven", "flops"], columns), [5.0, 4000.0, 2000.0, -0.5]);
    assert_eq!(cells(&errors, &["=even", "flops"], columns), [5.0, 2000.0, 2000.0, 0.0]);

    let read = |name: &str| fs::read_to_string(run.folder.join("charm").join(name)).unwrap();
    let counts = read("program.phase0.0.count");
    assert!(
        counts.starts_with("ver:1.0 0/2 ep:6 counters:2\n[GR_FLOPS {") && counts.lines().count() == 15,
        "{counts}"
    );
    assert!(
        counts.contains("[GR_FLOPS num_called] 5 0 0 0 0 1 \n[GR_FLOPS avg_count] 200.000000 0.0"),
        "{counts}"
    );
    assert!(read("program.count.sts").contains("ENTRY CHARE 5 OVERVIEW -1 -1\n"));
    assert!(read("reduction.txt").contains("PHASE 0 GR_FLOPS totalCount 2000.000000 totalTime (us) "));

    scratch.prints("run --force --out out0 -- true");
    assert_eq!(fs::read_dir(run.folder.join("charm")).unwrap().count(), 0);
    scratch.refuses("run --multiplex flips -- true", &["flips", "GR_FLOPS"]);
}

#[test]
fn a_kernel_that_the_region_queues_ends_within_it_and_is_in_the_timeline() {
    let scratch = Scratch::new();
    opencl::build(&scratch, "../../examples/opencl/saxpy.c", "saxpy");
    let run = scratch.run("--roi-function clEnqueueNDRangeKernel", &["./saxpy"]);
    assert!(run.output.status.success() && run.stat("gpu.cycles") > 0.0, "{}", run.errors());
    assert_eq!(cells(&table(&run, "functions.csv"), &["clEnqueueNDRangeKernel"], ["calls"]), [1.0]);
    assert!(
        fs::read_to_string(run.folder.join("timeline.json")).unwrap().contains(r#""name":"saxpy","pid":4"#)
    );
}
