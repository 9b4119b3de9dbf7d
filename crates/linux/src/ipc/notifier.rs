//! Files that only tell that something happened: `eventfd`, `signalfd`, and the reading of `timerfd`.

use crate::Kernel;
use crate::abi::bytes_of;
use crate::errno::*;
use crate::fs::{FileId, Kind};
use crate::sched::{OnSignal, WaitKey};

const SIGNAL_RECORD_BYTES: usize = 128;

#[derive(Clone, Copy, Debug)]
pub(crate) struct EventFile {
    pub(super) count: u64,
    /// How often it was written and read, for edge-triggered polling.
    pub(super) writes: u64,
    pub(super) reads: u64,
    pub(super) semaphore: bool,
}

impl Kernel {
    pub(crate) fn sys_eventfd(&mut self, count: u32, options: u32) -> Answer {
        const SEMAPHORE: u32 = 1;
        let event =
            EventFile { count: count.into(), writes: 0, reads: 0, semaphore: options & SEMAPHORE != 0 };
        self.install_anonymous(Kind::Event(event), "[eventfd]", options & !SEMAPHORE)
    }

    pub(crate) fn sys_signalfd(&mut self, fd: i32, set: u64, set_size: u64, options: u32) -> Answer {
        let kind = Kind::Signals(self.read_signal_set(set, set_size)?);
        if fd == -1 {
            return self.install_anonymous(kind, "[signalfd]", options);
        }
        let file = self.file_of(fd)?;
        require(matches!(self.files[file].kind, Kind::Signals(_)), EINVAL)?;
        self.files[file].kind = kind;
        self.wake_all(WaitKey::Signal(self.pid()));
        Ok(fd as u64)
    }

    pub(crate) fn read_notifier(&mut self, file: FileId, most: usize) -> Answer<Vec<u8>> {
        require(most >= 8, EINVAL)?;
        let count = match &mut self.files[file].kind {
            Kind::Event(event) => {
                let count = if event.semaphore { event.count.min(1) } else { event.count };
                event.count -= count;
                event.reads += count.min(1);
                count
            }
            &mut Kind::Timer(timer) => self.read_timer_file(file, timer),
            &mut Kind::Signals(wanted) if most >= SIGNAL_RECORD_BYTES => {
                let signals =
                    std::iter::from_fn(|| self.take_signal(wanted)).take(most / SIGNAL_RECORD_BYTES);
                let bytes: Vec<u8> = signals.flat_map(|info| bytes_of(&info.signalfd_words())).collect();
                return if bytes.is_empty() {
                    self.wait_on(file, WaitKey::Signal(self.pid()))
                } else {
                    Ok(bytes)
                };
            }
            _ => return fail(EINVAL),
        };
        if count == 0 {
            return self.wait_on(file, WaitKey::File(file));
        }
        self.wake_all(WaitKey::File(file));
        Ok(bytes_of(&[count]))
    }

    pub(crate) fn write_event_file(&mut self, file: FileId, bytes: &[u8]) -> Answer<usize> {
        let added =
            bytes.first_chunk().map(|&word| u64::from_le_bytes(word)).filter(|&added| added < u64::MAX);
        let (Kind::Event(event), Some(added)) = (&mut self.files[file].kind, added) else {
            return fail(EINVAL);
        };
        if added >= u64::MAX - event.count {
            return self.wait_on(file, WaitKey::File(file));
        }
        event.count += added;
        event.writes += 1;
        self.wake_all(WaitKey::File(file));
        Ok(8)
    }

    pub(crate) fn wait_on<T>(&mut self, file: FileId, key: WaitKey) -> Answer<T> {
        require(self.files[file].blocks(), EAGAIN)?;
        self.block(&[key], OnSignal::Restartable)
    }
}
