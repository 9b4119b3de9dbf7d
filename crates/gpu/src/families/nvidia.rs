//! Issue on NVIDIA's streaming multiprocessors.
//!
//! Each scheduler issues one warp's instruction in a cycle, in program order, to one of its pipes. A scoreboard
//! holds an instruction back until the registers that it reads or writes have no write in flight.

use std::hint::select_unpredictable;
use std::sync::Arc;

use ergscope_engine::{ConfigError, Group, Recorder, counters};
use ergscope_gpu_isa::{Counts, Dependences, Next, Operation, Rate, Unit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Family, Gate, Hold};
use crate::agenda::NEVER;
use crate::config::MAX_LATENCY;
use crate::counters::Stall;

const MAX_REGISTERS: u32 = 1024;

/// How long one kind of instruction takes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PipeConfig {
    /// Cycles from its issue to that of an instruction that needs its result.
    pub latency: u32,
    /// Cycles for which it holds its scheduler's pipe.
    pub interval: u32,
}

/// The pipelines of NVIDIA's streaming multiprocessors.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NvidiaConfig {
    /// The major and minor version that CUDA programs are told. Any PTX runs on any.
    pub compute_capability: [u32; 2],
    /// The most registers of a thread. A kernel's estimate is cut to this, and to what lets one block fit.
    pub max_registers: u32,
    /// The registers of every kernel's threads, in place of the estimate.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registers: Option<u32>,
    /// Whether integers have a pipe of their own. Without one, they and doubles use the float pipe.
    pub integer_pipe: bool,
    /// Cycles from a branch to its warp's next instruction. One that is taken also waits for its target's fetch.
    pub branch_latency: u32,
    /// Integer additions, comparisons and logic; twice this on 64 bits. Copies have its latency, and hold no pipe.
    pub integer: PipeConfig,
    /// Integer multiplications, in the float pipe; four times this on 64 bits.
    pub multiply: PipeConfig,
    /// Arithmetic in single and half precision.
    pub float: PipeConfig,
    /// Arithmetic in double precision.
    pub double: PipeConfig,
    /// Approximate reciprocals, roots and transcendentals, and conversions, in the special-function pipe.
    pub special: PipeConfig,
    /// The routine of an integer division, in the special-function pipe; twice this on 64 bits.
    pub integer_divide: PipeConfig,
    /// The routine of an exact division or root in single precision, in the special-function pipe.
    pub float_divide: PipeConfig,
    /// The routine of a division or root in double precision, in the double pipe.
    pub double_divide: PipeConfig,
    /// A matrix product of 16 x 16 x 16 halves, in the tensor pipe. Without tensor cores, it is done by `float`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tensor: Option<PipeConfig>,
}

