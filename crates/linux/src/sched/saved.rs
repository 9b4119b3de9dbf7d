//! The scheduler as a checkpoint holds it. On cores like the old ones every thread keeps its place, and on others
//! the threads are placed afresh.

use std::collections::BTreeSet;
use std::io;

use serde::{Deserialize, Serialize};

use super::{Cpu, CpuSet, Event, Scheduler, TimerKey, Timers, WaitKey};
use crate::checkpoint::check;
use crate::task::saved::SavedThread;
use crate::task::{FutexKey, State};
use crate::{Kernel, Pid, Tid};

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct SavedScheduler {
    threads_per_core: Vec<usize>,
    cpus: Vec<SavedCpu>,
    interrupted: Vec<usize>,
    balance: Option<Alarm>,
    poll_host: Option<Alarm>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedCpu {
    running: Option<Tid>,
    queue: Vec<Tid>,
    wants_entry: bool,
    last_thread: Option<Tid>,
    charged_until_ns: u64,
    busy_ns: u64,
    slice_end_ns: u64,
    quantum: Option<Alarm>,
    evict: bool,
}

/// A timer that has yet to fire. Whatever holds it knows what it does.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Alarm {
    at_ns: u64,
    /// Among those of the same time.
    order: u64,
}

/// A set of cpus; `None` for all that a machine has.
#[derive(Serialize, Deserialize)]
pub(crate) struct SavedCpus(Option<Vec<usize>>);

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(crate) enum SavedWait {
    PrivateFutex { space: u32, address: u64 },
    SharedFutex { frame: u64, offset: u64 },
    Readable(u32),
    Writable(u32),
    Partner(u32),
    File(u32),
    Host(u32),
    Lock(u64),
    Child(Pid),
    Signal(Pid),
    Vfork(Pid),
    Siblings(Pid),
}

impl Timers {
    pub(crate) fn alarm(&self, key: Option<TimerKey>) -> Option<Alarm> {
        key.filter(|key| self.events.contains_key(key)).map(|TimerKey(at_ns, order)| Alarm { at_ns, order })
    }

    pub(crate) fn restore(&mut self, alarm: Option<Alarm>, event: Event) -> Option<TimerKey> {
        let key = alarm.map(|Alarm { at_ns, order }| TimerKey(at_ns, order))?;
        self.sequence = self.sequence.max(key.1);
        self.events.insert(key, event);
        Some(key)
    }
}

impl SavedWait {
    pub(crate) fn of(key: WaitKey) -> io::Result<SavedWait> {
        Ok(match key {
            WaitKey::Futex(FutexKey::Private(space, address)) => SavedWait::PrivateFutex { space, address },
            WaitKey::Futex(FutexKey::Shared { frame, offset }) => SavedWait::SharedFutex { frame, offset },
            WaitKey::Readable(channel) => SavedWait::Readable(channel),
            WaitKey::Writable(channel) => SavedWait::Writable(channel),
            WaitKey::Partner(channel) => SavedWait::Partner(channel),
            WaitKey::File(file) => SavedWait::File(file),
            WaitKey::Host(file) => SavedWait::Host(file),
            WaitKey::Lock(inode) => SavedWait::Lock(inode),
            WaitKey::Child(pid) => SavedWait::Child(pid),
            WaitKey::Signal(pid) => SavedWait::Signal(pid),
            WaitKey::Vfork(pid) => SavedWait::Vfork(pid),
            WaitKey::Siblings(pid) => SavedWait::Siblings(pid),
            WaitKey::SystemV(_) => return Err(io::Error::other("a thread waits for a System V object")),
            WaitKey::Pty(_) => return Err(io::Error::other("a thread waits for a pseudo-terminal")),
            WaitKey::Library(what) => return Err(io::Error::other(format!("a thread waits for {what}"))),
        })
    }

    pub(crate) fn restore(self) -> WaitKey {
        match self {
            SavedWait::PrivateFutex { space, address } => WaitKey::Futex(FutexKey::Private(space, address)),
            SavedWait::SharedFutex { frame, offset } => WaitKey::Futex(FutexKey::Shared { frame, offset }),
            SavedWait::Readable(channel) => WaitKey::Readable(channel),
            SavedWait::Writable(channel) => WaitKey::Writable(channel),
            SavedWait::Partner(channel) => WaitKey::Partner(channel),
            SavedWait::File(file) => WaitKey::File(file),
            SavedWait::Host(file) => WaitKey::Host(file),
            SavedWait::Lock(inode) => WaitKey::Lock(inode),
            SavedWait::Child(pid) => WaitKey::Child(pid),
            SavedWait::Signal(pid) => WaitKey::Signal(pid),
            SavedWait::Vfork(pid) => WaitKey::Vfork(pid),
            SavedWait::Siblings(pid) => WaitKey::Siblings(pid),
        }
    }
}

impl Kernel {
    pub(crate) fn save_cpus(&self, set: &CpuSet) -> SavedCpus {
        SavedCpus(Some(set.iter().collect::<Vec<_>>()).filter(|cpus| cpus.len() < self.cpus()))
    }

