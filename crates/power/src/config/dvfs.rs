//! The `[power.dvfs]` table.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check_rising;

/// Voltage and frequency scaling. All cores, and the caches that one core has to itself, change together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct DvfsConfig {
    /// "fixed" stays at the first level. "thermal" steps down above `target_k`, and back up to it below.
    /// "turbo" does the same, but climbs to the top level. "power-cap" only keeps to `cap_w`.
    pub(crate) governor: Policy,
    /// The level to start at, by its frequency.
    pub(crate) frequency: f64,
    /// The temperature of the hottest block at which "thermal" and "turbo" step down.
    pub(crate) target_k: f64,
    /// The most that the processor's die may draw on average, under any governor but "fixed". The cores freeze
    /// if the lowest level draws more.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) cap_w: Option<f64>,
    /// The levels, as multiples of each core's `frequency_mhz` and of `power.cpu.voltage`.
    pub(crate) levels: Vec<Level>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Policy {
    Fixed,
    Thermal,
    Turbo,
    PowerCap,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Level {
    pub(crate) frequency: f64,
    pub(crate) voltage: f64,
}

impl DvfsConfig {
    pub(crate) fn first_level(&self) -> Option<usize> {
        self.levels.iter().position(|level| level.frequency == self.frequency)
    }

    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        check_rising("levels", "frequency", self.levels.iter().map(|level| level.frequency))?;
        for (index, level) in self.levels.iter().enumerate() {
            ConfigError::check_range(&format!("levels.{index}.frequency"), level.frequency, 0.05..=4.0)?;
            ConfigError::check_range(&format!("levels.{index}.voltage"), level.voltage, 0.2..=2.0)?;
        }
        if self.first_level().is_none() {
            let all: Vec<String> = self.levels.iter().map(|level| level.frequency.to_string()).collect();
            return Err(ConfigError::new(
                "frequency",
                format!("must be that of a level: {}", all.join(", ")),
            ));
        }
        ConfigError::check_range("target_k", self.target_k, 200.0..=1000.0)?;
        match (self.governor, self.cap_w) {
            (Policy::PowerCap, None) => {
                Err(ConfigError::new("governor", "\"power-cap\" needs power.dvfs.cap_w"))
            }
            (Policy::Fixed, Some(_)) => {
                Err(ConfigError::new("cap_w", "needs power.dvfs.governor = \"power-cap\""))
            }
            (_, Some(cap)) => ConfigError::check_range("cap_w", cap, 1e-3..=1e6),
            (_, None) => Ok(()),
        }
    }
}
