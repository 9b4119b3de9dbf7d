//! From the processor's exceptions to signals.

use ergscope_vm::{Access, Cause, Fault};
use ergscope_x86::{Syntax, Trap};

use super::frame::Exception;
use super::{Info, Signal, code};
use crate::task::Resource;
use crate::{Kernel, abi};

const SEGV_MAPERR: i32 = 1;
const SEGV_ACCERR: i32 = 2;
const BUS_ADRERR: i32 = 2;
const ILL_ILLOPN: i32 = 2;
const FPE_INTDIV: i32 = 1;
const LONGEST_INSTRUCTION: usize = 15;

impl Kernel {
    pub(crate) fn take_fault(&mut self, trap: Trap) {
        let rip = self.thread().registers.rip;
        let (signal, code, address, vector, cause) = match trap {
            Trap::Page(fault) => return self.take_page_fault(fault),
            Trap::Divide => (Signal::FPE, FPE_INTDIV, rip, 0, "integer division by zero, or its overflow"),
            Trap::Undefined => (Signal::ILL, ILL_ILLOPN, rip, 6, "invalid or unsupported instruction"),
            Trap::X87Float => (Signal::FPE, self.float_code(trap), rip, 16, "unmasked x87 exception"),
            Trap::SimdFloat => {
                (Signal::FPE, self.float_code(trap), rip, 19, "unmasked floating-point exception")
            }
            Trap::Interrupt(vector @ (1 | 3)) => (Signal::TRAP, code::KERNEL, 0, vector.into(), "breakpoint"),
            Trap::Interrupt(0x80) => (
                Signal::SEGV,
                code::KERNEL,
                0,
                13,
                "32-bit system call from a 64-bit program, which is not simulated",
            ),
            _ => (
                Signal::SEGV,
                code::KERNEL,
                0,
                13,
                "non-canonical or misaligned address, or privileged instruction",
            ),
        };
        let describe = |kernel: &mut Kernel| match trap {
            Trap::Undefined | Trap::Protection => format!("{cause} ({})", kernel.describe_instruction(rip)),
            _ => cause.to_string(),
        };
        self.force_signal(
            Info::from_fault(signal, code, address),
            Exception { vector, ..Exception::default() },
            describe,
        );
    }

    fn take_page_fault(&mut self, fault: Fault) {
        const PRESENT: u64 = 1;
        const WRITE: u64 = 2;
        const USER: u64 = 4;
        const FETCH: u64 = 16;
        let (signal, code, present) = match fault.cause {
            Cause::Unmapped => (Signal::SEGV, SEGV_MAPERR, 0),
            Cause::Protected => (Signal::SEGV, SEGV_ACCERR, PRESENT),
            Cause::BeyondFile => (Signal::BUS, BUS_ADRERR, 0),
            Cause::OutOfMemory => {
                self.give_up_for_memory();
                return self.crash(Signal::KILL, "out of memory");
            }
        };
        let access = match fault.access {
            Access::Read => 0,
            Access::Write => WRITE,
            Access::Execute => FETCH,
        };
        let exception = Exception { vector: 14, error_code: USER | access | present, address: fault.address };
        let describe = |kernel: &mut Kernel| {
            let near_stack = kernel.thread().registers.gpr[abi::RSP].abs_diff(fault.address) < 1 << 16;
            match kernel.limit(Resource::Stack) >> 10 {
                kib if near_stack && fault.access != Access::Execute => {
                    format!("{fault} (a stack overflow? The main stack's limit is {kib} KiB)")
                }
                _ => fault.to_string(),
            }
        };
        self.force_signal(Info::from_fault(signal, code, fault.address), exception, describe);
    }

    /// The `si_code` of the gravest exception that is raised and not masked.
    fn float_code(&self, trap: Trap) -> i32 {
        const MXCSR_MASK_SHIFT: u32 = 7;
        // Invalid, divide by zero, overflow, underflow or denormal, and inexact, with their codes.
        const CODES: [(u32, i32); 5] = [(0x01, 7), (0x04, 3), (0x08, 4), (0x12, 5), (0x20, 6)];
        let registers = &self.thread().registers;
        let raised = if trap == Trap::X87Float {
            u32::from(registers.pending_x87_exceptions())
        } else {
            registers.mxcsr & !(registers.mxcsr >> MXCSR_MASK_SHIFT)
        };
        CODES.into_iter().find(|(bits, _)| raised & bits != 0).map_or(0, |(_, code)| code)
    }

    fn describe_instruction(&mut self, address: u64) -> String {
        let readable =
            (1..=LONGEST_INSTRUCTION).rev().find_map(|length| self.read_bytes(address, length).ok());
        let bytes = readable.unwrap_or_default();
        // In 32-bit code, the same byte starts `bound` if a memory operand follows.
        if matches!(bytes[..], [0x62, next, ..] if !self.is_i386() || next >= 0xc0) {
            return "AVX-512, which the simulated processor lacks; build with -march=x86-64-v3".into();
        }
        let line = ergscope_x86::disassemble(&bytes, address, self.bitness(), Syntax::Intel).next();
        line.map_or_else(|| "unreadable".into(), |line| line.text)
    }
}