    /// A cpu that the machine lacks wraps round to one that it has.
    pub(crate) fn restore_cpus(&mut self, SavedCpus(chosen): &SavedCpus) -> io::Result<CpuSet> {
        let cpus = self.cpus();
        let Some(chosen) = chosen else { return Ok(CpuSet::of(cpus, 0..cpus)) };
        check(!chosen.is_empty(), "an empty set of cpus")?;
        if chosen.iter().any(|&cpu| cpu >= cpus) {
            self.warn(format!(
                "the guest was pinned to cpus that this machine lacks: cpu N is now N modulo {cpus}"
            ));
        }
        Ok(CpuSet::of(cpus, chosen.iter().map(|cpu| cpu % cpus)))
    }

    fn threads_per_core(&self) -> Vec<usize> {
        self.platform.cores.iter().map(|core| core.threads).collect()
    }

    pub(crate) fn save_scheduler(&self) -> SavedScheduler {
        let Scheduler {
            cpus,
            interrupted,
            crowded: _,
            balancing: _,
            cores: _,
            idle: _,
            on_idle_core: _,
            sharing_a_core: _,
        } = &self.sched;
        let (mut balance, mut poll_host) = (None, None);
        for (&key, event) in &self.timers.events {
            match event {
                Event::Balance => balance = self.timers.alarm(Some(key)),
                Event::PollHost => poll_host = self.timers.alarm(Some(key)),
                // Their owners save these.
                Event::Timeout(_) | Event::QuantumOver(_) | Event::Interval(..) | Event::TimerFile(_) => {}
            }
        }
        let cpu = |cpu| {
            let &Cpu {
                running,
                wants_entry,
                last_thread,
                charged_until,
                busy_ns,
                ref queue,
                core: _,
                slice_end,
                quantum_timer,
                evict,
            } = cpu;
            SavedCpu {
                running,
                queue: queue.iter().copied().collect(),
                wants_entry,
                last_thread,
                charged_until_ns: charged_until,
                busy_ns,
                slice_end_ns: slice_end,
                quantum: self.timers.alarm(quantum_timer),
                evict,
            }
        };
        let (cpus, interrupted) = (cpus.iter().map(cpu).collect(), interrupted.clone());
        SavedScheduler { threads_per_core: self.threads_per_core(), cpus, interrupted, balance, poll_host }
    }

    /// Puts the restored threads in their queues.
    pub(crate) fn restore_scheduler(
        &mut self,
        saved: &SavedScheduler,
        threads: &[SavedThread],
    ) -> io::Result<()> {
        let running = saved.cpus.iter().filter_map(|cpu| cpu.running);
        let listed: Vec<Tid> = running.chain(saved.cpus.iter().flat_map(|cpu| cpu.queue.clone())).collect();
        let runnable: BTreeSet<Tid> = threads.iter().filter_map(SavedThread::runnable).collect();
        check(
            listed.len() == runnable.len() && runnable == listed.iter().copied().collect(),
            "the run queues",
        )?;
        let is_sound = saved.cpus.iter().all(|cpu| cpu.charged_until_ns <= self.now)
            && saved.interrupted.iter().all(|&cpu| cpu < saved.cpus.len());
        check(is_sound, "a cpu")?;

        self.restore_waiters();
        self.polling_host = self.timers.restore(saved.poll_host, Event::PollHost).is_some();
        if saved.threads_per_core == self.threads_per_core() && saved.cpus.len() == self.cpus() {
            saved.cpus.iter().enumerate().for_each(|(number, cpu)| self.restore_cpu(number, cpu));
            self.sched.interrupted = saved.interrupted.clone();
            self.sched.balancing = self.timers.restore(saved.balance, Event::Balance).is_some();
            return Ok(());
        }
        for (number, cpu) in saved.cpus.iter().enumerate() {
            let uncharged = cpu.running.map_or(0, |_| self.now - cpu.charged_until_ns);
            cpu.running.into_iter().for_each(|tid| self.threads[tid].usage.cpu_ns += uncharged);
            let heir = number % self.cpus();
            self.sched.cpus[heir].busy_ns += cpu.busy_ns + uncharged;
        }
        listed.into_iter().for_each(|tid| self.make_ready(tid));
        Ok(())
    }

    fn restore_waiters(&mut self) {
        for (tid, thread) in self.threads.iter().filter(|(_, thread)| thread.state == State::Waiting) {
            let call = thread.call.as_ref().expect("a waiting thread is in a call");
            self.waiters.queues.extend(call.keys.iter().map(|&key| ((key, call.ticket), tid)));
            self.waiters.tickets = self.waiters.tickets.max(call.ticket);
        }
    }

    fn restore_cpu(&mut self, number: usize, saved: &SavedCpu) {
        self.sched.cpus[number] = Cpu {
            running: saved.running,
            wants_entry: saved.wants_entry,
            last_thread: saved.last_thread,
            charged_until: saved.charged_until_ns,
            busy_ns: saved.busy_ns,
            queue: saved.queue.iter().copied().collect(),
            core: self.sched.cpus[number].core,
            slice_end: saved.slice_end_ns,
            quantum_timer: self.timers.restore(saved.quantum, Event::QuantumOver(number)),
            evict: saved.evict,
        };
        saved.running.into_iter().for_each(|tid| self.threads[tid].state = State::Running(number));
        saved.queue.iter().for_each(|&tid| self.threads[tid].state = State::Ready(number));
        self.sched.update_load(number);
    }
}
