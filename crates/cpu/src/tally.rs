//! A thread's running counts, and the statistics that follow from them.

use ergscope_engine::{Group, Recorder};
use ergscope_x86::uop::{Class, MicroOp, RegisterTraffic};

use crate::backend::{CLASSES, Resources, Structure, Sums, Units};
use crate::counters::*;
use crate::thread::Thread;

const DISPATCHED: usize = 0;
const ISSUED: usize = 1;
const COMMITTED: usize = 2;

pub(crate) struct Tally {
    pub(crate) thread: ThreadCounters,
    pub(crate) fetch: FetchCounters,
    pub(crate) uop_cache: UopCacheCounters,
    /// For each stage, the micro-ops of each class that have passed it.
    by_class: [[u64; CLASSES]; 3],
    pub(crate) dispatched_slots: u64,
    pub(crate) committed_slots: u64,
    /// Register operands at rename, and at issue.
    renamed: [u64; RegisterTraffic::COUNT],
    issued: [u64; RegisterTraffic::COUNT],
    occupancy: Sums,
}

impl Tally {
    pub(crate) fn new() -> Tally {
        Tally {
            thread: ThreadCounters::default(),
            fetch: FetchCounters::default(),
            uop_cache: UopCacheCounters::default(),
            by_class: [[0; CLASSES]; 3],
            dispatched_slots: 0,
            committed_slots: 0,
            renamed: [0; RegisterTraffic::COUNT],
            issued: [0; RegisterTraffic::COUNT],
            occupancy: Sums::default(),
        }
    }

    #[inline]
    pub(crate) fn count_dispatch(&mut self, op: &MicroOp) {
        self.by_class[DISPATCHED][op.class as usize] += 1;
        self.renamed[op.traffic.index()] += 1;
    }

    #[inline]
    pub(crate) fn count_issue(&mut self, op: &MicroOp) {
        self.by_class[ISSUED][op.class as usize] += 1;
        self.issued[op.traffic.index()] += 1;
    }

    #[inline]
    pub(crate) fn count_commit(&mut self, op: &MicroOp) {
        self.by_class[COMMITTED][op.class as usize] += 1;
        self.thread.instructions += u64::from(op.retires);
    }

    /// A store has committed once its data half has.
    #[inline]
    pub(crate) fn committed_stores(&self) -> u64 {
        self.uops(Class::StoreData).committed + self.uops(Class::StoreVector).committed
    }

    #[inline]
    pub(crate) fn uops(&self, class: Class) -> UopCounters {
        let passed = |stage: usize| self.by_class[stage][class as usize];
        UopCounters { dispatched: passed(DISPATCHED), issued: passed(ISSUED), committed: passed(COMMITTED) }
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
        recorder.record(group.part("lsq"), &self.lsu.counters);
        // The entries that the micro-ops took which have dispatched, and those which have issued.
        let mut entries = [Sums::default(), Sums::default()];
        for &class in Class::ALL {
            let uops = counts.uops(class);
            recorder.record(group.part("uops").item(class.name()), &uops);
            recorder.record(group.part("uops"), &uops);
            entries[DISPATCHED].add(units.takes(class), uops.dispatched);
            entries[ISSUED].add(units.takes(class), uops.issued);
        }
        let registers = register_counts(&counts.issued);
        for structure in Structure::ALL {
            recorder.record(group.part(structure.name()), &self.use_of(structure, &entries, registers));
        }
    }

    fn use_of(&self, structure: Structure, entries: &[Sums; 2], registers: RenameCounters) -> UseCounters {
        let counts = &self.counts;
        let passing = |stage: usize| entries[stage].of(structure);
        let (reads, writes) = match structure {
            Structure::Rob => (counts.committed_slots, counts.dispatched_slots),
            Structure::Iq | Structure::VectorIq | Structure::LoadQueue => {
                (passing(ISSUED), passing(DISPATCHED))
            }
            Structure::StoreQueue => {
                let forwards = self.lsu.counters.forwarded_loads + self.lsu.counters.partly_forwarded_loads;
                (self.lsu.stores.written() + forwards, passing(DISPATCHED))
            }
            Structure::IntRegisters => (registers.int_reads, registers.int_writes),
            Structure::VectorRegisters => (registers.vector_reads, registers.vector_writes),
        };
        UseCounters { occupancy: counts.occupancy.of(structure), reads, writes }
    }
}
