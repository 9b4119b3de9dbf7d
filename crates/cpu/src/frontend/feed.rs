//! Puts the next block's micro-ops in the window, and predicts the branch at its end.

use ergscope_x86::uop::Cracked;

use super::{Path, slots_of};
use crate::backend::{Entry, MAX_FEED, Marks};
use crate::counters::Slot;
use crate::thread::{Cycle, Thread};
use crate::{Config, Executed};

impl Thread {
    /// Adds at least one micro-op to the window, or returns false.
    #[inline(always)]
    pub(super) fn feed(&mut self, cycle: &mut Cycle) -> bool {
        if !self.window.can_feed() {
            return false;
        }
        if !self.front.staged.is_empty() {
            self.feed_staged();
            return true;
        }
        match self.front.path {
            Path::Correct => self.feed_executed(cycle),
            Path::Wrong(address) => self.feed_wrong_path(address, cycle),
            Path::Lost | Path::Stopped => false,
        }
    }

    fn feed_executed(&mut self, cycle: &mut Cycle) -> bool {
        let Some(Executed { code, trace, mappings, marked }) = cycle.source.execute(self.id) else {
            self.front.path = Path::Stopped;
            self.front.starved_by = Slot::Serialize;
            cycle.moved = true;
            return false;
        };
        let shared = &mut *cycle.shared;
        if std::mem::replace(&mut self.mappings, mappings) != mappings {
            cycle.memory.flush_tlbs(shared.core, self.guest.space);
        }

        let mut last_marks = Marks::empty();
        self.front.exit = code.branch_reached(trace).map(|branch| {
            let prediction = shared.branches.predict(&mut self.front.branches, branch, trace.next);
            if prediction.next != trace.next {
                last_marks = Marks::MISPREDICTED;
                self.front.path = Path::Wrong(prediction.next);
            }
            prediction
        });

        let first = self.window.tail;
        match code.places_of(trace) {
            Some(places) if code.uops(false).len() <= MAX_FEED => {
                self.append(code, Marks::empty(), &shared.config);
                for (&place, access) in places.iter().zip(&trace.accesses) {
                    self.window.at_mut(first + u64::from(place)).locate(access);
                }
                self.window.at_mut(self.window.tail - 1).marks = last_marks;
            }
            _ => {
                let staged = &mut self.front.staged;
                code.expand(trace, &mut |op, access| {
                    let mut entry = Entry::new(
                        op,
                        code.start().wrapping_add(op.offset.into()),
                        slots_of(&op, shared.config.micro_fusion),
                    );
                    access.inspect(|access| entry.locate(access));
                    staged.push_back(entry);
                });
                staged.back_mut().expect("a source gives no empty block").marks = last_marks;
                self.feed_staged();
            }
        }
        if marked {
            self.mark(self.window.tail + self.front.staged.len() as u64);
        }
        true
    }

    fn feed_wrong_path(&mut self, address: u64, cycle: &mut Cycle) -> bool {
        let Some(code) =
            cycle.source.peek(self.id, address).filter(|code| code.uops(false).len() <= MAX_FEED)
        else {
            self.front.path = Path::Lost;
            self.front.starved_by = Slot::WrongPath;
            return false;
        };
        self.append(code, Marks::WRONG_PATH | Marks::WASTED, &cycle.shared.config);
        self.front.exit =
            code.branch().map(|branch| cycle.shared.branches.guess(&mut self.front.branches, branch));
        self.front.path = Path::Wrong(self.front.exit.map_or(code.end(), |prediction| prediction.next));
        true
    }

    #[inline(always)]
    fn append(&mut self, code: &Cracked, marks: Marks, config: &Config) {
        let (uops, start, mut slots) = (code.uops(config.macro_fusion), code.start(), 0);
        let fuses = config.micro_fusion;
        self.window.fill_from_tail(uops, |entry, op| {
            let slot = slots_of(op, fuses);
            (entry.op, entry.marks, entry.slots) = (*op, marks, slot as u8);
            entry.pc = start.wrapping_add(entry.op.offset.into());
            slots += slot;
        });
        self.front.unfetched_slots = slots;
    }

    #[cold]
    fn feed_staged(&mut self) {
        let count = self.front.staged.len().min(MAX_FEED);
        self.front.unfetched_slots = 0;
        for entry in self.front.staged.drain(..count) {
            self.front.unfetched_slots += entry.slots();
            *self.window.at_mut(self.window.tail) = entry;
            self.window.tail += 1;
        }
    }
}
