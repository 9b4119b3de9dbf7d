//! Issue: gives ready micro-ops their ports, oldest first, and tells their waiters when results come.

use ergscope_x86::uop::Traits;

use super::wheel::WORD;
use super::window::{Marks, NO_WAITER};
use crate::thread::{Cycle, Thread};

impl Thread {
    /// Issues up to `width` micro-ops, and returns how many. It must be called in every simulated cycle.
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

    fn issue_oldest_first(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let mut issued = 0;
        let mut sequence = self.window.head - self.window.head % WORD as u64;
        while sequence < self.window.dispatched {
            let first_slot = self.window.slot(sequence);
            let mut ready = self.wheel.take(first_slot, cycle.number);
            while ready != 0 {
                let slot = first_slot + ready.trailing_zeros() as usize;
                ready &= ready - 1;
                issued += u32::from(self.try_issue(slot, cycle, issued < width));
            }
            sequence += WORD as u64;
        }
        issued
    }

    /// Here the wheel only says when to look, and its bits are never read.
    fn issue_in_order(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let mut issued = 0;
        self.next_in_order = self.next_in_order.max(self.window.head);
        while self.next_in_order < self.window.dispatched {
            let slot = self.window.slot(self.next_in_order);
            let entry = &self.window[slot];
            if !entry.marks.contains(Marks::ISSUED) {
                // The halves of a fused slot issue apart, but only the slot counts against the width.
                let slot_cost = u32::from(!entry.op.traits.contains(Traits::FUSED));
                let allowed = width > 0 && issued + slot_cost <= width;
                if entry.pending > 0 || !self.try_issue(slot, cycle, allowed) {
                    break;
                }
                issued += slot_cost;
            }
            self.next_in_order += 1;
        }
        issued
    }

    /// Issues a micro-op whose sources' times are all known, or parks it until it is worth trying again.
    #[inline(always)]
    fn try_issue(&mut self, slot: usize, cycle: &mut Cycle, allowed: bool) -> bool {
        let now = cycle.number;
        let entry = &mut self.window[slot];
        let class = entry.op.class;
        if !allowed || entry.ready > now || !cycle.shared.units.claim(class, now) {
            if entry.ready <= now {
                cycle.shared.units.count_denial(class, entry.ready == now);
            }
            entry.bucket = self.wheel.park(slot, entry.ready.max(now + 1), now, true);
            return false;
        }
        let unit = cycle.shared.units.of(class);
        let latency = u64::from(unit.latency);
        self.held -= unit.issue_frees;
        self.counts.count_issue(&entry.op);
        entry.marks |= Marks::ISSUED;
        if entry.marks.contains(Marks::MISPREDICTED) {
            self.squash.mispredict = Some((self.window.sequence(slot), now + latency));
        }
        if class.is_memory() {
            self.issue_to_load_store_unit(slot, latency, cycle);
        } else {
            self.finish(slot, now + latency, now);
        }
        true
    }

    /// Notes that a result is ready in cycle `done`, which is after `now`, and tells those that wait for it.
    #[inline(always)]
    pub(super) fn finish(&mut self, slot: usize, done: u64, now: u64) {
        let entry = &mut self.window[slot];
        entry.done = done;
        let mut link = entry.waiters;
        while link != NO_WAITER {
            let (slot, source) = (usize::from(link / 4), usize::from(link % 4));
            let waiter = &mut self.window[slot];
            waiter.ready = waiter.ready.max(done);
            waiter.pending -= 1;
            waiter.bucket = self.wheel.park(slot, waiter.ready, now, waiter.pending == 0);
            link = waiter.next_waiter[source.min(2)];
        }
    }
}
