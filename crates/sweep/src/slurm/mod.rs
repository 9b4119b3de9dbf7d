//! Runs jobs as Slurm's job arrays.
//!
//! The queue says which jobs are still to come, and the sweep's folder says which are done. A job that is in neither
//! was lost, and is submitted again. So nothing else is remembered, and any later command can take over.

mod client;
mod task;

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::path::Path;
use std::time::{Duration, Instant};
use std::{env, thread};

use serde::Deserialize;

use crate::attempt::{POLL, last_words};
use crate::error::About;
use crate::job::Job;
use crate::outcome::Outcome;
use crate::store::Store;
use crate::{Error, Status, Sweep, Watcher};
use client::{Client, Task};
use task::Batch;
pub use task::{TASK_COMMAND, run_task};

/// The pause between looks at the queue is a twentieth of the time so far, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_millis(500), Duration::from_secs(30));
/// How long a node's files may take to show here.
const FILE_DELAY: Duration = Duration::from_secs(90);
/// How long the controller may be out of reach.
const OUTAGE: Duration = Duration::from_secs(900);

/// What to ask of Slurm. Whatever is left out is the cluster's default.
#[derive(Clone, Debug, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Cluster {
    /// `sbatch --partition`.
    pub partition: Option<String>,
    /// `sbatch --time`, for each run.
    pub time: Option<String>,
    /// `sbatch --mem`, for each run.
    pub memory: Option<String>,
    /// The most runs at once.
    pub jobs: Option<NonZeroU32>,
    /// How often a lost job is submitted again.
    pub retries: u32,
    /// Further options of `sbatch`.
    pub options: Vec<String>,
}

impl Default for Cluster {
    fn default() -> Cluster {
        Cluster { partition: None, time: None, memory: None, jobs: None, retries: 2, options: Vec::new() }
    }
}

/// How many jobs of the sweep in this folder wait or run.
pub fn queued(folder: &Path) -> Result<usize, Error> {
    if !Store::at(folder)?.batches().exists() {
        return Ok(0);
    }
    Ok(Client::new(folder)?.tasks()?.iter().filter(|task| task.is_live()).count())
}

/// Cancels them, and returns how many there were.
pub fn cancel(folder: &Path) -> Result<usize, Error> {
    let count = queued(folder)?;
    if count > 0 { Client::new(folder)?.cancel().map(|()| count) } else { Ok(0) }
}

/// The status of a task that met one of Slurm's limits, as it would again.
fn limit_met(task: Option<&Task>) -> Option<Status> {
    match task?.state.as_str() {
        "TIMEOUT" => Some(Status::Timeout),
        "OUT_OF_MEMORY" => Some(Status::Failed),
        _ => None,
    }
}

/// A job that has not ended for good.
struct Open<'a> {
    job: &'a Job,
    /// Its batch and index, if it is in Slurm's hands.
    place: Option<(String, usize)>,
    losses: u32,
    /// Since when its task has been complete with nothing to show.
    awaited: Option<Instant>,
}

struct Supervisor<'a> {
    sweep: &'a Sweep,
    cluster: &'a Cluster,
    client: Client,
    array_limit: usize,
    open: Vec<Open<'a>>,
    /// The tasks as they were last seen, by batch and index.
    tasks: BTreeMap<(String, usize), Task>,
}

impl Sweep {
    /// Submits what is to be done and is not in the queue. Unless told to `detach`, it then waits for all of it,
    /// and cancels it if the watcher says stop.
    pub fn run_on_slurm(
        &self,
        cluster: &Cluster,
        detach: bool,
        watcher: &mut dyn Watcher,
    ) -> Result<(), Error> {
        if self.jobs.is_empty() {
            return Ok(());
        }
        let mut supervisor = Supervisor {
            sweep: self,
            cluster,
            client: Client::new(self.store.root())?,
            array_limit: client::array_limit()?,
            open: self.jobs.iter().map(|job| Open { job, place: None, losses: 0, awaited: None }).collect(),
            tasks: BTreeMap::new(),
        };
        supervisor.look()?;
        supervisor.adopt();
        let ended = if detach { supervisor.step(watcher) } else { supervisor.follow(watcher) };
        if !watcher.go_on(0) {
            return supervisor.client.cancel();
        }
        if supervisor.live().next().is_none() {
            self.store.tidy();
        }
        ended
    }
}

