//! Random programs on random cores: every run ends, and its counts add up.

use ergscope_cpu::Config;
use ergscope_cpu::config::{Dependence, FetchPolicy, Partition, Predictor, StagePolicy, UopCacheKind};
use ergscope_engine::Random;

use crate::branches::RANDOM;
use crate::rig::*;

const PIECES: &[&str] = &[
    "add rax, rbx",
    "imul rbx, rax",
    "mov rcx, rax",
    "xor eax, eax",
    "xchg rax, rbx",
    "add [rdi + 8], rax",
    "mov [rdi + 62], ax",
    "mov rbx, [rdi + 60]",
    "mov edx, r14d; shr edx, 29; mov [rdi + 8 * rdx], rax",
    "mov edx, r14d; shr edx, 10; add rax, [rdi + rdx]",
    "mov edx, r14d; shr edx, 10; mov [rdi + rdx], rbx",
    "lock xadd [rdi + 16], rax",
    "mfence",
    "prefetcht0 [rdi + rax]; clflush [rdi]",
    "vmovups ymm0, [rdi + 40]; vdivps ymm1, ymm0, ymm1; vmovups [rdi + 8], ymm1",
    "vpcmpeqd ymm2, ymm2, ymm2; vpgatherdd ymm4, [rdi + 4 * ymm5], ymm2",
    "fld qword ptr [rdi]; fld1; faddp; fstp qword ptr [rdi + 8]",
    "push rdi; lea rsi, [rdi + 999]; mov ecx, 700; rep movsb; pop rdi",
    "push rdi; mov rsi, rdi; mov ecx, 90; repe cmpsb; pop rdi",
    "fxsave [rdi + 1024]",
    "call 1f; jmp 2f; 1: push rax; pop rbx; ret; 2:",
];

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len() as u64) as usize]
}

fn program(random: &mut Random) -> Vec<u8> {
    let piece = |_| match pick(random, PIECES) {
        piece if random.chance(0.3) => format!("{RANDOM}; js 9f; {piece}; 9:\n"),
        piece => format!("{piece}\n"),
    };
    assemble(&(0..20).map(piece).collect::<String>())
}

fn core(random: &mut Random) -> Config {
    let mut core = if random.chance(0.3) { little() } else { zen3() };
    core.threads = pick(random, &[1, 1, 2, 3]);
    let (smt, lsq) = (&mut core.smt, &mut core.lsq);
    for entries in
        [&mut core.rob_entries, &mut core.iq_entries, &mut lsq.load_entries, &mut lsq.store_entries]
    {
        *entries = pick(random, &[3, 7, 64, 500]);
    }
    for width in
        [&mut core.decode_width, &mut core.dispatch_width, &mut core.issue_width, &mut core.commit_width]
    {
        *width = pick(random, &[1, 2, 6, 16]);
    }
    for feature in [
        &mut core.macro_fusion,
        &mut core.micro_fusion,
        &mut core.move_elimination,
        &mut core.zero_idioms,
        &mut core.bind_ports,
    ] {
        *feature = random.chance(0.5);
    }
    for partition in
        [&mut smt.rob, &mut smt.iq, &mut smt.load_queue, &mut smt.store_queue, &mut smt.registers]
    {
        *partition = pick(random, &[Partition::Private, Partition::Shared]);
    }
    for stage in [&mut smt.dispatch, &mut smt.issue, &mut smt.commit] {
        *stage = pick(random, &[StagePolicy::TimeSliced, StagePolicy::Barrel, StagePolicy::Shared]);
    }
    smt.fetch = pick(random, &[FetchPolicy::TimeSliced, FetchPolicy::Shared, FetchPolicy::SwitchOnEvent]);
    lsq.dependence =
        pick(random, &[Dependence::StoreSets, Dependence::Perfect, Dependence::Blind, Dependence::Wait]);
    lsq.store_block_bytes = pick(random, &[0, 8, 32]);
    core.int_registers = pick(random, &[51, 200]);
    core.uop_queue_entries = pick(random, &[1, 72]);
    core.uop_cache.kind = pick(random, &[UopCacheKind::None, UopCacheKind::MicroOp, UopCacheKind::Trace]);
    core.branch.predictor =
        pick(random, &[Predictor::Perfect, Predictor::Taken, Predictor::Combined, Predictor::Tage]);
    core
}

#[test]
fn every_run_ends_with_each_slot_and_micro_op_accounted_for() {
    let mut random = Random::new(5);
    let programs: Vec<_> = (0..12).map(|_| program(&mut random)).collect();
    for _ in 0..150 {
        let core = core(&mut random);
        let first = random.below(9) as usize;
        let run = run(&core, &programs[first..][..core.threads as usize], 32);
        assert_eq!(run.sum("slots."), run.each("cycles") * f64::from(core.dispatch_width), "{core:?}");
        assert_eq!(run.each("slots.used"), run.each("rob.reads"), "{core:?}");
        assert_eq!(
            run.each("uops.dispatched"),
            run.each("uops.committed") + run.each("squashed_uops"),
            "{core:?}"
        );
        assert!(run.each("rob.occupancy") <= run.each("cycles") * f64::from(core.rob_entries), "{core:?}");
    }
}
