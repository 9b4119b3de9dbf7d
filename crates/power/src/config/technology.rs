//! How energy, leakage and area follow the process node and the temperature.

use ergscope_engine::Bytes;
use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::check_rising;

/// Scaling between nodes and temperatures. Values between and beyond the rows lie on logarithmic lines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Technology {
    /// Each node's nominal supply, and its energy, leakage and area at that supply, relative to any one node.
    nodes: Vec<Node>,
    /// Leakage at each temperature, relative to that at 360 K.
    leakage: Vec<LeakagePoint>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Node {
    nm: f64,
    pub(crate) voltage: f64,
    pub(crate) energy: f64,
    pub(crate) leakage: f64,
    pub(crate) area: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct LeakagePoint {
    kelvin: f64,
    factor: f64,
}

/// The caches. The figures are for 64-byte blocks at the 32 nm node's supply and 360 K.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SramConfig {
    /// Caches up to this size read all their ways at once. Larger ones read the tags first, and then one way.
    pub(crate) parallel_up_to: Bytes,
    /// The events that read a cache. @ stands for the cache.
    pub(crate) reads: String,
    /// The events that write it.
    pub(crate) writes: String,
    /// A read's picojoules are the root of the summed squares of `size` x sqrt(KiB) and `way` x ways read.
    pub(crate) read_pj: SramTerms,
    /// A write's picojoules, likewise.
    pub(crate) write_pj: SramTerms,
    /// Leakage is `size` x KiB + `way` x ways read.
    pub(crate) leakage_mw: SramTerms,
    /// Area, likewise.
    pub(crate) mm2: SramTerms,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct SramTerms {
    pub(crate) size: f64,
    pub(crate) way: f64,
}

impl Technology {
    pub(crate) fn node(&self, nm: f64) -> Node {
        let of = |field: fn(&Node) -> f64| {
            interpolate(&self.nodes, |node| (libm::log(node.nm), field(node)), libm::log(nm))
        };
        Node {
            nm,
            voltage: of(|node| node.voltage),
            energy: of(|node| node.energy),
            leakage: of(|node| node.leakage),
            area: of(|node| node.area),
        }
    }

    pub(crate) fn leakage_factor(&self, kelvin: f64) -> f64 {
        interpolate(&self.leakage, |point| (point.kelvin, point.factor), kelvin)
    }

    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        check_rising("nodes", "nm", self.nodes.iter().map(|node| node.nm))?;
        check_rising("leakage", "kelvin", self.leakage.iter().map(|point| point.kelvin))?;
        let nodes = self
            .nodes
            .iter()
            .map(|node| ("nodes", vec![node.nm, node.voltage, node.energy, node.leakage, node.area]));
        let points = self.leakage.iter().map(|point| ("leakage", vec![point.kelvin, point.factor]));
        nodes.chain(points).try_for_each(|(key, values)| {
            values.into_iter().try_for_each(|value| ConfigError::check_range(key, value, 1e-6..=1e6))
        })
    }
}

/// The value at `x` on the exponential through the two nearest rows, kept within the limits of the rows' values.
fn interpolate<T>(rows: &[T], point: impl Fn(&T) -> (f64, f64), x: f64) -> f64 {
    let right = rows.partition_point(|row| point(row).0 < x).clamp(1, rows.len() - 1);
    let ((x0, y0), (x1, y1)) = (point(&rows[right - 1]), point(&rows[right]));
    (y0 * libm::pow(y1 / y0, (x - x0) / (x1 - x0))).clamp(1e-6, 1e6)
}

impl SramConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        for (key, text) in [("reads", &self.reads), ("writes", &self.writes)] {
            crate::energy::Expression::parse(text, "").map_err(|cause| ConfigError::new(key, cause))?;
        }
        let all = [
            ("read_pj", &self.read_pj),
            ("write_pj", &self.write_pj),
            ("leakage_mw", &self.leakage_mw),
            ("mm2", &self.mm2),
        ];
        all.into_iter().try_for_each(|(key, terms)| {
            [terms.size, terms.way]
                .into_iter()
                .try_for_each(|value| ConfigError::check_range(key, value, 0.0..=1e4))
        })
    }
}
