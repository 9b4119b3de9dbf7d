//! A sweep's folder. Every file in it appears whole, by a rename, and may since have been packed.

use std::fs::{self, File, Permissions, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use ergscope_results::write_whole;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::Error;
use crate::digest::Digests;
use crate::error::About;
use crate::outcome::Outcome;

/// It also marks the folder as a sweep's.
const LOCK_FILE: &str = "sweep.lock";
const DIGESTS_FILE: &str = "digests.json";
const OUTCOME_FILE: &str = "outcome.json";
const MACHINES: &str = "machines";
pub(crate) const RUNS: &str = "runs";
/// Runs in progress.
const ATTEMPTS: &str = "attempts";
/// What has been submitted to Slurm.
const BATCHES: &str = "slurm";

pub(crate) struct Store {
    /// It is absolute, so that a node finds it.
    root: PathBuf,
}

pub(crate) fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T, Error> {
    serde_json::from_slice(&ergscope_pack::read(path).about(path)?).about(path)
}

pub(crate) fn write_json(path: &Path, value: &impl Serialize) -> Result<(), Error> {
    Ok(write_whole(path, &serde_json::to_vec(value).about(path)?)?)
}

impl Store {
    /// Refuses a folder that holds other files than a sweep's. Nothing on disk changes.
    pub(crate) fn at(root: &Path) -> Result<Store, Error> {
        let is_free = match fs::read_dir(root) {
            Err(error) if error.kind() == ErrorKind::NotFound => true,
            entries => entries.about(root)?.next().is_none(),
        };
        if !is_free && !root.join(LOCK_FILE).exists() {
            return Err(Error::at(root, "the folder holds files, and no sweep wrote them; name another"));
        }
        Ok(Store { root: path::absolute(root).about(root)? })
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    /// Makes the folder, and keeps other sweeps out of it while the answer lives.
    pub(crate) fn lock(&self) -> Result<File, Error> {
        fs::create_dir_all(&self.root).about(&self.root)?;
        let path = self.root.join(LOCK_FILE);
        let file = File::options().create(true).append(true).open(&path).about(&path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => {
                Err(Error::at(&self.root, "another sweep is running in this folder"))
            }
            // Some clusters' file systems have no locks.
            _ => Ok(file),
        }
    }

    pub(crate) fn digests(&self) -> Digests {
        read_json(&self.root.join(DIGESTS_FILE)).unwrap_or_default()
    }

    pub(crate) fn keep_digests(&self, digests: &Digests) -> Result<(), Error> {
        write_json(&self.root.join(DIGESTS_FILE), digests)
    }

    pub(crate) fn machine(&self, digest: &str) -> PathBuf {
        self.root.join(MACHINES).join(format!("{digest}.toml"))
    }

    pub(crate) fn keep_machine(&self, digest: &str, text: &str) -> Result<(), Error> {
        let path = self.machine(digest);
        if ergscope_pack::read_to_string(&path).is_ok_and(|kept| kept == text) {
            return Ok(());
        }
        self.folder(MACHINES)?;
        Ok(write_whole(&path, text.as_bytes())?)
    }

    pub(crate) fn run(&self, key: &str) -> PathBuf {
        self.root.join(RUNS).join(key)
    }

    pub(crate) fn outcome(&self, key: &str) -> Option<Outcome> {
        read_json(&self.run(key).join(OUTCOME_FILE)).ok()
    }

    /// Whether a run has an outcome that another attempt would only repeat.
    pub(crate) fn is_settled(&self, key: &str) -> bool {
        self.outcome(key).is_some_and(|outcome| outcome.basis.is_some())
    }

    /// Marks a run as one that has yet to be done.
    pub(crate) fn forget(&self, key: &str) -> Result<(), Error> {
        let path = self.run(key).join(OUTCOME_FILE);
        fs::remove_file(&path).or_else(unless_missing).about(&path)
    }

    /// A folder for one attempt at a run.
    pub(crate) fn attempt(&self, key: &str) -> Result<TempDir, Error> {
        self.fresh_folder(ATTEMPTS, key)
    }

    /// Makes an attempt's folder the run's.
    pub(crate) fn keep(&self, key: &str, attempt: TempDir, outcome: &Outcome) -> Result<(), Error> {
        write_json(&attempt.path().join(OUTCOME_FILE), outcome)?;
        let run = self.folder(RUNS)?.join(key);
        self.forget(key)?;
        fs::remove_dir_all(&run).or_else(unless_missing).about(&run)?;
        fs::rename(attempt.path(), &run).about(&run)?;
        drop(attempt.keep());
        Ok(())
    }

    pub(crate) fn batches(&self) -> PathBuf {
        self.root.join(BATCHES)
    }

    pub(crate) fn new_batch(&self) -> Result<TempDir, Error> {
        self.fresh_folder(BATCHES, "batch")
    }

    /// Removes what killed runs left. No job may be running.
    pub(crate) fn tidy(&self) {
        for name in [ATTEMPTS, BATCHES] {
            // Whatever stays is only a waste of room.
            let _ = fs::remove_dir_all(self.root.join(name));
        }
    }

    fn folder(&self, name: &str) -> Result<PathBuf, Error> {
        let path = self.root.join(name);
        fs::create_dir_all(&path).about(&path).map(|()| path)
    }

    fn fresh_folder(&self, parent: &str, name: &str) -> Result<TempDir, Error> {
        let (parent, prefix) = (self.folder(parent)?, format!("{name}-"));
        tempfile::Builder::new()
            .prefix(&prefix)
            .permissions(Permissions::from_mode(0o777))
            .tempdir_in(&parent)
            .about(&parent)
    }
}

fn unless_missing(error: std::io::Error) -> std::io::Result<()> {
    if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) }
}
