//! `ergscope bench`: how fast the simulator runs on this host.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{fs, slice};

use anyhow::{Context, bail, ensure};
use ergscope_linux::Launch;
use ergscope_machine::Machine;
use ergscope_report::printable;
use ergscope_sim::{Ending, Mode, Options, Simulation};

use crate::count;
use crate::guest::GuestArgs;
use crate::machine_args::MachineArgs;
use crate::stopwatch::Stopwatch;

const SOURCE: &str = include_str!("../../workloads/bench.c");
const WORKLOADS: [&str; 4] = ["sort", "text", "matrix", "scatter"];
/// Functional mode runs this many times the instructions, so that both modes take a similar time.
const FUNCTIONAL_SCALE: u64 = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A command to time instead of the built-in workloads. It runs twice, and its output is dropped
    #[arg(value_name = "PROGRAM", trailing_var_arg = true)]
    command: Vec<OsString>,
    /// The most instructions to run in detail. Functional mode runs 20 times as many
    #[arg(long, value_name = "N", default_value = "10M", value_parser = count::parse_positive)]
    instructions: u64,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    guest: GuestArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let machine = args.machine.load()?;
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let workloads: Vec<(String, Vec<OsString>)> = match args.command.first() {
        Some(program) => vec![(printable(&program.to_string_lossy()), args.command.clone())],
        None => {
            let program = build(scratch.path())?;
            WORKLOADS.map(|name| (name.into(), vec![program.clone().into(), name.into()])).into()
        }
    };
    let mut out = io::stdout();
    writeln!(out, "Millions of instructions per CPU second, on {}:", printable(&machine.name))?;
    writeln!(out, "{:<16}{:>12}{:>12}", "", "functional", "detailed")?;
    let mut products = [1.0; 2];
    for (name, command) in &workloads {
        let launch = silenced(args.guest.launch(command, &[]));
        let functional =
            rate(&machine, &launch, Mode::Functional, args.instructions.saturating_mul(FUNCTIONAL_SCALE))?;
        let detailed = rate(&machine, &launch, Mode::Detailed, args.instructions)?;
        writeln!(out, "{name:<16}{functional:>12.1}{detailed:>12.2}")?;
        products = [products[0] * functional, products[1] * detailed];
    }
    if workloads.len() > 1 {
        let [functional, detailed] = products.map(|product| product.powf(1.0 / workloads.len() as f64));
        writeln!(out, "{:<16}{functional:>12.1}{detailed:>12.2}", "geometric mean")?;
    }
    Ok(ExitCode::SUCCESS)
}

fn build(folder: &Path) -> anyhow::Result<PathBuf> {
    let (source, program) = (folder.join("bench.c"), folder.join("bench"));
    fs::write(&source, SOURCE)?;
    let built =
        Command::new("cc").args(["-O3", "-march=x86-64-v3", "-o"]).arg(&program).arg(&source).output();
    let built =
        built.context("cannot run cc to build the workloads; install a C compiler, or name a program")?;
    ensure!(
        built.status.success(),
        "cc could not build the workloads:\n{}",
        String::from_utf8_lossy(&built.stderr)
    );
    Ok(program)
}

fn silenced(launch: Launch) -> Launch {
    let null = || Some(PathBuf::from("/dev/null"));
    Launch { stdin: launch.stdin.or_else(null), stdout: null(), ..launch }
}

/// Millions of instructions per CPU second, building the machine included.
fn rate(machine: &Machine, launch: &Launch, mode: Mode, instructions: u64) -> anyhow::Result<f64> {
    let stopwatch = Stopwatch::start();
    let options = Options { mode, max_instructions: Some(instructions), ..Options::default() };
    let profile =
        ergscope_profile::Options { functions: options.mode == Mode::Detailed, ..Default::default() };
    let mut simulation = Simulation::new(machine, slice::from_ref(launch), options)?.with_profile(profile);
    let last = loop {
        let progress = simulation.advance();
        if progress.finished {
            break progress;
        }
    };
    let program = launch.program.display();
    match simulation.finish().ending {
        Ending::Killed { description, .. } | Ending::Failed(description) => bail!("{program}: {description}"),
        Ending::Exited(status @ 1..) => bail!("{program} exited with status {status}"),
        _ => Ok(stopwatch.read(last.instructions).instructions_per_cpu_second / 1e6),
    }
}
