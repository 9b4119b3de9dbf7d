//! Scalar operands, and the scalar instructions that are more than a formula.

use super::instruction::{Instruction, Place, bits, hardware_bits};
use super::opcode::Type;
use super::state::{Mode, State};
use crate::access::{AccessKind, Space};
use crate::family::Surroundings;
use crate::fault::{Cause, Trap};

/// A Rust type that stands for a scalar operand in the opcode tables.
pub(super) trait Value: Copy {
    const TYPE: Type;
    fn read(state: &State, instruction: &Instruction, source: usize) -> Self;
    fn write(self, state: &mut State, register: usize);
}

macro_rules! values {
    ($($value:ty: $kind:ident from $read:ident;)*) => {$(
        impl Value for $value {
            const TYPE: Type = Type::$kind;

            #[inline]
            fn read(state: &State, instruction: &Instruction, source: usize) -> Self {
                state.$read(instruction, source) as Self
            }

            #[inline]
            fn write(self, state: &mut State, register: usize) {
                match Self::BITS {
                    32 => state.scalars[register] = self as u32,
                    _ => state.set_pair(register, self as u64),
                }
            }
        }
    )*};
}

values! {
    u32: B32 from word;
    i32: I32 from word;
    u64: B64 from double_word;
    i64: I64 from double_word;
}

/// The result of a comparison goes to `scc`.
impl Value for bool {
    const TYPE: Type = Type::Nothing;

    fn read(state: &State, _: &Instruction, _: usize) -> bool {
        state.scc
    }

    #[inline]
    fn write(self, state: &mut State, _: usize) {
        state.scc = self;
    }
}

fn branch_target(state: &State, instruction: &Instruction) -> u64 {
    state.pc.wrapping_add_signed(4 * i64::from(instruction.immediate as i16))
}

#[inline]
pub(super) fn branch_if(taken: bool, state: &mut State, instruction: &Instruction) {
    if taken {
        state.pc = branch_target(state, instruction);
    }
}

pub(super) fn call(state: &mut State, instruction: &Instruction) {
    let target = state.double_word(instruction, 0);
    state.set_pair(instruction.result.register(), state.pc);
    state.pc = target;
}

/// Sets `exec` to a function of the source and itself, and returns what it was.
#[inline]
pub(super) fn save_exec(state: &mut State, new: impl Fn(u64) -> u64) -> u64 {
    let old = state.exec();
    state.set_exec(new(old));
    state.scc = new(old) != 0;
    old
}

/// Runs the side with fewer lanes first, and stacks the other in four scalar registers.
pub(super) fn fork(state: &mut State, instruction: &Instruction) {
    let target = match instruction.sources[1].place {
        Place::Immediate => branch_target(state, instruction),
        _ => state.double_word(instruction, 1),
    };
    let condition = state.double_word(instruction, 0);
    let (taken, other) = ((state.exec() & condition, target), (state.exec() & !condition, state.pc));
    if other.0 == 0 {
        state.pc = target;
    } else if taken.0 != 0 {
        let (now, later) =
            if other.0.count_ones() < taken.0.count_ones() { (other, taken) } else { (taken, other) };
        let depth = bits(state.mode.0, Mode::FORK_DEPTH, 3);
        state.set_pair(4 * depth as usize, later.0);
        state.set_pair(4 * depth as usize + 2, later.1);
        state.mode.set(Mode::FORK_DEPTH, 3, depth + 1);
        state.set_exec(now.0);
        state.pc = now.1;
    }
}

pub(super) fn join(state: &mut State, instruction: &Instruction) {
    let depth = bits(state.mode.0, Mode::FORK_DEPTH, 3);
    if depth != state.word(instruction, 0) {
        let top = depth.wrapping_sub(1) % 8;
        state.mode.set(Mode::FORK_DEPTH, 3, top);
        state.set_exec(state.pair(4 * top as usize));
        state.pc = state.pair(4 * top as usize + 2);
    }
}

/// Of the hardware registers only `MODE` is modelled; the others read as zero.
pub(super) fn get_hardware_bits(state: &mut State, instruction: &Instruction) {
    let (register, first, width) = hardware_bits(instruction.immediate);
    let value = if register == Mode::NUMBER { state.mode.0 } else { 0 };
    state.scalars[instruction.result.register()] = bits(value, first, width);
}

pub(super) fn set_hardware_bits(state: &mut State, instruction: &Instruction) {
    if let (Mode::NUMBER, first, width) = hardware_bits(instruction.immediate) {
        state.mode.set(first, width, state.word(instruction, 1));
    }
}

/// `s_movrels`: `m0` is added to the source's number.
pub(super) fn move_from_relative(state: &mut State, instruction: &Instruction) -> Result<(), Trap> {
    let (first, words) =
        (instruction.sources[0].register() + state.m0() as usize, instruction.result.words());
    state.scalars.get(first..first + words).ok_or(Cause::Register)?;
    state.scalars.copy_within(first..first + words, instruction.result.register());
    Ok(())
}

/// `s_movreld`: `m0` is added to the destination's number.
pub(super) fn move_to_relative(state: &mut State, instruction: &Instruction) -> Result<(), Trap> {
    let (first, words) = (instruction.result.register() + state.m0() as usize, instruction.result.words());
    let value =
        if words == 1 { state.word(instruction, 0).into() } else { state.double_word(instruction, 0) };
    let registers = state.scalars.get_mut(first..first + words).ok_or(Cause::Register)?;
    registers.copy_from_slice(&[value as u32, (value >> 32) as u32][..words]);
    Ok(())
}

/// `s_load` from a pointer, or `s_buffer_load` from the base of a buffer resource.
pub(super) fn load(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
) -> Result<(), Trap> {
    let [base, offset, ..] = instruction.sources;
    let address_bits = if base.kind == Type::B128 { 48 } else { 64 };
    let base = state.pair(base.register()) & u64::MAX >> (64 - address_bits);
    let scale = if offset.place == Place::Immediate { 4 } else { 1 };
    let address = base.wrapping_add(scale * u64::from(state.word(instruction, 1))) & !3;

    let (space, kind, words) = (Space::Scalar, AccessKind::Load, instruction.result.words());
    around.access.begin(space, kind, 1, 4 * words as u32);
    around.access.addresses[0] = address;
    // Compilers round scalar loads up to a power of two, so only the first word must lie in a buffer.
    let buffer =
        around.memory.buffer_below(address).filter(|buffer| address - buffer.address < buffer.size as u64);
    let buffer = buffer.ok_or(Cause::Outside { space, kind, address })?;
    let mut data = buffer.padded[(address - buffer.address) as usize..].as_chunks().0.iter();
    for register in &mut state.scalars[instruction.result.register()..][..words] {
        *register = data.next().map_or(0, |&word| u32::from_le_bytes(word));
    }
    Ok(())
}
