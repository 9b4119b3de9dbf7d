//! Whether a file is ready, and `poll` and `select`.

use super::channel::ATOMIC_WRITE;
use super::pipe::Endpoint;
use super::socket::SocketType;
use crate::Kernel;
use crate::errno::*;
use crate::fs::{Class, FileId, Kind};
use crate::sched::{OnSignal, WaitKey};
use crate::task::Resource;
use crate::time::{from_timeval, timespec, timeval};

/// Each with its `NORM` twin.
pub(super) const IN: u32 = 0x1 | 0x40;
pub(super) const OUT: u32 = 0x4 | 0x100;
pub(super) const ERROR: u32 = 0x8;
pub(super) const HANG_UP: u32 = 0x10;
const INVALID: u32 = 0x20;
const READ_HANG_UP: u32 = 0x2000;

/// What a file is ready for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Readiness {
    pub(super) events: u32,
    /// Numbers that change at each new event for a reader and for a writer.
    pub(super) edges: [u64; 2],
}

fn when(condition: bool, events: u32) -> u32 {
    if condition { events } else { 0 }
}

impl Kernel {
    /// Adds to `keys` what to wait on for a change.
    pub(super) fn readiness(&self, file: FileId, wanted: u32, keys: &mut Vec<WaitKey>) -> Readiness {
        let (events, edges) = match &self.files[file].kind {
            Kind::Host(host) if host.class == Class::Terminal => {
                keys.extend((wanted & IN != 0).then_some(WaitKey::Host(file)));
                (when(host.has_input(), IN) | OUT, [self.now, 0])
            }
            Kind::Host(host) if host.class == Class::Stream => {
                (when(self.files[file].readable(), IN) | when(self.files[file].writable(), OUT), [0; 2])
            }
            Kind::Host(_) | Kind::Directory(_) | Kind::Text { .. } | Kind::Device(_) => (IN | OUT, [0; 2]),
            Kind::Endpoint(endpoint) => self.endpoint_readiness(endpoint, keys),
            Kind::Event(event) => {
                keys.push(WaitKey::File(file));
                (
                    when(event.count > 0, IN) | when(event.count < u64::MAX - 1, OUT),
                    [event.writes, event.reads],
                )
            }
            &Kind::Pty(end) => {
                keys.push(WaitKey::Pty(end.number));
                let pty = &self.ptys[&end.number];
                let events = when(pty.has_data(end), IN) | when(pty.has_room(end), OUT);
                (events | when(pty.is_hung_up(end), HANG_UP), [pty.changes; 2])
            }
            Kind::Inotify(inotify) => {
                keys.push(WaitKey::File(file));
                (when(inotify.has_events(), IN), [inotify.arrivals, 0])
            }
            Kind::Timer(timer) => {
                keys.push(WaitKey::File(file));
                self.timer_file_expiry(timer).map_or((0, [0; 2]), |expiry| (IN, [expiry, 0]))
            }
            Kind::Signals(set) => {
                keys.push(WaitKey::Signal(self.pid()));
                let arrivals = self.thread().pending.arrivals + self.process().pending.arrivals;
                (when(self.pending_signals().0 & set.0 != 0, IN), [arrivals, 0])
            }
            Kind::Epoll(_) => {
                let ready = self.ready_in_epoll(file, keys);
                let edges = ready.iter().fold(0, |sum: u64, (_, ready)| {
                    sum.wrapping_add(ready.edges[0]).wrapping_add(ready.edges[1])
                });
                (when(!ready.is_empty(), IN), [edges, 0])
            }
        };
        Readiness { events: events & (wanted | ERROR | HANG_UP), edges }
    }

    fn endpoint_readiness(&self, endpoint: &Endpoint, keys: &mut Vec<WaitKey>) -> (u32, [u64; 2]) {
        keys.extend(
            endpoint.input.map(WaitKey::Readable).into_iter().chain(endpoint.output.map(WaitKey::Writable)),
        );
        let [input, output] = [endpoint.input, endpoint.output].map(|id| id.map(|id| &self.channels[id]));
        let connected = endpoint.socket != Some(SocketType::Datagram);
        let ended = connected && input.is_some_and(|input| input.met && !input.has_writers());
        let broken = connected && output.is_some_and(|output| !output.has_readers());
        let has_data = input.is_some_and(|input| !input.is_empty());
        let has_room = output.is_some_and(|output| output.room() >= ATOMIC_WRITE);
        let closing = match endpoint.socket {
            Some(_) if output.is_none() => match input.filter(|input| input.is_listening()) {
                Some(queue) => when(queue.shut, IN | READ_HANG_UP | HANG_UP),
                None => OUT | when(connected, HANG_UP),
            },
            Some(_) => when(ended, IN | READ_HANG_UP) | when(ended && broken, HANG_UP),
            None => when(ended, HANG_UP) | when(broken, ERROR),
        };
        let edges = [input.map_or(0, |input| input.arrivals), output.map_or(0, |output| output.departures)];
        (when(has_data, IN) | when(has_room, OUT) | closing, edges)
    }

