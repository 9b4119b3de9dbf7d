//! The commonest vector arithmetic. Floats that are not ordinary are left to the instruction's op.

use iced_x86::{EncodingKind, MemorySize, Mnemonic, OpKind};

use super::select::{Candidate, Source};
use super::vectors::number;
use super::{Handler, Node, Runner, current, next, or_fall_back};
use crate::flags::{CF, Flags, ZF};
use crate::float::{Environment, Float, Operation, is_plain, packed};
use crate::op::Kind;
use crate::registers::{Registers, Slot};
use crate::simd::lanes::{Lane, Xmm, Ymm, ZERO, build, half, half_of, signs};
use crate::simd::{self, A, B, DESTINATION};

// A node has its destination in `register`, a in `first`, and b in `base` or memory. Its `immediate` holds:
/// The address bits that must be clear.
const MISALIGNMENT: i32 = 15;
const VEX: i32 = 1 << 4;
const NEGATE_PRODUCT: i32 = 1 << 5;
const NEGATE_ADDEND: i32 = 1 << 6;
const B_IS_ADDEND: i32 = 1 << 7;
/// Above these, a shift's count or a fused multiply-add's third register.
const EXTRA_SHIFT: u32 = 8;

#[inline(always)]
fn has(node: &Node, flag: i32) -> bool {
    node.immediate & flag != 0
}

#[inline(always)]
fn extra(node: &Node) -> usize {
    node.immediate as usize >> EXTRA_SHIFT
}

/// The first `SIZE` bytes of b, then zeros, and its address if it is in memory.
#[inline(always)]
fn read_b<const MEMORY: bool, const SIZE: usize>(runner: &Runner, node: &Node) -> Option<(Ymm, u64)> {
    if !MEMORY {
        return Some((runner.cpu.regs.ymm[number(node.base)], 0));
    }
    let address = runner.address::<true>(node);
    if SIZE == 16 && address & (node.immediate & MISALIGNMENT) as u64 != 0 {
        return None;
    }
    let mut b = [0; 32];
    b[..SIZE].copy_from_slice(&runner.cpu.space.try_load::<SIZE>(address)?);
    Some((b, address))
}

/// Reads `SIZE` bytes of b and calls `execute`, which changes nothing unless it succeeds.
#[inline(always)]
fn with_b<const MEMORY: bool, const SIZE: usize>(
    runner: &mut Runner,
    nodes: &[Node],
    execute: impl Fn(&mut Registers, &Node, &Ymm) -> Option<()>,
) {
    let node = current!(nodes);
    let (b, address) = or_fall_back!(read_b::<MEMORY, SIZE>(runner, node), runner, nodes);
    or_fall_back!(execute(runner.cpu.regs, node, &b), runner, nodes);
    if MEMORY {
        runner.record(node, address, SIZE as u8, false);
    }
    next(runner, nodes);
}

/// Computes each half of the destination from the registers and the half's number.
#[inline(always)]
fn write_halves<const SIZE: usize>(
    regs: &mut Registers,
    node: &Node,
    kernel: impl Fn(&Registers, usize) -> Option<Xmm>,
) -> Option<()> {
    let low = kernel(regs, 0)?;
    let high = if SIZE == 32 { kernel(regs, 1)? } else { ZERO };
    let destination = &mut regs.ymm[number(node.register)];
    destination[..16].copy_from_slice(&low);
    if SIZE == 32 || has(node, VEX) {
        destination[16..].copy_from_slice(&high);
    }
    Some(())
}

/// A packed instruction whose kernel takes a half of a and b.
#[inline(always)]
fn each_half<const MEMORY: bool, const SIZE: usize>(
    runner: &mut Runner,
    nodes: &[Node],
    kernel: impl Fn(&Xmm, &Xmm, &Node, &Environment) -> Option<Xmm>,
) {
    with_b::<MEMORY, SIZE>(
        runner,
        nodes,
        #[inline(always)]
        |regs, node, b| {
            write_halves::<SIZE>(
                regs,
                node,
                #[inline(always)]
                |regs, n| {
                    kernel(
                        half_of(&regs.ymm[number(node.first)], n),
                        half_of(b, n),
                        node,
                        &Environment::new(regs.mxcsr),
                    )
                },
            )
        },
    );
}

/// Writes a scalar result. A VEX form takes the other lanes from a, one by one: a wide load
/// would wait for the narrow store that wrote the first lane.
#[inline(always)]
fn write_first<F: Lane>(regs: &mut Registers, node: &Node, result: F) {
    let destination = number(node.register);
    result.put(&mut regs.ymm[destination], 0);
    if has(node, VEX) {
        for lane in 1..F::COUNT {
            F::get(&regs.ymm[number(node.first)], lane).put(&mut regs.ymm[destination], lane);
        }
        regs.ymm[destination][16..].fill(0);
    }
}

#[inline(always)]
fn scalar<F: Float + Lane>(regs: &mut Registers, node: &Node, b: &Ymm, operation: Operation) -> Option<()> {
    let (a, b) = (F::get(&regs.ymm[number(node.first)], 0), F::get(b, 0));
    let result = packed::scalar(operation, [a, b, b], &Environment::new(regs.mxcsr))?;
    write_first(regs, node, result);
    Some(())
}

