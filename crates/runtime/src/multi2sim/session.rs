//! One program's requests, and the objects that they make. An object's id is its place in a list.

use std::collections::{BTreeMap, BTreeSet};

use ergscope_gpu_isa::{self as isa, Argument, DeviceMemory, Grid, Launch, Module};
use ergscope_linux::{DriverRequest, Tid};

use crate::compiler::{Binary, LARGEST_PROGRAM, ParameterKind, Signature};
use crate::driver::{Action, Block, Driver, Side, Transfer};
use crate::guest::{BadAddress, Guest};

// The requests, which 4.2 and 5.0 number alike, with their arguments.
/// Where to put the version.
const INIT: u64 = 1;
/// Bytes.
const ALLOCATE: u64 = 2;
/// Target, source and bytes, for each of these three.
const READ: u64 = 3;
const WRITE: u64 = 4;
const COPY: u64 = 5;
const FREE: u64 = 6;
const CREATE_PROGRAM: u64 = 7;
/// Program, address and bytes.
const SET_BINARY: u64 = 8;
/// Program and name.
const CREATE_KERNEL: u64 = 9;
/// Kernel, index, address and bytes, for each of these two.
const SET_VALUE: u64 = 10;
const SET_POINTER: u64 = 11;
const SET_IMAGE: u64 = 12;
const SET_SAMPLER: u64 = 13;
/// Kernel, dimensions, and the addresses of the offsets, global sizes and local sizes.
const CREATE_RANGE: u64 = 14;
/// Where to put how many work-groups the GPU will take.
const ROOM_FOR_GROUPS: u64 = 15;
/// In 5.0, the range.
const SEND_GROUPS: u64 = 16;
const FINISH: u64 = 17;
const PASS_TABLES: u64 = 18;
/// Whether the CPU shares the range.
const SET_FUSED: u64 = 19;
const FLUSH: u64 = 20;
const LAST_REQUEST: u64 = 24;

/// The version of 4.2's interface. The library refuses any other with a message of its own, and 5.0 does not ask.
const VERSION: [u32; 2] = [3, 1664];
/// Device addresses from here on would read as errors of the system call.
const ADDRESS_LIMIT: u64 = 0xffff_f000;
const MOST_OBJECTS: usize = 1 << 20;

type Result<T = Outcome> = std::result::Result<T, String>;

pub(super) enum Outcome {
    Value(u64),
    /// The request returns when this has ended.
    Command(Action),
}

const DONE: Outcome = Outcome::Value(0);

impl From<BadAddress> for String {
    fn from(_: BadAddress) -> String {
        "it points outside the program's memory".into()
    }
}

struct Program {
    module: Module,
    signatures: Vec<Signature>,
}

struct Kernel {
    code: isa::Kernel,
    signature: Signature,
    arguments: Vec<Option<Argument>>,
}

#[derive(Default)]
pub(super) struct Session {
    buffers: BTreeSet<u64>,
    /// Each is absent until it has its binary.
    programs: Vec<Option<Program>>,
    kernels: Vec<Kernel>,
    /// The launches that have been prepared, by id. 4.2 has no ids, and sends each from the thread that prepared it.
    ranges: BTreeMap<u64, Action>,
    last_range: u64,
}

/// How many arguments a request of 5.0 has in memory, as far as they matter here.
fn words_of(code: u64) -> u32 {
    match code {
        ALLOCATE | SEND_GROUPS | SET_FUSED => 1,
        CREATE_KERNEL => 2,
        READ | WRITE | COPY | SET_BINARY => 3,
        SET_VALUE | SET_POINTER => 4,
        CREATE_RANGE => 5,
        _ => 0,
    }
}

fn add<T>(list: &mut Vec<T>, object: T) -> Result {
    if list.len() == MOST_OBJECTS {
        return Err(format!("it has made {MOST_OBJECTS} programs or kernels"));
    }
    list.push(object);
    Ok(Outcome::Value(list.len() as u64 - 1))
}

impl Session {
    pub(super) fn serve(
        &mut self,
        driver: &mut Driver,
        guest: &mut Guest,
        thread: Tid,
        request: DriverRequest,
    ) -> Result {
        let (code, [a, b, c, d, e]) = match request {
            DriverRequest::SystemCall { code, arguments } => (code, arguments),
            DriverRequest::Ioctl { code, argument } => {
                let words = guest.words(argument, words_of(code))?;
                (code, std::array::from_fn(|index| words.get(index).copied().unwrap_or(argument)))
            }
        };
        let range_id = |id| if matches!(request, DriverRequest::Ioctl { .. }) { id } else { thread.into() };
        let copy = |to, from| {
            let transfer = Transfer::linear(Block::at(from, b), Block::at(to, a), c);
            Ok(if c == 0 { DONE } else { Outcome::Command(Action::Transfer(transfer)) })
        };
        match code {
            INIT => Ok(guest.write(a, VERSION.map(u32::to_le_bytes).as_flattened()).map(|()| DONE)?),
            ALLOCATE => self.allocate(driver, a),
            READ => copy(Side::Host, Side::Device),
            WRITE => copy(Side::Device, Side::Host),
            COPY => copy(Side::Device, Side::Device),
            FREE => {
                if self.buffers.remove(&a) {
                    driver.memory.free(a);
                }
                Ok(DONE)
            }
            CREATE_PROGRAM => add(&mut self.programs, None),
            SET_BINARY => self.set_binary(driver, guest, a, b, c),
            CREATE_KERNEL => self.create_kernel(a, &guest.text(b)?),
            SET_VALUE | SET_POINTER => self.set_argument(guest, [a, b, c, d]),
            SET_IMAGE | SET_SAMPLER => Err("images are not simulated".into()),
            CREATE_RANGE => {
                let launch = self.prepare(driver, a, read_grid(guest, b, [c, d, e])?)?;
                self.last_range += 1;
                self.ranges.insert(range_id(self.last_range), launch);
                Ok(Outcome::Value(self.last_range))
            }
            ROOM_FOR_GROUPS => Ok(guest.write(a, &i32::MAX.to_le_bytes()).map(|()| DONE)?),
            // Only the fused device sends a range in parts.
            SEND_GROUPS => {
                self.ranges.remove(&range_id(a)).map(Outcome::Command).ok_or("it has no range to run".into())
            }
            SET_FUSED if a != 0 => {
                Err("the device that shares a range between CPU and GPU is not simulated".into())
            }
            // A launch has ended by the time that it was sent, and its tables lie in the device's memory.
            FINISH | PASS_TABLES | SET_FUSED | FLUSH..=LAST_REQUEST => Ok(DONE),
            _ => Err(format!("request {code} is of a version other than 4.2 and 5.0")),
        }
    }

