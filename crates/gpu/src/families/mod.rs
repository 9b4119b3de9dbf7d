//! What differs between families of GPU: when an instruction may issue, and what it holds up.

pub(crate) mod evergreen;
mod nvidia;
mod southern_islands;

use ergscope_engine::{Group, Recorder};
use ergscope_gpu_isa::{Counts, Dependences, Next};
use evergreen::Evergreen;
pub use evergreen::EvergreenConfig;
use nvidia::Nvidia;
pub use nvidia::{NvidiaConfig, PipeConfig};
use southern_islands::SouthernIslands;
pub use southern_islands::SouthernIslandsConfig;

use crate::Config;
use crate::chip::{AnyChip, Chip};
use crate::config::FamilyConfig;
use crate::counters::Stall;
use crate::hierarchy::Clients;

/// The most pipes that a scheduler has.
pub(crate) const PIPES: usize = 16;

/// The rules of issue in one compute unit. All times are cycles.
pub(crate) trait Family: Clone + 'static {
    /// What it remembers of each wavefront's instructions in flight.
    type Waits: Default;

    /// Whether it needs [`Family::decode`].
    const HAS_SCOREBOARD: bool = false;

    /// Notes the registers of a wavefront's next instruction.
    fn decode(&self, _waits: &mut Self::Waits, _dependences: Dependences) {}

    /// Cycles between a scheduler's turns: a power of two, up to 32.
    fn period(&self) -> u64;

    /// The most instructions that a scheduler issues in a turn, each of another wavefront.
    fn width(&self) -> usize;

    /// When a wavefront's earlier instructions allow its next. It is asked again after each [`Family::land`].
    fn gate(&self, waits: &Self::Waits, next: &Next) -> Gate;

    /// An instruction issues. A memory instruction's own unit takes it at `accepted`; for others, that is `cycle`.
    fn issue(&mut self, waits: &mut Self::Waits, next: &Next, cycle: u64, accepted: u64) -> Hold;

    /// The memory instruction with this ticket ends in `cycle`, which may lie ahead. Each lands once, in any order.
    fn land(&mut self, waits: &mut Self::Waits, ticket: u32, cycle: u64);

    /// Records the counters that only this family has, for a unit that has executed `counts`.
    fn record(&self, _recorder: &mut Recorder, _group: Group, _counts: &Counts) {}
}

/// What an instruction waits for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gate {
    /// The one of its scheduler's pipes that must be free.
    pub(crate) pipe: u8,
    /// The first cycle in which it may issue, or `NEVER` until something lands.
    pub(crate) opens: u64,
    /// What the cycles until then count as.
    pub(crate) cause: Stall,
}

/// What an instruction that has issued holds up.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hold {
    /// The cycle in which its pipe is free again.
    pub(crate) pipe: u64,
    /// The first cycle in which its wavefront may issue again.
    pub(crate) wavefront: u64,
    /// For a memory instruction, what [`Family::land`] will be given.
    pub(crate) ticket: u32,
}

/// The compute units of a GPU's family.
pub(crate) fn chip(
    config: &Config,
    clients: Clients,
    memory: &ergscope_memory::MemorySystem,
) -> Box<dyn AnyChip> {
    match config.family() {
        FamilyConfig::Evergreen(own) => {
            Box::new(Chip::new(config, Evergreen::new(own, config.unit.schedulers), clients, memory))
        }
        FamilyConfig::Nvidia(own) => Box::new(Chip::new(config, Nvidia::new(own), clients, memory)),
        FamilyConfig::SouthernIslands(own) => {
            Box::new(Chip::new(config, SouthernIslands::new(own), clients, memory))
        }
    }
}
