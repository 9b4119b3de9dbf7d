//! The binaries that AMD's Catalyst drivers wrote for OpenCL 1.2, in which Multi2Sim's benchmarks ship their kernels.
//!
//! `container` takes the nested ELF files apart, `metadata` reads a kernel's parameters, and `convention` gives a
//! launch the descriptors and constant buffers that the code expects. The facts are from the CLRX project's "AMD
//! Catalyst OpenCL ABI description", and from the binaries of AMD's SDK 2.5 samples.

mod container;
mod convention;
mod metadata;

use std::sync::Arc;

pub use container::is_catalyst;
pub use metadata::{CatalystParameter, CatalystPassing};

use self::container::Container;
use self::convention::Convention;
use super::disassemble::list_function;
use super::wavefront::Code;
use crate::image::LoadError;
use crate::memory::DeviceMemory;
use crate::module::{Isa, Kernel, Module};

/// Of each kernel's code, and of the constants after them.
const ALIGNMENT: usize = 256;

/// What a Catalyst binary says of one of its kernels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CatalystKernel {
    /// Its name in the source.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<CatalystParameter>,
    /// Its `reqd_work_group_size`.
    pub group_size: Option<[u32; 3]>,
    /// What it uses that is not simulated, such as "images". A [`Module`] leaves such a kernel out.
    pub obstacle: Option<String>,
}

impl CatalystKernel {
    /// Every kernel of a binary.
    pub fn read_all(binary: &[u8]) -> Result<Vec<CatalystKernel>, LoadError> {
        let describe = |kernel: container::Kernel| CatalystKernel {
            obstacle: convention::obstacle(&kernel),
            name: kernel.name,
            parameters: kernel.metadata.parameters,
            group_size: kernel.metadata.group_size,
        };
        Ok(Container::read(binary)?.kernels.into_iter().map(describe).collect())
    }
}

pub(super) fn load(binary: &[u8], memory: &mut DeviceMemory) -> Result<Module, LoadError> {
    let Container { mut kernels, constants } = Container::read(binary)?;
    kernels.retain(|kernel| convention::obstacle(kernel).is_none());
    let (mut image, mut starts) = (Vec::new(), Vec::new());
    for kernel in &kernels {
        starts.push(image.len() as u64);
        image.extend(kernel.code);
        image.resize(image.len().next_multiple_of(ALIGNMENT), 0);
    }
    let address = memory.allocate_with(&[&image[..], constants].concat())?;
    let code = Arc::new(Code::decode(&image, address));
    let constants_start = address + image.len() as u64;
    let constants = constants_start..constants_start + constants.len() as u64;
    let kernel = |(kernel, start)| {
        let convention = Convention::new(kernel, start, code.clone(), constants.clone());
        let header = convention.header();
        Kernel {
            name: header.name.clone(),
            isa: Isa::SouthernIslands,
            resources: header.resources,
            program: Arc::new(convention),
        }
    };
    Ok(Module {
        address,
        kernels: kernels.into_iter().zip(starts).map(kernel).collect(),
        variables: Vec::new(),
    })
}

pub(super) fn list(binary: &[u8]) -> Result<String, LoadError> {
    let mut text = String::new();
    for kernel in Container::read(binary)?.kernels {
        list_function(&mut text, &kernel.name, kernel.code, 0);
    }
    Ok(text)
}
