//! stats.json: the statistics, and the facts of the run that gave them.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::About;
use crate::{Error, STATS_FILE, Stats};

/// The version of stats.json. It grows only when an older reader would misread the file.
const FORMAT: u64 = 1;
const MAX_FILE_MIB: u64 = 256;

/// What a run found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Results {
    /// How it was run.
    pub run: Run,
    /// Its statistics, which are the same on every repeat.
    pub stats: Stats,
}

/// The facts of a run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Run {
    /// The simulator's version.
    pub version: String,
    /// The simulator's own arguments, from its name on.
    pub command_line: Vec<String>,
    /// The machine's name.
    pub machine: String,
    /// The `--set` changes to the machine.
    pub settings: Vec<String>,
    /// How closely it was simulated.
    pub mode: Mode,
    /// The programs that it started.
    pub programs: Vec<Program>,
    /// Instructions to run before the warm-up.
    pub skip: u64,
    /// Instructions to run in detail before counting.
    pub warmup: u64,
    /// How it ended.
    pub ending: Ending,
    /// The simulator's exit status.
    pub status: u8,
    /// The simulator's warnings.
    pub warnings: Vec<String>,
    /// The GPU kernels that took the longest, longest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernels: Vec<KernelTotal>,
    /// What it cost.
    pub host: Host,
}

/// How closely a run is simulated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    /// Cycle by cycle.
    #[default]
    Detailed,
    /// With counts and no time.
    Functional,
    /// Cycle by cycle in short windows, from which the rest is estimated.
    Sampled,
}

/// A program that a run started.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Program {
    /// Its name and arguments.
    pub command: Vec<String>,
    /// The cores that it was pinned to. None means any.
    pub cores: Vec<usize>,
}

/// A GPU kernel's counts, over all its launches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct KernelTotal {
    /// Its name in the source.
    pub name: String,
    /// Its launches that ended.
    pub launches: u64,
    /// Its share of `gpu.instructions`.
    pub instructions: u64,
    /// Its share of `gpu.cycles`.
    pub cycles: u64,
    /// Its share of `gpu.stalls.CAUSE`, by cause.
    pub stalls: BTreeMap<String, u64>,
}

/// How a run ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Ending {
    /// The guest exited.
    Exited {
        /// Its exit status.
        status: u8,
    },
    /// A signal killed the guest.
    Killed {
        /// The signal's number.
        signal: u8,
        /// What happened, and where.
        description: String,
    },
    /// It reached `--max-instructions`.
    InstructionLimit,
    /// The simulator was told to stop.
    Interrupted {
        /// The signal that it got.
        signal: u8,
    },
    /// The simulator could not go on.
    Failed {
        /// Why.
        description: String,
    },
    /// An ending that this release does not know.
    #[default]
    #[serde(other)]
    Unknown,
}

/// What a run cost on the host.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Host {
    /// When it started, in seconds since 1970.
    pub started_unix_seconds: u64,
    /// The time that passed.
    pub wall_seconds: f64,
    /// The processor time that it took, user and system.
    pub cpu_seconds: f64,
    /// The instructions that it simulated, uncounted ones included.
    pub instructions: u64,
    /// Those instructions for each second of processor time.
    pub instructions_per_cpu_second: f64,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    format: u64,
    #[serde(flatten)]
    content: T,
}

impl Results {
    /// Reads a results folder, or its stats.json by name.
    pub fn read(path: &Path) -> Result<Results, Error> {
        let file = if path.is_dir() { path.join(STATS_FILE) } else { path.into() };
        if path.is_dir() && !file.exists() {
            return Err(Error::new(path, format!("this is not a results folder: it has no {STATS_FILE}")));
        }
        let mut text = String::new();
        ergscope_pack::open(&file)
            .and_then(|open| open.take(MAX_FILE_MIB << 20).read_to_string(&mut text))
            .about(&file)?;
        if text.len() as u64 == MAX_FILE_MIB << 20 {
            return Err(Error::new(&file, format!("the file is over the limit of {MAX_FILE_MIB} MiB")));
        }
        Results::parse(text.trim_start_matches('\u{feff}')).about(&file)
    }

    fn parse(text: &str) -> Result<Results, String> {
        let damaged = |error: serde_json::Error| format!("these are not the results of a run: {error}");
        match serde_json::from_str::<Versioned<()>>(text).map_err(damaged)?.format {
            FORMAT => serde_json::from_str(text).map_err(damaged),
            other => {
                Err(format!("this release reads format {FORMAT}, not format {other}; use a newer Ergscope"))
            }
        }
    }

    pub(crate) fn to_json(&self) -> String {
        let versioned = Versioned { format: FORMAT, content: self };
        serde_json::to_string_pretty(&versioned).expect("results are plain data") + "\n"
    }
}
