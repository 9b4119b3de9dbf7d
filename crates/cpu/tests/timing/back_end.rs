use crate::rig::*;

/// A load of a new block in each iteration, which misses all the way to memory.
pub(crate) const MISS: &str = "mov rax, [rdi]; add rdi, 4160";

#[test]
fn a_chain_takes_the_sum_of_its_latencies() {
    assert_near(cycles(&zen3(), ".rept 10; add rax, rbx; .endr"), 10.0);
    assert_near(cycles(&zen3(), "imul rax, rbx; add rax, rbx; imul rax, rax"), 7.0);
    assert_near(cycles(&zen3(), "vfmadd231ps ymm0, ymm1, ymm1; vaddps ymm0, ymm0, ymm1"), 7.0);
}

#[test]
fn independent_work_is_limited_by_its_ports() {
    let run = steady(&zen3(), &[".rept 20; imul rax, rbx, 3; .endr"]);
    assert_near(run.each("cycles"), 20.0);
    assert_near(run.each("units.multiply.denials"), 20.0);
    assert_near(cycles(&zen3(), ".rept 40; lea rax, [rbx + 1]; .endr"), 10.0);
}

#[test]
fn an_add_that_is_bound_to_the_multipliers_port_waits_for_it_while_others_stand_idle() {
    let body =
        ".rept 10; mulx r8, r9, rbx; lea rax, [rbx + 1]; lea rcx, [rbx + 1]; lea rsi, [rbx + 1]; .endr";
    let (bound, free) = (cycles(&zen3(), body), cycles(&zen3_with(|core| core.bind_ports = false), body));
    assert_near(free, 12.75);
    assert!(bound > 1.1 * free, "{bound} cycles against {free}");
}

#[test]
fn work_that_needs_no_port_is_limited_by_dispatch() {
    let nops = ".rept 47; nop; .endr";
    assert_near(cycles(&zen3(), nops), 8.0);
    assert_near(cycles(&zen3_with(|core| core.dispatch_width = 3), nops), 16.0);
    assert_near(cycles(&zen3_with(|core| core.commit_width = 2), nops), 24.0);
}

#[test]
fn the_issue_width_limits_all_ports_together() {
    assert_near(cycles(&zen3_with(|core| core.issue_width = 2), ".rept 19; lea rax, [rbx + 1]; .endr"), 10.0);
}

#[test]
fn an_unpipelined_unit_takes_one_operation_per_interval() {
    assert_near(cycles(&zen3(), ".rept 4; vdivsd xmm0, xmm1, xmm2; .endr"), 20.0);
}

#[test]
fn a_latency_beyond_the_wheel_is_still_exact() {
    let slow = zen3_with(|core| core.units.get_mut("multiply").unwrap().latency = 200);
    assert_near(cycles(&slow, "imul rax, rax"), 200.0);
}

#[test]
fn an_eliminated_move_has_no_latency() {
    let chain = "imul rax, rax; mov rbx, rax; mov rax, rbx";
    assert_near(cycles(&zen3(), chain), 3.0);
    assert_near(cycles(&zen3_with(|core| core.move_elimination = false), chain), 5.0);
}

#[test]
fn a_zero_idiom_breaks_a_chain() {
    let chain = "imul rax, rax; imul rax, rax; xor eax, eax";
    assert_near(cycles(&zen3(), chain), 2.0);
    assert_near(cycles(&zen3_with(|core| core.zero_idioms = false), chain), 7.0);
}

#[test]
fn a_fused_compare_and_branch_take_one_slot() {
    assert_near(steady(&zen3(), &[""]).each("slots.used"), 1.0);
    assert_near(steady(&zen3_with(|core| core.macro_fusion = false), &[""]).each("slots.used"), 2.0);
}

#[test]
fn a_read_modify_write_takes_one_slot_with_micro_fusion_and_four_without() {
    assert_near(steady(&zen3(), &["add [rdi], eax"]).each("slots.used"), 2.0);
    assert_near(
        steady(&zen3_with(|core| core.micro_fusion = false), &["add [rdi], eax"]).each("slots.used"),
        5.0,
    );
}

#[test]
fn an_x87_chain_follows_its_value_around_the_stack() {
    let body = "fld1; fxch; fmul st, st(1); fxch; fstp st(0)";
    assert_near(cycles(&zen3(), body), 6.0);
}

#[test]
fn a_larger_window_overlaps_more_misses() {
    let body = format!("{MISS}; .rept 29; nop; .endr");
    let with_rob = |entries| steady(&zen3_with(|core| core.rob_entries = entries), &[&body]);
    let (small, large) = (with_rob(32), with_rob(128));
    assert!(small.each("cycles") > 3.0 * large.each("cycles"));
    assert!(small.each("slots.memory") > 0.8 * small.sum("slots."));
    assert!(small.each("rob.full_cycles") > 0.8 * small.each("cycles"));
}

#[test]
fn the_structure_that_fills_first_is_blamed() {
    let chain = ".rept 8; imul rax, rax; .endr";
    for (config, cause) in [
        (zen3_with(|core| core.rob_entries = 8), "slots.rob"),
        (zen3_with(|core| core.iq_entries = 8), "slots.iq"),
        (zen3_with(|core| core.int_registers = 24), "slots.registers"),
    ] {
        let run = steady(&config, &[chain]);
        assert!(run.each(cause) > 0.9 * run.sum("slots."), "{cause}");
    }
}

#[test]
fn an_in_order_core_waits_behind_a_stalled_instruction() {
    let two_chains = "imul rax, rax; imul rax, rax; imul rbx, rbx; imul rbx, rbx";
    assert_near(cycles(&zen3(), two_chains), 6.0);
    assert_near(cycles(&zen3_with(|core| core.in_order = true), two_chains), 8.0);
    assert_near(cycles(&little(), ".rept 9; add rax, 1; add rbx, 1; .endr; nop; nop"), 11.0);
}
