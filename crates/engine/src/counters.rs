//! Counters: plain `u64` fields that one declaration names and explains, and snapshots of them.

use crate::{Derived, Layout};

/// Room for a snapshot of a small machine, so that it seldom has to grow.
const USUAL_COUNTS: usize = 2048;

/// One counter's declaration.
#[derive(Clone, Copy, Debug)]
pub struct Counter {
    /// The last part of its statistic's name.
    pub name: &'static str,
    /// What it counts.
    pub unit: &'static str,
    /// A sentence for `ergscope counters`.
    pub meaning: &'static str,
}

/// A statistic that is the quotient of two counters, taken after they are summed.
#[derive(Clone, Copy, Debug)]
pub struct Ratio {
    /// Its name, unit and meaning.
    pub counter: Counter,
    /// A counter of the same set.
    pub numerator: &'static str,
    /// A counter of the same set or, failing that, of the set that the same unit records at its top level.
    pub denominator: &'static str,
}

/// A level, such as a temperature, which does not add up: which of its values stands for a stretch of time.
///
/// A model records the value for the interval in progress, and starts afresh when an interval ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Gauge {
    /// The value at the start.
    First,
    /// The value at the end.
    Last,
    /// The highest value.
    Peak,
}

/// A struct of counters. [`counters!`](crate::counters) implements this.
pub trait CounterSet {
    /// The declaration of each field, in order.
    const COUNTERS: &'static [Counter];
    /// The statistics derived from them.
    const RATIOS: &'static [Ratio];

    /// Appends each field's value, in order.
    fn append_to(&self, values: &mut Vec<u64>);
}

/// Declares a struct of `u64` counters. Each field's doc comment is its meaning.
///
/// ```
/// ergscope_engine::counters! {
///     /// What a cache counts.
///     pub struct CacheCounters {
///         /// Lookups.
///         accesses: "accesses",
///         /// Lookups that did not find the block.
///         misses: "accesses",
///     }
///     ratios {
///         /// The share of lookups that missed.
///         miss_rate: "fraction" = misses / accesses,
///     }
/// }
/// ```
#[macro_export]
macro_rules! counters {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $set:ident {
            $($(#[doc = $meaning:literal])+ $field:ident: $unit:literal,)+
        }
        $(ratios {
            $($(#[doc = $ratio_meaning:literal])+ $ratio:ident: $ratio_unit:literal = $above:ident / $below:ident,)+
        })?
    ) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        $visibility struct $set {
            $($(#[doc = $meaning])+ $visibility $field: u64,)+
        }

        impl $crate::CounterSet for $set {
            const COUNTERS: &'static [$crate::Counter] = &[$($crate::Counter {
                name: stringify!($field),
                unit: $unit,
                meaning: concat!($($meaning),+).trim_ascii(),
            }),+];
            const RATIOS: &'static [$crate::Ratio] = &[$($($crate::Ratio {
                counter: $crate::Counter {
                    name: stringify!($ratio),
                    unit: $ratio_unit,
                    meaning: concat!($($ratio_meaning),+).trim_ascii(),
                },
                numerator: stringify!($above),
                denominator: stringify!($below),
            }),+)?];

            fn append_to(&self, values: &mut Vec<u64>) {
                values.extend([$(self.$field),+]);
            }
        }
    };
}

/// Where a set of counters stands among the statistics: `component[.unit][.part][.item].counter`.
///
/// Every unit adds to the total `component[.part][.item].counter`.
#[derive(Clone, Copy, Debug)]
pub struct Group<'a> {
    pub(crate) component: &'a str,
    pub(crate) unit: &'a str,
    pub(crate) part: &'a str,
    pub(crate) item: &'a str,
}

