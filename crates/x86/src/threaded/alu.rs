//! Arithmetic, logic and shifts, alone or fused with the branch that follows.

use std::mem::replace;

use iced_x86::Mnemonic;

use super::branches::branch;
use super::condition::*;
use super::operations::*;
use super::select::{Candidate, Source};
use super::{Handler, Node, Runner, current, instance, next, or_fall_back};
use crate::registers::Slot;

/// `register = first OP sum`.
const REGISTERS: u8 = 0;
/// `register = first OP memory`.
const FROM_MEMORY: u8 = 1;
/// `memory = memory OP stored`.
const TO_MEMORY: u8 = 2;

#[inline(always)]
fn compute<O: Operation, const FORM: u8, const SIZE: u8>(runner: &mut Runner, node: &Node) -> Option<()> {
    let (first, second) = if FORM == TO_MEMORY {
        let address = runner.address::<true>(node);
        let (first, second) = (runner.read::<SIZE>(address)?, runner.stored(node));
        if O::WRITES {
            // The flags wait until the store has hit.
            runner.write::<SIZE>(address, O::apply(first, second, SIZE, &mut { runner.cpu.regs.flags }))?;
        }
        runner.record(node, address, SIZE, false);
        if O::WRITES {
            runner.record(node, address, SIZE, true);
        }
        (first, second)
    } else {
        let second = source::<FORM, SIZE>(runner, node)?;
        (runner.get(node.first), second)
    };
    let result = O::apply(first, second, SIZE, &mut runner.cpu.regs.flags);
    if O::WRITES && FORM != TO_MEMORY {
        runner.set::<SIZE>(node.register, result);
    }
    Some(())
}

#[inline(always)]
fn source<const FORM: u8, const SIZE: u8>(runner: &mut Runner, node: &Node) -> Option<u64> {
    match FORM {
        REGISTERS => Some(runner.sum(node)),
        _ => runner.load::<SIZE>(node, runner.address::<true>(node)),
    }
}

fn with_flags<O: Operation, const FORM: u8, const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    or_fall_back!(compute::<O, FORM, SIZE>(runner, node), runner, nodes);
    next(runner, nodes);
}

fn without_flags<O: Operation, const SIZE: u8>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let result = O::apply(runner.get(node.first), runner.sum(node), SIZE, &mut { runner.cpu.regs.flags });
    if O::WRITES {
        runner.set::<SIZE>(node.register, result);
    }
    next(runner, nodes);
}

/// Skips the node of the branch, which is there for the op to continue with.
fn with_branch<O: Operation, const FORM: u8, const SIZE: u8, const CONDITION: u8>(
    runner: &mut Runner,
    nodes: &[Node],
) {
    let [node, if_true, if_false, ..] = nodes else { return };
    or_fall_back!(compute::<O, FORM, SIZE>(runner, node), runner, nodes);
    branch(runner, holds::<CONDITION>(&runner.cpu.regs.flags), if_true, if_false);
}

/// `register:first = source * rax` for `mul`, which writes flags, and `source * rdx` for `mulx`.
fn multiply_wide<const FORM: u8, const IS_MUL: bool>(runner: &mut Runner, nodes: &[Node]) {
    let node = current!(nodes);
    let factor = or_fall_back!(source::<FORM, 8>(runner, node), runner, nodes);
    let (low, high) = factor.carrying_mul(runner.get(if IS_MUL { Slot::Rax } else { Slot::Rdx }), 0);
    if IS_MUL {
        (runner.cpu.regs.flags.carry, runner.cpu.regs.flags.overflow) = (high != 0, high != 0);
    }
    runner.set::<8>(node.first, low);
    runner.set::<8>(node.register, high);
    next(runner, nodes);
}

/// What picks among the handlers of one operation.
#[derive(Clone, Copy)]
struct Shape {
    form: u8,
    size: u8,
    needs_flags: bool,
    /// The condition of a branch that comes next.
    branch: Option<u8>,
}

/// Handlers for 32 and 64 bits in registers. Each function below adds to it, for commoner operations.
fn in_registers<O: Operation>(shape: Shape) -> Option<Handler> {
    Some(match shape {
        Shape { form: REGISTERS, needs_flags: false, size, .. } => {
            instance!(size => SIZE in [4, 8], without_flags::<O, SIZE>)
        }
        Shape { form: REGISTERS, size, .. } => {
            instance!(size => SIZE in [4, 8], with_flags::<O, REGISTERS, SIZE>)
        }
        _ => return None,
    })
}

fn with_loads<O: Operation>(shape: Shape) -> Option<Handler> {
    match shape.form {
        FROM_MEMORY => Some(instance!(shape.size => SIZE in [4, 8], with_flags::<O, FROM_MEMORY, SIZE>)),
        _ => in_registers::<O>(shape),
    }
}

fn in_any_form<O: Operation>(shape: Shape) -> Option<Handler> {
    Some(match shape {
        Shape { form: TO_MEMORY, size, .. } => {
            instance!(size => SIZE in [1, 2, 4, 8], with_flags::<O, TO_MEMORY, SIZE>)
        }
        Shape { size: size @ (1 | 2), form, .. } => instance!(size => SIZE in [1, 2], {
            instance!(form => FORM in [REGISTERS, FROM_MEMORY], with_flags::<O, FORM, SIZE>)
        }),
        _ => return with_loads::<O>(shape),
    })
}

