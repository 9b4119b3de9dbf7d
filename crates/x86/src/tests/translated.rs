//! Host code gives the interpreter's results, counts and faults, and leaves the same blocks decoded.

use ergscope_engine::Random;
use ergscope_vm::PAGE_SIZE;
use iced_x86::{
    Code, Decoder, DecoderOptions, EncodingKind, FlowControl, Instruction, MandatoryPrefix, OpCodeTableKind,
};

use super::*;
use crate::Trap;
use crate::gpr::{RAX, RBX, RCX, RDI, RDX, RSI};
use crate::jit::{Features, Jit, Policy};

/// Translates every block at once, and never rests.
fn eager() -> Policy {
    Policy { threshold: 0, exit_cost: 0, ..Policy::default() }
}

/// One program, interpreted and translated.
struct Twins([Guest; 2]);

impl Twins {
    fn new(hex: &str, values: &[(usize, u64)], policy: Policy) -> Twins {
        Twins::with_bitness(hex, values, policy, Bitness::Bits64)
    }

    fn with_bitness(hex: &str, values: &[(usize, u64)], policy: Policy, bitness: Bitness) -> Twins {
        Twins([None, Some(policy)].map(|policy| {
            let mut guest = Guest::with_bitness(&bytes_of(hex), bitness).with(values);
            guest.code.jit = Jit::with_policy(policy);
            guest
        }))
    }

    fn both(&mut self, change: impl Fn(&mut Guest)) {
        self.0.iter_mut().for_each(change);
    }

    fn regs(&self) -> &Registers {
        &self.0[0].regs
    }

    fn try_run(&mut self, budget: u64) -> Result<Outcome, String> {
        let [expected, outcome] = self.0.each_mut().map(|guest| guest.run(budget));
        let [plain, translated] = &self.0;
        if (outcome, &translated.regs) == (expected, &plain.regs) {
            return Ok(outcome);
        }
        Err(format!("{outcome:x?}\n{:x?}\ninstead of {expected:x?}\n{:x?}", translated.regs, plain.regs))
    }

    fn run(&mut self, budget: u64) -> Outcome {
        self.try_run(budget).unwrap_or_else(|difference| panic!("{difference}"))
    }

    /// Whether memory and the decoded blocks are the same.
    fn agree(&mut self) -> bool {
        let [plain, translated] = &mut self.0;
        [CODE, DATA].iter().all(|&start| plain.read(start, SIZE) == translated.read(start, SIZE))
            && (CODE..CODE + 256).all(|address| plain.code.peek(address) == translated.code.peek(address))
    }

    fn translations(&self) -> usize {
        self.0[1].code.jit.translations()
    }
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len() as u64) as usize]
}

/// Makes programs of any instructions, whose addresses tend to be valid.
struct Generator {
    bitness: Bitness,
    random: Random,
    integer: Vec<Code>,
    others: Vec<Code>,
    /// The registers that point at data, and the one that holds a small index.
    pointers: [u8; 2],
    index: u8,
}

impl Generator {
    fn new(seed: u64, bitness: Bitness) -> Generator {
        let known = Code::values().filter(|code| {
            let info = code.op_code();
            info.is_instruction()
                && info.is_available_in_mode(bitness as u32)
                && !info.is_privileged()
                && !info.is_reserved_nop()
        });
        let (others, integer) = known
            .filter(|code| matches!(code.encoding(), EncodingKind::Legacy | EncodingKind::VEX))
            .partition(|code| {
                ["mm", "st"].iter().any(|name| format!("{:?}", code.op_code().op_kinds()).contains(name))
            });
        Generator { bitness, random: Random::new(seed), integer, others, pointers: [0; 2], index: 0 }
    }

    fn decode(&self, bytes: &[u8]) -> Instruction {
        Decoder::with_ip(self.bitness as u32, bytes, CODE, DecoderOptions::AMD).decode()
    }

    fn register(&mut self) -> u8 {
        let is_old = self.bitness == Bitness::Bits32 || self.random.chance(0.3);
        self.random.below(if is_old { 8 } else { 16 }) as u8
    }

