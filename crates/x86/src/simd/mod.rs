//! MMX, SSE and AVX instructions.

use iced_x86::Instruction;

use crate::op::Op;

pub(crate) fn translate(_instruction: &Instruction) -> Option<Op> {
    None
}
