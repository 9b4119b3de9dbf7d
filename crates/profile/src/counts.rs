//! The counters of a profile, and their statistics over many calls.

use std::ops::{AddAssign, Index, IndexMut, Sub};
use std::str::FromStr;

macro_rules! counters {
    ($(#[doc = $meaning:literal] $counter:ident = $name:literal, $charm:literal;)+) => {
        /// Something that is counted for each function, entry point and phase.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        #[non_exhaustive]
        pub enum Counter {
            $(#[doc = $meaning] $counter,)+
        }

        impl Counter {
            /// Every counter, in the order of the files' columns.
            pub const ALL: &[Counter] = &[$(Counter::$counter),+];

            /// Its name in the files' columns.
            pub fn name(self) -> &'static str {
                [$($name),+][self as usize]
            }

            /// Its name in Charm++'s files, or one in that style.
            pub(crate) fn charm_name(self) -> &'static str {
                [$($charm),+][self as usize]
            }

            pub(crate) fn meaning(self) -> &'static str {
                [$($meaning),+][self as usize].trim_ascii()
            }
        }
    };
}

counters! {
    /// Instructions committed
    Instructions = "instructions", "INSTR";
    /// Reads of memory
    Loads = "loads", "LOAD";
    /// Writes of memory
    Stores = "stores", "STORE";
    /// Floating-point operations
    Flops = "flops", "GR_FLOPS";
    /// Cycles, of which the threads of a core each have an equal share
    Cycles = "cycles", "CYCLES";
    /// Time on a hardware thread
    Seconds = "seconds", "TIME";
    /// Mispredicted branches
    Mispredicts = "mispredicts", "MIS_BR";
    /// Misses of the first-level instruction cache
    L1iMisses = "l1i_misses", "L1_IMISS";
    /// Misses of the first-level data cache
    L1dMisses = "l1d_misses", "L1_DMISS";
    /// Misses of the second-level cache
    L2Misses = "l2_misses", "L2_DMISS";
    /// Misses of the third-level cache
    L3Misses = "l3_misses", "L3_MISS";
    /// Misses of the first-level instruction TLB
    ItlbMisses = "itlb_misses", "ITLB_MISS";
    /// Misses of the first-level data TLB
    DtlbMisses = "dtlb_misses", "TLB_MISS";
    /// Energy
    Energy = "energy_j", "ENERGY";
}

pub(crate) const COUNTERS: usize = Counter::ALL.len();

impl Counter {
    /// Whether a chip's counter could count it.
    pub fn is_event(self) -> bool {
        !matches!(self, Counter::Seconds | Counter::Energy)
    }

    /// Whether only detailed mode counts it.
    pub fn needs_timing(self) -> bool {
        self >= Counter::Cycles
    }
}

/// Reads the name of an event, ours or Charm++'s. The error lists them all.
impl FromStr for Counter {
    type Err = String;

    fn from_str(word: &str) -> Result<Counter, String> {
        let events = || Counter::ALL.iter().copied().filter(|counter| counter.is_event());
        let is_named = |event: &Counter| {
            [event.name(), event.charm_name()].iter().any(|name| name.eq_ignore_ascii_case(word.trim()))
        };
        events().find(is_named).ok_or_else(|| {
            let line = |event: Counter| {
                format!("\n  {:13} {:10} {}", event.name(), event.charm_name(), event.meaning())
            };
            format!("the events are:{}", events().map(line).collect::<String>())
        })
    }
}

/// A value for each [`Counter`]. Floats hold counts exactly up to 2^53, and let one loop serve every counter.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(align(16))]
pub(crate) struct Counts(pub(crate) [f64; COUNTERS]);

impl Counts {
    /// The sum of each count times its price.
    pub(crate) fn priced(&self, prices: &Counts) -> f64 {
        self.0.iter().zip(prices.0).map(|(count, price)| count * price).sum()
    }
}

impl Index<Counter> for Counts {
    type Output = f64;

    #[inline]
    fn index(&self, counter: Counter) -> &f64 {
        &self.0[counter as usize]
    }
}

