//! Loads, stores and atomics in every state space.

use super::Step;
use crate::access::{AccessKind, Space};
use crate::atomic::Atomic;
use crate::fault::{Cause, Trap};
use crate::lanes::lanes_in;
use crate::memory::SCRATCH_BASE;
use crate::ptx::op::{
    INTERLEAVE, LOCAL_WINDOW, Origin, Place, SHARED_WINDOW, Slot, Span, StateSpace, WARP, WINDOW_BYTES,
};
use crate::ptx::real;
use crate::transfer::{Window, gather_words, number_in, sweep};

/// A thread's local memory, as on the hardware.
pub(in crate::ptx) const MAX_STACK_BYTES: u32 = 512 << 10;

/// The local memory of a warp's threads, one after another.
#[derive(Debug, Default)]
pub(super) struct Stack {
    bytes: Vec<u8>,
    each: usize,
}

impl Stack {
    pub(super) fn start(&mut self, bytes: u32) {
        self.each = bytes as usize;
        self.bytes.clear();
        self.bytes.resize(self.each * WARP, 0);
    }

    pub(super) fn reserve(&mut self, bytes: u32) {
        if bytes as usize > self.each {
            let each = bytes.next_power_of_two() as usize;
            let mut grown = Stack { bytes: vec![0; each * WARP], each };
            (0..WARP).for_each(|lane| grown.of(lane)[..self.each].copy_from_slice(self.of(lane)));
            *self = grown;
        }
    }

    pub(super) fn of(&mut self, lane: usize) -> &mut [u8] {
        &mut self.bytes[lane * self.each..][..self.each]
    }

    /// Copies parameters from one frame to another.
    pub(super) fn pass(
        &mut self,
        lanes: u32,
        (from, sources): (u32, &[Span]),
        (to, targets): (u32, &[Span]),
    ) {
        for (source, target) in sources.iter().zip(targets) {
            let start = (from + source.offset) as usize;
            let bytes = start..start + source.size.min(target.size) as usize;
            lanes_in(lanes.into())
                .for_each(|lane| self.of(lane).copy_within(bytes.clone(), (to + target.offset) as usize));
        }
    }
}

/// The space that an address lies in, and its offset there.
#[inline(always)]
fn resolve(space: StateSpace, address: u64) -> (Space, u64) {
    match space {
        StateSpace::Global => (Space::Global, address),
        // These have 32-bit addresses.
        StateSpace::Shared => (Space::Local, address % WINDOW_BYTES),
        StateSpace::Local => (Space::Scratch, address % WINDOW_BYTES),
        StateSpace::Generic => match address - address % WINDOW_BYTES {
            SHARED_WINDOW => (Space::Local, address % WINDOW_BYTES),
            LOCAL_WINDOW => (Space::Scratch, address % WINDOW_BYTES),
            _ => (Space::Global, address),
        },
    }
}

#[inline(always)]
fn cell(bytes: &mut [u8], offset: u64, size: usize) -> Option<&mut [u8]> {
    bytes.get_mut(offset as usize..)?.get_mut(..size)
}

#[inline(always)]
fn word(bytes: &[u8]) -> u32 {
    bytes.first_chunk().map_or(0, |&word| u32::from_le_bytes(word))
}

impl Step<'_, '_> {
    #[inline(always)]
    pub(super) fn addresses(&self, place: &Place) -> [u64; WARP] {
        let origin = match place.origin {
            Origin::Zero => 0,
            Origin::Frame => self.state.paths.current.frame.into(),
            Origin::Parameters => self.state.parameters,
            Origin::Shared(variable) => self.entry.shared[variable].into(),
        };
        let (mut addresses, offset) = (self.values(0), origin.wrapping_add(place.offset));
        for address in &mut addresses {
            *address = address.wrapping_add(offset);
        }
        addresses
    }

    pub(super) fn address_of(&mut self, place: &Place) {
        self.output(0, &self.addresses(place));
    }

