//! What a simulation starts from: a command, a mix or a checkpoint.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ergscope_linux::Surroundings;
use ergscope_machine::Machine;
use ergscope_results::Program;
use ergscope_sim::{self as sim, CheckpointHeader, Options, Simulation};

use crate::guest::GuestArgs;
use crate::mix::{self, Member};

#[derive(clap::Args)]
pub(crate) struct StartArgs {
    /// The program, found on PATH as a shell would, and its arguments
    #[arg(value_name = "PROGRAM", trailing_var_arg = true, required_unless_present_any = ["mix", "restore"])]
    command: Vec<OsString>,
    /// Run the programs of this file at once, each on its cores
    #[arg(long, value_name = "FILE.toml", conflicts_with = "command")]
    mix: Option<PathBuf>,
    /// Go on from this checkpoint. --cwd and --stdin then say where its folder and its input have moved
    #[arg(long, value_name = "FILE", conflicts_with_all = ["command", "mix", "env", "inherit_env"])]
    restore: Option<PathBuf>,
}

pub(crate) enum Start {
    Launch(Vec<Member>),
    Restore(PathBuf, CheckpointHeader, Surroundings),
}

impl StartArgs {
    pub(crate) fn read(&self, machine: &Machine, guest: &GuestArgs) -> anyhow::Result<Start> {
        Ok(match (&self.restore, &self.mix) {
            (Some(path), _) => {
                Start::Restore(path.clone(), CheckpointHeader::read(path)?, guest.surroundings())
            }
            (None, Some(path)) => Start::Launch(mix::read(path, machine, guest)?),
            (None, None) => {
                Start::Launch(vec![Member { launch: guest.launch(&self.command, &[]), cores: Vec::new() }])
            }
        })
    }

    /// Whether the command loads, or the checkpoint's header reads.
    pub(crate) fn check(&self, guest: &GuestArgs) -> anyhow::Result<()> {
        if let Some(path) = &self.restore {
            CheckpointHeader::read(path)?;
        } else if !self.command.is_empty() {
            mix::check_loads(&guest.launch(&self.command, &[]))
                .map_err(|error| anyhow::anyhow!(error.cause))?;
        }
        Ok(())
    }

    /// The name of the program, the mix or the checkpoint.
    pub(crate) fn subject(&self) -> String {
        let file = self.mix.as_ref().or(self.restore.as_ref());
        let subject = file.map_or_else(|| Path::new(&self.command[0]).file_name(), |file| file.file_stem());
        subject.unwrap_or_default().to_string_lossy().into()
    }
}

impl Start {
    pub(crate) fn simulation(&self, machine: &Machine, options: Options) -> Result<Simulation, sim::Error> {
        match self {
            Start::Launch(members) => {
                let launches: Vec<_> = members.iter().map(|member| member.launch.clone()).collect();
                Simulation::new(machine, &launches, options)
            }
            Start::Restore(path, _, around) => Simulation::restore(machine, path, around, options),
        }
    }

    pub(crate) fn programs(self) -> Vec<Program> {
        let launched = |Member { launch, cores }| {
            let words = std::iter::once(&launch.program).chain(&launch.args);
            Program { command: words.map(|word| word.to_string_lossy().into()).collect(), cores }
        };
        match self {
            Start::Launch(members) => members.into_iter().map(launched).collect(),
            Start::Restore(_, header, _) => {
                header.programs.into_iter().map(|command| Program { command, cores: Vec::new() }).collect()
            }
        }
    }
}
