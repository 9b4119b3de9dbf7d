//! Which of a snapshot's counts are estimated in a gap, whose they are, and which are sums of others.
//!
//! The rest go on counting by themselves: time, energy, the kernel's counts, the GPU's and the idle clocks'.

use std::collections::BTreeSet;
use std::ops::Range;

use ergscope_engine::{Layout, Reader};
use ergscope_machine::Machine;

use crate::platform;

/// A count, and the counts beside it whose estimates add up to its own. The first rule that fits is used.
const SUMS: &[(&str, &[&str])] = &[
    ("hits", &["read_hits", "write_hits"]),
    ("misses", &["read_misses", "write_misses"]),
    ("accesses", &["hits", "misses"]),
    ("accesses", &["reads", "writes"]),
    ("standby_pj", &["open_rows_pj"]),
    ("total_pj", &["activate_pj", "read_pj", "write_pj", "standby_pj"]),
];

/// Whose work an estimated count follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Owner {
    Core(usize),
    /// A program of a mix.
    Program(usize),
    Shared,
}

/// The counts of one core that have rules of their own.
pub(super) struct CorePlaces {
    pub(super) cpus: Range<usize>,
    pub(super) width: u32,
    pub(super) cycles: usize,
    pub(super) frozen_cycles: usize,
    pub(super) slots: Vec<usize>,
    pub(super) frozen_slots: usize,
    /// For each hardware thread.
    pub(super) instructions: Vec<usize>,
    pub(super) thread_cycles: Vec<usize>,
    /// The misses of its outermost private cache, which decide its share of the shared counts.
    pub(super) traffic: Option<Reader>,
    /// All that it owns, but for `instructions`, which are known.
    pub(super) own: Vec<usize>,
}

pub(super) struct Places {
    pub(super) cores: Vec<CorePlaces>,
    /// Every place that a gap estimates, but for the slots.
    pub(super) estimated: Vec<usize>,
    /// Those that belong to no core.
    pub(super) others: Vec<(usize, Owner)>,
    /// By place: whether it counts frozen cycles too.
    pub(super) counts_frozen: Vec<bool>,
    /// Each sum and its parts. A sum comes after any that it includes.
    pub(super) sums: Vec<(usize, Vec<usize>)>,
}

fn places_of(layout: &Layout, name: &str) -> Vec<usize> {
    layout.reader(name).map_or_else(Vec::new, |reader| reader.places().collect())
}

fn numbered(words: &[&str], stem: &str) -> Option<usize> {
    words.iter().find_map(|word| word.strip_prefix(stem)?.parse().ok())
}

/// `None` for a statistic that is not estimated.
fn owner(name: &str) -> Option<Owner> {
    let words: Vec<&str> = name.split('.').collect();
    match words[..] {
        ["mix", .., "instructions"] => None,
        ["mix", ..] => numbered(&words, "program").map(Owner::Program),
        ["mem", cache, .., "cycles"] if cache != "walker" => None,
        ["cpu" | "mem", ..] => Some(numbered(&words, "core").map_or(Owner::Shared, Owner::Core)),
        ["noc" | "dram", .., "cycles" | "refreshes" | "refresh_pj"] => None,
        ["noc" | "dram", ..] => Some(Owner::Shared),
        _ => None,
    }
}

fn counts_frozen(name: &str) -> bool {
    let last = name.rsplit('.').next().unwrap_or_default();
    (name.starts_with("cpu.") || name.starts_with("mix."))
        && ["cycles", "thread_cycles", "occupancy", "full_cycles"].contains(&last)
}

fn sums(layout: &Layout, names: &[String]) -> Vec<(usize, Vec<usize>)> {
    let (mut sums, mut known) = (Vec::new(), BTreeSet::new());
    for (sum, parts) in SUMS {
        for stem in names.iter().filter_map(|name| name.strip_suffix(sum)).filter(|stem| stem.ends_with('.'))
        {
            let wholes = places_of(layout, &format!("{stem}{sum}"));
            let parts: Vec<_> =
                parts.iter().map(|part| places_of(layout, &format!("{stem}{part}"))).collect();
            if parts.iter().all(|part| part.len() == wholes.len()) {
                let rules = wholes.into_iter().enumerate().filter(|&(_, place)| known.insert(place));
                sums.extend(
                    rules.map(|(unit, place)| (place, parts.iter().map(|part| part[unit]).collect())),
                );
            }
        }
    }
    sums
}

