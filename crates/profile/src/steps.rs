//! What each stretch of a hardware thread's work cost: joins what execution, commit and the caches tell.

use ergscope_cpu::Reading;
use ergscope_memory::Level;
use ergscope_x86::Trace;
use ergscope_x86::uop::Cracked;

use crate::follower::Transfer;
use crate::markers::ThreadMarker;
use crate::share::Share;
use crate::{Counter, Counts};

/// Stores miss after they commit, so this many committed steps are kept open.
const OPEN_STEPS: usize = 128;
/// A step has at most this many blocks, which bounds the misses that wait to be charged.
const LONGEST_STEP: u32 = 256;

/// What ends a step.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    Nothing,
    Transfer(Transfer),
    Marker(ThreadMarker),
}

/// Running totals of what execution alone tells.
#[derive(Clone, Copy, Default)]
struct Work {
    instructions: u64,
    accesses: u64,
    stores: u64,
    flops: u64,
}

struct Step {
    work: Work,
    event: Event,
}

/// Dispatch slots by cause.
pub(crate) type Slots = [u64; Reading::CAUSES];

/// The steps of one hardware thread that are yet to be charged.
#[derive(Default)]
pub(crate) struct Steps {
    work: Work,
    blocks_left: u32,
    executed: Vec<Step>,
    /// The thread's own totals at the end of each of the first `executed`.
    committed: Vec<Reading>,
    /// By the sequence of the micro-op that caused them.
    misses: Vec<(u64, Counter)>,
    /// The totals at the end of the last step that was charged.
    charged: (Work, Reading),
    /// What `work.instructions` is ahead of the core's count, having run in functional mode.
    untimed: u64,
    pub(crate) share: Share,
}

impl Steps {
    /// Counts what a block did besides its instructions, and says whether the step has grown long enough to end.
    #[inline(always)]
    pub(crate) fn count(&mut self, code: &Cracked, trace: &Trace) -> bool {
        self.work.accesses += trace.accesses.len() as u64;
        for access in &trace.accesses {
            self.work.stores += u64::from(access.write);
        }
        self.work.flops += code.flops(trace.executed);
        self.blocks_left = self.blocks_left.saturating_sub(1);
        self.blocks_left == 0
    }

    #[inline(always)]
    pub(crate) fn count_instructions(&mut self, instructions: u64) {
        self.work.instructions += instructions;
    }

    #[inline(always)]
    pub(crate) fn end(&mut self, event: Event) {
        self.executed.push(Step { work: self.work, event });
        self.blocks_left = LONGEST_STEP;
    }

    /// Changes what ended the latest step.
    pub(crate) fn amend(&mut self, event: Event) {
        self.executed.pop();
        self.end(event);
    }

    pub(crate) fn commit(&mut self, readings: &[Reading]) {
        self.committed.extend(readings.iter().map(|reading| self.share.of(reading)));
    }

    /// Without a core, steps commit at once and cost nothing but their work.
    pub(crate) fn commit_untimed(&mut self) {
        self.committed.resize(self.executed.len(), self.charged.1);
    }

    #[inline]
    pub(crate) fn miss(&mut self, sequence: u64, level: Level) {
        let counter = match level {
            Level::L1i => Counter::L1iMisses,
            Level::L1d => Counter::L1dMisses,
            Level::L2 => Counter::L2Misses,
            Level::L3 => Counter::L3Misses,
            Level::Itlb => Counter::ItlbMisses,
            Level::Dtlb => Counter::DtlbMisses,
        };
        self.misses.push((sequence, counter));
    }

    /// Starts afresh, with nothing in flight. `reading` is `None` in functional mode.
    pub(crate) fn start(&mut self, reading: Option<&Reading>) {
        let own = reading.map_or(self.charged.1, |reading| self.share.of(reading));
        self.charged = (self.work, own);
        self.untimed = self.work.instructions.wrapping_sub(own.instructions);
    }

    /// Ends the last step at `reading`. If the run was cut short, what has not committed is dropped.
    pub(crate) fn stop(&mut self, reading: Option<&Reading>) {
        let Some(reading) = reading else {
            self.end(Event::Nothing);
            return self.commit_untimed();
        };
        if let Some(unfinished) = self.executed.get(self.committed.len()) {
            self.work = unfinished.work;
        }
        self.work.instructions = reading.instructions.wrapping_add(self.untimed);
        self.executed.truncate(self.committed.len());
        self.end(Event::Nothing);
        self.commit(&[Reading { sequence: u64::MAX, ..*reading }]);
    }

    /// Hands over the cost and the event of each committed step, but for the latest few unless `all`.
    #[inline]
    pub(crate) fn settle(&mut self, all: bool, mut charge: impl FnMut(&Counts, &Slots, Event)) {
        let count = self.committed.len().saturating_sub(if all { 0 } else { OPEN_STEPS });
        if !all && count < OPEN_STEPS {
            return;
        }
        self.misses.sort_by_key(|&(sequence, _)| sequence);
        let (mut before, mut misses) = ((&self.charged.0, &self.charged.1), 0);
        for (step, reading) in self.executed.iter().zip(&self.committed[..count]) {
            let mut cost = cost_between(before, (&step.work, reading));
            while let Some(&(_, counter)) = self.misses.get(misses).filter(|miss| miss.0 < reading.sequence) {
                cost[counter] += 1.0;
                misses += 1;
            }
            let slots = std::array::from_fn(|cause| reading.slots[cause].wrapping_sub(before.1.slots[cause]));
            charge(&cost, &slots, step.event);
            before = (&step.work, reading);
        }
        self.charged = (*before.0, *before.1);
        self.misses.drain(..misses);
        self.executed.drain(..count);
        self.committed.drain(..count);
    }
}

#[inline(always)]
fn cost_between((work_then, then): (&Work, &Reading), (work, now): (&Work, &Reading)) -> Counts {
    // A signed number becomes a float in one instruction.
    let since = |now: u64, then: u64| now.wrapping_sub(then) as i64 as f64;
    let mut cost = Counts::default();
    cost[Counter::Instructions] = since(work.instructions, work_then.instructions);
    cost[Counter::Stores] = since(work.stores, work_then.stores);
    cost[Counter::Loads] = since(work.accesses, work_then.accesses) - cost[Counter::Stores];
    cost[Counter::Flops] = since(work.flops, work_then.flops);
    cost[Counter::Cycles] = since(now.cycles, then.cycles);
    cost[Counter::Seconds] = since(now.time.0, then.time.0) * 1e-15;
    cost[Counter::Mispredicts] = since(now.mispredicts, then.mispredicts);
    cost
}
