//! Works out which runs of a plan its folder still lacks.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::Path;

use ergscope_results::Results;

use crate::digest::{self, Digests};
use crate::job::{Job, Simulator, Work};
use crate::store::Store;
use crate::tables::Layout;
use crate::{Error, Plan, Status};

/// Follows a sweep's progress.
pub trait Watcher {
    /// Called often, with the number of runs in progress. False stops the sweep.
    fn go_on(&mut self, running: usize) -> bool;
    /// A run has ended for good. The message says why it is not ok.
    fn finished(&mut self, label: &str, status: Status, message: &str);
    /// Something else that the user should know.
    fn note(&mut self, text: &str);
}

/// The runs that are to be done, and the folder that they go to.
pub struct Sweep {
    pub(crate) store: Store,
    pub(crate) simulator: Simulator,
    pub(crate) digests: Digests,
    pub(crate) jobs: Vec<Job>,
    /// Each program at each point, with the reason to run it, if there is one.
    rows: Vec<(String, Option<String>)>,
    keys: Vec<String>,
    _lock: Option<File>,
}

impl Sweep {
    /// Lists each run with the reason to do it, or with none if it is done. Nothing on disk changes.
    pub fn preview(
        plan: &Plan,
        folder: &Path,
        simulator: Simulator,
        retry: bool,
    ) -> Result<Vec<(String, Option<String>)>, Error> {
        Ok(Sweep::survey(plan, Store::at(folder)?, None, simulator, retry).rows)
    }

    /// Takes the folder for this plan. With `retry`, runs that failed or timed out are done again.
    pub fn begin(plan: &Plan, folder: &Path, simulator: Simulator, retry: bool) -> Result<Sweep, Error> {
        let store = Store::at(folder)?;
        let lock = store.lock()?;
        let sweep = Sweep::survey(plan, store, Some(lock), simulator, retry);
        for point in &plan.points {
            sweep.store.keep_machine(&digest::of_text(&point.machine), &point.machine)?;
        }
        sweep.jobs.iter().try_for_each(|job| sweep.store.forget(&job.key))?;
        sweep.store.keep_digests(&sweep.digests)?;
        Layout::of(plan, sweep.keys.clone()).write(&sweep.store)?;
        Ok(sweep)
    }

    /// How many runs are to be done. Points that turn out alike share one.
    pub fn remaining(&self) -> usize {
        self.jobs.len()
    }

    /// How many rows the results have.
    pub fn rows(&self) -> usize {
        self.rows.len()
    }

    fn survey(plan: &Plan, store: Store, lock: Option<File>, simulator: Simulator, retry: bool) -> Sweep {
        let digests = store.digests();
        let mut sweep = Sweep {
            store,
            simulator,
            digests,
            jobs: Vec::new(),
            rows: Vec::new(),
            keys: Vec::new(),
            _lock: lock,
        };
        let mut chosen = BTreeSet::new();
        for (name, work) in &plan.programs {
            let content = work.digest(&mut sweep.digests);
            for point in &plan.points {
                let machine = digest::of_text(&point.machine);
                let files: Vec<String> = point.files.iter().map(|file| sweep.digests.of(file)).collect();
                let key = digest::of_text(&format!(
                    "{} {content} {machine} {}",
                    sweep.simulator.version,
                    files.concat()
                ));
                let job = Job {
                    key: key.clone(),
                    label: format!("{name} {}", plan.describe(point)).trim_end().into(),
                    machine,
                    machine_name: point.name.clone(),
                    work: Work { inputs: [&work.inputs[..], &point.files].concat(), ..work.clone() },
                };
                let reason = sweep.reason_to_run(&job, retry);
                sweep.rows.push((job.label.clone(), reason.clone()));
                if reason.is_some() && chosen.insert(key.clone()) {
                    sweep.jobs.push(job);
                }
                sweep.keys.push(key);
            }
        }
        sweep
    }

    fn reason_to_run(&mut self, job: &Job, retry: bool) -> Option<String> {
        match self.store.outcome(&job.key) {
            None => Some("new".into()),
            Some(outcome) if outcome.status != Status::Ok && retry => {
                Some(format!("last time: {}", outcome.status.name()))
            }
            Some(outcome)
                if outcome.status == Status::Ok && Results::read(&self.store.run(&job.key)).is_err() =>
            {
                Some("its results cannot be read".into())
            }
            Some(outcome) => outcome.staleness(job, &mut self.digests),
        }
    }
}
