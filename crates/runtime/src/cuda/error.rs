//! `cudaError_t`.

use ergscope_gpu_isa::{Cause, OutOfMemory};
use ergscope_linux::LibraryCall;

use super::Api;
use crate::guest::BadAddress;

pub(super) type Result<T = ()> = std::result::Result<T, Error>;

macro_rules! errors {
    ($($name:ident = $code:literal, $text:literal;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Error {
            $($name = $code),*
        }

        /// A code's name and its text.
        fn describe(code: u32) -> [&'static str; 2] {
            match code {
                0 => ["cudaSuccess", "no error"],
                $($code => [concat!("cudaError", stringify!($name)), $text],)*
                _ => ["unrecognized error code"; 2],
            }
        }
    };
}

errors! {
    InvalidValue = 1, "invalid argument";
    MemoryAllocation = 2, "out of memory";
    InvalidConfiguration = 9, "invalid configuration argument";
    InvalidPitchValue = 12, "invalid pitch argument";
    InvalidSymbol = 13, "invalid device symbol";
    InvalidMemcpyDirection = 21, "invalid copy direction for memcpy";
    MissingConfiguration = 52, "__global__ function call is not configured";
    InvalidDeviceFunction = 98, "invalid device function";
    InvalidDevice = 101, "invalid device ordinal";
    UnsupportedLimit = 215, "limit is not supported on this architecture";
    InvalidResourceHandle = 400, "invalid resource handle";
    NotReady = 600, "device not ready";
    IllegalAddress = 700, "an illegal memory access was encountered";
    LaunchOutOfResources = 701, "too many resources requested for launch";
    Assert = 710, "device-side assert triggered";
    HostMemoryAlreadyRegistered = 712, "part or all of the requested memory range is already mapped";
    HostMemoryNotRegistered = 713, "pointer does not correspond to a registered memory region";
    LaunchFailure = 719, "unspecified launch failure";
    NotSupported = 801, "operation not supported";
}

pub(super) fn require(condition: bool, error: Error) -> Result {
    if condition { Ok(()) } else { Err(error) }
}

impl From<BadAddress> for Error {
    fn from(_: BadAddress) -> Error {
        Error::InvalidValue
    }
}

impl From<OutOfMemory> for Error {
    fn from(_: OutOfMemory) -> Error {
        Error::MemoryAllocation
    }
}

impl Error {
    /// What a real GPU reports for a fault.
    pub(super) fn of_fault(cause: &Cause) -> Error {
        match cause {
            Cause::Outside { .. } | Cause::Stack => Error::IllegalAddress,
            Cause::Assertion => Error::Assert,
            _ => Error::LaunchFailure,
        }
    }
}

impl Api<'_> {
    /// Fails once a kernel has.
    pub(super) fn check_device(&self) -> Result {
        self.context.sticky_error.map_or(Ok(()), Err)
    }

    pub(super) fn last_error(&mut self, call: &LibraryCall, clear: bool) -> u64 {
        let last = &mut self.context.thread(call).last_error;
        let last = if clear { last.take() } else { *last };
        self.context.sticky_error.or(last).map_or(0, |error| error as u64)
    }

    pub(super) fn error_name(&mut self, code: u32) -> u64 {
        self.lasting_text(describe(code)[0])
    }

    pub(super) fn error_text(&mut self, code: u32) -> u64 {
        self.lasting_text(describe(code)[1])
    }

    fn lasting_text(&mut self, text: &'static str) -> u64 {
        *self.context.texts.entry(text).or_insert_with(|| {
            let address = self.guest.map(text.len() as u64 + 1);
            address.filter(|&address| self.guest.write(address, text.as_bytes()).is_ok()).unwrap_or(0)
        })
    }
}
