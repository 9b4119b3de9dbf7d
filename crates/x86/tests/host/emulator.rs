//! Runs a case in the emulator.

use ergscope_vm::{Backing, Memory, Protection, SpaceId};
use ergscope_x86::{Bitness, CodeCache, Cpuid, Description, Registers, Trace, Trap, Vendor, run, run_block};

use crate::case::Case;
use crate::machine::*;

/// More than any case executes, or than the blocks that a `rep` instruction takes when traced.
const BUDGET: u64 = 64;

pub(crate) struct Emulator {
    memory: Memory,
    space: SpaceId,
    /// Kept from case to case, so every case also tests that rewritten code is decoded again.
    code: CodeCache,
    cpuid: Cpuid,
}

impl Emulator {
    pub(crate) fn new(vendor: Vendor, bitness: Bitness) -> Emulator {
        let mut memory = Memory::new(1 << 20).unwrap();
        let id = memory.create_space();
        let mut space = memory.space(id);
        let writable = Protection::READ | Protection::WRITE;
        space.map(CODE..CODE + PAGE as u64, Protection::all(), Backing::Anonymous).unwrap();
        space.map(READ_ONLY..DATA, Protection::READ, Backing::Anonymous).unwrap();
        space.map(DATA..DATA + DATA_BYTES as u64, writable, Backing::Anonymous).unwrap();
        space.write(CODE, &[INT3; PAGE]).unwrap();
        let cpuid = Cpuid::new(&Description { vendor, ..Description::default() });
        Emulator { memory, space: id, code: CodeCache::new(bitness), cpuid }
    }

    /// Runs block by block if `traced`, as detailed simulation does.
    pub(crate) fn run(&mut self, case: &Case, traced: bool) -> Outcome {
        let mut space = self.memory.space(self.space);
        space.write(ENTRY, &case.code).unwrap();
        space.write(DATA, &case.start.data).unwrap();
        let mut regs = registers(&case.start, case.bitness);
        let (code, cpuid, mut trace) = (&mut self.code, &self.cpuid, Trace::default());
        let trap = match traced {
            true => (0..BUDGET)
                .find_map(|_| run_block(&mut regs, &mut space, code, cpuid, BUDGET, &mut trace).trap),
            false => run(&mut regs, &mut space, code, cpuid, BUDGET).trap,
        };
        let mut data = vec![0; DATA_BYTES];
        space.read(DATA, &mut data).unwrap();
        let float = FloatState::from_image(&regs.save_extended());
        let machine =
            Machine { gpr: *regs.gpr, rip: regs.rip, flags: regs.rflags() & USER_FLAGS, float, data };
        Outcome { ending: ending(trap), machine }
    }
}

fn registers(machine: &Machine, bitness: Bitness) -> Registers {
    let mut regs = Registers::new(bitness);
    (*regs.gpr, regs.rip, regs.gs_base) = (machine.gpr, machine.rip, GS_BASE);
    regs.set_rflags(machine.flags);
    assert!(regs.restore_extended(&machine.float.to_image()));
    regs
}

fn ending(trap: Option<Trap>) -> Ending {
    match trap {
        Some(Trap::Interrupt(3)) => Ending::Breakpoint,
        Some(Trap::Interrupt(4)) => Ending::Overflow,
        Some(Trap::Divide) => Ending::Divide,
        Some(Trap::Undefined) => Ending::Undefined,
        Some(Trap::Protection) => Ending::Protection,
        Some(Trap::Page(fault)) => Ending::PageFault { page: fault.address / PAGE as u64 },
        Some(Trap::X87Float) => Ending::X87Float,
        Some(Trap::SimdFloat) => Ending::SimdFloat,
        _ => Ending::Other,
    }
}
