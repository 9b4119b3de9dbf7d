//! Counters for each function, entry point and phase of a guest, and pipeline traces.
//!
//! A core executes a block when it fetches it, and knows its cost only when it commits it. So the [`Profiler`]
//! works in two passes. As blocks execute, `follower` notices calls, returns and jumps between functions, and
//! each ends a *step*. When the core's reading for a step has come, `steps` works out what it cost, and `books`
//! charges that to the thread's `calls` and `markers`. `symbols` says which function an address is in, and
//! `output` writes the files. A sampled run keeps a `digest` of each window, and charges it again for what it skips.

mod books;
mod calls;
mod counts;
mod digest;
mod energy;
mod follower;
mod konata;
mod markers;
mod options;
mod output;
mod profiler;
mod share;
mod steps;
mod symbols;
mod timeline;

pub use counts::Counter;
pub(crate) use counts::Counts;
pub use digest::{Digest, Skipped};
pub use konata::PipelineTrace;
pub use markers::SavedMarkers;
pub use options::{Charm, Multiplexing, Options, Region, Switch};
pub use output::{File, Profile};
pub use profiler::Profiler;
