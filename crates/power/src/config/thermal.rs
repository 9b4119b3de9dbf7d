//! The `[thermal]` table.

use std::collections::BTreeMap;

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Package;

/// Temperature, and throttling. A package grows if a generated die needs that, and its cooler with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ThermalConfig {
    /// The temperature of the air at the coolers.
    pub(crate) ambient_k: f64,
    /// The cores freeze when a block of their die reaches this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) throttle_k: Option<f64>,
    /// They go on when it has cooled by this much, or half of the way to its idle temperature.
    pub(crate) hysteresis_k: f64,
    /// A run in which any block passes this ends.
    pub(crate) runaway_k: f64,
    /// Where temperatures start: the steady state of "idle" power, "ambient", the "saved" state of `start_file`,
    /// or the steady state of the "workload", whose power is taken from the warm-up or the first `probe_us`.
    pub(crate) start: Start,
    /// How long "workload" measures before it moves to the steady state.
    pub(crate) probe_us: f64,
    /// The time between updates of temperature, leakage and clock. It is shorter near `throttle_k`, and longer in
    /// proportion for over 32 cores.
    pub(crate) step_us: f64,
    /// A HotSpot floorplan, in place of the generated one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub floorplan: Option<String>,
    /// HotSpot's `.steady` file of temperatures, such as a run's cpu-final.steady.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub start_file: Option<String>,
    /// The same two files for a discrete GPU.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_floorplan: Option<String>,
    /// Without it, a GPU starts at idle.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_start_file: Option<String>,
    /// What a floorplan file calls our blocks, such as `l1d = "Dcache"`.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) aliases: BTreeMap<String, String>,
    /// The processor's package and cooler.
    pub(crate) package: Package,
    /// Those of a discrete GPU.
    pub(crate) gpu_package: Package,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Start {
    Idle,
    Ambient,
    Saved,
    Workload,
}

impl ThermalConfig {
    /// Checks every setting.
    pub fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("ambient_k", self.ambient_k, 200.0..=450.0)?;
        self.throttle_k
            .map_or(Ok(()), |limit| ConfigError::check_range("throttle_k", limit, 200.0..=1000.0))?;
        ConfigError::check_range("hysteresis_k", self.hysteresis_k, 0.0..=100.0)?;
        ConfigError::check_range("runaway_k", self.runaway_k, self.ambient_k + 1.0..=1000.0)?;
        ConfigError::check_range("probe_us", self.probe_us, 1.0..=1e9)?;
        ConfigError::check_range("step_us", self.step_us, 1.0..=1e5)?;
        let has_file = self.start_file.is_some() || self.gpu_start_file.is_some();
        if self.start == Start::Saved && !has_file {
            return Err(ConfigError::new("start", "\"saved\" needs thermal.start_file"));
        } else if self.start != Start::Saved && has_file {
            return Err(ConfigError::new("start", "must be \"saved\" for a start file to be used"));
        }
        self.package.validate().map_err(|error| error.within("package"))?;
        self.gpu_package.validate().map_err(|error| error.within("gpu_package"))
    }
}
