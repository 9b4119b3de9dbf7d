//! The ends of blocks.
//!
//! An *exit* is a node that holds a fixed target. It goes back to the run loop the first time, which links it
//! to the target's block. Other targets are looked up among the recent blocks.

use iced_x86::{Code, FlowControl};

use super::condition::{self, *};
use super::moves::try_push;
use super::select::{Candidate, Source};
use super::{Exit, Handler, Node, Runner, current, general, instance, or_fall_back};
use crate::registers::{Slot, mask};
use crate::trap::is_canonical;

#[inline(always)]
fn follow(runner: &mut Runner, exit: &Node) {
    runner.enter(exit.link, |runner| {
        runner.cpu.regs.rip = exit.value;
        runner.exit = Exit::Unlinked(exit.immediate as u32);
    });
}

/// Branches on the host too: its predictor does better with that than with one more target of a jump.
#[inline(always)]
pub(super) fn branch(runner: &mut Runner, holds: bool, if_true: &Node, if_false: &Node) {
    if holds { follow(runner, if_true) } else { follow(runner, if_false) }
}

#[inline(always)]
fn look_up(runner: &mut Runner, target: u64) {
    runner.cpu.regs.rip = target;
    if let Some(entry) = runner.recent.get(target) {
        runner.enter(entry.first_node, |_| {});
    }
}

fn jump(runner: &mut Runner, nodes: &[Node]) {
    if let [exit, ..] = nodes {
        follow(runner, exit);
    }
}

/// Follows an op that has set `rip`.
fn jump_to_rip(runner: &mut Runner, _: &[Node]) {
    look_up(runner, runner.cpu.regs.rip);
}

fn jump_if<const CONDITION: u8>(runner: &mut Runner, nodes: &[Node]) {
    if let [if_true, if_false, ..] = nodes {
        branch(runner, holds::<CONDITION>(&runner.cpu.regs.flags), if_true, if_false);
    }
}

fn call<const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let [node, exit, ..] = nodes else { return };
    or_fall_back!(try_push::<SIZE>(runner, node, node.value), runner, nodes);
    follow(runner, exit);
}

/// The node after holds the return address.
fn indirect<const SIZE: u8, const IN_MEMORY: bool, const CALLS: bool>(runner: &mut Runner, nodes: &[Node]) {
    let [node, after, ..] = nodes else { return };
    let address = runner.address::<true>(node);
    let target =
        if IN_MEMORY { runner.read::<SIZE>(address) } else { Some(runner.get(node.base) & mask(SIZE)) };
    let target = or_fall_back!(target.filter(|&target| is_canonical(target)), runner, nodes);
    let top = runner.get(Slot::Rsp).wrapping_sub(SIZE.into()) & mask(SIZE);
    if CALLS {
        or_fall_back!(runner.write::<SIZE>(top, after.value), runner, nodes);
        runner.set::<SIZE>(Slot::Rsp, top);
    }
    if IN_MEMORY {
        runner.record(node, address, SIZE, false);
    }
    if CALLS {
        runner.record(node, top, SIZE, true);
    }
    look_up(runner, target);
}

fn ret<const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let top = runner.get(Slot::Rsp) & mask(SIZE);
    let target =
        or_fall_back!(runner.read::<SIZE>(top).filter(|&target| is_canonical(target)), runner, nodes);
    runner.set::<SIZE>(Slot::Rsp, top.wrapping_add(SIZE.into()));
    runner.record(node, top, SIZE, false);
    look_up(runner, target);
}

/// Adds an exit to `target`.
pub(super) fn add_exit(target: u64, nodes: &mut Vec<Node>) {
    add_exit_with(jump, target, nodes);
}

fn add_exit_with(run: Handler, target: u64, nodes: &mut Vec<Node>) {
    nodes.push(Node { run, value: target, immediate: nodes.len() as i32, ..Node::NOWHERE });
}

/// The condition of a branch that becomes two exits, and whether they are swapped.
pub(super) fn condition_of(candidate: &Candidate) -> Option<(u8, bool)> {
    let is_plain = candidate.instruction.is_jcc_short_or_near() && is_canonical(candidate.op.immediate);
    condition::of(candidate.instruction.condition_code()).filter(|_| is_plain)
}

/// Adds the nodes of a block's last instruction, which transfers control.
pub(super) fn add(candidate: &Candidate, nodes: &mut Vec<Node>) {
    if add_direct(candidate, nodes).is_none() {
        nodes.push(select_indirect(candidate).unwrap_or(Node { run: general, ..candidate.node }));
        nodes.push(Node { run: jump_to_rip, value: candidate.op.next, ..Node::NOWHERE });
    }
}

fn add_direct(candidate: &Candidate, nodes: &mut Vec<Node>) -> Option<()> {
    let (instruction, op) = (candidate.instruction, candidate.op);
    let target = Some(op.immediate).filter(|&target| is_canonical(target))?;
    if let Some((condition, is_opposite)) = condition_of(candidate) {
        let (if_true, if_false) = if is_opposite { (op.next, target) } else { (target, op.next) };
        let run = instance!(
            condition => CONDITION in [EQUAL, BELOW, BELOW_OR_EQUAL, LESS, LESS_OR_EQUAL, SIGN, OVERFLOW, PARITY],
            jump_if::<CONDITION>
        );
        add_exit_with(run, if_true, nodes);
        add_exit(if_false, nodes);
    } else if instruction.is_call_near() && op.extra == u32::from(candidate.word) {
        let run = instance!(candidate.word => SIZE in [4, 8], call::<SIZE>);
        nodes.push(Node { run, value: op.next, ..candidate.node });
        add_exit(target, nodes);
    } else if instruction.is_jmp_short_or_near() {
        add_exit(target, nodes);
    } else {
        return None;
    }
    Some(())
}

fn select_indirect(candidate: &Candidate) -> Option<Node> {
    let (code, word) = (candidate.instruction.code(), candidate.word);
    if let Code::Retnq | Code::Retnd = code {
        return Some(Node { run: instance!(word => SIZE in [4, 8], ret::<SIZE>), ..candidate.node });
    }
    if !matches!(code, Code::Jmp_rm64 | Code::Jmp_rm32 | Code::Call_rm64 | Code::Call_rm32) {
        return None;
    }
    let source = candidate.source(0)?;
    let calls = candidate.instruction.flow_control() == FlowControl::IndirectCall;
    let run = instance!(word => SIZE in [4, 8], match (source == Source::Memory, calls) {
        (false, false) => indirect::<SIZE, false, false>,
        (false, true) => indirect::<SIZE, false, true>,
        (true, false) => indirect::<SIZE, true, false>,
        (true, true) => indirect::<SIZE, true, true>,
    });
    Some(Node { run, ..candidate.reading(source)? })
}
