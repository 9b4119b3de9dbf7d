//! Putting a kernel in a queue.

use ergscope_gpu_isa::{Argument, Grid, Launch, LaunchError};

use super::Api;
use super::error::Error::*;
use super::error::{Result, require};
use super::event::CommandType;
use super::kernel::Kernel;
use super::objects::Handle;
use super::queue::{Command, Order, Queue};
use crate::driver::Action;

/// The work-items that a program asks for. Unused dimensions have one item.
struct Range {
    dimensions: u32,
    offset: [u64; 3],
    items: [u64; 3],
    group: Option<[u64; 3]>,
}

impl Api<'_> {
    pub(super) fn enqueue_kernel(
        &mut self,
        queue: Handle,
        kernel: Handle,
        dimensions: u32,
        [offset, items, group]: [u64; 3],
        order: Order,
    ) -> Result {
        self.kernel_for(queue, kernel)?;
        require((1..=3).contains(&dimensions), InvalidWorkDimension)?;
        let mut sizes = |address: u64, unused: u64| -> Result<Option<[u64; 3]>> {
            let given = (address != 0).then(|| self.guest.words(address, dimensions)).transpose()?;
            Ok(given.map(|given| std::array::from_fn(|axis| given.get(axis).copied().unwrap_or(unused))))
        };
        let range = Range {
            dimensions,
            offset: sizes(offset, 0)?.unwrap_or_default(),
            items: sizes(items, 1)?.ok_or(InvalidGlobalWorkSize)?,
            group: sizes(group, 1)?,
        };
        self.launch(CommandType::Kernel, queue, kernel, range, order)
    }

    pub(super) fn enqueue_task(&mut self, queue: Handle, kernel: Handle, order: Order) -> Result {
        let range = Range { dimensions: 1, offset: [0; 3], items: [1; 3], group: Some([1; 3]) };
        self.launch(CommandType::Task, queue, kernel, range, order)
    }

    fn kernel_for(&self, queue: Handle, handle: Handle) -> Result<&Kernel> {
        let (queue, kernel) = (self.objects.get::<Queue>(queue)?, self.objects.get::<Kernel>(handle)?);
        require(queue.context == kernel.context, InvalidContext).map(|()| kernel)
    }

    fn launch(
        &mut self,
        kind: CommandType,
        queue: Handle,
        handle: Handle,
        range: Range,
        order: Order,
    ) -> Result {
        let kernel = self.kernel_for(queue, handle)?;
        let mut arguments =
            kernel.arguments.iter().cloned().collect::<Option<Vec<_>>>().ok_or(InvalidKernelArgs)?;
        let mut uses = vec![handle];
        for argument in &mut arguments {
            if let Argument::Buffer(buffer @ 1..) = argument {
                uses.push(*buffer);
                *buffer = self.buffer_for(queue, *buffer)?.address;
            }
        }
        let grid = range
            .grid(kernel.signature.group_size, self.driver.compiler.target.items_of(&kernel.code).into())?;
        let kernel = kernel.code.clone();
        // A trial, so that errors come now. The arguments take no device memory while the command waits.
        let trial =
            Launch::new(&kernel, grid, &arguments, &mut self.driver.memory).map_err(|error| match error {
                LaunchError::GroupSize => InvalidWorkGroupSize,
                LaunchError::GridSize => InvalidGlobalWorkSize,
                LaunchError::Arguments { .. } => InvalidKernelArgs,
                LaunchError::LocalMemory { .. } | LaunchError::OutOfReach | LaunchError::OutOfMemory(_) => {
                    OutOfResources
                }
            })?;
        let local_bytes = trial.local_bytes();
        trial.release(&mut self.driver.memory);
        require(local_bytes <= self.driver.device.local_bytes, OutOfResources)?;
        let action = Action::Kernel { kernel, grid, arguments, catches_faults: false };
        self.enqueue(queue, Command { kind, action, uses, blocking: false }, order)
    }
}

impl Range {
    /// `required` is the kernel's own group size, and `most` the device's largest.
    fn grid(&self, required: Option<[u32; 3]>, most: u64) -> Result<Grid> {
        const IDS: u64 = 1 << 32;
        let Range { dimensions, offset, items, group } = *self;
        require(items.iter().all(|count| (1..IDS).contains(count)), InvalidGlobalWorkSize)?;
        require((0..3).all(|axis| offset[axis] <= IDS - items[axis]), InvalidGlobalOffset)?;
        require(
            required.is_none_or(|required| group == Some(required.map(u64::from))),
            InvalidWorkGroupSize,
        )?;
        let group = group.unwrap_or_else(|| choose_group(items, most));
        require((0..3).all(|axis| items[axis].is_multiple_of(group[axis])), InvalidWorkGroupSize)?;
        require(group.iter().all(|&size| size <= most), InvalidWorkItemSize)?;
        require(group.iter().product::<u64>() <= most, InvalidWorkGroupSize)?;
        let groups = std::array::from_fn(|axis| (items[axis] / group[axis]) as u32);
        Ok(Grid { dimensions, groups, group_size: group.map(|size| size as u32), offset })
    }
}

/// The largest sizes that divide the range. The first dimension chooses first, since its accesses coalesce.
fn choose_group(items: [u64; 3], mut room: u64) -> [u64; 3] {
    items.map(|count| {
        let size = (1..=room).rfind(|&size| count.is_multiple_of(size)).unwrap_or(1);
        room /= size;
        size
    })
}
