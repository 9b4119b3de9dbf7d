//! Issue: gives ready micro-ops their ports, oldest first, and tells their waiters when results come.

use std::hint::select_unpredictable;

use ergscope_x86::uop::MicroOp;

use super::wheel::WORD;
use super::window::{Entry, Marks, Waiter};
use crate::thread::{Cycle, Thread};

/// What came of trying to issue a micro-op.
enum Attempt {
    Issued,
    /// It is ready, but has no port.
    Refused,
    /// It is not ready, and is back on the wheel.
    Early,
}

impl Thread {
    /// Issues up to `width` micro-ops, and returns how many. It must be called in every simulated cycle.
    #[inline(always)]
    pub(crate) fn issue(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        if !self.wheel.open(cycle.number) {
            return 0;
        }
        let issued = if cycle.shared.config.in_order {
            self.issue_in_order(cycle, width)
        } else {
            self.issue_oldest_first(cycle, width)
        };
        self.squash_if_due(cycle);
        issued
    }

    #[inline(always)]
    fn issue_oldest_first(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let (now, mut left) = (cycle.number, width);
        let mut first = self.window.head - self.window.head % WORD;
        while first < self.window.dispatched {
            let mut ready = self.wheel.take(first, now);
            if ready != 0 {
                let mut refused = 0;
                while ready != 0 {
                    let slot = self.window.slot(first + u64::from(ready.trailing_zeros()));
                    match self.try_issue(slot, cycle, left > 0) {
                        Attempt::Issued => left -= 1,
                        Attempt::Refused => refused |= ready & ready.wrapping_neg(),
                        Attempt::Early => {}
                    }
                    ready &= ready - 1;
                }
                self.wheel.park_word(first, refused, now + 1);
            }
            first += WORD;
        }
        width - left
    }

    /// Here the wheel only says when to look, and its bits are never read.
    #[inline(never)]
    fn issue_in_order(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let mut issued = 0;
        self.next_in_order = self.next_in_order.max(self.window.head);
        while self.next_in_order < self.window.dispatched {
            let slot = self.window.slot(self.next_in_order);
            let entry = &self.window[slot];
            if !entry.marks.contains(Marks::ISSUED) {
                // The halves of a fused slot issue apart, but only the slot counts against the width.
                let slot_cost = cycle.shared.units.needs(&entry.op).slots();
                let allowed = width > 0 && issued + slot_cost <= width;
                if entry.pending > 0 {
                    break;
                }
                match self.try_issue(slot, cycle, allowed) {
                    Attempt::Issued => issued += slot_cost,
                    Attempt::Refused => {
                        self.wheel.park(slot, cycle.number + 1, cycle.number, true);
                        break;
                    }
                    Attempt::Early => break,
                }
            }
            self.next_in_order += 1;
        }
        issued
    }

    /// Tries to issue a micro-op whose sources' times are all known.
    #[inline(always)]
    fn try_issue(&mut self, slot: usize, cycle: &mut Cycle, allowed: bool) -> Attempt {
        let now = cycle.number;
        let (entry, units) = (&mut self.window[slot], &mut cycle.shared.units);
        let Entry { op: MicroOp { class, .. }, marks, ready, .. } = *entry;
        if ready > now {
            self.wheel.park(slot, ready, now, true);
            return Attempt::Early;
        }
        let Some((latency, frees)) = (if allowed { units.claim(&entry.op, entry.ports, now) } else { None })
        else {
            units.count_denial(class, ready == now);
            return Attempt::Refused;
        };
        self.held -= frees;
        self.counts.count_issue(&entry.op);
        entry.marks = marks | Marks::ISSUED;
        if class.is_memory() {
            self.issue_to_load_store_unit(slot, latency, cycle);
            return Attempt::Issued;
        }
        if marks.contains(Marks::MISPREDICTED) {
            self.squash.mispredict = Some((self.window.sequence(slot), now + latency));
        }
        self.finish(slot, now + latency, now);
        Attempt::Issued
    }

    /// Notes that a result is ready in cycle `done`, which is after `now`, and tells those that wait for it.
    #[inline(always)]
    pub(super) fn finish(&mut self, slot: usize, done: u64, now: u64) {
        let entry = &mut self.window[slot];
        entry.done = done;
        let mut waiter = entry.waiters;
        while waiter != Waiter::NONE {
            let (slot, entry) = (waiter.slot(), &mut self.window[waiter.slot()]);
            let ready = select_unpredictable(done > entry.ready, done, entry.ready);
            (entry.ready, entry.pending) = (ready, entry.pending - 1);
            waiter = entry.next_waiter[waiter.source()];
            self.wheel.park(slot, ready, now, entry.pending == 0);
        }
    }
}
