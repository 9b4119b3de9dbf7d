//! From machine code to [`Instruction`]s.

use super::instruction::{
    ADDRESS, DATA, Instruction, Modifiers, OFFSET, Operand, Place, RESOURCE, SCALAR_REGISTERS, VCC, bit, bits,
};
use super::opcode::{Format, Opcode, Origin, Type};
use super::opcodes::{self, UNKNOWN};
use crate::activity::{Next, Operation, RegisterTraffic, Wait};

/// Operand codes from here up are vector registers.
const FIRST_VECTOR: u32 = 256;

// Where the short formats' opcodes lie among those of VOP3.
pub(super) const LONG_VOP2: u32 = 256;
const LONG_VOP3: u32 = 320;
pub(super) const LONG_VOP1: u32 = 384;

/// Decodes the instruction at the start of `code`. What is no instruction becomes one word that faults.
pub(super) fn decode(code: &[u8], pc: u64) -> Instruction {
    let word = |index: usize| Some(u32::from_le_bytes(*code.get(4 * index..)?.first_chunk()?));
    word(0)
        .and_then(|first| decode_words(first, word(1).unwrap_or(0), pc))
        .filter(|instruction| usize::from(instruction.summary.size) <= code.len())
        .unwrap_or_else(|| Instruction { literal: word(0).unwrap_or(0), ..blank(&UNKNOWN, pc) })
}

fn decode_words(first: u32, second: u32, pc: u64) -> Option<Instruction> {
    let (format, number) = identify(first)?;
    let opcode = match (format, number) {
        (Format::Vop3, ..LONG_VOP2) => long_form(Format::Vopc, number),
        (Format::Vop3, LONG_VOP2..LONG_VOP3) => long_form(Format::Vop2, number - LONG_VOP2),
        (Format::Vop3, LONG_VOP1..) => long_form(Format::Vop1, number - LONG_VOP1),
        _ => opcodes::find(format, number),
    }?;
    let mut instruction = blank(opcode, pc);
    match format {
        Format::Sop2 | Format::Sopk | Format::Sop1 | Format::Sopc | Format::Sopp => instruction.scalar(first),
        Format::Smrd => instruction.scalar_memory(first),
        Format::Vop2 | Format::Vop1 | Format::Vopc => instruction.short_vector(first),
        Format::Vop3 => instruction.long_vector(first, second),
        Format::Ds => instruction.data_share(first, second),
        Format::Mubuf | Format::Mtbuf => instruction.buffer(first, second),
    }?;
    let two_words = matches!(format, Format::Vop3 | Format::Ds | Format::Mubuf | Format::Mtbuf);
    let has_literal = instruction.sources.iter().any(|source| source.place == Place::Literal);
    if has_literal && (two_words || format == Format::Smrd) {
        return None;
    }
    instruction.literal = second;
    instruction.summary.size = if two_words || has_literal { 8 } else { 4 };
    instruction.count_registers()?;
    Some(instruction)
}

/// The format, which the leading bits tell, and the opcode's number in it.
fn identify(word: u32) -> Option<(Format, u32)> {
    let leads = |pattern: u32, length: u32| word >> (32 - length) == pattern;
    let (format, first, count) = match () {
        () if leads(0b1_0111_1101, 9) => (Format::Sop1, 8, 8),
        () if leads(0b1_0111_1110, 9) => (Format::Sopc, 16, 7),
        () if leads(0b1_0111_1111, 9) => (Format::Sopp, 16, 7),
        () if leads(0b1011, 4) => (Format::Sopk, 23, 5),
        () if leads(0b10, 2) => (Format::Sop2, 23, 7),
        () if leads(0b011_1110, 7) => (Format::Vopc, 17, 8),
        () if leads(0b011_1111, 7) => (Format::Vop1, 9, 8),
        () if leads(0, 1) => (Format::Vop2, 25, 6),
        () if leads(0b1_1000, 5) => (Format::Smrd, 22, 5),
        () if leads(0b11_0100, 6) => (Format::Vop3, 17, 9),
        () if leads(0b11_0110, 6) => (Format::Ds, 18, 8),
        () if leads(0b11_1000, 6) => (Format::Mubuf, 18, 7),
        () if leads(0b11_1010, 6) => (Format::Mtbuf, 16, 3),
        () => return None,
    };
    Some((format, bits(word, first, count)))
}

