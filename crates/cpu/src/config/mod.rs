//! The settings of one kind of core.

mod backend;
mod branch;
mod frontend;
mod smt;

use std::collections::BTreeMap;

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use backend::{Dependence, LsqConfig, UnitConfig};
pub use branch::{BranchConfig, BtbConfig, Predictor};
pub use frontend::{UopCacheConfig, UopCacheKind};
pub use smt::{FetchPolicy, Partition, SmtConfig, StagePolicy};

/// The most entries that any one queue or register file may have.
const MAX_ENTRIES: u32 = 4096;
const MAX_WIDTH: u32 = 64;
const MAX_LATENCY: u32 = 100_000;

/// One kind of core.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// Cores of this kind.
    pub cores: u32,
    /// Hardware threads in each core.
    pub threads: u32,
    /// The core clock.
    pub frequency_mhz: f64,
    /// Issue micro-ops in program order, instead of oldest ready first.
    pub in_order: bool,

    /// Bytes that the decoders take from the instruction cache in a cycle.
    pub fetch_bytes: u32,
    /// Slots that the decoders fill in a cycle. A slot holds a micro-op and those fused to it.
    pub decode_width: u32,
    /// Slots in the queue between the front end and dispatch.
    pub uop_queue_entries: u32,
    /// Slots renamed and dispatched in a cycle.
    pub dispatch_width: u32,
    /// Micro-ops issued in a cycle, over all ports.
    pub issue_width: u32,
    /// Slots committed in a cycle.
    pub commit_width: u32,

    /// Cycles from a redirect to the first dispatch on the new path: the depth of the front end.
    pub refill_latency: u32,
    /// Cycles from dispatch to the earliest issue.
    pub issue_latency: u32,
    /// Cycles from a result to the earliest commit.
    pub commit_latency: u32,
    /// Cycles charged for a system call or a fault, besides draining the pipeline. Kernel code is not simulated.
    pub syscall_latency: u32,
    /// Cycles charged when the kernel puts another thread on the core.
    pub context_switch_latency: u32,

    /// Slots in the reorder buffer.
    pub rob_entries: u32,
    /// Micro-ops in the issue queue.
    pub iq_entries: u32,
    /// Micro-ops in a separate issue queue for vector and float work; 0 puts them in the one above.
    pub vector_iq_entries: u32,
    /// Physical integer registers. Each thread's architectural state holds 16 of them.
    pub int_registers: u32,
    /// Physical vector registers. Each thread's architectural state holds 16 of them.
    pub vector_registers: u32,

    /// Fuse a compare or simple arithmetic with the conditional branch that follows it.
    pub macro_fusion: bool,
    /// Keep an instruction's load, operation and store in one slot.
    pub micro_fusion: bool,
    /// Do register copies at rename, with no unit and no latency.
    pub move_elimination: bool,
    /// Do `xor eax, eax` and its like at rename, with no unit and no dependence.
    pub zero_idioms: bool,
    /// Give each micro-op one of its ports at dispatch, and not whichever is free at issue. Classes with more than
    /// four ports still choose at issue.
    #[serde(default)]
    pub bind_ports: bool,

    /// The cache of decoded micro-ops.
    pub uop_cache: UopCacheConfig,
    /// Branch prediction.
    pub branch: BranchConfig,
    /// The load and store queues.
    pub lsq: LsqConfig,
    /// How hardware threads share the core.
    pub smt: SmtConfig,
    /// The functional unit of each class of micro-op.
    pub units: BTreeMap<String, UnitConfig>,
}

/// The integer registers, and the vector registers, that a thread's committed state holds.
pub(crate) const ARCHITECTURAL_REGISTERS: u32 = 16;

impl Config {
    /// Refuses settings that cannot be simulated.
    pub fn validate(&self) -> Result<(), ConfigError> {
        ConfigError::check_range("cores", self.cores, 1..=256)?;
        ConfigError::check_range("threads", self.threads, 1..=8)?;
        ConfigError::check_range("frequency_mhz", self.frequency_mhz, 1.0..=100_000.0)?;
        let fewest_registers = ARCHITECTURAL_REGISTERS * self.threads + self.threads;
        check_ranges([
            ("fetch_bytes", self.fetch_bytes, 1, 4096),
            ("decode_width", self.decode_width, 1, MAX_WIDTH),
            ("uop_queue_entries", self.uop_queue_entries, 1, 512),
            ("dispatch_width", self.dispatch_width, 1, MAX_WIDTH),
            ("issue_width", self.issue_width, 1, MAX_WIDTH),
            ("commit_width", self.commit_width, 1, MAX_WIDTH),
            ("refill_latency", self.refill_latency, 1, MAX_LATENCY),
            ("issue_latency", self.issue_latency, 1, 32),
            ("commit_latency", self.commit_latency, 0, 32),
            ("syscall_latency", self.syscall_latency, 0, 100 * MAX_LATENCY),
            ("context_switch_latency", self.context_switch_latency, 0, 100 * MAX_LATENCY),
            ("rob_entries", self.rob_entries, self.threads, MAX_ENTRIES),
            ("iq_entries", self.iq_entries, self.threads, MAX_ENTRIES),
            ("vector_iq_entries", self.vector_iq_entries, 0, MAX_ENTRIES),
            ("int_registers", self.int_registers, fewest_registers, MAX_ENTRIES),
            ("vector_registers", self.vector_registers, fewest_registers, MAX_ENTRIES),
        ])?;
        self.uop_cache.validate().map_err(|error| error.within("uop_cache"))?;
        self.branch.validate().map_err(|error| error.within("branch"))?;
        self.lsq.validate().map_err(|error| error.within("lsq"))?;
        self.smt.validate().map_err(|error| error.within("smt"))?;
        backend::validate_units(&self.units).map_err(|error| error.within("units"))
    }
}

/// Checks rows of key, value, least and most.
fn check_ranges<const N: usize>(rows: [(&str, u32, u32, u32); N]) -> Result<(), ConfigError> {
    rows.into_iter()
        .try_for_each(|(key, value, least, most)| ConfigError::check_range(key, value, least..=most))
}

/// Checks the shape of a set-associative table.
fn check_table(entries: u32, ways: u32) -> Result<(), ConfigError> {
    check_ranges([("ways", ways, 1, 64), ("entries", entries, ways, 1 << 18)])?;
    if entries.is_multiple_of(ways) {
        return Ok(());
    }
    Err(ConfigError::new("entries", format!("must be a multiple of the {ways} ways, not {entries}")))
}
