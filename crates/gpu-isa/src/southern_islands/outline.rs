//! Outlines instructions for a [`Listing`]. Their places are the words that they start at.

use super::instruction::Instruction;
use super::opcode::Format;
use crate::activity::{Operation, Unit};
use crate::listing::{Listing, Outline, Reach};

pub(super) fn listing(instructions: &[Instruction]) -> Listing {
    let outline = |(place, instruction): (usize, &Instruction)| {
        Outline::new(instruction.summary, reach(instruction), successors(place, instruction))
    };
    Listing::new(instructions.iter().enumerate().map(outline).collect())
}

fn reach(instruction: &Instruction) -> Reach {
    match (instruction.summary.unit, instruction.summary.operation) {
        (Unit::Vector | Unit::Scalar, _) | (_, Operation::Wait) => Reach::Own,
        (Unit::Branch, _) if instruction.opcode.format == Format::Sopp => Reach::Own,
        (_, Operation::LocalLoad) => Reach::ReadsLocal,
        (Unit::Branch | Unit::Local, _) => Reach::WritesLocal,
        _ if instruction.modifiers.lds => Reach::WritesLocal,
        _ => Reach::Beyond,
    }
}

fn successors(place: usize, instruction: &Instruction) -> Vec<usize> {
    let after = place + usize::from(instruction.summary.size) / 4;
    match instruction.summary.operation {
        Operation::Barrier => Vec::new(),
        Operation::Control if instruction.opcode.name == "s_endpgm" => Vec::new(),
        Operation::Branch => vec![after, after.wrapping_add_signed((instruction.immediate as i16).into())],
        _ => vec![after],
    }
}
