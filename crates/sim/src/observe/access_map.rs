//! Counts every load and store by region and period. Both double in size whenever there are too many of them.

use std::collections::BTreeMap;
use std::sync::Arc;

use ergscope_engine::{Clock, Time};

/// The most regions, and the most periods: by default, and once the user has chosen a size.
const LIMITS: [usize; 2] = [256, 1024];
const FIRST_REGION_BYTES: u64 = 64;
const FIRST_PERIOD_CYCLES: u64 = 16;
/// Counts gather in a direct-mapped table, so that an access seldom costs a search.
const SLOTS: usize = 1024;
const NO_REGION: u64 = u64::MAX;

/// The first size of a map's cells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MapOptions {
    /// The cycles of a period.
    pub period: Option<u64>,
    /// The bytes of a region, which are rounded up to a power of two.
    pub region: Option<u64>,
}

/// Loads and stores by address and time. The address spaces of all processes lie over one another.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct AccessMap {
    /// The length of a period in cycles.
    pub period_cycles: u64,
    /// The same in seconds.
    pub period_seconds: f64,
    /// The size of a region.
    pub region_bytes: u64,
    /// The regions that were used, by their first addresses.
    pub regions: BTreeMap<u64, MappedRegion>,
}

/// One region of an [`AccessMap`].
#[derive(Clone, Debug, Default, PartialEq)]
pub struct MappedRegion {
    /// What was mapped there in its busiest period.
    pub name: Arc<str>,
    /// Each period in which it was used, with its loads and its stores.
    pub periods: Vec<(u64, [u64; 2])>,
    /// The accesses that earned it its name.
    claim: u64,
}

#[derive(Clone, Copy)]
struct Slot {
    /// The address shifted by the size of a region.
    number: u64,
    counts: [u64; 2],
}

pub(super) struct AccessCounter {
    options: MapOptions,
    pub(super) clock: Clock,
    map: AccessMap,
    shift: u32,
    origin: Time,
    period: u64,
    slots: Box<[Slot; SLOTS]>,
    /// The name of each slot's region, and the slots that are in use.
    names: Vec<Option<Arc<str>>>,
    used: Vec<usize>,
    /// During a window of a sampled run, its loads and stores by region.
    window: Option<BTreeMap<u64, [u64; 2]>>,
    /// For each region of the last window: its accesses for each instruction, and the fractions not yet added.
    pattern: Vec<(u64, [f64; 2], [f64; 2])>,
}

const EMPTY: Slot = Slot { number: NO_REGION, counts: [0; 2] };

impl AccessCounter {
    pub(super) fn new(options: MapOptions, clock: Clock) -> AccessCounter {
        let region_bytes = options.region.unwrap_or(FIRST_REGION_BYTES).clamp(2, 1 << 48).next_power_of_two();
        let period_cycles = options.period.unwrap_or(FIRST_PERIOD_CYCLES).max(1);
        AccessCounter {
            options,
            clock,
            map: AccessMap { period_cycles, region_bytes, ..AccessMap::default() },
            shift: region_bytes.ilog2(),
            origin: Time::ZERO,
            period: 0,
            slots: Box::new([EMPTY; SLOTS]),
            names: vec![None; SLOTS],
            used: Vec::new(),
            window: None,
            pattern: Vec::new(),
        }
    }

    /// Forgets all, and starts its first period at `now`.
    pub(super) fn restart(&mut self, now: Time) {
        *self = AccessCounter { origin: now, ..AccessCounter::new(self.options, self.clock) };
    }

    /// Counts an access. `name` is seldom asked; without a name the address is unmapped, and is left out.
    #[inline(always)]
    pub(super) fn count(&mut self, address: u64, write: bool, name: impl FnOnce() -> Option<Arc<str>>) {
        let number = address >> self.shift;
        let slot = &mut self.slots[number as usize % SLOTS];
        if slot.number == number {
            slot.counts[usize::from(write)] += 1;
        } else {
            self.count_first(number, write, name);
        }
    }

    #[cold]
    #[inline(never)]
    fn count_first(&mut self, number: u64, write: bool, name: impl FnOnce() -> Option<Arc<str>>) {
        let (Some(name), place) = (name(), number as usize % SLOTS) else { return };
        if self.names[place].is_some() {
            self.empty_slot(place)
        } else {
            self.used.push(place)
        }
        self.slots[place] = Slot { number, counts: [u64::from(!write), u64::from(write)] };
        self.names[place] = Some(name);
        if self.map.regions.len() > self.most_regions() {
            self.flush();
        }
    }

    fn most_regions(&self) -> usize {
        LIMITS[usize::from(self.options.region.is_some())]
    }

    fn empty_slot(&mut self, place: usize) {
        let Slot { number, counts } = std::mem::replace(&mut self.slots[place], EMPTY);
        let region = self.map.regions.entry(number << self.shift).or_default();
        region.offer_name(self.names[place].take().unwrap_or_default(), counts[0] + counts[1]);
        region.add(self.period, counts);
        if let Some(window) = &mut self.window {
            let sums = window.entry(number << self.shift).or_default();
            *sums = [sums[0] + counts[0], sums[1] + counts[1]];
        }
    }

    pub(super) fn begin_window(&mut self) {
        self.flush();
        self.window = Some(BTreeMap::new());
    }

