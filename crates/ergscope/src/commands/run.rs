//! `ergscope run`: simulates a program and writes its results.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use ergscope_engine::Bytes;
use ergscope_report::{page, printable, summary};
use ergscope_results::{
    self as results, Destination, Ending, Folder, PAGE_FILE, Results, Run, Writer, write_whole,
};
use ergscope_sim::{self as sim, MapOptions, Options};

use crate::guest::GuestArgs;
use crate::machine_args::MachineArgs;
use crate::profile_args::ProfileArgs;
use crate::start::StartArgs;
use crate::stopwatch::Stopwatch;
use crate::{FAILED, SIGNALLED, count, drive, terminal};

#[derive(clap::Args)]
#[command(
    override_usage = "ergscope run [OPTIONS] -- PROGRAM [ARGS]...\n       ergscope run [OPTIONS] --mix FILE.toml\n       ergscope run [OPTIONS] --restore FILE"
)]
pub(crate) struct Args {
    #[command(flatten)]
    start: StartArgs,
    /// Write the results here [default: a new folder under ergscope-out/]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Let the folder hold files. Only those of an earlier run are replaced
    #[arg(long)]
    force: bool,
    /// Write the names of the files that the guest read or looked for to this file, as JSON
    #[arg(long, value_name = "FILE")]
    list_inputs: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    measuring: Measuring,
    #[command(flatten)]
    profile: ProfileArgs,
    #[command(flatten)]
    guest: GuestArgs,
}

#[derive(clap::Args)]
#[command(next_help_heading = "What to measure (counts read as 30000000, 30M or 3e7)")]
struct Measuring {
    /// Detailed mode times every cycle. Sampled mode times windows and estimates the rest. Functional mode only counts
    #[arg(long, value_enum, ignore_case = true, default_value = "detailed")]
    mode: Mode,
    /// First run N instructions fast, without counting them
    #[arg(long, value_name = "N", default_value = "0", value_parser = count::parse)]
    skip: u64,
    /// Then run N instructions in detail, without counting them
    #[arg(long, value_name = "N", default_value = "0", value_parser = count::parse)]
    warmup: u64,
    /// Stop after N counted instructions
    #[arg(long, value_name = "N", value_parser = count::parse_positive)]
    max_instructions: Option<u64>,
    /// The cycles in each row of intervals.csv
    #[arg(long, value_name = "CYCLES", value_parser = count::parse_positive)]
    interval: Option<u64>,
    /// The cycles in each column of the maps of loads and stores [default: to suit the run]
    #[arg(long, value_name = "CYCLES", value_parser = count::parse_positive)]
    map_period: Option<u64>,
    /// The bytes in each row of those maps: a power of two, such as 4KiB [default: to suit the run]
    #[arg(long, value_name = "SIZE", value_parser = parse_region)]
    map_region: Option<u64>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
pub(super) enum Mode {
    Detailed,
    Sampled,
    Functional,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let stopwatch = Stopwatch::start();
    let machine = args.machine.load()?;
    let start = args.start.read(&machine, &args.guest)?;
    let timed = !matches!(args.measuring.mode, Mode::Functional);
    let profile = args.profile.options(timed, &args.start.subject(), &machine.name)?;
    let mut writer = Writer::new(args.destination(), machine.to_toml())?;
    let simulation = start.simulation(&machine, args.measuring.options())?.with_profile(profile);

