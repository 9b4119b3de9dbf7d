//! The results folder: writing it and reading it. This crate knows nothing of the simulator's insides.

mod error;
mod folder;
mod intervals;
mod run;
mod saved;
mod stats;
mod table;

pub use error::Error;
pub use folder::{Destination, Writer, write_whole};
pub use run::{Ending, Host, KernelTotal, Mode, Program, Results, Run};
pub use saved::Folder;
pub use stats::{Stats, Value};
pub use table::{Cell, Row, Table};

const STATS_FILE: &str = "stats.json";
const MACHINE_FILE: &str = "machine.toml";
const INTERVALS_FILE: &str = "intervals.csv";
/// The page, which is made from the other files once they are written.
pub const PAGE_FILE: &str = "report.html";
/// The file with a row for each kernel launch.
pub const KERNELS_FILE: &str = "kernels.csv";
/// The file with the occupancy curves of the kernels that were launched.
pub const OCCUPANCY_FILE: &str = "occupancy.csv";
/// The folder of the files for Charm++'s tools, and how their names end.
const CHARM_FOLDER: &str = "charm";
const CHARM_ENDINGS: [&str; 3] = [".count", ".count.sts", "/reduction.txt"];
/// Every other file that a run may write. `--force` replaces these and no others.
const RUN_FILES: &[&str] = &[
    STATS_FILE,
    MACHINE_FILE,
    INTERVALS_FILE,
    KERNELS_FILE,
    OCCUPANCY_FILE,
    PAGE_FILE,
    "samples.csv",
    "accesses.csv",
    "hierarchy.csv",
    "functions.csv",
    "lines.csv",
    "stacks.folded",
    "timeline.json",
    "phases.csv",
    "entries.csv",
    "multiplexing.csv",
    "pipeline.kanata",
    "floorplan.csv",
    "cpu.flp",
    "cpu-final.steady",
    "cpu-workload.steady",
    "gpu.flp",
    "gpu-final.steady",
    "gpu-workload.steady",
];
