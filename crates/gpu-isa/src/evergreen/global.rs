//! Fetches from global memory, and writes to it. Addresses have 32 bits.

use super::instruction::{CHANNELS, Fetch, Write, WriteKind};
use crate::access::{AccessKind, Space};
use crate::atomic::Atomic;
use crate::family::Surroundings;
use crate::fault::{Cause, Trap};
use crate::lanes::{Lanes, each_lane, lanes_in, merge};
use crate::transfer::{Target, number_in};

/// Buffers 1 and 2, of global memory and of the program's tables, both start at address 0.
const ARGUMENT_BUFFER: u8 = 3;
/// Where a work-item fetches what its last atomic found. It stands for the hardware's return buffer.
const RETURN_ADDRESS: u32 = 0xffff_f000;
const W: usize = 3;

#[derive(Debug)]
pub(super) struct GlobalMemory {
    /// The address of the arguments.
    pub(super) parameters: u64,
    pub(super) returned: Lanes<u32>,
}

impl GlobalMemory {
    pub(super) fn fetch(
        &self,
        fetch: &Fetch,
        rows: &mut [Lanes<u32>],
        lanes: u64,
        around: &mut Surroundings,
    ) -> Result<(), Trap> {
        let (access, pointers, offset) = (&mut *around.access, &rows[fetch.address_row], fetch.offset);
        let base = if fetch.buffer == ARGUMENT_BUFFER { self.parameters } else { 0 };
        access.begin(Space::Global, AccessKind::Load, lanes, fetch.bytes);
        each_lane(&mut access.addresses, move |lane| base + u64::from(pointers[lane].wrapping_add(offset)));
        let rows = &mut rows[fetch.register * CHANNELS..][..access.words()];
        if access.addresses(0).all(|(_, address)| address == u64::from(RETURN_ADDRESS)) {
            access.coherent = true;
            merge(&mut rows[0], lanes, |lane| self.returned[lane]);
            return Ok(());
        }
        Target::Buffers(around.memory).load(access, rows)
    }

    pub(super) fn write(
        &mut self,
        write: &Write,
        rows: &[Lanes<u32>],
        lanes: u64,
        around: &mut Surroundings,
    ) -> Result<(), Trap> {
        let (access, indexes) = (&mut *around.access, &rows[write.index_register * CHANNELS]);
        let data = &rows[write.data_register * CHANNELS..][..CHANNELS];
        // LLVM gives stores the number of a word, and atomics that of a byte.
        let (kind, size, shift) = match write.kind {
            WriteKind::Store(channels) => (AccessKind::Store, 4 * channels as u32, 2),
            WriteKind::Masked => (AccessKind::Store, 4, 2),
            WriteKind::Atomic(_) => (AccessKind::Atomic, 4, 0),
        };
        access.begin(Space::Global, kind, lanes, size);
        each_lane(&mut access.addresses, move |lane| u64::from(indexes[lane] << shift));
        match write.kind {
            WriteKind::Store(channels) => (0..channels)
                .try_for_each(|word| Target::Buffers(around.memory).store(access, word, &data[word])),
            WriteKind::Masked => {
                lanes_in(lanes).try_for_each(|lane| store_masked(lane, data[0][lane], data[W][lane], around))
            }
            WriteKind::Atomic(atomic) => self.update(atomic, data, around),
        }
    }

    fn update(&mut self, atomic: Atomic, data: &[Lanes<u32>], around: &mut Surroundings) -> Result<(), Trap> {
        let mut memory = Target::Buffers(around.memory);
        for (lane, address) in around.access.addresses(0) {
            let cell = memory.cell(around.access, lane, address)?;
            self.returned[lane] = atomic.apply(cell, data[0][lane].into(), data[W][lane].into()) as u32;
        }
        Ok(())
    }
}

/// Touches only the bytes that change, for a buffer may end within the word.
fn store_masked(lane: usize, value: u32, mask: u32, around: &mut Surroundings) -> Result<(), Trap> {
    let changed = value | mask;
    if changed == 0 {
        return Ok(());
    }
    let (first, end) = (changed.trailing_zeros() / 8, 4 - changed.leading_zeros() / 8);
    let address = around.access.addresses[lane] + u64::from(first);
    let cause = Cause::Outside { space: Space::Global, kind: AccessKind::Store, address };
    let bytes = around.memory.bytes_mut(address, (end - first) as usize).ok_or(Trap { lane, cause })?;
    let word = (number_in(bytes) as u32) << (8 * first) & !mask | value;
    bytes.copy_from_slice(&word.to_le_bytes()[first as usize..end as usize]);
    Ok(())
}
