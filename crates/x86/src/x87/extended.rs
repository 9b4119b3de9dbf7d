//! The 80-bit format of an x87 register.

pub(super) const BIAS: i32 = 16383;
const SIGN: u16 = 0x8000;
/// The exponent of infinities and NaNs.
pub(super) const SPECIAL: u16 = 0x7fff;
/// Unlike the IEEE formats, this one spells out the bit before the point.
pub(super) const INTEGER_BIT: u64 = 1 << 63;
const QUIET_BIT: u64 = 1 << 62;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Extended {
    pub(super) significand: u64,
    pub(super) sign_exponent: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Class {
    Zero,
    /// Pseudo-denormals too, whose integer bit is set.
    Denormal,
    Normal,
    Infinity,
    QuietNan,
    SignalingNan,
    /// Unnormals, pseudo-infinities and pseudo-NaNs: an exponent without the integer bit.
    Unsupported,
    /// A register that holds nothing.
    Empty,
}

/// An instruction's input. The class is that of its source: a denormal single is a normal extended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub(super) value: Extended,
    pub(super) class: Class,
}

impl Extended {
    /// The NaN that an invalid operation gives.
    pub(super) const INDEFINITE: Extended = Extended::new(true, SPECIAL, INTEGER_BIT | QUIET_BIT);
    pub(super) const ONE: Extended = Extended::new(false, BIAS as u16, INTEGER_BIT);

    pub(super) const fn new(negative: bool, exponent: u16, significand: u64) -> Extended {
        Extended { significand, sign_exponent: if negative { SIGN | exponent } else { exponent } }
    }

    pub(super) const fn zero(negative: bool) -> Extended {
        Extended::new(negative, 0, 0)
    }

    pub(super) const fn infinity(negative: bool) -> Extended {
        Extended::new(negative, SPECIAL, INTEGER_BIT)
    }

    /// Reads the first ten bytes.
    pub(super) fn from_bytes(bytes: &[u8]) -> Extended {
        let mut padded = [0; 16];
        padded[..10].copy_from_slice(&bytes[..10]);
        let bits = u128::from_le_bytes(padded);
        Extended { significand: bits as u64, sign_exponent: (bits >> 64) as u16 }
    }

    pub(super) fn to_bytes(self) -> [u8; 10] {
        let mut bytes = [0; 10];
        bytes[..8].copy_from_slice(&self.significand.to_le_bytes());
        bytes[8..].copy_from_slice(&self.sign_exponent.to_le_bytes());
        bytes
    }

    pub(super) fn negative(self) -> bool {
        self.sign_exponent & SIGN != 0
    }

    /// The biased exponent.
    pub(super) fn exponent(self) -> u16 {
        self.sign_exponent & !SIGN
    }

    pub(super) fn with_sign(self, negative: bool) -> Extended {
        Extended::new(negative, self.exponent(), self.significand)
    }

    pub(super) fn quieted(self) -> Extended {
        Extended { significand: self.significand | QUIET_BIT, ..self }
    }

    #[inline]
    pub(super) fn class(self) -> Class {
        match (self.exponent(), self.significand) {
            (1..SPECIAL, INTEGER_BIT..) => Class::Normal,
            (0, 0) => Class::Zero,
            (0, _) => Class::Denormal,
            (_, ..INTEGER_BIT) => Class::Unsupported,
            (_, INTEGER_BIT) => Class::Infinity,
            (_, bits) if bits & QUIET_BIT != 0 => Class::QuietNan,
            _ => Class::SignalingNan,
        }
    }
}

impl From<Extended> for Operand {
    #[inline]
    fn from(value: Extended) -> Operand {
        Operand { value, class: value.class() }
    }
}

impl Operand {
    pub(super) fn negative(self) -> bool {
        self.value.negative()
    }

    pub(super) fn is_nan(self) -> bool {
        matches!(self.class, Class::QuietNan | Class::SignalingNan)
    }
}
