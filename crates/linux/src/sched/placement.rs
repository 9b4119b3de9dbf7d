//! The choice of a cpu for a thread that becomes ready.

use std::ops::Range;

use super::{Cpu, CpuSet};
use crate::Platform;

/// The cpus, and summaries of their load that make a choice take a few word operations.
#[derive(Debug)]
pub(crate) struct Scheduler {
    pub(crate) cpus: Vec<Cpu>,
    /// Cpus whose `wants_entry` was set since the caller last asked.
    pub(crate) interrupted: Vec<usize>,
    /// Cpus with more than one thread.
    pub(super) crowded: CpuSet,
    /// Whether an `Event::Balance` is due.
    pub(super) balancing: bool,
    pub(super) cores: Vec<Range<usize>>,
    pub(super) idle: CpuSet,
    pub(super) on_idle_core: CpuSet,
    /// Busy cpus with a busy sibling.
    pub(super) sharing_a_core: CpuSet,
}

impl Scheduler {
    pub(crate) fn new(platform: &Platform) -> Scheduler {
        let count = platform.cpus();
        Scheduler {
            cpus: platform
                .core_of_each_cpu()
                .into_iter()
                .map(|core| Cpu { core, ..Cpu::default() })
                .collect(),
            interrupted: Vec::new(),
            crowded: CpuSet::of(count, []),
            balancing: false,
            cores: (0..platform.cores.len()).map(|core| platform.cpus_of(core..core + 1)).collect(),
            idle: CpuSet::of(count, 0..count),
            on_idle_core: CpuSet::of(count, 0..count),
            sharing_a_core: CpuSet::of(count, []),
        }
    }

    /// An idle core, else an idle sibling, else the shortest queue; among equals, the cpu used last.
    pub(super) fn place(&self, allowed: &CpuSet, last: Option<usize>) -> usize {
        let last = last.filter(|&cpu| allowed.contains(cpu));
        let among =
            |set: &CpuSet| last.filter(|&cpu| set.contains(cpu)).or_else(|| set.first_shared(allowed));
        among(&self.on_idle_core).or_else(|| among(&self.idle)).unwrap_or_else(|| {
            let shortest = allowed.iter().min_by_key(|&cpu| (self.cpus[cpu].load(), Some(cpu) != last));
            shortest.expect("an affinity is never empty")
        })
    }

    pub(super) fn update_load(&mut self, cpu: usize) {
        let load = self.cpus[cpu].load();
        self.idle.set(cpu, load == 0);
        self.crowded.set(cpu, load > 1);
        let siblings = self.cores[self.cpus[cpu].core].clone();
        let busy = siblings.clone().filter(|&sibling| !self.idle.contains(sibling)).count();
        for sibling in siblings {
            self.on_idle_core.set(sibling, busy == 0);
            self.sharing_a_core.set(sibling, busy > 1 && !self.idle.contains(sibling));
        }
    }

    pub(crate) fn all_idle(&self) -> bool {
        self.cpus.iter().all(|cpu| cpu.load() == 0)
    }

    pub(super) fn is_unbalanced(&self) -> bool {
        !self.sharing_a_core.is_empty() && !self.on_idle_core.is_empty()
    }

    pub(super) fn cpus_sharing_a_core(&self) -> impl Iterator<Item = usize> {
        self.sharing_a_core.iter()
    }

    pub(super) fn has_idle_core_in(&self, allowed: &CpuSet) -> bool {
        self.on_idle_core.first_shared(allowed).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Core;

    /// Where `count` new threads go on two cores of two threads.
    fn placements(count: u32, allowed: &[usize], last: Option<usize>) -> Vec<usize> {
        let mut sched =
            Scheduler::new(&Platform { cores: vec![Core { threads: 2, mhz: 1 }; 2], ..Platform::default() });
        let place = |tid| {
            let cpu = sched.place(&CpuSet::of(4, allowed.iter().copied()), last);
            sched.cpus[cpu].queue.push_back(tid);
            sched.update_load(cpu);
            cpu
        };
        (0..count).map(place).collect()
    }

    #[test]
    fn idle_cores_fill_before_siblings_and_siblings_before_queues() {
        assert_eq!(placements(6, &[0, 1, 2, 3], None), [0, 2, 1, 3, 0, 1]);
    }

    #[test]
    fn the_last_cpu_wins_among_equals() {
        assert_eq!(placements(5, &[0, 1, 2, 3], Some(3)), [3, 0, 1, 2, 3]);
    }

    #[test]
    fn affinity_outranks_idleness() {
        assert_eq!(placements(3, &[1], Some(3)), [1, 1, 1]);
    }
}
