//! Keeps the guest's status flags while other code uses the host's. Between blocks, they are saved.

use super::Translator;
use crate::flags::CF;
use crate::jit::assembler::{Alu, RAX};
use crate::jit::gate::{ADDRESS, RESTORE_FLAGS, SAVE_FLAGS, home, saved};
use crate::jit::plan::{Effect, STATUS};
use crate::op::Op;

/// Where the guest's flags are.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Whereabouts {
    Host,
    Saved,
    Both,
}

impl Translator {
    pub(super) fn save_flags(&mut self) {
        if self.flags == Whereabouts::Host {
            self.code.raw(SAVE_FLAGS);
            self.flags = Whereabouts::Both;
        }
    }

    pub(super) fn restore_flags(&mut self) {
        if self.flags == Whereabouts::Saved {
            self.code.raw(RESTORE_FLAGS);
            self.flags = Whereabouts::Both;
        }
    }

    /// Frees the host's flags for code that is not the guest's.
    pub(super) fn borrow_flags(&mut self) {
        self.save_flags();
        self.flags = Whereabouts::Saved;
    }

    /// Puts the flags that an instruction keeps where [`Translator::apply`] needs them.
    pub(super) fn prepare(&mut self, effect: Effect) {
        match effect {
            Effect::Updates => self.restore_flags(),
            Effect::Merges { kept, .. } if kept != 0 => self.save_flags(),
            _ => {}
        }
    }

    /// Turns the flags that the host has just computed into the guest's. It may change `ADDRESS`.
    pub(super) fn apply(&mut self, effect: Effect, op: &Op) {
        self.flags = match effect {
            Effect::None => self.flags,
            Effect::Overwrites | Effect::Updates => Whereabouts::Host,
            Effect::Merges { computed, kept, set } => {
                self.merge(computed, kept, set);
                Whereabouts::Saved
            }
            Effect::TestsResult => {
                self.code.alu(Alu::SubtractWithBorrow, 4, ADDRESS, ADDRESS);
                self.code.alu_constant(Alu::Compare, op.size(0), home(op.register(0)), 0);
                self.code.raw(SAVE_FLAGS);
                self.add_flags_from_address(CF);
                Whereabouts::Saved
            }
        };
    }

    fn merge(&mut self, computed: u64, kept: u64, set: u64) {
        if kept != 0 {
            self.code.load(4, ADDRESS, RAX);
        }
        self.code.raw(SAVE_FLAGS);
        if computed | set != STATUS {
            self.code.alu_constant(Alu::And, 4, RAX, saved(computed) as i32);
        }
        if kept != 0 {
            self.add_flags_from_address(kept);
        }
        if set != 0 {
            self.code.alu_constant(Alu::Or, 4, RAX, saved(set) as i32);
        }
    }

    fn add_flags_from_address(&mut self, flags: u64) {
        self.code.alu_constant(Alu::And, 4, ADDRESS, saved(flags) as i32);
        self.code.alu(Alu::Or, 4, RAX, ADDRESS);
    }
}
