//! Other simulators, timed on the same work. Ergscope counts the instructions, and the host's kernel the seconds.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, ensure};

use super::FUNCTIONAL_SCALE;
use super::timing::Timer;
use super::workloads::Workload;

/// A peer that the user names gets the instructions of detailed mode divided by this, being much slower.
const PEER_DIVISOR: u64 = 5;

pub(super) struct Peer {
    kind: Kind,
    program: PathBuf,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Cachegrind,
    Multi2Sim,
    ChampSim,
    /// It takes a program and its arguments, as QEMU does.
    Other,
}

impl Peer {
    /// Valgrind's cache and branch simulator, if it is installed.
    pub(super) fn cachegrind() -> Option<Peer> {
        let is_installed = Command::new("valgrind").arg("--version").output().is_ok();
        is_installed.then(|| Peer { kind: Kind::Cachegrind, program: "valgrind".into() })
    }

    /// The simulator whose binary this is, by its name.
    pub(super) fn at(path: &Path) -> anyhow::Result<Peer> {
        ensure!(path.is_file(), "--peer {}: there is no such file", path.display());
        let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let known = [("m2s", Kind::Multi2Sim), ("multi2sim", Kind::Multi2Sim), ("champsim", Kind::ChampSim)];
        let kind = known.iter().find(|(word, _)| name.contains(word)).map_or(Kind::Other, |known| known.1);
        Ok(Peer { kind, program: std::path::absolute(path)? })
    }

    pub(super) fn name(&self) -> String {
        match self.kind {
            Kind::Cachegrind => "Cachegrind".into(),
            _ => self.program.file_name().unwrap_or_default().to_string_lossy().into(),
        }
    }

    pub(super) fn needs_trace(&self) -> bool {
        self.kind == Kind::ChampSim
    }

    /// Its instructions per CPU second, if it runs work of this kind. `instructions` are those of detailed mode.
    pub(super) fn rate(
        &self,
        timer: &Timer,
        workload: &Workload,
        instructions: u64,
    ) -> anyhow::Result<Option<f64>> {
        let few = instructions.div_ceil(PEER_DIVISOR);
        let rate = match (self.kind, workload) {
            (Kind::ChampSim, Workload::Trace(path)) => {
                let count = timer.count(workload, 0, Some(few))?;
                let mut command = Command::new(&self.program);
                command.args(["--warmup-instructions", "0", "--simulation-instructions", &count.to_string()]);
                count as f64 / seconds_of(command.arg(path))?
            }
            (Kind::ChampSim, _) | (_, Workload::Trace(_)) => return Ok(None),
            (Kind::Cachegrind, _) => {
                let flags = "--tool=cachegrind --cache-sim=yes --branch-sim=yes --trace-children=yes --cachegrind-out-file=/dev/null";
                self.rate_on_program(flags, timer, workload, instructions.saturating_mul(FUNCTIONAL_SCALE))?
            }
            (Kind::Multi2Sim, _) => match workload.for_multi2sim()? {
                Some(workload) => self.rate_on_program("--x86-sim detailed", timer, &workload, few)?,
                None => return Ok(None),
            },
            (Kind::Other, _) => self.rate_on_program("", timer, workload, few)?,
        };
        Ok(Some(rate))
    }

    /// A built-in workload gets enough rounds for about `instructions`. Any other runs to its end.
    fn rate_on_program(
        &self,
        flags: &str,
        timer: &Timer,
        workload: &Workload,
        instructions: u64,
    ) -> anyhow::Result<f64> {
        let mut rounds = 1;
        if let Workload::BuiltIn { .. } = workload {
            let round = timer.count(workload, 2, None)?.saturating_sub(timer.count(workload, 1, None)?);
            rounds = instructions.div_ceil(round.max(1));
        }
        let words: Vec<OsString> = workload.command(rounds);
        let launch = timer.launch(&words);
        let mut command = Command::new(&self.program);
        command.args(flags.split_whitespace()).args(&words).envs(launch.env);
        if let Some(folder) = launch.cwd {
            command.current_dir(folder);
        }
        if let Some(input) = launch.stdin {
            command.stdin(File::open(&input).with_context(|| input.display().to_string())?);
        }
        Ok(timer.count(workload, rounds, None)? as f64 / seconds_of(&mut command)?)
    }
}

/// Runs a command, and returns its CPU seconds.
fn seconds_of(command: &mut Command) -> anyhow::Result<f64> {
    let before = children_ticks()?;
    let output = command.stdout(Stdio::null()).output().context("it cannot be run")?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}: {}", output.status, said.trim().lines().last().unwrap_or_default());
    let ticks = children_ticks()? - before;
    ensure!(ticks > 0, "it ended too soon to be timed; raise --instructions");
    Ok(ticks as f64 / TICKS_PER_SECOND)
}

/// What /proc counts in, on every Linux that Rust supports.
const TICKS_PER_SECOND: f64 = 100.0;

/// The user and system time of the children that have ended: `cutime` and `cstime` in proc(5).
fn children_ticks() -> anyhow::Result<u64> {
    const CUTIME_AFTER_NAME: usize = 13;
    let stat = fs::read_to_string("/proc/self/stat").context("cannot read /proc/self/stat")?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(CUTIME_AFTER_NAME).take(2).map(str::parse::<u64>).sum::<Result<_, _>>()?)
}
