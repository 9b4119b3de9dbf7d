//! Turns snapshots into the statistics of each interval and of the whole measurement.

use ergscope_engine::{Layout, Snapshot, Value};

pub(crate) struct Meter {
    /// The intervals so far, joined.
    total: Snapshot,
    last: Snapshot,
    /// The length of an interval, and the cycle at which the current one ends.
    interval: u64,
    pub(crate) boundary: u64,
}

impl Meter {
    /// Starts measuring in `cycle`.
    pub(crate) fn new(start: Snapshot, cycle: u64, interval: u64) -> Meter {
        Meter { total: start.since(&start), last: start, interval, boundary: cycle.saturating_add(interval) }
    }

    /// The machine has gained a part, whose counters follow all others. They count from what they hold `after` that.
    pub(crate) fn grow(&mut self, mut before: Snapshot, after: &Snapshot) {
        let zeros = after.since(after);
        before.extend(&zeros);
        self.total.extend(&zeros);
        self.last.extend(&after.since(&before));
    }

    /// Ends an interval in `cycle`. One that holds a long sleep is longer than the others.
    pub(crate) fn close_interval(
        &mut self,
        layout: &Layout,
        snapshot: Snapshot,
        cycle: u64,
    ) -> Option<Vec<Value>> {
        if cycle >= self.boundary {
            self.boundary = cycle.saturating_add(self.interval - (cycle - self.boundary) % self.interval);
        }
        let counted = (snapshot != self.last).then(|| snapshot.since(&self.last));
        self.last = snapshot;
        counted.iter().for_each(|counted| self.total.extend(counted));
        counted.map(|counted| layout.values(&counted).collect())
    }

    /// The statistics from the start to the end of the last interval.
    pub(crate) fn totals(&self, layout: &Layout) -> Vec<Value> {
        layout.values(&self.total).collect()
    }
}
