//! Wait queues. A blocked system call keeps no stack: it runs again from the top when its thread wakes.

use std::collections::BTreeMap;

use super::Event;
use crate::Kernel;
use crate::errno::{Answer, Stop};
use crate::fs::FileId;
use crate::ipc::ChannelId;
use crate::task::{FutexKey, Pid, State, Tid};

/// Something to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WaitKey {
    Futex(FutexKey),
    /// Data in a pipe or socket, or a change of its writers.
    Readable(ChannelId),
    /// Room in a pipe or socket, or a change of its readers.
    Writable(ChannelId),
    /// The first opening of a FIFO's other end.
    Partner(ChannelId),
    /// A change of an eventfd, a timerfd, an inotify instance or an epoll set.
    File(FileId),
    /// Input from outside the simulation.
    Host(FileId),
    /// The release of a lock on this inode.
    Lock(u64),
    /// A change in this System V semaphore set or message queue.
    SystemV(i32),
    /// A change in this pseudo-terminal.
    Pty(u32),
    /// A change in any child of this process.
    Child(Pid),
    /// Any signal for this process, even a blocked one.
    Signal(Pid),
    /// This child's exec or exit.
    Vfork(Pid),
    /// The end of this process's other threads.
    Siblings(Pid),
    /// What a provided library says.
    Library(&'static str),
}

/// What a signal handler does to a blocked call.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum OnSignal {
    /// It fails with EINTR, unless the handler has SA_RESTART.
    #[default]
    Restartable,
    /// It fails with EINTR.
    Fail,
    /// It starts again after the handler.
    Restart,
    /// The handler waits for the call.
    Wait,
}

/// Waiting threads, by what they wait for and then by arrival.
#[derive(Debug, Default)]
pub(crate) struct Waiters {
    pub(super) queues: BTreeMap<(WaitKey, u64), Tid>,
    pub(super) tickets: u64,
}

impl Waiters {
    pub(crate) fn on(&self, key: WaitKey) -> impl Iterator<Item = Tid> {
        self.queues.range((key, 0)..=(key, u64::MAX)).map(|(_, &tid)| tid)
    }

    /// The host files that threads wait for.
    pub(crate) fn host_files(&self) -> Vec<FileId> {
        let range = (WaitKey::Host(0), 0)..=(WaitKey::Host(FileId::MAX), u64::MAX);
        let file = |(&(key, _), _)| if let WaitKey::Host(file) = key { Some(file) } else { None };
        self.queues.range(range).filter_map(file).collect()
    }
}

impl Kernel {
    /// Ends this attempt at the current call, until one of `keys` is woken or the call's deadline passes.
    pub(crate) fn block<T>(&mut self, keys: &[WaitKey], on_signal: OnSignal) -> Answer<T> {
        let call = self.call_mut();
        call.keys.clear();
        call.keys.extend(keys);
        call.on_signal = on_signal;
        Err(Stop::Block)
    }

    /// Whether the current call has waited `timeout` nanoseconds. Its first attempt fixes the deadline.
    pub(crate) fn timed_out(&mut self, timeout: Option<u64>) -> bool {
        let now = self.now;
        timeout.is_some_and(|timeout| {
            now >= *self.call_mut().deadline.get_or_insert(now.saturating_add(timeout))
        })
    }

    /// Takes the current thread, whose call has blocked, off its cpu.
    pub(crate) fn sleep(&mut self) {
        let tid = self.current;
        self.vacate();
        self.threads[tid].state = State::Waiting;
        self.threads[tid].usage.voluntary_switches += 1;
        self.enqueue(tid);
        let timer = self.call().deadline.map(|deadline| self.timers.set(deadline, Event::Timeout(tid)));
        let call = self.call_mut();
        (call.timer, call.slept) = (timer, true);
        if call.keys.iter().any(|key| matches!(key, WaitKey::Host(_))) {
            self.plan_host_poll();
        }
    }

    /// Makes a waiting thread try its call again. Any other thread is left alone.
    pub(crate) fn wake(&mut self, tid: Tid) {
        if self.threads[tid].state == State::Waiting {
            self.dequeue(tid);
            self.timers.cancel(self.threads[tid].blocked_call().timer.take());
            self.make_ready(tid);
        }
    }

    pub(crate) fn wake_all(&mut self, key: WaitKey) {
        while let Some(tid) = { self.waiters.on(key).next() } {
            self.wake(tid);
        }
    }

    /// Moves a waiting thread to the back of another queue.
    pub(crate) fn requeue(&mut self, tid: Tid, key: WaitKey) {
        self.dequeue(tid);
        self.threads[tid].blocked_call().keys = vec![key];
        self.enqueue(tid);
    }

    fn enqueue(&mut self, tid: Tid) {
        self.waiters.tickets += 1;
        let call = self.threads[tid].blocked_call();
        call.ticket = self.waiters.tickets;
        self.waiters.queues.extend(call.keys.iter().map(|&key| ((key, call.ticket), tid)));
    }

    fn dequeue(&mut self, tid: Tid) {
        let call = self.threads[tid].blocked_call();
        for &key in &call.keys {
            self.waiters.queues.remove(&(key, call.ticket));
        }
    }
}
