//! What a profiler reads of a thread. It changes no timing.
//!
//! A block is executed long before it commits. So the source marks the blocks that interest it, and the thread
//! notes its counters when each of them has committed.

use std::collections::VecDeque;

use ergscope_engine::Time;

use crate::Core;
use crate::counters::SLOTS;
use crate::thread::{Cycle, Shared, Thread};

/// The cycles between samples. It is prime, so that few loops keep step with it.
const SAMPLE_PERIOD: u64 = 127;
const THREAD_BITS: u32 = 16;

/// A thread's counters at one point of its program.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Reading {
    /// The place in program order of the next micro-op. It compares with [`Origin::sequence`].
    pub sequence: u64,
    /// The time.
    pub time: Time,
    /// Instructions committed by the end of this cycle's commit.
    pub instructions: u64,
    /// Cycles in which the thread had something to run.
    pub cycles: u64,
    /// Mispredicted branches.
    pub mispredicts: u64,
    /// The dispatch slots of the whole core, by cause.
    pub slots: [u64; Reading::CAUSES],
}

impl Reading {
    /// How many fates a dispatch slot can have.
    pub const CAUSES: usize = SLOTS.len();

    /// The name of each, as in `cpu.slots.NAME`.
    pub fn causes() -> [&'static str; Reading::CAUSES] {
        SLOTS.map(|slot| slot.name)
    }
}

/// An instruction that was the oldest in flight when the sampling clock ticked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample {
    /// Its address.
    pub address: u64,
    /// The cycles that the sample stands for.
    pub cycles: u64,
}

/// What a thread has noted and nobody has taken yet.
#[derive(Debug, Default)]
pub struct Notes {
    /// One for each marked block that has committed, in order.
    pub readings: Vec<Reading>,
    /// Empty unless [`Core::start_sampling`] was called.
    pub samples: Vec<Sample>,
}

/// The micro-op behind a memory request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin {
    /// Its hardware thread, as a [`Source`](crate::Source) numbers them.
    pub thread: usize,
    /// Its place in that thread's program order.
    pub sequence: u64,
}

impl Origin {
    /// What the `origin` of a core's request stands for.
    #[inline]
    pub fn of(origin: u64) -> Origin {
        Origin { thread: (origin % (1 << THREAD_BITS)) as usize, sequence: origin >> THREAD_BITS }
    }

    #[inline(always)]
    pub(crate) fn packed(self) -> u64 {
        self.sequence << THREAD_BITS | self.thread as u64
    }
}

/// The end of a marked block, with the mispredicts up to there, which fetch counts.
struct Mark {
    sequence: u64,
    mispredicts: u64,
}

pub(crate) struct Probe {
    marks: VecDeque<Mark>,
    /// The sequence of the first of `marks`, and the thread's cycle of the next sample; or `u64::MAX`.
    next_mark: u64,
    next_sample: u64,
    notes: Notes,
}

impl Probe {
    pub(crate) fn new() -> Probe {
        Probe { marks: VecDeque::new(), next_mark: u64::MAX, next_sample: u64::MAX, notes: Notes::default() }
    }
}

impl Thread {
    /// Marks the block that has just been fed and predicted, whose micro-ops end before `sequence`.
    #[inline]
    pub(crate) fn mark(&mut self, sequence: u64) {
        self.probe.marks.push_back(Mark { sequence, mispredicts: self.front.branches.counters.mispredicts });
        self.probe.next_mark = self.probe.next_mark.min(sequence);
    }

    /// Follows a cycle of commit, before which `oldest` was the head of the window.
    #[inline(always)]
    pub(crate) fn probe_commit(&mut self, oldest: u64, cycle: &Cycle) {
        if self.window.head >= self.probe.next_mark {
            self.pass_marks(cycle);
        }
        if self.counts.thread.thread_cycles >= self.probe.next_sample {
            self.sample(oldest);
        }
    }

    #[inline(never)]
    fn pass_marks(&mut self, cycle: &Cycle) {
        let head = self.window.head;
        while let Some(Mark { sequence, mispredicts }) =
            self.probe.marks.pop_front_if(|mark| mark.sequence <= head)
        {
            let reading = Reading { sequence, mispredicts, ..self.reading(cycle.shared, cycle.time) };
            self.probe.notes.readings.push(reading);
        }
        self.probe.next_mark = self.probe.marks.front().map_or(u64::MAX, |mark| mark.sequence);
    }

    /// While the window is empty, ticks add up for the instruction that comes next.
    #[inline(never)]
    fn sample(&mut self, oldest: u64) {
        if oldest < self.window.tail {
            let ticks = (self.counts.thread.thread_cycles - self.probe.next_sample) / SAMPLE_PERIOD + 1;
            let sample = Sample { address: self.window.at(oldest).pc, cycles: ticks * SAMPLE_PERIOD };
            self.probe.next_sample += sample.cycles;
            self.probe.notes.samples.push(sample);
        }
    }

    #[inline]
    fn reading(&self, shared: &Shared, time: Time) -> Reading {
        Reading {
            sequence: self.window.head,
            time,
            instructions: self.counts.thread.instructions,
            cycles: self.counts.thread.thread_cycles,
            mispredicts: self.front.branches.counters.mispredicts,
            slots: shared.slots,
        }
    }
}

impl Core {
    /// Has every thread take [`Sample`]s from now on.
    pub fn start_sampling(&mut self) {
        for thread in &mut self.threads {
            thread.probe.next_sample = thread.counts.thread.thread_cycles + SAMPLE_PERIOD;
        }
    }

    /// A thread's notes, for the caller to empty.
    pub fn notes(&mut self, thread: usize) -> &mut Notes {
        &mut self.threads[thread].probe.notes
    }

    /// A thread's counters at `now`, which is not after [`Core::wake`]. Unless the thread has drained, they
    /// include the mispredicts of branches in flight.
    pub fn reading(&mut self, thread: usize, now: Time) -> Reading {
        self.catch_up(now);
        self.threads[thread].reading(&self.shared, now)
    }
}
