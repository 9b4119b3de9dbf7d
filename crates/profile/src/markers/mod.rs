//! What a guest says through include/ergscope.h, and the tables that follow from it.

mod entries;
mod multiplexer;
mod names;
mod phases;
mod region;
mod saved;

pub(crate) use entries::{Entries, Key, OVERVIEW, Row};
use ergscope_linux::Kernel;
use ergscope_x86::gpr::RAX;
pub(crate) use phases::{Phase, Phases, Usage};
pub(crate) use region::RegionWatch;
pub use saved::SavedMarkers;

/// A longer name is cut.
const LONGEST_NAME: u64 = 200;

/// A marker that concerns only the thread that executes it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum ThreadMarker {
    EntryBegin(u32),
    EntryEnd,
    IdleBegin,
    IdleEnd,
}

/// A marker that concerns every cpu, so that all must drain first.
#[derive(Clone, Debug)]
pub(crate) enum MachineMarker {
    PhaseBegin(Option<String>),
    PhaseEnd,
    Tracing(bool),
}

pub(crate) enum Marker {
    RegionBegin,
    RegionEnd,
    Machine(MachineMarker),
    Thread(ThreadMarker),
}

impl Marker {
    /// The marker that the thread on a cpu has just executed. The codes are those of the header.
    pub(crate) fn read(code: u8, cpu: usize, kernel: &mut Kernel, entries: &mut Entries) -> Option<Marker> {
        let mut name = || {
            let bytes =
                kernel.read_while(cpu, kernel.registers(cpu).gpr[RAX], LONGEST_NAME, |byte| byte != 0);
            (!bytes.is_empty()).then(|| String::from_utf8_lossy(&bytes).into_owned())
        };
        Some(match code {
            1 => Marker::RegionBegin,
            2 => Marker::RegionEnd,
            3 => Marker::Machine(MachineMarker::PhaseBegin(name())),
            4 => Marker::Machine(MachineMarker::PhaseEnd),
            5 => Marker::Thread(ThreadMarker::EntryBegin(
                entries.names.id(name().as_deref().unwrap_or("(unnamed)")),
            )),
            6 => Marker::Thread(ThreadMarker::EntryEnd),
            7 => Marker::Thread(ThreadMarker::IdleBegin),
            8 => Marker::Thread(ThreadMarker::IdleEnd),
            9 => Marker::Machine(MachineMarker::Tracing(true)),
            10 => Marker::Machine(MachineMarker::Tracing(false)),
            _ => return None,
        })
    }
}
