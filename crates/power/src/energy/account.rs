//! What one part has used.

use std::ops::Add;

use ergscope_engine::{Layout, Reader, Snapshot};

use super::{Expression, Part};

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) events: f64,
    pub(crate) dynamic_j: f64,
    pub(crate) static_j: f64,
}

impl Tally {
    pub(crate) fn joules(self) -> f64 {
        self.dynamic_j + self.static_j
    }
}

impl Add for Tally {
    type Output = Tally;

    fn add(self, other: Tally) -> Tally {
        Tally {
            events: self.events + other.events,
            dynamic_j: self.dynamic_j + other.dynamic_j,
            static_j: self.static_j + other.static_j,
        }
    }
}

pub(crate) struct Account {
    pub(crate) part: Part,
    /// The blocks that it heats, each with its share.
    pub(crate) heats: Vec<(usize, f64)>,
    /// Whether the governor sets its voltage.
    pub(crate) governed: bool,
    /// Its events and the two sides of its quotient, and what those were when the step began.
    sums: [Vec<(Reader, f64)>; 3],
    began: [f64; 3],
    /// Its constant power and leakage, which hold for a step.
    pub(crate) static_w: f64,
    /// Up to the start of the step.
    pub(crate) used: Tally,
    /// Up to the latest reading. It never falls, as the statistics require.
    pub(crate) shown: Tally,
}

impl Account {
    pub(crate) fn new(part: Part, heats: Vec<(usize, f64)>, governed: bool) -> Account {
        let (used, shown) = Default::default();
        Account {
            part,
            heats,
            governed,
            sums: Default::default(),
            began: [0.0; 3],
            static_w: 0.0,
            used,
            shown,
        }
    }

    /// Finds its counters, and returns the name of one that does not exist.
    pub(crate) fn bind(&mut self, layout: &Layout, snapshot: &Snapshot) -> Option<String> {
        let is_new = self.sums[0].is_empty();
        let mut missing = None;
        let expressions = std::iter::once(&self.part.events).chain(self.part.times.iter().flatten());
        for (sum, Expression(terms)) in self.sums.iter_mut().zip(expressions) {
            sum.clear();
            for (name, weight) in terms {
                match layout.reader(name) {
                    Some(reader) => sum.push((reader, *weight)),
                    None => missing = missing.or(Some(name.clone())),
                }
            }
        }
        if is_new {
            self.begin_step(snapshot);
        }
        missing
    }

    fn read(&self, snapshot: &Snapshot) -> [f64; 3] {
        self.sums
            .each_ref()
            .map(|sum| sum.iter().map(|(reader, weight)| reader.read(snapshot) * weight).sum())
    }

    /// Its voltage as a multiple of the nominal, when that of the cores is `cores`.
    pub(crate) fn voltage(&self, cores: f64) -> f64 {
        if self.governed { cores } else { 1.0 }
    }

    /// What its events have cost since the step began.
    pub(crate) fn counted(&self, snapshot: &Snapshot, voltage: f64) -> Tally {
        let now = self.read(snapshot);
        let [mut events, above, below] = [0, 1, 2].map(|sum| (now[sum] - self.began[sum]).max(0.0));
        if self.part.times.is_some() {
            events *= if below > 0.0 { above / below } else { 0.0 };
        }
        let voltage = self.voltage(voltage);
        let dynamic_j = events * self.part.dynamic_j * voltage * voltage;
        Tally { events, dynamic_j, static_j: events * self.part.static_j * voltage }
    }

    /// What so many seconds cost it with no events.
    pub(crate) fn standing(&self, seconds: f64) -> Tally {
        Tally { static_j: self.static_w * seconds, ..Tally::default() }
    }

    pub(crate) fn begin_step(&mut self, snapshot: &Snapshot) {
        self.began = self.read(snapshot);
    }

    /// Shows what it has used, and `pending` on top of that.
    pub(crate) fn show(&mut self, pending: Tally) {
        let (new, old) = (self.used + pending, self.shown);
        self.shown = Tally {
            events: new.events.max(old.events),
            dynamic_j: new.dynamic_j.max(old.dynamic_j),
            static_j: new.static_j.max(old.static_j),
        };
    }
}
