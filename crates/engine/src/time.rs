//! Simulated time, and the clocks that divide it into cycles.

use std::ops::{Add, AddAssign, Sub};

const FEMTOS_PER_NANO: u64 = 1_000_000;

/// An instant or a duration in femtoseconds. It spans five hours, and sums saturate at [`Time::NEVER`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

impl Time {
    /// The start of a run.
    pub const ZERO: Time = Time(0);
    /// Later than every event.
    pub const NEVER: Time = Time(u64::MAX);

    /// A whole number of nanoseconds.
    pub fn from_nanos(nanos: u64) -> Time {
        Time(nanos.saturating_mul(FEMTOS_PER_NANO))
    }

    /// A fractional number of nanoseconds, as data sheets give them.
    pub fn from_nanos_f64(nanos: f64) -> Time {
        Time((nanos * FEMTOS_PER_NANO as f64).round() as u64)
    }

    /// Whole nanoseconds, rounded down.
    #[inline]
    pub fn nanos(self) -> u64 {
        self.0 / FEMTOS_PER_NANO
    }

    /// Seconds, for reports.
    pub fn seconds(self) -> f64 {
        self.0 as f64 / 1e15
    }
}

impl Add for Time {
    type Output = Time;

    #[inline]
    fn add(self, other: Time) -> Time {
        Time(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Time {
    #[inline]
    fn add_assign(&mut self, other: Time) {
        *self = *self + other;
    }
}

impl Sub for Time {
    type Output = Time;

    #[inline]
    fn sub(self, other: Time) -> Time {
        Time(self.0.saturating_sub(other.0))
    }
}

/// A clock whose cycle 0 starts at time zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Clock {
    period: u64,
}

impl Clock {
    /// A clock of this frequency, its period rounded to a femtosecond.
    pub fn from_mhz(mhz: f64) -> Clock {
        Clock::from_period(Time((1e9 / mhz).round() as u64))
    }

    /// A clock of this period.
    pub fn from_period(period: Time) -> Clock {
        Clock { period: period.0.max(1) }
    }

    /// The length of one cycle.
    #[inline]
    pub fn period(self) -> Time {
        Time(self.period)
    }

    /// The length of `cycles` cycles, which is also the time at which that cycle starts.
    #[inline]
    pub fn time(self, cycles: u64) -> Time {
        Time(cycles.saturating_mul(self.period))
    }

    /// The cycle in progress at `time`.
    #[inline]
    pub fn cycle_at(self, time: Time) -> u64 {
        time.0 / self.period
    }

    /// The first cycle that starts at or after `time`.
    #[inline]
    pub fn next_cycle(self, time: Time) -> u64 {
        time.0.div_ceil(self.period)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_time_between_edges_waits_for_the_next_edge() {
        let clock = Clock::from_mhz(2000.0);
        assert_eq!(clock.time(2), Time::from_nanos(1));
        assert_eq!(clock.next_cycle(clock.time(7)), 7);
        assert_eq!(clock.next_cycle(clock.time(7) + Time(1)), 8);
        assert_eq!(clock.cycle_at(clock.time(7) + Time(1)), 7);
    }

    #[test]
    fn far_deadlines_saturate() {
        assert_eq!(Time::from_nanos(u64::MAX / 2), Time::NEVER);
        assert_eq!(Time::NEVER + Time(1), Time::NEVER);
        assert_eq!(Clock::from_mhz(1000.0).time(u64::MAX / 2), Time::NEVER);
    }
}
