//! The engines of the `cypress` preset.

use ergscope_gpu::{Config, Limit, Needs, Occupancy, Rule};
use ergscope_gpu_isa::Grid;

use crate::rig::{Kernel, Rig, Statistics, cypress};

fn cypress_with(change: impl FnOnce(&mut Config)) -> Config {
    let mut config = cypress();
    change(&mut config);
    config
}

/// Runs `body`, which works on `x`, `p` times.
fn repeat(body: &str) -> Kernel {
    Kernel::compile_for_cypress(&format!(
        "local uint tile[2048]; tile[l] = i; barrier(CLK_LOCAL_MEM_FENCE); uint x = i;
         _Pragma(\"nounroll\") for (uint k = 0; k < (uint)p; k++) {{ {body} }} data[i] = x;"
    ))
}

/// A chain of dependent bundles.
fn chain(links: usize) -> Kernel {
    repeat(&"x = x * x + 3;".repeat(links))
}

/// What one more round adds to a statistic, in one group.
fn per_round(kernel: &Kernel, config: &Config, items: u32, name: &str) -> f64 {
    let run = |rounds| kernel.run(config, Grid::linear(1, items), rounds).get(name);
    (run(30) - run(10)) / 20.0
}

#[test]
fn a_bundle_takes_the_latency_of_the_alus() {
    let (short, long) = (chain(4), chain(12));
    for latency in [8, 24] {
        let config = cypress_with(|gpu| gpu.evergreen.as_mut().unwrap().alu_latency = latency);
        let more = |name| per_round(&long, &config, 64, name) - per_round(&short, &config, 64, name);
        assert_eq!((more("vliw.bundles"), more("cycles")), (16.0, 16.0 * f64::from(latency)));
    }
}

#[test]
fn two_wavefronts_alternate_and_more_fill_the_alus() {
    let (kernel, config) = (chain(30), cypress());
    assert_eq!(per_round(&kernel, &config, 128, "cycles"), per_round(&kernel, &config, 64, "cycles"));
    let each = per_round(&kernel, &config, 512, "cycles") / per_round(&kernel, &config, 512, "vliw.bundles");
    assert!((4.0..4.2).contains(&each), "{each} cycles a bundle");
}

#[test]
fn each_clause_waits_for_the_switch() {
    let (kernel, slow) = (chain(1), cypress_with(|gpu| gpu.evergreen.as_mut().unwrap().clause_latency += 16));
    let clauses = per_round(&kernel, &slow, 64, "control_flow.alu_triggers");
    assert!(clauses >= 1.0);
    assert_eq!(kernel.round(&slow, 64) - kernel.round(&cypress(), 64), 16.0 * clauses);
}

#[test]
fn a_clauses_fetches_overlap_and_control_flow_waits_for_them() {
    let (kernel, slow) =
        (repeat("x = data[x] + data[x + 64];"), cypress_with(|gpu| gpu.mem.l1d.latency += 80));
    let more = |name| per_round(&kernel, &slow, 64, name) - per_round(&kernel, &cypress(), 64, name);
    assert_eq!(per_round(&kernel, &slow, 64, "tex_engine.instructions"), 2.0);
    assert_eq!([more("cycles"), more("tex_engine.cycles"), more("alu_engine.cycles")], [80.0, 80.0, 0.0]);
}

#[test]
fn a_bank_conflict_holds_up_the_bundle_that_reads_the_queue() {
    let round = |stride: u32| repeat(&format!("x += tile[(l * {stride} + k) & 2047];")).round(&cypress(), 64);
    // Two halves of 32 turns, where two halves of 16 were.
    assert_eq!(round(32) - round(16), 32.0);
}

#[test]
fn the_engines_share_out_the_instructions_in_both_modes() {
    let (kernel, grid) = (repeat("x += tile[k] * data[k];"), Grid::linear(3, 128));
    let (timed, untimed) =
        (kernel.run(&cypress(), grid, 5), Rig::new(&cypress(), &kernel).run_untimed(grid, 5));
    let engines =
        |run: &Statistics| ["cf", "alu", "tex"].map(|name| run.get(&format!("{name}_engine.instructions")));
    assert_eq!((engines(&timed), timed.under("vliw")), (engines(&untimed), untimed.under("vliw")));
    assert_eq!(engines(&timed).iter().sum::<f64>(), timed.get("instructions"));
    assert_eq!(engines(&timed)[1..], [timed.get("vliw.bundles"), 6.0 * 5.0]);
    let counted = ["vliw.local_slots", "control_flow.global_writes", "control_flow.tex_triggers"];
    assert_eq!(counted.map(|name| timed.get(name)), [6.0 * (1.0 + 5.0), 6.0, 6.0 * 5.0]);
    assert!(timed.get("vliw.mean_slots") > 1.0 && timed.get("mean_active_lanes") == 64.0);
}

#[test]
fn a_register_has_four_channels_and_multi2sim_gives_none_to_missing_lanes() {
    let needs = Needs { work_items: 16, registers: 64, scalar_registers: 0, local_bytes: 0 };
    let [hardware, peer] = [Rule::Hardware, Rule::Multi2sim]
        .map(|rule| Occupancy::of(&cypress_with(|gpu| gpu.occupancy = rule), needs));
    assert_eq!((hardware.groups, hardware.limited_by), (4, Limit::Registers));
    assert_eq!((peer.groups, peer.limited_by), (8, Limit::WorkGroups));
}
