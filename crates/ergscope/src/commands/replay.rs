//! `ergscope replay`: simulates recorded traces and writes their results.

use std::env;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::ensure;
use ergscope_machine::{DEFAULT_PRESET, Machine};
use ergscope_results::{Destination, Program, Results, Run, Writer};
use ergscope_sim::{Options, Simulation, TraceFormat};

use super::run::{Mode, exit_status, lossy, publish};
use crate::machine_args::MachineArgs;
use crate::stopwatch::Stopwatch;
use crate::{count, drive};

/// The GPU of a replay that names none.
const DEFAULT_GPU: &str = "v100";
/// The list in a folder of Accel-Sim's traces.
const KERNEL_LIST: &str = "kernelslist.g";
/// Any record of ChampSim's has a zero among this many bytes, and text has none.
const TELLING_BYTES: u64 = 64;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// ChampSim's traces, one for each core; or Accel-Sim's kernelslist.g or its folder, by default on a v100.
    /// Traces may be plain, .xz, .gz, .bz2 or .zst
    #[arg(value_name = "TRACE", required = true)]
    traces: Vec<PathBuf>,
    /// Write the results here [default: a new folder under ergscope-out/]
    #[arg(short, long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Let the folder hold files. Only those of an earlier run are replaced
    #[arg(long)]
    force: bool,
    /// Detailed mode times every cycle. Functional mode only counts
    #[arg(long, value_enum, ignore_case = true, default_value = "detailed")]
    mode: Mode,
    /// The cycles in each row of intervals.csv
    #[arg(long, value_name = "CYCLES", value_parser = count::parse_positive)]
    interval: Option<u64>,
    #[command(flatten)]
    champsim: ChampSimArgs,
    #[command(flatten)]
    machine: MachineArgs,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(
    next_help_heading = "ChampSim's traces (counts are over all of them, and read as 30000000, 30M or 3e7)"
)]
struct ChampSimArgs {
    /// First pass over N instructions
    #[arg(long, value_name = "N", default_value = "0", value_parser = count::parse)]
    skip: u64,
    /// Then run N instructions in detail, without counting them
    #[arg(long, value_name = "N", default_value = "0", value_parser = count::parse)]
    warmup: u64,
    /// Stop after N counted instructions
    #[arg(long, value_name = "N", value_parser = count::parse_positive)]
    max_instructions: Option<u64>,
    /// Read CloudSuite's records of 96 bytes
    #[arg(long)]
    cloudsuite: bool,
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let stopwatch = Stopwatch::start();
    let list = args.kernel_list()?;
    let machine = if list.is_some() { args.machine_with_gpu()? } else { args.machine.load()? };
    let mut writer = Writer::new(args.destination(list.as_deref()), machine.to_toml())?;
    let ChampSimArgs { skip, warmup, max_instructions, cloudsuite } = args.champsim;
    let options = Options {
        mode: args.mode.into(),
        skip,
        warmup,
        max_instructions,
        interval: args.interval,
        ..Options::default()
    };
    let format = if cloudsuite { TraceFormat::CloudSuite } else { TraceFormat::Standard };
    let program = |path: &Path, cores| Program { command: vec![path.to_string_lossy().into()], cores };
    let (simulation, programs) = match &list {
        Some(list) => (Simulation::of_gpu_trace(&machine, list, options)?, vec![program(list, Vec::new())]),
        None => (
            Simulation::of_cpu_traces(&machine, &args.traces, format, options)?,
            args.traces.iter().enumerate().map(|(core, path)| program(path, vec![core])).collect(),
        ),
    };
    let goal = max_instructions.map(|counted| counted.saturating_add(skip).saturating_add(warmup));
    let outcome = drive::to_the_end(simulation, &mut writer, goal)?;
    let on_gpu = outcome.stats.get("gpu.instructions").unwrap_or(0.0) as u64;
    let run = Run {
        version: env!("CARGO_PKG_VERSION").into(),
        command_line: env::args_os().map(|word| lossy(&word)).collect(),
        machine: machine.name.clone(),
        settings: args.machine.settings,
        mode: args.mode.into(),
        programs,
        skip,
        warmup,
        status: exit_status(&outcome.ending),
        ending: outcome.ending,
        warnings: [machine.warnings(), &outcome.warnings].concat(),
        kernels: outcome.kernels,
        host: stopwatch.read(outcome.instructions + on_gpu),
    };
    publish(writer, &Results { run, stats: outcome.stats })
}

impl Args {
    /// Accel-Sim's list, unless the traces are ChampSim's.
    fn kernel_list(&self) -> anyhow::Result<Option<PathBuf>> {
        let Some(path) = self.traces.iter().find(|path| is_kernel_list(path)) else { return Ok(None) };
        let taken =
            format!("{} is no trace of ChampSim's, and as Accel-Sim's list of kernels it", path.display());
        ensure!(self.traces.len() == 1, "{taken} must be the only trace");
        ensure!(
            self.champsim == ChampSimArgs::default(),
            "{taken} takes no --skip, --warmup, --max-instructions or --cloudsuite"
        );
        Ok(Some(if path.is_dir() { path.join(KERNEL_LIST) } else { path.clone() }))
    }

    fn machine_with_gpu(&mut self) -> anyhow::Result<Machine> {
        if self.machine.machine == DEFAULT_PRESET {
            self.machine.gpu.get_or_insert_with(|| DEFAULT_GPU.into());
        }
        let machine = self.machine.load()?;
        Ok(if machine.gpu.is_some() { machine } else { machine.with_gpu(DEFAULT_GPU)? })
    }

    fn destination(&self, list: Option<&Path>) -> Destination {
        let name = list.map_or(self.traces[0].file_prefix(), |list| list.parent()?.file_name());
        match &self.out {
            Some(path) => Destination::Folder { path: path.clone(), force: self.force },
            None => {
                Destination::New { label: name.map_or("replay".into(), |name| name.to_string_lossy().into()) }
            }
        }
    }
}

/// A folder, a `.g` file or text. A pipe cannot be looked into, and is taken for ChampSim's.
fn is_kernel_list(path: &Path) -> bool {
    let is_text = || {
        let mut start = Vec::new();
        let read = ergscope_pack::open_trace(path)
            .and_then(|trace| trace.take(TELLING_BYTES).read_to_end(&mut start));
        let is_named_as_trace = path.to_string_lossy().contains("champsim");
        read.is_ok() && !start.contains(&0) && !is_named_as_trace
    };
    path.is_dir() || path.extension().is_some_and(|ending| ending == "g") || path.is_file() && is_text()
}
