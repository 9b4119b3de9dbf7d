//! The x86-64 convention for system calls.

pub(crate) use ergscope_x86::gpr::*;

use crate::errno::Errno;

/// The registers that hold a call's arguments. Its number and its result are in RAX.
pub(crate) const ARGUMENTS: [usize; 6] = [RDI, RSI, RDX, R10, R8, R9];
pub(crate) const SYSCALL_LENGTH: u64 = 2;

pub(crate) fn error_result(errno: Errno) -> u64 {
    u64::from(errno.0).wrapping_neg()
}

/// Two 32-bit fields of a structure, as the word that holds them.
pub(crate) fn pair(first: u32, second: u32) -> u64 {
    u64::from(first) | u64::from(second) << 32
}

pub(crate) fn bytes_of(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}
