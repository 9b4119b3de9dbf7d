//! Fetch: each cycle, one entry of the micro-op cache or one group through the decoders.

use ergscope_memory::{Kind, Response};
use ergscope_x86::uop::Traits;

use super::Line;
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
        if let (Some(cache), None) = (&mut cycle.shared.uop_cache, self.front.cursor) {
            self.front.cursor = Some(cache.open(self.guest.space, pc, &mut self.counts.uop_cache));
        }
        match self.front.cursor {
            Some(cursor) if cursor.hit => {
                self.front.decoding = false;
                self.deliver(cursor.slots_left, cursor.end, cycle);
                self.front.cursor = None;
            }
            _ => self.decode(pc, cycle),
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
        let slots = self.deliver(width, end, cycle);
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
    #[inline(always)]
    fn deliver(&mut self, width: u32, end: u64, cycle: &mut Cycle) -> u32 {
        let first = self.window.fetched;
        let fused = if cycle.shared.config.micro_fusion { Traits::FUSED } else { Traits::empty() };
        let (end, mut slots) = (end.max(self.window.at(first).pc.saturating_add(1)), 0);
        self.front.starved_by = Slot::FrontEnd;
        loop {
            let mut fetched = self.window.fetched;
            while fetched < self.window.tail {
                let entry = self.window.at(fetched);
                let slot = u32::from(!entry.op.traits.intersects(fused));
                if slots + slot > width || entry.pc >= end {
                    break;
                }
                slots += slot;
                fetched += 1;
            }
            self.window.fetched = fetched;
            if fetched < self.window.tail || !self.passes_exit(cycle) || slots == width || !self.feed(cycle) {
                break;
            }
        }
        self.front.queued_slots += slots;
        self.counts.fetch.uops += self.window.fetched - first;
        slots
    }

    /// Moves past the end of a block, and says whether the group goes on.
    #[inline(always)]
    fn passes_exit(&mut self, cycle: &mut Cycle) -> bool {
        let front = &mut self.front;
        let Some(exit) = front.exit.take_if(|_| front.staged.is_empty()) else { return true };
        front.resume_at = cycle.number + 1 + u64::from(exit.bubbles);
        let mut from_cache = false;
        if let (Some(cache), Some(cursor)) = (&mut cycle.shared.uop_cache, &mut front.cursor) {
            from_cache = cursor.hit;
            if !cache.passes(cursor, exit.taken) {
                front.cursor = None;
                return false;
            }
        }
        // Only a trace that is already cached goes on past a taken branch.
        !exit.taken || from_cache && exit.bubbles == 0
    }
}
