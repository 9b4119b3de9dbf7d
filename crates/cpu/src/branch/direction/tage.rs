//! Tagged tables over geometric history lengths; the longest match predicts (Seznec and Michaud, 2006).

use std::hint::select_unpredictable;

use super::Saturating;
use super::bimodal::Bimodal;
use crate::branch::history::{PathHistory, Span};
use crate::config::BranchConfig;
use crate::ring::Ring;

pub(crate) const MAX_TAGE_TABLES: usize = 16;

const TAG_BITS: u32 = 12;
const MOST_USEFUL: u8 = 3;
const NO_MATCH: u64 = u64::MAX;

#[derive(Clone, Copy, Default)]
struct Entry {
    tag: u16,
    counter: Saturating<3>,
    useful: u8,
}

pub(in crate::branch) struct Tage {
    base: Bimodal,
    spans: Vec<Span>,
    /// All tables, one after another.
    entries: Ring<Entry>,
    table_size: u64,
    /// Whether an entry that has just been allocated is usually worse than the match behind it.
    distrust_new: Saturating<4>,
}

impl Tage {
    pub(super) fn new(config: &BranchConfig) -> Tage {
        let spans =
            Span::geometric(config.tage_tables, config.tage_shortest_history, config.tage_longest_history);
        Tage {
            base: Bimodal::new(config.bimodal_entries),
            spans: spans.collect(),
            entries: Ring::new(Entry::default(), (config.tage_tables * config.tage_entries) as usize),
            table_size: config.tage_entries.into(),
            distrust_new: Saturating::default(),
        }
    }

    /// The place and the tag that a branch has in one table.
    #[inline]
    fn probe(&self, table: usize, address: u64, history: &PathHistory) -> (u64, u16) {
        let hash = history.hash(address, self.spans[table]);
        let index = (hash >> 32) & (self.table_size - 1);
        (table as u64 * self.table_size + index, (hash >> (64 - TAG_BITS)) as u16 + 1)
    }

    #[inline(never)]
    pub(super) fn predict(&mut self, address: u64, history: &PathHistory, taken: bool) -> bool {
        // Every table is read, because the host cannot foresee which will match.
        let (mut longest, mut second) = (NO_MATCH, NO_MATCH);
        for table in 0..self.spans.len() {
            let (place, tag) = self.probe(table, address, history);
            let matches = self.entries[place].tag == tag;
            second = select_unpredictable(matches, longest, second);
            longest = select_unpredictable(matches, place, longest);
        }
        if longest == NO_MATCH {
            let predicted = self.base.predict(address, taken);
            if predicted != taken {
                self.allocate(0, address, history, taken);
            }
            return predicted;
        }

        let (base, tagged) = (self.base.counter(address).value(), self.entries[second].counter.value());
        let alternate = select_unpredictable(second == NO_MATCH, base, tagged);
        let entry = &mut self.entries[longest];
        let own = entry.counter.value();
        let mut predicted = own;
        if own != alternate {
            if entry.counter.is_weak() && entry.useful == 0 {
                predicted = if self.distrust_new.value() { alternate } else { own };
                self.distrust_new.train(alternate == taken);
            }
            entry.useful =
                if own == taken { MOST_USEFUL.min(entry.useful + 1) } else { entry.useful.saturating_sub(1) };
        }
        entry.counter.train(taken);
        if own != taken && predicted != taken {
            self.allocate((longest / self.table_size) as usize + 1, address, history, taken);
        }
        predicted
    }

    /// Takes the first entry that is of no use, from table `first` on. Those passed over age.
    #[inline(never)]
    fn allocate(&mut self, first: usize, address: u64, history: &PathHistory, taken: bool) {
        for table in first..self.spans.len() {
            let (place, tag) = self.probe(table, address, history);
            let entry = &mut self.entries[place];
            if entry.useful == 0 {
                *entry = Entry { tag, counter: Saturating::weak(taken), useful: 0 };
                return;
            }
            entry.useful -= 1;
        }
    }
}
