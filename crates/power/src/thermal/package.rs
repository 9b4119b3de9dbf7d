//! The stack that carries heat from a die to the air.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One layer of a package.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    /// Its thickness, in metres.
    pub thickness_m: f64,
    /// Its thermal conductivity, in W/(m K).
    pub conductivity: f64,
    /// Its heat capacity, in J/(m^3 K).
    pub heat_capacity: f64,
}

/// A die's package and cooler.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Package {
    /// The side of the square heat spreader, in metres.
    pub spreader_side_m: f64,
    /// The side of the square heat sink, in metres.
    pub sink_side_m: f64,
    /// The resistance from the sink to the air. A better cooler has less.
    pub convection_k_per_w: f64,
    /// The heat capacity of the fins and the air between them.
    pub convection_j_per_k: f64,
    /// The silicon.
    pub die: Layer,
    /// The paste or solder between the die and the spreader.
    pub interface: Layer,
    /// The heat spreader.
    pub spreader: Layer,
    /// The base of the heat sink.
    pub sink: Layer,
}

impl Package {
    /// HotSpot's defaults.
    pub(crate) const HOTSPOT: Package = Package {
        spreader_side_m: 0.03,
        sink_side_m: 0.06,
        convection_k_per_w: 0.1,
        convection_j_per_k: 140.4,
        die: Layer { thickness_m: 1.5e-4, conductivity: 130.0, heat_capacity: 1.6303e6 },
        interface: Layer { thickness_m: 2e-5, conductivity: 4.0, heat_capacity: 4e6 },
        spreader: Layer { thickness_m: 1e-3, conductivity: 400.0, heat_capacity: 3.55e6 },
        sink: Layer { thickness_m: 6.9e-3, conductivity: 400.0, heat_capacity: 3.55e6 },
    };

    pub(crate) fn layers(&self) -> [Layer; 4] {
        [self.die, self.interface, self.spreader, self.sink]
    }

    /// The same package, scaled up if a die of this side is too large for it. Every conductance of the cooler
    /// grows with the area, as if there were several.
    pub(crate) fn grown_for(mut self, die_side_m: f64) -> Package {
        const LARGEST_DIE: f64 = 0.45;
        let growth = (die_side_m / (LARGEST_DIE * self.spreader_side_m)).max(1.0);
        self.sink.thickness_m *= growth;
        self.sink.conductivity *= growth;
        self.spreader_side_m *= growth;
        self.sink_side_m *= growth;
        self.convection_k_per_w /= growth * growth;
        self.convection_j_per_k *= growth * growth;
        self
    }

    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("spreader_side_m", self.spreader_side_m, 1e-3..=1.0)?;
        ConfigError::check_range("sink_side_m", self.sink_side_m, 1e-3..=2.0)?;
        if self.sink_side_m <= self.spreader_side_m {
            return Err(ConfigError::new("sink_side_m", "the sink must be wider than the spreader"));
        }
        ConfigError::check_range("convection_k_per_w", self.convection_k_per_w, 0.0..=1000.0)?;
        ConfigError::check_range("convection_j_per_k", self.convection_j_per_k, 0.0..=1e5)?;
        for (name, layer) in ["die", "interface", "spreader", "sink"].into_iter().zip(self.layers()) {
            ConfigError::check_range("thickness_m", layer.thickness_m, 1e-6..=0.1)
                .and(ConfigError::check_range("conductivity", layer.conductivity, 0.01..=1e4))
                .and(ConfigError::check_range("heat_capacity", layer.heat_capacity, 1e3..=1e8))
                .map_err(|error| error.within(name))?;
        }
        Ok(())
    }
}
