//! Tagged next-line prefetching.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_DEGREE, Prefetcher, Trigger};

/// A next-line prefetcher.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NextLineConfig {
    /// Blocks to fetch after each miss.
    pub degree: u32,
}

impl Default for NextLineConfig {
    fn default() -> NextLineConfig {
        NextLineConfig { degree: 1 }
    }
}

impl NextLineConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("degree", self.degree, 1..=MAX_DEGREE)
    }

    pub(super) fn build(&self) -> Box<dyn Prefetcher> {
        Box::new(NextLine { degree: self.degree.into() })
    }
}

#[derive(Debug)]
struct NextLine {
    degree: i64,
}

impl Prefetcher for NextLine {
    fn observe(&mut self, trigger: Trigger, wanted: &mut Vec<i64>) {
        wanted.extend((1..=self.degree).map(|ahead| trigger.block + ahead));
    }
}
