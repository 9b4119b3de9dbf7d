//! A warp that repeats what was recorded of it.

use std::sync::{Arc, PoisonError};

use super::Traced;
use super::line::{Instruction, Record, WINDOW_BYTES};
use crate::access::{Access, AccessKind, Space};
use crate::activity::{Dependences, Next, Operation, Rate, RegisterTraffic};
use crate::family::{Surroundings, Wavefront};
use crate::fault::{Cause, Trap};
use crate::lanes::lanes_in;
use crate::memory::SCRATCH_BASE;
use crate::ptx::{Arrival, FIRST_OP, INTERLEAVE};
use crate::work_group::{Executed, Status};

const INSTRUCTION_BYTES: u8 = 16;
/// The local memory of a thread that is told apart; an odd number of words, so that warps start in unlike sets.
const STACK_BYTES: u64 = (16 << 10) + 4;
/// What a warp that has run out of instructions seems to have next.
const NOTHING: Instruction = Instruction {
    pc: 0,
    lanes: 0,
    operation: Operation::Control,
    rate: Rate::Full,
    access: None,
    strided: false,
    writes: 0,
    reads: 0,
};

#[derive(Debug)]
pub(super) struct Warp {
    kernel: Arc<Traced>,
    /// Its number among the warps that are resident.
    number: u64,
    record: Record,
    /// How much of the record's instructions, registers and addresses it has passed.
    executed: usize,
    registers: usize,
    addresses: usize,
    error: Option<String>,
}

impl Warp {
    pub(super) fn new(kernel: Arc<Traced>, number: u64) -> Warp {
        Warp {
            kernel,
            number,
            record: Record::default(),
            executed: 0,
            registers: 0,
            addresses: 0,
            error: None,
        }
    }

    fn next(&self) -> &Instruction {
        self.record.instructions.get(self.executed).unwrap_or(&NOTHING)
    }

    fn describe(&mut self, instruction: &Instruction, (space, size): (Space, u8), access: &mut Access) {
        let kind = match instruction.operation {
            Operation::GlobalLoad | Operation::LocalLoad => AccessKind::Load,
            Operation::GlobalStore | Operation::LocalStore => AccessKind::Store,
            _ => AccessKind::Atomic,
        };
        access.begin(space, kind, instruction.lanes.into(), size.into());
        let kept = &self.record.addresses[self.addresses..];
        for (rank, lane) in lanes_in(access.lanes).enumerate() {
            let address = if instruction.strided {
                kept[0].wrapping_add(kept[1].wrapping_mul(rank as u64))
            } else {
                kept[rank]
            };
            access.addresses[lane] = match space {
                Space::Local => address % WINDOW_BYTES,
                Space::Scratch => {
                    let word = (self.number * STACK_BYTES + address % WINDOW_BYTES % STACK_BYTES) / 4;
                    SCRATCH_BASE + word * INTERLEAVE + 4 * lane as u64
                }
                _ => address,
            };
        }
        if space == Space::Scratch && size > 4 {
            (access.size, access.count, access.stride) = (4, u32::from(size) / 4, INTERLEAVE as i64);
        }
        self.addresses += if instruction.strided { 2 } else { instruction.lanes.count_ones() as usize };
    }
}

impl Wavefront for Warp {
    /// The warps of a work-group start in order, and the first reads the trace's next block for all.
    fn start(&mut self, _: [u32; 3], items: &[[u32; 3]]) {
        let ([x, y, z], [width, height, _]) = (items[0], self.kernel.group_size);
        let index = ((z * height + y) * width + x) as usize / 32;
        let mut stream = self.kernel.stream.lock().unwrap_or_else(PoisonError::into_inner);
        if index == 0 {
            stream.next_block();
        }
        self.record = stream.warps.get_mut(index).map(std::mem::take).unwrap_or_default();
        (self.executed, self.registers, self.addresses, self.error) = (0, 0, 0, stream.error.clone());
    }

    fn peek(&self) -> Next {
        let &Instruction { pc, operation, rate, reads, writes, .. } = self.next();
        let registers =
            RegisterTraffic { vector_reads: reads, vector_writes: writes, ..RegisterTraffic::default() };
        Next {
            pc: FIRST_OP + u64::from(pc),
            size: INSTRUCTION_BYTES,
            unit: operation.unit(),
            operation,
            rate,
            wait: None,
            registers,
        }
    }

    fn dependences(&self) -> Dependences<'_> {
        let (writes, rest) = self.record.registers[self.registers..].split_at(self.next().writes.into());
        Dependences { writes, reads: &rest[..self.next().reads.into()] }
    }

    fn step(&mut self, around: &mut Surroundings) -> Result<Executed, Trap> {
        if self.error.is_some() {
            return Err(Cause::Trace.into());
        }
        let (instruction, mut summary) = (*self.next(), self.peek());
        if let Some(access) = instruction.access {
            self.describe(&instruction, access, around.access);
            if around.access.space == Space::Local {
                summary.operation = around.access.kind.in_local_memory();
            }
        }
        if !self.record.instructions.is_empty() {
            around.counts.add(&summary, instruction.lanes.into());
        }
        self.executed += 1;
        self.registers += usize::from(instruction.writes + instruction.reads);
        let status = match instruction.operation {
            _ if self.executed >= self.record.instructions.len() => Status::Ended,
            Operation::Barrier if instruction.lanes != 0 => Status::AtBarrier,
            _ => Status::Ready,
        };
        let jumped = self.next().pc.wrapping_sub(instruction.pc) > INSTRUCTION_BYTES.into();
        Ok(Executed {
            active: instruction.lanes.into(),
            jumped,
            accessed: instruction.access.is_some(),
            status,
        })
    }

    fn run(&mut self, around: &mut Surroundings, budget: &mut u64) -> Result<Status, Trap> {
        let mut status = Status::Ready;
        while *budget > 0 && status == Status::Ready {
            status = self.step(around)?.status;
            *budget -= 1;
        }
        Ok(status)
    }

    /// A trace does not tell how many threads a barrier is for, so each is for all.
    fn arrival(&self) -> Arrival {
        Arrival { waits: true, ..Arrival::default() }
    }

    fn last_instruction(&self) -> String {
        self.error.clone().unwrap_or_default()
    }
}
