//! Memory dependence prediction by store sets (Chrysos and Emer, 1998).

use super::window::Sequence;
use crate::config::{Dependence, LsqConfig};
use crate::ring::Ring;

/// A group of loads and stores that have collided. Zero is no set.
pub(super) type StoreSet = u16;

pub(crate) struct StoreSets {
    policy: Dependence,
    /// The set of each instruction, by its address.
    sets: Ring<StoreSet>,
    /// For each set, the address half of its youngest store.
    last_store: Ring<Sequence>,
    loads_left: u32,
    lifetime: u32,
}

impl StoreSets {
    pub(crate) fn new(config: &LsqConfig) -> StoreSets {
        let entries = config.store_set_entries as usize;
        let everything = StoreSet::from(config.dependence == Dependence::Wait);
        StoreSets {
            policy: config.dependence,
            sets: Ring::new(everything, entries),
            last_store: Ring::new(0, entries + 1),
            loads_left: config.store_set_lifetime,
            lifetime: config.store_set_lifetime,
        }
    }

    #[inline]
    fn set_of(&self, pc: u64) -> u64 {
        self.sets[pc].into()
    }

    /// Notes a store's dispatch, and returns the store whose address it must wait for, or zero.
    #[inline]
    pub(super) fn dispatch_store(&mut self, pc: u64, sequence: Sequence) -> Sequence {
        let set = self.set_of(pc);
        let before = std::mem::replace(&mut self.last_store[set], if set == 0 { 0 } else { sequence });
        if self.policy == Dependence::Wait { before } else { 0 }
    }

    /// The store whose address a load must wait for, or zero.
    #[inline]
    pub(super) fn dispatch_load(&mut self, pc: u64) -> Sequence {
        self.loads_left -= 1;
        if self.loads_left == 0 {
            self.loads_left = self.lifetime;
            if self.policy == Dependence::StoreSets {
                self.sets.fill(0);
            }
        }
        self.last_store[self.set_of(pc)]
    }

    /// A load is ready, and overlaps an older store whose address is unknown. Whether the predictor holds it
    /// back; if not, it learns to.
    pub(super) fn foresees(&mut self, load_pc: u64, store_pc: u64) -> bool {
        let (load, store) = (self.sets.place(load_pc) as u64, self.sets.place(store_pc) as u64);
        match (self.policy, self.sets[load], self.sets[store]) {
            (Dependence::Perfect | Dependence::Wait, ..) => true,
            (Dependence::Blind, ..) => false,
            (_, load_set, store_set) if load_set == store_set && load_set != 0 => true,
            (_, load_set, store_set) => {
                let existing = [load_set, store_set].into_iter().filter(|&set| set != 0).min();
                let set = existing.unwrap_or(load as StoreSet + 1);
                (self.sets[load], self.sets[store]) = (set, set);
                false
            }
        }
    }
}
