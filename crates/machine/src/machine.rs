//! A whole machine, read from its tree and checked.

use std::ops::Range;

use ergscope_cpu as cpu;
use ergscope_engine::{Clock, ConfigError};
use ergscope_gpu as gpu;
use ergscope_memory as memory;
use ergscope_power as power;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::document::Node;
use crate::kinds::{self, ID, KINDS};
use crate::layers::{self, EXTENDS};
use crate::{Error, OsConfig, ProcessorId, energy, gpus, print};

const MAX_CORES: usize = 256;

/// A machine that has passed every check. Two are equal when their settings are.
#[derive(Clone, Debug)]
pub struct Machine {
    /// What the summary calls it.
    pub name: String,
    /// The first kind of core.
    pub cpu: cpu::Config,
    /// What CPUID tells the guest.
    pub id: ProcessorId,
    /// Caches, TLBs, the network and main memory.
    pub mem: memory::Config,
    /// The GPU, if it has one.
    pub gpu: Option<gpu::Config>,
    /// The operating system.
    pub os: OsConfig,
    /// Energy, area and the governor.
    pub power: power::Config,
    /// Temperature and throttling.
    pub thermal: power::ThermalConfig,
    /// The GPU's `[gpu.power]`.
    pub(crate) gpu_power: Option<power::ChipConfig>,
    pub(crate) kinds: Vec<(String, cpu::Config)>,
    /// Where each setting came from.
    pub(crate) tree: Node,
    warnings: Vec<String>,
}

/// The top level of a machine file.
#[derive(Deserialize)]
struct Sections {
    name: String,
    /// It is read apart, because it holds the other kinds.
    #[serde(rename = "cpu")]
    _cpu: IgnoredAny,
    mem: memory::Config,
    /// Likewise, because it holds its power.
    #[serde(rename = "gpu")]
    _gpu: Option<IgnoredAny>,
    os: OsConfig,
    power: power::Config,
    thermal: power::ThermalConfig,
}

impl Machine {
    /// Reads a preset or a file, applies settings of the form `PATH=VALUE`, and checks the result.
    pub fn load(name_or_file: &str, settings: &[String]) -> Result<Machine, Error> {
        Machine::load_with_gpu(name_or_file, None, settings)
    }

    /// The same, but first gives the machine the GPU of another preset or file.
    pub fn load_with_gpu(
        name_or_file: &str,
        gpu: Option<&str>,
        settings: &[String],
    ) -> Result<Machine, Error> {
        Machine::of_tree(layers::resolve(name_or_file, gpu, settings)?)
    }

    pub(crate) fn of_tree(mut tree: Node) -> Result<Machine, Error> {
        energy::complete(&mut tree)?;
        let Sections { name, mem, os, power, thermal, .. } = tree.read_beside("", &[EXTENDS])?;
        let (gpu, gpu_power) = read_gpu(&tree)?.unzip();
        let cpu = tree.read_beside("cpu", &[KINDS, ID])?;
        let id = tree.read("cpu.id")?;
        let mut kinds = Vec::new();
        for name in kinds::complete(&mut tree)? {
            let kind = tree.read_beside(&format!("cpu.kinds.{name}"), &[EXTENDS])?;
            kinds.push((name, kind));
        }
        let mut machine = Machine {
            name,
            cpu,
            id,
            mem,
            gpu,
            os,
            power,
            thermal,
            gpu_power,
            kinds,
            tree,
            warnings: Vec::new(),
        };
        machine.warnings = machine.check().map_err(|error| machine.locate(&error))?;
        Ok(machine)
    }

    /// This machine with the GPU of a preset or a file.
    pub fn with_gpu(&self, name_or_file: &str) -> Result<Machine, Error> {
        let mut machine = self.clone();
        gpus::install(&mut machine.tree, gpus::named(name_or_file)?);
        energy::complete(&mut machine.tree)?;
        (machine.gpu, machine.gpu_power) = read_gpu(&machine.tree)?.unzip();
        machine.warnings = machine.check().map_err(|error| machine.locate(&error))?;
        Ok(machine)
    }

    /// A preset as it stands.
    pub fn preset(name: &str) -> Result<Machine, Error> {
        Machine::load(name, &[])
    }

