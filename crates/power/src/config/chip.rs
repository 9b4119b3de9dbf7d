//! A chip's parts: the counters that each one's activity is read from, and what it costs.

use std::collections::BTreeMap;

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::energy::Expression;

const MAX_PARTS: usize = 128;

/// A chip's process and parts.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ChipConfig {
    /// Its process node, in nanometres.
    pub(crate) node_nm: f64,
    /// Its supply at the nominal clock, in volts.
    pub(crate) voltage: f64,
    /// A file from `ergscope power fit`. Its watts replace those of the parts and the caches.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    /// The node for which the parts' figures are given.
    pub(crate) reference_nm: f64,
    /// The supply for which the parts' figures are given.
    pub(crate) reference_voltage: f64,
    /// The parts' leakage at that node and supply, and 360 K.
    pub(crate) leakage_mw_per_mm2: f64,
    /// The parts of each core or compute unit.
    pub(crate) parts: BTreeMap<String, PartConfig>,
    /// The parts that exist once.
    pub(crate) shared: BTreeMap<String, PartConfig>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct PartConfig {
    /// The floorplan's block that it heats; "all" for its whole core or die. Without one it is off the die, and
    /// follows neither node nor voltage.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) block: Option<String>,
    /// Its events, as a sum of statistics: "a + 2 * b.{x,y} - c". @ stands for the core or unit.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) counters: Option<String>,
    /// A quotient of sums, "a / b", by which each step's events are multiplied.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) times: Option<String>,
    /// Dynamic picojoules for each event.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) pj: Option<f64>,
    /// Static watts: constant or, with counters, for each event a cycle, which follows the node as leakage does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) watts: Option<f64>,
    /// Its area, from which its leakage follows.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) mm2: Option<f64>,
    /// The setting that sizes it. Its area is proportional to that, and at 0 it is absent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) size: Option<String>,
    /// The size for which the figures are given. Without it they hold for every size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) at: Option<f64>,
    /// The power of the size with which `pj` grows; by default 0.5, as an array's wires do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) growth: Option<f64>,
    /// Whether its events go on while the machine sleeps. Their energy is then static.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) background: Option<bool>,
}

impl ChipConfig {
    /// Checks every setting.
    pub fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("node_nm", self.node_nm, 1.0..=250.0)?;
        ConfigError::check_range("reference_nm", self.reference_nm, 1.0..=250.0)?;
        ConfigError::check_range("voltage", self.voltage, 0.2..=3.0)?;
        ConfigError::check_range("reference_voltage", self.reference_voltage, 0.2..=3.0)?;
        ConfigError::check_range("leakage_mw_per_mm2", self.leakage_mw_per_mm2, 0.0..=1e4)?;
        for (table, parts) in [("parts", &self.parts), ("shared", &self.shared)] {
            if parts.len() > MAX_PARTS {
                return Err(ConfigError::new(table, format!("may have {MAX_PARTS} rows")));
            }
            for (name, part) in parts {
                check_name(name, name).map_err(|error| error.within(table))?;
                part.validate().map_err(|error| error.within(name).within(table))?;
            }
        }
        Ok(())
    }
}

impl PartConfig {
    fn validate(&self) -> Result<(), ConfigError> {
        self.block.iter().try_for_each(|block| check_name("block", block))?;
        for (key, value, limits) in [
            ("pj", self.pj, 0.0..=1e9),
            ("watts", self.watts, 0.0..=1e4),
            ("mm2", self.mm2, 0.0..=1e4),
            ("at", self.at, 1e-3..=1e12),
            ("growth", self.growth, 0.0..=3.0),
        ] {
            value.map_or(Ok(()), |value| ConfigError::check_range(key, value, limits))?;
        }
        for (key, is_set, needed, has_it) in [
            ("pj", self.pj.is_some(), "counters", self.counters.is_some()),
            ("times", self.times.is_some(), "counters", self.counters.is_some()),
            ("background", self.background.is_some(), "counters", self.counters.is_some()),
            ("mm2", self.mm2.is_some(), "block", self.block.is_some()),
            ("at", self.at.is_some(), "size", self.size.is_some()),
            ("growth", self.growth.is_some(), "at", self.at.is_some()),
        ] {
            if is_set && !has_it {
                return Err(ConfigError::new(key, format!("has no effect without `{needed}`")));
            }
        }
        self.expressions("").map(drop)
    }

    /// Its events for one unit, and the two sides of `times`.
    pub(crate) fn expressions(
        &self,
        unit: &str,
    ) -> Result<(Expression, Option<[Expression; 2]>), ConfigError> {
        let parse = |key, text| Expression::parse(text, unit).map_err(|cause| ConfigError::new(key, cause));
        let events =
            self.counters.as_deref().map_or(Ok(Expression::default()), |text| parse("counters", text))?;
        let Some(times) = &self.times else { return Ok((events, None)) };
        let (above, below) = times.split_once('/').ok_or(ConfigError::new("times", "expected \"a / b\""))?;
        Ok((events, Some([parse("times", above)?, parse("times", below)?])))
    }
}

fn check_name(key: &str, name: &str) -> Result<(), ConfigError> {
    let is_plain =
        (1..=32).contains(&name.len()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if is_plain { Ok(()) } else { Err(ConfigError::new(key, "a name is 1 to 32 letters, digits and _")) }
}
