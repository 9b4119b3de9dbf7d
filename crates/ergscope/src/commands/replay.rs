//! `ergscope replay`: simulates a recorded trace and writes its results.

use std::env;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use ergscope_machine::DEFAULT_PRESET;
use ergscope_results::{Destination, Program, Results, Run, Writer};
use ergscope_sim::{Options, Simulation};

use super::run::{Mode, exit_status, lossy, publish};
use crate::machine_args::MachineArgs;
use crate::stopwatch::Stopwatch;
use crate::{count, drive};

/// The GPU of a replay that names none.
const DEFAULT_GPU: &str = "v100";
/// The list in a folder of Accel-Sim's traces.
const KERNEL_LIST: &str = "kernelslist.g";

#[derive(clap::Args)]
pub(crate) struct Args {
    /// Accel-Sim's kernelslist.g, or its folder. Its traces may be plain or .xz. The default GPU is v100
    trace: PathBuf,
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
    machine: MachineArgs,
}

pub(crate) fn run(mut args: Args) -> anyhow::Result<ExitCode> {
    let stopwatch = Stopwatch::start();
    if args.machine.machine == DEFAULT_PRESET {
        args.machine.gpu.get_or_insert_with(|| DEFAULT_GPU.into());
    }
    let machine = args.machine.load()?;
    let machine = if machine.gpu.is_some() { machine } else { machine.with_gpu(DEFAULT_GPU)? };
    let list = if args.trace.is_dir() { args.trace.join(KERNEL_LIST) } else { args.trace.clone() };
    let mut writer = Writer::new(args.destination(&list), machine.to_toml())?;
    let options = Options { mode: args.mode.into(), interval: args.interval, ..Options::default() };
    let outcome = drive::to_the_end(Simulation::of_gpu_trace(&machine, &list, options)?, &mut writer, None)?;
    let run = Run {
        version: env!("CARGO_PKG_VERSION").into(),
        command_line: env::args_os().map(|word| lossy(&word)).collect(),
        machine: machine.name.clone(),
        settings: args.machine.settings,
        mode: args.mode.into(),
        programs: vec![Program { command: vec![list.to_string_lossy().into()], cores: Vec::new() }],
        skip: 0,
        warmup: 0,
        status: exit_status(&outcome.ending),
        ending: outcome.ending,
        warnings: [machine.warnings(), &outcome.warnings].concat(),
        kernels: outcome.kernels,
        host: stopwatch.read(outcome.instructions),
    };
    publish(writer, &Results { run, stats: outcome.stats })
}

impl Args {
    fn destination(&self, list: &Path) -> Destination {
        let label = list
            .parent()
            .and_then(Path::file_name)
            .map_or("replay".into(), |name| name.to_string_lossy().into());
        match &self.out {
            Some(path) => Destination::Folder { path: path.clone(), force: self.force },
            None => Destination::New { label },
        }
    }
}
