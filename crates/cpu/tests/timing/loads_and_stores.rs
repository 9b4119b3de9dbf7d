use ergscope_cpu::config::Dependence;

use crate::back_end::MISS;
use crate::rig::*;

#[test]
fn a_load_that_hits_takes_the_latency_of_the_cache() {
    assert_near(cycles(&zen3(), "mov rax, [rdi]; add rdi, rax"), 5.0);
    assert_near(cycles(&zen3(), "mov rax, [rdi + 8 * rax]"), 5.0);
}

#[test]
fn a_load_across_two_blocks_takes_a_cycle_more() {
    let run = steady(&zen3(), &["mov rax, [rdi + 60]; add rdi, rax"]);
    assert_near(run.each("cycles"), 6.0);
    assert_near(run.each("lsq.split_accesses"), 1.0);
}

#[test]
fn a_store_forwards_to_a_load_that_it_covers() {
    let config = zen3_with(|core| core.lsq.forward_latency = 7);
    let run = steady(&config, &["mov [rdi], rax; mov eax, [rdi + 4]"]);
    assert_near(run.each("cycles"), 7.0);
    assert_near(run.each("lsq.forwarded_loads"), 1.0);
}

#[test]
fn a_load_that_always_reads_the_last_store_gets_its_value_at_rename() {
    let spill = "mov [rdi], rax; mov rax, [rdi]; imul rax, rax";
    assert_near(cycles(&zen3(), spill), 3.0);
    assert_near(cycles(&zen3_with(|core| core.lsq.bypass_distance = 0), spill), 9.0);
}

#[test]
fn a_bypass_that_turns_out_wrong_flushes() {
    let one_in_64 = "test r15b, 63; setz cl; mov [rdi + 8 * rcx], rax; mov rax, [rdi]; imul rax, rax";
    assert!((steady(&zen3(), &[one_in_64]).each("lsq.order_violations") * 64.0 - 1.0).abs() < 0.1);
}

#[test]
fn a_load_that_is_wider_than_the_store_waits_longer() {
    let config = zen3_with(|core| core.lsq.partial_forward_latency = 21);
    assert_near(cycles(&config, "mov [rdi], eax; mov rax, [rdi]"), 21.0);
}

#[test]
fn a_load_that_passes_its_store_flushes_until_the_predictor_learns() {
    let late_address =
        "imul rbx, rbx; imul rbx, rbx; mov [rdi + rbx], r15d; mov ecx, [rdi]; .rept 40; nop; .endr";
    let violations = |policy| {
        steady(
            &zen3_with(|core| (core.lsq.dependence, core.lsq.bypass_distance) = (policy, 0)),
            &[late_address],
        )
        .each("lsq.order_violations")
    };
    assert!(violations(Dependence::Blind) > 0.3);
    for policy in [Dependence::StoreSets, Dependence::Perfect, Dependence::Wait] {
        assert_near(violations(policy), 0.0);
    }
}

#[test]
fn loads_that_may_not_speculate_wait_for_unrelated_stores() {
    let unrelated = "mov rbx, [rdi]; imul rbx, rbx; mov [rdi + rbx + 64], eax";
    assert!(cycles(&zen3(), unrelated) < 2.0);
    assert_near(cycles(&zen3_with(|core| core.lsq.dependence = Dependence::Wait), unrelated), 8.0);
}

#[test]
fn a_small_load_queue_limits_the_misses_in_flight() {
    let with_entries = |entries| cycles(&zen3_with(|core| core.lsq.load_entries = entries), MISS);
    assert_near(with_entries(1) / with_entries(4), 4.0);
}

#[test]
fn stores_leave_at_the_stated_rate() {
    let stores = ".rept 12; mov [rdi], eax; .endr";
    assert_near(cycles(&zen3(), stores), 6.0);
    assert_near(cycles(&zen3(), ".rept 6; mov [rdi], eax; mov [rdi + 64], eax; .endr"), 12.0);
    let run = steady(&zen3_with(|core| core.lsq.stores_per_cycle = 1), &[stores]);
    assert_near(run.each("cycles"), 12.0);
    assert!(run.each("slots.lsq") > 50.0);
}

#[test]
fn a_store_that_touches_two_blocks_of_the_write_port_counts_as_two() {
    let (apart, across) =
        (".rept 6; mov [rdi], rax; mov [rdi + 32], rax; .endr", ".rept 6; mov [rdi + 28], rax; .endr");
    let wide = zen3_with(|core| core.lsq.store_block_bytes = 0);
    assert_near(cycles(&zen3(), apart), 12.0);
    assert_near(cycles(&wide, apart), 6.0);
    assert_near(cycles(&zen3(), across), 12.0);
    assert_near(cycles(&wide, across), 3.0);
}

#[test]
fn a_fence_or_a_locked_instruction_waits_for_older_stores_to_reach_the_cache() {
    let missing_store = "mov [rdi], eax; add rdi, 4160";
    let one_miss = cycles(&zen3_with(|core| core.lsq.store_entries = 1), missing_store);
    assert!(cycles(&zen3(), missing_store) < one_miss / 4.0);
    assert!(cycles(&zen3(), &format!("{missing_store}; lock inc dword ptr [rsp]")) >= one_miss);
    assert!(cycles(&zen3(), &format!("{missing_store}; mfence")) >= one_miss);
}

#[test]
fn a_long_rep_is_one_instruction_that_moves_a_vector_at_a_time() {
    let run =
        steady(&zen3(), &["mov rbx, rdi; lea rsi, [rdi + 8192]; mov ecx, 4096; rep movsb; mov rdi, rbx"]);
    assert_near(run.each("instructions"), 7.0);
    assert_near(run.each("uops.store_address.committed"), 128.0);
    assert_near(run.each("cycles"), 128.0);
}

#[test]
fn a_short_rep_takes_the_time_of_its_microcode() {
    let step = f64::from(zen3().units["microcode"].interval);
    assert_near(cycles(&zen3(), "mov rbx, rdi; mov ecx, 4; rep stosq; mov rdi, rbx"), 3.0 * step);
}
