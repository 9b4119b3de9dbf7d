//! The outer ELF file has a symbol for each kernel's metadata, and one for an inner ELF file. That holds the kernel
//! in one or more encodings, each with its code and with notes that give the values of registers.

use std::collections::BTreeMap;
use std::ops::Range;

use object::elf::{ELFCLASS32, ELFMAG, FileHeader32, PT_NOTE, ProgramHeader32, SectionHeader32};
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, Sym};
use object::{LittleEndian as Le, SectionIndex};

use super::metadata::Metadata;
use crate::image::{LoadError, MAX_CODE_BYTES, malformed};

/// The values of `e_machine` that name AMD's GPUs. Those above are its CPU targets.
const MACHINES: Range<u16> = 1001..2001;
const CHIPS: [&str; 5] = ["tahiti", "pitcairn", "capeverde", "oland", "hainan"];
const MAX_SYMBOLS: usize = 1 << 14;
/// The segment that lists an inner file's encodings, five words each: machine, type, offset, size and flags.
const ENCODING_DICTIONARY: u32 = 0x7000_0002;
/// The machine of the encoding in AMD's intermediate language.
const INTERMEDIATE_LANGUAGE: u32 = 25;
/// The type of the note that holds pairs of a register's address and its value.
const PROGRAM_INFO: u32 = 1;

/// Whether a file is an OpenCL binary of AMD's Catalyst drivers, for any GPU.
pub fn is_catalyst(file: &[u8]) -> bool {
    let machine = file.get(18..).and_then(<[u8]>::first_chunk).map(|&bytes| u16::from_le_bytes(bytes));
    file.starts_with(&ELFMAG) && machine.is_some_and(|machine| MACHINES.contains(&machine))
}

pub(super) struct Container<'a> {
    pub(super) kernels: Vec<Kernel<'a>>,
    /// The program's `__constant` variables, and the tables of its mathematical functions.
    pub(super) constants: &'a [u8],
}

pub(super) struct Kernel<'a> {
    pub(super) name: String,
    pub(super) metadata: Metadata,
    pub(super) code: &'a [u8],
    settings: BTreeMap<u32, u32>,
}

impl Kernel<'_> {
    /// The value of a register, or of a pseudo-register that only the driver reads.
    pub(super) fn setting(&self, address: u32) -> u32 {
        self.settings.get(&address).copied().unwrap_or(0)
    }
}

