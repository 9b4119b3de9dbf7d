//! Launches, and what a program may ask about a kernel.

use ergscope_gpu_isa::{self as isa, Grid, Kernel};
use ergscope_linux::LibraryCall;

use super::Api;
use super::device::{DEFAULT_SHARED_BYTES, MAX_BLOCK, MAX_THREADS, WARP};
use super::error::{Error, Result, require};
use super::stream::Sequel;
use crate::driver::Action;
use crate::guest::{Argument, Arguments};

const MAX_DYNAMIC_SHARED_SIZE: u32 = 8;
const MOST_CONFIGURATIONS: usize = 1024;

/// A `dim3`. As an argument it fills two registers.
#[derive(Clone, Copy)]
pub(super) struct Dim3([u32; 3]);

impl Argument for Dim3 {
    fn take(arguments: &mut Arguments) -> Dim3 {
        let (xy, z): (u64, u32) = (arguments.take(), arguments.take());
        Dim3([xy as u32, (xy >> 32) as u32, z])
    }
}

/// What stands between `<<<` and `>>>`.
#[derive(Clone, Copy)]
pub(super) struct Configuration {
    pub(super) grid: Dim3,
    pub(super) block: Dim3,
    pub(super) shared: u64,
    pub(super) stream: u64,
}

impl Api<'_> {
    pub(super) fn push_configuration(&mut self, call: &LibraryCall, configuration: Configuration) -> Result {
        let pushed = &mut self.context.thread(call).configurations;
        require(pushed.len() < MOST_CONFIGURATIONS, Error::InvalidConfiguration)?;
        pushed.push(configuration);
        Ok(())
    }

    pub(super) fn pop_configuration(
        &mut self,
        call: &LibraryCall,
        [grid, block, shared, stream]: [u64; 4],
    ) -> Result {
        let popped = self.context.thread(call).configurations.pop().ok_or(Error::MissingConfiguration)?;
        self.give(grid, popped.grid.0.map(u32::to_le_bytes).as_flattened())?;
        self.give(block, popped.block.0.map(u32::to_le_bytes).as_flattened())?;
        self.give_words(shared, &[popped.shared])?;
        self.give_words(stream, &[popped.stream])
    }

    /// `pointers` is an array of the arguments' addresses.
    pub(super) fn launch(
        &mut self,
        call: &LibraryCall,
        function: u64,
        configuration: Configuration,
        pointers: u64,
    ) -> Result {
        let kernel = self.kernel(function)?;
        if let Err((error, why)) = self.check_launch(function, &kernel, configuration) {
            // Few programs ask whether a launch was accepted.
            self.guest.warn(format!("CUDA: kernel `{}` was not launched: {why}", kernel.name()));
            return Err(error);
        }
        let mut arguments = Vec::new();
        for (index, size) in kernel.parameter_sizes().into_iter().enumerate() {
            let address = self.guest.word(pointers, index as u64)?;
            arguments
                .push(isa::Argument::Value { bytes: self.guest.read(address, size.into())?, alignment: 1 });
        }
        arguments.push(isa::Argument::Local(configuration.shared));
        let (groups, group_size) = (configuration.grid.0, configuration.block.0);
        let last = (0..3).rfind(|&axis| groups[axis] > 1 || group_size[axis] > 1).unwrap_or(0);
        let grid = Grid { dimensions: last as u32 + 1, groups, group_size, offset: [0; 3] };
        let action = Action::Kernel { kernel, grid, arguments, catches_faults: true };
        self.enqueue(call, configuration.stream, action, Sequel::Kernel).map(drop)
    }

    /// Passes on what a kernel has printed. If it faulted, the program's other work is dropped, and its waits fail.
    pub(super) fn kernel_ended(&mut self) {
        self.driver.print_for_cuda(&mut self.guest);
        let Some(fault) = self.driver.memory.take_fault() else { return };
        self.guest.warn(format!("CUDA: {fault}"));
        let error = *self.context.sticky_error.get_or_insert(Error::of_fault(&fault.cause));
        self.context.sequels.keys().for_each(|&command| self.driver.commands.doom(command));
        self.driver.calls.fail_waits(self.guest.caller, error as i32);
    }

    fn check_launch(
        &self,
        function: u64,
        kernel: &Kernel,
        configuration: Configuration,
    ) -> std::result::Result<(), (Error, String)> {
        let Configuration { grid: Dim3(grid), block: Dim3(block), shared, .. } = configuration;
        let within =
            |sizes: [u32; 3], limits: [u32; 3]| (0..3).all(|axis| (1..=limits[axis]).contains(&sizes[axis]));
        let threads = block.into_iter().fold(1, u32::saturating_mul);
        let (most_shared, registers) =
            (self.dynamic_shared_limit(function, kernel), kernel.resources().vector_registers);
        if !within(grid, self.max_grid()) || !within(block, MAX_BLOCK) || threads > MAX_THREADS {
            Err((
                Error::InvalidConfiguration,
                format!("this GPU allows no grid of {grid:?} blocks of {block:?} threads"),
            ))
        } else if shared > most_shared {
            Err((
                Error::InvalidValue,
                format!("it may have {most_shared} bytes of dynamic shared memory, not {shared}"),
            ))
        } else if self.resident_blocks(kernel, threads, shared) == 0 {
            let why = format!(
                "a block of {threads} threads, of about {registers} registers each, does not fit into an SM"
            );
            Err((Error::LaunchOutOfResources, why))
        } else {
            Ok(())
        }
    }

    fn dynamic_shared_limit(&self, function: u64, kernel: &Kernel) -> u64 {
        let unasked = DEFAULT_SHARED_BYTES
            .min(self.driver.device.local_bytes)
            .saturating_sub(kernel.resources().local_bytes);
        self.context.symbols[&function].shared_limit.unwrap_or(unasked.into())
    }

    fn resident_blocks(&self, kernel: &Kernel, threads: u32, shared: u64) -> u32 {
        let mut resources = kernel.resources();
        resources.local_bytes = resources.local_bytes.saturating_add(shared.try_into().unwrap_or(u32::MAX));
        (self.driver.device.unit.resident_groups)(threads, resources)
    }

    pub(super) fn occupancy(&mut self, out: u64, function: u64, threads: u32, shared: u64) -> Result {
        let kernel = self.kernel(function)?;
        require(threads > 0, Error::InvalidValue)?;
        self.give_int(
            out,
            if threads > MAX_THREADS { 0 } else { self.resident_blocks(&kernel, threads, shared) },
        )
    }

    /// `out` is a `cudaFuncAttributes`.
    pub(super) fn kernel_attributes(&mut self, out: u64, function: u64) -> Result {
        let kernel = self.kernel(function)?;
        let resources = kernel.resources();
        let warps = (1..=MAX_THREADS / WARP)
            .rfind(|warps| self.resident_blocks(&kernel, warps * WARP, 0) > 0)
            .unwrap_or(0);
        let (version, shared) = (self.architecture(), self.dynamic_shared_limit(function, &kernel) as u32);
        self.give_words(out, &[resources.local_bytes.into(), 0, resources.scratch_bytes.into()])?;
        let numbers = [warps * WARP, resources.vector_registers, version, version, 0, shared, u32::MAX];
        self.give(out + 24, numbers.map(u32::to_le_bytes).as_flattened())
    }

    pub(super) fn set_kernel_attribute(&mut self, function: u64, attribute: u32, value: u32) -> Result {
        let fixed = self.kernel(function)?.resources().local_bytes;
        if attribute != MAX_DYNAMIC_SHARED_SIZE {
            return self.ignore(&format!("cudaFuncSetAttribute of attribute {attribute}"));
        }
        require(value.saturating_add(fixed) <= self.driver.device.local_bytes, Error::InvalidValue)?;
        self.context.symbols.entry(function).and_modify(|symbol| symbol.shared_limit = Some(value.into()));
        Ok(())
    }
}
