//! MUBUF and MTBUF instructions, which reach global and scratch memory through a buffer resource.
//!
//! The hardware ignores the low bits of a misaligned address. Here they count, which no correct kernel can tell.

use std::array;

use super::buffer_format::ElementFormat;
use super::instruction::{ADDRESS, DATA, Instruction, OFFSET, RESOURCE, bit, bits};
use super::opcode::Format;
use super::state::State;
use crate::access::{Access, AccessKind, Space};
use crate::atomic::Atomic;
use crate::family::Surroundings;
use crate::fault::Trap;
use crate::lanes::{LANES, Lanes, each_lane, lanes_in, lanes_where, merge};
use crate::memory::{DeviceMemory, SCRATCH_BASE};
use crate::transfer::{Target, Window, number_in};

static ZEROS: Lanes<u32> = Lanes([0; LANES]);

/// A buffer resource, as four scalar registers describe it.
#[derive(Clone, Copy)]
struct Resource {
    base: u64,
    stride: u32,
    records: u32,
    /// If records are interleaved: the log₂ of an element's bytes, and of how many records lie side by side.
    swizzle: Option<(u32, u32)>,
    adds_lane: bool,
    /// The last word, with the formats and the choice of components.
    formats: u32,
}

impl Resource {
    fn read(state: &State, instruction: &Instruction) -> Resource {
        let words: [u32; 4] =
            array::from_fn(|word| state.scalars[instruction.sources[RESOURCE].register() + word]);
        Resource {
            base: u64::from(bits(words[1], 0, 16)) << 32 | u64::from(words[0]),
            stride: bits(words[1], 16, 14),
            records: words[2],
            swizzle: bit(words[1], 31).then(|| (1 + bits(words[3], 19, 2), 3 + bits(words[3], 21, 2))),
            adds_lane: bit(words[3], 23),
            formats: words[3],
        }
    }

    /// How far from the base a byte of a record lies.
    #[inline]
    fn position(self, index: u32, offset: u32) -> u64 {
        let (index, offset, stride) = (u64::from(index), u64::from(offset), u64::from(self.stride));
        let Some((element, group)) = self.swizzle else { return index * stride + offset };
        let (within_element, within_group) = (offset & ((1 << element) - 1), index & ((1 << group) - 1));
        (((index >> group) * stride + offset - within_element) << group)
            + (within_group << element)
            + within_element
    }
}

/// The resource of scratch memory at `address`: the 64 lanes' words lie side by side, so that they coalesce.
pub(super) fn scratch_resource(address: u64) -> [u32; 4] {
    let (swizzled, four_bytes, sixty_four_records, adds_lane) = (1 << 31, 1 << 19, 3 << 21, 1 << 23);
    [address as u32, (address >> 32) as u32 | swizzled, u32::MAX, four_bytes | sixty_four_records | adds_lane]
}

/// Works out the access. Lanes that are out of the resource's range take no part.
fn locate(state: &State, instruction: &Instruction, access: &mut Access, kind: AccessKind, size: u32) {
    let (resource, modifiers) = (Resource::read(state, instruction), instruction.modifiers);
    let (first, immediate) = (instruction.sources[ADDRESS].register(), u32::from(instruction.immediate));
    let scalar_offset = state.word(instruction, OFFSET);
    let base = resource.base + u64::from(scalar_offset);
    let scratch = resource.swizzle.is_some() && base >= SCRATCH_BASE;
    access.begin(if scratch { Space::Scratch } else { Space::Global }, kind, state.exec(), size);
    access.coherent = modifiers.glc || kind == AccessKind::Atomic;
    if modifiers.addr64 {
        let (low, high, base) =
            (&state.vectors[first], &state.vectors[first + 1], base + u64::from(immediate));
        each_lane(&mut access.addresses, move |lane| {
            (u64::from(high[lane]) << 32 | u64::from(low[lane])).wrapping_add(base)
        });
        return;
    }
    let indices = if modifiers.idxen { &state.vectors[first] } else { &ZEROS };
    let offsets = if modifiers.offen { &state.vectors[first + usize::from(modifiers.idxen)] } else { &ZEROS };
    let index =
        move |lane: usize| indices[lane].wrapping_add(if resource.adds_lane { lane as u32 } else { 0 });
    let offset = move |lane: usize| offsets[lane].wrapping_add(immediate);
    each_lane(&mut access.addresses, move |lane| base + resource.position(index(lane), offset(lane)));
    if let (Some((2, group)), 8..) = (resource.swizzle, size) {
        (access.size, access.count, access.stride) = (4, size / 4, 4 << group);
    }
    if resource.stride != 0 {
        let indexed = modifiers.idxen || resource.adds_lane;
        access.lanes &= lanes_where(|lane| {
            index(lane) < resource.records && !(indexed && offset(lane) >= resource.stride)
        });
    } else if !scratch {
        let limit = resource.records.saturating_sub(scalar_offset);
        access.lanes &= lanes_where(move |lane| offset(lane) < limit);
    }
}

fn target<'a>(access: &Access, memory: &'a mut DeviceMemory, base: u64, scratch: &'a mut [u8]) -> Target<'a> {
    match access.space {
        Space::Scratch => Target::Own(Window { base, bytes: scratch }),
        _ => Target::Buffers(memory),
    }
}

