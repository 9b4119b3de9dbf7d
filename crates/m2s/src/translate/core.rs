//! The x86 file as a core.

use ergscope_cpu::Config;
use ergscope_cpu::config::{
    BtbConfig, Dependence, FetchPolicy, Partition, Predictor, StagePolicy, UopCacheKind,
};

use crate::error::Warnings;
use crate::files::x86::POOLS;
use crate::ini::{Settings, Values};

/// The limits of the core model.
const PORTS: u32 = 32;
const MAX_ENTRIES: u32 = 4096;
const MAX_BTB_ENTRIES: u32 = 1 << 18;
const FEWEST_REGISTERS: u32 = 17;
/// The cycles from a fetch's data to dispatch, and from there to a branch's outcome.
const DECODE_CYCLES: u32 = 1;
const RESOLVE_CYCLES: u32 = 2;

/// Changes `core` to what the file describes. `hit_cycles` are those of its instruction and data caches.
pub(crate) fn describe(core: &mut Config, file: &Settings, hit_cycles: [u32; 2], warnings: &mut Warnings) {
    let (general, pipeline) = (&file["General"], &file["Pipeline"]);
    (core.cores, core.threads) = (general.count("Cores"), general.count("Threads"));
    core.frequency_mhz = general.count("Frequency").into();
    (core.in_order, core.bind_ports) = (false, false);
    (core.decode_width, core.dispatch_width) =
        (pipeline.count("DecodeWidth"), pipeline.count("DispatchWidth"));
    (core.issue_width, core.commit_width) = (pipeline.count("IssueWidth"), pipeline.count("CommitWidth"));
    let depth = hit_cycles[0] + DECODE_CYCLES;
    core.refill_latency = depth + general.count("RecoverPenalty");
    // Bytes hold their place in the fetch queue for that long.
    core.fetch_bytes = file["Queues"].count("FetchQueueSize").div_ceil(depth);
    (core.issue_latency, core.commit_latency) = (1, 1);
    (core.syscall_latency, core.context_switch_latency) = (0, 0);
    (core.macro_fusion, core.micro_fusion, core.move_elimination, core.zero_idioms) =
        (false, false, false, false);
    queues(core, &file["Queues"], warnings);
    core.lsq.forward_latency = hit_cycles[1] + file["FunctionalUnits"].count("EffAddr.OpLat");
    core.lsq.partial_forward_latency = core.lsq.forward_latency;
    threads(core, general, pipeline);
    trace_cache(core, &file["TraceCache"]);
    branches(core, &file["BranchPredictor"]);
    units(core, &file["FunctionalUnits"], warnings);
}

/// The file gives each thread's share.
fn queues(core: &mut Config, values: &Values, warnings: &mut Warnings) {
    let threads = core.threads;
    let mut in_all = |key: &str, entries: u32, least: u32, most: u32| {
        let kept = (entries * threads).clamp(least * threads, most);
        if kept != entries * threads {
            warnings
                .at(&values.place_of(key), format!("{key} becomes {}, the model's limit", kept / threads));
        }
        kept
    };
    let mut entries = |key, least, most| in_all(key, values.count(key), least, most);
    core.rob_entries = entries("RobSize", 1, MAX_ENTRIES);
    (core.iq_entries, core.vector_iq_entries) = (entries("IqSize", 1, MAX_ENTRIES), 0);
    core.lsq.load_entries = entries("LsqSize", 1, MAX_ENTRIES / 2);
    core.int_registers = entries("RfIntSize", FEWEST_REGISTERS, MAX_ENTRIES);
    let vectors = values.count("RfFpSize") + values.count("RfXmmSize");
    core.vector_registers = in_all("RfXmmSize", vectors, FEWEST_REGISTERS, MAX_ENTRIES);
    core.uop_queue_entries = values.count("UopQueueSize");
    (core.lsq.store_entries, core.lsq.dependence) = (core.lsq.load_entries, Dependence::Perfect);
    (core.lsq.stores_per_cycle, core.lsq.store_blocks_per_cycle) = (core.issue_width, core.issue_width);
    core.lsq.store_block_bytes = 0;
    core.lsq.bypass_distance = 0;
    let partition = |key| if values.text(key) == "Shared" { Partition::Shared } else { Partition::Private };
    let smt = &mut core.smt;
    (smt.rob, smt.iq, smt.registers) = (partition("RobKind"), partition("IqKind"), partition("RfKind"));
    (smt.load_queue, smt.store_queue) = (partition("LsqKind"), partition("LsqKind"));
}

