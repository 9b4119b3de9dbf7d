//! A compute unit's ways into the memory system, and its memory instructions in flight.

use std::collections::VecDeque;

use ergscope_engine::{Clock, Time};
use ergscope_gpu_isa::{Access, AccessKind};
use ergscope_memory::{Kind, MemorySystem, Port, Request, Response};

use crate::hierarchy::{self, Clients, DevicePages, Way};
use crate::{Config, Stores};

/// Marks the token of a request that holds a place in the write buffer.
const BUFFERED: u32 = 1 << 31;

/// A fetch or a memory instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Errand {
    pub(super) wavefront: u16,
    pub(super) way: Way,
    /// The family's name for a memory instruction. For a fetch, the cycles by which it was asked for ahead.
    pub(super) ticket: u32,
    pub(super) issued: u64,
}

#[derive(Clone, Copy, Debug)]
struct Flight {
    errand: Errand,
    unanswered: u32,
    latest: Time,
}

#[derive(Debug)]
struct Channel {
    port: Port,
    block: u64,
    /// Requests that the cache has yet to take, in order.
    backlog: VecDeque<Request>,
    /// Whether the cache has said `Full`, and will say when it has room.
    refused: bool,
}

#[derive(Debug)]
pub(super) struct MemoryPort {
    clock: Clock,
    stores: Stores,
    /// By `Way`.
    channels: [Channel; 3],
    /// By token.
    flights: Vec<Flight>,
    free_tokens: Vec<u32>,
    write_buffer_room: u32,
    /// Errands whose every request has been answered, and the cycles in which they end.
    landed: Vec<(Errand, u64)>,
}

impl MemoryPort {
    pub(super) fn new(config: &Config, unit: usize, clients: Clients, memory: &MemorySystem) -> MemoryPort {
        let channel = |way| {
            let (client, side) = clients.client(unit, way);
            let port = memory.port(client, side);
            Channel { port, block: memory.block_size(port), backlog: VecDeque::new(), refused: false }
        };
        MemoryPort {
            clock: config.clock(),
            stores: config.mem.stores,
            channels: [Way::Fetch, Way::Vector, Way::Scalar].map(channel),
            flights: Vec::new(),
            free_tokens: Vec::new(),
            write_buffer_room: config.mem.write_buffer,
            landed: Vec::new(),
        }
    }

    pub(super) fn block_size(&self, way: Way) -> u64 {
        self.channels[way as usize].block
    }

    pub(super) fn hit_latency(&self, way: Way, memory: &MemorySystem) -> u64 {
        memory.hit_latency(self.channels[way as usize].port)
    }

    /// Whether vector requests are waiting for room, so that no more can issue.
    #[inline]
    pub(super) fn is_blocked(&self) -> bool {
        !self.channels[Way::Vector as usize].backlog.is_empty()
    }

    /// Empties a first-level cache that nothing keeps coherent.
    pub(super) fn invalidate(&self, way: Way, memory: &mut MemorySystem) {
        if self.stores == Stores::WriteThrough {
            memory.discard(self.channels[way as usize].port);
        }
    }