    /// Lets the current call finish if something is ready or its time is up.
    pub(super) fn wait_unless(&mut self, ready: bool, timeout: Option<u64>, keys: &[WaitKey]) -> Answer<()> {
        if self.timed_out(timeout) || ready { Ok(()) } else { self.block(keys, OnSignal::Fail) }
    }

    pub(crate) fn sys_poll(&mut self, address: u64, count: u32, timeout: Option<u64>) -> Answer {
        require(u64::from(count) <= self.limit(Resource::OpenFiles), EINVAL)?;
        let mut table = self.read_bytes(address, 8 * count as usize)?;
        let (mut keys, mut ready) = (Vec::new(), 0);
        for [a, b, c, d, low, high, returned @ ..] in table.as_chunks_mut::<8>().0 {
            let (fd, wanted) = (i32::from_le_bytes([*a, *b, *c, *d]), u16::from_le_bytes([*low, *high]));
            let events = match self.file_of(fd) {
                Ok(file) => self.readiness(file, wanted.into(), &mut keys).events,
                Err(_) => when(fd >= 0, INVALID),
            };
            *returned = (events as u16).to_le_bytes();
            ready += u64::from(events != 0);
        }
        self.write_bytes(address, &table)?;
        self.wait_unless(ready > 0, timeout, &keys).map(|()| ready)
    }

    pub(crate) fn sys_ppoll(
        &mut self,
        address: u64,
        count: u32,
        timeout: u64,
        mask: u64,
        mask_size: u64,
    ) -> Answer {
        let length = self.read_timeout(timeout)?;
        self.mask_during_call(mask, mask_size)?;
        self.call_mut().remainder = timeout;
        let ready = self.sys_poll(address, count, length)?;
        self.report_time_left(timeout, timespec);
        Ok(ready)
    }

    pub(crate) fn sys_select(&mut self, count: i32, sets: [u64; 3], timeout: u64) -> Answer {
        let length = if timeout == 0 { None } else { Some(from_timeval(self.read_times(timeout)?)?) };
        let ready = self.select(count, sets, length)?;
        self.report_time_left(timeout, timeval);
        Ok(ready)
    }

    pub(crate) fn sys_pselect(&mut self, count: i32, sets: [u64; 3], timeout: u64, mask: u64) -> Answer {
        let length = self.read_timeout(timeout)?;
        let [mask, mask_size] = if mask == 0 { [0; 2] } else { self.read_longs(mask)? };
        self.mask_during_call(mask, mask_size)?;
        self.call_mut().remainder = timeout;
        let ready = self.select(count, sets, length)?;
        self.report_time_left(timeout, timespec);
        Ok(ready)
    }

    /// A timeout in read-only memory is left alone, as on Linux.
    fn report_time_left(&mut self, address: u64, format: fn(u64) -> [u64; 2]) {
        if let Some(deadline) = self.call().deadline {
            let _ = self.write_times(address, &format(deadline.saturating_sub(self.now)));
        }
    }

    fn select(&mut self, count: i32, addresses: [u64; 3], timeout: Option<u64>) -> Answer {
        // No file here ever has urgent data, which is what the third set waits for.
        const MEANINGS: [u32; 3] = [IN | HANG_UP | ERROR, OUT | ERROR, 0];
        const SMALLEST_SET: u64 = 1024;
        require(count >= 0, EINVAL)?;
        let count = (count as u64).min(self.limit(Resource::OpenFiles).max(SMALLEST_SET)) as usize;
        let (mut keys, mut ready, mut answers) = (Vec::new(), 0, Vec::new());
        for (address, meaning) in addresses.into_iter().zip(MEANINGS).filter(|&(address, _)| address != 0) {
            let set = self.read_bytes(address, count.div_ceil(8).next_multiple_of(self.long()))?;
            let mut answer = vec![0; set.len()];
            for fd in (0..count).filter(|fd| set[fd / 8] >> (fd % 8) & 1 != 0) {
                if self.readiness(self.file_of(fd as i32)?, meaning, &mut keys).events & meaning != 0 {
                    answer[fd / 8] |= 1 << (fd % 8);
                    ready += 1;
                }
            }
            answers.push((address, answer));
        }
        self.wait_unless(ready > 0, timeout, &keys)?;
        answers.iter().try_for_each(|(address, answer)| self.write_bytes(*address, answer)).map(|()| ready)
    }
}
