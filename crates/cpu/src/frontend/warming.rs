//! Functional warming: a block trains the predictors and fills the caches, but enters no pipeline.
//!
//! There is no wrong path, and the predictors of memory dependences are left to the detailed warm-up.

use ergscope_memory::{Kind, MemorySystem, PageTable, Request};
use ergscope_x86::uop::{Cracked, MicroOp, Traits};
use ergscope_x86::{Access, Trace};

use super::slots_of;
use super::uop_cache::Cursor;
use crate::thread::{Shared, Thread};
use crate::{Core, Guest};

/// A stopped hardware thread that is being warmed. The counters mean nothing meanwhile.
pub struct Warmer<'a> {
    shared: &'a mut Shared,
    thread: &'a mut Thread,
    memory: &'a mut MemorySystem,
    /// The block of the instruction cache that was last read, and the open entry of the micro-op cache.
    line: u64,
    cursor: Option<Cursor>,
}

impl Core {
    /// Starts warming the caches, TLBs and predictors with the work of a stopped thread.
    /// `mappings` is as in [`Executed`](crate::Executed), and `memory` must be quiet.
    pub fn warmer<'a>(
        &'a mut self,
        thread: usize,
        guest: Guest,
        mappings: u64,
        memory: &'a mut MemorySystem,
    ) -> Warmer<'a> {
        let (shared, thread) = (&mut self.shared, &mut self.threads[thread]);
        if (thread.guest.space, thread.mappings) != (guest.space, mappings) {
            memory.flush_tlbs(shared.core, guest.space);
        }
        (thread.guest, thread.mappings) = (guest, mappings);
        Warmer { shared, thread, memory, line: u64::MAX, cursor: None }
    }

    /// Takes back the count of a thread's last drain, which only the simulator wanted.
    pub fn forget_drain(&mut self, thread: usize) {
        self.threads[thread].counts.thread.drains -= 1;
    }
}

impl Warmer<'_> {
    /// Warms with a block that has just been executed.
    #[inline]
    pub fn block(&mut self, code: &Cracked, trace: &Trace, pages: &dyn PageTable) {
        self.warm_front_end(code, trace, pages);
        let uops = code.uops(false);
        match code.places_of(trace) {
            Some(places) => {
                for (&place, access) in places.iter().zip(&trace.accesses) {
                    self.access(code, &uops[usize::from(place)], access, pages);
                }
            }
            None => code.expand(trace, &mut |op, access| {
                access.inspect(|access| self.access(code, &op, access, pages));
            }),
        }
    }

    fn warm_front_end(&mut self, code: &Cracked, trace: &Trace, pages: &dyn PageTable) {
        if self.shared.uop_cache.is_some() {
            self.warm_uop_cache(code, pages);
        } else {
            self.fetch_lines(code, pages);
        }
        let Some(branch) = code.branch_reached(trace) else { return };
        let prediction = self.shared.branches.predict(&mut self.thread.front.branches, branch, trace.next);
        if let (Some(cache), Some(cursor)) = (&mut self.shared.uop_cache, &mut self.cursor)
            && !(cache.passes(cursor, prediction.taken) && prediction.next == trace.next)
        {
            self.cursor = None;
        }
    }

    /// Cuts the block into entries as fetch would. Only those that miss read the instruction cache.
    fn warm_uop_cache(&mut self, code: &Cracked, pages: &dyn PageTable) {
        for op in code.uops(self.shared.config.macro_fusion) {
            let pc = code.start().wrapping_add(op.offset.into());
            let slots = slots_of(op, self.shared.config.micro_fusion);
            let Some(cache) = &mut self.shared.uop_cache else { return };
            let cursor = match &mut self.cursor {
                Some(cursor) if cursor.slots_left >= slots && pc < cursor.end => cursor,
                spent => {
                    spent.insert(cache.open(self.thread.guest.space, pc, &mut self.thread.counts.uop_cache))
                }
            };
            cursor.slots_left -= slots;
            if !cursor.hit {
                self.fetch(pc, pages);
            }
        }
    }

    #[inline(always)]
    fn fetch_lines(&mut self, code: &Cracked, pages: &dyn PageTable) {
        let mut pc = code.start();
        while pc < code.end() {
            self.fetch(pc, pages);
            pc = self.line.saturating_add(self.shared.code.block_size);
        }
    }

    #[inline(always)]
    fn fetch(&mut self, pc: u64, pages: &dyn PageTable) {
        let line = pc & !(self.shared.code.block_size - 1);
        if std::mem::replace(&mut self.line, line) != line {
            self.memory.warm(self.shared.code.port, self.request(Kind::Fetch, line, pc), pages);
        }
    }

    /// A software prefetch counts as a load.
    #[inline(always)]
    fn access(&mut self, code: &Cracked, op: &MicroOp, access: &Access, pages: &dyn PageTable) {
        let kind = match access.write {
            true => Kind::Store,
            false if op.traits.contains(Traits::FLUSH) => Kind::Flush,
            false => Kind::Load,
        };
        let (pc, size) = (code.start().wrapping_add(op.offset.into()), self.shared.data.block_size);
        let (mut address, last) =
            (access.address, access.address.saturating_add(u64::from(access.size.max(1)) - 1));
        loop {
            self.memory.warm(self.shared.data.port, self.request(kind, address, pc), pages);
            if address | (size - 1) >= last {
                return;
            }
            address = (address | (size - 1)) + 1;
        }
    }

    #[inline(always)]
    fn request(&self, kind: Kind, address: u64, pc: u64) -> Request {
        let Guest { space, account } = self.thread.guest;
        Request { kind, address, space, pc, account, origin: 0, token: 0 }
    }
}
