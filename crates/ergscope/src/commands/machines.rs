//! `ergscope machines`: lists the presets, or prints one machine.

use std::io::{self, Write};
use std::process::ExitCode;

use ergscope_machine::{DEFAULT_PRESET, Machine, presets};

use crate::machine_args::MachineArgs;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A preset or a machine file, to check and print with every setting explained
    #[arg(value_name = "NAME|FILE.toml")]
    machine: Option<String>,
    /// Give it the GPU of another preset or file first
    #[arg(long, value_name = "NAME|FILE.toml", requires = "machine")]
    gpu: Option<String>,
    /// Change one setting first; repeatable
    #[arg(long = "set", value_name = "PATH=VALUE", requires = "machine")]
    settings: Vec<String>,
}

pub(crate) fn run(Args { machine, gpu, settings }: Args) -> anyhow::Result<ExitCode> {
    let text = match machine {
        Some(machine) => MachineArgs { machine, gpu, settings }.load()?.to_toml(),
        None => list()?,
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}

fn list() -> anyhow::Result<String> {
    let mut text = String::new();
    for preset in presets() {
        let cores = Machine::preset(preset.name)?.cores();
        let default = if preset.name == DEFAULT_PRESET { " (the default)" } else { "" };
        text += &format!("{:<12}{cores:>3} cores  {}{default}\n", preset.name, preset.summary);
    }
    Ok(text)
}
