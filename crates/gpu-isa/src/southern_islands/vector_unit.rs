//! Vector operands with their modifiers, and the vector instructions that are more than a formula.

use std::cmp::Ordering;

use super::instruction::{Instruction, Operand, Place};
use super::opcode::Type;
use super::state::{Mode, State};
use crate::fault::{Cause, Trap};
use crate::float::{Float, from_half};
use crate::lanes::{LANES, Lanes, Spare, lanes_where, merge};

type Values<T> = [T; LANES];

/// A Rust type that stands for a vector operand in the opcode tables.
pub(super) trait Lane: Copy {
    const TYPE: Type;

    /// The register itself if it can serve as it is, and otherwise its values in `spare`.
    fn read<'a>(
        state: &'a State,
        instruction: &Instruction,
        source: usize,
        spare: &'a mut Spare<Self>,
    ) -> &'a Values<Self>;
}

/// One that can be a result too.
pub(super) trait Output: Lane {
    /// Writes the active lanes.
    fn write(values: &Values<Self>, state: &mut State, instruction: &Instruction);
}

/// A lane's bit of a mask, as 0 or 1.
#[derive(Clone, Copy)]
pub(super) struct Bit(pub(super) u32);

/// A half, widened.
#[derive(Clone, Copy)]
pub(super) struct Half(pub(super) f32);

/// The bits to keep and then to flip, for an operand's `abs` and `neg`.
fn sign_masks(operand: Operand, sign: u32) -> (u32, u32) {
    (if operand.absolute { !sign } else { u32::MAX }, if operand.negated { sign } else { 0 })
}

fn read_words<'a, T: Lane>(
    (state, instruction, source): (&State, &Instruction, usize),
    spare: &'a mut Spare<T>,
    convert: impl Fn(u32) -> T,
) -> &'a Values<T> {
    let operand = instruction.sources[source];
    let (keep, flip) = sign_masks(operand, if T::TYPE == Type::F16 { 1 << 15 } else { 1 << 31 });
    if let Place::Vector(number) = operand.place {
        let register = &state.vectors[usize::from(number)];
        return spare.fill(move |lane| convert(register[lane] & keep ^ flip));
    }
    let value = convert(state.word(instruction, source) & keep ^ flip);
    spare.fill(move |_| value)
}

fn read_pairs<'a, T: Lane>(
    (state, instruction, source): (&State, &Instruction, usize),
    spare: &'a mut Spare<T>,
    convert: impl Fn(u64) -> T,
) -> &'a Values<T> {
    let operand = instruction.sources[source];
    let (keep, flip) = sign_masks(operand, 1 << 31);
    let join = move |low: u32, high: u32| convert(u64::from(high & keep ^ flip) << 32 | u64::from(low));
    if let Place::Vector(first) = operand.place {
        let (low, high) = (&state.vectors[usize::from(first)], &state.vectors[usize::from(first) + 1]);
        return spare.fill(move |lane| join(low[lane], high[lane]));
    }
    let value = state.double_word(instruction, source);
    let value = join(value as u32, (value >> 32) as u32);
    spare.fill(move |_| value)
}

fn write_bits<T: Lane>(
    values: &Values<T>,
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

fn write_floats<F: Float + Lane>(values: &Values<F>, state: &mut State, instruction: &Instruction) {
    let modified;
    let values = if instruction.modifiers.clamp || instruction.modifiers.output != 0 {
        modified = values.map(|value| modify(value, state.mode, instruction));
        &modified
    } else {
        values
    };
    let canonical = |value: F| if value.unordered() { F::NAN } else { value }.bits();
    if state.mode.writes_denormals(F::TYPE) {
        write_bits(values, state, instruction, canonical);
    } else {
        write_bits(values, state, instruction, move |value| canonical(value.flushed()));
    }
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

/// The register of a source that has no modifiers.
#[inline(always)]
fn plain_register<'a>(state: &'a State, instruction: &Instruction, source: usize) -> Option<&'a Values<u32>> {
    match instruction.sources[source] {
        Operand { place: Place::Vector(number), absolute: false, negated: false, .. } => {
            Some(&state.vectors[usize::from(number)])
        }
        _ => None,
    }
}

