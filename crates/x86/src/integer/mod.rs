//! The general-purpose instructions, in every size and operand form.

pub(crate) mod arithmetic;
mod bits;
mod control;
mod legacy;
mod moves;
mod multiply;
mod segments;
pub(crate) mod shifts;
mod stack;
mod strings;
mod system;

use iced_x86::Instruction;

use crate::cpu::{Cpu, Step};
use crate::op::Op;

pub(crate) use system::undefined;

pub(crate) fn translate(instruction: &Instruction) -> Option<Op> {
    let families = [
        moves::translate,
        arithmetic::translate,
        control::translate,
        stack::translate,
        shifts::translate,
        multiply::translate,
        bits::translate,
        strings::translate,
        segments::translate,
        legacy::translate,
        system::translate,
    ];
    families.iter().find_map(|translate| translate(instruction))
}

fn nothing(_: &mut Cpu, _: &Op) -> Step {
    Ok(())
}
