//! Writes a binary as AMD's Catalyst driver would, around code from LLVM's assembler.

use crate::support::{Scratch, text};

const TAHITI: u32 = 0x3fd;
const HEADER_BYTES: usize = 52;

/// `out[i] = in[i + 1] * scale + bias + table[1]`, reversed within each group through local memory. `out` comes by
/// the table of UAVs, `in` and the grid in registers, and the arguments and constants by their table.
pub(super) const CODE: &str = "
    s_mov_b32 m0, -1
    s_load_dwordx4 s[16:19], s[0:1], 4;  s_load_dwordx4 s[20:23], s[0:1], 8;  s_load_dwordx4 s[24:27], s[2:3], 0x50
    s_buffer_load_dword s28, s[8:11], 4;  s_buffer_load_dword s29, s[8:11], 24;  s_waitcnt lgkmcnt(0)
    s_buffer_load_dword s30, s[16:19], 0;  s_buffer_load_dword s31, s[16:19], 4;  s_buffer_load_dword s32, s[16:19], 8
    s_buffer_load_dword s33, s[16:19], 12;  s_buffer_load_dword s34, s[16:19], 16
    s_buffer_load_dword s35, s[20:23], 1;  s_waitcnt lgkmcnt(0)
    s_mul_i32 s12, s12, s28;  s_add_i32 s12, s12, s29
    v_add_i32 v1, vcc, s12, v0;  v_lshlrev_b32 v1, 2, v1;  v_add_i32 v2, vcc, s31, v1
    tbuffer_load_format_x v2, v2, s[4:7], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT] offen offset:4
    s_waitcnt vmcnt(0)
    v_mul_lo_i32 v2, v2, s33;  v_add_i32 v2, vcc, s34, v2;  v_add_i32 v2, vcc, s35, v2
    v_lshlrev_b32 v3, 2, v0;  v_add_i32 v3, vcc, s32, v3;  ds_write_b32 v3, v2;  s_waitcnt lgkmcnt(0);  s_barrier
    v_not_b32 v3, v0;  v_add_i32 v3, vcc, s28, v3;  v_lshlrev_b32 v3, 2, v3;  v_add_i32 v3, vcc, s32, v3
    ds_read_b32 v2, v3;  v_add_i32 v1, vcc, s30, v1;  s_waitcnt lgkmcnt(0)
    tbuffer_store_format_x v2, v1, s[24:27], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT] offen
    s_endpgm";

pub(super) const METADATA: &str = ";ARGSTART:__OpenCL_k_kernel\n;device:tahiti\n;memory:hwlocal:20
;pointer:out:i32:1:1:0:uav:10:4:RW:0:0\n;pointer:in:i32:1:1:16:uav:11:4:RO:0:0\n;pointer:tile:i32:1:1:32:hl:1:4:RW:0:0
;value:scale:i32:1:1:48\n;value:bias:i8:1:1:64\n;privateid:8\n;reflection:0:int*\n;ARGEND:__OpenCL_k_kernel\n";

/// Class, slot, first register and registers.
const USER_ELEMENTS: [[u32; 4]; 4] = [[20, 0, 0, 2], [23, 0, 2, 2], [4, 11, 4, 4], [2, 0, 8, 4]];

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// An ELF32 file. Segments are a type and contents; sections a name's offset, a type, a link and contents. The first
/// section holds the names.
fn elf(machine: u32, segments: &[(u32, &[u8])], sections: &[([u32; 3], &[u8])]) -> Vec<u8> {
    let section_table = HEADER_BYTES + 32 * segments.len();
    let (mut tables, mut body) = (Vec::new(), Vec::new());
    let mut place = |contents: &[u8]| {
        let offset = section_table + 40 * (1 + sections.len()) + body.len();
        body.extend(contents);
        body.resize(body.len().next_multiple_of(4), 0);
        [offset as u32, contents.len() as u32]
    };
    for &(kind, contents) in segments {
        let [offset, size] = place(contents);
        tables.extend([kind, offset, 0, 0, size, 0, 0, 0]);
    }
    tables.extend([0; 10]);
    for &([name, kind, link], contents) in sections {
        let [offset, size] = place(contents);
        tables.extend([name, kind, 0, 0, offset, size, link, 0, 0, 0]);
    }
    let identity =
        [0x464c_457f, 0x01_0101, 0, 0, machine << 16 | 2, 1, 0, HEADER_BYTES as u32, section_table as u32, 0];
    let counts = [
        32 << 16 | HEADER_BYTES as u32,
        40 << 16 | segments.len() as u32,
        1 << 16 | (1 + sections.len() as u32),
    ];
    [bytes(&identity), bytes(&counts), bytes(&tables), body].concat()
}

pub(super) fn assemble(scratch: &Scratch, code: &str) -> Vec<u8> {
    scratch.write("k.s", code.replace(';', "\n"));
    let script = "llvm-mc-15 -triple=amdgcn-- -mcpu=tahiti -filetype=obj k.s -o k.o && \
                  llvm-objcopy-15 --dump-section .text=k.text k.o";
    let output = scratch.command("sh").args(["-c", script]).output().unwrap();
    assert!(output.status.success(), "{}", text(&output.stderr));
    std::fs::read(scratch.path("k.text")).unwrap()
}

/// A binary with the kernel `k`.
pub(super) fn binary(code: &[u8], metadata: &str) -> Vec<u8> {
    // 12 user registers and the group's id; then the counts of user elements, vector and scalar registers.
    let mut settings = vec![0x2e13, 0x98, 0x8000_1000, 4, 0x8000_1041, 4, 0x8000_1042, 36];
    settings.extend(
        (0x8000_1001..).zip(USER_ELEMENTS.as_flattened()).flat_map(|(address, &value)| [address, value]),
    );
    let note = |kind: u32, words: &[u32]| {
        [&bytes(&[8, 4 * words.len() as u32, kind])[..], b"ATI CAL\0", &bytes(words)].concat()
    };
    let notes = [note(4, &[0]), note(1, &settings)].concat();
    // An empty encoding in the intermediate language, and one that takes in the whole file.
    let dictionary = bytes(&[25, 4, 0, 0, 0, 26, 4, 0, 1 << 20, 0]);
    let inner = elf(
        0x7d,
        &[(0x7000_0002, &dictionary), (4, &notes)],
        &[([0, 3, 0], b"\0.text\0"), ([1, 1, 0], code)],
    );

    let constants = bytes(&[7, 1000]);
    let (mut names, mut symbols, mut contents) = (vec![0], vec![0; 4], Vec::new());
    for (name, part) in [("k_metadata", metadata.as_bytes()), ("k_kernel", &inner), ("2_global", &constants)]
    {
        symbols.extend([names.len() as u32, contents.len() as u32, part.len() as u32, 3 << 16]);
        names.extend(format!("__OpenCL_{name}\0").bytes());
        contents.extend(part);
    }
    elf(TAHITI, &[], &[([0, 3, 0], &names), ([0, 2, 1], &bytes(&symbols)), ([0, 1, 0], &contents)])
}
