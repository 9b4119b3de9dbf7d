//! Turns snapshots into the statistics of each interval and of the whole measurement.

use ergscope_engine::{Layout, Snapshot, Value};

pub(crate) struct Meter {
    /// The intervals so far, joined.
    total: Snapshot,
    last: Snapshot,
    /// What the current interval had counted before `last`, if a pause has cut it.
    carried: Option<Snapshot>,
    /// The cycle in which it was paused.
    paused_in: Option<u64>,
    /// The length of an interval, and the cycle at which the current one ends.
    interval: u64,
    pub(crate) boundary: u64,
}

impl Meter {
    /// Starts measuring in `cycle`.
    pub(crate) fn new(start: Snapshot, cycle: u64, interval: u64) -> Meter {
        Meter {
            total: start.since(&start),
            last: start,
            carried: None,
            paused_in: None,
            interval,
            boundary: cycle.saturating_add(interval),
        }
    }

    /// Counts nothing from `cycle` until [`Meter::resume`].
    pub(crate) fn pause(&mut self, snapshot: Snapshot, cycle: u64) {
        self.carried = self.take_counted(snapshot);
        self.paused_in = Some(cycle);
    }

    pub(crate) fn resume(&mut self, snapshot: Snapshot, cycle: u64) {
        self.boundary = self.boundary.saturating_add(cycle - self.paused_in.take().unwrap_or(cycle));
        self.last = snapshot;
    }

    /// Whether an interval has ended by `cycle`.
    pub(crate) fn is_due(&self, cycle: u64) -> bool {
        self.paused_in.is_none() && cycle >= self.boundary
    }

    /// What the current interval has counted, if anything.
    fn take_counted(&mut self, snapshot: Snapshot) -> Option<Snapshot> {
        let mut counted = self.carried.take();
        if self.paused_in.is_none() && snapshot != self.last {
            let recent = snapshot.since(&self.last);
            match &mut counted {
                Some(counted) => counted.extend(&recent),
                None => counted = Some(recent),
            }
        }
        self.last = snapshot;
        counted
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
        let counted = self.take_counted(snapshot);
        counted.iter().for_each(|counted| self.total.extend(counted));
        counted.map(|counted| layout.values(&counted).collect())
    }

    /// The statistics from the start to the end of the last interval.
    pub(crate) fn totals(&self, layout: &Layout) -> Vec<Value> {
        layout.values(&self.total).collect()
    }
}