    let outcome = drive::to_the_end(simulation, &mut writer, args.measuring.goal())?;
    let names: Vec<_> = outcome.input_files.iter().map(|path| path.to_string_lossy()).collect();
    let listed = args
        .list_inputs
        .as_ref()
        .map(|path| write_whole(path, serde_json::json!(names).to_string().as_bytes()));
    let run = Run {
        version: env!("CARGO_PKG_VERSION").into(),
        command_line: env::args_os().map(|word| lossy(&word)).collect(),
        machine: machine.name.clone(),
        settings: args.machine.settings,
        mode: args.measuring.mode.into(),
        programs: start.programs(),
        skip: args.measuring.skip,
        warmup: args.measuring.warmup,
        status: exit_status(&outcome.ending),
        ending: outcome.ending,
        warnings: [machine.warnings(), &outcome.warnings].concat(),
        kernels: outcome.kernels,
        host: stopwatch.read(outcome.instructions),
    };
    let status = publish(writer, &Results { run, stats: outcome.stats });
    listed.transpose()?;
    status
}

/// Writes a run's results, and prints its summary.
pub(super) fn publish(writer: Writer, results: &Results) -> anyhow::Result<ExitCode> {
    let written = writer.finish(results);
    // The summary is all that is left of a run whose folder cannot be written.
    terminal::tell(&format!("\n{}", summary(results, terminal::style(&std::io::stderr()))));
    let folder = Folder::new(written?, results.clone());
    write_page(&folder);
    terminal::tell(&format!("  Results are in {}\n", printable(&folder.path().to_string_lossy())));
    Ok(results.run.status.into())
}

impl Args {
    /// Whether the run could start, as far as that does not depend on the machine. Nothing on disk changes.
    pub(super) fn check(&self) -> anyhow::Result<()> {
        self.profile.options(!matches!(self.measuring.mode, Mode::Functional), "program", "machine")?;
        self.start.check(&self.guest)
    }

    fn destination(&self) -> Destination {
        match &self.out {
            Some(path) => Destination::Folder { path: path.clone(), force: self.force },
            None => Destination::New { label: self.start.subject() },
        }
    }
}

impl Measuring {
    fn options(&self) -> Options {
        let Measuring { mode, skip, warmup, max_instructions, interval, map_period, map_region } = *self;
        let map = MapOptions { period: map_period, region: map_region };
        Options { mode: mode.into(), skip, warmup, max_instructions, interval, map }
    }

    /// The instructions in all, if they have a limit.
    fn goal(&self) -> Option<u64> {
        self.max_instructions.map(|counted| counted.saturating_add(self.skip).saturating_add(self.warmup))
    }
}

impl From<Mode> for sim::Mode {
    fn from(mode: Mode) -> sim::Mode {
        match mode {
            Mode::Detailed => sim::Mode::Detailed,
            Mode::Sampled => sim::Mode::Sampled,
            Mode::Functional => sim::Mode::Functional,
        }
    }
}

impl From<Mode> for results::Mode {
    fn from(mode: Mode) -> results::Mode {
        match mode {
            Mode::Detailed => results::Mode::Detailed,
            Mode::Sampled => results::Mode::Sampled,
            Mode::Functional => results::Mode::Functional,
        }
    }
}

fn parse_region(text: &str) -> Result<u64, String> {
    let Bytes(bytes) = text.parse()?;
    let is_valid = bytes.is_power_of_two() && (8..=1 << 40).contains(&bytes);
    is_valid.then_some(bytes).ok_or_else(|| "it must be a power of two from 8 bytes to 1TiB".into())
}

/// The run's results stand without the page, so failing to write it is only a warning.
fn write_page(folder: &Folder) {
    let written = page(folder).and_then(|page| write_whole(&folder.path().join(PAGE_FILE), page.as_bytes()));
    if let Err(error) = written {
        terminal::warn(&format!("there is no {PAGE_FILE}: {error}"));
    }
}

pub(super) fn lossy(word: &OsString) -> String {
    word.to_string_lossy().into()
}

pub(super) fn exit_status(ending: &Ending) -> u8 {
    match *ending {
        Ending::Exited { status } => status,
        Ending::InstructionLimit => 0,
        Ending::Killed { signal, .. } | Ending::Interrupted { signal } => SIGNALLED + signal,
        Ending::Failed { .. } | Ending::Unknown => FAILED,
    }
}
