//! MMX, SSE and AVX instructions.
//!
//! The tables in `moves`, `integer`, `shuffle`, `floating`, `fused`, `text`, `aes` and `sha` say what each
//! mnemonic computes. `shapes` turns that into a handler, and `operands` deals with its various forms.

#[macro_use]
mod shapes;

mod aes;
mod dot;
mod floating;
mod fused;
mod integer;
pub(crate) mod lanes;
mod masked;
mod mmx;
mod moves;
mod operands;
mod sha;
mod shuffle;
#[cfg(test)]
mod tests;
mod text;

use iced_x86::{Instruction, Mnemonic};

pub(crate) use self::fused::describe as describe_fused;
pub(crate) use self::operands::{A, B, DESTINATION, needs_alignment};
use self::operands::{Form, is};
use crate::op::Op;

pub(crate) fn translate(instruction: &Instruction) -> Option<Op> {
    // Two string instructions share their mnemonics with `movsd` and `cmpsd` on doubles.
    if instruction.is_string_instruction() {
        return None;
    }
    let mnemonic = instruction.mnemonic();
    let mut op = operands::prepare(instruction);
    let plain = moves::handler(mnemonic, &op)
        .or_else(|| integer::handler(mnemonic))
        .or_else(|| shuffle::handler(mnemonic, &op))
        .or_else(|| floating::handler(mnemonic, &op))
        .or_else(|| aes::handler(mnemonic))
        .or_else(|| sha::handler(mnemonic));
    let (handler, detail) = match plain {
        Some(handler) if instruction.is_vsib() => {
            (handler, masked::gather_detail(instruction.memory_index()))
        }
        Some(handler) if is(&op, Form::MMX) => (handler, mmx::layout(mnemonic)),
        Some(handler) => (handler, 0),
        None => fused::handler(mnemonic).or_else(|| text::handler(mnemonic))?,
    };
    op.immediate &= immediate_bits(mnemonic, &op);
    Some(Op { handler, ..operands::with_detail(op, detail) })
}

/// Older forms ignore bits of the immediate that their newer twins use.
fn immediate_bits(mnemonic: Mnemonic, op: &Op) -> u64 {
    match mnemonic {
        Mnemonic::Cmpps | Mnemonic::Cmppd | Mnemonic::Cmpss | Mnemonic::Cmpsd => 7,
        Mnemonic::Pinsrw | Mnemonic::Pextrw if is(op, Form::MMX) => 3,
        _ => 0xff,
    }
}
