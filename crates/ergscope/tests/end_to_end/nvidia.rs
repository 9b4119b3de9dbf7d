//! The NVIDIA presets, under OpenCL and in replays.

use std::path::Path;

use ergscope_results::Results;

use crate::support::{MODES, Scratch, text};

/// One warp, with a chain of dependent multiply-adds.
fn trace(length: usize) -> String {
    let chain = "0010 ffffffff 1 R3 FFMA 2 R3 R0 0\n".repeat(length);
    format!(
        "-kernel name = chain\n-grid dim = (1,1,1)\n-block dim = (32,1,1)\n-accelsim tracer version = 4\n\
         #BEGIN_TB\nthread block = 0,0,0\nwarp = 0\ninsts = {length}\n{chain}#END_TB\n"
    )
}

#[test]
fn a_replay_runs_its_copies_and_kernels_whether_plain_or_packed() {
    let scratch = Scratch::new();
    scratch.write("kernelslist.g", "MemcpyHtoD,0x1000,4096\r\nshort.traceg\n\nlong.traceg\n");
    scratch.write("short.traceg", trace(10));
    scratch.write("long.traceg", trace(110));
    assert!(scratch.command("xz").arg("long.traceg").status().unwrap().success());
    for mode in MODES {
        scratch.prints(&format!("replay {mode} --force --out out ."));
        let stats: serde_json::Value = serde_json::from_str(&scratch.read("out/stats.json")).unwrap();
        let stat = |name: &str| stats["stats"][name].as_u64().unwrap();
        assert_eq!(["gpu.instructions", "gpu.launches", "gpu.copies.to_device"].map(stat), [120, 2, 4096]);
        let summary = scratch.prints("report out");
        assert!(summary.contains("Instructions    120 ") && !summary.contains(" 0 cycles"), "{summary}");
    }
}

#[test]
fn a_replay_names_the_line_of_what_is_wrong() {
    let scratch = Scratch::new();
    scratch.write("bad.traceg", trace(2).replace("FFMA", "FROB"));
    for (list, why) in [
        ("bad.traceg", "bad.traceg:9: `FROB`"),
        ("\nmissing.traceg", "list:2: missing.traceg"),
        ("MemcpyHtoD,1", "list:1: expected `MemcpyHtoD,ADDRESS,BYTES`"),
        ("", "names no kernel"),
    ] {
        scratch.write("list", list);
        let output = scratch.ergscope("replay --force --out out list").output().unwrap();
        assert!(!output.status.success() && text(&output.stderr).contains(why), "{}", text(&output.stderr));
    }
    scratch.refuses("replay --gpu tahiti list", &["NVIDIA"]);
}

/// A table of the results, by column.
fn column(scratch: &Scratch, file: &str, name: &str) -> Vec<f64> {
    let table = scratch.read(&format!("out/{file}"));
    let place = table.lines().next().unwrap().split(',').position(|header| header == name).expect(name);
    table.lines().skip(1).map(|row| row.split(',').nth(place).unwrap().parse().unwrap()).collect()
}

fn replay(scratch: &Scratch, options: &str) -> Results {
    scratch.prints(&format!("replay {options} --force --out out ."));
    Results::read(&scratch.path("out")).unwrap()
}

#[test]
fn a_sampled_replay_reuses_timings_and_each_launch_has_its_joules() {
    let scratch = Scratch::new();
    scratch.write("kernelslist.g", "chain.traceg\n".repeat(12));
    scratch.write("chain.traceg", trace(2000));
    let [full, sampled] = ["detailed", "sampled"].map(|mode| {
        let stats = replay(&scratch, &format!("--gpu gtx480 --mode {mode}")).stats;
        let joules = column(&scratch, "kernels.csv", "gpu.energy.busy_j");
        assert!(joules.len() == 12 && joules[2..].iter().all(|each| (each / joules[1] - 1.0).abs() < 0.01));
        assert!((joules.iter().sum::<f64>() / stats.get("gpu.energy.busy_j").unwrap() - 1.0).abs() < 1e-4);
        stats
    });
    assert_eq!(sampled.get("gpu.sampling.reused_launches"), Some(8.0));
    for name in ["gpu.instructions", "gpu.cycles", "time.seconds", "energy.total_j"] {
        assert!((sampled.get(name).unwrap() / full.get(name).unwrap() - 1.0).abs() < 0.01, "{name}");
    }
}

#[test]
fn a_step_of_a_matrix_product_costs_its_own_multiply_adds() {
    let scratch = Scratch::new();
    scratch.write("kernelslist.g", "steps.traceg");
    scratch.write("steps.traceg", trace(1000).replace("FFMA", "HMMA.884.F32.F32.STEP0"));
    let stats = replay(&scratch, "--gpu v100").stats;
    assert_eq!(stats.get("gpu.tensor.multiply_adds"), Some(256_000.0));
    assert!((stats.get("energy.parts.gpu_tensor.dynamic_j").unwrap() - 128e-9).abs() < 2e-9);
}

#[test]
fn the_l2_of_an_h100_has_two_halves_and_its_area_counts_once() {
    let scratch = Scratch::new();
    scratch.write("kernelslist.g", "chain.traceg");
    scratch.write("chain.traceg", trace(1));
    let stats = replay(&scratch, "--gpu h100").stats;
    let has = |name: &str| stats.get(name).is_some();
    assert!(has("gpu.mem.l2.group1.hits") && !has("gpu.mem.l2.group2.hits"));
    assert!(has("area.parts.gpu_l2.mm2") && !has("area.parts.gpu_l3.mm2"));
}

#[test]
fn a_pointer_chase_finds_the_latencies_of_the_presets() {
    let scratch = Scratch::new();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../benchmarks/gpu/probe.c");
    assert!(scratch.command("gcc").arg(source).args(["-lOpenCL", "-o", "probe"]).status().unwrap().success());
    for (gpu, latencies) in [("gtx480", [35.0, 170.0]), ("v100", [28.0, 212.0]), ("h100", [32.0, 280.0])] {
        let printed =
            scratch.run(&format!("--gpu {gpu}"), &["./probe", "chase", "8", "chase", "512"]).printed();
        let found: Vec<f64> =
            printed.lines().map(|line| line.split(' ').nth(4).unwrap().parse().unwrap()).collect();
        assert!((0..2).all(|level| (found[level] / latencies[level] - 1.0).abs() < 0.05), "{gpu}: {printed}");
    }
}
