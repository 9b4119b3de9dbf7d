//! Masked moves and gathers. In AVX, a lane that the mask leaves out never faults.

use std::ops::Range;

use super::lanes::{Lane, Ymm};
use super::mmx;
use super::operands::{A, B, DESTINATION, detail, with_sources};
use crate::cpu::{Cpu, Step};
use crate::op::Op;

/// Whether the top bit is set in the lane of `size` bytes that holds `byte`.
#[inline(always)]
fn selects(mask: &Ymm, size: usize, byte: usize) -> bool {
    mask[byte | (size - 1)] & 0x80 != 0
}

/// The bytes from the first selected lane to the last. They touch no page that the lanes do not.
fn span(mask: &Ymm, size: usize, width: u8) -> Option<Range<usize>> {
    let mut selected = (0..width.into()).step_by(size).filter(|&byte| selects(mask, size, byte));
    let first = selected.next()?;
    Some(first..selected.next_back().unwrap_or(first) + size)
}

pub(super) fn load<const SIZE: usize>(cpu: &mut Cpu, op: &Op) -> Step {
    let mask = cpu.regs.ymm[op.register(A)];
    let mut data = [0; 32];
    if let Some(span) = span(&mask, SIZE, op.size(A)) {
        cpu.load_bytes(op, cpu.address(op).wrapping_add(span.start as u64), &mut data[span])?;
    }
    cpu.regs.ymm[op.register(DESTINATION)] =
        std::array::from_fn(|byte| if selects(&mask, SIZE, byte) { data[byte] } else { 0 });
    Ok(())
}

pub(super) fn store<const SIZE: usize>(cpu: &mut Cpu, op: &Op) -> Step {
    let (mask, data) = (cpu.regs.ymm[op.register(A)], cpu.regs.ymm[op.register(B)]);
    span(&mask, SIZE, op.size(A)).map_or(Ok(()), |span| merge_into_memory(cpu, op, span, &data, &mask, SIZE))
}

/// `maskmovq` and `maskmovdqu`, which name the data before the mask. Any of their bytes may fault.
pub(super) fn store_bytes(cpu: &mut Cpu, op: &Op) -> Step {
    let (data, mask) = with_sources(cpu, op, |a, b| (*a, *b))?;
    merge_into_memory(cpu, op, 0..op.size(A).into(), &data, &mask, 1)?;
    mmx::finish(cpu, op);
    Ok(())
}

/// Writes the whole span at once, so that a fault leaves memory as it was.
fn merge_into_memory(
    cpu: &mut Cpu,
    op: &Op,
    span: Range<usize>,
    data: &Ymm,
    mask: &Ymm,
    size: usize,
) -> Step {
    let address = cpu.address(op).wrapping_add(span.start as u64);
    let mut merged = [0; 32];
    // What cannot be read cannot be written either, and it is the write's fault that the guest must see.
    let _ = cpu.space.read(address, &mut merged[span.clone()]);
    for byte in span.clone().filter(|&byte| selects(mask, size, byte)) {
        merged[byte] = data[byte];
    }
    cpu.store_bytes(op, address, &merged[span])
}

/// The `detail` of a gather: the number of its index register, and a bit if that is a ymm register.
pub(super) fn gather_detail(index: iced_x86::Register) -> u8 {
    index.number() as u8 | if index.is_ymm() { WIDE_INDEX } else { 0 }
}

const WIDE_INDEX: u8 = 16;

/// Loads lanes of `SIZE` bytes in order. As on hardware, a fault keeps the lanes already loaded and
/// their cleared mask, so that the instruction can be resumed.
pub(super) fn gather<Index: Lane + Into<i64>, const SIZE: usize>(cpu: &mut Cpu, op: &Op) -> Step {
    let (destination, mask) = (op.register(DESTINATION), op.register(B));
    let indices = cpu.regs.ymm[usize::from(detail(op) % WIDE_INDEX)];
    let index_count = Index::COUNT << u8::from(detail(op) & WIDE_INDEX != 0);
    let count = index_count.min(usize::from(op.size(DESTINATION)) / SIZE);
    for lane in 0..count {
        if selects(&cpu.regs.ymm[mask], SIZE, lane * SIZE) {
            let address = cpu.indexed_address(op, Index::get(&indices, lane).into());
            cpu.regs.ymm[destination].as_chunks_mut().0[lane] = cpu.load::<SIZE>(op, address)?;
        }
        cpu.regs.ymm[mask].as_chunks_mut().0[lane] = [0; SIZE];
    }
    cpu.regs.ymm[destination][count * SIZE..].fill(0);
    cpu.regs.ymm[mask] = [0; 32];
    Ok(())
}