    fn allocate(&mut self, driver: &mut Driver, size: u64) -> Result {
        let address = driver.memory.allocate(size).map_err(|error| error.to_string())?;
        self.buffers.insert(address);
        if address + size > ADDRESS_LIMIT {
            return Err("its buffers, with 1 MiB between them, exceed 32-bit addresses".into());
        }
        Ok(Outcome::Value(address))
    }

    fn set_binary(
        &mut self,
        driver: &mut Driver,
        guest: &mut Guest,
        id: u64,
        address: u64,
        size: u64,
    ) -> Result {
        let slot = self.programs.get_mut(id as usize).filter(|slot| slot.is_none());
        let slot = slot.ok_or("it names no program that lacks a binary")?;
        let bytes = guest.read(address, size.min(LARGEST_PROGRAM))?;
        let binary = Binary::of_program(&bytes, driver.device.isa)
            .map_err(|why| why.unwrap_or_else(|| "its binary is not one of AMD's Catalyst driver".into()))?;
        let module = Module::load(driver.device.isa, &binary.code, &mut driver.memory);
        *slot =
            Some(Program { module: module.map_err(|error| error.to_string())?, signatures: binary.kernels });
        Ok(DONE)
    }

    fn create_kernel(&mut self, id: u64, name: &str) -> Result {
        let program = self.programs.get(id as usize).and_then(Option::as_ref).ok_or("it names no program")?;
        let missing = || format!("its binary has no kernel `{}`", name.escape_debug());
        let signature =
            program.signatures.iter().find(|signature| signature.name == name).ok_or_else(missing)?;
        let code = program.module.kernel(name).ok_or_else(|| signature.refusal().unwrap_or_else(missing))?;
        let arguments = vec![None; signature.parameters.len()];
        add(&mut self.kernels, Kernel { code: code.clone(), signature: signature.clone(), arguments })
    }

    fn set_argument(&mut self, guest: &mut Guest, [id, index, address, size]: [u64; 4]) -> Result {
        let kernel = self.kernels.get_mut(id as usize).ok_or("it names no kernel")?;
        let missing = || format!("kernel `{}` has no argument {index}", kernel.code.name().escape_debug());
        let parameter = kernel.signature.parameters.get(index as usize).ok_or_else(missing)?;
        kernel.arguments[index as usize] = Some(match parameter.kind {
            ParameterKind::Local => Argument::Local(size),
            // The library does not check a value's size, and so programs that give another work with it.
            ParameterKind::Value(layout) => {
                let mut bytes = guest.read(address, size.min(layout.size.into()))?;
                bytes.resize(layout.size as usize, 0);
                Argument::Value { bytes, alignment: layout.alignment }
            }
            _ => Argument::Buffer(address),
        });
        Ok(DONE)
    }

    fn prepare(&self, driver: &mut Driver, id: u64, grid: Grid) -> Result<Action> {
        let Kernel { code, arguments, .. } = self.kernels.get(id as usize).ok_or("it names no kernel")?;
        let about = |why: String| format!("kernel `{}`: {why}", code.name().escape_debug());
        let arguments = arguments.iter().cloned().collect::<Option<Vec<_>>>();
        let arguments = arguments.ok_or_else(|| about("an argument has not been set".into()))?;
        let trial = Launch::new(code, grid, &arguments, &mut driver.memory)
            .map_err(|error| about(error.to_string()))?;
        let (wanted, limit) = (trial.local_bytes(), driver.device.local_bytes);
        trial.release(&mut driver.memory);
        if wanted > limit {
            return Err(about(isa::LaunchError::LocalMemory { wanted: wanted.into(), limit }.to_string()));
        }
        Ok(Action::Kernel { kernel: code.clone(), grid, arguments, catches_faults: false })
    }

    pub(super) fn close(self, memory: &mut DeviceMemory) {
        for buffer in self.buffers {
            memory.free(buffer);
        }
        self.programs.into_iter().flatten().for_each(|program| program.module.unload(memory));
    }
}

fn read_grid(guest: &mut Guest, dimensions: u64, [offsets, items, group]: [u64; 3]) -> Result<Grid> {
    if !(1..=3).contains(&dimensions) {
        return Err(format!("a range cannot have {dimensions} dimensions"));
    }
    let mut grid = Grid { dimensions: dimensions as u32, ..Grid::linear(1, 1) };
    for axis in 0..dimensions {
        let (items, group) = (guest.word(items, axis)? as u32, guest.word(group, axis)? as u32);
        if group == 0 || !items.is_multiple_of(group) {
            return Err(format!("work-groups of {group} do not divide a range of {items}"));
        }
        let index = axis as usize;
        (grid.groups[index], grid.group_size[index]) = (items / group, group);
        grid.offset[index] = guest.word(offsets, axis)?;
    }
    Ok(grid)
}