impl IndexMut<Counter> for Counts {
    #[inline]
    fn index_mut(&mut self, counter: Counter) -> &mut f64 {
        &mut self.0[counter as usize]
    }
}

impl AddAssign<&Counts> for Counts {
    #[inline]
    fn add_assign(&mut self, other: &Counts) {
        for place in 0..COUNTERS {
            self.0[place] += other.0[place];
        }
    }
}

impl Sub for &Counts {
    type Output = Counts;

    #[inline]
    fn sub(self, other: &Counts) -> Counts {
        Counts(std::array::from_fn(|place| self.0[place] - other.0[place]))
    }
}

/// How `N` values vary from call to call.
#[derive(Clone, Debug)]
#[repr(C, align(16))]
pub(crate) struct Spread<const N: usize = COUNTERS> {
    /// The sums are of distances from the first call, or a small deviation would vanish beside a large mean.
    first: [f64; N],
    sums: [f64; N],
    squares: [f64; N],
    least: [f64; N],
    most: [f64; N],
    pub(crate) calls: u64,
}

/// One value of a [`Spread`]. All is zero if there was no call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Summary {
    pub(crate) total: f64,
    pub(crate) mean: f64,
    /// Of the population.
    pub(crate) deviation: f64,
    pub(crate) least: f64,
    pub(crate) most: f64,
}

impl<const N: usize> Default for Spread<N> {
    fn default() -> Self {
        let zeros = [0.0; N];
        Spread { first: zeros, sums: zeros, squares: zeros, least: zeros, most: zeros, calls: 0 }
    }
}

impl<const N: usize> Spread<N> {
    #[inline]
    pub(crate) fn add(&mut self, call: &[f64; N]) {
        if self.calls == 0 {
            (self.first, self.least, self.most) = (*call, *call, *call);
        }
        self.calls += 1;
        for (place, &value) in call.iter().enumerate() {
            let distance = value - self.first[place];
            self.sums[place] += distance;
            self.squares[place] += distance * distance;
            // `f64::min` would also look for NaNs, in several instructions.
            self.least[place] = if self.least[place] < value { self.least[place] } else { value };
            self.most[place] = if self.most[place] > value { self.most[place] } else { value };
        }
    }

    pub(crate) fn summary(&self, place: usize) -> Summary {
        let calls = self.calls.max(1) as f64;
        let (total, shift) = (self.first[place] * calls + self.sums[place], self.sums[place] / calls);
        let deviation = (self.squares[place] / calls - shift * shift).max(0.0).sqrt();
        Summary { total, mean: total / calls, deviation, least: self.least[place], most: self.most[place] }
    }
}

impl Spread {
    /// Works out the energy from the other counters, since prices are known only when the run is over. The mean
    /// is exact. The rest are bounds, which are reached if the counters rise and fall together.
    pub(crate) fn price(&mut self, prices: &Counts) {
        let deviation = Counts(std::array::from_fn(|place| self.summary(place).deviation)).priced(prices);
        let (energy, calls) = (Counter::Energy as usize, self.calls.max(1) as f64);
        for values in [&mut self.first, &mut self.sums, &mut self.least, &mut self.most] {
            values[energy] = Counts(*values).priced(prices);
        }
        self.squares[energy] = calls * deviation * deviation + self.sums[energy] * self.sums[energy] / calls;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_deviation_survives_beside_a_large_mean() {
        let mut spread = Spread::<1>::default();
        [2.0, 4.0, 4.0, 4.0, 5.0, 5.0, 7.0, 9.0].into_iter().for_each(|value| spread.add(&[1e12 + value]));
        let Summary { mean, deviation, least, most, .. } = spread.summary(0);
        assert_eq!([mean, deviation, least, most], [1e12 + 5.0, 2.0, 1e12 + 2.0, 1e12 + 9.0]);
    }

    #[test]
    fn an_event_has_two_names_and_an_unknown_one_lists_them() {
        assert_eq!(
            [" l1_dmiss".parse(), "L1D_MISSES".parse()],
            [Ok(Counter::L1dMisses), Ok(Counter::L1dMisses)]
        );
        assert!("energy_j".parse::<Counter>().unwrap_err().contains("GR_FLOPS"));
    }
}
