//! Issue on Evergreen.
//!
//! A compute unit has three engines, and a wavefront is in one at a time. The control-flow engine triggers clauses
//! and writes to global memory. The ALU engine executes bundles, of one pool and then of the other. The texture
//! engine fetches. There is no scoreboard: control flow goes on when all of a clause's fetches are back.
//!
//! Left out: conflicts at the register banks, which the compiler avoids.

use ergscope_engine::{ConfigError, Group, Recorder, counters};
use ergscope_gpu_isa::{Counts, Isa, Next, Operation, Unit};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Family, Gate, Hold};
use crate::agenda::NEVER;
use crate::config::MAX_LATENCY;
use crate::counters::Stall;

/// The even wavefronts and the odd.
pub(crate) const MAX_POOLS: u32 = 2;
/// The 32-bit words of a register.
pub(crate) const CHANNELS: u32 = 4;
const ENGINES: [&str; 3] = ["cf_engine", "alu_engine", "tex_engine"];

/// The engines of AMD's Evergreen.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EvergreenConfig {
    /// Stream cores, each of five ALUs. A bundle takes 64 / this cycles of them.
    pub simd_lanes: u32,
    /// Cycles from a bundle to the next of its wavefront.
    pub alu_latency: u32,
    /// Cycles from a clause's trigger to its first instruction.
    pub clause_latency: u32,
    /// Cycles of any other control-flow instruction. One that jumps also waits for its target's fetch.
    pub control_flow_latency: u32,
}

impl EvergreenConfig {
    pub(crate) fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_power_of_two("simd_lanes", self.simd_lanes.into(), 4..=64)?;
        ConfigError::check_range("alu_latency", self.alu_latency, 1..=MAX_LATENCY)?;
        ConfigError::check_range("clause_latency", self.clause_latency, 1..=MAX_LATENCY)?;
        ConfigError::check_range("control_flow_latency", self.control_flow_latency, 1..=MAX_LATENCY)
    }
}

/// Also the number of its pipe.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Engine {
    ControlFlow,
    Alu,
    Texture,
}

impl Engine {
    fn of(operation: Operation) -> Engine {
        match (operation, operation.unit()) {
            (Operation::GlobalLoad, _) => Engine::Texture,
            (Operation::Barrier, _) | (_, Unit::Vector | Unit::Local) => Engine::Alu,
            _ => Engine::ControlFlow,
        }
    }
}

// Tickets. Nothing waits for a write but the wavefront's end.
const FETCH: u32 = 0;
const LOCAL: u32 = 1;
const CONSTANTS: u32 = 2;
const WRITE: u32 = 3;

/// Instructions of one kind that are in flight.
#[derive(Clone, Copy, Default)]
pub(crate) struct InFlight {
    count: u32,
    last_end: u64,
}

impl InFlight {
    #[inline]
    fn all_end(self) -> u64 {
        if self.count > 0 { NEVER } else { self.last_end }
    }
}

/// The cycles in which an engine holds any instruction.
#[derive(Clone, Copy, Default)]
struct Activity {
    held: InFlight,
    cycles: u64,
}

impl Activity {
    #[inline]
    fn enter(&mut self, cycle: u64) {
        if self.held.count == 0 {
            self.held.last_end = self.held.last_end.max(cycle);
        }
        self.held.count += 1;
    }

    #[inline]
    fn leave(&mut self, cycle: u64) {
        self.cycles += cycle.saturating_sub(self.held.last_end);
        self.held = InFlight { count: self.held.count - 1, last_end: self.held.last_end.max(cycle) };
    }
}

#[derive(Clone)]
pub(crate) struct Evergreen {
    config: EvergreenConfig,
    /// Cycles in which the ALUs take a bundle of each pool.
    round: u64,
    /// By `Engine`.
    activity: [Activity; ENGINES.len()],
}

impl Evergreen {
    pub(crate) fn new(config: &EvergreenConfig, pools: u32) -> Evergreen {
        let round = Isa::Evergreen.wavefront_size() / config.simd_lanes * pools;
        Evergreen { config: config.clone(), round: round.into(), activity: Default::default() }
    }
}

impl Family for Evergreen {
    /// By ticket.
    type Waits = [InFlight; 4];

    fn period(&self) -> u64 {
        self.round
    }

    fn width(&self) -> usize {
        ENGINES.len()
    }

    #[inline]
    fn gate(&self, waits: &Self::Waits, next: &Next) -> Gate {
        let engine = Engine::of(next.operation);
        // A conflict at the banks holds up the bundle that reads the queue, or that needs the banks again.
        let needs_local = next.wait.is_some() || next.unit != Unit::Vector;
        let (ticket, cause) = match engine {
            Engine::ControlFlow => (FETCH, Stall::GlobalMemory),
            Engine::Alu
                if needs_local && waits[LOCAL as usize].all_end() > waits[CONSTANTS as usize].all_end() =>
            {
                (LOCAL, Stall::LocalMemory)
            }
            Engine::Alu | Engine::Texture => (CONSTANTS, Stall::ScalarMemory),
        };
        Gate { pipe: engine as u8, opens: waits[ticket as usize].all_end(), cause }
    }

