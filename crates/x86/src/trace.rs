//! What one block did, for a timing model.

use crate::code::BlockId;

/// One read or write of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    /// The virtual address of its first byte.
    pub address: u64,
    /// Its size in bytes. A prefetch or a flush is a read of one byte, at an address that may be unmapped.
    pub size: u16,
    /// The index of its instruction in the block.
    pub instruction: u8,
    /// Whether it writes.
    pub write: bool,
}

/// The record of one call of [`run_block`](crate::run_block). Reuse it, so that nothing is allocated.
#[derive(Clone, Debug, Default)]
pub struct Trace {
    /// The block that ran. It has no meaning if `executed` is zero.
    pub block: BlockId,
    /// How many of the block's instructions ran, from its first. One that faulted is left out.
    pub executed: u32,
    /// The value of `rip` afterwards.
    pub next: u64,
    /// The accesses of the instructions that ran, in program order.
    pub accesses: Vec<Access>,
    /// Whether the last instruction that ran is a `rep` instruction that has more to do.
    pub unfinished: bool,
}
