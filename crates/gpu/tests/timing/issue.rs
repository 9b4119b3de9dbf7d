//! When instructions issue.

use ergscope_gpu::Scheduling;
use ergscope_gpu_isa::Grid;

use crate::rig::{Kernel, tahiti, tahiti_with};

/// The cycles that each of eight copies of `body` adds to a loop.
fn cost(body: &str, items: u32) -> f64 {
    let round = |copies| Kernel::repeat(&[body].repeat(copies).join(";")).round(&tahiti(), items);
    (round(16) - round(8)) / 8.0
}

#[test]
fn a_vector_instruction_takes_the_passes_of_its_rate() {
    assert_eq!(cost("v_add_f32 v1, v1, v2", 64), 4.0);
    assert_eq!(cost("v_add_f64 v[2:3], v[2:3], v[4:5]", 64), 8.0);
    assert_eq!(cost("v_mul_f64 v[2:3], v[2:3], v[4:5]", 64), 16.0);
    assert_eq!(cost("v_sqrt_f32 v1, v2", 64), 16.0);
}

#[test]
fn four_wavefronts_have_a_simd_unit_each_and_more_share_them() {
    assert_eq!(cost("v_add_f32 v1, v1, v2", 256), 4.0);
    assert!((cost("v_add_f32 v1, v1, v2", 1024) - 16.0).abs() < 0.5);
}

#[test]
fn a_scalar_instruction_issues_beside_another_wavefronts_vector_one() {
    let kernel = Kernel::repeat(&["v_add_f32 v1, v1, v2; s_add_u32 s5, s5, 1"; 32].join(";"));
    let narrow = tahiti_with(|gpu| gpu.southern_islands.as_mut().unwrap().issue_width = 1);
    assert!(kernel.round(&narrow, 1024) > 1.8 * kernel.round(&tahiti(), 1024));
}

#[test]
fn a_taken_branch_waits_for_its_target() {
    let (kernel, slow) = (Kernel::repeat("s_nop 0"), tahiti_with(|gpu| gpu.mem.l1i.latency += 20));
    assert_eq!(kernel.round(&slow, 64) - kernel.round(&tahiti(), 64), 20.0);
}

#[test]
fn greedy_scheduling_lets_old_wavefronts_leave_early() {
    let kernel = Kernel::repeat(&["v_add_f32 v1, v1, v2"; 64].join(";"));
    let [fair, greedy] = [Scheduling::RoundRobin, Scheduling::GreedyThenOldest].map(|policy| {
        kernel.run(&tahiti_with(|gpu| gpu.unit.scheduling = policy), Grid::linear(1, 1024), 40)
    });
    assert_eq!(fair.get("simd_cycles"), greedy.get("simd_cycles"));
    assert!(greedy.get("wavefront_cycles") < 0.85 * fair.get("wavefront_cycles"));
}

#[test]
fn a_barrier_holds_the_group_for_its_slowest_wavefront() {
    let kernel = Kernel::compile(
        "uint x = i; if (l < 64) for (uint k = 0; k < p; k++) x = x * x + k;
         barrier(CLK_GLOBAL_MEM_FENCE); data[i] = x;",
    );
    let [short, long] = [100, 1100].map(|rounds| kernel.run(&tahiti(), Grid::linear(1, 256), rounds));
    let more = |name| long.get(name) - short.get(name);
    assert!((more("stalls.barrier") / more("cycles") - 3.0).abs() < 0.01);
}

#[test]
fn local_memory_takes_a_cycle_for_each_turn_of_the_busiest_bank() {
    let round = |shift: u32| {
        let body = format!("v_lshlrev_b32 v2, {shift}, v0; ds_read_b32 v1, v2; s_waitcnt lgkmcnt(0)");
        Kernel::repeat(&body).round(&tahiti(), 64)
    };
    // Two halves of 32 turns, where two halves of 2 were.
    assert_eq!(round(5) - round(1), 60.0);
    let counted =
        Kernel::repeat("v_lshlrev_b32 v2, 2, v0; ds_write_b32 v2, v1").run(&tahiti(), Grid::linear(1, 64), 1);
    let counts = ["writes", "coalesced_writes", "conflicting_writes", "cycles", "reads"];
    assert_eq!(counts.map(|name| counted.get(&format!("local.{name}"))), [64.0, 56.0, 6.0, 8.0, 0.0]);
}
