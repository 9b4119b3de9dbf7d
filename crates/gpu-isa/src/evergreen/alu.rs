//! A wavefront's registers, and the bundles that work on them and on local memory.

use std::collections::VecDeque;

use super::instruction::{Bundle, CHANNELS, Place, SLOTS, Slot, Source};
use super::masks::Masks;
use super::opcodes::Effect;
use crate::access::{AccessKind, Space};
use crate::atomic::Atomic;
use crate::family::Surroundings;
use crate::fault::{Cause, Trap};
use crate::lanes::{LANES, Lanes, Spare, each_lane, lanes_in, lanes_where, merge};
use crate::transfer::{Target, Window};

pub(super) const ZEROS: Lanes<u32> = Lanes([0; LANES]);
const SIGN: u32 = 1 << 31;
/// Answers of local memory that can wait to be read: more than one clause can ask for.
const QUEUE_DEPTH: usize = 128;

#[derive(Debug)]
#[repr(C)]
pub(super) struct Alus {
    /// What each ALU has computed in the bundle in hand.
    results: Box<[Lanes<u32>; SLOTS]>,
    predicate: u64,
    pub(super) operands: Operands,
}

/// All that a source can name.
#[derive(Debug)]
#[repr(C)]
pub(super) struct Operands {
    pub(super) rows: Vec<Lanes<u32>>,
    previous: Box<[Lanes<u32>; SLOTS]>,
    queue: VecDeque<Lanes<u32>>,
    /// A copy of constant buffer 0.
    pub(super) arguments: Vec<u32>,
    address: Box<Lanes<u32>>,
}

impl Alus {
    pub(super) fn new(registers: usize) -> Alus {
        let operands = Operands {
            rows: vec![ZEROS; registers * CHANNELS],
            arguments: Vec::new(),
            previous: Box::new([ZEROS; SLOTS]),
            address: Box::new(ZEROS),
            queue: VecDeque::new(),
        };
        Alus { operands, results: Box::new([ZEROS; SLOTS]), predicate: 0 }
    }

    pub(super) fn clear(&mut self) {
        let Operands { rows, previous, address, queue, .. } = &mut self.operands;
        rows.fill(ZEROS);
        previous.fill(ZEROS);
        queue.clear();
        self.results.fill(ZEROS);
        (**address, self.predicate) = (ZEROS, 0);
    }

    #[inline]
    pub(super) fn execute(
        &mut self,
        bundle: &Bundle,
        masks: &mut Masks,
        around: &mut Surroundings,
    ) -> Result<(), Trap> {
        let (active, predicate) = (masks.active, self.predicate);
        let active_count = active.count_ones();
        let lanes_of = |slot: &Slot| match slot.only_if {
            None => active,
            Some(true) => active & predicate,
            Some(false) => active & !predicate,
        };
        for slot in &bundle.slots {
            let count = slot.only_if.map_or(active_count, |_| lanes_of(slot).count_ones());
            around.counts.lanes[slot.opcode.operation as usize] += u64::from(count);
            self.compute(slot, lanes_of(slot), around)?;
        }
        for slot in &bundle.slots {
            let (result, lanes) = (&self.results[slot.unit], lanes_of(slot));
            if slot.writes && !slot.relative {
                merge(&mut self.operands.rows[slot.row], lanes, move |lane| result[lane]);
            }
            if slot.sets_predicate | slot.sets_mask {
                let holds = lanes & lanes_where(move |lane| result[lane] == 0);
                let mask = if slot.sets_mask { &mut masks.active } else { &mut 0 };
                *mask = *mask & !lanes | holds;
                self.predicate =
                    if slot.sets_predicate { predicate & !lanes | holds } else { self.predicate };
            }
        }
        std::mem::swap(&mut self.results, &mut self.operands.previous);
        Ok(masks.pop(bundle.pops)?)
    }

    #[inline]
    fn compute(&mut self, slot: &Slot, lanes: u64, around: &mut Surroundings) -> Result<(), Trap> {
        let (mut rooms, mut sources, mut dequeued) =
            ([Spare::new(), Spare::new(), Spare::new()], [&ZEROS; 3], 0);
        for ((values, source), room) in sources.iter_mut().zip(&slot.sources).zip(&mut rooms) {
            *values = self.operands.read(source, &mut dequeued, room);
        }
        let (result, mut is_answer) = (&mut self.results[slot.unit], false);
        match slot.opcode.effect {
            Effect::Compute(compute) | Effect::Transcendental(compute) => compute(result, sources),
            Effect::Barrier => {}
            Effect::Address => {
                *result = *sources[0];
                merge(&mut self.operands.address, lanes, |lane| result[lane]);
            }
            effect => is_answer = local_memory(effect, sources, lanes, result, around)?,
        }
        self.operands.dequeue(dequeued);
        if is_answer {
            self.operands.enqueue(result);
        }
        if slot.scale.is_some() | slot.clamps {
            adjust(slot, result);
        }
        // LLVM counts on the slots after an indexed write seeing it, so it does not wait for the bundle's end.
        if slot.relative && slot.writes { self.operands.scatter(slot.row, lanes, result) } else { Ok(()) }
    }
}

