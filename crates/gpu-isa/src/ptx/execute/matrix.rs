//! `wmma`. PTX does not say how a fragment is spread over the lanes. Here its elements go in row order, lane
//! after lane, and start again if there is room. Products are summed in single precision.

use std::array;

use super::Step;
use crate::access::AccessKind;
use crate::fault::Trap;
use crate::ptx::op::{Place, Tile, WARP};
use crate::ptx::real::{NEAREST, decode, encode};
use crate::ptx::types::Type;
use crate::transfer::number_in;

/// The columns of the first factor, and the rows of the second.
pub(in crate::ptx) const DEPTH: usize = 16;
pub(in crate::ptx) const FACTOR_REGISTERS: usize = 8;

pub(in crate::ptx) fn accumulator_registers(ty: Type) -> usize {
    2 * ty.bytes() as usize
}

/// The bits of a matrix's elements, in row order.
type Elements = [u32; 512];

impl Tile {
    fn per_lane(self) -> usize {
        self.rows * self.columns / WARP
    }

    /// The place in row order of the element that is number `index` in memory.
    fn element(self, index: usize) -> usize {
        if self.row_major { index } else { index % self.rows * self.columns + index / self.rows }
    }
}

impl Step<'_, '_> {
    fn read_fragment(&self, first: usize, registers: usize, ty: Type) -> Elements {
        let per_register = 32 / ty.bits as usize;
        let mut elements = [0; _];
        for register in 0..registers {
            for (lane, word) in self.input(first + register).low.iter().enumerate() {
                let start = (lane * registers + register) * per_register;
                (0..per_register).for_each(|half| elements[start + half] = word >> (16 * half));
            }
        }
        elements
    }

    fn write_fragment(&mut self, elements: &[u32], ty: Type) {
        let (registers, per_register) = (self.op.results.len(), 32 / ty.bits as usize);
        for register in 0..registers {
            let word = |lane: usize| {
                let start = (lane * registers + register) * per_register % elements.len();
                elements[start..][..per_register]
                    .iter()
                    .rev()
                    .fold(0, |word, &bits| word << 16 | u64::from(bits))
            };
            self.output(register, &array::from_fn(word));
        }
    }

    /// Gives each lane an equal run of the tile's elements in memory.
    fn tile_addresses(&self, place: &Place, tile: Tile) -> [u64; WARP] {
        let start = self.addresses(place)[self.first_lane()];
        let stride = u64::from(self.input(self.op.sources.len() - 1).low[self.first_lane()]);
        let run = if tile.row_major { tile.columns } else { tile.rows } as u64;
        array::from_fn(|lane| {
            let index = (lane * tile.per_lane()) as u64;
            start.wrapping_add((index / run * stride + index % run) * u64::from(self.op.mode.source.bytes()))
        })
    }

    pub(super) fn load_tile(&mut self, place: &Place, tile: Tile) -> Result<(), Trap> {
        let (addresses, ty) = (self.tile_addresses(place, tile), self.op.mode.source);
        let (mut elements, size): (Elements, _) = ([0; _], ty.bytes() as usize);
        self.visit(place, AccessKind::Load, &addresses, tile.per_lane() * size, |lane, bytes| {
            for (index, bytes) in bytes.chunks(size).enumerate() {
                elements[tile.element(lane * tile.per_lane() + index)] = number_in(bytes) as u32;
            }
        })?;
        self.write_fragment(&elements[..tile.rows * tile.columns], ty);
        Ok(())
    }

    pub(super) fn store_tile(&mut self, place: &Place, tile: Tile) -> Result<(), Trap> {
        let (addresses, ty) = (self.tile_addresses(place, tile), self.op.mode.source);
        let (elements, size) = (self.read_fragment(1, self.op.sources.len() - 2, ty), ty.bytes() as usize);
        self.visit(place, AccessKind::Store, &addresses, tile.per_lane() * size, |lane, bytes| {
            for (index, bytes) in bytes.chunks_mut(size).enumerate() {
                bytes.copy_from_slice(
                    &elements[tile.element(lane * tile.per_lane() + index)].to_le_bytes()[..size],
                );
            }
        })
    }

    pub(super) fn multiply_tiles(&mut self, rows: usize, columns: usize) {
        let (addend, result) = (self.op.mode.source, self.op.mode.result);
        let numbers = |first, registers, ty| {
            self.read_fragment(first, registers, ty).map(|bits| decode(ty, bits.into()) as f32)
        };
        let [a, b] = [0, FACTOR_REGISTERS].map(|first| numbers(first, FACTOR_REGISTERS, Type::F16));
        let mut sums = numbers(2 * FACTOR_REGISTERS, accumulator_registers(addend), addend);
        for (row, sums) in sums.chunks_mut(columns).take(rows).enumerate() {
            for (factor, others) in a[row * DEPTH..][..DEPTH].iter().zip(b.chunks(columns)) {
                sums.iter_mut().zip(others).for_each(|(sum, other)| *sum += factor * other);
            }
        }
        let elements = sums.map(|sum| encode(result, sum.into(), NEAREST) as u32);
        self.write_fragment(&elements[..rows * columns], result);
    }
}
