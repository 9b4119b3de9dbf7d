//! Operands that favour the edges: limits, powers of two, NaNs, denormals, ties, and near-equal pairs.

use ergscope_engine::Random;
use iced_x86::{Code, MemorySize};

use crate::machine::FloatState;

const EXCEPTIONS: u16 = 0x3f;
const ERROR_SUMMARY: u16 = 0x8080;

pub(crate) fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    choices[random.below(choices.len() as u64) as usize]
}

/// A number from `-reach` to `reach`.
pub(crate) fn around_zero(random: &mut Random, reach: u64) -> i64 {
    random.below(2 * reach + 1) as i64 - reach as i64
}

pub(crate) fn integer(random: &mut Random, bits: u32) -> u64 {
    let value = match random.below(10) {
        0 => 0,
        1 => around_zero(random, 2) as u64,
        2 => random.below(2 * u64::from(bits) + 2),
        3 => (1u64 << (bits - 1)).wrapping_add_signed(around_zero(random, 1)),
        4 => (1u64 << pick(random, &[7, 8, 15, 16, 31, 32])).wrapping_add_signed(around_zero(random, 1)),
        5 => (1u64 << random.below(bits.into())).wrapping_sub(random.below(2)),
        6 => (random.next_u64() as i64 >> random.below(64)) as u64,
        7 => random.next_u64() << random.below(bits.into()),
        _ => random.next_u64(),
    };
    value & u64::MAX >> (64 - bits)
}

/// An IEEE float with these widths.
fn float(random: &mut Random, exponent_bits: u32, fraction_bits: u32) -> u128 {
    let special = (1i64 << exponent_bits) - 1;
    let bias = special / 2;
    let exponent = match random.below(16) {
        0 | 1 => 0,
        2 | 3 => special,
        4 => pick(random, &[1, 2, special - 1, special - 2]),
        // The limits of the narrower formats and of the integers.
        5 => {
            bias + pick(random, &[-1074, -1022, -149, -126, -24, -14, 15, 127, 1023]) + around_zero(random, 1)
        }
        6 => bias + pick(random, &[15, 23, 31, 52, 59, 63]) + around_zero(random, 1),
        // Products and quotients of two of these are near the limits.
        7 => bias + pick(random, &[-bias / 2, bias / 2]) + around_zero(random, 2),
        8 => random.below(special as u64) as i64,
        9 | 10 => bias + around_zero(random, 70),
        _ => bias + around_zero(random, 3),
    };
    let all = (1u64 << fraction_bits) - 1;
    let fraction = match random.below(8) {
        0 | 1 => 0,
        2 => all - random.below(2),
        3 => integer(random, fraction_bits),
        4 => random.next_u64() << random.below(fraction_bits.into()),
        5 => all << random.below(fraction_bits.into()),
        _ => random.next_u64(),
    };
    let sign_exponent = u128::from(random.below(2) << exponent_bits | exponent.clamp(0, special) as u64);
    sign_exponent << fraction_bits | u128::from(fraction & all)
}

/// An 80-bit float. A few have the wrong integer bit: unnormals, pseudo-denormals and pseudo-NaNs.
pub(crate) fn extended(random: &mut Random) -> u128 {
    let packed = float(random, 15, 63);
    let sign_exponent = packed >> 63;
    let integer_bit = (sign_exponent & 0x7fff != 0) != random.chance(0.04);
    sign_exponent << 64 | u128::from(integer_bit) << 63 | packed & (u128::from(u64::MAX) >> 1)
}

#[derive(Clone, Copy)]
enum Lane {
    Integer(u32),
    Float(u32, u32),
    /// Floats as programs have them, of so many significant bits: whole vectors of these take the fast paths.
    Everyday {
        bits: u32,
        significant: u32,
    },
    /// A few letters and the odd zero, for string comparisons.
    Text(u32),
}

const HALF: Lane = Lane::Float(5, 10);
const SINGLE: Lane = Lane::Float(8, 23);
const DOUBLE: Lane = Lane::Float(11, 52);

/// Fills the vectors and memory of one case with one kind of lane, drawn partly from a small pool.
pub(crate) struct Palette {
    lane: Lane,
    pool: [u64; 4],
}

