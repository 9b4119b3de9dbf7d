//! Why guest code needs the kernel.

use ergscope_vm::Fault;

use crate::flags::{CF, Flags};
use crate::registers::Registers;
use crate::registers::gpr::{RAX, RDX};

/// An event that ends a run.
///
/// A *fault* leaves `rip` at its instruction, which is not counted and has had no effect (but a `rep`
/// instruction or a gather keeps its progress). After any other trap, `rip` is past the instruction, which
/// is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trap {
    /// `syscall`. It has already put the return address in RCX and the flags in R11.
    Syscall,
    /// `int1`, `int3`, `into` or `int 0x80`. User code may not raise other vectors: those give `Protection`.
    Interrupt(u8),
    /// `rdtsc` or `rdtscp`. Pass the time-stamp counter to [`Trap::complete`].
    ReadTimestamp,
    /// `rdrand` or `rdseed`. Pass random bits to [`Trap::complete`].
    ReadRandom {
        /// The number of the destination.
        register: u8,
        /// Its size in bytes.
        size: u8,
    },
    /// A no-operation that include/ergscope.h uses as a marker, with its code. Its argument is in RAX.
    Marker(u8),
    /// A fault: memory refused an access.
    Page(Fault),
    /// A fault: division by zero, or a quotient that does not fit (#DE).
    Divide,
    /// A fault: an invalid or unsupported instruction (#UD).
    Undefined,
    /// A fault: a privileged instruction, or a misaligned or non-canonical address (#GP).
    Protection,
    /// A fault: a pending unmasked x87 exception (#MF).
    X87Float,
    /// A fault: an unmasked SSE or AVX exception (#XM).
    SimdFloat,
}

impl Trap {
    pub(crate) fn of_fault(fault: Fault) -> Trap {
        if is_canonical(fault.address) { Trap::Page(fault) } else { Trap::Protection }
    }

    /// Whether the instruction did not execute.
    pub fn is_fault(&self) -> bool {
        !matches!(
            self,
            Trap::Syscall
                | Trap::Interrupt(_)
                | Trap::ReadTimestamp
                | Trap::ReadRandom { .. }
                | Trap::Marker(_)
        )
    }

    /// Hands `value` to the instruction that asked for it. Does nothing for traps that ask for none.
    pub fn complete(&self, regs: &mut Registers, value: u64) {
        match *self {
            Trap::ReadTimestamp => {
                regs.set_gpr(RAX, 4, value);
                regs.set_gpr(RDX, 4, value >> 32);
            }
            Trap::ReadRandom { register, size } => {
                regs.set_gpr(register.into(), size, value);
                regs.flags = Flags::from_bits(CF);
            }
            _ => {}
        }
    }
}

/// Whether the upper 17 bits of an address agree.
pub(crate) fn is_canonical(address: u64) -> bool {
    (address as i64) << 16 >> 16 == address as i64
}
