//! Floating-point arithmetic, and conversions. The approximate instructions give correctly rounded results.

use super::{Lowered, Statement, memory, unsupported};
use crate::activity::Operation::{self, *};
use crate::activity::Rate;
use crate::float::{Float, Round};
use crate::ptx::op::Action::{self, Lane};
use crate::ptx::op::rows;
use crate::ptx::read::{Operand, Symbol};
use crate::ptx::real::{self, NEAREST, apply};
use crate::ptx::types::Type;

/// Takes the modifiers that reals have, and returns whether the rounding is to a whole number.
fn modifiers(it: &mut Statement) -> bool {
    let round = it.choice(&["rn", "rz", "rm", "rp", "rni", "rzi", "rmi", "rpi"]).unwrap_or("rn");
    it.mode.round = match &round[..2] {
        "rz" => Round::TowardZero,
        "rm" => Round::TowardNegative,
        "rp" => Round::TowardPositive,
        _ => NEAREST,
    };
    (it.mode.flush, it.mode.saturate) = (it.flag("ftz"), it.flag("sat"));
    round.ends_with('i')
}

pub(super) fn arithmetic(it: &mut Statement, ty: Type) -> Lowered {
    modifiers(it);
    // The exact forms are short routines on the hardware.
    if matches!(it.name, "div" | "rcp" | "sqrt" | "rsqrt")
        && (it.choice(&["approx", "full"]).is_none() || ty.bits == 64)
    {
        it.rate = Rate::Quarter;
    }
    let (count, action, operation) = general(it, ty.bits == 64)?;
    it.shape(&[ty; 3][..count])?;
    let plain = it.mode.round == NEAREST && !it.mode.flush && !it.mode.saturate;
    Ok((common(it.name, ty.bits).filter(|_| plain).unwrap_or(action), operation))
}

fn common(name: &str, bits: u32) -> Option<Action> {
    Some(match (name, bits) {
        ("add", 32) => rows!(|a: f32, b: f32| a + b),
        ("sub", 32) => rows!(|a: f32, b: f32| a - b),
        ("mul", 32) => rows!(|a: f32, b: f32| a * b),
        ("div", 32) => rows!(|a: f32, b: f32| a / b),
        ("rcp", 32) => rows!(|a: f32| 1.0 / a),
        ("sqrt", 32) => rows!(|a: f32| a.sqrt()),
        ("neg", 32) => rows!(|a: u32| a ^ 1 << 31),
        ("abs", 32) => rows!(|a: u32| a << 1 >> 1),
        ("fma" | "mad", 32) => rows!(|a: f32, b: f32, c: f32| a.mul_add(b, c)),
        ("add", 64) => rows!(|a: f64, b: f64| a + b),
        ("sub", 64) => rows!(|a: f64, b: f64| a - b),
        ("mul", 64) => rows!(|a: f64, b: f64| a * b),
        ("div", 64) => rows!(|a: f64, b: f64| a / b),
        ("neg", 64) => rows!(|a: u64| a ^ 1 << 63),
        ("abs", 64) => rows!(|a: u64| a << 1 >> 1),
        ("fma" | "mad", 64) => rows!(|a: f64, b: f64, c: f64| a.mul_add(b, c)),
        _ => return None,
    })
}

