//! How many instructions a window may stand for, and how many of those must warm the machine for the next.

use ergscope_engine::{Layout, Random, Reader, Snapshot};
use ergscope_machine::Machine;

use super::confidence::Sample;

/// A gap is about this many times the square root of the instructions so far. The run's length is unknown, and
/// with this rule both the error and the share that is timed shrink as it goes on.
const GROWTH: f64 = 22.0;
/// Once that is less than this share of them, the error is small enough. Gaps then keep to the share, until they
/// are so many times longer and windows cost little anyway.
const SETTLED_SHARE: f64 = 1.0 / 800.0;
const MOST_STRETCH: f64 = 3.0;
/// All that is for windows whose CPI scatters by this share. More scatter makes gaps shorter, within these factors.
const USUAL_SCATTER: f64 = 0.25;
const SCATTER_FACTORS: (f64, f64) = (0.5, 3.0);
/// A gap is at most this share of its youngest thread's instructions, since programs change fast at their start.
const SHARE_OF_AGE: f64 = 0.125;
/// Nor is it more than so many times what its crew has run, since a crew's first windows find the caches cold.
const CREW_GROWTH: f64 = 8.0;
/// Nor does it take more than this share of the cycles so far, so that one freak window cannot swamp the run.
const SHARE_OF_CYCLES: f64 = 0.01;
/// A shorter gap saves less than draining for it costs.
const SHORTEST_GAP: f64 = 15_000.0;

/// The instructions that warm everything before any window.
const LEAST_WARMING: f64 = 60_000.0;
/// The share of time that may hang on contents that warming has not renewed. Most such contents are still right,
/// and misses overlap, so the error is a small part of this.
const TOLERATED_STAKE: f64 = 0.05;
/// About the cycles that a branch costs if the predictors have never seen it.
const UNKNOWN_BRANCH_CYCLES: f64 = 30.0;
/// The instructions that warm the caches after each page fault, and the most that a burst of faults asks for.
const WARMING_PER_FAULT: u64 = 100_000;
const MOST_WARMING_FOR_FAULTS: u64 = 500_000;
/// The weight of the latest window in what is known of the caches.
const LATEST_WEIGHT: f64 = 0.125;

/// What a model may stand for.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Plan {
    pub(super) instructions: u64,
    /// How many of the last of them must warm the machine.
    pub(super) warming: u64,
}

/// The instructions that a crew has run, and the fewest that any of its working threads has.
#[derive(Clone, Copy)]
pub(super) struct Ages {
    pub(super) crew: u64,
    pub(super) youngest: Option<u64>,
}

/// A cache or a predictor, whose contents go stale in a gap.
#[derive(Clone, Copy, Default)]
struct Store {
    entries: f64,
    /// Of late: the share of time that its misses took, and the entries that each instruction replaced.
    stake: f64,
    turnover: f64,
}

/// How to tell those from a window's counts.
struct Gauges {
    insertions: Reader,
    cost: Reader,
    cycles_per_cost: f64,
}

pub(super) struct Schedule {
    random: Random,
    instructions: u64,
    /// Over all windows: the variances of CPI, and its squares.
    variances: f64,
    squares: f64,
    /// The branch target buffer, and then each level of cache.
    stores: Vec<Store>,
    gauges: Vec<Gauges>,
    /// The instructions that page faults still ask to be warmed.
    fault_warming: u64,
    /// The cycles in a turn, when several threads run in a gap.
    pub(super) turn: f64,
}

impl Schedule {
    pub(super) fn new(machine: &Machine, layout: &Layout) -> Schedule {
        let mut caches = machine.mem.cache_instances(&machine.clients());
        caches.sort_by(|a, b| a.name.cmp(&b.name));
        caches.dedup_by(|a, b| a.name == b.name);
        let btb = ["cpu.btb.misses"; 2].map(String::from);
        let btb = (u64::from(machine.cpu.branch.btb2.entries), btb, UNKNOWN_BRANCH_CYCLES);
        let caches = caches.iter().map(|cache| {
            let names = ["insertions", "miss_cycles"].map(|counter| format!("mem.{}.{counter}", cache.name));
            (cache.size / cache.block, names, 1.0)
        });
        let describe = |(entries, [insertions, cost], cycles_per_cost): (u64, [String; 2], f64)| {
            let gauges = Gauges {
                insertions: layout.reader(&insertions)?,
                cost: layout.reader(&cost)?,
                cycles_per_cost,
            };
            Some((Store { entries: entries as f64, ..Store::default() }, gauges))
        };
        let (stores, gauges) = std::iter::once(btb).chain(caches).filter_map(describe).unzip();
        let (random, turn) = (Random::new(machine.os.seed), super::gap::LONGEST_TURN);
        Schedule {
            random,
            instructions: 0,
            variances: 0.0,
            squares: 0.0,
            stores,
            gauges,
            fault_warming: 0,
            turn,
        }
    }

