//! Runs every supported encoding on the host processor and in the emulator, in both word sizes, and compares the results.
//!
//! `cargo test -p ergscope-x86 --test host` runs it all. These variables steer it:
//!
//! | Variable | Meaning |
//! |---|---|
//! | `HOST_ONLY=adc,vpsh*` | only these mnemonics; a `*` at the end matches any rest |
//! | `HOST_TRIALS=5000` | cases for each encoding |
//! | `HOST_SEED=7` | other cases |
//! | `HOST_STRICT=1` | also compare undefined flags, and the last bit of x87's transcendentals |
#![cfg(all(target_arch = "x86_64", target_os = "linux"))]

mod case;
mod compare;
mod emulator;
mod encodings;
mod features;
mod machine;
mod native;
mod tolerance;
mod values;

use std::env;

use ergscope_engine::Random;
use ergscope_x86::{Bitness, is_implemented};
use iced_x86::{Code, CpuidFeature, EncodingKind};

use case::Case;
use emulator::Emulator;
use features::Host;
use native::Native;

const DEFAULT_TRIALS: u64 = 150;
/// Further failing encodings get one line each.
const DETAILED_FAILURES: usize = 12;

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Integer,
    Vector,
    X87,
}

fn family(code: Code) -> Family {
    use CpuidFeature::*;
    match code.cpuid_features()[0] {
        FPU | FPU287 | FPU387 | FXSR | XSAVE | XSAVEC | XSAVEOPT => Family::X87,
        BMI1 | BMI2 => Family::Integer,
        MMX | SSE | SSE2 | SSE3 | SSSE3 | SSE4_1 | SSE4_2 | AES | PCLMULQDQ | SHA => Family::Vector,
        _ if code.encoding() == EncodingKind::VEX => Family::Vector,
        _ => Family::Integer,
    }
}

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

fn is_selected(code: Code) -> bool {
    let Ok(patterns) = env::var("HOST_ONLY") else { return true };
    let name = format!("{:?}", code.mnemonic()).to_lowercase();
    patterns.to_lowercase().split(',').any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern,
    })
}

/// A line that counts an encoding's failures, and an account of the first.
fn try_encoding(
    (code, bitness): (Code, Bitness),
    host: &Host,
    native: &mut Native,
    emulator: &mut Emulator,
) -> Option<(String, String)> {
    let (trials, strict) = (setting("HOST_TRIALS", DEFAULT_TRIALS), setting("HOST_STRICT", 0) != 0);
    let mut random = Random::new(setting("HOST_SEED", 0) << 32 | code as u64);
    let (mut failures, mut completed, mut first) = (0, 0, None);
    for trial in 0..trials {
        let case = Case::generate(code, bitness, &mut random);
        let expected = native.run(&case);
        let mut actual = emulator.run(&case, trial % 2 == 1);
        completed += u64::from(expected.ending == machine::Ending::Breakpoint);
        tolerance::forgive(&case, &expected, &mut actual, host.vendor, strict);
        if actual != expected {
            failures += 1;
            first.get_or_insert_with(|| {
                (compare::inputs(&case), compare::differences(&case, &expected, &actual))
            });
        }
    }
    assert!(trials < 100 || completed > 0 || encodings::always_faults(code), "no case of {code:?} completes");
    let (inputs, differences) = first?;
    Some((
        format!("{code:?}, {failures} of {trials}: {}", differences[0]),
        differences[1..].join("\n    ") + &inputs,
    ))
}

fn compare_with_host(wanted: Family, bitness: Bitness) {
    let host = Host::detect();
    if !host.has("avx") {
        return eprintln!("skipped: the comparison needs a host with AVX");
    }
    if bitness == Bitness::Bits32 && !native::runs_32_bit_code() {
        return eprintln!("skipped: the host's kernel has no 32-bit code segment");
    }
    let codes = features::advertised_encodings(bitness).into_iter().filter(|&code| family(code) == wanted);
    let codes = codes.filter(|&code| is_selected(code) && tolerance::is_comparable(code));
    let (codes, lacking): (Vec<Code>, Vec<Code>) = codes.partition(|&code| host.runs(code));
    if !lacking.is_empty() {
        eprintln!("skipped, as the host lacks them: {lacking:?}");
    }
    let (mut native, mut emulator) = (Native::new(), Emulator::new(host.vendor, bitness));
    let failures: Vec<_> = codes
        .iter()
        .filter_map(|&code| try_encoding((code, bitness), &host, &mut native, &mut emulator))
        .collect();
    for (index, (line, detail)) in failures.iter().enumerate() {
        println!("{line}");
        if index < DETAILED_FAILURES {
            println!("    {detail}");
        }
    }
    println!("compared {} encodings", codes.len());
    assert!(failures.is_empty(), "{} encodings differ from the host", failures.len());
}

#[test]
fn integer_instructions_match_the_host() {
    compare_with_host(Family::Integer, Bitness::Bits64);
    compare_with_host(Family::Integer, Bitness::Bits32);
}

#[test]
fn vector_instructions_match_the_host() {
    compare_with_host(Family::Vector, Bitness::Bits64);
    compare_with_host(Family::Vector, Bitness::Bits32);
}

#[test]
fn x87_instructions_match_the_host() {
    compare_with_host(Family::X87, Bitness::Bits64);
    compare_with_host(Family::X87, Bitness::Bits32);
}

#[test]
fn every_advertised_encoding_is_implemented() {
    let mut random = Random::new(1);
    for bitness in [Bitness::Bits64, Bitness::Bits32] {
        let mut codes = features::advertised_encodings(bitness);
        assert!(codes.len() > 1800, "only {} encodings were found", codes.len());
        codes.retain(|&code| {
            is_selected(code)
                && !(0..16).all(|_| is_implemented(&encodings::draw(code, bitness, &mut random).1))
        });
        assert!(codes.is_empty(), "not implemented in {bitness:?}: {codes:?}");
    }
}
