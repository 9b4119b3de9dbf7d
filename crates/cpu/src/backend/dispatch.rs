//! Dispatch: allocates entries, renames, and links each micro-op to those it waits for.

use std::hint::select_unpredictable;

use ergscope_x86::uop::Traits;

use super::resources::Resources;
use super::window::{Marks, NO_WAITER, Sequence, UNKNOWN};
use crate::counters::Slot;
use crate::thread::{Cycle, Thread};

impl Thread {
    /// Dispatches up to `width` slots in order, and returns how many.
    pub(crate) fn dispatch(&mut self, cycle: &mut Cycle, width: u32, room: Resources) -> u32 {
        if cycle.number < self.replay_at || width == 0 {
            return 0;
        }
        let (mut left, mut slots, mut wasted) = (room, 0, 0);
        while self.window.dispatched < self.window.fetched {
            let entry = self.window.at(self.window.dispatched);
            let op = &entry.op;
            let slot = u32::from(!op.traits.contains(Traits::FUSED));
            if slots + slot > width {
                cycle.moved = true;
                break;
            }
            let after = left - cycle.shared.units.of(op.class).takes - Resources::of_traits(op.traits);
            if let Some(structure) = after.overdrawn() {
                self.blocked_by = structure;
                break;
            }
            left = after;
            slots += slot;
            wasted += slot & u32::from(entry.marks.contains(Marks::WASTED));
            self.counts.count_dispatch(op);
            self.rename(cycle);
        }
        self.held += room - left;
        self.front.queued_slots -= slots;
        self.counts.dispatched_slots += u64::from(slots);
        cycle.shared.slots[Slot::Used as usize] += u64::from(slots - wasted);
        cycle.shared.slots[Slot::WrongPath as usize] += u64::from(wasted);
        slots
    }

    #[inline(always)]
    fn rename(&mut self, cycle: &mut Cycle) {
        let sequence = self.window.dispatched;
        self.window.dispatched += 1;
        let entry = self.window.at_mut(sequence);
        let (op, marks) = (entry.op, entry.marks);
        if cycle.shared.units.of(op.class).is_eliminated() {
            entry.done = cycle.number;
            entry.marks |= Marks::ISSUED;
            return self.table.eliminate(&op);
        }
        let mut producers = self.table.producers(&op);
        self.table.write(&op, sequence);
        let mut held_back = false;
        if op.class.is_memory() {
            (producers[2], held_back) = self.enter_load_store_unit(sequence, producers[0]);
        }
        if marks.contains(Marks::MISPREDICTED) {
            self.table_at_mispredict.clone_from(&self.table);
        }
        self.link(sequence, producers, held_back, cycle);
    }

    /// Puts a micro-op on its producers' lists of waiters, and on the wheel if it need wait for none.
    ///
    /// Whether a producer has issued is as good as random to the host, so this joins the list either way:
    /// the list of one that has issued is never walked again.
    #[inline(always)]
    fn link(&mut self, sequence: Sequence, producers: [Sequence; 3], held_back: bool, cycle: &Cycle) {
        let window = &mut self.window;
        let (slot, committed) = (window.slot(sequence), window.committed_slot());
        let mut ready = (cycle.number + u64::from(cycle.shared.config.issue_latency)) as i64;
        let mut pending = u8::from(held_back);
        let (mut slots, mut next_waiter) = ([committed as u16; 3], [NO_WAITER; 3]);
        let sources = if producers[2] >= window.head { 3 } else { 2 };
        for source in 0..sources {
            let in_flight = producers[source] >= window.head;
            let place = select_unpredictable(in_flight, window.slot(producers[source]), committed);
            let producer = &mut window[place];
            ready = ready.max(producer.done as i64);
            pending += (producer.done / UNKNOWN) as u8;
            slots[source] = place as u16;
            next_waiter[source] = std::mem::replace(&mut producer.waiters, (slot * 4 + source) as u16);
        }
        let entry = &mut window[slot];
        entry.ready = ready as u64;
        entry.done = UNKNOWN;
        entry.pending = pending;
        entry.waiters = NO_WAITER;
        entry.producers = slots;
        entry.next_waiter = next_waiter;
        entry.bucket = self.wheel.park(slot, entry.ready, cycle.number, pending == 0);
    }

    /// Why this thread leaves dispatch slots empty.
    #[inline]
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