#[inline(always)]
fn compare<F: Float + Lane>(regs: &mut Registers, node: &Node, b: &Ymm) -> Option<()> {
    let (a, b) = (F::get(&regs.ymm[number(node.first)], 0), F::get(b, 0));
    let flags = (u64::from(a < b) * CF) | (u64::from(a == b) * ZF);
    (is_plain(a) && is_plain(b)).then(|| regs.flags = Flags::from_bits(flags))
}

#[inline(always)]
fn broadcast<T: Lane>(regs: &mut Registers, node: &Node, b: &Ymm) -> Option<()> {
    write_halves::<32>(regs, node, |_, _| Some(build(|_| T::get(b, 0))))
}

fn move_mask<const SIZE: usize>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let b = &runner.cpu.regs.ymm[number(node.base)];
    let high = if SIZE == 32 { signs::<u8>(half(b, 1)) } else { 0 };
    runner.set::<8>(node.register, (signs::<u8>(half(b, 0)) | high << 16).into());
    next(runner, nodes);
}

/// A fused multiply-add on `SIZE` bytes. Only NaNs would tell the two factors apart.
#[inline(always)]
fn fused<F: Float + Lane, const MEMORY: bool, const SIZE: usize>(runner: &mut Runner, nodes: &[Node]) {
    with_b::<MEMORY, SIZE>(
        runner,
        nodes,
        #[inline(always)]
        |regs, node, b| {
            let operation = Operation::Fused {
                negate_product: has(node, NEGATE_PRODUCT),
                negate_addend: has(node, NEGATE_ADDEND),
            };
            let (a, c, env) = (number(node.first), extra(node) % 16, Environment::new(regs.mxcsr));
            if SIZE == F::BYTES {
                let (a, b, c) = (F::get(&regs.ymm[a], 0), F::get(b, 0), F::get(&regs.ymm[c], 0));
                let result = packed::scalar(
                    operation,
                    if has(node, B_IS_ADDEND) { [a, c, b] } else { [a, b, c] },
                    &env,
                )?;
                result.put(&mut regs.ymm[number(node.register)], 0);
                regs.ymm[number(node.register)][16..].fill(0);
                return Some(());
            }
            write_halves::<SIZE>(
                regs,
                node,
                #[inline(always)]
                |regs, n| {
                    let operands = [half_of(&regs.ymm[a], n), half_of(b, n), half_of(&regs.ymm[c], n)];
                    packed::fused::<F>(operation, operands, has(node, B_IS_ADDEND), &env)
                },
            )
        },
    );
}

/// The handler, compiled for the host's FMA instructions if it has them.
fn fused_handler<F: Float + Lane, const MEMORY: bool, const SIZE: usize>() -> Option<Handler> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("fma") {
        #[target_feature(enable = "fma")]
        fn with_host_fma<F: Float + Lane, const MEMORY: bool, const SIZE: usize>(
            runner: &mut Runner,
            nodes: &[Node],
        ) {
            fused::<F, MEMORY, SIZE>(runner, nodes);
        }
        // SAFETY: the host has the one feature that the function is compiled for.
        #[allow(unsafe_code)]
        return Some(|runner, nodes| unsafe { with_host_fma::<F, MEMORY, SIZE>(runner, nodes) });
    }
    None
}

pub(super) fn select(candidate: &Candidate) -> Option<Node> {
    let op = candidate.op;
    let vector = |operand| Slot::of_number(op.register(operand));
    let source = match (op.operands[DESTINATION].kind, op.operands[B].kind) {
        (Kind::Vector | Kind::Gpr, Kind::Vector) => Source::Register(vector(B)),
        (Kind::Vector, Kind::Memory) => Source::Memory,
        _ => return None,
    };
    let is_vex = candidate.instruction.encoding() == EncodingKind::VEX;
    let immediate = (op.immediate as i32) << EXTRA_SHIFT | if is_vex { VEX } else { MISALIGNMENT };
    let node =
        Node { register: vector(DESTINATION), first: vector(A), immediate, ..candidate.reading(source)? };
    if source == Source::Memory {
        complete::<true>(candidate, node)
    } else {
        complete::<false>(candidate, node)
    }
}