    /// A ModRM byte with what follows it, and its R, X and B bits.
    fn operands(&mut self, group: i32) -> (Vec<u8>, u8) {
        let (field, other) = (u8::try_from(group).unwrap_or(self.register()), self.register());
        let random = &mut self.random;
        let base = pick(random, &self.pointers);
        let displacement = pick(random, &[0, 0, 0, 0x20, 0xe0, 1, 0xfc]);
        let sib = (random.below(4) as u8) << 6 | (self.index & 7) << 3 | base & 7;
        let (mut bytes, extension) = match random.below(12) {
            0..7 => (vec![0xc0 | other & 7], other >> 3),
            7..9 => (vec![0x44, 0x20 | base & 7, displacement], base >> 3),
            9 => (vec![0x44, sib, displacement], self.index >> 3 << 1 | base >> 3),
            10 => ([&[0x04, 0x25][..], &(DATA as u32 + 0xfe0).to_le_bytes()].concat(), 0),
            _ => ([&[0x05][..], &((DATA - CODE) as u32 + 0xf80).to_le_bytes()].concat(), 0),
        };
        bytes[0] |= (field & 7) << 3;
        (bytes, field >> 3 << 2 | extension)
    }

    fn attempt(&mut self, code: Code) -> Vec<u8> {
        let info = code.op_code();
        let (operands, extension) = self.operands(info.group_index());
        let random = &mut self.random;
        let mut bytes =
            if random.chance(0.1) { vec![pick(random, &[0x64, 0x65, 0x67, 0xf0, 0xf3])] } else { vec![] };
        let prefixes = [MandatoryPrefix::P66, MandatoryPrefix::PF3, MandatoryPrefix::PF2];
        let prefix = prefixes.iter().position(|&prefix| prefix == info.mandatory_prefix());
        let tables = [OpCodeTableKind::T0F, OpCodeTableKind::T0F38, OpCodeTableKind::T0F3A];
        let table = tables.iter().position(|&table| table == info.table()).map_or(0, |table| table + 1);
        if code.encoding() == EncodingKind::VEX {
            let third = if random.chance(0.3) { 0 } else { random.below(16) as u8 };
            let (wide, long) = (info.w() as u8, info.l() as u8);
            let prefix = prefix.map_or(0, |prefix| prefix as u8 + 1);
            bytes.extend([
                0xc4,
                !extension << 5 | table as u8,
                wide << 7 | (!third & 15) << 3 | long << 2 | prefix,
            ]);
        } else {
            bytes.extend((info.operand_size() == 16).then_some(0x66));
            bytes.extend(prefix.map(|prefix| [0x66, 0xf3, 0xf2][prefix]));
            let rex = u8::from(info.operand_size() == 64) << 3 | extension;
            bytes.extend((rex != 0).then_some(0x40 | rex));
            bytes.extend(bytes_of(["", "0f", "0f38", "0f3a"][table]));
        }
        bytes.extend(&info.op_code().to_be_bytes()[4 - info.op_code_len() as usize..]);
        if code.op_code().op_kinds().iter().any(|kind| format!("{kind:?}").contains("opcode")) {
            *bytes.last_mut().unwrap() |= random.below(8) as u8;
        } else {
            bytes.extend(operands);
        }
        let any = random.next_u64();
        bytes.extend(pick(random, &[0, 1, 2, 8, 16, 31, 32, u64::MAX, any, any]).to_le_bytes());
        bytes.extend(any.to_le_bytes());
        bytes
    }

    fn instruction(&mut self, share_of_integers: f64) -> Vec<u8> {
        loop {
            let codes = if self.random.chance(share_of_integers) { &self.integer } else { &self.others };
            let code = pick(&mut self.random, codes);
            let mut bytes = self.attempt(code);
            let instruction = self.decode(&bytes);
            let goes_on = instruction.flow_control() == FlowControl::Next;
            if crate::is_implemented(&instruction) && (goes_on || self.random.chance(0.1)) {
                bytes.truncate(instruction.len());
                return bytes;
            }
        }
    }

