//! Comparisons and selections.

use super::{Lowered, Statement};
use crate::activity::Operation::{DoubleAdd, FloatAdd, IntegerAdd, Move};
use crate::ptx::op::Action::{self, Lane};
use crate::ptx::op::{Condition, rows};
use crate::ptx::real;
use crate::ptx::types::{Kind, Type};

const LESS: u8 = Condition::LESS;
const EQUAL: u8 = Condition::EQUAL;
const GREATER: u8 = Condition::GREATER;

fn condition(name: &str) -> Option<u8> {
    Some(match name {
        "eq" => EQUAL,
        "ne" => LESS | GREATER,
        "lt" | "lo" => LESS,
        "le" | "ls" => LESS | EQUAL,
        "gt" | "hi" => GREATER,
        "ge" | "hs" => GREATER | EQUAL,
        "num" => LESS | EQUAL | GREATER,
        "nan" => Condition::UNORDERED,
        "equ" | "neu" | "ltu" | "leu" | "gtu" | "geu" => condition(&name[..2])? | Condition::UNORDERED,
        _ => return None,
    })
}

fn common(name: &str, ty: Type) -> Option<Action> {
    macro_rules! ordered {
        ($word:ty) => {
            match name {
                "lt" => rows!(|a: $word, b: $word| a < b),
                "le" => rows!(|a: $word, b: $word| a <= b),
                "gt" => rows!(|a: $word, b: $word| a > b),
                "ge" => rows!(|a: $word, b: $word| a >= b),
                "eq" => rows!(|a: $word, b: $word| a == b),
                "ne" if !ty.is_real() => rows!(|a: $word, b: $word| a != b),
                "neu" => rows!(|a: $word, b: $word| a != b),
                _ => return None,
            }
        };
    }
    Some(match (ty.kind, ty.bits) {
        (Kind::Signed, 32) => ordered!(i32),
        (Kind::Unsigned | Kind::Bits, 32) => ordered!(u32),
        (Kind::Signed, 64) => ordered!(i64),
        (Kind::Unsigned | Kind::Bits, 64) => ordered!(u64),
        (Kind::Float, 32) => ordered!(f32),
        _ => return None,
    })
}

pub(super) fn compare(it: &mut Statement) -> Lowered {
    let ty = it.ty()?;
    let found = it.modifiers.iter().find_map(|&name| Some((name, condition(name)?)));
    let (name, outcomes) = found.ok_or("it lacks a comparison")?;
    it.flag(name);
    (it.mode.condition, it.mode.flush) = (Condition(outcomes), it.flag("ftz"));
    let results = it.results(if it.name == "set" { 1 } else { 2 })?;
    it.sources(&[ty, ty])?;
    if let Some(join) = it.choice(&["and", "or", "xor"]) {
        it.sources(&[Type::PREDICATE])?;
        it.mode.join = match join {
            "and" => |a, b| a & b,
            "or" => |a, b| a | b,
            _ => |a, b| a ^ b,
        };
    }
    let action = if it.name == "set" {
        it.mode.result = it.other_type()?;
        Lane(real::compare_to_number)
    } else {
        let plain = results == 1 && it.sources.len() == 2 && !it.mode.flush;
        common(name, ty).filter(|_| plain).unwrap_or(Lane(real::compare))
    };
    let operation = match (ty.is_real(), ty.bits) {
        (false, _) => IntegerAdd,
        (true, 64) => DoubleAdd,
        (true, _) => FloatAdd,
    };
    Ok((action, operation))
}

pub(super) fn select(it: &mut Statement) -> Lowered {
    let ty = it.ty()?;
    if it.name == "selp" {
        it.shape(&[ty, ty, Type::U32])?;
        let action = match ty.bits {
            64 => rows!(|a: u64, b: u64, first: bool| if first { a } else { b }),
            _ => rows!(|a: u32, b: u32, first: bool| if first { a } else { b }),
        };
        return Ok((action, Move));
    }
    let chosen = it.other_type()?;
    (it.mode.condition, it.mode.flush) = (Condition(GREATER | EQUAL), it.flag("ftz"));
    it.shape(&[chosen, chosen, ty])?;
    Ok((
        Lane(|mode, [a, b, c, _]| if real::compare(mode, [c, 0, 0, 0]) & 1 == 1 { a } else { b }.into()),
        Move,
    ))
}
