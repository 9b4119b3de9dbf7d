//! What a Catalyst kernel expects as it starts.
//!
//! It reaches all memory through buffer descriptors, which it finds in its first scalar registers or in two tables.
//! Constant buffer 0 describes the grid, 1 holds the arguments, and 2 the program's constants. A pointer is an
//! offset of 32 bits into a UAV. A launch's parameters are constant buffer 0, the tables, and constant buffer 1.

use std::ops::Range;
use std::sync::Arc;

use super::super::abi::{Entry, Header, LOCAL_GRANULE, MAX_LOCAL_BYTES, MAX_VECTOR_REGISTERS, UserData};
use super::super::instruction::bit;
use super::super::wavefront::Code;
use super::container::Kernel;
use super::metadata::{CatalystParameter, CatalystPassing};
use crate::family::{Parameters, Program, Wavefront};
use crate::launch::{Argument, Grid, LaunchError};
use crate::listing::Listing;
use crate::memory::DeviceMemory;
use crate::module::Resources;

// A kernel's settings.
const SECOND_SETTINGS: u32 = 0x2e13;
const VIEWS_USED: u32 = 0x8000_001f;
const USER_ELEMENT_COUNT: u32 = 0x8000_1000;
/// Four settings for each element: its class, slot, first register and number of registers.
const USER_ELEMENTS: u32 = 0x8000_1001;
const VECTOR_REGISTERS: u32 = 0x8000_1041;
const SCALAR_REGISTERS: u32 = 0x8000_1042;
const FLOAT_MODE: u32 = 0x8000_1043;
const IEEE_MODE: u32 = 0x8000_1044;
const SCRATCH_WORDS: u32 = 0x8000_1045;

// The classes of user elements.
const CONSTANT_BUFFER: u32 = 2;
const VIEW: u32 = 4;
const CONSTANT_BUFFER_TABLE: u32 = 20;
const VIEW_TABLE: u32 = 23;

const USER_REGISTERS: usize = 16;
const MAX_SCALAR_REGISTERS: u32 = 128;
const CONSTANT_BUFFERS: u32 = 16;
const MAX_VIEWS: u32 = 1024;
const GRID_BYTES: u64 = 256;
const CONSTANT_BUFFER_ENTRY: u64 = 16;
const VIEW_ENTRY: u64 = 32;
const VIEW_TABLE_START: u64 = GRID_BYTES + CONSTANT_BUFFERS as u64 * CONSTANT_BUFFER_ENTRY;
/// Every argument has a multiple of this.
const ARGUMENT_SLOT: u32 = 16;
/// Compilers number the views from 8 or 9, and leave some unused.
const FEWEST_VIEWS: u32 = 16;
/// Every address that a pointer can hold.
const EVERYTHING: Range<u64> = 0..u32::MAX as u64;

/// Something that a kernel wants in its first scalar registers.
#[derive(Clone, Copy, Debug)]
struct UserElement {
    class: u32,
    slot: u32,
    first_register: usize,
}

impl UserElement {
    fn all_of(kernel: &Kernel) -> Vec<UserElement> {
        let element = |index: u32| {
            let [class, slot, first] =
                [0, 1, 2].map(|field| kernel.setting(USER_ELEMENTS + 4 * index + field));
            UserElement { class, slot, first_register: first as usize }
        };
        (0..kernel.setting(USER_ELEMENT_COUNT).min(USER_REGISTERS as u32)).map(element).collect()
    }

    fn is_known(self) -> bool {
        let registers = match self.class {
            CONSTANT_BUFFER | VIEW => 4,
            CONSTANT_BUFFER_TABLE | VIEW_TABLE => 2,
            _ => return false,
        };
        self.first_register <= USER_REGISTERS - registers
    }
}

/// What a kernel uses that is not simulated, if anything.
pub(super) fn obstacle(kernel: &Kernel) -> Option<String> {
    let metadata = &kernel.metadata;
    let is_used = |view: u32| view < u32::BITS && bit(kernel.setting(VIEWS_USED), view);
    let out_of_range = |parameter: &CatalystParameter| match parameter.passing {
        CatalystPassing::View(view) => view >= MAX_VIEWS,
        CatalystPassing::ConstantBuffer(buffer) => !(2..CONSTANT_BUFFERS).contains(&buffer),
        _ => false,
    };
    if let Some(obstacle) = metadata.obstacle {
        Some(obstacle.into())
    } else if kernel.setting(SCRATCH_WORDS) > 0 || metadata.private_view.is_some_and(is_used) {
        Some("private memory beyond its registers".into())
    } else if let Some(element) = UserElement::all_of(kernel).iter().find(|element| !element.is_known()) {
        Some(format!("user data of class {} in s{}", element.class, element.first_register))
    } else if metadata.parameters.iter().any(out_of_range)
        || metadata.local_bytes > MAX_LOCAL_BYTES
        || kernel.setting(VECTOR_REGISTERS) > MAX_VECTOR_REGISTERS
        || kernel.setting(SCALAR_REGISTERS) > MAX_SCALAR_REGISTERS
    {
        Some("more registers, buffers or local memory than a compute unit has".into())
    } else {
        None
    }
}

