//! Merges the lanes of a vector access into requests of a block each.

use ergscope_gpu_isa::{Access, AccessKind};

#[derive(Debug)]
pub(super) struct Coalescer {
    /// Neighbouring lanes that are merged together.
    lanes: usize,
    /// Requests that the cache takes in a cycle.
    ports: u64,
    free: u64,
}

impl Coalescer {
    pub(super) fn new(lanes: u32, ports: u32) -> Coalescer {
        Coalescer { lanes: lanes as usize, ports: ports.into(), free: 0 }
    }

    /// Replaces `blocks` by the addresses of those, of `size` bytes, that `access` asks for.
    pub(super) fn split(&self, access: &Access, size: u64, blocks: &mut Vec<u64>) {
        blocks.clear();
        for piece in 0..access.pieces() {
            // The lane after those that are being merged, and where their blocks start.
            let (mut end, mut start) = (0, 0);
            for (lane, address) in access.addresses(piece) {
                if lane >= end {
                    (end, start) = ((lane | (self.lanes - 1)) + 1, blocks.len());
                }
                let last = address.saturating_add(u64::from(access.size.max(1)) - 1);
                let mut block = address & !(size - 1);
                loop {
                    if !blocks[start..].iter().rev().any(|&other| other == block) {
                        blocks.push(block);
                    }
                    if last - block < size {
                        break;
                    }
                    block += size;
                }
            }
        }
    }

    /// The cycle in which it takes an access of a wavefront of `width` lanes. Atomics pass a lane at a time.
    pub(super) fn book(&mut self, access: &Access, requests: usize, width: u32, cycle: u64) -> u64 {
        let least = match access.kind {
            AccessKind::Atomic => access.lanes.count_ones(),
            _ => width.div_ceil(self.lanes as u32),
        };
        let accepted = self.free.max(cycle);
        self.free = accepted + (requests as u64).div_ceil(self.ports).max(least.into());
        accepted
    }
}
