//! `ergscope generate`: the files that go with the command.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::CommandFactory;
use clap_complete::Shell;

use crate::{Cli, man};

const HEADER: &str = include_str!("../../include/ergscope.h");

#[derive(clap::Subcommand)]
pub(crate) enum Args {
    /// Print a shell's completion script
    Completions {
        /// The shell
        #[arg(ignore_case = true)]
        shell: Shell,
    },
    /// Write the man pages
    Man {
        /// Their folder, such as ~/.local/share/man/man1
        #[arg(value_name = "DIR")]
        folder: PathBuf,
    },
    /// Print the JSON Schema of machine files
    Schema,
    /// Print ergscope.h, with which a program marks its phases and its region of interest
    Header,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    match args {
        Args::Completions { shell } => io::stdout().write_all(&completions(shell))?,
        Args::Man { folder } => man::write_pages(Cli::command(), &folder)?,
        Args::Schema => io::stdout().write_all(ergscope_machine::json_schema().as_bytes())?,
        Args::Header => io::stdout().write_all(HEADER.as_bytes())?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Made in memory, because the generator panics if a write fails.
fn completions(shell: Shell) -> Vec<u8> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), env!("CARGO_BIN_NAME"), &mut script);
    script
}
