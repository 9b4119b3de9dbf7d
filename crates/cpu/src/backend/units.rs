//! Issue ports and functional units.

use std::hint::cold_path;

use ergscope_x86::uop::{Class, MicroOp, Traits};

use super::binder::{Binder, Choices};
use super::resources::{Resources, Structure};
use crate::config::{Config, UnitConfig};
use crate::counters::UnitCounters;

pub(crate) const MAX_PORTS: usize = 32;
pub(crate) const CLASSES: usize = Class::ALL.len();

/// The traits that change what a micro-op needs. They are the lowest bits.
const DECIDING_TRAITS: Traits = Traits::FUSED.union(Traits::WRITES_INT).union(Traits::WRITES_VECTOR);
const VARIANTS: usize = DECIDING_TRAITS.bits() as usize + 1;

/// What one kind of micro-op needs at dispatch and at commit.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Needs {
    /// What dispatch takes, and the part of it that commit gives back.
    pub(super) takes: Resources,
    pub(super) commit_frees: Resources,
    /// A bit for each port that takes it, and the same as choices if dispatch is to bind it to one.
    pub(super) ports: u32,
    choices: Choices,
    /// Whether it executes as soon as it has its sources and a port. Otherwise it is eliminated, or a fence.
    pub(super) is_plain: bool,
}

impl Needs {
    /// Whether rename does all its work.
    #[inline(always)]
    pub(super) fn is_eliminated(&self) -> bool {
        self.ports == 0
    }

    /// The ports that it may issue to: one, if it can be bound.
    #[inline(always)]
    pub(super) fn bind(&self, binder: &mut Binder) -> u32 {
        binder.bind(&self.choices) & self.ports
    }

    /// `ports` are all of the core's, in the order in which issue tries them.
    fn new(class: Class, traits: Traits, config: &Config, ports: &[&String]) -> Needs {
        let one_if = |holds, structure| if holds { Resources::one(structure) } else { Resources::NONE };
        let has_slot = !(config.micro_fusion && traits.contains(Traits::FUSED));
        let renamed = one_if(has_slot, Structure::Rob)
            + one_if(traits.contains(Traits::WRITES_INT), Structure::IntRegisters)
            + one_if(traits.contains(Traits::WRITES_VECTOR), Structure::VectorRegisters);
        let Some(unit) = config_of(class, config) else {
            return Needs {
                takes: renamed,
                commit_frees: renamed,
                choices: Choices::NONE,
                ports: 0,
                is_plain: false,
            };
        };
        let commit_frees = renamed + one_if(class.is_load(), Structure::LoadQueue);
        let store = one_if(class == Class::StoreAddress, Structure::StoreQueue);
        let ports = (0..).zip(ports).map(|(bit, port)| u32::from(unit.ports.contains(port)) << bit).sum();
        Needs {
            takes: queue_entry(class, config) + commit_frees + store,
            commit_frees,
            ports,
            choices: Choices::of(ports).filter(|_| config.bind_ports).unwrap_or(Choices::NONE),
            is_plain: !matches!(class, Class::Atomic | Class::Fence),
        }
    }
}

/// The functional unit of one class.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
pub(super) struct Unit {
    /// The entry that issue gives back.
    pub(super) frees: Resources,
    pub(super) latency: u32,
    /// What a micro-op with no address takes besides that: for a load, the time of a hit.
    pub(super) assumed_hit: u32,
    interval: u32,
    /// As in [`UnitCounters`].
    denials: u64,
    waiting_cycles: u64,
}

impl Unit {
    fn new(class: Class, config: &Config, hit_latency: u64) -> Unit {
        let Some(&UnitConfig { latency, interval, .. }) = config_of(class, config) else {
            return Unit::default();
        };
        let assumed_hit = if class.is_load() { hit_latency as u32 } else { 0 };
        Unit { frees: queue_entry(class, config), latency, assumed_hit, interval, ..Unit::default() }
    }
}

pub(crate) struct Units {
    needs: [[Needs; VARIANTS]; CLASSES],
    units: [Unit; CLASSES],
    /// When each port's unpipelined unit is free.
    free_at: [u64; MAX_PORTS],
}

impl Units {
    /// `hit_latency` is that of the data cache.
    pub(crate) fn new(config: &Config, hit_latency: u64) -> Units {
        // Issue takes the lowest free port, so those that can do least come first.
        let mut ports: Vec<&String> = config.units.values().flat_map(|unit| &unit.ports).collect();
        ports.sort_by_cached_key(|&port| {
            (config.units.values().filter(|unit| unit.ports.contains(port)).count(), port)
        });
        ports.dedup();
        let needs = std::array::from_fn(|class| {
            std::array::from_fn(|bits| {
                Needs::new(Class::ALL[class], Traits::from_bits_retain(bits as u8), config, &ports)
            })
        });
        let units = std::array::from_fn(|class| Unit::new(Class::ALL[class], config, hit_latency));
        Units { needs, units, free_at: [0; MAX_PORTS] }
    }

    #[inline(always)]
    pub(super) fn needs(&self, op: &MicroOp) -> &Needs {
        &self.needs[op.class as usize][usize::from((op.traits & DECIDING_TRAITS).bits())]
    }

    #[inline(always)]
    pub(super) fn of(&self, class: Class) -> &Unit {
        &self.units[class as usize]
    }

    /// The entries that a micro-op of this class takes at dispatch, if it has a slot and writes nothing.
    pub(crate) fn takes(&self, class: Class) -> Resources {
        self.needs[class as usize][0].takes
    }

    /// The bit of the first of `ports` whose unit can start a micro-op of this class.
    #[inline(always)]
    pub(super) fn claim(&mut self, class: Class, mut ports: u32, cycle: u64) -> Option<u32> {
        if ports == 0 {
            return None;
        }
        let interval = self.of(class).interval;
        if interval > 1 {
            cold_path();
            while *self.free_at.get(ports.trailing_zeros() as usize)? > cycle {
                ports &= ports - 1;
            }
            self.free_at[ports.trailing_zeros() as usize] = cycle + u64::from(interval);
        }
        Some(ports & ports.wrapping_neg())
    }

    /// Counts a cycle in which a ready micro-op was refused, perhaps for the `first` time.
    #[inline(always)]
    pub(super) fn count_denial(&mut self, class: Class, first: bool) {
        let unit = &mut self.units[class as usize];
        unit.denials += u64::from(first);
        unit.waiting_cycles += 1;
    }

    /// The threads know the `accesses`.
    pub(crate) fn counters(&self, class: Class, accesses: u64) -> UnitCounters {
        let Unit { denials, waiting_cycles, .. } = *self.of(class);
        UnitCounters { accesses, denials, waiting_cycles }
    }
}

/// The entry in which a micro-op waits to issue.
fn queue_entry(class: Class, config: &Config) -> Resources {
    let separate = class.is_vector() && config.vector_iq_entries > 0;
    Resources::one(if separate { Structure::VectorIq } else { Structure::Iq })
}

/// `None` if rename does all the work of the class.
fn config_of(class: Class, config: &Config) -> Option<&UnitConfig> {
    let is_eliminated = match class {
        Class::Move | Class::VectorMove => config.move_elimination,
        Class::Zero | Class::VectorZero => config.zero_idioms,
        _ => false,
    };
    config.units.get(class.name()).filter(|_| !is_eliminated)
}
