//! Dispatch: allocates entries, renames, and links each micro-op to those it waits for.

use std::hint::{cold_path, select_unpredictable};

use super::load_store::LoadStoreUnit;
use super::rename::RenameTable;
use super::resources::Resources;
use super::wheel::Wheel;
use super::window::{Entry, Marks, Sequence, UNKNOWN, Waiter};
use crate::counters::Slot;
use crate::ring::Borrowed;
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

/// Where one cycle's micro-ops are linked to their producers.
struct Links<'a> {
    entries: Borrowed<'a, Entry>,
    wheel: &'a mut Wheel,
    /// The youngest micro-op that has committed.
    committed: Sequence,
    earliest_issue: u64,
}

impl Links<'_> {
    /// A micro-op that must be the oldest has itself as its third producer.
    #[inline(always)]
    fn await_producers(&mut self, sequence: Sequence, [left, right, third]: [Sequence; 3]) {
        let (entries, mut wait) = (&mut self.entries, Wait { until: self.earliest_issue as i64, pending: 0 });
        if third > self.committed {
            cold_path();
            if third == sequence {
                wait.pending = 1;
            } else {
                entries.at(sequence).next_waiter[2] = wait.join(entries.at(third), Waiter::new(sequence, 2));
            }
        }
        entries.at(sequence).next_waiter[0] = wait.join(entries.at(left), Waiter::new(sequence, 0));
        entries.at(sequence).next_waiter[1] = wait.join(entries.at(right), Waiter::new(sequence, 1));
        let entry = entries.at(sequence);
        (entry.time, entry.pending) = (UNKNOWN | wait.until as u64, wait.pending as u8);
        entry.waiters = Waiter::NONE;
        self.wheel.park(sequence, wait.until as u64, wait.pending == 0);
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
        let (mut next, fetched, committed) =
            (self.window.dispatched, self.window.fetched, self.window.head - 1);
        self.table.follow_commit(committed);
        let earliest_issue = cycle.number + u64::from(config.issue_latency);
        let mut links =
            Links { entries: self.window.entries(), wheel: &mut self.wheel, committed, earliest_issue };
        let offered = room.within(width);
        let (mut left, mut wasted) = (offered, 0);
        while next < fetched {
            let entry = links.entries.at(next);
            let needs = units.needs(&entry.op);
            if let Some(structure) = (left - needs.takes).overdrawn() {
                if (offered - left + needs.takes).slots() > width {
                    cycle.moved = true;
                } else {
                    self.blocked_by = structure;
                }
                break;
            }
            left -= needs.takes;
            self.counts.count_dispatch(&entry.op);
            // Where wasted micro-ops wait matters little, so they are spared the binding.
            let is_wasted = entry.marks.contains(Marks::WASTED);
            if is_wasted {
                wasted += entry.slots();
            }
            if needs.is_plain {
                entry.ports = if is_wasted { needs.ports } else { needs.bind(binder) };
                let producers = rename(entry, next, committed, &mut self.table, &mut self.lsu);
                links.await_producers(next, producers);
            } else if needs.is_eliminated() {
                entry.time = cycle.number;
                entry.marks |= Marks::ISSUED;
                self.table.eliminate(&entry.op);
            } else {
                cold_path();
                entry.ports = if is_wasted { needs.ports } else { needs.bind(binder) };
                let [left, right, _] = self.table.rename(&entry.op, next);
                self.lsu.enter_fence(entry, next);
                links.await_producers(next, [left, right, next]);
            }
            next += 1;
        }
        let slots = (offered - left).slots();
        self.window.dispatched = next;
        self.held += offered - left;
        self.front.queued_slots -= slots;
        self.counts.dispatched_slots += u64::from(slots);
        fates[Slot::Used as usize] += u64::from(slots - wasted);
        fates[Slot::WrongPath as usize] += u64::from(wasted);
        slots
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

/// Renames a plain micro-op, and returns those that it waits for.
#[inline(always)]
fn rename(
    entry: &mut Entry,
    sequence: Sequence,
    committed: Sequence,
    table: &mut RenameTable,
    lsu: &mut LoadStoreUnit,
) -> [Sequence; 3] {
    let [left, right, mut third] = table.rename(&entry.op, sequence);
    if entry.marks.intersects(Marks::WRONG_PATH | Marks::MISPREDICTED) {
        if entry.marks.contains(Marks::MISPREDICTED) {
            cold_path();
            table.save();
        }
    } else if entry.op.class.is_memory() {
        third = lsu.enter(entry, sequence, committed, left, table);
    }
    [left, right, third]
}
