//! How many work-groups of a kernel a compute unit holds at once.

use ergscope_gpu_isa::Launch;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::config::FamilyConfig;
use crate::families::evergreen::CHANNELS;

/// Multi2Sim's granules: a work-group's registers, and its bytes of local memory.
const MULTI2SIM_REGISTERS: u64 = 32;
const MULTI2SIM_LOCAL: u64 = 64;
const MULTI2SIM_EVERGREEN_LOCAL: u64 = 1024;
/// The ends of the curves, and the points on that of local memory.
const MAX_ITEMS: u32 = 1024;
const MAX_REGISTERS: u32 = 256;
const LOCAL_POINTS: u64 = 64;

/// Whose rule decides occupancy.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    /// Each pool has its share of the registers, and all share the local memory.
    #[default]
    Hardware,
    /// A work-group stays in one pool, and each pool is offered all the registers and all the local memory.
    Multi2sim,
}

/// What a work-group needs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Needs {
    /// Its work-items.
    pub work_items: u32,
    /// Vector registers for each work-item.
    pub registers: u32,
    /// Scalar registers for each wavefront.
    pub scalar_registers: u32,
    /// Its bytes of local memory.
    pub local_bytes: u32,
}

/// What runs out first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Places in the wavefront pools.
    Wavefronts,
    /// Places for work-groups, or their barriers.
    WorkGroups,
    /// Vector registers.
    Registers,
    /// Scalar registers.
    ScalarRegisters,
    /// Local memory.
    LocalMemory,
}

/// What a curve of occupancy varies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axis {
    /// Work-items in a group.
    WorkItems,
    /// Vector registers for each work-item.
    Registers,
    /// Bytes of local memory for each group.
    LocalBytes,
}

/// What one compute unit holds of a kernel. A kernel that does not fit has no groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// Resident work-groups.
    pub groups: u32,
    /// Resident wavefronts.
    pub wavefronts: u32,
    /// Why there are no more.
    pub limited_by: Limit,
}

impl Needs {
    /// With the registers that a kernel gets on that GPU. Those of PTX are an estimate, which it cuts or replaces.
    pub fn on(self, config: &Config) -> Needs {
        let Some(nvidia) = &config.nvidia else { return self };
        let fits = |&registers: &u32| Occupancy::of(config, Needs { registers, ..self }).groups > 0;
        let estimate = || (1..=self.registers.min(nvidia.max_registers)).rfind(fits);
        Needs { registers: nvidia.registers.or_else(estimate).unwrap_or(self.registers), ..self }
    }

    pub(crate) fn of(launch: &Launch) -> Needs {
        let resources = launch.kernel().resources();
        Needs {
            work_items: launch.group_items(),
            registers: resources.vector_registers,
            scalar_registers: resources.scalar_registers,
            local_bytes: launch.local_bytes(),
        }
    }
}

impl Limit {
    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Limit::Wavefronts => "wavefronts",
            Limit::WorkGroups => "work-groups",
            Limit::Registers => "registers",
            Limit::ScalarRegisters => "scalar-registers",
            Limit::LocalMemory => "local-memory",
        }
    }
}

impl Axis {
    /// The three curves.
    pub const ALL: [Axis; 3] = [Axis::WorkItems, Axis::Registers, Axis::LocalBytes];

    /// Its name in results.
    pub fn name(self) -> &'static str {
        match self {
            Axis::WorkItems => "work_items",
            Axis::Registers => "registers",
            Axis::LocalBytes => "local_bytes",
        }
    }
}

impl Occupancy {
    /// By the GPU's own `occupancy` rule.
    pub fn of(config: &Config, needs: Needs) -> Occupancy {
        let wavefronts = needs.work_items.max(1).div_ceil(config.isa().wavefront_size());
        let limits = match (config.occupancy, config.family()) {
            // Multi2Sim has no rule of its own for NVIDIA's chips.
            (Rule::Hardware, _) | (_, FamilyConfig::Nvidia(_)) => hardware(config, needs, wavefronts.into()),
            (Rule::Multi2sim, FamilyConfig::Evergreen(_)) => {
                multi2sim_evergreen(config, needs, wavefronts.into())
            }
            (Rule::Multi2sim, FamilyConfig::SouthernIslands(_)) => {
                multi2sim(config, needs, wavefronts.into())
            }
        };
        let (limited_by, groups) =
            limits.into_iter().min_by_key(|&(_, groups)| groups).expect("there are five");
        Occupancy { groups: groups as u32, wavefronts: groups as u32 * wavefronts, limited_by }
    }

