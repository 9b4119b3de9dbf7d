use ergscope_engine::Random;

use super::Operation::{Add, Divide, Multiply, SquareRoot, Subtract};
use super::environment::*;
use super::*;

const DEFAULT: u32 = 0x1f80;
const DOWN: u32 = DEFAULT | 1 << ROUNDING_SHIFT;
const UP: u32 = DEFAULT | 2 << ROUNDING_SHIFT;
const TOWARD_ZERO: u32 = DEFAULT | 3 << ROUNDING_SHIFT;
const FUSED: Operation = Operation::Fused { negate_product: false, negate_addend: false };
const TINY: f32 = f32::from_bits(1);
const QUIET: f32 = f32::from_bits(0x7fc0_0001);
const SIGNALLING: f32 = f32::from_bits(0xff80_0002);
const INDEFINITE: u32 = 0xffc0_0000;

/// The result, or `None` for a fault, and the exception flags afterwards.
fn under<R>(mut mxcsr: u32, compute: impl FnOnce(&mut Environment) -> R) -> (Option<R>, u32) {
    let mut env = Environment::new(mxcsr);
    let result = compute(&mut env);
    (env.finish(&mut mxcsr).then_some(result), mxcsr & 0x3f)
}

fn single(mxcsr: u32, operation: Operation, given: &[f32]) -> (Option<u32>, u32) {
    let operands = std::array::from_fn(|i| given.get(i).copied().unwrap_or(0.0));
    under(mxcsr, |env| compute(operation, operands, env).to_bits())
}

fn gives(value: f32, flags: u32) -> (Option<u32>, u32) {
    (Some(value.to_bits()), flags)
}

#[test]
fn each_direction_rounds_a_third_its_own_way() {
    for (mxcsr, positive, negative) in
        [(DEFAULT, 0xb, 0xb), (DOWN, 0xa, 0xb), (UP, 0xb, 0xa), (TOWARD_ZERO, 0xa, 0xa)]
    {
        assert_eq!(single(mxcsr, Divide, &[1.0, 3.0]), (Some(0x3eaa_aaa0 | positive), INEXACT));
        assert_eq!(single(mxcsr, Divide, &[-1.0, 3.0]), (Some(0xbeaa_aaa0 | negative), INEXACT));
    }
}

#[test]
fn exact_cancellation_is_negative_only_when_rounding_down() {
    assert_eq!(single(UP, Subtract, &[2.0, 2.0]), gives(0.0, 0));
    assert_eq!(single(DOWN, Subtract, &[2.0, 2.0]), gives(-0.0, 0));
    assert_eq!(single(DOWN, FUSED, &[2.0, 3.0, -6.0]), gives(-0.0, 0));
}

#[test]
fn overflow_is_reported_even_where_it_saturates() {
    assert_eq!(single(DEFAULT, Multiply, &[f32::MAX, 2.0]), gives(f32::INFINITY, OVERFLOW | INEXACT));
    assert_eq!(single(TOWARD_ZERO, Multiply, &[f32::MAX, 2.0]), gives(f32::MAX, OVERFLOW | INEXACT));
}

#[test]
fn tininess_is_judged_after_rounding_with_an_unbounded_exponent() {
    let smallest = f32::MIN_POSITIVE;
    assert_eq!(
        single(DEFAULT, Multiply, &[smallest, 1f32.next_down()]),
        gives(smallest, UNDERFLOW | INEXACT)
    );
    let barely_tiny = f64::from(smallest).next_down();
    assert_eq!(under(DEFAULT, |env| double_to_single(barely_tiny, env)), (Some(smallest), INEXACT));
}

#[test]
fn an_exact_denormal_result_underflows_only_if_unmasked_or_flushed() {
    let operands = [f32::MIN_POSITIVE, 0.5];
    assert_eq!(single(DEFAULT, Multiply, &operands), gives(f32::MIN_POSITIVE / 2.0, 0));
    assert_eq!(single(DEFAULT | FLUSH_TO_ZERO, Multiply, &operands), gives(0.0, UNDERFLOW | INEXACT));
    assert_eq!(single(DEFAULT & !(UNDERFLOW << MASK_SHIFT), Multiply, &operands), (None, UNDERFLOW));
}

#[test]
fn a_denormal_operand_is_reported_unless_something_outranks_it() {
    assert_eq!(single(DEFAULT, Add, &[TINY, 0.0]), gives(TINY, DENORMAL));
    assert_eq!(single(DEFAULT | DENORMALS_ARE_ZERO, Add, &[TINY, 1.0]), gives(1.0, 0));
    assert_eq!(single(DEFAULT, Add, &[TINY, QUIET]), gives(QUIET, 0));
    assert_eq!(single(DEFAULT, Divide, &[TINY, 0.0]), gives(f32::INFINITY, DIVIDE_BY_ZERO));
    assert_eq!(single(DEFAULT, SquareRoot, &[-TINY]), (Some(INDEFINITE), INVALID));
}

#[test]
fn an_unmasked_operand_exception_hides_those_of_the_result() {
    assert_eq!(single(DEFAULT & !(DENORMAL << MASK_SHIFT), Add, &[TINY, 1.0]), (None, DENORMAL));
}

