//! Runs jobs as children of this process.

use std::thread;

use crate::attempt::{Attempt, POLL};
use crate::{Error, Sweep, Watcher, slurm};

impl Sweep {
    /// Runs what is to be done, at most `jobs` at a time, until all has run or the watcher says stop.
    pub fn run_here(&mut self, jobs: usize, watcher: &mut dyn Watcher) -> Result<(), Error> {
        if slurm::queued(self.store.root()).is_ok_and(|count| count > 0) {
            let cause =
                "this sweep has jobs in Slurm's queue; wait for them with --executor slurm, or --cancel them";
            return Err(Error::at(self.store.root(), cause));
        }
        self.store.tidy();
        let mut ahead = self.jobs.iter();
        let mut running: Vec<Attempt> = Vec::new();
        while ahead.len() + running.len() > 0 && watcher.go_on(running.len()) {
            for job in ahead.by_ref().take(jobs.max(1) - running.len()) {
                running.push(Attempt::start(job, &self.simulator, &self.store)?);
            }
            let exits = running.iter_mut().map(Attempt::poll).collect::<Result<Vec<_>, _>>()?;
            match exits.into_iter().enumerate().find_map(|(place, exit)| Some((place, exit?))) {
                // Ctrl-C reaches the children too, and is no fault of theirs.
                Some(_) if !watcher.go_on(running.len()) => break,
                Some((place, exit)) => {
                    let attempt = running.remove(place);
                    let job = attempt.job;
                    let outcome = attempt.finish(exit, &self.store, &mut self.digests)?;
                    watcher.finished(&job.label, outcome.status, &outcome.message);
                }
                None => thread::sleep(POLL),
            }
        }
        drop(running);
        self.store.tidy();
        self.store.keep_digests(&self.digests)
    }
}