impl<'a> Container<'a> {
    pub(super) fn read(binary: &'a [u8]) -> Result<Container<'a>, LoadError> {
        if binary.get(4) != Some(&ELFCLASS32) {
            return Err(malformed(
                "it is a Catalyst binary with 64-bit addresses; only those with 32 are read",
            ));
        }
        let symbols = symbols(binary)?;
        let (mut kernels, mut bytes) = (Vec::new(), 0);
        for (symbol, inner) in &symbols {
            let Some(name) = symbol.strip_suffix("_kernel") else { continue };
            let Some(metadata) = symbols.get(&*format!("{name}_metadata")) else { continue };
            // Symbols may overlap, so the file's size does not bound their sum.
            bytes += (inner.len() + metadata.len()) as u64;
            if bytes > 4 * MAX_CODE_BYTES {
                return Err(malformed("its kernels exceed 64 MiB"));
            }
            let about = |why| malformed(format!("kernel `{}` {why}", name.escape_debug()));
            kernels.push(Kernel::read(name, metadata, inner).map_err(about)?);
        }
        if kernels.is_empty() {
            return Err(malformed("it is a Catalyst binary without machine code"));
        }
        if kernels.iter().map(|kernel| kernel.code.len() as u64).sum::<u64>() > MAX_CODE_BYTES {
            return Err(malformed("its code exceeds 16 MiB"));
        }
        let constants = symbols.iter().find(|(symbol, _)| symbol.ends_with("_global"));
        Ok(Container { kernels, constants: constants.map_or(&[], |(_, bytes)| bytes) })
    }
}

/// The contents of each symbol, by what follows `__OpenCL_` in its name.
fn symbols(binary: &[u8]) -> Result<BTreeMap<&str, &[u8]>, LoadError> {
    let sections = FileHeader32::<Le>::parse(binary).and_then(|header| header.sections(Le, binary));
    let sections = sections.map_err(malformed)?;
    let table = sections.symbols(Le, binary, object::elf::SHT_SYMTAB).map_err(malformed)?;
    if table.len() > MAX_SYMBOLS {
        return Err(malformed(format!("it has more than {MAX_SYMBOLS} symbols")));
    }
    let mut symbols = BTreeMap::new();
    for symbol in table.iter() {
        let name = str::from_utf8(table.symbol_name(Le, symbol).map_err(malformed)?);
        let Some(name) = name.ok().and_then(|name| name.strip_prefix("__OpenCL_")) else { continue };
        let section = sections.section(SectionIndex(symbol.st_shndx(Le).into())).map_err(malformed)?;
        let contents =
            part(section.data(Le, binary).map_err(malformed)?, symbol.st_value(Le), symbol.st_size(Le));
        symbols.insert(name, contents.ok_or_else(|| malformed("a symbol lies outside its section"))?);
    }
    Ok(symbols)
}

fn part(bytes: &[u8], offset: u32, size: u32) -> Option<&[u8]> {
    bytes.get(offset as usize..)?.get(..size as usize)
}

/// The bytes as records of `N` words.
fn records<const N: usize>(bytes: &[u8]) -> impl Iterator<Item = [u32; N]> {
    bytes.as_chunks::<4>().0.as_chunks::<N>().0.iter().map(|record| record.map(u32::from_le_bytes))
}

impl<'a> Kernel<'a> {
    fn read(name: &str, metadata: &[u8], inner: &'a [u8]) -> Result<Kernel<'a>, String> {
        let metadata = Metadata::read(&String::from_utf8_lossy(metadata))?;
        if !CHIPS.contains(&&*metadata.device.to_lowercase()) {
            let device = metadata.device.escape_debug();
            return Err(format!(
                "is a Catalyst binary for {device}; only those for Southern Islands are read"
            ));
        }
        let (code, settings) = machine_encoding(inner).ok_or("has no machine code, or is damaged")?;
        Ok(Kernel { name: name.into(), metadata, code, settings })
    }
}

/// The code and the settings of the encoding that a GPU runs.
fn machine_encoding(inner: &[u8]) -> Option<(&[u8], BTreeMap<u32, u32>)> {
    // The headers are read in place, and an inner file may start at any byte.
    let mut words = vec![0u32; inner.len().div_ceil(4)];
    let aligned = &mut object::bytes_of_slice_mut(&mut words)[..inner.len()];
    aligned.copy_from_slice(inner);
    let header = FileHeader32::<Le>::parse(&*aligned).ok()?;
    let (segments, sections) =
        (header.program_headers(Le, &*aligned).ok()?, header.sections(Le, &*aligned).ok()?);

    let dictionary = segments.iter().find(|segment| segment.p_type(Le) == ENCODING_DICTIONARY)?;
    let mut encodings = records::<5>(dictionary.data(Le, inner).ok()?);
    let [_, _, start, size, _] = encodings.find(|&[machine, ..]| machine != INTERMEDIATE_LANGUAGE)?;
    let within = |offset: u32| offset.wrapping_sub(start) < size;

    let is_code = |section: &&SectionHeader32<Le>| {
        within(section.sh_offset(Le)) && sections.section_name(Le, section) == Ok(b".text")
    };
    let code = sections.iter().find(is_code)?.data(Le, inner).ok()?;
    let is_notes =
        |segment: &&ProgramHeader32<Le>| segment.p_type(Le) == PT_NOTE && within(segment.p_offset(Le));
    let notes = segments.iter().find(is_notes)?.data(Le, inner).ok()?;
    Some((code, records(note(notes, PROGRAM_INFO)?).map(|[address, value]| (address, value)).collect()))
}

/// The contents of the first note of a type. Unlike other ELF notes, these are not padded.
fn note(mut notes: &[u8], wanted: u32) -> Option<&[u8]> {
    loop {
        let [name_size, size, kind] = records(notes).next()?;
        let (contents, rest) = notes[12..].get(name_size as usize..)?.split_at_checked(size as usize)?;
        if kind == wanted {
            return Some(contents);
        }
        notes = rest;
    }
}
