//! Checks that need no x86 host. The comparison with the host, in tests/host, covers the rest.

use ergscope_engine::Random;
use rustc_apfloat::ieee::X87DoubleExtended as Reference;
use rustc_apfloat::{Float, Round};

use super::arithmetic::{add, divide, multiply, subtract};
use super::context::Context;
use super::extended::{BIAS, Extended, INTEGER_BIT, Operand, SPECIAL};
use super::transcendental::{Circular, arctangent, circular, exp2_minus_one, logarithm, logarithm_one_plus};
use crate::Registers;

const NEAREST: u16 = 0x037f;

fn operand(bits: u128) -> Operand {
    Extended::from_bytes(&bits.to_le_bytes()).into()
}

fn bits(value: Extended) -> u128 {
    u128::from(value.sign_exponent) << 64 | u128::from(value.significand)
}

fn normal(random: &mut Random) -> u128 {
    let near = [1, BIAS as u16 - 35, BIAS as u16 - 35, SPECIAL - 70][random.below(4) as usize];
    let significand = INTEGER_BIT | random.next_u64() << random.below(64);
    bits(Extended::new(random.chance(0.5), near + random.below(70) as u16, significand))
}

#[test]
fn arithmetic_agrees_with_apfloat_in_every_rounding_mode() {
    let modes = [Round::NearestTiesToEven, Round::TowardNegative, Round::TowardPositive, Round::TowardZero];
    let mut random = Random::new(1);
    for (mode, round) in (0..).zip(modes) {
        for _ in 0..5000 {
            let (a, b) = (normal(&mut random), normal(&mut random));
            let (x, y) = (Reference::from_bits(a), Reference::from_bits(b));
            let expected = [x.add_r(y, round), x.sub_r(y, round), x.mul_r(y, round), x.div_r(y, round)];
            let actual = [add, subtract, multiply, divide].map(|operation| {
                bits(operation(&mut Context::new(NEAREST | mode << 10), operand(a), operand(b)))
            });
            assert_eq!(actual, expected.map(|result| result.value.to_bits()), "{a:#x} and {b:#x}, {round:?}");
        }
    }
}

/// The expected values were computed with 70 decimal digits.
#[test]
fn transcendentals_are_correctly_rounded_at_three_quarters() {
    let (x, quarter_x, one) = (operand(0x3ffe_c000 << 48), operand(0x3ffc_c000 << 48), Extended::ONE.into());
    let context = &mut Context::new(NEAREST);
    assert_eq!(bits(circular(context, x, Circular::Sine)), 0x3ffe_ae7f_e0b5_fc78_6b2e);
    assert_eq!(bits(circular(context, x, Circular::Cosine)), 0x3ffe_bb4f_f632_a908_f73f);
    assert_eq!(bits(circular(context, x, Circular::Tangent)), 0x3ffe_ee7d_1b08_8777_5f06);
    assert_eq!(bits(exp2_minus_one(context, x)), 0x3ffe_ae89_f995_ad3a_d5e8);
    assert_eq!(bits(logarithm(context, x, one)), 0xbffd_d47f_cb8c_0852_f0c1);
    assert_eq!(bits(logarithm_one_plus(context, quarter_x, one)), 0x3ffc_fde0_b5c8_1340_511d);
    assert_eq!(bits(arctangent(context, one, x)), 0x3ffe_a4bc_7d19_34f7_0924);
}

/// The comparison with the host leaves out operands whose results are undefined, but a guest may use them.
#[test]
fn any_operands_give_a_result() {
    let mut random = Random::new(2);
    for _ in 0..20_000 {
        let (x, y) = (operand(normal(&mut random)), operand(normal(&mut random)));
        let context = &mut Context::new(random.next_u64() as u16);
        for result in [exp2_minus_one(context, x), logarithm_one_plus(context, x, y)] {
            assert!(!Operand::from(result).is_nan(), "{x:x?} and {y:x?}");
        }
    }
}

fn busy_registers() -> Registers {
    let mut regs = Registers { mxcsr: 0x7f81, ymm: [[0xab; 32]; 16], ..Registers::default() };
    regs.x87.push(Extended::ONE);
    regs.x87.set_control_word(0x0e7f);
    regs
}

#[test]
fn a_signal_frame_brings_back_what_the_handler_lost() {
    let mut regs = busy_registers();
    let image = regs.save_extended();
    regs.reset_extended();
    assert_eq!(regs, Registers::default());
    assert!(regs.restore_extended(&image));
    assert_eq!(regs, busy_registers());
}

#[test]
fn a_legacy_image_clears_the_upper_halves() {
    let mut regs = busy_registers();
    assert!(regs.restore_extended(&regs.save_extended()[..512]));
    assert_eq!((regs.ymm[3][15], regs.ymm[3][16], regs.x87), (0xab, 0, busy_registers().x87));
}

#[test]
fn a_damaged_image_changes_nothing() {
    let mut regs = Registers::default();
    for reserved in [27, 513, 530] {
        let mut image = busy_registers().save_extended();
        image[reserved] = 1;
        assert!(!regs.restore_extended(&image));
    }
    assert!(!regs.restore_extended(&[0; 600]));
    assert_eq!(regs, Registers::default());
}
