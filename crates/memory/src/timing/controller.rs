//! The resources of one node: ports, MSHRs, the fill path and prefetchers.

use std::collections::VecDeque;

use ergscope_engine::{Clock, Group, Recorder, Time};
use rustc_hash::FxHashMap;

use super::first_level::Access;
use super::transaction::TransactionId;
use crate::Port;
use crate::coherence::Need;
use crate::config::CacheConfig;
use crate::prefetch::Prefetcher;

/// Something that waits for a block to land, or for a free MSHR.
#[derive(Clone, Copy, Debug)]
pub(super) enum Waiter {
    Access(Access),
    Request(TransactionId),
    Probe(TransactionId, u32),
}

ergscope_engine::counters! {
    /// What a cache's controller sees.
    pub(crate) struct RequestCounters {
        /// Lookups: a first level's accesses by its cores, and a lower level's requests from above.
        accesses: "accesses",
        /// Accesses that found the block, with the rights that they needed.
        hits: "accesses",
        /// All other accesses, merged ones included.
        misses: "accesses",
        /// Hits of loads and fetches.
        read_hits: "accesses",
        /// Misses of loads and fetches.
        read_misses: "accesses",
        /// Hits of stores and atomics.
        write_hits: "accesses",
        /// Misses of stores, atomics and flushes.
        write_misses: "accesses",
        /// Write hits of stores that leave other copies alone and stay in the first level.
        non_coherent_hits: "accesses",
        /// Write misses of such stores.
        non_coherent_misses: "accesses",
        /// Misses that waited for a block that was on its way already.
        merges: "accesses",
        /// Times that a miss found no free MSHR.
        mshr_full: "accesses",
        /// MSHRs in use, summed over cycles.
        mshr_occupancy: "entry-cycles",
        /// Cycles of its clock, idle ones included.
        cycles: "cycles",
        /// Answered requests to the level below, apart from its own prefetches that landed in time.
        fills: "blocks",
        /// The time from sending those requests to their answers.
        miss_cycles: "cycles",
        /// Prefetches sent below, software's included.
        prefetches: "blocks",
        /// Prefetched blocks that were then asked for.
        useful_prefetches: "blocks",
        /// Useful prefetches that had not landed by then.
        late_prefetches: "blocks",
        /// Prefetches given up for want of an MSHR.
        dropped_prefetches: "blocks",
    }
    ratios {
        /// The share of accesses that missed.
        miss_rate: "fraction" = misses / accesses,
        /// The mean time that a miss adds to a hit.
        mean_miss_latency: "cycles" = miss_cycles / fills,
        /// Mean MSHRs in use in a bank.
        mean_mshr_occupancy: "entries" = mshr_occupancy / cycles,
        /// The share of prefetches that were useful.
        prefetch_accuracy: "fraction" = useful_prefetches / prefetches,
    }
}

/// Pipelined ports: so many lookups may start in each cycle.
#[derive(Debug)]
pub(crate) struct Ports {
    /// A cycle's share of each lookup.
    step: u64,
    /// How far ahead of the clock the lookups of one cycle can run.
    burst: u64,
    booked_until: u64,
}

impl Ports {
    /// When a lookup that is ready at `now` starts.
    #[inline(always)]
    pub(crate) fn book(&mut self, now: Time) -> Time {
        let turn = self.booked_until.max(now.0);
        self.booked_until = turn.wrapping_add(self.step);
        if turn - now.0 <= self.burst { now } else { Time(turn - self.burst) }
    }
}

#[derive(Debug)]
pub(crate) struct Controller {
    pub(crate) ports: Ports,
    pub(crate) counters: RequestCounters,
    pub(crate) misses_by_account: Vec<u64>,
    mshrs: usize,
    /// The block of each MSHR in use, and the request that fetches it.
    in_flight: FxHashMap<u64, TransactionId>,
    /// Those who wait for a free MSHR, in order of arrival.
    pub(super) stalled: VecDeque<Waiter>,
    /// Ports that were told `Full`.
    pub(super) refused: Vec<Port>,
    /// The time that a block takes to come in, and when the next one can start.
    pub(super) fill_time: Time,
    pub(super) fill_free: Time,
    /// A cache's banks share the prefetchers of the first.
    pub(super) prefetchers: Vec<Box<dyn Prefetcher>>,
    pub(super) wanted: Vec<i64>,
}

