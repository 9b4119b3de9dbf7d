//! Everything that a core counts.

use ergscope_engine::{Counter, counters};
use ergscope_x86::uop::BranchKind;

counters! {
    pub(crate) struct CoreCounters {
        /// Cycles in which the core had at least one thread to run, frozen ones included.
        cycles: "cycles",
        /// Those of them in which it stood still, to cool or to keep within a power cap.
        frozen_cycles: "cycles",
    }
    ratios {
        /// Instructions committed per cycle.
        ipc: "instructions/cycle" = instructions / cycles,
    }
}

counters! {
    pub(crate) struct ThreadCounters {
        /// Instructions committed. A `rep` instruction is one.
        instructions: "instructions",
        /// Cycles in which a hardware thread had something to run, summed over hardware threads.
        thread_cycles: "cycles",
        /// Micro-ops that were dispatched and then thrown away.
        squashed_uops: "micro-ops",
        /// Times that the pipeline drained for the kernel.
        drains: "events",
    }
    ratios {
        /// Instructions committed per cycle of one hardware thread.
        thread_ipc: "instructions/cycle" = instructions / thread_cycles,
    }
}

/// What became of a dispatch slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Slot {
    Used,
    WrongPath,
    Recovery,
    FrontEnd,
    Icache,
    Rob,
    Iq,
    Lsq,
    Registers,
    Memory,
    Serialize,
    NoThread,
    Frozen,
}

const fn slot(name: &'static str, meaning: &'static str) -> Counter {
    Counter { name, unit: "slots", meaning }
}

/// The declaration of each [`Slot`], in order.
pub(crate) const SLOTS: [Counter; 13] = [
    slot("used", "Dispatch slots whose micro-ops were committed."),
    slot("wrong_path", "Dispatch slots spent on a mispredicted path, or on work that had to be redone."),
    slot("recovery", "Dispatch slots lost while the front end refilled after a squash."),
    slot("front_end", "Dispatch slots lost because fetch and decode delivered too little."),
    slot("icache", "Dispatch slots lost while fetch waited for the instruction cache or TLB."),
    slot("rob", "Dispatch slots lost to a full reorder buffer."),
    slot("iq", "Dispatch slots lost to a full issue queue."),
    slot("lsq", "Dispatch slots lost to a full load or store queue."),
    slot("registers", "Dispatch slots lost for want of a physical register."),
    slot(
        "memory",
        "Dispatch slots lost to a full structure while its oldest access waited on a cache or TLB miss.",
    ),
    slot("serialize", "Dispatch slots lost to system calls, context switches and other pipeline drains."),
    slot("no_thread", "Dispatch slots lost in the turn of a hardware thread that had nothing to run."),
    slot("frozen", "Dispatch slots lost while the core was frozen, to cool or to keep within a power cap."),
];

counters! {
    pub(crate) struct BranchCounters {
        /// Branches of every kind on the committed path.
        total: "branches",
        /// Branches that were taken.
        taken: "branches",
        /// Conditional branches.
        conditional: "branches",
        /// Indirect jumps and calls.
        indirect: "branches",
        /// Returns.
        returns: "branches",
        /// Branches on the committed path after which fetch went the wrong way.
        mispredicts: "branches",
        /// Mispredicted conditional branches.
        conditional_mispredicts: "branches",
        /// Mispredicted indirect jumps and calls.
        indirect_mispredicts: "branches",
        /// Mispredicted returns.
        return_mispredicts: "branches",
        /// Conditional branches for which TAGE overrode the quick predictor.
        overrides: "branches",
    }
    ratios {
        /// The share of branches that were mispredicted.
        mispredict_rate: "fraction" = mispredicts / total,
    }
}

