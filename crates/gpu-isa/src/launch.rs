//! A kernel with its grid and its arguments.

use std::hash::{DefaultHasher, Hash, Hasher};

use thiserror::Error;

use crate::memory::{DeviceMemory, OutOfMemory};
use crate::module::Kernel;

const MAX_GROUP_ITEMS: u64 = 1024;

/// The work-items of a launch. Unused dimensions have sizes of 1 and an offset of 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    /// How many dimensions the program asked for, 1 to 3.
    pub dimensions: u32,
    /// Work-groups in each dimension.
    pub groups: [u32; 3],
    /// Work-items of a group in each dimension.
    pub group_size: [u32; 3],
    /// The global id of the first work-item.
    pub offset: [u64; 3],
}

impl Grid {
    /// One dimension of `groups` work-groups.
    pub fn linear(groups: u32, group_size: u32) -> Grid {
        Grid { dimensions: 1, groups: [groups, 1, 1], group_size: [group_size, 1, 1], offset: [0; 3] }
    }
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Argument {
    /// A global or constant pointer: a device address, or 0.
    Buffer(u64),
    /// A local pointer, to this many bytes for each work-group.
    Local(u64),
    /// A scalar, vector or structure.
    Value {
        /// Its bytes; a vector of three has those of four.
        bytes: Vec<u8>,
        /// The alignment of its type, a power of two.
        alignment: u32,
    },
}

/// Why a kernel cannot be launched.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum LaunchError {
    /// A work-group is empty or too large.
    #[error("a work-group must have 1 to {MAX_GROUP_ITEMS} work-items")]
    GroupSize,
    /// The grid is empty or too large.
    #[error(
        "a grid must have 1 to 3 dimensions, and global ids and a count of work-items that the GPU can hold"
    )]
    GridSize,
    /// The arguments are not those that the kernel takes.
    #[error("the arguments do not fit the kernel, which takes {expected} bytes of them")]
    Arguments {
        /// The size that the kernel expects.
        expected: u32,
    },
    /// A work-group needs more local memory than the instruction set can reach.
    #[error("a work-group needs {wanted} bytes of local memory, and the limit is {limit}")]
    LocalMemory {
        /// Bytes needed.
        wanted: u64,
        /// Bytes allowed.
        limit: u32,
    },
    /// A buffer lies beyond what the instruction set can address.
    #[error("a buffer lies beyond the reach of 32-bit addresses: there are too many buffers")]
    OutOfReach,
    /// The device has no room for the arguments.
    #[error(transparent)]
    OutOfMemory(#[from] OutOfMemory),
}

/// A kernel that is ready to run, with its arguments in device memory.
#[derive(Debug)]
pub struct Launch {
    kernel: Kernel,
    grid: Grid,
    local_bytes: u32,
    arguments_digest: u64,
    pub(crate) parameters: u64,
    pub(crate) catches_faults: bool,
}

impl Launch {
    /// Checks the grid, and places the arguments as the kernel's instruction set requires.
    pub fn new(
        kernel: &Kernel,
        grid: Grid,
        arguments: &[Argument],
        memory: &mut DeviceMemory,
    ) -> Result<Launch, LaunchError> {
        let product = |start: u64, sizes: [u32; 3]| {
            sizes.iter().try_fold(start, |product, &size| product.checked_mul(size.into())).filter(|&n| n > 0)
        };
        let items =
            product(1, grid.group_size).filter(|&n| n <= MAX_GROUP_ITEMS).ok_or(LaunchError::GroupSize)?;
        if product(items, grid.groups).is_none() || !(1..=3).contains(&grid.dimensions) {
            return Err(LaunchError::GridSize);
        }
        let laid_out = kernel.program.lay_out(&grid, arguments)?;
        let parameters = memory.allocate_with(&laid_out.bytes)?;
        let program =
            kernel.program.bind(arguments, parameters, memory).unwrap_or_else(|| kernel.program.clone());
        let mut hasher = DefaultHasher::new();
        (arguments, grid.offset).hash(&mut hasher);
        Ok(Launch {
            arguments_digest: hasher.finish(),
            kernel: Kernel { program, ..kernel.clone() },
            grid,
            local_bytes: laid_out.local_bytes,
            parameters,
            catches_faults: false,
        })
    }

    /// Has a fault that real GPUs report end the launch, as CUDA expects. [`DeviceMemory::take_fault`] then has it.
    pub fn catching_faults(self) -> Launch {
        Launch { catches_faults: true, ..self }
    }

    /// Its kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }

    /// Its grid.
    pub fn grid(&self) -> &Grid {
        &self.grid
    }

    /// A number that tells launches with different arguments or offsets apart.
    pub fn arguments_digest(&self) -> u64 {
        self.arguments_digest
    }

    /// How many work-groups it has.
    pub fn groups(&self) -> u64 {
        self.grid.groups.iter().map(|&count| u64::from(count)).product()
    }

    /// Work-items in each group.
    pub fn group_items(&self) -> u32 {
        self.grid.group_size.iter().product()
    }

    /// Wavefronts in each group.
    pub fn group_wavefronts(&self) -> u32 {
        self.group_items().div_ceil(self.kernel.isa.wavefront_size())
    }

    /// Bytes of local memory for each group: the kernel's own and its arguments'.
    pub fn local_bytes(&self) -> u32 {
        self.local_bytes
    }

    /// Frees the arguments' device memory, once every work-group has ended.
    pub fn release(self, memory: &mut DeviceMemory) {
        memory.free(self.parameters);
    }
}
