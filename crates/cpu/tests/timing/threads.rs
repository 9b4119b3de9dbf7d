use ergscope_cpu::Config;
use ergscope_cpu::config::{FetchPolicy, Partition, SmtConfig, StagePolicy};

use crate::back_end::MISS;
use crate::rig::*;

const CHAIN: &str = ".rept 4; imul rax, rax; .endr";
const NOPS: &str = ".rept 47; .byte 0x0f, 0x1f, 0x40, 0; .endr";

fn two_threads(change: impl FnOnce(&mut SmtConfig)) -> Config {
    zen3_with(|core| {
        core.threads = 2;
        change(&mut core.smt);
    })
}

#[test]
fn two_threads_that_wait_on_latency_run_as_fast_as_one() {
    let run = steady(&two_threads(|_| {}), &[CHAIN, CHAIN]);
    assert_near(run.each("cycles"), 12.0);
    assert_near(run.each("core0.thread1.instructions"), 6.0);
}

#[test]
fn two_threads_that_fill_the_machine_take_twice_as_long() {
    assert_near(steady(&two_threads(|_| {}), &[NOPS, NOPS]).each("cycles"), 16.0);
}

#[test]
fn a_lone_thread_has_the_whole_core_unless_turns_are_strict() {
    assert_near(cycles(&two_threads(|_| {}), NOPS), 8.0);
    let barrel = steady(&two_threads(|smt| smt.dispatch = StagePolicy::Barrel), &[NOPS]);
    assert_near(barrel.each("cycles"), 16.0);
    assert_near(barrel.each("slots.no_thread"), 48.0);
}

#[test]
fn time_sliced_issue_serves_one_thread_a_cycle() {
    let adds = ".rept 12; add rax, 1; .endr";
    let with = |policy| steady(&two_threads(|smt| smt.issue = policy), &[adds, adds]).each("cycles");
    assert_near(with(StagePolicy::Shared), 12.0);
    assert_near(with(StagePolicy::TimeSliced), 24.0);
}

#[test]
fn a_private_rob_keeps_a_stalled_thread_from_taking_it_all() {
    let stalled = format!("{MISS}; add rdi, rax; {NOPS}");
    let first_holds = |partition| {
        let run =
            steady(&two_threads(|smt| smt.rob = partition), &[&stalled, &format!("{stalled}; {stalled}")]);
        run.each("core0.thread0.rob.occupancy") / run.each("core0.thread0.thread_cycles")
    };
    let private = first_holds(Partition::Private);
    assert!((120.0..=128.5).contains(&private), "{private}");
    assert!((first_holds(Partition::Shared) - private).abs() > 10.0);
}

#[test]
fn switch_on_event_pays_for_each_switch() {
    let with_cost = |latency| {
        let config = two_threads(|smt| {
            (smt.fetch, smt.switch_quantum, smt.switch_latency) = (FetchPolicy::SwitchOnEvent, 50, latency)
        });
        steady(&config, &[NOPS, NOPS]).each("cycles")
    };
    assert!(with_cost(0) < 17.0 && with_cost(50) > 24.0);
}
