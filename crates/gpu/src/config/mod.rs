//! What users set: the `[gpu]` table of a machine file.

mod memory;
mod unit;

use ergscope_engine::{Clock, ConfigError, Time};
use ergscope_gpu_isa::Isa;
pub use memory::{MemoryConfig, Stores, UnitEntry};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub(crate) use unit::MAX_WAVEFRONTS;
pub use unit::{LocalConfig, Scheduling, UnitConfig};

use crate::families::evergreen;
use crate::{Direction, EvergreenConfig, NvidiaConfig, Rule, SouthernIslandsConfig};

const MAX_UNITS: u32 = 256;
const MAX_NAME_BYTES: usize = 100;
pub(crate) const MAX_LATENCY: u32 = 10_000;

/// A GPU. Its family is the one whose table is given.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// What programs and the summary call it.
    pub name: String,
    /// Compute units.
    pub units: u32,
    /// The clock of the compute units and of their caches.
    pub frequency_mhz: f64,
    /// Cycles from a kernel's turn to its first work-group.
    pub launch_cycles: u32,
    /// Cycles between one work-group's dispatch and the next, over the whole GPU.
    pub dispatch_cycles: u32,
    /// How many work-groups a compute unit holds: by the rule of the hardware, or of multi2sim.
    #[serde(default)]
    pub occupancy: Rule,
    /// Each compute unit's schedulers and registers.
    pub unit: UnitConfig,
    /// Each compute unit's local memory.
    pub local: LocalConfig,
    /// The engines of AMD's Evergreen.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub evergreen: Option<EvergreenConfig>,
    /// The pipelines of AMD's Southern Islands.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub southern_islands: Option<SouthernIslandsConfig>,
    /// The pipelines of NVIDIA's streaming multiprocessors.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nvidia: Option<NvidiaConfig>,
    /// Copies. A discrete GPU's take just this time. An integrated GPU's go through the caches, at most this fast.
    pub copies: CopyConfig,
    /// Caches, networks and memory.
    pub mem: MemoryConfig,
}

/// The copy engines.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct CopyConfig {
    /// Nanoseconds that every copy takes besides its bytes.
    pub latency_ns: f64,
    /// Gigabytes a second between the host and the device, each way.
    pub host_gb_s: f64,
    /// Gigabytes a second from one buffer to another.
    pub device_gb_s: f64,
}

/// The table of a GPU's family.
#[derive(Clone, Copy, Debug)]
pub(crate) enum FamilyConfig<'a> {
    Evergreen(&'a EvergreenConfig),
    SouthernIslands(&'a SouthernIslandsConfig),
    Nvidia(&'a NvidiaConfig),
}

impl Config {
    /// Its instruction set.
    pub fn isa(&self) -> Isa {
        match self.family() {
            FamilyConfig::Evergreen(_) => Isa::Evergreen,
            FamilyConfig::SouthernIslands(_) => Isa::SouthernIslands,
            FamilyConfig::Nvidia(_) => Isa::Ptx,
        }
    }

    /// Whether it uses the CPU's memory system, having no memory of its own.
    pub fn is_integrated(&self) -> bool {
        self.mem.main.is_none()
    }

    pub(crate) fn clock(&self) -> Clock {
        Clock::from_mhz(self.frequency_mhz)
    }

    pub(crate) fn family(&self) -> FamilyConfig<'_> {
        self.families().next().expect("a valid GPU has a family")
    }

    fn families(&self) -> impl Iterator<Item = FamilyConfig<'_>> {
        [
            self.evergreen.as_ref().map(FamilyConfig::Evergreen),
            self.southern_islands.as_ref().map(FamilyConfig::SouthernIslands),
            self.nvidia.as_ref().map(FamilyConfig::Nvidia),
        ]
        .into_iter()
        .flatten()
    }

    /// Refuses settings that are wrong in themselves. [`Config::check`] looks at the hierarchy too.
    pub fn validate(&self) -> Result<(), ConfigError> {
        if !(1..=MAX_NAME_BYTES).contains(&self.name.len()) || self.name.contains(char::is_control) {
            return Err(ConfigError::new("name", format!("must be one line of 1 to {MAX_NAME_BYTES} bytes")));
        }
        ConfigError::check_range("units", self.units, 1..=MAX_UNITS)?;
        ConfigError::check_range("frequency_mhz", self.frequency_mhz, 1.0..=100_000.0)?;
        ConfigError::check_range("launch_cycles", self.launch_cycles, 0..=10_000_000)?;
        ConfigError::check_range("dispatch_cycles", self.dispatch_cycles, 1..=MAX_LATENCY)?;
        if self.families().count() != 1 {
            return Err(ConfigError::new("southern_islands", "a GPU has the table of exactly one family"));
        }
        match self.family() {
            FamilyConfig::Evergreen(own) => {
                own.validate().map_err(|error| error.within("evergreen"))?;
                let pools =
                    ConfigError::check_range("schedulers", self.unit.schedulers, 1..=evergreen::MAX_POOLS);
                pools.map_err(|error| error.within("unit"))?
            }
            FamilyConfig::SouthernIslands(own) => own.validate().map_err(|e| e.within("southern_islands"))?,
            FamilyConfig::Nvidia(own) => own.validate().map_err(|e| e.within("nvidia"))?,
        }
        self.unit.validate().map_err(|error| error.within("unit"))?;
        self.local.validate().map_err(|error| error.within("local"))?;
        self.copies.validate().map_err(|error| error.within("copies"))?;
        self.mem.validate().map_err(|error| error.within("mem"))
    }
}

impl CopyConfig {
    pub(crate) fn time_of(&self, bytes: u64, direction: Direction) -> Time {
        let bytes_per_ns = if direction == Direction::OnDevice { self.device_gb_s } else { self.host_gb_s };
        Time::from_nanos_f64(bytes as f64 / bytes_per_ns)
    }

    fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("latency_ns", self.latency_ns, 0.0..=1e7)?;
        ConfigError::check_range("host_gb_s", self.host_gb_s, 0.1..=1e6)?;
        ConfigError::check_range("device_gb_s", self.device_gb_s, 0.1..=1e6)
    }
}
