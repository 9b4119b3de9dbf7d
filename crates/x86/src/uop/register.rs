//! The registers that micro-ops name.

use iced_x86::Register;

/// A register as the renamer sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Reg(u8);

const FIRST_INT: u8 = 8;
const FIRST_VECTOR: u8 = FIRST_INT + 16;
const FIRST_X87: u8 = FIRST_VECTOR + 16;

impl Reg {
    /// The size of a table that [`Reg::index`] indexes.
    pub const COUNT: usize = 64;

    /// An absent source. Nothing writes it.
    pub const NONE: Reg = Reg(0);
    /// An absent result. Nothing reads it.
    pub const SINK: Reg = Reg(1);
    /// The carry flag, which is renamed apart because `inc` and `dec` leave it alone.
    pub const CARRY: Reg = Reg(2);
    /// The other arithmetic flags.
    pub const STATUS: Reg = Reg(3);
    /// Carries a value between the micro-ops of one instruction.
    pub const TEMPORARY: Reg = Reg(4);
    /// The top of the x87 stack. The other seven follow it.
    pub const ST0: Reg = Reg(FIRST_X87);

    /// How many registers [`Reg::numbered`] has.
    pub const NUMBERED: usize = Reg::COUNT - FIRST_INT as usize;

    /// A register for an [`Outline`](super::Outline), whose registers have no kinds.
    pub fn numbered(number: usize) -> Reg {
        Reg(FIRST_INT + (number % Reg::NUMBERED) as u8)
    }

    /// An integer register in place of one of any kind.
    pub(super) fn as_int(self) -> Reg {
        Reg(self.0.min(FIRST_INT))
    }

    /// Its place in a rename table.
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % Reg::COUNT
    }

    /// The same as a byte, which indexes a table of 256 with no check.
    #[inline]
    pub fn byte(self) -> u8 {
        self.0
    }

    /// The whole register of which `register` is a part. Segment and instruction pointers are never waited for.
    pub(super) fn of(register: Register) -> Reg {
        let first = match register {
            _ if register.is_gpr() => FIRST_INT,
            _ if register.is_vector_register() => FIRST_VECTOR,
            _ if register.is_st() || register.is_mm() => FIRST_X87,
            _ => return Reg::NONE,
        };
        Reg(first + register.full_register().number() as u8 % 16)
    }

    pub(super) fn is_int(self) -> bool {
        (FIRST_INT..FIRST_VECTOR).contains(&self.0)
    }

    pub(super) fn is_vector(self) -> bool {
        self.0 >= FIRST_VECTOR
    }
}

/// A micro-op's reads and writes of the two register files, as one small number that a core can tally.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RegisterTraffic(u8);

impl RegisterTraffic {
    /// The size of a table that [`RegisterTraffic::index`] indexes.
    pub const COUNT: usize = 256;

    pub(super) fn of(sources: [Reg; 3], result: Reg) -> RegisterTraffic {
        let reads = |file: fn(Reg) -> bool| sources.into_iter().filter(|&reg| file(reg)).count() as u8;
        let fields =
            [reads(Reg::is_int), result.is_int().into(), reads(Reg::is_vector), result.is_vector().into()];
        RegisterTraffic(fields.into_iter().rev().fold(0, |packed, field| packed << 2 | field))
    }

    /// Its place in a tally.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// The integer reads, integer writes, vector reads and vector writes of the micro-ops in a tally.
    pub fn sum(tally: &[u64; RegisterTraffic::COUNT]) -> [u64; 4] {
        let mut sums = [0; 4];
        for (packed, &count) in (0u64..).zip(tally).filter(|&(_, &count)| count != 0) {
            (0..).zip(&mut sums).for_each(|(field, sum)| *sum += (packed >> (2 * field) & 3) * count);
        }
        sums
    }
}
