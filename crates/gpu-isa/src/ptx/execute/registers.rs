//! A warp's registers. Each function call has rows of its own.

use crate::ptx::op::{Input, Row, Slot, Value, WARP};

/// A row that fills two cache lines, and no third.
#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Aligned(Row);

#[derive(Debug, Default)]
pub(super) struct Registers {
    rows: Vec<Aligned>,
    /// The first row of the function that is running.
    pub(super) base: usize,
}

/// Each lane's bit. Testing against a table lets the compiler use vectors.
const BITS: Row = {
    let (mut bits, mut lane) = ([0; WARP], 0);
    while lane < WARP {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

impl Registers {
    pub(super) fn start(&mut self, rows: u32) {
        self.rows.clear();
        self.base = 0;
        self.reserve(rows);
    }

    pub(super) fn reserve(&mut self, rows: u32) {
        self.rows.resize(self.rows.len().max(rows as usize), Aligned([0; WARP]));
    }

    #[inline(always)]
    fn row<'a>(&'a self, slot: Slot, constants: &'a [Row]) -> &'a Row {
        match slot {
            Slot::Register(index) => &self.rows[self.base + index as usize].0,
            Slot::Constant(index) => &constants[index as usize],
        }
    }

    #[inline(always)]
    pub(super) fn read<'a>(&'a self, value: Value, constants: &'a [Row]) -> Input<'a> {
        Input { low: self.row(value.low, constants), high: self.row(value.high, constants) }
    }

    /// The lanes in which a predicate is as `wanted`.
    #[inline(always)]
    pub(super) fn mask(&self, slot: Slot, wanted: bool, constants: &[Row]) -> u32 {
        let bits = self.row(slot, constants).iter().zip(std::hint::black_box(&BITS));
        let mask = bits.fold(0, |mask, (&value, &bit)| mask | if value == 0 { 0 } else { bit });
        if wanted { mask } else { !mask }
    }

    #[inline(always)]
    pub(super) fn write(&mut self, value: Value, lanes: u32, [low, high]: &[Row; 2]) {
        self.write_row(value.low, lanes, low);
        self.write_row(value.high, lanes, high);
    }

    #[inline(always)]
    pub(super) fn write_row(&mut self, slot: Slot, lanes: u32, values: &Row) {
        let Slot::Register(index) = slot else { return };
        let row = &mut self.rows[self.base + index as usize].0;
        if lanes == u32::MAX { *row = *values } else { merge(row, lanes, values) }
    }
}

#[inline(always)]
fn merge(row: &mut Row, lanes: u32, values: &Row) {
    for ((old, new), bit) in row.iter_mut().zip(values).zip(std::hint::black_box(&BITS)) {
        let chosen = u32::from(lanes & bit != 0).wrapping_neg();
        *old = new & chosen | *old & !chosen;
    }
}
