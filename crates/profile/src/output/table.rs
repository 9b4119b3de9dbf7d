//! Fills a table cell by cell.

use ergscope_results::{self as results, Cell};

use crate::Counter;
use crate::counts::Summary;

/// The columns that [`Table::spread`] fills.
pub(super) const SPREAD: [&str; 4] = ["mean", "stddev", "min", "max"];

pub(super) struct Table {
    table: results::Table,
    row: Vec<Cell>,
}

impl Table {
    pub(super) fn new(columns: impl IntoIterator<Item = String>) -> Table {
        Table { table: results::Table::new(columns.into_iter().collect()), row: Vec::new() }
    }

    pub(super) fn text(&mut self, text: &str) {
        self.row.push(text.into());
    }

    /// A count is written in full, and any other number to nine digits.
    pub(super) fn number(&mut self, number: f64) {
        let is_count = number >= 0.0 && number.fract() == 0.0;
        let rounded = || format!("{number:.8e}").parse().unwrap_or(number);
        self.row.push(if is_count { (number as u64).into() } else { rounded().into() });
    }

    pub(super) fn spread(&mut self, summary: Summary) {
        [summary.mean, summary.deviation, summary.least, summary.most]
            .into_iter()
            .for_each(|number| self.number(number));
    }

    pub(super) fn end_row(&mut self) {
        self.table.push(std::mem::take(&mut self.row));
    }

    pub(super) fn finish(self) -> Vec<u8> {
        self.table.to_csv()
    }
}

/// The `plain` columns, then `COUNTER.SUFFIX` for each counter and suffix.
pub(super) fn columns(plain: &[&str], counters: &[Counter], suffixes: &[&str]) -> Vec<String> {
    let dotted = counters
        .iter()
        .flat_map(|counter| suffixes.iter().map(|suffix| format!("{}.{suffix}", counter.name())));
    plain.iter().map(|&name| name.into()).chain(dotted).collect()
}
