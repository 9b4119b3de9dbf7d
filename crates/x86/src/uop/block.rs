//! The micro-ops of a block, and how they line up with a trace of it.

use std::ops::Range;

use iced_x86::{FlowControl, Instruction, InstructionInfoFactory, Mnemonic, OpKind};

use super::crack::{crack, is_branch};
use super::flops::flops;
use super::{Class, MicroOp, Outline};
use crate::trace::{Access, Trace};

/// How a branch finds its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BranchKind {
    /// A direct jump that may fall through.
    Conditional,
    /// A direct jump.
    Jump,
    /// A direct call.
    Call,
    /// A jump through a register or memory.
    IndirectJump,
    /// A call through a register or memory.
    IndirectCall,
    /// A return.
    Return,
}

/// The branch that ends a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Branch {
    /// Its kind.
    pub kind: BranchKind,
    /// Its own address.
    pub address: u64,
    /// The target of a direct branch.
    pub target: u64,
    /// The address after it.
    pub fall_through: u64,
}

/// The micro-ops of a block.
#[derive(Clone, Debug)]
pub struct Cracked {
    start: u64,
    end: u64,
    branch: Option<Branch>,
    plain: Box<[MicroOp]>,
    /// The same with the last two instructions fused, if they can be.
    fused: Box<[MicroOp]>,
    instructions: u32,
    /// The places of the micro-ops that have an address.
    memory: Box<[u16]>,
    /// The float operations before each instruction and after the last; empty if there are none.
    flops: Box<[u16]>,
}

impl Cracked {
    pub(crate) fn new(instructions: &[Instruction]) -> Cracked {
        let start = instructions.first().map_or(0, Instruction::ip);
        let mut infos = InstructionInfoFactory::new();
        let mut uops = Vec::new();
        let mut sums = vec![0];
        for instruction in instructions {
            let first = uops.len();
            crack(instruction, &mut infos, &mut uops);
            uops[first..].iter_mut().for_each(|uop| uop.offset = instruction.ip().wrapping_sub(start) as u16);
            uops.last_mut().expect("every instruction has a micro-op").retires = 1;
            sums.push(sums[sums.len() - 1] + flops(instruction, &uops[first..]));
        }
        Cracked {
            start,
            end: instructions.last().map_or(start, Instruction::next_ip),
            branch: instructions.last().and_then(branch_of),
            fused: macro_fuse(instructions, &uops).unwrap_or_else(|| uops[..].into()),

            instructions: instructions.len() as u32,
            memory: places_with_addresses(&uops),
            flops: if sums.last() == Some(&0) { Box::default() } else { sums.into() },
            plain: uops.into(),
        }
    }

    /// The block of instructions whose opcodes are unknown. If there is a `branch`, it is the last of them.
    pub fn of_outlines(addresses: Range<u64>, outlines: &[Outline], branch: Option<Branch>) -> Cracked {
        let mut uops = Vec::new();
        for (number, outline) in (1..).zip(outlines) {
            outline.crack(branch.is_some() && number == outlines.len(), &mut uops);
        }
        Cracked {
            start: addresses.start,
            end: addresses.end,
            branch,
            fused: uops[..].into(),

            instructions: outlines.len() as u32,
            memory: places_with_addresses(&uops),
            flops: Box::default(),
            plain: uops.into(),
        }
    }

    /// Replaces its branch, if it has one. A trace tells a branch's target and its length only as it runs.
    #[inline]
    pub fn set_branch(&mut self, branch: Branch) {
        self.branch = self.branch.and(Some(branch));
    }

    /// The address of the first instruction.
    #[inline]
    pub fn start(&self) -> u64 {
        self.start
    }

    /// The address after the last instruction.
    #[inline]
    pub fn end(&self) -> u64 {
        self.end
    }

    /// The branch at its end, which is also its last micro-op.
    #[inline]
    pub fn branch(&self) -> Option<Branch> {
        self.branch
    }

    /// The branch, if the traced run got as far.
    #[inline]
    pub fn branch_reached(&self, trace: &Trace) -> Option<Branch> {
        self.branch.filter(|_| trace.executed == self.instructions)
    }

    /// The floating-point operations of its first `instructions`.
    #[inline]
    pub fn flops(&self, instructions: u32) -> u64 {
        self.flops.get(instructions as usize).map_or(0, |&flops| flops.into())
    }

