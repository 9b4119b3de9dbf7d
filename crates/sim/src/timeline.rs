//! The hardware's time, and the guest's clock, which also runs while the hardware is not simulated.

use ergscope_engine::{Counter, Group, Recorder, Time};
use ergscope_power::Instant;

/// Of one sleep, the hardware lives through this much, which is long enough for it to settle.
const LONGEST_SIMULATED_SLEEP_NS: u64 = 1_000_000_000;
/// From then on it lives through none, so that sleeping cannot use up the five hours that [`Time`] spans.
const SLEEPS_SIMULATED_UNTIL_NS: u64 = 3600 * 1_000_000_000;

const SECONDS: Counter = Counter { name: "seconds", unit: "s", meaning: "Simulated time, sleep included." };

#[derive(Default)]
pub(crate) struct Timeline {
    pub(crate) now: Time,
    /// What the guest's clock has gained on `now`.
    skipped_ns: u64,
}

impl Timeline {
    /// The guest's clock, in nanoseconds.
    #[inline]
    pub(crate) fn guest(&self) -> u64 {
        self.now.nanos().saturating_add(self.skipped_ns)
    }

    /// The same clocks at another time, with no sleep between.
    pub(crate) fn at(&self, now: Time) -> Timeline {
        Timeline { now, ..*self }
    }

    /// The guest's clock, in seconds.
    pub(crate) fn seconds(&self) -> f64 {
        self.now.seconds() + self.skipped_ns as f64 * 1e-9
    }

    pub(crate) fn instant(&self) -> Instant {
        Instant { now: self.now, skipped_ns: self.skipped_ns }
    }

    /// When the guest's clock will read `guest`.
    pub(crate) fn when(&self, guest: u64) -> Time {
        Time::from_nanos(guest.saturating_sub(self.skipped_ns)).max(self.now)
    }

    /// Moves only the guest's clock, to `guest`.
    pub(crate) fn skip_to(&mut self, guest: u64) {
        self.skipped_ns += guest.saturating_sub(self.guest());
    }

    /// Every thread sleeps until `guest`: skips whatever part of that the hardware need not live through.
    pub(crate) fn shorten_sleep(&mut self, guest: u64) {
        let lived = if self.now.nanos() < SLEEPS_SIMULATED_UNTIL_NS { LONGEST_SIMULATED_SLEEP_NS } else { 0 };
        self.skip_to(guest.saturating_sub(lived));
    }

    pub(crate) fn record(&self, recorder: &mut Recorder) {
        recorder.record_scaled(Group::new("time"), SECONDS, self.now.0, 1e-15);
        recorder.record_scaled(Group::new("time"), SECONDS, self.skipped_ns, 1e-9);
    }
}
