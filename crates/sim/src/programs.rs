//! Statistics for each program of a mix.

use ergscope_cpu::Totals;
use ergscope_engine::{Group, Recorder, counters};

counters! {
    struct Work {
        /// Instructions of one program of a mix, its children included.
        instructions: "instructions",
    }
}

counters! {
    struct Timing {
        /// Cycles in which a hardware thread ran the program, summed over hardware threads.
        cycles: "cycles",
        /// Its mispredicted branches.
        mispredicts: "branches",
        /// Its misses in the first-level data cache.
        l1d_misses: "accesses",
        /// Its misses in the second-level cache.
        l2_misses: "accesses",
        /// Its misses in the third-level cache.
        l3_misses: "accesses",
    }
    ratios {
        /// Its instructions per cycle.
        ipc: "instructions/cycle" = instructions / cycles,
    }
}

/// What each launched program has used.
pub(crate) struct Programs {
    used: Vec<Totals>,
}

impl Programs {
    pub(crate) fn new(count: usize) -> Programs {
        Programs { used: vec![Totals::default(); count] }
    }

    /// Charges a program with what a hardware thread did between two readings.
    pub(crate) fn charge(&mut self, program: usize, before: Totals, after: Totals) {
        let used = &mut self.used[program];
        used.instructions += after.instructions - before.instructions;
        used.cycles += after.cycles - before.cycles;
        used.mispredicts += after.mispredicts - before.mispredicts;
    }

    pub(crate) fn charge_instructions(&mut self, program: usize, instructions: u64) {
        self.used[program].instructions += instructions;
    }

    /// `misses` gives a program's misses at each level, if the run is timed. A lone program is no mix.
    pub(crate) fn record(&self, recorder: &mut Recorder, misses: impl Fn(usize) -> Option<[u64; 3]>) {
        for (program, used) in self.used.iter().enumerate().filter(|_| self.used.len() > 1) {
            let name = format!("mix.program{program}");
            recorder.record(Group::new(&name), &Work { instructions: used.instructions });
            if let Some([l1d_misses, l2_misses, l3_misses]) = misses(program) {
                let timing = Timing {
                    cycles: used.cycles,
                    mispredicts: used.mispredicts,
                    l1d_misses,
                    l2_misses,
                    l3_misses,
                };
                recorder.record(Group::new(&name), &timing);
            }
        }
    }
}
