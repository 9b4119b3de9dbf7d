//! Loads, stores and fetches in one address space.

use std::ops::Range;

use crate::frames::Frame;
use crate::memory::{AddressSpace, SpaceId};
use crate::paging::Pager;
use crate::tlb::{RawTlb, Tlb};
use crate::{Access, Fault, PAGE_BYTES, PAGE_SHIFT};

/// A borrowed view of one address space, from [`Memory::space`](crate::Memory::space).
pub struct Space<'a> {
    pub(crate) tlb: &'a Tlb,
    pub(crate) id: SpaceId,
    pub(crate) pager: Pager<'a>,
}

/// The part of an access that lies in one page.
struct Piece {
    address: u64,
    in_frame: Range<usize>,
    in_buffer: Range<usize>,
}

fn pieces(start: u64, length: usize) -> impl Iterator<Item = Piece> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let address = start.wrapping_add(done as u64);
        let offset = address as usize % PAGE_BYTES;
        let count = (length - done).min(PAGE_BYTES - offset);
        let piece = Piece { address, in_frame: offset..offset + count, in_buffer: done..done + count };
        done += count;
        (count > 0).then_some(piece)
    })
}

impl Space<'_> {
    /// Which space this is.
    pub fn id(&self) -> SpaceId {
        self.id
    }

    /// Loads `N` bytes.
    #[inline(always)]
    pub fn load<const N: usize>(&mut self, address: u64) -> Result<[u8; N], Fault> {
        match self.try_load(address) {
            Some(bytes) => Ok(bytes),
            None => self.load_missed(address),
        }
    }

    /// Stores `N` bytes, or none of them.
    #[inline(always)]
    pub fn store<const N: usize>(&mut self, address: u64, bytes: [u8; N]) -> Result<(), Fault> {
        if self.try_store(address, bytes) { Ok(()) } else { self.store_missed(address, bytes) }
    }

    /// The TLB hit of [`load`](Self::load) alone.
    #[inline(always)]
    pub fn try_load<const N: usize>(&self, address: u64) -> Option<[u8; N]> {
        self.tlb.load(&self.pager.state.frames, address)
    }

    /// The TLB hit of [`store`](Self::store) alone. A store that hits never makes code stale.
    #[inline(always)]
    #[must_use]
    pub fn try_store<const N: usize>(&mut self, address: u64, bytes: [u8; N]) -> bool {
        self.tlb.store(&mut self.pager.state.frames, address, bytes)
    }

    /// Lends the TLB to generated code.
    #[inline]
    pub fn raw_tlb(&mut self) -> RawTlb<'_> {
        RawTlb(self.tlb)
    }

    #[cold]
    #[inline(never)]
    fn load_missed<const N: usize>(&mut self, address: u64) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        self.read(address, &mut bytes).map(|()| bytes)
    }

    #[cold]
    #[inline(never)]
    fn store_missed<const N: usize>(&mut self, address: u64, bytes: [u8; N]) -> Result<(), Fault> {
        self.write(address, &bytes)
    }

    /// Fills a buffer. After a fault it holds the bytes below the fault's address.
    pub fn read(&mut self, address: u64, buffer: &mut [u8]) -> Result<(), Fault> {
        self.copy_out(address, buffer, Access::Read)
    }

    /// As [`read`](Self::read), from executable pages.
    pub fn fetch(&mut self, address: u64, buffer: &mut [u8]) -> Result<(), Fault> {
        self.copy_out(address, buffer, Access::Execute)
    }

    /// Writes all the bytes, or none of them.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), Fault> {
        if address as usize % PAGE_BYTES + bytes.len() > PAGE_BYTES {
            self.probe(address, bytes.len(), Access::Write)?;
        }
        for piece in pieces(address, bytes.len()) {
            let frame = self.frame(&piece, Access::Write)?;
            self.pager.state.frames.bytes_mut(frame)[piece.in_frame].copy_from_slice(&bytes[piece.in_buffer]);
        }
        Ok(())
    }

    /// Takes the faults of an access without moving any data, so that the access itself cannot fail.
    pub fn probe(&mut self, address: u64, length: usize, access: Access) -> Result<(), Fault> {
        pieces(address, length).try_for_each(|piece| self.frame(&piece, access).map(drop))
    }

    fn copy_out(&mut self, address: u64, buffer: &mut [u8], access: Access) -> Result<(), Fault> {
        for piece in pieces(address, buffer.len()) {
            let frame = self.frame(&piece, access)?;
            buffer[piece.in_buffer].copy_from_slice(&self.pager.state.frames.bytes(frame)[piece.in_frame]);
        }
        Ok(())
    }

    fn frame(&mut self, piece: &Piece, access: Access) -> Result<Frame, Fault> {
        let (address, page) = (piece.address, piece.address >> PAGE_SHIFT);
        let cached = match access {
            Access::Read => self.tlb.read.frame(page, &self.pager.state.frames),
            Access::Write => self.tlb.write.frame(page, &self.pager.state.frames),
            Access::Execute => None,
        };
        match cached {
            Some(frame) => Ok(frame),
            None => self
                .pager
                .translate(self.id, page, piece.in_frame.clone(), access)
                .map_err(|cause| Fault { address, access, cause }),
        }
    }

    /// Asks to be told once, by [`pop_stale_code`](Self::pop_stale_code), when one of these bytes is written
    /// through any mapping, or its page is unmapped or given another protection. Call it after fetching.
    pub fn watch_code(&mut self, bytes: Range<u64>) {
        for piece in pieces(bytes.start, (bytes.end - bytes.start) as usize) {
            self.pager.watch(self.id, piece.address >> PAGE_SHIFT, piece.in_frame);
        }
    }

    /// Whether a watched page has changed.
    #[inline]
    pub fn has_stale_code(&self) -> bool {
        !self.state().stale_code.is_empty()
    }

    /// The address of a watched page that has changed. It is no longer watched.
    #[inline]
    pub fn pop_stale_code(&mut self) -> Option<u64> {
        self.state_mut().stale_code.pop()
    }

    #[inline]
    pub(crate) fn state(&self) -> &AddressSpace {
        &self.pager.state.spaces[self.id.index()]
    }

    #[inline]
    pub(crate) fn state_mut(&mut self) -> &mut AddressSpace {
        &mut self.pager.state.spaces[self.id.index()]
    }
}