impl NvidiaConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        self.compute_capability
            .iter()
            .try_for_each(|&part| ConfigError::check_range("compute_capability", part, 0..=99))?;
        ConfigError::check_range("max_registers", self.max_registers, 1..=MAX_REGISTERS)?;
        ConfigError::check_range("registers", self.registers.unwrap_or(1), 1..=self.max_registers)?;
        ConfigError::check_range("branch_latency", self.branch_latency, 1..=MAX_LATENCY)?;
        let pipes = [
            ("integer", self.integer),
            ("multiply", self.multiply),
            ("float", self.float),
            ("double", self.double),
            ("special", self.special),
            ("integer_divide", self.integer_divide),
            ("float_divide", self.float_divide),
            ("double_divide", self.double_divide),
        ];
        for (name, pipe) in pipes.into_iter().chain(self.tensor.map(|pipe| ("tensor", pipe))) {
            ConfigError::check_range("latency", pipe.latency, 1..=MAX_LATENCY)
                .and(ConfigError::check_range("interval", pipe.interval, 1..=MAX_LATENCY))
                .map_err(|error| error.within(name))?;
        }
        Ok(())
    }

    fn cost(&self, operation: Operation, rate: Rate) -> Cost {
        use Operation::*;
        let own = |pipe| if self.integer_pipe { pipe } else { Pipe::Float };
        let steps = match rate {
            Rate::Full => 1,
            Rate::Double => 2,
            Rate::Quarter | Rate::SlowDouble => 4,
        };
        let (pipe, timing, steps) = match operation {
            Move | Scalar => (Pipe::None, PipeConfig { interval: 1, ..self.integer }, 1),
            Logic | IntegerAdd => (own(Pipe::Integer), self.integer, steps),
            Multiply24 | Multiply32 => (Pipe::Float, self.multiply, steps),
            FloatAdd | FloatMultiply | FloatMultiplyAdd => (Pipe::Float, self.float, 1),
            DoubleAdd | DoubleMultiply | DoubleMultiplyAdd => (own(Pipe::Double), self.double, 1),
            DoubleDivide => (own(Pipe::Double), self.double_divide, 1),
            IntegerDivide => (Pipe::Special, self.integer_divide, steps),
            FloatDivide | SquareRoot if rate != Rate::Full => (Pipe::Special, self.float_divide, 1),
            FloatDivide | SquareRoot | Logarithm | Sine | Exponential | Convert => {
                (Pipe::Special, self.special, 1)
            }
            Tensor => return self.matrix_cost(rate.matrix_products()),
            _ => (if operation.unit() == Unit::Local { Pipe::Local } else { Pipe::Global }, self.integer, 1),
        };
        let pipe = if matches!(operation.unit(), Unit::Branch | Unit::Internal) { Pipe::None } else { pipe };
        Cost { pipe, latency: timing.latency * steps, interval: timing.interval * steps }
    }

    fn matrix_cost(&self, products: u32) -> Cost {
        const WHOLE: u32 = 16 * 16 * 16;
        const LANES: u32 = 32;
        let (pipe, timing, interval) = match self.tensor {
            Some(tensor) => (Pipe::Tensor, tensor, (tensor.interval * products).div_ceil(WHOLE)),
            None => (Pipe::Float, self.float, self.float.interval * products / LANES),
        };
        Cost { pipe, latency: interval + timing.latency.saturating_sub(timing.interval), interval }
    }
}

#[derive(Clone, Copy)]
enum Pipe {
    /// The scheduler's turn is all that it takes.
    None,
    Integer,
    Float,
    Double,
    Special,
    Tensor,
    Local,
    Global,
}

#[derive(Clone, Copy)]
struct Cost {
    pipe: Pipe,
    latency: u32,
    interval: u32,
}

/// A write to a register.
#[derive(Clone, Copy)]
struct Write {
    /// `NEVER` until its memory instruction lands.
    ends: u64,
    /// That instruction's ticket, or else zero.
    ticket: u32,
    register: u16,
    cause: Stall,
}

#[derive(Default)]
pub(crate) struct Scoreboard {
    /// The writes that had not ended when the last instruction issued.
    writes: SmallVec<[Write; 5]>,
    /// The registers that the next instruction writes, and then those that it reads.
    operands: SmallVec<[u16; 8]>,
    results: usize,
    /// Memory instructions that have issued, those yet to land, and the last end of the others.
    tickets: u32,
    in_flight: u32,
    drained: u64,
}

impl Scoreboard {
    #[inline]
    fn forget_ended(&mut self, cycle: u64) {
        let (writes, mut kept) = (&mut self.writes[..], 0);
        for index in 0..writes.len() {
            writes[kept] = writes[index];
            kept += usize::from(writes[index].ends > cycle);
        }
        self.writes.truncate(kept);
    }
}

counters! {
    struct TensorCounters {
        /// Multiply-adds of matrix instructions, which come in several sizes.
        multiply_adds: "operations",
    }
}

#[derive(Clone)]
pub(crate) struct Nvidia {
    tensor: TensorCounters,
    branch_latency: u64,
    /// By operation and rate. All units share it.
    costs: Arc<[[Cost; 4]; Operation::ALL.len()]>,
}

