//! The read-modify-write operations that GPUs offer.

use crate::transfer::number_in;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Atomic {
    Add,
    Subtract,
    SubtractFrom,
    /// Counts up, and wraps to zero past the data.
    Increment,
    /// Counts down, and wraps to the data past zero.
    Decrement,
    SignedMin,
    SignedMax,
    UnsignedMin,
    UnsignedMax,
    FloatMin,
    FloatMax,
    And,
    Or,
    Xor,
    /// Clears the bits of `other`, then sets those of the data.
    MaskOr,
    Swap,
    /// Stores the data if the cell equals `other`.
    CompareSwap,
    FloatCompareSwap,
}

impl Atomic {
    /// Updates a cell of 4 or 8 bytes, and returns what it held.
    pub(crate) fn apply(self, cell: &mut [u8], data: u64, other: u64) -> u64 {
        let (old, wide) = (number_in(cell) as u64, cell.len() == 8);
        let signed = |bits: u64| if wide { bits as i64 } else { i64::from(bits as i32) };
        let float =
            |bits: u64| if wide { f64::from_bits(bits) } else { f64::from(f32::from_bits(bits as u32)) };
        let data_if = |replace: bool| if replace { data } else { old };
        let new = match self {
            Atomic::Add => old.wrapping_add(data),
            Atomic::Subtract => old.wrapping_sub(data),
            Atomic::SubtractFrom => data.wrapping_sub(old),
            Atomic::Increment if old >= data => 0,
            Atomic::Increment => old + 1,
            Atomic::Decrement if old == 0 || old > data => data,
            Atomic::Decrement => old - 1,
            Atomic::SignedMin => data_if(signed(data) < signed(old)),
            Atomic::SignedMax => data_if(signed(data) > signed(old)),
            Atomic::UnsignedMin => old.min(data),
            Atomic::UnsignedMax => old.max(data),
            Atomic::FloatMin => data_if(float(data) < float(old) || float(old).is_nan()),
            Atomic::FloatMax => data_if(float(data) > float(old) || float(old).is_nan()),
            Atomic::And => old & data,
            Atomic::Or => old | data,
            Atomic::Xor => old ^ data,
            Atomic::MaskOr => old & !other | data,
            Atomic::Swap => data,
            Atomic::CompareSwap => data_if(old == other),
            Atomic::FloatCompareSwap => data_if(float(old) == float(other)),
        };
        cell.copy_from_slice(&new.to_le_bytes()[..cell.len()]);
        old
    }
}
