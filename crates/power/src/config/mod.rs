//! The `[power]` and `[thermal]` tables.

mod chip;
mod dvfs;
mod technology;
mod thermal;

pub use chip::ChipConfig;
pub(crate) use chip::PartConfig;
pub(crate) use dvfs::{DvfsConfig, Policy};
use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use technology::{Node, SramConfig, Technology};
pub(crate) use thermal::Start;
pub use thermal::ThermalConfig;

/// Energy and area. docs/power.md says which figures are validated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The processor, with its network and DRAM.
    pub cpu: ChipConfig,
    pub(crate) dvfs: DvfsConfig,
    pub(crate) sram: SramConfig,
    pub(crate) technology: Technology,
}

impl Config {
    /// Checks every setting.
    pub fn validate(&self) -> Result<(), ConfigError> {
        self.cpu.validate().map_err(|error| error.within("cpu"))?;
        self.dvfs.validate().map_err(|error| error.within("dvfs"))?;
        self.sram.validate().map_err(|error| error.within("sram"))?;
        self.technology.validate().map_err(|error| error.within("technology"))
    }
}

/// Requires a list of 2 to 64 rows, in rising order of `values`.
fn check_rising(key: &str, what: &str, values: impl Iterator<Item = f64>) -> Result<(), ConfigError> {
    let values: Vec<f64> = values.collect();
    if (2..=64).contains(&values.len()) && values.is_sorted_by(|a, b| a < b) {
        return Ok(());
    }
    Err(ConfigError::new(key, format!("must have 2 to 64 rows, in rising order of {what}")))
}
