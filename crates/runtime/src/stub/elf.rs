//! The least ELF file that a dynamic loader accepts: one segment, and no sections.

use super::{FUNCTION_BYTES, THREAD_CREATOR, code, function};

const HEADER_BYTES: usize = 64;
const PROGRAM_HEADER_BYTES: usize = 56;
const PROGRAM_HEADERS: usize = 3;
/// The symbols before the exports: the null one, and `pthread_create`.
const FIRST_EXPORT: usize = 2;
/// The version of symbols that have none. The library's own versions follow it.
const BASE_VERSION: u16 = 1;

/// A function that a library defines.
pub(crate) struct Export {
    pub(crate) name: &'static str,
    /// An index into the library's versions. The loader refuses a program whose version of a symbol is missing.
    pub(crate) version: usize,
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
    const X86_64_GLOB_DAT: u64 = 6;
    const NO_DELETE: u64 = 8;
    let mut file = Bytes(vec![0; HEADER_BYTES + PROGRAM_HEADERS * PROGRAM_HEADER_BYTES]);
    let mut strings = Bytes(vec![0]);
    let text = file.table(&code(first_call, exports.len()));
    let mut relocation = Bytes::default();
    relocation.fields(&[(text + THREAD_CREATOR, 8), (X86_64_GLOB_DAT, 4), (1, 4), (0, 8)]);
    let entries = [
        (1, strings.string("libpthread.so.0")),                     // DT_NEEDED
        (14, strings.string(name)),                                 // DT_SONAME
        (4, file.table(&hash_table(FIRST_EXPORT + exports.len()))), // DT_HASH
        (6, file.table(&symbols(exports, text, &mut strings))),     // DT_SYMTAB
        (11, 24),                                                   // DT_SYMENT
        (0x6fff_fff0, file.table(&symbol_versions(exports))),       // DT_VERSYM
        (0x6fff_fffc, file.table(&definitions(name, versions, &mut strings))), // DT_VERDEF
        (0x6fff_fffd, 1 + versions.len() as u64),                   // DT_VERDEFNUM
        (7, file.table(&relocation.0)),                             // DT_RELA
        (8, 24),                                                    // DT_RELASZ
        (9, 24),                                                    // DT_RELAENT
        (5, file.table(&strings.0)),                                // DT_STRTAB
        (10, strings.0.len() as u64),                               // DT_STRSZ
        (0x6fff_fffb, NO_DELETE), // DT_FLAGS_1: the callback thread outlives dlclose
        (0, 0),
    ];
    let mut dynamic = Bytes::default();
    entries.iter().for_each(|&(tag, value)| dynamic.fields(&[(tag, 8), (value, 8)]));
    let headers = headers(file.table(&dynamic.0), file.0.len() as u64);
    file.0[..headers.len()].copy_from_slice(&headers);
    file.0
}

/// The file's header and the program headers. The dynamic table is last in the file.
fn headers(dynamic: u64, size: u64) -> Vec<u8> {
    const SHARED_OBJECT: u64 = 3;
    const X86_64: u64 = 62;
    const LOAD: u64 = 1;
    const DYNAMIC: u64 = 2;
    const STACK: u64 = 0x6474_e551;
    const READ_WRITE: u64 = 6;
    const EXECUTE: u64 = 1;
    let mut bytes = Bytes(b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".into());
    let (header, entry) = (HEADER_BYTES as u64, PROGRAM_HEADER_BYTES as u64);
    bytes.fields(&[(SHARED_OBJECT, 2), (X86_64, 2), (1, 4), (0, 8), (header, 8), (0, 8), (0, 4)]);
    bytes.fields(&[(header, 2), (entry, 2), (PROGRAM_HEADERS as u64, 2), (0, 6)]);
    for (kind, flags, start, end, alignment) in [
        (LOAD, READ_WRITE | EXECUTE, 0, size, 4096),
        (DYNAMIC, READ_WRITE, dynamic, size, 8),
        (STACK, READ_WRITE, 0, 0, 16),
    ] {
        bytes.fields(&[(kind, 4), (flags, 4), (start, 8), (start, 8), (start, 8)]);
        bytes.fields(&[(end - start, 8), (end - start, 8), (alignment, 8)]);
    }
    bytes.0
}

fn symbols(exports: &[Export], text: u64, strings: &mut Bytes) -> Vec<u8> {
    const GLOBAL_FUNCTION: u64 = 0x12;
    let mut table = Bytes(vec![0; 24]);
    let mut add = |name, section, address, size| {
        table.fields(&[
            (strings.string(name), 4),
            (GLOBAL_FUNCTION, 2),
            (section, 2),
            (address, 8),
            (size, 8),
        ]);
    };
    add("pthread_create", 0, 0, 0);
    for (index, export) in exports.iter().enumerate() {
        add(export.name, 1, text + function(index), FUNCTION_BYTES);
    }
    table.0
}

/// One bucket, which chains every export.
fn hash_table(symbols: usize) -> Vec<u8> {
    let next = |symbol| if (FIRST_EXPORT..symbols - 1).contains(&symbol) { symbol + 1 } else { 0 };
    let words = [1, symbols, FIRST_EXPORT].into_iter().chain((0..symbols).map(next));
    words.flat_map(|word| (word as u32).to_le_bytes()).collect()
}

fn symbol_versions(exports: &[Export]) -> Vec<u8> {
    let own = exports.iter().map(|export| BASE_VERSION + 1 + export.version as u16);
    [0, BASE_VERSION].into_iter().chain(own).flat_map(u16::to_le_bytes).collect()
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
