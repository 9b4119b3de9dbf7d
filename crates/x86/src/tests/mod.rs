//! Tests of running code. What each instruction computes is compared with the host, in `tests/host`.

mod equivalence;
mod faults;
mod identity;
mod modifying;
mod running;
mod strings;
#[cfg(all(target_arch = "x86_64", unix))]
mod translated;

use ergscope_vm::{Backing, Memory, Protection, Space, SpaceId};

use crate::gpr::RSP;
use crate::{Bitness, CodeCache, Cpuid, Outcome, Registers, Trace};

const CODE: u64 = 0x1_0000;
const DATA: u64 = 0x10_0000;
/// The size of both regions.
const SIZE: u64 = 0x4000;

/// One thread, with code that it may overwrite, and data that ends in its stack.
struct Guest {
    memory: Memory,
    id: SpaceId,
    regs: Registers,
    code: CodeCache,
    cpuid: Cpuid,
}

fn bytes_of(hex: &str) -> Vec<u8> {
    let digits: Vec<u32> = hex.chars().filter_map(|digit| digit.to_digit(16)).collect();
    digits.chunks(2).map(|pair| (16 * pair[0] + pair[1]) as u8).collect()
}

impl Guest {
    fn new(hex: &str) -> Guest {
        Guest::with_bitness(&bytes_of(hex), Bitness::Bits64)
    }

    fn with_bitness(program: &[u8], bitness: Bitness) -> Guest {
        let mut memory = Memory::new(1 << 24).unwrap();
        let id = memory.create_space();
        let mut space = memory.space(id);
        space.map(CODE..CODE + SIZE, Protection::all(), Backing::Anonymous).unwrap();
        space.map(DATA..DATA + SIZE, Protection::READ | Protection::WRITE, Backing::Anonymous).unwrap();
        space.write(CODE, program).unwrap();
        let mut regs = Registers::new(bitness);
        regs.rip = CODE;
        regs.gpr[RSP] = DATA + SIZE;
        Guest { memory, id, regs, code: CodeCache::new(bitness), cpuid: Cpuid::default() }
    }

    fn with(mut self, values: &[(usize, u64)]) -> Guest {
        values.iter().for_each(|&(register, value)| self.regs.gpr[register] = value);
        self
    }

    fn space(&mut self) -> Space<'_> {
        self.memory.space(self.id)
    }

    fn read(&mut self, address: u64, length: u64) -> Vec<u8> {
        let mut bytes = vec![0; length as usize];
        self.space().read(address, &mut bytes).unwrap();
        bytes
    }

    fn run(&mut self, budget: u64) -> Outcome {
        crate::run(&mut self.regs, &mut self.memory.space(self.id), &mut self.code, &self.cpuid, budget)
    }

    fn run_block(&mut self, budget: u64) -> (Outcome, Trace) {
        let (mut space, mut trace) = (self.memory.space(self.id), Trace::default());
        (crate::run_block(&mut self.regs, &mut space, &mut self.code, &self.cpuid, budget, &mut trace), trace)
    }
}
