//! Divides each stage among a core's hardware threads.

use crate::config::{FetchPolicy, SmtConfig, StagePolicy};
use crate::frontend::Path;
use crate::thread::{Cycle, Thread};

/// Whose turn it is at one stage.
pub(crate) struct Arbiter {
    policy: StagePolicy,
    next: usize,
}

impl Arbiter {
    pub(crate) fn new(policy: StagePolicy) -> Arbiter {
        Arbiter { policy, next: 0 }
    }

    /// Offers `width` to the threads. `stage` is called once for each, perhaps with a width of zero, and says how
    /// much the thread used. Returns the total, and the thread that answers for the rest.
    #[inline(always)]
    pub(crate) fn share(
        &mut self,
        threads: &mut [Thread],
        cycle: &mut Cycle,
        width: u32,
        mut stage: impl FnMut(&mut Thread, &mut Cycle, u32) -> u32,
    ) -> (u32, usize) {
        if let [only] = threads {
            return (stage(only, cycle, width), 0);
        }
        let count = threads.len();
        let mut order = (self.next..count).chain(0..self.next);
        let first_running = order.clone().find(|&thread| threads[thread].running);
        let mut owner =
            if self.policy == StagePolicy::Barrel { self.next } else { first_running.unwrap_or(0) };
        let (mut offered, mut total) = (width, 0);
        for thread in order.by_ref() {
            let used = stage(&mut threads[thread], cycle, offered);
            total += used;
            match self.policy {
                StagePolicy::Shared => offered -= used,
                StagePolicy::TimeSliced if used == 0 => {}
                StagePolicy::TimeSliced => (offered, owner) = (0, thread),
                StagePolicy::Barrel => offered = 0,
            }
        }
        self.next = if owner + 1 == count { 0 } else { owner + 1 };
        (total, owner)
    }
}

/// Chooses which thread fetches.
#[derive(Default)]
pub(crate) struct FetchArbiter {
    current: usize,
    /// With switch-on-event, when the current thread starts to fetch.
    since: u64,
}

impl FetchArbiter {
    /// Says whether any thread used the cycle.
    #[inline(always)]
    pub(crate) fn fetch(&mut self, threads: &mut [Thread], cycle: &mut Cycle) -> bool {
        if let [only] = threads {
            return only.fetch(cycle);
        }
        let mut others_first = (self.current + 1..threads.len()).chain(0..=self.current);
        match cycle.shared.config.smt.fetch {
            FetchPolicy::TimeSliced => {
                let fetched = others_first.find(|&thread| threads[thread].fetch(cycle));
                self.current = fetched.unwrap_or(self.current);
                fetched.is_some()
            }
            FetchPolicy::Shared => others_first.filter(|&thread| threads[thread].fetch(cycle)).count() > 0,
            FetchPolicy::SwitchOnEvent => {
                let next = others_first.find(|&thread| threads[thread].front.path != Path::Stopped);
                self.switch_on_event(
                    &mut threads[self.current],
                    next,
                    cycle.number,
                    &cycle.shared.config.smt,
                );
                cycle.number >= self.since && threads[self.current].fetch(cycle)
            }
        }
    }

    fn switch_on_event(&mut self, current: &mut Thread, next: Option<usize>, now: u64, config: &SmtConfig) {
        // A thread gets at least one cycle of fetch, or two that keep missing would never fetch at all.
        if now <= self.since {
            return;
        }
        let event = std::mem::take(&mut current.missed_recently)
            || current.front.path == Path::Stopped
            || now >= self.since + u64::from(config.switch_quantum);
        if let Some(next) = next.filter(|&next| event && next != self.current) {
            self.current = next;
            self.since = now + u64::from(config.switch_latency);
        }
    }
}

/// Whether turns pass even while nothing moves, so that idle cycles cannot be skipped.
pub(crate) fn turns_by_the_clock(config: &SmtConfig) -> bool {
    config.fetch == FetchPolicy::SwitchOnEvent
        || [config.dispatch, config.issue, config.commit].contains(&StagePolicy::Barrel)
}
