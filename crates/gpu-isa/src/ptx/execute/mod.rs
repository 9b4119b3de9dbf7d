//! A warp, and the loop that executes its ops.

mod collective;
mod control;
mod matrix;
mod memory;
mod registers;
mod services;

use std::array;
use std::sync::Arc;

pub(super) use matrix::{DEPTH, FACTOR_REGISTERS, accumulator_registers};
pub(super) use memory::MAX_STACK_BYTES;
use multiversion::multiversion;

use self::control::{Path, Paths};
use self::memory::Stack;
use self::registers::Registers;
use super::Arrival;
use super::entry::Entry;
use super::op::{Action, LaneFunction, Op, Special, Value, WARP};
use crate::access::Space;
use crate::activity::{Dependences, Next, Operation};
use crate::family::{Surroundings, Wavefront};
use crate::fault::{Cause, Trap};
use crate::lanes::lanes_in;
use crate::transfer::number_in;
use crate::work_group::{Executed, Status};

#[derive(Debug)]
#[repr(C, align(64))]
pub(super) struct Warp {
    entry: Arc<Entry>,
    state: State,
}

/// What every instruction needs comes first.
#[derive(Debug, Default)]
#[repr(C)]
struct State {
    registers: Registers,
    paths: Paths,
    last_pc: u32,
    executed: u64,
    parameters: u64,
    stack: Stack,
    /// Its number among the warps that are resident.
    number: u64,
    group: [u32; 3],
    threads: Vec<[u16; 3]>,
    arrival: Arrival,
    /// The lanes that came to the barrier.
    arrived: u32,
    /// The text of an assertion that failed.
    complaint: Option<String>,
}

/// An op that is being executed, with all that it can reach.
struct Step<'a, 'b> {
    entry: &'a Entry,
    op: &'a Op,
    /// The lanes that take part.
    lanes: u32,
    state: &'a mut State,
    around: &'a mut Surroundings<'b>,
}

impl Warp {
    pub(super) fn new(entry: Arc<Entry>, parameters: u64, number: u64) -> Warp {
        Warp { entry, state: State { parameters, number, ..State::default() } }
    }

    fn next(&self) -> &Op {
        &self.entry.code.ops[self.state.paths.current.pc as usize]
    }

    #[inline(always)]
    fn execute(&mut self, around: &mut Surroundings) -> Result<Executed, Trap> {
        let (entry, state) = (&*self.entry, &mut self.state);
        let Path { pc, lanes: active, .. } = state.paths.current;
        let op = &entry.code.ops[pc as usize];
        let lanes = match op.guard {
            Some((slot, wanted)) => active & state.registers.mask(slot, wanted, &entry.code.constants),
            None => active,
        };
        (state.last_pc, state.paths.current.pc) = (pc, pc + 1);
        state.executed += 1;
        let mut status = Status::Ready;
        if lanes != 0 {
            status = Step { entry, op, lanes, state, around }.perform()?;
        }
        if !state.paths.settle() {
            status = Status::Ended;
        }
        state.paths.gather(&entry.code.ops);
        state.registers.base = state.paths.current.rows as usize;

        use Operation::*;
        let mut summary = op.summary;
        let accessed = lanes != 0
            && matches!(
                summary.operation,
                ScalarLoad | LocalLoad | LocalStore | LocalAtomic | GlobalLoad | GlobalStore | GlobalAtomic
            );
        // Only now is it known where a generic address points.
        if accessed && around.access.space == Space::Local {
            summary.operation = around.access.kind.in_local_memory();
        }
        if accessed && summary.operation == ScalarLoad {
            around.access.space = Space::Scalar;
        }
        let counted = if matches!(op.action, Action::Branch { .. } | Action::Exit) { active } else { lanes };
        around.counts.add(&summary, counted.into());
        Ok(Executed { active: counted.into(), jumped: state.paths.current.pc != pc + 1, accessed, status })
    }
}

