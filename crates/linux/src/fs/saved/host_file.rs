//! A file of the host, as a checkpoint describes it. Paths name files, since device and inode numbers differ
//! between hosts.

use std::fs::File;
use std::io::{self, Read};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::checkpoint::Text;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct SavedHostFile {
    /// Empty if it has no name.
    pub(super) path: Text,
    /// The numbers of its inode and its device, if the guest has been told them.
    pub(super) inode: Option<u64>,
    pub(super) device: Option<usize>,
    /// Accessed, modified and changed, in seconds and nanoseconds, if the guest has been told them.
    pub(super) times: Option<[[u64; 2]; 3]>,
    /// Whether it is a FIFO with a host process at its other end.
    pub(super) host_fifo: bool,
    pub(super) content: Content,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Content {
    /// The guest does not depend on it now.
    Unchecked,
    /// It is open or mapped, and must be the same.
    Input(Fingerprint),
    /// A library that the simulator provides.
    Library {
        stem: String,
        fingerprint: Fingerprint,
    },
    /// The guest has written it, and perhaps `made` it. Its bytes are among the checkpoint's data.
    Written {
        fingerprint: Fingerprint,
        mode: u32,
        made: bool,
        open: bool,
    },
    /// A memfd or a deleted file. Its bytes are among the checkpoint's data.
    Unnamed {
        bytes: u64,
        mode: u32,
        seals: u32,
    },
    /// The guest made these four.
    Folder {
        mode: u32,
    },
    Link {
        target: Text,
    },
    Fifo {
        mode: u32,
    },
    Socket {
        mode: u32,
    },
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Fingerprint {
    pub(super) bytes: u64,
    pub(super) sha256: String,
}

impl Fingerprint {
    pub(super) fn of(mut content: impl Read) -> io::Result<Fingerprint> {
        let mut digest = Sha256::new();
        let bytes = io::copy(&mut content, &mut digest)?;
        Ok(Fingerprint { bytes, sha256: hexadecimal(digest) })
    }

    /// Whether a file starts with the bytes that this was taken of.
    pub(super) fn starts(&self, path: &Path) -> io::Result<bool> {
        Ok(Fingerprint::of(File::open(path)?.take(self.bytes))? == *self)
    }

    pub(super) fn matches(&self, path: &Path) -> io::Result<bool> {
        let metadata = path.metadata()?;
        Ok(metadata.is_file() && metadata.len() == self.bytes && self.starts(path)?)
    }
}

pub(super) fn hexadecimal(digest: Sha256) -> String {
    format!("{:x}", digest.finalize())
}

/// A path that opens a descriptor's file anew, whatever has become of its name.
pub(super) fn path_through(fd: &impl AsFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_fd().as_raw_fd()).into()
}

pub(super) fn about(path: &Path, error: io::Error) -> io::Error {
    io::Error::other(format!("{}: {error}", path.display()))
}
