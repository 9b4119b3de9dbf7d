//! Commit: retires finished micro-ops in order, and frees what they held.

use ergscope_x86::uop::Traits;

use super::resources::Resources;
use super::window::{Marks, UNKNOWN};
use crate::thread::{Cycle, Thread};

impl Thread {
    /// Commits up to `width` slots, and returns how many.
    pub(crate) fn commit(&mut self, cycle: &mut Cycle, width: u32) -> u32 {
        let delay = u64::from(cycle.shared.config.commit_latency);
        let first = self.window.head;
        let (mut head, mut slots, mut freed) = (first, 0, Resources::NONE);
        let (mut instructions, mut stores) = (0, 0);
        while head < self.window.dispatched {
            let entry = self.window.at(head);
            let op = &entry.op;
            let slot = u32::from(!op.traits.contains(Traits::FUSED));
            if entry.done + delay > cycle.number || slots + slot > width {
                break;
            }
            slots += slot;
            freed += cycle.shared.units.of(op.class).commit_frees + Resources::of_traits(op.traits);
            instructions += u64::from(op.retires);
            stores += u64::from(op.class.is_store_data());
            self.counts.uops[op.class as usize].committed += 1;
            head += 1;
        }
        self.window.head = head;
        self.held -= freed;
        self.lsu.stores.committed += stores;
        self.counts.thread.instructions += instructions;
        self.counts.committed_slots += u64::from(slots);
        self.probe_commit(first, cycle);
        self.release_head(cycle.number);
        slots
    }

    /// Lets a fence or a locked instruction go, once it is the oldest and the store queue has drained.
    #[inline]
    fn release_head(&mut self, now: u64) {
        let (slot, in_flight) =
            (self.window.slot(self.window.head), self.window.head < self.window.dispatched);
        let entry = &mut self.window[slot];
        if entry.marks.contains(Marks::AWAITS_HEAD) && in_flight && self.lsu.stores.has_drained() {
            entry.marks -= Marks::AWAITS_HEAD;
            entry.pending -= 1;
            entry.ready = entry.ready.max(now);
            entry.bucket = self.wheel.park(slot, entry.ready, now, true);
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

    /// When the oldest micro-op can commit, if that is known.
    #[inline]
    pub(crate) fn next_commit(&self, commit_latency: u32) -> Option<u64> {
        let done = self.window.at(self.window.head).done;
        (self.window.head < self.window.dispatched && done != UNKNOWN)
            .then_some(done + u64::from(commit_latency))
    }
}
