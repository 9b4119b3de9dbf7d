//! Timers that send signals: `alarm`, `setitimer` and POSIX timers.

use super::{Clock, SECOND, Schedule, from_timeval, timespec, timeval};
use crate::Kernel;
use crate::errno::*;
use crate::sched::{Event, TimerKey};
use crate::signal::{Info, Signal, code};
use crate::task::{Pid, State, Tid};

const MOST_TIMERS: usize = 65_536;
/// A timer on a CPU-time clock is checked at least this far apart, as Linux checks at its ticks.
const CPU_CHECK_NS: u64 = 10_000;

/// POSIX timers have ids from 0 up, and the three of `setitimer` from -1 down.
#[derive(Clone, Debug)]
pub(crate) struct IntervalTimer {
    pub(super) clock: Clock,
    pub(super) schedule: Schedule,
    pub(super) signal: Option<Signal>,
    /// The thread to signal, if not the process.
    pub(super) thread: Option<Tid>,
    pub(super) value: u64,
    /// Absent while nothing can come of a check: the clock stands still, or the last signal is still pending.
    pub(super) check: Option<TimerKey>,
    /// Whether its last signal has yet to be taken.
    pub(super) queued: bool,
    pub(super) overrun: u64,
}

impl IntervalTimer {
    fn new(clock: Clock, signal: Option<Signal>, thread: Option<Tid>, value: u64) -> IntervalTimer {
        let schedule = Schedule::default();
        IntervalTimer { clock, schedule, signal, thread, value, check: None, queued: false, overrun: 0 }
    }
}

impl Kernel {
    pub(crate) fn sys_alarm(&mut self, seconds: u32) -> Answer {
        let id = self.itimer(0)?;
        let now = self.read_clock(Clock::Monotonic);
        let old = self.reschedule(id, Schedule::new(0, u64::from(seconds) * SECOND, false, now));
        Ok(old.remaining(now).map_or(0, |left| (left.saturating_add(SECOND / 2) / SECOND).max(1)))
    }

    /// Serves `getitimer` too, without a new value.
    pub(crate) fn sys_setitimer(&mut self, which: u32, new: Option<u64>, old: u64) -> Answer {
        let id = self.itimer(which)?;
        let timer = &self.process().timers[&id];
        let (previous, now) = (timer.schedule, self.read_clock(timer.clock));
        if let Some(new) = new {
            let [a, b, c, d] = if new == 0 { [0; 4] } else { self.read_times(new)? };
            self.reschedule(id, Schedule::new(from_timeval([a, b])?, from_timeval([c, d])?, false, now));
        }
        if old != 0 {
            self.write_times(old, &previous.words(now, timeval))?;
        }
        Ok(0)
    }

    fn itimer(&mut self, which: u32) -> Answer<i32> {
        let signal = *[Signal::ALRM, Signal::VTALRM, Signal::PROF].get(which as usize).ok_or(EINVAL)?;
        let clock = if which == 0 { Clock::Monotonic } else { Clock::ProcessCpu(self.pid()) };
        let id = -1 - which as i32;
        self.process_mut().timers.entry(id).or_insert(IntervalTimer::new(clock, Some(signal), None, 0));
        Ok(id)
    }

    pub(crate) fn sys_timer_create(&mut self, clock: i32, event: u64, id_address: u64) -> Answer {
        const NOTIFY_SIGNAL: u64 = 0;
        const NOTIFY_NONE: u64 = 1;
        const NOTIFY_THREAD_ID: u64 = 4;
        let clock = self.clock_by_id(clock)?;
        let timers = &self.process().timers;
        require(timers.len() < MOST_TIMERS, EAGAIN)?;
        let id = timers.last_key_value().map_or(0, |(&last, _)| last.max(-1).saturating_add(1));
        let [value, how, tid] = if event == 0 {
            [id as u64, Signal::ALRM.number(), 0]
        } else {
            self.read_fields(event, [self.long(), 8, 4])?
        };
        let signal = Signal::new(how).ok_or(EINVAL);
        let (signal, thread) = match how >> 32 {
            NOTIFY_SIGNAL => (Some(signal?), None),
            NOTIFY_NONE => (None, None),
            NOTIFY_THREAD_ID if self.process().threads.contains(&(tid as Tid)) => {
                (Some(signal?), Some(tid as Tid))
            }
            _ => return fail(EINVAL),
        };
        self.write_u32(id_address, id as u32)?;
        self.process_mut().timers.insert(id, IntervalTimer::new(clock, signal, thread, value));
        Ok(0)
    }

    fn posix_timer(&self, id: i32) -> Answer<&IntervalTimer> {
        Ok(self.process().timers.get(&id).filter(|_| id >= 0).ok_or(EINVAL)?)
    }

    /// Serves `timer_gettime` too, without a new value.
    pub(crate) fn sys_timer_settime(&mut self, id: i32, flags: u64, new: Option<u64>, old: u64) -> Answer {
        let timer = self.posix_timer(id)?;
        let (previous, now) = (timer.schedule, self.read_clock(timer.clock));
        if let Some(new) = new {
            let schedule = Schedule::from_itimerspec(self.read_times(new)?, flags, now)?;
            self.reschedule(id, schedule);
        }
        if old != 0 {
            self.write_times(old, &previous.words(now, timespec))?;
        }
        Ok(0)
    }

    pub(crate) fn sys_timer_getoverrun(&self, id: i32) -> Answer {
        Ok(self.posix_timer(id)?.overrun)
    }

