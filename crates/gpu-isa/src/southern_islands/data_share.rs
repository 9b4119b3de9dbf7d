//! DS instructions, which reach local memory. Their sources are an address and up to two of data.

use super::instruction::{Instruction, Operand, bit, bits};
use super::state::State;
use crate::access::{Access, AccessKind, Space};
use crate::atomic::Atomic;
use crate::family::Surroundings;
use crate::fault::Trap;
use crate::lanes::{each_lane, lanes_in, merge};
use crate::transfer::{Target, Window, number_in};

/// Where a lane's data lies, from its address on.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    /// So many bytes, at the offset.
    One(u32),
    /// Two pieces of so many bytes, at two offsets that count pieces.
    Two(u32),
    /// The same, with offsets that count 64 pieces.
    TwoFar(u32),
}

/// Works out the access, and returns it with the part of local memory that `m0` allows.
fn locate<'a>(
    state: &State,
    instruction: &Instruction,
    around: &'a mut Surroundings,
    kind: AccessKind,
    shape: Shape,
) -> (&'a mut Access, Target<'a>) {
    let access = &mut *around.access;
    let (Shape::One(size) | Shape::Two(size) | Shape::TwoFar(size)) = shape;
    access.begin(Space::Local, kind, state.exec(), size);
    let mut offset = u32::from(instruction.immediate);
    if let Shape::Two(_) | Shape::TwoFar(_) = shape {
        let unit = if let Shape::Two(_) = shape { size } else { 64 * size };
        let [first, second] = instruction.immediate.to_le_bytes().map(|count| u32::from(count) * unit);
        (offset, access.count, access.stride) = (first, 2, i64::from(second) - i64::from(first));
    }
    let addresses = &state.vectors[instruction.sources[0].register()];
    each_lane(&mut access.addresses, move |lane| addresses[lane].wrapping_add(offset).into());
    let length = around.local.len().min(state.m0() as usize);
    (access, Target::Own(Window { base: 0, bytes: &mut around.local[..length] }))
}

pub(super) fn read(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
    shape: Shape,
) -> Result<(), Trap> {
    let (access, mut local) = locate(state, instruction, around, AccessKind::Load, shape);
    local.load(access, state.registers(instruction.result))
}

/// Extends the sign of the `size` bytes that the active lanes have just loaded.
pub(super) fn extend_sign(state: &mut State, result: Operand, size: u32) {
    let (exec, spare) = (state.exec(), 32 - 8 * size);
    if let [register] = state.registers(result) {
        let loaded = *register;
        merge(register, exec, |lane| ((loaded[lane] as i32) << spare >> spare) as u32);
    }
}

pub(super) fn write(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
    shape: Shape,
) -> Result<(), Trap> {
    let (access, mut local) = locate(state, instruction, around, AccessKind::Store, shape);
    let registers =
        instruction.sources[1..].iter().flat_map(|data| data.register()..data.register() + data.words());
    registers.enumerate().try_for_each(|(word, register)| local.store(access, word, &state.vectors[register]))
}

/// Lanes take their turns from the lowest up. With two pieces, each has its own data and result.
pub(super) fn atomic(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
    atomic: Atomic,
    shape: Shape,
) -> Result<(), Trap> {
    let (access, mut local) = locate(state, instruction, around, AccessKind::Atomic, shape);
    let words = access.size as usize / 4;
    for lane in lanes_in(access.lanes) {
        let [_, first, second, _] =
            instruction.sources.map(|data| state.lane(data.register(), data.words(), lane));
        let operands = match atomic {
            Atomic::MaskOr | Atomic::CompareSwap | Atomic::FloatCompareSwap => [(second, first); 2],
            _ => [(first, 0), (second, 0)],
        };
        for (piece, &(data, other)) in operands[..access.count as usize].iter().enumerate() {
            let address = access.addresses[lane].wrapping_add_signed(access.offset_of(piece * words));
            let old = atomic.apply(local.cell(access, lane, address)?, data, other);
            if instruction.result.exists() {
                state.set_lane(instruction.result.register() + piece * words, words, lane, old);
            }
        }
    }
    Ok(())
}

/// The `_src2` atomics take their data from local memory, a signed number of words from the address.
pub(super) fn atomic_within(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
    atomic: Atomic,
    size: u32,
) -> Result<(), Trap> {
    let (access, mut local) = locate(state, instruction, around, AccessKind::Atomic, Shape::One(size));
    let offset = u32::from(instruction.immediate);
    for lane in lanes_in(access.lanes) {
        let register = state.vectors[instruction.sources[0].register()][lane];
        let (address, distance) =
            if bit(offset, 15) { (bits(register, 0, 17), register >> 17) } else { (register, offset) };
        let (address, distance) = (u64::from(address), i64::from((distance as i32) << 17 >> 17));
        access.addresses[lane] = address;
        let data = number_in(local.cell(access, lane, address.wrapping_add_signed(4 * distance))?) as u64;
        atomic.apply(local.cell(access, lane, address)?, data, 0);
    }
    Ok(())
}

/// `ds_append` and `ds_consume` change a counter by the number of active lanes, which all get its old value.
pub(super) fn count_lanes(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
    atomic: Atomic,
) -> Result<(), Trap> {
    // LLVM passes the counter's base address in `m0`.
    let (exec, address) = (state.exec(), u64::from(state.m0() as u16) + u64::from(instruction.immediate));
    around.access.begin(Space::Local, AccessKind::Atomic, 1, 4);
    around.access.addresses[0] = address;
    let mut local = Target::Own(Window { base: 0, bytes: around.local });
    let old = atomic.apply(local.cell(around.access, 0, address)?, exec.count_ones().into(), 0) as u32;
    merge(&mut state.vectors[instruction.result.register()], exec, |_| old);
    Ok(())
}

/// Each lane reads another's register: by a pattern within its four, or by masks on its number within its 32.
pub(super) fn swizzle(state: &mut State, instruction: &Instruction) {
    let (exec, pattern) = (state.exec(), u32::from(instruction.immediate));
    let values = state.vectors[instruction.sources[0].register()];
    merge(&mut state.vectors[instruction.result.register()], exec, |lane| {
        let lane = lane as u32;
        let from = match bit(pattern, 15) {
            true => lane & !3 | bits(pattern, 2 * (lane & 3), 2),
            false => lane & 32 | (lane & bits(pattern, 0, 5) | bits(pattern, 5, 5)) ^ bits(pattern, 10, 5),
        };
        if exec >> from & 1 == 1 { values[from as usize] } else { 0 }
    });
}
