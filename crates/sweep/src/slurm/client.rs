//! Slurm's commands. No shell stands between us and them.

use std::env;
use std::ffi::OsStr;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::digest;
use crate::error::About;
use crate::{Cluster, Error};

/// A longer array would make its file of jobs slow for each task to read.
const MAX_ARRAY_TASKS: usize = 2000;
/// The states that a job does not leave.
const ENDED: [&str; 10] = [
    "BOOT_FAIL",
    "CANCELLED",
    "COMPLETED",
    "DEADLINE",
    "FAILED",
    "NODE_FAIL",
    "OUT_OF_MEMORY",
    "PREEMPTED",
    "REVOKED",
    "TIMEOUT",
];

/// The jobs of one sweep. They bear its name, so Slurm itself remembers what has been submitted.
pub(super) struct Client {
    name: String,
}

/// One task of an array.
#[derive(Debug, PartialEq)]
pub(super) struct Task {
    pub(super) array: u64,
    pub(super) index: usize,
    pub(super) state: String,
    /// The name of the folder that holds its jobs.
    pub(super) batch: String,
}

impl Task {
    pub(super) fn is_live(&self) -> bool {
        !ENDED.contains(&self.state.as_str())
    }

    fn parse(line: &str) -> Option<Task> {
        let [array, index, state, batch] = line.split_whitespace().collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(Task {
            array: array.parse().ok()?,
            index: index.parse().ok()?,
            state: state.into(),
            batch: batch.into(),
        })
    }
}

impl Client {
    pub(super) fn new(folder: &Path) -> Result<Client, Error> {
        let path = folder.canonicalize().about(folder)?;
        Ok(Client { name: format!("ergscope-{:.12}", digest::of_text(&path.to_string_lossy())) })
    }

    /// The tasks that wait, run, or have ended in the last few minutes.
    pub(super) fn tasks(&self) -> Result<Vec<Task>, Error> {
        let options =
            ["--noheader", "--array", "--all", "--states=all", "--format=%F %K %T %k", "--name", &self.name];
        Ok(output(command("squeue").args(options))?.lines().filter_map(Task::parse).collect())
    }

    pub(super) fn cancel(&self) -> Result<(), Error> {
        // Those that wait go first, or they would start as the others end.
        output(command("scancel").args(["--state=PENDING", "--name", &self.name]))?;
        output(command("scancel").args(["--name", &self.name])).map(drop)
    }

    /// Submits an array, which starts once the arrays in `after` have ended. Returns its number.
    pub(super) fn submit(
        &self,
        cluster: &Cluster,
        batch: &str,
        tasks: usize,
        after: &[u64],
        script: &[&OsStr],
    ) -> Result<u64, Error> {
        let mut sbatch = command("sbatch");
        sbatch.args(["--parsable", "--requeue", "--ntasks=1", "--output=/dev/null"]);
        for (flag, value) in
            [("partition", &cluster.partition), ("time", &cluster.time), ("mem", &cluster.memory)]
        {
            sbatch.args(value.iter().map(|value| format!("--{flag}={value}")));
        }
        sbatch.args(&cluster.options);
        let cap = cluster.jobs.map_or(String::new(), |jobs| format!("%{jobs}"));
        sbatch.args([
            format!("--array=0-{}{cap}", tasks - 1),
            format!("--job-name={}", self.name),
            format!("--comment={batch}"),
        ]);
        if !after.is_empty() {
            sbatch.arg(
                after
                    .iter()
                    .fold("--dependency=afterany".to_string(), |list, array| format!("{list}:{array}")),
            );
        }
        let answer = output(sbatch.args(script))?;
        let number = answer.lines().rev().find_map(|line| line.split(';').next()?.trim().parse().ok());
        number.ok_or_else(|| Error(format!("sbatch gave no job's number, but: {answer}")))
    }
}

/// The most tasks that an array may have.
pub(super) fn array_limit() -> Result<usize, Error> {
    match limit_in(&output(command("scontrol").args(["show", "config"]))?) {
        0 => Err(Error("this cluster allows no job arrays: its MaxArraySize is 0".into())),
        limit => Ok(limit),
    }
}

fn limit_in(config: &str) -> usize {
    let limits = ["MaxArraySize", "max_array_tasks"].into_iter().filter_map(|name| {
        let value = config.split_once(name)?.1.trim_start_matches([' ', '=']);
        value.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    });
    limits.fold(MAX_ARRAY_TASKS, usize::min)
}

fn command(program: &str) -> Command {
    let mut command = Command::new(program);
    // In a group of its own, Ctrl-C does not cut a submission or a cancellation short.
    command.stdin(Stdio::null()).process_group(0);
    // A user's defaults for these commands could hide some of our jobs.
    let is_filter =
        |name: &OsStr| ["SQUEUE_", "SCANCEL_"].iter().any(|start| name.to_string_lossy().starts_with(start));
    for (name, _) in env::vars_os().filter(|(name, _)| is_filter(name)) {
        command.env_remove(name);
    }
    command
}

fn output(command: &mut Command) -> Result<String, Error> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(|error| Error(format!("cannot run Slurm's {program}: {error}")))?;
    if !output.status.success() {
        return Err(Error(format!("{program} failed: {}", String::from_utf8_lossy(&output.stderr).trim())));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_array_keeps_within_the_lower_of_the_two_limits() {
        assert_eq!(limit_in("MaxArraySize            = 1001\nMaxJobCount = 5\n"), 1001);
        assert_eq!(
            limit_in("MaxArraySize = 1001\nSchedulerParameters = bf_continue,max_array_tasks=64,defer\n"),
            64
        );
        assert_eq!(limit_in("MaxArraySize = 4000001\n"), MAX_ARRAY_TASKS);
    }
}
