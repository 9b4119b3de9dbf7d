//! `ergscope bench`: how fast the simulator runs on this host, beside other simulators.

mod peers;
mod timing;
mod workloads;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use ergscope_machine::Machine;
use ergscope_report::printable;
use ergscope_sim::Mode;

use self::peers::Peer;
use self::timing::Timer;
use self::workloads::Workload;
use crate::guest::GuestArgs;
use crate::machine_args::{GPU_FAMILIES, MachineArgs};
use crate::{count, terminal};

/// Functional mode and Cachegrind run this many times the instructions, so that all take a similar time.
const FUNCTIONAL_SCALE: u64 = 20;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// A command to time instead of the built-in workloads. It runs several times, and its output is dropped
    #[arg(value_name = "PROGRAM", trailing_var_arg = true)]
    command: Vec<OsString>,
    /// The most instructions to run in detail. Functional mode runs 20 times as many
    #[arg(long, value_name = "N", default_value = "10M", value_parser = count::parse_positive)]
    instructions: u64,
    /// Also time this simulator: Multi2Sim, ChampSim, or any that is run as `PEER PROGRAM ARGS`; repeatable
    #[arg(long, value_name = "PATH")]
    peer: Vec<PathBuf>,
    /// Also time this trace of ChampSim's
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineArgs,
    #[command(flatten)]
    guest: GuestArgs,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let machine = args.machine.load()?;
    let mut peers = Vec::from_iter(Peer::cachegrind());
    for path in &args.peer {
        let peer = Peer::at(path)?;
        ensure!(!peer.needs_trace() || args.trace.is_some(), "ChampSim runs only traces: add --trace FILE");
        peers.push(peer);
    }
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let mut workloads = if args.command.is_empty() {
        workloads::built_in(scratch.path())?
    } else {
        vec![Workload::Command(args.command.clone())]
    };
    workloads.extend(args.trace.clone().map(Workload::Trace));
    time_cpu(&Timer { machine: &machine, guest: &args.guest }, &workloads, &peers, args.instructions)?;
    if args.command.is_empty() {
        time_gpus(&args, &machine, scratch.path())?;
    }
    Ok(ExitCode::SUCCESS)
}

fn time_cpu(timer: &Timer, workloads: &[Workload], peers: &[Peer], instructions: u64) -> anyhow::Result<()> {
    let many = instructions.saturating_mul(FUNCTIONAL_SCALE);
    writeln!(
        io::stdout(),
        "Millions of instructions per CPU second, on {}:",
        printable(&timer.machine.name)
    )?;
    print_row(
        "",
        ["functional", "detailed"].map(String::from).into_iter().chain(peers.iter().map(Peer::name)),
    )?;
    let mut rows = Vec::new();
    for workload in workloads {
        let mut rates = vec![
            Some(timer.rate(workload, Mode::Functional, many)?),
            Some(timer.rate(workload, Mode::Detailed, instructions)?),
        ];
        for peer in peers {
            rates.push(peer.rate(timer, workload, instructions).unwrap_or_else(|error| {
                terminal::warn(&format!("{} has no rate for {}: {error:#}", peer.name(), workload.name()));
                None
            }));
        }
        print_rates(&workload.name(), &rates)?;
        rows.push(rates);
    }
    if rows.len() > 1 {
        let mean = |column: usize| {
            let product: f64 = rows.iter().map(|rates| rates[column]).product::<Option<f64>>()?;
            Some(product.powf(1.0 / rows.len() as f64))
        };
        print_rates("geometric mean", &Vec::from_iter((0..rows[0].len()).map(mean)))?;
    }
    Ok(())
}

/// Times the machine's GPU, or else one of each family.
fn time_gpus(args: &Args, machine: &Machine, folder: &Path) -> anyhow::Result<()> {
    let program = workloads::gpu_program(folder)?;
    let machines = match machine.gpu {
        Some(_) => vec![(args.machine.gpu.as_deref().unwrap_or(&machine.name), machine.clone())],
        None => GPU_FAMILIES
            .iter()
            .map(|&gpu| Ok((gpu, machine.with_gpu(gpu)?)))
            .collect::<anyhow::Result<_>>()?,
    };
    writeln!(io::stdout(), "\nMillions of wavefront instructions per CPU second, on a matrix product:")?;
    print_row("", ["functional", "detailed"].map(String::from))?;
    for (name, machine) in &machines {
        match (Timer { machine, guest: &args.guest }).gpu_rates(&program, args.instructions) {
            Ok(rates) => print_rates(name, &rates.map(Some))?,
            Err(error) => terminal::warn(&format!("{name} has no rate (see `ergscope doctor`): {error:#}")),
        }
    }
    Ok(())
}

fn print_rates(name: &str, rates: &[Option<f64>]) -> io::Result<()> {
    print_row(name, rates.iter().map(|rate| rate.map_or("-".into(), |rate| format!("{:.2}", rate / 1e6))))
}

fn print_row(name: &str, cells: impl IntoIterator<Item = String>) -> io::Result<()> {
    let cells: String = cells.into_iter().map(|cell| format!(" {:>11}", printable(&cell))).collect();
    writeln!(io::stdout(), "{:<16}{cells}", printable(name))
}
