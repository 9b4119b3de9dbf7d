//! A wavefront pool, and the choice among its wavefronts.

use std::ops::Range;

use smallvec::SmallVec;

use crate::Scheduling;
use crate::agenda::NEVER;
use crate::config::MAX_WAVEFRONTS;
use crate::families::PIPES;

/// What a scheduler needs to know of a wavefront.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) wavefront: u16,
    pub(super) pipe: u8,
    /// Whether its next instruction goes to global memory.
    pub(super) global: bool,
    /// The first cycle in which only other wavefronts can hold it up.
    pub(super) ready: u64,
}

/// A candidate in one word, with its cycle on top so that words compare as cycles do. Every turn reads the whole pool.
#[derive(Clone, Copy, Debug)]
struct Packed(u64);

impl Packed {
    const GLOBAL_SHIFT: u32 = PIPES.ilog2();
    const WAVEFRONT_SHIFT: u32 = Self::GLOBAL_SHIFT + 1;
    /// This leaves room for five hours of the fastest clock.
    const CYCLE_SHIFT: u32 = Self::WAVEFRONT_SHIFT + MAX_WAVEFRONTS.ilog2();
    const LAST_CYCLE: u64 = NEVER >> Self::CYCLE_SHIFT;

    #[inline]
    fn new(Candidate { wavefront, pipe, global, ready }: Candidate) -> Packed {
        let flags = u64::from(wavefront) << Self::WAVEFRONT_SHIFT | u64::from(global) << Self::GLOBAL_SHIFT;
        Packed(Self::cycle(ready) | flags | u64::from(pipe))
    }

    #[inline]
    fn cycle(cycle: u64) -> u64 {
        cycle.min(Self::LAST_CYCLE) << Self::CYCLE_SHIFT
    }

    #[inline]
    fn unpack(self) -> Candidate {
        Candidate {
            wavefront: (self.0 >> Self::WAVEFRONT_SHIFT) as u16 % MAX_WAVEFRONTS as u16,
            pipe: self.0 as u8 % PIPES as u8,
            global: self.0 >> Self::GLOBAL_SHIFT & 1 == 1,
            ready: self.0 >> Self::CYCLE_SHIFT,
        }
    }
}

#[derive(Debug, Default)]
#[repr(C, align(64))]
pub(super) struct Scheduler {
    /// Oldest first.
    pool: SmallVec<[Packed; 16]>,
    /// The place in the pool of the wavefront that went first in the last turn that issued.
    leader: usize,
    /// How many of those that come first in the order are known not to be able to issue in this cycle.
    passed_over: usize,
    /// When each pipe is free, as a packed cycle.
    pipes: [u64; PIPES],
}

impl Scheduler {
    pub(super) fn len(&self) -> usize {
        self.pool.len()
    }

    pub(super) fn add(&mut self, wavefront: u16) {
        self.pool.push(Packed::new(Candidate { wavefront, pipe: 0, global: false, ready: NEVER }));
    }

    /// Returns the wavefronts that move up a place.
    pub(super) fn remove(&mut self, place: usize) -> impl Iterator<Item = usize> {
        self.pool.remove(place);
        self.leader = if place == self.leader { 0 } else { self.leader - usize::from(place < self.leader) };
        self.pool[place..].iter().map(|candidate| candidate.unpack().wavefront.into())
    }

    #[inline]
    pub(super) fn update(&mut self, place: usize, candidate: Candidate) {
        (self.pool[place], self.passed_over) = (Packed::new(candidate), 0);
    }

    #[inline]
    pub(super) fn hold_pipe(&mut self, pipe: u8, until: u64) {
        self.pipes[usize::from(pipe) % PIPES] = Packed::cycle(until);
    }

    /// The wavefront that will go first in its turn in `cycle`, unless an earlier turn changes that.
    #[inline(always)]
    pub(super) fn foresee(&mut self, scheduling: Scheduling, cycle: u64, blocked: bool) -> Option<u16> {
        let (pool, order) = (&self.pool[..], self.order(scheduling));
        let mut rank = 0;
        while rank < pool.len() && !self.can_issue(pool[order.place(rank)], cycle, blocked) {
            rank += 1;
        }
        let first = (rank < pool.len()).then(|| pool[order.place(rank)].unpack().wavefront);
        self.passed_over = rank;
        first
    }

    #[inline]
    pub(super) fn order(&self, scheduling: Scheduling) -> Order {
        Order { scheduling, leader: self.leader, ranks: self.passed_over..self.pool.len() }
    }

    pub(super) fn lead_with(&mut self, place: usize) {
        self.leader = place;
    }

    /// The wavefront at `place`, if it can issue in `cycle`. Nothing goes to global memory while that is `blocked`.
    #[inline]
    pub(super) fn offer(&self, place: usize, cycle: u64, blocked: bool) -> Option<Candidate> {
        let candidate = self.pool[place];
        self.can_issue(candidate, cycle, blocked).then(|| candidate.unpack())
    }

    /// The first cycle in which any wavefront can issue, as things stand.
    #[inline(always)]
    pub(super) fn next_issue(&self, blocked: bool) -> u64 {
        let mut first = NEVER;
        // With the test outside the loop, the usual case has none.
        if blocked {
            self.pool.iter().for_each(|&candidate| first = first.min(self.earliest(candidate, true)));
        } else {
            for &candidate in &self.pool {
                first = first.min(self.earliest(candidate, false));
            }
        }
        match first >> Packed::CYCLE_SHIFT {
            Packed::LAST_CYCLE => NEVER,
            cycle => cycle,
        }
    }

    #[inline(always)]
    fn can_issue(&self, candidate: Packed, cycle: u64, blocked: bool) -> bool {
        self.earliest(candidate, blocked) >> Packed::CYCLE_SHIFT <= cycle
    }

    /// A packed cycle.
    #[inline(always)]
    fn earliest(&self, candidate: Packed, blocked: bool) -> u64 {
        let Candidate { pipe, global, .. } = candidate.unpack();
        if blocked & global { NEVER } else { candidate.0.max(self.pipes[usize::from(pipe)]) }
    }
}

/// The places in a pool, in the order in which they are offered a turn.
pub(super) struct Order {
    scheduling: Scheduling,
    leader: usize,
    /// Those that are left, of all in the pool.
    ranks: Range<usize>,
}

impl Order {
    #[inline(always)]
    fn place(&self, rank: usize) -> usize {
        let (after_leader, len) = (self.leader + 1 + rank, self.ranks.end);
        match self.scheduling {
            Scheduling::RoundRobin => after_leader.min(after_leader.wrapping_sub(len)),
            Scheduling::GreedyThenOldest if rank == 0 => self.leader,
            Scheduling::GreedyThenOldest => rank - usize::from(rank <= self.leader),
        }
    }
}

impl Iterator for Order {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        self.ranks.next().map(|rank| self.place(rank))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn round_robin_starts_after_the_leader_and_greedy_starts_with_it() {
        let mut scheduler = Scheduler::default();
        (0..5).for_each(|wavefront| scheduler.add(wavefront));
        scheduler.lead_with(2);
        assert!(scheduler.order(Scheduling::RoundRobin).eq([3, 4, 0, 1, 2]));
        assert!(scheduler.order(Scheduling::GreedyThenOldest).eq([2, 0, 1, 3, 4]));
        assert!(scheduler.remove(0).eq([1, 2, 3, 4]));
        assert!(scheduler.order(Scheduling::GreedyThenOldest).eq([1, 0, 2, 3]));
    }
}