    /// All of its micro-ops.
    #[inline]
    pub fn uops(&self, macro_fusion: bool) -> &[MicroOp] {
        if macro_fusion { &self.fused } else { &self.plain }
    }

    /// The place in [`Cracked::uops`] of each access of the trace, if the whole block ran with one access for
    /// each memory micro-op. Otherwise use [`Cracked::expand`].
    #[inline]
    pub fn places_of(&self, trace: &Trace) -> Option<&[u16]> {
        let whole = trace.executed == self.instructions && !trace.unfinished;
        (whole && trace.accesses.len() == self.memory.len()).then_some(&self.memory)
    }

    /// The micro-ops of any traced run, each with its access. A load or store repeats as often as its
    /// instruction accessed memory: never for an empty mask, many times for a gather or a `rep`.
    pub fn expand(&self, trace: &Trace, emit: &mut dyn FnMut(MicroOp, Option<Access>)) {
        let mut rest = &trace.accesses[..];
        let instructions = self.plain.split_inclusive(|uop| uop.retires > 0);
        for (index, uops) in (0..trace.executed).zip(instructions) {
            let own;
            (own, rest) = rest
                .split_at(rest.iter().take_while(|access| u32::from(access.instruction) == index).count());
            let retires = u8::from(!(trace.unfinished && index + 1 == trace.executed));
            // Each micro-op is held back by one, so that whichever is last can retire the instruction.
            let mut held = None;
            let mut hold = |uop: MicroOp, access| {
                if let Some((uop, access)) = held.replace((MicroOp { retires: 0, ..uop }, access)) {
                    emit(uop, access);
                }
            };
            for (place, &uop) in uops.iter().enumerate() {
                let accesses = |write| own.iter().filter(move |access| access.write == write).copied();
                match uop.class {
                    Class::StoreAddress => accesses(true).for_each(|access| {
                        hold(uop, Some(access));
                        hold(uops[place + 1], None);
                    }),
                    class if class.is_store_data() => {}
                    // A `rep` that takes several traces pays for its whole start-up only in the last.
                    Class::Microcode if retires == 0 && place > 0 => {}
                    _ if uop.has_address() => accesses(false).for_each(|access| hold(uop, Some(access))),
                    _ => hold(uop, None),
                }
            }
            let (last, access) =
                held.unwrap_or((MicroOp { offset: uops[0].offset, ..MicroOp::new(Class::Nop, &[]) }, None));
            emit(MicroOp { retires, ..last }, access);
        }
    }
}

fn places_with_addresses(uops: &[MicroOp]) -> Box<[u16]> {
    (0..).zip(uops).filter(|(_, uop)| uop.has_address()).map(|(place, _)| place).collect()
}

fn branch_of(instruction: &Instruction) -> Option<Branch> {
    let kind = match instruction.flow_control() {
        _ if !is_branch(instruction) => return None,
        FlowControl::ConditionalBranch => BranchKind::Conditional,
        FlowControl::UnconditionalBranch => BranchKind::Jump,
        // 32-bit code reads its own address by calling the next instruction. No return will match that call.
        FlowControl::Call if instruction.near_branch_target() == instruction.next_ip() => BranchKind::Jump,
        FlowControl::Call => BranchKind::Call,
        FlowControl::IndirectCall => BranchKind::IndirectCall,
        FlowControl::Return => BranchKind::Return,
        _ => BranchKind::IndirectJump,
    };
    let target = instruction.near_branch_target();
    Some(Branch { kind, address: instruction.ip(), target, fall_through: instruction.next_ip() })
}

/// The micro-ops with a final compare and conditional branch made one. As on Zen 3, a compare with memory
/// does not fuse; on Intel's cores some do.
fn macro_fuse(instructions: &[Instruction], uops: &[MicroOp]) -> Option<Box<[MicroOp]>> {
    use Mnemonic::{Add, And, Cmp, Dec, Inc, Sub, Test};
    let ([.., first, second], [before @ .., compare, branch]) = (instructions, uops) else { return None };

    let fusible = second.is_jcc_short_or_near()
        && matches!(first.mnemonic(), Cmp | Test | Add | Sub | And | Inc | Dec)
        && compare.class == Class::Alu
        && compare.results.contains(&branch.sources[0])
        && first.op_kinds().all(|kind| kind != OpKind::Memory);
    let fused = MicroOp { class: Class::Branch, retires: 2, ..*compare };
    fusible.then(|| before.iter().copied().chain([fused]).collect())
}
