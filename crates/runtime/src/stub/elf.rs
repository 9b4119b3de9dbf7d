//! The least ELF file that a dynamic loader accepts: one segment, and no sections.

use super::{FLUSHER, FUNCTION_BYTES, THREAD_CREATOR, function, i386, shared_code, with_functions};

/// The sizes that differ between ELF's two classes.
#[derive(Clone, Copy, PartialEq)]
struct Class {
    word: usize,
    header: usize,
    program_header: usize,
    symbol: usize,
}

const ELF32: Class = Class { word: 4, header: 52, program_header: 32, symbol: 16 };
const ELF64: Class = Class { word: 8, header: 64, program_header: 56, symbol: 24 };

const PROGRAM_HEADERS: usize = 3;
/// The C library's functions that the code calls, and where their addresses go.
const IMPORTS: [(&str, u64); 2] = [("pthread_create", THREAD_CREATOR), ("fflush", FLUSHER)];
/// The null symbol and the imports come before the exports.
const FIRST_EXPORT: usize = 1 + IMPORTS.len();
/// The version of symbols that have none. The library's own versions follow it.
const BASE_VERSION: u16 = 1;

/// A function that a library defines.
pub(crate) struct Export {
    pub(crate) name: &'static str,
    /// An index into the library's versions. A symbol without one serves them all.
    pub(crate) version: Option<usize>,
}

/// The bytes of a file, or of one of its tables.
#[derive(Default)]
struct Bytes(Vec<u8>);

impl Bytes {
    /// Appends fields, each a value and its size.
    fn fields(&mut self, fields: &[(u64, usize)]) {
        fields.iter().for_each(|&(value, size)| self.0.extend(&value.to_le_bytes()[..size]));
    }

    /// Appends a table, and returns its address.
    fn table(&mut self, bytes: &[u8]) -> u64 {
        let start = self.0.len().next_multiple_of(16);
        self.0.resize(start, 0);
        self.0.extend(bytes);
        start as u64
    }

    fn string(&mut self, text: &str) -> u64 {
        let start = self.0.len();
        self.0.extend(text.bytes().chain([0]));
        start as u64
    }
}

/// A library whose functions make the calls from `first_call` on.
pub(crate) fn shared_object(name: &str, versions: &[&str], exports: &[Export], first_call: u64) -> Vec<u8> {
    library(ELF64, name, versions, exports, first_call)
}

/// The same for 32-bit programs.
pub(crate) fn shared_object_for_i386(
    name: &str,
    versions: &[&str],
    exports: &[Export],
    first_call: u64,
) -> Vec<u8> {
    library(ELF32, name, versions, exports, first_call)
}

/// The relocations of code at `text`, the size of one, and the tag of their table.
fn relocations(class: Class, text: u64) -> (Bytes, u64, u64) {
    const X86_64_GLOB_DAT: u64 = 6;
    const I386_PC32: u64 = 2;
    const I386_RELATIVE: u64 = 8;
    const DT_RELA: u64 = 7;
    const DT_REL: u64 = 17;
    let mut table = Bytes::default();
    if class == ELF64 {
        for ((_, place), symbol) in IMPORTS.into_iter().zip(1..) {
            table.fields(&[(text + place, 8), (X86_64_GLOB_DAT, 4), (symbol, 4), (0, 8)]);
        }
        return (table, 24, DT_RELA);
    }
    for (place, symbol) in i386::IMPORT_PLACES.into_iter().zip(1..) {
        table.fields(&[(text + place, 4), (I386_PC32, 1), (symbol, 3)]);
    }
    table.fields(&[(text + i386::OWN_ADDRESS, 4), (I386_RELATIVE, 4)]);
    (table, 8, DT_REL)
}

fn library(class: Class, name: &str, versions: &[&str], exports: &[Export], first_call: u64) -> Vec<u8> {
    const NO_DELETE: u64 = 8;
    let mut file = Bytes(vec![0; class.header + PROGRAM_HEADERS * class.program_header]);
    let mut strings = Bytes(vec![0]);
    let text = file.table(&[]);
    let shared = if class == ELF64 { shared_code() } else { i386::shared_code(text) };
    file.table(&with_functions(shared, first_call, exports.len()));
    let (relocation, relocation_bytes, tag) = relocations(class, text);
    let entries = [
        (1, strings.string("libpthread.so.0")), // DT_NEEDED
        (14, strings.string(name)),             // DT_SONAME
        (4, file.table(&hash_table(exports))),  // DT_HASH
        (6, file.table(&symbols(class, exports, text, &mut strings))), // DT_SYMTAB
        (11, class.symbol as u64),              // DT_SYMENT
        (0x6fff_fff0, file.table(&symbol_versions(exports))), // DT_VERSYM
        (0x6fff_fffc, file.table(&definitions(name, versions, &mut strings))), // DT_VERDEF
        (0x6fff_fffd, 1 + versions.len() as u64), // DT_VERDEFNUM
        (tag, file.table(&relocation.0)),       // DT_RELA or DT_REL
        (tag + 1, relocation.0.len() as u64),   // their size
        (tag + 2, relocation_bytes),            // the size of one
        (5, file.table(&strings.0)),            // DT_STRTAB
        (10, strings.0.len() as u64),           // DT_STRSZ
        (0x6fff_fffb, NO_DELETE),               // DT_FLAGS_1: the callback thread outlives dlclose
        (0, 0),
    ];
    let mut dynamic = Bytes::default();
    entries.iter().for_each(|&(tag, value)| dynamic.fields(&[(tag, class.word), (value, class.word)]));
    let headers = headers(class, file.table(&dynamic.0), file.0.len() as u64);
    file.0[..headers.len()].copy_from_slice(&headers);
    file.0
}