/// With the `lds` bit, each lane's word goes to local memory from `m0` on, and not to a register.
fn deliver_locally(state: &State, local: &mut [u8], words: &Lanes<u32>) -> Result<(), Trap> {
    let mut access = Access::default();
    access.begin(Space::Local, AccessKind::Store, state.exec(), 4);
    each_lane(&mut access.addresses, |lane| u64::from(state.m0() as u16) + 4 * lane as u64);
    Target::Own(Window { base: 0, bytes: local }).store(&access, 0, words)
}

pub(super) fn load(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
    size: u32,
) -> Result<(), Trap> {
    locate(state, instruction, around.access, AccessKind::Load, size);
    let out_of_range = state.exec() & !around.access.lanes;
    let mut source = target(around.access, around.memory, state.scratch_address, &mut state.scratch);
    if instruction.modifiers.lds {
        let mut words = [ZEROS];
        source.load(around.access, &mut words)?;
        return deliver_locally(state, around.local, &words[0]);
    }
    let registers = &mut state.vectors[instruction.result.register()..][..around.access.words()];
    if out_of_range != 0 {
        registers.iter_mut().for_each(|register| merge(register, out_of_range, |_| 0));
    }
    source.load(around.access, registers)
}

pub(super) fn store(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
    size: u32,
) -> Result<(), Trap> {
    locate(state, instruction, around.access, AccessKind::Store, size);
    let mut memory = target(around.access, around.memory, state.scratch_address, &mut state.scratch);
    let registers = &state.vectors[instruction.sources[DATA].register()..][..around.access.words()];
    registers.iter().enumerate().try_for_each(|(word, register)| memory.store(around.access, word, register))
}

/// Lanes take their turns from the lowest up. A value to compare with follows the data.
pub(super) fn atomic(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
    atomic: Atomic,
) -> Result<(), Trap> {
    let (data, words) = (instruction.sources[DATA], usize::from(instruction.opcode.result.words()));
    locate(state, instruction, around.access, AccessKind::Atomic, 4 * words as u32);
    let access = &mut *around.access;
    (access.size, access.count) = (4 * words as u32, 1);
    for lane in lanes_in(state.exec()) {
        let value = state.lane(data.register(), words, lane);
        let other = state.lane(data.register() + words, data.words() - words, lane);
        let mut memory = target(access, around.memory, state.scratch_address, &mut state.scratch);
        let old = match access.lanes >> lane & 1 {
            0 => 0,
            _ => atomic.apply(memory.cell(access, lane, access.addresses[lane])?, value, other),
        };
        state.set_lane(instruction.result.register(), instruction.result.words(), lane, old);
    }
    Ok(())
}

/// Works out an access to whole elements. A resource with no valid format has nothing in range.
fn locate_elements(
    state: &State,
    instruction: &Instruction,
    access: &mut Access,
    kind: AccessKind,
) -> ElementFormat {
    let format = match instruction.opcode.format {
        Format::Mtbuf => ElementFormat::of_instruction(instruction.modifiers.format),
        _ => ElementFormat::of_resource(Resource::read(state, instruction).formats),
    };
    locate(state, instruction, access, kind, format.bytes());
    (access.size, access.count) = (format.bytes(), 1);
    if format.bytes() == 0 {
        access.lanes = 0;
    }
    format
}

/// The bytes of a typed access that converts nothing, as nearly all of those in Catalyst's kernels.
fn plain_size(instruction: &Instruction, words: usize) -> Option<u32> {
    let is_typed = instruction.opcode.format == Format::Mtbuf;
    (is_typed && ElementFormat::of_instruction(instruction.modifiers.format).is_plain(words))
        .then_some(4 * words as u32)
}

pub(super) fn load_formatted(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
) -> Result<(), Trap> {
    if let Some(size) = plain_size(instruction, instruction.result.words()) {
        return load(state, instruction, around, size);
    }
    let format = locate_elements(state, instruction, around.access, AccessKind::Load);
    let access = &*around.access;
    let mut memory = target(access, around.memory, state.scratch_address, &mut state.scratch);
    let mut elements = [[0; 4]; LANES];
    for (lane, address) in access.addresses(0) {
        elements[lane] = format.unpack(number_in(memory.cell(access, lane, address)?));
    }
    if instruction.modifiers.lds {
        return deliver_locally(state, around.local, &Lanes(elements.map(|element| element[0])));
    }
    let exec = state.exec();
    for (component, register) in state.registers(instruction.result).iter_mut().enumerate() {
        merge(register, exec, |lane| elements[lane][component]);
    }
    Ok(())
}

pub(super) fn store_formatted(
    state: &mut State,
    instruction: &Instruction,
    around: &mut Surroundings,
) -> Result<(), Trap> {
    if let Some(size) = plain_size(instruction, instruction.sources[DATA].words()) {
        return store(state, instruction, around, size);
    }
    let format = locate_elements(state, instruction, around.access, AccessKind::Store);
    let (access, data) = (&*around.access, instruction.sources[DATA]);
    let registers = &state.vectors[data.register()..][..data.words()];
    let mut memory = target(access, around.memory, state.scratch_address, &mut state.scratch);
    for (lane, address) in access.addresses(0) {
        let element =
            format.pack(array::from_fn(|index| registers.get(index).map_or(0, |register| register[lane])));
        memory.cell(access, lane, address)?.copy_from_slice(&element.to_le_bytes()[..access.size as usize]);
    }
    Ok(())
}
