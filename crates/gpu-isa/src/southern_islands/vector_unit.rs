//! Vector operands with their modifiers, and the vector instructions that are more than a formula.

use std::cmp::Ordering;

use super::instruction::{Instruction, Operand, Place};
use super::opcode::Type;
use super::state::{Mode, State};
use crate::fault::{Cause, Trap};
use crate::float::{Float, from_half};
use crate::lanes::{LANES, Lanes, each_lane, lanes_where, merge};

/// A Rust type that stands for a vector operand in the opcode tables.
pub(super) trait Lane: Copy + Default {
    const TYPE: Type;
    fn read(state: &State, instruction: &Instruction, source: usize) -> Lanes<Self>;
}

/// One that can be a result too.
pub(super) trait Output: Lane {
    /// Writes the active lanes.
    fn write(values: &Lanes<Self>, state: &mut State, instruction: &Instruction);
}

/// A lane's bit of a mask, as 0 or 1.
#[derive(Clone, Copy, Default)]
pub(super) struct Bit(pub(super) u32);

/// A half, widened.
#[derive(Clone, Copy, Default)]
pub(super) struct Half(pub(super) f32);

/// The bits to keep and then to flip, for an operand's `abs` and `neg`.
fn sign_masks(operand: Operand, sign: u32) -> (u32, u32) {
    (if operand.absolute { !sign } else { u32::MAX }, if operand.negated { sign } else { 0 })
}

#[inline(always)]
fn read_words<T: Lane>(
    state: &State,
    instruction: &Instruction,
    source: usize,
    convert: impl Fn(u32) -> T,
) -> Lanes<T> {
    let operand = instruction.sources[source];
    let (keep, flip) = sign_masks(operand, if T::TYPE == Type::F16 { 1 << 15 } else { 1 << 31 });
    if let Place::Vector(number) = operand.place {
        let register = &state.vectors[usize::from(number)];
        return each_lane(move |lane| convert(register[lane] & keep ^ flip));
    }
    let value = convert(state.word(instruction, source) & keep ^ flip);
    each_lane(move |_| value)
}

#[inline(always)]
fn read_pairs<T: Lane>(
    state: &State,
    instruction: &Instruction,
    source: usize,
    convert: impl Fn(u64) -> T,
) -> Lanes<T> {
    let operand = instruction.sources[source];
    let (keep, flip) = sign_masks(operand, 1 << 31);
    let join = move |low: u32, high: u32| convert(u64::from(high & keep ^ flip) << 32 | u64::from(low));
    if let Place::Vector(first) = operand.place {
        let (low, high) = (&state.vectors[usize::from(first)], &state.vectors[usize::from(first) + 1]);
        return each_lane(move |lane| join(low[lane], high[lane]));
    }
    let value = state.double_word(instruction, source);
    let value = join(value as u32, (value >> 32) as u32);
    each_lane(move |_| value)
}

#[inline(always)]
fn write_bits<T: Lane>(
    values: &Lanes<T>,
    state: &mut State,
    instruction: &Instruction,
    bits: impl Fn(T) -> u64 + Copy,
) {
    let (exec, first) = (state.exec(), instruction.result.register());
    merge(&mut state.vectors[first], exec, move |lane| bits(values[lane]) as u32);
    if T::TYPE.words() == 2 {
        merge(&mut state.vectors[first + 1], exec, move |lane| (bits(values[lane]) >> 32) as u32);
    }
}

/// Turns denormals to zero unless they are `kept`, with no branch on that in the loop.
#[inline(always)]
fn flusher<F: Float>(kept: bool) -> impl Fn(F) -> F + Copy {
    let least = if kept { F::ZERO } else { F::SMALLEST_NORMAL };
    move |value| if value.magnitude() < least { F::ZERO.with_sign_of(value) } else { value }
}

#[inline(always)]
fn write_floats<F: Float + Lane>(values: &Lanes<F>, state: &mut State, instruction: &Instruction) {
    let modified;
    let values = if instruction.modifiers.clamp || instruction.modifiers.output != 0 {
        modified = Lanes(values.map(|value| modify(value, state.mode, instruction)));
        &modified
    } else {
        values
    };
    let flush = flusher::<F>(state.mode.writes_denormals(F::TYPE));
    write_bits(values, state, instruction, move |value| {
        if value.unordered() { F::NAN } else { flush(value) }.bits()
    });
}

/// Applies `omod`, which the hardware ignores where results must follow IEEE 754, and then `clamp`.
fn modify<F: Float + Lane>(mut value: F, mode: Mode, instruction: &Instruction) -> F {
    if !mode.has(Mode::IEEE) && !mode.writes_denormals(F::TYPE) {
        value = value.times_two_to([0, 1, 2, -1][usize::from(instruction.modifiers.output)]);
    }
    if instruction.modifiers.clamp && (mode.has(Mode::CLAMPS_NAN) || !value.unordered()) {
        value = value.greatest(F::ZERO).least(F::ONE);
    }
    value
}

// `read` and `write` stay out of line, so that the hundreds of opcodes share one copy of each.
macro_rules! integer_lanes {
    ($($integer:ty: $kind:ident from $read:ident;)*) => {$(
        impl Lane for $integer {
            const TYPE: Type = Type::$kind;

            #[inline(never)]
            fn read(state: &State, instruction: &Instruction, source: usize) -> Lanes<Self> {
                $read(state, instruction, source, |bits| bits as Self)
            }
        }

        impl Output for $integer {
            #[inline(never)]
            fn write(values: &Lanes<Self>, state: &mut State, instruction: &Instruction) {
                write_bits(values, state, instruction, |value| value as u64);
            }
        }
    )*};
}

