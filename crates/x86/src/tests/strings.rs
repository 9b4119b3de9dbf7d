use ergscope_engine::Random;

use super::*;
use crate::flags::DF;
use crate::gpr::*;

/// A `rep` instruction against a loop of the plain one, in both directions, with overlaps and faults.
#[test]
fn a_repeat_equals_a_loop() {
    let mut random = Random::new(1);
    let data: Vec<u8> = (0..SIZE).map(|_| random.next_u64() as u8).collect();
    for round in 0..1200 {
        let (prefix, opcode) =
            [("", "a4"), ("66", "a5"), ("48", "a5"), ("", "aa"), ("", "ab"), ("48", "ab")][round % 6];
        let source = DATA + random.below(SIZE);
        let destination =
            if random.chance(0.5) { source + random.below(80) - 40 } else { DATA + random.below(SIZE) };
        let registers =
            [(RSI, source), (RDI, destination), (RCX, 1 + random.below(3000)), (RAX, random.next_u64())];
        let direction = if random.chance(0.5) { DF } else { 0 };
        let back = 0xfd - prefix.len() / 2;
        let programs = [format!("f3{prefix}{opcode} cc"), format!("{prefix}{opcode} e2{back:x} cc")];
        let [repeated, looped] = programs.map(|program| {
            let mut guest = Guest::new(&program).with(&registers);
            guest.space().write(DATA, &data).unwrap();
            guest.regs.set_rflags(direction);
            let mut trap = None;
            while trap.is_none() {
                trap = if round % 5 < 2 { guest.run_block(9).0.trap } else { guest.run(10_000).trap };
            }
            (trap.unwrap().is_fault(), *guest.regs.gpr, guest.read(DATA, SIZE))
        });
        assert!(repeated == looped, "{prefix}{opcode} with {registers:x?}, direction {direction}");
    }
}

#[test]
fn a_repeat_counts_once_however_long() {
    for count in [0, 1, SIZE] {
        let mut guest = Guest::new("f3aa 90").with(&[(RDI, DATA), (RCX, count)]);
        assert_eq!(guest.run(1).instructions, 1);
        assert_eq!((guest.regs.rip, guest.regs.gpr[RDI]), (CODE + 2, DATA + count));
    }
}

#[test]
fn a_traced_repeat_comes_in_pieces() {
    let mut guest = Guest::new("90 f3a4").with(&[(RSI, DATA), (RDI, DATA + 0x1000), (RCX, 520)]);
    let (outcome, trace) = guest.run_block(10);
    assert_eq!((outcome.instructions, trace.executed, trace.unfinished, trace.next), (1, 2, true, CODE + 1));
    assert_eq!(trace.accesses.len(), 32);
    assert!(trace.accesses.iter().all(|access| access.size == 32 && access.instruction == 1));
    let (outcome, trace) = guest.run_block(10);
    assert_eq!((outcome.instructions, trace.executed, trace.unfinished), (1, 1, false));
    assert_eq!(trace.accesses.iter().map(|access| access.size).collect::<Vec<_>>(), [8, 8]);
}

#[test]
fn a_scan_stops_at_its_match() {
    let mut guest = Guest::new("f2ae").with(&[(RDI, DATA), (RCX, u64::MAX), (RAX, 9)]);
    guest.space().write(DATA + 5000, &[9]).unwrap();
    guest.run(1);
    assert_eq!((guest.regs.gpr[RDI], !guest.regs.gpr[RCX]), (DATA + 5001, 5001));
}
