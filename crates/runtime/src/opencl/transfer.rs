//! Reading, writing, copying and filling buffers.

use ergscope_vm::Access;

use super::Api;
use super::error::Error::*;
use super::error::{Result, require};
use super::event::CommandType;
use super::objects::Handle;
use super::platform::ALIGNMENT;
use super::queue::{Command, Order, Queue};
use crate::driver::{Action, Block, Side, Transfer};
use crate::guest::{Argument, Arguments};

/// The arguments that place a rectangle on two sides: pointers to the origins and the extent, then the pitches.
#[derive(Clone, Copy)]
pub(super) struct Rectangles {
    origins: [u64; 2],
    extent: u64,
    pitches: [[u64; 2]; 2],
}

impl Argument for Rectangles {
    fn take(arguments: &mut Arguments) -> Rectangles {
        Rectangles { origins: arguments.take(), extent: arguments.take(), pitches: arguments.take() }
    }
}

/// The bytes of one side of a copy, counted from the start of its buffer or host pointer.
#[derive(Clone, Copy)]
struct Area {
    offset: u64,
    /// From its first byte to its last.
    span: u64,
    row_pitch: u64,
    slice_pitch: u64,
}

/// Both sides, the buffer or the source first.
#[derive(Clone, Copy)]
struct Shape {
    areas: [Area; 2],
    extent: [u64; 3],
}

impl Area {
    fn rectangle(origin: [u64; 3], extent: [u64; 3], [row_pitch, slice_pitch]: [u64; 2]) -> Option<Area> {
        let last = [extent[0].checked_sub(1)?, extent[1].checked_sub(1)?, extent[2].checked_sub(1)?];
        let row_pitch = if row_pitch == 0 { extent[0] } else { row_pitch };
        let rows = row_pitch.checked_mul(extent[1])?;
        let slice_pitch = if slice_pitch == 0 { rows } else { slice_pitch };
        let place = |[x, y, z]: [u64; 3]| {
            x.checked_add(y.checked_mul(row_pitch)?)?.checked_add(z.checked_mul(slice_pitch)?)
        };
        let area =
            Area { offset: place(origin)?, span: place(last)?.checked_add(1)?, row_pitch, slice_pitch };
        (row_pitch >= extent[0] && slice_pitch >= rows && slice_pitch.is_multiple_of(row_pitch))
            .then_some(area)
    }

    fn block(self, side: Side, address: u64) -> Block {
        Block { side, address, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch }
    }
}

impl Shape {
    fn linear(offsets: [u64; 2], size: u64) -> Shape {
        let areas = offsets.map(|offset| Area { offset, span: size, row_pitch: 0, slice_pitch: 0 });
        Shape { areas, extent: [size, 1, 1] }
    }
}

/// What a read or a write has in common, whatever its shape.
#[derive(Clone, Copy)]
pub(super) struct Exchange {
    queue: Handle,
    buffer: Handle,
    blocking: bool,
}

impl Argument for Exchange {
    fn take(arguments: &mut Arguments) -> Exchange {
        Exchange { queue: arguments.take(), buffer: arguments.take(), blocking: arguments.take() }
    }
}

