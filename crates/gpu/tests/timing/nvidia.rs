use ergscope_gpu::{Config, Needs};
use ergscope_gpu_isa::Grid;

use crate::rig::{Kernel, v100};

/// The cycles that each further copy of `body` adds to a round, in one block of so many threads.
fn cost(config: &Config, body: &str, threads: u32) -> f64 {
    let round = |copies| Kernel::repeat_ptx(&body.repeat(copies)).round(config, threads);
    ((round(48) - round(16)) / 32.0).round()
}

#[test]
fn an_instruction_waits_for_the_latency_of_the_one_that_it_depends_on() {
    for (body, latency) in [
        ("add.f32 %a, %a, %b;", 4.0),
        ("add.f64 %d, %d, %d;", 8.0),
        ("sin.approx.f32 %a, %a;", 21.0),
        ("div.u32 %a, %a, 3;", 145.0),
        ("ld.shared.u32 %a, [%a];", 27.0),
        ("st.u64 [%data], %data; ld.u64 %data, [%data];", 29.0),
    ] {
        assert_eq!(cost(&v100(), body, 32), latency, "{body}");
    }
}

#[test]
fn warps_share_a_pipe_but_integers_have_their_own() {
    let (float, both) = ("add.f32 %a, %a, %a;", "add.f32 %a, %a, %a; add.u32 %b, %b, %b;");
    // Each scheduler has eight warps, and a pipe takes one every other cycle.
    assert_eq!([float, both].map(|body| cost(&v100(), body, 1024)), [16.0, 16.0]);
    let mut fermi = v100();
    fermi.nvidia.as_mut().unwrap().integer_pipe = false;
    assert_eq!(cost(&fermi, both, 1024), 32.0);
}

#[test]
fn a_fence_waits_for_the_stores_before_it() {
    assert!(cost(&v100(), "st.u32 [%data], 1;", 32) < 5.0);
    assert!(cost(&v100(), "st.u32 [%data], 1; membar.gl;", 32) > 200.0);
}

#[test]
fn sectors_are_fetched_singly_and_share_a_tag() {
    let misses = |sectors, stride| {
        let mut config = v100();
        (config.mem.l1d.size.0, config.mem.l1d.ways, config.mem.l1d.sectors) = (2048, 16, sectors);
        let body = format!("mad.wide.u32 %d, %t, {stride}, %data; ld.u32 %a, [%d]; add.u32 %a, %a, 1;");
        Kernel::repeat_ptx(&body).run(&config, Grid::linear(1, 17), 10).get("mem.l1d.misses")
    };
    // Seventeen sectors fit, but of seventeen lines one misses in each of the nine later rounds.
    assert_eq!([misses(4, 32), misses(1, 160), misses(4, 160)], [17.0, 17.0, 26.0]);
}

#[test]
fn a_warp_that_ends_opens_the_barrier_for_the_rest() {
    let kernel = Kernel::repeat_ptx(
        "setp.lt.u32 %q, %t, 32; @%q div.u32 %a, %a, 3; @%q mov.u32 %b, %a; @%q exit; bar.sync 0;",
    );
    assert_eq!(kernel.run(&v100(), Grid::linear(1, 96), 2).get("operations.barrier"), 4.0);
}

#[test]
fn an_estimate_of_registers_is_cut_to_fit_unless_it_is_replaced() {
    let needs = |work_items| Needs { work_items, registers: 300, scalar_registers: 0, local_bytes: 0 };
    let mut config = v100();
    assert_eq!([32, 1024].map(|items| needs(items).on(&config).registers), [255, 64]);
    config.nvidia.as_mut().unwrap().registers = Some(100);
    assert_eq!(needs(1024).on(&config).registers, 100);
}
