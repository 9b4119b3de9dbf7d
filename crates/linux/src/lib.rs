//! Linux as a guest program sees it: processes, files and system calls.

#[allow(dead_code)]
mod errno;
mod launch;
#[allow(dead_code)]
mod platform;

pub use launch::{Ending, Idle, Launch, LoadError};
pub use platform::{Cache, CacheKind, Core, Platform};
