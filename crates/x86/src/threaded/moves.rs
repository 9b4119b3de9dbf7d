//! Moves, loads, stores, pushes and pops.

use iced_x86::Mnemonic;

use super::condition::{self, *};
use super::select::{Candidate, Source};
use super::{Node, Runner, current, instance, next, or_fall_back};
use crate::op::Kind;
use crate::registers::{Slot, mask, signed};

/// Where a source is.
const SUM: u8 = 0;
const INDEXED_SUM: u8 = 1;
const HIGH_BYTE: u8 = 2;
const MEMORY: u8 = 3;
const INDEXED_MEMORY: u8 = 4;

#[inline(always)]
fn fetch<const PLACE: u8, const SIZE: u8>(runner: &mut Runner, node: &Node) -> Option<u64> {
    match PLACE {
        SUM => Some(runner.sum(node)),
        INDEXED_SUM => Some(runner.indexed_sum(node)),
        HIGH_BYTE => Some(runner.get(node.base) >> 8),
        MEMORY => runner.load::<SIZE>(node, runner.address::<false>(node)),
        _ => runner.load::<SIZE>(node, runner.address::<true>(node)),
    }
}

/// Fills a whole register with `SIZE` bytes and zeros.
fn zero_extend<const PLACE: u8, const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let value = or_fall_back!(fetch::<PLACE, SIZE>(runner, node), runner, nodes);
    runner.set::<8>(node.register, value & mask(SIZE));
    next(runner, nodes);
}

fn sign_extend<const PLACE: u8, const FROM: u8, const TO: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let value = or_fall_back!(fetch::<PLACE, FROM>(runner, node), runner, nodes);
    runner.set::<TO>(node.register, signed(value, FROM) as u64);
    next(runner, nodes);
}

fn store<const PLACE: u8, const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let address = if PLACE == MEMORY { runner.address::<false>(node) } else { runner.address::<true>(node) };
    or_fall_back!(runner.store::<SIZE>(node, address, runner.stored(node)), runner, nodes);
    next(runner, nodes);
}

/// `register = if condition { base } else { first }`.
fn choose<const CONDITION: u8, const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let holds = holds::<CONDITION>(&runner.cpu.regs.flags);
    let value = std::hint::select_unpredictable(holds, runner.get(node.base), runner.get(node.first));
    runner.set::<SIZE>(node.register, value);
    next(runner, nodes);
}

/// `value` is 1 for the opposite condition.
fn set_if<const CONDITION: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    runner.set::<1>(node.register, u64::from(holds::<CONDITION>(&runner.cpu.regs.flags)) ^ node.value);
    next(runner, nodes);
}

#[inline(always)]
pub(super) fn try_push<const SIZE: u8>(runner: &mut Runner, node: &Node, value: u64) -> Option<()> {
    let top = runner.get(Slot::Rsp).wrapping_sub(SIZE.into()) & mask(SIZE);
    runner.store::<SIZE>(node, top, value)?;
    runner.set::<SIZE>(Slot::Rsp, top);
    Some(())
}

fn push<const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    or_fall_back!(try_push::<SIZE>(runner, node, runner.sum(node)), runner, nodes);
    next(runner, nodes);
}

/// Pops from the stack at `base`, which is RBP for `leave`.
fn pop<const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let top = runner.get(node.base) & mask(SIZE);
    let value = or_fall_back!(runner.load::<SIZE>(node, top), runner, nodes);
    runner.set::<SIZE>(Slot::Rsp, top.wrapping_add(SIZE.into()));
    runner.set::<SIZE>(node.register, value);
    next(runner, nodes);
}

