//! Timers as a checkpoint holds them.

use std::io;

use serde::{Deserialize, Serialize};

use super::{Clock, IntervalTimer, Schedule, TimerFile};
use crate::fs::FileId;
use crate::sched::saved::Alarm;
use crate::sched::{Event, Timers};
use crate::signal::saved::SavedSignal;
use crate::{Pid, Tid};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedIntervalTimer {
    id: i32,
    timer: SavedTimer,
    signal: Option<SavedSignal>,
    thread: Option<Tid>,
    value: u64,
    queued: bool,
    overrun: u64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedTimer {
    clock: SavedClock,
    expiry_ns: Option<u64>,
    interval_ns: u64,
    alarm: Option<Alarm>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum SavedClock {
    Real,
    Monotonic,
    ProcessCpu(Pid),
    ThreadCpu(Tid),
}

impl SavedTimer {
    fn new(clock: Clock, Schedule { expiry, interval }: Schedule, alarm: Option<Alarm>) -> SavedTimer {
        let clock = match clock {
            Clock::Real => SavedClock::Real,
            Clock::Monotonic => SavedClock::Monotonic,
            Clock::ProcessCpu(pid) => SavedClock::ProcessCpu(pid),
            Clock::ThreadCpu(tid) => SavedClock::ThreadCpu(tid),
        };
        SavedTimer { clock, expiry_ns: expiry, interval_ns: interval, alarm }
    }

    fn parts(&self) -> (Clock, Schedule) {
        let clock = match self.clock {
            SavedClock::Real => Clock::Real,
            SavedClock::Monotonic => Clock::Monotonic,
            SavedClock::ProcessCpu(pid) => Clock::ProcessCpu(pid),
            SavedClock::ThreadCpu(tid) => Clock::ThreadCpu(tid),
        };
        (clock, Schedule { expiry: self.expiry_ns, interval: self.interval_ns })
    }

    pub(crate) fn of_file(TimerFile { clock, schedule, wake_up }: TimerFile, timers: &Timers) -> SavedTimer {
        SavedTimer::new(clock, schedule, timers.alarm(wake_up))
    }

    pub(crate) fn restore_file(&self, file: FileId, timers: &mut Timers) -> TimerFile {
        let (clock, schedule) = self.parts();
        TimerFile { clock, schedule, wake_up: timers.restore(self.alarm, Event::TimerFile(file)) }
    }
}

impl SavedIntervalTimer {
    pub(crate) fn of(id: i32, timer: &IntervalTimer, timers: &Timers) -> SavedIntervalTimer {
        let &IntervalTimer { clock, schedule, signal, thread, value, check, queued, overrun } = timer;
        let (timer, signal) =
            (SavedTimer::new(clock, schedule, timers.alarm(check)), signal.map(SavedSignal::of));
        SavedIntervalTimer { id, timer, signal, thread, value, queued, overrun }
    }

    pub(crate) fn restore(&self, pid: Pid, timers: &mut Timers) -> io::Result<(i32, IntervalTimer)> {
        let &SavedIntervalTimer { id, ref timer, signal, thread, value, queued, overrun } = self;
        let ((clock, schedule), signal) = (timer.parts(), signal.map(SavedSignal::restore).transpose()?);
        let check = timers.restore(timer.alarm, Event::Interval(pid, id));
        Ok((id, IntervalTimer { clock, schedule, signal, thread, value, check, queued, overrun }))
    }
}
