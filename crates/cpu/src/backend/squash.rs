//! Squashes: after a mispredicted branch, and after a load that passed a store which it needed.

use ergscope_x86::uop::Class;

use super::resources::{Resources, Structure};
use super::window::{Marks, Sequence, Waiter};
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

    #[cold]
    fn drop_wrong_path(&mut self, branch: Sequence, resolved: u64, cycle: &Cycle) {
        self.squash.mispredict = None;
        self.window.at_mut(branch).marks -= Marks::MISPREDICTED;
        self.undo_dispatch_from(branch + 1, cycle);
        self.table.restore();
        self.window.fetched = branch + 1;
        self.window.tail = branch + 1;
        self.front.redirect(resolved, &cycle.shared.config);
    }

    /// The micro-ops from `load` on have already been executed, so they go back into the micro-op queue and wait
    /// there for as long as fetching them again would take.
    #[cold]
    fn replay_from(&mut self, load: Sequence, cycle: &Cycle) {
        self.squash.violation = None;
        self.lsu.counters.order_violations += 1;
        for sequence in load..self.window.dispatched {
            let entry = self.window.at_mut(sequence);
            entry.marks = entry.marks & (Marks::WRONG_PATH | Marks::MISPREDICTED) | Marks::WASTED;
            self.front.queued_slots += entry.slots();
            if entry.op.class == Class::StoreAddress && !entry.marks.contains(Marks::WRONG_PATH) {
                self.lsu.stores.pop_youngest();
            }
        }
        self.undo_dispatch_from(load, cycle);
        self.lsu.forget_loads_from(load);
        self.table.clear();
        for sequence in self.window.head..load {
            let op = &self.window.at(sequence).op;
            if cycle.shared.units.needs(op).is_eliminated() {
                self.table.eliminate(op);
            } else {
                self.table.write(op, sequence);
            }
        }
        self.replay_at = cycle.number + 1 + u64::from(cycle.shared.config.refill_latency);
    }

    /// Takes the micro-ops from `first` on out of the back end.
    fn undo_dispatch_from(&mut self, first: Sequence, cycle: &Cycle) {
        self.wheel.remove(first..self.window.dispatched);
        // Fewer micro-ops stay than go, so what the thread holds is counted anew.
        self.held = Resources::of(Structure::StoreQueue, self.lsu.stores.len());
        for sequence in self.window.head..first {
            let (entry, units) = (self.window.at(sequence), &cycle.shared.units);
            self.held += units.needs(&entry.op).commit_frees;
            if !entry.marks.contains(Marks::ISSUED) {
                self.held += units.of(entry.op.class).frees;
            }
            if !entry.is_timed() {
                self.forget_waiters_from(first, sequence);
            }
        }
        self.counts.thread.squashed_uops += self.window.dispatched - first;
        self.window.dispatched = first;
        self.next_in_order = self.next_in_order.min(first);
    }

    /// The youngest waiters are the first on a producer's list.
    fn forget_waiters_from(&mut self, first: Sequence, producer: Sequence) {
        let mut waiter = self.window.at(producer).waiters;
        while waiter != Waiter::NONE && self.window.sequence(waiter) >= first {
            waiter = self.window.at(waiter.slot()).next_waiter[waiter.source()];
        }
        self.window.at_mut(producer).waiters = waiter;
    }
}
