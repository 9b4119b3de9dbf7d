//! Issue: gives ready micro-ops their ports, oldest first, and tells their waiters when results come.

use std::hint::{cold_path, select_unpredictable};

use super::wheel::WORD;
use super::window::{Marks, Sequence, UNKNOWN, Waiter};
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
        let mut free = if width > 0 { cycle.free_ports } else { 0 };
        let mut first = self.window.head - self.window.head % WORD;
        while first < self.window.dispatched {
            let mut ready = self.wheel.take(first, now);
            if ready != 0 {
                let mut refused = 0;
                while ready != 0 {
                    match self.try_issue(first + u64::from(ready.trailing_zeros()), now, &mut free, cycle) {
                        Attempt::Issued => {
                            left -= 1;
                            free = if left > 0 { free } else { 0 };
                        }
                        Attempt::Refused => refused |= 1 << ready.trailing_zeros(),
                        Attempt::Early => {}
                    }
                    ready &= ready - 1;
                }
                self.wheel.park_word(first, refused, now + 1);
            }
            first += WORD;
        }
        if width > 0 {
            cycle.free_ports = free;
        }
        width - left
    }

    /// Here the wheel only says when to look, and its bits are never read.
    #[inline(never)]
    fn issue_in_order(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let (mut issued, mut free) = (0, cycle.free_ports);
        self.next_in_order = self.next_in_order.max(self.window.head);
        while self.next_in_order < self.window.dispatched {
            let entry = self.window.at(self.next_in_order);
            if !entry.marks.contains(Marks::ISSUED) {
                // The halves of a fused slot issue apart, but only the slot counts against the width.
                let slot_cost = entry.slots();
                let offered = if width > 0 && issued + slot_cost <= width { &mut free } else { &mut 0 };
                if entry.pending > 0 {
                    break;
                }
                match self.try_issue(self.next_in_order, cycle.number, offered, cycle) {
                    Attempt::Issued => issued += slot_cost,
                    Attempt::Refused => {
                        self.wheel.park(self.next_in_order, cycle.number + 1, true);
                        break;
                    }
                    Attempt::Early => break,
                }
            }
            self.next_in_order += 1;
        }
        cycle.free_ports = free;
        issued
    }

    /// Tries to issue a micro-op whose sources' times are all known, to one of the `free` ports.
    #[inline(always)]
    fn try_issue(&mut self, sequence: Sequence, now: u64, free: &mut u32, cycle: &mut Cycle) -> Attempt {
        let entry = self.window.at_mut(sequence);
        let (class, ready) = (entry.op.class, entry.time);
        if ready > UNKNOWN | now {
            cold_path();
            self.wheel.park(sequence, ready, true);
            return Attempt::Early;
        }
        let units = &mut cycle.shared.units;
        let Some(port) = units.claim(class, entry.ports & *free, now) else {
            units.count_denial(class, ready == UNKNOWN | now);
            return Attempt::Refused;
        };
        *free &= !port;
        let unit = units.of(class);
        let mut done = now + u64::from(unit.latency);
        self.held -= unit.frees;
        self.counts.count_issue(&entry.op);
        entry.marks |= Marks::ISSUED;
        if entry.marks.contains(Marks::WRONG_PATH) {
            done += u64::from(unit.assumed_hit);
        } else if !class.is_memory() {
            if entry.marks.contains(Marks::MISPREDICTED) {
                cold_path();
                self.squash.mispredict = Some((sequence, done));
            }
        } else if let Some(cycles) = self.lsu.issue_plainly(entry, self.guest.space, cycle) {
            done += cycles;
        } else {
            cold_path();
            self.issue_to_load_store_unit(sequence, done, cycle);
            return Attempt::Issued;
        }
        let waiters = entry.finish(done);
        self.wake(waiters, done);
        Attempt::Issued
    }

    /// Notes that a result is ready in cycle `done`, and tells those that wait for it.
    #[inline]
    pub(super) fn finish(&mut self, sequence: Sequence, done: u64) {
        let waiters = self.window.at_mut(sequence).finish(done);
        self.wake(waiters, done);
    }

    /// Tells a list of waiters that a source of theirs is ready in cycle `done`.
    #[inline(always)]
    fn wake(&mut self, mut waiter: Waiter, done: u64) {
        let known = UNKNOWN | done;
        while waiter != Waiter::NONE {
            let (slot, entry) = (waiter.slot(), self.window.at_mut(waiter.slot()));
            let ready = select_unpredictable(known > entry.time, known, entry.time);
            (entry.time, entry.pending) = (ready, entry.pending - 1);
            waiter = entry.next_waiter[waiter.source()];
            self.wheel.park(slot, ready, entry.pending == 0);
        }
    }
}
