//! The front end: follows the predicted path, and delivers micro-ops to the queue before dispatch.
//!
//! Its depth shows only after a redirect, so it is modelled as a wait then, and not as stages.

mod feed;
mod fetch;
mod uop_cache;
mod warming;

use std::collections::VecDeque;

use ergscope_x86::uop::{MicroOp, Traits};
pub(crate) use uop_cache::UopCache;
pub use warming::Warmer;

use self::uop_cache::Cursor;
use crate::Config;
use crate::backend::Entry;
use crate::branch::{BranchContext, Prediction};
use crate::counters::Slot;

/// Where the next block comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Path {
    /// The program, which executes it.
    Correct,
    /// This address, unexecuted, until a mispredicted branch resolves.
    Wrong(u64),
    /// Nowhere: the wrong path has reached code that has never run.
    Lost,
    /// Nowhere: the thread drains, or has nothing to run.
    Stopped,
}

/// What fetch has from the instruction cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Line {
    None,
    Present(u64),
    Awaited(u64),
    /// The cache had no room for the request.
    Refused,
}

pub(crate) struct FrontEnd {
    pub(crate) path: Path,
    /// The first cycle in which it may fetch again.
    pub(crate) resume_at: u64,
    /// Slots in the micro-op queue.
    pub(crate) queued_slots: u32,
    /// Why the queue is empty, if it is.
    pub(crate) starved_by: Slot,
    pub(crate) branches: BranchContext,
    /// The prediction at the end of the block that fetch is working through.
    exit: Option<Prediction>,
    /// The slots of the micro-ops that are in the window, but have not been fetched.
    unfetched_slots: u32,
    /// The rest of a block that was too long to enter the window at once.
    staged: VecDeque<Entry>,
    /// The entry of the micro-op cache that is being filled.
    cursor: Option<Cursor>,
    /// Whether the last micro-ops came through the decoders.
    decoding: bool,
    line: Line,
    /// Numbers the instruction-cache requests, so that an answer for a squashed path is ignored.
    request: u16,
}

impl FrontEnd {
    pub(crate) fn new(config: &Config) -> FrontEnd {
        FrontEnd {
            path: Path::Stopped,
            resume_at: 0,
            queued_slots: 0,
            starved_by: Slot::NoThread,
            branches: BranchContext::new(&config.branch),
            exit: None,
            unfetched_slots: 0,
            staged: VecDeque::new(),
            cursor: None,
            decoding: false,
            line: Line::None,
            request: 0,
        }
    }

    /// Empties the front end, and has it deliver the correct path to dispatch `refill_latency` after cycle `at`.
    pub(crate) fn redirect(&mut self, at: u64, config: &Config) {
        self.path = Path::Correct;
        self.resume_at = at + u64::from(config.refill_latency) - 1;
        self.queued_slots = 0;
        self.starved_by = Slot::Recovery;
        self.exit = None;
        self.cursor = None;
        self.decoding = false;
        self.line = Line::None;
    }

    pub(crate) fn line_arrived(&mut self, request: u16) {
        if let Line::Awaited(line) = self.line
            && request == self.request
        {
            self.line = Line::Present(line);
        }
    }

    pub(crate) fn cache_has_room(&mut self) {
        if self.line == Line::Refused {
            self.line = Line::None;
        }
    }

    pub(crate) fn awaits_cache(&self) -> bool {
        matches!(self.line, Line::Awaited(_) | Line::Refused)
    }
}

/// Zero if a micro-op shares the slot of the one before it, and otherwise one.
#[inline(always)]
fn slots_of(op: &MicroOp, micro_fusion: bool) -> u32 {
    let fused = if micro_fusion { Traits::FUSED } else { Traits::empty() };
    u32::from(!op.traits.intersects(fused))
}
