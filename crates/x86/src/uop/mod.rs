//! Cracks instructions into micro-ops.

/// The micro-ops of a block.
pub struct Cracked;
