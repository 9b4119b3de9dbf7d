//! The queues and register files that dispatch allocates, counted side by side in one vector.

use std::ops::{Add, AddAssign, Sub, SubAssign};

use wide::i16x8;

use crate::Config;
use crate::config::{ARCHITECTURAL_REGISTERS, Partition};
use crate::counters::Slot;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Structure {
    Rob,
    Iq,
    VectorIq,
    LoadQueue,
    StoreQueue,
    IntRegisters,
    VectorRegisters,
}

impl Structure {
    pub(crate) const ALL: [Structure; 7] = {
        use Structure::*;
        [Rob, Iq, VectorIq, LoadQueue, StoreQueue, IntRegisters, VectorRegisters]
    };

    pub(crate) fn name(self) -> &'static str {
        ["rob", "iq", "vector_iq", "load_queue", "store_queue", "int_registers", "vector_registers"]
            [self as usize]
    }

    /// The cause of a slot that is lost because this is full.
    pub(crate) fn cause(self) -> Slot {
        match self {
            Structure::Rob => Slot::Rob,
            Structure::Iq | Structure::VectorIq => Slot::Iq,
            Structure::LoadQueue | Structure::StoreQueue => Slot::Lsq,
            Structure::IntRegisters | Structure::VectorRegisters => Slot::Registers,
        }
    }

    /// Its entries, and how threads divide them.
    fn capacity(self, config: &Config) -> (u32, Partition) {
        let committed = ARCHITECTURAL_REGISTERS * config.threads;
        match self {
            Structure::Rob => (config.rob_entries, config.smt.rob),
            Structure::Iq => (config.iq_entries, config.smt.iq),
            // One that is absent is never used, and so never full.
            Structure::VectorIq => (config.vector_iq_entries.max(1), config.smt.iq),
            Structure::LoadQueue => (config.lsq.load_entries, config.smt.load_queue),
            Structure::StoreQueue => (config.lsq.store_entries, config.smt.store_queue),
            Structure::IntRegisters => (config.int_registers - committed, config.smt.registers),
            Structure::VectorRegisters => (config.vector_registers - committed, config.smt.registers),
        }
    }
}

/// A number of entries of each [`Structure`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Resources(i16x8);

impl Resources {
    pub(crate) const NONE: Resources = Resources(i16x8::from_array([0; 8]));

    pub(super) const fn one(structure: Structure) -> Resources {
        Resources::of(structure, 1)
    }

    pub(super) const fn of(structure: Structure, count: u64) -> Resources {
        let mut entries = [0; 8];
        entries[structure as usize] = count as i16;
        Resources(i16x8::from_array(entries))
    }

    fn of_each(count: impl Fn(Structure) -> u32) -> Resources {
        Resources(i16x8::from_array(std::array::from_fn(|lane| {
            Structure::ALL.get(lane).map_or(0, |&s| count(s) as i16)
        })))
    }

    #[inline]
    pub(crate) fn counts(self) -> [i16; 8] {
        self.0.to_array()
    }

    #[inline]
    pub(crate) fn min(self, other: Resources) -> Resources {
        Resources(self.0.min(other.0))
    }

    /// The same, but with no more than `slots` in the reorder buffer.
    #[inline(always)]
    pub(super) fn within(self, slots: u32) -> Resources {
        let mut most = [i16::MAX; 8];
        most[Structure::Rob as usize] = slots as i16;
        self.min(Resources(i16x8::from_array(most)))
    }

    /// Its entries in the reorder buffer.
    #[inline(always)]
    pub(super) fn slots(self) -> u32 {
        u32::from(self.counts()[Structure::Rob as usize] as u16)
    }

    /// One for each structure whose count is zero.
    #[inline]
    pub(crate) fn exhausted(self) -> Resources {
        Resources(i16x8::ONE - self.0.min(i16x8::ONE))
    }

    /// The first structure whose count is negative.
    #[inline(always)]
    pub(super) fn overdrawn(self) -> Option<Structure> {
        self.0.any().then(|| Structure::ALL[self.0.to_bitmask().trailing_zeros() as usize])
    }
}

impl Add for Resources {
    type Output = Resources;

    #[inline]
    fn add(self, other: Resources) -> Resources {
        Resources(self.0 + other.0)
    }
}

impl Sub for Resources {
    type Output = Resources;

    #[inline]
    fn sub(self, other: Resources) -> Resources {
        Resources(self.0 - other.0)
    }
}

impl AddAssign for Resources {
    #[inline]
    fn add_assign(&mut self, other: Resources) {
        *self = *self + other;
    }
}

impl SubAssign for Resources {
    #[inline]
    fn sub_assign(&mut self, other: Resources) {
        *self = *self - other;
    }
}

/// What the core has, and the most that one thread may hold.
#[derive(Clone, Copy)]
pub(crate) struct Capacity {
    core: Resources,
    thread: Resources,
}

impl Capacity {
    pub(crate) fn new(config: &Config, running_threads: u32) -> Capacity {
        let part = |structure: Structure| match structure.capacity(config) {
            (entries, Partition::Private) => (entries / running_threads.max(1)).max(1),
            (entries, Partition::Shared) => entries,
        };
        Capacity {
            core: Resources::of_each(|structure| structure.capacity(config).0),
            thread: Resources::of_each(part),
        }
    }

    /// What a thread that holds `own` may still take, when all threads together hold `all`.
    #[inline]
    pub(crate) fn room(self, own: Resources, all: Resources) -> Resources {
        // A thread may be over its part just after another has started.
        Resources((self.thread - own).min(self.core - all).0.max(i16x8::ZERO))
    }
}

/// A long count for each structure.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Sums([u64; 8]);

impl Sums {
    /// Adds `counts`, none of which may be negative, so many times.
    #[inline(always)]
    pub(crate) fn add(&mut self, counts: Resources, times: u64) {
        for (sum, count) in self.0.iter_mut().zip(counts.counts()) {
            *sum += u64::from(count as u16) * times;
        }
    }

    pub(crate) fn of(&self, structure: Structure) -> u64 {
        self.0[structure as usize]
    }
}