impl BranchCounters {
    #[inline]
    pub(crate) fn count(&mut self, kind: BranchKind, taken: bool, mispredicted: bool) {
        let wrong = u64::from(mispredicted);
        self.total += 1;
        self.taken += u64::from(taken);
        self.mispredicts += wrong;
        let (seen, missed) = match kind {
            BranchKind::Conditional => (&mut self.conditional, &mut self.conditional_mispredicts),
            BranchKind::IndirectJump | BranchKind::IndirectCall => {
                (&mut self.indirect, &mut self.indirect_mispredicts)
            }
            BranchKind::Return => (&mut self.returns, &mut self.return_mispredicts),
            BranchKind::Jump | BranchKind::Call => return,
        };
        *seen += 1;
        *missed += wrong;
    }
}

counters! {
    pub(crate) struct BtbCounters {
        /// Lookups in the branch target buffer, on either path.
        reads: "accesses",
        /// Entries added or changed.
        writes: "accesses",
        /// Lookups that missed the first level and hit the second.
        second_level_hits: "accesses",
        /// Taken branches that it lacked.
        misses: "accesses",
    }
}

counters! {
    pub(crate) struct FetchCounters {
        /// Micro-ops delivered to the micro-op queue, on either path.
        uops: "micro-ops",
        /// Those of them that came through the decoders.
        decoded_uops: "micro-ops",
        /// Switches from the micro-op or trace cache to the decoders.
        decoder_switches: "events",
    }
}

counters! {
    pub(crate) struct UopCacheCounters {
        /// Lookups in the micro-op or trace cache.
        accesses: "accesses",
        /// Lookups that found an entry.
        hits: "accesses",
        /// Lookups that found none; each writes an entry.
        misses: "accesses",
    }
    ratios {
        /// The share of lookups that missed.
        miss_rate: "fraction" = misses / accesses,
    }
}

counters! {
    pub(crate) struct RenameCounters {
        /// Reads of the rename table for integer registers.
        int_reads: "accesses",
        /// Writes of the rename table for integer registers.
        int_writes: "accesses",
        /// Reads of the rename table for vector and x87 registers.
        vector_reads: "accesses",
        /// Writes of the rename table for vector and x87 registers.
        vector_writes: "accesses",
    }
}

counters! {
    pub(crate) struct LsqCounters {
        /// Loads that took all their data from a store in the queue.
        forwarded_loads: "loads",
        /// Loads that a store in the queue covered only in part.
        partly_forwarded_loads: "loads",
        /// Loads that took a store's value at rename.
        bypassed_loads: "loads",
        /// Loads and stores that crossed a cache block.
        split_accesses: "accesses",
        /// Loads that flushed the pipeline: they passed an older store to the same bytes, or took the wrong one's value.
        order_violations: "loads",
    }
}

counters! {
    /// The micro-ops of one class.
    pub(crate) struct UopCounters {
        /// Micro-ops dispatched, on either path.
        dispatched: "micro-ops",
        /// Micro-ops issued to a functional unit, on either path.
        issued: "micro-ops",
        /// Micro-ops committed.
        committed: "micro-ops",
    }
}

counters! {
    /// The functional unit of one class.
    pub(crate) struct UnitCounters {
        /// Micro-ops that the unit took.
        accesses: "micro-ops",
        /// Micro-ops that found no free port, unit or issue bandwidth in the cycle when they became ready.
        denials: "micro-ops",
        /// Cycles in which a ready micro-op was refused, summed over micro-ops.
        waiting_cycles: "cycles",
    }
}

counters! {
    /// One thread's use of a queue or register file.
    pub(crate) struct UseCounters {
        /// Entries in use, summed over cycles. Registers that hold committed state are left out.
        occupancy: "entry-cycles",
        /// Entries read.
        reads: "accesses",
        /// Entries written.
        writes: "accesses",
    }
}

counters! {
    /// A queue or register file as a whole.
    pub(crate) struct StructureCounters {
        /// Cycles in which a running thread had no room in it.
        full_cycles: "cycles",
    }
    ratios {
        /// Entries in use, on average.
        mean_occupancy: "entries" = occupancy / cycles,
    }
}
