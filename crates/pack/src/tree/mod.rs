//! Packing and unpacking the files of a tree, in place.
//!
//! `walk` finds the files and `rewrite` replaces one. At every moment, each name holds either the whole old file or
//! the whole new one. `leftovers` tidies up after a run that was killed.

mod attributes;
mod leftovers;
mod rewrite;
mod source;
mod walk;
mod writers;

use std::fmt::{self, Display};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::thread;

use crate::Codec;
use rewrite::{Outcome, Refusal};
use walk::Tree;

/// Says whether to stop early.
type Stop<'a> = &'a (dyn Fn() -> bool + Sync);

/// What [`pack`] or [`unpack`] did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The files that were rewritten. One with several names counts once.
    pub rewritten: u64,
    /// Their size before.
    pub bytes_before: u64,
    /// Their size now.
    pub bytes_after: u64,
    /// The files that needed no change.
    pub skipped: u64,
    /// The given paths that are neither files nor folders, such as symbolic links.
    pub ignored: Vec<Remark>,
    /// The files that could not be replaced safely, such as one that was being written.
    pub left_alone: Vec<Remark>,
    /// The files that met an error. None has lost anything.
    pub failures: Vec<Remark>,
}

/// Why a file was not rewritten.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Remark {
    path: PathBuf,
    cause: String,
}

/// Compresses the files under `paths`, `jobs` at a time, until `stop` says yes. Those in another codec are converted.
pub fn pack(paths: &[PathBuf], codec: Codec, jobs: usize, stop: Stop) -> Summary {
    rewrite_all(paths, Some(codec), jobs, stop)
}

/// Reverses [`pack`].
pub fn unpack(paths: &[PathBuf], jobs: usize, stop: Stop) -> Summary {
    rewrite_all(paths, None, jobs, stop)
}

fn rewrite_all(paths: &[PathBuf], goal: Option<Codec>, jobs: usize, stop: Stop) -> Summary {
    let mut tree = Tree::walk(paths);
    let mut summary = Summary::default();
    if !tree.leftovers.is_empty() {
        summary.failures = leftovers::settle(&tree.leftovers);
        tree.leftovers.iter().for_each(|path| tree.folders.touch(path));
        tree = Tree { folders: tree.folders, ..Tree::walk(paths) };
    }
    summary.failures.append(&mut tree.failures);
    summary.ignored = tree.ignored;

    // The largest go first, so that no thread is left with one of them at the end.
    tree.files.sort_by_key(|file| std::cmp::Reverse(file.size));
    let (queue, summary) = (Mutex::new(tree.files.iter()), Mutex::new(summary));
    let next = || queue.lock().expect("no worker panics").next().filter(|_| !stop());
    let work = || {
        while let Some(file) = next() {
            let outcome = rewrite::rewrite(file, goal, &tree.folders, stop);
            summary.lock().expect("no worker panics").add(&file.names[0], outcome);
        }
    };
    thread::scope(|scope| {
        for _ in 1..jobs.min(tree.files.len()) {
            // If the host has no more threads, those that it gave do the work.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });

    let mut summary = summary.into_inner().expect("no worker panics");
    summary.failures.extend(tree.folders.finish());
    summary.failures.sort();
    summary.left_alone.sort();
    summary
}

impl Summary {
    fn add(&mut self, path: &Path, outcome: Result<Outcome, Refusal>) {
        match outcome {
            Ok(Outcome::Rewritten { before, after }) => {
                self.rewritten += 1;
                self.bytes_before += before;
                self.bytes_after += after;
            }
            Ok(Outcome::Skipped) => self.skipped += 1,
            Err(Refusal::Stopped) => {}
            Err(Refusal::Unsafe(cause)) => self.left_alone.push(Remark::new(path, cause)),
            Err(Refusal::Failed(error)) => self.failures.push(Remark::new(path, error)),
        }
    }
}

impl Remark {
    fn new(path: &Path, cause: impl Display) -> Remark {
        Remark { path: path.into(), cause: cause.to_string() }
    }
}

impl Display for Remark {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.cause)
    }
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
