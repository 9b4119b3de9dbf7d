//! What the runtime is told of a GPU, and what it asks of one.

use ergscope_gpu_isa::{Isa, Launch, Resources};
use ergscope_vm::SpaceId;

/// A GPU, as programs may query it.
pub struct DeviceInfo {
    /// Its name.
    pub name: String,
    /// Its instruction set.
    pub isa: Isa,
    /// Its compute units.
    pub units: u32,
    /// Its clock.
    pub clock_mhz: u32,
    /// The room for buffers and programs.
    pub memory_bytes: u64,
    /// The most local memory that a work-group may have.
    pub local_bytes: u32,
    /// The size of the cache in front of its memory.
    pub cache_bytes: u64,
    /// That cache's block size.
    pub cache_line_bytes: u32,
    /// Whether its memory is the CPU's.
    pub shares_host_memory: bool,
    /// Its memory's transfers a second, halved, as CUDA states them.
    pub memory_clock_khz: u32,
    /// The width of all its memory channels.
    pub memory_bus_bits: u32,
    /// NVIDIA's major and minor version of it. Other GPUs have zeros.
    pub compute_capability: [u32; 2],
    /// What one compute unit holds.
    pub unit: UnitInfo,
}

/// What a compute unit holds at once.
pub struct UnitInfo {
    /// Registers of 32 bits.
    pub registers: u32,
    /// Wavefronts.
    pub wavefronts: u32,
    /// Work-groups, at most.
    pub groups: u32,
    /// Work-groups of so many work-items, with such needs.
    pub resident_groups: Box<dyn Fn(u32, Resources) -> u32 + Send>,
}

/// Something for the GPU to do. Pieces that are out together do not depend on each other.
#[derive(Debug)]
pub struct Work {
    /// Names it to [`Runtime::finished`](crate::Runtime::finished).
    pub token: u64,
    /// What it is.
    pub kind: WorkKind,
}

/// What a piece of [`Work`] is.
#[derive(Debug)]
pub enum WorkKind {
    /// A kernel to execute.
    Kernel(Launch),
    /// A copy or a fill. The runtime moves the data, and the GPU only takes the time.
    Copy {
        /// How much is moved.
        bytes: u64,
        /// Which way.
        direction: Direction,
        /// Its first source byte, as the program or the device addresses it. A fill has none.
        from: Option<u64>,
        /// Its first target byte.
        to: u64,
        /// The program's address space.
        space: SpaceId,
    },
}

/// Which way a copy goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the program's memory to a buffer.
    ToDevice,
    /// From a buffer to the program's memory.
    FromDevice,
    /// Between buffers, or a fill.
    OnDevice,
}