impl<'a> Group<'a> {
    /// A kind of component, such as `cpu` or `mem.l1d`.
    pub fn new(component: &'a str) -> Group<'a> {
        Group { component, unit: "", part: "", item: "" }
    }

    /// One instance, such as `core3`. With `core3.thread1`, `core3` gets a subtotal too.
    pub fn unit(self, unit: &'a str) -> Group<'a> {
        Group { unit, ..self }
    }

    /// A structure inside the component, such as `rob`.
    pub fn part(self, part: &'a str) -> Group<'a> {
        Group { part, ..self }
    }

    /// One of a part's several items, such as `alu` in `units`.
    pub fn item(self, item: &'a str) -> Group<'a> {
        Group { item, ..self }
    }

    /// The units that it adds to: the whole, each subtotal, and its own.
    pub(crate) fn units(self) -> impl Iterator<Item = &'a str> {
        let subtotals = self.unit.match_indices('.').map(move |(end, _)| &self.unit[..end]);
        std::iter::once("").chain(subtotals).chain((!self.unit.is_empty()).then_some(self.unit))
    }
}

/// Collects counters from the models. A model must record the same sets in the same order every time.
#[derive(Debug)]
pub struct Recorder<'a> {
    pub(crate) values: Vec<u64>,
    levels: Vec<(Gauge, f64)>,
    layout: Option<&'a mut Layout>,
}

impl<'a> Recorder<'a> {
    pub(crate) fn describing(layout: &'a mut Layout) -> Recorder<'a> {
        Recorder { values: Vec::new(), levels: Vec::new(), layout: Some(layout) }
    }

    /// A name for a [`Group`]. Only a layout reads names, so for a snapshot it is left empty.
    pub fn name(&self, name: impl FnOnce() -> String) -> String {
        if self.layout.is_some() { name() } else { String::new() }
    }

    /// Records a struct of counters.
    pub fn record<S: CounterSet>(&mut self, group: Group, set: &S) {
        if let Some(layout) = &mut self.layout {
            layout.declare(group, self.values.len(), S::COUNTERS, S::RATIOS);
        }
        set.append_to(&mut self.values);
    }

    /// Records a table of counters, one value for each declaration.
    pub fn record_table(&mut self, group: Group, counters: &[Counter], values: &[u64]) {
        assert_eq!(counters.len(), values.len());
        if let Some(layout) = &mut self.layout {
            layout.declare(group, self.values.len(), counters, &[]);
        }
        self.values.extend(values);
    }

    /// Records a physical quantity as `count` steps of `scale`, so that differences of snapshots stay exact.
    pub fn record_scaled(&mut self, group: Group, counter: Counter, count: u64, scale: f64) {
        if let Some(layout) = &mut self.layout {
            layout.declare_scaled(group, self.values.len(), counter, scale);
        }
        self.values.push(count);
    }

    /// Records a level. Levels have no totals over units.
    pub fn record_gauge(&mut self, group: Group, counter: Counter, gauge: Gauge, level: f64) {
        if let Some(layout) = &mut self.layout {
            layout.declare_gauge(group, self.levels.len(), counter);
        }
        self.levels.push((gauge, level));
    }

    /// Declares a statistic that follows from two others, of any component.
    pub fn derive(&mut self, group: Group, counter: Counter, derived: Derived) {
        if let Some(layout) = &mut self.layout {
            layout.declare_derived(group, counter, derived);
        }
    }
}

/// The value of every counter at one moment, or the difference of two moments.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Snapshot(pub(crate) Vec<u64>, pub(crate) Vec<(Gauge, f64)>);

impl Snapshot {
    /// The counters that `record` reports now.
    pub fn take(record: impl FnOnce(&mut Recorder)) -> Snapshot {
        let (values, levels) = (Vec::with_capacity(USUAL_COUNTS), Vec::new());
        let mut recorder = Recorder { values, levels, layout: None };
        record(&mut recorder);
        Snapshot(recorder.values, recorder.levels)
    }

    /// Every count, by the places that [`Reader::places`](crate::Reader::places) names.
    pub fn counts(&self) -> &[u64] {
        &self.0
    }

    /// The same, for those who add estimates to them.
    pub fn counts_mut(&mut self) -> &mut [u64] {
        &mut self.0
    }

    /// What was counted since `earlier`, with the levels as they stand.
    pub fn since(&self, earlier: &Snapshot) -> Snapshot {
        assert_eq!(self.0.len(), earlier.0.len(), "the snapshots have different layouts");
        Snapshot(self.0.iter().zip(&earlier.0).map(|(now, then)| now - then).collect(), self.1.clone())
    }

    /// Extends a stretch of time by the one that follows it.
    pub fn extend(&mut self, next: &Snapshot) {
        self.0.resize(next.0.len(), 0);
        self.0.iter_mut().zip(&next.0).for_each(|(sum, count)| *sum += count);
        for ((gauge, level), &(_, later)) in self.1.iter_mut().zip(&next.1) {
            *level = match gauge {
                Gauge::First => *level,
                Gauge::Last => later,
                Gauge::Peak => level.max(later),
            };
        }
        self.1.extend(next.1.iter().skip(self.1.len()));
    }
}
