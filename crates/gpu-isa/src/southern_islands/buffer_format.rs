//! The formats of typed buffer elements, and their conversion to and from registers.

use super::arithmetic::ones;
use super::instruction::bits;
use crate::float::{Round, from_half, to_half};

/// Each data format's name, and the widths of its components from the lowest bit up.
const DATA_FORMATS: [(&str, &[u32]); 16] = [
    ("INVALID", &[]),
    ("8", &[8]),
    ("16", &[16]),
    ("8_8", &[8, 8]),
    ("32", &[32]),
    ("16_16", &[16, 16]),
    ("10_11_11", &[11, 11, 10]),
    ("11_11_10", &[10, 11, 11]),
    ("10_10_10_2", &[2, 10, 10, 10]),
    ("2_10_10_10", &[10, 10, 10, 2]),
    ("8_8_8_8", &[8, 8, 8, 8]),
    ("32_32", &[32, 32]),
    ("16_16_16_16", &[16, 16, 16, 16]),
    ("32_32_32", &[32, 32, 32]),
    ("32_32_32_32", &[32, 32, 32, 32]),
    ("RESERVED_15", &[]),
];

#[derive(Clone, Copy)]
enum Number {
    Unorm,
    Snorm,
    Uscaled,
    Sscaled,
    Uint,
    Sint,
    SnormOgl,
    Float,
}

const NUMBER_FORMATS: [(&str, Number); 8] = [
    ("UNORM", Number::Unorm),
    ("SNORM", Number::Snorm),
    ("USCALED", Number::Uscaled),
    ("SSCALED", Number::Sscaled),
    ("UINT", Number::Uint),
    ("SINT", Number::Sint),
    ("SNORM_OGL", Number::SnormOgl),
    ("FLOAT", Number::Float),
];

/// Selectors from here up choose a component. Below, 1 gives one, and the others zero.
const FIRST_COMPONENT: u32 = 4;

/// An instruction's format in the assembler's syntax.
pub(super) fn name(format: u8) -> String {
    let (data, number) =
        (DATA_FORMATS[usize::from(format & 15)].0, NUMBER_FORMATS[usize::from(format >> 4)].0);
    format!("[BUF_DATA_FORMAT_{data},BUF_NUM_FORMAT_{number}]")
}

#[derive(Clone, Copy)]
pub(super) struct ElementFormat {
    widths: &'static [u32],
    number: Number,
    /// What each register loads.
    selectors: [u32; 4],
}

impl ElementFormat {
    pub(super) fn of_instruction(format: u8) -> ElementFormat {
        let selectors = [0, 1, 2, 3].map(|component| FIRST_COMPONENT + component);
        ElementFormat::new(u32::from(format & 15), u32::from(format >> 4), selectors)
    }

    /// From the last word of a buffer resource.
    pub(super) fn of_resource(word: u32) -> ElementFormat {
        ElementFormat::new(
            bits(word, 15, 4),
            bits(word, 12, 3),
            [0, 3, 6, 9].map(|first| bits(word, first, 3)),
        )
    }

    fn new(data: u32, number: u32, selectors: [u32; 4]) -> ElementFormat {
        ElementFormat {
            widths: DATA_FORMATS[data as usize].1,
            number: NUMBER_FORMATS[number as usize].1,
            selectors,
        }
    }

    pub(super) fn bytes(self) -> u32 {
        self.widths.iter().sum::<u32>() / 8
    }

    /// Whether its components are so many words, which pass unchanged.
    pub(super) fn is_plain(self, words: usize) -> bool {
        self.widths == &[32; 4][..words] && matches!(self.number, Number::Uint | Number::Sint | Number::Float)
    }

    /// Missing components are 0, 0, 0 and 1.
    pub(super) fn unpack(self, mut element: u128) -> [u32; 4] {
        let one = if matches!(self.number, Number::Uint | Number::Sint) { 1 } else { 1f32.to_bits() };
        let mut choices = [0, one, 0, 0, 0, 0, 0, one];
        for (choice, &width) in choices[FIRST_COMPONENT as usize..].iter_mut().zip(self.widths) {
            *choice = self.widen(bits(element as u32, 0, width), width);
            element >>= width;
        }
        self.selectors.map(|selector| choices[selector as usize])
    }

    pub(super) fn pack(self, registers: [u32; 4]) -> u128 {
        let components = self.widths.iter().zip(registers).rev();
        components.fold(0, |element, (&width, value)| {
            element << width | u128::from(bits(self.narrow(value, width), 0, width))
        })
    }

    fn widen(self, field: u32, width: u32) -> u32 {
        let signed = (field as i32) << (32 - width) >> (32 - width);
        let (largest, largest_signed) = (ones(width) as f64, ones(width - 1) as f64);
        let value = match (self.number, width) {
            (Number::Uint, _) | (Number::Float, 32) => return field,
            (Number::Sint, _) => return signed as u32,
            (Number::Float, _) => from_half(field << half_shift(width)).into(),
            (Number::Unorm, _) => f64::from(field) / largest,
            (Number::Snorm, _) => (f64::from(signed) / largest_signed).max(-1.0),
            (Number::SnormOgl, _) => (2.0 * f64::from(signed) + 1.0) / largest,
            (Number::Uscaled, _) => field.into(),
            (Number::Sscaled, _) => signed.into(),
        };
        (value as f32).to_bits()
    }

    fn narrow(self, register: u32, width: u32) -> u32 {
        let (single, largest, largest_signed) =
            (f32::from_bits(register), ones(width) as f64, ones(width - 1) as f64);
        let unsigned = |value: f64| value.round_ties_even().clamp(0.0, largest) as u32;
        let signed =
            |value: f64| value.round_ties_even().clamp(-largest_signed - 1.0, largest_signed) as i32 as u32;
        match (self.number, width) {
            (Number::Float, 32) => register,
            (Number::Float, 16) => to_half((single,), Round::NearestTiesToEven),
            (Number::Float, _) => {
                to_half((if single < 0.0 { 0.0 } else { single },), Round::TowardZero) >> half_shift(width)
            }
            (Number::Uint, _) => unsigned(register.into()),
            (Number::Sint, _) => signed((register as i32).into()),
            (Number::Unorm, _) => unsigned(f64::from(single) * largest),
            (Number::Snorm, _) => signed(f64::from(single).max(-1.0) * largest_signed),
            (Number::SnormOgl, _) => signed((f64::from(single) * largest - 1.0) / 2.0),
            (Number::Uscaled, _) => unsigned(single.into()),
            (Number::Sscaled, _) => signed(single.into()),
        }
    }
}

/// Floats of 10 and 11 bits are halves without the sign and the lowest bits.
fn half_shift(width: u32) -> u32 {
    15u32.saturating_sub(width)
}
