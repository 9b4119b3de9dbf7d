//! The standard streams. They belong to the run, so a restored guest gets those of the new one.

use sha2::{Digest, Sha256};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Stream {
    /// The simulator's own input.
    Input,
    /// A file that the launch named as input.
    NamedInput,
    Output,
    Error,
}

impl Stream {
    pub(super) fn own(descriptor: i32) -> Option<Stream> {
        [Stream::Input, Stream::Output, Stream::Error].get(descriptor as usize).copied()
    }

    pub(super) fn is_input(self) -> bool {
        matches!(self, Stream::Input | Stream::NamedInput)
    }
}

/// What guests have read from a standard input that is a pipe, which has no offset to tell.
#[derive(Clone, Default)]
pub(crate) struct Intake {
    pub(super) bytes: u64,
    pub(super) digest: Sha256,
}

impl Intake {
    pub(super) fn add(&mut self, bytes: &[u8]) {
        self.bytes += bytes.len() as u64;
        self.digest.update(bytes);
    }
}
