//! A view of the micro-ops in a thread's window, for pipeline traces.

use ergscope_x86::uop::Class;

use super::window::Marks;
use crate::Core;

/// How far a micro-op has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// In the micro-op queue.
    Fetched,
    /// In the reorder buffer, waiting for its sources or a port.
    Dispatched,
    /// In a functional unit or the load-store unit.
    Issued,
    /// Waiting for a cache or TLB miss.
    Missed,
    /// Waiting to commit.
    Done,
}

/// A micro-op between fetch and commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InFlight {
    /// Its place in program order. The places of a wrong path are used again.
    pub sequence: u64,
    /// The address of its instruction.
    pub address: u64,
    /// What it does.
    pub class: Class,
    /// The instructions that are complete when it commits.
    pub retires: u8,
    /// Whether it will be squashed.
    pub wrong_path: bool,
    /// How far it has come.
    pub stage: Stage,
}

impl Core {
    /// A thread's micro-ops after the cycle `cycle`, oldest first.
    pub fn in_flight(&self, thread: usize, cycle: u64) -> impl Iterator<Item = InFlight> {
        let window = &self.threads[thread].window;
        (window.head..window.fetched).map(move |sequence| {
            let entry = window.at(sequence);
            let stage = match entry.marks {
                _ if sequence >= window.dispatched => Stage::Fetched,
                marks if marks.contains(Marks::MISSED) => Stage::Missed,
                marks if !marks.contains(Marks::ISSUED) => Stage::Dispatched,
                _ if entry.time > cycle => Stage::Issued,
                _ => Stage::Done,
            };
            let wrong_path = entry.marks.contains(Marks::WRONG_PATH);
            InFlight {
                sequence,
                address: entry.pc,
                class: entry.op.class,
                retires: entry.op.retires,
                wrong_path,
                stage,
            }
        })
    }
}