impl Supervisor<'_> {
    /// Returns when every job has ended for good, or the watcher says stop.
    fn follow(&mut self, watcher: &mut dyn Watcher) -> Result<(), Error> {
        let started = Instant::now();
        let (mut last_answer, mut was_troubled) = (started, false);
        loop {
            // A user may have only so many jobs in the queue, so what is refused is tried again as that drains.
            let stepped = self.step(watcher);
            let pause = (started.elapsed() / 20).clamp(PAUSES.0, PAUSES.1);
            let is_stuck = stepped.is_err() && self.live().next().is_none();
            if is_stuck || self.open.is_empty() || !self.wait(pause, watcher) {
                return stepped;
            }
            let looked = self.look();
            match looked {
                Ok(()) => last_answer = Instant::now(),
                Err(_) if last_answer.elapsed() > OUTAGE => return looked,
                Err(_) => {}
            }
            let trouble = looked.and(stepped).err();
            if let Some(error) = trouble.as_ref().filter(|_| !was_troubled) {
                watcher.note(&format!("{error}; trying again"));
            }
            was_troubled = trouble.is_some();
        }
    }

    fn step(&mut self, watcher: &mut dyn Watcher) -> Result<(), Error> {
        self.settle(watcher);
        self.submit(watcher)
    }

    fn look(&mut self) -> Result<(), Error> {
        self.tasks =
            self.client.tasks()?.into_iter().map(|task| ((task.batch.clone(), task.index), task)).collect();
        Ok(())
    }

    fn live(&self) -> impl Iterator<Item = &Task> {
        self.tasks.values().filter(|task| task.is_live())
    }

    /// Takes over the tasks that an earlier command left in the queue.
    fn adopt(&mut self) {
        let mut places = BTreeMap::new();
        for name in self.live().map(|task| &task.batch).collect::<BTreeSet<_>>() {
            let jobs = Batch::read(&self.sweep.store.batches().join(name))
                .map(|batch| batch.jobs)
                .unwrap_or_default();
            let placed = jobs.into_iter().enumerate().map(|(index, job)| (job.key, (name.clone(), index)));
            places.extend(placed.filter(|(_, place)| self.tasks.get(place).is_some_and(Task::is_live)));
        }
        self.open.iter_mut().for_each(|open| open.place = places.remove(&open.job.key));
    }

    /// Closes the jobs that have ended for good, and frees the lost ones to be submitted again.
    fn settle(&mut self, watcher: &mut dyn Watcher) {
        let store = &self.sweep.store;
        for mut open in std::mem::take(&mut self.open) {
            let (key, label) = (&open.job.key, &open.job.label);
            let task = open.place.as_ref().and_then(|place| self.tasks.get(place));
            let is_over = open.place.is_some() && !task.is_some_and(Task::is_live);
            let recorded = if is_over { store.outcome(key) } else { None };
            // Slurm knows better than the node why a simulator died.
            let recorded =
                recorded.filter(|outcome| outcome.status != Status::Lost || limit_met(task).is_none());
            match recorded.clone().or_else(|| self.unrecorded(&mut open, task)) {
                None => self.open.push(open),
                Some(lost) if lost.status == Status::Lost && open.losses < self.cluster.retries => {
                    watcher.note(&format!("{label}: {}; submitting it again", lost.message));
                    self.open.push(Open { place: None, losses: open.losses + 1, awaited: None, ..open });
                }
                Some(outcome) => {
                    if recorded.is_none()
                        && let Err(error) =
                            store.attempt(key).and_then(|folder| store.keep(key, folder, &outcome))
                    {
                        watcher.note(&error.to_string());
                    }
                    watcher.finished(label, outcome.status, &outcome.message);
                }
            }
        }
    }

    /// The end of a job that left no record, if it has ended.
    fn unrecorded(&self, open: &mut Open, task: Option<&Task>) -> Option<Outcome> {
        let (batch, index) = open.place.as_ref().filter(|_| !task.is_some_and(Task::is_live))?;
        let state = task.map_or("gone from the queue", |task| &task.state);
        if state == "COMPLETED" && open.awaited.get_or_insert_with(Instant::now).elapsed() < FILE_DELAY {
            return None;
        }
        let status = limit_met(task).unwrap_or(Status::Lost);
        let log = last_words(&task::log(&self.sweep.store.batches().join(batch), *index));
        Some(Outcome::passing(
            status,
            format!("Slurm's job is {state}{}{log}", if log.is_empty() { "" } else { ": " }),
        ))
    }

    fn submit(&mut self, watcher: &mut dyn Watcher) -> Result<(), Error> {
        let free: Vec<usize> =
            (0..self.open.len()).filter(|&number| self.open[number].place.is_none()).collect();
        for numbers in free.chunks(self.array_limit) {
            if !watcher.go_on(0) {
                break;
            }
            let (array, batch) =
                self.submit_array(numbers.iter().map(|&number| self.open[number].job.clone()).collect())?;
            watcher.note(&format!("submitted job array {array}, of {}", numbers.len()));
            for (index, &number) in numbers.iter().enumerate() {
                self.open[number].place = Some((batch.clone(), index));
                self.tasks.insert(
                    (batch.clone(), index),
                    Task { array, index, state: "PENDING".into(), batch: batch.clone() },
                );
            }
        }
        Ok(())
    }

    /// Returns the array's number and the batch's name.
    fn submit_array(&self, jobs: Vec<Job>) -> Result<(u64, String), Error> {
        let Sweep { store, simulator, .. } = self.sweep;
        let (folder, count) = (store.new_batch()?, jobs.len());
        // The record of a lost attempt must not pass for that of the next.
        jobs.iter().filter(|job| !store.is_settled(&job.key)).try_for_each(|job| store.forget(&job.key))?;
        let cwd = env::current_dir().about(Path::new("."))?;
        Batch { simulator: simulator.clone(), store: store.root().into(), cwd, jobs }.write(folder.path())?;
        let name = folder.path().file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Slurm caps each array on its own, so under a cap they run one after another.
        let before = self.live().filter(|_| self.cluster.jobs.is_some()).map(|task| task.array);
        let before: Vec<u64> = BTreeSet::from_iter(before).into_iter().collect();
        let script = folder.path().join(task::SCRIPT_FILE);
        let words = [
            script.as_os_str(),
            simulator.path.as_os_str(),
            TASK_COMMAND.as_ref(),
            folder.path().as_os_str(),
        ];
        let array = self.client.submit(self.cluster, &name, count, &before, &words)?;
        drop(folder.keep());
        Ok((array, name))
    }

    /// Returns whether to go on.
    fn wait(&self, pause: Duration, watcher: &mut dyn Watcher) -> bool {
        let (started, running) = (Instant::now(), self.live().filter(|task| task.state == "RUNNING").count());
        while watcher.go_on(running) {
            if started.elapsed() >= pause {
                return true;
            }
            thread::sleep(POLL);
        }
        false
    }
}
