//! Links the relocatable ELF object that LLVM writes for AMD's GPUs into one run of bytes.

use object::elf::{EM_AMDGPU, SHF_ALLOC, SHF_EXECINSTR};
use object::{
    File, Object, ObjectSection, ObjectSymbol, Relocation, RelocationFlags, RelocationTarget, SectionFlags,
    SectionIndex, SymbolFlags,
};
use thiserror::Error;

use crate::memory::OutOfMemory;
use crate::transfer::number_in;

pub(crate) const MAX_CODE_BYTES: u64 = 16 << 20;
const MAX_IMAGE_BYTES: u64 = 256 << 20;
const MAX_ALIGNMENT: u64 = 4096;
const MAX_SECTIONS: usize = 4096;
const MAX_SYMBOLS: usize = 1 << 16;
const MAX_NAME_BYTES: usize = 4096;

// Relocation types, from LLVM's "User Guide for AMDGPU Backend".
const ABS32_LO: u32 = 1;
const ABS32_HI: u32 = 2;
const ABS64: u32 = 3;
const REL32: u32 = 4;
const REL64: u32 = 5;
const ABS32: u32 = 6;
const REL32_LO: u32 = 10;
const REL32_HI: u32 = 11;

/// Why a compiled program cannot be loaded.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum LoadError {
    /// It is damaged, too large, or not for this GPU.
    #[error("the GPU program cannot be read: {0}")]
    Malformed(String),
    /// It uses these symbols, and nothing defines them.
    #[error("the GPU program uses what is not defined: {}", .0.join(", "))]
    Undefined(Vec<String>),
    /// The device is full.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

pub(crate) fn malformed(why: impl ToString) -> LoadError {
    LoadError::Malformed(why.to_string())
}

/// A name for a place in the code.
#[derive(Debug)]
pub(crate) struct Symbol {
    pub(crate) name: String,
    pub(crate) offset: usize,
    pub(crate) size: usize,
    /// Its ELF type.
    pub(crate) kind: u8,
}

/// The code, and after it the constants.
#[derive(Debug)]
pub(crate) struct Image {
    pub(crate) bytes: Vec<u8>,
    pub(crate) code_bytes: usize,
    /// In order of offset.
    pub(crate) symbols: Vec<Symbol>,
    /// The ELF header's flags, which name the chip.
    pub(crate) flags: u32,
    patches: Vec<Patch>,
}

/// A relocation, with both ends as offsets into the image.
#[derive(Debug)]
struct Patch {
    kind: u32,
    place: usize,
    target: u64,
}

impl Image {
    pub(crate) fn read(object: &[u8]) -> Result<Image, LoadError> {
        let file = File::parse(object).map_err(malformed)?;
        let for_amdgpu = object.get(18..20) == Some(&EM_AMDGPU.to_le_bytes());
        let (object::FileFlags::Elf { e_flags: flags, .. }, true) = (file.flags(), for_amdgpu) else {
            return Err(malformed("it is not an object for AMD's GPUs"));
        };
        if file.sections().count() > MAX_SECTIONS || file.symbols().count() > MAX_SYMBOLS {
            return Err(malformed(format!("it has over {MAX_SECTIONS} sections or {MAX_SYMBOLS} symbols")));
        }
        let mut image =
            Image { bytes: Vec::new(), code_bytes: 0, symbols: Vec::new(), flags, patches: Vec::new() };
        let mut starts = Starts(Vec::new());
        image.place_sections(&file, SHF_ALLOC | SHF_EXECINSTR, MAX_CODE_BYTES, &mut starts)?;
        image.code_bytes = image.bytes.len();
        image.place_sections(&file, SHF_ALLOC, MAX_IMAGE_BYTES, &mut starts)?;
        image.read_symbols(&file, &starts)?;
        for &(index, start) in &starts.0 {
            for (offset, relocation) in file.section_by_index(index).map_err(malformed)?.relocations() {
                image.add_patch(&file, &starts, start.saturating_add(offset), &relocation)?;
            }
        }
        Ok(image)
    }