/// The file's header and the program headers. The dynamic table is last in the file.
fn headers(class: Class, dynamic: u64, size: u64) -> Vec<u8> {
    const SHARED_OBJECT: u64 = 3;
    const I386: u64 = 3;
    const X86_64: u64 = 62;
    const LOAD: u64 = 1;
    const DYNAMIC: u64 = 2;
    const STACK: u64 = 0x6474_e551;
    const READ_WRITE: u64 = 6;
    const EXECUTE: u64 = 1;
    let (word, header, entry) = (class.word, class.header as u64, class.program_header as u64);
    let (identity, machine) = if class == ELF64 { (2, X86_64) } else { (1, I386) };
    let mut bytes = Bytes(b"\x7fELF".into());
    bytes.fields(&[(identity, 1), (1, 1), (1, 2), (0, 8)]);
    bytes.fields(&[(SHARED_OBJECT, 2), (machine, 2), (1, 4), (0, word), (header, word), (0, word), (0, 4)]);
    bytes.fields(&[(header, 2), (entry, 2), (PROGRAM_HEADERS as u64, 2), (0, 6)]);
    for (kind, flags, start, end, alignment) in [
        (LOAD, READ_WRITE | EXECUTE, 0, size, 4096),
        (DYNAMIC, READ_WRITE, dynamic, size, 8),
        (STACK, READ_WRITE, 0, 0, 16),
    ] {
        // The classes have the flags in different places.
        let (early, late) = if class == ELF64 { (4, 0) } else { (0, 4) };
        bytes.fields(&[(kind, 4), (flags, early), (start, word), (start, word), (start, word)]);
        bytes.fields(&[(end - start, word), (end - start, word), (flags, late), (alignment, word)]);
    }
    bytes.0
}

fn symbols(class: Class, exports: &[Export], text: u64, strings: &mut Bytes) -> Vec<u8> {
    const GLOBAL_FUNCTION: u64 = 0x12;
    let mut table = Bytes(vec![0; class.symbol]);
    let mut add = |name, section, address, size| {
        let (kind, place) =
            ([(GLOBAL_FUNCTION, 2), (section, 2)], [(address, class.word), (size, class.word)]);
        table.fields(&[(strings.string(name), 4)]);
        table.fields(if class == ELF64 { [kind, place] } else { [place, kind] }.as_flattened());
    };
    IMPORTS.into_iter().for_each(|(name, _)| add(name, 0, 0, 0));
    for (index, export) in exports.iter().enumerate() {
        add(export.name, 1, text + function(index), FUNCTION_BYTES);
    }
    table.0
}

/// Each bucket's chain keeps the order of the exports, so that the loader takes the first that fits.
fn hash_table(exports: &[Export]) -> Vec<u8> {
    let (mut buckets, mut chains) = (vec![0; 2 * exports.len() + 1], vec![0; FIRST_EXPORT + exports.len()]);
    for (index, export) in exports.iter().enumerate().rev() {
        let (symbol, bucket) = (FIRST_EXPORT + index, hash(export.name) as usize % buckets.len());
        chains[symbol] = std::mem::replace(&mut buckets[bucket], symbol);
    }
    let words = [buckets.len(), chains.len()].into_iter().chain(buckets).chain(chains);
    words.flat_map(|word| (word as u32).to_le_bytes()).collect()
}

fn symbol_versions(exports: &[Export]) -> Vec<u8> {
    let own = exports.iter().map(|export| BASE_VERSION + export.version.map_or(0, |index| 1 + index as u16));
    let imports = IMPORTS.map(|_| BASE_VERSION);
    [0].into_iter().chain(imports).chain(own).flat_map(u16::to_le_bytes).collect()
}

fn definitions(library: &str, versions: &[&str], strings: &mut Bytes) -> Vec<u8> {
    let mut table = Bytes::default();
    for (index, name) in [library].iter().chain(versions).enumerate() {
        let (is_base, next) = (u64::from(index == 0), if index == versions.len() { 0 } else { 28 });
        let number = u64::from(BASE_VERSION) + index as u64;
        table.fields(&[
            (1, 2),
            (is_base, 2),
            (number, 2),
            (1, 2),
            (hash(name).into(), 4),
            (20, 4),
            (next, 4),
        ]);
        table.fields(&[(strings.string(name), 4), (0, 4)]);
    }
    table.0
}

/// The System V ABI's hash of a name.
fn hash(name: &str) -> u32 {
    name.bytes().fold(0, |hash: u32, byte| {
        let hash = (hash << 4).wrapping_add(byte.into());
        (hash ^ (hash >> 24 & 0xf0)) & 0x0fff_ffff
    })
}
