use ergscope_cpu::config::UopCacheKind;

use crate::rig::*;

fn with_cache(kind: UopCacheKind) -> ergscope_cpu::Config {
    zen3_with(|core| (core.uop_cache.kind, core.uop_cache.branches) = (kind, 4))
}

#[test]
fn without_a_micro_op_cache_the_decoders_set_the_pace() {
    let run = steady(&with_cache(UopCacheKind::None), &[".rept 47; nop; .endr"]);
    assert_near(run.each("cycles"), 12.0);
    assert_near(run.each("slots.front_end"), 24.0);
}

#[test]
fn long_instructions_are_limited_by_the_bytes_fetched() {
    let mut config = with_cache(UopCacheKind::None);
    config.fetch_bytes = 16;
    assert_near(cycles(&config, ".rept 40; .byte 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0; .endr"), 21.0);
}

#[test]
fn a_loop_that_outgrows_the_micro_op_cache_goes_through_the_decoders() {
    let body = ".rept 511; .byte 0x0f, 0x1f, 0x40, 0; .endr";
    let (fits, spills) =
        (steady(&zen3(), &[body]), steady(&zen3_with(|core| core.uop_cache.entries = 32), &[body]));
    assert_near(fits.each("fetch.decoded_uops"), 0.0);
    assert_near(spills.each("fetch.decoded_uops"), 512.0);
    assert_near(fits.each("cycles"), 512.0 / 6.0);
    assert_near(spills.each("cycles"), 512.0 / 4.0);
}

#[test]
fn a_trace_cache_fetches_across_taken_branches() {
    let hops = "jmp 1f; ud2; 1: jmp 2f; ud2; 2: jmp 3f; ud2; 3:";
    assert_near(cycles(&with_cache(UopCacheKind::MicroOp), hops), 4.0);
    assert_near(cycles(&with_cache(UopCacheKind::Trace), hops), 2.0);
}

#[test]
fn code_that_outgrows_the_instruction_cache_starves_dispatch() {
    let run = steady(&zen3(), &[".rept 1000; jmp 1f; .balign 64; 1:; .endr"]);
    assert!(run.each("slots.icache") > 0.7 * run.sum("slots."));
}
