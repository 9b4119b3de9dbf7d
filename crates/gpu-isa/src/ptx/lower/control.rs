//! Branches, calls, barriers and hints.

use super::{Lowered, Result, Statement, unsupported, wrong};
use crate::activity::Operation;
use crate::ptx::Reduction;
use crate::ptx::op::{Action, Call, Origin, Span, Value};
use crate::ptx::read::{Operand, Symbol};
use crate::ptx::types::Type;

pub(super) fn jump(it: &mut Statement) -> Lowered {
    it.flag("uni");
    let name = it.name;
    match name {
        "trap" | "brkpt" => return Ok((Action::Trap, Operation::Control)),
        "ret" if !it.function.is_kernel => return Ok((Action::Return, Operation::Branch)),
        "ret" | "exit" => return Ok((Action::Exit, Operation::Control)),
        "brx" if it.flag("idx") => it.sources(&[Type::U32])?,
        _ => {}
    }
    let Operand::Label(label) = it.operand()? else { return Err("it should name a label".into()) };
    it.label = Some(label);
    Ok((Action::Branch { targets: Vec::new(), join: 0 }, Operation::Branch))
}

/// Takes a list of `.param` variables, if one is next.
fn spans(it: &mut Statement) -> Result<Vec<Span>> {
    if !matches!(it.operands.as_slice(), [Operand::List(_), ..]) {
        return Ok(Vec::new());
    }
    let frame = u64::from(it.function.frame_bytes);
    let span = |item: &Operand| match *item {
        Operand::Symbol(Symbol::Variable { origin: Origin::Frame, offset, size, .. })
            if offset.saturating_add(size.into()) <= frame =>
        {
            Ok(Span { offset: offset as u32, size })
        }
        _ => wrong(item, "a `.param` variable"),
    };
    it.list()?.iter().map(span).collect()
}

pub(super) fn call(it: &mut Statement) -> Lowered {
    it.flag("uni");
    let (returns, target, arguments) = (spans(it)?, it.operand()?, spans(it)?);
    let callee = match target {
        Operand::Symbol(Symbol::Function(index)) if it.functions[index].is_kernel => {
            return Err("a kernel cannot be called".into());
        }
        Operand::Symbol(Symbol::Function(index)) => {
            it.function.callees.insert(index);
            Some(index)
        }
        _ => {
            it.push_source(&target, Type::U64)?;
            it.function.calls_indirectly = true;
            it.operand()?; // The prototype.
            None
        }
    };
    Ok((Action::Call(Call { callee, arguments, returns }), Operation::Branch))
}

/// Its sources are the barrier, the count of threads (zero for all), and a predicate to reduce.
pub(super) fn barrier(it: &mut Statement) -> Lowered {
    it.modifiers.retain(|&word| word != "cta" && word != "aligned");
    if it.flag("warp") && it.flag("sync") {
        it.sources(&[Type::U32])?;
        return Ok((Action::Nothing, Operation::Control));
    }
    let kind = it.choice(&["sync", "arrive", "red"]);
    let reduction = match (kind, it.choice(&["popc", "and", "or"])) {
        (Some("sync" | "arrive"), None) => None,
        (Some("red"), Some("popc")) => Some(Reduction::Count),
        (Some("red"), Some("and")) => Some(Reduction::All),
        (Some("red"), Some(_)) => Some(Reduction::Any),
        _ => return unsupported(),
    };
    if reduction.is_some() {
        it.other_type()?;
        it.results(1)?;
    }
    it.sources(&[Type::U32])?;
    if it.operands.len() > usize::from(reduction.is_some()) {
        it.sources(&[Type::U32])?;
    } else {
        it.sources.push(Value::ZERO);
    }
    if reduction.is_some() {
        it.sources(&[Type::PREDICATE])?;
    }
    Ok((Action::Barrier { waits: kind != Some("arrive"), reduction }, Operation::Barrier))
}

/// Accesses take effect in order, so a fence only takes time.
pub(super) fn hint(it: &mut Statement) -> Lowered {
    it.modifiers.clear();
    it.operands.next();
    Ok((
        Action::Nothing,
        if matches!(it.name, "membar" | "fence") { Operation::Wait } else { Operation::Control },
    ))
}
