//! Pushes and pops.

use super::Translator;
use super::memory::{FOUND, Table};
use crate::jit::assembler::{Place, RBP, at};
use crate::jit::gate::{ADDRESS, GUEST_RSP, SPARE, TEMPORARY, home};
use crate::op::{Kind, Op};

impl Translator {
    fn bytes(&self, words: usize) -> i32 {
        words as i32 * i32::from(self.word)
    }

    pub(super) fn move_stack(&mut self, bytes: i32) {
        self.code.load_address(self.word, GUEST_RSP, at(GUEST_RSP, bytes));
    }

    /// Pushes what `fetch` puts in `TEMPORARY`.
    fn push_with(&mut self, fetch: impl FnOnce(&mut Self)) {
        self.find_words(Table::Write, GUEST_RSP, -1, 1);
        fetch(self);
        self.code.store(self.word, FOUND, TEMPORARY);
        self.move_stack(-self.bytes(1));
    }

    pub(super) fn push_constant(&mut self, value: u64) {
        self.push_with(|this| this.code.constant(TEMPORARY, value));
    }

    pub(super) fn push(&mut self, op: &Op) {
        if op.operands[0].kind == Kind::Immediate {
            return self.push_constant(op.immediate);
        }
        let source = self.readable(op, 0);
        self.code.load(self.word, TEMPORARY, source);
        self.code.store(8, SPARE, TEMPORARY);
        self.push_with(|this| this.code.load(8, TEMPORARY, SPARE));
    }

    pub(super) fn push_registers(&mut self, ops: &[Op]) {
        self.find_words(Table::Write, GUEST_RSP, -(ops.len() as i32), ops.len());
        for (depth, op) in ops.iter().rev().enumerate() {
            let value = self.in_register(op.register(0), TEMPORARY);
            self.code.store(self.word, at(ADDRESS, self.bytes(depth)), value);
        }
        self.move_stack(-self.bytes(ops.len()));
    }

    pub(super) fn pop_registers(&mut self, ops: &[Op]) {
        self.find_words(Table::Read, GUEST_RSP, 0, ops.len());
        for (depth, op) in ops.iter().enumerate() {
            let value = at(ADDRESS, self.bytes(depth));
            if let Place::Register(register) = home(op.register(0)) {
                self.code.load(self.word, register, value);
            } else {
                self.code.load(self.word, TEMPORARY, value);
                self.set_register(op.register(0), self.word);
            }
        }
        self.move_stack(self.bytes(ops.len()));
    }

    pub(super) fn leave(&mut self) {
        self.find_words(Table::Read, RBP, 0, 1);
        self.code.load_address(self.word, GUEST_RSP, at(RBP, self.bytes(1)));
        self.code.load(self.word, RBP, FOUND);
    }
}
