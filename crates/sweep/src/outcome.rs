//! How a job ended, and whether that still holds.

use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::digest::{Digests, Input};
use crate::job::Job;

/// The files in these differ between the nodes of a cluster, so they are compared only on the host that read them.
const SYSTEM_FOLDERS: [&str; 6] = ["/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr"];

/// The `status` column of results.csv.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// The guest succeeded, or reached the limit on instructions.
    Ok,
    /// The guest failed, or the simulator could not go on.
    Failed,
    /// It ran out of time.
    Timeout,
    /// Something killed the simulator.
    Lost,
    /// It has not run yet.
    Pending,
}

impl Status {
    /// Its name in tables.
    pub fn name(self) -> &'static str {
        match self {
            Status::Ok => "ok",
            Status::Failed => "failed",
            Status::Timeout => "timeout",
            Status::Lost => "lost",
            Status::Pending => "pending",
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub(crate) status: Status,
    /// Why it is not ok.
    pub(crate) message: String,
    /// What it rests on. Without that, the job runs again the next time.
    pub(crate) basis: Option<Basis>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Basis {
    pub(crate) host: String,
    /// The limit that it had, in seconds.
    pub(crate) timeout: Option<f64>,
    /// Each file that it read or looked for, with the digest that the file had.
    pub(crate) inputs: Vec<(Input, String)>,
}

pub(crate) fn host() -> String {
    fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

impl Outcome {
    /// An ending that says nothing about the next attempt.
    pub(crate) fn passing(status: Status, message: String) -> Outcome {
        Outcome { status, message, basis: None }
    }

    /// Why the job must run again, if it must.
    pub(crate) fn staleness(&self, job: &Job, digests: &mut Digests) -> Option<String> {
        let Some(basis) = &self.basis else { return Some(format!("last time: {}", self.status.name())) };
        if self.status == Status::Timeout && job.work.timeout.is_none_or(|limit| Some(limit) > basis.timeout)
        {
            return Some("it has more time".into());
        }
        let is_here = basis.host == host();
        let is_comparable =
            |path: &Path| is_here || !SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder));
        let mut inputs = basis.inputs.iter().filter(|(input, _)| is_comparable(&input.path));
        let (changed, _) = inputs.find(|(input, digest)| digests.of(input) != *digest)?;
        Some(format!("{} has changed", changed.path.display()))
    }
}
