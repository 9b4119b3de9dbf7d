//! Targets of indirect branches that have several: a small ITTAGE (Seznec, 2011).

use super::history::{PathHistory, Span};
use crate::config::BranchConfig;

const TABLES: usize = 3;

#[derive(Clone, Copy, Default)]
struct Entry {
    target: u64,
    tag: u16,
    confident: bool,
}

pub(super) struct Indirect {
    spans: Vec<Span>,
    entries: Vec<Entry>,
}

impl Indirect {
    pub(super) fn new(config: &BranchConfig) -> Indirect {
        let longest = config.indirect_history;
        Indirect {
            spans: Span::geometric(TABLES as u32, longest.div_ceil(8), longest).collect(),
            entries: vec![Entry::default(); config.indirect_entries as usize],
        }
    }

    /// Predicts a target, or `last` if no history matches, then learns `actual`.
    pub(super) fn predict(&mut self, address: u64, history: &PathHistory, last: u64, actual: u64) -> u64 {
        if self.entries.is_empty() {
            return last;
        }
        // The tables share one array, so that room goes to the history lengths that a program needs.
        let probes: [(usize, u16); TABLES] = std::array::from_fn(|table| {
            let hash = history.hash(address, self.spans[table]);
            ((((hash >> 32) * self.entries.len() as u64) >> 32) as usize, (hash >> 16) as u16 | 1)
        });
        let provider = probes.iter().rposition(|&(place, tag)| self.entries[place].tag == tag);
        let predicted = provider.map_or(last, |table| self.entries[probes[table].0].target);

        if let Some(table) = provider {
            let entry = &mut self.entries[probes[table].0];
            if !entry.confident {
                entry.target = actual;
            }
            entry.confident = predicted == actual;
        }
        if predicted != actual {
            for &(place, tag) in &probes[provider.map_or(0, |table| table + 1)..] {
                if !std::mem::take(&mut self.entries[place].confident) {
                    self.entries[place] = Entry { target: actual, tag, confident: false };
                    break;
                }
            }
        }
        predicted
    }
}
