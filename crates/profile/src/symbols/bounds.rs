//! Divides a file's addresses among its functions, by its symbols and, where it has none, its unwind tables.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use addr2line::gimli::{self, UnwindSection};
use ergscope_linux::obscurity;
use object::{Object, ObjectSection, ObjectSegment, ObjectSymbol, SectionKind, SymbolKind};

use super::elf::{self, Elf};
use super::names::answers_to;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    Function,
    /// Code whose beginning is unknown, or is a mere label.
    Code,
    /// What the compiler moved out of the function in this piece.
    ColdPartOf(usize),
    /// The procedure linkage table.
    Stubs,
}

/// The addresses from `start` to the next piece.
pub(super) struct Piece {
    pub(super) start: u64,
    pub(super) role: Role,
    /// As the linker spells it.
    pub(super) symbol: Option<Box<str>>,
}

/// What one symbol, unwind entry or section says. A `size` of zero is unknown.
struct Claim {
    piece: Piece,
    size: u64,
}

#[derive(Default)]
pub(super) struct Bounds {
    /// They cover every address, in order.
    pub(super) pieces: Vec<Piece>,
    /// Where the functions of the wanted name start.
    pub(super) wanted: Vec<u64>,
    /// The bytes of the file that each segment loads, and its address.
    segments: Vec<(Range<u64>, u64)>,
}

impl Bounds {
    /// A file that cannot be read is one piece.
    pub(super) fn read(path: &Path, wanted: Option<&str>) -> Bounds {
        let (mut bounds, mut claims) = (Bounds::default(), Vec::new());
        elf::with_file(path, |elf| {
            for segment in elf.segments() {
                let (offset, size) = segment.file_range();
                bounds.segments.push((offset..offset.saturating_add(size), segment.address()));
            }
            claim_symbols(elf, &mut claims);
            if let Some(debug) = elf.symbol_table().is_none().then(|| elf::debug_file(elf, path)).flatten() {
                elf::with_file(&debug, |debug| claim_symbols(debug, &mut claims));
            }
            if elf.sections().next().is_none() {
                claim_exports(elf, &mut claims);
            }
            claim_sections(elf, &mut claims);
            claim_unwind_entries(elf, &mut claims);
        });
        if let Some(wanted) = wanted {
            let pieces = claims.iter().map(|claim| &claim.piece);
            let named =
                pieces.filter(|piece| piece.symbol.as_ref().is_some_and(|symbol| answers_to(symbol, wanted)));
            bounds.wanted = named.map(|piece| piece.start).collect();
        }
        bounds.pieces = divide(claims);
        join_cold_parts(&mut bounds.pieces);
        bounds
    }

    /// The address that the linker gave a byte of the file. It is never `u64::MAX`.
    pub(super) fn address_of(&self, offset: u64) -> u64 {
        let segment = self.segments.iter().find(|(bytes, _)| bytes.contains(&offset));
        segment
            .map_or(offset, |(bytes, address)| address.wrapping_add(offset - bytes.start))
            .min(u64::MAX - 1)
    }

    pub(super) fn piece_at(&self, address: u64) -> (usize, Range<u64>) {
        let next = self.pieces.partition_point(|piece| piece.start <= address);
        (next - 1, self.pieces[next - 1].start..self.pieces.get(next).map_or(u64::MAX, |piece| piece.start))
    }
}

fn unnamed(start: u64, size: u64, role: Role) -> Claim {
    Claim { piece: Piece { start, role, symbol: None }, size }
}

fn claim_symbols(elf: &Elf, claims: &mut Vec<Claim>) {
    let is_code = |section: &object::Section<_>| match section.flags() {
        object::SectionFlags::Elf { sh_flags } => sh_flags & u64::from(object::elf::SHF_EXECINSTR) != 0,
        _ => false,
    };
    let code: Vec<_> = elf.sections().filter(is_code).map(|section| section.index()).collect();
    for symbol in elf.symbols().chain(elf.dynamic_symbols()) {
        let role = match symbol.kind() {
            _ if !symbol.section_index().is_some_and(|section| code.contains(&section)) => continue,
            SymbolKind::Text => Role::Function,
            SymbolKind::Unknown | SymbolKind::Label => Role::Code,
            _ => continue,
        };
        // The version of a symbol follows an `@`.
        let name = symbol.name().ok().and_then(|name| name.split('@').next()).filter(|name| !name.is_empty());
        // glibc's debug symbols have this before the names that it calls its own functions by.
        let name = name.map(|name| name.strip_prefix("__GI_").unwrap_or(name));
        claims.push(Claim {
            piece: Piece { start: symbol.address(), role, symbol: name.map(Box::from) },
            size: symbol.size(),
        });
    }
}

/// A file without sections, such as the simulator's own libraries, still tells its loader what it exports.
fn claim_exports(file: &Elf, claims: &mut Vec<Claim>) -> Option<()> {
    use object::elf::{DT_HASH, DT_STRSZ, DT_STRTAB, DT_SYMTAB, STT_FUNC, Sym64};
    use object::read::elf::{Dyn, ProgramHeader, Sym};
    let Elf::Elf64(elf) = file else { return None };
    let endian = elf.endian();
    let dynamic =
        elf.elf_program_headers().iter().find_map(|header| header.dynamic(endian, elf.data()).ok()?)?;
    let value =
        |tag| dynamic.iter().find(|entry| entry.tag32(endian) == Some(tag)).map(|entry| entry.d_val(endian));
    let table = |tag, size| file.segments().find_map(|segment| segment.data_range(value(tag)?, size).ok()?);
    // The hash table's second word is the number of symbols.
    let count = u32::from_le_bytes(table(DT_HASH, 8)?[4..].try_into().ok()?);
    let symbols = table(DT_SYMTAB, u64::from(count) * size_of::<Sym64<object::Endianness>>() as u64)?;
    let strings = table(DT_STRTAB, value(DT_STRSZ)?)?;
    let strings = object::StringTable::new(strings, 0, strings.len() as u64);
    for symbol in object::pod::slice_from_all_bytes::<Sym64<object::Endianness>>(symbols).ok()? {
        if symbol.st_type() == STT_FUNC && !symbol.is_undefined(endian) {
            let name = String::from_utf8_lossy(symbol.name(endian, strings).ok()?);
            let piece =
                Piece { start: symbol.st_value(endian), role: Role::Function, symbol: Some(name.into()) };
            claims.push(Claim { piece, size: symbol.st_size(endian) });
        }
    }
    Some(())
}

