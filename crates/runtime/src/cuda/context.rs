//! What one process has made with the runtime.

use std::collections::BTreeMap;

use ergscope_linux::{LibraryCall, Tid};

use super::error::Error;
use super::launch::Configuration;
use super::memory::Allocation;
use super::mirror::Mirror;
use super::module::{Binary, Symbol};
use super::stream::{Event, Sequel, Stream};
use crate::driver::CommandId;

#[derive(Default)]
pub(super) struct Context {
    pub(super) threads: BTreeMap<Tid, Thread>,
    /// By handle.
    pub(super) binaries: BTreeMap<u64, Binary>,
    pub(super) streams: BTreeMap<u64, Stream>,
    pub(super) events: BTreeMap<u64, Event>,
    /// Kernels and variables, by the address of their stand-in on the host.
    pub(super) symbols: BTreeMap<u64, Symbol>,
    /// By address.
    pub(super) allocations: BTreeMap<u64, Allocation>,
    pub(super) mirrors: BTreeMap<u64, Mirror>,
    /// Every command that has not ended.
    pub(super) sequels: BTreeMap<CommandId, Sequel>,
    /// The last commands of streams that have been destroyed.
    pub(super) left_behind: Vec<CommandId>,
    /// Why a kernel failed. Every later call for the device fails alike.
    pub(super) sticky_error: Option<Error>,
    /// The program's copies of error texts.
    pub(super) texts: BTreeMap<&'static str, u64>,
    pub(super) limits: BTreeMap<u32, u64>,
}

#[derive(Default)]
pub(super) struct Thread {
    pub(super) last_error: Option<Error>,
    /// What `<<<…>>>` has pushed. A kernel's argument may itself launch one.
    pub(super) configurations: Vec<Configuration>,
    /// Its `cudaStreamPerThread`, once it has used that.
    pub(super) stream: Option<u64>,
}

impl Context {
    pub(super) fn thread(&mut self, call: &LibraryCall) -> &mut Thread {
        self.threads.entry(call.thread).or_default()
    }
}