    pub(crate) fn sys_timer_delete(&mut self, id: i32) -> Answer {
        self.posix_timer(id)?;
        self.delete_timers(self.pid(), |other| other == id);
        Ok(0)
    }

    pub(crate) fn delete_timers(&mut self, pid: Pid, chosen: impl Fn(i32) -> bool) {
        for (_, timer) in self.processes[pid].timers.extract_if(.., |&id, _| chosen(id)) {
            self.timers.cancel(timer.check);
        }
    }

    fn timer_mut(&mut self, pid: Pid, id: i32) -> &mut IntervalTimer {
        self.processes[pid].timers.get_mut(&id).expect("the timer exists")
    }

    /// Gives a timer of the current process a new schedule, and returns the old one.
    fn reschedule(&mut self, id: i32, schedule: Schedule) -> Schedule {
        let timer = self.timer_mut(self.pid(), id);
        timer.queued = false;
        let old = std::mem::replace(&mut timer.schedule, schedule);
        self.check_interval_timer(self.pid(), id);
        old
    }

    /// Sends the timer's signal if it is due, and plans the next check.
    pub(crate) fn check_interval_timer(&mut self, pid: Pid, id: i32) {
        let now = self.read_clock(self.processes[pid].timers[&id].clock);
        let timer = self.timer_mut(pid, id);
        let check = timer.check.take();
        let (signal, thread, value) = (timer.signal, timer.thread, timer.value);
        let expirations = if timer.queued { 0 } else { timer.schedule.catch_up(now) };
        self.timers.cancel(check);
        let Some(signal) = signal else { return };
        if expirations > 0 {
            let overrun = (expirations - 1).min(i32::MAX as u64) as u32;
            let info =
                if id < 0 { Info::from_kernel(signal) } else { Info::from_timer(signal, id, overrun, value) };
            let arrivals = |kernel: &Kernel, tid: Option<Tid>| match tid {
                Some(tid) => kernel.threads[tid].pending.arrivals,
                None => kernel.processes[pid].pending.arrivals,
            };
            let target = thread.filter(|tid| self.processes[pid].threads.contains(tid));
            let before = arrivals(self, target);
            match target.or_else(|| self.thread_to_profile(pid, signal)) {
                Some(tid) => self.signal_thread(tid, info),
                None => self.signal_process(pid, info),
            }
            self.timer_mut(pid, id).queued = id >= 0 && arrivals(self, target) != before;
        }
        self.plan_check(pid, id, now);
    }

    /// A profiler wants its signal in a thread that is using the time. Running threads take turns.
    fn thread_to_profile(&self, pid: Pid, signal: Signal) -> Option<Tid> {
        if signal != Signal::PROF && signal != Signal::VTALRM {
            return None;
        }
        let takes = |&tid: &Tid| {
            matches!(self.threads[tid].state, State::Running(_)) && !self.threads[tid].mask.contains(signal)
        };
        self.processes[pid]
            .threads
            .iter()
            .copied()
            .filter(takes)
            .min_by_key(|&tid| self.threads[tid].pending.arrivals)
    }

    fn plan_check(&mut self, pid: Pid, id: i32, now: u64) {
        let timer = &self.processes[pid].timers[&id];
        let Some(left) = timer.schedule.remaining(now).filter(|_| !timer.queued) else { return };
        let running = |tid: &Tid| {
            self.threads.get(*tid).is_some_and(|thread| matches!(thread.state, State::Running(_)))
        };
        let wait = match timer.clock {
            Clock::Real | Clock::Monotonic => Some(left),
            Clock::ThreadCpu(tid) => running(&tid).then_some(left.max(CPU_CHECK_NS)),
            Clock::ProcessCpu(_) => {
                let rate = self.processes[pid].threads.iter().filter(|tid| running(tid)).count();
                left.checked_div(rate as u64).map(|wait| wait.max(CPU_CHECK_NS))
            }
        };
        let check = wait.map(|wait| self.timers.set(self.now.saturating_add(wait), Event::Interval(pid, id)));
        self.timer_mut(pid, id).check = check;
    }

    /// Plans checks for timers whose clocks stood still, now that a thread of the process runs.
    pub(crate) fn resume_cpu_timers(&mut self, pid: Pid) {
        let dormant =
            |timer: &IntervalTimer| timer.check.is_none() && timer.schedule.expiry.is_some() && !timer.queued;
        let timers = self.processes[pid].timers.iter();
        for id in timers.filter_map(|(&id, timer)| dormant(timer).then_some(id)).collect::<Vec<_>>() {
            self.check_interval_timer(pid, id);
        }
    }

    /// A POSIX timer rests while its signal is pending; what it missed becomes the signal's overrun.
    pub(crate) fn note_timer_signal_taken(&mut self, info: &mut Info) {
        let (pid, id) = (self.pid(), info.fields[0] as i32);
        let Some(timer) =
            self.process().timers.get(&id).filter(|timer| timer.queued && info.code == code::TIMER)
        else {
            return;
        };
        let now = self.read_clock(timer.clock);
        let timer = self.timer_mut(pid, id);
        timer.queued = false;
        timer.overrun =
            timer.schedule.catch_up(now).saturating_add(info.fields[0] >> 32).min(i32::MAX as u64);
        *info = Info::from_timer(info.signal, id, timer.overrun as u32, timer.value);
        self.plan_check(pid, id, now);
    }
}
