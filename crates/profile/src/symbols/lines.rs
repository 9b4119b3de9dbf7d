//! The hottest source lines, from samples and DWARF.

use std::collections::BTreeMap;

use addr2line::gimli;
use ergscope_cpu::Sample;
use ergscope_vm::Region;
use object::Object;
use rustc_hash::FxHashMap;

use super::elf::{self, Elf};
use super::{FunctionId, Symbols};

const HOTTEST: usize = 1000;
/// Unpacking a library's separate debug file takes as long as simulating about a million cycles, so only those
/// that had several times as many are read.
const CYCLES_WORTH_A_DEBUG_FILE: u64 = 10_000_000;

/// A module and a linked address.
pub(crate) type SampleKey = (usize, u64);

/// Sampled cycles, each with their function.
#[derive(Default)]
pub(crate) struct Samples(FxHashMap<SampleKey, (FunctionId, u64)>);

impl Samples {
    /// Adds to an instruction that has been sampled before.
    pub(crate) fn add(&mut self, key: SampleKey, cycles: u64) {
        self.0.entry(key).and_modify(|sampled| sampled.1 += cycles);
    }
}

pub(crate) struct HotLine {
    pub(crate) file: String,
    pub(crate) line: u32,
    pub(crate) function: FunctionId,
    pub(crate) cycles: u64,
}

impl Symbols {
    /// Adds a sample whose address lies in `region`.
    pub(crate) fn add_sample(
        &mut self,
        samples: &mut Samples,
        region: &Region,
        sample: Sample,
    ) -> Option<SampleKey> {
        let key = self.in_module(region, sample.address)?;
        let new = || (self.locate(Some(region), sample.address).function.unwrap_or(FunctionId::NONE), 0);
        samples.0.entry(key).or_insert_with(new).1 += sample.cycles;
        Some(key)
    }

    pub(crate) fn hot_lines(&self, samples: &Samples) -> Vec<HotLine> {
        let mut by_module = BTreeMap::<usize, Vec<_>>::new();
        for (&(module, address), &(function, cycles)) in &samples.0 {
            by_module.entry(module).or_default().push((address, function, cycles));
        }
        let mut cycles = BTreeMap::new();
        for (module, samples) in by_module {
            let Some(path) = &elf::find(self.modules[module].file, &self.modules[module].path) else {
                continue;
            };
            let is_hot = samples.iter().map(|sample| sample.2).sum::<u64>() >= CYCLES_WORTH_A_DEBUG_FILE;
            elf::with_file(path, |elf| {
                if elf.section_by_name(".debug_line").is_some() {
                    add_lines(elf, &samples, &mut cycles);
                } else if let Some(debug) =
                    elf::debug_file(elf, path).filter(|debug| is_hot || debug.parent() == path.parent())
                {
                    elf::with_file(&debug, |debug| add_lines(debug, &samples, &mut cycles));
                }
            });
        }
        let line = |((file, line, function), cycles)| HotLine { file, line, function, cycles };
        let mut lines: Vec<HotLine> = cycles.into_iter().map(line).collect();
        lines.sort_by_key(|line| std::cmp::Reverse(line.cycles));
        lines.truncate(HOTTEST);
        lines
    }
}

fn add_lines(
    elf: &Elf,
    samples: &[(u64, FunctionId, u64)],
    cycles: &mut BTreeMap<(String, u32, FunctionId), u64>,
) -> Option<()> {
    use gimli::SectionId::{DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro};
    let load = |id: gimli::SectionId| match id {
        DebugLoc | DebugLocLists | DebugMacinfo | DebugMacro => Ok::<_, ()>(Default::default()),
        _ => Ok(elf::section(elf, id.name()).unwrap_or_default()),
    };
    let sections = gimli::DwarfSections::load(load).ok()?;
    let dwarf = sections.borrow(|bytes| gimli::EndianSlice::new(bytes, gimli::LittleEndian));
    let context = addr2line::Context::from_dwarf(dwarf).ok()?;
    for &(address, function, sampled) in samples {
        if let Ok(Some(addr2line::Location { file: Some(file), line: Some(line), .. })) =
            context.find_location(address)
        {
            *cycles.entry((file.into(), line, function)).or_default() += sampled;
        }
    }
    Some(())
}
