//! Dispatch: allocates entries, renames, and links each micro-op to those it waits for.

use std::hint::select_unpredictable;

use ergscope_x86::uop::Class;

use super::resources::Resources;
use super::units::Classes;
use super::window::{Entry, Marks, Sequence, UNKNOWN, Waiter};
use crate::counters::Slot;
use crate::thread::{Cycle, Thread};

/// What a micro-op waits for.
struct Wait {
    /// When the sources with a known time are ready.
    until: i64,
    /// The others.
    pending: u64,
}

impl Wait {
    /// Puts `waiter` on a producer's list, and returns the one after it.
    ///
    /// Whether a producer has issued is as good as random to the host, so this joins the list either way: the list
    /// of one that has issued is never walked again.
    #[inline(always)]
    fn join(&mut self, producer: &mut Entry, waiter: Waiter) -> Waiter {
        let done = producer.done as i64;
        self.until = select_unpredictable(done > self.until, done, self.until);
        self.pending += producer.done / UNKNOWN;
        std::mem::replace(&mut producer.waiters, waiter)
    }
}

impl Thread {
    /// Dispatches up to `width` slots in order, and returns how many.
    #[inline(always)]
    pub(crate) fn dispatch(&mut self, cycle: &mut Cycle, width: u32, room: Resources) -> u32 {
        if self.window.dispatched == self.window.fetched || cycle.number < self.replay_at || width == 0 {
            return 0;
        }
        let first = self.window.dispatched;
        let slots = self.allocate(cycle, room + Resources::of_slots(width));
        if self.window.dispatched > first {
            let earliest_issue = cycle.number + u64::from(cycle.shared.config.issue_latency);
            self.rename(first, cycle.shared.units.eliminated, cycle.number, earliest_issue);
        }
        slots
    }

    /// Moves micro-ops from the queue to the reorder buffer while there is room, and returns their slots.
    #[inline(always)]
    fn allocate(&mut self, cycle: &mut Cycle, room: Resources) -> u32 {
        let (mut next, mut left, mut wasted) = (self.window.dispatched, room, 0);
        while next < self.window.fetched {
            let entry = self.window.at_mut(next);
            let needs = cycle.shared.units.needs(&entry.op);
            let after = left - needs.takes;
            if after.is_overdrawn() {
                match after.overdrawn() {
                    Some(structure) => self.blocked_by = structure,
                    None => cycle.moved = true,
                }
                break;
            }
            left = after;
            // Where wasted micro-ops wait matters little, so they are spared the binding.
            entry.ports = if entry.marks.contains(Marks::WASTED) {
                wasted += needs.slots();
                needs.ports
            } else {
                cycle.shared.units.bind(&entry.op)
            };
            self.counts.count_dispatch(&entry.op);
            next += 1;
        }
        let slots = (room - left).slots();
        self.window.dispatched = next;
        self.held += room - left;
        self.front.queued_slots -= slots;
        self.counts.dispatched_slots += u64::from(slots);
        cycle.shared.slots[Slot::Used as usize] += u64::from(slots - wasted);
        cycle.shared.slots[Slot::WrongPath as usize] += u64::from(wasted);
        slots
    }

    /// Renames the micro-ops that have just been allocated, from `first` on.
    #[inline(always)]
    fn rename(&mut self, first: Sequence, eliminated: Classes, now: u64, earliest_issue: u64) {
        let committed = self.window.head - 1;
        for sequence in first..self.window.dispatched {
            let entry = self.window.at_mut(sequence);
            if eliminated.contains(entry.op.class) {
                entry.done = now;
                entry.marks |= Marks::ISSUED;
                self.table.eliminate(&entry.op);
                continue;
            }
            let [left, right, mut third] = self.table.producers(&entry.op);
            self.table.write(&entry.op, sequence);
            let mut wait = Wait { until: earliest_issue as i64, pending: 0 };
            if entry.op.class.is_memory() {
                if matches!(entry.op.class, Class::Atomic | Class::Fence)
                    || !entry.marks.contains(Marks::WRONG_PATH)
                {
                    let held_back;
                    (third, held_back) = self.enter_load_store_unit(sequence, left);
                    wait.pending = held_back.into();
                }
            } else if entry.marks.contains(Marks::MISPREDICTED) {
                self.save_table();
            }
            if third > committed {
                self.window.at_mut(sequence).next_waiter[2] =
                    wait.join(self.window.at_mut(third), Waiter::new(sequence, 2));
            }
            // The last micro-op to commit stands for all before it.
            let mut link = |source, producer| {
                let producer = select_unpredictable(producer > committed, producer, committed);
                wait.join(self.window.at_mut(producer), Waiter::new(sequence, source))
            };
            let next_waiters = [link(0, left), link(1, right)];
            let entry = self.window.at_mut(sequence);
            entry.next_waiter[..2].copy_from_slice(&next_waiters);
            (entry.ready, entry.pending) = (wait.until as u64, wait.pending as u8);
            (entry.done, entry.waiters) = (UNKNOWN, Waiter::NONE);
            self.wheel.park(sequence as usize, wait.until as u64, now, wait.pending == 0);
        }
    }

    #[cold]
    fn save_table(&mut self) {
        self.table_at_mispredict.clone_from(&self.table);
    }

    /// Why this thread leaves dispatch slots empty.
    #[inline]
    pub(crate) fn stall(&self, cycle: u64) -> Slot {
        if cycle < self.replay_at {
            return Slot::Recovery;
        }
        let awaits_memory = self.window.at(self.window.head).marks.contains(Marks::MISSED)
            | self.store_miss_blocks(self.blocked_by);
        let blocked = select_unpredictable(awaits_memory, Slot::Memory, self.blocked_by.cause());
        select_unpredictable(self.window.dispatched == self.window.fetched, self.front.starved_by, blocked)
    }
}