    /// Each kind of core with its name, in the order of the cores' numbers. The first is `[cpu]`, named "".
    pub fn core_kinds(&self) -> Vec<(String, cpu::Config)> {
        self.each_kind().map(|(name, kind)| (name.to_string(), kind.clone())).collect()
    }

    /// The number of cores of all kinds.
    pub fn cores(&self) -> usize {
        self.each_kind().map(|(_, kind)| kind.cores as usize).sum()
    }

    /// The hardware threads of a core. The guest numbers them core by core.
    pub fn cpus_of(&self, core: usize) -> Range<usize> {
        let before = |end| self.each_core().take(end).map(|(_, kind)| kind.threads as usize).sum();
        before(core)..before(core + 1)
    }

    /// The cores as the memory system sees them, in order.
    pub fn clients(&self) -> Vec<memory::Client> {
        self.each_core()
            .map(|(name, kind)| memory::Client {
                clock: Clock::from_mhz(kind.frequency_mhz),
                kind: name.into(),
            })
            .collect()
    }

    /// What is allowed but doubtful, such as routes that can deadlock.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// Adds the file and the line to an error about a setting, given by its full path.
    pub fn locate(&self, error: &ConfigError) -> Error {
        self.tree.locate(error)
    }

    /// The machine as one commented file that depends on no preset.
    pub fn to_toml(&self) -> String {
        print::machine(self)
    }

    fn each_kind(&self) -> impl Iterator<Item = (&str, &cpu::Config)> {
        std::iter::once(("", &self.cpu)).chain(self.kinds.iter().map(|(name, kind)| (name.as_str(), kind)))
    }

    fn each_core(&self) -> impl Iterator<Item = (&str, &cpu::Config)> {
        self.each_kind().flat_map(|kind| std::iter::repeat_n(kind, kind.1.cores as usize))
    }

    fn check(&self) -> Result<Vec<String>, ConfigError> {
        if self.name.trim().is_empty() {
            return Err(ConfigError::new("name", "must not be empty"));
        }
        let mut cores = 0;
        for (name, kind) in self.each_kind() {
            let table = if name.is_empty() { "cpu".into() } else { format!("cpu.kinds.{name}") };
            kind.validate().map_err(|error| error.within(&table))?;
            cores += kind.cores as usize;
            if cores > MAX_CORES {
                let cause = format!("that makes {cores} cores in all, and the limit is {MAX_CORES}");
                return Err(ConfigError::new("cores", cause).within(&table));
            }
        }
        self.id.validate().map_err(|error| error.within("cpu.id"))?;
        self.power.validate().map_err(|error| error.within("power"))?;
        self.thermal.validate().map_err(|error| error.within("thermal"))?;
        self.gpu_power
            .iter()
            .try_for_each(power::ChipConfig::validate)
            .map_err(|error| error.within("gpu.power"))?;
        self.os.validate().map_err(|error| error.within("os"))?;
        let mut warnings = self.mem.check(&self.clients()).map_err(|error| error.within("mem"))?;
        if let Some(gpu) = &self.gpu {
            let further = gpu.check(&self.mem, &self.clients())?;
            warnings.retain(|_| !gpu.is_integrated());
            warnings.extend(further);
        }
        Ok(warnings)
    }
}

fn read_gpu(tree: &Node) -> Result<Option<(gpu::Config, power::ChipConfig)>, Error> {
    if tree.child(gpus::GPU).is_none_or(Node::is_none) {
        return Ok(None);
    }
    Ok(Some((tree.read_beside(gpus::GPU, &[energy::POWER])?, tree.read("gpu.power")?)))
}

impl PartialEq for Machine {
    fn eq(&self, other: &Machine) -> bool {
        let Machine { name, cpu, id, mem, gpu, os, power, thermal, gpu_power, kinds, tree: _, warnings: _ } =
            self;
        (gpu, power, thermal, gpu_power) == (&other.gpu, &other.power, &other.thermal, &other.gpu_power)
            && (name, cpu, id, mem, os, kinds)
                == (&other.name, &other.cpu, &other.id, &other.mem, &other.os, &other.kinds)
    }
}
