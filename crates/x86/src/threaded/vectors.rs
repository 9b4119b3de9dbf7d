//! Moves of whole vectors, which even integer programs make often.

use iced_x86::{EncodingKind, Mnemonic};

use super::select::{Candidate, Source};
use super::{Handler, Node, Runner, current, next, or_fall_back};
use crate::op::{Kind, Op};
use crate::registers::Slot;

/// The number of a vector register travels in a slot.
#[inline(always)]
pub(super) fn number(slot: Slot) -> usize {
    slot as usize % 16
}

/// Writes `SIZE` bytes and clears the rest of the first `WRITTEN`.
#[inline(always)]
fn set<const SIZE: usize, const WRITTEN: usize>(runner: &mut Runner, slot: Slot, bytes: [u8; SIZE]) {
    let register = &mut runner.cpu.regs.ymm[number(slot)];
    let mut widened = [0; WRITTEN];
    widened[..SIZE].copy_from_slice(&bytes);
    register[..WRITTEN].copy_from_slice(&widened);
}

#[inline(always)]
fn get<const SIZE: usize>(runner: &Runner, slot: Slot) -> [u8; SIZE] {
    *runner.cpu.regs.ymm[number(slot)].first_chunk().expect("at most a whole register")
}

/// `immediate` holds the address bits that must be clear.
#[inline(always)]
fn address(runner: &Runner, node: &Node) -> Option<u64> {
    Some(runner.address::<true>(node)).filter(|address| address & node.immediate as u64 == 0)
}

fn load<const SIZE: usize, const WRITTEN: usize>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let address = or_fall_back!(address(runner, node), runner, nodes);
    let bytes = or_fall_back!(runner.cpu.space.try_load(address), runner, nodes);
    set::<SIZE, WRITTEN>(runner, node.register, bytes);
    runner.record(node, address, SIZE as u8, false);
    next(runner, nodes);
}

fn store<const SIZE: usize>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let address = or_fall_back!(address(runner, node), runner, nodes);
    let bytes = get::<SIZE>(runner, node.register);
    or_fall_back!(runner.cpu.space.try_store(address, bytes).then_some(()), runner, nodes);
    runner.record(node, address, SIZE as u8, true);
    next(runner, nodes);
}

fn copy<const SIZE: usize, const WRITTEN: usize>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    set::<SIZE, WRITTEN>(runner, node.register, get(runner, node.base));
    next(runner, nodes);
}

pub(super) fn select(candidate: &Candidate) -> Option<Node> {
    use Mnemonic::*;
    let (is_aligned, is_scalar) = match candidate.instruction.mnemonic() {
        Movaps | Movapd | Movdqa | Vmovaps | Vmovapd | Vmovdqa => (true, false),
        Movups | Movupd | Movdqu | Vmovups | Vmovupd | Vmovdqu => (false, false),
        Movss | Movsd | Movd | Movq | Vmovss | Vmovsd | Vmovd | Vmovq => (false, true),
        _ => return None,
    };
    // The instruction's own op has its operands rearranged.
    let op = Op::new(candidate.instruction, candidate.op.handler);
    let is_vex = candidate.instruction.encoding() == EncodingKind::VEX;
    let vector = |operand| Slot::of_number(op.register(operand));
    let in_memory = |run: Handler, register, size: u8| {
        let immediate = if is_aligned { i32::from(size) - 1 } else { 0 };
        Some(Node { run, register, immediate, ..candidate.reading(Source::Memory)? })
    };
    match (op.operands[0].kind, op.operands[1].kind) {
        (Kind::Vector, Kind::Memory) => {
            let run: Handler = match (op.size(1), is_vex) {
                (4, false) => load::<4, 16>,
                (4, true) => load::<4, 32>,
                (8, false) => load::<8, 16>,
                (8, true) => load::<8, 32>,
                (16, false) => load::<16, 16>,
                (16, true) => load::<16, 32>,
                _ => load::<32, 32>,
            };
            in_memory(run, vector(0), op.size(1))
        }
        (Kind::Memory, Kind::Vector) => {
            let run: Handler = match op.size(0) {
                4 => store::<4>,
                8 => store::<8>,
                16 => store::<16>,
                _ => store::<32>,
            };
            in_memory(run, vector(1), op.size(0))
        }
        (Kind::Vector, Kind::Vector) if !is_scalar => {
            let run: Handler = match (op.size(0), is_vex) {
                (16, false) => copy::<16, 16>,
                (16, true) => copy::<16, 32>,
                _ => copy::<32, 32>,
            };
            Some(Node { run, register: vector(0), base: vector(1), ..candidate.node })
        }
        _ => None,
    }
}
