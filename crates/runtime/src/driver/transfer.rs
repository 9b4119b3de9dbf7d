//! Copies of up to three dimensions, between the program's memory and the device's.

use ergscope_gpu_isa::DeviceMemory;

use crate::device::Direction;
use crate::guest::Guest;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Side {
    Host,
    Device,
}

/// Where the rows of a copy lie.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) side: Side,
    pub(crate) address: u64,
    pub(crate) row_pitch: u64,
    pub(crate) slice_pitch: u64,
}

impl Block {
    /// A block of one row.
    pub(crate) fn at(side: Side, address: u64) -> Block {
        Block { side, address, row_pitch: 0, slice_pitch: 0 }
    }

    pub(super) fn fill(
        self,
        extent: [u64; 3],
        byte: u8,
        memory: &mut DeviceMemory,
        guest: &mut Guest,
    ) -> Option<()> {
        let width = extent[0] as usize;
        self.rows(extent).try_for_each(|row| match self.side {
            Side::Host => guest.write(row, &vec![byte; width]).ok(),
            Side::Device => memory.bytes_mut(row, width).map(|bytes| bytes.fill(byte)),
        })
    }

    /// The address of each row, in rising order.
    pub(crate) fn rows(self, [_, rows, slices]: [u64; 3]) -> impl Iterator<Item = u64> {
        (0..slices).flat_map(move |slice| {
            (0..rows).map(move |row| self.address + slice * self.slice_pitch + row * self.row_pitch)
        })
    }
}

/// A copy that has been checked against its buffers.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Transfer {
    pub(crate) from: Block,
    pub(crate) to: Block,
    /// Bytes in a row, rows in a slice, and slices.
    pub(crate) extent: [u64; 3],
}

impl Transfer {
    pub(crate) fn linear(from: Block, to: Block, bytes: u64) -> Transfer {
        Transfer { from, to, extent: [bytes, 1, 1] }
    }

    pub(super) fn bytes(&self) -> u64 {
        self.extent.iter().product()
    }

    pub(super) fn direction(&self) -> Direction {
        match (self.from.side, self.to.side) {
            (Side::Host, _) => Direction::ToDevice,
            (_, Side::Host) => Direction::FromDevice,
            _ => Direction::OnDevice,
        }
    }

    /// Whether a byte is both read and written.
    pub(crate) fn overlaps(&self) -> bool {
        let width = self.extent[0];
        let mut written = self.to.rows(self.extent).peekable();
        self.from.rows(self.extent).any(|read| {
            while written.next_if(|&row| row + width <= read).is_some() {}
            written.peek().is_some_and(|&row| row < read + width)
        })
    }

    /// Fails if the program has given up its memory meanwhile.
    pub(super) fn perform(&self, memory: &mut DeviceMemory, guest: &mut Guest) -> Option<()> {
        let width = self.extent[0] as usize;
        for (from, to) in self.from.rows(self.extent).zip(self.to.rows(self.extent)) {
            match (self.from.side, self.to.side) {
                (Side::Host, Side::Host) => {
                    let row = guest.read(from, width as u64).ok()?;
                    guest.write(to, &row).ok()?;
                }
                (Side::Host, Side::Device) => guest.read_into(from, memory.bytes_mut(to, width)?).ok()?,
                (Side::Device, Side::Host) => guest.write(to, memory.bytes(from, width)?).ok()?,
                (Side::Device, Side::Device) => {
                    let row = memory.bytes(from, width)?.to_vec();
                    memory.bytes_mut(to, width)?.copy_from_slice(&row);
                }
            }
        }
        Some(())
    }
}