    /// At times, pushes and pops in a row, or a call with its return.
    fn stack_run(&mut self) -> Vec<u8> {
        let mut bytes = Vec::new();
        match self.random.below(8) {
            kind @ 0..2 => {
                for _ in 0..=self.random.below(5) {
                    let register = self.register();
                    bytes.extend((register >= 8).then_some(0x41));
                    bytes.push(0x50 + 8 * kind as u8 + register % 8);
                }
            }
            2 => bytes = bytes_of(pick(&mut self.random, &["e802000000 eb01 c3", "e802000000 eb03 c21000"])),
            _ => {}
        }
        bytes
    }

    /// A loop with branches in it.
    fn program(&mut self, share_of_integers: f64) -> Vec<u8> {
        self.pointers = [(); 2].map(|()| self.register());
        self.index = self.register();
        let mut program = Vec::new();
        for _ in 0..2 {
            for _ in 0..self.random.below(8) {
                program.extend(self.instruction(share_of_integers));
            }
            program.extend(self.stack_run());
            let skipped = self.instruction(share_of_integers);
            program.extend([0x70 + self.random.below(16) as u8, skipped.len() as u8]);
            program.extend(skipped);
        }
        let back = -(program.len() as i32 + 5);
        [&program[..], &[0xe9], &back.to_le_bytes()].concat()
    }

    /// Edges of integers, doubles and pairs of singles: zeros, denormals, infinities and both kinds of NaN.
    fn word(&mut self) -> u64 {
        let any = self.random.next_u64();
        let integers =
            [0, 0, 1, 2, 32, 0x7f, 0x8000, 0x7fff_ffff, 1 << 31, 1 << 63, u64::MAX, any >> 40, CODE];
        let doubles =
            [0x7ff << 52, 0xfff << 52 | any >> 12, 0x3ff << 52 | any >> 12, 1 << 52, 0x7fe << 52 | 5];
        let singles = [0x7f80_0000_ff80_0001, 0x7fc0_0123_3f80_0000, 0x0080_0000_7f7f_ffff, any, any];
        let choices = pick(&mut self.random, &[&integers[..], &integers, &doubles, &singles]);
        pick(&mut self.random, choices)
    }

    fn words(&mut self, bytes: u64) -> Vec<u8> {
        (0..bytes / 8).flat_map(|_| self.word().to_le_bytes()).collect()
    }

    fn registers(&mut self) -> Registers {
        let mut regs = Registers { rip: CODE, fs_base: 32, gs_base: 64, ..Registers::new(self.bitness) };
        *regs.gpr = std::array::from_fn(|_| self.word());
        regs.ymm.as_flattened_mut().copy_from_slice(&self.words(16 * 32));
        let random = &mut self.random;
        regs.gpr[usize::from(self.index)] = 4 * random.below(8);
        for pointer in [self.pointers[0].into(), self.pointers[1].into(), RSP] {
            regs.gpr[pointer] = DATA + pick(random, &[0x800, 0x800, 0x1000, 0x1fe0, 0x1ffc, SIZE - 4]);
        }
        regs.set_rflags(random.next_u64());
        let any = random.next_u64() as u32 & 0xffff;
        regs.mxcsr = pick(random, &[0x1f80, 0x1f80, 0x1f80, 0x1fa0, any | 0x1f80, any | 0x1f80, any]);
        regs
    }
}

/// Runs random programs in random slices. A fault skips its instruction, as a signal handler might.
fn compare(seed: u64, programs: u32, share_of_integers: f64, policy: Policy, bitness: Bitness) {
    let (mut generator, mut twins) =
        (Generator::new(seed, bitness), Twins::with_bitness("", &[], policy, bitness));
    let (mut executed, mut translations) = (0, 0);
    let data = generator.words(SIZE);
    for _ in 0..programs {
        let program = generator.program(share_of_integers);
        twins.both(|guest| guest.space().write(CODE, &program).unwrap());
        twins.both(|guest| guest.space().write(DATA, &data).unwrap());
        for slice in 0..24 {
            let offset = twins.regs().rip.wrapping_sub(CODE) as usize;
            if slice % 4 == 0 || offset >= program.len() {
                let regs = generator.registers();
                twins.both(|guest| guest.regs = regs.clone());
            }
            let before = twins.regs().clone();
            let outcome = twins.try_run(generator.random.below(30)).unwrap_or_else(|difference| {
                panic!("{program:02x?} from\n{before:x?}\ngave {difference}");
            });
            if outcome.trap.is_some_and(|trap| trap.is_fault()) {
                let rest = program.get(twins.regs().rip.wrapping_sub(CODE) as usize..).unwrap_or_default();
                twins.both(|guest| {
                    guest.regs.rip = guest.regs.rip.wrapping_add(generator.decode(rest).len() as u64)
                });
            }
            executed += outcome.instructions;
        }
        assert!(twins.agree(), "{program:02x?}");
        translations += twins.translations();
    }
    assert!(executed > 100 * u64::from(programs), "the programs fault too early: {executed}");
    assert!(translations > programs as usize / 8, "too little was translated: {translations}");
}

