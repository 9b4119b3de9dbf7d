//! The fetch-and-execute loop.

use std::sync::Arc;

use super::abi::Entry;
use super::alu::{Alus, ZEROS};
use super::decode::{first_constant, summarise};
use super::global::GlobalMemory;
use super::instruction::{Body, CHANNELS, FlowKind, Instruction, WORD_BYTES};
use super::masks::Masks;
use crate::access::{AccessKind, Space};
use crate::activity::{Next, Operation, Unit};
use crate::family::{Surroundings, Wavefront};
use crate::fault::{Cause, Trap};
use crate::lanes::LANES;
use crate::listing::UNLISTED;
use crate::work_group::{Executed, Status};

/// What an ALU clause waits for, of the constants that it locks.
const CONSTANT_BYTES: u32 = 64;

#[derive(Debug)]
#[repr(C)]
pub(super) struct Wave {
    entry: Arc<Entry>,
    state: State,
}

/// What every instruction needs comes first.
#[derive(Debug)]
#[repr(C)]
struct State {
    /// The indexes of the next instruction and of the last.
    next: usize,
    last: usize,
    alus: Alus,
    masks: Masks,
    global: GlobalMemory,
}

impl Wave {
    pub(super) fn new(entry: Arc<Entry>, parameters: u64) -> Wave {
        let (alus, global) = (Alus::new(entry.registers), GlobalMemory { parameters, returned: ZEROS });
        Wave { entry, state: State { next: 0, last: 0, masks: Masks::default(), alus, global } }
    }

    /// Executes the next instruction, and returns it with the wavefront's status.
    #[inline(always)]
    fn advance(&mut self, around: &mut Surroundings) -> Result<(&Next, Status), Trap> {
        let (code, state) = (&self.entry.code, &mut self.state);
        let Some(instruction) = code.instructions.get(state.next) else {
            let last = code.instructions.get(state.last).map(|last| last.summary.pc + WORD_BYTES as u64);
            return Err(Cause::NoCode(last.unwrap_or(code.address)).into());
        };
        (state.last, state.next) = (state.next, state.next + 1);
        Ok((&instruction.summary, state.execute(instruction, around)?))
    }
}

impl State {
    #[inline(always)]
    fn execute(&mut self, instruction: &Instruction, around: &mut Surroundings) -> Result<Status, Trap> {
        let (active, summary) = (self.masks.active, &instruction.summary);
        // A bundle counts its lanes slot by slot.
        around.counts.add(summary, if matches!(instruction.body, Body::Bundle(_)) { 0 } else { active });
        let status_if = |stops: bool, status| if stops { status } else { Status::Ready };
        match &instruction.body {
            Body::Bundle(bundle) => {
                around.counts.bundles[bundle.slots.len() - 1] += 1;
                self.alus.execute(bundle, &mut self.masks, around)?;
                Ok(status_if(summary.operation == Operation::Barrier, Status::AtBarrier))
            }
            Body::Flow(flow) => {
                if self.alus.operands.arguments.is_empty() {
                    self.copy_arguments(around);
                }
                if self.masks.execute(flow)? {
                    self.next = flow.target;
                }
                Ok(status_if(flow.kind == FlowKind::End, Status::Ended))
            }
            Body::Fetch(fetch) => {
                self.global.fetch(fetch, &mut self.alus.operands.rows, active, around)?;
                Ok(Status::Ready)
            }
            Body::Write(write) => {
                self.global.write(write, &self.alus.operands.rows, active, around)?;
                Ok(status_if(write.ends_program, Status::Ended))
            }
            Body::Unknown(_) => Err(Cause::UnknownInstruction.into()),
        }
    }

    #[cold]
    fn copy_arguments(&mut self, around: &mut Surroundings) {
        if let Some(buffer) = around.memory.buffer_below(self.global.parameters) {
            let words = buffer.padded.as_chunks().0.iter();
            self.alus.operands.arguments = words.map(|&word| u32::from_le_bytes(word)).collect();
        }
    }
}

impl Wavefront for Wave {
    /// Register 0 starts with the local id, and register 1 with the group's.
    fn start(&mut self, group: [u32; 3], items: &[[u32; 3]]) {
        let state = &mut self.state;
        (state.next, state.last, state.global.returned) = (0, 0, ZEROS);
        state.masks.start(u64::MAX >> (LANES - items.len()));
        state.alus.clear();
        let rows = &mut state.alus.operands.rows;
        for axis in 0..3 {
            rows[axis].iter_mut().zip(items).for_each(|(id, item)| *id = item[axis]);
            rows[CHANNELS + axis].fill(group[axis]);
        }
    }

    fn peek(&self) -> Next {
        match self.entry.code.instructions.get(self.state.next) {
            Some(instruction) => instruction.summary,
            None => summarise(&Body::Unknown(0), self.entry.code.address, 1),
        }
    }

    fn place(&self) -> u32 {
        self.state.next.try_into().unwrap_or(UNLISTED)
    }

    fn step(&mut self, around: &mut Surroundings) -> Result<Executed, Trap> {
        let active = self.state.masks.active;
        let (&Next { pc, size, unit, .. }, status) = self.advance(around)?;
        let next = self.entry.code.instructions.get(self.state.next);
        let jumped = next.is_none_or(|next| next.summary.pc != pc + u64::from(size));
        if let Body::Flow(flow) = &self.entry.code.instructions[self.state.last].body
            && let Some(register) = first_constant(flow)
        {
            around.access.begin(Space::Scalar, AccessKind::Load, 1, CONSTANT_BYTES);
            around.access.addresses[0] = self.state.global.parameters + (4 * CHANNELS * register) as u64;
        }
        let accessed = matches!(unit, Unit::Local | Unit::VectorMemory | Unit::ScalarMemory);
        Ok(Executed { active, jumped, accessed, status })
    }

    fn run(&mut self, around: &mut Surroundings, budget: &mut u64) -> Result<Status, Trap> {
        let mut status = Status::Ready;
        while *budget > 0 && status == Status::Ready {
            (_, status) = self.advance(around)?;
            *budget -= 1;
        }
        Ok(status)
    }

    fn last_instruction(&self) -> String {
        let last = self.entry.code.instructions.get(self.state.last);
        last.map_or("the kernel's start".into(), |instruction| instruction.lines().join(" | "))
    }
}
