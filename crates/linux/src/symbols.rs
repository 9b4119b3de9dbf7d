//! Names for guest addresses, for reports of crashes and deadlocks.

use std::path::Path;

use ergscope_vm::{PAGE_SIZE, Protection, Region};
use object::{Object, ObjectSegment, ObjectSymbol, ReadCache};

use crate::errno::Answer;
use crate::{Kernel, abi};

/// How many words of the stack are searched for a caller.
const STACK_WORDS_SEARCHED: u64 = 1024;

impl Kernel {
    /// Where the current thread is. Outside the program's own code, a likely caller in it is named too.
    pub(crate) fn describe_callers(&mut self) -> String {
        let rip = self.thread().registers.rip;
        let place = self.describe_code(rip);
        match self.likely_caller().filter(|_| !self.is_program_code(rip)) {
            Some(caller) => format!("{place}, probably called from {}", self.describe_code(caller - 1)),
            None => place,
        }
    }

    fn describe_code(&mut self, address: u64) -> String {
        let region = self.user().region_at(address).cloned();
        let Some(region) = region.filter(|region| region.file.is_some()) else {
            return "no known function".into();
        };
        let file = region.name.rsplit('/').next().unwrap_or_default();
        match self.symbol_at(address) {
            Some(function) => format!("{function} ({file})"),
            None => {
                format!("a function without a symbol ({file}+{:#x})", address - region.start + region.offset)
            }
        }
    }

    fn is_program_code(&mut self, address: u64) -> bool {
        let program = self.space().layout.executable.clone();
        let is_code = |region: &Region| {
            region.protection.contains(Protection::EXECUTE) && Path::new(&*region.name) == program
        };
        self.user().region_at(address).is_some_and(is_code)
    }

    /// The first word on the stack that points just past a call out of the program. Stale words can mislead it.
    fn likely_caller(&mut self) -> Option<u64> {
        let top = self.thread().registers.gpr[abi::RSP];
        for index in 0..STACK_WORDS_SEARCHED {
            let [word] = self.read_longs(top.wrapping_add(self.long() as u64 * index)).ok()?;
            // On top, it may as well follow a call through a bad pointer.
            if self.is_program_code(word) && (index == 0 || self.follows_library_call(word) == Ok(true)) {
                return Some(word);
            }
        }
        None
    }

    /// A call goes to a library through the global offset table, itself or by way of a stub that jumps through it.
    fn follows_library_call(&mut self, address: u64) -> Answer<bool> {
        // The second kind is position-independent 32-bit code, with the table in EBX.
        const JUMPS_THROUGH_TABLE: [&[u8]; 2] = [&[0xff, 0x25], &[0xff, 0xa3]];
        // The jump may follow `endbr64` and a prefix.
        const STUB_HEAD: usize = 7;
        match self.read_bytes(address - 6, 6)?[..] {
            [0xff, 0x15, ..] => Ok(true),
            [_, 0xe8, a, b, c, d] => {
                let stub = address.wrapping_add_signed(i32::from_le_bytes([a, b, c, d]).into());
                Ok(self
                    .read_bytes(stub, STUB_HEAD)?
                    .windows(2)
                    .any(|bytes| JUMPS_THROUGH_TABLE.contains(&bytes)))
            }
            _ => Ok(false),
        }
    }

    /// The demangled name of the function or variable at an address of the current thread.
    pub(crate) fn symbol_at(&mut self, address: u64) -> Option<String> {
        let space = self.user();
        let below: Vec<&Region> = space.regions().filter(|region| region.start <= address).collect();
        // Zeroed variables lie in an anonymous region just above their file's.
        let file = below.iter().rev().find_map(|region| region.file)?;
        let first = below.iter().rev().find(|region| region.file == Some(file) && region.offset == 0)?;
        symbol_in_file(Path::new(&*first.name), address - first.start)
    }
}

/// The symbol that covers the byte `distance` past the start of a loaded ELF file.
fn symbol_in_file(path: &Path, distance: u64) -> Option<String> {
    let cache = ReadCache::new(std::fs::File::open(path).ok()?);
    let elf = object::File::parse(&cache).ok()?;
    let start = elf.segments().map(|segment| segment.address()).min()? & !(PAGE_SIZE - 1);
    let address = start.wrapping_add(distance);
    let symbols = elf.symbols().chain(elf.dynamic_symbols()).filter(|symbol| symbol.is_definition());
    let covering = symbols.filter(|symbol| address.wrapping_sub(symbol.address()) < symbol.size().max(1));
    let names = covering.filter_map(|symbol| symbol.name().ok());
    names.min_by_key(|name| obscurity(name)).map(demangle)
}

/// Ranks a symbol among its aliases: that with the fewest leading underscores is the one that people know.
pub fn obscurity(name: &str) -> usize {
    name.len() - name.trim_start_matches('_').len()
}

/// A Rust or C++ symbol as its source spells it. Other names stay as they are.
pub fn demangle(name: &str) -> String {
    if let Ok(rust) = rustc_demangle::try_demangle(name) {
        return format!("{rust:#}");
    }
    let cpp = name.starts_with("_Z").then(|| cpp_demangle::Symbol::new(name).ok()?.demangle().ok());
    cpp.flatten().unwrap_or_else(|| name.to_string())
}
