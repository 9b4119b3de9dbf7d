//! The largest bottleneck, in a sentence.

use ergscope_results::Stats;

use crate::slots::{self, MEMORY, MISPREDICTS, Share};
use crate::text::{printable, ratio};

/// A family of causes that takes less than this is no bottleneck.
const NEGLIGIBLE: f64 = 0.10;

pub(super) fn sentence(stats: &Stats) -> String {
    let shares = slots::shares(stats);
    let (useful, losses) = shares.split_first().expect("there are families");
    match losses.iter().max_by(|a, b| a.fraction.total_cmp(&b.fraction)) {
        Some(worst) if worst.fraction >= NEGLIGIBLE => {
            let (name, share) = (worst.family.name, 100.0 * worst.fraction);
            format!("Largest bottleneck: {name}, with {share:.0}% of the slots. {}", reason(worst, stats))
        }
        _ => {
            format!("No bottleneck stands out: {:.0}% of the slots did useful work.", 100.0 * useful.fraction)
        }
    }
}

pub(crate) fn reason(share: &Share, stats: &Stats) -> String {
    let stat = |name: &str| stats.get(name).unwrap_or(0.0);
    if share.family.name == MISPREDICTS && stat("cpu.branch.mispredicts") > 0.0 {
        let distance = ratio(stat("cpu.instructions"), stat("cpu.branch.mispredicts"));
        return format!(
            "Once in {distance:.0} instructions the core guessed a branch wrong and threw work away."
        );
    }
    if share.family.name == MEMORY {
        let missed = ratio(stat("mem.l1d.misses"), stat("mem.l1d.accesses"));
        let detail = format!(": {:.1}% of data accesses missed the L1 cache", 100.0 * missed);
        return format!("The core waited for data{}.", if missed > 0.0 { &detail } else { "" });
    }
    let plain = match share.main_cause.0 {
        "wrong_path" | "recovery" => "The core threw away work that it had started on a guess.",
        "front_end" => "Fetching and decoding could not keep the core fed.",
        "icache" => "The core mostly waited for code that was not in the instruction cache.",
        "rob" => "Mostly the reorder buffer was full behind a slow instruction.",
        "iq" => "Mostly, instructions waited to issue: for earlier results, or for a free unit.",
        "lsq" => "Mostly the load queue or the store queue was full.",
        "registers" => "Mostly the core had no free register for renaming.",
        "serialize" => "Mostly the core drained for system calls, fences or atomics.",
        "no_thread" => "Mostly the slots were the turn of a hardware thread with nothing to run.",
        "frozen" => "Mostly the core was frozen to keep it cool.",
        cause => return format!("See cpu.slots.{}.", printable(cause)),
    };
    plain.into()
}