fn long_form(format: Format, number: u32) -> Option<&'static Opcode> {
    opcodes::find(format, number).filter(|opcode| opcode.has_two_encodings())
}

fn blank(opcode: &'static Opcode, pc: u64) -> Instruction {
    let Opcode { operation, rate, .. } = *opcode;
    let registers = RegisterTraffic::default();
    Instruction {
        opcode,
        sources: [Operand::NONE; 4],
        result: Operand::NONE,
        flags: Operand::NONE,
        literal: 0,
        immediate: 0,
        modifiers: Modifiers::default(),
        vector_registers: 0,
        summary: Next { pc, size: 4, unit: operation.unit(), operation, rate, wait: None, registers },
    }
}

fn place(code: u32) -> Option<Place> {
    Some(match code {
        0..=103 | 106..=124 | 126..=127 => Place::Scalar(code as u8),
        128..=192 => Place::Integer((code - 128) as i8),
        193..=208 => Place::Integer(-((code - 192) as i8)),
        240..=247 => Place::Float((code - 240) as u8),
        251 => Place::VccIsZero,
        252 => Place::ExecIsZero,
        253 => Place::Scc,
        255 => Place::Literal,
        FIRST_VECTOR.. => Place::Vector((code - FIRST_VECTOR) as u8),
        _ => return None,
    })
}

/// An operand that can only be a scalar register.
fn scalar_register(code: u32, kind: Type) -> Option<Operand> {
    match (kind, place(code)) {
        (Type::Nothing, _) => Some(Operand::NONE),
        (_, Some(place @ Place::Scalar(_))) => Some(Operand::new(place, kind)),
        _ => None,
    }
}

/// The code of the vector register in the byte of `word` that starts at bit `first`.
fn vector(word: u32, first: u32) -> u32 {
    FIRST_VECTOR + bits(word, first, 8)
}

impl Instruction {
    /// Fills in the sources from the operand codes of the source fields and of the destination field.
    fn take_sources(&mut self, fields: &[u32], destination: u32) -> Option<()> {
        let mut fields = fields.iter();
        for (source, &(kind, origin)) in self.sources.iter_mut().zip(self.opcode.sources) {
            let place = match origin {
                Origin::Field => place(*fields.next()?)?,
                Origin::Destination => place(destination)?,
                Origin::Immediate => Place::Immediate,
                Origin::Literal => Place::Literal,
                Origin::Vcc => Place::Scalar(VCC),
            };
            *source = Operand::new(place, kind);
        }
        Some(())
    }

    fn scalar(&mut self, word: u32) -> Option<()> {
        let destination = bits(word, 16, 7);
        self.immediate = word as u16;
        self.result = scalar_register(destination, self.opcode.result)?;
        if self.opcode.operation == Operation::Wait {
            let limit = |first, count| bits(word, first, count) as u8;
            let wait =
                Wait { vector_memory: limit(0, 4), export: limit(4, 3), local_and_scalar: limit(8, 4) };
            self.summary.wait = Some(wait);
        }
        self.take_sources(&[bits(word, 0, 8), bits(word, 8, 8)], destination)
    }

    fn scalar_memory(&mut self, word: u32) -> Option<()> {
        self.result = scalar_register(bits(word, 15, 7), self.opcode.result)?;
        if let [(base, _), ..] = self.opcode.sources {
            self.sources[0] = scalar_register(2 * bits(word, 9, 6), *base)?;
            self.immediate = bits(word, 0, 8) as u16;
            self.sources[1] = match bit(word, 8) {
                true => Operand::new(Place::Immediate, Type::B32),
                false => scalar_register(bits(word, 0, 8), Type::B32)?,
            };
        }
        Some(())
    }

    fn vector_result(&mut self, field: u32) -> Option<()> {
        self.result = match self.opcode.result {
            kind @ (Type::Mask | Type::Uniform) => scalar_register(field, kind)?,
            kind => Operand::new(Place::Vector(field as u8), kind),
        };
        Some(())
    }

    fn short_vector(&mut self, word: u32) -> Option<()> {
        self.vector_result(if self.opcode.format == Format::Vopc { VCC.into() } else { bits(word, 17, 8) })?;
        if self.opcode.flags {
            self.flags = Operand::new(Place::Scalar(VCC), Type::Mask);
        }
        let selects_lane = matches!(self.opcode.sources.get(1), Some((Type::Uniform, _)));
        let second = if selects_lane { bits(word, 9, 8) } else { vector(word, 9) };
        self.take_sources(&[bits(word, 0, 9), second, VCC.into()], vector(word, 17))
    }