/// Each row says how a type is read and, after `=>`, written. The code stays out of line, so that the hundreds
/// of opcodes share one copy.
macro_rules! lanes {
    (|$state:ident, $instruction:ident, $source:ident, $spare:ident, $values:ident|
     $($lane:ty: $kind:ident = $read:expr $(=> $write:expr)?;)*) => {$(
        impl Lane for $lane {
            const TYPE: Type = Type::$kind;

            #[inline(never)]
            fn read<'a>($state: &'a State, $instruction: &Instruction, $source: usize, $spare: &'a mut Spare<Self>) -> &'a Values<Self> {
                $read
            }
        }

        $(impl Output for $lane {
            #[inline(never)]
            fn write($values: &Values<Self>, $state: &mut State, $instruction: &Instruction) {
                $write
            }
        })?
    )*};
}

lanes! { |state, it, source, spare, values|
    u32: B32 = plain_register(state, it, source).unwrap_or_else(|| read_words((state, it, source), spare, |bits| bits))
        => write_bits(values, state, it, u64::from);
    i32: I32 = match plain_register(state, it, source) {
        Some(register) => bytemuck::cast_ref(register),
        None => read_words((state, it, source), spare, u32::cast_signed),
    } => write_bits(values, state, it, |value| value as u64);
    u64: B64 = read_pairs((state, it, source), spare, |bits| bits) => write_bits(values, state, it, |value| value);
    i64: I64 = read_pairs((state, it, source), spare, u64::cast_signed) => write_bits(values, state, it, i64::cast_unsigned);
    f32: F32 = match state.mode.reads_denormals(Type::F32) {
        true => read_words((state, it, source), spare, f32::from_bits),
        false => read_words((state, it, source), spare, |bits| f32::from_bits(bits).flushed()),
    } => write_floats(values, state, it);
    f64: F64 = match state.mode.reads_denormals(Type::F64) {
        true => read_pairs((state, it, source), spare, f64::from_bits),
        false => read_pairs((state, it, source), spare, |bits| f64::from_bits(bits).flushed()),
    } => write_floats(values, state, it);
    Half: F16 = read_words((state, it, source), spare, |bits| Half(from_half(bits)));
    Bit: Mask = {
        let mask = state.double_word(it, source);
        let (low, high) = (mask as u32, (mask >> 32) as u32);
        spare.fill(move |lane| Bit((if lane < 32 { low } else { high } & 1 << (lane % 32) != 0).into()))
    };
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
    let (mut first, mut second) = (Spare::new(), Spare::new());
    let (a, b) = (T::read(state, instruction, 0, &mut first), T::read(state, instruction, 1, &mut second));
    let [less, equal, greater, unordered] =
        [1, 2, 4, 8].map(|outcome| instruction.opcode.number & outcome != 0);
    let passed = lanes_where(move |lane| {
        let (a, b) = (a[lane], b[lane]);
        less & (a < b) | equal & (a == b) | greater & (a > b) | unordered & a.partial_cmp(&b).is_none()
    });
    write_verdicts(state, instruction, passed);
}

/// `v_cmp_class`: the second source has a bit for each class. It sees denormals in every mode.
pub(super) fn classify<F: Float + Lane>(state: &mut State, instruction: &Instruction) {
    let mode = std::mem::replace(&mut state.mode, Mode(u32::MAX));
    let (mut first, mut second) = (Spare::new(), Spare::new());
    let (values, classes) =
        (F::read(state, instruction, 0, &mut first), u32::read(state, instruction, 1, &mut second));
    let passed = lanes_where(|lane| classes[lane] >> class_of(values[lane]) & 1 == 1);
    state.mode = mode;
    write_verdicts(state, instruction, passed);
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
        _ => Lanes([state.word(instruction, 0); LANES]),
    };
    let exec = state.exec();
    let register =
        state.vectors.get_mut(instruction.result.register() + to as usize).ok_or(Cause::Register)?;
    merge(register, exec, |lane| values[lane]);
    Ok(())
}
