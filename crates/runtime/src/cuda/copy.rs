//! Copies and fills.

use ergscope_linux::LibraryCall;
use ergscope_vm::Access;

use super::Api;
use super::error::{Error, Result, require};
use super::memory::Kind;
use super::stream::Sequel;
use crate::driver::{Action, Block, Side, Transfer};
use crate::guest::{Argument, Arguments};

/// Where a copy goes in a stream's order. A call without one uses the default stream, and waits.
pub(super) type Order = Option<u64>;

/// An address, and the bytes from one row to the next and from one slice to the next.
#[derive(Clone, Copy)]
pub(super) struct Rows(u64, u64, u64);

/// A pointer and its pitch.
impl Argument for Rows {
    fn take(arguments: &mut Arguments) -> Rows {
        Rows(arguments.take(), arguments.take(), 0)
    }
}

impl Rows {
    pub(super) fn one(address: u64) -> Rows {
        Rows(address, 0, 0)
    }

    /// From the words of a `cudaPitchedPtr` and of a position in it.
    pub(super) fn pitched([start, pitch, _, height]: [u64; 4], [x, y, z]: [u64; 3]) -> Rows {
        let slice = pitch.saturating_mul(height);
        let address = [x, y.saturating_mul(pitch), z.saturating_mul(slice)]
            .into_iter()
            .fold(start, u64::saturating_add);
        Rows(address, pitch, slice)
    }

    /// The bytes from its first to its last, for an extent that is not empty.
    fn span(self, [width, height, depth]: [u64; 3]) -> Result<u64> {
        let Rows(_, pitch, slice_pitch) = self;
        require(height == 1 || pitch >= width, Error::InvalidPitchValue)?;
        let slice = (height - 1).saturating_mul(pitch).saturating_add(width);
        require(depth == 1 || slice_pitch >= slice, Error::InvalidValue)?;
        Ok((depth - 1).saturating_mul(slice_pitch).saturating_add(slice))
    }
}

/// The sides that a `cudaMemcpyKind` names. `cudaMemcpyDefault` names none.
fn sides(kind: u32) -> Result<[Option<Side>; 2]> {
    let side = |bit| Some(if kind & bit == 0 { Side::Host } else { Side::Device });
    match kind {
        0..4 => Ok([side(2), side(1)]),
        4 => Ok([None; 2]),
        _ => Err(Error::InvalidMemcpyDirection),
    }
}

impl Api<'_> {
    pub(super) fn copy(
        &mut self,
        call: &LibraryCall,
        [to, from]: [Rows; 2],
        extent: [u64; 3],
        kind: u32,
        order: Order,
    ) -> Result {
        self.check_device()?;
        let [from_side, to_side] = sides(kind)?;
        if extent.contains(&0) {
            return Ok(());
        }
        let from = self.block(from, extent, from_side, Access::Read)?;
        let to = self.block(to, extent, to_side, Access::Write)?;
        // A program may reuse pageable memory as soon as the call returns.
        let is_pageable = |block: Block| block.side == Side::Host && self.kind_at(block.address).is_none();
        let on_device = from.side == Side::Device && to.side == Side::Device;
        let waits = is_pageable(from) || is_pageable(to) || (order.is_none() && !on_device);
        let action = Action::Transfer(Transfer { from, to, extent });
        let command = self.enqueue(call, order.unwrap_or(0), action, Sequel::Nothing)?;
        if waits {
            self.driver.calls.wait_for([command], true);
        }
        Ok(())
    }

    pub(super) fn copy_linear(
        &mut self,
        call: &LibraryCall,
        ends: [u64; 2],
        bytes: u64,
        kind: u32,
        order: Order,
    ) -> Result {
        self.copy(call, ends.map(Rows::one), [bytes, 1, 1], kind, order)
    }

    /// `parameters` is a `cudaMemcpy3DParms`: for each end an array, a position and a pointer; the extent; the kind.
    pub(super) fn copy_3d(&mut self, call: &LibraryCall, parameters: u64, order: Order) -> Result {
        let words = self.guest.words(parameters, 20)?;
        let end = |words: &[u64]| {
            Rows::pitched([words[4], words[5], words[6], words[7]], [words[1], words[2], words[3]])
        };
        self.copy(
            call,
            [end(&words[8..]), end(&words)],
            [words[16], words[17], words[18]],
            words[19] as u32,
            order,
        )
    }

    /// The device address of some bytes of a variable.
    pub(super) fn within_symbol(&mut self, symbol: u64, bytes: u64, offset: u64) -> Result<u64> {
        let variable = self.variable(symbol)?;
        require(offset.saturating_add(bytes) <= variable.size, Error::InvalidValue)?;
        Ok(variable.address + offset)
    }

    pub(super) fn fill(
        &mut self,
        call: &LibraryCall,
        to: Rows,
        byte: u32,
        extent: [u64; 3],
        order: Order,
    ) -> Result {
        self.check_device()?;
        if extent.contains(&0) {
            return Ok(());
        }
        let to = self.block(to, extent, Some(Side::Device), Access::Write)?;
        let action = Action::FillRows { to, extent, byte: byte as u8 };
        let command = self.enqueue(call, order.unwrap_or(0), action, Sequel::Nothing)?;
        if order.is_none() && self.kind_at(to.address) != Some(Kind::Device) {
            self.driver.calls.wait_for([command], true);
        }
        Ok(())
    }

    /// Checks one end of a copy. As in CUDA, the address tells the side, unless both sides have that address.
    fn block(&mut self, rows: Rows, extent: [u64; 3], stated: Option<Side>, access: Access) -> Result<Block> {
        let (Rows(address, row_pitch, slice_pitch), span) = (rows, rows.span(extent)?);
        let space = self.guest.kernel.caller_memory(self.guest.caller);
        let on_host = space.is_some_and(|space| space.region_at(address).is_some());
        let is_pinned = matches!(self.kind_at(address), Some(Kind::Pinned | Kind::Registered));
        let side =
            if on_host && (is_pinned || stated != Some(Side::Device)) { Side::Host } else { Side::Device };
        match side {
            Side::Host => self.guest.check(address, span, access)?,
            Side::Device if self.is_on_device(address, span) => {}
            Side::Device => {
                self.guest.warn(format!(
                    "CUDA: a copy or fill of {span} bytes at {address:#x} is not within an allocation"
                ));
                return Err(Error::InvalidValue);
            }
        }
        Ok(Block { side, address, row_pitch, slice_pitch })
    }
}
