//! The rename table: for each register, the micro-op that last wrote it.

use std::hint::select_unpredictable;

use ergscope_x86::uop::{Class, MicroOp, Reg};

use super::window::{KEPT, Sequence};

pub(crate) struct RenameTable {
    /// There is a place for every byte, so that no index needs a check.
    producers: [Sequence; 256],
    /// As they were at the mispredicted branch. The wrong path resolves no branches, so one copy is enough.
    saved: [Sequence; Reg::COUNT],
    /// No producer is older than this.
    oldest: Sequence,
}

impl RenameTable {
    /// A table in which every register holds committed state.
    pub(crate) fn new() -> RenameTable {
        RenameTable { producers: [0; 256], saved: [0; Reg::COUNT], oldest: 0 }
    }

    pub(super) fn clear(&mut self) {
        self.producers[..Reg::COUNT].fill(self.oldest);
    }

    /// Sees that every producer is still in the window's ring, by letting `committed` stand for those before it.
    #[inline(always)]
    pub(super) fn follow_commit(&mut self, committed: Sequence) {
        if committed - self.oldest >= KEPT {
            self.oldest = committed;
            raise(&mut self.producers[..Reg::COUNT], committed);
        }
    }

    #[inline(always)]
    pub(super) fn save(&mut self) {
        self.saved.copy_from_slice(&self.producers[..Reg::COUNT]);
    }

    pub(super) fn restore(&mut self) {
        self.producers[..Reg::COUNT].copy_from_slice(&self.saved);
        raise(&mut self.producers[..Reg::COUNT], self.oldest);
    }

    #[inline(always)]
    fn producer(&self, register: Reg) -> Sequence {
        self.producers[usize::from(register.byte())]
    }

    /// Renames a micro-op that will execute, and returns the producers of its sources.
    #[inline(always)]
    pub(super) fn rename(&mut self, op: &MicroOp, sequence: Sequence) -> [Sequence; 3] {
        let producers = [0, 1, 2].map(|source| self.producer(op.sources[source]));
        self.write(op, sequence);
        producers
    }

    /// Renames the results of a micro-op that will execute.
    #[inline]
    pub(super) fn write(&mut self, op: &MicroOp, sequence: Sequence) {
        for result in &op.results {
            self.producers[usize::from(result.byte())] = sequence;
        }
    }

    /// Does all the work of a micro-op that needs no unit.
    #[inline(always)]
    pub(super) fn eliminate(&mut self, op: &MicroOp) {
        match op.class {
            Class::X87Push | Class::X87Pop | Class::X87Exchange => self.reorder_x87_stack(op),
            class => {
                let is_zero = matches!(class, Class::Zero | Class::VectorZero);
                self.write(op, select_unpredictable(is_zero, self.oldest, self.producer(op.sources[0])));
            }
        }
    }

    #[cold]
    fn reorder_x87_stack(&mut self, op: &MicroOp) {
        match op.class {
            Class::X87Push => {
                self.x87_stack().rotate_right(1);
                self.producers[Reg::ST0.index()] = self.producers[Reg::TEMPORARY.index()];
            }
            Class::X87Pop => self.x87_stack().rotate_left(1),
            _ => self.producers.swap(Reg::ST0.index(), op.sources[0].index()),
        }
    }

    fn x87_stack(&mut self) -> &mut [Sequence] {
        &mut self.producers[Reg::ST0.index()..][..8]
    }
}

/// The host has vector instructions for comparing only signed numbers.
#[inline(always)]
fn raise(producers: &mut [Sequence], least: Sequence) {
    producers.iter_mut().for_each(|producer| *producer = (*producer as i64).max(least as i64) as u64);
}
