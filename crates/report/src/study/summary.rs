//! A study in a few lines, for a terminal.

use std::collections::BTreeMap;
use std::fmt::Write;

use super::Study;
use crate::text::{cut, times};

/// A larger study shows its front.
const MAX_ROWS: usize = 24;
const LABEL_LENGTH: usize = 60;

impl Study {
    /// Each point's geometric means, and how many runs have each status.
    pub fn summary(&self) -> String {
        let mut counts = BTreeMap::new();
        self.trials().for_each(|trial| *counts.entry((!trial.is_ok(), &trial.status)).or_insert(0) += 1);
        let counts: Vec<String> =
            counts.iter().map(|((_, status), count)| format!("{count} {status}")).collect();
        format!("{}  Runs: {}\n", self.table_of_means(), counts.join(", "))
    }

    fn table_of_means(&self) -> String {
        let mut means = self.means();
        if means.len() > MAX_ROWS {
            means.retain(|mean| mean.is_on_front);
        }
        means.truncate(MAX_ROWS);
        if means.is_empty() || self.axes.is_empty() {
            return String::new();
        }
        let heading = cut(&self.axes.join(", "), LABEL_LENGTH);
        let labels: Vec<String> =
            means.iter().map(|mean| cut(&self.label(mean.point), LABEL_LENGTH)).collect();
        let width = labels.iter().chain([&heading]).map(|label| label.chars().count()).max().unwrap_or(0);
        let mut text = format!("  {heading:width$}  speed-up    energy\n");
        for (mean, label) in means.iter().zip(labels) {
            let notes = [(mean.point == self.baseline, "  baseline"), (mean.is_on_front, "  on the front")];
            let notes: String =
                notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
            let _ = writeln!(
                text,
                "  {label:width$}  {:>8}  {:>8}{notes}",
                times(1.0 / mean.time),
                times(mean.energy)
            );
        }
        text
    }
}