/// A kernel without an [`obstacle`]. Each launch gets a copy of its entry, with the user data filled in.
#[derive(Debug)]
pub(super) struct Convention {
    entry: Arc<Entry>,
    parameters: Vec<CatalystParameter>,
    user_elements: Vec<UserElement>,
    /// The entries in the table of UAVs.
    views: u32,
    constants: Range<u64>,
}

impl Convention {
    /// The kernel's code lies `start` bytes into `code`.
    pub(super) fn new(kernel: Kernel, start: u64, code: Arc<Code>, constants: Range<u64>) -> Convention {
        const CLAMPS_NAN: u32 = 1 << 21;
        let (mut views, mut argument_bytes) = (FEWEST_VIEWS, ARGUMENT_SLOT);
        for parameter in &kernel.metadata.parameters {
            let size = if let CatalystPassing::Value(bytes) = parameter.passing { bytes.max(4) } else { 4 };
            argument_bytes = argument_bytes.max((parameter.offset + size).next_multiple_of(ARGUMENT_SLOT));
            if let CatalystPassing::View(view) = parameter.passing {
                views = views.max(view + 1);
            }
        }
        let header = Header {
            name: kernel.name.as_str().into(),
            start,
            resources: Resources {
                vector_registers: kernel.setting(VECTOR_REGISTERS),
                scalar_registers: kernel.setting(SCALAR_REGISTERS),
                local_bytes: kernel.metadata.local_bytes,
                scratch_bytes: 0,
            },
            argument_bytes,
            first_settings: (kernel.setting(FLOAT_MODE) & 0xff) << 12
                | CLAMPS_NAN
                | kernel.setting(IEEE_MODE) << 23,
            second_settings: kernel.setting(SECOND_SETTINGS),
            user_data: UserData::Values(Vec::new()),
        };
        let (entry, user_elements) = (Arc::new(Entry { header, code }), UserElement::all_of(&kernel));
        Convention { entry, parameters: kernel.metadata.parameters, user_elements, views, constants }
    }

    pub(super) fn header(&self) -> &Header {
        &self.entry.header
    }

    /// Where constant buffer 1 lies in the parameters.
    fn arguments_start(&self) -> u64 {
        VIEW_TABLE_START + u64::from(self.views) * VIEW_ENTRY
    }

    /// The memory behind a UAV or a constant buffer. That is its argument's buffer, whose ends the hardware guards,
    /// unless the compiler gave one number to pointers that it could not tell apart. The rest show the constants.
    fn window(&self, passing: CatalystPassing, arguments: &[Argument], memory: &DeviceMemory) -> Range<u64> {
        let own = self.parameters.iter().zip(arguments).filter(|(parameter, _)| parameter.passing == passing);
        let mut buffers = own.map(|(_, argument)| match *argument {
            Argument::Buffer(address) => memory.extent_of(address).unwrap_or_default(),
            _ => Range::default(),
        });
        match buffers.next() {
            Some(first) if buffers.all(|other| other == first) => first,
            Some(_) => EVERYTHING,
            None => self.constants.clone(),
        }
    }
}

/// Constant buffer 0.
fn describe_grid(grid: &Grid) -> Option<Vec<u8>> {
    let mut words = [0; GRID_BYTES as usize / 4];
    for axis in 0..3 {
        let offset = grid.offset[axis].try_into().ok()?;
        words[axis] = grid.groups[axis].checked_mul(grid.group_size[axis])?;
        (words[4 + axis], words[8 + axis]) = (grid.group_size[axis], grid.groups[axis]);
        (words[24 + axis], words[36 + axis]) = (offset, offset);
    }
    words[3] = grid.dimensions;
    words[20..24].copy_from_slice(&[0.0, 0.5, 1.0, 2.0].map(f32::to_bits));
    words[27] = words[24..][..grid.dimensions as usize].iter().copied().fold(1, u32::wrapping_mul);
    Some(words.into_iter().flat_map(u32::to_le_bytes).collect())
}

/// The descriptor of a run of bytes, with single floats as its format.
fn descriptor(window: Range<u64>) -> [u32; 4] {
    const FORMAT: u32 = 0x2_7fac;
    let bytes = (window.end - window.start).min(EVERYTHING.end);
    [window.start as u32, (window.start >> 32) as u32, bytes as u32, FORMAT]
}

