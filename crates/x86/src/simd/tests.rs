//! Published vectors, and the faults that a comparison with the host does not reach.

use ergscope_vm::{Access, Backing, Memory, PAGE_SIZE, Protection, Space, SpaceId};
use iced_x86::Code::{self, *};
use iced_x86::Register::{self, RAX, XMM1, XMM2, XMM3, YMM1, YMM2};
use iced_x86::{Instruction, MemoryOperand};

use super::lanes::{Lane, Xmm, ZERO, build, half, join, split};
use crate::cpu::{Cause, Cpu};
use crate::{Bitness, Cpuid, Description, Registers, Trap, gpr};

/// The end of the only mapped page.
const END: u64 = 0x20000;

struct Guest {
    regs: Registers,
    memory: Memory,
    space: SpaceId,
    cpuid: Cpuid,
}

impl Guest {
    fn new() -> Guest {
        let mut memory = Memory::new(1 << 20).unwrap();
        let space = memory.create_space();
        memory.space(space).map(END - PAGE_SIZE..END, Protection::all(), Backing::Anonymous).unwrap();
        Guest { regs: Registers::default(), memory, space, cpuid: Cpuid::new(&Description::default()) }
    }

    fn space(&mut self) -> Space<'_> {
        self.memory.space(self.space)
    }

    fn execute(&mut self, instruction: Result<Instruction, iced_x86::IcedError>) -> Option<Trap> {
        let op = super::translate(&instruction.unwrap()).unwrap();
        let mut space = self.memory.space(self.space);
        let mut cpu = Cpu::new(&mut self.regs, &mut space, &self.cpuid, Bitness::Bits64, None);
        (op.handler)(&mut cpu, &op).err()?;
        let Some(Cause::Trap(trap)) = cpu.cause else { panic!("a stop without a trap") };
        Some(trap)
    }

    /// Runs a legacy instruction on xmm1 and xmm2.
    fn apply(&mut self, code: Code, a: Xmm, b: Xmm, immediate: u32) -> Xmm {
        (self.regs.ymm[1], self.regs.ymm[2]) = (join(a, ZERO), join(b, ZERO));
        let trap = self.execute(match code.op_code().op_count() {
            2 => Instruction::with2(code, XMM1, XMM2),
            _ => Instruction::with3(code, XMM1, XMM2, immediate),
        });
        assert_eq!(trap, None);
        half(&self.regs.ymm[1], 0)
    }
}

fn at_rax(index: Register) -> MemoryOperand {
    MemoryOperand::with_base_index(RAX, index)
}

fn words(lanes: [u32; 4]) -> Xmm {
    build(|i| lanes[i])
}

fn add(a: Xmm, b: Xmm) -> Xmm {
    build(|i| u32::get(&a, i).wrapping_add(u32::get(&b, i)))
}

#[test]
fn aes_gives_the_example_of_fips_197() {
    let mut guest = Guest::new();
    let plain = 0x0011_2233_4455_6677_8899_aabb_ccdd_eeff_u128.to_be_bytes();
    let cipher = 0x69c4_e0d8_6a7b_0430_d8cd_b780_70b4_c55a_u128.to_be_bytes();
    let mut keys: Vec<Xmm> = vec![build(|i| i as u8)];
    for constant in [1, 2, 4, 8, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36] {
        let last = keys[keys.len() - 1];
        let mut word = u32::get(&guest.apply(Aeskeygenassist_xmm_xmmm128_imm8, ZERO, last, constant), 3);
        keys.push(build(|i| {
            word ^= u32::get(&last, i);
            word
        }));
    }
    let mut state = guest.apply(Pxor_xmm_xmmm128, plain, keys[0], 0);
    for &key in &keys[1..10] {
        state = guest.apply(Aesenc_xmm_xmmm128, state, key, 0);
    }
    assert_eq!(guest.apply(Aesenclast_xmm_xmmm128, state, keys[10], 0), cipher);

    let mut state = guest.apply(Pxor_xmm_xmmm128, cipher, keys[10], 0);
    for &key in keys[1..10].iter().rev() {
        let key = guest.apply(Aesimc_xmm_xmmm128, ZERO, key, 0);
        state = guest.apply(Aesdec_xmm_xmmm128, state, key, 0);
    }
    assert_eq!(guest.apply(Aesdeclast_xmm_xmmm128, state, keys[0], 0), plain);
}

