//! Buffers and sub-buffers. All live in device memory; the program sees their bytes only through copies.

use ergscope_linux::LibraryCall;
use ergscope_vm::Access;

use super::context::Context;
use super::error::Error::*;
use super::error::{Result, require};
use super::event::{CommandType, Event};
use super::mapping::Mapping;
use super::objects::Handle;
use super::platform::ALIGNMENT;
use super::query::{Query, uint, ulong};
use super::queue::Queue;
use super::{Api, Notify};
use crate::driver::{Action, Block, Callback, Driver, Side, Transfer};
use crate::guest::Guest;

/// What kernels may do: read and write, only write, or only read.
const KERNEL_ACCESS: u64 = 7;
const READ_WRITE: u64 = 1;
const USE_HOST: u64 = 1 << 3;
const ALLOCATE_HOST: u64 = 1 << 4;
const COPY_HOST: u64 = 1 << 5;
const HOST_POINTER: u64 = USE_HOST | ALLOCATE_HOST | COPY_HOST;
const HOST_WRITE_ONLY: u64 = 1 << 7;
const HOST_READ_ONLY: u64 = 1 << 8;
const HOST_NO_ACCESS: u64 = 1 << 9;
const HOST_ACCESS: u64 = HOST_WRITE_ONLY | HOST_READ_ONLY | HOST_NO_ACCESS;

#[derive(Default)]
pub(super) struct Buffer {
    context: Handle,
    flags: u64,
    pub(super) address: u64,
    pub(super) size: u64,
    /// The buffer that it is a part of, and where in that it starts.
    pub(super) parent: Option<(Handle, u64)>,
    /// Where its mappings lie: the program's own memory, or pages made at the first mapping. Otherwise 0.
    pub(super) window: u64,
    pub(super) mappings: Vec<Mapping>,
    /// The command that brings its first contents from the program.
    upload: Option<Handle>,
    destructors: Vec<Notify>,
}

impl Buffer {
    /// The device address of `size` bytes at `offset`.
    pub(super) fn locate(&self, offset: u64, size: u64) -> Result<u64> {
        require(size > 0 && offset.checked_add(size).is_some_and(|end| end <= self.size), InvalidValue)?;
        Ok(self.address + offset)
    }

    pub(super) fn check_host_access(&self, reads: bool, writes: bool) -> Result {
        require(!reads || self.flags & (HOST_WRITE_ONLY | HOST_NO_ACCESS) == 0, InvalidOperation)?;
        require(!writes || self.flags & (HOST_READ_ONLY | HOST_NO_ACCESS) == 0, InvalidOperation)
    }

    pub(super) fn destroy(self, handle: Handle, driver: &mut Driver, mut guest: Guest) {
        for &Notify { function, data } in self.destructors.iter().rev() {
            driver.calls.post(guest.caller, Callback { function, arguments: [handle, data, 0], keeps: None });
        }
        if self.parent.is_none() {
            driver.memory.free(self.address);
            if self.window != 0 && self.flags & USE_HOST == 0 {
                guest.unmap(self.window, self.size);
            }
        }
    }
}

fn check_flags(flags: u64) -> Result {
    let choices = [KERNEL_ACCESS, HOST_ACCESS, USE_HOST | ALLOCATE_HOST, USE_HOST | COPY_HOST];
    require(flags & !(KERNEL_ACCESS | HOST_POINTER | HOST_ACCESS) == 0, InvalidValue)?;
    require(choices.iter().all(|choice| (flags & choice).count_ones() <= 1), InvalidValue)
}