fn threads(core: &mut Config, general: &Values, pipeline: &Values) {
    let smt = &mut core.smt;
    smt.fetch = match pipeline.text("FetchKind") {
        "Shared" => FetchPolicy::Shared,
        "SwitchOnEvent" => FetchPolicy::SwitchOnEvent,
        _ => FetchPolicy::TimeSliced,
    };
    let policy =
        |key| if pipeline.text(key) == "Shared" { StagePolicy::Shared } else { StagePolicy::TimeSliced };
    (smt.dispatch, smt.issue, smt.commit) =
        (policy("DispatchKind"), policy("IssueKind"), policy("CommitKind"));
    (smt.switch_quantum, smt.switch_latency) =
        (general.count("ThreadQuantum"), general.count("ThreadSwitchPenalty"));
}

fn trace_cache(core: &mut Config, values: &Values) {
    let cache = &mut core.uop_cache;
    cache.kind = if values.flag("Present") { UopCacheKind::Trace } else { UopCacheKind::None };
    (cache.entries, cache.ways) = (values.count("Sets") * values.count("Assoc"), values.count("Assoc"));
    (cache.width, cache.branches, cache.miss_latency) =
        (values.count("TraceSize"), values.count("BranchMax"), 0);
}

fn branches(core: &mut Config, values: &Values) {
    let branch = &mut core.branch;
    branch.predictor = match values.text("Kind") {
        "Perfect" => Predictor::Perfect,
        "Taken" => Predictor::Taken,
        "NotTaken" => Predictor::NotTaken,
        "Bimodal" => Predictor::Bimodal,
        "Combined" => Predictor::Combined,
        _ => Predictor::TwoLevel,
    };
    (branch.bimodal_entries, branch.choice_entries) =
        (values.count("Bimod.Size"), values.count("Choice.Size"));
    branch.two_level_histories = values.count("TwoLevel.L1Size");
    branch.two_level_history_bits = values.count("TwoLevel.HistorySize");
    // The file counts the columns of a table that has a row for each history.
    let counters = values.number("TwoLevel.L2Size") << branch.two_level_history_bits;
    branch.two_level_entries = counters.min(1 << 22) as u32;
    branch.return_stack_entries = values.count("RAS.Size");
    (branch.filter_steady, branch.indirect_entries, branch.call_bubbles, branch.indirect_bubbles) =
        (false, 0, 0, 0);
    // The decoders do not redirect fetch, so a branch that the BTB lacks costs what a mispredict does.
    branch.btb_miss_latency = core.refill_latency + RESOLVE_CYCLES;
    let ways = values.count("BTB.Assoc");
    branch.btb1 =
        BtbConfig { entries: (values.count("BTB.Sets") * ways).min(MAX_BTB_ENTRIES), ways, bubbles: 0 };
    branch.btb2 = branch.btb1.clone();
}

/// Each unit is a port of its own. Ports wrap round when the core has no more, the rarely used ones first.
fn units(core: &mut Config, values: &Values, warnings: &mut Warnings) {
    let mut next = 0;
    let mut take = |count: u32| {
        next += count;
        (Vec::from_iter((next - count..next).map(|port| format!("p{}", port % PORTS))), next)
    };
    for pool in POOLS.iter().rev().filter(|pool| !pool.classes.is_empty()) {
        let value = |field| values.count(&format!("{}.{field}", pool.name));
        // More units than this are never busy at once.
        let (ports, taken) = take(value("Count").min(core.issue_width * value("IssueLat")).min(PORTS));
        if taken > PORTS {
            warnings.at(&values.place, format!("the model has {PORTS} issue ports, so some units share one"));
        }
        for (_, unit) in core.units.iter_mut().filter(|(class, _)| pool.classes.contains(&class.as_str())) {
            (unit.ports, unit.latency, unit.interval) = (ports.clone(), value("OpLat"), value("IssueLat"));
        }
    }
    let (ports, _) = take(core.issue_width.min(PORTS));
    let needs_no_unit = |class: &str| POOLS.iter().all(|pool| !pool.classes.contains(&class));
    for (_, unit) in core.units.iter_mut().filter(|(class, _)| needs_no_unit(class)) {
        (unit.ports, unit.latency, unit.interval) = (ports.clone(), 1, 1);
    }
}
