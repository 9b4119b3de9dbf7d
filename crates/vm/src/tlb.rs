//! The software TLB: a guest address becomes a host address with one compare and one add.
//!
//! It is no part of the timing model. The accesses are unchecked because they run for every guest
//! load and store. They stay inside the guest's frames whatever the guest does: an entry is only
//! ever made from a frame's address, and a hit proves that the access lies within that frame.
#![allow(unsafe_code)]

use std::cell::Cell;
use std::ops::Range;
use std::ptr;

use crate::PAGE_SHIFT;
use crate::frames::{Frame, Frames};

const ENTRIES: usize = 4096;

#[derive(Clone, Copy)]
#[repr(C)]
struct Entry {
    page: u64,
    /// The host address minus the guest address.
    addend: u64,
}

const EMPTY: Entry = Entry { page: u64::MAX, addend: 0 };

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

impl Table {
    fn new() -> Table {
        Table([const { Cell::new(EMPTY) }; ENTRIES])
    }

    #[inline(always)]
    fn slot(&self, page: u64) -> &Cell<Entry> {
        &self.0[page as usize % ENTRIES]
    }

    /// The first byte picks the entry and the last is compared, so a page crossing misses.
    #[inline(always)]
    fn find<const N: usize>(&self, address: u64) -> Option<usize> {
        const { assert!(N >= 1 && N <= crate::PAGE_BYTES) };
        let entry = self.slot(address >> PAGE_SHIFT).get();
        let last = address.wrapping_add(N as u64 - 1);
        (entry.page == last >> PAGE_SHIFT).then_some(address.wrapping_add(entry.addend) as usize)
    }

    pub(crate) fn fill(&self, page: u64, frames: &Frames, frame: Frame) {
        let host = frames.host_address(frame).expose_provenance() as u64;
        self.slot(page).set(Entry { page, addend: host.wrapping_sub(page << PAGE_SHIFT) });
    }

    /// The frame that a page translates to, if it has an entry.
    #[inline]
    pub(crate) fn frame(&self, page: u64, frames: &Frames) -> Option<Frame> {
        let host = self.find::<1>(page << PAGE_SHIFT)?;
        Some(((host - frames.host_address(0).addr()) >> PAGE_SHIFT) as Frame)
    }

    pub(crate) fn revoke(&self, pages: Range<u64>) {
        for page in pages.clone().take(ENTRIES) {
            if pages.contains(&self.slot(page).get().page) {
                self.slot(page).set(EMPTY);
            }
        }
    }

    pub(crate) fn clear(&self) {
        self.0.iter().for_each(|slot| slot.set(EMPTY));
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
