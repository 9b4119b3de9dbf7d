//! The rename table: for each register, the micro-op that last wrote it.

use std::hint::select_unpredictable;

use ergscope_x86::uop::{Class, MicroOp, Reg};

use super::window::Sequence;

#[derive(Clone)]
pub(crate) struct RenameTable {
    producers: [Sequence; Reg::COUNT],
}

impl RenameTable {
    /// A table in which every register holds committed state.
    pub(crate) fn new() -> RenameTable {
        RenameTable { producers: [0; Reg::COUNT] }
    }

    #[inline]
    pub(super) fn producers(&self, op: &MicroOp) -> [Sequence; 3] {
        [0, 1, 2].map(|source| self.producers[op.sources[source].index()])
    }

    /// Renames the results of a micro-op that will execute.
    #[inline]
    pub(super) fn write(&mut self, op: &MicroOp, sequence: Sequence) {
        for result in &op.results {
            self.producers[result.index()] = sequence;
        }
    }

    /// Does all the work of a micro-op that needs no unit.
    #[inline(always)]
    pub(super) fn eliminate(&mut self, op: &MicroOp) {
        match op.class {
            Class::X87Push | Class::X87Pop | Class::X87Exchange => self.reorder_x87_stack(op),
            class => {
                let is_zero = matches!(class, Class::Zero | Class::VectorZero);
                self.write(op, select_unpredictable(is_zero, 0, self.producers[op.sources[0].index()]));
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
