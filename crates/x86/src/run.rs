//! The loops that execute blocks.

use ergscope_vm::Space;

use crate::code::{CodeCache, Entry};
use crate::cpu::{Cause, Cpu};
use crate::cpuid::Cpuid;
use crate::jit::Tier;
use crate::op::Op;
use crate::registers::Registers;
use crate::threaded::{Exit, MAX_CHAIN, Runner, TRACE_ROOM};
use crate::trace::Trace;
use crate::trap::Trap;

/// How a run ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Outcome {
    /// The instructions that finished.
    pub instructions: u64,
    /// What ended the run, if not its budget or the end of its block.
    pub trap: Option<Trap>,
}

/// Executes exactly `budget` instructions, or up to a trap.
pub fn run(
    regs: &mut Registers,
    space: &mut Space,
    code: &mut CodeCache,
    cpuid: &Cpuid,
    budget: u64,
) -> Outcome {
    code.jit.expect_stops(false);
    run_blocks(regs, space, code, cpuid, budget, None)
}

/// Says whether a run must end before the block at an address.
pub type StopAt<'a> = &'a mut dyn FnMut(&Space, u64) -> bool;

/// As [`run`], but ends before a block, even the first, at which `stop` holds. A block that it has let pass may
/// pass unasked in this and later calls, until the block's bytes change.
pub fn run_until(
    regs: &mut Registers,
    space: &mut Space,
    code: &mut CodeCache,
    cpuid: &Cpuid,
    budget: u64,
    stop: StopAt,
) -> Outcome {
    code.jit.expect_stops(true);
    run_blocks(regs, space, code, cpuid, budget, Some(stop))
}

fn run_blocks(
    regs: &mut Registers,
    space: &mut Space,
    code: &mut CodeCache,
    cpuid: &Cpuid,
    budget: u64,
    mut stop: Option<StopAt>,
) -> Outcome {
    let mut instructions = 0;
    let mut unlinked = None;
    while instructions < budget && !stop.as_mut().is_some_and(|stop| stop(space, regs.rip)) {
        let generation = code.generation();
        let entry = match code.find(regs.rip, space, cpuid.vendor()) {
            Ok(entry) => entry,
            Err(trap) => return Outcome { instructions, trap: Some(trap) },
        };
        if let Some(exit) = unlinked.take().filter(|_| code.generation() == generation) {
            code.link(exit, entry);
        }
        let (left, length) = (budget - instructions, code.block(entry.block).instructions.len() as u64);
        let mut cpu = Cpu::new(regs, space, cpuid, code.bitness(), None);
        let cause = match code.tier(entry.block, cpu.regs.mxcsr) {
            Tier::Translated(host_code) if length <= left => {
                instructions += code.run_translated(&mut cpu, host_code, left);
                cpu.cause
            }
            tier => {
                let is_alone = tier == Tier::Counted || stop.is_some();
                let chain = left.min(if is_alone { length } else { MAX_CHAIN.into() });
                let mut runner = code.runner(cpu);
                let finished = execute(&mut runner, code, entry, chain as u32);
                if let Exit::Unlinked(exit) = runner.exit {
                    unlinked = Some(exit);
                }
                let cause = runner.cpu.cause;
                code.jit.interpreted(finished);
                instructions += u64::from(finished);
                cause
            }
        };
        if let Some(Cause::Trap(trap)) = cause {
            return Outcome { instructions, trap: Some(trap) };
        }
    }
    Outcome { instructions, trap: None }
}

/// Executes at most one block and at most `budget` instructions, and describes them in `trace`.
#[inline(always)]
pub fn run_block(
    regs: &mut Registers,
    space: &mut Space,
    code: &mut CodeCache,
    cpuid: &Cpuid,
    budget: u64,
    trace: &mut Trace,
) -> Outcome {
    trace.accesses.clear();
    trace.accesses.reserve(TRACE_ROOM);
    (trace.executed, trace.next, trace.unfinished) = (0, regs.rip, false);
    if budget == 0 {
        return Outcome::default();
    }
    let entry = match code.find(regs.rip, space, cpuid.vendor()) {
        Ok(entry) => entry,
        Err(trap) => return Outcome { instructions: 0, trap: Some(trap) },
    };
    let mut runner = code.runner(Cpu::new(regs, space, cpuid, code.bitness(), Some(&mut trace.accesses)));
    let budget = budget.min(code.block(entry.block).instructions.len() as u64);
    let finished = execute(&mut runner, code, entry, budget as u32);
    let (mut trap, mut unfinished) = (None, false);
    match runner.cpu.cause {
        None => {}
        Some(Cause::Unfinished) => unfinished = true,
        Some(Cause::Trap(cause)) => {
            trap = Some(cause);
            trace.accesses.retain(|access| u32::from(access.instruction) < finished);
        }
    }
    trace.block = entry.block;
    (trace.executed, trace.next, trace.unfinished) = (finished + u32::from(unfinished), regs.rip, unfinished);
    Outcome { instructions: finished.into(), trap }
}

/// Executes a block and those chained to it, and returns how many instructions finished.
#[inline(always)]
fn execute(runner: &mut Runner, code: &CodeCache, entry: Entry, budget: u32) -> u32 {
    runner.budget = budget;
    runner.enter(entry.first_node, |runner| {
        runner.budget -= step_through(&mut runner.cpu, &code.ops(entry.block)[..budget as usize]);
    });
    if let Exit::Stopped(index) = runner.exit {
        let op = &runner.ops[index as usize];
        runner.budget += u32::from(op.following) + u32::from(!settle(&mut runner.cpu, op));
    }
    budget - runner.budget
}

/// Executes the start of a block that is longer than the budget. Threaded code cannot: it skips the flags
/// that later instructions overwrite.
#[inline(never)]
fn step_through(cpu: &mut Cpu, ops: &[Op]) -> u32 {
    for op in ops {
        cpu.regs.rip = op.next;
        if (op.handler)(cpu, op).is_err() || cpu.space.has_stale_code() {
            return u32::from(op.position) + u32::from(settle(cpu, op));
        }
    }
    ops.len() as u32
}

/// Puts `rip` right after an op that stopped or made code stale, and says whether it finished.
pub(crate) fn settle(cpu: &mut Cpu, op: &Op) -> bool {
    let finished = match cpu.cause {
        None => return true,
        Some(Cause::Trap(trap)) => !trap.is_fault(),
        Some(Cause::Unfinished) => false,
    };
    cpu.regs.rip = if finished { op.next } else { op.ip() };
    finished
}
