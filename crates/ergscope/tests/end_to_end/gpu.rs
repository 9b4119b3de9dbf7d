//! Programs on a timed GPU, and what runs write about it.

use std::fs;

use serde_json::Value;

use crate::support::{MODES, Run, Scratch};

const KERNELS: &str = "kernel void small(global int *a) { *a = 1; }
    kernel __attribute__((reqd_work_group_size(8, 8, 2))) void tiled(global int *a) {
        volatile local int tile[WORDS]; tile[*a] = 1; *a = tile[0];
    }";

/// A folder that holds `./gpu`, built from gpu.c.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("gpu.c", include_str!("gpu.c"));
    assert!(
        scratch.command("gcc").args(["-O2", "gpu.c", "-o", "gpu", "-lOpenCL"]).status().unwrap().success()
    );
    scratch
}

fn file(run: &Run, name: &str) -> String {
    fs::read_to_string(run.folder.join(name)).unwrap()
}

/// A column of kernels.csv.
fn launches(run: &Run, name: &str) -> Vec<f64> {
    let table = file(run, "kernels.csv");
    let column = table.lines().next().unwrap().split(',').position(|header| header == name).unwrap();
    table.lines().skip(1).map(|row| row.split(',').nth(column).unwrap().parse().unwrap()).collect()
}

#[test]
fn a_program_that_opens_opencl_gets_a_gpu_whose_launches_and_intervals_add_up() {
    let scratch = scratch();
    for mode in MODES {
        let run = scratch.run(&format!("{mode} --interval 20000"), &["./gpu", "launches", "5"]);
        let (total, intervals) = (run.stat("gpu.instructions"), run.intervals("gpu.instructions"));
        assert!(total > 0.0 && intervals[0] == 0.0 && intervals.iter().sum::<f64>() == total);
        assert_eq!(run.intervals("cpu.instructions").iter().sum::<f64>(), run.stat("cpu.instructions"));
        assert_eq!(launches(&run, "gpu.instructions"), [total / 5.0; 5]);
        assert!(
            launches(&run, "start_s").iter().zip(launches(&run, "end_s")).all(|(start, end)| *start < end)
        );
        assert!(
            file(&run, "machine.toml").contains("[gpu]")
                && file(&run, "occupancy.csv").contains("scan,registers")
        );
        assert!(run.errors().lines().any(|line| line.split_whitespace().take(2).eq(["scan", "5"])));
    }
    let without = scratch.run("--mode functional", &["./gpu", "--"]);
    assert!(!without.folder.join("kernels.csv").exists());
    assert_eq!(scratch.run("", &["true"]).results.stats.under("gpu.").count(), 0);
}

#[test]
fn the_cpu_and_the_gpu_slow_each_other_only_where_they_share_memory() {
    let scratch = scratch();
    let small =
        "--set mem.l2.size=64KiB --set mem.l3.size=256KiB --set gpu.mem.l2.size=48KiB --set gpu.units=2";
    let slowdowns = |machine: &str| {
        let run = scratch.run(&format!("--machine {machine} {small}"), &["./gpu", "contend"]);
        let nanos: Vec<f64> = run.printed().split_whitespace().map(|time| time.parse().unwrap()).collect();
        [nanos[2] / nanos[0], nanos[3] / nanos[1]]
    };
    let (shared, apart) = (slowdowns("apu"), slowdowns("tahiti"));
    assert!(
        shared.iter().all(|&ratio| ratio > 1.1) && apart.iter().all(|&ratio| ratio < 1.05),
        "{shared:?} {apart:?}"
    );
}

#[test]
fn an_integrated_gpu_snoops_what_the_cpu_wrote_and_takes_what_it_overwrites() {
    let run = scratch().run("--machine apu", &["./gpu", "copy"]);
    assert!(run.stat("mem.cache_to_cache") >= 256.0 && run.stat("mem.l1d.invalidations") >= 200.0);
    assert_eq!([run.stat("gpu.copies.to_device"), run.stat("gpu.mem.copy.accesses")], [16384.0, 1024.0]);
}

