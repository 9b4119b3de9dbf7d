//! The files and the reduction of Charm++'s counter tracing. A processor there is a cpu that the run used.

use super::Profile;
use super::markers::{quotient, usage_by_cpu};
use crate::books::Books;
use crate::counts::Summary;
use crate::markers::{Key, OVERVIEW, Phase};
use crate::{Charm, Counter};

/// The tables of one phase, or of the whole run.
struct Tables<'a> {
    books: &'a Books,
    id: Option<u32>,
    phase: &'a Phase,
    cpus: &'a [usize],
    events: &'a [Counter],
}

/// One event of one entry point on one processor, over the calls in which the event had a counter.
#[derive(Default)]
struct Measured {
    calls: u64,
    counts: Summary,
    microseconds: f64,
}

pub(super) fn add_files(profile: &mut Profile, settings: &Charm, books: &Books, counters: &[Counter]) {
    let cpus: Vec<usize> = books.phases.whole.cpus.keys().copied().collect();
    let events: Vec<Counter> = counters.iter().copied().filter(|counter| counter.is_event()).collect();
    let named =
        books.phases.named.iter().enumerate().map(|(number, (&id, phase))| (Some((number, id)), phase));
    let mut reduction = String::new();
    for (which, phase) in named.chain([(None, &books.phases.whole)]) {
        let tables = Tables { books, id: which.map(|(_, id)| id), phase, cpus: &cpus, events: &events };
        let prefix = which.map_or(String::new(), |(number, _)| format!("PHASE {number} "));
        reduction.extend(tables.reduction().iter().map(|line| format!("{prefix}{line}\n")));
        let stem = match which {
            None => format!("charm/{}", settings.stem),
            Some((number, _)) if settings.by_phase => format!("charm/{}.phase{number}", settings.stem),
            Some(_) => continue,
        };
        profile.add(&format!("{stem}.count.sts"), tables.sts(&settings.machine));
        (0..cpus.len())
            .for_each(|processor| profile.add(&format!("{stem}.{processor}.count"), tables.count(processor)));
    }
    profile.add("charm/reduction.txt", reduction);
}

/// The files separate names by spaces and lines.
fn word(name: &str) -> String {
    name.replace(|c: char| c.is_whitespace() || c.is_control(), "_")
}