    pub(super) fn end_window(&mut self, instructions: u64) {
        self.flush();
        let rates = |counts: [u64; 2]| counts.map(|count| count as f64 / instructions.max(1) as f64);
        let window = self.window.take().into_iter().flatten();
        self.pattern = window.map(|(address, counts)| (address, rates(counts), [0.5; 2])).collect();
    }

    /// Counts the accesses that the last window would have made in so many instructions.
    pub(super) fn extrapolate(&mut self, instructions: u64) {
        for (address, rates, owed) in &mut self.pattern {
            let due = [0, 1].map(|kind| owed[kind] + rates[kind] * instructions as f64);
            *owed = due.map(f64::fract);
            let counts = due.map(|count| count as u64);
            if counts != [0; 2] {
                self.map
                    .regions
                    .entry(*address >> self.shift << self.shift)
                    .or_default()
                    .add(self.period, counts);
            }
        }
    }

    fn flush(&mut self) {
        while let Some(place) = self.used.pop() {
            self.empty_slot(place);
        }
        while self.map.regions.len() > self.most_regions() {
            self.shift += 1;
            self.map.region_bytes *= 2;
            for (address, half) in std::mem::take(&mut self.map.regions) {
                let whole = self.map.regions.entry(address >> self.shift << self.shift).or_default();
                whole.offer_name(half.name, half.claim);
                whole.periods.extend(half.periods);
                whole.regroup(0);
            }
        }
    }

    /// When the period in progress ends.
    pub(super) fn deadline(&self) -> Time {
        self.origin + self.clock.time(self.map.period_cycles.saturating_mul(self.period + 1))
    }

    /// What has been counted so far belongs to the period in progress, and what follows to that of `now`.
    pub(super) fn advance(&mut self, now: Time) {
        if now < self.deadline() {
            return;
        }
        self.flush();
        self.period = self.clock.cycle_at(now - self.origin) / self.map.period_cycles;
        while self.period >= LIMITS[usize::from(self.options.period.is_some())] as u64 {
            (self.period, self.map.period_cycles) = (self.period / 2, self.map.period_cycles * 2);
            self.map.regions.values_mut().for_each(|region| region.regroup(1));
        }
    }

    pub(super) fn finish(&mut self) -> AccessMap {
        self.flush();
        AccessMap { period_seconds: self.clock.time(self.map.period_cycles).seconds(), ..self.map.clone() }
    }
}

impl MappedRegion {
    fn offer_name(&mut self, name: Arc<str>, claim: u64) {
        if claim > self.claim {
            (self.name, self.claim) = (name, claim);
        }
    }

    /// `period` is no earlier than any that it has.
    fn add(&mut self, period: u64, [loads, stores]: [u64; 2]) {
        match self.periods.last_mut() {
            Some((last, counts)) if *last == period => *counts = [counts[0] + loads, counts[1] + stores],
            _ => self.periods.push((period, [loads, stores])),
        }
    }

    /// Puts its periods in order, each once, after making them longer by a power of two.
    fn regroup(&mut self, shift: u32) {
        let mut periods = std::mem::take(&mut self.periods);
        periods.sort_by_key(|&(period, _)| period);
        periods.into_iter().for_each(|(period, counts)| self.add(period >> shift, counts));
    }
}

#[cfg(test)]
mod tests {
    use ergscope_engine::Random;

    use super::*;

    #[test]
    fn every_access_ends_in_its_cell_however_often_the_cells_grow() {
        let (clock, mut random) = (Clock::from_mhz(1000.0), Random::new(1));
        let mut counter = AccessCounter::new(MapOptions::default(), clock);
        let mut accesses = Vec::new();
        for cycle in (0..60_000).map(|step| step * 7) {
            let address =
                [0x40_0000, 0x7fff_0000_0000][random.below(2) as usize] + random.below(cycle * 20 + 1);
            let write = random.below(3) == 0;
            counter.advance(clock.time(cycle));
            counter.count(address, write, || Some("heap".into()));
            accesses.push((cycle, address, write));
        }
        let map = counter.finish();
        assert_eq!((map.period_cycles, map.region_bytes), (2048, 65_536));
        let mut wanted = BTreeMap::<(u64, u64), [u64; 2]>::new();
        for (cycle, address, write) in accesses {
            wanted.entry((address & !0xffff, cycle / 2048)).or_default()[usize::from(write)] += 1;
        }
        let cells = map
            .regions
            .iter()
            .flat_map(|(&address, it)| it.periods.iter().map(move |&(at, n)| ((address, at), n)));
        assert!(cells.eq(wanted));
    }

    #[test]
    fn a_region_has_the_name_that_was_used_most_and_unmapped_addresses_are_left_out() {
        let options = MapOptions { period: Some(10), region: Some(4096) };
        let mut counter = AccessCounter::new(options, Clock::from_mhz(1000.0));
        for (nanos, name, times) in
            [(0, Some("sh"), 2), (10, Some("gzip"), 5), (20, Some("cat"), 1), (30, None, 9)]
        {
            counter.advance(Time::from_nanos(nanos));
            (0..times).for_each(|_| counter.count(0x5008, false, || name.map(Arc::from)));
        }
        let region = &counter.finish().regions[&0x5000];
        assert_eq!(
            (&*region.name, &region.periods[..]),
            ("gzip", &[(0, [2, 0]), (1, [5, 0]), (2, [1, 0])][..])
        );
    }
}
