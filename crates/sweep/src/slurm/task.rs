//! A batch of jobs on disk, and what a node does with one of them.

use std::fs;
use std::path::{Path, PathBuf};
use std::{env, thread};

use serde::{Deserialize, Serialize};

use crate::Error;
use crate::attempt::{Attempt, POLL};
use crate::error::About;
use crate::job::{Job, Simulator};
use crate::store::{Store, read_json, write_json};

/// The simulator's subcommand that takes a batch's folder and calls [`run_task`].
pub const TASK_COMMAND: &str = "sweep-task";
const JOBS_FILE: &str = "jobs.json";
pub(super) const SCRIPT_FILE: &str = "task.sh";
/// Paths reach it as arguments, and the guest's words reach it through the file of jobs. So nothing needs quoting.
const SCRIPT: &str = r#"#!/bin/sh
exec "$1" "$2" "$3" > "$3/$SLURM_ARRAY_TASK_ID.log" 2>&1
"#;

/// The jobs of one array, by their tasks' indices.
#[derive(Serialize, Deserialize)]
pub(super) struct Batch {
    pub(super) simulator: Simulator,
    /// The sweep's folder, and the one in which the user started it.
    pub(super) store: PathBuf,
    pub(super) cwd: PathBuf,
    pub(super) jobs: Vec<Job>,
}

impl Batch {
    pub(super) fn write(&self, folder: &Path) -> Result<(), Error> {
        write_json(&folder.join(JOBS_FILE), self)?;
        fs::write(folder.join(SCRIPT_FILE), SCRIPT).about(folder)
    }

    pub(super) fn read(folder: &Path) -> Result<Batch, Error> {
        read_json(&folder.join(JOBS_FILE))
    }
}

pub(super) fn log(folder: &Path, index: usize) -> PathBuf {
    folder.join(format!("{index}.log"))
}

/// Runs this array task's job from a batch's folder. If `stop` says yes, the job leaves no record.
pub fn run_task(folder: &Path, simulator: &Simulator, stop: &dyn Fn() -> bool) -> Result<(), Error> {
    let batch = Batch::read(folder)?;
    let index = env::var("SLURM_ARRAY_TASK_ID").ok().and_then(|index| index.parse::<usize>().ok());
    let job = index
        .and_then(|index| batch.jobs.get(index))
        .ok_or_else(|| Error::at(folder, "this is no task of its array"))?;
    if batch.simulator.version != simulator.version {
        return Err(Error::at(&simulator.path, "it has been replaced since the job was submitted"));
    }
    env::set_current_dir(&batch.cwd).about(&batch.cwd)?;
    let store = Store::at(&batch.store)?;
    // Slurm may have requeued a task that had all but ended.
    if store.is_settled(&job.key) {
        return Ok(());
    }
    let mut attempt = Attempt::start(job, simulator, &store)?;
    loop {
        match attempt.poll()? {
            _ if stop() => return Err(Error("the job was told to stop".into())),
            Some(exit) => return attempt.finish(exit, &store, &mut store.digests()).map(drop),
            None => thread::sleep(POLL),
        }
    }
}
