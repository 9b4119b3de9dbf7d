//! The x86 report: the whole processor, each core and each thread.

use super::{Report, per_second};
use crate::counts::Part;
use crate::files::x86::POOLS;
use crate::ini::Settings;
use crate::run::Outcome;

/// A kind of micro-op in the report, and the classes that count as it.
type Kind = (&'static str, &'static [&'static str]);

/// The kinds, in the groups that have a sum of their own. The rest of the classes count as `nop`.
#[rustfmt::skip]
const GROUPS: [(&str, &[Kind]); 7] = [
    ("Integer", &[
        ("move", &["move", "conditional"]), ("add", &["alu", "carry"]), ("sub", &[]), ("mult", &["multiply"]),
        ("div", &["divide32", "divide64"]), ("effaddr", &["lea", "store_address"]),
    ]),
    ("Logic", &[
        ("and", &[]), ("or", &[]), ("xor", &["zero"]), ("not", &[]),
        ("shift", &["shift", "bit_count", "trailing_zeros", "bit_scan", "bit_field"]), ("sign", &[]),
    ]),
    ("FloatingPoint", &[
        ("fmove", &["x87_exchange"]), ("fsign", &[]), ("fround", &[]), ("fadd", &["x87_add"]), ("fsub", &[]),
        ("fcomp", &[]), ("fmult", &["x87_multiply"]), ("fdiv", &["x87_divide"]), ("fexp", &["x87_complex"]),
        ("flog", &[]), ("fsin", &[]), ("fcos", &[]), ("fsincos", &[]), ("ftan", &[]), ("fatan", &[]), ("fsqrt", &[]),
        ("fpush", &["x87_push"]), ("fpop", &["x87_pop"]),
    ]),
    ("", &[
        ("x-and", &[]), ("x-or", &[]), ("x-xor", &["vector_zero"]), ("x-not", &[]), ("x-nand", &[]),
        ("x-shift", &["vector_shift"]), ("x-sign", &[]), ("x-add", &["vector_alu"]), ("x-sub", &[]),
        ("x-comp", &["vector_string"]), ("x-mult", &["vector_multiply", "clmul", "aes", "sha"]), ("x-div", &[]),
        ("x-fadd", &["float_add"]), ("x-fsub", &[]), ("x-fcomp", &["float_compare"]),
        ("x-fmult", &["float_multiply", "fma"]), ("x-fdiv", &["float_divide32", "float_divide64"]),
        ("x-fsqrt", &["float_sqrt32", "float_sqrt64"]), ("x-move", &["vector_move", "to_vector", "from_vector"]),
        ("x-shuf", &["shuffle", "permute"]), ("x-conv", &["float_convert"]),
    ]),
    ("Memory", &[
        ("load", &["load", "load_complex", "load_vector", "atomic"]), ("store", &["store_data", "store_vector"]),
        ("prefetch", &["prefetch"]),
    ]),
    ("Ctrl", &[("call", &[]), ("ret", &[]), ("jump", &[]), ("branch", &["branch"]), ("ibranch", &[])]),
    ("", &[("syscall", &["microcode"])]),
];

/// A stage, the end of its statistics' names, and the key of its width.
const STAGES: [(&str, &str, &str); 3] = [
    ("Dispatch", "dispatched", "DispatchWidth"),
    ("Issue", "issued", "IssueWidth"),
    ("Commit", "committed", "CommitWidth"),
];

/// What became of dispatch slots. The rest had no thread.
const STALLS: [(&str, &[&str]); 7] = [
    ("used", &["slots.used"]),
    ("spec", &["slots.wrong_path"]),
    ("uop_queue", &["slots.recovery", "slots.front_end", "slots.icache", "slots.serialize"]),
    ("rob", &["slots.rob", "slots.memory"]),
    ("iq", &["slots.iq"]),
    ("lsq", &["slots.lsq"]),
    ("rename", &["slots.registers"]),
];

/// A structure, the keys of its kind and size, and the model's parts that make it.
const STRUCTURES: [(&str, &str, &str, &[&str]); 5] = [
    ("ROB", "RobKind", "RobSize", &["rob"]),
    ("IQ", "IqKind", "IqSize", &["iq"]),
    ("LSQ", "LsqKind", "LsqSize", &["load_queue", "store_queue"]),
    ("RF_Int", "RfKind", "RfIntSize", &["int_registers"]),
    ("RF_Fp", "RfKind", "RfFpSize", &["vector_registers"]),
];

struct Writer<'a> {
    report: Report,
    file: &'a Settings,
    cycles: u64,
}

pub(crate) fn write(file: &Settings, outcome: &Outcome) -> String {
    let general = &file["General"];
    let mut writer =
        Writer { report: Report::default(), file, cycles: outcome.cycles(general.count("Frequency")) };
    writer.report.heading("CPU Configuration");
    file.sections().for_each(|(name, values)| writer.report.echo(name, values));
    writer.report.heading("Simulation Statistics");
    writer.global(outcome);
    for core in 0..general.count("Cores") {
        let counts = outcome.counts.of_part(format!("cpu.core{core}"));
        writer.report.section(format!("c{core}"));
        writer.core(&counts);
        for thread in 0..general.count("Threads") {
            writer.report.section(format!("c{core}t{thread}"));
            let own = outcome.counts.of_part(format!("cpu.core{core}.thread{thread}"));
            writer.thread(if general.count("Threads") > 1 { &own } else { &counts }, &counts);
        }
    }
    writer.report.0
}

/// The committed branches, and those of them that were mispredicted.
pub(super) fn branches(counts: &Part) -> (u64, u64) {
    let branches = counts.get("uops.branch.committed");
    (branches, counts.get("branch.mispredicts").min(branches))
}

impl Writer<'_> {
    fn global(&mut self, outcome: &Outcome) {
        self.report.section("Global");
        self.report.put("Cycles", self.cycles);
        self.report.put("Time", format!("{:.2}", outcome.host_seconds));
        self.report.put("CyclesPerSecond", per_second(self.cycles, outcome.host_seconds));
        self.report.put("MemoryUsed", outcome.memory_bytes);
        self.report.put("MemoryUsedMax", outcome.memory_bytes);
        self.stages(&outcome.counts.of_part("cpu"), self.file["General"].number("Cores"));
    }

    fn core(&mut self, counts: &Part) {
        for pool in &POOLS {
            let sum =
                |last| pool.classes.iter().map(|class| counts.get(&format!("units.{class}.{last}"))).sum();
            let accesses: u64 = sum("accesses");
            self.report.put(format!("fu.{}.Accesses", pool.name), accesses);
            self.report.put(format!("fu.{}.Denied", pool.name), sum("denials"));
            self.report.put_ratio(format!("fu.{}.WaitingTime", pool.name), sum("waiting_cycles"), accesses);
        }
        let mut rest = self.cycles * self.file["Pipeline"].number("DispatchWidth");
        for (name, slots) in STALLS {
            self.report.put(format!("Dispatch.Stall.{name}"), counts.sum(slots));
            rest = rest.saturating_sub(counts.sum(slots));
        }
        self.report.put("Dispatch.Stall.ctx", rest);
        self.stages(counts, 1);
        self.structures("Shared", counts, counts);
    }

    fn thread(&mut self, counts: &Part, core: &Part) {
        self.stages(counts, 1);
        self.structures("Private", counts, core);
        for (key, name) in [
            ("RAT.IntReads", "rename.int_reads"),
            ("RAT.IntWrites", "rename.int_writes"),
            ("RAT.FpReads", "rename.vector_reads"),
            ("RAT.FpWrites", "rename.vector_writes"),
            ("BTB.Reads", "btb.reads"),
            ("BTB.Writes", "btb.writes"),
        ] {
            self.report.put(key, counts.get(name));
        }
        if self.file["TraceCache"].flag("Present") {
            self.trace_cache(counts);
        }
    }

    fn stages(&mut self, counts: &Part, cores: u64) {
        for (stage, last, width) in STAGES {
            let classes = counts.items("uops", last);
            let count = |kind: &Kind| -> u64 {
                classes.iter().filter(|class| kind.1.contains(&class.0)).map(|class| class.1).sum()
            };
            let kinds = || GROUPS.iter().flat_map(|group| group.1);
            let total: u64 = classes.iter().map(|class| class.1).sum();
            self.report.put(format!("{stage}.Uop.nop"), total - kinds().map(count).sum::<u64>());
            kinds().for_each(|kind| self.report.put(format!("{stage}.Uop.{}", kind.0), count(kind)));
            for (name, kinds) in GROUPS.iter().filter(|group| !group.0.is_empty()) {
                self.report.put(format!("{stage}.{name}"), kinds.iter().map(count).sum::<u64>());
            }
            self.report.put(format!("{stage}.WndSwitch"), 0);
            self.report.put(format!("{stage}.Total"), total);
            self.report.put_ratio(format!("{stage}.IPC"), total, self.cycles);
            let slots = self.cycles * cores * self.file["Pipeline"].number(width);
            self.report.put_ratio(format!("{stage}.DutyCycle"), total, slots);
        }
        let (branches, mispredicts) = branches(counts);
        self.report.put("Commit.Branches", branches);
        self.report.put("Commit.Squashed", counts.get("squashed_uops"));
        self.report.put("Commit.Mispred", mispredicts);
        self.report.put_ratio("Commit.PredAcc", branches - mispredicts, branches);
    }

    /// Those of one `kind`. Only the `core` counts the cycles in which one was full.
    fn structures(&mut self, kind: &str, counts: &Part, core: &Part) {
        let queues = &self.file["Queues"];
        let shares = if kind == "Shared" { self.file["General"].number("Threads") } else { 1 };
        for (name, _, size, parts) in
            STRUCTURES.into_iter().filter(|structure| queues.text(structure.1) == kind)
        {
            let sum = |last| parts.iter().map(|part| counts.get(&format!("{part}.{last}"))).sum::<u64>();
            self.report.put(format!("{name}.Size"), queues.number(size) * shares);
            if self.file["Pipeline"].flag("OccupancyStats") {
                self.report.put_ratio(format!("{name}.Occupancy"), sum("occupancy"), self.cycles);
            }
            let full = parts.iter().map(|part| core.get(&format!("{part}.full_cycles"))).max();
            self.report.put(format!("{name}.Full"), full.unwrap_or(0));
            self.report.put(format!("{name}.Reads"), sum("reads"));
            self.report.put(format!("{name}.Writes"), sum("writes"));
            if name == "IQ" {
                // Each result wakes the micro-ops that wait for it.
                self.report.put(
                    "IQ.WakeupAccesses",
                    counts.sum(&["int_registers.writes", "vector_registers.writes"]),
                );
            }
        }
    }

    /// The model does not follow a micro-op's origin beyond fetch.
    fn trace_cache(&mut self, counts: &Part) {
        let report = &mut self.report;
        let settings = self.file["TraceCache"].all().filter(|(key, _)| *key != "Present");
        settings.for_each(|(key, value)| report.put(format!("TraceCache.{key}"), value));
        let (accesses, hits) = (counts.get("uop_cache.accesses"), counts.get("uop_cache.hits"));
        let fetched = counts.get("fetch.uops").saturating_sub(counts.get("fetch.decoded_uops"));
        report.put("TraceCache.Accesses", accesses);
        report.put("TraceCache.Hits", hits);
        report.put_ratio("TraceCache.HitRatio", hits, accesses);
        report.put("TraceCache.Fetched", fetched);
        ["Dispatched", "Issued", "Committed", "Squashed"]
            .iter()
            .for_each(|key| report.put(format!("TraceCache.{key}"), 0));
        report.put_ratio("TraceCache.TraceLength", fetched, hits);
    }
}
