//! Describes a mismatch.

use std::fmt::Write;

use iced_x86::InstructionInfoFactory;

use crate::case::Case;
use crate::machine::*;

const GPR_NAMES: [&str; 8] = ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"];

/// Most significant byte first, in groups of four.
fn hex(bytes: &[u8]) -> String {
    bytes
        .chunks(4)
        .rev()
        .map(|group| format!("{:0width$x}", number(group), width = 2 * group.len()))
        .collect::<Vec<_>>()
        .join("_")
}

fn registers(machine: &Machine) -> Vec<(String, String)> {
    let float = &machine.float;
    let name = |index: usize| GPR_NAMES.get(index).map_or(format!("r{index}"), |name| name.to_string());
    let words = [
        ("rip", machine.rip),
        ("rflags", machine.flags),
        ("mxcsr", float.mxcsr.into()),
        ("fcw", float.control.into()),
        ("fsw", float.status.into()),
        ("tags", float.occupied.into()),
    ];
    let mut all: Vec<_> =
        words.iter().map(|(name, value)| (name.to_string(), format!("{value:#x}"))).collect();
    all.extend(machine.gpr.iter().enumerate().map(|(index, value)| (name(index), format!("{value:#x}"))));
    all.extend(float.ymm.iter().enumerate().map(|(index, value)| (format!("ymm{index}"), hex(value))));
    all.extend(
        float
            .stack
            .iter()
            .enumerate()
            .map(|(index, value)| (format!("st{index}"), hex(&value.to_le_bytes()[..10]))),
    );
    all
}

/// One line for each thing that differs. The first also names the instruction.
pub(crate) fn differences(case: &Case, expected: &Outcome, actual: &Outcome) -> Vec<String> {
    let (host, ours) = (&expected.machine, &actual.machine);
    let mut lines = Vec::new();
    if expected.ending != actual.ending {
        lines.push(format!("ends in {:x?} on the host, not {:x?}", expected.ending, actual.ending));
    }
    for ((name, host), (_, ours)) in registers(host).into_iter().zip(registers(ours)) {
        if host != ours {
            lines.push(format!("{name} is {host} on the host, not {ours}"));
        }
    }
    if let Some(offset) = host.data.iter().zip(&ours.data).position(|(a, b)| a != b) {
        let range = offset..DATA_BYTES.min(offset + 16);
        let (host, ours) = (hex(&host.data[range.clone()]), hex(&ours.data[range]));
        lines.push(format!("[{:#x}] is {host} on the host, not {ours}", DATA + offset as u64));
    }
    lines[0] = format!("`{}` {}", case.instruction, lines[0]);
    lines.push(format!("the host ends in {:x?}", expected.ending));
    lines
}

/// The bytes, and the state that the instruction uses.
pub(crate) fn inputs(case: &Case) -> String {
    let mut factory = InstructionInfoFactory::new();
    let used = factory.info(&case.instruction).used_registers();
    let top = usize::from(case.start.float.status >> 11 & 7);
    let mut wanted: Vec<String> = ["rflags", "mxcsr", "fcw", "fsw", "tags"].map(String::from).into();
    wanted.extend(used.iter().map(|used| match used.register() {
        register if register.is_vector_register() => format!("ymm{}", register.number()),
        register if register.is_mm() => format!("st{}", (register.number() + 8 - top) % 8),
        register => format!("{:?}", register.full_register()).to_lowercase(),
    }));
    let length = case.code.iter().rposition(|&byte| byte != INT3).map_or(0, |last| last + 1);
    let mut text =
        format!("\n    bytes {:02x?}\n    given", &case.code[..length.max(case.instruction.len())]);
    for (name, value) in registers(&case.start).into_iter().filter(|(name, _)| wanted.contains(name)) {
        write!(text, " {name}={value}").unwrap();
    }
    for &address in case.addresses.iter().take(2) {
        let offsets = Machine::offsets(address, case.instruction.memory_size().size().clamp(8, 32));
        write!(text, " [{address:#x}]={}", hex(&case.start.data[offsets])).unwrap();
    }
    text
}
