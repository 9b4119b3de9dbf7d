//! x87 instructions and state saving.

use iced_x86::Instruction;

use crate::op::Op;

/// The x87 and MMX registers.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {}

pub(crate) fn translate(_instruction: &Instruction) -> Option<Op> {
    None
}
