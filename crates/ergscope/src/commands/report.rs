//! `ergscope report`: prints the summary of an earlier run.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use ergscope_report::summary;
use ergscope_results::Results;

use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A results folder, or a sweep's
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let text = if ergscope_sweep::is_sweep(&args.folder) {
        ergscope_sweep::study(&args.folder)?.summary()
    } else {
        summary(&Results::read(&args.folder)?, terminal::style(&io::stdout()))
    };
    io::stdout().write_all(text.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
