//! How LLVM's Mesa target describes a kernel, and what the kernel expects as it starts.

use std::sync::Arc;

use super::buffer::scratch_resource;
use super::catalyst;
use super::instruction::{bit, bits};
use super::state::{Mode, State};
use super::wavefront::{Code, Wave};
use crate::family::{Parameters, Program, Wavefront};
use crate::image::{Image, LoadError, Symbol, malformed};
use crate::lanes::{LANES, Lanes};
use crate::launch::{Argument, Grid, LaunchError};
use crate::listing::Listing;
use crate::memory::{DeviceMemory, SCRATCH_BASE};
use crate::module::{Isa, Kernel, Module, Resources};
use crate::transfer::number_in;
use crate::work_group::Status;

/// The size of the `amd_kernel_code_t` that each kernel starts with.
pub(super) const HEADER_BYTES: usize = 256;
/// The size of the dispatch packet, which the arguments follow.
const PACKET_BYTES: usize = 64;
/// After the arguments come the number of dimensions and the three global offsets, if the kernel reads them.
const IMPLICIT_BYTES: usize = 16;
pub(super) const MAX_ARGUMENT_BYTES: u32 = 1 << 20;
const MAX_SCRATCH_BYTES: u32 = 128 << 10;
pub(super) const MAX_LOCAL_BYTES: u32 = 64 << 10;
pub(super) const MAX_VECTOR_REGISTERS: u32 = 256;
pub(super) const LOCAL_GRANULE: u64 = 256;
/// The alignment of OpenCL's largest type, which a local pointer may point to.
const LOCAL_ALIGNMENT: u64 = 128;
const ID_REGISTERS: u32 = 3;

pub(super) fn is_kernel(symbol: &Symbol) -> bool {
    const STT_AMDGPU_HSA_KERNEL: u8 = 10;
    symbol.kind == STT_AMDGPU_HSA_KERNEL
}

pub(super) fn read_image(object: &[u8]) -> Result<Image, LoadError> {
    const GFX600_601_602: [u8; 3] = [0x20, 0x21, 0x3a];
    let image = Image::read(object)?;
    if !GFX600_601_602.contains(&(image.flags as u8)) {
        return Err(malformed("it was not compiled for Southern Islands"));
    }
    Ok(image)
}

pub(crate) fn load(object: &[u8], memory: &mut DeviceMemory) -> Result<Module, LoadError> {
    if catalyst::is_catalyst(object) {
        return catalyst::load(object, memory);
    }
    let mut image = read_image(object)?;
    let symbols = image.symbols.iter().filter(|symbol| is_kernel(symbol));
    let headers = symbols.map(|symbol| Header::read(&image, symbol)).collect::<Result<Vec<_>, _>>()?;
    let address = memory.allocate(image.bytes.len() as u64)?;
    image.relocate(address);
    memory.fill(address, &image.bytes);
    let code = Arc::new(Code::decode(&image.bytes[..image.code_bytes], address));
    let kernel = |header: Header| Kernel {
        name: header.name.clone(),
        isa: Isa::SouthernIslands,
        resources: header.resources,
        program: Arc::new(Entry { header, code: code.clone() }),
    };
    Ok(Module { address, kernels: headers.into_iter().map(kernel).collect(), variables: Vec::new() })
}

/// The fields of `amd_kernel_code_t` that matter here.
#[derive(Clone, Debug)]
pub(super) struct Header {
    pub(super) name: Arc<str>,
    /// The first instruction's offset in the image.
    pub(super) start: u64,
    pub(super) resources: Resources,
    pub(super) argument_bytes: u32,
    /// `COMPUTE_PGM_RSRC1`, with the float mode.
    pub(super) first_settings: u32,
    /// `COMPUTE_PGM_RSRC2`, which says what ids the registers start with.
    pub(super) second_settings: u32,
    pub(super) user_data: UserData,
}

