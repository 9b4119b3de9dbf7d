//! When each of a core's cycles starts, under a clock that may change and stop.

use ergscope_engine::{Clock, Time};

/// A stopped clock has no edges, so cycles keep their numbers through a freeze and start later.
pub(crate) struct Pace {
    pub(crate) clock: Clock,
    /// The first cycle since the last change, and when it starts.
    first: u64,
    start: Time,
    /// The cycles of the freeze before `start` that have yet to be counted.
    frozen: u64,
}

impl Pace {
    pub(crate) fn new(clock: Clock) -> Pace {
        Pace { clock, first: 0, start: Time::ZERO, frozen: 0 }
    }

    /// When a cycle starts. `u64::MAX` never does.
    #[inline]
    pub(crate) fn time(&self, cycle: u64) -> Time {
        self.start + self.clock.time(cycle - self.first)
    }

    /// The first cycle that starts at or after `time`.
    #[inline]
    pub(crate) fn next_cycle(&self, time: Time) -> u64 {
        self.first + self.clock.next_cycle(time - self.start)
    }

    /// Goes on from `cycle` with `clock`, but not before `thaw`.
    pub(crate) fn change(&mut self, cycle: u64, clock: Clock, thaw: Time) {
        let start = self.time(cycle);
        let frozen = clock.next_cycle(thaw - start);
        *self = Pace { clock, first: cycle, start: start + clock.time(frozen), frozen: self.frozen + frozen };
    }

    /// The frozen cycles that have started since the last call.
    #[inline]
    pub(crate) fn take_frozen(&mut self, now: Time) -> u64 {
        if self.frozen == 0 {
            return 0;
        }
        let ahead = self.clock.cycle_at(self.start - now).min(self.frozen);
        std::mem::replace(&mut self.frozen, ahead) - ahead
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freeze_delays_later_cycles_and_is_counted_as_it_passes() {
        let mut pace = Pace::new(Clock::from_mhz(1000.0));
        pace.change(10, Clock::from_mhz(500.0), Time::from_nanos(30));
        assert_eq!([pace.time(10), pace.time(11)], [30, 32].map(Time::from_nanos));
        assert_eq!(pace.next_cycle(Time::from_nanos(15)), 10);
        assert_eq!([14, 30, 99].map(|nanos| pace.take_frozen(Time::from_nanos(nanos))), [2, 8, 0]);
        assert_eq!(pace.time(u64::MAX), Time::NEVER);
    }
}
