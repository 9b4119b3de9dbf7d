//! The loops that execute blocks.

use ergscope_vm::Space;

use crate::code::{Block, CodeCache};
use crate::cpu::{Cause, Cpu};
use crate::cpuid::Cpuid;
use crate::registers::Registers;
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
    let mut cpu = Cpu::new(regs, space, cpuid, code.bitness(), None);
    let mut instructions = 0;
    while instructions < budget {
        match code.find(cpu.regs.rip, cpu.space, cpuid.vendor()) {
            Ok(id) => instructions += u64::from(execute(&mut cpu, code.block(id), budget - instructions)),
            Err(trap) => return Outcome { instructions, trap: Some(trap) },
        }
        if let Some(Cause::Trap(trap)) = cpu.cause.take() {
            return Outcome { instructions, trap: Some(trap) };
        }
    }
    Outcome { instructions, trap: None }
}

/// Executes at most one block and at most `budget` instructions, and describes them in `trace`.
pub fn run_block(
    regs: &mut Registers,
    space: &mut Space,
    code: &mut CodeCache,
    cpuid: &Cpuid,
    budget: u64,
    trace: &mut Trace,
) -> Outcome {
    trace.accesses.clear();
    (trace.executed, trace.next, trace.unfinished) = (0, regs.rip, false);
    if budget == 0 {
        return Outcome::default();
    }
    trace.block = match code.find(regs.rip, space, cpuid.vendor()) {
        Ok(id) => id,
        Err(trap) => return Outcome { instructions: 0, trap: Some(trap) },
    };
    let mut cpu = Cpu::new(regs, space, cpuid, code.bitness(), Some(&mut trace.accesses));
    let finished = execute(&mut cpu, code.block(trace.block), budget);
    let cause = cpu.cause;
    trace.unfinished = matches!(cause, Some(Cause::Unfinished));
    trace.executed = finished + u32::from(trace.unfinished);
    trace.next = regs.rip;
    let Some(Cause::Trap(trap)) = cause else {
        return Outcome { instructions: finished.into(), trap: None };
    };
    trace.accesses.retain(|access| u32::from(access.instruction) < finished);
    Outcome { instructions: finished.into(), trap: Some(trap) }
}

/// Executes a block one op at a time, and returns how many instructions finished.
fn execute(cpu: &mut Cpu, block: &Block, budget: u64) -> u32 {
    let mut finished = 0;
    for op in block.ops.iter().take(budget.min(block.ops.len() as u64) as usize) {
        cpu.regs.rip = op.next;
        if (op.handler)(cpu, op).is_err() {
            match cpu.cause {
                Some(Cause::Trap(trap)) if !trap.is_fault() => return finished + 1,
                _ => cpu.regs.rip = op.ip(),
            }
            break;
        }
        finished += 1;
        if cpu.space.has_stale_code() {
            break;
        }
    }
    finished
}
