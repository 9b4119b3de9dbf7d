//! Addresses, and their way through the TLB.

use ergscope_vm::{PAGE_SIZE, RawTlb};

use super::Translator;
use crate::jit::assembler::{Alu, Condition, Place, Reg, Shift, at};
use crate::jit::gate::{ADDRESS, FS_BASE, GS_BASE, SPARE, TEMPORARY, TLB, home};
use crate::op::{Address, Op};
use crate::registers::{Slot, mask};

/// The guest's memory, after a lookup.
pub(super) const FOUND: Place = at(ADDRESS, 0);

/// An address shifted right by this and masked is the offset of its entry in a table.
const INDEX_SHIFT: u32 = PAGE_SIZE.ilog2() - RawTlb::ENTRY_BYTES.ilog2();
const INDEX_MASK: u64 = ((RawTlb::ENTRIES - 1) * RawTlb::ENTRY_BYTES) as u64;

#[derive(Clone, Copy)]
pub(super) enum Table {
    Read = RawTlb::READ as isize,
    Write = RawTlb::WRITE as isize,
}

/// The offset of an address that has no registers in it.
fn fixed_offset(address: &Address) -> Option<u64> {
    (address.base == Slot::Zero && address.index == Slot::Zero)
        .then(|| address.displacement & mask(address.size))
}

impl Translator {
    /// A host register that holds a guest's: its home, or else `spare`.
    pub(super) fn in_register(&mut self, number: usize, spare: Reg) -> Reg {
        if let Place::Register(register) = home(number) {
            return register;
        }
        self.code.load(8, spare, home(number));
        spare
    }

    /// Computes the low 4 or 8 bytes of an address within its segment. It may change both scratch registers.
    fn offset(&mut self, size: u8, to: Reg, address: &Address) {
        if let Some(offset) = fixed_offset(address) {
            return self.code.constant(to, offset & mask(size));
        }
        let mut term = |slot, spare| (slot != Slot::Zero).then(|| self.in_register(slot as usize, spare));
        let base = term(address.base, ADDRESS);
        let index = term(address.index, TEMPORARY).map(|index| (index, address.scale));
        let size = size.min(address.size);
        match (base, index, address.displacement as i32) {
            (Some(base), None, 0) if base == to && size == 8 => {}
            (Some(base), None, 0) => self.code.load(size, to, base),
            (_, _, displacement) => {
                self.code.load_address(size, to, Place::Memory { base, index, displacement })
            }
        }
    }

    pub(super) fn load_address(&mut self, op: &Op) {
        match (home(op.register(0)), op.size(0)) {
            (Place::Register(register), size @ (4 | 8)) => self.offset(size, register, &op.address),
            (place, size) => {
                self.offset(size.max(4), ADDRESS, &op.address);
                self.code.store(if size == 2 { 2 } else { 8 }, place, ADDRESS);
            }
        }
    }

    /// Makes [`FOUND`] the memory operand's `size` bytes, or falls back. It changes `TEMPORARY`.
    pub(super) fn find_operand(&mut self, op: &Op, table: Table, size: usize) {
        self.borrow_flags();
        self.offset(8, ADDRESS, &op.address);
        match op.address.segment {
            Slot::Zero => return self.look_up(table, size, fixed_offset(&op.address)),
            Slot::FsBase => self.code.alu(Alu::Add, self.word, ADDRESS, FS_BASE),
            _ => self.code.alu(Alu::Add, self.word, ADDRESS, GS_BASE),
        }
        self.look_up(table, size, None);
    }

    /// The same for words on the stack, from word number `first` above `base`.
    pub(super) fn find_words(&mut self, table: Table, base: Reg, first: i32, count: usize) {
        self.borrow_flags();
        self.code.load_address(self.word, ADDRESS, at(base, first * i32::from(self.word)));
        self.look_up(table, count * usize::from(self.word), None);
    }

    /// Turns the guest address in `ADDRESS`, which may be `known`, into a host address.
    fn look_up(&mut self, table: Table, size: usize, known: Option<u64>) {
        assert!((1..=PAGE_SIZE as usize).contains(&size), "an access has a size");
        let (index, slot) = match known {
            Some(address) => (None, address >> INDEX_SHIFT & INDEX_MASK),
            None => {
                self.code.load(4, TEMPORARY, ADDRESS);
                self.code.shift(Shift::Right, 4, TEMPORARY, INDEX_SHIFT as u8);
                self.code.alu_constant(Alu::And, 4, TEMPORARY, INDEX_MASK as i32);
                (Some((TEMPORARY, 1)), 0)
            }
        };
        let field = |offset: usize| Place::Memory {
            base: Some(TLB),
            index,
            displacement: table as i32 + slot as i32 + offset as i32,
        };
        self.code.alu(Alu::Subtract, 8, ADDRESS, field(RawTlb::GUEST));
        self.code.alu_constant(Alu::Compare, 8, ADDRESS, PAGE_SIZE as i32 - size as i32);
        self.fall_back(Some(Condition::ABOVE));
        self.code.alu(Alu::Add, 8, ADDRESS, field(RawTlb::HOST));
    }

    /// Where an operand that is a whole general register or memory can be read.
    pub(super) fn readable(&mut self, op: &Op, operand: usize) -> Place {
        if !op.is_memory(operand) {
            return home(op.register(operand));
        }
        self.find_operand(op, Table::Read, op.size(operand).into());
        FOUND
    }

    /// Writes the low `size` bytes of `TEMPORARY` to a guest register. A write of 4 bytes takes the upper half
    /// too, which must be clear.
    pub(super) fn set_register(&mut self, number: usize, size: u8) {
        self.code.store(if size < 4 { size } else { 8 }, home(number), TEMPORARY);
    }

    pub(super) fn exchange(&mut self, op: &Op) {
        let (size, number) = (op.size(0), op.register(1));
        self.find_operand(op, Table::Write, size.into());
        self.code.load(size, TEMPORARY, FOUND);
        self.code.store(8, SPARE, TEMPORARY);
        let new = self.in_register(number, TEMPORARY);
        self.code.store(size, FOUND, new);
        self.code.load(8, TEMPORARY, SPARE);
        self.set_register(number, size);
    }
}
