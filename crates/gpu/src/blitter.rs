//! An integrated GPU's copy engine: a coherent client of the memory system that it shares with the CPU.
//!
//! It reads a block of the source and writes one of the target at a steady pace, as far as its cache takes them.
//! So it snoops what the CPU has just written, and takes the CPU's copies of what it overwrites.

use std::collections::VecDeque;

use ergscope_engine::Time;
use ergscope_memory::{Kind, MemorySystem, PageTable, Port, Request, Response, Side};

use crate::hierarchy::{self, DEVICE_SPACE, DevicePages};
use crate::{CopyConfig, Direction, Done, Transfer};

struct BothPages<'a>(&'a dyn PageTable);

impl PageTable for BothPages<'_> {
    fn frame(&self, space: u32, address: u64) -> Option<u64> {
        if space == DEVICE_SPACE { DevicePages.frame(space, address) } else { self.0.frame(space, address) }
    }
}

#[derive(Debug)]
pub(crate) struct Blitter {
    config: CopyConfig,
    client: usize,
    port: Port,
    block: u64,
    /// The first is under way, since `started`.
    queue: VecDeque<(u64, Transfer)>,
    started: Time,
    /// Its requests so far, a read and a write for each block, and those that are yet to be answered.
    sent: u64,
    unanswered: u64,
    /// When the next request is due, or the last hit is done.
    due: Time,
    refused: bool,
}

impl Blitter {
    pub(crate) fn new(config: &CopyConfig, client: usize, memory: &MemorySystem) -> Blitter {
        let port = memory.port(client, Side::Data);
        Blitter {
            config: config.clone(),
            client,
            port,
            block: memory.block_size(port),
            queue: VecDeque::new(),
            started: Time::ZERO,
            sent: 0,
            unanswered: 0,
            due: Time::ZERO,
            refused: false,
        }
    }

    pub(crate) fn is_client(&self, client: usize) -> bool {
        client == self.client
    }

    #[inline]
    pub(crate) fn is_busy(&self) -> bool {
        !self.queue.is_empty()
    }

    pub(crate) fn push(&mut self, token: u64, transfer: Transfer, now: Time) {
        if self.queue.is_empty() {
            self.begin(now);
        }
        self.queue.push_back((token, transfer));
    }

    fn begin(&mut self, now: Time) {
        (self.started, self.sent) = (now, 0);
        self.due = now + Time::from_nanos_f64(self.config.latency_ns);
    }

    #[inline]
    pub(crate) fn next_event(&self) -> Time {
        let Some((_, transfer)) = self.queue.front() else { return Time::NEVER };
        let waits = if self.sent < self.requests(transfer) { self.refused } else { self.unanswered > 0 };
        if waits { Time::NEVER } else { self.due }
    }

    /// Takes a request's answer, or the news that the cache has room.
    pub(crate) fn deliver(&mut self, token: Option<u32>, now: Time) {
        self.unanswered -= u64::from(token.is_some());
        self.refused &= token.is_some();
        self.due = self.due.max(now);
    }

    /// Sends the request that is due, or ends the copy.
    pub(crate) fn advance(
        &mut self,
        now: Time,
        memory: &mut MemorySystem,
        host: &dyn PageTable,
    ) -> Option<Done> {
        let &(token, transfer) = self.queue.front().filter(|_| self.next_event() <= now)?;
        if self.sent == self.requests(&transfer) {
            let started = self.started;
            // No shootdown reaches a device, so it keeps no translations from one copy to the next.
            memory.flush_tlbs(self.client, transfer.space);
            self.queue.pop_front();
            self.begin(now);
            return Some(Done { token, started, ended: now, kernel: None });
        }
        match self
            .next_request(&transfer)
            .map(|request| memory.access(self.port, request, now, &BothPages(host)))
        {
            Some(Response::Full) => self.refused = true,
            response => {
                self.sent += 1;
                self.unanswered += u64::from(response == Some(Response::Pending));
                self.due = now + self.config.time_of(self.block / 2, transfer.direction);
            }
        }
        None
    }

    fn requests(&self, transfer: &Transfer) -> u64 {
        2 * transfer.bytes.div_ceil(self.block)
    }

    /// A fill has no reads.
    fn next_request(&self, transfer: &Transfer) -> Option<Request> {
        let (kind, start, host_side) = match self.sent % 2 {
            0 => (Kind::Fetch, transfer.from?, Direction::ToDevice),
            _ => (Kind::Store, transfer.to, Direction::FromDevice),
        };
        let space = if transfer.direction == host_side { transfer.space } else { DEVICE_SPACE };
        Some(Request { space, ..hierarchy::request(kind, start.wrapping_add(self.sent / 2 * self.block)) })
    }
}
