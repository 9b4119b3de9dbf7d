//! Arithmetic that is exact for every operand and every MXCSR.
//!
//! `rustc_apfloat` computes in quad precision, where nothing overflows or underflows. The truncated
//! result, marked if inexact, is then rounded once by x86's rules.

use rustc_apfloat::ieee::Quad;
use rustc_apfloat::{Float as _, Round, Status, StatusAnd};

use super::environment::{DENORMAL, DIVIDE_BY_ZERO, INVALID};
use super::format::{Format, Real};
use super::{Environment, Rounding};

const QUAD_FRACTION_BITS: u32 = 112;
const QUAD_BIAS: i32 = 16383;
const QUAD_HIDDEN_BIT: u128 = 1 << QUAD_FRACTION_BITS;

/// What is computed from the operands a, b and c.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operation {
    Add,
    Subtract,
    Multiply,
    Divide,
    /// Of a alone.
    SquareRoot,
    /// ±(a × b) ± c, rounded once.
    Fused {
        negate_product: bool,
        negate_addend: bool,
    },
}

impl Operation {
    fn operands(self) -> usize {
        match self {
            Operation::SquareRoot => 1,
            Operation::Fused { .. } => 3,
            _ => 2,
        }
    }

    fn in_quad(self, [a, b, c]: [Quad; 3], round: Round) -> StatusAnd<Quad> {
        let negate = |value: Quad, wanted| if wanted { -value } else { value };
        match self {
            Operation::Add => a.add_r(b, round),
            Operation::Subtract => a.sub_r(b, round),
            Operation::Multiply => a.mul_r(b, round),
            Operation::Divide => a.div_r(b, round),
            Operation::SquareRoot => square_root(a),
            Operation::Fused { negate_product, negate_addend } => {
                // Quad precision holds the product of two doubles exactly.
                let product = a.mul_r(b, round);
                let sum = negate(product.value, negate_product).add_r(negate(c, negate_addend), round);
                (product.status | sum.status).and(sum.value)
            }
        }
    }
}

/// Computes one lane. Exceptions rank as in the manual: NaNs, then invalid operations and division by
/// zero, then denormal operands, then those of the result.
pub(super) fn compute(
    operation: Operation,
    format: Format,
    operands: [u64; 3],
    env: &mut Environment,
) -> u64 {
    let operands = operands.map(|bits| format.operand(bits, env));
    let used = &operands[..operation.operands()];
    if let Some(nan) = used.iter().find(|&&bits| format.is_nan(bits)) {
        env.raise_if(used.iter().any(|&bits| format.is_signalling(bits)), INVALID);
        return nan | format.quiet_bit();
    }
    let wide = operands.map(|bits| widen(format, bits));
    let StatusAnd { status, mut value } = operation.in_quad(wide, Round::TowardZero);
    if status.contains(Status::INVALID_OP) {
        env.raise(INVALID);
        return format.default_nan();
    }
    if status.contains(Status::DIV_BY_ZERO) {
        env.raise(DIVIDE_BY_ZERO);
    } else {
        env.raise_if(used.iter().any(|&bits| format.is_denormal(bits)), DENORMAL);
    }
    if value.is_zero() && env.rounding() == Rounding::Down {
        // x − x is −0 in this direction alone.
        value = operation.in_quad(wide, Round::TowardNegative).value;
    }
    if !value.is_finite_non_zero() {
        return format.sign(value.is_negative()) | if value.is_zero() { 0 } else { format.infinity() };
    }
    let mut real = unpack(value);
    real.significand |= u128::from(status.contains(Status::INEXACT));
    format.round(real, env.rounding(), env)
}

fn widen(format: Format, bits: u64) -> Quad {
    if format.is_zero(bits) || format.is_infinite(bits) {
        let absolute = if format.is_zero(bits) { Quad::ZERO } else { Quad::INFINITY };
        return if format.is_negative(bits) { -absolute } else { absolute };
    }
    pack(format.unpack(bits))
}

fn pack(real: Real) -> Quad {
    let significand = real.significand << (QUAD_FRACTION_BITS - real.significand.ilog2());
    let field = (real.magnitude() + QUAD_BIAS) as u128;
    let sign = u128::from(real.negative) << 127;
    Quad::from_bits(sign | field << QUAD_FRACTION_BITS | (significand - QUAD_HIDDEN_BIT))
}

fn unpack(value: Quad) -> Real {
    let bits = value.abs().to_bits();
    Real {
        negative: value.is_negative(),
        significand: QUAD_HIDDEN_BIT | (bits % QUAD_HIDDEN_BIT),
        exponent: (bits >> QUAD_FRACTION_BITS) as i32 - QUAD_BIAS - QUAD_FRACTION_BITS as i32,
    }
}

/// The root, truncated to 63 bits or more. `rustc_apfloat` has none.
fn square_root(value: Quad) -> StatusAnd<Quad> {
    if value.is_zero() || value.is_pos_infinity() {
        return Status::OK.and(value);
    }
    if value.is_negative() {
        return Status::INVALID_OP.and(Quad::NAN);
    }
    let real = unpack(value);
    // Fill the integer, and leave an even exponent.
    let shift = 14 + (real.exponent & 1);
    let square = real.significand << shift;
    let root = square.isqrt();
    let status = if root * root == square { Status::OK } else { Status::INEXACT };
    status.and(pack(Real { negative: false, significand: root, exponent: (real.exponent - shift) / 2 }))
}