impl Tables<'_> {
    fn entries(&self) -> std::ops::Range<u32> {
        0..self.books.entries.names.all.len() as u32
    }

    fn measured(&self, cpu: usize, entry: u32, event: Counter) -> Measured {
        let entries = &self.books.entries;
        let Some(row) = entries.rows.get(&Key { phase: self.id, cpu: Some(cpu), entry }) else {
            return Measured::default();
        };
        let of =
            |calls, counts, seconds: Summary| Measured { calls, counts, microseconds: seconds.total * 1e6 };
        match entries.multiplexer {
            None => of(
                row.calls.calls,
                row.calls.summary(event as usize),
                row.calls.summary(Counter::Seconds as usize),
            ),
            Some(_) => row
                .seen
                .get(&event)
                .map(|seen| of(seen.calls, seen.summary(0), seen.summary(1)))
                .unwrap_or_default(),
        }
    }

    fn count(&self, processor: usize) -> String {
        let (processors, entries, counters) = (self.cpus.len(), self.entries().len() + 1, self.events.len());
        let mut text = format!("ver:1.0 {processor}/{processors} ep:{entries} counters:{counters}\n");
        for &event in self.events {
            let name = event.charm_name();
            text += &format!("[{name} {{{}}}]\n", event.meaning());
            let all: Vec<_> = self
                .entries()
                .chain([OVERVIEW])
                .map(|entry| self.measured(self.cpus[processor], entry, event))
                .collect();
            let mut line = |label: &str, decimals: usize, value: fn(&Measured) -> f64| {
                let values: String =
                    all.iter().map(|measured| format!("{:.decimals$} ", value(measured))).collect();
                text += &format!("[{name} {label}] {values}\n");
            };
            line("num_called", 0, |measured| measured.calls as f64);
            line("avg_count", 6, |measured| measured.counts.mean);
            line("std_dev_count", 6, |measured| measured.counts.deviation);
            line("total_time(us)", 6, |measured| measured.microseconds);
            line("max_count", 0, |measured| measured.counts.most);
            line("min_count", 0, |measured| measured.counts.least);
        }
        text
    }

    /// Every entry point belongs to one chare and takes one empty message, since the guest declares neither.
    fn sts(&self, machine: &str) -> String {
        let names = &self.books.entries.names.all;
        let mut lines = vec![
            format!("MACHINE {}", word(machine)),
            format!("PROCESSORS {}", self.cpus.len()),
            "TOTAL_CHARES 1".into(),
            format!("TOTAL_EPS {}", names.len() + 1),
        ];
        lines
            .extend(["TOTAL_MSGS 1", "TOTAL_PSEUDOS 0", "TOTAL_EVENTS 0", "CHARE 0 guest"].map(String::from));
        lines.extend(
            names.iter().enumerate().map(|(entry, name)| format!("ENTRY CHARE {entry} {} 0 0", word(name))),
        );
        lines.extend([
            format!("ENTRY CHARE {} OVERVIEW -1 -1", names.len()),
            "MESSAGE 0 0".into(),
            "END\n".into(),
        ]);
        lines.join("\n")
    }

    /// An event's count and microseconds on one cpu, over its entry points or else its overview.
    fn sums(&self, cpu: usize, event: Counter) -> (f64, f64) {
        let entries: Vec<u32> =
            if self.entries().is_empty() { vec![OVERVIEW] } else { self.entries().collect() };
        let all = entries.into_iter().map(|entry| self.measured(cpu, entry, event));
        all.fold((0.0, 0.0), |(count, time), measured| {
            (count + measured.counts.total, time + measured.microseconds)
        })
    }

    /// Totals are not scaled up for multiplexing, and each rate is over the time in which its event was counted.
    fn reduction(&self) -> Vec<String> {
        let processors = self.cpus.len() as f64;
        let mut lines = Vec::new();
        for &event in self.events {
            let sums = self.cpus.iter().map(|&cpu| self.sums(cpu, event));
            let (count, time) = sums.fold((0.0, 0.0), |all, own| (all.0 + own.0, all.1 + own.1));
            let name = event.charm_name();
            if count > 0.0 || time > 0.0 {
                lines.push(format!("{name} totalCount {count:.6} totalTime (us) {time:.6}"));
                lines.push(format!(
                    "{name} count/proc {:.6} avgTime (us)/phase {:.6}",
                    count / processors,
                    time / processors
                ));
            }
        }
        if !self.phase.cpus.values().any(|usage| usage.counts[Counter::Seconds] > 0.0) {
            return lines;
        }
        let idle = usage_by_cpu(&self.books.phases, self.phase)
            .map(|(_, usage)| usage.idle(self.phase.wall) * 1e6)
            .sum::<f64>();
        lines.push(format!("totalIdleTime (us) {idle:.6} avgIdleTime (us)/phase {:.6}", idle / processors));
        let rate = |cpu: usize, event: Counter| {
            let (count, microseconds) = self.sums(cpu, event);
            quotient(count * 1e6, microseconds)
        };
        if self.events.contains(&Counter::Flops) {
            let flops: f64 = self.cpus.iter().map(|&cpu| rate(cpu, Counter::Flops)).sum();
            lines.push(format!("flops/s {flops:.6} flops/s/PE {:.6}", flops / processors));
        }
        for (label, misses) in
            [("l1", Counter::L1dMisses), ("l2", Counter::L2Misses), ("tlb", Counter::DtlbMisses)]
        {
            if [Counter::Loads, Counter::Stores, misses].iter().all(|event| self.events.contains(event)) {
                let own = |&cpu: &usize| {
                    quotient(rate(cpu, misses), rate(cpu, Counter::Loads) + rate(cpu, Counter::Stores))
                };
                lines.push(format!(
                    "{label} avg miss rate (%) {:.6}",
                    100.0 * self.cpus.iter().map(own).sum::<f64>() / processors
                ));
            }
        }
        lines
    }
}
