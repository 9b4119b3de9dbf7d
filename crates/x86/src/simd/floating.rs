//! Floating-point instructions, apart from the fused ones.

use ergscope_vm::Access;
use iced_x86::Mnemonic::{self, *};

use super::dot;
use super::lanes::{Lane, Xmm, ZERO, build, negate_evens, replace};
use super::operands::{B, DESTINATION};
use super::shapes::{convert, with_environment};
use super::shuffle::{evens, odds};
use crate::cpu::{Cpu, Step};
use crate::flags::{CF, Flags, PF, ZF};
use crate::float::Operation::{self, Add, Divide, Multiply, SquareRoot, Subtract};
use crate::float::Rounding::TowardZero;
use crate::float::{
    Environment, Float, Relation, Rounding, compute, double_to_single, from_integer, half_to_single, maximum,
    minimum, packed, reciprocal, reciprocal_square_root, relation, round_to_integral, satisfies,
    single_to_double, single_to_half, to_integer,
};
use crate::op::{Handler, Op};

/// A kernel for the first lane of a and b.
macro_rules! first {
    ($lane:ty, $op:ident, |$a:pat_param, $b:pat_param, $env:pat_param| $body:expr) => {
        handler!(scalar, $op, |a, b, $env| {
            let ($a, $b): ($lane, $lane) = (a, b);
            $body
        })
    };
    ($lane:ty, |$a:pat_param, $b:pat_param, $env:pat_param| $body:expr) => {
        first!($lane, op, |$a, $b, $env| $body)
    };
}

