//! The fused multiply-adds.

use iced_x86::Mnemonic::{self, *};

use super::lanes::{Lane, Xmm, Ymm, ZERO, build, half, half_of, negate_evens};
use super::operands::{DESTINATION, detail, write_register};
use super::shapes::{by_halves, with_environment};
use crate::cpu::{Cpu, Step};
use crate::float::{Environment, Float, Operation, compute, packed};
use crate::op::{Handler, Op};

// The `detail`: the operand order in two bits, then what to negate.
const ORDER: u8 = 3;
const NEGATE_PRODUCT: u8 = 1 << 2;
const NEGATE_ADDEND: u8 = 1 << 3;
/// The addends of the even lanes are negated once more.
const ALTERNATE: u8 = 1 << 4;

const MADD: u8 = 0;
const MSUB: u8 = NEGATE_ADDEND;
const NMADD: u8 = NEGATE_PRODUCT;
const NMSUB: u8 = NEGATE_PRODUCT | NEGATE_ADDEND;
const MADDSUB: u8 = ALTERNATE;
const MSUBADD: u8 = NEGATE_ADDEND | ALTERNATE;

const PS: Handler = fastest::<f32, false>;
const PD: Handler = fastest::<f64, false>;
const SS: Handler = fastest::<f32, true>;
const SD: Handler = fastest::<f64, true>;

const TABLE: [([Mnemonic; 3], Handler, u8); 20] = [
    ([Vfmadd132ps, Vfmadd213ps, Vfmadd231ps], PS, MADD),
    ([Vfmadd132pd, Vfmadd213pd, Vfmadd231pd], PD, MADD),
    ([Vfmadd132ss, Vfmadd213ss, Vfmadd231ss], SS, MADD),
    ([Vfmadd132sd, Vfmadd213sd, Vfmadd231sd], SD, MADD),
    ([Vfmsub132ps, Vfmsub213ps, Vfmsub231ps], PS, MSUB),
    ([Vfmsub132pd, Vfmsub213pd, Vfmsub231pd], PD, MSUB),
    ([Vfmsub132ss, Vfmsub213ss, Vfmsub231ss], SS, MSUB),
    ([Vfmsub132sd, Vfmsub213sd, Vfmsub231sd], SD, MSUB),
    ([Vfnmadd132ps, Vfnmadd213ps, Vfnmadd231ps], PS, NMADD),
    ([Vfnmadd132pd, Vfnmadd213pd, Vfnmadd231pd], PD, NMADD),
    ([Vfnmadd132ss, Vfnmadd213ss, Vfnmadd231ss], SS, NMADD),
    ([Vfnmadd132sd, Vfnmadd213sd, Vfnmadd231sd], SD, NMADD),
    ([Vfnmsub132ps, Vfnmsub213ps, Vfnmsub231ps], PS, NMSUB),
    ([Vfnmsub132pd, Vfnmsub213pd, Vfnmsub231pd], PD, NMSUB),
    ([Vfnmsub132ss, Vfnmsub213ss, Vfnmsub231ss], SS, NMSUB),
    ([Vfnmsub132sd, Vfnmsub213sd, Vfnmsub231sd], SD, NMSUB),
    ([Vfmaddsub132ps, Vfmaddsub213ps, Vfmaddsub231ps], PS, MADDSUB),
    ([Vfmaddsub132pd, Vfmaddsub213pd, Vfmaddsub231pd], PD, MADDSUB),
    ([Vfmsubadd132ps, Vfmsubadd213ps, Vfmsubadd231ps], PS, MSUBADD),
    ([Vfmsubadd132pd, Vfmsubadd213pd, Vfmsubadd231pd], PD, MSUBADD),
];

/// The handler and its `detail`.
pub(super) fn handler(mnemonic: Mnemonic) -> Option<(Handler, u8)> {
    TABLE.iter().find_map(|&(orders, handler, signs)| {
        let order = orders.iter().position(|&candidate| candidate == mnemonic)?;
        Some((handler, order as u8 | signs))
    })
}

