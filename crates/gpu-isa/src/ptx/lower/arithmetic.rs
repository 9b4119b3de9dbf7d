//! Integer arithmetic and logic. Common forms have a loop of their own, and the rest share one for each operation.

use super::{Lowered, Statement, unsupported};
use crate::activity::Operation::{IntegerAdd, IntegerDivide, Logic, Multiply24, Multiply32};
use crate::activity::Rate;
use crate::ptx::integer::{self, binary, joined, multiply_add, multiply_add_24, multiply_with_carry};
use crate::ptx::op::Action::Lane;
use crate::ptx::op::{Value, rows};
use crate::ptx::types::Type;

pub(super) fn integer(it: &mut Statement, ty: Type) -> Lowered {
    if ty.bits == 64 {
        it.rate = Rate::Double;
    }
    match it.name {
        "addc" | "subc" | "madc" => with_carry(it, ty),
        "add" | "sub" | "mad" if it.modifiers.contains(&"cc") => with_carry(it, ty),
        "add" | "sub" | "min" | "max" | "abs" | "neg" | "sad" => additive(it, ty),
        "mul" | "mad" | "mul24" | "mad24" => multiply(it, ty),
        "div" | "rem" => divide(it, ty),
        "and" | "or" | "xor" | "not" | "cnot" | "shl" | "shr" => logic(it, ty),
        "dp4a" => {
            it.mode.result = it.other_type()?;
            it.shape(&[ty; 3])?;
            Ok((Lane(integer::dot_bytes), Multiply32))
        }
        _ => bit_fields(it, ty),
    }
}

fn additive(it: &mut Statement, ty: Type) -> Lowered {
    it.mode.saturate = it.flag("sat");
    let (count, action) = match (it.name, ty.bits, ty.is_signed()) {
        ("add", ..) if it.mode.saturate => (2, Lane(|mode, sources| binary(mode, sources, |a, b| a + b))),
        ("sub", ..) if it.mode.saturate => (2, Lane(|mode, sources| binary(mode, sources, |a, b| a - b))),
        ("add", 64, _) => (2, rows!(|a: u64, b: u64| a.wrapping_add(b))),
        ("add", ..) => (2, rows!(|a: u32, b: u32| a.wrapping_add(b))),
        ("sub", 64, _) => (2, rows!(|a: u64, b: u64| a.wrapping_sub(b))),
        ("sub", ..) => (2, rows!(|a: u32, b: u32| a.wrapping_sub(b))),
        ("min", 32, true) => (2, rows!(|a: i32, b: i32| a.min(b))),
        ("min", ..) => (2, Lane(|mode, sources| binary(mode, sources, i128::min))),
        ("max", 32, true) => (2, rows!(|a: i32, b: i32| a.max(b))),
        ("max", ..) => (2, Lane(|mode, sources| binary(mode, sources, i128::max))),
        ("abs", ..) => (1, Lane(|mode, sources| binary(mode, sources, |a, _| a.abs()))),
        ("neg", ..) => (1, rows!(|a: u64| a.wrapping_neg())),
        _ => (3, Lane(|mode, sources| binary(mode, sources, |a, b| (a - b).abs() + i128::from(sources[2])))),
    };
    it.shape(&[ty; 3][..count])?;
    Ok((action, IntegerAdd))
}

/// A multiplication is a multiply-add whose missing source reads as zero.
fn multiply(it: &mut Statement, ty: Type) -> Lowered {
    let part = it.choice(&["lo", "hi", "wide"]).ok_or("it needs `.lo`, `.hi` or `.wide`")?;
    it.mode.saturate = it.flag("sat");
    if part == "wide" {
        it.mode.result.bits = (2 * ty.bits).min(64);
    }
    it.shape(&[ty, ty, it.mode.result][..if it.name.starts_with("mad") { 3 } else { 2 }])?;
    if it.name.ends_with("24") {
        let action = match part {
            "lo" => Lane(|mode, sources| multiply_add_24(mode, sources, 0)),
            _ => Lane(|mode, sources| multiply_add_24(mode, sources, 16)),
        };
        return Ok((action, Multiply24));
    }
    if ty.bits == 64 {
        it.rate = Rate::Quarter;
    }
    let action = match (part, ty.bits, ty.is_signed()) {
        ("lo", 64, _) => rows!(|a: u64, b: u64, c: u64| a.wrapping_mul(b).wrapping_add(c)),
        ("lo", ..) => rows!(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c)),
        ("wide", 32, true) => rows!(|a: i32, b: i32, c: i64| (i64::from(a) * i64::from(b)).wrapping_add(c)),
        ("wide", 32, false) => rows!(|a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).wrapping_add(c)),
        ("wide", ..) => Lane(|mode, sources| multiply_add(mode, sources, 0)),
        _ => Lane(|mode, sources| multiply_add(mode, sources, mode.source.bits)),
    };
    Ok((action, Multiply32))
}

