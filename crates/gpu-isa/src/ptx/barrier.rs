//! A thread block's sixteen barriers. As on the hardware, a warp that has ended is not waited for.

use crate::family::Wavefront;
use crate::lanes::lanes_in;
use crate::work_group::Status;

const BARRIERS: usize = 16;

/// What `bar.red` makes of the threads' predicates.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Reduction {
    Count,
    All,
    Any,
}

/// A warp's coming to a barrier.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Arrival {
    pub(crate) barrier: u32,
    /// The warps that open it, or 0 for all.
    pub(crate) warps: u32,
    /// False for `bar.arrive`.
    pub(crate) waits: bool,
    pub(crate) reduction: Option<Reduction>,
    /// Its threads whose predicate is true, and false.
    pub(crate) votes: [u32; 2],
}

#[derive(Clone, Copy, Debug, Default)]
struct Barrier {
    /// The latest arrival, with the votes of all.
    latest: Arrival,
    arrived: u32,
    /// The warps that wait, a bit each.
    waiting: u32,
}

#[derive(Debug, Default)]
#[repr(C)]
pub(crate) struct Barriers {
    /// The barriers that any warp has come to, a bit each.
    in_use: u16,
    ended: u32,
    barriers: [Barrier; BARRIERS],
}

impl Barriers {
    /// Notes that `warp` has ended or come to a barrier, and opens those that are now complete.
    pub(crate) fn note(&mut self, warp: usize, warps: &mut [Box<dyn Wavefront>], statuses: &mut [Status]) {
        if statuses[warp] == Status::Ended {
            self.ended += 1;
        } else {
            let arrival = warps[warp].arrival();
            let number = arrival.barrier as usize % BARRIERS;
            self.in_use |= 1 << number;
            let barrier = &mut self.barriers[number];
            let votes = [0, 1].map(|side| barrier.latest.votes[side].wrapping_add(arrival.votes[side]));
            barrier.latest = Arrival { votes, ..arrival };
            barrier.arrived += 1;
            barrier.waiting |= u32::from(arrival.waits) << warp;
            if !arrival.waits {
                statuses[warp] = Status::Ready;
            }
        }
        let live = warps.len() as u32 - self.ended;
        for number in lanes_in(self.in_use.into()) {
            let barrier = &mut self.barriers[number];
            if barrier.arrived >= if barrier.latest.warps == 0 { live } else { barrier.latest.warps } {
                self.in_use &= !(1 << number);
                std::mem::take(barrier).open(warps, statuses);
            }
        }
    }
}

impl Barrier {
    fn open(self, warps: &mut [Box<dyn Wavefront>], statuses: &mut [Status]) {
        let [yes, no] = self.latest.votes;
        for warp in lanes_in(self.waiting.into()) {
            statuses[warp] = Status::Ready;
            match self.latest.reduction {
                Some(Reduction::Count) => warps[warp].receive(yes),
                Some(Reduction::All) => warps[warp].receive((no == 0).into()),
                Some(Reduction::Any) => warps[warp].receive((yes > 0).into()),
                None => {}
            }
        }
    }
}