fn claim_sections(elf: &Elf, claims: &mut Vec<Claim>) {
    for section in elf.sections().filter(|section| section.kind() == SectionKind::Text) {
        claims.push(match section.name() {
            Ok(name) if name.starts_with(".plt") || name == ".iplt" => {
                unnamed(section.address(), section.size(), Role::Stubs)
            }
            _ => unnamed(section.address(), 0, Role::Code),
        });
    }
}

fn claim_unwind_entries(elf: &Elf, claims: &mut Vec<Claim>) -> Option<()> {
    let section = elf.section_by_name(".eh_frame")?;
    let mut frames = gimli::EhFrame::new(section.data().ok()?, gimli::LittleEndian);
    frames.set_address_size(if elf.is_64() { 8 } else { 4 });
    let bases = gimli::BaseAddresses::default().set_eh_frame(section.address());
    let mut entries = frames.entries(&bases);
    while let Some(entry) = entries.next().ok()? {
        if let gimli::CieOrFde::Fde(partial) = entry
            && let Ok(entry) = partial.parse(gimli::EhFrame::cie_from_offset)
        {
            claims.push(unnamed(entry.initial_address(), entry.len(), Role::Function));
        }
    }
    Some(())
}

/// Within a function of known size, only another function's symbol starts a piece.
fn divide(mut claims: Vec<Claim>) -> Vec<Piece> {
    fn rank(Claim { piece, .. }: &Claim) -> impl Ord {
        let familiarity = piece.symbol.as_deref().map(|name| (obscurity(name), name.len(), name));
        (piece.role != Role::Stubs, familiarity.is_none(), piece.role != Role::Function, familiarity)
    }
    claims.push(unnamed(0, 0, Role::Code));
    claims.sort_unstable_by(|a, b| a.piece.start.cmp(&b.piece.start).then_with(|| rank(a).cmp(&rank(b))));
    claims.dedup_by(|alias, kept| {
        let same = alias.piece.start == kept.piece.start;
        if same && kept.size == 0 && alias.size != 0 {
            (kept.size, kept.piece.role) = (alias.size, alias.piece.role);
        }
        same
    });
    let (mut pieces, mut end) = (Vec::new(), None);
    for Claim { piece, size } in claims {
        match end {
            Some(end) if piece.start < end && (piece.role != Role::Function || piece.symbol.is_none()) => {
                continue;
            }
            Some(start) if start < piece.start => {
                pieces.push(Piece { start, role: Role::Code, symbol: None })
            }
            _ => {}
        }
        end = (size > 0).then(|| piece.start.saturating_add(size)).max(end.filter(|&end| end > piece.start));
        pieces.push(piece);
    }
    pieces.extend(end.map(|start| Piece { start, role: Role::Code, symbol: None }));
    pieces
}

/// GCC and LLVM name the unlikely part of `f` `f.cold`.
fn join_cold_parts(pieces: &mut [Piece]) {
    let owner_name = |piece: &Piece| Some(piece.symbol.as_ref()?.split_once(".cold")?.0.to_owned());
    let mut owners: BTreeMap<String, Vec<usize>> =
        pieces.iter().filter_map(owner_name).map(|name| (name, Vec::new())).collect();
    for (index, piece) in pieces.iter().enumerate() {
        piece
            .symbol
            .as_ref()
            .and_then(|name| owners.get_mut(&**name))
            .into_iter()
            .for_each(|found| found.push(index));
    }
    for piece in pieces {
        match owner_name(piece).map(|name| &owners[&name][..]) {
            Some(&[owner]) => piece.role = Role::ColdPartOf(owner),
            Some(_) => piece.role = Role::Code,
            None => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn symbols_come_before_unwind_entries_and_labels_split_no_function() {
        let named = |start, size, role, name: &str| Claim {
            piece: Piece { start, role, symbol: Some(name.into()) },
            size,
        };
        let mut pieces = divide(vec![
            named(100, 50, Role::Function, "__libc_f"),
            named(100, 50, Role::Function, "f"),
            unnamed(100, 20, Role::Function),
            unnamed(120, 30, Role::Function),
            named(130, 0, Role::Code, "label"),
            unnamed(160, 10, Role::Function),
            named(170, 5, Role::Function, "f.cold"),
        ]);
        join_cold_parts(&mut pieces);
        let found: Vec<_> =
            pieces.iter().map(|piece| (piece.start, piece.role, piece.symbol.as_deref())).collect();
        let expected = [
            (0, Role::Code, None),
            (100, Role::Function, Some("f")),
            (150, Role::Code, None),
            (160, Role::Function, None),
            (170, Role::ColdPartOf(1), Some("f.cold")),
            (175, Role::Code, None),
        ];
        assert_eq!(found, expected);
    }
}
