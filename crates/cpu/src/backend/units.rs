//! Issue ports and functional units.

use ergscope_x86::uop::{Class, MicroOp, Traits};

use super::binder::{Binder, Choices};
use super::resources::{Resources, Structure};
use crate::Config;
use crate::counters::UnitCounters;

pub(crate) const MAX_PORTS: usize = 32;
pub(crate) const CLASSES: usize = Class::ALL.len();

/// The traits that change what a micro-op needs. They are the lowest bits.
const DECIDING_TRAITS: Traits = Traits::FUSED.union(Traits::WRITES_INT).union(Traits::WRITES_VECTOR);
const VARIANTS: usize = DECIDING_TRAITS.bits() as usize + 1;

/// What one kind of micro-op needs of this core.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Needs {
    /// What dispatch takes, and the parts of it that issue and commit give back.
    pub(super) takes: Resources,
    pub(super) issue_frees: Resources,
    pub(super) commit_frees: Resources,
    /// A bit for each port that takes it, and the same as choices if dispatch is to bind it to one.
    pub(super) ports: u32,
    choices: Choices,
    pub(super) latency: u32,
    interval: u32,
}

impl Needs {
    /// Zero if it is fused into the slot of the micro-op before it, and otherwise one.
    #[inline(always)]
    pub(super) fn slots(&self) -> u32 {
        self.commit_frees.slots()
    }

    /// `ports` are all of the core's, in the order in which issue tries them.
    fn new(class: Class, traits: Traits, config: &Config, ports: &[&String]) -> Needs {
        let one_if = |holds, structure| if holds { Resources::one(structure) } else { Resources::NONE };
        let has_slot = !(config.micro_fusion && traits.contains(Traits::FUSED));
        let renamed = Resources::of_slots(has_slot.into())
            + one_if(has_slot, Structure::Rob)
            + one_if(traits.contains(Traits::WRITES_INT), Structure::IntRegisters)
            + one_if(traits.contains(Traits::WRITES_VECTOR), Structure::VectorRegisters);
        let eliminated = Needs {
            takes: renamed,
            commit_frees: renamed,
            issue_frees: Resources::NONE,
            choices: Choices::NONE,
            ports: 0,
            latency: 0,
            interval: 0,
        };
        let Some(unit) = config.units.get(class.name()).filter(|_| !is_eliminated(class, config)) else {
            return eliminated;
        };
        let separate = class.is_vector() && config.vector_iq_entries > 0;
        let issue_frees = Resources::one(if separate { Structure::VectorIq } else { Structure::Iq });
        let commit_frees = renamed + one_if(class.is_load(), Structure::LoadQueue);
        let ports = (0..).zip(ports).map(|(bit, port)| u32::from(unit.ports.contains(port)) << bit).sum();
        Needs {
            takes: issue_frees + commit_frees + one_if(class == Class::StoreAddress, Structure::StoreQueue),
            issue_frees,
            commit_frees,
            ports,
            choices: Choices::of(ports).filter(|_| config.bind_ports).unwrap_or(Choices::NONE),
            latency: unit.latency,
            interval: unit.interval,
        }
    }
}

/// A set of classes.
#[derive(Clone, Copy)]
pub(super) struct Classes(u64);

impl Classes {
    #[inline(always)]
    pub(super) fn contains(self, class: Class) -> bool {
        self.0 >> class as u32 & 1 != 0
    }
}

const _: () = assert!(CLASSES <= u64::BITS as usize);

pub(crate) struct Units {
    /// The classes for which rename does all the work.
    pub(super) eliminated: Classes,
    needs: [[Needs; VARIANTS]; CLASSES],
    binder: Binder,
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
        let needs: [[Needs; VARIANTS]; CLASSES] = std::array::from_fn(|class| {
            std::array::from_fn(|bits| {
                Needs::new(Class::ALL[class], Traits::from_bits_retain(bits as u8), config, &ports)
            })
        });
        let eliminated =
            Classes((0..CLASSES).map(|class| u64::from(needs[class][0].ports == 0) << class).sum());
        Units {
            eliminated,
            needs,
            binder: Binder::new(),
            taken: 0,
            free_at: [0; MAX_PORTS],
            counters: [UnitCounters::default(); CLASSES],
        }
    }

    #[inline(always)]
    pub(super) fn needs(&self, op: &MicroOp) -> &Needs {
        &self.needs[op.class as usize][variant(op)]
    }

    /// The entries of a queue that a micro-op of this class takes at dispatch.
    pub(crate) fn takes(&self, class: Class, queue: Structure) -> u64 {
        self.needs[class as usize][0].takes.of(queue).into()
    }

    #[inline]
    pub(crate) fn begin_cycle(&mut self) {
        self.taken = 0;
    }

    /// The ports that a micro-op may issue to, a bit for each.
    #[inline(always)]
    pub(super) fn bind(&mut self, op: &MicroOp) -> u32 {
        let needs = &self.needs[op.class as usize][variant(op)];
        self.binder.bind(&needs.choices) & needs.ports
    }

    /// Takes one of `ports` if any is free, and returns the latency and the entries that issue frees.
    #[inline(always)]
    pub(super) fn claim(&mut self, op: &MicroOp, ports: u32, cycle: u64) -> Option<(u64, Resources)> {
        let mut free = ports & !self.taken;
        if free == 0 {
            return None;
        }
        let Needs { interval, latency, issue_frees, .. } = *self.needs(op);
        if interval > 1 {
            free = self.claim_unpipelined(free, cycle, interval)?;
        }
        self.taken |= free & free.wrapping_neg();
        Some((latency.into(), issue_frees))
    }

    /// Leaves out of `free` the first ports whose units are still busy, and makes the next one's busy.
    #[cold]
    fn claim_unpipelined(&mut self, mut free: u32, cycle: u64, interval: u32) -> Option<u32> {
        while *self.free_at.get(free.trailing_zeros() as usize)? > cycle {
            free &= free - 1;
        }
        self.free_at[free.trailing_zeros() as usize] = cycle + u64::from(interval);
        Some(free)
    }

    /// Counts a cycle in which a ready micro-op was refused, perhaps for the `first` time.
    #[inline]
    pub(super) fn count_denial(&mut self, class: Class, first: bool) {
        self.counters[class as usize].denials += u64::from(first);
        self.counters[class as usize].waiting_cycles += 1;
    }
}

#[inline(always)]
fn variant(op: &MicroOp) -> usize {
    (op.traits & DECIDING_TRAITS).bits().into()
}

fn is_eliminated(class: Class, config: &Config) -> bool {
    match class {
        Class::Move | Class::VectorMove => config.move_elimination,
        Class::Zero | Class::VectorZero => config.zero_idioms,
        _ => false,
    }
}
