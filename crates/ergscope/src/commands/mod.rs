//! The subcommands. Each has an `Args` struct and a `run` function.
//!
//! They print with `writeln!(io::stdout(), …)?`, because `println!` panics on a closed pipe.

mod bench;
mod cc;
mod checkpoint;
mod counters;
mod diff;
mod disasm;
mod doctor;
mod dram;
mod generate;
pub(crate) mod m2s;
mod machines;
mod noc;
mod occupancy;
mod pack;
mod plot;
mod power;
mod replay;
mod report;
mod run;
mod sweep;
mod thermal;

use std::process::ExitCode;

#[derive(clap::Subcommand)]
pub(crate) enum Command {
    /// Simulate a program, and say where its time went
    Run(Box<run::Args>),
    /// Simulate ChampSim's traces on the cores, or Accel-Sim's on an NVIDIA GPU
    Replay(replay::Args),
    /// Run a program fast to a point, and save it there for `run --restore`
    Checkpoint(Box<checkpoint::Args>),
    /// Run every program at every point of a plan, here or on a Slurm cluster
    Sweep(Box<sweep::Args>),
    /// Run one job of a sweep, as a task of Slurm's array
    #[command(name = ergscope_sweep::TASK_COMMAND, hide = true)]
    SweepTask(sweep::TaskArgs),
    /// Print the summary of an earlier run
    Report(report::Args),
    /// Draw a figure of an earlier run, as SVG, PNG, PDF or EPS
    Plot(plot::Args),
    /// Compare two earlier runs: their settings, statistics and functions
    Diff(diff::Args),
    /// Compress files in place. Every command still reads them
    Pack(pack::Args),
    /// Restore packed files in place
    Unpack(pack::Tree),
    /// List the presets, or print a machine as commented TOML
    Machines(machines::Args),
    /// List the statistics, each with its unit and meaning
    Counters(counters::Args),
    /// Build a CUDA program with clang, without NVIDIA's toolkit
    Cc(cc::Args),
    /// List a program's machine code
    Disasm(disasm::Args),
    /// Say how much of a kernel a compute unit holds, and what limits that
    Occupancy(occupancy::Args),
    /// Run a DRAM on its own, on a trace of requests
    Dram(dram::Args),
    /// Run a network on its own, under synthetic traffic
    Noc(noc::Args),
    /// Run the thermal model on its own, on HotSpot's files
    Thermal(thermal::Args),
    /// Fit a power model to measurements, or apply one
    #[command(subcommand)]
    Power(power::Args),
    /// Run a command line of Multi2Sim, with its files and reports
    M2s(m2s::Args),
    /// Measure how fast the simulator runs on this host
    Bench(bench::Args),
    /// Say what is installed, and what each missing part would allow
    Doctor,
    /// Make shell completions, man pages, the machine files' JSON Schema or the markers' header
    #[command(subcommand)]
    Generate(generate::Args),
}

impl Command {
    pub(crate) fn run(self) -> anyhow::Result<ExitCode> {
        match self {
            Command::Run(args) => run::run(*args),
            Command::Replay(args) => replay::run(args),
            Command::Checkpoint(args) => checkpoint::run(*args),
            Command::Sweep(args) => sweep::run(*args),
            Command::SweepTask(args) => sweep::run_task(args),
            Command::Report(args) => report::run(args),
            Command::Plot(args) => plot::run(args),
            Command::Diff(args) => diff::run(args),
            Command::Pack(args) => pack::pack(args),
            Command::Unpack(tree) => pack::unpack(tree),
            Command::Machines(args) => machines::run(args),
            Command::Counters(args) => counters::run(args),
            Command::Cc(args) => cc::run(args),
            Command::Disasm(args) => disasm::run(args),
            Command::Occupancy(args) => occupancy::run(args),
            Command::Dram(args) => dram::run(args),
            Command::Noc(args) => noc::run(args),
            Command::Thermal(args) => thermal::run(args),
            Command::Power(args) => power::run(args),
            Command::M2s(args) => m2s::run(args),
            Command::Bench(args) => bench::run(args),
            Command::Doctor => doctor::run(),
            Command::Generate(args) => generate::run(args),
        }
    }
}
