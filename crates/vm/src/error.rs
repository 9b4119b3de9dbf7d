//! Why an access or a change of mapping fails.

/// What the guest tried to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// A load.
    Read,
    /// A store.
    Write,
    /// An instruction fetch.
    Execute,
}

/// Why an access failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// No region holds the address.
    #[error("nothing is mapped there")]
    Unmapped,
    /// The region does not allow the access.
    #[error("the page's protection forbids it")]
    Protected,
    /// The page lies past the end of the mapped file, or could not be read.
    #[error("the page is past the end of the mapped file")]
    BeyondFile,
    /// Every frame is in use.
    #[error("the guest has reached its memory limit")]
    OutOfMemory,
}

/// A failed access.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot {} address {address:#x}: {cause}", access.verb())]
pub struct Fault {
    /// The first byte that could not be reached.
    pub address: u64,
    /// What was tried.
    pub access: Access,
    /// Why it failed.
    pub cause: Cause,
}

impl Access {
    fn verb(self) -> &'static str {
        match self {
            Access::Read => "read",
            Access::Write => "write",
            Access::Execute => "execute",
        }
    }
}

/// A refused change of mapping. The address space is as it was.
#[derive(Debug, thiserror::Error)]
pub enum MapError {
    /// The range or file offset is not page-aligned, is empty, or leaves user space.
    #[error("the range is empty, misaligned or outside user space")]
    BadRange,
    /// Part of the range is not mapped.
    #[error("part of the range is not mapped")]
    Unmapped,
    /// A region cannot grow in place.
    #[error("another region is in the way")]
    Occupied,
    /// A shared mapping of a file that was opened read-only cannot become writable.
    #[error("the file is not open for writing")]
    ReadOnlyFile,
    /// The space would hold more than [`MAX_REGIONS`](crate::MAX_REGIONS).
    #[error("an address space holds at most {} regions", crate::MAX_REGIONS)]
    TooManyRegions,
    /// The host refused.
    #[error(transparent)]
    Host(#[from] std::io::Error),
}
