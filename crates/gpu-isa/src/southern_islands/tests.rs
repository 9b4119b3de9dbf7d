//! Tests that go through the whole opcode table.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use ergscope_engine::Random;

use super::decode::{LONG_VOP1, LONG_VOP2, decode};
use super::instruction::Instruction;
use super::opcode::{Format, Opcode};
use super::opcodes;
use super::state::{Mode, State};
use crate::family::Surroundings;
use crate::lanes::Lanes;
use crate::{Access, Counts, DeviceMemory, Status};

/// Opcodes that LLVM does not assemble for Tahiti.
const NOT_IN_LLVM: [&str; 3] = ["buffer_atomic_rsub", "buffer_atomic_rsub_x2", "v_qsad_pk_u16_u8"];

/// The fixed bits of each encoding of each opcode, and the mask of its first word's other bits.
fn encodings() -> impl Iterator<Item = (&'static Opcode, u32, u32)> {
    opcodes::all().flat_map(|opcode| {
        let encode =
            |leading: u32, shift: u32, number: u32, free: u32| (opcode, leading | number << shift, free);
        let number = u32::from(opcode.number);
        let long = |first: u32| encode(0xd000_0000, 17, first + number, 0x7fff);
        let (own, first_long) = match opcode.format {
            Format::Sop2 => (encode(0x8000_0000, 23, number, 0x7f_ffff), 0),
            Format::Sopk => (encode(0xb000_0000, 23, number, 0x7f_ffff), 0),
            Format::Sop1 => (encode(0xbe80_0000, 8, number, 0x7f_00ff), 0),
            Format::Sopc => (encode(0xbf00_0000, 16, number, 0xffff), 0),
            Format::Sopp => (encode(0xbf80_0000, 16, number, 0xffff), 0),
            Format::Smrd => (encode(0xc000_0000, 22, number, 0x3f_ffff), 0),
            Format::Vop2 => (encode(0, 25, number, 0x1ff_ffff), LONG_VOP2),
            Format::Vop1 => (encode(0x7e00_0000, 9, number, 0x1fe_01ff), LONG_VOP1),
            Format::Vopc => (encode(0x7c00_0000, 17, number, 0x1_ffff), 0),
            Format::Vop3 => (long(0), 0),
            Format::Ds => (encode(0xd800_0000, 18, number, 0xffff), 0),
            Format::Mubuf => (encode(0xe000_0000, 18, number, 0x1_ffff), 0),
            Format::Mtbuf => (encode(0xe800_0000, 16, number, 0x3f8_ffff), 0),
        };
        [own].into_iter().chain(opcode.has_two_encodings().then(|| long(first_long)))
    })
}

/// Random instructions of one encoding, with their bytes. Some have few bits set, as LLVM is strict about operands.
fn samples(fixed: u32, free: u32, count: usize, random: &mut Random) -> Vec<(Instruction, [u8; 8])> {
    let draw = |round: usize| {
        let mut bits = (0..=round % 4).fold(u64::MAX, |bits, _| bits & random.next_u64());
        if fixed >> 26 == 0b11_0100 && !round.is_multiple_of(3) {
            // VOP3 with no modifiers, and vector registers for the first two sources.
            bits = bits & 0x07f8_0000_0000_00fe | (bits >> 8 & 0x3ffff | 0x20100) << 32;
        } else if fixed >> 30 != 3 {
            bits = bits & 0xffff_ffff | 0x1234_5678 << 32;
        }
        let bytes = (bits & !u64::from(!free) | u64::from(fixed)).to_le_bytes();
        (decode(&bytes, 0), bytes)
    };
    (0..).map(draw).filter(|(instruction, _)| !instruction.opcode.name.is_empty()).take(count).collect()
}

/// The bytes of each line, or nothing for one that LLVM refuses.
fn assemble(lines: impl Iterator<Item = String>) -> Vec<Option<Vec<u8>>> {
    let mut command = Command::new("llvm-mc-15");
    command.args(["-arch=amdgcn", "-mcpu=tahiti", "-show-encoding"]);
    let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn();
    let mut child = child.expect("llvm-15 is installed");
    let text: String = lines.map(|line| format!(".byte 0\n{line}\n")).collect();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap();
    let bytes = |part: &str| {
        let list = part.split_once("encoding: [")?.1.split_once(']')?.0;
        list.split(',').map(|byte| u8::from_str_radix(&byte[2..], 16).ok()).collect()
    };
    output.split(".byte").skip(1).map(bytes).collect()
}