/// The count of sources, the action in any mode, and the kind of work.
fn general(it: &mut Statement, double: bool) -> super::Result<(usize, Action, Operation)> {
    macro_rules! real {
        ($mode:ident, $function:expr) => {
            Lane(|$mode, sources| apply($mode, sources, $function))
        };
    }
    let [add, multiply, fused, divide] = match double {
        true => [DoubleAdd, DoubleMultiply, DoubleMultiplyAdd, DoubleDivide],
        false => [FloatAdd, FloatMultiply, FloatMultiplyAdd, FloatDivide],
    };
    if matches!(it.name, "sin" | "cos" | "lg2" | "ex2" | "tanh") {
        it.flag("approx");
    }
    let name = it.name;
    Ok(match name {
        "add" => (2, real!(mode, |a, b, _| real::add(mode, a, b)), add),
        "sub" => (2, real!(mode, |a, b, _| real::add(mode, a, -b)), add),
        "mul" => (2, real!(mode, |a, b, _| real::multiply(mode, a, b)), multiply),
        "fma" | "mad" => (3, real!(mode, |a, b, c| real::fused(mode, a, b, c)), fused),
        "div" => (2, real!(mode, |a, b, _| real::divide(mode, a, b)), divide),
        "rcp" => (1, real!(mode, |a, _, _| real::divide(mode, 1.0, a)), divide),
        "sqrt" => {
            (1, real!(mode, |a, _, _| real::square_root(mode, a)), if double { divide } else { SquareRoot })
        }
        "rsqrt" => (1, real!(mode, |a, _, _| 1.0 / a.sqrt()), if double { divide } else { SquareRoot }),
        "sin" => (1, real!(mode, |a, _, _| libm::sin(a)), Sine),
        "cos" => (1, real!(mode, |a, _, _| libm::cos(a)), Sine),
        "lg2" => (1, real!(mode, |a, _, _| libm::log2(a)), Logarithm),
        "ex2" => (1, real!(mode, |a, _, _| libm::exp2(a)), Exponential),
        "tanh" => (1, real!(mode, |a, _, _| libm::tanh(a)), Exponential),
        "neg" => (1, real!(mode, |a, _, _| -a), add),
        "abs" => (1, real!(mode, |a, _, _| a.abs()), add),
        "copysign" => (2, real!(mode, |a, b, _| b.copysign(a)), Logic),
        "min" if it.flag("NaN") => {
            (2, real!(mode, |a, b, _| if a.is_nan() || b.is_nan() { f64::NAN } else { a.least(b) }), add)
        }
        "max" if it.flag("NaN") => {
            (2, real!(mode, |a, b, _| if a.is_nan() || b.is_nan() { f64::NAN } else { a.greatest(b) }), add)
        }
        "min" => (2, real!(mode, |a, b, _| a.least(b)), add),
        "max" => (2, real!(mode, |a, b, _| a.greatest(b)), add),
        "testp" => (1, class_test(it)?, add),
        _ => return unsupported(),
    })
}

fn class_test(it: &mut Statement) -> super::Result<Action> {
    fn subnormal(bits: u32, a: u64) -> bool {
        if bits == 32 { f32::from_bits(a as u32).is_subnormal() } else { f64::from_bits(a).is_subnormal() }
    }
    Ok(match it.modifiers.pop() {
        Some("finite") => Lane(|mode, [a, ..]| real::source(mode, a).is_finite().into()),
        Some("infinite") => Lane(|mode, [a, ..]| real::source(mode, a).is_infinite().into()),
        Some("number") => Lane(|mode, [a, ..]| (!real::source(mode, a).is_nan()).into()),
        Some("notanumber") => Lane(|mode, [a, ..]| real::source(mode, a).is_nan().into()),
        Some("subnormal") => Lane(|mode, [a, ..]| subnormal(mode.source.bits, a).into()),
        // Zero counts as normal.
        Some("normal") => Lane(|mode, [a, ..]| {
            (real::source(mode, a).is_finite() && !subnormal(mode.source.bits, a)).into()
        }),
        _ => return unsupported(),
    })
}

pub(super) fn convert(it: &mut Statement) -> Lowered {
    let (from, to) = (it.ty()?, it.other_type()?);
    let whole = modifiers(it);
    let integers = !from.is_real() && !to.is_real();
    if integers && matches!(it.operands.as_slice(), [_, Operand::Symbol(Symbol::Special(_))]) {
        return memory::copy_as(it, to);
    }
    it.mode.result = to;
    it.shape(&[from; 2][..if to.paired { 2 } else { 1 }])?;
    let plain = it.mode.round == NEAREST && !it.mode.flush && !it.mode.saturate;
    let action = match (from.bits, to.bits) {
        _ if whole && to.is_real() => Lane(real::round_to_whole),
        _ if !plain => Lane(real::convert),
        (32, 64) if integers && from.is_signed() => rows!(|a: i32| i64::from(a)),
        (32, 64) if integers => rows!(|a: u32| u64::from(a)),
        (64, 32) if integers && to.is_signed() => rows!(|a: i32| i64::from(a)),
        (64, 32) if integers => rows!(|a: u32| u64::from(a)),
        (32, 32) if from.is_signed() && to == Type::F32 => rows!(|a: i32| a as f32),
        _ if (from, to) == (Type::F32, Type::F64) => rows!(|a: f32| f64::from(a)),
        _ if (from, to) == (Type::F64, Type::F32) => rows!(|a: f64| a as f32),
        _ => Lane(real::convert),
    };
    Ok((action, if integers { Move } else { Convert }))
}
