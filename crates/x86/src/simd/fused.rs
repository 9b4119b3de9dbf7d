//! The fused multiply-adds.

use iced_x86::Mnemonic::{self, *};

use super::lanes::{Lane, Xmm, ZERO, half, replace, split};
use super::operands::{DESTINATION, detail, write_register};
use super::shapes::{by_halves, with_environment};
use crate::cpu::{Cpu, Step};
use crate::float::{Environment, Float, Operation, attempt, compute, negate_if};
use crate::op::{Handler, Op};

// The `detail`: the operand order in two bits, then what to negate.
const ORDER: u8 = 3;
const NEGATE_PRODUCT: u8 = 1 << 2;
const NEGATE_EVEN_ADDENDS: u8 = 1 << 3;
const NEGATE_ODD_ADDENDS: u8 = 1 << 4;

const MADD: u8 = 0;
const MSUB: u8 = NEGATE_EVEN_ADDENDS | NEGATE_ODD_ADDENDS;
const NMADD: u8 = NEGATE_PRODUCT;
const NMSUB: u8 = NEGATE_PRODUCT | MSUB;
const MADDSUB: u8 = NEGATE_EVEN_ADDENDS;
const MSUBADD: u8 = NEGATE_ODD_ADDENDS;

const PS: Handler = fastest::<f32, 4>;
const PD: Handler = fastest::<f64, 2>;
const SS: Handler = fastest::<f32, 1>;
const SD: Handler = fastest::<f64, 1>;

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

/// Uses the host's FMA instructions if it has them. Otherwise `mul_add` is a library call for each lane,
/// with the same result.
fn fastest<F: Float + Lane, const N: usize>(cpu: &mut Cpu, op: &Op) -> Step {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn with_host_fma<F: Float + Lane, const N: usize>(cpu: &mut Cpu, op: &Op) -> Step {
            execute::<F, N>(cpu, op)
        }
        // SAFETY: the host has the one feature that the function is compiled for.
        #[allow(unsafe_code)]
        return unsafe { with_host_fma::<F, N>(cpu, op) };
    }
    portable::<F, N>(cpu, op)
}

#[inline(never)]
fn portable<F: Float + Lane, const N: usize>(cpu: &mut Cpu, op: &Op) -> Step {
    execute::<F, N>(cpu, op)
}

/// Computes `N` lanes of each half. A scalar form keeps the destination's other lanes.
#[inline(always)]
fn execute<F: Float + Lane, const N: usize>(cpu: &mut Cpu, op: &Op) -> Step {
    let first = &cpu.regs.ymm[op.register(DESTINATION)];
    let first = [half(first, 0), half(first, 1)];
    let (low, high) = with_environment(
        cpu,
        op,
        #[inline(always)]
        |second, third, env| match N {
            1 => (multiply_add::<F, N>([first[0], half(second, 0), half(third, 0)], detail(op), env), ZERO),
            _ => by_halves(
                op,
                #[inline(always)]
                |n| multiply_add::<F, N>([first[n], half(second, n), half(third, n)], detail(op), env),
            ),
        },
    )?;
    write_register(cpu, op, op.register(DESTINATION), low, high);
    Ok(())
}

#[inline(always)]
fn multiply_add<F: Float + Lane, const N: usize>(
    registers: [Xmm; 3],
    detail: u8,
    env: &mut Environment,
) -> Xmm {
    // The digits of 132, 213 and 231 name the two factors, then the addend.
    let [first, second, third] = registers;
    let (a, b, c) = match detail & ORDER {
        0 => (first, third, second),
        1 => (second, first, third),
        _ => (second, third, first),
    };
    let negated = |vector, even: u8, odd: u8| {
        let mut lanes = split::<F, N>(vector);
        for (i, lane) in lanes.iter_mut().enumerate() {
            *lane = negate_if(detail & [even, odd][i % 2] != 0, *lane);
        }
        lanes
    };
    let signed = [
        negated(a, NEGATE_PRODUCT, NEGATE_PRODUCT),
        split(b),
        negated(c, NEGATE_EVEN_ADDENDS, NEGATE_ODD_ADDENDS),
    ];
    match attempt(Operation::Fused { negate_product: false, negate_addend: false }, signed, env) {
        Some(results) => replace(
            first,
            N,
            #[inline(always)]
            |i| results[i],
        ),
        None => one_by_one::<F>(first, N, [a, b, c], detail, env),
    }
}

/// Here the operands keep their signs, because a NaN comes through unnegated.
#[inline(never)]
fn one_by_one<F: Float + Lane>(
    kept: Xmm,
    count: usize,
    operands: [Xmm; 3],
    detail: u8,
    env: &mut Environment,
) -> Xmm {
    replace(kept, count, |i| {
        let operation = Operation::Fused {
            negate_product: detail & NEGATE_PRODUCT != 0,
            negate_addend: detail & [NEGATE_EVEN_ADDENDS, NEGATE_ODD_ADDENDS][i % 2] != 0,
        };
        compute(operation, operands.map(|vector| F::get(&vector, i)), env)
    })
}
