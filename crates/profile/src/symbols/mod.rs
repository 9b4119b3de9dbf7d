//! Which function an address is in.
//!
//! A file's function bounds are read when its code first runs, since a jump is a call only if it leaves its
//! function. Names are demangled, and source lines read, when the run is over.

mod bounds;
mod elf;
mod lines;
mod names;
mod unwind;

use std::collections::BTreeMap;
use std::sync::Arc;

use bounds::{Bounds, Role};
use ergscope_vm::{FileId, Region};
pub(crate) use lines::{HotLine, SampleKey, Samples};
pub(crate) use names::Name;
pub(crate) use unwind::OpenCall;
use unwind::UnwindTable;

/// A function that has run. The same file has the same functions in every process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct FunctionId(u32);

impl FunctionId {
    pub(crate) const NONE: FunctionId = FunctionId(0);
    pub(crate) const OTHER_STACKS: FunctionId = FunctionId(1);
    pub(crate) const TRACING_OFF: FunctionId = FunctionId(2);
    pub(crate) const ANONYMOUS: FunctionId = FunctionId(3);
    const RESERVED: [&str; 4] = ["(no function)", "(other stacks)", "(tracing off)", "(anonymous code)"];

    pub(crate) fn of(index: usize) -> FunctionId {
        FunctionId(index as u32)
    }

    #[inline(always)]
    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

/// A run of addresses in one function.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Place {
    start: u64,
    length: u64,
    /// `None` for a linker's stubs.
    pub(crate) function: Option<FunctionId>,
    /// Whether the function begins at `start`.
    is_entry: bool,
}

impl Place {
    #[inline(always)]
    pub(crate) fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.length
    }

    #[inline(always)]
    pub(crate) fn starts_at(&self, address: u64) -> bool {
        self.is_entry && address == self.start
    }
}

/// A file that code has run from.
struct Module {
    file: FileId,
    path: Arc<str>,
    bounds: Bounds,
    /// The functions that have run, by their piece of `bounds`.
    functions: BTreeMap<usize, FunctionId>,
    /// Read when a stack is first unwound through the file.
    unwind_table: Option<UnwindTable>,
}

impl Module {
    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }
}

#[derive(Default)]
pub(crate) struct Symbols {
    modules: Vec<Module>,
    by_file: BTreeMap<(FileId, Arc<str>), usize>,
    /// The module and the piece of each function after the reserved ones.
    functions: Vec<(usize, usize)>,
    /// A name to look out for, and the functions that have it.
    wanted: Option<String>,
    found: Vec<FunctionId>,
}

impl Symbols {
    pub(crate) fn new(wanted: Option<String>) -> Symbols {
        Symbols { wanted, ..Symbols::default() }
    }

    /// Whether a function has the wanted name.
    #[inline]
    pub(crate) fn is_wanted(&self, function: FunctionId) -> bool {
        self.found.contains(&function)
    }

    /// Whether any file that has run defines the wanted name.
    pub(crate) fn knows_wanted(&self) -> bool {
        self.modules.iter().any(|module| !module.bounds.wanted.is_empty())
    }

    /// The place of an address, which lies in `region`. If that is `None`, the place holds nothing.
    #[inline(never)]
    pub(crate) fn locate(&mut self, region: Option<&Region>, address: u64) -> Place {
        let anonymous = Place { function: Some(FunctionId::ANONYMOUS), ..Place::default() };
        let Some(region) = region else { return anonymous };
        let Some((module, linked)) = self.in_module(region, address) else {
            return Place { start: region.start, length: region.end - region.start, ..anonymous };
        };
        let bounds = &self.modules[module].bounds;
        let (piece, range) = bounds.piece_at(linked);
        let (before, after) = (linked - range.start, range.end - linked);
        let start = address - before.min(address - region.start);
        let length = address + after.min(region.end - address) - start;
        let role = bounds.pieces[piece].role;
        let function = match role {
            Role::Stubs => None,
            Role::ColdPartOf(owner) => Some(self.function(module, owner)),
            Role::Function | Role::Code => Some(self.function(module, piece)),
        };
        Place {
            start,
            length,
            function,
            is_entry: role == Role::Function && start == address.wrapping_sub(before),
        }
    }

    /// The module of an address, and the address that the linker gave it.
    fn in_module(&mut self, region: &Region, address: u64) -> Option<(usize, u64)> {
        let file = region.file?;
        let module = *self.by_file.entry((file, region.name.clone())).or_insert_with(|| {
            let bounds =
                Bounds::read(&elf::find(file, &region.name).unwrap_or_default(), self.wanted.as_deref());
            let (path, functions) = (region.name.clone(), BTreeMap::new());
            self.modules.push(Module { file, path, bounds, functions, unwind_table: None });
            self.modules.len() - 1
        });
        Some((
            module,
            self.modules[module].bounds.address_of(region.offset.wrapping_add(address - region.start)),
        ))
    }

    fn function(&mut self, module: usize, piece: usize) -> FunctionId {
        let Module { bounds, functions, .. } = &mut self.modules[module];
        *functions.entry(piece).or_insert_with(|| {
            let function = FunctionId::of(FunctionId::RESERVED.len() + self.functions.len());
            self.functions.push((module, piece));
            if bounds.wanted.contains(&bounds.pieces[piece].start) {
                self.found.push(function);
            }
            function
        })
    }
}
