//! Arithmetic that a copy would get wrong for some operands.

use iced_x86::{Instruction, Mnemonic};

use super::Translator;
use super::memory::{FOUND, Table};
use crate::jit::assembler::{Alu, Condition, RAX, RCX, RDX, Shift, at};
use crate::jit::gate::{ADDRESS, GUEST_RAX, SPARE, TEMPORARY, home};
use crate::jit::plan::{Effect, count_mask};
use crate::op::Op;

impl Translator {
    /// Falls back wherever the host might fault.
    pub(super) fn divide(&mut self, instruction: &Instruction, op: &Op, effect: Effect) {
        let (size, is_signed) = (op.size(0), instruction.mnemonic() == Mnemonic::Idiv);
        self.borrow_flags();
        let divisor = self.readable(op, 0);
        self.code.load(size, TEMPORARY, divisor);
        if is_signed {
            // The dividend must fit its lower half, and the divisor be neither 0 nor -1.
            self.code.load(size, ADDRESS, GUEST_RAX);
            self.code.shift(Shift::RightSigned, size, ADDRESS, 8 * size - 1);
            self.code.alu(Alu::Compare, size, ADDRESS, RDX);
            self.fall_back(Some(Condition::NOT_EQUAL));
            self.code.load_address(size, ADDRESS, at(TEMPORARY, 1));
            self.code.alu_constant(Alu::Compare, size, ADDRESS, 1);
            self.fall_back(Some(Condition::BELOW_OR_EQUAL));
        } else {
            self.code.alu(Alu::Compare, size, RDX, TEMPORARY);
            self.fall_back(Some(Condition::ABOVE_OR_EQUAL));
        }
        self.code.exchange(RAX, GUEST_RAX);
        self.code.divide(is_signed, size, TEMPORARY);
        self.code.exchange(RAX, GUEST_RAX);
        self.apply(effect, op);
    }

    /// Vendors do not agree on the result for a source of zero, so then none is written.
    pub(super) fn scan(&mut self, instruction: &Instruction, op: &Op, effect: Effect) {
        self.save_flags();
        let source = self.readable(op, 1);
        self.code.scan(instruction.mnemonic() == Mnemonic::Bsr, op.size(0), TEMPORARY, source);
        let if_zero = self.code.jump(Some(Condition::EQUAL), 0);
        self.set_register(op.register(0), op.size(0));
        self.code.land(if_zero);
        self.apply(effect, op);
    }

    /// Makes the last step apart, and leaves the flags alone for a count of zero.
    pub(super) fn shift_by_cl(&mut self, op: &Op, shift: Shift, effect: Effect) {
        let size = op.size(0);
        self.borrow_flags();
        if op.is_memory(0) {
            self.find_operand(op, Table::Write, size.into());
            self.code.store(8, SPARE, ADDRESS);
        }
        self.code.load(size, TEMPORARY, if op.is_memory(0) { FOUND } else { home(op.register(0)) });
        self.code.test(RCX, count_mask(op));
        let if_zero = self.code.jump(Some(Condition::EQUAL), 0);
        self.code.load_address(8, RCX, at(RCX, -1));
        self.code.shift_by_cl(shift, size, TEMPORARY);
        self.code.load_address(8, RCX, at(RCX, 1));
        self.code.shift(shift, size, TEMPORARY, 1);
        self.apply(effect, op);
        self.code.land(if_zero);
        if op.is_memory(0) {
            self.code.load(8, ADDRESS, SPARE);
            self.code.store(size, FOUND, TEMPORARY);
        } else {
            self.set_register(op.register(0), size);
        }
    }
}
