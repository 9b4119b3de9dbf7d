//! A die with the parts that heat it, and those beside it.

use std::collections::BTreeSet;
use std::ops::Range;

use ergscope_engine::{ConfigError, Snapshot};

use super::placement::{self, Finder};
use crate::config::{Technology, ThermalConfig};
use crate::energy::{Account, Part};
use crate::{Die, Floorplan, Package};

/// A steady state is reached when leakage moves the hottest block by less than this in a round.
const STEADY_K: f64 = 1e-4;
const MAX_LEAKAGE_ROUNDS: usize = 200;
/// Each piece of a sleep is so many times the one before, so that leakage follows the cooling.
const SLEEP_GROWTH: f64 = 8.0;

/// What leakage depends on, besides the temperature.
#[derive(Clone, Copy)]
pub(super) struct Supply<'a> {
    pub(super) technology: &'a Technology,
    /// The cores' voltage, as a multiple of the nominal.
    pub(super) voltage: f64,
}

/// A step: the time in which the hardware may have been busy, and the sleep that followed.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub(super) awake_s: f64,
    pub(super) asleep_s: f64,
    /// The part of the sleep that the counters did not see, over all the time that they have seen.
    pub(super) unseen_share: f64,
}

/// The power of a step, before any sleep.
#[derive(Clone, Copy, Default)]
pub(super) struct Draw {
    pub(super) die_w: f64,
    pub(super) total_w: f64,
    /// The highest watts per square metre in a block.
    pub(super) density: f64,
}

pub(super) struct Chip {
    pub(super) die: Die,
    pub(super) accounts: Vec<Account>,
    /// The hottest that a block has been in this interval.
    pub(super) peak_k: f64,
    /// Over the whole run: the hottest that each block has been, and its joules.
    pub(super) block_peaks_k: Vec<f64>,
    block_joules: Vec<f64>,
    /// For the workload's steady state: the joules of each block's events, and the time that they are over.
    event_joules: Vec<f64>,
    seconds: f64,
    /// The background joules of each account that the counters saw.
    background_j: Vec<f64>,
}

impl Chip {
    /// The parts `cores` are the processor's. Returns also the blocks that the user's floorplan lacks.
    pub(super) fn new(
        parts: Vec<Part>,
        cores: Range<usize>,
        floorplan: Option<Floorplan>,
        package: Package,
        thermal: &ThermalConfig,
    ) -> Result<(Chip, BTreeSet<String>), ConfigError> {
        let no_aliases = Default::default();
        let (floorplan, package, aliases) = match floorplan {
            Some(floorplan) => (floorplan, package, &thermal.aliases),
            None => {
                let floorplan = placement::generate(&parts);
                let package = package.grown_for(floorplan.size()[0]);
                (floorplan, package, &no_aliases)
            }
        };
        let (finder, mut homeless) = (Finder::new(&floorplan, aliases, &parts), BTreeSet::new());
        let mut accounts = Vec::new();
        for (index, part) in parts.iter().enumerate() {
            let (heats, is_homeless) = finder.heats(part);
            homeless.extend(part.block.clone().filter(|_| is_homeless));
            let governed =
                cores.contains(&index) && !heats.is_empty() && (part.unit.is_some() || part.name == "fitted");
            accounts.push(Account::new(part.clone(), heats, governed));
        }
        let (event_joules, background_j) = (vec![0.0; floorplan.blocks().len()], vec![0.0; accounts.len()]);
        let die = Die::new(floorplan, &package, thermal.ambient_k)
            .map_err(|error| ConfigError::new("thermal", error.to_string()))?;
        let (block_peaks_k, block_joules) = (event_joules.clone(), event_joules.clone());
        Ok((
            Chip {
                die,
                accounts,
                peak_k: 0.0,
                block_peaks_k,
                block_joules,
                event_joules,
                seconds: 0.0,
                background_j,
            },
            homeless,
        ))
    }

    /// Sets each part's static power for the present temperatures.
    pub(super) fn leak(&mut self, supply: Supply) {
        let factors: Vec<f64> =
            self.die.temperatures().map(|kelvin| supply.technology.leakage_factor(kelvin)).collect();
        for account in &mut self.accounts {
            let factor: f64 = account.heats.iter().map(|&(block, share)| share * factors[block]).sum();
            account.static_w =
                (account.part.constant_w + account.part.leakage_w * factor) * account.voltage(supply.voltage);
        }
    }

    /// Each block's static watts.
    pub(super) fn static_watts(&self) -> Vec<f64> {
        let mut watts = vec![0.0; self.event_joules.len()];
        self.accounts.iter().for_each(|account| spread(account, account.static_w, &mut watts));
        watts
    }

