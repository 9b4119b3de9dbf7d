//! What a GPU counts. Its caches, networks and DRAM count for themselves.

use ergscope_engine::{Counter, Group, Recorder, counters};
use ergscope_gpu_isa::{Counts, Operation, Unit};

use crate::{Direction, Transfer};

counters! {
    pub(crate) struct Launches {
        /// Kernels started.
        launches: "kernels",
    }
    ratios {
        /// Mean active lanes of a vector, local-memory or vector-memory instruction.
        mean_active_lanes: "lanes" = active_lanes / lane_instructions,
    }
}

counters! {
    pub(crate) struct Copies {
        /// Copies and fills.
        count: "copies",
        /// Bytes from the host to buffers.
        to_device: "bytes",
        /// Bytes from buffers to the host.
        from_device: "bytes",
        /// Bytes between buffers, and of fills.
        on_device: "bytes",
    }
}

impl Copies {
    pub(crate) fn add(&mut self, Transfer { bytes, direction, .. }: Transfer) {
        self.count += 1;
        *match direction {
            Direction::ToDevice => &mut self.to_device,
            Direction::FromDevice => &mut self.from_device,
            Direction::OnDevice => &mut self.on_device,
        } += bytes;
    }
}

counters! {
    pub(crate) struct Cycles {
        /// Cycles with a kernel in flight, launch latency included.
        cycles: "cycles",
        /// Those cycles, for each compute unit that had no work-group.
        idle_unit_cycles: "cycles",
        /// Those cycles, for each scheduler.
        scheduler_cycles: "cycles",
        /// Those cycles, for each place in a wavefront pool.
        place_cycles: "cycles",
    }
    ratios {
        /// Wavefront instructions in a cycle, over all compute units.
        ipc: "instructions/cycle" = instructions / cycles,
        /// Mean compute units without a work-group.
        mean_idle_units: "units" = idle_unit_cycles / cycles,
        /// The share of cycles in which the SIMD units worked.
        duty: "fraction" = simd_cycles / scheduler_cycles,
        /// The share of the wavefront pools that was in use.
        occupancy: "fraction" = wavefront_cycles / place_cycles,
    }
}

counters! {
    pub(crate) struct Groups {
        /// Work-groups started.
        groups_mapped: "work-groups",
        /// Work-groups ended.
        groups_finished: "work-groups",
    }
}

counters! {
    pub(crate) struct UnitCycles {
        /// Cycles in which a compute unit had a work-group.
        active_cycles: "cycles",
        /// Resident wavefronts, summed over cycles. The stalls add up to this.
        wavefront_cycles: "wavefront-cycles",
        /// Cycles for which vector instructions held a SIMD unit.
        simd_cycles: "cycles",
        /// Reads of the instruction cache.
        fetches: "accesses",
    }
    ratios {
        /// A compute unit's wavefront instructions in a cycle in which it had a work-group.
        active_ipc: "instructions/cycle" = instructions / active_cycles,
    }
}

counters! {
    pub(crate) struct LocalCounters {
        /// Lanes' reads of local memory.
        reads: "accesses",
        /// Lanes' writes and atomics.
        writes: "accesses",
        /// Reads that shared a cycle of the banks with an earlier lane's.
        coalesced_reads: "accesses",
        /// Writes that shared a cycle of the banks with an earlier lane's.
        coalesced_writes: "accesses",
        /// Reads that needed a further cycle, because their bank was taken.
        conflicting_reads: "accesses",
        /// Writes that needed a further cycle, because their bank was taken.
        conflicting_writes: "accesses",
        /// Cycles in which the banks worked.
        cycles: "cycles",
    }
}

counters! {
    pub(crate) struct MemoryCounters {
        /// Lanes' accesses to global and scratch memory, before coalescing.
        lane_accesses: "accesses",
        /// Their requests after coalescing, a block each.
        transactions: "requests",
        /// Requests of scalar loads.
        scalar_transactions: "requests",
        /// Vector and scalar memory instructions that have ended.
        instructions: "instructions",
        /// The cycles from their issue to their end, summed.
        in_flight_cycles: "instruction-cycles",
    }
    ratios {
        /// Mean memory instructions in flight in a compute unit that has a work-group.
        mean_in_flight: "instructions" = in_flight_cycles / active_cycles,
        /// The mean time of a memory instruction.
        mean_latency: "cycles" = in_flight_cycles / instructions,
    }
}

macro_rules! stalls {
    ($($stall:ident $name:literal $meaning:literal;)*) => {
        /// What a resident wavefront does in a cycle.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Stall {
            $(#[doc = $meaning] $stall,)*
        }

        pub(crate) const STALLS: &[Counter] =
            &[$(Counter { name: $name, unit: "wavefront-cycles", meaning: $meaning }),*];
    };
}