#[rustfmt::skip]
fn complete<const MEMORY: bool>(candidate: &Candidate, node: Node) -> Option<Node> {
    use Mnemonic::*;
    let is_wide = candidate.op.size(DESTINATION) == 32;
    let has_count = candidate.instruction.op_kinds().any(|kind| kind == OpKind::Immediate8);
    macro_rules! halves {
        (|$($argument:pat_param),*| $body:expr) => {
            if is_wide { halves!(32, |$($argument),*| $body) } else { halves!(16, |$($argument),*| $body) }
        };
        ($size:literal, |$($argument:pat_param),*| $body:expr) => {
            |runner, nodes| each_half::<MEMORY, $size>(runner, nodes, #[inline(always)] |$($argument),*| $body)
        };
    }
    macro_rules! each {
        ($lane:ty, |$a:pat_param, $b:pat_param| $body:expr) => {
            halves!(|a, b, _, _| Some(build::<$lane, 16>(|i| {
                let ($a, $b) = (<$lane>::get(a, i), <$lane>::get(b, i));
                $body
            })))
        };
    }
    macro_rules! floats {
        ($lane:ty, $operation:ident) => {
            halves!(|a, b, _, env| packed::arithmetic::<$lane>(Operation::$operation, [a, b, b], env))
        };
    }
    macro_rules! shift {
        ($method:ident) => {
            halves!(|_, b, node, _| Some(build(|i| u32::get(b, i).$method(extra(node) as u32))))
        };
    }
    macro_rules! one {
        ($function:ident::<$lane:ty> $(, $operation:ident)?) => {
            |runner, nodes| with_b::<MEMORY, { size_of::<$lane>() }>(runner, nodes, #[inline(always)] |regs, node, b| {
                $function::<$lane>(regs, node, b $(, Operation::$operation)?)
            })
        };
    }
    let run: Handler = match candidate.instruction.mnemonic() {
        Pand | Vpand | Andps | Vandps | Andpd | Vandpd => each!(u32, |a, b| a & b),
        Por | Vpor | Orps | Vorps | Orpd | Vorpd       => each!(u32, |a, b| a | b),
        Pxor | Vpxor | Xorps | Vxorps | Xorpd | Vxorpd => each!(u32, |a, b| a ^ b),
        Paddd | Vpaddd     => each!(u32, |a, b| a.wrapping_add(b)),
        Paddq | Vpaddq     => each!(u64, |a, b| a.wrapping_add(b)),
        Pminub | Vpminub   => each!(u8, |a, b| a.min(b)),
        Pcmpeqb | Vpcmpeqb => each!(i8, |a, b| -i8::from(a == b)),
        Pslld | Vpslld if !MEMORY && has_count => shift!(unbounded_shl),
        Psrld | Vpsrld if !MEMORY && has_count => shift!(unbounded_shr),
        Pmovmskb | Vpmovmskb => if candidate.op.size(B) == 32 { move_mask::<32> } else { move_mask::<16> },
        Vbroadcastss | Vpbroadcastd if is_wide => one!(broadcast::<u32>),
        Vbroadcastsd | Vpbroadcastq if is_wide => one!(broadcast::<u64>),

        Addps | Vaddps => floats!(f32, Add),
        Addpd | Vaddpd => floats!(f64, Add),
        Subps | Vsubps => floats!(f32, Subtract),
        Subpd | Vsubpd => floats!(f64, Subtract),
        Mulps | Vmulps => floats!(f32, Multiply),
        Mulpd | Vmulpd => floats!(f64, Multiply),
        Addss | Vaddss => one!(scalar::<f32>, Add),
        Addsd | Vaddsd => one!(scalar::<f64>, Add),
        Subss | Vsubss => one!(scalar::<f32>, Subtract),
        Subsd | Vsubsd => one!(scalar::<f64>, Subtract),
        Mulss | Vmulss => one!(scalar::<f32>, Multiply),
        Mulsd | Vmulsd => one!(scalar::<f64>, Multiply),
        Divss | Vdivss => one!(scalar::<f32>, Divide),
        Divsd | Vdivsd => one!(scalar::<f64>, Divide),
        Comiss | Vcomiss | Ucomiss | Vucomiss => one!(compare::<f32>),
        Comisd | Vcomisd | Ucomisd | Vucomisd => one!(compare::<f64>),
        _ => return complete_fused::<MEMORY>(candidate, node),
    };
    Some(Node { run, ..node })
}

fn complete_fused<const MEMORY: bool>(candidate: &Candidate, node: Node) -> Option<Node> {
    let (order, operation) = simd::describe_fused(candidate.instruction.mnemonic())?;
    let Operation::Fused { negate_product, negate_addend } = operation else { return None };
    let run = match candidate.instruction.memory_size() {
        MemorySize::Float32 => fused_handler::<f32, MEMORY, 4>(),
        MemorySize::Float64 => fused_handler::<f64, MEMORY, 8>(),
        MemorySize::Packed128_Float32 => fused_handler::<f32, MEMORY, 16>(),
        MemorySize::Packed128_Float64 => fused_handler::<f64, MEMORY, 16>(),
        MemorySize::Packed256_Float32 => fused_handler::<f32, MEMORY, 32>(),
        _ => fused_handler::<f64, MEMORY, 32>(),
    }?;
    let (first, third) = if order == 132 { (node.register, node.first) } else { (node.first, node.register) };
    let flag = |set: bool, flag| if set { flag } else { 0 };
    let flags = flag(negate_product, NEGATE_PRODUCT)
        | flag(negate_addend, NEGATE_ADDEND)
        | flag(order == 213, B_IS_ADDEND);
    Some(Node { run, first, immediate: (third as i32) << EXTRA_SHIFT | VEX | flags, ..node })
}
