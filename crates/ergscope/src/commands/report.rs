//! `ergscope report`: prints the summary of an earlier run.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use ergscope_report::summary;
use ergscope_results::Results;

use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A results folder
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let results = Results::read(&args.folder)?;
    io::stdout().write_all(summary(&results, terminal::style(&io::stdout())).as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
