//! Code that is written at run time.

use std::os::fd::AsFd;

use ergscope_vm::PAGE_SIZE;

use super::*;
use crate::gpr::*;

#[test]
fn a_store_into_the_running_block_takes_effect() {
    // mov byte [rip + 1], 7; mov al, 1; int3
    let program = "c6050100000007 b001 cc";
    let mut guest = Guest::new(program);
    assert_eq!(guest.run(10).instructions, 3);
    assert_eq!(guest.regs.gpr[RAX], 7);

    let mut guest = Guest::new(program);
    let (_, trace) = guest.run_block(10);
    assert_eq!((trace.executed, guest.code.block(trace.block).instructions.len()), (1, 3));
}

#[test]
fn a_linked_block_is_replaced_when_it_changes() {
    // A loop calls `add eax, N; ret` in another page, and increments N.
    let mut guest = Guest::new("e8fb0f0000 fe03 ebf7").with(&[(RBX, CODE + 0x1002)]);
    guest.space().write(CODE + 0x1000, &bytes_of("83c001 c3")).unwrap();
    guest.run(5 * 10);
    assert_eq!(guest.regs.gpr[RAX], 55);
}

#[test]
fn an_instruction_across_two_pages_follows_both() {
    let (mut guest, edge) = (Guest::new(""), CODE + PAGE_SIZE);
    guest.space().write(edge - 2, &bytes_of("b800000000 cc")).unwrap();
    for (address, expected) in [(edge - 1, 1), (edge, 0x101), (edge + 1, 0x1_0101)] {
        guest.space().write(address, &[1]).unwrap();
        guest.regs.rip = edge - 2;
        guest.run(10);
        assert_eq!(guest.regs.gpr[RAX], expected);
    }
}

#[test]
fn data_beside_code_leaves_the_code_decoded() {
    // inc dword [rbx]; jmp back. The counter starts at the byte after the jump.
    let mut guest = Guest::new("ff03 ebfc").with(&[(RBX, CODE + 4)]);
    guest.run(2);
    let block = guest.code.peek(CODE).unwrap();
    guest.run(198);
    assert_eq!((guest.code.peek(CODE), guest.read(CODE + 4, 1)[0]), (Some(block), 100));
}

#[test]
fn code_follows_stores_through_another_mapping() {
    let file = tempfile::tempfile().unwrap();
    file.set_len(PAGE_SIZE).unwrap();
    let mut guest = Guest::new("");
    for (start, protection) in [(CODE, Protection::EXECUTE), (DATA, Protection::WRITE)] {
        let backing = Backing::File { file: file.as_fd(), offset: 0, shared: true, writable: true };
        guest.space().map(start..start + PAGE_SIZE, protection | Protection::READ, backing).unwrap();
    }
    for value in 1..4 {
        guest.space().store(DATA + 100, [value]).unwrap();
        guest.space().store(DATA, [0xb0, value, 0xcc]).unwrap();
        guest.regs.rip = CODE;
        guest.run(10);
        assert_eq!(guest.regs.gpr[RAX], u64::from(value));
    }
}

#[test]
fn code_stops_running_when_it_loses_its_permission() {
    let mut guest = Guest::new("ebfe");
    guest.run(10);
    guest.space().protect(CODE..CODE + SIZE, Protection::READ).unwrap();
    assert_eq!(guest.run(10).instructions, 0);
}

#[test]
fn a_full_cache_starts_afresh() {
    // Each turn increments the constant of its own `add eax, N`.
    let mut guest = Guest::new(&format!("83c000 {} fe03 ebdc", "90".repeat(29))).with(&[(RBX, CODE + 2)]);
    let turns = 256 * 80;
    guest.run(32 * turns);
    assert!(guest.code.generation() > 0);
    assert_eq!(guest.regs.gpr[RAX] as i32, -128 * 80);
}
