//! Names files by their content, and remembers the answers, since a trace may take minutes to read.

use std::collections::BTreeMap;
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// File times are coarse, so a file that is younger than this may change again and show the same time.
const SETTLED: Duration = Duration::from_secs(2);
const HEX_DIGITS: usize = 20;

/// A file that a run depends on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Input {
    pub(crate) path: PathBuf,
    /// Whether the simulator reads it, and so sees through packing. A guest does not.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) unpacked: bool,
}

/// Digests, by the stamp that each file had.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Digests(BTreeMap<String, String>);

pub(crate) fn of_text(text: &str) -> String {
    hex(Sha256::new_with_prefix(text))
}

fn hex(hash: Sha256) -> String {
    hash.finalize().iter().take(HEX_DIGITS / 2).map(|byte| format!("{byte:02x}")).collect()
}

/// When the content or the attributes last changed. No program can set this time.
pub(crate) fn changed_at(metadata: &Metadata) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::new(metadata.ctime().max(0) as u64, metadata.ctime_nsec() as u32)
}

impl Input {
    pub(crate) fn of_guest(path: impl Into<PathBuf>) -> Input {
        Input { path: path.into(), unpacked: false }
    }

    pub(crate) fn of_simulator(path: impl Into<PathBuf>) -> Input {
        Input { path: path.into(), unpacked: true }
    }
}

impl Digests {
    /// A file's content, a folder's names, or a word for anything else.
    pub(crate) fn of(&mut self, input: &Input) -> String {
        self.try_of(input).unwrap_or_else(|error| error.kind().to_string())
    }

    pub(crate) fn try_of(&mut self, input: &Input) -> io::Result<String> {
        let metadata = input.path.metadata()?;
        if metadata.is_dir() {
            let mut names: Vec<_> =
                fs::read_dir(&input.path)?.flatten().map(|entry| entry.file_name()).collect();
            names.sort();
            return Ok(of_text(&format!("{names:?}")));
        }
        if !metadata.is_file() || is_made_up(&input.path) {
            return Ok("special".into());
        }
        let (inode, size, time) = (metadata.ino(), metadata.len(), (metadata.ctime(), metadata.ctime_nsec()));
        let stamp = format!("{inode} {size} {time:?} {} {}", input.unpacked, input.path.display());
        if let Some(known) = self.0.get(&stamp) {
            return Ok(known.clone());
        }
        let is_settled = changed_at(&metadata).elapsed().is_ok_and(|age| age > SETTLED);
        let digest = if input.unpacked {
            of_stream(ergscope_pack::open(&input.path)?)
        } else {
            of_stream(File::open(&input.path)?)
        }?;
        if is_settled {
            self.0.insert(stamp, digest.clone());
        }
        Ok(digest)
    }
}

/// A guest sees the simulator's own version of these files.
fn is_made_up(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|path| path.starts_with("/proc") || path.starts_with("/sys"))
}

fn of_stream(mut input: impl Read) -> io::Result<String> {
    let mut hash = Sha256::new();
    io::copy(&mut input, &mut hash)?;
    Ok(hex(hash))
}
