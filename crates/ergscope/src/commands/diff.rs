//! `ergscope diff`: compares two earlier runs.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use ergscope_report::diff;
use ergscope_results::Folder;

use crate::terminal;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The results folder to compare against
    #[arg(value_name = "A")]
    first: PathBuf,
    /// The other results folder
    #[arg(value_name = "B")]
    second: PathBuf,
    /// How many statistics, functions and kernels to list
    #[arg(long, value_name = "N", default_value = "12", value_parser = clap::value_parser!(u32).range(1..))]
    top: u32,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let folders = [&Folder::open(&args.first)?, &Folder::open(&args.second)?];
    io::stdout().write_all(diff(folders, args.top as usize, terminal::style(&io::stdout()))?.as_bytes())?;
    Ok(ExitCode::SUCCESS)
}
