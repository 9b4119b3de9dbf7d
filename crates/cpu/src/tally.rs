//! A thread's running counts, and the statistics that follow from them.

use ergscope_engine::{Group, Recorder};
use ergscope_x86::uop::{Class, MicroOp, RegisterTraffic};

use crate::backend::{CLASSES, CycleSums, Resources, Structure, Units};
use crate::counters::*;
use crate::thread::Thread;

pub(crate) struct Tally {
    pub(crate) thread: ThreadCounters,
    pub(crate) fetch: FetchCounters,
    pub(crate) uop_cache: UopCacheCounters,
    pub(crate) lsq: LsqCounters,
    pub(crate) uops: [UopCounters; CLASSES],
    pub(crate) dispatched_slots: u64,
    pub(crate) committed_slots: u64,
    /// Register operands at rename, and at issue.
    renamed: [u64; RegisterTraffic::COUNT],
    issued: [u64; RegisterTraffic::COUNT],
    occupancy: CycleSums,
}

impl Tally {
    pub(crate) fn new() -> Tally {
        Tally {
            thread: ThreadCounters::default(),
            fetch: FetchCounters::default(),
            uop_cache: UopCacheCounters::default(),
            lsq: LsqCounters::default(),
            uops: [UopCounters::default(); CLASSES],
            dispatched_slots: 0,
            committed_slots: 0,
            renamed: [0; RegisterTraffic::COUNT],
            issued: [0; RegisterTraffic::COUNT],
            occupancy: CycleSums::default(),
        }
    }

    #[inline]
    pub(crate) fn count_dispatch(&mut self, op: &MicroOp) {
        self.uops[op.class as usize].dispatched += 1;
        self.renamed[op.traffic.index()] += 1;
    }

    #[inline]
    pub(crate) fn count_issue(&mut self, op: &MicroOp) {
        self.uops[op.class as usize].issued += 1;
        self.issued[op.traffic.index()] += 1;
    }

    /// Counts `cycles` cycles in which the thread ran and held `held`.
    #[inline]
    pub(crate) fn count_cycles(&mut self, cycles: u64, held: Resources) {
        self.thread.thread_cycles += cycles;
        self.occupancy.add(held, cycles);
    }
}

fn register_counts(tally: &[u64; RegisterTraffic::COUNT]) -> RenameCounters {
    let [int_reads, int_writes, vector_reads, vector_writes] = RegisterTraffic::sum(tally);
    RenameCounters { int_reads, int_writes, vector_reads, vector_writes }
}

impl Thread {
    pub(crate) fn record(&self, recorder: &mut Recorder, group: Group, units: &Units) {
        let counts = &self.counts;
        recorder.record(group, &counts.thread);
        recorder.record(group.part("branch"), &self.front.branches.counters);
        recorder.record(group.part("btb"), &self.front.branches.btb_counters);
        recorder.record(group.part("fetch"), &counts.fetch);
        recorder.record(group.part("uop_cache"), &counts.uop_cache);
        recorder.record(group.part("rename"), &register_counts(&counts.renamed));
        recorder.record(group.part("lsq"), &counts.lsq);
        for (uops, class) in counts.uops.iter().zip(Class::ALL) {
            recorder.record(group.part("uops").item(class.name()), uops);
            recorder.record(group.part("uops"), uops);
        }
        let registers = register_counts(&counts.issued);
        for structure in Structure::ALL {
            recorder.record(group.part(structure.name()), &self.use_of(structure, units, registers));
        }
    }

    fn use_of(&self, structure: Structure, units: &Units, registers: RenameCounters) -> UseCounters {
        let counts = &self.counts;
        let passing = |stage: fn(&UopCounters) -> u64| -> u64 {
            Class::ALL
                .iter()
                .map(|&class| stage(&counts.uops[class as usize]) * units.takes(class, structure))
                .sum()
        };
        let (reads, writes) = match structure {
            Structure::Rob => (counts.committed_slots, counts.dispatched_slots),
            Structure::Iq | Structure::VectorIq | Structure::LoadQueue => {
                (passing(|uops| uops.issued), passing(|uops| uops.dispatched))
            }
            Structure::StoreQueue => {
                let forwards = counts.lsq.forwarded_loads + counts.lsq.partly_forwarded_loads;
                (self.lsu.stores.written() + forwards, passing(|uops| uops.dispatched))
            }
            Structure::IntRegisters => (registers.int_reads, registers.int_writes),
            Structure::VectorRegisters => (registers.vector_reads, registers.vector_writes),
        };
        UseCounters { occupancy: counts.occupancy.of(structure), reads, writes }
    }
}
