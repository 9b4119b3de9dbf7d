//! How an instruction's MMX, SSE and VEX forms differ: where operands come from and where results go.
//!
//! Translation rearranges the operands of every form as "destination ← f(a, b, c)". Only b or the
//! destination may be something other than a vector register.

use iced_x86::{CpuidFeature, EncodingKind, Instruction, Mnemonic};

use super::lanes::{Lane, Xmm, Ymm, ZERO};
use super::mmx;
use crate::cpu::{Cpu, Step};
use crate::cpuid::Vendor;
use crate::op::{Kind, Op};
use crate::registers::mask;
use crate::trap::Trap;

pub(crate) const DESTINATION: usize = 0;
pub(crate) const A: usize = 1;
pub(crate) const B: usize = 2;
pub(super) const C: usize = 3;

bitflags::bitflags! {
    /// What translation found out. It is the low byte of `Op::extra`; the next byte is the `detail`.
    #[derive(Clone, Copy)]
    pub(super) struct Form: u8 {
        /// Writing an xmm register clears the upper half of its ymm register.
        const VEX = 1;
        /// An operand has 256 bits.
        const WIDE = 1 << 1;
        /// An operand is an MMX register.
        const MMX = 1 << 2;
        /// The memory operand must be aligned to its size.
        const ALIGNED = 1 << 3;
        /// The sources are not simply vector registers.
        const FETCHES = 1 << 4;
        /// The result does not simply go to a vector register.
        const DELIVERS = 1 << 5;
        const IMMEDIATE = 1 << 6;
        /// Zen 3 was seen to accept misaligned operands for SHA, which Intel's manual forbids.
        const AMD_IGNORES_ALIGNMENT = 1 << 7;
    }
}

/// Makes an op with its operands rearranged, from which the tables choose its handler.
pub(super) fn prepare(instruction: &Instruction) -> Op {
    let mut op = Op::new(instruction, |cpu, _| cpu.raise(Trap::Undefined));
    let given = op.operands;
    let count = given.iter().filter(|operand| !matches!(operand.kind, Kind::None | Kind::Immediate)).count();
    if count > 0 {
        op.operands[A] = given[count.min(3).saturating_sub(2)];
        op.operands[B] = given[count.min(3) - 1];
    }
    let has = |kind| given.iter().any(|operand| operand.kind == kind);
    let vex = instruction.encoding() == EncodingKind::VEX;
    let mut form = Form::empty();
    form.set(Form::VEX, vex);
    form.set(Form::WIDE, given.iter().any(|operand| operand.size == 32));
    form.set(Form::MMX, has(Kind::Mmx));
    form.set(Form::ALIGNED, needs_alignment(instruction, vex));
    form.set(Form::FETCHES, has(Kind::Mmx) || op.operands[B].kind != Kind::Vector);
    form.set(Form::DELIVERS, has(Kind::Mmx) || op.operands[DESTINATION].kind != Kind::Vector);
    form.set(Form::IMMEDIATE, has(Kind::Immediate));
    form.set(Form::AMD_IGNORES_ALIGNMENT, instruction.cpuid_features() == [CpuidFeature::SHA]);
    op.with_extra(form.bits().into())
}

pub(super) fn with_detail(op: Op, detail: u8) -> Op {
    op.with_extra(op.extra | u32::from(detail) << 8)
}

pub(crate) fn needs_alignment(instruction: &Instruction, vex: bool) -> bool {
    use Mnemonic::*;
    match instruction.mnemonic() {
        Vmovaps | Vmovapd | Vmovdqa | Vmovntps | Vmovntpd | Vmovntdq | Vmovntdqa => true,
        Movups | Movupd | Movdqu | Lddqu => false,
        Pcmpestri | Pcmpestri64 | Pcmpestrm | Pcmpestrm64 | Pcmpistri | Pcmpistrm => false,
        _ => !vex && instruction.memory_size().size() == 16,
    }
}

#[inline(always)]
pub(super) fn is(op: &Op, form: Form) -> bool {
    op.extra as u8 & form.bits() != 0
}

/// A byte that a family of instructions gives its own meaning.
#[inline(always)]
pub(super) fn detail(op: &Op) -> u8 {
    (op.extra >> 8) as u8
}

/// The address of a memory operand of `size` bytes.
#[inline(always)]
pub(super) fn address(cpu: &mut Cpu, op: &Op, size: usize) -> Step<u64> {
    let address = cpu.address(op);
    let forgiven = || is(op, Form::AMD_IGNORES_ALIGNMENT) && cpu.cpuid.vendor() == Vendor::Amd;
    if is(op, Form::ALIGNED) && !address.is_multiple_of(size as u64) && !forgiven() {
        return cpu.raise(Trap::Protection);
    }
    Ok(address)
}