/// What the first scalar registers start with.
#[derive(Clone, Debug)]
pub(super) enum UserData {
    /// The pointers that these bits of `kernel_code_properties` ask for.
    Pointers(u32),
    /// The same values in every wavefront of one launch.
    Values(Vec<u32>),
}

impl Header {
    fn read(image: &Image, symbol: &Symbol) -> Result<Header, LoadError> {
        let wrong = |what: String| malformed(format!("kernel `{}` {what}", symbol.name.escape_debug()));
        if symbol.size < HEADER_BYTES {
            return Err(wrong("has no header".into()));
        }
        let field = |at: usize, size: usize| number_in(&image.bytes[symbol.offset + at..][..size]) as u32;
        let limited = |value: u32, limit: u32, what: &str| match value <= limit {
            true => Ok(value),
            false => Err(wrong(format!("needs {value} {what}, and the limit is {limit}"))),
        };
        let resources = Resources {
            scratch_bytes: limited(field(60, 4), MAX_SCRATCH_BYTES, "bytes of private memory")?,
            local_bytes: limited(field(64, 4), MAX_LOCAL_BYTES, "bytes of local memory")?,
            scalar_registers: limited(field(84, 2), 128, "scalar registers")?,
            vector_registers: limited(field(86, 2), MAX_VECTOR_REGISTERS, "vector registers")?,
        };
        Ok(Header {
            name: symbol.name.as_str().into(),
            start: symbol.offset as u64 + u64::from(field(16, 4)),
            resources,
            argument_bytes: limited(field(72, 4), MAX_ARGUMENT_BYTES, "bytes of arguments")?,
            first_settings: field(48, 4),
            second_settings: field(52, 4),
            user_data: UserData::Pointers(field(56, 4)),
        })
    }

    fn wavefront_scratch_bytes(&self) -> usize {
        self.resources.scratch_bytes.next_multiple_of(16) as usize * LANES
    }
}

/// A kernel's way into its module's code.
#[derive(Debug)]
pub(super) struct Entry {
    pub(super) header: Header,
    pub(super) code: Arc<Code>,
}

impl Program for Entry {
    fn lay_out(&self, grid: &Grid, arguments: &[Argument]) -> Result<Parameters, LaunchError> {
        let expected = self.header.argument_bytes;
        let mut local_bytes = u64::from(self.header.resources.local_bytes);
        let mut bytes = Vec::new();
        let mut place = |value: &[u8], alignment: usize| {
            bytes.resize(bytes.len().next_multiple_of(alignment), 0);
            bytes.extend_from_slice(value);
        };
        for argument in arguments {
            match *argument {
                Argument::Buffer(address) => place(&address.to_le_bytes(), 8),
                Argument::Local(size) => {
                    let start = local_bytes.checked_next_multiple_of(LOCAL_ALIGNMENT).unwrap_or(u64::MAX);
                    place(&(start as u32).to_le_bytes(), 4);
                    local_bytes = start.saturating_add(size);
                }
                Argument::Value { ref bytes, alignment: alignment @ 1..=MAX_ARGUMENT_BYTES } => {
                    place(bytes, alignment as usize)
                }
                Argument::Value { .. } => return Err(LaunchError::Arguments { expected }),
            }
        }
        place(&grid.dimensions.to_le_bytes(), 4);
        for offset in grid.offset {
            place(&u32::try_from(offset).map_err(|_| LaunchError::GridSize)?.to_le_bytes(), 4);
        }
        if ![bytes.len(), bytes.len() - IMPLICIT_BYTES].contains(&(expected as usize)) {
            return Err(LaunchError::Arguments { expected });
        }
        if local_bytes > MAX_LOCAL_BYTES.into() {
            return Err(LaunchError::LocalMemory { wanted: local_bytes, limit: MAX_LOCAL_BYTES });
        }
        let local_bytes = local_bytes.next_multiple_of(LOCAL_GRANULE) as u32;
        Ok(Parameters { bytes: [self.dispatch_packet(grid, local_bytes)?, bytes].concat(), local_bytes })
    }

