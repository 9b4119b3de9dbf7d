//! One attempt at a job: a child simulator, in a folder of its own. Both executors run jobs this way.

use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant, SystemTime};

use ergscope_results::{Ending, Results};
use rustix::process::{Pid, Signal, kill_process, set_parent_process_death_signal};
use tempfile::TempDir;

use crate::Error;
use crate::digest::{Digests, Input, changed_at};
use crate::error::About;
use crate::job::{Job, Simulator};
use crate::outcome::{Basis, Outcome, Status, host};
use crate::store::{Store, read_json};

/// How often to look at a child.
pub(crate) const POLL: Duration = Duration::from_millis(20);
/// The time that a simulator has to write its results once it is told to stop.
const GRACE: Duration = Duration::from_secs(10);
const OUTPUT_FILE: &str = "stdout.txt";
const ERRORS_FILE: &str = "stderr.txt";
const OPENED_FILE: &str = "opened.json";
const MAX_MESSAGE_BYTES: u64 = 2000;

pub(crate) struct Attempt<'a> {
    pub(crate) job: &'a Job,
    // It is dropped before its folder.
    child: Supervised,
    folder: TempDir,
    started: (Instant, SystemTime),
    /// When it was told that its time is up.
    timed_out: Option<Instant>,
}

/// A child that ends when it is dropped.
struct Supervised(Child);

impl Drop for Supervised {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

impl<'a> Attempt<'a> {
    pub(crate) fn start(job: &'a Job, simulator: &Simulator, store: &Store) -> Result<Attempt<'a>, Error> {
        let folder = store.attempt(&job.key)?;
        let create = |name| File::create(folder.path().join(name)).about(folder.path());
        let mut command = command(job, simulator, store, folder.path());
        command.stdin(Stdio::null()).stdout(create(OUTPUT_FILE)?).stderr(create(ERRORS_FILE)?);
        let started = (Instant::now(), SystemTime::now());
        let child = Supervised(command.spawn().about(&simulator.path)?);
        Ok(Attempt { job, child, folder, started, timed_out: None })
    }

    /// How the child ended, once it has. This also holds it to its time limit.
    pub(crate) fn poll(&mut self) -> Result<Option<ExitStatus>, Error> {
        let child = &mut self.child.0;
        let exit = child.try_wait().about(self.folder.path())?;
        let is_late =
            self.job.work.timeout.is_some_and(|limit| self.started.0.elapsed().as_secs_f64() > limit);
        if exit.is_none() && is_late {
            let told = *self.timed_out.get_or_insert_with(Instant::now);
            let _ = kill_process(
                Pid::from_child(child),
                if told.elapsed() < GRACE { Signal::TERM } else { Signal::KILL },
            );
        }
        Ok(exit)
    }

    /// Records how the child ended.
    pub(crate) fn finish(
        self,
        exit: ExitStatus,
        store: &Store,
        digests: &mut Digests,
    ) -> Result<Outcome, Error> {
        let ending = Results::read(self.folder.path()).ok().map(|results| results.run.ending);
        let (status, message) = self.verdict(ending.as_ref(), exit);
        let is_listed = !self.job.work.has_guest() || self.folder.path().join(OPENED_FILE).exists();
        let is_lasting = status == Status::Timeout || status != Status::Lost && ending.is_some() && is_listed;
        let outcome = Outcome { status, message, basis: is_lasting.then(|| self.basis(digests)) };
        store.keep(&self.job.key, self.folder, &outcome)?;
        Ok(outcome)
    }

    fn verdict(&self, ending: Option<&Ending>, exit: ExitStatus) -> (Status, String) {
        match ending {
            Some(Ending::InstructionLimit) => (Status::Ok, String::new()),
            Some(Ending::Exited { status }) if *status == self.job.work.status => (Status::Ok, String::new()),
            Some(Ending::Exited { status }) => {
                (Status::Failed, format!("the guest exited with status {status}"))
            }
            Some(Ending::Killed { description, .. } | Ending::Failed { description }) => {
                (Status::Failed, description.clone())
            }
            _ if self.timed_out.is_some() => {
                (Status::Timeout, format!("it ran for over {} s", self.job.work.timeout.unwrap_or_default()))
            }
            Some(_) => (Status::Lost, "the simulator was told to stop".into()),
            None if exit.code().is_none() => (Status::Lost, format!("the simulator was killed: {exit}")),
            None => (Status::Failed, last_words(&self.folder.path().join(ERRORS_FILE))),
        }
    }

    fn basis(&self, digests: &mut Digests) -> Basis {
        let list = self.folder.path().join(OPENED_FILE);
        let opened: Vec<PathBuf> = read_json(&list).unwrap_or_default();
        let _ = fs::remove_file(list);
        let inputs = self.job.work.inputs.iter().cloned().chain(opened.into_iter().map(Input::of_guest));
        let with_digest = |input: Input| {
            let digest = digests.of(&input);
            // What the run saw of a file that changed meanwhile is not known.
            let is_newer = |found: fs::Metadata| found.is_file() && changed_at(&found) > self.started.1;
            let has_changed = !input.unpacked && input.path.metadata().is_ok_and(is_newer);
            (input, if has_changed { "unknown".into() } else { digest })
        };
        Basis { host: host(), timeout: self.job.work.timeout, inputs: inputs.map(with_digest).collect() }
    }
}

fn command(job: &Job, simulator: &Simulator, store: &Store, folder: &Path) -> Command {
    let mut command = Command::new(&simulator.path);
    command.args(job.work.words.first());
    command.arg("--machine").arg(store.machine(&job.machine));
    command.arg(format!("--set=name={}", toml::Value::from(job.machine_name.as_str())));
    command.arg("--force").arg("--out").arg(folder);
    if job.work.has_guest() {
        command.arg("--list-inputs").arg(folder.join(OPENED_FILE));
    }
    command.args(job.work.words.iter().skip(1));
    for (name, value) in &job.work.environment {
        match value {
            Some(value) => command.env(name, value),
            None => command.env_remove(name),
        };
    }
    end_with_parent(&mut command);
    command
}

/// A sweep that is killed outright must not leave simulators running for hours.
#[allow(unsafe_code)]
fn end_with_parent(command: &mut Command) {
    // SAFETY: the closure makes one system call, and neither allocates nor takes a lock.
    unsafe { command.pre_exec(|| Ok(set_parent_process_death_signal(Some(Signal::KILL))?)) };
}

/// The simulator's last message in a log, or else the log's last line.
pub(crate) fn last_words(log: &Path) -> String {
    let mut tail = Vec::new();
    let _ = File::open(log).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MAX_MESSAGE_BYTES)))?;
        file.take(MAX_MESSAGE_BYTES).read_to_end(&mut tail)
    });
    let tail = String::from_utf8_lossy(&tail);
    let own = tail.lines().rev().find_map(|line| line.strip_prefix("ergscope: "));
    own.or(tail.trim_end().lines().next_back()).unwrap_or_default().into()
}
