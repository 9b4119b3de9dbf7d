//! Random programs give the same results, counts and traces as threaded code and as plain ops.

use ergscope_engine::Random;
use iced_x86::{Decoder, DecoderOptions, FlowControl, Instruction, Mnemonic};

use super::*;
use crate::code::translate;
use crate::cpu::{Cause, Cpu};
use crate::gpr::{RBP, RBX};
use crate::{Access, Trap};

const PROGRAMS: u64 = 6000;
const PASSES: usize = 6;

/// Opcodes that have specialised handlers, and some that have none.
const OPCODES: &str = "00 01 02 03 08 09 0b 11 13 19 1b 20 21 23 28 29 2b 30 31 33 38 39 3a 3b 3c 3d 50 53 55 58 5c 63 \
    68 69 6a 6b 80 81 83 83 84 85 85 87 88 89 89 8a 8b 8b 8b 8d 8d 90 98 99 9c 9e a1 a3 a8 b0 b8 c1 c1 c3 c6 c7 c9 d1 \
    d3 e8 f6 f7 fe ff ff 0f10 0f11 0f28 0f29 0f6e 0f6f 0f7e 0f7f 0fd6 0fef 0f42 0f43 0f44 0f47 0f48 0f4c 0f4f 0f92 \
    0f95 0f96 0f9d 0f9e 0fa3 0fba 0faf 0fb6 0fb7 0fbe 0fbf 0fc8 0f38f6 c5f810 c5fc28 c5fe7f c5fa10 c5fb11 c5f96f \
    c5fa7e c4e2fbf6 c4e2e3f6 c4e2f8f2 c4e271f7 c4e2f2f7 c4e2f3f7 c4e37bf0 c4e3fbf0";

fn decode(bytes: &[u8], bitness: Bitness, address: u64) -> Instruction {
    Decoder::with_ip(bitness as u32, bytes, address, DecoderOptions::AMD).decode()
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len() as u64) as usize]
}

/// Few registers, so that instructions depend on each other. RBX and RBP tend to point at data.
fn random_instruction(random: &mut Random, opcodes: &[&str], bitness: Bitness) -> Vec<u8> {
    loop {
        let mut bytes =
            bytes_of(pick(random, &["", "", "", "", "", "", "", "66", "66", "f3", "f2", "64", "67"]));
        if bitness == Bitness::Bits64 {
            bytes.extend(bytes_of(pick(random, &["", "", "", "48", "48", "48", "40", "4d"])));
        }
        bytes.extend(bytes_of(pick(random, opcodes)));
        let register = if random.chance(0.5) { random.below(3) } else { random.below(8) } as u8;
        let operand =
            bytes_of(pick(random, &["c0", "c1", "c2", "c0", "c1", "c4", "03", "45", "44b3", "04b5"]));
        bytes.push(operand[0] | register << 3);
        bytes.extend(&operand[1..]);
        let any = random.next_u64();
        bytes.extend(pick(random, &[0, 1, 16, 32, DATA, u64::MAX, any]).to_le_bytes());
        bytes.extend(any.to_le_bytes());
        let instruction = decode(&bytes, bitness, CODE);
        let branches = instruction.flow_control() != FlowControl::Next;
        if translate(&instruction).is_some() && (!branches || random.chance(0.3)) {
            bytes.truncate(instruction.len());
            return bytes;
        }
    }
}

fn random_program(random: &mut Random, bitness: Bitness) -> Vec<u8> {
    let opcodes: Vec<&str> = OPCODES.split_whitespace().collect();
    let compares = ["38", "39", "3a", "3b", "80", "83", "84", "85", "f6", "f7", "ff"];
    let mut program = Vec::new();
    for _ in 0..3 {
        for _ in 0..random.below(6) {
            program.extend(random_instruction(random, &opcodes, bitness));
        }
        program.extend(random_instruction(random, &compares, bitness));
        let skipped = random_instruction(random, &opcodes, bitness);
        program.extend([0x70 + random.below(16) as u8, skipped.len() as u8]);
        program.extend(skipped);
    }
    program.push(0xcc);
    program
}

