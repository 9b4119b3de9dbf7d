//! Loads, stores and copies. They are the commonest instructions, so each size has its own handler.

use iced_x86::Mnemonic::{self, *};

use super::lanes::{Lane, ZERO, build, half, replace, signs};
use super::operands::{B, DESTINATION, Form, address, is, load, write_register};
use super::{masked, mmx, shapes};
use crate::cpu::{Cpu, Step};
use crate::op::{Handler, Kind, Op};
use crate::registers::mask;
use crate::trap::Trap;

/// The bits of MXCSR that may be set.
const MXCSR_MASK: u32 = 0xffff;

pub(super) fn handler(mnemonic: Mnemonic, op: &Op) -> Option<Handler> {
    let (stores, loads) = (op.is_memory(DESTINATION), op.is_memory(B));
    Some(match mnemonic {
        Movq | Vmovq if op.size(DESTINATION) == op.size(B) => low_quadword(),
        Movaps | Movapd | Movups | Movupd | Movdqa | Movdqu | Lddqu | Movntps | Movntpd | Movntdq
        | Movntdqa | Movntq | Movd | Movq | Movq2dq | Movdq2q => plain(op),
        Vmovaps | Vmovapd | Vmovups | Vmovupd | Vmovdqa | Vmovdqu | Vlddqu | Vmovntps | Vmovntpd
        | Vmovntdq | Vmovntdqa | Vmovd | Vmovq => plain(op),
        Movss | Vmovss | Movsd | Vmovsd if stores || loads => plain(op),
        Movlps | Vmovlps | Movlpd | Vmovlpd if stores => plain(op),
        Movhps | Vmovhps | Movhpd | Vmovhpd if stores => handler!(integer, |b, _| u64::get(b, 1)),

        Movss | Vmovss => handler!(narrow, |a, b, _| replace(half(a, 0), 1, |_| u32::get(b, 0))),
        Movsd | Vmovsd | Movlps | Vmovlps | Movlpd | Vmovlpd => {
            handler!(narrow, |a, b, _| replace(half(a, 0), 1, |_| u64::get(b, 0)))
        }
        Movhps | Vmovhps | Movhpd | Vmovhpd | Movlhps | Vmovlhps => {
            handler!(narrow, |a, b, _| build(|i| u64::get([a, b][i], 0)))
        }
        Movhlps | Vmovhlps => handler!(narrow, |a, b, _| build(|i| u64::get([b, a][i], 1))),

        Pmovmskb | Vpmovmskb => move_mask::<u8>,
        Movmskps | Vmovmskps => move_mask::<u32>,
        Movmskpd | Vmovmskpd => move_mask::<u64>,

        Maskmovq | Maskmovdqu | Vmaskmovdqu => masked::store_bytes,
        Vmaskmovps | Vpmaskmovd if stores => masked::store::<4>,
        Vmaskmovpd | Vpmaskmovq if stores => masked::store::<8>,
        Vmaskmovps | Vpmaskmovd => masked::load::<4>,
        Vmaskmovpd | Vpmaskmovq => masked::load::<8>,
        Vgatherdps | Vpgatherdd => masked::gather::<i32, 4>,
        Vgatherdpd | Vpgatherdq => masked::gather::<i32, 8>,
        Vgatherqps | Vpgatherqd => masked::gather::<i64, 4>,
        Vgatherqpd | Vpgatherqq => masked::gather::<i64, 8>,

        Ldmxcsr | Vldmxcsr => load_mxcsr,
        Stmxcsr | Vstmxcsr => |cpu, op| cpu.set(op, DESTINATION, cpu.regs.mxcsr.into()),
        Emms => mmx::emms,
        Vzeroupper => |cpu, _| clear_from::<16>(cpu),
        Vzeroall => |cpu, _| clear_from::<0>(cpu),
        _ => return None,
    })
}

/// A move that fills the destination with b, cut or extended with zeros.
fn plain(op: &Op) -> Handler {
    match (op.operands[DESTINATION].kind, op.operands[B].kind, op.size(DESTINATION).min(op.size(B))) {
        (Kind::Vector, Kind::Memory, 4) => load_low::<4>,
        (Kind::Vector, Kind::Memory, 8) => load_low::<8>,
        (Kind::Vector, Kind::Memory, 16) => load_low::<16>,
        (Kind::Vector, Kind::Memory, _) => load_whole,
        (Kind::Memory, Kind::Vector, 4) => store::<4>,
        (Kind::Memory, Kind::Vector, 8) => store::<8>,
        (Kind::Memory, Kind::Vector, 16) => store::<16>,
        (Kind::Memory, Kind::Vector, _) => store::<32>,
        (Kind::Vector, Kind::Vector, 16) => copy_low,
        (Kind::Vector, Kind::Vector, _) => copy_whole,
        (Kind::Vector, Kind::Gpr, _) => from_gpr,
        (Kind::Gpr, _, _) => handler!(integer, |b, _| u64::get(b, 0)),
        _ => low_quadword(),
    }
}

fn low_quadword() -> Handler {
    handler!(narrow, |_, b, _| replace(ZERO, 1, |_| u64::get(b, 0)))
}

fn load_low<const N: usize>(cpu: &mut Cpu, op: &Op) -> Step {
    let mut low = ZERO;
    low[..N].copy_from_slice(&load::<N>(cpu, op)?);
    write_register(cpu, op, op.register(DESTINATION), low, ZERO);
    Ok(())
}

fn load_whole(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.regs.ymm[op.register(DESTINATION)] = load(cpu, op)?;
    Ok(())
}

fn store<const N: usize>(cpu: &mut Cpu, op: &Op) -> Step {
    let address = address(cpu, op, N)?;
    cpu.store::<N>(op, address, cpu.regs.ymm[op.register(B)].as_chunks().0[0])
}

fn copy_low(cpu: &mut Cpu, op: &Op) -> Step {
    write_register(cpu, op, op.register(DESTINATION), half(&cpu.regs.ymm[op.register(B)], 0), ZERO);
    Ok(())
}

fn copy_whole(cpu: &mut Cpu, op: &Op) -> Step {
    cpu.regs.ymm[op.register(DESTINATION)] = cpu.regs.ymm[op.register(B)];
    Ok(())
}

fn from_gpr(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.regs.gpr[op.register(B)] & mask(op.size(B));
    write_register(cpu, op, op.register(DESTINATION), u128::from(value).to_le_bytes(), ZERO);
    Ok(())
}

fn move_mask<T: Lane>(cpu: &mut Cpu, op: &Op) -> Step {
    shapes::integer(cpu, op, |b, _| {
        let high = if is(op, Form::WIDE) { signs::<T>(half(b, 1)) } else { 0 };
        (signs::<T>(half(b, 0)) | high << T::COUNT).into()
    })
}

fn load_mxcsr(cpu: &mut Cpu, op: &Op) -> Step {
    let value = cpu.get(op, B)? as u32;
    if value & !MXCSR_MASK != 0 {
        return cpu.raise(Trap::Protection);
    }
    cpu.regs.mxcsr = value;
    Ok(())
}

/// Clears every vector register from byte `FIRST` on.
fn clear_from<const FIRST: usize>(cpu: &mut Cpu) -> Step {
    for register in &mut cpu.regs.ymm[..cpu.bitness.vector_registers()] {
        register[FIRST..].fill(0);
    }
    Ok(())
}
