//! A wavefront pool, and the choice among its wavefronts.

use crate::Scheduling;
use crate::agenda::NEVER;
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

#[derive(Debug, Default)]
pub(super) struct Scheduler {
    /// Oldest first.
    pool: Vec<Candidate>,
    /// The place in the pool of the wavefront that went first in the last turn that issued.
    leader: usize,
    /// How many of those that come first in the order are known not to be able to issue in this cycle.
    passed_over: usize,
    /// When each pipe is free.
    pub(super) pipes: [u64; PIPES],
}

impl Scheduler {
    pub(super) fn len(&self) -> usize {
        self.pool.len()
    }

    pub(super) fn add(&mut self, wavefront: u16) {
        self.pool.push(Candidate { wavefront, pipe: 0, global: false, ready: NEVER });
    }

    /// Returns the wavefronts that move up a place.
    pub(super) fn remove(&mut self, place: usize) -> impl Iterator<Item = usize> {
        self.pool.remove(place);
        self.leader = if place == self.leader { 0 } else { self.leader - usize::from(place < self.leader) };
        self.pool[place..].iter().map(|candidate| candidate.wavefront.into())
    }

    #[inline]
    pub(super) fn update(&mut self, place: usize, candidate: Candidate) {
        (self.pool[place], self.passed_over) = (candidate, 0);
    }

    /// The wavefront that will go first in its turn in `cycle`, unless an earlier turn changes that.
    #[inline]
    pub(super) fn foresee(&mut self, scheduling: Scheduling, cycle: u64, blocked: bool) -> Option<usize> {
        self.passed_over = 0;
        let mut passed_over = 0;
        for place in self.order(scheduling) {
            if let Some(candidate) = self.offer(place, cycle, blocked) {
                self.passed_over = passed_over;
                return Some(candidate.wavefront.into());
            }
            passed_over += 1;
        }
        self.passed_over = passed_over;
        None
    }

    /// The places in the pool, in the order in which they are offered a turn.
    #[inline]
    pub(super) fn order(&self, scheduling: Scheduling) -> impl Iterator<Item = usize> + use<> {
        let (leader, len) = (self.leader, self.pool.len());
        (self.passed_over..len).map(move |rank| match scheduling {
            Scheduling::RoundRobin if leader + 1 + rank < len => leader + 1 + rank,
            Scheduling::RoundRobin => leader + 1 + rank - len,
            Scheduling::GreedyThenOldest if rank == 0 => leader,
            Scheduling::GreedyThenOldest => rank - usize::from(rank <= leader),
        })
    }

    pub(super) fn lead_with(&mut self, place: usize) {
        self.leader = place;
    }

    /// The wavefront at `place`, if it can issue in `cycle`. Nothing goes to global memory while that is `blocked`.
    #[inline]
    pub(super) fn offer(&self, place: usize, cycle: u64, blocked: bool) -> Option<Candidate> {
        Some(self.pool[place]).filter(|candidate| self.earliest(candidate, blocked) <= cycle)
    }

    /// The first cycle in which any wavefront can issue, as things stand.
    #[inline]
    pub(super) fn next_issue(&self, blocked: bool) -> u64 {
        let mut first = NEVER;
        for candidate in &self.pool {
            first = first.min(self.earliest(candidate, blocked));
        }
        first
    }

    #[inline]
    fn earliest(&self, candidate: &Candidate, blocked: bool) -> u64 {
        let free = self.pipes[usize::from(candidate.pipe) % PIPES];
        if blocked & candidate.global { NEVER } else { candidate.ready.max(free) }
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
