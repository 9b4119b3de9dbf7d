//! Turns snapshots into named statistics: totals over units first, then ratios.

use std::collections::BTreeMap;

use crate::{Counter, Group, Ratio, Recorder, Snapshot};

/// A statistic's value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Value {
    /// A count.
    Count(u64),
    /// A ratio or a physical quantity. A ratio of nothing is zero.
    Real(f64),
}

impl Value {
    /// The value as a float.
    pub fn as_f64(self) -> f64 {
        match self {
            Value::Count(count) => count as f64,
            Value::Real(real) => real,
        }
    }
}

/// A statistic's name, unit and meaning.
#[derive(Clone, Debug)]
pub struct Definition {
    /// Its dotted name.
    pub name: String,
    /// Its unit.
    pub unit: &'static str,
    /// Its meaning.
    pub meaning: &'static str,
    /// Whether it covers one unit (`cpu.core3.cycles`) rather than all of them.
    pub per_unit: bool,
    /// Whether its intervals add up to its total, as those of a ratio or a level do not.
    pub adds_up: bool,
}

/// How a statistic follows from two others, given by their full names.
#[derive(Clone, Copy, Debug)]
pub enum Derived {
    /// The first over the second.
    Quotient(&'static str, &'static str),
    /// The first times the second.
    Product(&'static str, &'static str),
}

/// Reads one count from snapshots without looking up its name.
#[derive(Clone, Debug)]
pub struct Reader(Vec<(usize, f64)>);

impl Reader {
    /// The places among a snapshot's counts that it sums, in the order in which they were recorded.
    pub fn places(&self) -> impl Iterator<Item = usize> {
        self.0.iter().map(|&(place, _)| place)
    }

    /// The count in `snapshot`.
    pub fn read(&self, snapshot: &Snapshot) -> f64 {
        self.0.iter().map(|&(place, scale)| snapshot.0[place] as f64 * scale).sum()
    }
}

#[derive(Clone, Debug)]
enum Formula {
    /// The sum of these places in a snapshot.
    Sum(Vec<usize>),
    /// The sum of these places, each times its scale.
    Scaled(Vec<(usize, f64)>),
    /// The name of the numerator, and the names under which the denominator may stand.
    Quotient(String, [String; 2]),
    /// The names of two factors.
    Product([&'static str; 2]),
    /// This place among a snapshot's levels.
    Level(usize),
}

#[derive(Clone, Debug)]
struct Statistic {
    counter: Counter,
    per_unit: bool,
    formula: Formula,
}

/// The statistics that a machine's snapshots hold, in order of name.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    statistics: BTreeMap<String, Statistic>,
}

impl Layout {
    /// The layout of the snapshots that `record` gives.
    pub fn of(record: impl FnOnce(&mut Recorder)) -> Layout {
        let mut layout = Layout::default();
        record(&mut Recorder::describing(&mut layout));
        layout
    }

    /// Every statistic's definition.
    pub fn definitions(&self) -> impl Iterator<Item = Definition> {
        self.statistics.iter().map(|(name, statistic)| Definition {
            name: name.clone(),
            unit: statistic.counter.unit,
            meaning: statistic.counter.meaning,
            per_unit: statistic.per_unit,
            adds_up: matches!(statistic.formula, Formula::Sum(_) | Formula::Scaled(_)),
        })
    }

    /// Every statistic's value, in the order of [`Layout::definitions`].
    pub fn values<'a>(&'a self, snapshot: &'a Snapshot) -> impl Iterator<Item = Value> + 'a {
        self.statistics.values().map(|statistic| self.evaluate(statistic, snapshot))
    }

    /// One statistic's value.
    pub fn value(&self, name: &str, snapshot: &Snapshot) -> Option<Value> {
        self.statistics.get(name).map(|statistic| self.evaluate(statistic, snapshot))
    }

    /// A reader for a statistic that adds up over time. Ratios and levels have none.
    pub fn reader(&self, name: &str) -> Option<Reader> {
        match &self.statistics.get(name)?.formula {
            Formula::Sum(places) => Some(Reader(places.iter().map(|&place| (place, 1.0)).collect())),
            Formula::Scaled(places) => Some(Reader(places.clone())),
            _ => None,
        }
    }

    /// The places in a snapshot whose sum is this count, in the order of their units. Other statistics have none.
    pub fn places(&self, name: &str) -> &[usize] {
        match self.statistics.get(name) {
            Some(Statistic { formula: Formula::Sum(places), .. }) => places,
            _ => &[],
        }
    }

    fn evaluate(&self, statistic: &Statistic, snapshot: &Snapshot) -> Value {
        match &statistic.formula {
            Formula::Sum(places) => {
                Value::Count(places.iter().fold(0, |sum: u64, &place| sum.saturating_add(snapshot.0[place])))
            }
            Formula::Scaled(places) => {
                Value::Real(places.iter().map(|&(place, scale)| snapshot.0[place] as f64 * scale).sum())
            }
            Formula::Level(place) => Value::Real(snapshot.1[*place].1),
            Formula::Product(factors) => {
                let value = |name| self.value(name, snapshot).expect("a factor is declared").as_f64();
                Value::Real(value(factors[0]) * value(factors[1]))
            }
            Formula::Quotient(numerator, denominators) => {
                let value = |name: &String| self.value(name, snapshot).map(Value::as_f64);
                let above = value(numerator).expect("a ratio's numerator is declared");
                let below = denominators.iter().find_map(value).expect("a ratio's denominator is declared");
                Value::Real(if below == 0.0 { 0.0 } else { above / below })
            }
        }
    }

