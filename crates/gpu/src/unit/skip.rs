//! Work-groups that a sampled launch executes without time.

use ergscope_gpu_isa::{AccessKind, DeviceMemory, Fault, Space, Status, WorkGroup};
use ergscope_memory::{Kind, MemorySystem};

use super::{ComputeUnit, Touched};
use crate::families::Family;
use crate::hierarchy::Way;

/// The longest that one wavefront runs before the next has a turn, for it may spin on what the next will write.
const TURN: u64 = 1024;

/// What a work-group did without time.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Skipped {
    pub(crate) instructions: u64,
    /// The blocks that it moved between the caches and the DRAM.
    pub(crate) dram_blocks: u64,
    pub(crate) ended: bool,
}

impl<F: Family> ComputeUnit<F> {
    /// Executes a group of so many `wavefronts` until it ends or has had its `patience` of instructions. They count
    /// as this unit's, as do its requests, and these warm the caches that the units share.
    pub(crate) fn skip(
        &mut self,
        group: &mut WorkGroup,
        wavefronts: usize,
        patience: u64,
        touched: &mut Touched,
        memory: &mut MemorySystem,
        data: &mut DeviceMemory,
    ) -> Result<Skipped, Fault> {
        let mut skipped = Skipped::default();
        while !skipped.ended && skipped.instructions < patience {
            for wavefront in 0..wavefronts {
                let until = skipped.instructions + TURN;
                while group.status(wavefront) == Status::Ready && skipped.instructions < until {
                    skipped.instructions += 1;
                    let executed = group.step(wavefront, data, &mut self.counts, &mut touched.access)?;
                    if executed.accessed && touched.access.space != Space::Local {
                        skipped.dram_blocks += self.skip_access(touched, memory);
                    }
                }
            }
            skipped.ended = group.ended();
        }
        self.groups.groups_mapped += u64::from(skipped.ended);
        self.groups.groups_finished += u64::from(skipped.ended);
        Ok(skipped)
    }

    fn skip_access(
        &mut self,
        Touched { access, blocks, .. }: &mut Touched,
        memory: &mut MemorySystem,
    ) -> u64 {
        if access.space == Space::Scalar {
            self.coalescer.split(access, self.port.block_size(Way::Scalar), blocks);
            self.traffic.scalar_transactions += blocks.len() as u64;
            return 0;
        }
        self.coalescer.split(access, self.port.block_size(Way::Vector), blocks);
        self.traffic.lane_accesses += u64::from(access.lanes.count_ones() * access.pieces());
        self.traffic.transactions += blocks.len() as u64;
        let kinds: &[Kind] = match access.kind {
            AccessKind::Load => &[Kind::Load],
            AccessKind::Store => &[Kind::WriteThrough],
            AccessKind::Atomic => &[Kind::Load, Kind::WriteThrough],
        };
        kinds.iter().map(|&kind| self.port.bypass(kind, blocks, memory)).sum()
    }
}
