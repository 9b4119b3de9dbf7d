use super::*;
use crate::gpr::*;
use crate::{Access, Block, Syntax, Trap, disassemble};

/// inc rax; add rbx, rax; jmp back.
const LOOP: &str = "48ffc0 4801c3 ebf8";

#[test]
fn a_run_stops_after_exactly_its_budget() {
    for budget in [0, 1, 2, 3, 4, 299, 100_001] {
        let mut guest = Guest::new(LOOP);
        assert_eq!(guest.run(budget), Outcome { instructions: budget, trap: None });
        assert_eq!(guest.regs.gpr[RAX], budget.div_ceil(3));
        assert_eq!(guest.regs.rip, CODE + 3 * (budget % 3));
    }
}

#[test]
fn a_stop_within_a_block_shows_flags_that_the_next_instruction_overwrites() {
    // sub eax, 1; xor ebx, ebx; int3
    let mut guest = Guest::new("83e801 31db cc");
    guest.run(1);
    assert!(guest.regs.flags.carry);
}

#[test]
fn a_system_call_is_counted_and_returns_past_itself() {
    let mut guest = Guest::new("f9 0f05 90");
    assert_eq!(guest.run(10), Outcome { instructions: 2, trap: Some(Trap::Syscall) });
    assert_eq!((guest.regs.rip, guest.regs.gpr[RCX], guest.regs.gpr[R11]), (CODE + 3, CODE + 3, 0x203));
}

#[test]
fn the_caller_supplies_time_and_random_bits() {
    // rdtscp; rdrand bx
    let mut guest = Guest::new("0f01f9 660fc7f3").with(&[(RBX, u64::MAX)]);
    guest.regs.processor = 5;
    for value in [0x1_0000_0002, 0x1234_5678] {
        guest.run(10).trap.unwrap().complete(&mut guest.regs, value);
    }
    assert_eq!(guest.regs.gpr[..4], [2, 5, 1, 0xffff_ffff_ffff_5678]);
    assert!(guest.regs.flags.carry);
}

#[test]
fn a_new_segment_base_holds_at_once() {
    // wrfsbase rax; mov dword fs:[8], 7; mov ebx, fs:[rcx + rcx]
    let mut guest = Guest::new("f3480faed0 64c704250800000007000000 648b1c09").with(&[(RAX, DATA), (RCX, 4)]);
    guest.run(3);
    assert_eq!((guest.regs.fs_base, guest.regs.gpr[RBX], guest.read(DATA + 8, 1)[0]), (DATA, 7, 7));
}

#[test]
fn a_trace_lists_the_accesses_of_one_block_in_order() {
    // nop; add [rbx], eax; call next
    let mut guest = Guest::new("90 0103 e800000000 90").with(&[(RBX, DATA)]);
    let (outcome, trace) = guest.run_block(100);
    assert_eq!((outcome.instructions, trace.executed, trace.next), (3, 3, CODE + 8));
    let access = |address, size, instruction, write| Access { address, size, instruction, write };
    let expected = [access(DATA, 4, 1, false), access(DATA, 4, 1, true), access(DATA + SIZE - 8, 8, 2, true)];
    assert_eq!(trace.accesses, expected);
    assert_eq!(guest.code.peek(CODE), Some(trace.block));
    assert_eq!(guest.code.peek(CODE + 8), None);
}

#[test]
fn a_traced_run_stops_at_a_block_that_is_linked() {
    let mut guest = Guest::new(LOOP);
    guest.run(30);
    assert_eq!(guest.run_block(100).0.instructions, 3);
}

#[test]
fn a_block_has_a_greatest_length() {
    let (_, trace) = Guest::new(&"90".repeat(100)).run_block(100);
    assert_eq!(trace.executed as usize, Block::MAX_INSTRUCTIONS);
}

#[test]
fn a_listing_names_targets_and_steps_over_bad_bytes() {
    let bytes = bytes_of("4889e5 06 ebfa");
    let lines: Vec<_> = disassemble(&bytes, 0x1000, Bitness::Bits64, Syntax::Att).collect();
    let texts: Vec<_> = lines.iter().map(|line| line.text.as_str()).collect();
    assert_eq!(texts, ["mov %rsp,%rbp", "(bad)", "jmp 0x1000"]);
    assert_eq!((lines[2].address, lines[2].target), (0x1004, Some(0x1000)));
}
