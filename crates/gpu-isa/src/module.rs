//! Compiled programs and their kernels.

use std::sync::Arc;

use crate::evergreen;
use crate::family::Program;
use crate::image::LoadError;
use crate::memory::DeviceMemory;
use crate::{ptx, southern_islands};

/// An instruction set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Isa {
    /// AMD's five-slot VLIW generation, as clang compiles for `r600` and `cypress`.
    Evergreen,
    /// AMD's first GCN generation, as clang compiles for `amdgcn-mesa-mesa3d` and `tahiti`.
    SouthernIslands,
    /// NVIDIA's virtual instruction set, as text.
    Ptx,
}

impl Isa {
    /// Lanes in a wavefront.
    pub const fn wavefront_size(self) -> u32 {
        match self {
            Isa::Evergreen => 64,
            Isa::SouthernIslands => 64,
            Isa::Ptx => 32,
        }
    }

    /// Lists the code of a compiler's object in LLVM's syntax.
    pub fn disassemble(self, object: &[u8]) -> Result<String, LoadError> {
        match self {
            Isa::Evergreen => evergreen::list(object),
            Isa::SouthernIslands => southern_islands::list(object),
            Isa::Ptx => ptx::list(object),
        }
    }
}

/// What a kernel needs of a compute unit, before any rounding to the hardware's granules.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    /// Vector registers for each work-item. On Evergreen, each has four channels.
    pub vector_registers: u32,
    /// Scalar registers for each wavefront.
    pub scalar_registers: u32,
    /// Bytes of local memory that each work-group declares. Arguments add more.
    pub local_bytes: u32,
    /// Bytes of scratch memory for each work-item.
    pub scratch_bytes: u32,
}

/// One kernel of a module. Clones are cheap.
#[derive(Clone, Debug)]
pub struct Kernel {
    pub(crate) name: Arc<str>,
    pub(crate) isa: Isa,
    pub(crate) resources: Resources,
    pub(crate) program: Arc<dyn Program>,
}

impl Kernel {
    /// Its name in the source.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its instruction set.
    pub fn isa(&self) -> Isa {
        self.isa
    }

    /// Its instructions, for replaying those that have been executed early.
    pub fn listing(&self) -> &crate::Listing {
        self.program.listing()
    }

    /// What it needs of a compute unit.
    pub fn resources(&self) -> Resources {
        self.resources
    }

    /// The bytes of each of its parameters. Only PTX tells.
    pub fn parameter_sizes(&self) -> Vec<u32> {
        self.program.parameter_sizes()
    }
}

/// A module's variable in global or constant memory. Only PTX lists them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// Its name in the object.
    pub name: String,
    /// Its device address.
    pub address: u64,
    /// Its bytes.
    pub size: u64,
}

/// A compiled program, with its code and constants in device memory.
#[derive(Debug)]
pub struct Module {
    pub(crate) address: u64,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) variables: Vec<Variable>,
}

impl Module {
    /// Loads a compiler's object, or a [Catalyst binary](crate::is_catalyst):
    /// at most 16 MiB of code, and 256 MiB with its constants; or 64 MiB of PTX.
    pub fn load(isa: Isa, object: &[u8], memory: &mut DeviceMemory) -> Result<Module, LoadError> {
        match isa {
            Isa::Evergreen => evergreen::load(object, memory),
            Isa::SouthernIslands => southern_islands::load(object, memory),
            Isa::Ptx => ptx::load(object, memory),
        }
    }

    /// Its kernels, in the order of their code.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// The kernel of that name.
    pub fn kernel(&self, name: &str) -> Option<&Kernel> {
        self.kernels.iter().find(|kernel| kernel.name() == name)
    }

    /// The variable of that name.
    pub fn variable(&self, name: &str) -> Option<&Variable> {
        self.variables.iter().find(|variable| variable.name == name)
    }

    /// Frees its device memory. Call it once its launches have ended, for they read its constants.
    pub fn unload(self, memory: &mut DeviceMemory) {
        memory.free(self.address);
        for variable in self.variables {
            memory.free(variable.address);
        }
    }
}
