//! A run's statistics, by name.

use std::collections::BTreeMap;

use ergscope_engine::{Definition, Layout, Recorder, Snapshot, Value};

/// A part that was never built has no statistics, and counts as zero.
#[derive(Debug, Default)]
pub(crate) struct Counts(BTreeMap<String, u64>);

impl Counts {
    /// Ratios and other real numbers are left out.
    pub(crate) fn new(
        definitions: impl IntoIterator<Item = Definition>,
        values: impl IntoIterator<Item = Value>,
    ) -> Counts {
        let count = |(definition, value): (Definition, Value)| match value {
            Value::Count(count) => Some((definition.name, count)),
            Value::Real(_) => None,
        };
        Counts(definitions.into_iter().zip(values).filter_map(count).collect())
    }

    /// Those of a component that runs alone.
    pub(crate) fn of(record: impl Fn(&mut Recorder)) -> Counts {
        let (layout, snapshot) = (Layout::of(&record), Snapshot::take(&record));
        Counts::new(layout.definitions(), layout.values(&snapshot))
    }

    pub(crate) fn get(&self, name: &str) -> u64 {
        self.0.get(name).copied().unwrap_or(0)
    }

    /// The statistics whose names start with `prefix` and a dot.
    pub(crate) fn of_part(&self, prefix: impl Into<String>) -> Part<'_> {
        Part { counts: self, prefix: prefix.into() }
    }
}

/// The statistics of one core, cache, link or the like.
#[derive(Clone)]
pub(crate) struct Part<'a> {
    counts: &'a Counts,
    prefix: String,
}

impl Part<'_> {
    pub(crate) fn get(&self, name: &str) -> u64 {
        self.counts.get(&format!("{}.{name}", self.prefix))
    }

    pub(crate) fn sum(&self, names: &[&str]) -> u64 {
        names.iter().map(|name| self.get(name)).sum()
    }

    /// The statistics `GROUP.ITEM.last`, with their items.
    pub(crate) fn items(&self, group: &str, last: &str) -> Vec<(&str, u64)> {
        let start = format!("{}.{group}.", self.prefix);
        let within = self
            .counts
            .0
            .range(start.clone()..)
            .map_while(|(name, count)| Some((name.strip_prefix(&start)?, count)));
        within
            .filter_map(|(rest, &count)| Some((rest.strip_suffix(last)?.strip_suffix('.')?, count)))
            .collect()
    }
}
