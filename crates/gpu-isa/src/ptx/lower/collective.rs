//! Instructions in which a warp's lanes work together. A collective's last source is the mask of its members.

use super::{Lowered, Result, Statement, memory, unsupported};
use crate::activity::Operation::{GlobalLoad, GlobalStore, LocalLoad, LocalStore, Logic, Shuffle, Tensor};
use crate::activity::Rate;
use crate::ptx::execute::{DEPTH, FACTOR_REGISTERS, accumulator_registers};
use crate::ptx::op::{Action, Collective, Tile};
use crate::ptx::types::Type;

fn members(it: &mut Statement) -> Result<()> {
    if it.flag("sync") {
        return it.sources(&[Type::U32]);
    }
    it.sources.push(it.constants.value(u32::MAX.into()));
    Ok(())
}

/// The first lane of `lane`'s segment, and the bound on the lanes that it may read.
fn segment(lane: i32, control: i32) -> (i32, i32) {
    let mask = control >> 8 & 31;
    (lane & mask, lane & mask | control & 31 & !mask)
}

pub(super) fn shuffle(it: &mut Statement) -> Lowered {
    let ty = it.ty()?;
    let pick: fn(i32, i32, i32) -> (i32, bool) = match it.choice(&["up", "down", "bfly", "idx"]) {
        Some("up") => |lane, b, control| (lane - b, lane - b >= segment(lane, control).1),
        Some("down") => |lane, b, control| (lane + b, lane + b <= segment(lane, control).1),
        Some("bfly") => |lane, b, control| (lane ^ b, lane ^ b <= segment(lane, control).1),
        Some(_) => |lane, b, control| {
            let (first, bound) = segment(lane, control);
            let source = first | b & !(control >> 8);
            (source, source <= bound)
        },
        None => return unsupported(),
    };
    it.results(2)?;
    it.sources(&[ty, Type::U32, Type::U32])?;
    members(it)?;
    Ok((Action::Collective(Collective::Shuffle(pick)), Shuffle))
}

pub(super) fn poll(it: &mut Statement) -> Lowered {
    let ty = it.ty()?;
    let how = it.choice(&["all", "any", "uni", "ballot", "add", "min", "max", "and", "or", "xor"]);
    let collective = match (it.name, how.unwrap_or("")) {
        ("activemask", "") => Collective::ActiveMask,
        ("vote", "all") => Collective::Vote(|yes, voters| (yes == voters).into()),
        ("vote", "any") => Collective::Vote(|yes, _| (yes != 0).into()),
        ("vote", "uni") => Collective::Vote(|yes, voters| (yes == 0 || yes == voters).into()),
        ("vote", "ballot") => Collective::Vote(|yes, _| yes),
        ("match", "any") => Collective::MatchAny,
        ("match", "all") => Collective::MatchAll,
        ("redux", "add") => Collective::Reduce(|a, b| a + b),
        ("redux", "min") => Collective::Reduce(i128::min),
        ("redux", "max") => Collective::Reduce(i128::max),
        ("redux", "and") => Collective::Reduce(|a, b| a & b),
        ("redux", "or") => Collective::Reduce(|a, b| a | b),
        ("redux", "xor") => Collective::Reduce(|a, b| a ^ b),
        _ => return unsupported(),
    };
    it.results(2)?;
    match it.name {
        "activemask" => {}
        "vote" => {
            it.mode.source = Type::U32;
            it.sources(&[Type::PREDICATE])?;
        }
        _ => it.sources(&[ty])?,
    }
    members(it)?;
    Ok((Action::Collective(collective), if matches!(it.name, "match" | "redux") { Shuffle } else { Logic }))
}

fn fragment_results(it: &mut Statement, count: usize) -> Result<()> {
    if it.results(count)? == count {
        Ok(())
    } else {
        Err(format!("a fragment should have {count} registers"))
    }
}

pub(super) fn matrix(it: &mut Statement) -> Lowered {
    it.modifiers.retain(|word| !["sync", "aligned", "satfinite"].contains(word));
    let (rows, columns) = match it.choice(&["m16n16k16", "m32n8k16", "m8n32k16"]) {
        Some("m16n16k16") => (16, 16),
        Some("m32n8k16") => (32, 8),
        Some(_) => (8, 32),
        None => return unsupported(),
    };
    let (ty, row_major) = (it.ty()?, it.choice(&["row", "col"]) == Some("row"));
    if ty != Type::F16 && ty != Type::F32 {
        return unsupported();
    }
    if it.flag("mma") {
        it.choice(&["row", "col"]);
        it.mode.result = Some(it.other_type()?)
            .filter(|ty| [Type::F16, Type::F32].contains(ty))
            .map_or_else(unsupported, Ok)?;
        fragment_results(it, accumulator_registers(it.mode.result))?;
        it.source_list(FACTOR_REGISTERS, Type::U32)?;
        it.source_list(FACTOR_REGISTERS, Type::U32)?;
        it.source_list(accumulator_registers(ty), ty)?;
        it.rate = Rate::SlowDouble;
        return Ok((Action::MultiplyTiles { rows, columns }, Tensor));
    }
    let (rows, columns, registers) = match it.choice(&["a", "b", "c", "d"]) {
        Some("a") if ty == Type::F16 => (rows, DEPTH, FACTOR_REGISTERS),
        Some("b") if ty == Type::F16 => (DEPTH, columns, FACTOR_REGISTERS),
        Some("c" | "d") => (rows, columns, accumulator_registers(ty)),
        _ => return unsupported(),
    };
    let tile = Tile { rows, columns, row_major };
    let lowered = if it.flag("load") {
        fragment_results(it, registers)?;
        memory::place(it, [GlobalLoad, LocalLoad])
            .map(|(place, operation)| (Action::LoadTile(place, tile), operation))?
    } else {
        it.flag("store");
        let (place, operation) = memory::place(it, [GlobalStore, LocalStore])?;
        it.source_list(registers, ty)?;
        (Action::StoreTile(place, tile), operation)
    };
    // The last source is the stride.
    match it.operands.len() {
        0 => it.sources.push(it.constants.value(if row_major { columns } else { rows } as u64)),
        _ => it.sources(&[Type::U32])?,
    }
    Ok(lowered)
}