    /// What an access asks of each block. An atomic that works in the second level reads there, and writes there.
    pub(super) fn kinds(&self, access: &Access) -> &'static [Kind] {
        match (self.stores, access.kind) {
            // A fetch is a read that never asks for the sole copy.
            (Stores::WriteThrough, AccessKind::Load) if !access.coherent => &[Kind::Fetch],
            (Stores::WriteThrough, AccessKind::Load) => &[Kind::Refetch],
            (Stores::WriteThrough, AccessKind::Store) => &[Kind::WriteThrough],
            (Stores::WriteThrough, AccessKind::Atomic) => &[Kind::Refetch, Kind::WriteThrough],
            (Stores::Coherent | Stores::NonCoherent, AccessKind::Load) => &[Kind::Fetch],
            (Stores::NonCoherent, AccessKind::Store) => &[Kind::NonCoherentStore],
            (Stores::Coherent, AccessKind::Store) => &[Kind::Store],
            (Stores::Coherent | Stores::NonCoherent, AccessKind::Atomic) => &[Kind::Atomic],
        }
    }

    /// Starts an errand, which is `kinds` of request for each of `blocks`, for the instruction at `pc`. If all of
    /// them hit at once, it returns the cycle in which the errand ends, and otherwise the errand lands later.
    #[inline]
    pub(super) fn send(
        &mut self,
        errand: Errand,
        pc: u64,
        kinds: &[Kind],
        blocks: impl Iterator<Item = u64> + Clone,
        memory: &mut MemorySystem,
    ) -> Option<u64> {
        let now = self.clock.time(errand.issued);
        let mut flight = Flight { errand, unanswered: 0, latest: now };
        let token = self.free_tokens.last().copied().unwrap_or(self.flights.len() as u32);
        for &kind in kinds {
            let token = if kind == Kind::WriteThrough { token | BUFFERED } else { token };
            for address in blocks.clone() {
                let request = Request { pc, token, ..hierarchy::request(kind, address) };
                let is_first = self.channels[errand.way as usize].backlog.is_empty();
                match if is_first { self.offer(errand.way, request, now, memory) } else { Response::Full } {
                    Response::Hit(at) => {
                        flight.latest = flight.latest.max(at);
                        continue;
                    }
                    Response::Pending => {}
                    Response::Full => self.channels[errand.way as usize].backlog.push_back(request),
                }
                flight.unanswered += 1;
            }
        }
        if flight.unanswered == 0 {
            return Some(self.clock.next_cycle(flight.latest));
        }
        match self.free_tokens.pop() {
            Some(_) => self.flights[token as usize] = flight,
            None => self.flights.push(flight),
        }
        None
    }

    /// Has the shared caches take in vector requests, in no time. Returns the blocks that the DRAM would move.
    pub(super) fn bypass(&self, kind: Kind, blocks: &[u64], memory: &mut MemorySystem) -> u64 {
        let port = self.channels[Way::Vector as usize].port;
        blocks.iter().map(|&block| memory.bypass(port, hierarchy::request(kind, block), &DevicePages)).sum()
    }

    /// Takes the memory system's news: a request is done, or the cache has room again.
    pub(super) fn deliver(&mut self, way: Way, token: Option<u32>, now: Time, memory: &mut MemorySystem) {
        match token {
            Some(token) => {
                self.write_buffer_room += u32::from(token & BUFFERED != 0);
                self.answer(token, now);
            }
            None => self.channels[way as usize].refused = false,
        }
        self.drain(way, now, memory);
    }

    #[inline]
    pub(super) fn pop_landed(&mut self) -> Option<(Errand, u64)> {
        self.landed.pop()
    }

    fn drain(&mut self, way: Way, now: Time, memory: &mut MemorySystem) {
        while let Some(&request) = self.channels[way as usize].backlog.front() {
            match self.offer(way, request, now, memory) {
                Response::Full => return,
                Response::Pending => {}
                Response::Hit(at) => self.answer(request.token, at),
            }
            self.channels[way as usize].backlog.pop_front();
        }
    }

    /// Hands a request to its cache, unless that or the write buffer is full.
    #[inline(always)]
    fn offer(&mut self, way: Way, request: Request, now: Time, memory: &mut MemorySystem) -> Response {
        let (channel, places) = (&mut self.channels[way as usize], u32::from(request.token & BUFFERED != 0));
        if channel.refused || places > self.write_buffer_room {
            return Response::Full;
        }
        let response = memory.access(channel.port, request, now, &DevicePages);
        match response {
            Response::Full => channel.refused = true,
            Response::Pending => self.write_buffer_room -= places,
            Response::Hit(_) => {}
        }
        response
    }

    #[inline]
    fn answer(&mut self, token: u32, at: Time) {
        let flight = &mut self.flights[(token & !BUFFERED) as usize];
        flight.latest = flight.latest.max(at);
        flight.unanswered -= 1;
        if flight.unanswered == 0 {
            self.landed.push((flight.errand, self.clock.next_cycle(flight.latest)));
            self.free_tokens.push(token & !BUFFERED);
        }
    }
}