    /// Charges every part for a step, and lets its heat spread.
    pub(super) fn step(&mut self, snapshot: &Snapshot, span: Span, supply: Supply, runaway_k: f64) -> Draw {
        let mut events_j = vec![0.0; self.event_joules.len()];
        let mut total_w = 0.0;
        for (account, background_j) in self.accounts.iter_mut().zip(&mut self.background_j) {
            let mut counted = account.counted(snapshot, supply.voltage);
            account.begin_step(snapshot);
            let mut watts = counted.joules() / span.awake_s;
            if account.part.background {
                *background_j += counted.static_j;
                counted.static_j += *background_j * span.unseen_share;
                watts = counted.joules() / (span.awake_s + span.asleep_s);
            }
            spread(account, watts * span.awake_s, &mut events_j);
            account.used = account.used + counted + account.standing(span.awake_s);
            total_w += watts + account.static_w;
        }
        let mut watts = self.static_watts();
        for (block, joules) in events_j.into_iter().enumerate() {
            self.event_joules[block] += joules;
            watts[block] += joules / span.awake_s;
        }
        self.seconds += span.awake_s + span.asleep_s;
        self.heat(&watts, span.awake_s);
        self.sleep(span, supply, runaway_k);
        let densities =
            watts.iter().zip(self.die.floorplan().blocks()).map(|(watts, block)| watts / block.area());
        Draw { die_w: watts.iter().sum(), total_w, density: densities.fold(0.0, f64::max) }
    }

    fn sleep(&mut self, span: Span, supply: Supply, runaway_k: f64) {
        let (mut left, mut piece) = (span.asleep_s, span.awake_s);
        while left > 0.0 && self.peak_k <= runaway_k {
            piece = (piece * SLEEP_GROWTH).min(left);
            left -= piece;
            self.leak(supply);
            self.accounts
                .iter_mut()
                .for_each(|account| account.used = account.used + account.standing(piece));
            self.heat(&self.static_watts(), piece);
        }
    }

    fn heat(&mut self, watts: &[f64], seconds: f64) {
        self.die.advance(watts, seconds);
        self.block_joules.iter_mut().zip(watts).for_each(|(joules, watts)| *joules += watts * seconds);
        self.note_peaks();
    }

    pub(super) fn note_peaks(&mut self) {
        self.peak_k = self.peak_k.max(self.die.hottest());
        self.block_peaks_k
            .iter_mut()
            .zip(self.die.temperatures())
            .for_each(|(peak, kelvin)| *peak = peak.max(kelvin));
    }

    /// Each block's mean watts so far.
    pub(super) fn mean_watts(&self) -> Vec<f64> {
        self.block_joules.iter().map(|joules| joules / self.seconds.max(f64::MIN_POSITIVE)).collect()
    }

    /// Goes to the steady state of `load` times the mean power of the events so far, with the leakage that this
    /// causes. Returns whether there is one below `limit_k`.
    pub(super) fn settle(&mut self, load: f64, supply: Supply, limit_k: f64) -> bool {
        let scale = if self.seconds > 0.0 { load / self.seconds } else { 0.0 };
        // From below, the rounds rise to the lowest steady state.
        self.die.settle(&vec![0.0; self.event_joules.len()]);
        for _ in 0..MAX_LEAKAGE_ROUNDS {
            let before = self.die.hottest();
            self.leak(supply);
            let mut watts = self.static_watts();
            watts.iter_mut().zip(&self.event_joules).for_each(|(watts, joules)| *watts += joules * scale);
            self.die.settle(&watts);
            if self.die.hottest() >= limit_k {
                return false;
            } else if (self.die.hottest() - before).abs() < STEADY_K {
                break;
            }
        }
        self.leak(supply);
        true
    }

    /// Goes to the workload's steady state, with the load cut until it is below `limit_k`, as a throttle would.
    pub(super) fn settle_throttled(&mut self, supply: Supply, limit_k: f64) {
        let (mut low, mut high) = (0.0, 1.0);
        if self.settle(high, supply, limit_k) {
            return;
        }
        while high - low > 1e-3 {
            let middle = (low + high) / 2.0;
            *if self.settle(middle, supply, limit_k) { &mut low } else { &mut high } = middle;
        }
        self.settle(low, supply, limit_k);
    }
}

fn spread(account: &Account, amount: f64, blocks: &mut [f64]) {
    account.heats.iter().for_each(|&(block, share)| blocks[block] += amount * share);
}
