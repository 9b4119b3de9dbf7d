//! Clocks and sleeps, all in simulated nanoseconds.

mod interval;
pub(crate) mod saved;
mod timer_file;

pub(crate) use interval::IntervalTimer;
pub(crate) use timer_file::TimerFile;

use crate::Kernel;
use crate::errno::*;
use crate::sched::OnSignal;
use crate::task::{Pid, Tid};

pub(crate) const SECOND: u64 = 1_000_000_000;
/// The unit of `times` and of `/proc`.
pub(crate) const TICK_NS: u64 = SECOND / 100;
/// Every run starts on 1 January 2035: after the user's files were written, as `make` expects, and within 32 bits.
const START_DATE: u64 = 2_051_222_400 * SECOND;
/// The machine has been up for a while, since some programs take a time of zero for "unset".
const START_UPTIME: u64 = 100 * SECOND;
const ABSOLUTE: u64 = 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Clock {
    Real,
    Monotonic,
    ProcessCpu(Pid),
    ThreadCpu(Tid),
}

pub(crate) fn timespec(ns: u64) -> [u64; 2] {
    [ns / SECOND, ns % SECOND]
}

pub(crate) fn timeval(ns: u64) -> [u64; 2] {
    [ns / SECOND, ns % SECOND / 1000]
}

/// The nanoseconds of a `timespec`, saturating.
pub(crate) fn from_timespec([seconds, ns]: [u64; 2]) -> Answer {
    require(seconds as i64 >= 0 && ns < SECOND, EINVAL)?;
    Ok(seconds.saturating_mul(SECOND).saturating_add(ns))
}

pub(crate) fn from_timeval([seconds, us]: [u64; 2]) -> Answer {
    from_timespec([seconds, us.saturating_mul(1000)])
}

impl Kernel {
    fn clock_by_id(&self, id: i32) -> Answer<Clock> {
        // A negative id holds the complement of a thread's or process's id above three bits of kind.
        const OF_THREAD: i32 = 4;
        Ok(match id {
            0 | 5 | 8 | 11 => Clock::Real,
            1 | 4 | 6 | 7 | 9 => Clock::Monotonic,
            2 => Clock::ProcessCpu(self.pid()),
            3 => Clock::ThreadCpu(self.current),
            ..0 if id & OF_THREAD != 0 => Clock::ThreadCpu(self.thread_by_id(!(id >> 3)).or(fail(EINVAL))?),
            ..0 => Clock::ProcessCpu(self.process_by_id(!(id >> 3)).or(fail(EINVAL))?),
            _ => return fail(EINVAL),
        })
    }

    pub(crate) fn read_clock(&self, clock: Clock) -> u64 {
        match clock {
            Clock::Real => START_DATE.saturating_add(self.now),
            Clock::Monotonic => START_UPTIME.saturating_add(self.now),
            Clock::ProcessCpu(pid) => self.processes.get(pid).map_or(0, |_| self.process_usage(pid).cpu_ns),
            Clock::ThreadCpu(tid) => self.threads.get(tid).map_or(0, |_| self.thread_usage(tid).cpu_ns),
        }
    }

    /// The length of time in the `timespec` at `address`, if there is one.
    pub(crate) fn read_timeout(&mut self, address: u64) -> Answer<Option<u64>> {
        if address == 0 { Ok(None) } else { from_timespec(self.read_times(address)?).map(Some) }
    }

    /// The time left until the `timespec` at `address`, if there is one.
    pub(crate) fn read_deadline(&mut self, address: u64, clock: Clock) -> Answer<Option<u64>> {
        Ok(self.read_timeout(address)?.map(|deadline| deadline.saturating_sub(self.read_clock(clock))))
    }

    pub(crate) fn sys_clock_gettime(&mut self, id: i32, address: u64) -> Answer {
        let time = self.read_clock(self.clock_by_id(id)?);
        self.write_times(address, &timespec(time)).map(|()| 0)
    }

    pub(crate) fn sys_clock_getres(&mut self, id: i32, address: u64) -> Answer {
        self.clock_by_id(id)?;
        if address != 0 {
            self.write_times(address, &timespec(1))?;
        }
        Ok(0)
    }

    pub(crate) fn sys_gettimeofday(&mut self, time: u64, zone: u64) -> Answer {
        if time != 0 {
            self.write_times(time, &timeval(self.read_clock(Clock::Real)))?;
        }
        if zone != 0 {
            self.write_words(zone, &[0])?;
        }
        Ok(0)
    }

    pub(crate) fn sys_time(&mut self, address: u64) -> Answer {
        let seconds = self.read_clock(Clock::Real) / SECOND;
        if address != 0 {
            self.write_times(address, &[seconds])?;
        }
        Ok(seconds)
    }

    pub(crate) fn sys_clock_nanosleep(
        &mut self,
        id: i32,
        flags: u64,
        request: u64,
        remainder: u64,
    ) -> Answer {
        let clock = self.clock_by_id(id)?;
        require(matches!(clock, Clock::Real | Clock::Monotonic), EOPNOTSUPP)?;
        require(request != 0, EFAULT)?;
        let timeout = if flags & ABSOLUTE != 0 {
            self.read_deadline(request, clock)?
        } else {
            self.call_mut().remainder = remainder;
            self.read_timeout(request)?
        };
        if self.timed_out(timeout) { Ok(0) } else { self.block(&[], OnSignal::Fail) }
    }
}

/// When a timer next expires, on its own clock, and how often after that.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Schedule {
    expiry: Option<u64>,
    interval: u64,
}

impl Schedule {
    /// A `value` of zero disarms.
    fn new(interval: u64, value: u64, absolute: bool, now: u64) -> Schedule {
        let expiry = if absolute { value } else { now.saturating_add(value) };
        Schedule { expiry: (value != 0).then_some(expiry), interval }
    }

    fn from_itimerspec([a, b, c, d]: [u64; 4], flags: u64, now: u64) -> Answer<Schedule> {
        Ok(Schedule::new(from_timespec([a, b])?, from_timespec([c, d])?, flags & ABSOLUTE != 0, now))
    }

    /// Moves the expiry past `now`, and tells how many expirations that took.
    fn catch_up(&mut self, now: u64) -> u64 {
        let Some(expiry) = self.expiry.filter(|&expiry| expiry <= now) else { return 0 };
        let count = (now - expiry).checked_div(self.interval).unwrap_or(0) + 1;
        self.expiry =
            (self.interval != 0).then(|| expiry.saturating_add(count.saturating_mul(self.interval)));
        count
    }

    fn remaining(mut self, now: u64) -> Option<u64> {
        self.catch_up(now);
        self.expiry.map(|expiry| expiry - now)
    }

    /// As an `itimerspec` or an `itimerval`, by `format`.
    fn words(self, now: u64, format: fn(u64) -> [u64; 2]) -> [u64; 4] {
        let ([a, b], [c, d]) = (format(self.interval), format(self.remaining(now).unwrap_or(0)));
        [a, b, c, d]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_late_look_counts_every_missed_expiration() {
        let mut schedule = Schedule::new(10, 5, false, 100);
        assert_eq!([104, 105, 139].map(|now| schedule.catch_up(now)), [0, 1, 3]);
        assert_eq!(schedule.remaining(139), Some(6));
    }
}