pub(super) fn select(candidate: &Candidate) -> Option<Node> {
    let op = candidate.op;
    match candidate.instruction.mnemonic() {
        Mnemonic::Mov if op.is_memory(0) => select_store(candidate),
        Mnemonic::Mov | Mnemonic::Movzx => select_copy(candidate, false),
        Mnemonic::Movsx | Mnemonic::Movsxd => select_copy(candidate, true),
        Mnemonic::Cdqe => Some(Node {
            run: sign_extend::<SUM, 4, 8>,
            register: Slot::Rax,
            base: Slot::Rax,
            ..candidate.node
        }),
        Mnemonic::Lea if op.address.size >= op.size(0) && op.address.segment == Slot::Zero => {
            let node = candidate.with_address_terms();
            let place = if node.index == Slot::Zero { SUM } else { INDEXED_SUM };
            let run = instance!(place => PLACE in [SUM, INDEXED_SUM], {
                instance!(op.size(0) => SIZE in [4, 8], zero_extend::<PLACE, SIZE>)
            });
            Some(Node { run, register: candidate.register(0)?, ..node })
        }
        Mnemonic::Push | Mnemonic::Pop | Mnemonic::Leave => select_stack(candidate),
        _ => select_conditional(candidate),
    }
}

fn memory_place(node: &Node) -> u8 {
    if node.index == Slot::Zero { MEMORY } else { INDEXED_MEMORY }
}

fn select_store(candidate: &Candidate) -> Option<Node> {
    let node = candidate.storing(candidate.source(1)?)?;
    let run = instance!(memory_place(&node) => PLACE in [MEMORY, INDEXED_MEMORY], {
        instance!(candidate.op.size(0) => SIZE in [1, 2, 4, 8], store::<PLACE, SIZE>)
    });
    Some(Node { run, ..node })
}

fn select_copy(candidate: &Candidate, is_signed: bool) -> Option<Node> {
    let (op, register) = (candidate.op, candidate.register(0)?);
    let (from, to) = (op.size(1).min(op.size(0)), op.size(0));
    if op.operands[1].kind == Kind::HighByte && to == 4 && !is_signed {
        let base = Slot::of_number(op.register(1));
        return Some(Node { run: zero_extend::<HIGH_BYTE, 1>, register, base, ..candidate.node });
    }
    let source = candidate.source(1)?;
    let node = candidate.reading(source)?;
    let place = if source == Source::Memory { memory_place(&node) } else { SUM };
    let run = instance!(place => PLACE in [SUM, MEMORY, INDEXED_MEMORY], match (from, to) {
        (1, 1) => sign_extend::<PLACE, 1, 1>,
        (2, 2) => sign_extend::<PLACE, 2, 2>,
        (_, 2) => return None,
        _ if !is_signed || from == to => instance!(from => SIZE in [1, 2, 4, 8], zero_extend::<PLACE, SIZE>),
        (_, 4) => instance!(from => FROM in [1, 2], sign_extend::<PLACE, FROM, 4>),
        _ => instance!(from => FROM in [1, 2, 4], sign_extend::<PLACE, FROM, 8>),
    });
    Some(Node { run, register, ..node })
}

fn select_stack(candidate: &Candidate) -> Option<Node> {
    let size = (candidate.op.extra == u32::from(candidate.word)).then_some(candidate.word)?;
    let (register, base) = match candidate.instruction.mnemonic() {
        Mnemonic::Push => {
            let source = candidate.source(0).filter(|&source| source != Source::Memory)?;
            return Some(Node {
                run: instance!(size => SIZE in [4, 8], push::<SIZE>),
                ..candidate.reading(source)?
            });
        }
        Mnemonic::Pop => (candidate.register(0)?, Slot::Rsp),
        _ => (Slot::Rbp, Slot::Rbp),
    };
    Some(Node { run: instance!(size => SIZE in [4, 8], pop::<SIZE>), register, base, ..candidate.node })
}

/// `cmovcc` and `setcc` on registers.
fn select_conditional(candidate: &Candidate) -> Option<Node> {
    let (condition, is_opposite) = condition::of(candidate.instruction.condition_code())?;
    let register = candidate.register(0)?;
    let (mut first, mut base) = (register, register);
    if candidate.instruction.op_count() == 2 {
        *(if is_opposite { &mut first } else { &mut base }) = candidate.register(1)?;
    }
    let run = instance!(condition => CONDITION in [EQUAL, BELOW, BELOW_OR_EQUAL, LESS, LESS_OR_EQUAL, SIGN], {
        match candidate.op.size(0) {
            1 => set_if::<CONDITION>,
            size => instance!(size => SIZE in [4, 8], choose::<CONDITION, SIZE>),
        }
    });
    Some(Node { run, register, first, base, value: is_opposite.into(), ..candidate.node })
}
