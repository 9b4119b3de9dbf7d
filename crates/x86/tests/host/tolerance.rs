//! Everything that is not compared exactly, with the reason. Nothing is forgiven anywhere else.

use std::ops::Range;

use ergscope_x86::Vendor;
use iced_x86::Mnemonic::*;
use iced_x86::{Code, Mnemonic, OpCodeOperandKind, OpKind, Register, RflagsBits};

use crate::case::Case;
use crate::machine::*;

/// The trap and alignment-check flags, which would make the host trap in the test's own code.
pub(crate) const TRAPPING_FLAGS: u64 = 1 << 8 | 1 << 18;

const C1: u16 = 1 << 9;
const X87_CONDITIONS: [(u32, u16); 4] =
    [(RflagsBits::C0, 1 << 8), (RflagsBits::C1, C1), (RflagsBits::C2, 1 << 10), (RflagsBits::C3, 1 << 14)];

/// Whether an encoding can be run on the host and compared at all.
pub(crate) fn is_comparable(code: Code) -> bool {
    let loads_segment = code.op_code().op0_kind() == OpCodeOperandKind::seg_reg
        || code.mnemonic() == Pop && !is_plain_pop(code);
    match code.mnemonic() {
        // They enter the host's kernel.
        Syscall | Int | Int1 => false,
        // They describe the host, its time or its descriptor tables.
        Cpuid | Xgetbv | Rdtsc | Rdtscp | Rdpid | Rdrand | Rdseed | Rdfsbase => false,
        Sgdt | Sidt | Sldt | Str | Smsw => false,
        // They would change the segments of the test's own thread.
        Wrfsbase | Wrgsbase | Lfs | Lgs => false,
        // With a register, this prefetch opcode decodes as a no-op, but Zen 3 refuses it.
        Reservednop => code.op_code().op_code() != 0x0d,
        // The result of a 16-bit byte swap is undefined.
        _ => !loads_segment && code != Code::Bswap_r16,
    }
}

/// Whether `pop` loads a general register or memory.
fn is_plain_pop(code: Code) -> bool {
    use Code::*;
    matches!(code, Pop_r16 | Pop_r32 | Pop_r64 | Pop_rm16 | Pop_rm32 | Pop_rm64)
}

/// The masked count of a shift or rotate, and the bits in its operand.
fn shift(case: &Case) -> Option<(u64, u64)> {
    let instruction = &case.instruction;
    if !matches!(instruction.mnemonic(), Shl | Sal | Shr | Sar | Rol | Ror | Rcl | Rcr | Shld | Shrd) {
        return None;
    }
    let bits = 8 * instruction.code().op_code().memory_size().size() as u64;
    let count = instruction.try_immediate(instruction.op_count() - 1).unwrap_or(case.value(Register::CL));
    Some((count % bits.max(32), bits))
}

/// Whether the architecture defines a case's result.
pub(crate) fn is_defined(case: &Case) -> bool {
    let magnitude = case.start.float.stack[0] & !(1 << 79);
    let exceeds = |limit: u128| magnitude > limit && magnitude >> 64 != 0x7fff;
    match case.instruction.mnemonic() {
        Shld | Shrd => shift(case).is_some_and(|(count, bits)| count <= bits),
        // With REX.B, this decodes as `pause`, but Zen 3 exchanges.
        Pause => !case.code[..case.instruction.len()].iter().any(|byte| byte & 0xf1 == 0x41),
        // 32-bit code is meant to ignore VEX.W, but Zen 3 refuses it here.
        Vpextrd | Vpinsrd => !case.code.windows(3).any(|bytes| bytes[0] == 0xc4 && bytes[2] >= 0x80),
        F2xm1 => !exceeds(0x3fff_8000 << 48),
        // 1 − √2/2.
        Fyl2xp1 => !exceeds(0x3ffd_95f6 << 48),
        _ => true,
    }
}

/// RFLAGS bits from iced's.
pub(crate) fn flags_of(bits: u32) -> u64 {
    use RflagsBits as Iced;
    let pairs =
        [(Iced::CF, CF), (Iced::PF, PF), (Iced::AF, AF), (Iced::ZF, ZF), (Iced::SF, SF), (Iced::OF, OF)];
    pairs.iter().filter(|(iced, _)| bits & iced != 0).map(|(_, flag)| flag).sum()
}