    pub(crate) fn declare(
        &mut self,
        group: Group,
        first_place: usize,
        counters: &[Counter],
        ratios: &[Ratio],
    ) {
        for unit in group.units() {
            for (place, &counter) in (first_place..).zip(counters) {
                match self.formula(group, unit, counter, Formula::Sum(Vec::new())) {
                    Formula::Sum(places) => places.push(place),
                    _ => panic!("{} is declared in two ways", counter.name),
                }
            }
            for ratio in ratios {
                let outer = dotted(&[group.component, unit, ratio.denominator]);
                let denominators = [name_of(group, unit, ratio.denominator), outer];
                let quotient = Formula::Quotient(name_of(group, unit, ratio.numerator), denominators);
                self.formula(group, unit, ratio.counter, quotient);
            }
        }
    }

    pub(crate) fn declare_scaled(&mut self, group: Group, place: usize, counter: Counter, scale: f64) {
        for unit in group.units() {
            match self.formula(group, unit, counter, Formula::Scaled(Vec::new())) {
                Formula::Scaled(places) => places.push((place, scale)),
                _ => panic!("{} is declared in two ways", counter.name),
            }
        }
    }

    pub(crate) fn declare_gauge(&mut self, group: Group, place: usize, counter: Counter) {
        self.formula(group, group.unit, counter, Formula::Level(place));
    }

    pub(crate) fn declare_derived(&mut self, group: Group, counter: Counter, derived: Derived) {
        let formula = match derived {
            Derived::Quotient(above, below) => Formula::Quotient(above.into(), [below.into(), below.into()]),
            Derived::Product(first, second) => Formula::Product([first, second]),
        };
        self.formula(group, group.unit, counter, formula);
    }

    /// A statistic's formula, which starts as `first` if the statistic is new.
    fn formula(&mut self, group: Group, unit: &str, counter: Counter, first: Formula) -> &mut Formula {
        let new = Statistic { counter, per_unit: !unit.is_empty(), formula: first };
        &mut self.statistics.entry(name_of(group, unit, counter.name)).or_insert(new).formula
    }
}

fn name_of(group: Group, unit: &str, last: &str) -> String {
    dotted(&[group.component, unit, group.part, group.item, last])
}

fn dotted(parts: &[&str]) -> String {
    parts.iter().copied().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(".")
}

#[cfg(test)]
mod tests {
    use super::*;

    crate::counters! {
        struct Core {
            /// Cycles.
            cycles: "cycles",
        }
    }

    crate::counters! {
        struct Queue {
            /// Entries in use,
            /// summed over cycles.
            occupancy: "entry-cycles",
        }
        ratios {
            /// Mean entries in use.
            mean: "entries" = occupancy / cycles,
        }
    }

    fn record(recorder: &mut Recorder, scale: u64) {
        for (unit, cycles, occupancy) in
            [("core0.thread0", 10, 50), ("core0.thread1", 10, 10), ("core1", 20, 20)]
        {
            let group = Group::new("cpu").unit(unit);
            recorder.record(group, &Core { cycles: cycles * scale });
            recorder.record(group.part("rob"), &Queue { occupancy: occupancy * scale });
        }
    }

    #[test]
    fn units_are_summed_before_ratios_are_taken() {
        let layout = Layout::of(|recorder| record(recorder, 0));
        let snapshot = Snapshot::take(|recorder| record(recorder, 1));
        assert_eq!(layout.value("cpu.cycles", &snapshot), Some(Value::Count(40)));
        assert_eq!(layout.value("cpu.rob.mean", &snapshot), Some(Value::Real(2.0)));
        assert_eq!(layout.value("cpu.core0.rob.mean", &snapshot), Some(Value::Real(3.0)));
        assert_eq!(layout.value("cpu.core0.thread1.rob.occupancy", &snapshot), Some(Value::Count(10)));
    }

    #[test]
    fn an_interval_is_the_difference_of_two_snapshots() {
        let layout = Layout::of(|recorder| record(recorder, 0));
        let [first, second] = [2, 5].map(|scale| Snapshot::take(|recorder| record(recorder, scale)));
        assert_eq!(layout.value("cpu.core1.cycles", &second.since(&first)), Some(Value::Count(60)));
        assert_eq!(layout.value("cpu.rob.mean", &first.since(&first)), Some(Value::Real(0.0)));
    }

    #[test]
    fn joined_intervals_keep_the_first_the_last_and_the_highest_level() {
        use crate::Gauge::{First, Last, Peak};
        let record = |recorder: &mut Recorder, level| {
            for (name, gauge) in [("a", First), ("b", Last), ("c", Peak)] {
                recorder.record_gauge(
                    Group::new("heat"),
                    Counter { name, unit: "K", meaning: "" },
                    gauge,
                    level,
                );
            }
        };
        let layout = Layout::of(|recorder| record(recorder, 0.0));
        let mut total = Snapshot::default();
        for level in [2.0, 9.0, 4.0] {
            total.extend(&Snapshot::take(|recorder| record(recorder, level)));
        }
        assert!(layout.values(&total).eq([2.0, 4.0, 9.0].map(Value::Real)));
    }

    #[test]
    fn a_doc_comment_is_the_meaning() {
        let layout = Layout::of(|recorder| record(recorder, 0));
        let definition =
            layout.definitions().find(|definition| definition.name == "cpu.rob.occupancy").unwrap();
        assert_eq!((definition.meaning, definition.per_unit), ("Entries in use, summed over cycles.", false));
    }
}