impl Operands {
    /// A source's values, where they lie or else in `room`. `dequeued` counts the answers that the slot has read.
    #[inline(always)]
    fn read<'a>(&'a self, source: &Source, dequeued: &mut usize, room: &'a mut Spare<u32>) -> &'a Lanes<u32> {
        let (clear, flip) = (if source.absolute { SIGN } else { 0 }, if source.negated { SIGN } else { 0 });
        let signed = move |bits: u32| bits & !clear ^ flip;
        let spread = |room: &'a mut Spare<u32>, bits: u32| room.fill(move |_| signed(bits));
        let values = match source.place {
            Place::Row(row) => &self.rows[row],
            Place::Previous(unit) => &self.previous[unit],
            // LLVM reads the queue even after a compare-and-store that puts nothing there.
            Place::Queue => {
                *dequeued += 1;
                self.queue.get(*dequeued - 1).unwrap_or(&ZEROS)
            }
            Place::Value(bits) => return spread(room, bits),
            Place::Argument(word) => return spread(room, self.arguments.get(word).copied().unwrap_or(0)),
            Place::Relative(row) => {
                return room
                    .fill(|lane| signed(self.rows.get(self.indexed(row, lane)).map_or(0, |row| row[lane])));
            }
        };
        if clear | flip == 0 { values } else { room.fill(move |lane| signed(values[lane])) }
    }

    fn indexed(&self, row: usize, lane: usize) -> usize {
        row.wrapping_add_signed(self.address[lane] as i32 as isize * CHANNELS as isize)
    }

    fn scatter(&mut self, row: usize, lanes: u64, values: &Lanes<u32>) -> Result<(), Trap> {
        for lane in lanes_in(lanes) {
            let row = self.indexed(row, lane);
            self.rows.get_mut(row).ok_or(Trap { lane, cause: Cause::Register })?[lane] = values[lane];
        }
        Ok(())
    }

    #[inline]
    fn dequeue(&mut self, answers: usize) {
        if answers >= self.queue.len() {
            // This also takes it back to the start of its storage, which the host then keeps at hand.
            return self.queue.clear();
        }
        for _ in 0..answers {
            self.queue.pop_front();
        }
    }

    fn enqueue(&mut self, values: &Lanes<u32>) {
        if self.queue.len() == QUEUE_DEPTH {
            self.queue.pop_front();
        }
        self.queue.push_back(*values);
    }
}

/// Scales a result, and clamps it to between 0 and 1.
#[cold]
fn adjust(slot: &Slot, result: &mut Lanes<u32>) {
    for bits in result.iter_mut() {
        let value = f32::from_bits(*bits) * slot.scale.unwrap_or(1.0);
        let below = value.is_nan() || value < 0.0;
        *bits = if !slot.clamps {
            value
        } else if below {
            0.0
        } else {
            value.min(1.0)
        }
        .to_bits();
    }
}

/// Works on local memory, and tells whether `answer` is for the queue.
fn local_memory(
    effect: Effect,
    [addresses, first, second]: [&Lanes<u32>; 3],
    lanes: u64,
    answer: &mut Lanes<u32>,
    around: &mut Surroundings,
) -> Result<bool, Trap> {
    let (access, mut local) = (&mut *around.access, Target::Own(Window { base: 0, bytes: around.local }));
    each_lane(&mut access.addresses, move |lane| addresses[lane].into());
    match effect {
        Effect::Read(bytes, signed) => {
            access.begin(Space::Local, AccessKind::Load, lanes, bytes);
            local.load(access, std::slice::from_mut(answer))?;
            if signed {
                let unused = u32::BITS - 8 * bytes;
                answer.iter_mut().for_each(|bits| *bits = ((*bits << unused) as i32 >> unused) as u32);
            }
            Ok(true)
        }
        Effect::Write(bytes) => {
            access.begin(Space::Local, AccessKind::Store, lanes, bytes);
            local.store(access, 0, first).map(|()| false)
        }
        Effect::Update(atomic, returns) => {
            access.begin(Space::Local, AccessKind::Atomic, lanes, 4);
            // A compare-and-store takes the expected value before the new one.
            let data = if matches!(atomic, Atomic::CompareSwap) { second } else { first };
            for (lane, address) in access.addresses(0) {
                let cell = local.cell(access, lane, address)?;
                answer[lane] = atomic.apply(cell, data[lane].into(), first[lane].into()) as u32;
            }
            Ok(returns)
        }
        _ => Ok(false),
    }
}
