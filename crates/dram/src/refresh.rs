//! When each rank is due for a refresh. Ranks take turns, evenly spread over tREFI.

use crate::config::Config;

#[derive(Clone, Debug)]
pub(crate) struct Refresher {
    ranks: usize,
    interval: u64,
    /// The rank whose turn is next.
    pub(crate) rank: usize,
    /// The cycle of that turn.
    pub(crate) due: u64,
    /// Whether that rank is closing its banks, and serves no requests.
    pub(crate) under_way: bool,
}

impl Refresher {
    pub(crate) fn new(config: &Config) -> Refresher {
        let ranks = config.geometry().ranks;
        let interval = config.timing().t_refi / ranks;
        let due = if config.refresh { interval } else { u64::MAX };
        Refresher { ranks: ranks as usize, interval, rank: 0, due, under_way: false }
    }

    pub(crate) fn finish(&mut self) {
        self.under_way = false;
        self.rank = (self.rank + 1) % self.ranks;
        self.due += self.interval;
    }

    /// Each rank, with the cycle of its next turn.
    pub(crate) fn turns(&self) -> impl Iterator<Item = (usize, u64)> {
        (0..self.ranks).map(|step| ((self.rank + step) % self.ranks, self.due + step as u64 * self.interval))
    }

    /// Skips whole rounds of refreshes, and returns how many refreshes that was. The last round before
    /// `cycle` is left to be simulated, because its timings may still bind.
    pub(crate) fn skip_towards(&mut self, cycle: u64) -> u64 {
        let round = self.interval * self.ranks as u64;
        let rounds = (cycle.saturating_sub(self.due) / round).saturating_sub(1);
        self.due += rounds * round;
        rounds * self.ranks as u64
    }
}
