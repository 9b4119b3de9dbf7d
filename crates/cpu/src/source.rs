//! Where a core gets its instructions.

use ergscope_memory::PageTable;
use ergscope_x86::Trace;
use ergscope_x86::uop::Cracked;

/// A block that has just been executed.
pub struct Executed<'a> {
    /// Its micro-ops.
    pub code: &'a Cracked,
    /// What it did.
    pub trace: &'a Trace,
    /// The version of the address space's mappings. It changes whenever TLB entries have become stale.
    pub mappings: u64,
    /// Whether the thread should note a [`Reading`](crate::Reading) when the block has committed.
    pub marked: bool,
}

/// The programs on a machine's hardware threads, which are numbered across all cores.
pub trait Source: PageTable {
    /// Executes a thread's next block. `None` makes the thread drain, after which
    /// [`Core::drained`](crate::Core::drained) names it.
    fn execute(&mut self, thread: usize) -> Option<Executed<'_>>;

    /// The block at `address` if it is known, without executing it. This feeds the wrong path.
    fn peek(&self, thread: usize, address: u64) -> Option<&Cracked>;
}
