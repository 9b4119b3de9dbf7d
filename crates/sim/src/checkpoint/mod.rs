//! A checkpoint file: a header and the state as JSON, then the bytes of files and of memory.
//!
//! docs/checkpoints.md describes the format. `container` compresses and checks it.

pub(crate) mod container;

use std::io::{self, Read, Write};
use std::path::Path;

use ergscope_linux::SavedKernel;
use ergscope_profile::SavedMarkers;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::Error;

/// The one instruction set that machines have. It takes in 32-bit programs.
pub(crate) const INSTRUCTION_SET: &str = "x86-64";
const LARGEST_SECTION_MIB: u64 = 512;

/// What a checkpoint says of itself.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CheckpointHeader {
    /// The release that wrote it.
    pub version: String,
    /// What a machine must execute to restore it.
    pub instruction_set: String,
    /// The name of the machine that it was made on.
    pub machine: String,
    /// The instructions since the programs started.
    pub instructions: u64,
    /// The name and the arguments of each program.
    pub programs: Vec<Vec<String>>,
}

/// `K` is a [`SavedKernel`], or a reference to one.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct State<K = SavedKernel> {
    /// The guest's clock: whole nanoseconds, and the rest.
    pub(crate) clock_ns: u64,
    pub(crate) clock_fs: u32,
    pub(crate) markers: SavedMarkers,
    pub(crate) kernel: K,
}

/// What came before a restored run.
#[derive(Default)]
pub(crate) struct Past {
    pub(crate) instructions: u64,
    pub(crate) markers: SavedMarkers,
}

impl CheckpointHeader {
    /// Checks a whole checkpoint against its checksum, and reads its header.
    pub fn read(path: &Path) -> Result<CheckpointHeader, Error> {
        let header = container::open(path).and_then(|mut content| read_section(&mut content));
        header.map_err(|error| Error::Checkpoint(format!("{}: {error}", path.display())))
    }
}

pub(crate) fn write_section(output: &mut dyn Write, section: &impl Serialize) -> io::Result<()> {
    let json = serde_json::to_vec(section)?;
    check_size(json.len() as u64)?;
    output.write_all(&(json.len() as u64).to_le_bytes())?;
    output.write_all(&json)
}

pub(crate) fn read_section<T: DeserializeOwned>(input: &mut dyn Read) -> io::Result<T> {
    let (mut length, mut json) = ([0; 8], Vec::new());
    input.read_exact(&mut length)?;
    check_size(u64::from_le_bytes(length))?;
    input.take(u64::from_le_bytes(length)).read_to_end(&mut json)?;
    serde_json::from_slice(&json).map_err(|error| {
        let ours = env!("CARGO_PKG_VERSION");
        let cause = error.to_string().replace(char::is_control, "?");
        io::Error::other(format!(
            "this release, {ours}, cannot read its state; a later one may have written it: {cause:.200}"
        ))
    })
}

fn check_size(bytes: u64) -> io::Result<()> {
    let problem = || io::Error::other(format!("its state is over the limit of {LARGEST_SECTION_MIB} MiB"));
    if bytes <= LARGEST_SECTION_MIB << 20 { Ok(()) } else { Err(problem()) }
}
