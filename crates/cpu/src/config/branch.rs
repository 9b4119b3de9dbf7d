//! Settings of branch prediction.

use ergscope_engine::ConfigError;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAX_LATENCY, check_ranges, check_table};
use crate::branch::{MAX_HISTORY, MAX_TAGE_TABLES};

/// How the direction of a conditional branch is predicted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Predictor {
    /// Every direction and every target is right.
    Perfect,
    /// Always taken.
    Taken,
    /// Never taken.
    NotTaken,
    /// A two-bit counter for each branch.
    Bimodal,
    /// Two-bit counters chosen by the branch and a history of directions.
    TwoLevel,
    /// Bimodal and two-level, with a table that chooses between them.
    Combined,
    /// Tagged tables over geometric history lengths.
    Tage,
}

/// Branch prediction.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BranchConfig {
    /// "perfect", "taken", "not-taken", "bimodal", "two-level", "combined" or "tage".
    pub predictor: Predictor,
    /// Keep a branch out of a learning predictor until the BTB has seen it go both ways.
    pub filter_steady: bool,
    /// Counters of the bimodal predictor, which is also the base of TAGE.
    pub bimodal_entries: u32,
    /// History registers of the two-level predictor; 1 makes the history global.
    pub two_level_histories: u32,
    /// Directions in each of those registers.
    pub two_level_history_bits: u32,
    /// Counters of the two-level predictor, indexed by history XOR address.
    pub two_level_entries: u32,
    /// Counters that choose a side in the combined predictor.
    pub choice_entries: u32,
    /// Tagged tables of TAGE.
    pub tage_tables: u32,
    /// Entries in each of them.
    pub tage_entries: u32,
    /// Taken branches in the history of the first table.
    pub tage_shortest_history: u32,
    /// Taken branches in the history of the last table.
    pub tage_longest_history: u32,
    /// Counters of a quick predictor, which fetch follows until TAGE answers; 0 if TAGE answers at once.
    #[serde(default)]
    pub tage_quick_entries: u32,
    /// Taken branches in the quick predictor's history.
    #[serde(default)]
    pub tage_quick_history: u32,
    /// Fetch cycles lost when TAGE overrides it.
    #[serde(default)]
    pub tage_override_bubbles: u32,
    /// Targets that the indirect predictor holds for branches that have several; 0 leaves them to the BTB.
    pub indirect_entries: u32,
    /// Taken branches in the indirect predictor's longest history.
    pub indirect_history: u32,
    /// Addresses on each thread's return stack.
    pub return_stack_entries: u32,
    /// Cycles lost when the decoders find a taken direct branch that the BTB lacks.
    pub btb_miss_latency: u32,
    /// Fetch cycles lost after a call or a return, on top of the BTB's.
    pub call_bubbles: u32,
    /// Fetch cycles lost after a branch whose target comes from the indirect predictor.
    pub indirect_bubbles: u32,
    /// The small, fast branch target buffer.
    pub btb1: BtbConfig,
    /// The main branch target buffer.
    pub btb2: BtbConfig,
}

/// One level of the branch target buffer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BtbConfig {
    /// Branches held.
    pub entries: u32,
    /// Entries in a set.
    pub ways: u32,
    /// Fetch cycles lost after a taken branch that is found here.
    pub bubbles: u32,
}

impl BranchConfig {
    pub(super) fn validate(&self) -> Result<(), ConfigError> {
        for (key, entries) in [
            ("bimodal_entries", self.bimodal_entries),
            ("two_level_histories", self.two_level_histories),
            ("two_level_entries", self.two_level_entries),
            ("choice_entries", self.choice_entries),
        ] {
            ConfigError::check_power_of_two(key, entries.into(), 1..=1 << 22)?;
        }
        ConfigError::check_power_of_two("tage_entries", self.tage_entries.into(), 1..=1 << 18)?;
        if self.tage_quick_entries > 0 {
            ConfigError::check_power_of_two(
                "tage_quick_entries",
                self.tage_quick_entries.into(),
                1..=1 << 18,
            )?;
        }
        check_ranges([
            ("two_level_history_bits", self.two_level_history_bits, 1, 30),
            ("tage_tables", self.tage_tables, 1, MAX_TAGE_TABLES as u32),
            ("tage_shortest_history", self.tage_shortest_history, 1, MAX_HISTORY),
            ("tage_longest_history", self.tage_longest_history, self.tage_shortest_history, MAX_HISTORY),
            ("tage_quick_history", self.tage_quick_history, 0, MAX_HISTORY),
            ("tage_override_bubbles", self.tage_override_bubbles, 0, MAX_LATENCY),
            ("indirect_entries", self.indirect_entries, 0, 1 << 18),
            ("indirect_history", self.indirect_history, 1, MAX_HISTORY),
            ("return_stack_entries", self.return_stack_entries, 1, 4096),
            ("call_bubbles", self.call_bubbles, 0, MAX_LATENCY),
            ("indirect_bubbles", self.indirect_bubbles, 0, MAX_LATENCY),
            ("btb_miss_latency", self.btb_miss_latency, 0, MAX_LATENCY),
        ])?;
        self.btb1.validate().map_err(|error| error.within("btb1"))?;
        self.btb2.validate().map_err(|error| error.within("btb2"))
    }
}

impl BtbConfig {
    fn validate(&self) -> Result<(), ConfigError> {
        check_table(self.entries, self.ways)?;
        ConfigError::check_range("bubbles", self.bubbles, 0..=MAX_LATENCY)
    }
}