impl Program for Convention {
    /// Leaves the tables and the pointers to [`Program::bind`].
    fn lay_out(&self, grid: &Grid, arguments: &[Argument]) -> Result<Parameters, LaunchError> {
        let Header { argument_bytes, resources, .. } = *self.header();
        let misfit = LaunchError::Arguments { expected: argument_bytes };
        if arguments.len() != self.parameters.len() {
            return Err(misfit);
        }
        let mut bytes = describe_grid(grid).ok_or(LaunchError::GridSize)?;
        bytes.resize(self.arguments_start() as usize + argument_bytes as usize, 0);
        let mut local_bytes = u64::from(resources.local_bytes);
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            let slot = &mut bytes[self.arguments_start() as usize + parameter.offset as usize..];
            match (parameter.passing, argument) {
                (
                    CatalystPassing::View(_) | CatalystPassing::ConstantBuffer(_),
                    &Argument::Buffer(address),
                ) => {
                    let shares =
                        self.parameters.iter().filter(|other| other.passing == parameter.passing).count() > 1;
                    if shares && !EVERYTHING.contains(&address) {
                        return Err(LaunchError::OutOfReach);
                    }
                }
                (CatalystPassing::Local(alignment), &Argument::Local(size)) => {
                    let alignment = alignment.max(ARGUMENT_SLOT).into();
                    let start = local_bytes.checked_next_multiple_of(alignment).unwrap_or(u64::MAX);
                    slot[..4].copy_from_slice(&(start as u32).to_le_bytes());
                    local_bytes = start.saturating_add(size);
                }
                (CatalystPassing::Value(size), Argument::Value { bytes, .. })
                    if bytes.len() == size as usize =>
                {
                    if parameter.extends_sign && bytes[bytes.len() - 1] >= 0x80 {
                        slot[..4].fill(0xff);
                    }
                    slot[..bytes.len()].copy_from_slice(bytes);
                }
                _ => return Err(misfit),
            }
        }
        if local_bytes > MAX_LOCAL_BYTES.into() {
            return Err(LaunchError::LocalMemory { wanted: local_bytes, limit: MAX_LOCAL_BYTES });
        }
        Ok(Parameters { bytes, local_bytes: local_bytes.next_multiple_of(LOCAL_GRANULE) as u32 })
    }

    fn bind(
        &self,
        arguments: &[Argument],
        address: u64,
        memory: &mut DeviceMemory,
    ) -> Option<Arc<dyn Program>> {
        let (buffer_table, view_table) = (address + GRID_BYTES, address + VIEW_TABLE_START);
        let arguments_start = address + self.arguments_start();
        let window = |passing| match passing {
            CatalystPassing::ConstantBuffer(0) => address..address + GRID_BYTES,
            CatalystPassing::ConstantBuffer(1) => {
                arguments_start..arguments_start + u64::from(self.header().argument_bytes)
            }
            _ => self.window(passing, arguments, memory),
        };

        let mut registers = vec![0; USER_REGISTERS];
        for element in &self.user_elements {
            let words = match element.class {
                CONSTANT_BUFFER => descriptor(window(CatalystPassing::ConstantBuffer(element.slot))).to_vec(),
                VIEW => descriptor(window(CatalystPassing::View(element.slot))).to_vec(),
                CONSTANT_BUFFER_TABLE => vec![buffer_table as u32, (buffer_table >> 32) as u32],
                _ => vec![view_table as u32, (view_table >> 32) as u32],
            };
            registers[element.first_register..][..words.len()].copy_from_slice(&words);
        }

        let buffers = (0..CONSTANT_BUFFERS).map(|slot| {
            (buffer_table + u64::from(slot) * CONSTANT_BUFFER_ENTRY, CatalystPassing::ConstantBuffer(slot))
        });
        let views = (0..self.views)
            .map(|slot| (view_table + u64::from(slot) * VIEW_ENTRY, CatalystPassing::View(slot)));
        let mut writes: Vec<(u64, Vec<u32>)> = buffers
            .chain(views)
            .map(|(place, passing)| (place, descriptor(window(passing)).into()))
            .collect();
        for (parameter, argument) in self.parameters.iter().zip(arguments) {
            if let Argument::Buffer(pointer) = *argument {
                let offset = pointer.wrapping_sub(window(parameter.passing).start);
                writes.push((arguments_start + u64::from(parameter.offset), vec![offset as u32]));
            }
        }
        for (place, words) in writes {
            memory.fill(place, &words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>());
        }

        let header = Header { user_data: UserData::Values(registers), ..self.header().clone() };
        Some(Arc::new(Entry { header, code: self.entry.code.clone() }))
    }

    fn listing(&self) -> &Listing {
        self.entry.listing()
    }

    fn wavefront(self: Arc<Self>, parameters: u64, number: u64) -> Box<dyn Wavefront> {
        self.entry.clone().wavefront(parameters, number)
    }
}
