//! Markers: no-operations by which a guest talks to the simulator. Real processors pass over them.

use iced_x86::{Instruction, Mnemonic, OpKind};

/// A marker is a `nopl` whose displacement is "ERG" and a code, as include/ergscope.h writes it.
const SIGNATURE: u64 = 0x45_5247;

/// The code of a marker, if the instruction is one.
pub(crate) fn code_of(instruction: &Instruction) -> Option<u8> {
    let displacement = instruction.memory_displacement64();
    let is_long_nop = instruction.mnemonic() == Mnemonic::Nop && instruction.op0_kind() == OpKind::Memory;
    (is_long_nop && displacement >> 8 == SIGNATURE).then_some(displacement as u8)
}
