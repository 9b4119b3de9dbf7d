//! A resident wavefront, as timing sees it.

use ergscope_gpu_isa::{Next, Status};

use crate::counters::{Stall, Stalls};

/// It is kept small and whole, for the host has to fetch it for every instruction.
#[repr(C, align(64))]
pub(super) struct Wavefront<W> {
    /// Its work-group's slot in the compute unit, and its number in that group.
    pub(super) slot: u8,
    pub(super) index: u8,
    /// Its scheduler, and its place in that one's pool.
    pub(super) scheduler: u8,
    pub(super) place: u8,
    pub(super) status: Status,
    /// Its memory instructions that have yet to land, and the last end of those that have.
    pub(super) in_flight: u32,
    pub(super) drained: u64,
    pub(super) next: Next,
    /// The end of the instructions that it has fetched, and when the next of them is at hand.
    pub(super) fetched_to: u64,
    pub(super) fetched: u64,
    pub(super) timeline: Timeline,
    pub(super) waits: W,
}

/// A wavefront's cycles from `since` on: it executes, then waits for `cause`, then queues for its unit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Timeline {
    since: u64,
    pub(super) executes_until: u64,
    pub(super) waits_until: u64,
    pub(super) cause: Stall,
    pub(super) queue: Stall,
}

impl Timeline {
    pub(super) fn starting(cycle: u64) -> Timeline {
        let (cause, queue) = (Stall::Fetch, Stall::Arbitration);
        Timeline { since: cycle, executes_until: cycle, waits_until: cycle, cause, queue }
    }

    /// Counts each cycle before `cycle` under one cause. Call it before any change.
    #[inline]
    pub(super) fn account(&mut self, cycle: u64, stalls: &mut Stalls) {
        let cycle = cycle.max(self.since);
        let executed = self.executes_until.max(self.since).min(cycle);
        let waited = self.waits_until.max(executed).min(cycle);
        stalls[Stall::Executing as usize] += executed - self.since;
        stalls[self.cause as usize] += waited - executed;
        stalls[self.queue as usize] += cycle - waited;
        self.since = cycle;
    }
}