impl Palette {
    pub(crate) fn new(code: Code, random: &mut Random) -> Palette {
        use Lane::{Integer, Text};
        let any = [Integer(8), Integer(16), Integer(32), Integer(64), SINGLE, DOUBLE, Text(8), Text(16)];
        let lane = match code.op_code().memory_size().element_type() {
            _ if random.chance(0.2) => pick(random, &any),
            MemorySize::Float16 => pick(random, &[HALF, SINGLE]),
            element @ (MemorySize::Float32 | MemorySize::Float64) if random.chance(0.3) => Lane::Everyday {
                bits: 8 * element.size() as u32,
                significant: pick(random, &[4, 13, 27, 53]),
            },
            MemorySize::Float32 => SINGLE,
            MemorySize::Float64 => DOUBLE,
            element if matches!(element.size(), 1 | 2 | 4 | 8) && random.chance(0.7) => {
                Integer(8 * element.size() as u32)
            }
            _ => pick(random, &any),
        };
        let mut palette = Palette { lane, pool: [0; 4] };
        palette.pool = std::array::from_fn(|_| palette.fresh(random));
        palette
    }

    fn fresh(&self, random: &mut Random) -> u64 {
        match self.lane {
            Lane::Integer(bits) => integer(random, bits),
            Lane::Float(exponent, fraction) => float(random, exponent, fraction) as u64,
            Lane::Everyday { bits, significant } => {
                let value = around_zero(random, 1 << significant) as f64 / f64::from(1 << random.below(8));
                if bits == 32 { (value as f32).to_bits().into() } else { value.to_bits() }
            }
            Lane::Text(_) if random.chance(0.05) => 0,
            Lane::Text(_) => pick(random, &[0x61, 0x61, 0x62, 0x7a, 0x80f0]),
        }
    }

    pub(crate) fn fill(&self, random: &mut Random, bytes: &mut [u8]) {
        let bits = match self.lane {
            Lane::Integer(bits) | Lane::Text(bits) | Lane::Everyday { bits, .. } => bits,
            Lane::Float(exponent, fraction) => 1 + exponent + fraction,
        };
        for lane in bytes.chunks_mut(bits as usize / 8) {
            let value = match random.below(8) {
                0 | 1 => pick(random, &self.pool),
                2 => pick(random, &self.pool) ^ pick(random, &[1, 1 << (bits - 1)]),
                _ => self.fresh(random),
            };
            lane.copy_from_slice(&value.to_le_bytes()[..lane.len()]);
        }
    }

    pub(crate) fn word(&self, random: &mut Random) -> u64 {
        let mut bytes = [0; 8];
        self.fill(random, &mut bytes);
        u64::from_le_bytes(bytes)
    }
}

/// Any rounding and flush modes; mostly with the exceptions masked.
pub(crate) fn mxcsr(random: &mut Random) -> u32 {
    let any = random.below(1 << 16) as u32;
    match random.below(8) {
        0 | 1 => 0x1f80,
        // As in any program that has rounded once.
        2 => 0x1fa0,
        3 => 0x1f80 | any & 0x3f,
        4..=6 => 0x1f80 | any & !0x3f,
        _ => any,
    }
}

/// Mostly a stack with no holes and room for a push, and with no exception pending.
pub(crate) fn float_state(random: &mut Random) -> FloatState {
    let any = random.next_u64() as u16 & 0x0f3f | 0x40;
    let control = pick(random, &[0x037f, 0x037f, any | 0x033f, any | EXCEPTIONS, any | EXCEPTIONS, any]);
    let allowed = match random.below(16) {
        0 => EXCEPTIONS,
        1..=3 => control & EXCEPTIONS,
        _ => 0,
    };
    let mut status = random.next_u64() as u16 & (0x7f00 | allowed);
    if status & !control & EXCEPTIONS != 0 {
        status |= ERROR_SUMMARY;
    }
    let top = u32::from(status >> 11 & 7);
    let occupied = if random.chance(0.1) { random.next_u64() as u8 } else { 0x7fu8.rotate_left(top) };
    let mut stack = [extended(random); 8];
    for value in &mut stack[1..] {
        *value = if random.chance(0.15) {
            *value ^ pick(random, &[0, 1, 1 << 64, 1 << 79])
        } else {
            extended(random)
        };
    }
    FloatState { control, status, occupied, stack, mxcsr: mxcsr(random), ..FloatState::default() }
}
