//! The string comparisons of SSE4.2.

use iced_x86::Mnemonic::{self, *};

use super::lanes::{Xmm, ZERO, build, half, signs, split};
use super::operands::{detail, with_sources, write_register};
use crate::cpu::{Cpu, Step};
use crate::flags::{CF, Flags, OF, SF, ZF};
use crate::op::{Handler, Op};
use crate::registers::gpr::{RAX, RCX, RDX};
use crate::registers::signed;

// The immediate.
const WORDS: u8 = 1;
const SIGNED: u8 = 1 << 1;
const AGGREGATION: u8 = 3 << 2;
const EQUAL_ANY: u8 = 0;
const RANGES: u8 = 1 << 2;
const EQUAL_EACH: u8 = 2 << 2;
const NEGATE: u8 = 1 << 4;
const NEGATE_VALID_ONLY: u8 = 1 << 5;
/// The last match rather than the first, or a mask of whole lanes rather than bits.
const LAST_OR_EXPANDED: u8 = 1 << 6;

/// The handler, and as its `detail` the size of the lengths in RAX and RDX: 0 if a zero ends each string.
pub(super) fn handler(mnemonic: Mnemonic) -> Option<(Handler, u8)> {
    Some(match mnemonic {
        Pcmpistri | Vpcmpistri => (into_index, 0),
        Pcmpistrm | Vpcmpistrm => (into_mask, 0),
        Pcmpestri | Vpcmpestri => (into_index, 4),
        Pcmpestrm | Vpcmpestrm => (into_mask, 4),
        Pcmpestri64 | Vpcmpestri64 => (into_index, 8),
        Pcmpestrm64 | Vpcmpestrm64 => (into_mask, 8),
        _ => return None,
    })
}

fn into_index(cpu: &mut Cpu, op: &Op) -> Step {
    let control = op.immediate as u8;
    cpu.regs.gpr[RCX] = match compare(cpu, op)? {
        0 => capacity(control) as u64,
        found if control & LAST_OR_EXPANDED != 0 => found.ilog2().into(),
        found => found.trailing_zeros().into(),
    };
    Ok(())
}

fn into_mask(cpu: &mut Cpu, op: &Op) -> Step {
    let (found, control) = (compare(cpu, op)?, op.immediate as u8);
    let mask = match control & LAST_OR_EXPANDED {
        0 => u128::from(found).to_le_bytes(),
        _ => build(|byte| -i8::from(found >> (byte >> (control & WORDS)) & 1 != 0)),
    };
    write_register(cpu, op, 0, mask, ZERO);
    Ok(())
}

fn capacity(control: u8) -> usize {
    16 >> (control & WORDS)
}

fn low_bits(count: usize) -> u32 {
    (1 << count) - 1
}

/// Characters of any of the four types, mapped to `i16` in a way that keeps their order.
struct Text {
    characters: [i16; 16],
    length: usize,
}

impl Text {
    #[inline(always)]
    fn new(vector: Xmm, control: u8, length: Option<u64>) -> Text {
        let mut text = Text { characters: [0; 16], length: 0 };
        match control & (WORDS | SIGNED) {
            0 => text.characters = vector.map(i16::from),
            SIGNED => text.characters = vector.map(|byte| (byte as i8).into()),
            _ => text.characters[..8].copy_from_slice(&split::<i16, 8>(vector)),
        }
        let length = length.unwrap_or_else(|| text.matching(|_, x| x == 0).trailing_zeros().into());
        text.length = length.min(capacity(control) as u64) as usize;
        if control & (WORDS | SIGNED) == WORDS {
            text.characters = text.characters.map(|word| word ^ i16::MIN);
        }
        text
    }

    /// A bit for each position whose character passes `test`.
    #[inline(always)]
    fn matching(&self, test: impl Fn(usize, i16) -> bool) -> u32 {
        signs::<u8>(build(|i| -i8::from(test(i, self.characters[i]))))
    }
}

/// Sets the flags, and gives a bit for each position of b.
fn compare(cpu: &mut Cpu, op: &Op) -> Step<u32> {
    let control = op.immediate as u8;
    let (a, b) = with_sources(cpu, op, |a, b| (half(a, 0), half(b, 0)))?;
    let length =
        |register| (detail(op) != 0).then(|| signed(cpu.regs.gpr[register], detail(op)).unsigned_abs());
    let (a, b) = (Text::new(a, control, length(RAX)), Text::new(b, control, length(RDX)));
    let capacity = capacity(control);
    let mut found = aggregate(&a, &b, control);
    if control & NEGATE != 0 {
        found ^= low_bits(if control & NEGATE_VALID_ONLY != 0 { b.length } else { capacity });
    }
    let flag = |set: bool, flag| if set { flag } else { 0 };
    let ends = flag(b.length < capacity, ZF) | flag(a.length < capacity, SF);
    cpu.regs.flags = Flags::from_bits(ends | flag(found != 0, CF) | flag(found & 1 != 0, OF));
    Ok(found)
}

fn aggregate(a: &Text, b: &Text, control: u8) -> u32 {
    let (all, in_a, in_b) = (low_bits(capacity(control)), low_bits(a.length), low_bits(b.length));
    let pattern = &a.characters[..a.length];
    let places_of = |character: i16| b.matching(|_, x| x == character) & in_b;
    match control & AGGREGATION {
        EQUAL_ANY => pattern.iter().fold(0, |found, &character| found | places_of(character)),
        RANGES => pattern
            .as_chunks()
            .0
            .iter()
            .fold(0, |found, &[low, high]| found | b.matching(|_, x| (low <= x) & (x <= high)) & in_b),
        EQUAL_EACH => b.matching(|i, x| x == a.characters[i]) & in_a & in_b | all & !(in_a | in_b),
        // A substring search, in which a match may run off the end of the register.
        _ => pattern
            .iter()
            .enumerate()
            .fold(all, |found, (offset, &character)| found & (places_of(character) | !all) >> offset),
    }
}
