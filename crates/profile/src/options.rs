//! What to profile.

use std::ops::Range;

use crate::Counter;

/// What to profile. Markers work whatever this says.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// Whether to follow calls and sample source lines.
    pub functions: bool,
    /// The part of the run that counts.
    pub region: Region,
    /// Whether tracing is off until the guest turns it on.
    pub trace_off: bool,
    /// Imitate a chip that has few counters.
    pub multiplexing: Option<Multiplexing>,
    /// Write the files of Charm++'s counter tracing.
    pub charm: Option<Charm>,
    /// The counted instructions to put in a pipeline trace.
    pub pipeline: Option<Range<u64>>,
}

/// The region of interest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Region {
    /// The whole run.
    #[default]
    Whole,
    /// What lies between the guest's markers.
    Marked,
    /// Every call of the function of this name.
    Function(String),
}

/// More events than counters to count them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Multiplexing {
    /// The events. They are dealt out to the counters in turn.
    pub events: Vec<Counter>,
    /// The counters that the chip has.
    pub counters: usize,
    /// When a counter moves on to another of its events.
    pub switch: Switch,
}

/// When a counter moves on to another of its events.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    /// To the next, after each call of an entry point.
    RoundRobin,
    /// To any, after each call.
    Random,
    /// To the next, at the end of each phase.
    Phase,
}

/// The files of Charm++'s counter tracing.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Charm {
    /// What their names start with.
    pub stem: String,
    /// The machine's name.
    pub machine: String,
    /// Whether each phase has files of its own.
    pub by_phase: bool,
}
