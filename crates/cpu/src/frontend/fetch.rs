//! Fetch: each cycle, one entry of the micro-op cache or one group through the decoders.

use ergscope_memory::{Kind, Response};

use super::Line;
use super::uop_cache::Cursor;
use crate::counters::Slot;
use crate::thread::{Cycle, Thread, Waiter};

impl Thread {
    /// Delivers one group of micro-ops if it can, and says whether it used the cycle.
    #[inline(always)]
    pub(crate) fn fetch(&mut self, cycle: &mut Cycle) -> bool {
        let front = &self.front;
        let waiting = cycle.number < front.resume_at || front.awaits_cache();
        if waiting || front.queued_slots >= cycle.shared.config.uop_queue_entries {
            return false;
        }
        self.fetch_group(cycle)
    }

    #[inline(always)]
    fn fetch_group(&mut self, cycle: &mut Cycle) -> bool {
        if self.window.fetched == self.window.tail && !self.feed(cycle) {
            return false;
        }
        let was_empty = self.window.dispatched == self.window.fetched;
        let pc = self.window.at(self.window.fetched).pc;
        let cache = cycle.shared.uop_cache.as_mut().filter(|_| self.front.cursor.is_none());
        match cache.map(|cache| cache.open(self.guest.space, pc, &mut self.counts.uop_cache)) {
            Some(cursor) if cursor.hit => {
                self.front.decoding = false;
                self.deliver(cursor.slots_left, cursor.end, &mut Some(cursor), cycle);
            }
            missed => {
                self.front.cursor = self.front.cursor.or(missed);
                self.decode(pc, cycle);
            }
        }
        cycle.moved |= was_empty || self.front.queued_slots < cycle.shared.config.uop_queue_entries;
        true
    }

    /// Delivers through the instruction cache and the decoders, filling an entry of the micro-op cache.
    #[inline(never)]
    fn decode(&mut self, pc: u64, cycle: &mut Cycle) {
        let config = &cycle.shared.config;
        if self.front.cursor.is_some() && !std::mem::replace(&mut self.front.decoding, true) {
            self.counts.fetch.decoder_switches += 1;
            self.front.resume_at = cycle.number + u64::from(config.uop_cache.miss_latency);
            if self.front.resume_at > cycle.number {
                return;
            }
        }
        let line_end = (pc | (cycle.shared.code.block_size - 1)).saturating_add(1);
        let (mut width, mut end) =
            (config.decode_width, line_end.min(pc.saturating_add(config.fetch_bytes.into())));
        if let Some(cursor) = self.front.cursor {
            (width, end) = (width.min(cursor.slots_left), end.min(cursor.end));
        }
        if !self.read_line(pc, cycle) {
            self.front.starved_by = Slot::Icache;
            return;
        }
        let first = self.window.fetched;
        let mut cursor = self.front.cursor;
        let slots = self.deliver(width, end.max(pc.saturating_add(1)), &mut cursor, cycle);
        self.front.cursor = cursor;
        self.counts.fetch.decoded_uops += self.window.fetched - first;
        if let Some(cursor) = &mut self.front.cursor {
            cursor.slots_left -= slots;
            let more =
                self.window.fetched < self.window.tail && self.window.at(self.window.fetched).pc < cursor.end;
            if cursor.slots_left == 0 || !more && cursor.end != u64::MAX {
                self.front.cursor = None;
            }
        }
    }

    /// Whether the bytes at `pc` are at hand; if not, asks for them.
    fn read_line(&mut self, pc: u64, cycle: &mut Cycle) -> bool {
        let port = &cycle.shared.code;
        let line = pc & !(port.block_size - 1);
        if self.front.line == Line::Present(line) {
            return true;
        }
        self.front.request = self.front.request.wrapping_add(1);
        let request =
            self.request(Kind::Fetch, line, pc, self.window.fetched, Waiter::Fetch(self.front.request));
        self.front.line = match cycle.memory.access(port.port, request, cycle.time, cycle.source) {
            Response::Hit(at) => {
                // The time of a plain hit is part of the front end's depth.
                let late = port.cycles(at - cycle.time).saturating_sub(port.hit_latency);
                self.front.resume_at = cycle.number + late;
                Line::Present(line)
            }
            Response::Pending => Line::Awaited(line),
            Response::Full => Line::Refused,
        };
        self.front.line == Line::Present(line) && self.front.resume_at <= cycle.number
    }

    /// Delivers up to `width` slots from before address `end`, across blocks until a branch ends the group.
    /// The `cursor` is dropped if its entry ends there.
    #[inline(always)]
    fn deliver(&mut self, width: u32, end: u64, cursor: &mut Option<Cursor>, cycle: &mut Cycle) -> u32 {
        let (first, mut left) = (self.window.fetched, width);
        self.front.starved_by = Slot::FrontEnd;
        loop {
            if self.front.unfetched_slots > left || self.window.at(self.window.tail - 1).pc >= end {
                left -= self.deliver_part(left, end);
                break;
            }
            left -= self.front.unfetched_slots;
            self.window.fetched = self.window.tail;
            if !self.passes_exit(cursor, cycle) || left == 0 || !self.feed(cycle) {
                break;
            }
        }
        self.front.queued_slots += width - left;
        self.counts.fetch.uops += self.window.fetched - first;
        width - left
    }

    /// Delivers the start of a block whose end is beyond `width` or `end`, and returns its slots.
    #[inline(always)]
    fn deliver_part(&mut self, width: u32, end: u64) -> u32 {
        let (mut fetched, mut slots) = (self.window.fetched, 0);
        loop {
            let entry = self.window.at(fetched);
            let more = slots + entry.slots();
            if more > width || entry.pc >= end {
                break;
            }
            (fetched, slots) = (fetched + 1, more);
        }
        self.window.fetched = fetched;
        self.front.unfetched_slots -= slots;
        slots
    }

    /// Moves past the end of a block, and says whether the group goes on.
    #[inline(always)]
    fn passes_exit(&mut self, cursor: &mut Option<Cursor>, cycle: &mut Cycle) -> bool {
        let front = &mut self.front;
        let Some(exit) = front.exit.take_if(|_| front.staged.is_empty()) else { return true };
        front.resume_at = front.resume_at.max(cycle.number + 1) + u64::from(exit.bubbles);
        let mut from_cache = false;
        if let (Some(cache), Some(open)) = (&mut cycle.shared.uop_cache, cursor.as_mut()) {
            from_cache = open.hit;
            if !cache.passes(open, exit.taken) {
                *cursor = None;
                return false;
            }
        }
        // Only a trace that is already cached goes on past a taken branch.
        !exit.taken || from_cache && exit.bubbles == 0
    }
}