/// The padded message "abc".
const ABC: [[u32; 4]; 4] = [[0x6162_6380, 0, 0, 0], [0; 4], [0; 4], [0, 0, 0, 24]];

#[test]
fn sha1_gives_the_published_digest_of_abc() {
    let mut guest = Guest::new();
    let mut message: Vec<Xmm> = ABC.iter().map(|&[a, b, c, d]| words([d, c, b, a])).collect();
    for i in 4..20 {
        let partial = guest.apply(Sha1msg1_xmm_xmmm128, message[i - 4], message[i - 3], 0);
        let partial = guest.apply(Pxor_xmm_xmmm128, partial, message[i - 2], 0);
        message.push(guest.apply(Sha1msg2_xmm_xmmm128, partial, message[i - 1], 0));
    }
    let (initial, e) =
        (words([0x1032_5476, 0x98ba_dcfe, 0xefcd_ab89, 0x6745_2301]), words([0, 0, 0, 0xc3d2_e1f0]));
    let (mut state, mut input) = (initial, add(e, message[0]));
    for (group, &next) in (0..).zip(message[1..].iter().chain([&e])) {
        let before = state;
        state = guest.apply(Sha1rnds4_xmm_xmmm128_imm8, state, input, group / 5);
        input = guest.apply(Sha1nexte_xmm_xmmm128, before, next, 0);
    }
    assert_eq!(u128::get(&add(state, initial), 0), 0xa999_3e36_4706_816a_ba3e_2571_7850_c26c);
    assert_eq!(u32::get(&input, 3), 0x9cd0_d89d);
}

#[test]
fn sha256_gives_the_published_digest_of_abc() {
    // The constants are the first 32 bits of the fractions of roots of primes.
    let primes: Vec<f64> = (2..312).filter(|n| (2..*n).all(|d| n % d != 0)).map(f64::from).collect();
    let fraction = |root: f64| (root.fract() * 2f64.powi(32)) as u32;
    let initial = [[7, 6, 3, 2], [5, 4, 1, 0]].map(|order| words(order.map(|i| fraction(primes[i].sqrt()))));
    let mut guest = Guest::new();
    let mut message = ABC.map(words).to_vec();
    for i in 4..16 {
        let partial = guest.apply(Sha256msg1_xmm_xmmm128, message[i - 4], message[i - 3], 0);
        let seven_back = guest.apply(Palignr_xmm_xmmm128_imm8, message[i - 1], message[i - 2], 4);
        message.push(guest.apply(Sha256msg2_xmm_xmmm128, add(partial, seven_back), message[i - 1], 0));
    }
    let [mut cdgh, mut abef] = initial;
    for round in (0..64).step_by(2) {
        let input = |t: usize| u32::get(&message[t / 4], t % 4).wrapping_add(fraction(primes[t].cbrt()));
        guest.regs.ymm[0] = join(words([input(round), input(round + 1), 0, 0]), ZERO);
        (cdgh, abef) = (abef, guest.apply(Sha256rnds2_xmm_xmmm128, cdgh, abef, 0));
    }
    assert_eq!(split::<u32, 4>(add(abef, initial[1])), [0x9617_7a9c, 0xb003_61a3, 0x8f01_cfea, 0xba78_16bf]);
    assert_eq!(split::<u32, 4>(add(cdgh, initial[0])), [0xf200_15ad, 0xb410_ff61, 0x5dae_2223, 0x4141_40de]);
}

#[test]
fn a_carryless_square_spreads_the_bits() {
    let square = Guest::new().apply(Pclmulqdq_xmm_xmmm128_imm8, [0xff; 16], [0xff; 16], 0);
    assert_eq!(square, [0x55; 16]);
}

