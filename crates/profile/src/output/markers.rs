//! phases.csv, entries.csv and multiplexing.csv.

use super::table::{SPREAD, Table, columns};
use crate::Counter::{self, *};
use crate::Counts;
use crate::books::Books;
use crate::markers::{Entries, OVERVIEW, Phase, Phases, Row, Usage};

const WHOLE_RUN: &str = "(whole run)";
const ALL_CPUS: &str = "all";

pub(super) fn quotient(above: f64, below: f64) -> f64 {
    if below == 0.0 { 0.0 } else { above / below }
}

/// Each cpu that the run used, with what it did in a phase.
pub(super) fn usage_by_cpu<'a>(phases: &'a Phases, phase: &'a Phase) -> impl Iterator<Item = (usize, Usage)> {
    phases.whole.cpus.keys().map(|&cpu| (cpu, phase.cpus.get(&cpu).copied().unwrap_or_default()))
}

pub(super) fn phases(phases: &Phases, counters: &[Counter]) -> Vec<u8> {
    let timed = counters.contains(&Cycles);
    let times: &[&str] = if timed { &["wall_seconds", "idle_seconds"] } else { &[] };
    let rates: &[&str] = if timed {
        &["ipc", "flops_per_second", "l1d_miss_rate", "l2_miss_rate", "dtlb_miss_rate"]
    } else {
        &[]
    };
    let names: Vec<&str> = counters.iter().map(|counter| counter.name()).collect();
    let mut table =
        Table::new(columns(&[&["phase", "cpu", "spans"], times, &names, rates].concat(), &[], &[]));

    let named = phases.named.iter().map(|(&id, phase)| (phases.names.all[id as usize].as_str(), phase));
    for (name, phase) in std::iter::once((WHOLE_RUN, &phases.whole)).chain(named) {
        let cpus: Vec<_> = usage_by_cpu(phases, phase)
            .map(|(cpu, usage)| (cpu.to_string(), usage.idle(phase.wall), usage.counts))
            .collect();
        let mut sum = Counts::default();
        cpus.iter().for_each(|(_, _, counts)| sum += counts);
        let all = (ALL_CPUS.to_owned(), cpus.iter().map(|&(_, idle, _)| idle).sum(), sum);
        for (cpu, idle, counts) in std::iter::once(all).chain(cpus) {
            table.text(name);
            table.text(&cpu);
            table.number(phase.spans as f64);
            [phase.wall, idle][..times.len()].iter().for_each(|&seconds| table.number(seconds));
            counters.iter().for_each(|&counter| table.number(counts[counter]));
            let [l1d, l2, dtlb] = [L1dMisses, L2Misses, DtlbMisses]
                .map(|misses| quotient(counts[misses], counts[Loads] + counts[Stores]));
            let values = [
                quotient(counts[Instructions], counts[Cycles]),
                quotient(counts[Flops], phase.wall),
                l1d,
                l2,
                dtlb,
            ];
            values[..rates.len()].iter().for_each(|&rate| table.number(rate));
            table.end_row();
        }
    }
    table.finish()
}

pub(super) fn entries(books: &Books, counters: &[Counter]) -> Vec<u8> {
    let mut table = Table::new(columns(
        &["phase", "cpu", "entry", "calls"],
        counters,
        &[&["total"][..], &SPREAD].concat(),
    ));
    for (key, row) in books.entries.rows.iter().filter(|(key, _)| key.entry != OVERVIEW) {
        table.text(key.phase.map_or(WHOLE_RUN, |phase| &books.phases.names.all[phase as usize]));
        table.text(&key.cpu.map_or(ALL_CPUS.into(), |cpu| cpu.to_string()));
        table.text(&books.entries.names.all[key.entry as usize]);
        table.number(row.calls.calls as f64);
        for &counter in counters {
            let summary = row.calls.summary(counter as usize);
            table.number(summary.total);
            table.spread(summary);
        }
        table.end_row();
    }
    table.finish()
}

/// Sets what a chip with few counters would estimate, the mean of the calls that it saw times all calls, beside the truth.
pub(super) fn multiplexing(entries: &Entries, events: &[Counter]) -> Vec<u8> {
    let header = ["entry", "counter", "calls", "calls_seen", "true_total", "seen_total", "estimate", "error"];
    let mut table = Table::new(columns(&header, &[], &[]));
    let mut add_row = |entry: &str, event: Counter, figures @ [.., truth, _, estimate]: [f64; 5]| {
        table.text(entry);
        table.text(event.name());
        figures.into_iter().for_each(|figure| table.number(figure));
        table.number(quotient(estimate - truth, truth));
        table.end_row();
    };
    let figures = |row: &Row, event: Counter| {
        let (calls, seen) = (row.calls.calls as f64, row.seen.get(&event).cloned().unwrap_or_default());
        let (truth, sample) = (row.calls.summary(event as usize), seen.summary(0));
        [calls, seen.calls as f64, truth.total, sample.total, (sample.mean * calls).round()]
    };
    let rows = entries.rows.iter().filter(|(key, _)| key.phase.is_none() && key.cpu.is_none());
    let (overview, calls): (Vec<_>, Vec<_>) = rows.partition(|(key, _)| key.entry == OVERVIEW);
    for &event in events.iter().filter(|_| !calls.is_empty()) {
        let add = |sum: [f64; 5], next: [f64; 5]| std::array::from_fn(|place| sum[place] + next[place]);
        add_row("(all)", event, calls.iter().map(|(_, row)| figures(row, event)).fold([0.0; 5], add));
    }
    for (key, row) in calls.into_iter().chain(overview) {
        let name = entries.names.all.get(key.entry as usize).map_or("(overview)", String::as_str);
        events.iter().for_each(|&event| add_row(name, event, figures(row, event)));
    }
    table.finish()
}
