//! The fetch-and-execute loop.

use std::sync::{Arc, OnceLock};

use super::abi::Entry;
use super::decode::decode;
use super::instruction::Instruction;
use super::state::{Mode, State};
use crate::activity::{Next, Operation, Unit};
use crate::family::{Surroundings, Wavefront};
use crate::fault::{Cause, Trap};
use crate::listing::{Listing, UNLISTED};
use crate::work_group::{Executed, Status};

/// A module's code, decoded at every word, since a kernel may jump to any.
#[derive(Debug)]
pub(super) struct Code {
    pub(super) address: u64,
    instructions: Vec<Instruction>,
    listing: OnceLock<Listing>,
}

impl Code {
    pub(super) fn decode(bytes: &[u8], address: u64) -> Code {
        let offsets = (0..bytes.len()).step_by(4);
        Code {
            address,
            instructions: offsets.map(|offset| decode(&bytes[offset..], address + offset as u64)).collect(),
            listing: OnceLock::new(),
        }
    }

    pub(super) fn listing(&self) -> &Listing {
        self.listing.get_or_init(|| super::outline::listing(&self.instructions))
    }

    /// The number of the word at `pc`. Rotating sends a misaligned address far out of range.
    #[inline]
    fn place_of(&self, pc: u64) -> u64 {
        pc.wrapping_sub(self.address).rotate_right(2)
    }

    #[inline]
    fn at(&self, pc: u64) -> Option<&Instruction> {
        self.instructions.get(self.place_of(pc) as usize)
    }
}

#[derive(Debug)]
#[repr(C, align(64))]
pub(super) struct Wave {
    entry: Arc<Entry>,
    last_pc: u64,
    state: State,
    parameters: u64,
}

impl Wave {
    pub(super) fn new(entry: Arc<Entry>, parameters: u64, state: State) -> Wave {
        Wave { entry, parameters, state, last_pc: 0 }
    }
}

/// Returns whether the instruction took effect, which vector instructions do not after `s_setvskip`.
#[inline(always)]
fn execute(state: &mut State, instruction: &Instruction, around: &mut Surroundings) -> Result<bool, Trap> {
    if usize::from(instruction.vector_registers) > state.vectors.len() {
        return Err(Cause::Register.into());
    }
    around.counts.add(&instruction.summary, state.exec());
    state.pc += u64::from(instruction.summary.size);
    state.executed += 1;
    if state.mode.has(Mode::SKIPS_VECTORS)
        && matches!(instruction.summary.unit, Unit::Vector | Unit::Local | Unit::VectorMemory)
    {
        return Ok(false);
    }
    (instruction.opcode.execute)(state, instruction, around).map(|()| true)
}

impl Wavefront for Wave {
    fn start(&mut self, group: [u32; 3], items: &[[u32; 3]]) {
        self.entry.start(&mut self.state, self.parameters, group, items);
    }

    fn peek(&self) -> Next {
        match self.entry.code.at(self.state.pc) {
            Some(instruction) => instruction.summary,
            None => decode(&[], self.last_pc).summary,
        }
    }

    fn place(&self) -> u32 {
        self.entry.code.place_of(self.state.pc).try_into().unwrap_or(UNLISTED)
    }

    fn step(&mut self, around: &mut Surroundings) -> Result<Executed, Trap> {
        use Operation::*;
        let state = &mut self.state;
        let instruction = self.entry.code.at(state.pc).ok_or(Cause::NoCode(state.pc))?;
        let Next { pc, size, operation, .. } = instruction.summary;
        let active = state.exec();
        (self.last_pc, state.status) = (pc, Status::Ready);
        let accessed = execute(state, instruction, around)?
            && matches!(
                operation,
                ScalarLoad | LocalLoad | LocalStore | LocalAtomic | GlobalLoad | GlobalStore | GlobalAtomic
            );
        Ok(Executed { active, jumped: state.pc != pc + u64::from(size), accessed, status: state.status })
    }

    fn run(&mut self, around: &mut Surroundings, budget: &mut u64) -> Result<Status, Trap> {
        let (state, code) = (&mut self.state, &*self.entry.code);
        state.status = Status::Ready;
        while *budget > 0 && state.status == Status::Ready {
            let instruction = code.at(state.pc).ok_or(Cause::NoCode(state.pc))?;
            self.last_pc = state.pc;
            execute(state, instruction, around)?;
            *budget -= 1;
        }
        Ok(state.status)
    }

    fn last_instruction(&self) -> String {
        self.entry.code.at(self.last_pc).map_or("the kernel's start".into(), Instruction::to_string)
    }
}
