//! Registers and decoded code as a checkpoint holds them.

use ergscope_vm::{Memory, SpaceId};
use serde::{Deserialize, Serialize};

use crate::{Bitness, CodeCache, Cpuid, Registers};

/// The architectural state of a thread.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedRegisters {
    gpr: [u64; 16],
    rip: u64,
    rflags: u64,
    fs_base: u64,
    gs_base: u64,
    selectors: [u16; 6],
    thread_segments: [Option<u32>; 3],
    processor: u32,
    /// The x87, SSE and AVX state: an XSAVE image, in little-endian words.
    xsave: Vec<u64>,
}

impl SavedRegisters {
    /// Describes a thread's registers.
    pub fn of(registers: &Registers) -> SavedRegisters {
        // Those left out are in `rflags` or `xsave`.
        let &Registers {
            ref gpr,
            rip,
            fs_base,
            gs_base,
            selectors,
            thread_segments,
            processor,
            ymm: _,
            mxcsr: _,
            x87: _,
            flags: _,
            control_flags: _,
        } = registers;
        let xsave = registers.save_extended().as_chunks().0.iter().copied().map(u64::from_le_bytes).collect();
        SavedRegisters {
            gpr: **gpr,
            rip,
            rflags: registers.rflags(),
            fs_base,
            gs_base,
            selectors,
            thread_segments,
            processor,
            xsave,
        }
    }

    /// The registers, unless a processor would refuse their XSAVE image.
    pub fn restore(&self) -> Option<Registers> {
        let &SavedRegisters {
            gpr,
            rip,
            rflags,
            fs_base,
            gs_base,
            selectors,
            thread_segments,
            processor,
            ref xsave,
        } = self;
        let mut registers = Registers {
            rip,
            fs_base,
            gs_base,
            selectors,
            thread_segments,
            processor,
            ..Registers::default()
        };
        *registers.gpr = gpr;
        registers.set_rflags(rflags);
        let image: Vec<u8> = xsave.iter().flat_map(|word| word.to_le_bytes()).collect();
        registers.restore_extended(&image).then_some(registers)
    }
}

/// Where an address space's decoded blocks start. A core's wrong path follows only those.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SavedCode {
    word_bits: u8,
    blocks: Vec<u64>,
}

impl SavedCode {
    /// Describes a cache.
    pub fn of(code: &CodeCache) -> SavedCode {
        SavedCode { word_bits: code.bitness() as u8, blocks: code.starts().collect() }
    }

    /// Decodes the blocks again, from a space that has been restored. `None` for an unknown word size.
    pub fn restore(&self, memory: &mut Memory, space: SpaceId, cpuid: &Cpuid) -> Option<CodeCache> {
        let bitness =
            [Bitness::Bits32, Bitness::Bits64].into_iter().find(|&bits| bits as u8 == self.word_bits)?;
        let mut code = CodeCache::new(bitness);
        for &start in &self.blocks {
            // A block whose page has just gone is left out.
            if memory.frame_of(space, start).is_some() {
                let _ = code.find(start, &mut memory.space(space), cpuid.vendor());
            }
        }
        Some(code)
    }
}

#[cfg(test)]
mod tests {
    use ergscope_engine::Random;

    use super::*;

    #[test]
    fn registers_come_back_as_they_were() {
        let mut random = Random::new(3);
        for _ in 0..100 {
            let mut registers = Registers { rip: random.next_u64(), mxcsr: 0x7f80, ..Registers::default() };
            registers.gpr.fill_with(|| random.next_u64());
            registers.ymm.as_flattened_mut().fill_with(|| random.next_u64() as u8);
            registers.set_rflags(random.next_u64());
            registers.x87.enter_mmx();
            registers.x87.set_mmx(random.below(8) as usize, random.next_u64());
            assert_eq!(SavedRegisters::of(&registers).restore(), Some(registers));
        }
    }
}
