//! The device's address space: buffers, with unmapped gaps between them.

use std::ops::Range;

use thiserror::Error;

use crate::fault::Fault;
use crate::printed::Printout;

/// The lowest address, far enough up that a null pointer with an offset still faults.
const FIRST_ADDRESS: u64 = 0x1000_0000;
const ALIGNMENT: u64 = 4096;
/// The least gap after a buffer. An odd number of pages, so that like buffers start in unlike cache sets.
const GUARD: u64 = 257 * ALIGNMENT;
/// Compilers widen loads within their alignment, so a buffer's storage is rounded up to this.
pub(crate) const PADDING: usize = 16;
const MAX_BUFFERS: usize = 1 << 20;
/// Scratch memory has the addresses from here up. The limits above keep buffers below it.
pub(crate) const SCRATCH_BASE: u64 = 1 << 46;

/// The device has no room for a buffer.
#[derive(Clone, Copy, Debug, Error, PartialEq, Eq)]
#[error("the GPU has no room for {wanted} more bytes; {used} of {capacity} are in use")]
pub struct OutOfMemory {
    wanted: u64,
    used: u64,
    capacity: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Buffer {
    pub(crate) address: u64,
    pub(crate) size: usize,
    pub(crate) padded: Box<[u8]>,
}

/// The contents of a GPU's memory. The same calls always give the same addresses.
#[derive(Clone, Debug)]
pub struct DeviceMemory {
    /// In order of address.
    buffers: Vec<Buffer>,
    used: u64,
    capacity: u64,
    pub(crate) printed: Printout,
    /// The first fault of a launch that catches them.
    pub(crate) fault: Option<Fault>,
}

impl DeviceMemory {
    /// The largest capacity, 256 GiB. The host only backs the pages that are touched.
    pub const MAX_CAPACITY: u64 = 1 << 38;

    /// An empty memory with room for `capacity` bytes (at most [`Self::MAX_CAPACITY`]) in up to 2²⁰ buffers.
    pub fn new(capacity: u64) -> DeviceMemory {
        DeviceMemory {
            buffers: Vec::new(),
            used: 0,
            capacity: capacity.min(Self::MAX_CAPACITY),
            fault: None,
            printed: Printout::default(),
        }
    }

    /// Makes a buffer of zeros, aligned to 4 KiB, and returns its address.
    pub fn allocate(&mut self, size: u64) -> Result<u64, OutOfMemory> {
        let full = OutOfMemory { wanted: size, used: self.used, capacity: self.capacity };
        if size > self.capacity - self.used || self.buffers.len() == MAX_BUFFERS {
            return Err(full);
        }
        let (index, address) = self.first_gap(size);
        if address + size > SCRATCH_BASE {
            return Err(full);
        }
        let padded = (size as usize).next_multiple_of(PADDING);
        let padded = bytemuck::try_zeroed_slice_box(padded).map_err(|()| full)?;
        self.buffers.insert(index, Buffer { address, size: size as usize, padded });
        self.used += size;
        Ok(address)
    }

    fn first_gap(&self, size: u64) -> (usize, u64) {
        let mut address = FIRST_ADDRESS;
        for (index, buffer) in self.buffers.iter().enumerate() {
            if address + size + GUARD <= buffer.address {
                return (index, address);
            }
            address = (buffer.address + buffer.size as u64 + GUARD).next_multiple_of(ALIGNMENT);
        }
        (self.buffers.len(), address)
    }

    /// Frees the buffer that starts at `address`, and tells whether there was one.
    pub fn free(&mut self, address: u64) -> bool {
        let found = self.buffers.binary_search_by_key(&address, |buffer| buffer.address);
        found.map(|index| self.used -= self.buffers.remove(index).size as u64).is_ok()
    }

    /// What CUDA kernels have printed since the last call.
    pub fn take_printed(&mut self) -> Printout {
        std::mem::take(&mut self.printed)
    }

    /// The start of the buffer that holds `address`.
    pub fn buffer_of(&self, address: u64) -> Option<u64> {
        self.extent_of(address).map(|extent| extent.start)
    }

    /// The addresses of the buffer that holds `address`.
    pub(crate) fn extent_of(&self, address: u64) -> Option<Range<u64>> {
        let buffer = &self.buffers[self.index_below(address)?];
        Some(buffer.address..buffer.address + buffer.size as u64).filter(|extent| extent.contains(&address))
    }

    /// The fault that ended a launch that [catches them](crate::Launch::catching_faults).
    pub fn take_fault(&mut self) -> Option<Fault> {
        self.fault.take()
    }

    /// Bytes in all buffers.
    pub fn used(&self) -> u64 {
        self.used
    }

    /// The bytes at `address`, if one buffer holds them all.
    pub fn bytes(&self, address: u64, length: usize) -> Option<&[u8]> {
        let buffer = &self.buffers[self.index_below(address)?];
        buffer.padded[..buffer.size].get((address - buffer.address) as usize..)?.get(..length)
    }

    /// The bytes at `address`, to be changed, if one buffer holds them all.
    pub fn bytes_mut(&mut self, address: u64, length: usize) -> Option<&mut [u8]> {
        let buffer = self.buffer_below(address)?;
        buffer.padded[..buffer.size].get_mut((address - buffer.address) as usize..)?.get_mut(..length)
    }

    /// Makes a buffer that holds `contents`.
    pub(crate) fn allocate_with(&mut self, contents: &[u8]) -> Result<u64, OutOfMemory> {
        let address = self.allocate(contents.len() as u64)?;
        self.fill(address, contents);
        Ok(address)
    }

    pub(crate) fn fill(&mut self, address: u64, contents: &[u8]) {
        self.bytes_mut(address, contents.len())
            .expect("the buffer was made to fit")
            .copy_from_slice(contents);
    }

    /// The only buffer that can hold `address`: the last that starts at or below it.
    pub(crate) fn buffer_below(&mut self, address: u64) -> Option<&mut Buffer> {
        self.index_below(address).map(|index| &mut self.buffers[index])
    }

    fn index_below(&self, address: u64) -> Option<usize> {
        self.buffers.partition_point(|buffer| buffer.address <= address).checked_sub(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_buffer_ends_at_its_last_byte() {
        let mut memory = DeviceMemory::new(1 << 20);
        let (first, second) = (memory.allocate(10).unwrap(), memory.allocate(10).unwrap());
        assert_eq!(memory.bytes(first + 6, 4), Some(&[0; 4][..]));
        assert_eq!(memory.bytes(first + 7, 4), None);
        assert_eq!(memory.bytes(second - 1, 1), None);
        assert_eq!(memory.bytes(0, 1), None);
    }

    #[test]
    fn freeing_returns_the_room_and_the_address() {
        let mut memory = DeviceMemory::new(100);
        let first = memory.allocate(60).unwrap();
        memory.allocate(40).unwrap();
        assert!(memory.allocate(1).is_err() && memory.allocate(u64::MAX).is_err());
        assert!(memory.free(first) && !memory.free(first));
        assert_eq!(memory.allocate(50), Ok(first));
        assert_eq!(memory.used(), 90);
    }
}