#[test]
fn only_the_legacy_form_needs_alignment_and_keeps_the_upper_half() {
    let mut guest = Guest::new();
    guest.regs.ymm[1] = [7; 32];
    guest.regs.gpr[gpr::RAX] = END - 24;
    assert_eq!(
        guest.execute(Instruction::with2(Paddb_xmm_xmmm128, XMM1, at_rax(Register::None))),
        Some(Trap::Protection)
    );
    assert!(guest.execute(Instruction::with2(Paddb_xmm_xmmm128, XMM1, XMM1)).is_none());
    assert_eq!(guest.regs.ymm[1], join([14; 16], [7; 16]));
    assert!(
        guest
            .execute(Instruction::with3(VEX_Vpaddb_xmm_xmm_xmmm128, XMM1, XMM1, at_rax(Register::None)))
            .is_none()
    );
    assert_eq!(guest.regs.ymm[1], join([14; 16], ZERO));
}

#[test]
fn a_masked_store_faults_only_for_selected_lanes_and_then_writes_nothing() {
    let mut guest = Guest::new();
    let store = || Instruction::with3(VEX_Vmaskmovps_m256_ymm_ymm, at_rax(Register::None), YMM1, YMM2);
    guest.regs.gpr[gpr::RAX] = END - 8;
    guest.regs.ymm[2] = [9; 32];
    guest.regs.ymm[1] = join(words([0, !0, !0, 0]), ZERO);
    let Some(Trap::Page(fault)) = guest.execute(store()) else { panic!("no page fault") };
    assert_eq!((fault.address, fault.access), (END, Access::Write));
    assert_eq!(guest.space().load(END - 8), Ok([0; 8]));

    guest.regs.ymm[1] = join(words([0, !0, 0, 0]), ZERO);
    assert!(guest.execute(store()).is_none());
    assert!(
        guest
            .execute(Instruction::with3(VEX_Vmaskmovps_ymm_ymm_m256, YMM2, YMM1, at_rax(Register::None)))
            .is_none()
    );
    assert_eq!(guest.regs.ymm[2], join(words([0, 0x0909_0909, 0, 0]), ZERO));
}

#[test]
fn a_gather_resumes_after_a_fault() {
    let mut guest = Guest::new();
    let gather = || Instruction::with3(VEX_Vpgatherdd_xmm_vm32x_xmm, XMM1, at_rax(XMM2), XMM3);
    guest.space().store(END - 4, 5u32.to_le_bytes()).unwrap();
    guest.regs.gpr[gpr::RAX] = END;
    guest.regs.ymm[1] = [0xff; 32];
    guest.regs.ymm[2] = join(words([-4i32 as u32, 1 << 30, 8, -4i32 as u32]), ZERO);
    guest.regs.ymm[3] = join(words([!0, 0, !0, !0]), ZERO);
    let Some(Trap::Page(fault)) = guest.execute(gather()) else { panic!("no page fault") };
    assert_eq!(fault.address, END + 8);
    assert_eq!([1, 3].map(|n| half(&guest.regs.ymm[n], 0)), [words([5, !0, !0, !0]), words([0, 0, !0, !0])]);

    guest.space().map(END..END + PAGE_SIZE, Protection::READ, Backing::Anonymous).unwrap();
    assert!(guest.execute(gather()).is_none());
    assert_eq!([1, 3].map(|n| guest.regs.ymm[n]), [join(words([5, !0, 0, 5]), ZERO), [0; 32]]);
}

#[test]
fn an_unmasked_exception_sets_its_flag_and_writes_no_lane() {
    let mut guest = Guest::new();
    let ones = build(|_| 1f32);
    (guest.regs.ymm[1], guest.regs.ymm[2]) = (ones, build(|i| if i == 7 { 0f32 } else { 2.0 }));
    guest.regs.mxcsr = 0x1d80;
    let trap = guest.execute(Instruction::with3(VEX_Vdivps_ymm_ymm_ymmm256, YMM1, YMM1, YMM2));
    assert_eq!((trap, guest.regs.mxcsr, guest.regs.ymm[1]), (Some(Trap::SimdFloat), 0x1d84, ones));
}
