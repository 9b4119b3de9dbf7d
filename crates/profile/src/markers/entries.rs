//! The calls of entry points, by phase and cpu.

use std::collections::BTreeMap;

use super::multiplexer::Multiplexer;
use super::names::Names;
use crate::counts::Spread;
use crate::{Counter, Counts, Multiplexing};

/// Beyond this, only the rows for the whole run on all cpus are added.
const MOST_ROWS: usize = 50_000;
/// An entry point's skipped work is priced by about this many of its latest timed instructions.
const REMEMBERED_INSTRUCTIONS: f64 = 200_000.0;

/// The entry point that stands for a whole span of a phase.
pub(crate) const OVERVIEW: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Key {
    /// `None` for the whole run.
    pub(crate) phase: Option<u32>,
    /// `None` for all.
    pub(crate) cpu: Option<usize>,
    pub(crate) entry: u32,
}

#[derive(Default)]
pub(crate) struct Row {
    pub(crate) calls: Spread,
    /// With multiplexing, each event's count and the seconds, in the calls in which it had a counter.
    pub(crate) seen: BTreeMap<Counter, Spread<2>>,
}

pub(crate) struct Entries {
    pub(crate) names: Names,
    pub(crate) rows: BTreeMap<Key, Row>,
    pub(crate) multiplexer: Option<Multiplexer>,
    /// For each entry point, what its timed work has cost of late.
    recent: Vec<Counts>,
}

impl Entries {
    pub(crate) fn new(multiplexing: Option<Multiplexing>, cpus: usize) -> Entries {
        let multiplexer = multiplexing.map(|settings| Multiplexer::new(settings, cpus));
        Entries { names: Names::default(), rows: BTreeMap::new(), multiplexer, recent: Vec::new() }
    }

    /// The cost of a call, of which a sampled run has `skipped` some instructions. They cost what the entry
    /// point's timed ones do or, if none has been timed, those of its `thread`.
    pub(crate) fn estimate(&mut self, entry: u32, timed: Counts, skipped: u64, thread: &Counts) -> Counts {
        self.recent.resize(self.recent.len().max(entry as usize + 1), Counts::default());
        let recent = &mut self.recent[entry as usize];
        let kept = REMEMBERED_INSTRUCTIONS / (REMEMBERED_INSTRUCTIONS + timed[Counter::Instructions]);
        *recent = Counts(std::array::from_fn(|counter| recent.0[counter] * kept + timed.0[counter]));
        let like = if recent[Counter::Instructions] > 0.0 { recent } else { thread };
        let factor = skipped as f64 / like[Counter::Instructions].max(1.0);
        let mut cost = Counts(like.0.map(|count| (count * factor).round()));
        cost[Counter::Instructions] = skipped as f64;
        cost[Counter::Seconds] = like[Counter::Seconds] * factor;
        cost += &timed;
        cost
    }

    /// Records a call that ended on `cpu`, in `phase`, after `spans` spans of phases had ended.
    pub(crate) fn record(&mut self, entry: u32, cpu: usize, phase: Option<u32>, spans: u64, cost: &Counts) {
        let events = self.multiplexer.as_mut().map(|chip| chip.select(cpu, spans, entry == OVERVIEW));
        for phase in std::iter::once(None).chain(phase.map(Some)) {
            for key in [None, Some(cpu)].map(|cpu| Key { phase, cpu, entry }) {
                let is_sum = key.phase.is_none() && key.cpu.is_none();
                if self.rows.len() >= MOST_ROWS && !is_sum && !self.rows.contains_key(&key) {
                    continue;
                }
                let row = self.rows.entry(key).or_default();
                row.calls.add(&cost.0);
                for &event in events.iter().flatten() {
                    row.seen.entry(event).or_default().add(&[cost[event], cost[Counter::Seconds]]);
                }
            }
        }
    }

    /// Whether any entry point was called.
    pub(crate) fn any(&self) -> bool {
        self.rows.keys().any(|key| key.entry != OVERVIEW)
    }

    pub(crate) fn warnings(&self) -> impl Iterator<Item = String> {
        let full = self.rows.len() >= MOST_ROWS;
        let full =
            full.then(|| format!("the tables of entry points by phase and cpu stop at {MOST_ROWS} rows"));
        full.into_iter().chain(self.names.overflow("entry points"))
    }
}