/// PTX leaves division by zero to the machine. Here it gives all ones, and leaves the whole dividend.
fn divide(it: &mut Statement, ty: Type) -> Lowered {
    it.shape(&[ty, ty])?;
    let action = match it.name {
        "div" => Lane(|mode, sources| binary(mode, sources, |a, b| a.checked_div(b).unwrap_or(-1))),
        _ => Lane(|mode, sources| binary(mode, sources, |a, b| a.checked_rem(b).unwrap_or(a))),
    };
    Ok((action, IntegerDivide))
}

fn with_carry(it: &mut Statement, ty: Type) -> Lowered {
    let (count, action, operation) = match (&it.name[..3], it.choice(&["lo", "hi"])) {
        ("add", None) => (2, Lane(integer::add_with_carry), IntegerAdd),
        ("sub", None) => (2, Lane(integer::subtract_with_borrow), IntegerAdd),
        ("mad", Some("lo")) => (3, Lane(|mode, sources| multiply_with_carry(mode, sources, 0)), Multiply32),
        ("mad", Some(_)) => {
            (3, Lane(|mode, sources| multiply_with_carry(mode, sources, mode.source.bits)), Multiply32)
        }
        _ => return unsupported(),
    };
    it.shape(&[ty; 3][..count])?;
    it.sources.push(if it.name.ends_with('c') { it.carry } else { Value::ZERO });
    if it.flag("cc") {
        it.results.push(it.carry);
    }
    Ok((action, operation))
}

fn logic(it: &mut Statement, ty: Type) -> Lowered {
    let (count, action) = match (it.name, ty.bits, ty.is_signed()) {
        ("and", 64, _) => (2, rows!(|a: u64, b: u64| a & b)),
        ("and", ..) => (2, rows!(|a: u32, b: u32| a & b)),
        ("or", 64, _) => (2, rows!(|a: u64, b: u64| a | b)),
        ("or", ..) => (2, rows!(|a: u32, b: u32| a | b)),
        ("xor", 64, _) => (2, rows!(|a: u64, b: u64| a ^ b)),
        ("xor", ..) => (2, rows!(|a: u32, b: u32| a ^ b)),
        ("not", 1, _) => (1, rows!(|a: bool| !a)),
        ("not", ..) => (1, rows!(|a: u64| !a)),
        ("cnot", ..) => (1, Lane(|mode, sources| binary(mode, sources, |a, _| (a == 0).into()))),
        ("shl", 64, _) => (2, rows!(|a: u64, count: u32| a.unbounded_shl(count))),
        ("shl", ..) => (2, rows!(|a: u32, count: u32| a.unbounded_shl(count))),
        ("shr", 32, false) => (2, rows!(|a: u32, count: u32| a.unbounded_shr(count))),
        ("shr", 32, true) => (2, rows!(|a: i32, count: u32| a.unbounded_shr(count))),
        ("shr", 64, false) => (2, rows!(|a: u64, count: u32| a.unbounded_shr(count))),
        ("shr", 64, true) => (2, rows!(|a: i64, count: u32| a.unbounded_shr(count))),
        _ => (2, Lane(|mode, sources| binary(mode, sources, |a, _| a.unbounded_shr(sources[1] as u32)))),
    };
    it.shape(&[ty; 2][..count])?;
    Ok((action, Logic))
}

fn bit_fields(it: &mut Statement, ty: Type) -> Lowered {
    let name = it.name;
    let (count, action) = match name {
        "popc" => (1, Lane(|mode, sources| binary(mode, sources, |a, _| a.count_ones().into()))),
        "clz" => (1, Lane(integer::leading_zeros)),
        "brev" => (1, Lane(|mode, [a, ..]| (a.reverse_bits() >> (64 - mode.source.bits)).into())),
        "bfind" if it.flag("shiftamt") => (
            1,
            Lane(|mode, [a, ..]| {
                integer::highest_bit(mode, a).map_or(u32::MAX, |bit| mode.source.bits - 1 - bit).into()
            }),
        ),
        "bfind" => (1, Lane(|mode, [a, ..]| integer::highest_bit(mode, a).unwrap_or(u32::MAX).into())),
        "bfe" => (3, Lane(integer::extract_field)),
        "bfi" => (4, Lane(integer::insert_field)),
        "prmt" => (3, Lane(integer::permute)),
        "lop3" => (4, Lane(integer::lookup)),
        "shf" => match (it.choice(&["l", "r"]), it.choice(&["wrap", "clamp"])) {
            (Some("l"), Some("wrap")) => {
                (3, rows!(|a: u64, b: u64, count: u32| joined(a, b) << (count % 32) >> 32))
            }
            (Some("l"), Some(_)) => {
                (3, rows!(|a: u64, b: u64, count: u32| joined(a, b) << count.min(32) >> 32))
            }
            (Some(_), Some("wrap")) => (3, rows!(|a: u64, b: u64, count: u32| joined(a, b) >> (count % 32))),
            (Some(_), Some(_)) => (3, rows!(|a: u64, b: u64, count: u32| joined(a, b) >> count.min(32))),
            _ => return unsupported(),
        },
        _ => return unsupported(),
    };
    it.shape(&[ty; 4][..count])?;
    Ok((action, Logic))
}
