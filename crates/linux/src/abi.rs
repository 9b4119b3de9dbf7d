//! The conventions for system calls.

pub(crate) use ergscope_x86::gpr::*;

use ergscope_x86::{Bitness, Trap};

use crate::errno::Errno;

/// The registers that hold a call's arguments. Its number and its result are in RAX.
const ARGUMENTS: [usize; 6] = [RDI, RSI, RDX, R10, R8, R9];
const I386_ARGUMENTS: [usize; 6] = [RBX, RCX, RDX, RSI, RDI, RBP];
/// The length of `syscall`, and of `int 0x80`.
pub(crate) const SYSCALL_LENGTH: u64 = 2;

pub(crate) fn arguments(bitness: Bitness) -> [usize; 6] {
    if bitness == Bitness::Bits64 { ARGUMENTS } else { I386_ARGUMENTS }
}

/// How a program makes a system call.
pub(crate) fn call_trap(bitness: Bitness) -> Trap {
    if bitness == Bitness::Bits64 { Trap::Syscall } else { Trap::Interrupt(0x80) }
}

/// Cuts a value to a register's width.
pub(crate) fn truncate(bitness: Bitness, value: u64) -> u64 {
    if bitness == Bitness::Bits64 { value } else { value & u64::from(u32::MAX) }
}

/// The value of a 32-bit field that is signed.
pub(crate) fn sign_extend(value: u64) -> u64 {
    value as i32 as u64
}

pub(crate) fn error_result(errno: Errno) -> u64 {
    u64::from(errno.0).wrapping_neg()
}

/// Two 32-bit fields of a structure, as the word that holds them.
pub(crate) fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

pub(crate) fn bytes_of(words: &[u64]) -> Vec<u8> {
    pack(8, words)
}

/// Fields of `width` bytes each.
pub(crate) fn pack(width: usize, fields: &[u64]) -> Vec<u8> {
    fields.iter().flat_map(|field| field.to_le_bytes().into_iter().take(width)).collect()
}