    fn place_sections(
        &mut self,
        file: &File,
        kind: u32,
        limit: u64,
        starts: &mut Starts,
    ) -> Result<(), LoadError> {
        for section in file.sections() {
            let SectionFlags::Elf { sh_flags } = section.flags() else { continue };
            if sh_flags as u32 & (SHF_ALLOC | SHF_EXECINSTR) != kind {
                continue;
            }
            let start = (self.bytes.len() as u64).next_multiple_of(section.align().clamp(1, MAX_ALIGNMENT));
            let end = start.saturating_add(section.size());
            if end > limit {
                return Err(malformed(format!("its code or its constants exceed {} MiB", limit >> 20)));
            }
            self.bytes.resize(start as usize, 0);
            self.bytes.extend_from_slice(section.data().map_err(malformed)?);
            self.bytes.resize(end as usize, 0);
            starts.0.push((section.index(), start));
        }
        Ok(())
    }

    fn read_symbols(&mut self, file: &File, starts: &Starts) -> Result<(), LoadError> {
        let mut undefined = Vec::new();
        for symbol in file.symbols() {
            let name = symbol.name().map_err(malformed)?;
            if name.len() > MAX_NAME_BYTES {
                return Err(malformed(format!("a name is longer than {MAX_NAME_BYTES} bytes")));
            }
            if symbol.is_undefined() && !name.is_empty() {
                undefined.push(name.to_owned());
            }
            let offset = starts.offset_of(&symbol).filter(|&offset| offset < self.code_bytes as u64);
            if let (Some(offset), SymbolFlags::Elf { st_info, .. }) = (offset, symbol.flags()) {
                let size = symbol.size().min(self.code_bytes as u64 - offset) as usize;
                self.symbols.push(Symbol {
                    name: name.to_owned(),
                    offset: offset as usize,
                    size,
                    kind: st_info & 15,
                });
            }
        }
        self.symbols.sort_by_key(|symbol| symbol.offset);
        if undefined.is_empty() { Ok(()) } else { Err(LoadError::Undefined(undefined)) }
    }

    fn add_patch(
        &mut self,
        file: &File,
        starts: &Starts,
        place: u64,
        relocation: &Relocation,
    ) -> Result<(), LoadError> {
        let (RelocationFlags::Elf { r_type: kind }, RelocationTarget::Symbol(symbol)) =
            (relocation.flags(), relocation.target())
        else {
            return Err(malformed("a relocation names no symbol"));
        };
        let symbol = file.symbol_by_index(symbol).map_err(malformed)?;
        let target =
            starts.offset_of(&symbol).ok_or_else(|| malformed("a relocation points outside the program"))?;
        let width =
            width_of(kind).ok_or_else(|| malformed(format!("relocation type {kind} is not supported")))?;
        let field = self.bytes.get(place as usize..).and_then(|rest| rest.get(..width));
        let field = field.ok_or_else(|| malformed("a relocation lies outside the program"))?;
        let addend = match (relocation.has_implicit_addend(), width) {
            (false, _) => relocation.addend(),
            (true, 4) => i64::from(number_in(field) as i32),
            (true, _) => number_in(field) as i64,
        };
        self.patches.push(Patch { kind, place: place as usize, target: target.wrapping_add_signed(addend) });
        Ok(())
    }

    /// Fills in the addresses for an image that starts at `base`.
    pub(crate) fn relocate(&mut self, base: u64) {
        for &Patch { kind, place, target } in &self.patches {
            let value = match kind {
                REL32 | REL64 | REL32_LO => target.wrapping_sub(place as u64),
                REL32_HI => target.wrapping_sub(place as u64) >> 32,
                ABS32_HI => base.wrapping_add(target) >> 32,
                _ => base.wrapping_add(target),
            };
            let width = width_of(kind).expect("it was checked on reading");
            self.bytes[place..][..width].copy_from_slice(&value.to_le_bytes()[..width]);
        }
    }
}

fn width_of(relocation: u32) -> Option<usize> {
    match relocation {
        ABS32 | ABS32_LO | ABS32_HI | REL32 | REL32_LO | REL32_HI => Some(4),
        ABS64 | REL64 => Some(8),
        _ => None,
    }
}

/// Where each loaded section starts in the image.
struct Starts(Vec<(SectionIndex, u64)>);

impl Starts {
    fn offset_of(&self, symbol: &object::Symbol) -> Option<u64> {
        let section = symbol.section_index()?;
        self.0.iter().find(|&&(index, _)| index == section)?.1.checked_add(symbol.address())
    }
}