    /// The bytes at one lane's address.
    pub(super) fn bytes(
        &mut self,
        space: StateSpace,
        lane: usize,
        address: u64,
        size: usize,
    ) -> Option<&mut [u8]> {
        match resolve(space, address) {
            (Space::Local, offset) => cell(self.around.local, offset, size),
            (Space::Scratch, offset) => cell(self.state.stack.of(lane), offset, size),
            _ => self.around.memory.bytes_mut(address, size),
        }
    }

    /// Hands each lane's bytes to `touch`, and describes the access.
    #[inline(always)]
    pub(super) fn visit(
        &mut self,
        place: &Place,
        kind: AccessKind,
        addresses: &[u64; WARP],
        size: usize,
        mut touch: impl FnMut(usize, &mut [u8]),
    ) -> Result<(), Trap> {
        let (lanes, Window { base, bytes }) = (self.lanes.into(), self.begin(place, kind, addresses, size));
        let missed = sweep((base, bytes.len()), size, addresses, lanes, |lane, offset| {
            touch(lane, &mut bytes[offset..][..size])
        });
        if missed == 0 { Ok(()) } else { self.visit_singly(place, addresses, missed as u32, &mut touch) }
    }

    /// Describes an access, and returns the memory that its first lane points into. Nearly always, all lanes do.
    #[inline(always)]
    fn begin(&mut self, place: &Place, kind: AccessKind, addresses: &[u64; WARP], size: usize) -> Window<'_> {
        let address = addresses[self.first_lane()];
        let (space, first) = resolve(place.space, address);
        let access = &mut *self.around.access;
        access.begin(space, kind, self.lanes.into(), size as u32);
        access.coherent = place.coherent;
        let origin = if space == Space::Local { address - first } else { 0 };
        for (noted, address) in access.addresses.iter_mut().zip(addresses) {
            *noted = address.wrapping_sub(origin);
        }
        let (base, bytes): (u64, &mut [u8]) = match space {
            Space::Local => (origin, self.around.local),
            Space::Scratch => (0, &mut []),
            _ => match self.around.memory.buffer_below(first) {
                Some(buffer) => (buffer.address, &mut buffer.padded[..buffer.size]),
                None => (0, &mut []),
            },
        };
        Window { base, bytes }
    }

    /// Serves the lanes that lie apart. If generic addresses mix spaces, the access tells of the first lane's.
    fn visit_singly(
        &mut self,
        place: &Place,
        addresses: &[u64; WARP],
        lanes: u32,
        touch: &mut dyn FnMut(usize, &mut [u8]),
    ) -> Result<(), Trap> {
        let (kind, size) = (self.around.access.kind, self.around.access.size);
        let stack = SCRATCH_BASE
            + self.state.number
                * u64::from(self.entry.stack_bytes.min(MAX_STACK_BYTES).next_multiple_of(4))
                * WARP as u64;
        for lane in lanes_in(lanes.into()) {
            let (space, address) = resolve(place.space, addresses[lane]);
            let bytes = self.bytes(place.space, lane, addresses[lane], size as usize);
            touch(lane, bytes.ok_or(Trap { lane, cause: Cause::Outside { space, kind, address } })?);
            let access = &mut *self.around.access;
            access.lanes &= !(u64::from(space != access.space) << lane);
            access.addresses[lane] = match space {
                Space::Scratch => stack + address / 4 * INTERLEAVE + 4 * lane as u64 + address % 4,
                _ => address,
            };
        }
        let access = &mut *self.around.access;
        if access.space == Space::Scratch && size > 4 {
            (access.size, access.count, access.stride) = (4, size / 4, INTERLEAVE as i64);
        }
        Ok(())
    }

    #[inline(always)]
    pub(super) fn load(&mut self, place: &Place) -> Result<(), Trap> {
        let ty = self.op.mode.source;
        if self.op.results.len() != 1 || ty.bytes() != 4 {
            return self.load_any(place);
        }
        let (addresses, result, mut row) = (self.addresses(place), self.op.results[0], [0; WARP]);
        let (lanes, window) = (self.lanes.into(), self.begin(place, AccessKind::Load, &addresses, 4));
        if let missed @ 1.. = gather_words(window, &addresses, lanes, &mut row) {
            self.visit_singly(place, &addresses, missed as u32, &mut |lane, bytes| row[lane] = word(bytes))?;
        }
        self.state.registers.write_row(result.low, self.lanes, &row);
        if let Slot::Register(_) = result.high {
            let sign = if ty.is_signed() { u32::MAX } else { 0 };
            let high = row.map(|low| (low as i32 >> 31) as u32 & sign);
            self.state.registers.write_row(result.high, self.lanes, &high);
        }
        Ok(())
    }

    /// A load of other than one word.
    fn load_any(&mut self, place: &Place) -> Result<(), Trap> {
        let (addresses, ty, count) = (self.addresses(place), self.op.mode.source, self.op.results.len());
        let element = ty.bytes() as usize;
        let mut values = [[0; WARP]; 4];
        self.visit(place, AccessKind::Load, &addresses, element * count, |lane, bytes| {
            for (values, bytes) in values.iter_mut().zip(bytes.chunks_exact(element)) {
                values[lane] = match element {
                    8 => u64::from(word(&bytes[4..])) << 32 | u64::from(word(bytes)),
                    4 if !ty.is_signed() => word(bytes).into(),
                    _ => ty.integer(number_in(bytes) as u64) as u64,
                };
            }
        })?;
        (0..count).for_each(|index| self.output(index, &values[index]));
        Ok(())
    }

    #[inline(always)]
    fn values(&self, source: usize) -> [u64; WARP] {
        let (input, mut values) = (self.input(source), [0; WARP]);
        for (lane, value) in values.iter_mut().enumerate() {
            *value = input.bits(lane);
        }
        values
    }

    #[inline(always)]
    pub(super) fn store(&mut self, place: &Place) -> Result<(), Trap> {
        if self.op.sources.len() != 2 || self.op.mode.source.bytes() != 4 {
            return self.store_any(place);
        }
        let (addresses, row) = (self.addresses(place), *self.input(1).low);
        self.visit(place, AccessKind::Store, &addresses, 4, |lane, bytes| {
            bytes.copy_from_slice(&row[lane].to_le_bytes())
        })
    }

    /// A store of other than one word.
    fn store_any(&mut self, place: &Place) -> Result<(), Trap> {
        let (addresses, count) = (self.addresses(place), self.op.sources.len() - 1);
        let element = self.op.mode.source.bytes() as usize;
        let values = [1, 2, 3, 4].map(|source| self.values(source));
        self.visit(place, AccessKind::Store, &addresses, element * count, |lane, bytes| {
            for (values, bytes) in values.iter().zip(bytes.chunks_exact_mut(element)) {
                bytes.copy_from_slice(&values[lane].to_le_bytes()[..element]);
            }
        })
    }

    pub(super) fn atomic(&mut self, place: &Place, atomic: Option<Atomic>) -> Result<(), Trap> {
        let (addresses, mode) = (self.addresses(place), &self.op.mode);
        let size = mode.source.bytes() as usize;
        let source = |index| self.values(index).map(|bits| bits & u64::MAX >> (64 - 8 * size));
        let (data, compared, mut old) = (source(self.op.sources.len() - 1), source(1), [0; WARP]);
        self.visit(place, AccessKind::Atomic, &addresses, size, |lane, bytes| {
            old[lane] = match atomic {
                Some(atomic) => atomic.apply(bytes, data[lane], compared[lane]),
                None => {
                    let sum = real::apply(mode, [number_in(bytes) as u64, data[lane], 0, 0], |a, b, _| a + b);
                    Atomic::Swap.apply(bytes, sum as u64, 0)
                }
            };
        })?;
        self.output(0, &old);
        if let Some(atomic @ (Atomic::Swap | Atomic::CompareSwap)) = atomic {
            let stores = |lane: usize| matches!(atomic, Atomic::Swap) || old[lane] == compared[lane];
            let changed = lanes_in(self.lanes.into()).any(|lane| stores(lane) && old[lane] != data[lane]);
            self.state.paths.note_exchange(changed, &self.entry.code.functions);
        }
        Ok(())
    }
}
