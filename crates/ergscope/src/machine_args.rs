//! The options that choose a machine.

use ergscope_machine::{DEFAULT_PRESET, Machine};

use crate::terminal;

/// One preset of each family of GPUs.
pub(crate) const GPU_FAMILIES: [&str; 3] = ["tahiti", "cypress", "v100"];

#[derive(clap::Args)]
#[command(next_help_heading = "The machine")]
pub(crate) struct MachineArgs {
    /// A preset (see `ergscope machines`) or a machine file
    #[arg(short, long, value_name = "NAME|FILE.toml", default_value = DEFAULT_PRESET)]
    pub(crate) machine: String,
    /// The GPU of a preset or a file [default: the machine's, or tahiti once a program opens OpenCL]
    #[arg(long, value_name = "NAME|FILE.toml")]
    pub(crate) gpu: Option<String>,
    /// Change one setting, such as mem.l2.size=1MiB; repeatable
    #[arg(long = "set", value_name = "PATH=VALUE")]
    pub(crate) settings: Vec<String>,
}

impl MachineArgs {
    /// Reads the machine and prints its warnings.
    pub(crate) fn load(&self) -> anyhow::Result<Machine> {
        let machine = Machine::load_with_gpu(&self.machine, self.gpu.as_deref(), &self.settings)?;
        machine.warnings().iter().for_each(|warning| terminal::warn(warning));
        Ok(machine)
    }
}
