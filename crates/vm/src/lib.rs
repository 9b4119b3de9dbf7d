//! Guest memory: frames, address spaces and the software TLB.
//!
//! A load or store looks in the TLB (`tlb`). On a miss, `paging` checks the address against the
//! space's regions (`regions`), finds or makes its frame (`page_table`, `frames`, `objects`) and
//! fills the TLB. `mapping` changes the regions, as `mmap` and its relatives do.
//!
//! Two invariants hold throughout:
//! - A TLB entry exists only while its page table entry does, and while the region allows it.
//! - A write entry exists only if a store has nothing else to do: the frame is not waiting to be
//!   copied, holds no watched code and, if it is shared, is already marked dirty.

mod error;
mod frames;
mod mapping;
mod marks;
mod memory;
mod objects;
mod page_table;
mod paging;
mod regions;
mod saved;
mod space;
mod tlb;

pub use error::{Access, Cause, Fault, MapError};
pub use mapping::Backing;
pub use memory::{Memory, SpaceId};
pub use objects::FileId;
pub use regions::{Inheritance, Protection, Region};
pub use saved::{MappedFile, SavedMemory};
pub use space::Space;
pub use tlb::RawTlb;

/// Bytes in a page and in a frame.
pub const PAGE_SIZE: u64 = 1 << PAGE_SHIFT;
/// The first address above user space.
pub const ADDRESS_LIMIT: u64 = 1 << 47;
/// The most regions that one address space may hold.
pub const MAX_REGIONS: usize = 1 << 18;

const PAGE_SHIFT: u32 = 12;
const PAGE_BYTES: usize = PAGE_SIZE as usize;

/// The numbers of the pages that a range of addresses touches.
fn pages_of(range: &std::ops::Range<u64>) -> std::ops::Range<u64> {
    range.start >> PAGE_SHIFT..range.end.div_ceil(PAGE_SIZE)
}
