//! The guests and their kernel, as a source of instructions for either mode.

use ergscope_cpu::{Executed, Source};
use ergscope_linux::{Kernel, Tid};
use ergscope_machine::Machine;
use ergscope_memory::PageTable;
use ergscope_profile::Profiler;
use ergscope_vm::SpaceId;
use ergscope_x86::uop::Cracked;
use ergscope_x86::{Trace, Trap};

use crate::accelerator::Accelerator;
use crate::champsim::{self, Traces};
use crate::checkpoint::Past;
use crate::observe::Maps;
use crate::programs::Programs;
use crate::sampling::Roster;

pub(crate) struct Software {
    pub(crate) kernel: Kernel,
    pub(crate) programs: Programs,
    pub(crate) maps: Maps,
    pub(crate) profiler: Profiler,
    pub(crate) accelerator: Accelerator,
    /// In a replay, what the cores run in place of guests.
    pub(crate) traces: Option<Box<Traces>>,
    /// What a checkpoint has handed on.
    pub(crate) past: Past,
    /// Instructions executed since the start.
    pub(crate) executed: u64,
    /// The value of `executed` at which the current phase ends.
    pub(crate) limit: u64,
    /// The instructions left in the phase, while a marker or the region of interest holds it up.
    pub(crate) held: Option<u64>,
    /// Whether a sampled run has asked every cpu to drain.
    pub(crate) is_draining: bool,
    /// Who runs where, in a sampled run.
    pub(crate) roster: Option<Roster>,
    /// Blocks handed to cores. Unlike `executed`, it grows during a long `rep` instruction.
    pub(crate) blocks: u64,
    /// For each cpu, the trap that it drains for.
    traps: Vec<Option<Trap>>,
    pub(crate) trace: Trace,
}

/// Why a mode stopped running.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    /// It has done as much as was asked.
    Yield,
    /// The phase's instructions are used up or the guest has ended, and nothing is in flight.
    PhaseOver,
    /// Nothing can ever move again, for this reason.
    Stuck(String),
}

impl Software {
    pub(crate) fn new(mut kernel: Kernel, machine: &Machine, programs: usize) -> Software {
        ergscope_runtime::install(&mut kernel);
        Software {
            accelerator: Accelerator::new(machine),
            programs: Programs::new(programs),
            maps: Maps::new(Default::default(), machine),
            traces: None,
            past: Past::default(),
            executed: 0,
            limit: 0,
            held: None,
            is_draining: false,
            roster: None,
            profiler: Profiler::new(Default::default(), kernel.cpus(), false),
            blocks: 0,
            traps: vec![None; kernel.cpus()],
            trace: Trace::default(),
            kernel,
        }
    }

    /// Whether the phase may execute more instructions.
    #[inline]
    pub(crate) fn may_run(&self) -> bool {
        self.executed < self.limit && !self.is_draining && self.kernel.ending().is_none()
    }

    /// Takes a cpu through the kernel, by way of the GPU's runtime if it trapped in one of its libraries.
    pub(crate) fn enter(&mut self, cpu: usize, mut trap: Option<Trap>, now: u64) {
        if let (Some(Trap::Syscall | Trap::Interrupt(0x80)), Some(call)) =
            (trap, self.kernel.library_call(cpu))
        {
            self.accelerator.call(&mut self.kernel, cpu, &call, now);
            trap = None;
        }
        self.kernel.enter(cpu, trap, now);
    }

    /// The thread on a cpu, its address space and its program.
    pub(crate) fn occupant(&self, cpu: usize) -> Option<(Tid, SpaceId, usize)> {
        match &self.traces {
            Some(traces) => traces.running(cpu).map(|trace| (Tid::MAX, SpaceId(trace as u32), trace)),
            None => {
                Some((self.kernel.running(cpu)?, self.kernel.space_of(cpu)?, self.kernel.program_of(cpu)?))
            }
        }
    }

    pub(crate) fn take_trap(&mut self, cpu: usize) -> Option<Trap> {
        self.traps[cpu].take()
    }
}

impl Software {
    /// Hands a core the block in `self.trace`. The profiler has yet to hear of it, unless it has `marked` it or not.
    #[inline(always)]
    fn hand_over(&mut self, cpu: usize, marked: Option<bool>) -> Option<Executed<'_>> {
        let (kernel, trace) = (&self.kernel, &self.trace);
        let mappings = kernel.memory().shootdowns(kernel.space_of(cpu)?);
        let code = kernel.code(cpu).block(trace.block).cracked();
        let marked = match marked {
            Some(marked) => marked,
            None => self.profiler.block(cpu, kernel, code, trace),
        };
        if let Some(roster) = &mut self.roster {
            roster.block(cpu, kernel, trace, self.traps[cpu]);
        }
        self.maps.count_block(trace, kernel, cpu);
        Some(Executed { code, trace, mappings, marked })
    }

    /// The same for a block that may stop its cpu, or all of them.
    #[inline(never)]
    fn hand_over_unusual(&mut self, cpu: usize, mut trap: Option<Trap>) -> Option<Executed<'_>> {
        let marked = self.trace.executed > 0 && self.profile_block(cpu, &mut trap);
        self.traps[cpu] = trap;
        if self.trace.executed == 0 { None } else { self.hand_over(cpu, Some(marked)) }
    }
}

impl Source for Software {
    fn execute(&mut self, cpu: usize) -> Option<Executed<'_>> {
        if self.traces.is_some() {
            return self.replay_block(cpu);
        }
        if self.traps[cpu].is_some() || self.kernel.wants_entry(cpu) || !self.may_run() {
            return None;
        }
        let outcome = self.kernel.execute_block(cpu, self.limit - self.executed, &mut self.trace);
        self.executed += outcome.instructions;
        self.blocks += 1;
        if outcome.trap.is_some() || self.profiler.watches_calls() || self.trace.executed == 0 {
            return self.hand_over_unusual(cpu, outcome.trap);
        }
        self.hand_over(cpu, None)
    }

    fn peek(&self, cpu: usize, address: u64) -> Option<&Cracked> {
        if let Some(traces) = &self.traces {
            return traces.peek(cpu, address);
        }
        let code = self.kernel.code(cpu);
        code.peek(address).map(|block| code.block(block).cracked())
    }
}

impl PageTable for Software {
    fn frame(&self, space: u32, address: u64) -> Option<u64> {
        if self.traces.is_some() {
            return Some(champsim::frame(space, address));
        }
        Pages(&self.kernel).frame(space, address)
    }
}

/// The guests' page tables.
pub(crate) struct Pages<'a>(pub(crate) &'a Kernel);

impl PageTable for Pages<'_> {
    fn frame(&self, space: u32, address: u64) -> Option<u64> {
        self.0.memory().frame_of(SpaceId(space), address)
    }
}