/// All that is inlined here, which is the whole of the common instructions, gets the host's widest vectors.
#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+popcnt"))]
fn execute(warp: &mut Warp, around: &mut Surroundings) -> Result<Executed, Trap> {
    warp.execute(around)
}

impl Step<'_, '_> {
    #[inline(always)]
    fn perform(mut self) -> Result<Status, Trap> {
        match &self.op.action {
            Action::Rows(function) => {
                let mut result = [[0; WARP]; 2];
                function(&[self.input(0), self.input(1), self.input(2)], &mut result);
                self.state.registers.write(self.op.results[0], self.lanes, &result);
            }
            Action::Lane(function) => self.each_lane(*function),
            Action::Unpack => self.unpack(),
            Action::Special(special) => self.special(*special),
            Action::AddressOf(place) => self.address_of(place),
            Action::Load(place) => self.load(place)?,
            Action::Store(place) => self.store(place)?,
            Action::Atomic(place, atomic) => self.atomic(place, *atomic)?,
            Action::Collective(collective) => self.collective(*collective),
            Action::LoadTile(place, tile) => self.load_tile(place, *tile)?,
            Action::StoreTile(place, tile) => self.store_tile(place, *tile)?,
            Action::MultiplyTiles { rows, columns } => self.multiply_tiles(*rows, *columns),
            Action::Branch { targets, join } => self.branch(targets, *join)?,
            Action::Call(call) => self.call(call)?,
            Action::Return => self.leave()?,
            Action::Exit => self.state.paths.remove(self.lanes),
            Action::Barrier { waits, reduction } => {
                let first = self.first_lane();
                let yes = self.predicate(2) & self.lanes;
                self.state.arrived = self.lanes;
                self.state.arrival = Arrival {
                    barrier: self.input(0).low[first],
                    warps: self.input(1).low[first].div_ceil(WARP as u32),
                    waits: *waits,
                    reduction: *reduction,
                    votes: [yes.count_ones(), (self.lanes & !yes).count_ones()],
                };
                return Ok(Status::AtBarrier);
            }
            Action::Nothing => {}
            Action::Trap => return Err(self.trap(Cause::Trap)),
        }
        Ok(Status::Ready)
    }

