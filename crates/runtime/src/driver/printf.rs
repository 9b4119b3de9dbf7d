//! The buffer that kernels print into. `compiler/prelude.h` writes it.
//!
//! Its first word counts the bytes that have been claimed, and its second tells whether any were refused. Each
//! record starts with its size, written last. Then come the format's address and the values, each after its size.

use ergscope_gpu_isa::DeviceMemory;

use super::format::{format, number};
use crate::guest::Guest;

const WORD: usize = 4;
const HEADER: usize = 2 * WORD;

pub(crate) struct PrintBuffer {
    pub(crate) address: u64,
    /// The bytes of records that have been printed.
    drained: usize,
}

impl PrintBuffer {
    /// The room for records.
    pub(crate) const CAPACITY: u64 = 4 << 20;
    pub(crate) const BYTES: u64 = Self::CAPACITY + HEADER as u64;

    /// Compiled code holds the address, so this must be a memory's first buffer.
    pub(crate) fn new(memory: &mut DeviceMemory) -> PrintBuffer {
        PrintBuffer { address: memory.allocate(Self::BYTES).expect("the memory has room for it"), drained: 0 }
    }

    /// The text of the complete records. A kernel that is still running may be writing another.
    pub(super) fn drain(&mut self, memory: &mut DeviceMemory, guest: &mut Guest) -> Vec<u8> {
        let Some(buffer) = memory.bytes(self.address, Self::BYTES as usize) else { return Vec::new() };
        let (header, records) = buffer.split_at(HEADER);
        let (claimed, overflowed) = (number(&header[..WORD]) as usize, number(&header[WORD..]) != 0);
        let mut text = Vec::new();
        let mut rest = &records[self.drained..];
        while let Some(mut record) = take_sized(&mut rest) {
            let values: Vec<&[u8]> = std::iter::from_fn(|| take_sized(&mut record)).collect();
            text.extend(format(&values, &|address| string(memory, address)));
        }
        self.drained = records.len() - rest.len();
        if overflowed {
            guest.warn(format!(
                "a kernel printed more than its {} bytes of buffer; the rest is lost",
                Self::CAPACITY
            ));
        }
        if overflowed || self.drained >= claimed {
            let used = if overflowed { Self::BYTES as usize } else { HEADER + self.drained };
            memory.bytes_mut(self.address, used).into_iter().for_each(|bytes| bytes.fill(0));
            self.drained = 0;
        }
        text
    }
}

/// Takes a size and that many bytes, which are padded to a word.
fn take_sized<'a>(bytes: &mut &'a [u8]) -> Option<&'a [u8]> {
    let (size, rest) = bytes.split_at_checked(WORD)?;
    let size = Some(number(size) as usize).filter(|&size| size > 0)?;
    let (padded, rest) = rest.split_at_checked(size.next_multiple_of(WORD))?;
    *bytes = rest;
    Some(&padded[..size])
}

fn string(memory: &DeviceMemory, address: u64) -> Vec<u8> {
    const LONGEST: u64 = 1 << 16;
    let byte = |index| Some(memory.bytes(address.checked_add(index)?, 1)?[0]).filter(|&byte| byte != 0);
    (0..LONGEST).map_while(byte).collect()
}