stalls! {
    Executing "executing" "No stall: a wavefront issues an instruction, or is held by it.";
    Fetch "fetch" "It waits for the instruction cache.";
    GlobalMemory "global_memory" "It waits for its accesses to global or scratch memory.";
    ScalarMemory "scalar_memory" "It waits for its scalar loads.";
    LocalMemory "local_memory" "It waits for its accesses to local memory.";
    Dependence "dependence" "It waits for the result of its earlier arithmetic.";
    Barrier "barrier" "It waits for the rest of its work-group.";
    SimdBusy "simd_busy" "It is ready, but other wavefronts have the SIMD unit.";
    LocalBusy "local_busy" "It is ready, but other wavefronts have the local memory.";
    MemoryBusy "memory_busy" "It is ready, but other wavefronts have the way to global memory.";
    Arbitration "arbitration" "It is ready for another unit, and waits for its turn.";
}

/// Cycles, indexed by `Stall as usize`.
pub(crate) type Stalls = [u64; STALLS.len()];

impl Stall {
    /// That of a wavefront that is ready for `unit`.
    pub(crate) fn queueing_for(unit: Unit) -> Stall {
        match unit {
            Unit::Vector => Stall::SimdBusy,
            Unit::Local => Stall::LocalBusy,
            Unit::VectorMemory => Stall::MemoryBusy,
            _ => Stall::Arbitration,
        }
    }
}

counters! {
    struct Instructions {
        /// Wavefront instructions. Nothing is speculative, so each is decoded and committed once.
        instructions: "instructions",
        /// Those that work on lanes: vector, local-memory and vector-memory instructions, and each slot of a bundle.
        lane_instructions: "instructions",
        /// The active lanes of those, summed.
        active_lanes: "lanes",
    }
}

counters! {
    struct Classes {
        /// Vector arithmetic.
        vector: "instructions",
        /// Scalar arithmetic.
        scalar: "instructions",
        /// Scalar loads.
        scalar_memory: "instructions",
        /// Jumps, calls and returns.
        branch: "instructions",
        /// Accesses to local memory.
        local: "instructions",
        /// Accesses to global and scratch memory.
        vector_memory: "instructions",
        /// Waits, barriers, no-ops and ends of programs.
        internal: "instructions",
    }
}

counters! {
    struct Registers {
        /// Vector registers read, each for a whole wavefront.
        vector_reads: "registers",
        /// Vector registers written.
        vector_writes: "registers",
        /// Scalar registers read.
        scalar_reads: "registers",
        /// Scalar registers written.
        scalar_writes: "registers",
        /// Operands that were constants.
        constants: "operands",
    }
}

/// Records what a compute unit, or a whole untimed GPU, has executed.
pub(crate) fn record_counts(recorder: &mut Recorder, group: Group, counts: &Counts) {
    let (mut all, mut classes) = (Instructions::default(), Classes::default());
    for &operation in Operation::ALL {
        let instructions = counts.instructions[operation as usize];
        all.instructions += instructions;
        if matches!(operation.unit(), Unit::Vector | Unit::Local | Unit::VectorMemory) {
            all.lane_instructions += instructions;
            all.active_lanes += counts.lanes[operation as usize];
        }
        *match operation.unit() {
            Unit::Vector => &mut classes.vector,
            Unit::Scalar => &mut classes.scalar,
            Unit::ScalarMemory => &mut classes.scalar_memory,
            Unit::Branch => &mut classes.branch,
            Unit::Local => &mut classes.local,
            Unit::VectorMemory => &mut classes.vector_memory,
            Unit::Internal => &mut classes.internal,
        } += instructions;
    }
    // Each slot of a bundle has lanes of its own.
    all.lane_instructions += (0..).zip(counts.bundles).map(|(more, bundles)| more * bundles).sum::<u64>();
    let Counts { vector_reads, vector_writes, scalar_reads, scalar_writes, constants, .. } = *counts;
    recorder.record(group, &all);
    recorder.record(group.part("classes"), &classes);
    let registers = Registers { vector_reads, vector_writes, scalar_reads, scalar_writes, constants };
    recorder.record(group.part("registers"), &registers);
}

/// Records the instructions and the active lanes of each operation, over all units.
pub(crate) fn record_operations<'a>(recorder: &mut Recorder, units: impl Iterator<Item = &'a Counts>) {
    let mut sum = Counts::default();
    for counts in units {
        for operation in 0..Operation::ALL.len() {
            sum.instructions[operation] += counts.instructions[operation];
            sum.lanes[operation] += counts.lanes[operation];
        }
    }
    for (part, unit, values) in
        [("operations", "instructions", sum.instructions), ("lanes", "lanes", sum.lanes)]
    {
        let counters: [Counter; Operation::ALL.len()] = std::array::from_fn(|index| Counter {
            name: Operation::ALL[index].name(),
            unit,
            meaning: Operation::ALL[index].meaning(),
        });
        recorder.record_table(Group::new("gpu").part(part), &counters, &values);
    }
}
