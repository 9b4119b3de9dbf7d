//! Finds a thread's open calls from its stack, by the unwind tables of its files.

use addr2line::gimli::{self, CfaRule, Register, RegisterRule, UnwindSection};
use ergscope_linux::Kernel;
use ergscope_x86::Bitness;
use ergscope_x86::gpr::{RBP, RSP};
use object::{Object, ObjectSection};
use rustc_hash::FxHashMap;

use super::{FunctionId, Symbols, elf};

/// The innermost calls that are looked for.
const MOST_CALLS: usize = 1024;

/// A call that has not returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct OpenCall {
    pub(crate) function: FunctionId,
    /// Where its return address lies.
    pub(crate) stack: u64,
}

/// How to leave the function at one address. Its frame's top is the stack pointer before the call.
#[derive(Clone, Copy)]
struct Rule {
    /// The top is this far above the frame pointer, if the function has one, or else the stack pointer.
    size: i64,
    has_frame_pointer: bool,
    /// Where the caller's frame pointer is saved, from the top.
    saved_frame_pointer: Option<i64>,
}

/// One file's `.eh_frame`.
#[derive(Default)]
pub(super) struct UnwindTable {
    bytes: Vec<u8>,
    address: u64,
    word: u8,
    /// The first address of each entry and its offset in `bytes`, in order.
    entries: Vec<(u64, usize)>,
    rules: FxHashMap<u64, Option<Rule>>,
}

impl UnwindTable {
    fn read(elf: &elf::Elf) -> Option<UnwindTable> {
        let section = elf.section_by_name(".eh_frame")?;
        let (bytes, word) = (section.data().ok()?.to_vec(), if elf.is_64() { 8 } else { 4 });
        let mut table = UnwindTable { bytes, address: section.address(), word, ..UnwindTable::default() };
        let (frames, bases) = table.frames();
        let (mut parsed, mut entries) = (frames.entries(&bases), Vec::new());
        while let Ok(Some(entry)) = parsed.next() {
            if let gimli::CieOrFde::Fde(partial) = entry
                && let Ok(entry) = partial.parse(gimli::EhFrame::cie_from_offset)
            {
                entries.push((entry.initial_address(), entry.offset()));
            }
        }
        entries.sort_unstable();
        table.entries = entries;
        Some(table)
    }

    fn frames(&self) -> (gimli::EhFrame<gimli::EndianSlice<'_, gimli::LittleEndian>>, gimli::BaseAddresses) {
        let mut frames = gimli::EhFrame::new(&self.bytes, gimli::LittleEndian);
        frames.set_address_size(self.word);
        (frames, gimli::BaseAddresses::default().set_eh_frame(self.address))
    }

    fn rule(&mut self, linked: u64) -> Option<Rule> {
        if let Some(&rule) = self.rules.get(&linked) {
            return rule;
        }
        let rule = self.work_out(linked);
        self.rules.insert(linked, rule);
        rule
    }

    /// There is none for the outermost function, nor where the table needs an expression.
    fn work_out(&self, linked: u64) -> Option<Rule> {
        use gimli::{X86, X86_64};
        let [stack_pointer, frame_pointer]: [Register; 2] =
            if self.word == 8 { [X86_64::RSP, X86_64::RBP] } else { [X86::ESP, X86::EBP] };
        let place = self.entries.partition_point(|&(start, _)| start <= linked).checked_sub(1)?;
        let ((frames, bases), mut context) = (self.frames(), gimli::UnwindContext::new());
        let offset = gimli::EhFrameOffset(self.entries[place].1);
        let entry = frames.fde_from_offset(&bases, offset, gimli::EhFrame::cie_from_offset).ok()?;
        let row = entry.unwind_info_for_address(&frames, &bases, &mut context, linked).ok()?;
        let saved = |wanted| match row.registers().find(|&&(register, _)| register == wanted) {
            Some(&(_, RegisterRule::Offset(offset))) => Some(offset),
            _ => None,
        };
        saved(entry.cie().return_address_register())?;
        match *row.cfa() {
            CfaRule::RegisterAndOffset { register, offset }
                if [stack_pointer, frame_pointer].contains(&register) =>
            {
                let has_frame_pointer = register == frame_pointer;
                Some(Rule { size: offset, has_frame_pointer, saved_frame_pointer: saved(frame_pointer) })
            }
            _ => None,
        }
    }
}

impl Symbols {
    /// The open calls of the thread on a cpu, from the innermost to the last that can be found, and the
    /// function that made that call.
    pub(crate) fn open_calls(
        &mut self,
        cpu: usize,
        kernel: &mut Kernel,
    ) -> (Vec<OpenCall>, Option<FunctionId>) {
        let word = if kernel.code(cpu).bitness() == Bitness::Bits64 { 8 } else { 4 };
        let registers = kernel.registers(cpu);
        let (mut pc, mut stack_pointer, mut frame_pointer) =
            (registers.rip, registers.gpr[RSP], registers.gpr[RBP]);
        let mut calls = Vec::new();
        for _ in 0..MOST_CALLS {
            let region = kernel.region_at(cpu, pc);
            let function = self.locate(region, pc).function;
            let in_stub = Rule { size: word as i64, has_frame_pointer: false, saved_frame_pointer: None };
            let rule = if function.is_some() {
                region.and_then(|region| self.rule(region, pc))
            } else {
                Some(in_stub)
            };
            let Some(rule) = rule else { break };
            let top = if rule.has_frame_pointer { frame_pointer } else { stack_pointer }
                .wrapping_add_signed(rule.size);
            let stack = top.wrapping_sub(word);
            let Some(returns_to) = read_word(kernel, cpu, stack, word).filter(|_| top > stack_pointer) else {
                break;
            };
            calls.extend(function.map(|function| OpenCall { function, stack }));
            if let Some(offset) = rule.saved_frame_pointer {
                frame_pointer = read_word(kernel, cpu, top.wrapping_add_signed(offset), word).unwrap_or(0);
            }
            // A call that never returns may be its function's last instruction.
            (pc, stack_pointer) = (returns_to.wrapping_sub(1), top);
        }
        (calls, self.locate(kernel.region_at(cpu, pc), pc).function)
    }

    fn rule(&mut self, region: &ergscope_vm::Region, address: u64) -> Option<Rule> {
        let (module, linked) = self.in_module(region, address)?;
        let module = &mut self.modules[module];
        let read = || elf::with_file(&elf::find(module.file, &module.path)?, UnwindTable::read)?;
        module.unwind_table.get_or_insert_with(|| read().unwrap_or_default()).rule(linked)
    }
}

/// Only from pages that the guest has touched, so that its count of faults stays its own.
fn read_word(kernel: &mut Kernel, cpu: usize, address: u64, word: u64) -> Option<u64> {
    kernel.memory().frame_of(kernel.space_of(cpu)?, address).filter(|_| address.is_multiple_of(word))?;
    let bytes = kernel.read_while(cpu, address, word, |_| true);
    Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}
