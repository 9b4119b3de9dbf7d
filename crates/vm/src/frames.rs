//! The guest's physical memory: one host mapping, cut into counted frames.
//!
//! The TLB keeps host addresses into the mapping, so it is held as a raw pointer, and references
//! to its bytes last only as long as a borrow of `Frames`.
#![allow(unsafe_code)]

use std::io;

use memmap2::{MmapOptions, MmapRaw};

use crate::{PAGE_BYTES, PAGE_SIZE};

/// A frame's number.
pub(crate) type Frame = u32;

/// 1 TiB.
const MAX_FRAMES: u64 = 1 << 28;

pub(crate) struct Frames {
    bytes: MmapRaw,
    /// How many page tables and objects hold each frame that was ever handed out.
    pub(crate) holders: Vec<u32>,
    pub(crate) free: Vec<Frame>,
}

impl Frames {
    pub(crate) fn new(limit: u64) -> io::Result<Frames> {
        let frames = limit / PAGE_SIZE;
        if !(1..=MAX_FRAMES).contains(&frames) {
            let message = format!("a memory limit of {limit} bytes is not between 4 KiB and 1 TiB");
            return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
        }
        let bytes = MmapOptions::new().len(frames as usize * PAGE_BYTES).no_reserve_swap().map_anon()?;
        // Frames are handed out densely, so huge pages waste nothing. A host without them is only slower.
        #[cfg(target_os = "linux")]
        let _ = bytes.advise(memmap2::Advice::HugePage);
        Ok(Frames { bytes: bytes.into(), holders: Vec::new(), free: Vec::new() })
    }

    pub(crate) fn limit(&self) -> u64 {
        self.bytes.len() as u64
    }

    pub(crate) fn used(&self) -> u64 {
        (self.holders.len() - self.free.len()) as u64 * PAGE_SIZE
    }

    /// Freed frames are reused first, so the frames ever handed out are the peak.
    pub(crate) fn peak(&self) -> u64 {
        self.holders.len() as u64 * PAGE_SIZE
    }

    /// A frame of zeros with one holder.
    pub(crate) fn allocate(&mut self) -> Option<Frame> {
        if let Some(frame) = self.free.pop() {
            self.holders[frame as usize] = 1;
            self.bytes_mut(frame).fill(0);
            return Some(frame);
        }
        (self.peak() < self.limit()).then(|| {
            self.holders.push(1);
            self.holders.len() as Frame - 1
        })
    }

    /// A new frame with the contents of `original`.
    pub(crate) fn duplicate(&mut self, original: Frame) -> Option<Frame> {
        let contents = *self.bytes(original);
        let copy = self.allocate()?;
        *self.bytes_mut(copy) = contents;
        Some(copy)
    }

    pub(crate) fn hold(&mut self, frame: Frame) {
        self.holders[frame as usize] += 1;
    }

    pub(crate) fn release(&mut self, frame: Frame) {
        self.holders[frame as usize] -= 1;
        if self.holders[frame as usize] == 0 {
            self.free.push(frame);
        }
    }

    pub(crate) fn has_one_holder(&self, frame: Frame) -> bool {
        self.holders[frame as usize] == 1
    }

    pub(crate) fn bytes(&self, frame: Frame) -> &[u8; PAGE_BYTES] {
        // SAFETY: the frame lies inside the mapping, and every writer borrows `self` mutably.
        unsafe { &*self.host_address(frame).cast() }
    }

    pub(crate) fn bytes_mut(&mut self, frame: Frame) -> &mut [u8; PAGE_BYTES] {
        // SAFETY: the frame lies inside the mapping, and `self` is borrowed exclusively.
        unsafe { &mut *self.host_address(frame).cast() }
    }

    /// Where the frame starts. All its bytes are inside the mapping, which never moves.
    pub(crate) fn host_address(&self, frame: Frame) -> *mut u8 {
        assert!((frame as usize) < self.holders.len());
        self.bytes.as_mut_ptr().wrapping_add(frame as usize * PAGE_BYTES)
    }
}
