//! Decoding a run of straight-line code.

use std::cell::OnceCell;

use ergscope_vm::{PAGE_SIZE, Space};
use iced_x86::{Decoder, DecoderError, DecoderOptions, FlowControl, Instruction, Mnemonic};

use crate::cpuid::Vendor;
use crate::op::Op;
use crate::registers::Bitness;
use crate::trap::Trap;
use crate::{integer, marker, simd, uop, x87};

const MAX_INSTRUCTION_BYTES: usize = 15;

/// Straight-line code. It ends with its first branch, trapping instruction or `rep` instruction, or at its
/// greatest length or the end of a page.
pub struct Block {
    /// The address of the first instruction.
    pub start: u64,
    /// The address after the last instruction.
    pub end: u64,
    /// At least one, and at most [`Block::MAX_INSTRUCTIONS`]. The last may be invalid.
    pub instructions: Box<[Instruction]>,
    /// The micro-ops, once a timing model has asked for them.
    cracked: OnceCell<uop::Cracked>,
    pub(super) first_op: u32,
    pub(super) first_node: u32,
}

impl Block {
    /// The most instructions in a block.
    pub const MAX_INSTRUCTIONS: usize = 32;

    /// Its micro-ops.
    #[inline]
    pub fn cracked(&self) -> &uop::Cracked {
        self.cracked.get_or_init(|| uop::Cracked::new(&self.instructions))
    }

    /// Adds the block's ops to `ops`.
    pub(super) fn decode(
        start: u64,
        space: &mut Space,
        bitness: Bitness,
        vendor: Vendor,
        ops: &mut Vec<Op>,
    ) -> Result<Self, Trap> {
        let mut buffer = [0; Self::MAX_INSTRUCTIONS * MAX_INSTRUCTION_BYTES];
        let in_page = buffer.len().min((PAGE_SIZE - start % PAGE_SIZE) as usize);
        space.fetch(start, &mut buffer[..in_page]).map_err(Trap::of_fault)?;
        let options = if vendor == Vendor::Amd { DecoderOptions::AMD } else { DecoderOptions::NONE };
        let mut decode =
            |bytes: &[u8]| Self::of_decoder(Decoder::with_ip(bitness as u32, bytes, start, options), ops);
        if let Some(block) = decode(&buffer[..in_page]) {
            return Ok(block);
        }
        // The first instruction runs into the next page, which is touched only now that it is needed.
        let bytes = &mut buffer[..MAX_INSTRUCTION_BYTES];
        space.fetch(start, bytes).map_err(Trap::of_fault)?;
        decode(bytes).ok_or(Trap::Protection)
    }

    /// `None` if the bytes end within the first instruction.
    fn of_decoder(mut decoder: Decoder, ops: &mut Vec<Op>) -> Option<Self> {
        let mut instructions = Vec::with_capacity(Self::MAX_INSTRUCTIONS);
        let first_op = ops.len();
        while instructions.len() < Self::MAX_INSTRUCTIONS {
            let instruction = decoder.decode();
            if decoder.last_error() == DecoderError::NoMoreBytes {
                break;
            }
            let op = translate(&instruction);
            let is_last = op.is_none() || ends_block(&instruction);
            let op = op.unwrap_or_else(|| Op::new(&instruction, integer::undefined));
            ops.push(Op { position: instructions.len() as u8, ..op });
            instructions.push(instruction);
            if is_last {
                break;
            }
        }
        for op in &mut ops[first_op..] {
            op.following = instructions.len() as u8 - 1 - op.position;
        }
        Some(Self {
            start: instructions.first()?.ip(),
            end: instructions.last()?.next_ip(),
            instructions: instructions.as_slice().into(),
            cracked: OnceCell::new(),
            first_op: first_op as u32,
            first_node: 0,
        })
    }
}

pub(crate) fn translate(instruction: &Instruction) -> Option<Op> {
    integer::translate(instruction)
        .or_else(|| simd::translate(instruction))
        .or_else(|| x87::translate(instruction))
}

/// Whether the emulator knows an instruction. It knows a privileged one if it raises the right fault.
pub fn is_implemented(instruction: &Instruction) -> bool {
    translate(instruction).is_some()
}

fn ends_block(instruction: &Instruction) -> bool {
    use Mnemonic::{Cpuid, Rdrand, Rdseed, Rdtsc, Rdtscp};
    let repeats = instruction.has_rep_prefix() || instruction.has_repne_prefix();
    instruction.flow_control() != FlowControl::Next
        || instruction.is_string_instruction() && repeats
        || matches!(instruction.mnemonic(), Cpuid | Rdrand | Rdseed | Rdtsc | Rdtscp)
        || marker::code_of(instruction).is_some()
}
