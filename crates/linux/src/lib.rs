//! Linux as a guest program sees it: processes, files and system calls.
//!
//! The [`Kernel`] has no timing of its own. Its caller runs each cpu's user code with [`Kernel::execute`],
//! and calls [`Kernel::enter`] with the time at every trap and whenever [`Kernel::wants_entry`] says so.
//! [`RoundRobin`] is the smallest such caller.
//!
//! `entry` is the way in and out, `syscall` the table of calls, and `i386` the table for 32-bit programs. The
//! handlers are in `task` (threads and processes), `mm`, `fs`, `ipc`, `signal` and `time`. `sched` decides who
//! runs, `loader` builds a program's address space, and `synthetic` writes `/proc`, `/sys` and `/dev`.
//! `checkpoint` saves and restores it all.

mod abi;
mod checkpoint;
mod counters;
mod entry;
mod errno;
mod fs;
mod i386;
mod inspect;
mod ipc;
mod kernel;
mod launch;
mod library;
mod loader;
mod mm;
mod platform;
mod round_robin;
mod sched;
mod signal;
mod spawn;
mod symbols;
mod synthetic;
mod syscall;
mod table;
mod task;
mod time;
mod user;

pub use checkpoint::{SavedKernel, Snapshot, Surroundings};
pub use i386::DriverRequest;
pub use kernel::Kernel;
pub use launch::{Ending, Idle, Launch, LoadError};
pub use library::{Caller, LIBRARY_CALLS, LibraryCall, LibraryReply};
pub use platform::{Cache, CacheKind, Core, Platform};
pub use round_robin::RoundRobin;
pub use symbols::{demangle, obscurity};
pub use task::{Pid, Tid};
