//! Squashes: after a mispredicted branch, and after a load that passed a store which it needed.

use ergscope_x86::uop::{Class, Traits};

use super::rename::RenameTable;
use super::resources::Resources;
use super::window::{Marks, Sequence};
use crate::thread::{Cycle, Thread};

/// What this cycle's issue has found. The squash follows when issue is over.
#[derive(Default)]
pub(crate) struct PendingSquash {
    /// The mispredicted branch, and when its result is ready.
    pub(super) mispredict: Option<(Sequence, u64)>,
    /// The oldest load that read too early.
    violation: Option<Sequence>,
}

impl PendingSquash {
    pub(super) fn violated_by(&mut self, load: Sequence) {
        self.violation = Some(self.violation.map_or(load, |other| other.min(load)));
    }
}

impl Thread {
    #[inline]
    pub(super) fn squash_if_due(&mut self, cycle: &mut Cycle) {
        if let Some((branch, resolved)) = self.squash.mispredict {
            self.drop_wrong_path(branch, resolved, cycle);
        }
        if let Some(load) = self.squash.violation {
            self.replay_from(load, cycle);
        }
    }

    fn drop_wrong_path(&mut self, branch: Sequence, resolved: u64, cycle: &Cycle) {
        self.squash.mispredict = None;
        self.window.at_mut(branch).marks -= Marks::MISPREDICTED;
        self.undo_dispatch_from(branch + 1, cycle);
        self.table.clone_from(&self.table_at_mispredict);
        self.window.fetched = branch + 1;
        self.window.tail = branch + 1;
        self.front.redirect(resolved, &cycle.shared.config);
    }

    /// The micro-ops from `load` on have already been executed, so they go back into the micro-op queue and wait
    /// there for as long as fetching them again would take.
    fn replay_from(&mut self, load: Sequence, cycle: &Cycle) {
        self.squash.violation = None;
        self.counts.lsq.order_violations += 1;
        let end = self.window.dispatched;
        self.undo_dispatch_from(load, cycle);
        for sequence in load..end {
            let entry = self.window.at_mut(sequence);
            entry.marks = entry.marks & (Marks::WRONG_PATH | Marks::MISPREDICTED) | Marks::WASTED;
            self.front.queued_slots += u32::from(!entry.op.traits.contains(Traits::FUSED));
            if entry.op.class == Class::StoreAddress && !entry.marks.contains(Marks::WRONG_PATH) {
                self.lsu.stores.pop_youngest();
            }
        }
        self.lsu.forget_loads_from(load);
        self.table = RenameTable::new();
        for sequence in self.window.head..load {
            let op = &self.window.at(sequence).op;
            if cycle.shared.units.of(op.class).is_eliminated() {
                self.table.eliminate(op);
            } else {
                self.table.write(op, sequence);
            }
        }
        self.replay_at = cycle.number + 1 + u64::from(cycle.shared.config.refill_latency);
    }

    /// Takes micro-ops out of the back end, youngest first, which is their order on the lists of waiters.
    fn undo_dispatch_from(&mut self, first: Sequence, cycle: &Cycle) {
        let mut freed = Resources::NONE;
        for sequence in (first..self.window.dispatched).rev() {
            let slot = self.window.slot(sequence);
            let entry = self.window[slot];
            let unit = cycle.shared.units.of(entry.op.class);
            freed += unit.takes + Resources::of_traits(entry.op.traits);
            if entry.marks.contains(Marks::ISSUED) {
                freed -= unit.issue_frees;
                continue;
            }
            self.wheel.remove(slot, entry.bucket);
            for source in (0..3).rev() {
                self.window[usize::from(entry.producers[source])].waiters = entry.next_waiter[source];
            }
        }
        self.held -= freed;
        self.counts.thread.squashed_uops += self.window.dispatched - first;
        self.window.dispatched = first;
        self.next_in_order = self.next_in_order.min(first);
    }
}
