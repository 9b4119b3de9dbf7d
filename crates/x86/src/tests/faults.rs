use ergscope_vm::{Access, Cause, Fault};

use super::*;
use crate::Trap;
use crate::gpr::*;

fn page_fault(address: u64, access: Access, cause: Cause) -> Trap {
    Trap::Page(Fault { address, access, cause })
}

#[test]
fn a_fault_is_not_counted_and_changes_nothing() {
    let end = DATA + SIZE;
    let unmapped = |access| page_fault(end, access, Cause::Unmapped);
    let cases = [
        ("488b03", unmapped(Access::Read)),     // mov rax, [rbx], across the end
        ("488903", unmapped(Access::Write)),    // mov [rbx], rax
        ("8f03", unmapped(Access::Write)),      // pop [rbx]
        ("f0480fc103", unmapped(Access::Read)), // lock xadd [rbx], rax
        ("488b02", Trap::Protection),           // mov rax, [rdx], not canonical
        ("ffd2", Trap::Protection),             // call rdx
        ("480fc74bf0", Trap::Protection),       // cmpxchg16b, misaligned
        ("f4", Trap::Protection),               // hlt
        ("cd21", Trap::Protection),             // int 0x21
        ("48f7f1", Trap::Divide),               // div rcx, by zero
        ("48f7fe", Trap::Divide),               // idiv rsi, of the least number by -1
        ("0f0b", Trap::Undefined),              // ud2
        ("f090", Trap::Undefined),              // lock nop
        ("62f17c4810c1", Trap::Undefined),      // AVX-512
    ];
    for (hex, trap) in cases {
        let registers = [(RBX, end - 4), (RDX, 1 << 63), (RSI, u64::MAX), (RSP, DATA)];
        // The flags of `dec edi` are overwritten, but only after the fault.
        let mut guest = Guest::new(&format!("ffcf {hex} 31c0")).with(&registers);
        guest.space().write(DATA, &[1; 8]).unwrap();
        let mut before = Guest::new("ffcf").with(&registers);
        before.run(1);
        assert_eq!(guest.run(10), Outcome { instructions: 1, trap: Some(trap) }, "{hex}");
        assert_eq!(guest.regs, before.regs, "{hex}");
        assert_eq!(guest.read(end - 4, 4), [0; 4], "{hex}");
    }
}

#[test]
fn a_trace_leaves_out_the_instruction_that_faults() {
    // mov eax, [rbx]; add [rcx], eax
    let (outcome, trace) = Guest::new("8b03 0101").with(&[(RBX, DATA)]).run_block(10);
    assert!(outcome.trap.unwrap().is_fault());
    assert_eq!((trace.executed, trace.accesses.len(), trace.next), (1, 1, CODE + 2));
}

#[test]
fn data_cannot_be_executed() {
    let outcome = Guest::new("ffe0").with(&[(RAX, DATA)]).run(10);
    assert_eq!(
        outcome,
        Outcome { instructions: 1, trap: Some(page_fault(DATA, Access::Execute, Cause::Protected)) }
    );
}

#[test]
fn code_runs_up_to_the_instruction_that_leaves_its_pages() {
    let (mut guest, end) = (Guest::new(""), CODE + SIZE);
    guest.space().write(end - 3, &bytes_of("90 b801")).unwrap();
    guest.regs.rip = end - 3;
    let trap = Some(page_fault(end, Access::Execute, Cause::Unmapped));
    assert_eq!(guest.run(10), Outcome { instructions: 1, trap });
    assert_eq!(guest.regs.rip, end - 2);
}
