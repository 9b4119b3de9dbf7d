//! Mapping a buffer, which copies it to the program's memory, and unmapping, which copies it back.

use super::Api;
use super::buffer::Buffer;
use super::error::Error::*;
use super::error::{Result, require};
use super::event::CommandType;
use super::objects::Handle;
use super::queue::{Command, Order};
use crate::driver::{Action, Block, Side, Transfer};

const READ: u64 = 1;
const WRITE: u64 = 2;
const OVERWRITE: u64 = 4;

#[derive(Clone, Copy)]
pub(super) struct Mapping {
    host: Block,
    device: Block,
    size: u64,
    writes: bool,
}

impl Api<'_> {
    pub(super) fn map_buffer(
        &mut self,
        queue: Handle,
        handle: Handle,
        blocking: bool,
        flags: u64,
        [offset, size]: [u64; 2],
        order: Order,
    ) -> Result<u64> {
        let buffer = self.buffer_for(queue, handle)?;
        require(flags <= OVERWRITE, InvalidValue)?;
        let device = Block::at(Side::Device, buffer.locate(offset, size)?);
        buffer.check_host_access(flags & READ != 0, flags & (WRITE | OVERWRITE) != 0)?;
        let host = Block::at(Side::Host, self.window(handle)? + offset);
        let action = if flags == OVERWRITE {
            Action::Nothing
        } else {
            Action::Transfer(Transfer::linear(device, host, size))
        };
        self.enqueue(queue, Command { kind: CommandType::Map, action, uses: vec![handle], blocking }, order)?;
        self.objects.get_mut::<Buffer>(handle)?.mappings.push(Mapping {
            host,
            device,
            size,
            writes: flags != READ,
        });
        Ok(host.address)
    }

    fn window(&mut self, handle: Handle) -> Result<u64> {
        let window = match *self.objects.get(handle)? {
            Buffer { parent: Some((parent, offset)), .. } => self.window(parent)? + offset,
            Buffer { window: 0, size, .. } => self.guest.map(size).ok_or(MapFailure)?,
            Buffer { window, .. } => window,
        };
        self.objects.get_mut::<Buffer>(handle)?.window = window;
        Ok(window)
    }

    pub(super) fn unmap_buffer(
        &mut self,
        queue: Handle,
        handle: Handle,
        pointer: u64,
        order: Order,
    ) -> Result {
        let mappings = &self.buffer_for(queue, handle)?.mappings;
        let index =
            mappings.iter().position(|mapping| mapping.host.address == pointer).ok_or(InvalidValue)?;
        let Mapping { host, device, size, writes } = mappings[index];
        let action =
            if writes { Action::Transfer(Transfer::linear(host, device, size)) } else { Action::Nothing };
        self.enqueue(
            queue,
            Command { kind: CommandType::Unmap, action, uses: vec![handle], blocking: false },
            order,
        )?;
        self.objects.get_mut::<Buffer>(handle)?.mappings.remove(index);
        Ok(())
    }
}
