//! Numbers the names of entry points or of phases.

use std::collections::BTreeMap;

/// Further names all become one.
pub(crate) const MOST_NAMES: usize = 1000;
const OTHERS: &str = "(others)";

#[derive(Default)]
pub(crate) struct Names {
    /// In order of first use.
    pub(crate) all: Vec<String>,
    ids: BTreeMap<String, u32>,
}

impl Names {
    pub(crate) fn id(&mut self, name: &str) -> u32 {
        let name = if self.all.len() < MOST_NAMES || self.ids.contains_key(name) { name } else { OTHERS };
        self.ids.get(name).copied().unwrap_or_else(|| {
            self.ids.insert(name.into(), self.all.len() as u32);
            self.all.push(name.into());
            self.all.len() as u32 - 1
        })
    }

    /// A warning, if there were too many names of `what`.
    pub(crate) fn overflow(&self, what: &str) -> Option<String> {
        (self.all.len() > MOST_NAMES)
            .then(|| format!("{what} after the first {MOST_NAMES} are counted together, as {OTHERS}"))
    }
}
