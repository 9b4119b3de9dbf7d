//! The kernel's reads and writes of the current thread's memory.

use ergscope_vm::{Cause, Fault, PAGE_SIZE, Space, SpaceId};

use crate::Kernel;
use crate::abi::{bytes_of, pack, sign_extend};
use crate::errno::*;
use crate::mm::SpaceIndex;

/// A buffer in guest memory: an `iovec`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Buffer {
    pub(crate) address: u64,
    pub(crate) length: u64,
}

impl Kernel {
    pub(crate) fn user(&mut self) -> Space<'_> {
        self.memory.space(SpaceId(self.thread().space))
    }

    pub(crate) fn refuse_access(&mut self, fault: Fault) -> Stop {
        if fault.cause == Cause::OutOfMemory {
            self.give_up_for_memory();
        }
        EFAULT.into()
    }

    /// The caller bounds `length`.
    pub(crate) fn read_bytes(&mut self, address: u64, length: usize) -> Answer<Vec<u8>> {
        let mut bytes = vec![0; length];
        self.user().read(address, &mut bytes).map_err(|fault| self.refuse_access(fault))?;
        Ok(bytes)
    }

    pub(crate) fn write_bytes(&mut self, address: u64, bytes: &[u8]) -> Answer<()> {
        self.write_to_space(self.thread().space, address, bytes)
    }

    pub(crate) fn write_to_space(&mut self, space: SpaceIndex, address: u64, bytes: &[u8]) -> Answer<()> {
        self.memory.space(SpaceId(space)).write(address, bytes).map_err(|fault| self.refuse_access(fault))
    }

    fn load<const N: usize>(&mut self, address: u64) -> Answer<[u8; N]> {
        self.user().load(address).map_err(|fault| self.refuse_access(fault))
    }

    pub(crate) fn read_u32(&mut self, address: u64) -> Answer<u32> {
        self.load(address).map(u32::from_le_bytes)
    }

    pub(crate) fn write_u32(&mut self, address: u64, value: u32) -> Answer<()> {
        self.write_bytes(address, &value.to_le_bytes())
    }

    /// Reads a structure whose fields have these widths in bytes.
    pub(crate) fn read_fields<const N: usize>(
        &mut self,
        mut address: u64,
        widths: [usize; N],
    ) -> Answer<[u64; N]> {
        let mut fields = [0; N];
        for (field, width) in fields.iter_mut().zip(widths) {
            let mut bytes = [0; 8];
            self.user().read(address, &mut bytes[..width]).map_err(|fault| self.refuse_access(fault))?;
            (*field, address) = (u64::from_le_bytes(bytes), address.wrapping_add(width as u64));
        }
        Ok(fields)
    }

    pub(crate) fn write_fields(&mut self, address: u64, widths: &[usize], fields: &[u64]) -> Answer<()> {
        let bytes: Vec<u8> =
            widths.iter().zip(fields).flat_map(|(&width, &field)| pack(width, &[field])).collect();
        self.write_bytes(address, &bytes)
    }

    /// Reads a structure as 64-bit words, in a program of either word size.
    pub(crate) fn read_words<const N: usize>(&mut self, address: u64) -> Answer<[u64; N]> {
        self.read_fields(address, [8; N])
    }

    pub(crate) fn write_words(&mut self, address: u64, words: &[u64]) -> Answer<()> {
        self.write_bytes(address, &bytes_of(words))
    }

    /// The bytes in the current program's `long`, and in its pointers.
    pub(crate) fn long(&self) -> usize {
        self.bitness().bytes().into()
    }

    /// Reads a structure of `unsigned long`s and pointers.
    pub(crate) fn read_longs<const N: usize>(&mut self, address: u64) -> Answer<[u64; N]> {
        self.read_fields(address, [self.long(); N])
    }

    pub(crate) fn write_longs(&mut self, address: u64, longs: &[u64]) -> Answer<()> {
        self.write_bytes(address, &pack(self.long(), longs))
    }

    /// The bytes in the current call's `time_t`. A 32-bit program has calls of both kinds.
    fn time_width(&self) -> usize {
        if self.is_i386() && !crate::i386::has_wide_times(self.call().number) { 4 } else { 8 }
    }

    /// Reads the seconds and fractions of `timespec`s or `timeval`s.
    pub(crate) fn read_times<const N: usize>(&mut self, address: u64) -> Answer<[u64; N]> {
        let width = self.time_width();
        let mut fields = self.read_fields(address, [width; N])?;
        // In a 32-bit program's wide times, the upper half of the nanoseconds is padding.
        for (index, field) in fields.iter_mut().enumerate() {
            if self.is_i386() && (width == 4 || index % 2 == 1) {
                *field = sign_extend(*field);
            }
        }
        Ok(fields)
    }

    pub(crate) fn write_times(&mut self, address: u64, fields: &[u64]) -> Answer<()> {
        self.write_bytes(address, &pack(self.time_width(), fields))
    }

    /// A C string without its terminator, cut to `most` bytes.
    pub(crate) fn read_string_up_to(&mut self, address: u64, most: usize) -> Answer<Vec<u8>> {
        const STEP: u64 = PAGE_SIZE / 32;
        let mut text = Vec::new();
        while text.len() < most {
            let next = address.wrapping_add(text.len() as u64);
            let piece = self.read_bytes(next, ((STEP - next % STEP) as usize).min(most - text.len()))?;
            let end = piece.iter().position(|&byte| byte == 0);
            text.extend(&piece[..end.unwrap_or(piece.len())]);
            if end.is_some() {
                break;
            }
        }
        Ok(text)
    }

    pub(crate) fn read_path(&mut self, address: u64) -> Answer<Vec<u8>> {
        const PATH_MAX: usize = 4096;
        let path = self.read_string_up_to(address, PATH_MAX)?;
        require(path.len() < PATH_MAX, ENAMETOOLONG).map(|()| path)
    }

    /// An array of `iovec`.
    pub(crate) fn read_buffers(&mut self, address: u64, count: u64) -> Answer<Vec<Buffer>> {
        const IOV_MAX: u64 = 1024;
        require(count <= IOV_MAX, EINVAL)?;
        let long = self.long() as u64;
        let buffer = |index: u64| {
            let [address, length] = self.read_longs(address.wrapping_add(2 * long * index))?;
            require(length >> (8 * long - 1) == 0, EINVAL).map(|()| Buffer { address, length })
        };
        (0..count).map(buffer).collect()
    }

    /// Reads `length` bytes of the buffers, from `skip` bytes into them.
    pub(crate) fn gather(&mut self, buffers: &[Buffer], skip: u64, length: u64) -> Answer<Vec<u8>> {
        let mut bytes = Vec::new();
        for piece in window(buffers, skip, length) {
            bytes.append(&mut self.read_bytes(piece.address, piece.length as usize)?);
        }
        Ok(bytes)
    }

    /// Writes to the buffers, from `skip` bytes into them.
    pub(crate) fn scatter(&mut self, buffers: &[Buffer], skip: u64, mut bytes: &[u8]) -> Answer<()> {
        for piece in window(buffers, skip, bytes.len() as u64) {
            let (now, later) = bytes.split_at(piece.length as usize);
            self.write_bytes(piece.address, now)?;
            bytes = later;
        }
        Ok(())
    }
}

/// The bytes in all the buffers, up to the most that Linux moves in one call.
pub(crate) fn total_length(buffers: &[Buffer]) -> u64 {
    const MOST: u64 = 0x7fff_f000;
    buffers.iter().fold(0, |total: u64, buffer| total.saturating_add(buffer.length)).min(MOST)
}

fn window(buffers: &[Buffer], mut skip: u64, mut length: u64) -> impl Iterator<Item = Buffer> {
    buffers.iter().filter_map(move |buffer| {
        let skipped = skip.min(buffer.length);
        let piece = Buffer {
            address: buffer.address.wrapping_add(skipped),
            length: (buffer.length - skipped).min(length),
        };
        (skip, length) = (skip - skipped, length - piece.length);
        (piece.length > 0).then_some(piece)
    })
}
