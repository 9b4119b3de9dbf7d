//! The report of who waits on what, when nothing can run again.

use std::fmt::Write;

use super::WaitKey;
use crate::Kernel;
use crate::ipc::{Channel, ChannelId};
use crate::task::{State, Tid};

const MOST_THREADS_LISTED: usize = 32;
const MOST_CAUSES_LISTED: usize = 4;

impl Kernel {
    pub(crate) fn describe_deadlock(&mut self) -> String {
        let mut text = String::from("deadlock: every guest thread waits, and nothing can wake one");
        let tids: Vec<Tid> = self.threads.iter().map(|(tid, _)| tid).collect();
        for &tid in tids.iter().take(MOST_THREADS_LISTED) {
            self.current = tid;
            let (cause, place) = (self.describe_wait(), self.describe_callers());
            let _ = write!(text, "\n  {} {cause}, in {place}", self.describe_thread(tid));
        }
        if tids.len() > MOST_THREADS_LISTED {
            let _ = write!(text, "\n  and {} more threads", tids.len() - MOST_THREADS_LISTED);
        }
        text
    }

    fn describe_thread(&self, tid: Tid) -> String {
        let thread = &self.threads[tid];
        format!("thread {tid} of process {} ({})", thread.pid, String::from_utf8_lossy(&thread.name))
    }

    fn describe_wait(&mut self) -> String {
        if self.thread().state == State::Stopped {
            return "is stopped by a signal".into();
        }
        let keys = self.call().keys.clone();
        let causes: Vec<String> =
            keys.iter().take(MOST_CAUSES_LISTED).map(|&key| self.describe_key(key)).collect();
        if causes.is_empty() {
            "waits for a signal".into()
        } else {
            format!("waits for {}", causes.join(" or "))
        }
    }

    fn describe_key(&mut self, key: WaitKey) -> String {
        match key {
            WaitKey::Futex(_) => self.describe_futex(),
            WaitKey::Readable(channel) if self.channels.get(channel).is_some_and(Channel::is_listening) => {
                "a connection to its socket".into()
            }
            WaitKey::Readable(channel) => format!("data in {}", self.describe_channel(channel, true)),
            WaitKey::Writable(channel) => format!("room in {}", self.describe_channel(channel, false)),
            WaitKey::Partner(_) => "the other end of a FIFO to be opened".into(),
            WaitKey::File(file) | WaitKey::Host(file) => match self.files.get(file) {
                Some(file) => file.path.display().to_string(),
                None => "a closed file".into(),
            },
            WaitKey::Lock(inode) => format!("a file lock of process {}", join(self.locks.holders(inode))),
            WaitKey::Child(pid) => {
                format!("the end of child process {}", join(self.processes[pid].children.clone()))
            }
            WaitKey::SystemV(id) => format!("System V semaphore set or message queue {id}"),
            WaitKey::Pty(number) => format!("the pseudo-terminal /dev/pts/{number}"),
            WaitKey::Library(what) => what.into(),
            WaitKey::Signal(_) => "a signal".into(),
            WaitKey::Vfork(pid) => format!("process {pid} to exec or exit"),
            WaitKey::Siblings(_) => "its other threads to end".into(),
        }
    }

    /// A futex that holds a thread's id is that thread's end or its PI lock; a pthread mutex keeps its owner 8 bytes on.
    fn describe_futex(&mut self) -> String {
        const MUTEX_OWNER_OFFSET: u64 = 8;
        const TID_BITS: u32 = 0x3fff_ffff;
        let address = self.call().args[0];
        if let Some((tid, _)) = self.threads.iter().find(|(_, thread)| thread.clear_tid == address) {
            return format!("the end of thread {tid}");
        }
        let name = self.symbol_at(address).map(|name| format!(" ({name})")).unwrap_or_default();
        let words =
            [0, MUTEX_OWNER_OFFSET].map(|offset| self.read_u32(address.wrapping_add(offset)).unwrap_or(0));
        let owner =
            words.into_iter().map(|word| word & TID_BITS).find(|&tid| self.threads.get(tid).is_some());
        let owner = owner.map(|tid| format!(", held by thread {tid}")).unwrap_or_default();
        format!("the futex at {address:#x}{name}{owner}")
    }

    fn describe_channel(&self, channel: ChannelId, writers: bool) -> String {
        let holds_end = |file| {
            self.files[file]
                .endpoint()
                .is_some_and(|end| Some(channel) == if writers { end.output } else { end.input })
        };
        let holders = self.processes.iter().filter(|(_, process)| process.descriptors.files().any(holds_end));
        format!("a pipe or socket whose other end is open in process {}", join(holders.map(|(pid, _)| pid)))
    }
}

fn join(numbers: impl IntoIterator<Item = u32>) -> String {
    numbers
        .into_iter()
        .take(MOST_THREADS_LISTED)
        .map(|number| number.to_string())
        .collect::<Vec<_>>()
        .join(", ")
}
