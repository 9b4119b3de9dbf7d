//! Issue ports and functional units.

use ergscope_x86::uop::Class;

use super::resources::{Resources, Structure};
use crate::Config;
use crate::counters::UnitCounters;

pub(crate) const MAX_PORTS: usize = 32;
pub(crate) const CLASSES: usize = Class::ALL.len();

/// What one class of micro-op needs.
#[derive(Clone, Copy, Default)]
pub(super) struct Unit {
    /// A bit for each port that takes it. With none, rename does all the work.
    ports: u32,
    pub(super) latency: u32,
    interval: u32,
    /// The entries that dispatch takes, and those of them that issue and commit give back.
    pub(super) takes: Resources,
    pub(super) issue_frees: Resources,
    pub(super) commit_frees: Resources,
}

impl Unit {
    #[inline]
    pub(super) fn is_eliminated(&self) -> bool {
        self.ports == 0
    }
}

pub(crate) struct Units {
    units: [Unit; CLASSES],
    /// The ports that have issued in this cycle.
    taken: u32,
    /// When each port's unpipelined unit is free.
    free_at: [u64; MAX_PORTS],
    /// Accesses are left to the threads, which count them anyway.
    pub(crate) counters: [UnitCounters; CLASSES],
}

impl Units {
    pub(crate) fn new(config: &Config) -> Units {
        // Issue takes the lowest free port, so those that can do least come first.
        let mut ports: Vec<&String> = config.units.values().flat_map(|unit| &unit.ports).collect();
        ports.sort_by_cached_key(|&port| {
            (config.units.values().filter(|unit| unit.ports.contains(port)).count(), port)
        });
        ports.dedup();
        let units = std::array::from_fn(|index| {
            let class = Class::ALL[index];
            let Some(unit) = config.units.get(class.name()).filter(|_| !is_eliminated(class, config)) else {
                return Unit::default();
            };
            let separate = class.is_vector() && config.vector_iq_entries > 0;
            let issue_frees = Resources::one(if separate { Structure::VectorIq } else { Structure::Iq });
            let one_if = |holds, structure| if holds { Resources::one(structure) } else { Resources::NONE };
            let commit_frees = one_if(class.is_load(), Structure::LoadQueue);
            Unit {
                ports: (0..).zip(&ports).map(|(bit, port)| u32::from(unit.ports.contains(port)) << bit).sum(),
                latency: unit.latency,
                interval: unit.interval,
                takes: issue_frees
                    + commit_frees
                    + one_if(class == Class::StoreAddress, Structure::StoreQueue),
                issue_frees,
                commit_frees,
            }
        });
        Units { units, taken: 0, free_at: [0; MAX_PORTS], counters: [UnitCounters::default(); CLASSES] }
    }

    #[inline]
    pub(super) fn of(&self, class: Class) -> &Unit {
        &self.units[class as usize]
    }

    /// The entries that a micro-op of this class takes at dispatch.
    pub(crate) fn takes(&self, class: Class, structure: Structure) -> u64 {
        self.of(class).takes.counts()[structure as usize] as u64
    }

    #[inline]
    pub(crate) fn begin_cycle(&mut self) {
        self.taken = 0;
    }

    /// Takes a port, if one is free.
    #[inline]
    pub(super) fn claim(&mut self, class: Class, cycle: u64) -> bool {
        let Unit { ports, interval, .. } = self.units[class as usize];
        let mut free = ports & !self.taken;
        if interval > 1 {
            while free != 0 && self.free_at[free.trailing_zeros() as usize] > cycle {
                free &= free - 1;
            }
            if free != 0 {
                self.free_at[free.trailing_zeros() as usize] = cycle + u64::from(interval);
            }
        }
        self.taken |= free & free.wrapping_neg();
        free != 0
    }

    /// Counts a cycle in which a ready micro-op was refused, perhaps for the `first` time.
    #[inline]
    pub(super) fn count_denial(&mut self, class: Class, first: bool) {
        self.counters[class as usize].denials += u64::from(first);
        self.counters[class as usize].waiting_cycles += 1;
    }
}

fn is_eliminated(class: Class, config: &Config) -> bool {
    match class {
        Class::Move | Class::VectorMove => config.move_elimination,
        Class::Zero | Class::VectorZero => config.zero_idioms,
        _ => false,
    }
}
