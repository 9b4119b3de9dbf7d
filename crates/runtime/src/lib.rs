//! The GPU libraries that guest programs call. Nothing here knows of timing.
//!
//! A guest's `libOpenCL` or `libcudart` is a few bytes for each function (`stub`), which trap into the [`Runtime`].
//! `opencl` and `cuda` check the arguments and keep the objects. Beneath them, `driver` has what any GPU API needs:
//! device memory, commands that wait for one another, blocked calls and callbacks. `compiler` runs clang on OpenCL
//! kernels, and `nvcc` on CUDA programs. `multi2sim` is the driver for programs that bring Multi2Sim's library.
//!
//! A command that is ready becomes [`Work`]. Whoever models the GPU takes it, and says when it has finished.

mod compiler;
mod cuda;
mod device;
mod driver;
mod guest;
mod multi2sim;
mod nvcc;
mod opencl;
mod runtime;
mod stub;

pub use compiler::{BuildError, KernelResources, kernel_cache, kernel_resources, opencl_compiler};
pub use cuda::is_cuda;
pub use device::{DeviceInfo, Direction, UnitInfo, Work, WorkKind};
pub use nvcc::{NvccError, cuda_compiler, nvcc, write_cuda_toolkit};
pub use runtime::{Runtime, install};
