//! Issue on Southern Islands.
//!
//! The SIMD units of a compute unit take turns. In its turn, one issues at most one instruction of each kind, each
//! of another wavefront. A wavefront's arithmetic ends before its next instruction starts, so there is no
//! scoreboard: memory instructions are counted, and the program says with `s_waitcnt` how many may remain.

use ergscope_engine::ConfigError;
use ergscope_gpu_isa::{Isa, Next, Operation, Rate, Unit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Family, Gate, Hold};
use crate::agenda::NEVER;
use crate::config::MAX_LATENCY;
use crate::counters::Stall;

/// The instructions in flight that one of a wavefront's counters can count.
const DEPTH: u32 = 16;
const QUARTER_RATE_PASSES: u64 = 4;

/// The pipelines of AMD's Southern Islands.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SouthernIslandsConfig {
    /// Lanes of a SIMD unit. A pass over a wavefront takes 64 / this cycles, as does the round of the schedulers.
    pub simd_lanes: u32,
    /// Instructions that a scheduler issues in its turn, each of another wavefront and another kind.
    pub issue_width: u32,
    /// Passes of a double-precision addition. A multiplication takes twice as many.
    pub double_passes: u32,
    /// Cycles of a scalar instruction.
    pub scalar_latency: u32,
    /// Cycles of a branch. One that is taken also waits for its target's fetch.
    pub branch_latency: u32,
}

impl SouthernIslandsConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_power_of_two("simd_lanes", self.simd_lanes.into(), 4..=64)?;
        ConfigError::check_range("issue_width", self.issue_width, 1..=16)?;
        ConfigError::check_range("double_passes", self.double_passes, 1..=64)?;
        ConfigError::check_range("scalar_latency", self.scalar_latency, 1..=MAX_LATENCY)?;
        ConfigError::check_range("branch_latency", self.branch_latency, 1..=MAX_LATENCY)
    }
}

#[derive(Clone, Copy)]
enum Pipe {
    Simd,
    /// Scalar arithmetic and scalar loads.
    Scalar,
    Branch,
    Local,
    VectorMemory,
    Internal,
}

/// One of the counters that `s_waitcnt` reads: instructions in order of issue, and when each ends.
#[derive(Default)]
#[repr(C)]
struct InFlight {
    issued: u32,
    /// How many of the latest may not have ended yet.
    open: u32,
    ends: [u64; DEPTH as usize],
}

impl InFlight {
    /// The cycle from which at most the latest `allowed` are in flight.
    #[inline]
    fn down_to(&self, allowed: u32) -> u64 {
        let end = |age: u32| self.ends[(self.issued.wrapping_sub(age + 1) % DEPTH) as usize];
        (allowed..self.open).map(end).max().unwrap_or(0)
    }

    /// The cycle from which another may issue.
    #[inline]
    fn room(&self) -> u64 {
        self.down_to(DEPTH - 1)
    }

    #[inline]
    fn push(&mut self, end: u64) -> u32 {
        let place = self.issued % DEPTH;
        self.ends[place as usize] = end;
        (self.issued, self.open) = (self.issued.wrapping_add(1), DEPTH.min(self.open + 1));
        place
    }

    #[inline]
    fn waited(&mut self, allowed: u8) {
        self.open = self.open.min(allowed.into());
    }
}

/// What most instructions need comes first.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Waits {
    latest_was_local: bool,
    local_and_scalar: InFlight,
    vector_memory: InFlight,
    /// Stores and atomics, until their data has left the registers.
    export: InFlight,
}

#[derive(Clone)]
pub(crate) struct SouthernIslands {
    config: SouthernIslandsConfig,
    /// Cycles of one pass over a wavefront.
    pass: u64,
}

impl SouthernIslands {
    pub(crate) fn new(config: &SouthernIslandsConfig) -> SouthernIslands {
        let pass = Isa::SouthernIslands.wavefront_size() / config.simd_lanes;
        SouthernIslands { config: config.clone(), pass: pass.into() }
    }

    fn passes(&self, rate: Rate) -> u64 {
        match rate {
            Rate::Full => 1,
            Rate::Quarter => QUARTER_RATE_PASSES,
            Rate::Double => self.config.double_passes.into(),
            Rate::SlowDouble => 2 * u64::from(self.config.double_passes),
        }
    }
}

impl Family for SouthernIslands {
    type Waits = Waits;

    fn period(&self) -> u64 {
        self.pass
    }

    fn width(&self) -> usize {
        self.config.issue_width as usize
    }

    #[inline]
    fn gate(&self, waits: &Waits, next: &Next) -> Gate {
        let near = if waits.latest_was_local { Stall::LocalMemory } else { Stall::ScalarMemory };
        let (pipe, opens, cause) = match (next.unit, next.wait) {
            (Unit::Vector, _) => (Pipe::Simd, 0, near),
            (Unit::Scalar, _) => (Pipe::Scalar, 0, near),
            (Unit::Branch, _) => (Pipe::Branch, 0, near),
            (Unit::ScalarMemory, _) => (Pipe::Scalar, waits.local_and_scalar.room(), near),
            (Unit::Local, _) => (Pipe::Local, waits.local_and_scalar.room(), near),
            (Unit::VectorMemory, _) => (Pipe::VectorMemory, waits.vector_memory.room(), Stall::GlobalMemory),
            (Unit::Internal, None) => (Pipe::Internal, 0, near),
            (Unit::Internal, Some(wait)) => {
                let exported = waits.export.down_to(wait.export.into());
                let global = waits.vector_memory.down_to(wait.vector_memory.into()).max(exported);
                let other = waits.local_and_scalar.down_to(wait.local_and_scalar.into());
                (Pipe::Internal, global.max(other), if global >= other { Stall::GlobalMemory } else { near })
            }
        };
        Gate { pipe: pipe as u8, opens, cause }
    }

    #[inline]
    fn issue(&mut self, waits: &mut Waits, next: &Next, cycle: u64, accepted: u64) -> Hold {
        // A scheduler can have one instruction queued at each of the units that the schedulers share.
        let plain = Hold { pipe: accepted + 1, wavefront: cycle + self.pass, ticket: 0 };
        match next.unit {
            Unit::Vector => {
                let end = cycle + self.pass * self.passes(next.rate);
                Hold { pipe: end, wavefront: end, ..plain }
            }
            Unit::Scalar => Hold { wavefront: cycle + u64::from(self.config.scalar_latency), ..plain },
            Unit::Branch => Hold { wavefront: cycle + u64::from(self.config.branch_latency), ..plain },
            Unit::ScalarMemory | Unit::Local => {
                waits.latest_was_local = next.unit == Unit::Local;
                Hold { ticket: DEPTH + waits.local_and_scalar.push(NEVER), ..plain }
            }
            Unit::VectorMemory => {
                if matches!(next.operation, Operation::GlobalStore | Operation::GlobalAtomic) {
                    waits.export.push(accepted + self.pass);
                }
                Hold { ticket: waits.vector_memory.push(NEVER), ..plain }
            }
            Unit::Internal => {
                if let Some(wait) = next.wait {
                    waits.vector_memory.waited(wait.vector_memory);
                    waits.export.waited(wait.export);
                    waits.local_and_scalar.waited(wait.local_and_scalar);
                }
                Hold { pipe: cycle, ..plain }
            }
        }
    }

    #[inline]
    fn land(&mut self, waits: &mut Waits, ticket: u32, cycle: u64) {
        let counter = if ticket < DEPTH { &mut waits.vector_memory } else { &mut waits.local_and_scalar };
        counter.ends[(ticket % DEPTH) as usize] = cycle;
    }
}