    /// A source; those that the op lacks are zero.
    #[inline(always)]
    fn input(&self, index: usize) -> super::op::Input<'_> {
        let value = self.op.sources.get(index).copied().unwrap_or(Value::ZERO);
        self.state.registers.read(value, &self.entry.code.constants)
    }

    /// The lanes in which a predicate source holds.
    fn predicate(&self, index: usize) -> u32 {
        let mask = |value: &Value| {
            self.state.registers.mask(value.low, !self.op.mode.negated, &self.entry.code.constants)
        };
        self.op.sources.get(index).map_or(0, mask)
    }

    /// Sets a result, if the op has it.
    #[inline(always)]
    fn output(&mut self, index: usize, values: &[u64; WARP]) {
        if let Some(&result) = self.op.results.get(index) {
            let [mut low, mut high] = [[0; WARP]; 2];
            for lane in 0..WARP {
                (low[lane], high[lane]) = (values[lane] as u32, (values[lane] >> 32) as u32);
            }
            self.state.registers.write(result, self.lanes, &[low, high]);
        }
    }

    fn first_lane(&self) -> usize {
        self.lanes.trailing_zeros() as usize
    }

    fn trap(&self, cause: Cause) -> Trap {
        Trap { lane: self.first_lane(), cause }
    }

    fn each_lane(&mut self, function: LaneFunction) {
        let inputs = [0, 1, 2, 3].map(|index| self.input(index));
        let (mut first, mut second) = ([0; WARP], [0; WARP]);
        for lane in lanes_in(self.lanes.into()) {
            let results = function(&self.op.mode, inputs.map(|input| input.bits(lane)));
            (first[lane], second[lane]) = (results as u64, (results >> 64) as u64);
        }
        self.output(0, &first);
        self.output(1, &second);
    }

    fn unpack(&mut self) {
        let whole: [u64; WARP] = array::from_fn(|lane| self.input(0).bits(lane));
        for index in 0..self.op.results.len() {
            self.output(index, &whole.map(|bits| bits >> (index as u32 * self.op.mode.source.bits)));
        }
    }

    fn special(&mut self, special: Special) {
        let state = &*self.state;
        let values = match special {
            Special::Thread(axis) => {
                array::from_fn(|lane| state.threads.get(lane).map_or(0, |id| id[axis].into()))
            }
            Special::Group(axis) => [state.group[axis].into(); WARP],
            Special::Launch(word) => [self.launch_word(word); WARP],
            Special::Lane => array::from_fn(|lane| lane as u64),
            Special::LaneMask(condition) => array::from_fn(|lane| {
                (0..WARP).map(|other| u64::from(condition.holds(Some(other.cmp(&lane)))) << other).sum()
            }),
            Special::Warp => {
                let [x, y, z] = state.threads[0].map(u64::from);
                let [width, height] =
                    [0, 1].map(|axis| self.launch_word(super::entry::Header::GROUP_SIZE + axis));
                [z.wrapping_mul(height).wrapping_add(y).wrapping_mul(width).wrapping_add(x) / WARP as u64;
                    WARP]
            }
            Special::Unit => [self.around.whereabouts.map_or(0, |at| at.unit.into()); WARP],
            // Without a timing model, an instruction takes a cycle.
            Special::Clock { shift } => {
                [self.around.whereabouts.map_or(state.executed, |at| at.cycle) >> shift; WARP]
            }
        };
        self.output(0, &values);
    }

    fn launch_word(&self, word: usize) -> u64 {
        let address = self.state.parameters + u64::from(self.entry.header) + 4 * word as u64;
        self.around.memory.bytes(address, 4).map_or(0, |bytes| number_in(bytes) as u64)
    }
}

impl Wavefront for Warp {
    fn start(&mut self, group: [u32; 3], items: &[[u32; 3]]) {
        let (state, kernel) = (&mut self.state, &self.entry.code.functions[self.entry.function]);
        state.paths.start(kernel, self.entry.function, u32::MAX >> (WARP - items.len()));
        state.registers.start(kernel.rows);
        state.stack.start(kernel.frame_bytes);
        state.threads.clear();
        state.threads.extend(items.iter().map(|id| id.map(|coordinate| coordinate as u16)));
        (state.group, state.executed, state.complaint) = (group, 0, None);
    }

    fn peek(&self) -> Next {
        self.next().summary
    }

    fn dependences(&self) -> Dependences<'_> {
        Dependences { reads: &self.next().reads, writes: &self.next().writes }
    }

    fn place(&self) -> u32 {
        self.state.paths.current.pc
    }

    fn has_other_paths(&self) -> bool {
        self.state.paths.any_wait()
    }

    fn step(&mut self, around: &mut Surroundings) -> Result<Executed, Trap> {
        execute(self, around)
    }

    fn run(&mut self, around: &mut Surroundings, budget: &mut u64) -> Result<Status, Trap> {
        let mut status = Status::Ready;
        while *budget > 0 && status == Status::Ready {
            status = execute(self, around)?.status;
            *budget -= 1;
        }
        Ok(status)
    }

    fn arrival(&self) -> Arrival {
        self.state.arrival
    }

    fn receive(&mut self, value: u32) {
        if let Some(&result) = self.entry.code.ops[self.state.last_pc as usize].results.first() {
            self.state.registers.write(result, self.state.arrived, &[[value; WARP], [0; WARP]]);
        }
    }

    fn last_instruction(&self) -> String {
        let code = &self.entry.code;
        self.state.complaint.clone().unwrap_or_else(|| code.describe(&code.ops[self.state.last_pc as usize]))
    }
}