impl Controller {
    /// A memory has no `config`, and uses none of this.
    pub(super) fn new(config: Option<&CacheConfig>, clock: Clock, is_first_bank: bool) -> Controller {
        let ports = config.map_or(1, |config| u64::from(config.ports));
        let step = clock.period().0 / ports;
        let prefetch = config.and_then(|config| config.prefetch.as_ref()).filter(|_| is_first_bank);
        Controller {
            ports: Ports { step, burst: step * (ports - 1), booked_until: 0 },
            counters: RequestCounters::default(),
            misses_by_account: Vec::new(),
            mshrs: config.map_or(0, |config| config.mshrs as usize),
            in_flight: FxHashMap::default(),
            stalled: VecDeque::new(),
            refused: Vec::new(),
            fill_time: Time(config.map_or(0, |c| clock.time(c.block_size.0).0 / u64::from(c.fill_bytes))),
            fill_free: Time::ZERO,
            prefetchers: prefetch.map_or_else(Vec::new, |prefetch| prefetch.build()),
            wanted: Vec::new(),
        }
    }

    /// Follows a change of its clock.
    pub(crate) fn stretch(&mut self, stretch: &dyn Fn(Time) -> Time) {
        let others = self.ports.burst / self.ports.step.max(1);
        self.ports.step = stretch(Time(self.ports.step)).0;
        self.ports.burst = self.ports.step * others;
        self.fill_time = stretch(self.fill_time);
    }

    /// The request that is fetching a block.
    #[inline]
    pub(super) fn fetching(&self, block: u64) -> Option<TransactionId> {
        self.in_flight.get(&block).copied()
    }

    /// The blocks that are being fetched and their requests, in no order.
    pub(super) fn in_flight(&self) -> impl Iterator<Item = (u64, TransactionId)> {
        self.in_flight.iter().map(|(&block, &id)| (block, id))
    }

    #[inline]
    pub(super) fn has_free_mshr(&self) -> bool {
        self.in_flight.len() < self.mshrs
    }

    /// Prefetches leave a quarter of the MSHRs to misses.
    #[inline]
    pub(super) fn has_spare_mshr(&self) -> bool {
        self.in_flight.len() < self.mshrs - self.mshrs / 4
    }

    #[inline]
    pub(super) fn take_mshr(&mut self, block: u64, id: TransactionId) {
        let other = self.in_flight.insert(block, id);
        debug_assert!(other.is_none(), "a second miss of a block waits for the first");
    }

    #[inline]
    pub(super) fn free_mshr(&mut self, block: u64) {
        self.in_flight.remove(&block).expect("a request holds an MSHR in each cache on its way");
    }

    #[inline(always)]
    pub(crate) fn count_hit(&mut self, write: bool) {
        *if write { &mut self.counters.write_hits } else { &mut self.counters.read_hits } += 1;
    }

    #[inline]
    pub(super) fn count_miss(&mut self, write: bool, account: u8) {
        let account = usize::from(account);
        if account >= self.misses_by_account.len() {
            self.misses_by_account.resize(account + 1, 0);
        }
        self.misses_by_account[account] += 1;
        *if write { &mut self.counters.write_misses } else { &mut self.counters.read_misses } += 1;
    }

    /// Called beside the count of a hit or a miss.
    #[inline(always)]
    pub(super) fn count_non_coherent(&mut self, need: Need, hit: bool) {
        if need == Need::WriteNonCoherent {
            *if hit {
                &mut self.counters.non_coherent_hits
            } else {
                &mut self.counters.non_coherent_misses
            } += 1;
        }
    }

    pub(super) fn record(&self, recorder: &mut Recorder, group: Group, cycles: u64, held_cycles: u64) {
        let counted =
            RequestCounters { mshr_occupancy: self.counters.mshr_occupancy + held_cycles, ..self.counters };
        let (hits, misses) =
            (counted.read_hits + counted.write_hits, counted.read_misses + counted.write_misses);
        recorder.record(group, &RequestCounters { accesses: hits + misses, hits, misses, cycles, ..counted });
    }
}