impl Places {
    pub(super) fn new(machine: &Machine, layout: &Layout) -> Places {
        let names =
            layout.definitions().filter(|definition| definition.adds_up).map(|definition| definition.name);
        let names: Vec<String> = names.filter(|name| owner(name).is_some()).collect();
        let size = 1 + names.iter().flat_map(|name| places_of(layout, name)).max().unwrap_or(0);
        let (mut owners, mut frozen) = (vec![None; size], vec![false; size]);
        for name in &names {
            // A place stands under its core's name, and under the total's too.
            for place in places_of(layout, name) {
                owners[place] = owners[place].filter(|&known| known != Owner::Shared).or(owner(name));
                frozen[place] |= counts_frozen(name);
            }
        }
        let sums = sums(layout, &names);
        sums.iter().for_each(|&(place, _)| owners[place] = None);

        let mut cores = core_places(machine, layout);
        let (mut estimated, mut others) = (Vec::new(), Vec::new());
        for (place, owner) in
            owners.into_iter().enumerate().filter_map(|(place, owner)| Some((place, owner?)))
        {
            let is_slot = matches!(owner, Owner::Core(core) if cores[core].slots.contains(&place));
            estimated.extend((!is_slot).then_some(place));
            match owner {
                Owner::Core(core) if cores[core].instructions.contains(&place) => {}
                Owner::Core(core) => cores[core].own.push(place),
                _ => others.push((place, owner)),
            }
        }
        Places { cores, estimated, others, counts_frozen: frozen, sums }
    }
}

fn core_places(machine: &Machine, layout: &Layout) -> Vec<CorePlaces> {
    let caches = machine.mem.cache_instances(&machine.clients());
    let describe = |(core, config): (usize, ergscope_cpu::Config)| {
        let all = |name: &str| places_of(layout, &format!("cpu.core{core}.{name}"));
        let outermost =
            caches.iter().filter(|cache| cache.owner == Some(core)).max_by_key(|cache| cache.size);
        let misses =
            |cache: &ergscope_memory::CacheInstance| format!("mem.{}.{}.misses", cache.name, cache.unit);
        CorePlaces {
            cpus: machine.cpus_of(core),
            width: config.dispatch_width,
            cycles: all("cycles")[0],
            frozen_cycles: all("frozen_cycles")[0],
            slots: ergscope_cpu::Reading::causes()
                .iter()
                .flat_map(|cause| all(&format!("slots.{cause}")))
                .collect(),
            frozen_slots: all("slots.frozen")[0],
            instructions: all("instructions"),
            thread_cycles: all("thread_cycles"),
            traffic: outermost.and_then(|cache| layout.reader(&misses(cache))),
            own: Vec::new(),
        }
    };
    platform::cores_of(machine).enumerate().map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn events_are_estimated_and_clocks_energy_and_the_gpu_are_not() {
        for (name, wanted) in [
            ("cpu.core3.thread1.branch.total", Some(Owner::Core(3))),
            ("mem.walker.core1.cycles", Some(Owner::Core(1))),
            ("mem.l3.group0.misses", Some(Owner::Shared)),
            ("noc.link.complex.crossbar_to_l2_core1.flits", Some(Owner::Shared)),
            ("mix.program1.cycles", Some(Owner::Program(1))),
            ("mem.l2.core0.cycles", None),
            ("dram.channel0.refreshes", None),
            ("mix.program1.instructions", None),
            ("os.system_calls", None),
            ("energy.total_j", None),
            ("gpu.mem.l2.misses", None),
        ] {
            assert_eq!(owner(name), wanted, "{name}");
        }
    }
}