    /// Occupancy at each value of one need, with the others as they are.
    pub fn curve(config: &Config, needs: Needs, axis: Axis) -> Vec<(u32, Occupancy)> {
        let (wavefront, local) = (config.isa().wavefront_size(), config.local.size.0);
        let values: Vec<u32> = match axis {
            Axis::WorkItems => (wavefront..=MAX_ITEMS).step_by(wavefront as usize).collect(),
            Axis::Registers => (1..=MAX_REGISTERS).collect(),
            Axis::LocalBytes => {
                (0..=LOCAL_POINTS).map(|point| (local * point / LOCAL_POINTS) as u32).collect()
            }
        };
        let with = |value| match axis {
            Axis::WorkItems => Needs { work_items: value, ..needs },
            Axis::Registers => Needs { registers: value, ..needs },
            Axis::LocalBytes => Needs { local_bytes: value, ..needs },
        };
        values.into_iter().map(|value| (value, Occupancy::of(config, with(value)))).collect()
    }
}

/// How many shares of `wanted`, rounded up to `granule`, fit into `supply`.
fn shares(supply: u64, wanted: u64, granule: u64) -> u64 {
    supply.checked_div(wanted.next_multiple_of(granule)).unwrap_or(u32::MAX.into())
}

/// The groups, of so many wavefronts, that each resource allows.
fn hardware(config: &Config, needs: Needs, wavefronts: u64) -> [(Limit, u64); 5] {
    let (unit, pools) = (&config.unit, u64::from(config.unit.schedulers));
    let by_registers = |supply: u32, wanted: u32, granule: u32| {
        shares(u64::from(supply) / pools, wanted.into(), granule.into()) * pools / wavefronts
    };
    let words = if config.evergreen.is_some() { CHANNELS } else { 1 };
    let per_lane = unit.vector_registers / words / config.isa().wavefront_size();
    let scalars = if unit.scalar_registers == 0 { 0 } else { needs.scalar_registers };
    [
        (Limit::Wavefronts, u64::from(unit.wavefronts) / wavefronts),
        (Limit::WorkGroups, if wavefronts > 1 { unit.groups.min(unit.barriers) } else { unit.groups }.into()),
        (Limit::Registers, by_registers(per_lane, needs.registers, unit.vector_granule)),
        (Limit::ScalarRegisters, by_registers(unit.scalar_registers, scalars, unit.scalar_granule)),
        (Limit::LocalMemory, shares(config.local.size.0, needs.local_bytes.into(), config.local.granule.0)),
    ]
}

fn multi2sim(config: &Config, needs: Needs, wavefronts: u64) -> [(Limit, u64); 5] {
    let (unit, pools) = (&config.unit, u64::from(config.unit.schedulers));
    let registers = u64::from(needs.registers) * u64::from(needs.work_items);
    let in_a_pool = [
        (Limit::Wavefronts, u64::from(unit.wavefronts) / pools / wavefronts),
        (Limit::WorkGroups, u64::from(unit.groups) / pools),
        (Limit::Registers, shares(unit.vector_registers.into(), registers, MULTI2SIM_REGISTERS)),
        (Limit::ScalarRegisters, u32::MAX.into()),
        (Limit::LocalMemory, shares(config.local.size.0, needs.local_bytes.into(), MULTI2SIM_LOCAL)),
    ];
    in_a_pool.map(|(limit, groups)| (limit, groups * pools))
}

/// It has one pool, and gives registers only to the work-items that there are.
fn multi2sim_evergreen(config: &Config, needs: Needs, wavefronts: u64) -> [(Limit, u64); 5] {
    let (unit, registers) = (&config.unit, u64::from(needs.registers) * u64::from(needs.work_items));
    [
        (Limit::Wavefronts, u64::from(unit.wavefronts) / wavefronts),
        (Limit::WorkGroups, unit.groups.into()),
        (Limit::Registers, shares((unit.vector_registers / CHANNELS).into(), registers, MULTI2SIM_REGISTERS)),
        (Limit::ScalarRegisters, u32::MAX.into()),
        (
            Limit::LocalMemory,
            shares(config.local.size.0, needs.local_bytes.into(), MULTI2SIM_EVERGREEN_LOCAL),
        ),
    ]
}
