//! The subcommands. Each has an `Args` struct and a `run` function.
//!
//! They print with `writeln!(io::stdout(), …)?`, because `println!` panics on a closed pipe.

mod dram;
mod noc;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Run a DRAM on its own, on a trace of requests
    Dram(dram::Args),
    /// Run a network on its own, under synthetic traffic
    Noc(noc::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Dram(args) => dram::run(args),
            Command::Noc(args) => noc::run(args),
        }
    }
}