    #[inline(always)]
    fn issue(&mut self, waits: &mut Self::Waits, next: &Next, cycle: u64, accepted: u64) -> Hold {
        let engine = Engine::of(next.operation);
        let latency = match (engine, next.operation) {
            (Engine::Alu, _) => self.config.alu_latency,
            (Engine::Texture, _) => 1,
            (_, Operation::AluClause | Operation::FetchClause) => self.config.clause_latency,
            _ => self.config.control_flow_latency,
        };
        let end = accepted.max(cycle + u64::from(latency));
        let ticket = match next.unit {
            Unit::VectorMemory => Some(if engine == Engine::Texture { FETCH } else { WRITE }),
            Unit::Local => Some(LOCAL),
            Unit::ScalarMemory => Some(CONSTANTS),
            _ => None,
        };
        if let Some(ticket) = ticket {
            waits[ticket as usize].count += 1;
        }
        self.activity[engine as usize].enter(cycle);
        if engine != Engine::Texture {
            self.activity[engine as usize].leave(end);
        }
        Hold { pipe: accepted.max(cycle + self.round), wavefront: end, ticket: ticket.unwrap_or(WRITE) }
    }

    #[inline]
    fn land(&mut self, waits: &mut Self::Waits, ticket: u32, cycle: u64) {
        let InFlight { count, last_end } = &mut waits[ticket as usize];
        (*count, *last_end) = (*count - 1, cycle.max(*last_end));
        if ticket == FETCH {
            self.activity[Engine::Texture as usize].leave(cycle);
        }
    }

    fn record(&self, recorder: &mut Recorder, group: Group, counts: &Counts) {
        record_clauses(recorder, group, counts);
        for ((name, instructions), activity) in ENGINES.into_iter().zip(by_engine(counts)).zip(self.activity)
        {
            recorder.record(group.part(name), &TimedEngine { instructions, cycles: activity.cycles });
        }
    }
}

counters! {
    struct Bundles {
        /// ALU bundles.
        bundles: "bundles",
        /// Bundles that filled one slot.
        bundles_of_1: "bundles",
        /// Bundles that filled two slots.
        bundles_of_2: "bundles",
        /// Bundles that filled three slots.
        bundles_of_3: "bundles",
        /// Bundles that filled four slots.
        bundles_of_4: "bundles",
        /// Bundles that filled all five slots.
        bundles_of_5: "bundles",
        /// Slots that bundles filled.
        slots: "slots",
        /// Slots that worked on local memory.
        local_slots: "slots",
    }
    ratios {
        /// Mean slots that a bundle filled, of five.
        mean_slots: "slots" = slots / bundles,
    }
}

counters! {
    struct Clauses {
        /// Control-flow instructions that trigger an ALU clause.
        alu_triggers: "instructions",
        /// Control-flow instructions that trigger a fetch clause.
        tex_triggers: "instructions",
        /// Control-flow instructions that write to global memory: stores and atomics.
        global_writes: "instructions",
    }
}

counters! {
    struct UntimedEngine {
        /// The engine's wavefront instructions. A bundle is one.
        instructions: "instructions",
    }
}

counters! {
    struct TimedEngine {
        /// The engine's wavefront instructions. A bundle is one.
        instructions: "instructions",
        /// Cycles in which it held any, from issue to end, summed over compute units.
        cycles: "cycles",
    }
    ratios {
        /// Its instructions in one of those cycles.
        ipc: "instructions/cycle" = instructions / cycles,
    }
}

/// Records what an untimed GPU has executed.
pub(crate) fn record_untimed(recorder: &mut Recorder, group: Group, counts: &Counts) {
    record_clauses(recorder, group, counts);
    for (name, instructions) in ENGINES.into_iter().zip(by_engine(counts)) {
        recorder.record(group.part(name), &UntimedEngine { instructions });
    }
}

fn by_engine(counts: &Counts) -> [u64; ENGINES.len()] {
    let mut sums = [0; ENGINES.len()];
    for &operation in Operation::ALL {
        sums[Engine::of(operation) as usize] += counts.instructions[operation as usize];
    }
    sums
}

fn record_clauses(recorder: &mut Recorder, group: Group, counts: &Counts) {
    use Operation::*;
    let sum = |operations: &[Operation]| operations.iter().map(|&it| counts.instructions[it as usize]).sum();
    let [bundles_of_1, bundles_of_2, bundles_of_3, bundles_of_4, bundles_of_5] = counts.bundles;
    let bundles = Bundles {
        bundles: counts.bundles.iter().sum(),
        bundles_of_1,
        bundles_of_2,
        bundles_of_3,
        bundles_of_4,
        bundles_of_5,
        slots: (1..).zip(counts.bundles).map(|(slots, bundles)| slots * bundles).sum(),
        local_slots: sum(&[LocalLoad, LocalStore, LocalAtomic]),
    };
    let clauses = Clauses {
        alu_triggers: sum(&[AluClause]),
        tex_triggers: sum(&[FetchClause]),
        global_writes: sum(&[GlobalStore, GlobalAtomic]),
    };
    recorder.record(group.part("vliw"), &bundles);
    recorder.record(group.part("control_flow"), &clauses);
}
