//! The branch target buffer, in two levels. A branch enters it when it is first taken.

use crate::config::BranchConfig;
use crate::counters::BtbCounters;
use crate::ring::Ring;
use crate::tags::{Tags, mix};

#[derive(Clone, Copy, Default)]
pub(super) struct Entry {
    /// Where the branch last went.
    pub(super) next: u64,
    /// Whether it has gone to more than one place.
    pub(super) varies: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub(super) entry: Entry,
    pub(super) bubbles: u32,
    place: u64,
}

pub(super) struct Btb {
    /// The first level holds copies, so it needs only tags.
    first: Tags,
    second: Tags,
    entries: Ring<Entry>,
    bubbles: [u32; 2],
}

impl Btb {
    pub(super) fn new(config: &BranchConfig) -> Btb {
        let (first, second) = (&config.btb1, &config.btb2);
        Btb {
            first: Tags::new(first.entries, first.ways),
            second: Tags::new(second.entries, second.ways),
            entries: Ring::new(Entry::default(), second.entries as usize),
            bubbles: [first.bubbles, second.bubbles],
        }
    }

    #[inline(always)]
    pub(super) fn read(&mut self, address: u64, counters: &mut BtbCounters) -> Option<Hit> {
        counters.reads += 1;
        let set = |tags: &Tags| tags.set_of_hash(mix(address));
        let place = self.second.touch(address, set)?;
        let bubbles = if self.first.touch(address, set).is_some() {
            self.bubbles[0]
        } else {
            counters.second_level_hits += 1;
            self.first.insert(set(&self.first), address);
            self.bubbles[1]
        };
        Some(Hit { entry: self.entries[place], bubbles, place })
    }

    /// Learns where a branch went. `hit` is what [`Btb::read`] gave for it.
    #[inline(always)]
    pub(super) fn write(
        &mut self,
        hit: Option<Hit>,
        address: u64,
        taken: bool,
        next: u64,
        counters: &mut BtbCounters,
    ) {
        if let Some(Hit { entry, place, .. }) = hit {
            let changed = entry.next != next;
            counters.writes += u64::from(changed);
            self.entries[place] = Entry { next, varies: entry.varies | changed };
        } else if taken {
            counters.misses += 1;
            counters.writes += 1;
            let place = self.second.insert(self.second.set_of_hash(mix(address)), address);
            self.entries[place] = Entry { next, varies: false };
        }
    }

    #[inline]
    pub(super) fn last_outcome(&self, address: u64) -> Option<u64> {
        self.second.find(address, |tags| tags.set_of_hash(mix(address))).map(|place| self.entries[place].next)
    }
}