fn counting<O: Operation>(shape: Shape) -> Option<Handler> {
    match shape {
        Shape { form: REGISTERS, size: size @ (4 | 8), branch: Some(EQUAL), .. } => {
            Some(instance!(size => SIZE in [4, 8], with_branch::<O, REGISTERS, SIZE, EQUAL>))
        }
        _ => in_any_form::<O>(shape),
    }
}

fn comparing(shape: Shape) -> Option<Handler> {
    let Some(condition @ EQUAL..=LESS_OR_EQUAL) = shape.branch else { return in_any_form::<Compare>(shape) };
    Some(instance!(condition => CONDITION in [EQUAL, BELOW, BELOW_OR_EQUAL, LESS, LESS_OR_EQUAL], {
        instance!(shape.form => FORM in [REGISTERS, FROM_MEMORY, TO_MEMORY], {
            instance!(shape.size => SIZE in [1, 2, 4, 8], with_branch::<Compare, FORM, SIZE, CONDITION>)
        })
    }))
}

fn testing(shape: Shape) -> Option<Handler> {
    Some(match shape {
        Shape { form: TO_MEMORY, branch: Some(EQUAL), size, .. } => {
            instance!(size => SIZE in [1, 2, 4, 8], with_branch::<Test, TO_MEMORY, SIZE, EQUAL>)
        }
        Shape { form: REGISTERS, branch: Some(condition @ (EQUAL | SIGN | LESS_OR_EQUAL)), size, .. } => {
            instance!(condition => CONDITION in [EQUAL, SIGN, LESS_OR_EQUAL], {
                instance!(size => SIZE in [1, 2, 4, 8], with_branch::<Test, REGISTERS, SIZE, CONDITION>)
            })
        }
        _ => return in_any_form::<Test>(shape),
    })
}

fn widening<const IS_MUL: bool>(shape: Shape) -> Option<Handler> {
    let form = (shape.size == 8).then_some(shape.form)?;
    Some(instance!(form => FORM in [REGISTERS, FROM_MEMORY], multiply_wide::<FORM, IS_MUL>))
}

pub(super) fn select(candidate: &Candidate) -> Option<Node> {
    use Mnemonic as M;
    let (mnemonic, operands) = (candidate.instruction.mnemonic(), candidate.instruction.op_count());
    let pick: fn(Shape) -> Option<Handler> = match mnemonic {
        M::Add => counting::<Add>,
        M::Sub | M::Neg => counting::<Subtract>,
        M::And => counting::<And>,
        M::Inc => counting::<Increment>,
        M::Dec => counting::<Decrement>,
        M::Cmp => comparing,
        M::Test => testing,
        M::Or => in_any_form::<Or>,
        M::Xor => in_any_form::<Xor>,
        M::Adc => with_loads::<AddWithCarry>,
        M::Sbb => with_loads::<SubtractWithBorrow>,
        M::Adcx => with_loads::<AddThroughCarry>,
        M::Adox => with_loads::<AddThroughOverflow>,
        M::Imul if operands > 1 => with_loads::<Multiply>,
        M::Andn => in_registers::<AndNot>,
        M::Not => in_registers::<Xor>,
        M::Bswap => in_registers::<SwapBytes>,
        M::Bt => in_registers::<TestBit>,
        M::Shl | M::Sal | M::Shlx => in_registers::<ShiftLeft>,
        M::Shr | M::Shrx => in_registers::<ShiftRight>,
        M::Sar | M::Sarx | M::Cdq | M::Cqo => in_registers::<ShiftRightSigned>,
        M::Rol => in_registers::<RotateLeft>,
        M::Ror | M::Rorx => in_registers::<RotateRight>,
        M::Mul => widening::<true>,
        M::Mulx => widening::<false>,
        _ => return None,
    };
    let (node, form, size) = arrange(candidate)?;
    let needs_flags = candidate.flags_are_live && candidate.instruction.rflags_modified() != 0;
    Some(Node { run: pick(Shape { form, size, needs_flags, branch: candidate.branch })?, ..node })
}

/// Puts the operands in a node, and gives their form and size.
fn arrange(candidate: &Candidate) -> Option<(Node, u8, u8)> {
    let (mnemonic, size) = (candidate.instruction.mnemonic(), candidate.op.size(0));
    if let Mnemonic::Cdq | Mnemonic::Cqo = mnemonic {
        let node = Node { register: Slot::Rdx, first: Slot::Rax, value: u64::MAX, ..candidate.node };
        return Some((node, REGISTERS, if mnemonic == Mnemonic::Cdq { 4 } else { 8 }));
    }
    let mut destination = candidate.source(0)?;
    let (first, second) = match (mnemonic, candidate.instruction.op_count()) {
        (Mnemonic::Neg, _) => (Source::Register(Slot::Zero), destination),
        (Mnemonic::Mul, _) => {
            (Source::Register(Slot::Rax), replace(&mut destination, Source::Register(Slot::Rdx)))
        }
        (_, 1) => (destination, Source::Constant(u64::MAX)),
        (_, 2) => (destination, candidate.source(1)?),
        _ => (candidate.source(1)?, candidate.source(2)?),
    };
    Some(match (destination, first, second) {
        (Source::Memory, Source::Memory, _) => (candidate.storing(second)?, TO_MEMORY, size),
        (Source::Register(register), Source::Register(first), _) => {
            let form = if second == Source::Memory { FROM_MEMORY } else { REGISTERS };
            (Node { register, first, ..candidate.reading(second)? }, form, size)
        }
        _ => return None,
    })
}