impl Api<'_> {
    pub(super) fn read_buffer(
        &mut self,
        exchange: Exchange,
        offset: u64,
        size: u64,
        host: u64,
        order: Order,
    ) -> Result {
        self.exchange(CommandType::Read, exchange, Ok(Shape::linear([offset, 0], size)), host, order)
    }

    pub(super) fn write_buffer(
        &mut self,
        exchange: Exchange,
        offset: u64,
        size: u64,
        host: u64,
        order: Order,
    ) -> Result {
        self.exchange(CommandType::Write, exchange, Ok(Shape::linear([offset, 0], size)), host, order)
    }

    pub(super) fn read_rectangle(
        &mut self,
        exchange: Exchange,
        shape: Rectangles,
        host: u64,
        order: Order,
    ) -> Result {
        let shape = self.shape(shape);
        self.exchange(CommandType::ReadRectangle, exchange, shape, host, order)
    }

    pub(super) fn write_rectangle(
        &mut self,
        exchange: Exchange,
        shape: Rectangles,
        host: u64,
        order: Order,
    ) -> Result {
        let shape = self.shape(shape);
        self.exchange(CommandType::WriteRectangle, exchange, shape, host, order)
    }

    pub(super) fn copy_buffer(
        &mut self,
        queue: Handle,
        buffers: [Handle; 2],
        offsets: [u64; 2],
        size: u64,
        order: Order,
    ) -> Result {
        self.copy(CommandType::Copy, queue, buffers, Ok(Shape::linear(offsets, size)), order)
    }

    pub(super) fn copy_rectangle(
        &mut self,
        queue: Handle,
        buffers: [Handle; 2],
        shape: Rectangles,
        order: Order,
    ) -> Result {
        let shape = self.shape(shape).and_then(|shape| {
            let [from, to] = shape.areas;
            let alike = from.row_pitch == to.row_pitch || from.slice_pitch == to.slice_pitch;
            require(buffers[0] != buffers[1] || alike, InvalidValue).map(|()| shape)
        });
        self.copy(CommandType::CopyRectangle, queue, buffers, shape, order)
    }

    fn shape(&mut self, Rectangles { origins, extent, pitches }: Rectangles) -> Result<Shape> {
        let mut triple = |address: u64| -> Result<[u64; 3]> {
            require(address != 0, InvalidValue)?;
            Ok([self.guest.word(address, 0)?, self.guest.word(address, 1)?, self.guest.word(address, 2)?])
        };
        let extent = triple(extent)?;
        let mut area = |side: usize| -> Result<Area> {
            Area::rectangle(triple(origins[side])?, extent, pitches[side]).ok_or(InvalidValue)
        };
        Ok(Shape { areas: [area(0)?, area(1)?], extent })
    }

    /// A bad handle is reported before a bad `shape`.
    fn exchange(
        &mut self,
        kind: CommandType,
        exchange: Exchange,
        shape: Result<Shape>,
        host: u64,
        order: Order,
    ) -> Result {
        let Exchange { queue, buffer: handle, blocking } = exchange;
        let buffer = self.buffer_for(queue, handle)?;
        let Shape { areas: [inside, outside], extent } = shape?;
        let device = inside.block(Side::Device, buffer.locate(inside.offset, inside.span)?);
        let reads = matches!(kind, CommandType::Read | CommandType::ReadRectangle);
        require(host != 0, InvalidValue)?;
        buffer.check_host_access(reads, !reads)?;
        let start =
            host.checked_add(outside.offset).filter(|start| start.checked_add(outside.span).is_some());
        let host = outside.block(Side::Host, start.ok_or(InvalidValue)?);
        for row in host.rows(extent) {
            self.guest.check(row, extent[0], if reads { Access::Write } else { Access::Read })?;
        }
        let (from, to) = if reads { (device, host) } else { (host, device) };
        let action = Action::Transfer(Transfer { from, to, extent });
        self.enqueue(queue, Command { kind, action, uses: vec![handle], blocking }, order)
    }

    fn copy(
        &mut self,
        kind: CommandType,
        queue: Handle,
        handles: [Handle; 2],
        shape: Result<Shape>,
        order: Order,
    ) -> Result {
        let buffers = [self.buffer_for(queue, handles[0])?, self.buffer_for(queue, handles[1])?];
        let Shape { areas, extent } = shape?;
        let block = |side: usize| {
            let area = areas[side];
            buffers[side].locate(area.offset, area.span).map(|address| area.block(Side::Device, address))
        };
        let transfer = Transfer { from: block(0)?, to: block(1)?, extent };
        require(!transfer.overlaps(), MemCopyOverlap)?;
        let action = Action::Transfer(transfer);
        self.enqueue(queue, Command { kind, action, uses: handles.into(), blocking: false }, order)
    }

    pub(super) fn fill_buffer(
        &mut self,
        queue: Handle,
        handle: Handle,
        [pattern, step]: [u64; 2],
        [offset, bytes]: [u64; 2],
        order: Order,
    ) -> Result {
        let address = self.buffer_for(queue, handle)?.locate(offset, bytes)?;
        require(pattern != 0 && step.is_power_of_two() && step <= ALIGNMENT.into(), InvalidValue)?;
        require(offset.is_multiple_of(step) && bytes.is_multiple_of(step), InvalidValue)?;
        let action = Action::Fill { address, bytes, pattern: self.guest.read(pattern, step)? };
        self.enqueue(
            queue,
            Command { kind: CommandType::Fill, action, uses: vec![handle], blocking: false },
            order,
        )
    }

    /// Buffers stay on the device.
    pub(super) fn migrate(
        &mut self,
        queue: Handle,
        count: u32,
        list: u64,
        flags: u64,
        order: Order,
    ) -> Result {
        const KNOWN_FLAGS: u64 = 3;
        self.objects.get::<Queue>(queue)?;
        require(count > 0 && list != 0 && flags & !KNOWN_FLAGS == 0, InvalidValue)?;
        let uses = self.guest.words(list, count)?;
        uses.iter().try_for_each(|&buffer| self.buffer_for(queue, buffer).map(drop))?;
        self.enqueue(
            queue,
            Command { kind: CommandType::Migrate, action: Action::Nothing, uses, blocking: false },
            order,
        )
    }
}
