//! Compiled arithmetic gives what the host computes.

mod common;

use std::sync::LazyLock;

use common::{Device, compile, random, value};
use ergscope_gpu_isa::{Argument, Grid};

const SOURCE: &str = include_str!("kernels/arithmetic.cl");
const COUNT: usize = 4096;

fn device() -> Device {
    static OBJECT: LazyLock<Vec<u8>> =
        LazyLock::new(|| compile(SOURCE, "-cl-fp32-correctly-rounded-divide-sqrt"));
    Device::load(&OBJECT)
}

/// Rows of numbers, a quarter of them from `edges`.
fn rows<T: Copy, const N: usize>(edges: &[T], from_bits: impl Fn(u64) -> T) -> Vec<[T; N]> {
    let mut next = random(N as u64);
    let mut number =
        || if next().is_multiple_of(4) { edges[next() as usize % edges.len()] } else { from_bits(next()) };
    (0..COUNT).map(|_| std::array::from_fn(|_| number())).collect()
}

fn singles<const N: usize>() -> Vec<[f32; N]> {
    let edges =
        [0.0, -0.0, 1.0, -2.5, 0.5, f32::MAX, f32::MIN_POSITIVE, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    rows(&edges, |bits| flush(f32::from_bits(bits as u32)))
}

fn doubles<const N: usize>() -> Vec<[f64; N]> {
    let edges = [
        0.0,
        -0.0,
        1.0,
        -2.5,
        3.0,
        f64::MAX,
        1.3e308,
        f64::MIN_POSITIVE,
        5e-324,
        7e-310,
        f64::INFINITY,
        f64::NAN,
    ];
    rows(&edges, f64::from_bits)
}

fn flush(value: f32) -> f32 {
    if value.is_subnormal() { 0f32.copysign(value) } else { value }
}

/// Equal to the bit, but for NaNs' payloads.
fn assert_same<T: Copy + Into<f64> + std::fmt::Debug>(input: &[T], got: &[T], expected: &[T]) {
    let bits = |&value: &T| if value.into().is_nan() { 1 } else { value.into().to_bits() };
    assert!(got.iter().map(bits).eq(expected.iter().map(bits)), "{input:?} gave\n{got:?}, not\n{expected:?}");
}

fn least(a: f64, b: f64) -> f64 {
    if a == b && b.is_sign_negative() {
        b
    } else if a == b {
        a
    } else {
        a.min(b)
    }
}

#[rustfmt::skip]
fn integer_formulas([a, b]: [u64; 2]) -> [u64; 16] {
    let (x, y) = (a as u32, b as u32);
    [
        x.wrapping_add(y).into(), x.wrapping_mul(y).into(), a / (b | 1),
        a % (b | 1), (a as i64 >> (b & 63)) as u64, a << (b & 63),
        a.wrapping_mul(b), a.wrapping_sub(b), ((u128::from(a) * u128::from(b)) >> 64) as u64,
        a.leading_zeros().into(), b.count_ones().into(), x.rotate_left(y).into(),
        (x as i32).min(y as i32) as u64, if (a as i64) < b as i64 { a } else { !b }, (x as i32).wrapping_div(y as i32 >> 8 | 2) as u64,
        (i64::from((a >> 5) as i16) * i64::from(b as i8)) as u64,
    ]
}

#[test]
fn integers_are_exact_on_the_vector_and_scalar_units() {
    let edges = [0, 1, 2, u64::MAX, 1 << 63, 0xffff_ffff, 1 << 32, 0x7fff_ffff];
    let (mut device, inputs) = (device(), rows(&edges, |bits| bits >> (bits % 4 * 13)));
    let out = device.buffer(&[0u64; 16]);
    for (&[a, b], got) in inputs.iter().zip(device.map::<_, [u64; 16]>("integers", &inputs)) {
        assert_eq!(got, integer_formulas([a, b]), "{a:#x}, {b:#x}");
        device
            .run("uniform_integers", Grid::linear(1, 1), &[value(a), value(b), Argument::Buffer(out)])
            .unwrap();
        assert_eq!(device.read::<u64>(out, 16), got, "{a:#x}, {b:#x}");
    }
}

#[test]
#[rustfmt::skip]
fn singles_are_exact_with_denormals_flushed() {
    let inputs = singles::<4>();
    for (input @ &[a, b, c, _], got) in inputs.iter().zip(device().map::<_, [f32; 16]>("singles", &inputs)) {
        let (least, greatest) = (least(a.into(), b.into()) as f32, -least((-a).into(), (-c).into()) as f32);
        let expected = [
            a + b, a - b, -a * b.abs(), a.mul_add(b, c), least, greatest, a.floor(), a.ceil(), a.round_ties_even(),
            a.trunc(), a.sqrt(), if a < b { c } else { a }, a.to_bits() as i32 as f32, b.to_bits() as f32, (a >= b).into(), a.is_infinite().into(),
        ];
        assert_same(input, &got, &expected.map(flush));
    }
}

#[test]
#[rustfmt::skip]
fn doubles_are_exact() {
    let inputs = doubles::<4>();
    for (input @ &[a, b, c, _], got) in inputs.iter().zip(device().map::<_, [f64; 8]>("doubles", &inputs)) {
        let expected = [
            a + b, a * -b, a.mul_add(b, c), least(a, b), a.trunc(), libm::ldexp(a, b.to_bits() as i32 % 2000),
            a.to_bits() as i64 as f64, if a <= b { c } else { 0.5 },
        ];
        assert_same(input, &got, &expected);
    }
}

#[test]
fn division_rounds_correctly_over_the_whole_range() {
    let (mut device, singles, doubles) = (device(), singles::<2>(), doubles::<2>());
    for (input @ &[a, b], got) in singles.iter().zip(device.map::<_, f32>("divide_singles", &singles)) {
        assert_same(input, &[got], &[flush(a / b)]);
    }
    for (input @ &[a, b], got) in doubles.iter().zip(device.map::<_, f64>("divide_doubles", &doubles)) {
        assert_same(input, &[got], &[a / b]);
    }
}

#[test]
fn library_and_native_functions_are_close() {
    let mut device = device();
    let close =
        |got: f64, expected: f64, error: f64| (got - expected).abs() <= error * expected.abs().max(1.0);
    let inputs: Vec<f32> = (1..=256).map(|step| step as f32 * 0.07).collect();
    for (&x, got) in inputs.iter().zip(device.map::<_, [f32; 8]>("single_functions", &inputs)) {
        let expected = [x.sin(), x.cos(), x.exp(), x.ln(), x.sin(), x.cos(), x.exp2(), x.log2()];
        assert!(
            got.iter().zip(expected).all(|(&got, expected)| close(got.into(), expected.into(), 3e-6)),
            "{x}: {got:?}"
        );
    }
    let inputs: Vec<f64> = (1..=256).map(|step| f64::from(step) * 0.7).collect();
    for (&x, got) in inputs.iter().zip(device.map::<_, [f64; 4]>("double_functions", &inputs)) {
        let expected = [x.sin(), x.sqrt(), x.exp(), x.ln()];
        assert!(got.iter().zip(expected).all(|(&got, expected)| close(got, expected, 1e-15)), "{x}: {got:?}");
    }
}

#[test]
fn every_half_survives_a_trip_through_a_single() {
    let inputs: Vec<u16> = (0..=u16::MAX).collect();
    for (&half, got) in inputs.iter().zip(device().map::<_, u16>("halves", &inputs)) {
        let is_nan = |half: u16| half & 0x7fff > 0x7c00;
        assert!(got == half ^ 0x8000 || is_nan(half) && is_nan(got), "{half:#x} gave {got:#x}");
    }
}
