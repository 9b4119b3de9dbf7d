use ergscope_cpu::Config;
use ergscope_cpu::config::Predictor::{self, *};

use crate::rig::*;

/// Leaves a new random number in R14, and its top bit in the sign flag.
pub(crate) const RANDOM: &str = "imul r14, r14, 1664525; add r14, 1013904223; test r14d, r14d";
const ALTERNATING: &str = "test r15b, 1; jz 1f; nop; 1:";

fn with(predictor: Predictor) -> Config {
    zen3_with(|core| core.branch.predictor = predictor)
}

fn mispredicts(config: &Config, body: &str) -> f64 {
    steady(config, &[body]).each("branch.mispredicts")
}

#[test]
fn static_predictors_miss_the_branches_that_go_the_other_way() {
    let never_taken = "test r15, r15; jz 1f; nop; 1: test r15, r15; jz 2f; nop; 2:";
    assert_near(mispredicts(&with(Taken), never_taken), 2.0);
    assert_near(mispredicts(&with(NotTaken), never_taken), 1.0);
    assert_near(mispredicts(&with(Bimodal), never_taken), 0.0);
}

#[test]
fn history_learns_a_pattern_that_a_counter_cannot() {
    assert!(mispredicts(&with(Bimodal), ALTERNATING) >= 0.49);
    for predictor in [TwoLevel, Combined, Tage] {
        assert_near(mispredicts(&with(predictor), ALTERNATING), 0.0);
    }
}

#[test]
fn tage_finds_the_exit_of_a_loop_too_long_for_a_short_history() {
    let inner_loop = "mov ecx, 40; 1: dec ecx; jnz 1b";
    assert_near(mispredicts(&with(TwoLevel), inner_loop), 1.0);
    assert_near(mispredicts(&with(Tage), inner_loop), 0.0);
}

#[test]
fn each_override_of_the_quick_predictor_costs_its_bubbles() {
    // With no history, the quick predictor misses the exit of the inner loop, which TAGE foresees.
    let inner_loop = "mov ecx, 8; 1: dec ecx; jnz 1b";
    let with_quick = |entries, bubbles| {
        let mut config = zen3();
        let branch = &mut config.branch;
        (branch.tage_quick_entries, branch.tage_quick_history, branch.tage_override_bubbles) =
            (entries, 0, bubbles);
        steady(&config, &[inner_loop])
    };
    let (alone, overridden) = (with_quick(0, 5), with_quick(1024, 5));
    assert_near(alone.each("branch.overrides"), 0.0);
    assert_near(overridden.each("branch.overrides"), 1.0);
    assert_near(overridden.each("branch.mispredicts"), 0.0);
    assert_near(overridden.each("cycles") - alone.each("cycles"), 5.0);
}

#[test]
fn only_the_perfect_predictor_knows_a_coin_toss() {
    let toss = format!("{RANDOM}; js 1f; nop; 1:");
    assert!((0.45..0.55).contains(&mispredicts(&with(Tage), &toss)));
    assert_near(mispredicts(&with(Perfect), &toss), 0.0);
}

#[test]
fn each_cycle_of_front_end_depth_adds_one_to_a_mispredict() {
    let depth = |cycles| {
        let mut config = with(NotTaken);
        config.refill_latency = cycles;
        config
    };
    // Dispatch, issue after the issue latency, resolve in the next cycle, refill.
    assert_near(cycles(&depth(10), ""), f64::from(zen3().issue_latency) + 1.0 + 10.0);
    assert_near(cycles(&depth(17), "") - cycles(&depth(10), ""), 7.0);
}

#[test]
fn the_wrong_path_takes_slots_and_units_and_commits_nothing() {
    let run = steady(&zen3(), &[&format!("{RANDOM}; js 1f; nop; 1:")]);
    assert!(run.each("slots.wrong_path") > 5.0 && run.each("slots.recovery") > 5.0);
    assert!(run.each("uops.multiply.issued") > 1.2);
    assert_near(run.each("uops.multiply.committed"), 1.0);
    assert_near(run.each("uops.dispatched"), run.each("uops.committed") + run.each("squashed_uops"));
}

#[test]
fn returns_are_predicted_to_the_depth_of_the_stack() {
    let recursion = "mov ecx, 6; call 1f; jmp 4f; 1: dec ecx; jz 3f; test cl, 1; jz 2f; call 1b; ret; 2: call 1b; 3: ret; 4:";
    let returns_missed = |entries| {
        steady(&zen3_with(|core| core.branch.return_stack_entries = entries), &[recursion])
            .each("branch.return_mispredicts")
    };
    assert_near(returns_missed(6), 0.0);
    assert_near(returns_missed(5), 1.0);
}

#[test]
fn the_indirect_predictor_learns_a_cycle_of_targets() {
    let switch = "mov eax, r15d; and eax, 3; lea rbx, [rip + 1f]; lea rax, [rbx + 2 * rax]; jmp rax; 1: .rept 4; jmp 2f; .endr; 2:";
    assert_near(mispredicts(&zen3(), switch), 0.0);
    assert_near(mispredicts(&zen3_with(|core| core.branch.indirect_entries = 0), switch), 1.0);
}

#[test]
fn a_taken_branch_costs_the_bubbles_of_the_level_that_holds_it() {
    let jumps = ".rept 15; jmp 1f; .balign 16; 1:; .endr";
    let with_entries = |first, second| {
        zen3_with(|core| (core.branch.btb1.entries, core.branch.btb2.entries) = (first, second))
    };
    assert_near(cycles(&zen3(), jumps), 16.0);
    assert_near(cycles(&with_entries(4, 1024), jumps), 16.0 * 4.0);
    let thrashing = steady(&with_entries(4, 4), &[jumps]);
    assert_near(thrashing.each("btb.misses"), 16.0);
    assert!(thrashing.each("cycles") > 15.0 * 9.0);
}
