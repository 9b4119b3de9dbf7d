//! Dispatch: allocates entries, renames, and links each micro-op to those it waits for.

use std::hint::{cold_path, select_unpredictable};

use ergscope_x86::uop::Class;

use super::load_store::LoadStoreUnit;
use super::rename::RenameTable;
use super::resources::Resources;
use super::window::{Entry, Marks, Sequence, UNKNOWN, Waiter};
use crate::counters::Slot;
use crate::thread::{Cycle, Shared, Thread};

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
        let done = producer.time as i64;
        self.until = select_unpredictable(done > self.until, done, self.until);
        self.pending += producer.time / UNKNOWN;
        std::mem::replace(&mut producer.waiters, waiter)
    }
}

impl Thread {
    /// Moves up to `width` slots from the queue to the reorder buffer while there is `room`, and returns how many.
    #[inline(always)]
    pub(crate) fn dispatch(&mut self, cycle: &mut Cycle, width: u32, room: Resources) -> u32 {
        if self.window.dispatched == self.window.fetched || cycle.number < self.replay_at || width == 0 {
            return 0;
        }
        let Shared { units, binder, config, slots: fates, .. } = &mut *cycle.shared;
        let (committed, earliest_issue) =
            (self.window.head - 1, cycle.number + u64::from(config.issue_latency));
        let (mut next, mut left, mut slots, mut wasted) = (self.window.dispatched, room, 0, 0);
        while next < self.window.fetched {
            let entry = self.window.at_mut(next);
            let (needs, slot) = (units.needs(&entry.op), entry.slots());
            if slots + slot > width {
                cycle.moved = true;
                break;
            }
            if let Some(structure) = (left - needs.takes).overdrawn() {
                self.blocked_by = structure;
                break;
            }
            (left, slots) = (left - needs.takes, slots + slot);
            self.counts.count_dispatch(&entry.op);
            // Where wasted micro-ops wait matters little, so they are spared the binding.
            let is_wasted = entry.marks.contains(Marks::WASTED);
            if is_wasted {
                wasted += slot;
            }
            if needs.is_eliminated() {
                entry.time = cycle.number;
                entry.marks |= Marks::ISSUED;
                self.table.eliminate(&entry.op);
            } else {
                entry.ports = if is_wasted { needs.ports } else { binder.bind(&needs.choices) & needs.ports };
                let producers = rename(entry, next, committed, &mut self.table, &mut self.lsu);
                self.await_producers(next, producers, committed, earliest_issue);
            }
            next += 1;
        }
        self.window.dispatched = next;
        self.held += room - left;
        self.front.queued_slots -= slots;
        self.counts.dispatched_slots += u64::from(slots);
        fates[Slot::Used as usize] += u64::from(slots - wasted);
        fates[Slot::WrongPath as usize] += u64::from(wasted);
        slots
    }

    /// Links a micro-op to its producers. `committed` stands for all that have committed.
    #[inline(always)]
    fn await_producers(
        &mut self,
        sequence: Sequence,
        [left, right, third]: [Sequence; 3],
        committed: Sequence,
        earliest_issue: u64,
    ) {
        let mut wait = Wait { until: earliest_issue as i64, pending: 0 };
        if third > committed {
            cold_path();
            if third == sequence {
                wait.pending = 1;
            } else {
                self.window.at_mut(sequence).next_waiter[2] =
                    wait.join(self.window.at_mut(third), Waiter::new(sequence, 2));
            }
        }
        let mut link = |source, producer| {
            let producer = select_unpredictable(producer > committed, producer, committed);
            wait.join(self.window.at_mut(producer), Waiter::new(sequence, source))
        };
        let next_waiters = [link(0, left), link(1, right)];
        let entry = self.window.at_mut(sequence);
        entry.next_waiter[..2].copy_from_slice(&next_waiters);
        (entry.time, entry.pending) = (UNKNOWN | wait.until as u64, wait.pending as u8);
        entry.waiters = Waiter::NONE;
        self.wheel.park(sequence, wait.until as u64, wait.pending == 0);
    }

    /// Why this thread leaves dispatch slots empty.
    #[inline(always)]
    pub(crate) fn stall(&self, cycle: u64) -> Slot {
        if cycle < self.replay_at {
            Slot::Recovery
        } else if self.window.dispatched == self.window.fetched {
            self.front.starved_by
        } else if self.window.at(self.window.head).marks.contains(Marks::MISSED)
            || self.store_miss_blocks(self.blocked_by)
        {
            Slot::Memory
        } else {
            self.blocked_by.cause()
        }
    }
}

/// Renames a micro-op that will execute, and returns those that it waits for. One that must be the oldest waits
/// for itself.
#[inline(always)]
fn rename(
    entry: &mut Entry,
    sequence: Sequence,
    committed: Sequence,
    table: &mut RenameTable,
    lsu: &mut LoadStoreUnit,
) -> [Sequence; 3] {
    let [left, right, mut third] = [0, 1, 2].map(|source| table.producer(entry.op.sources[source]));
    table.write(&entry.op, sequence);
    if matches!(entry.op.class, Class::Atomic | Class::Fence) {
        cold_path();
        lsu.enter_fence(entry, sequence);
        third = sequence;
    } else if entry.marks.intersects(Marks::WRONG_PATH | Marks::MISPREDICTED) {
        if entry.marks.contains(Marks::MISPREDICTED) {
            cold_path();
            table.save();
        }
    } else if entry.op.class.is_memory() {
        third = lsu.enter(entry, sequence, committed, left, table);
    }
    [left, right, third]
}