pub(crate) fn undefined_flags(case: &Case) -> u64 {
    let Some((count, bits)) = shift(case) else { return flags_of(case.instruction.rflags_undefined()) };
    let rotates = matches!(case.instruction.mnemonic(), Rol | Ror | Rcl | Rcr);
    let when = |condition: bool, flag: u64| if condition { flag } else { 0 };
    when(count > 1, OF) | when(count > 0 && !rotates, AF) | when(count >= bits && !rotates, CF)
}

/// Copies over `actual` whatever the host was free to do differently.
pub(crate) fn forgive(case: &Case, expected: &Outcome, actual: &mut Outcome, vendor: Vendor, strict: bool) {
    if expected.ending != Ending::Breakpoint {
        return forgive_fault(case, expected, actual);
    }
    let (host, ours) = (&expected.machine, &mut actual.machine);
    // Bits 16 to 19 of the access rights are undefined.
    if case.instruction.mnemonic() == Lar {
        let register = case.instruction.op0_register().number();
        ours.gpr[register] ^= (ours.gpr[register] ^ host.gpr[register]) & 0xf_0000;
    }
    if !strict {
        ours.flags ^= (ours.flags ^ host.flags) & undefined_flags(case);
        let undefined =
            X87_CONDITIONS.iter().filter(|(iced, _)| case.instruction.rflags_undefined() & iced != 0);
        copy_status(host, ours, undefined.map(|(_, bit)| bit).sum());
    }
    let mut copy_memory = |range: Range<usize>| {
        let offsets = Machine::offsets(case.addresses[0] + range.start as u64, range.len());
        ours.data[offsets.clone()].copy_from_slice(&host.data[offsets]);
    };
    match case.instruction.mnemonic() {
        // Vendors differ in when they record the last x87 instruction and operand, and in their MXCSR bits.
        Fxsave | Fxsave64 | Xsave | Xsave64 | Xsaveopt | Xsaveopt64 | Xsavec | Xsavec64 => {
            copy_memory(X87_POINTERS);
            copy_memory(MXCSR_MASK);
        }
        Fnstenv | Fnsave if matches!(case.instruction.memory_size().size(), 14 | 94) => copy_memory(6..14),
        Fnstenv | Fnsave => copy_memory(12..28),
        // A pushed selector's upper bytes may be zeroed or left alone.
        Push if matches!(case.instruction.code(), Code::Pushq_FS | Code::Pushq_GS) => copy_memory(2..8),
        Push if case.instruction.op0_register().is_segment_register()
            && case.instruction.stack_pointer_increment() == -4 =>
        {
            copy_memory(2..4)
        }
        Rcpps | Rcpss | Rsqrtps | Rsqrtss | Vrcpps | Vrcpss | Vrsqrtps | Vrsqrtss => {
            forgive_estimates(case, host, ours)
        }
        mnemonic if is_transcendental(mnemonic) && !strict => forgive_last_place(host, ours),
        _ => {}
    }
    if vendor == Vendor::Intel {
        forgive_intel(case, host, ours);
    }
}

fn is_transcendental(mnemonic: Mnemonic) -> bool {
    matches!(mnemonic, F2xm1 | Fyl2x | Fyl2xp1 | Fpatan | Fsin | Fcos | Fsincos | Fptan)
}

/// Where the manuals leave a choice, the emulator makes Zen 3's. Intel's may be another.
fn forgive_intel(case: &Case, host: &Machine, ours: &mut Machine) {
    const C2: u16 = 1 << 10;
    /// Underflow, inexact, and the summary bits that follow from them.
    const ROUNDING_STATUS: u16 = 0x80b0;
    match case.instruction.mnemonic() {
        Fcomi | Fcomip | Fucomi | Fucomip => copy_status(host, ours, C1),
        // How far a partial remainder gets.
        Fprem | Fprem1 if host.float.status & ours.float.status & C2 != 0 => ours.float = host.float.clone(),
        // Whether a result that happens to be exact counts as such.
        mnemonic if is_transcendental(mnemonic) => copy_status(host, ours, ROUNDING_STATUS),
        // Whether a repeat count of zero, with 32-bit addresses, clears the registers' upper halves.
        _ if case.is_repeated() && case.value(Register::ECX) == 0 => {
            for (ours, &host) in ours.gpr.iter_mut().zip(&host.gpr).filter(|(a, b)| **a as u32 == **b as u32)
            {
                *ours = host;
            }
        }
        _ => {}
    }
}

