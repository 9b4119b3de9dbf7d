//! Changes of a core's clock, which its TLBs and the caches that only it uses follow.

use ergscope_engine::{Clock, Time};

use super::MemorySystem;
use crate::graph::private_caches;
use crate::{Port, Side};

impl MemorySystem {
    /// Tells of a core's change from the clock `old` to `new`. Statistics in cycles keep to its first clock.
    pub fn set_core_clock(&mut self, core: usize, old: Clock, new: Clock) {
        let stretch = |time: Time| {
            Time((u128::from(time.0) * u128::from(new.period().0) / u128::from(old.period().0)) as u64)
        };
        let ports = [Side::Instruction, Side::Data].map(|side| Port::new(core, side));
        let first_levels = ports.map(|port| self.first_level(port));
        let nominal = self.paging.stretch(core, &stretch);
        let nodes = &mut self.timing.hierarchy.nodes;
        let mut caches = private_caches(nodes, &first_levels);
        caches.retain(|&cache| nodes[cache].clock == nominal);
        for &cache in &caches {
            nodes[cache].lookup = stretch(nodes[cache].lookup);
            for edge in nodes[cache].lowers.iter_mut().filter(|edge| caches.contains(&edge.to)) {
                edge.lookup = stretch(edge.lookup);
            }
            self.timing.controllers[cache].stretch(&stretch);
        }
        for port in ports {
            let entrance = &mut self.entrances[port.index()];
            if caches.contains(&entrance.cache) {
                entrance.hit_time = stretch(entrance.hit_time);
            }
        }
    }
}