/// Calls `compute` with a and b.
#[inline(always)]
pub(super) fn with_sources<R>(cpu: &mut Cpu, op: &Op, compute: impl FnOnce(&Ymm, &Ymm) -> R) -> Step<R> {
    let mut fetched;
    let (a, b) = if is(op, Form::FETCHES) {
        fetched = [[0; 32]; 2];
        fetch(cpu, op, &mut fetched)?;
        (&fetched[0], &fetched[1])
    } else {
        (&cpu.regs.ymm[op.register(A)], &cpu.regs.ymm[op.register(B)])
    };
    Ok(compute(a, b))
}

/// Reads a and b over zeros. This is out of line so that each handler stays small. It serves a general
/// register or an untraced TLB hit without calling anything, and so needs no stack frame.
#[inline(never)]
fn fetch(cpu: &mut Cpu, op: &Op, sources: &mut [Ymm; 2]) -> Step {
    if !is(op, Form::MMX) && try_read(cpu, op, &mut sources[1]).is_some() {
        sources[0] = cpu.regs.ymm[op.register(A)];
        return Ok(());
    }
    fetch_anything(cpu, op, sources)
}

#[inline(always)]
fn try_read(cpu: &Cpu, op: &Op, b: &mut Ymm) -> Option<()> {
    if !op.is_memory(B) {
        (cpu.regs.gpr[op.register(B)] & mask(op.size(B))).put(b, 0);
        return Some(());
    }
    let (address, size) = (cpu.address(op), op.size(B));
    if cpu.accesses.is_some() || is(op, Form::ALIGNED) && address & u64::from(size - 1) != 0 {
        return None;
    }
    match size {
        32 => *b = cpu.space.try_load(address)?,
        16 => b[..16].copy_from_slice(&cpu.space.try_load::<16>(address)?),
        8 => b[..8].copy_from_slice(&cpu.space.try_load::<8>(address)?),
        4 => b[..4].copy_from_slice(&cpu.space.try_load::<4>(address)?),
        _ => return None,
    }
    Some(())
}

#[inline(never)]
fn fetch_anything(cpu: &mut Cpu, op: &Op, [a, b]: &mut [Ymm; 2]) -> Step {
    if is(op, Form::MMX) {
        return mmx::fetch(cpu, op, a, b);
    }
    *a = cpu.regs.ymm[op.register(A)];
    match op.size(B) {
        32 => *b = load(cpu, op)?,
        16 => b[..16].copy_from_slice(&load::<16>(cpu, op)?),
        8 => b[..8].copy_from_slice(&load::<8>(cpu, op)?),
        4 => b[..4].copy_from_slice(&load::<4>(cpu, op)?),
        _ => cpu.get(op, B)?.put(b, 0),
    }
    Ok(())
}

#[inline(always)]
pub(super) fn load<const N: usize>(cpu: &mut Cpu, op: &Op) -> Step<[u8; N]> {
    let address = address(cpu, op, N)?;
    cpu.load(op, address)
}

/// Writes the result. `high` must be zero unless the destination has 256 bits.
#[inline(always)]
pub(super) fn write(cpu: &mut Cpu, op: &Op, low: Xmm, high: Xmm) -> Step {
    if is(op, Form::DELIVERS) {
        return deliver(cpu, op, &{ low });
    }
    write_register(cpu, op, op.register(DESTINATION), low, high);
    Ok(())
}

#[inline(always)]
pub(super) fn write_register(cpu: &mut Cpu, op: &Op, number: usize, low: Xmm, high: Xmm) {
    let register = &mut cpu.regs.ymm[number];
    register[..16].copy_from_slice(&low);
    if is(op, Form::VEX) {
        register[16..].copy_from_slice(&high);
    }
}

#[inline(never)]
fn deliver(cpu: &mut Cpu, op: &Op, result: &Xmm) -> Step {
    match op.operands[DESTINATION].kind {
        Kind::Mmx => mmx::write(cpu, op, u64::get(result, 0)),
        Kind::Vector => write_register(cpu, op, op.register(DESTINATION), *result, ZERO),
        _ if op.size(DESTINATION) == 16 => cpu.store(op, cpu.address(op), *result)?,
        _ => cpu.set(op, DESTINATION, u64::get(result, 0))?,
    }
    mmx::finish(cpu, op);
    Ok(())
}
