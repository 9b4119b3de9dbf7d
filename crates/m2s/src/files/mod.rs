//! The kinds of input file: their keys, their defaults, and what they describe.

pub(crate) mod context;
pub(crate) mod default_hierarchies;
pub(crate) mod dram;
pub(crate) mod gpu;
pub(crate) mod memory;
pub(crate) mod network;
pub(crate) mod x86;

use std::collections::BTreeSet;

use crate::ini::Key;

/// Words that mean something else in a machine file or among the statistics.
const RESERVED: [&str; 7] = ["", "none", "itlb", "dtlb", "l2tlb", "l2itlb", "walker"];

fn frequency(default: u64) -> Key {
    Key::number("Frequency", default, 1..=10_000)
}

/// Gives each module, network and node the name that it has in the machine.
#[derive(Debug, Default)]
pub(crate) struct Labels(BTreeSet<String>);

impl Labels {
    /// `name` in small letters, digits and `_`, with a number after it if that is taken.
    pub(crate) fn give(&mut self, name: &str) -> String {
        let plain = name.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        let mut label = plain.clone();
        let mut number = self.0.len();
        while RESERVED.contains(&label.as_str()) || !self.0.insert(label.clone()) {
            label = format!("{plain}_{number}");
            number += 1;
        }
        label
    }
}
