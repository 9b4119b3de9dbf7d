//! The x86 file: the cores' pipelines.

use super::frequency;
use crate::ini::{Key, Schema};

/// The most of a queue or register file that one thread may have.
const MAX_ENTRIES: u64 = 4096;
const MAX_WIDTH: u64 = 64;
const MAX_LATENCY: u64 = 10_000;
const MAX_COUNTERS: u64 = 1 << 22;
const PRIVATE: &[&str] = &["Private", "Shared"];
const TIME_SLICE: &[&str] = &["TimeSlice", "Shared"];

/// A pool of functional units.
pub(crate) struct Pool {
    pub(crate) name: &'static str,
    /// Its name in another version.
    alias: &'static str,
    /// Count, OpLat and IssueLat.
    defaults: [u64; 3],
    /// The classes of micro-op that it executes.
    pub(crate) classes: &'static [&'static str],
}

const fn pool(
    name: &'static str,
    alias: &'static str,
    defaults: [u64; 3],
    classes: &'static [&'static str],
) -> Pool {
    Pool { name, alias, defaults, classes }
}

/// A class that is in no pool, such as a move or a branch, needs no unit.
#[rustfmt::skip]
pub(crate) const POOLS: [Pool; 21] = [
    pool("IntAdd", "", [4, 1, 1], &["alu", "carry"]),
    pool("IntMult", "", [2, 2, 2], &["multiply"]),
    pool("IntDiv", "", [1, 5, 5], &["divide32", "divide64"]),
    pool("EffAddr", "", [4, 2, 2], &["lea", "load", "load_complex", "load_vector", "atomic", "prefetch", "store_address"]),
    pool("Logic", "", [4, 1, 1], &["zero", "shift", "bit_count", "trailing_zeros", "bit_scan", "bit_field"]),
    pool("FloatSimple", "FpSimple", [2, 2, 2], &[]),
    pool("FloatAdd", "FpAdd", [2, 5, 5], &["x87_add"]),
    pool("FloatComp", "FloatCompare", [2, 2, 2], &[]),
    pool("FloatMult", "FpMult", [1, 10, 10], &["x87_multiply"]),
    pool("FloatDiv", "FpDiv", [1, 15, 15], &["x87_divide"]),
    pool("FloatComplex", "FpComplex", [1, 20, 20], &["x87_complex"]),
    pool("XMMIntAdd", "", [1, 1, 1], &["vector_alu", "vector_string"]),
    pool("XMMIntMult", "", [1, 2, 2], &["vector_multiply", "clmul", "aes", "sha"]),
    pool("XMMIntDiv", "", [1, 5, 5], &[]),
    pool("XMMLogic", "", [1, 1, 1], &["vector_zero", "vector_move", "vector_shift", "shuffle", "permute", "to_vector", "from_vector"]),
    pool("XMMFloatAdd", "", [1, 5, 5], &["float_add"]),
    pool("XMMFloatComp", "XmmFloatCompare", [1, 2, 2], &["float_compare"]),
    pool("XMMFloatMult", "", [1, 10, 10], &["float_multiply", "fma"]),
    pool("XMMFloatDiv", "", [1, 15, 15], &["float_divide32", "float_divide64"]),
    pool("XMMFloatConv", "", [1, 5, 5], &["float_convert"]),
    pool("XMMFloatComplex", "", [1, 20, 20], &["float_sqrt32", "float_sqrt64"]),
];

pub(crate) fn schema() -> Schema {
    Schema(vec![
        ("General", general()),
        ("Pipeline", pipeline()),
        ("Queues", queues()),
        ("TraceCache", trace_cache()),
        ("FunctionalUnits", POOLS.iter().flat_map(pool_keys).collect()),
        ("BranchPredictor", branch_predictor()),
    ])
}

fn general() -> Vec<Key> {
    vec![
        frequency(1000),
        Key::number("Cores", 1, 1..=256),
        Key::number("Threads", 1, 1..=8),
        Key::number("FastForward", 0, 0..=u64::MAX),
        Key::number("ContextQuantum", 100_000, 1..=u64::MAX),
        Key::capacity("ThreadQuantum", 1000, 1..=10_000_000),
        Key::number("ThreadSwitchPenalty", 0, 0..=MAX_LATENCY),
        Key::choice("RecoverKind", &["Writeback", "Commit"]).default_only(),
        Key::number("RecoverPenalty", 0, 0..=MAX_LATENCY),
        Key::flag("ProcessPrefetchHints", true).default_only(),
        Key::unused("PrefetchHistorySize", 10),
    ]
}

fn pipeline() -> Vec<Key> {
    let width = |name| Key::capacity(name, 4, 1..=MAX_WIDTH);
    vec![
        Key::choice("FetchKind", &["TimeSlice", "Shared", "SwitchOnEvent"]),
        width("DecodeWidth"),
        Key::choice("DispatchKind", TIME_SLICE),
        width("DispatchWidth"),
        Key::choice("IssueKind", TIME_SLICE),
        width("IssueWidth"),
        Key::choice("CommitKind", &["Shared", "TimeSlice"]),
        width("CommitWidth"),
        Key::flag("OccupancyStats", false),
    ]
}

fn queues() -> Vec<Key> {
    let size = |name, default| Key::capacity(name, default, 1..=MAX_ENTRIES);
    vec![
        size("FetchQueueSize", 64),
        Key::capacity("UopQueueSize", 32, 1..=512),
        Key::choice("RobKind", PRIVATE),
        size("RobSize", 64),
        Key::choice("IqKind", PRIVATE),
        size("IqSize", 40),
        Key::choice("LsqKind", PRIVATE),
        Key::capacity("LsqSize", 20, 1..=MAX_ENTRIES / 2),
        Key::choice("RfKind", PRIVATE),
        size("RfIntSize", 80),
        size("RfFpSize", 40),
        size("RfXmmSize", 40),
    ]
}

fn trace_cache() -> Vec<Key> {
    vec![
        Key::flag("Present", false),
        Key::power_of_two("Sets", 64, 1..=4096),
        Key::power_of_two("Assoc", 4, 1..=64),
        Key::capacity("TraceSize", 16, 1..=MAX_WIDTH),
        Key::capacity("BranchMax", 3, 1..=16),
        Key::unused("QueueSize", 32),
    ]
}

fn pool_keys(pool: &Pool) -> [Key; 3] {
    std::array::from_fn(|index| {
        let field = ["Count", "OpLat", "IssueLat"][index];
        let key = Key::number(&format!("{}.{field}", pool.name), pool.defaults[index], 1..=MAX_LATENCY);
        let key = if pool.alias.is_empty() { key } else { key.alias(&format!("{}.{field}", pool.alias)) };
        if pool.classes.is_empty() { key.without_effect() } else { key }
    })
}

fn branch_predictor() -> Vec<Key> {
    let table = |name, default| Key::power_of_two(name, default, 1..=MAX_COUNTERS);
    vec![
        Key::choice("Kind", &["TwoLevel", "Perfect", "Taken", "NotTaken", "Bimodal", "Combined"]),
        Key::power_of_two("BTB.Sets", 256, 1..=1 << 18),
        Key::power_of_two("BTB.Assoc", 4, 1..=64),
        table("Bimod.Size", 1024),
        table("Choice.Size", 1024),
        Key::capacity("RAS.Size", 32, 1..=4096),
        table("TwoLevel.L1Size", 1),
        table("TwoLevel.L2Size", 1024),
        Key::number("TwoLevel.HistorySize", 8, 1..=30),
    ]
}
