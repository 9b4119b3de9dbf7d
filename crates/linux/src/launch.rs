//! What a caller asks the kernel to run, and what comes of it.

use std::ffi::OsString;
use std::path::PathBuf;

/// A program to start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    /// A path, or a name to find on the `PATH` of `env`. It is also the guest's `argv[0]`.
    pub program: OsString,
    /// The arguments after the program's name.
    pub args: Vec<OsString>,
    /// The whole environment, as names and values.
    pub env: Vec<(OsString, OsString)>,
    /// The working directory, where a relative `program` is also looked for; the simulator's if absent.
    pub cwd: Option<PathBuf>,
    /// A file for standard input; the simulator's own if absent.
    pub stdin: Option<PathBuf>,
    /// A file to create for standard output; the simulator's own if absent.
    pub stdout: Option<PathBuf>,
    /// A file to create for standard error; the simulator's own if absent.
    pub stderr: Option<PathBuf>,
    /// The cpus that the program and its children are confined to; all if absent.
    pub affinity: Option<Vec<usize>>,
}

/// Why the kernel or a program could not start. The message names the file and the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct LoadError {
    pub(crate) message: String,
    /// What `execve` returns for it.
    pub(crate) errno: crate::errno::Errno,
}

impl LoadError {
    pub(crate) fn new(errno: crate::errno::Errno, message: impl Into<String>) -> LoadError {
        LoadError { message: message.into(), errno }
    }
}

/// How a run ended. With several programs, the first in launch order that did not exit with 0 decides.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The program exited with this status.
    Exited(u8),
    /// A signal killed the program.
    Killed {
        /// The signal's number.
        signal: u8,
        /// A sentence that names the signal and, for a crash, the address and the function.
        description: String,
    },
    /// The guest met one of the simulator's limits.
    Failed(String),
}

/// What happens next when no cpu has a thread.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Idle {
    /// Nothing until this time: jump there and call `advance`.
    Until(u64),
    /// A cpu may want entry now, or the host interrupted a wait for its input: check for Ctrl-C and go on.
    Ready,
    /// Nothing can ever run again. The text says who waits on what.
    Deadlock(String),
    /// The run has an ending.
    Finished,
}