impl Api<'_> {
    pub(super) fn create_buffer(
        &mut self,
        context: Handle,
        flags: u64,
        size: u64,
        host: u64,
    ) -> Result<Handle> {
        self.objects.get::<Context>(context)?;
        check_flags(flags)?;
        require((1..=self.largest_buffer()).contains(&size), InvalidBufferSize)?;
        require((host != 0) == (flags & (USE_HOST | COPY_HOST) != 0), InvalidHostPtr)?;
        if host != 0 {
            self.guest.check(host, size, Access::Read).map_err(|_| InvalidHostPtr)?;
        }
        self.objects.have_room()?;
        let address = self.driver.memory.allocate(size).map_err(|_| MemObjectAllocationFailure)?;
        let window = if flags & USE_HOST != 0 { host } else { 0 };
        let flags = if flags == 0 { READ_WRITE } else { flags };
        let handle = self
            .create(Buffer { context, flags, address, size, window, ..Buffer::default() }, Some(context))?;
        if flags & COPY_HOST != 0 {
            let upload = self.upload(handle, host)?;
            self.driver.calls.wait_for([upload], false);
        }
        Ok(handle)
    }

    fn upload(&mut self, handle: Handle, host: u64) -> Result<Handle> {
        let &Buffer { context, address, size, .. } = self.objects.get(handle)?;
        let event = self.create_event(context, None, CommandType::Write, vec![handle])?;
        let transfer = Transfer::linear(Block::at(Side::Host, host), Block::at(Side::Device, address), size);
        self.driver.commands.submit(event, self.guest.caller, Action::Transfer(transfer), &[], &[]);
        self.objects.get_mut::<Buffer>(handle)?.upload = Some(event);
        self.release::<Event>(event).map(|()| event)
    }

    /// What a command that uses `object` must wait for. The program's own memory goes to the device at its first use.
    pub(super) fn upload_once(&mut self, object: Handle) -> Result<Option<Handle>> {
        match self.objects.get(object) {
            Ok(&Buffer { parent: Some((parent, _)), .. }) => self.upload_once(parent),
            Ok(&Buffer { upload: None, flags, window, .. }) if flags & USE_HOST != 0 => {
                self.upload(object, window).map(Some)
            }
            Ok(buffer) => Ok(buffer.upload),
            Err(_) => Ok(None),
        }
    }

    pub(super) fn create_sub_buffer(
        &mut self,
        handle: Handle,
        flags: u64,
        kind: u32,
        region: u64,
    ) -> Result<Handle> {
        const REGION: u32 = 0x1220;
        let parent = self.objects.get::<Buffer>(handle)?;
        require(parent.parent.is_none(), InvalidMemObject)?;
        check_flags(flags)?;
        require(flags & HOST_POINTER == 0 && kind == REGION && region != 0, InvalidValue)?;
        // A part may be more restricted than its whole, and otherwise inherits.
        let choose = |mask: u64, loosest: u64, tightest: u64| match (flags & mask, parent.flags & mask) {
            (0, inherited) => Ok(inherited),
            (own, inherited) => {
                require([0, own, loosest].contains(&inherited) || own == tightest, InvalidValue).map(|()| own)
            }
        };
        let flags = choose(KERNEL_ACCESS, READ_WRITE, 0)?
            | choose(HOST_ACCESS, 0, HOST_NO_ACCESS)?
            | parent.flags & HOST_POINTER;
        let (offset, size) = (self.guest.word(region, 0)?, self.guest.word(region, 1)?);
        require(size > 0, InvalidBufferSize)?;
        let (context, address) = (parent.context, parent.locate(offset, size)?);
        require(offset.is_multiple_of(ALIGNMENT.into()), MisalignedSubBufferOffset)?;
        let window = if flags & USE_HOST != 0 { parent.window + offset } else { 0 };
        let parent = Some((handle, offset));
        self.create(
            Buffer { context, flags, address, size, parent, window, ..Buffer::default() },
            Some(handle),
        )
    }

    /// A buffer that a command in `queue` may use.
    pub(super) fn buffer_for(&self, queue: Handle, handle: Handle) -> Result<&Buffer> {
        let (queue, buffer) = (self.objects.get::<Queue>(queue)?, self.objects.get::<Buffer>(handle)?);
        require(queue.context == buffer.context, InvalidContext).map(|()| buffer)
    }

    pub(super) fn set_destructor(&mut self, call: &LibraryCall, handle: Handle, notify: Notify) -> Result {
        let buffer = self.objects.get_mut::<Buffer>(handle)?;
        require(notify.function != 0, InvalidValue)?;
        buffer.destructors.push(notify);
        self.driver.calls.expect_callbacks(call);
        Ok(())
    }

    pub(super) fn buffer_info(&mut self, handle: Handle, query: Query) -> Result {
        const BUFFER_TYPE: u32 = 0x10f0;
        let buffer = self.objects.get::<Buffer>(handle)?;
        let (parent, offset) = buffer.parent.unwrap_or_default();
        let value = match query.name {
            0x1100 => uint(BUFFER_TYPE),
            0x1101 => ulong(buffer.flags),
            0x1102 => self.word(buffer.size),
            0x1103 => self.word(if buffer.flags & USE_HOST != 0 { buffer.window } else { 0 }),
            0x1104 => uint(buffer.mappings.len() as u32),
            0x1105 => uint(self.objects.references(handle)),
            0x1106 => self.word(buffer.context),
            0x1107 => self.word(parent),
            0x1108 => self.word(offset),
            _ => return Err(InvalidValue),
        };
        self.answer(query, value)
    }
}
