//! Copies, addresses, loads, stores and atomics.

use super::{Lowered, Result, Statement, unsupported, wrong};
use crate::activity::Operation::{self, *};
use crate::atomic::Atomic;
use crate::ptx::integer;
use crate::ptx::op::{Action, Origin, Place, StateSpace, Value, WINDOW_BYTES, rows};
use crate::ptx::read::{Operand, Symbol};
use crate::ptx::types::{Kind, Type};

const SPACES: &[&str] =
    &["global", "const", "shared", "shared::cta", "local", "param", "param::entry", "param::func"];
/// What orders an access among others, or bypasses the L1.
const COHERENT: &[&str] = &["volatile", "relaxed", "acquire", "release", "acq_rel", "cg", "cv"];
const HINTS: &[&str] = &["weak", "nc", "ca", "cs", "lu", "wb", "wt", "cta", "cluster", "gpu", "sys"];

pub(super) fn copy(it: &mut Statement) -> Lowered {
    let ty = it.ty()?;
    copy_as(it, ty)
}

pub(super) fn copy_as(it: &mut Statement, ty: Type) -> Lowered {
    let (results, sources) = (it.results(4)?, it.list()?);
    let parts = results.max(sources.len()) as u32;
    if parts > 1 {
        if !matches!((results, sources.len()), (1, 2 | 4) | (2 | 4, 1)) || ty.bits < 8 * parts {
            return Err("it packs or unpacks two or four parts".into());
        }
        it.mode.source = Type::new(Kind::Bits, ty.bits / parts);
        sources.iter().try_for_each(|source| it.push_source(source, ty))?;
        return Ok((if results > 1 { Action::Unpack } else { Action::Lane(integer::pack) }, Move));
    }
    let action = match sources.first().ok_or("it lacks a source")? {
        &Operand::Symbol(Symbol::Special(special)) => Action::Special(special),
        source @ Operand::Symbol(Symbol::Variable { .. }) => Action::AddressOf(locate(it, source, 0)?),
        source => {
            it.push_source(source, ty)?;
            if ty.bits == 64 { rows!(|a: u64| a) } else { rows!(|a: u32| a) }
        }
    };
    Ok((action, Move))
}

/// Makes a base the next source. The place's space is that of the variable that it names, if any.
fn locate(it: &mut Statement, base: &Operand, offset: u64) -> Result<Place> {
    if let &Operand::Symbol(Symbol::Variable { space, origin, offset: start, .. }) = base {
        it.sources.push(Value::ZERO);
        return Ok(Place { space, origin, offset: start.wrapping_add(offset), coherent: false });
    }
    it.push_source(base, Type::U64)?;
    Ok(Place { space: StateSpace::Generic, origin: Origin::Zero, offset, coherent: false })
}

fn space(it: &Statement, name: &str) -> StateSpace {
    match name {
        "global" | "const" => StateSpace::Global,
        "shared" | "shared::cta" => StateSpace::Shared,
        "local" => StateSpace::Local,
        _ if it.function.is_kernel => StateSpace::Global,
        _ => StateSpace::Local,
    }
}

/// Takes an address and the modifiers that go with it. Also tells the kind of work: `in_global` or `in_shared`.
pub(super) fn place(
    it: &mut Statement,
    [in_global, in_shared]: [Operation; 2],
) -> Result<(Place, Operation)> {
    let operand = it.operand()?;
    let Operand::Address(base, offset) = &operand else { return wrong(&operand, "an address") };
    let mut place = locate(it, base, *offset)?;
    let name = it.choice(SPACES);
    if place.space == StateSpace::Generic {
        place.space = name.map_or(StateSpace::Generic, |name| space(it, name));
    }
    while it.choice(COHERENT).is_some() {
        place.coherent = true;
    }
    it.modifiers
        .retain(|word| !(HINTS.contains(word) || word.starts_with("L1::") || word.starts_with("L2::")));
    let operation = match name {
        // The hardware has parameters in registers and as operands.
        Some(name) if name.starts_with("param") => Move,
        Some("const") => ScalarLoad,
        _ if place.space == StateSpace::Shared => in_shared,
        _ => in_global,
    };
    Ok((place, operation))
}

fn width(it: &mut Statement) -> usize {
    match it.choice(&["v2", "v4"]) {
        Some("v2") => 2,
        Some(_) => 4,
        None => 1,
    }
}

pub(super) fn load(it: &mut Statement) -> Lowered {
    it.ty()?;
    let width = width(it);
    if it.results(width)? != width {
        return Err(format!("it should have {width} results"));
    }
    let (place, operation) = place(it, [GlobalLoad, LocalLoad])?;
    Ok((Action::Load(place), operation))
}

pub(super) fn store(it: &mut Statement) -> Lowered {
    let (ty, width) = (it.ty()?, width(it));
    let (place, operation) = place(it, [GlobalStore, LocalStore])?;
    if operation == ScalarLoad || place.origin == Origin::Parameters {
        return Err("constants cannot be written".into());
    }
    it.source_list(width, ty)?;
    Ok((Action::Store(place), operation))
}

pub(super) fn atomic(it: &mut Statement) -> Lowered {
    let ty = it.ty()?;
    it.flag("noftz");
    let name = it.choice(&["add", "inc", "dec", "min", "max", "and", "or", "xor", "exch", "cas"]);
    let atomic = match (name.unwrap_or(""), ty.is_signed()) {
        ("add", _) if ty.is_real() => None,
        _ if ty.is_real() => return unsupported(),
        ("add", _) => Some(Atomic::Add),
        ("inc", _) => Some(Atomic::Increment),
        ("dec", _) => Some(Atomic::Decrement),
        ("min", true) => Some(Atomic::SignedMin),
        ("min", false) => Some(Atomic::UnsignedMin),
        ("max", true) => Some(Atomic::SignedMax),
        ("max", false) => Some(Atomic::UnsignedMax),
        ("and", _) => Some(Atomic::And),
        ("or", _) => Some(Atomic::Or),
        ("xor", _) => Some(Atomic::Xor),
        ("exch", _) => Some(Atomic::Swap),
        ("cas", _) => Some(Atomic::CompareSwap),
        _ => return unsupported(),
    };
    if it.name == "atom" {
        it.results(1)?;
    }
    let (place, operation) = place(it, [GlobalAtomic, LocalAtomic])?;
    it.sources(&[ty; 2][..if name == Some("cas") { 2 } else { 1 }])?;
    Ok((Action::Atomic(place, atomic), operation))
}

fn named_space(it: &mut Statement) -> Result<StateSpace> {
    let name = it.choice(SPACES).ok_or("it lacks a state space")?;
    Ok(space(it, name))
}

pub(super) fn convert_address(it: &mut Statement) -> Lowered {
    it.ty()?;
    let (space, inwards) = (named_space(it)?, it.flag("to"));
    it.results(1)?;
    let base = it.operand()?;
    let offset = if inwards { space.window().wrapping_neg() } else { space.window() };
    Ok((Action::AddressOf(locate(it, &base, offset)?), Move))
}

pub(super) fn test_space(it: &mut Statement) -> Lowered {
    let start = named_space(it)?.window();
    it.shape(&[Type::U64])?;
    let size = if start == 0 { StateSpace::Shared.window() } else { WINDOW_BYTES };
    it.sources.extend([it.constants.value(start), it.constants.value(size)]);
    Ok((rows!(|address: u64, start: u64, size: u64| address.wrapping_sub(start) < size), IntegerAdd))
}