macro_rules! float_lanes {
    ($($float:ty: $kind:ident from $read:ident;)*) => {$(
        impl Lane for $float {
            const TYPE: Type = Type::$kind;

            #[inline(never)]
            fn read(state: &State, instruction: &Instruction, source: usize) -> Lanes<Self> {
                let flush = flusher(state.mode.reads_denormals(Self::TYPE));
                $read(state, instruction, source, move |bits| flush(Self::from_bits(bits)))
            }
        }

        impl Output for $float {
            #[inline(never)]
            fn write(values: &Lanes<Self>, state: &mut State, instruction: &Instruction) {
                write_floats(values, state, instruction);
            }
        }
    )*};
}

integer_lanes! {
    u32: B32 from read_words;
    i32: I32 from read_words;
    u64: B64 from read_pairs;
    i64: I64 from read_pairs;
}

float_lanes! {
    f32: F32 from read_words;
    f64: F64 from read_pairs;
}

impl Lane for Half {
    const TYPE: Type = Type::F16;

    fn read(state: &State, instruction: &Instruction, source: usize) -> Lanes<Half> {
        read_words(state, instruction, source, |bits| Half(from_half(bits)))
    }
}

impl Lane for Bit {
    const TYPE: Type = Type::Mask;

    #[inline(never)]
    fn read(state: &State, instruction: &Instruction, source: usize) -> Lanes<Bit> {
        let mask = state.double_word(instruction, source);
        let (low, high) = (mask as u32, (mask >> 32) as u32);
        each_lane(move |lane| Bit(if (lane as u32) < 32 { low } else { high } >> (lane as u32 % 32) & 1))
    }
}

/// Writes a comparison's mask. Inactive lanes get 0, and the `v_cmpx` opcodes set `exec` too.
pub(super) fn write_verdicts(state: &mut State, instruction: &Instruction, passed: u64) {
    const SETS_EXEC: u16 = 0x10;
    let mask = passed & state.exec();
    state.set_pair(instruction.result.register(), mask);
    if instruction.opcode.number & SETS_EXEC != 0 {
        state.set_exec(mask);
    }
}

/// The low bits of a comparison's opcode say which outcomes pass: less, equal, greater, unordered.
pub(super) fn compare<T: Lane + PartialOrd>(state: &mut State, instruction: &Instruction) {
    let (a, b) = (T::read(state, instruction, 0), T::read(state, instruction, 1));
    let [less, equal, greater, unordered] =
        [1, 2, 4, 8].map(|outcome| instruction.opcode.number & outcome != 0);
    let (a, b) = (&a, &b);
    let passed = lanes_where(move |lane| {
        let (a, b) = (a[lane], b[lane]);
        less & (a < b) | equal & (a == b) | greater & (a > b) | unordered & a.partial_cmp(&b).is_none()
    });
    write_verdicts(state, instruction, passed);
}

/// `v_cmp_class`: the second source has a bit for each class. It sees denormals in every mode.
pub(super) fn classify<F: Float + Lane>(state: &mut State, instruction: &Instruction) {
    let mode = std::mem::replace(&mut state.mode, Mode(u32::MAX));
    let (values, classes) = (F::read(state, instruction, 0), u32::read(state, instruction, 1));
    state.mode = mode;
    write_verdicts(state, instruction, lanes_where(|lane| classes[lane] >> class_of(values[lane]) & 1 == 1));
}

/// Signalling and quiet NaNs are 0 and 1. The rest count up the number line, from -∞ (2) to ∞ (9).
#[inline]
fn class_of<F: Float>(value: F) -> u32 {
    let from_zero = match value.magnitude().partial_cmp(&F::SMALLEST_NORMAL) {
        None => return (value.bits() >> (F::FRACTION_BITS - 1) & 1) as u32,
        Some(Ordering::Less) => u32::from(value != F::ZERO),
        Some(_) => 2 + u32::from(value.magnitude() == F::INFINITY),
    };
    if value.is_negative() { 5 - from_zero } else { 6 + from_zero }
}

pub(super) fn read_lane(state: &mut State, instruction: &Instruction, lane: u32) {
    state.scalars[instruction.result.register()] = match instruction.sources[0].place {
        Place::Vector(number) => state.vectors[usize::from(number)][lane as usize % LANES],
        _ => state.word(instruction, 0),
    };
}

pub(super) fn write_lane(state: &mut State, instruction: &Instruction) {
    let (value, lane) = (state.word(instruction, 0), state.word(instruction, 1));
    state.vectors[instruction.result.register()][lane as usize % LANES] = value;
}

/// `v_movrel`: a copy with something added to the numbers of its source and its destination.
pub(super) fn move_relative(
    state: &mut State,
    instruction: &Instruction,
    from: u32,
    to: u32,
) -> Result<(), Trap> {
    let values = match instruction.sources[0].place {
        Place::Vector(number) => {
            *state.vectors.get(usize::from(number) + from as usize).ok_or(Cause::Register)?
        }
        _ => u32::read(state, instruction, 0),
    };
    let exec = state.exec();
    let register =
        state.vectors.get_mut(instruction.result.register() + to as usize).ok_or(Cause::Register)?;
    merge(register, exec, |lane| values[lane]);
    Ok(())
}
