//! The memory report: each module, and then the memory file's networks.

use super::{Report, network};
use crate::counts::{Counts, Part};
use crate::files::memory::{Hierarchy, Module, Scope};

/// Hits and misses.
type Outcomes = [u64; 2];

pub(crate) fn write(hierarchy: &Hierarchy, scopes: &[Scope], counts: &Counts) -> String {
    let mut report = Report::default();
    report.heading("Report for caches and main memory. No access is ever retried.");
    for index in scopes.iter().flat_map(|scope| scope.modules.clone()) {
        let (own, is_first) = (&hierarchy.modules[index], hierarchy.uppers(index).next().is_none());
        module(&mut report, own, is_first, &counts.of_part(format!("mem.{}", own.label)));
    }
    for index in scopes.iter().flat_map(|scope| scope.networks.clone()) {
        network::add(&mut report, &hierarchy.networks[index], counts);
    }
    report.0
}

/// Reads, writes and non-coherent writes. A memory holds every block, and its writes are the blocks written back.
fn outcomes(module: &Module, counts: &Part) -> [Outcomes; 3] {
    if !module.is_cache {
        return [[counts.get("requests"), 0], [counts.get("writes"), 0], [0; 2]];
    }
    let of = |kind| ["hits", "misses"].map(|outcome| counts.get(&format!("{kind}_{outcome}")));
    let (writes, non_coherent) = (of("write"), of("non_coherent"));
    [of("read"), [writes[0] - non_coherent[0], writes[1] - non_coherent[1]], non_coherent]
}

fn module(report: &mut Report, module: &Module, is_first: bool, counts: &Part) {
    report.section(&module.name);
    let (sets, ways) = module.shape();
    report.put("Sets", sets);
    report.put("Assoc", ways);
    report.put("Policy", if module.is_cache { module.values.text("Policy") } else { "LRU" });
    ["BlockSize", "Latency", "Ports"].into_iter().for_each(|key| report.put(key, module.values.number(key)));

    let outcomes = outcomes(module, counts);
    let all = [0, 1].map(|outcome| outcomes.iter().map(|kind| kind[outcome]).sum());
    let kinds = [("", "Read"), ("", "Write"), ("NC", "Write")].into_iter().zip(outcomes);
    totals(report, "", all);
    report.put("Evictions", counts.get("evictions"));
    report.put("Retries", 0);
    for ((prefix, kind), [hits, misses]) in kinds.clone() {
        // A processor's accesses block, and those of a cache above do not.
        let blocking = if is_first { hits + misses } else { 0 };
        report.put(format!("{prefix}{kind}s"), hits + misses);
        report.put(format!("{prefix}{kind}Retries"), 0);
        report.put(format!("{prefix}Blocking{kind}s"), blocking);
        report.put(format!("{prefix}NonBlocking{kind}s"), hits + misses - blocking);
        report.put(format!("{prefix}{kind}Hits"), hits);
        report.put(format!("{prefix}{kind}Misses"), misses);
    }
    report.put("Prefetches", counts.get("prefetches"));
    report.put("PrefetchAborts", counts.get("dropped_prefetches"));
    report.put("UselessPrefetches", counts.get("useless_prefetches"));
    totals(report, "NoRetry", all);
    for ((prefix, kind), [hits, misses]) in kinds {
        for (ending, count) in [("s", hits + misses), ("Hits", hits), ("Misses", misses)] {
            report.put(format!("NoRetry{prefix}{kind}{ending}"), count);
        }
    }
}

fn totals(report: &mut Report, prefix: &str, [hits, misses]: Outcomes) {
    report.put(format!("{prefix}Accesses"), hits + misses);
    report.put(format!("{prefix}Hits"), hits);
    report.put(format!("{prefix}Misses"), misses);
    report.put_ratio(format!("{prefix}HitRatio"), hits, hits + misses);
}
