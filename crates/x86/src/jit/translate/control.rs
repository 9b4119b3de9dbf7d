//! The ends of blocks.

use std::mem::offset_of;

use iced_x86::{ConditionCode, Instruction};

use super::Translator;
use super::memory::{FOUND, Table};
use crate::jit::assembler::{Alu, Condition, Place, Shift, at};
use crate::jit::gate::{ADDRESS, GUEST_RSP, JUMPS, Jump, SPARE, TEMPORARY};
use crate::op::{Kind, Op};

fn is_direct(op: &Op) -> bool {
    op.operands[0].kind == Kind::Immediate
}

impl Translator {
    pub(super) fn branch(&mut self, instruction: &Instruction, op: &Op) {
        // iced lists the conditions in the order of their opcodes.
        let condition = Condition(instruction.condition_code() as u8 - ConditionCode::o as u8);
        self.restore_flags();
        self.link(Some(condition), op.immediate);
        self.link(None, op.next);
    }

    pub(super) fn jump(&mut self, op: &Op) {
        if is_direct(op) {
            return self.link(None, op.immediate);
        }
        let target = self.readable(op, 0);
        let code = self.find_code(target);
        self.code.jump_through(code);
    }

    pub(super) fn call(&mut self, op: &Op) {
        if is_direct(op) {
            self.push_constant(op.next);
            return self.link(None, op.immediate);
        }
        let target = self.readable(op, 0);
        let code = self.find_code(target);
        self.code.load(8, TEMPORARY, code);
        self.code.store(8, SPARE, TEMPORARY);
        self.push_constant(op.next);
        self.code.jump_through(SPARE);
    }

    pub(super) fn ret(&mut self, op: &Op) {
        self.find_words(Table::Read, GUEST_RSP, 0, 1);
        let code = self.find_code(FOUND);
        self.move_stack(i32::from(self.word) + op.immediate as i32);
        self.code.jump_through(code);
    }

    /// Looks a guest address up in the jump table, or falls back, as it does for any address that would fault.
    /// Returns where the host address is.
    fn find_code(&mut self, target: Place) -> Place {
        self.borrow_flags();
        self.code.load(self.word, ADDRESS, target);
        self.code.multiply(TEMPORARY, ADDRESS, Jump::HASH_FACTOR);
        self.code.shift(Shift::Right, 4, TEMPORARY, (u32::BITS - Jump::INDEX_BITS) as u8);
        self.code.shift(Shift::Left, 4, TEMPORARY, size_of::<Jump>().ilog2() as u8);
        self.code.alu(Alu::Add, 8, TEMPORARY, JUMPS);
        self.code.alu(Alu::Compare, 8, ADDRESS, at(TEMPORARY, offset_of!(Jump, guest) as i32));
        self.fall_back(Some(Condition::NOT_EQUAL));
        at(TEMPORARY, offset_of!(Jump, host) as i32)
    }
}