    fn long_vector(&mut self, first: u32, second: u32) -> Option<()> {
        self.vector_result(bits(first, 0, 8))?;
        self.take_sources(&[0, 9, 18].map(|start| bits(second, start, 9)), vector(first, 0))?;
        // The destination of the flags takes the place of the `abs` and `clamp` bits.
        let plain = !self.opcode.flags;
        if !plain {
            self.flags = scalar_register(bits(first, 8, 7), Type::Mask)?;
        }
        for (index, source) in (0..3).zip(&mut self.sources) {
            source.absolute = plain && bit(first, 8 + index);
            source.negated = bit(second, 29 + index);
        }
        let (clamp, output) = (plain && bit(first, 11), bits(second, 27, 2) as u8);
        self.modifiers = Modifiers { long: true, clamp, output, ..Modifiers::default() };
        Some(())
    }

    fn data_share(&mut self, first: u32, second: u32) -> Option<()> {
        let global_data_share = bit(first, 17);
        self.immediate = first as u16;
        self.vector_result(bits(second, 24, 8)).filter(|()| !global_data_share)?;
        self.take_sources(&[0, 8, 16].map(|start| vector(second, start)), 0)
    }

    fn buffer(&mut self, first: u32, second: u32) -> Option<()> {
        if self.opcode.operation == Operation::Invalidate {
            return Some(());
        }
        let typed = self.opcode.format == Format::Mtbuf;
        let modifiers = Modifiers {
            offen: bit(first, 12),
            idxen: bit(first, 13),
            glc: bit(first, 14),
            addr64: bit(first, 15),
            lds: !typed && bit(first, 16),
            slc: bit(second, 22),
            format: if typed { bits(first, 19, 7) as u8 } else { 0 },
            ..Modifiers::default()
        };
        let address = match (modifiers.addr64, modifiers.idxen, modifiers.offen) {
            (false, false, false) => Type::Nothing,
            (true, false, false) | (false, true, true) => Type::B64,
            (false, _, _) => Type::B32,
            (true, _, _) => return None,
        };
        let loads_a_word = self.opcode.operation == Operation::GlobalLoad && self.opcode.result == Type::B32;
        let texture_fail_enable = bit(second, 23);
        if texture_fail_enable || modifiers.lds && !loads_a_word {
            return None;
        }
        self.take_sources(&[vector(second, 8)], 0)?;
        self.sources[ADDRESS] = Operand::new(place(vector(second, 0))?, address);
        self.sources[RESOURCE] = scalar_register(4 * bits(second, 16, 5), Type::B128)?;
        self.sources[OFFSET] = Operand::new(place(bits(second, 24, 8))?, Type::B32);
        // An atomic, which has both data and a result, only returns the result if asked to.
        if !modifiers.lds && (modifiers.glc || !self.sources[DATA].exists()) {
            self.vector_result(bits(second, 8, 8))?;
        }
        (self.modifiers, self.immediate) = (modifiers, bits(first, 0, 12) as u16);
        Some(())
    }

    /// Sums up the operands. Fails if one runs off the end of the scalar registers.
    fn count_registers(&mut self) -> Option<()> {
        let traffic = &mut self.summary.registers;
        let written = [self.result, self.flags].map(|operand| (operand, true));
        for (operand, write) in self.sources.map(|operand| (operand, false)).into_iter().chain(written) {
            let (words, end) = (operand.kind.words(), operand.register() + operand.words());
            match (operand.place, write) {
                (Place::Nowhere, _) => {}
                (Place::Scalar(_), _) if end > SCALAR_REGISTERS => return None,
                (Place::Scalar(_), false) => traffic.scalar_reads += words,
                (Place::Scalar(_), true) => traffic.scalar_writes += words,
                (Place::Vector(_), false) => traffic.vector_reads += words,
                (Place::Vector(_), true) => traffic.vector_writes += words,
                _ => traffic.constants += 1,
            }
            if let Place::Vector(_) = operand.place {
                self.vector_registers = self.vector_registers.max(end as u16);
            }
        }
        Some(())
    }
}