fn randomise(regs: &mut Registers, random: &mut Random) {
    for register in regs.gpr.iter_mut() {
        let any = random.next_u64();
        *register =
            pick(random, &[0, 1, 0x7f, 0x8000, 0x7fff_ffff, 1 << 31, 1 << 63, u64::MAX, CODE, any, any]);
    }
    for pointer in [RBX, RBP, RSP] {
        regs.gpr[pointer] = DATA + pick(random, &[0x800, 0x1000, 0x1ffc]);
    }
    regs.gpr[crate::gpr::RSI] = random.below(8);
    regs.ymm.iter_mut().for_each(|ymm| *ymm = [random.next_u64() as u8; 32]);
    regs.set_rflags(random.next_u64());
    (regs.rip, regs.fs_base) = (CODE, 32);
}

/// Decodes and executes one instruction at a time, with no code cache.
fn interpret(guest: &mut Guest, budget: u64, accesses: &mut Vec<Access>) -> Outcome {
    let (bitness, mut space) = (guest.code.bitness(), guest.memory.space(guest.id));
    let mut cpu = Cpu::new(&mut guest.regs, &mut space, &guest.cpuid, bitness, Some(accesses));
    let mut instructions = 0;
    while instructions < budget {
        let (mut bytes, rip) = ([0; 15], cpu.regs.rip);
        if let Err(fault) = cpu.space.fetch(rip, &mut bytes) {
            return Outcome { instructions, trap: Some(Trap::of_fault(fault)) };
        }
        let instruction = decode(&bytes, bitness, rip);
        let Some(op) = translate(&instruction).filter(|_| instruction.mnemonic() != Mnemonic::INVALID) else {
            return Outcome { instructions, trap: Some(Trap::Undefined) };
        };
        let recorded = cpu.accesses.as_ref().unwrap().len();
        cpu.regs.rip = op.next;
        match (op.handler)(&mut cpu, &op).err().and(cpu.cause) {
            None => instructions += 1,
            Some(Cause::Unfinished) => cpu.regs.rip = rip,
            Some(Cause::Trap(trap)) if trap.is_fault() => {
                cpu.regs.rip = rip;
                cpu.accesses.unwrap().truncate(recorded);
                return Outcome { instructions, trap: Some(trap) };
            }
            Some(Cause::Trap(trap)) => return Outcome { instructions: instructions + 1, trap: Some(trap) },
        }
    }
    Outcome { instructions, trap: None }
}

fn run_traced(guest: &mut Guest, budget: u64, accesses: &mut Vec<Access>) -> Outcome {
    let mut total = Outcome::default();
    while total.instructions < budget && total.trap.is_none() {
        let (outcome, trace) = guest.run_block(budget - total.instructions);
        accesses.extend(trace.accesses.iter().map(|&access| Access { instruction: 0, ..access }));
        total = Outcome { instructions: total.instructions + outcome.instructions, ..outcome };
    }
    total
}

fn compare(bitness: Bitness) {
    let mut guests = [(); 2].map(|()| Guest::with_bitness(&[], bitness));
    let mut random = Random::new(bitness as u64);
    let data: Vec<u8> = (0..SIZE).map(|_| pick(&mut random, &[0, 0, 1, 0x7f, 0x80, 0xff])).collect();
    let mut executed = 0;
    for _ in 0..PROGRAMS {
        let program = random_program(&mut random, bitness);
        for guest in &mut guests {
            guest.space().write(CODE, &program).unwrap();
            guest.space().write(DATA, &data).unwrap();
        }
        let [plain, threaded] = &mut guests;
        for pass in 0..PASSES {
            randomise(&mut plain.regs, &mut random);
            threaded.regs = plain.regs.clone();
            let budget = if random.chance(0.3) { random.below(20) } else { 100 };
            let (mut expected_accesses, mut accesses) = (Vec::new(), Vec::new());
            let expected = interpret(plain, budget, &mut expected_accesses);
            let traces = pass % 2 == 1;
            let outcome =
                if traces { run_traced(threaded, budget, &mut accesses) } else { threaded.run(budget) };
            assert_eq!((outcome, &threaded.regs), (expected, &plain.regs), "{program:02x?}");
            assert!(!traces || accesses == expected_accesses, "{program:02x?}");
            executed += outcome.instructions;
        }
        assert!(threaded.read(DATA, SIZE) == plain.read(DATA, SIZE), "{program:02x?}");
    }
    assert!(executed > 5 * PROGRAMS * PASSES as u64, "the programs fault too early: {executed}");
}

#[test]
fn threaded_code_matches_the_ops_in_64_bit_mode() {
    compare(Bitness::Bits64);
}

#[test]
fn threaded_code_matches_the_ops_in_32_bit_mode() {
    compare(Bitness::Bits32);
}
