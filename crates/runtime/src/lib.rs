//! The GPU libraries that guest programs call. Nothing here knows of timing.
//!
//! A guest's `libOpenCL.so.1` is a few bytes for each function (`stub`), which trap into the [`Runtime`].
//! `opencl` checks the arguments and keeps the objects. Beneath it, `driver` has what any GPU API needs: device
//! memory, commands that wait for one another, blocked calls and callbacks. `compiler` runs clang.
//!
//! A command that is ready becomes [`Work`]. Whoever models the GPU takes it, and says when it has finished.

mod compiler;
mod device;
mod driver;
mod guest;
mod opencl;
mod runtime;
mod stub;

pub use compiler::{BuildError, KernelResources, kernel_resources};
pub use device::{DeviceInfo, Direction, Work, WorkKind};
pub use runtime::{Runtime, install};
