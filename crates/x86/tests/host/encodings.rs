//! Draws the bytes of an encoding: its opcode, with random prefixes, registers and addressing.
//! A draw that decodes as something else is thrown away, so no table of operand kinds is needed.

use ergscope_engine::Random;
use ergscope_x86::Bitness;
use iced_x86::{
    Code, Decoder, DecoderOptions, EncodingKind, FlowControl, Instruction, MandatoryPrefix, Mnemonic,
    OpCodeInfo, OpCodeOperandKind, OpCodeTableKind,
};

use crate::machine::ENTRY;
use crate::values::{integer, pick};

const ATTEMPTS: usize = 100_000;
const OPERAND_SIZE: u8 = 0x66;
const ADDRESS_SIZE: u8 = 0x67;
const LOCK: u8 = 0xf0;
const REPNE: u8 = 0xf2;
const REP: u8 = 0xf3;
/// Not FS, which the test's own thread uses.
const SEGMENTS: [u8; 6] = [0x26, 0x2e, 0x36, 0x3e, 0x65, 0x65];
/// In 32-bit code, GS has no segment here, and CS refuses stores, which the emulator's flat segments allow.
const FLAT_SEGMENTS: [u8; 3] = [0x26, 0x36, 0x3e];

/// The undefined instructions, and transfers to an address of 16 bits.
pub(crate) fn always_faults(code: Code) -> bool {
    matches!(code.mnemonic(), Mnemonic::Ud0 | Mnemonic::Ud1 | Mnemonic::Ud2)
        || code.op_code().operand_size() == 16 && code.flow_control() != FlowControl::Next
}

pub(crate) fn decode(bytes: &[u8], address: u64, bitness: Bitness) -> Instruction {
    Decoder::with_ip(bitness as u32, bytes, address, DecoderOptions::NONE).decode()
}

/// An instruction at `ENTRY`, with edge-biased immediates.
pub(crate) fn draw(code: Code, bitness: Bitness, random: &mut Random) -> (Vec<u8>, Instruction) {
    for _ in 0..ATTEMPTS {
        let mut bytes = candidate(code.op_code(), bitness, random);
        let mut decoder = Decoder::new(bitness as u32, &bytes, DecoderOptions::NONE);
        let instruction = decoder.decode();
        if instruction.code() != code {
            continue;
        }
        let offsets = decoder.get_constant_offsets(&instruction);
        bytes.truncate(instruction.len());
        if offsets.has_immediate() && random.chance(0.6) {
            let size = offsets.immediate_size();
            let value = integer(random, 8 * size as u32).to_le_bytes();
            bytes[offsets.immediate_offset()..][..size].copy_from_slice(&value[..size]);
        }
        let instruction = decode(&bytes, ENTRY, bitness);
        return (bytes, instruction);
    }
    panic!("cannot encode {code:?}");
}

fn candidate(info: &OpCodeInfo, bitness: Bitness, random: &mut Random) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(32);
    if random.chance(0.1) {
        bytes.push(if bitness == Bitness::Bits64 {
            pick(random, &SEGMENTS)
        } else {
            pick(random, &FLAT_SEGMENTS)
        });
    }
    if info.address_size() == bitness as u32 / 2 || random.chance(0.1) {
        bytes.push(ADDRESS_SIZE);
    }
    match info.encoding() {
        EncodingKind::VEX => vex_prefix(info, random, &mut bytes),
        _ => legacy_prefixes(info, bitness, random, &mut bytes),
    }
    if info.op_code_len() == 2 {
        bytes.push((info.op_code() >> 8) as u8);
    }
    use OpCodeOperandKind::*;
    let in_opcode = |kind: &_| matches!(kind, r8_opcode | r16_opcode | r32_opcode | r64_opcode | sti_opcode);
    let register = if info.op_kinds().iter().any(in_opcode) { random.below(8) as u8 } else { 0 };
    bytes.push(info.op_code() as u8 | register);
    bytes.push(mod_rm(info, random));
    bytes.extend((u128::from(random.next_u64()) << 64 | u128::from(random.next_u64())).to_le_bytes());
    bytes
}

/// Half are register forms. The same register twice, and an SIB byte, come more often than by chance.
fn mod_rm(info: &OpCodeInfo, random: &mut Random) -> u8 {
    let mode = if random.chance(0.5) { 3 } else { random.below(3) };
    let reg = if info.is_group() { info.group_index() as u64 } else { random.below(8) };
    let rm = match random.below(8) {
        0 => reg,
        1 | 2 if mode != 3 => 4,
        _ => random.below(8),
    };
    (mode << 6 | reg << 3 | rm) as u8
}

fn legacy_prefixes(info: &OpCodeInfo, bitness: Bitness, random: &mut Random, bytes: &mut Vec<u8>) {
    if info.can_use_lock_prefix() && random.chance(0.2) {
        bytes.push(LOCK);
    }
    if info.can_use_rep_prefix() && random.chance(0.6) {
        bytes.push(if info.can_use_repne_prefix() && random.chance(0.5) { REPNE } else { REP });
    }
    // REX.W overrides a redundant operand-size prefix. Vendors disagree on what that prefix does to a branch.
    let redundant = info.operand_size() == 64 && info.code().flow_control() == FlowControl::Next;
    if info.operand_size() == 16 || redundant && random.chance(0.05) {
        bytes.push(OPERAND_SIZE);
    }
    match info.mandatory_prefix() {
        MandatoryPrefix::P66 => bytes.push(OPERAND_SIZE),
        MandatoryPrefix::PF2 => bytes.push(REPNE),
        MandatoryPrefix::PF3 => bytes.push(REP),
        _ => {}
    }
    if bitness == Bitness::Bits64 && random.chance(0.6) {
        bytes.push(0x40 | random.below(16) as u8);
    }
    bytes.extend_from_slice(match info.table() {
        OpCodeTableKind::T0F => &[0x0f],
        OpCodeTableKind::T0F38 => &[0x0f, 0x38],
        OpCodeTableKind::T0F3A => &[0x0f, 0x3a],
        _ => &[],
    });
}

fn vex_prefix(info: &OpCodeInfo, random: &mut Random, bytes: &mut Vec<u8>) {
    let table = match info.table() {
        OpCodeTableKind::T0F => 1,
        OpCodeTableKind::T0F38 => 2,
        _ => 3,
    };
    let prefix = match info.mandatory_prefix() {
        MandatoryPrefix::P66 => 1,
        MandatoryPrefix::PF3 => 2,
        MandatoryPrefix::PF2 => 3,
        _ => 0,
    };
    let length = if info.is_lig() { random.below(2) as u8 } else { info.l() as u8 };
    // An unused register field must be all ones.
    let register = if random.chance(0.2) { 15 } else { random.below(16) as u8 };
    let last = (random.below(2) as u8) << 7 | register << 3 | length << 2 | prefix;
    if table == 1 && random.chance(0.3) {
        bytes.extend([0xc5, last]);
    } else {
        bytes.extend([0xc4, (random.below(8) as u8) << 5 | table, last]);
    }
}
