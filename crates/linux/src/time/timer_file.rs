//! `timerfd`.

use super::{Clock, Schedule, timespec};
use crate::Kernel;
use crate::errno::*;
use crate::fs::{FileId, Kind};
use crate::sched::{Event, TimerKey, WaitKey};

/// Expirations are counted when someone looks, so a timer that nobody reads costs one event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TimerFile {
    pub(super) clock: Clock,
    pub(super) schedule: Schedule,
    pub(crate) wake_up: Option<TimerKey>,
}

impl Kernel {
    pub(crate) fn sys_timerfd_create(&mut self, clock: i32, flags: u32) -> Answer {
        let clock = self.clock_by_id(clock)?;
        require(matches!(clock, Clock::Real | Clock::Monotonic), EINVAL)?;
        let timer = TimerFile { clock, schedule: Schedule::default(), wake_up: None };
        self.install_anonymous(Kind::Timer(timer), "[timerfd]", flags)
    }

    /// Serves `timerfd_gettime` too, without a new value.
    pub(crate) fn sys_timerfd_settime(&mut self, fd: i32, flags: u64, new: Option<u64>, old: u64) -> Answer {
        let file = self.file_of(fd)?;
        let Kind::Timer(timer) = self.files[file].kind else { return fail(EINVAL) };
        let now = self.read_clock(timer.clock);
        if let Some(new) = new {
            let schedule = Schedule::from_itimerspec(self.read_times(new)?, flags, now)?;
            self.update_timer_file(file, TimerFile { schedule, ..timer });
            self.wake_all(WaitKey::File(file));
        }
        if old != 0 {
            self.write_times(old, &timer.schedule.words(now, timespec))?;
        }
        Ok(0)
    }

    /// The time at which the timer expired, if it has.
    pub(crate) fn timer_file_expiry(&self, timer: &TimerFile) -> Option<u64> {
        timer.schedule.expiry.filter(|&expiry| expiry <= self.read_clock(timer.clock))
    }

    /// Takes the expirations since the last read.
    pub(crate) fn read_timer_file(&mut self, file: FileId, mut timer: TimerFile) -> u64 {
        let count = timer.schedule.catch_up(self.read_clock(timer.clock));
        self.update_timer_file(file, timer);
        count
    }

    fn update_timer_file(&mut self, file: FileId, mut timer: TimerFile) {
        self.timers.cancel(timer.wake_up);
        let left = timer.schedule.expiry.map(|expiry| expiry.saturating_sub(self.read_clock(timer.clock)));
        timer.wake_up =
            left.map(|left| self.timers.set(self.now.saturating_add(left), Event::TimerFile(file)));
        self.files[file].kind = Kind::Timer(timer);
    }
}
