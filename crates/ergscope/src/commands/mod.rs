//! The subcommands. Each has an `Args` struct and a `run` function.
//!
//! They print with `writeln!(io::stdout(), …)?`, because `println!` panics on a closed pipe.

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {}
    }
}
