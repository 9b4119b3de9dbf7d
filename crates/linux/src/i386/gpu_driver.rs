//! How 32-bit programs that are linked statically with Multi2Sim's OpenCL library reach a GPU driver. The kernel
//! only recognises their requests. Its caller answers them, as it does a provided library's calls.

use std::path::Path;

use crate::abi::{RAX, RBX};
use crate::task::Thread;
use crate::{Kernel, LibraryCall};

/// The files of `/dev` that the library of Multi2Sim 5.0 looks for. It sends its requests to the second.
pub(crate) const DRIVER_FILES: [&str; 2] = ["multi2sim", "southern-islands"];

const IOCTL: u64 = 54;
/// Multi2Sim 4 took this number, which Linux has given to `epoll_create1`. No request is a valid argument of that.
const PRIVATE_CALL: u64 = 329;
const PRIVATE_REQUESTS: std::ops::Range<u64> = 1..32;

/// A request of Multi2Sim's OpenCL library to its driver.
#[derive(Clone, Copy, Debug)]
pub enum DriverRequest {
    /// Version 4 makes a system call of its own.
    SystemCall {
        /// What it asks.
        code: u64,
        /// The arguments.
        arguments: [u64; 5],
    },
    /// Version 5 calls `ioctl`.
    Ioctl {
        /// What it asks.
        code: u64,
        /// For most requests, the address of the arguments.
        argument: u64,
    },
}

impl LibraryCall {
    /// What the call asks of the driver, unless it comes from a provided library.
    pub fn driver_request(&self) -> Option<DriverRequest> {
        match (self.number, self.arguments) {
            (PRIVATE_CALL, [code, arguments @ ..]) => Some(DriverRequest::SystemCall { code, arguments }),
            (IOCTL, [_, code, argument, ..]) => Some(DriverRequest::Ioctl { code, argument }),
            _ => None,
        }
    }
}

impl Kernel {
    /// Whether the system call in a 32-bit thread's registers is a [`DriverRequest`].
    pub(crate) fn asks_gpu_driver(&self, thread: &Thread) -> bool {
        let first = thread.registers.gpr[RBX];
        match thread.registers.gpr[RAX] {
            PRIVATE_CALL => PRIVATE_REQUESTS.contains(&first),
            IOCTL => {
                self.processes[thread.pid].descriptors.0.get(&(first as i32)).is_some_and(|descriptor| {
                    self.files[descriptor.file].path == Path::new("/dev").join(DRIVER_FILES[1])
                })
            }
            _ => false,
        }
    }
}