    /// The measurement has gone on by so many instructions.
    pub(super) fn count(&mut self, instructions: u64) {
        self.instructions += instructions;
    }

    /// A thread has skipped some instructions, with so many page faults.
    pub(super) fn follow_page_faults(&mut self, faults: u64, instructions: u64) {
        let left = self.fault_warming.saturating_sub(instructions);
        self.fault_warming = (left + faults * WARMING_PER_FAULT).min(MOST_WARMING_FOR_FAULTS);
    }

    /// Whether the program is touching memory for the first time. If the caches missed that, a later window would
    /// pay for the same first touches again, many times over.
    pub(super) fn meets_new_pages(&self) -> bool {
        self.fault_warming > 0
    }

    /// Learns from what all cores counted in a window of so many instructions and core cycles.
    pub(super) fn observe(&mut self, counted: &Snapshot, instructions: f64, cycles: f64) {
        for (store, gauges) in self.stores.iter_mut().zip(&self.gauges) {
            let stake = (gauges.cost.read(counted) * gauges.cycles_per_cost / cycles).min(1.0);
            store.stake += LATEST_WEIGHT * (stake - store.stake);
            store.turnover +=
                LATEST_WEIGHT * (gauges.insertions.read(counted) / instructions - store.turnover);
        }
    }

    /// The plan for a window, unless it may stand for too little. `cycles` are a busy core's share of the run.
    pub(super) fn plan(&mut self, sample: Sample, ages: Ages, cycles: f64) -> Option<Plan> {
        let cpi = sample.costs[0];
        if ages.youngest.is_some() {
            self.variances += sample.variances[0];
            self.squares += cpi * cpi;
        }
        let scatter = (self.variances / self.squares.max(f64::MIN_POSITIVE)).sqrt();
        let factor = (USUAL_SCATTER / scatter).clamp(SCATTER_FACTORS.0, SCATTER_FACTORS.1);
        let by_root = GROWTH * (self.instructions as f64).sqrt();
        let limits = [
            factor * (SETTLED_SHARE * self.instructions as f64).clamp(by_root, MOST_STRETCH * by_root),
            ages.youngest.map_or(f64::INFINITY, |age| SHARE_OF_AGE * age as f64),
            CREW_GROWTH * ages.crew as f64,
            SHARE_OF_CYCLES * cycles / cpi,
        ];
        let mean = limits.into_iter().fold(f64::INFINITY, f64::min);
        // From half to one and a half times that, so that no loop keeps step with the windows.
        let gap = mean * (0.5 + self.random.below(1 << 20) as f64 / f64::from(1 << 20));
        (mean >= SHORTEST_GAP).then(|| Plan { instructions: gap as u64, warming: warming(&self.stores, gap) })
    }
}

/// The instructions at the end of a gap that must warm `stores`, for little time to hang on stale contents.
/// Contents are right if warming has replaced them, or if nothing was skipped.
fn warming(stores: &[Store], gap: f64) -> u64 {
    let at_stake = |warmed: f64| {
        let stale = |store: &Store| store.stake * (1.0 - warmed * store.turnover / store.entries).max(0.0);
        stores.iter().map(stale).sum::<f64>() * (1.0 - warmed / gap)
    };
    let lengths = std::iter::successors(Some(LEAST_WARMING), |length| Some(length * 1.25));
    // Half measures mislead a cache that is much larger than a gap can fill, so then all of it warms.
    let enough =
        lengths.take_while(|&length| length < 0.75 * gap).find(|&length| at_stake(length) <= TOLERATED_STAKE);
    enough.map_or(u64::MAX, |length| length as u64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn warming_lasts_until_the_caches_that_matter_have_turned_over() {
        let warm = |entries, stake| warming(&[Store { entries, stake, turnover: 0.01 }], 10e6);
        assert_eq!(warm(500_000.0, 0.001), LEAST_WARMING as u64);
        assert!((700_000..1_000_000).contains(&warm(8192.0, 0.9)));
        assert_eq!(warm(500_000.0, 0.9), u64::MAX);
    }
}
