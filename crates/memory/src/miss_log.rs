//! A list of misses with the requests that caused them, for a profiler.

/// Where an access missed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    /// The cache named `l1i`.
    L1i,
    /// The cache named `l1d`.
    L1d,
    /// The cache named `l2`.
    L2,
    /// The cache named `l3`.
    L3,
    /// The first-level instruction TLB.
    Itlb,
    /// The first-level data TLB.
    Dtlb,
}

/// A miss of a request, or of a prefetch or page walk that the request led to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LoggedMiss {
    /// Where it missed.
    pub level: Level,
    /// The request's [`origin`](crate::Request::origin).
    pub origin: u64,
}

#[derive(Debug, Default)]
pub(crate) struct MissLog {
    /// By node. It is empty until the log is started.
    levels: Vec<Option<Level>>,
    pub(crate) misses: Vec<LoggedMiss>,
}

impl MissLog {
    pub(crate) fn start<'a>(&mut self, node_names: impl Iterator<Item = &'a str>) {
        let named = [("l1i", Level::L1i), ("l1d", Level::L1d), ("l2", Level::L2), ("l3", Level::L3)];
        let level = |node| named.iter().find(|&&(name, _)| name == node).map(|&(_, level)| level);
        self.levels = node_names.map(level).collect();
    }

    #[inline]
    pub(crate) fn note_cache(&mut self, node: usize, origin: u64) {
        if let Some(&Some(level)) = self.levels.get(node) {
            self.note(level, origin);
        }
    }

    #[inline]
    pub(crate) fn note(&mut self, level: Level, origin: u64) {
        if origin != 0 && !self.levels.is_empty() {
            self.misses.push(LoggedMiss { level, origin });
        }
    }
}
