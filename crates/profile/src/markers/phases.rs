//! Phases of the whole machine, and what each cpu did in them. They change only while every cpu has drained.

use std::collections::BTreeMap;

use super::entries::{Entries, OVERVIEW};
use super::names::Names;
use crate::timeline::{Group, Timeline};
use crate::{Counter, Counts};

/// What one cpu did.
#[derive(Clone, Copy, Default)]
pub(crate) struct Usage {
    pub(crate) counts: Counts,
    /// The time in which its threads said that they were idle.
    pub(crate) spinning: f64,
}

impl Usage {
    fn add(&mut self, other: &Usage) {
        self.counts += &other.counts;
        self.spinning += other.spinning;
    }

    /// The part of `wall` seconds in which it had no thread, or an idle one.
    pub(crate) fn idle(&self, wall: f64) -> f64 {
        (wall - self.counts[Counter::Seconds] + self.spinning).max(0.0)
    }
}

#[derive(Default)]
pub(crate) struct Phase {
    pub(crate) spans: u64,
    /// The seconds for which it was counted.
    pub(crate) wall: f64,
    pub(crate) cpus: BTreeMap<usize, Usage>,
}

impl Phase {
    fn add(&mut self, other: &Phase) {
        self.wall += other.wall;
        other.cpus.iter().for_each(|(&cpu, usage)| self.cpus.entry(cpu).or_default().add(usage));
    }
}

/// A phase from one begin to its end.
pub(super) struct Span {
    pub(super) phase: u32,
    /// How many threads have begun it and not ended it.
    pub(super) depth: u32,
    /// Whether turning tracing on began it.
    pub(super) implied: bool,
    pub(super) counted: Phase,
}

#[derive(Default)]
pub(crate) struct Phases {
    pub(crate) names: Names,
    /// By name.
    pub(crate) named: BTreeMap<u32, Phase>,
    pub(crate) whole: Phase,
    /// The spans that have ended.
    pub(crate) spans: u64,
    pub(super) open: Option<Span>,
    /// What has been counted since the last change, and when that was, unless nothing counts.
    recent: Phase,
    since: Option<f64>,
}

impl Phases {
    pub(crate) fn current(&self) -> Option<u32> {
        self.open.as_ref().map(|span| span.phase)
    }

    pub(crate) fn charge(&mut self, cpu: usize, usage: &Usage) {
        self.recent.cpus.entry(cpu).or_default().add(usage);
    }

    /// Brings the tables up to `now`, and says whether the time after it is `counted`.
    pub(crate) fn pass(&mut self, now: f64, counted: bool, timeline: &mut Timeline) {
        let Some(since) = std::mem::replace(&mut self.since, counted.then_some(now)) else { return };
        let recent = Phase { wall: now - since, ..std::mem::take(&mut self.recent) };
        self.whole.add(&recent);
        if let Some(span) = &mut self.open {
            span.counted.add(&recent);
            timeline.add(Group::Phases, 0, &self.names.all[span.phase as usize], since..now);
        }
    }

    /// Phases do not nest: another name ends the one that is open. The same name joins it, as when every
    /// thread marks the phase.
    pub(crate) fn begin(&mut self, name: Option<&str>, entries: &mut Entries) {
        let named = name.map(|name| self.names.id(name));
        match &mut self.open {
            Some(span) if !span.implied && named.is_none_or(|phase| phase == span.phase) => span.depth += 1,
            _ => {
                self.close(entries);
                let phase = named.unwrap_or_else(|| self.names.id(&self.spans.to_string()));
                self.open = Some(Span { phase, depth: 1, implied: false, counted: Phase::default() });
            }
        }
    }

    pub(crate) fn end(&mut self, entries: &mut Entries) {
        match &mut self.open {
            Some(span) if span.depth > 1 => span.depth -= 1,
            _ => self.close(entries),
        }
    }

    /// As in Charm++, the span from tracing on to tracing off is a phase, unless the guest has named one.
    pub(crate) fn follow_tracing(&mut self, on: bool, entries: &mut Entries) {
        match &self.open {
            None if on => {
                self.begin(None, entries);
                self.open.iter_mut().for_each(|span| span.implied = true);
            }
            Some(span) if span.implied && !on => self.close(entries),
            _ => {}
        }
    }

    /// Ends the open span. A run without phases gets one overview, of all of it.
    pub(crate) fn finish(&mut self, entries: &mut Entries) {
        self.close(entries);
        self.whole.spans = 1;
        if self.named.is_empty() {
            self.whole
                .cpus
                .iter()
                .for_each(|(&cpu, usage)| entries.record(OVERVIEW, cpu, None, 0, &usage.counts));
        }
    }

    fn close(&mut self, entries: &mut Entries) {
        let Some(span) = self.open.take().filter(|span| !span.counted.cpus.is_empty()) else { return };
        for (&cpu, usage) in &span.counted.cpus {
            entries.record(OVERVIEW, cpu, Some(span.phase), self.spans, &usage.counts);
        }
        let phase = self.named.entry(span.phase).or_default();
        phase.add(&span.counted);
        phase.spans += 1;
        self.spans += 1;
    }
}