#[test]
fn the_first_nan_wins_even_over_a_signalling_one() {
    assert_eq!(single(DEFAULT, Add, &[QUIET, SIGNALLING]), gives(QUIET, INVALID));
    assert_eq!(single(DEFAULT, Subtract, &[1.0, SIGNALLING]), (Some(0xffc0_0002), INVALID));
    let negated = Operation::Fused { negate_product: true, negate_addend: true };
    assert_eq!(single(DEFAULT, negated, &[1.0, QUIET, SIGNALLING]), gives(QUIET, INVALID));
    assert_eq!(single(DEFAULT, Multiply, &[0.0, f32::INFINITY]), (Some(INDEFINITE), INVALID));
}

#[test]
fn minimum_gives_its_second_operand_for_zeros_and_nans() {
    assert_eq!(under(DEFAULT, |env| minimum(0f32, -0.0, env).to_bits()), gives(-0.0, 0));
    assert_eq!(under(DEFAULT, |env| minimum(QUIET, 1.0, env).to_bits()), gives(1.0, INVALID));
    assert_eq!(under(DEFAULT, |env| maximum(1.0, SIGNALLING, env).to_bits()), gives(SIGNALLING, INVALID));
}

#[test]
fn an_integer_that_does_not_fit_is_the_most_negative_one() {
    let convert = |x: f64, rounding| under(DEFAULT, |env| to_integer(x, 32, rounding, env));
    assert_eq!(convert(2_147_483_647.5, Rounding::TowardZero), (Some(i32::MAX.into()), INEXACT));
    assert_eq!(convert(2_147_483_647.5, Rounding::Nearest), (Some(i32::MIN.into()), INVALID));
    assert_eq!(convert(-2_147_483_648.5, Rounding::Nearest), (Some(i32::MIN.into()), INEXACT));
    assert_eq!(convert(f64::NAN, Rounding::Nearest), (Some(i32::MIN.into()), INVALID));
}

#[test]
fn every_half_survives_a_round_trip_whatever_the_flush_modes() {
    for half in (0..=u16::MAX).filter(|half| half & 0x7fff <= 0x7c00) {
        let mxcsr = DEFAULT | DENORMALS_ARE_ZERO | FLUSH_TO_ZERO;
        assert_eq!(under(mxcsr, |env| single_to_half(half_to_single(half, env), 0, env)), (Some(half), 0));
    }
}

#[test]
fn estimates_are_within_the_architectural_bound() {
    let bound = 1.5 / 4096.0;
    for x in (f32::MIN_POSITIVE.to_bits()..2f32.powi(126).to_bits()).step_by(99_991).map(f32::from_bits) {
        assert!((f64::from(reciprocal(x)) * f64::from(x) - 1.0).abs() <= bound);
        assert!((f64::from(reciprocal_square_root(x)) * f64::from(x).sqrt() - 1.0).abs() <= bound);
    }
    assert_eq!([reciprocal(-TINY), reciprocal_square_root(-TINY)], [f32::NEG_INFINITY; 2]);
    assert_eq!(reciprocal(f32::MAX), 0.0);
    assert_eq!(reciprocal_square_root(-1.0).to_bits(), INDEFINITE);
}

/// Short fractions and exponents near the ends and the middle, where exactness and range are in doubt.
fn edgy<F: Float>(random: &mut Random) -> F {
    let (format, width) = (F::FORMAT, F::FORMAT.fraction_bits);
    let top = format.infinity() >> width;
    let centre = [0, top / 4, top / 2, top / 2, top / 2, top / 4 * 3, top][random.below(7) as usize];
    let exponent = (centre + random.below(5)).saturating_sub(2).min(top);
    let fraction = [0, u64::MAX, random.next_u64(), random.next_u64()][random.below(4) as usize];
    let fraction = format.fraction(fraction << random.below(width.into()));
    F::with_bits(format.sign(random.below(2) == 0) | exponent << width | fraction)
}

fn check_agreement<F: Float>() {
    let mut random = Random::new(1);
    let mut accepted = 0;
    for _ in 0..200_000 {
        let operation = [Add, Subtract, Multiply, Divide, SquareRoot, FUSED][random.below(6) as usize];
        let mxcsr = if random.below(2) == 0 { DEFAULT | INEXACT } else { random.below(1 << 16) as u32 };
        let mut operands: [F; 3] = std::array::from_fn(|_| edgy(&mut random));
        if random.below(4) == 0 {
            operands[2] = (operands[0] * operands[1]).negate_if(true);
        }
        let short_cut = packed::scalar(operation, operands, &Environment::new(mxcsr));
        accepted += u32::from(short_cut.is_some());
        let bits = operands.map(F::bits);
        assert_eq!(
            under(mxcsr, |env| short_cut.unwrap_or_else(|| compute(operation, operands, env)).bits()),
            under(mxcsr, |env| soft::compute(operation, F::FORMAT, bits, env)),
            "{operation:?} of {bits:x?} under {mxcsr:x}"
        );
    }
    assert!(accepted > 40_000, "the host computed only {accepted} cases");
}

#[test]
fn the_host_and_the_soft_path_agree() {
    check_agreement::<f32>();
    check_agreement::<f64>();
}

#[test]
fn zeros_and_whole_numbers_stay_on_the_host_while_inexact_is_clear() {
    for operation in [Add, Subtract, Multiply, Divide, SquareRoot, FUSED] {
        for operands in [[0.0, 5.0, 0.0], [9.0, 3.0, -27.0], [144.0, -12.0, 1.0]] {
            let result = packed::scalar::<f64>(operation, operands, &Environment::new(DEFAULT));
            assert!(result.is_some(), "{operation:?} of {operands:?}");
        }
    }
}
