//! Commit: retires finished micro-ops in order, and frees what they held.

use super::resources::Resources;
use super::units::Units;
use super::window::{Marks, UNKNOWN};
use crate::thread::{Cycle, Thread};

impl Thread {
    /// Commits up to `width` slots, and returns how many.
    #[inline(always)]
    pub(crate) fn commit(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let oldest = self.window.head;
        let done_before = (cycle.number + 1).saturating_sub(cycle.shared.config.commit_latency.into());
        let is_due = oldest < self.window.dispatched && self.window.at(oldest).time < done_before;
        let slots = if is_due { self.retire(&cycle.shared.units, done_before, width) } else { 0 };
        self.probe_commit(oldest, cycle);
        if self.lsu.fence >= self.window.head
            && self.window.at(self.window.head).marks.contains(Marks::AWAITS_HEAD)
        {
            self.release_head(cycle.number);
        }
        slots
    }

    #[inline(always)]
    fn retire(&mut self, units: &Units, done_before: u64, width: u32) -> u32 {
        let (mut head, mut slots, mut freed) = (self.window.head, 0, Resources::NONE);
        while head < self.window.dispatched {
            let entry = self.window.at(head);
            if entry.time >= done_before || slots + entry.slots() > width {
                break;
            }
            slots += entry.slots();
            freed += units.needs(&entry.op).commit_frees;
            self.counts.count_commit(&entry.op);
            head += 1;
        }
        self.window.head = head;
        self.held -= freed;
        self.lsu.stores.commit(self.counts.committed_stores());
        self.counts.committed_slots += u64::from(slots);
        slots
    }

    /// Lets a fence or a locked instruction go, once it is the oldest and the store queue has drained.
    #[cold]
    fn release_head(&mut self, now: u64) {
        let (head, in_flight) = (self.window.head, self.window.head < self.window.dispatched);
        let entry = self.window.at_mut(head);
        if in_flight && self.lsu.stores.has_drained() {
            entry.marks -= Marks::AWAITS_HEAD;
            entry.pending -= 1;
            entry.time = entry.time.max(UNKNOWN | now);
            self.wheel.park(head, entry.time, true);
        }
    }

    /// What keeps the thread from committing, in words.
    pub(crate) fn describe_waiting(&self) -> String {
        let oldest = self.window.at(self.window.head);
        if self.window.head == self.window.dispatched {
            return match (self.front.awaits_cache(), self.lsu.stores.has_drained()) {
                (true, _) => "fetch waits for the instruction cache".into(),
                (_, false) => "a committed store waits for the data cache".into(),
                _ => format!("nothing is in flight, and dispatch waits on {:?}", self.stall(u64::MAX)),
            };
        }
        let awaited = match oldest.marks {
            marks if marks.contains(Marks::MISSED) => {
                format!("the data cache to answer for {:#x}", oldest.address)
            }
            marks if marks.contains(Marks::AWAITS_HEAD) => "older stores to reach the data cache".into(),
            marks if marks.contains(Marks::ISSUED) => "its result".into(),
            _ if oldest.pending > 0 => "its sources".into(),
            _ => "a port".into(),
        };
        format!("the {} at {:#x} waits for {awaited}", oldest.op.class.name(), oldest.pc)
    }

    /// When commit next has work, if that is known: to retire the oldest micro-op, or to let it issue.
    #[inline]
    pub(crate) fn next_commit(&self, commit_latency: u32) -> Option<u64> {
        let oldest = self.window.at(self.window.head);
        if self.window.head == self.window.dispatched {
            None
        } else if oldest.marks.contains(Marks::AWAITS_HEAD) {
            self.lsu.stores.has_drained().then_some(0)
        } else {
            oldest.is_timed().then_some(oldest.time + u64::from(commit_latency))
        }
    }
}