    fn listing(&self) -> &Listing {
        self.code.listing()
    }

    fn wavefront(self: Arc<Self>, parameters: u64, number: u64) -> Box<dyn Wavefront> {
        let registers = self.header.resources.vector_registers.max(ID_REGISTERS).next_multiple_of(4);
        let state = State {
            pc: 0,
            scalars: [0; _],
            vectors: vec![Lanes([0; LANES]); registers as usize],
            scc: false,
            mode: Mode::default(),
            status: Status::Ended,
            executed: 0,
            scratch: Vec::new(),
            scratch_address: SCRATCH_BASE + number * self.header.wavefront_scratch_bytes() as u64,
        };
        Box::new(Wave::new(self, parameters, state))
    }
}

impl Entry {
    /// An HSA kernel dispatch packet, as far as kernels read it.
    fn dispatch_packet(&self, grid: &Grid, local_bytes: u32) -> Result<Vec<u8>, LaunchError> {
        let [x, y, z] = grid.group_size;
        let mut words = vec![grid.dimensions << 16, y << 16 | x, z];
        for (groups, size) in grid.groups.into_iter().zip(grid.group_size) {
            words.push(groups.checked_mul(size).ok_or(LaunchError::GridSize)?);
        }
        words.extend([self.header.resources.scratch_bytes, local_bytes]);
        words.resize(PACKET_BYTES / 4, 0);
        Ok(words.into_iter().flat_map(u32::to_le_bytes).collect())
    }

    /// Gives a wavefront the state that the dispatcher would.
    pub(super) fn start(&self, state: &mut State, parameters: u64, group: [u32; 3], items: &[[u32; 3]]) {
        let header = &self.header;
        (state.pc, state.status) = (self.code.address + header.start, Status::Ready);
        (state.scc, state.executed) = (false, 0);
        state.mode = Mode(bits(header.first_settings, 12, 8));
        state.mode.set(Mode::CLAMPS_NAN, 1, bits(header.first_settings, 21, 1));
        state.mode.set(Mode::IEEE, 1, bits(header.first_settings, 23, 1));
        // A fresh allocation, unlike clearing the old one, leaves a large scratch's unused pages untouched.
        state.scratch = vec![0; header.wavefront_scratch_bytes()];
        self.start_scalars(state, parameters, group);
        state.set_exec(u64::MAX >> (LANES - items.len()));
        state.vectors.fill(Lanes([0; LANES]));
        let axes = 1 + bits(header.second_settings, 11, 2).min(2) as usize;
        for (axis, register) in state.vectors[..axes].iter_mut().enumerate() {
            register.iter_mut().zip(items).for_each(|(id, item)| *id = item[axis]);
        }
    }

    /// Packs what the kernel asked for into the first scalar registers. Each wavefront has a scratch resource of
    /// its own, so the offset into scratch, which comes last, is zero.
    fn start_scalars(&self, state: &mut State, parameters: u64, group: [u32; 3]) {
        let pointer = |address: u64| [address as u32, (address >> 32) as u32];
        let (scratch, queue) = (scratch_resource(state.scratch_address), [0; 2]);
        let offered: [&[u32]; 4] =
            [&scratch, &pointer(parameters), &queue, &pointer(parameters + PACKET_BYTES as u64)];
        let ids = (7..).zip(group).filter(|&(index, _)| bit(self.header.second_settings, index));
        let user_registers = bits(self.header.second_settings, 1, 5) as usize;
        state.scalars.fill(0);
        match self.header.user_data {
            UserData::Pointers(properties) => {
                let pointers = (0..).zip(offered).filter(|&(index, _)| bit(properties, index));
                let words = pointers.flat_map(|(_, words)| words);
                state.scalars.iter_mut().zip(words).for_each(|(register, word)| *register = *word);
            }
            UserData::Values(ref values) => state.scalars[..values.len()].copy_from_slice(values),
        }
        state.scalars[user_registers..].iter_mut().zip(ids).for_each(|(register, (_, id))| *register = id);
    }
}
