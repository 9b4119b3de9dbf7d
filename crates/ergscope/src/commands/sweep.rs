//! `ergscope sweep`: runs every program at every point of a plan.

use std::io::{self, Write};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;
use std::{env, fs, thread};

use anyhow::{Context, ensure};
use clap::Parser;
use ergscope_report::printable;
use ergscope_sweep::{self as sweep, Cluster, Plan, Simulator, Sweep};
use object::{Object, ReadCache};

use super::Command;
use crate::interrupt::Interrupt;
use crate::sweep_progress::SweepProgress;
use crate::{Cli, SIGNALLED, terminal};

/// The exit status when the sweep did its part, and some run is not ok.
const INCOMPLETE: u8 = 1;

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The programs, and the axes of the machine
    #[arg(value_name = "PLAN.toml", required_unless_present_any = ["collect", "cancel"])]
    plan: Option<PathBuf>,
    /// The sweep's folder. Runs that it already holds are not done again
    #[arg(short, long, value_name = "DIR")]
    out: PathBuf,
    /// The most runs at once [default: one for each processor, or no cap on a cluster]
    #[arg(short, long, value_name = "N")]
    jobs: Option<NonZeroU32>,
    /// Where to run
    #[arg(long, value_enum, ignore_case = true, default_value = "local")]
    executor: Executor,
    /// Stop a run after this time, such as 90s, 10m or 2h, and record that
    #[arg(long, value_name = "TIME", value_parser = sweep::parse_duration)]
    timeout: Option<Duration>,
    /// Also run again what failed or timed out
    #[arg(long)]
    retry: bool,
    /// Check the plan and list its runs, but change nothing
    #[arg(short = 'n', long)]
    dry_run: bool,
    /// Run nothing: write the tables and the page of what is done so far
    #[arg(long, conflicts_with_all = ["dry_run", "detach"])]
    collect: bool,
    #[command(flatten)]
    slurm: SlurmArgs,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Executor {
    Local,
    Slurm,
}

#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "Slurm (these override the plan's [slurm] table)")]
struct SlurmArgs {
    /// The partition to submit to
    #[arg(long, value_name = "NAME")]
    partition: Option<String>,
    /// Each job's time limit, as sbatch takes it: 30 is minutes, and 2:00:00 is two hours
    #[arg(long, value_name = "TIME")]
    time: Option<String>,
    /// Each job's memory, such as 2G
    #[arg(long, visible_alias = "mem", value_name = "SIZE")]
    memory: Option<String>,
    /// How often to submit a lost or preempted job again [default: 2]
    #[arg(long, value_name = "N")]
    retries: Option<u32>,
    /// Submit and return. The same command without this flag takes over later
    #[arg(long)]
    detach: bool,
    /// Cancel the jobs of a detached sweep, and collect what is done
    #[arg(long, conflicts_with_all = ["dry_run", "detach"])]
    cancel: bool,
}

#[derive(clap::Args)]
pub(crate) struct TaskArgs {
    batch: PathBuf,
}

pub(crate) fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(path) = args.plan.as_ref().filter(|_| !args.collect && !args.slurm.cancel) else {
        return collect(&args.out, args.slurm.cancel);
    };
    ensure!(
        args.executor == Executor::Slurm || args.slurm == SlurmArgs::default(),
        "--partition, --time, --memory, --retries and --detach need --executor slurm"
    );
    let mut plan = Plan::read(path, &check)?;
    plan.warnings().into_iter().for_each(terminal::warn);
    args.timeout.into_iter().for_each(|limit| plan.set_timeout(limit));
    if args.dry_run {
        return preview(&plan, &args);
    }

    let mut sweep = Sweep::begin(&plan, &args.out, simulator()?, args.retry)?;
    terminal::tell(&format!("Runs: {} in all, {} to do\n", sweep.rows(), sweep.remaining()));
    let interrupt = Interrupt::catch()?;
    let mut progress = SweepProgress::new(sweep.remaining(), interrupt.clone());
    let ran = match args.executor {
        Executor::Local => sweep.run_here(args.local_jobs(), &mut progress),
        Executor::Slurm => sweep.run_on_slurm(&args.cluster(plan.cluster), args.slurm.detach, &mut progress),
    };
    drop(progress);
    // Whatever stopped the sweep, the runs that are done get their tables.
    let status = conclude(&args.out);
    ran?;
    if let Some(signal) = interrupt.signal() {
        terminal::tell("  The sweep was stopped. The same command resumes it.\n");
        return Ok(ExitCode::from(SIGNALLED + signal.as_raw() as u8));
    }
    if args.slurm.detach && sweep.remaining() > 0 {
        terminal::tell(
            "  Add --collect in place of --detach to see what is done, or neither to wait for the rest.\n",
        );
        return status.map(|_| ExitCode::SUCCESS);
    }
    status
}

