//! From a machine to its parts, and from counters to each part's joules.

mod account;
mod expression;
mod parts;
mod sram;

use std::collections::BTreeMap;

pub(crate) use account::{Account, Tally};
pub(crate) use expression::Expression;
pub(crate) use parts::{Part, WHOLE, parts_of};

use crate::{ChipConfig, Floorplan, Model};

/// The numbers that may size a part, by name.
pub type Sizes = BTreeMap<String, f64>;

/// A processor or a GPU, as far as its energy depends on it.
#[derive(Clone, Debug)]
pub struct Hardware {
    /// Its process and parts.
    pub config: ChipConfig,
    /// Its nominal clock.
    pub mhz: f64,
    /// Each core or compute unit: its name among the statistics, and its sizes.
    pub units: Vec<(String, Sizes)>,
    /// The sizes of the shared parts.
    pub sizes: Sizes,
    /// Its caches.
    pub caches: Vec<Cache>,
    /// A fitted model, whose watts replace those of the parts.
    pub model: Option<Model>,
    /// The user's floorplan.
    pub floorplan: Option<Floorplan>,
    /// The text of a `.steady` file to start from.
    pub saved: Option<String>,
}

/// A cache, or several alike that are counted as one.
#[derive(Clone, Debug)]
pub struct Cache {
    /// The part that it belongs to, such as `l2`.
    pub name: String,
    /// What its statistics start with, such as `mem.l2.core3`.
    pub statistics: String,
    /// The unit that has it to itself.
    pub owner: Option<usize>,
    /// How many there are. With none, its arrays are those of another cache, and it heats the die evenly.
    pub copies: u32,
    /// The bytes of each.
    pub size: u64,
    /// Its associativity.
    pub ways: u32,
    /// The bytes of a block.
    pub block: u64,
}
