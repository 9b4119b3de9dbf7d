//! Energy for each function, entry point and phase: each part's joules go to the events that keep it busy.

use std::collections::BTreeMap;

use crate::Counter::{self, *};
use crate::Counts;
use crate::books::Books;
use crate::symbols::FunctionId;

/// The events that share a part's dynamic energy. That of other parts goes by instructions.
const DRIVERS: &[(&[&str], &[Counter])] = &[
    (&["clock"], &[Cycles]),
    (&["l1d", "dtlb"], &[Loads, Stores]),
    (&["load_queue"], &[Loads]),
    (&["store_queue"], &[Stores]),
    (&["fpu", "float_divider"], &[Flops]),
    (&["l2"], &[L1iMisses, L1dMisses]),
    (&["l3", "network"], &[L2Misses]),
    (&["dram"], &[L3Misses]),
    (&["l2tlb"], &[DtlbMisses]),
    (&["l2itlb"], &[ItlbMisses]),
];
/// The float units also convert, encrypt and multiply integers. With more micro-ops than this for each flop,
/// they mostly did that.
const MOST_UOPS_PER_FLOP: f64 = 4.0;
const GPU_PARTS: &str = "gpu_";

/// Fills in the energy of everything in the books, and says whether the run's `statistics` have any.
pub(crate) fn apportion(books: &mut Books, statistics: &BTreeMap<String, f64>) -> bool {
    let Some(&total) = statistics.get("energy.total_j") else { return false };
    let mut counted = books.calls.account(FunctionId::TRACING_OFF).own;
    books.phases.whole.cpus.values().for_each(|usage| counted += &usage.counts);
    let prices = prices(statistics, &counted);

    let price = |counts: &mut Counts| counts[Energy] = counts.priced(&prices);
    for account in &mut books.calls.accounts {
        [&mut account.own, &mut account.total].into_iter().for_each(price);
        account.calls.price(&prices);
    }
    books.entries.rows.values_mut().for_each(|row| row.calls.price(&prices));
    for phase in books.phases.named.values_mut().chain([&mut books.phases.whole]) {
        phase.cpus.values_mut().for_each(|usage| price(&mut usage.counts));
    }
    let rest = total - counted.priced(&prices);
    if rest > total * 1e-9 {
        let account = books.calls.account(FunctionId::NONE);
        (account.own[Energy], account.total[Energy]) = (rest, rest);
    }
    true
}

/// Joules for each event. Static power is shared by the threads that run; while none does, nobody pays.
fn prices(statistics: &BTreeMap<String, f64>, counted: &Counts) -> Counts {
    let value = |name: &str| statistics.get(name).copied().unwrap_or(0.0);
    let mut prices = Counts::default();
    for (name, &joules) in statistics.iter().filter(|&(_, &joules)| joules > 0.0) {
        match name.strip_prefix("energy.parts.").and_then(|name| name.rsplit_once('.')) {
            Some((part, _)) if part.starts_with(GPU_PARTS) => {}
            Some((_, "static_j")) => prices[Seconds] += joules / value("time.seconds").max(counted[Seconds]),
            Some((part, "dynamic_j")) => {
                let events = |drivers: &[Counter]| drivers.iter().map(|&driver| counted[driver]).sum::<f64>();
                let explains = |drivers: &&[Counter]| match drivers {
                    [Flops] => {
                        counted[Flops] * MOST_UOPS_PER_FLOP > value(&format!("activity.{part}.events"))
                    }
                    _ => events(drivers) > 0.0,
                };
                let listed =
                    DRIVERS.iter().find(|(parts, _)| parts.contains(&part)).map(|&(_, drivers)| drivers);
                let drivers = listed.filter(explains).unwrap_or(&[Instructions]);
                drivers.iter().for_each(|&driver| prices[driver] += joules / events(drivers).max(1.0));
            }
            _ => {}
        }
    }
    prices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_part_is_paid_for_by_its_own_events_and_nobody_pays_for_sleep_or_the_gpu() {
        let parts = [
            ("dram.dynamic_j", 6.0),
            ("rob.dynamic_j", 50.0),
            ("l3.dynamic_j", 10.0),
            ("l3.static_j", 8.0),
            ("gpu_alu.dynamic_j", 9.0),
        ];
        let mut statistics: BTreeMap<_, _> =
            parts.map(|(name, joules)| (format!("energy.parts.{name}"), joules)).into();
        statistics.insert("time.seconds".into(), 4.0);
        let mut counted = Counts::default();
        (counted[Instructions], counted[L3Misses], counted[Seconds]) = (100.0, 2.0, 1.0);
        let prices = prices(&statistics, &counted);
        assert_eq!([prices[Instructions], prices[L3Misses], prices[Seconds]], [0.6, 3.0, 2.0]);
    }
}