#[rustfmt::skip]
pub(super) fn handler(mnemonic: Mnemonic, op: &Op) -> Option<Handler> {
    Some(match mnemonic {
        Addps | Vaddps   => handler!(packed, |a, b, env| all::<f32>(Add, a, b, env)),
        Addpd | Vaddpd   => handler!(packed, |a, b, env| all::<f64>(Add, a, b, env)),
        Addss | Vaddss   => first!(f32, |a, b, env| one(Add, a, b, env)),
        Addsd | Vaddsd   => first!(f64, |a, b, env| one(Add, a, b, env)),
        Subps | Vsubps   => handler!(packed, |a, b, env| all::<f32>(Subtract, a, b, env)),
        Subpd | Vsubpd   => handler!(packed, |a, b, env| all::<f64>(Subtract, a, b, env)),
        Subss | Vsubss   => first!(f32, |a, b, env| one(Subtract, a, b, env)),
        Subsd | Vsubsd   => first!(f64, |a, b, env| one(Subtract, a, b, env)),
        Mulps | Vmulps   => handler!(packed, |a, b, env| all::<f32>(Multiply, a, b, env)),
        Mulpd | Vmulpd   => handler!(packed, |a, b, env| all::<f64>(Multiply, a, b, env)),
        Mulss | Vmulss   => first!(f32, |a, b, env| one(Multiply, a, b, env)),
        Mulsd | Vmulsd   => first!(f64, |a, b, env| one(Multiply, a, b, env)),
        Divps | Vdivps   => handler!(packed, |a, b, env| all::<f32>(Divide, a, b, env)),
        Divpd | Vdivpd   => handler!(packed, |a, b, env| all::<f64>(Divide, a, b, env)),
        Divss | Vdivss   => first!(f32, |a, b, env| one(Divide, a, b, env)),
        Divsd | Vdivsd   => first!(f64, |a, b, env| one(Divide, a, b, env)),
        Sqrtps | Vsqrtps => handler!(packed, |_, b, env| all::<f32>(SquareRoot, b, b, env)),
        Sqrtpd | Vsqrtpd => handler!(packed, |_, b, env| all::<f64>(SquareRoot, b, b, env)),
        Sqrtss | Vsqrtss => first!(f32, |_, b, env| one(SquareRoot, b, b, env)),
        Sqrtsd | Vsqrtsd => first!(f64, |_, b, env| one(SquareRoot, b, b, env)),

        Haddps | Vhaddps     => handler!(packed, |a, b, env| pairs::<f32>(Add, a, b, env)),
        Haddpd | Vhaddpd     => handler!(packed, |a, b, env| pairs::<f64>(Add, a, b, env)),
        Hsubps | Vhsubps     => handler!(packed, |a, b, env| pairs::<f32>(Subtract, a, b, env)),
        Hsubpd | Vhsubpd     => handler!(packed, |a, b, env| pairs::<f64>(Subtract, a, b, env)),
        Addsubps | Vaddsubps => handler!(packed, |a, b, env| subtract_and_add::<f32>(a, b, env)),
        Addsubpd | Vaddsubpd => handler!(packed, |a, b, env| subtract_and_add::<f64>(a, b, env)),
        Dpps | Vdpps         => dot::product::<f32>,
        Dppd | Vdppd         => dot::product::<f64>,

        Rcpps | Vrcpps     => each!(f32, |_, b| reciprocal(b)),
        Rcpss | Vrcpss     => first!(f32, |_, b, _| reciprocal(b)),
        Rsqrtps | Vrsqrtps => each!(f32, |_, b| reciprocal_square_root(b)),
        Rsqrtss | Vrsqrtss => first!(f32, |_, b, _| reciprocal_square_root(b)),
        Roundps | Vroundps => handler!(convert, op, |x, env| round_to_integral::<f32>(x, op.immediate as u8, env)),
        Roundpd | Vroundpd => handler!(convert, op, |x, env| round_to_integral::<f64>(x, op.immediate as u8, env)),
        Roundss | Vroundss => first!(f32, op, |_, b, env| round_to_integral(b, op.immediate as u8, env)),
        Roundsd | Vroundsd => first!(f64, op, |_, b, env| round_to_integral(b, op.immediate as u8, env)),

        Minps | Vminps => handler!(packed, |a, b, env| extreme::<f32, false>(a, b, env)),
        Minpd | Vminpd => handler!(packed, |a, b, env| extreme::<f64, false>(a, b, env)),
        Minss | Vminss => first!(f32, |a, b, env| minimum(a, b, env)),
        Minsd | Vminsd => first!(f64, |a, b, env| minimum(a, b, env)),
        Maxps | Vmaxps => handler!(packed, |a, b, env| extreme::<f32, true>(a, b, env)),
        Maxpd | Vmaxpd => handler!(packed, |a, b, env| extreme::<f64, true>(a, b, env)),
        Maxss | Vmaxss => first!(f32, |a, b, env| maximum(a, b, env)),
        Maxsd | Vmaxsd => first!(f64, |a, b, env| maximum(a, b, env)),
        Cmpps | Vcmpps => handler!(packed, op, |a, b, env| compare::<f32>(a, b, op.immediate as u8, env)),
        Cmppd | Vcmppd => handler!(packed, op, |a, b, env| compare::<f64>(a, b, op.immediate as u8, env)),
        Cmpss | Vcmpss => first!(f32, op, |a, b, env| -i32::from(satisfies(a, b, op.immediate as u8, env))),
        Cmpsd | Vcmpsd => first!(f64, op, |a, b, env| -i64::from(satisfies(a, b, op.immediate as u8, env))),
        Comiss | Vcomiss   => compare_into_flags::<f32, true>,
        Comisd | Vcomisd   => compare_into_flags::<f64, true>,
        Ucomiss | Vucomiss => compare_into_flags::<f32, false>,
        Ucomisd | Vucomisd => compare_into_flags::<f64, false>,

        Cvtps2pd | Vcvtps2pd => handler!(convert, |x, env| single_to_double(x, env)),
        Cvtpd2ps | Vcvtpd2ps => handler!(convert, |x, env| double_to_single(x, env)),
        Cvtss2sd | Vcvtss2sd => first!(f32, |_, b, env| single_to_double(b, env)),
        Cvtsd2ss | Vcvtsd2ss => first!(f64, |_, b, env| double_to_single(b, env)),
        Vcvtph2ps            => handler!(convert, |x, env| half_to_single(x, env)),
        Vcvtps2ph            => to_halves,

        Cvtdq2ps | Vcvtdq2ps            => handler!(convert, |x, env| from_doubleword::<f32>(x, env)),
        Cvtdq2pd | Vcvtdq2pd | Cvtpi2pd => handler!(convert, |x, env| from_doubleword::<f64>(x, env)),
        Cvtpi2ps => handler!(packed, |a, b, env| replace(*a, 2, |i| from_doubleword::<f32>(i32::get(b, i), env))),
        Cvtsi2ss | Vcvtsi2ss if op.size(B) == 4 => first!(i32, |_, b, env| from_doubleword::<f32>(b, env)),
        Cvtsi2sd | Vcvtsi2sd if op.size(B) == 4 => first!(i32, |_, b, env| from_doubleword::<f64>(b, env)),
        Cvtsi2ss | Vcvtsi2ss => first!(i64, |_, b, env| from_integer::<f32>(b, env)),
        Cvtsi2sd | Vcvtsi2sd => first!(i64, |_, b, env| from_integer::<f64>(b, env)),

        Cvtps2dq | Vcvtps2dq               => handler!(convert, |x, env| to_doubleword::<f32>(x, env.rounding(), env)),
        Cvttps2dq | Vcvttps2dq             => handler!(convert, |x, env| to_doubleword::<f32>(x, TowardZero, env)),
        Cvtpd2dq | Vcvtpd2dq | Cvtpd2pi    => handler!(convert, |x, env| to_doubleword::<f64>(x, env.rounding(), env)),
        Cvttpd2dq | Vcvttpd2dq | Cvttpd2pi => handler!(convert, |x, env| to_doubleword::<f64>(x, TowardZero, env)),
        Cvtps2pi  => handler!(packed, |_, b, env| two_doublewords(b, env.rounding(), env)),
        Cvttps2pi => handler!(packed, |_, b, env| two_doublewords(b, TowardZero, env)),
        Cvtss2si | Vcvtss2si   => to_gpr::<f32, false>,
        Cvttss2si | Vcvttss2si => to_gpr::<f32, true>,
        Cvtsd2si | Vcvtsd2si   => to_gpr::<f64, false>,
        Cvttsd2si | Vcvttsd2si => to_gpr::<f64, true>,
        _ => return None,
    })
}

