//! Compiles kernels with clang 15 and runs them.
#![allow(dead_code)] // Each test program uses a part.

use std::io::Write;
use std::process::{Command, Stdio};

use bytemuck::Pod;
use ergscope_gpu_isa::{
    Access, Argument, Counts, DeviceMemory, Fault, Grid, Isa, Launch, Module, Status, WorkGroup,
};

const CLANG: &str = "clang-15 -x cl -cl-std=CL1.2 -O2 -target amdgcn-mesa-mesa3d -mcpu=tahiti -nogpulib \
    -Xclang -mlink-builtin-bitcode -Xclang /usr/lib/clc/tahiti-amdgcn-mesa-mesa3d.bc -o - -";

/// What a command, which reads all its input first, prints.
pub(crate) fn pipe(command: &str, input: &[u8]) -> Vec<u8> {
    let mut words = command.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    let child = command.args(words).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn();
    let mut child = child.expect("the packages in scripts/packages are installed");
    child.stdin.take().unwrap().write_all(input).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{command:?} failed");
    output.stdout
}

pub(crate) fn compile(source: &str, options: &str) -> Vec<u8> {
    pipe(&format!("{CLANG} -c {options}"), source.as_bytes())
}

pub(crate) fn value<T: Pod>(value: T) -> Argument {
    Argument::Value { bytes: bytemuck::bytes_of(&value).to_vec(), alignment: size_of::<T>() as u32 }
}

/// SplitMix64.
pub(crate) fn random(mut seed: u64) -> impl FnMut() -> u64 {
    move || {
        seed = seed.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (seed ^ seed >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }
}

pub(crate) struct Device {
    pub(crate) memory: DeviceMemory,
    pub(crate) module: Module,
}

impl Device {
    pub(crate) fn load(object: &[u8]) -> Device {
        Device::of(Isa::SouthernIslands, object)
    }

    pub(crate) fn of(isa: Isa, object: &[u8]) -> Device {
        let mut memory = DeviceMemory::new(1 << 30);
        Device { module: Module::load(isa, object, &mut memory).unwrap(), memory }
    }

    pub(crate) fn compile(source: &str) -> Device {
        Device::load(&compile(source, ""))
    }

    pub(crate) fn buffer<T: Pod>(&mut self, values: &[T]) -> u64 {
        let bytes = bytemuck::cast_slice(values);
        let address = self.memory.allocate(bytes.len() as u64).unwrap();
        self.memory.bytes_mut(address, bytes.len()).unwrap().copy_from_slice(bytes);
        address
    }

    pub(crate) fn read<T: Pod>(&self, address: u64, count: usize) -> Vec<T> {
        bytemuck::pod_collect_to_vec(self.memory.bytes(address, count * size_of::<T>()).unwrap())
    }

    pub(crate) fn launch(&mut self, kernel: &str, grid: Grid, arguments: &[Argument]) -> Launch {
        Launch::new(self.module.kernel(kernel).unwrap(), grid, arguments, &mut self.memory).unwrap()
    }

    /// Runs a kernel as functional mode does.
    pub(crate) fn run(&mut self, kernel: &str, grid: Grid, arguments: &[Argument]) -> Result<Counts, Fault> {
        let launch = self.launch(kernel, grid, arguments);
        let (mut group, mut counts) = (WorkGroup::new(&launch, 0), Counts::default());
        for index in 0..launch.groups() {
            group.start(index);
            group.run(&mut self.memory, &mut counts, 10_000_000)?;
            assert!(group.ended());
        }
        launch.release(&mut self.memory);
        Ok(counts)
    }

    /// Steps the wavefronts in turn as a timing model does, and returns their accesses too.
    pub(crate) fn step(&mut self, kernel: &str, grid: Grid, arguments: &[Argument]) -> (Counts, Vec<Access>) {
        let launch = self.launch(kernel, grid, arguments);
        let (mut group, mut counts) = (WorkGroup::new(&launch, 3), Counts::default());
        let (mut access, mut accesses) = (Access::default(), Vec::new());
        for index in 0..launch.groups() {
            group.start(index);
            while !group.ended() {
                for wavefront in 0..launch.group_wavefronts() as usize {
                    if group.status(wavefront) != Status::Ready {
                        continue;
                    }
                    let next = group.peek(wavefront);
                    let executed = group.step(wavefront, &mut self.memory, &mut counts, &mut access).unwrap();
                    if executed.status != Status::Ended {
                        assert_eq!(
                            executed.jumped,
                            group.peek(wavefront).pc != next.pc + u64::from(next.size)
                        );
                    }
                    accesses.extend(executed.accessed.then(|| access.clone()));
                }
            }
        }
        (counts, accesses)
    }

    /// Runs `kernel(inputs, outputs)` with a work-item for each input.
    pub(crate) fn map<In: Pod, Out: Pod>(&mut self, kernel: &str, inputs: &[In]) -> Vec<Out> {
        let buffers = [self.buffer(inputs), self.buffer(&vec![Out::zeroed(); inputs.len()])];
        self.run(kernel, Grid::linear(inputs.len() as u32 / 64, 64), &buffers.map(Argument::Buffer)).unwrap();
        self.read(buffers[1], inputs.len())
    }
}
