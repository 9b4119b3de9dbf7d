//! What one lane does in the less common integer instructions.

use super::op::Mode;

/// A result, as its register holds it.
pub(super) fn one(value: i128) -> u128 {
    (value as u64).into()
}

pub(super) fn two(first: u64, second: u64) -> u128 {
    u128::from(second) << 64 | u128::from(first)
}

/// An operation on two integers of the instruction's type.
pub(super) fn binary(mode: &Mode, [a, b, ..]: [u64; 4], operation: impl Fn(i128, i128) -> i128) -> u128 {
    let result = operation(mode.source.integer(a), mode.source.integer(b));
    one(if mode.saturate { mode.result.saturate(result) } else { result })
}

/// The bits of a product from `shift` up, plus the third source.
pub(super) fn multiply_add(mode: &Mode, sources: [u64; 4], shift: u32) -> u128 {
    binary(mode, sources, |a, b| (a.wrapping_mul(b) >> shift).wrapping_add(mode.result.integer(sources[2])))
}

pub(super) fn multiply_add_24(mode: &Mode, [a, b, c, _]: [u64; 4], shift: u32) -> u128 {
    let [a, b] = [a, b].map(|factor| (mode.source.integer(factor << 8) >> 8) as u64);
    multiply_add(mode, [a, b, c, 0], shift)
}

fn unsigned(mode: &Mode, bits: u64) -> u64 {
    bits & u64::MAX >> (64 - mode.source.bits)
}

/// `a + b + carry`, and the carry out.
pub(super) fn add_with_carry(mode: &Mode, [a, b, carry, _]: [u64; 4]) -> u128 {
    let sum = u128::from(unsigned(mode, a)) + u128::from(unsigned(mode, b)) + u128::from(carry & 1);
    two(sum as u64, (sum >> mode.source.bits) as u64)
}

pub(super) fn subtract_with_borrow(mode: &Mode, [a, b, borrow, _]: [u64; 4]) -> u128 {
    let difference = i128::from(unsigned(mode, a)) - i128::from(unsigned(mode, b)) - i128::from(borrow & 1);
    two(difference as u64, (difference < 0).into())
}

pub(super) fn multiply_with_carry(mode: &Mode, [a, b, c, carry]: [u64; 4], shift: u32) -> u128 {
    add_with_carry(mode, [multiply_add(mode, [a, b, 0, 0], shift) as u64, c, carry, 0])
}

pub(super) fn leading_zeros(mode: &Mode, [a, ..]: [u64; 4]) -> u128 {
    (unsigned(mode, a).leading_zeros() + mode.source.bits - 64).into()
}

/// The place of the highest bit that is no sign bit.
pub(super) fn highest_bit(mode: &Mode, a: u64) -> Option<u32> {
    let value = mode.source.integer(a);
    value.max(!value).checked_ilog2()
}

/// The start and length of a bit field, cut off at the type's top.
fn field(mode: &Mode, start: u64, length: u64) -> (u32, u32) {
    let start = u32::from(start as u8).min(mode.source.bits);
    (start, u32::from(length as u8).min(mode.source.bits - start))
}

pub(super) fn extract_field(mode: &Mode, [a, start, asked, _]: [u64; 4]) -> u128 {
    let (start, length) = field(mode, start, asked);
    let (value, mask) = (mode.source.integer(a), (1 << length) - 1);
    let negative = mode.source.is_signed() && asked as u8 != 0 && value >> (start + length - 1) & 1 == 1;
    one(if negative { value >> start | !mask } else { value >> start & mask })
}

pub(super) fn insert_field(mode: &Mode, [insert, into, start, length]: [u64; 4]) -> u128 {
    let (start, length) = field(mode, start, length);
    let mask = ((1 << length) - 1) << start;
    u128::from(into) & !mask | u128::from(insert) << start & mask
}

pub(super) fn joined(low: u64, high: u64) -> u64 {
    high << 32 | u64::from(low as u32)
}

/// Picks four of eight bytes; a selector's top bit asks for the byte's sign instead.
pub(super) fn permute(_: &Mode, [a, b, selectors, _]: [u64; 4]) -> u128 {
    let bytes = joined(a, b).to_le_bytes();
    let pick = |index: u64| {
        let selector = (selectors >> (4 * index)) as usize;
        let byte = bytes[selector & 7];
        if selector & 8 == 0 { byte } else { (byte as i8 >> 7) as u8 }
    };
    u32::from_le_bytes([0, 1, 2, 3].map(pick)).into()
}

/// Any function of three bits, given as its truth table.
pub(super) fn lookup(_: &Mode, [a, b, c, table]: [u64; 4]) -> u128 {
    let term = |row: u64| {
        let literal = |bit: u64, input: u64| if row & bit == 0 { !input } else { input };
        literal(4, a) & literal(2, b) & literal(1, c)
    };
    (0..8).filter(|row| table >> row & 1 == 1).fold(0, |result, row| result | term(row)).into()
}

/// The dot product of four bytes, plus a word. The mode's two types are those of the two vectors.
pub(super) fn dot_bytes(mode: &Mode, [a, b, c, _]: [u64; 4]) -> u128 {
    let product =
        |shift: u32| (mode.result.integer(a << shift) >> 24) * (mode.source.integer(b << shift) >> 24);
    one([0, 8, 16, 24].map(product).iter().sum::<i128>() + i128::from(c))
}

/// Joins the sources into one register.
pub(super) fn pack(mode: &Mode, parts: [u64; 4]) -> u128 {
    parts.iter().rev().fold(0, |whole, &part| whole << mode.source.bits | u128::from(unsigned(mode, part)))
}
