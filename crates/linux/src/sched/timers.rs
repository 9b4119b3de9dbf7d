//! Everything that happens at a given time.

use std::collections::BTreeMap;

use super::WaitKey;
use crate::Kernel;
use crate::fs::FileId;
use crate::task::{Pid, Tid};

/// What a timer does when it fires.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Event {
    Timeout(Tid),
    QuantumOver(usize),
    Balance,
    /// A process's interval timer, by its id.
    Interval(Pid, i32),
    TimerFile(FileId),
    /// Look for terminal input while other threads keep the machine busy.
    PollHost,
}

/// A timer's time, and a number that orders timers of the same time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TimerKey(pub(super) u64, pub(super) u64);

#[derive(Debug, Default)]
pub(crate) struct Timers {
    pub(super) events: BTreeMap<TimerKey, Event>,
    pub(super) sequence: u64,
}

/// Later deadlines (over 100 years) stand for "never".
const HORIZON: u64 = 1 << 62;

impl Timers {
    pub(crate) fn set(&mut self, at: u64, event: Event) -> TimerKey {
        self.sequence += 1;
        let key = TimerKey(at, self.sequence);
        if at < HORIZON {
            self.events.insert(key, event);
        }
        key
    }

    pub(crate) fn cancel(&mut self, key: Option<TimerKey>) {
        if let Some(key) = key {
            self.events.remove(&key);
        }
    }

    #[inline]
    pub(crate) fn next(&self) -> Option<u64> {
        self.events.first_key_value().map(|(key, _)| key.0)
    }

    fn pop_due(&mut self, now: u64) -> Option<Event> {
        self.events.first_entry().filter(|entry| entry.key().0 <= now).map(|entry| entry.remove())
    }
}

impl Kernel {
    /// Moves the clock to `now`, in nanoseconds since the start, and fires the timers that are due.
    pub fn advance(&mut self, now: u64) {
        self.now = self.now.max(now);
        while let Some(event) = self.timers.pop_due(self.now) {
            match event {
                Event::Timeout(tid) => self.wake(tid),
                Event::QuantumOver(cpu) => self.quantum_over(cpu),
                Event::Balance => self.balance(),
                Event::Interval(pid, id) => self.check_interval_timer(pid, id),
                Event::TimerFile(file) => self.wake_all(WaitKey::File(file)),
                Event::PollHost => self.poll_host(),
            }
        }
    }
}