#[test]
fn llvm_assembles_the_text_of_every_opcode_back_to_its_bits() {
    let mut random = Random::new(1);
    let mut cases = Vec::new();
    for (opcode, fixed, free) in encodings() {
        let samples = samples(fixed, free, 32, &mut random);
        assert!(
            samples.iter().all(|(instruction, _)| instruction.opcode.name == opcode.name),
            "{}",
            opcode.name
        );
        cases.extend(samples);
    }
    let form = |instruction: &Instruction| (instruction.opcode.name, instruction.modifiers.long);
    let mut unproven: BTreeSet<_> = cases.iter().map(|(instruction, _)| form(instruction)).collect();
    let assembled = assemble(cases.iter().map(|(instruction, _)| instruction.to_string()));
    assert_eq!(assembled.len(), cases.len());
    for ((instruction, ours), theirs) in cases.iter().zip(assembled) {
        let Some(theirs) = theirs else { continue };
        // LLVM clears the fields that an opcode does not use.
        let only_cleared = theirs.iter().zip(ours).all(|(theirs, ours)| theirs & !ours == 0);
        let again = decode(&theirs, 0);
        let same =
            again.to_string() == instruction.to_string() && usize::from(again.summary.size) == theirs.len();
        assert!(only_cleared && same, "{instruction}: {ours:02x?} became {theirs:02x?}");
        unproven.remove(&form(instruction));
    }
    assert_eq!(unproven.into_iter().map(|(name, _)| name).collect::<Vec<_>>(), NOT_IN_LLVM);
}

#[test]
fn no_operands_make_an_opcode_panic_or_touch_an_inactive_lane() {
    let mut random = Random::new(2);
    let mut memory = DeviceMemory::new(1 << 20);
    let buffer = memory.allocate(1 << 16).unwrap() as u32;
    let edges =
        [0, 0, 0, 0, 1, 8, 64, buffer, buffer, 1 << 31, u32::MAX, 0x7f80_0000, 0x7ff0_0000, 0x7fff_ffff];
    let word = |random: &mut Random| {
        edges.get(random.next_u64() as usize % 18).copied().unwrap_or(random.next_u64() as u32)
    };
    let vectors: Vec<_> = (0..256).map(|_| Lanes(std::array::from_fn(|_| word(&mut random)))).collect();
    for (opcode, fixed, free) in encodings() {
        for (instruction, _) in samples(fixed, free, 16, &mut random) {
            let mut state = State {
                pc: 0,
                scalars: std::array::from_fn(|_| word(&mut random)),
                vectors: vectors[..usize::from(instruction.vector_registers).min(256)].to_vec(),
                scc: false,
                mode: Mode(word(&mut random)),
                status: Status::Ready,
                executed: 0,
                scratch: vec![0; 1024],
                scratch_address: 0,
            };
            state.vectors.resize(instruction.vector_registers.into(), vectors[0]);
            state.set_exec(state.exec() & !2);
            let (local, access, counts) = (&mut [0; 1024], &mut Access::default(), &mut Counts::default());
            let _ = (opcode.execute)(
                &mut state,
                &instruction,
                &mut Surroundings { whereabouts: None, memory: &mut memory, local, access, counts },
            );
            let untouched = state.vectors.iter().zip(&vectors).all(|(now, before)| now[1] == before[1]);
            assert!(untouched || opcode.name == "v_writelane_b32", "{instruction}");
        }
    }
}

#[test]
fn any_bytes_decode_to_something_that_fits_them() {
    let mut random = Random::new(3);
    for round in 0..200_000 {
        let bytes = &random.next_u64().to_le_bytes()[..4 + round % 5];
        let instruction = decode(bytes, 0);
        assert!(usize::from(instruction.summary.size) <= bytes.len() && !instruction.to_string().is_empty());
    }
}
