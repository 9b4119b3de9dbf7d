//! Counts by their places in a snapshot, for a model that adds estimates to what it has counted.

use crate::{Recorder, Snapshot};

impl Snapshot {
    /// Its counts, at the places that [`Layout::places`](crate::Layout::places) gives.
    pub fn into_counts(self) -> Vec<u64> {
        self.0
    }
}

impl Recorder<'_> {
    /// Records what `record` does, with its counts changed by `adjust`.
    pub fn record_adjusted(&mut self, record: impl FnOnce(&mut Recorder), adjust: impl FnOnce(&mut [u64])) {
        let first = self.values.len();
        record(self);
        adjust(&mut self.values[first..]);
    }
}
