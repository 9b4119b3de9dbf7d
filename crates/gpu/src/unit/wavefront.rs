//! A resident wavefront, as timing sees it.

use std::ops::Range;

use ergscope_gpu_isa::{Early, Next, Status};

use super::local::Turns;
use crate::counters::{Stall, Stalls};

/// The most instructions that a wavefront executes ahead of their issue.
pub(super) const MAX_AHEAD: usize = 128;

/// What every instruction needs comes first, for the host has to fetch that each time.
#[repr(C, align(64))]
pub(super) struct Wavefront<W> {
    /// Its work-group's slot in the compute unit, and its number in that group.
    pub(super) slot: u8,
    pub(super) index: u8,
    /// Its scheduler, and its place in that one's pool.
    pub(super) scheduler: u8,
    pub(super) place: u8,
    pub(super) status: Status,
    /// The part of `early` that has yet to issue.
    pub(super) ahead: Range<u8>,
    /// Its memory instructions that have yet to land, and the last end of those that have.
    pub(super) in_flight: u32,
    pub(super) drained: u64,
    pub(super) next: Next,
    /// The end of the instructions that it has fetched, and when the next of them is at hand.
    pub(super) fetched_to: u64,
    pub(super) fetched: u64,
    pub(super) timeline: Timeline,
    pub(super) waits: W,
    /// The instructions that it executed when it last ran ahead.
    pub(super) early: [Record; MAX_AHEAD],
}

/// An instruction that has been executed early, and what it asked of local memory.
#[derive(Clone, Copy, Default)]
#[repr(align(16))]
pub(super) struct Record(pub(super) Early, pub(super) Turns);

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
