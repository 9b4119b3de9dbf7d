//! The software TLB: a guest address becomes a host address with a subtraction, a compare and an add.
//!
//! It is no part of the timing model. The accesses are unchecked because they run for every guest
//! load and store. They stay inside the guest's frames whatever the guest does: an entry is only
//! ever made from a frame's address, and a hit proves that the access lies within that frame.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::mem::offset_of;
use std::ops::Range;
use std::ptr;

use crate::frames::{Frame, Frames};
use crate::{PAGE_SHIFT, PAGE_SIZE};

const ENTRIES: usize = 4096;

#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    /// Where the page starts, for the guest and for the host.
    guest: u64,
    host: usize,
}

impl Entry {
    /// Names a page of another slot than `page`'s, so that no lookup there matches it.
    fn empty(page: u64) -> Entry {
        Entry { guest: (page ^ 1) << PAGE_SHIFT, host: 0 }
    }
}

/// Direct-mapped translations for one kind of access.
#[repr(C)]
pub(crate) struct Table([Cell<Entry>; ENTRIES]);

/// One address space's translations. They are cells because a fault in one space may revoke
/// entries of another, while the first one's are borrowed.
#[repr(C)]
pub(crate) struct Tlb {
    pub(crate) read: Table,
    pub(crate) write: Table,
}

/// A space's TLB, for generated code that makes its own lookups. While it lives, nothing else uses the frames.
///
/// The entry for an address is number `address / PAGE_SIZE % ENTRIES` of a table. An access hits if all its
/// bytes lie in the page at the entry's guest address, and may then be made at the same offset from its host
/// address. An entry for writing allows reading too.
pub struct RawTlb<'a>(pub(crate) &'a Tlb);

impl RawTlb<'_> {
    /// The entries in a table, a power of two.
    pub const ENTRIES: usize = ENTRIES;
    /// The bytes in an entry, a power of two.
    pub const ENTRY_BYTES: usize = size_of::<Entry>();
    /// The offset of the table for reading.
    pub const READ: usize = offset_of!(Tlb, read);
    /// The offset of the table for writing.
    pub const WRITE: usize = offset_of!(Tlb, write);
    /// The offset in an entry of its page's guest address.
    pub const GUEST: usize = offset_of!(Entry, guest);
    /// The offset in an entry of its page's host address.
    pub const HOST: usize = offset_of!(Entry, host);

    /// Where the tables' offsets count from.
    pub fn as_ptr(&self) -> *const u8 {
        ptr::from_ref(self.0).cast()
    }
}

impl Table {
    fn new() -> Table {
        Table(std::array::from_fn(|slot| Cell::new(Entry::empty(slot as u64))))
    }

    #[inline(always)]
    fn slot(&self, page: u64) -> &Cell<Entry> {
        &self.0[page as usize % ENTRIES]
    }

    /// An access that crosses a page misses.
    #[inline(always)]
    fn find<const N: usize>(&self, address: u64) -> Option<usize> {
        const { assert!(N >= 1 && N <= crate::PAGE_BYTES) };
        let entry = self.slot(address >> PAGE_SHIFT).get();
        let offset = address.wrapping_sub(entry.guest);
        (offset <= PAGE_SIZE - N as u64).then_some(entry.host.wrapping_add(offset as usize))
    }

    pub(crate) fn fill(&self, page: u64, frames: &Frames, frame: Frame) {
        let host = frames.host_address(frame).expose_provenance();
        self.slot(page).set(Entry { guest: page << PAGE_SHIFT, host });
    }

    /// The frame that a page translates to, if it has an entry.
    #[inline]
    pub(crate) fn frame(&self, page: u64, frames: &Frames) -> Option<Frame> {
        let host = self.find::<1>(page << PAGE_SHIFT)?;
        Some(((host - frames.host_address(0).addr()) >> PAGE_SHIFT) as Frame)
    }

    pub(crate) fn revoke(&self, pages: Range<u64>) {
        for page in pages.clone().take(ENTRIES) {
            if pages.contains(&(self.slot(page).get().guest >> PAGE_SHIFT)) {
                self.slot(page).set(Entry::empty(page));
            }
        }
    }

    pub(crate) fn clear(&self) {
        (0..).zip(&self.0).for_each(|(page, slot)| slot.set(Entry::empty(page)));
    }
}

impl Tlb {
    pub(crate) fn new() -> Box<Tlb> {
        Box::new(Tlb { read: Table::new(), write: Table::new() })
    }

    pub(crate) fn revoke(&self, pages: Range<u64>) {
        self.read.revoke(pages.clone());
        self.write.revoke(pages);
    }

    /// `_frames` must be those that the entries were made from: the borrow keeps writers away.
    #[inline(always)]
    pub(crate) fn load<const N: usize>(&self, _frames: &Frames, address: u64) -> Option<[u8; N]> {
        let host = self.read.find::<N>(address)?;
        // SAFETY: a hit means that the N bytes lie in one frame of the borrowed `Frames`.
        Some(unsafe { ptr::with_exposed_provenance::<[u8; N]>(host).read() })
    }

    /// False on a miss. `_frames` is as for `load`, and keeps readers away too.
    #[inline(always)]
    pub(crate) fn store<const N: usize>(&self, _frames: &mut Frames, address: u64, bytes: [u8; N]) -> bool {
        let Some(host) = self.write.find::<N>(address) else { return false };
        // SAFETY: a hit means that the N bytes lie in one frame of the exclusively borrowed `Frames`.
        unsafe { ptr::with_exposed_provenance_mut::<[u8; N]>(host).write(bytes) };
        true
    }
}