#[test]
fn timers_fire_during_an_endless_kernel() {
    let scratch = scratch();
    for mode in MODES {
        let run = scratch.run(mode, &["./gpu", "endless"]);
        assert!(
            run.output.status.code() == Some(128 + 14) && run.stat("gpu.instructions") > 0.0,
            "{}",
            run.errors()
        );
    }
}

#[test]
fn launches_before_the_measurement_are_run_and_not_counted() {
    let (scratch, command) = (scratch(), ["./gpu", "launches", "200"]);
    let skip = scratch.run("--mode functional", &command).stat("cpu.instructions") - 15_000.0;
    let run = scratch.run(&format!("--skip {skip}"), &command);
    assert!(run.output.status.success() && (1.0..200.0).contains(&run.stat("gpu.launches")));
    assert_eq!(launches(&run, "gpu.cycles").iter().sum::<f64>(), run.stat("gpu.cycles"));
}

#[test]
fn a_gpu_comes_from_a_preset_a_file_or_a_setting_and_prints_as_it_reads() {
    let scratch = Scratch::new();
    scratch.write("small.toml", "[gpu]\nunits = 3\n");
    scratch.write("fused.toml", "extends = \"skylake\"\n[gpu]\nextends = \"apu\"\nunits = 3\n");
    for machine in ["little --gpu small.toml", "zen3 --set gpu.units=3", "fused.toml", "apu --gpu small.toml"]
    {
        let printed = scratch.prints(&format!("machines {machine}"));
        scratch.write("printed.toml", &printed);
        let settings = |text: &str| -> Vec<String> {
            let lines = text.lines().map(|line| line.split('#').next().unwrap().trim().into());
            lines.filter(|line: &String| !line.is_empty()).collect()
        };
        assert!(settings(&printed).contains(&"units = 3".into()));
        assert_eq!(settings(&scratch.prints("machines printed.toml")), settings(&printed));
    }
    scratch.write("bad.toml", "[gpu]\n\nmem.l2.ways = 0\n");
    scratch.write("loop.toml", "[gpu]\nextends = \"loop.toml\"\n");
    scratch.refuses("machines zen3 --gpu bad.toml", &["bad.toml:3", "gpu.mem.l2.ways"]);
    scratch.refuses("machines loop.toml", &["cycle"]);
    scratch.refuses("machines zen3 --gpu skylake", &["no [gpu]", "tahiti"]);
    scratch.refuses("machines apu --set gpu.mem.l2.below=[\"l4\"]", &["gpu.mem.l2.below", "l4"]);
}

#[test]
fn occupancy_comes_from_numbers_or_from_a_source_file() {
    let scratch = Scratch::new();
    scratch.write("k.cl", KERNELS);
    let answer = |arguments: &str| -> Value {
        serde_json::from_str(&scratch.prints(&format!("occupancy --json {arguments}"))).unwrap()
    };
    assert_eq!(answer("--work-items 64 --registers 128")["wavefronts_per_unit"], 8);
    assert_eq!(answer("--work-items 64 --registers 128 --rule multi2sim")["wavefronts_per_unit"], 32);
    assert_eq!(answer("--registers 8 --local-bytes 65KiB")["groups_per_unit"], 0);
    let tiled = &answer("k.cl --build-options -DWORDS=4096")["kernels"][1];
    assert_eq!((&tiled["wavefronts_per_unit"], &tiled["limited_by"]), (&8.into(), &"local-memory".into()));
    assert_eq!(tiled["curves"].as_object().unwrap().len(), 3);
    scratch.refuses("occupancy k.cl", &["k.cl:3", "WORDS"]);
    scratch.refuses("occupancy k.cl --build-options -DWORDS=1 --kernel big", &["small, tiled"]);
}

#[test]
fn disasm_lists_southern_islands_code() {
    let scratch = Scratch::new();
    scratch.write("k.cl", KERNELS);
    let options = "-c -O2 -DWORDS=8 -target amdgcn-mesa-mesa3d -mcpu=tahiti -nogpulib k.cl";
    assert!(scratch.command("clang-15").args(options.split(' ')).status().unwrap().success());
    let (all, small) = (scratch.prints("disasm k.o"), scratch.prints("disasm k.o --function small"));
    assert!(all.contains("ds_write_b32") && small.contains("s_endpgm") && !small.contains("ds_write_b32"));
}
