//! How LLVM's `r600` target describes a kernel, and what the kernel expects as it starts.

use std::sync::Arc;

use object::elf::STT_FUNC;
use object::{File, Object, ObjectSection};

use super::decode::{Code, decode};
use super::instruction::{Body, CHANNELS, Place, REGISTERS, Slot};
use super::wavefront::Wave;
use crate::family::{Parameters, Program, Wavefront};
use crate::image::{Image, LoadError, Symbol, malformed};
use crate::launch::{Argument, Grid, LaunchError};
use crate::listing::Listing;
use crate::memory::DeviceMemory;
use crate::module::{Isa, Kernel, Module, Resources};
use crate::transfer::number_in;

/// Each function has three pairs of a hardware register and its value in `.AMDGPU.config`.
const CONFIG_BYTES: usize = 24;
/// The size of a constant buffer.
const MAX_ARGUMENT_BYTES: u32 = 64 << 10;
const MAX_LOCAL_BYTES: u32 = 32 << 10;
/// The alignment of OpenCL's largest type, which a local pointer may point to.
const LOCAL_ALIGNMENT: u64 = 128;
const ID_REGISTERS: usize = 2;

pub(super) fn read_image(object: &[u8]) -> Result<Image, LoadError> {
    /// From Cedar to Sumo.
    const EVERGREEN_CHIPS: std::ops::RangeInclusive<u8> = 0x08..=0x0c;
    let image = Image::read(object)?;
    if !EVERGREEN_CHIPS.contains(&(image.flags as u8)) {
        return Err(malformed("it was not compiled for Evergreen"));
    }
    Ok(image)
}

/// Decodes each function of an image that lies at `base`. The object does not say which of them are kernels.
pub(super) fn functions(image: &Image, base: u64) -> Result<Vec<(&Symbol, Code)>, LoadError> {
    let is_function = |symbol: &&Symbol| symbol.kind == STT_FUNC && !symbol.name.ends_with("$local");
    let mut symbols: Vec<&Symbol> = image.symbols.iter().filter(is_function).collect();
    symbols.sort_by_key(|symbol| (symbol.offset, symbol.size));
    if symbols.windows(2).any(|pair| pair[0].offset + pair[0].size > pair[1].offset) {
        return Err(malformed("its functions overlap"));
    }
    let decoded = symbols.into_iter().map(|symbol| {
        let code = decode(&image.bytes[symbol.offset..][..symbol.size], base + symbol.offset as u64);
        Ok((symbol, code.map_err(|why| wrong(symbol, why))?))
    });
    decoded.collect()
}

fn wrong(symbol: &Symbol, what: String) -> LoadError {
    malformed(format!("kernel `{}` {what}", symbol.name.escape_debug()))
}

pub(crate) fn load(object: &[u8], memory: &mut DeviceMemory) -> Result<Module, LoadError> {
    let mut image = read_image(object)?;
    let address = memory.allocate(image.bytes.len() as u64)?;
    image.relocate(address);
    memory.fill(address, &image.bytes);
    let kernels = kernels(object, &image, address).inspect_err(|_| _ = memory.free(address))?;
    Ok(Module { address, kernels, variables: Vec::new() })
}

fn kernels(object: &[u8], image: &Image, address: u64) -> Result<Vec<Kernel>, LoadError> {
    if address + image.bytes.len() as u64 > u32::MAX.into() {
        return Err(malformed("the GPU has no room for it within reach of 32-bit addresses"));
    }
    let section =
        File::parse(object).map_err(malformed)?.section_by_name(".AMDGPU.config").map(|found| found.data());
    let (configs, _) = section.unwrap_or(Ok(&[])).map_err(malformed)?.as_chunks::<CONFIG_BYTES>();
    let functions = functions(image, address)?;
    if configs.len() < functions.len() {
        return Err(malformed("a function has no entry in .AMDGPU.config"));
    }
    let kernel = |((symbol, code), config): ((&Symbol, Code), &[u8; CONFIG_BYTES])| {
        let local_bytes = 4 * number_in(&config[20..]);
        if local_bytes > MAX_LOCAL_BYTES.into() {
            let what =
                format!("needs {local_bytes} bytes of local memory, and the limit is {MAX_LOCAL_BYTES}");
            return Err(wrong(symbol, what));
        }
        let (vector_registers, local_bytes) = (config[4].into(), local_bytes as u32);
        Ok(Kernel {
            name: symbol.name.as_str().into(),
            isa: Isa::Evergreen,
            resources: Resources { vector_registers, scalar_registers: 0, local_bytes, scratch_bytes: 0 },
            program: Arc::new(Entry { registers: registers_reached(&code), local_bytes, code }),
        })
    };
    functions.into_iter().zip(configs).map(kernel).collect()
}