fn copy_status(host: &Machine, ours: &mut Machine, bits: u16) {
    ours.float.status ^= (ours.float.status ^ host.float.status) & bits;
}

/// An instruction of many accesses makes them in no defined order, and may have made some when one faults.
fn forgive_fault(case: &Case, expected: &Outcome, actual: &mut Outcome) {
    let instruction = &case.instruction;
    let many_accesses = instruction.is_vsib()
        || case.is_far()
        || instruction.is_save_restore_instruction()
        || matches!(
            instruction.mnemonic(),
            Enter
                | Pusha
                | Pushad
                | Popa
                | Popad
                | Fnsave
                | Frstor
                | Fnstenv
                | Fldenv
                | Maskmovq
                | Maskmovdqu
                | Vmaskmovdqu
        );
    let is_memory_fault = |ending| matches!(ending, Ending::PageFault { .. } | Ending::Protection);
    if many_accesses && is_memory_fault(expected.ending) && is_memory_fault(actual.ending) {
        actual.machine = Machine { rip: actual.machine.rip, ..expected.machine.clone() };
        actual.ending = expected.ending;
    }
    // Either of a string instruction's operands may fault first.
    if instruction.is_string_instruction()
        && is_memory_fault(expected.ending)
        && is_memory_fault(actual.ending)
    {
        actual.ending = expected.ending;
    }
    // The flags may already have changed when a repeated comparison or a division faults.
    if instruction.is_string_instruction() || expected.ending == Ending::Divide {
        actual.machine.flags ^= (actual.machine.flags ^ expected.machine.flags) & STATUS_FLAGS;
    }
}

/// Each side is within 1.5 × 2^-12 of the true reciprocal. Near the smallest normal, one side may flush to zero.
fn forgive_estimates(case: &Case, host: &Machine, ours: &mut Machine) {
    assert_eq!(case.instruction.op0_kind(), OpKind::Register);
    let register = case.instruction.op0_register().number();
    let lanes = case.instruction.code().op_code().memory_size().element_count();
    let theirs = host.float.ymm[register].as_chunks::<4>().0;
    for (ours, theirs) in ours.float.ymm[register].as_chunks_mut::<4>().0.iter_mut().zip(theirs).take(lanes) {
        let (a, b) = (f64::from(f32::from_le_bytes(*ours)), f64::from(f32::from_le_bytes(*theirs)));
        let flushed = a * b == 0.0 && (a + b) != 0.0 && (a + b).abs() < 1.001 * f64::from(f32::MIN_POSITIVE);
        if (a / b - 1.0).abs() <= 3.0 / 4096.0 || flushed {
            *ours = *theirs;
        }
    }
}

/// The transcendental instructions are promised to within 1 unit in the last place when rounding to
/// nearest, and 1.5 otherwise. Which way they rounded is then no more certain.
fn forgive_last_place(host: &Machine, ours: &mut Machine) {
    const ROUNDING_CONTROL: u16 = 0x0c00;
    let allowed = if host.float.control & ROUNDING_CONTROL == 0 { 1 } else { 2 };
    // Without the integer bit, neighbouring floats are neighbouring integers.
    let ordinal = |bits: u128| bits >> 64 << 63 | bits & (u128::from(u64::MAX) >> 1);
    let is_finite = |bits: u128| bits >> 64 & 0x7fff != 0x7fff;
    for (ours, &theirs) in ours.float.stack.iter_mut().zip(&host.float.stack).take(2) {
        if is_finite(theirs) && ordinal(*ours).abs_diff(ordinal(theirs)) <= allowed {
            *ours = theirs;
        }
    }
    copy_status(host, ours, C1);
}
