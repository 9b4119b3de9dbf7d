//! Finds where each virtual register is live, to estimate a thread's registers and to share storage among them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::op::{Op, Slot};

/// The most that a function's live ranges may add up to, in ops.
const MAX_WORK: u64 = 1 << 28;

pub(super) struct Allocation {
    /// The rows that a warp needs.
    pub(super) rows: u32,
    /// The most 32-bit registers that are live at once.
    pub(super) peak: u32,
}

/// Renames the registers of `ops`. `predicates` tells which are predicates. Fails if the function is too large.
pub(super) fn allocate(
    ops: &mut [Op],
    predecessors: &[Vec<usize>],
    predicates: &[bool],
) -> Option<Allocation> {
    let mut readers = vec![Vec::new(); predicates.len()];
    let mut ranges = vec![(usize::MAX, 0); predicates.len()];
    let cover = |(first, last): &mut (usize, usize), index: usize| {
        (*first, *last) = (index.min(*first), index.max(*last))
    };
    for (index, op) in ops.iter().enumerate() {
        op.registers_read().for_each(|register| readers[register].push(index));
        op.registers_written().for_each(|register| cover(&mut ranges[register], index));
    }
    let (mut live, mut seen, mut work) = (vec![0; ops.len()], vec![usize::MAX; ops.len()], 0);
    for (register, mut pending) in readers.into_iter().enumerate() {
        let kills = |op: &Op| op.guard.is_none() && op.registers_written().any(|written| written == register);
        while let Some(index) = pending.pop() {
            if std::mem::replace(&mut seen[index], register) != register {
                live[index] += u32::from(!predicates[register]);
                cover(&mut ranges[register], index);
                pending.extend(predecessors[index].iter().filter(|&&before| !kills(&ops[before])));
                work += 1;
            }
        }
        if work > MAX_WORK {
            return None;
        }
    }
    let (names, rows) = scan(&ranges);
    u16::try_from(rows).ok()?;
    ops.iter_mut().for_each(|op| rename(op, &names, predicates));
    Some(Allocation { rows, peak: live.into_iter().max()? })
}

/// Linear scan: gives each range a row that no overlapping one has. Returns the rows, and their count.
fn scan(ranges: &[(usize, usize)]) -> (Vec<u32>, u32) {
    let mut order: Vec<usize> =
        (0..ranges.len()).filter(|&register| ranges[register].0 != usize::MAX).collect();
    order.sort_by_key(|&register| ranges[register].0);
    let (mut names, mut count) = (vec![0; ranges.len()], 0);
    let mut busy = BinaryHeap::new();
    for register in order {
        let (first, last) = ranges[register];
        names[register] = match busy.peek() {
            Some(&Reverse((until, row))) if until < first => {
                busy.pop();
                row
            }
            _ => {
                count += 1;
                count - 1
            }
        };
        busy.push(Reverse((last, names[register])));
    }
    (names, count)
}

fn rename(op: &mut Op, names: &[u32], predicates: &[bool]) {
    let general = |register: &usize| !predicates[*register];
    op.summary.registers.vector_reads = op.registers_read().filter(general).count() as u8;
    op.summary.registers.vector_writes = op.registers_written().filter(general).count() as u8;
    let slots =
        op.sources.iter_mut().chain(&mut op.results).flat_map(|value| [&mut value.low, &mut value.high]);
    for slot in slots.chain(op.guard.as_mut().map(|(slot, _)| slot)) {
        if let Slot::Register(register) = slot {
            *register = names[*register as usize];
        }
    }
    op.reads = op.registers_read().map(|register| register as u16).collect();
    op.writes = op.registers_written().map(|register| register as u16).collect();
}