/// What a node of a cluster runs.
pub(crate) fn run_task(args: TaskArgs) -> anyhow::Result<ExitCode> {
    let interrupt = Interrupt::catch()?;
    sweep::run_task(&args.batch, &simulator()?, &|| interrupt.signal().is_some())?;
    Ok(ExitCode::SUCCESS)
}

impl Args {
    fn local_jobs(&self) -> usize {
        self.jobs.map_or_else(
            || thread::available_parallelism().map_or(1, usize::from),
            |jobs| jobs.get() as usize,
        )
    }

    fn cluster(&self, mut cluster: Cluster) -> Cluster {
        cluster.partition = self.slurm.partition.clone().or(cluster.partition);
        cluster.time = self.slurm.time.clone().or(cluster.time);
        cluster.memory = self.slurm.memory.clone().or(cluster.memory);
        cluster.retries = self.slurm.retries.unwrap_or(cluster.retries);
        cluster.jobs = self.jobs.or(cluster.jobs);
        cluster
    }
}

/// This binary. Its build id tells apart the builds of one version, such as one with a changed model.
fn simulator() -> anyhow::Result<Simulator> {
    let path = env::current_exe().context("cannot find the simulator's own file")?;
    let file = ReadCache::new(fs::File::open(&path).with_context(|| path.display().to_string())?);
    let build = object::File::parse(&file).ok().and_then(|elf| elf.build_id().ok()?).unwrap_or_default();
    let build: String = build.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(Simulator::new(path, format!("{} {build}", env!("CARGO_PKG_VERSION"))))
}

/// Whether a child with these arguments would start.
fn check(words: &[String]) -> Result<(), String> {
    let cli = Cli::try_parse_from(["ergscope"].into_iter().chain(words.iter().map(String::as_str))).map_err(
        |usage| {
            let text = usage.render().to_string();
            let cause = text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default();
            cause.split_whitespace().collect::<Vec<_>>().join(" ")
        },
    )?;
    match cli.command {
        Command::Run(args) => args.check().map_err(|error| format!("{error:#}")),
        _ => Ok(()),
    }
}

fn preview(plan: &Plan, args: &Args) -> anyhow::Result<ExitCode> {
    let rows = Sweep::preview(plan, &args.out, simulator()?, args.retry)?;
    for (label, reason) in &rows {
        let line = reason
            .as_ref()
            .map_or_else(|| format!("done  {label}"), |reason| format!("run   {label}  ({reason})"));
        writeln!(io::stdout(), "{}", printable(&line))?;
    }
    let remaining = rows.iter().filter(|(_, reason)| reason.is_some()).count();
    terminal::tell(&format!("Runs: {} in all, {remaining} to do\n", rows.len()));
    Ok(ExitCode::SUCCESS)
}

fn collect(folder: &Path, cancel: bool) -> anyhow::Result<ExitCode> {
    ensure!(sweep::is_sweep(folder), "{}: this is not a sweep's folder", folder.display());
    if cancel {
        terminal::tell(&format!("Jobs cancelled: {}\n", sweep::cancel(folder)?));
        return conclude(folder).map(|_| ExitCode::SUCCESS);
    }
    match sweep::queued(folder) {
        Ok(0) => {}
        Ok(count) => terminal::tell(&format!("Jobs still in Slurm's queue: {count}\n")),
        Err(error) => terminal::warn(&error.to_string()),
    }
    conclude(folder)
}

/// Writes the tables and the page, and prints the means.
fn conclude(folder: &Path) -> anyhow::Result<ExitCode> {
    let study = sweep::collect(folder)?;
    let folder = printable(&folder.to_string_lossy());
    terminal::tell(&format!("\n{}  results.csv and report.html are in {folder}\n", study.summary()));
    Ok(ExitCode::from(if study.is_complete() { 0 } else { INCOMPLETE }))
}