#[inline(always)]
fn one<F: Float>(operation: Operation, a: F, b: F, env: &mut Environment) -> F {
    match packed::scalar(operation, [a, b, b], env) {
        Some(result) => result,
        None => compute(operation, [a, b, b], env),
    }
}

#[inline(always)]
fn all<F: Float + Lane>(operation: Operation, a: &Xmm, b: &Xmm, env: &mut Environment) -> Xmm {
    match packed::arithmetic::<F>(operation, [a, b, b], env) {
        Some(results) => results,
        None => one_by_one::<F>([operation; 2], a, b, env),
    }
}

/// Applies one operation to the even lanes and another to the odd ones.
#[cold]
fn one_by_one<F: Float + Lane>(operations: [Operation; 2], a: &Xmm, b: &Xmm, env: &mut Environment) -> Xmm {
    build(|i| compute(operations[i % 2], [F::get(a, i), F::get(b, i), F::ZERO], env))
}

#[inline(always)]
fn pairs<F: Float + Lane>(operation: Operation, a: &Xmm, b: &Xmm, env: &mut Environment) -> Xmm {
    all::<F>(operation, &evens::<F>(*a, *b), &odds::<F>(*a, *b), env)
}

fn subtract_and_add<F: Float + Lane>(a: &Xmm, b: &Xmm, env: &mut Environment) -> Xmm {
    packed::arithmetic::<F>(Add, [a, &negate_evens::<F>(b), b], env)
        .unwrap_or_else(|| one_by_one::<F>([Subtract, Add], a, b, env))
}

#[inline(always)]
fn extreme<F: Float + Lane, const LARGER: bool>(a: &Xmm, b: &Xmm, env: &mut Environment) -> Xmm {
    let lane = if LARGER { maximum } else { minimum };
    packed::extreme::<F>(a, b, LARGER).unwrap_or_else(|| unusual::<F>(a, b, &mut |a, b| lane(a, b, env)))
}

#[inline(always)]
fn compare<F: Float + Lane>(a: &Xmm, b: &Xmm, predicate: u8, env: &mut Environment) -> Xmm {
    packed::comparison::<F>(a, b, predicate).unwrap_or_else(|| {
        unusual::<F>(a, b, &mut |a, b| {
            F::with_bits(if satisfies(a, b, predicate, env) { u64::MAX } else { 0 })
        })
    })
}

#[cold]
fn unusual<F: Lane>(a: &Xmm, b: &Xmm, lane: &mut dyn FnMut(F, F) -> F) -> Xmm {
    build(|i| lane(F::get(a, i), F::get(b, i)))
}

fn compare_into_flags<F: Float + Lane, const SIGNALLING: bool>(cpu: &mut Cpu, op: &Op) -> Step {
    let found = with_environment(cpu, op, |a, b, env| relation(F::get(a, 0), F::get(b, 0), SIGNALLING, env))?;
    cpu.regs.flags = Flags::from_bits(match found {
        Relation::Greater => 0,
        Relation::Less => CF,
        Relation::Equal => ZF,
        Relation::Unordered => ZF | PF | CF,
    });
    Ok(())
}

#[inline(always)]
fn from_doubleword<F: Float>(x: i32, env: &mut Environment) -> F {
    from_integer(x.into(), env)
}

#[inline(always)]
fn to_doubleword<F: Float>(x: F, rounding: Rounding, env: &mut Environment) -> i32 {
    to_integer(x, i32::BITS, rounding, env) as i32
}

/// The one float instruction that stores. A page fault must leave MXCSR as it was.
fn to_halves(cpu: &mut Cpu, op: &Op) -> Step {
    if op.is_memory(DESTINATION) {
        let (address, size) = (cpu.address(op), op.size(DESTINATION).into());
        cpu.space.probe(address, size, Access::Write).map_err(|fault| cpu.refuse(fault))?;
    }
    convert(cpu, op, |x, env| single_to_half(x, op.immediate as u8, env))
}

fn two_doublewords(singles: &Xmm, rounding: Rounding, env: &mut Environment) -> Xmm {
    replace(ZERO, 2, |i| to_doubleword(f32::get(singles, i), rounding, env))
}

fn to_gpr<F: Float + Lane, const TRUNCATE: bool>(cpu: &mut Cpu, op: &Op) -> Step {
    let size = op.size(DESTINATION);
    let value = with_environment(cpu, op, |_, b, env| {
        to_integer(F::get(b, 0), 8 * u32::from(size), if TRUNCATE { TowardZero } else { env.rounding() }, env)
    })?;
    cpu.regs.set_gpr(op.register(DESTINATION), size, value as u64);
    Ok(())
}