#[test]
fn random_integer_programs_match_the_interpreter() {
    compare(1, 4000, 1.0, eager(), Bitness::Bits64);
}

#[test]
fn random_vector_programs_match_the_interpreter() {
    compare(2, 4000, 0.2, eager(), Bitness::Bits64);
}

#[test]
fn random_32_bit_programs_match_the_interpreter() {
    compare(5, 4000, 0.7, eager(), Bitness::Bits32);
}

#[test]
fn a_host_without_extensions_gives_the_same_results() {
    compare(3, 1000, 0.5, Policy { features: Features::empty(), ..eager() }, Bitness::Bits64);
}

#[test]
fn warming_resting_and_a_full_store_change_nothing() {
    compare(4, 1000, 0.8, Policy { threshold: 2, capacity: 1 << 16, ..Policy::default() }, Bitness::Bits64);
}

/// Calls a function directly and through RBX, and counts in RCX: `call f; call rbx; inc rcx; jmp start`.
/// `f: push rbp; mov rbp, rsp; push qword [rbp+8]; add rax, 3; leave; ret`.
const CALLS: &str = "e8 07000000  ffd3  48ffc1  ebf4  55 4889e5 ff7508 4883c003 c9 c3";
const FUNCTION: u64 = CODE + 12;

#[test]
fn every_budget_is_met_exactly_through_calls_and_returns() {
    let mut twins = Twins::new(CALLS, &[(RBX, FUNCTION)], eager());
    for budget in (0..100).chain([100_000]) {
        assert_eq!(twins.run(budget), Outcome { instructions: budget, trap: None });
    }
    assert!(twins.agree());
}

#[test]
fn only_hot_blocks_are_translated() {
    let mut twins = Twins::new(CALLS, &[(RBX, FUNCTION)], Policy::default());
    twins.run(16 * 10);
    assert_eq!(twins.translations(), 0);
    twins.run(16 * 1000);
    assert_eq!(twins.translations(), 4);
}

#[test]
fn a_linked_block_that_changes_is_translated_again() {
    let far = CODE + PAGE_SIZE;
    // `call far; call rbx; jmp start`, where `far: add rax, N; ret`.
    let mut twins = Twins::new("e8 fb0f0000  ffd3  ebf7", &[(RBX, far)], eager());
    for step in 1..=5 {
        twins.both(|guest| guest.space().write(far, &[0x48, 0x83, 0xc0, step, 0xc3]).unwrap());
        twins.run(7 * 10);
    }
    assert_eq!(twins.regs().gpr[RAX], 20 * (1 + 2 + 3 + 4 + 5));
    twins.both(|guest| guest.space().unmap(far..far + PAGE_SIZE).unwrap());
    assert!(matches!(twins.run(100), Outcome { instructions: 1, trap: Some(Trap::Page(_)) }));
}

#[test]
fn a_translated_block_may_overwrite_its_own_next_instruction() {
    // `inc ecx; mov [rdi], cl; add al, 0; jmp start`.
    let mut twins = Twins::new("ffc1 880f 0400 ebf8", &[(RDI, DATA)], eager());
    twins.run(4 * 10);
    twins.both(|guest| guest.regs.gpr[RDI] = CODE + 5);
    twins.run(4 * 2);
    assert_eq!(twins.regs().gpr[RAX], 11 + 12);
    assert!(twins.agree());
}

