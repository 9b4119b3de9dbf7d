//! Named statistics.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// A statistic's value.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "a statistic must be a number")]
pub enum Value {
    /// A count, kept exact.
    Count(u64),
    /// A ratio or a physical quantity.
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

/// Statistics by their dotted names.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Stats(BTreeMap<String, Value>);

impl Stats {
    /// One statistic, if the run has it.
    pub fn get(&self, name: &str) -> Option<f64> {
        self.0.get(name).map(|value| value.as_f64())
    }

    /// Every statistic in order, with counts kept exact.
    pub fn values(&self) -> impl Iterator<Item = (&str, Value)> {
        self.0.iter().map(|(name, &value)| (name.as_str(), value))
    }

    /// The statistics whose names start with `prefix`, in order, each by the rest of its name.
    pub fn under<'a>(&'a self, prefix: &'a str) -> impl Iterator<Item = (&'a str, f64)> {
        let from_prefix = self.0.range(prefix.to_string()..);
        from_prefix.map_while(move |(name, value)| Some((name.strip_prefix(prefix)?, value.as_f64())))
    }
}

impl FromIterator<(String, Value)> for Stats {
    fn from_iter<I: IntoIterator<Item = (String, Value)>>(stats: I) -> Stats {
        Stats(stats.into_iter().collect())
    }
}
