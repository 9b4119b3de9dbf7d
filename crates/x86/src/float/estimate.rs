//! `rcpps` and `rsqrtps`. Each vendor's tables give different bits, and only a relative error of at most
//! 1.5 × 2⁻¹² is promised. These give the true value to single precision, the same on every host.
//! They ignore MXCSR, raise nothing, and treat denormals as zero.

use super::Float;
use super::format::SINGLE;

pub(crate) fn reciprocal(x: f32) -> f32 {
    if x.is_nan() { quiet(x) } else { flush(1.0 / flush(x)) }
}

pub(crate) fn reciprocal_square_root(x: f32) -> f32 {
    if x.is_nan() {
        quiet(x)
    } else if flush(x) < 0.0 {
        f32::with_bits(SINGLE.default_nan())
    } else {
        1.0 / flush(x).sqrt()
    }
}

fn flush(x: f32) -> f32 {
    if x.is_subnormal() { 0f32.copysign(x) } else { x }
}

fn quiet(nan: f32) -> f32 {
    f32::with_bits(nan.bits() | SINGLE.quiet_bit())
}