impl Nvidia {
    pub(crate) fn new(config: &NvidiaConfig) -> Nvidia {
        let rates = [Rate::Full, Rate::Quarter, Rate::Double, Rate::SlowDouble];
        let costs = std::array::from_fn(|index| rates.map(|rate| config.cost(Operation::ALL[index], rate)));
        Nvidia {
            tensor: TensorCounters::default(),
            branch_latency: config.branch_latency.into(),
            costs: Arc::new(costs),
        }
    }

    #[inline]
    fn cost(&self, next: &Next) -> Cost {
        self.costs[next.operation as usize][next.rate as usize]
    }
}

impl Family for Nvidia {
    type Waits = Scoreboard;

    const HAS_SCOREBOARD: bool = true;

    fn period(&self) -> u64 {
        1
    }

    fn width(&self) -> usize {
        1
    }

    #[inline(always)]
    fn decode(&self, board: &mut Scoreboard, Dependences { reads, writes }: Dependences) {
        board.operands.clear();
        for registers in [writes, reads] {
            for &register in registers {
                board.operands.push(register);
            }
        }
        board.results = writes.len();
    }

    #[inline]
    fn gate(&self, board: &Scoreboard, next: &Next) -> Gate {
        let pipe = self.cost(next).pipe as u8;
        if next.operation == Operation::Wait {
            let opens = if board.in_flight > 0 { NEVER } else { board.drained };
            return Gate { pipe, opens, cause: Stall::GlobalMemory };
        }
        let (mut opens, mut cause, writes) = (0, Stall::Dependence, &board.writes[..]);
        for &register in &board.operands {
            for write in writes {
                let holds_longest = (write.register == register) & (write.ends >= opens);
                opens = select_unpredictable(holds_longest, write.ends, opens);
                cause = select_unpredictable(holds_longest, write.cause, cause);
            }
        }
        Gate { pipe, opens, cause }
    }

    #[inline(always)]
    fn issue(&mut self, board: &mut Scoreboard, next: &Next, cycle: u64, accepted: u64) -> Hold {
        let Cost { latency, interval, .. } = self.cost(next);
        // A scheduler can have one instruction queued at each of the units that the schedulers share.
        let mut hold = Hold { pipe: accepted + 1, wavefront: cycle + 1, ticket: 0 };
        let (mut ends, mut cause) = (cycle + u64::from(latency), Stall::Dependence);
        match next.unit {
            Unit::Vector => hold.pipe = cycle + u64::from(interval),
            Unit::Branch => hold.wavefront = cycle + self.branch_latency,
            Unit::Scalar | Unit::Internal => {}
            Unit::Local | Unit::ScalarMemory | Unit::VectorMemory => {
                (board.tickets, board.in_flight) =
                    (board.tickets.checked_add(1).unwrap_or(1), board.in_flight + 1);
                cause = match next.unit {
                    Unit::Local => Stall::LocalMemory,
                    Unit::ScalarMemory => Stall::ScalarMemory,
                    _ => Stall::GlobalMemory,
                };
                (hold.ticket, ends) = (board.tickets, NEVER);
            }
        }
        if next.operation == Operation::Tensor {
            self.tensor.multiply_adds += u64::from(next.rate.matrix_products());
        }
        board.forget_ended(cycle);
        for &register in &board.operands[..board.results] {
            board.writes.push(Write { ends, ticket: hold.ticket, register, cause });
        }
        hold
    }

    #[inline]
    fn land(&mut self, board: &mut Scoreboard, ticket: u32, cycle: u64) {
        (board.in_flight, board.drained) = (board.in_flight - 1, board.drained.max(cycle));
        for write in &mut board.writes {
            write.ends = select_unpredictable(write.ticket == ticket, cycle, write.ends);
        }
    }

    fn record(&self, recorder: &mut Recorder, group: Group, _: &Counts) {
        recorder.record(group.part("tensor"), &self.tensor);
    }
}