/// The registers that code can touch. LLVM's own count leaves out those that only an index reaches.
fn registers_reached(code: &Code) -> usize {
    let in_slot = |slot: &Slot| {
        let sources = slot.sources.iter().map(|source| match source.place {
            Place::Row(row) => row / CHANNELS,
            Place::Relative(_) => REGISTERS - 1,
            _ => 0,
        });
        sources.fold(if slot.relative { REGISTERS - 1 } else { slot.row / CHANNELS }, usize::max)
    };
    let highest = code.instructions.iter().map(|instruction| match &instruction.body {
        Body::Bundle(bundle) => bundle.slots.iter().map(in_slot).fold(0, usize::max),
        Body::Fetch(fetch) => fetch.register.max(fetch.address_row / CHANNELS),
        Body::Write(write) => write.data_register.max(write.index_register),
        Body::Flow(_) | Body::Unknown(_) => 0,
    });
    highest.fold(ID_REGISTERS - 1, usize::max) + 1
}

#[derive(Debug)]
pub(super) struct Entry {
    pub(super) code: Code,
    pub(super) registers: usize,
    local_bytes: u32,
}

impl Program for Entry {
    /// The grid's sizes come first. The arguments are aligned from their own start; dimensions and offsets follow.
    fn lay_out(&self, grid: &Grid, arguments: &[Argument]) -> Result<Parameters, LaunchError> {
        let too_many = LaunchError::Arguments { expected: MAX_ARGUMENT_BYTES };
        let mut local_bytes = u64::from(self.local_bytes);
        let mut bytes = Vec::new();
        let mut place = |value: &[u8], alignment: usize| {
            bytes.resize(bytes.len().next_multiple_of(alignment), 0);
            bytes.extend_from_slice(value);
        };
        for argument in arguments {
            match *argument {
                Argument::Buffer(address) => {
                    place(&u32::try_from(address).map_err(|_| LaunchError::OutOfReach)?.to_le_bytes(), 4)
                }
                Argument::Local(size) => {
                    let start = local_bytes.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(u64::MAX);
                    place(&(start as u32).to_le_bytes(), 4);
                    local_bytes = start.saturating_add(size);
                }
                Argument::Value { ref bytes, alignment: alignment @ 1..=MAX_ARGUMENT_BYTES } => {
                    place(bytes, alignment as usize)
                }
                Argument::Value { .. } => return Err(too_many),
            }
        }
        place(&grid.dimensions.to_le_bytes(), 4);
        let mut global_size = [0; 3];
        for (axis, size) in global_size.iter_mut().enumerate() {
            *size = grid.groups[axis].checked_mul(grid.group_size[axis]).ok_or(LaunchError::GridSize)?;
            place(&u32::try_from(grid.offset[axis]).map_err(|_| LaunchError::GridSize)?.to_le_bytes(), 4);
        }
        if bytes.len() > MAX_ARGUMENT_BYTES as usize {
            return Err(too_many);
        }
        if local_bytes > MAX_LOCAL_BYTES.into() {
            return Err(LaunchError::LocalMemory { wanted: local_bytes, limit: MAX_LOCAL_BYTES });
        }
        let sizes =
            [grid.groups, global_size, grid.group_size].into_iter().flatten().flat_map(u32::to_le_bytes);
        Ok(Parameters {
            bytes: sizes.chain(bytes).collect(),
            local_bytes: local_bytes.next_multiple_of(4) as u32,
        })
    }

    fn listing(&self) -> &Listing {
        self.code.listing.get_or_init(|| super::outline::listing(&self.code.instructions))
    }

    fn wavefront(self: Arc<Self>, parameters: u64, _number: u64) -> Box<dyn Wavefront> {
        Box::new(Wave::new(self, parameters))
    }
}