#[test]
fn an_access_that_runs_off_the_last_page_faults_with_the_flags_intact() {
    // `add rdi, 1; mov [rdi], rdi; xor eax, eax; jmp start`.
    let mut twins = Twins::new("4883c701 48893f 31c0 ebf5", &[(RDI, DATA + SIZE - 2 * PAGE_SIZE)], eager());
    assert!(matches!(twins.run(1 << 20).trap, Some(Trap::Page(fault)) if fault.address == DATA + SIZE));
    assert_eq!((twins.regs().rip, twins.regs().gpr[RDI]), (CODE + 4, DATA + SIZE - 7));
    assert!(twins.agree());
}

#[test]
fn a_guest_cannot_reach_the_hosts_memory() {
    let secret = Box::new([7u64; 8]);
    let host = secret.as_ptr() as u64;
    // Through RDI: a load, a store, `stosq`, a jump, and a push after `mov rsp, rdi`. Then a far bit, through
    // RSI and RCX, and a store through FS.
    for hex in ["488b07", "488907", "48ab", "ffe7", "4889fc 50", "480fab0e", "64 488906"] {
        let mut twins = Twins::new(&format!("{hex} cc"), &[(RSI, DATA)], eager());
        for (target, faults) in [(DATA + 64, hex == "ffe7"), (host, true), (DATA | 1 << 63, true)] {
            twins.both(|guest| {
                (guest.regs.rip, guest.regs.fs_base) = (CODE, target - DATA);
                (guest.regs.gpr[RDI], guest.regs.gpr[RCX]) = (target, (host - DATA) * 8 * u64::from(faults));
            });
            assert_eq!(twins.run(100).trap.is_some_and(|trap| trap.is_fault()), faults, "{hex}");
        }
    }
    assert_eq!(*std::hint::black_box(secret), [7; 8]);
}

#[test]
fn division_never_faults_on_the_host() {
    let edges = [0, 1, 2, 7, 1 << 31, (1 << 31) - 1, u32::MAX.into(), 1 << 63, u64::MAX - 1, u64::MAX];
    for hex in ["f7f1", "f7f9", "48f7f1", "48f7f9"] {
        let mut twins = Twins::new(&format!("{hex} cc"), &[], eager());
        for case in 0..edges.len().pow(3) {
            twins.both(|guest| {
                guest.regs.rip = CODE;
                for (digit, register) in (0..).zip([RAX, RDX, RCX]) {
                    guest.regs.gpr[register] = edges[case / edges.len().pow(digit) % edges.len()];
                }
            });
            twins.run(2);
        }
    }
}

#[test]
fn an_exception_that_is_unmasked_within_a_block_is_the_guests() {
    // `mov dword [rdi], 0x1f00; ldmxcsr [rdi]; divsd xmm0, xmm0; int3`.
    let mut twins = Twins::new("c707001f0000 0fae17 f20f5ec0 cc", &[(RDI, DATA)], eager());
    assert_eq!(twins.run(10), Outcome { instructions: 2, trap: Some(Trap::SimdFloat) });
}

#[test]
fn the_guests_rounding_mode_does_not_reach_the_host() {
    let mut twins = Twins::new("f20f58c0 ebfa", &[], eager());
    twins.both(|guest| guest.regs.mxcsr = 0x5f80);
    twins.run(100);
    assert_eq!(std::hint::black_box(1.0) + 1e-30, 1.0);
}

#[test]
fn a_run_ends_at_a_stop_that_an_earlier_run_has_translated() {
    for Guest { memory, id, regs, code, cpuid } in &mut Twins::new(CALLS, &[(RBX, FUNCTION)], eager()).0 {
        let space = &mut memory.space(*id);
        crate::run(regs, space, code, cpuid, 16 * 100);
        for _ in 0..3 {
            let outcome = crate::run_until(regs, space, code, cpuid, 100, &mut |_, at| at == FUNCTION);
            assert_eq!((outcome, regs.rip), (Outcome { instructions: 1, trap: None }, FUNCTION));
            crate::run(regs, space, code, cpuid, 15);
        }
    }
}
