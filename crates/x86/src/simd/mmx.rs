//! MMX operands. An MMX instruction runs its SSE twin's kernel and keeps the low 64 bits.

use iced_x86::Mnemonic;

use super::lanes::{Lane, Ymm};
use super::operands::{A, B, DESTINATION, Form, detail, is, load};
use crate::cpu::{Cpu, Step};
use crate::op::{Kind, Op};
use crate::x87;

// Where a and b must lie for a 128-bit kernel to give the 64-bit result.
const EACH_LOW: u8 = 0;
const BOTH_IN_A: u8 = 1;
const BOTH_IN_B: u8 = 2;
const HIGH_WORDS_MOVED_UP: u8 = 3;
const A_TWICE: u8 = 4;

/// The `detail` that tells `fetch` how to lay out the sources.
pub(super) fn layout(mnemonic: Mnemonic) -> u8 {
    use Mnemonic::*;
    match mnemonic {
        Packsswb | Packssdw | Packuswb | Phaddw | Phaddd | Phaddsw | Phsubw | Phsubd | Phsubsw => BOTH_IN_A,
        Palignr => BOTH_IN_B,
        Punpckhbw | Punpckhwd | Punpckhdq => HIGH_WORDS_MOVED_UP,
        Pshufb => A_TWICE,
        _ => EACH_LOW,
    }
}

#[inline(never)]
pub(super) fn fetch(cpu: &mut Cpu, op: &Op, a: &mut Ymm, b: &mut Ymm) -> Step {
    x87::wait(cpu)?;
    read(cpu, op, A, a);
    match (op.operands[B].kind, op.size(B)) {
        (Kind::Memory, 16) => b[..16].copy_from_slice(&load::<16>(cpu, op)?),
        (Kind::Memory | Kind::Gpr, _) => cpu.get(op, B)?.put(b, 0),
        _ => read(cpu, op, B, b),
    }
    let (x, y) = (u64::get(a, 0), u64::get(b, 0));
    match detail(op) {
        BOTH_IN_A => y.put(a, 1),
        BOTH_IN_B => {
            x.put(b, 1);
            a.fill(0);
        }
        HIGH_WORDS_MOVED_UP => {
            (x >> 32).put(a, 1);
            (y >> 32).put(b, 1);
        }
        A_TWICE => x.put(a, 1),
        _ => {}
    }
    Ok(())
}

fn read(cpu: &Cpu, op: &Op, operand: usize, value: &mut Ymm) {
    match op.operands[operand].kind {
        Kind::Mmx => cpu.regs.x87.mmx(op.register(operand)).put(value, 0),
        _ => *value = cpu.regs.ymm[op.register(operand)],
    }
}

pub(super) fn write(cpu: &mut Cpu, op: &Op, value: u64) {
    cpu.regs.x87.set_mmx(op.register(DESTINATION), value);
}

/// An instruction that named an MMX register leaves the x87 stack full.
#[inline(always)]
pub(super) fn finish(cpu: &mut Cpu, op: &Op) {
    if is(op, Form::MMX) {
        cpu.regs.x87.enter_mmx();
    }
}

pub(super) fn emms(cpu: &mut Cpu, _: &Op) -> Step {
    x87::wait(cpu)?;
    cpu.regs.x87.emms();
    Ok(())
}