/// The digits in the name, and what every lane computes, unless lanes alternate.
pub(crate) fn describe(mnemonic: Mnemonic) -> Option<(u8, Operation)> {
    let (_, detail) = handler(mnemonic).filter(|(_, detail)| detail & ALTERNATE == 0)?;
    Some(([132, 213, 231][usize::from(detail & ORDER)], operation(detail, false)))
}

/// Uses the host's FMA instructions if it has them. Otherwise `mul_add` is a library call for each lane,
/// with the same result.
fn fastest<F: Float + Lane, const SCALAR: bool>(cpu: &mut Cpu, op: &Op) -> Step {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn with_host_fma<F: Float + Lane, const SCALAR: bool>(cpu: &mut Cpu, op: &Op) -> Step {
            execute::<F, SCALAR>(cpu, op)
        }
        // SAFETY: the host has the one feature that the function is compiled for.
        #[allow(unsafe_code)]
        return unsafe { with_host_fma::<F, SCALAR>(cpu, op) };
    }
    portable::<F, SCALAR>(cpu, op)
}

#[inline(never)]
fn portable<F: Float + Lane, const SCALAR: bool>(cpu: &mut Cpu, op: &Op) -> Step {
    execute::<F, SCALAR>(cpu, op)
}

#[inline(always)]
fn execute<F: Float + Lane, const SCALAR: bool>(cpu: &mut Cpu, op: &Op) -> Step {
    let (destination, detail) = (op.register(DESTINATION), detail(op));
    let first = cpu.regs.ymm[destination];
    let (low, high) = with_environment(
        cpu,
        op,
        #[inline(always)]
        |second, third, env| {
            // The digits of 132, 213 and 231 name the two factors, then the addend.
            let [a, b, c]: [&Ymm; 3] = match detail & ORDER {
                0 => [&first, third, second],
                1 => [second, &first, third],
                _ => [second, third, &first],
            };
            if SCALAR {
                let mut low = half(&first, 0);
                one([F::get(a, 0), F::get(b, 0), F::get(c, 0)], detail, env).put(&mut low, 0);
                return (low, ZERO);
            }
            by_halves(
                op,
                #[inline(always)]
                |n| all::<F>([half_of(a, n), half_of(b, n), half_of(c, n)], detail, env),
            )
        },
    )?;
    write_register(cpu, op, destination, low, high);
    Ok(())
}

#[inline(always)]
fn operation(detail: u8, is_even: bool) -> Operation {
    let negate_addend = (detail & NEGATE_ADDEND != 0) != (is_even && detail & ALTERNATE != 0);
    Operation::Fused { negate_product: detail & NEGATE_PRODUCT != 0, negate_addend }
}

#[inline(always)]
fn one<F: Float>(operands: [F; 3], detail: u8, env: &mut Environment) -> F {
    match packed::scalar(operation(detail, false), operands, env) {
        Some(result) => result,
        None => compute(operation(detail, false), operands, env),
    }
}

#[inline(always)]
fn all<F: Float + Lane>([a, b, c]: [&Xmm; 3], detail: u8, env: &mut Environment) -> Xmm {
    let alternated;
    let addend = if detail & ALTERNATE == 0 {
        c
    } else {
        alternated = negate_evens::<F>(c);
        &alternated
    };
    match packed::arithmetic::<F>(operation(detail, false), [a, b, addend], env) {
        Some(results) => results,
        None => one_by_one::<F>(a, b, c, detail, env),
    }
}

/// Here the operands keep their signs, because a NaN comes through unnegated.
#[cold]
fn one_by_one<F: Float + Lane>(a: &Xmm, b: &Xmm, c: &Xmm, detail: u8, env: &mut Environment) -> Xmm {
    build(|i| compute(operation(detail, i % 2 == 0), [a, b, c].map(|vector| F::get(vector, i)), env))
}
