//! The code and the symbols of an x86 ELF file, for listings.

use std::collections::BTreeMap;

use anyhow::{Context, bail};
use ergscope_x86::{Bitness, Syntax, disassemble};
use object::elf::{PF_X, SHF_EXECINSTR};
use object::{
    Architecture, File, Object, ObjectKind, ObjectSection, ObjectSegment, ObjectSymbol, ObjectSymbolTable,
    RelocationTarget, SectionFlags, SectionIndex, SegmentFlags, SymbolKind,
};

/// A section of machine code.
pub(crate) struct Code<'a> {
    pub(crate) name: &'a str,
    pub(crate) address: u64,
    pub(crate) bytes: &'a [u8],
    index: Option<SectionIndex>,
}

#[derive(Clone)]
pub(crate) struct Symbol {
    pub(crate) name: String,
    /// Zero if unknown.
    pub(crate) size: u64,
    address: u64,
    section: Option<SectionIndex>,
}

pub(crate) struct Elf<'a> {
    pub(crate) bitness: Bitness,
    pub(crate) code: Vec<Code<'a>>,
    /// By section in an object file, where each section starts at zero. Else all stand under `None`.
    symbols: BTreeMap<Option<usize>, Vec<Symbol>>,
    is_relocatable: bool,
}

impl<'a> Elf<'a> {
    pub(crate) fn parse(bytes: &'a [u8]) -> anyhow::Result<Elf<'a>> {
        if !bytes.starts_with(&object::elf::ELFMAG) {
            bail!("this is not an ELF file");
        }
        let file = File::parse(bytes).context("the ELF file is cut or damaged")?;
        let bitness = match file.architecture() {
            Architecture::X86_64 | Architecture::X86_64_X32 => Bitness::Bits64,
            Architecture::I386 => Bitness::Bits32,
            other => bail!("the file holds code for {other:?}, not for x86"),
        };
        let code = code_of(&file).context("the ELF file is cut or damaged")?;
        let is_relocatable = file.kind() == ObjectKind::Relocatable;
        let mut elf = Elf { bitness, code, symbols: BTreeMap::new(), is_relocatable };
        let imports = imports(&file);
        for symbol in [defined(&file), elf.stubs(&imports), imports].concat() {
            elf.symbols.entry(elf.scope(symbol.section)).or_default().push(symbol);
        }
        for symbols in elf.symbols.values_mut() {
            // Of several names for one address, the plainest comes first.
            symbols.sort_by_key(|symbol| (symbol.address, symbol.name.starts_with('_'), symbol.name.len()));
        }
        Ok(elf)
    }

    /// The symbols that lie in `code`, in order, each with its offset.
    pub(crate) fn symbols_in(&self, code: &Code) -> Vec<(usize, &Symbol)> {
        let offset = |symbol: &Symbol| usize::try_from(symbol.address.checked_sub(code.address)?).ok();
        let all = self.seen_from(code).iter().filter_map(|symbol| Some((offset(symbol)?, symbol)));
        all.filter(|&(offset, _)| offset < code.bytes.len()).collect()
    }

    /// An address that `code` refers to, as `name` or `name+0x10`.
    pub(crate) fn describe(&self, code: &Code, address: u64) -> Option<String> {
        let symbols = self.seen_from(code);
        let start = symbols[..symbols.partition_point(|symbol| symbol.address <= address)].last()?.address;
        let symbol = &symbols[symbols.partition_point(|symbol| symbol.address < start)];
        match address - start {
            0 => Some(symbol.name.clone()),
            offset => (offset < symbol.size).then(|| format!("{}+{offset:#x}", symbol.name)),
        }
    }

    fn scope(&self, section: Option<SectionIndex>) -> Option<usize> {
        section.filter(|_| self.is_relocatable).map(|index| index.0)
    }

    fn seen_from(&self, code: &Code) -> &[Symbol] {
        self.symbols.get(&self.scope(code.index)).map_or(&[], Vec::as_slice)
    }

    /// Names each stub of the procedure linkage table after the import that it jumps through.
    fn stubs(&self, imports: &[Symbol]) -> Vec<Symbol> {
        let imports: BTreeMap<u64, &str> =
            imports.iter().map(|slot| (slot.address, slot.name.as_str())).collect();
        let mut stubs = Vec::new();
        for code in self.code.iter().filter(|code| code.name.starts_with(".plt")) {
            let mut landing_pad = None;
            for line in disassemble(code.bytes, code.address, self.bitness, Syntax::Att) {
                if let Some(import) = line.target.and_then(|target| imports.get(&target)) {
                    let (name, address) =
                        (import.replace("@got", "@plt"), landing_pad.unwrap_or(line.address));
                    stubs.push(Symbol { name, size: 0, address, section: None });
                }
                landing_pad = line.text.starts_with("endbr").then_some(line.address);
            }
        }
        stubs
    }
}

/// The executable sections or, in a file stripped of sections, segments.
fn code_of<'a>(file: &File<'a>) -> object::Result<Vec<Code<'a>>> {
    let mut code = Vec::new();
    for section in file.sections() {
        if matches!(section.flags(), SectionFlags::Elf { sh_flags } if sh_flags & u64::from(SHF_EXECINSTR) != 0)
        {
            let (name, index) = (section.name().unwrap_or("?"), Some(section.index()));
            code.push(Code { name, address: section.address(), bytes: section.data()?, index });
        }
    }
    let has_sections = file.sections().next().is_some();
    for segment in file.segments().filter(|_| !has_sections) {
        if matches!(segment.flags(), SegmentFlags::Elf { p_flags } if p_flags & PF_X != 0) {
            code.push(Code {
                name: "a segment",
                address: segment.address(),
                bytes: segment.data()?,
                index: None,
            });
        }
    }
    code.retain(|code| !code.bytes.is_empty());
    Ok(code)
}

fn defined(file: &File) -> Vec<Symbol> {
    let is_place =
        |kind| matches!(kind, SymbolKind::Text | SymbolKind::Data | SymbolKind::Label | SymbolKind::Unknown);
    let symbols = file.symbols().chain(file.dynamic_symbols()).filter(|symbol| is_place(symbol.kind()));
    let convert = |symbol: object::Symbol| {
        let name = symbol.name().ok().filter(|name| !name.is_empty())?.into();
        Some(Symbol {
            name,
            size: symbol.size(),
            address: symbol.address(),
            section: Some(symbol.section_index()?),
        })
    };
    symbols.filter_map(convert).collect()
}

/// The slots of the global offset table that the dynamic linker fills with an import's address.
fn imports(file: &File) -> Vec<Symbol> {
    let table = file.dynamic_symbol_table();
    let slot = |(address, relocation): (u64, object::Relocation)| {
        let RelocationTarget::Symbol(index) = relocation.target() else { return None };
        let symbol =
            table.as_ref()?.symbol_by_index(index).ok().filter(|symbol| symbol.address() != address)?;
        Some(Symbol { name: format!("{}@got", symbol.name().ok()?), size: 0, address, section: None })
    };
    file.dynamic_relocations().into_iter().flatten().filter_map(slot).collect()
}
