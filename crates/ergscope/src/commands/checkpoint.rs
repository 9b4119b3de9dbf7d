//! `ergscope checkpoint`: runs a program without timing, and saves it at a count or at the region of interest.

use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgGroup;
use clap::builder::NonEmptyStringValueParser;
use ergscope_profile::{self as profile, Region};
use ergscope_report::printable;
use ergscope_sim::{Mode, Options, Simulation};

use crate::guest::GuestArgs;
use crate::interrupt::Interrupt;
use crate::machine_args::MachineArgs;
use crate::progress::ProgressLine;
use crate::start::StartArgs;
use crate::{SIGNALLED, count, terminal};

#[derive(clap::Args)]
#[command(
    override_usage = "ergscope checkpoint [OPTIONS] --at N --out FILE -- PROGRAM [ARGS]...\n       \
                      ergscope checkpoint [OPTIONS] --roi --out FILE -- PROGRAM [ARGS]...",
    group = ArgGroup::new("point").required(true).multiple(true)
)]
pub(crate) struct Args {
    #[command(flatten)]
    start: StartArgs,
    /// Save after N instructions, such as 30M. With a region of interest, only those within it count
    #[arg(long, value_name = "N", group = "point", value_parser = count::parse)]
    at: Option<u64>,
    /// Save at ergscope_roi_begin()
    #[arg(long, group = "point")]
    roi: bool,
    /// Save at the first call of this function
    #[arg(long, value_name = "NAME", group = "point", conflicts_with = "roi", value_parser = NonEmptyStringValueParser::new())]
    roi_function: Option<String>,
    /// Write the checkpoint to this file
    #[arg(short, long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    guest: GuestArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let machine = args.machine.load()?;
    Simulation::check_destination(&args.out)?;
    let region = match args.roi_function {
        Some(name) => Region::Function(name),
        None if args.roi => Region::Marked,
        None => Region::Whole,
    };
    let goal = args.at.filter(|_| region == Region::Whole);
    let skip = args.at.unwrap_or(0);
    let options = Options { mode: Mode::Functional, skip, max_instructions: Some(0), ..Options::default() };
    let simulation = args.start.read(&machine, &args.guest)?.simulation(&machine, options)?;
    let mut simulation = simulation.with_profile(profile::Options { region, ..profile::Options::default() });

    let interrupt = Interrupt::catch()?;
    let last_warnings = run_to_the_point(&mut simulation, &interrupt, goal);
    let name = printable(&args.out.to_string_lossy());
    if let Some(signal) = interrupt.signal() {
        terminal::complain(&format!("{name} was not written: the run was interrupted"));
        return Ok((SIGNALLED + signal.as_raw() as u8).into());
    }
    let saved = simulation.save(&args.out);
    // These say why a region of interest never came. The last ones of a run that ended early only repeat the error.
    let warnings = if saved.is_ok() { last_warnings } else { simulation.finish().profile.warnings };
    warnings.iter().for_each(|warning| terminal::warn(warning));
    terminal::tell(&format!("Saved {name} after {} instructions.\n", saved?.instructions));
    Ok(ExitCode::SUCCESS)
}

/// Prints the warnings, but for those that come with the end, which it returns.
fn run_to_the_point(simulation: &mut Simulation, interrupt: &Interrupt, goal: Option<u64>) -> Vec<String> {
    let mut line = ProgressLine::new(goal).without_results();
    loop {
        let progress = simulation.advance();
        if progress.finished || interrupt.signal().is_some() {
            return progress.warnings;
        }
        progress.warnings.iter().for_each(|warning| terminal::warn(warning));
        line.update(progress.instructions);
    }
}
