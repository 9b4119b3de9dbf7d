//! The devices on one channel: which rows are open, and when each command may next be issued.

use std::ops::Range;
use std::sync::Arc;

use crate::config::Config;
use crate::spacing::{COMMANDS, Command, PerCommand, Spacing, gate};
use crate::standard::Timing;

/// The longest window that limits activates, that of t32AW.
const ACTIVATES_KEPT: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Bank {
    pub(crate) open_row: Option<u32>,
    /// Reads and writes since the row was opened.
    pub(crate) accesses: u32,
    /// What the bank's own commands allow.
    pub(crate) earliest: PerCommand,
    pub(crate) group: usize,
    pub(crate) rank: usize,
}

#[derive(Clone, Debug, Default)]
struct Rank {
    activates: usize,
    recent_activates: [u64; ACTIVATES_KEPT],
    open_banks: u32,
    /// Cycles with a bank open, before `counted_until`.
    active_cycles: u64,
    counted_until: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct Devices {
    timing: Timing,
    /// Shared by all channels.
    spacing: Arc<Spacing>,
    groups_per_rank: usize,
    banks_per_rank: usize,
    pub(crate) banks: Vec<Bank>,
    /// For each command and bank group, the first cycle that the commands to all banks of the channel allow.
    pub(crate) gates: Vec<u64>,
    ranks: Vec<Rank>,
}

impl Devices {
    pub(crate) fn new(config: &Config) -> Devices {
        let (geometry, timing) = (config.geometry(), config.timing());
        let groups = (geometry.ranks * geometry.bank_groups) as usize;
        let bank = |index| Bank {
            open_row: None,
            accesses: 0,
            earliest: PerCommand::default(),
            group: (index / geometry.banks_per_group) as usize,
            rank: (index / geometry.banks_per_rank()) as usize,
        };
        Devices {
            timing,
            spacing: Arc::new(Spacing::new(config)),
            groups_per_rank: geometry.bank_groups as usize,
            banks_per_rank: geometry.banks_per_rank() as usize,
            banks: (0..geometry.banks_per_channel()).map(bank).collect(),
            gates: vec![0; COMMANDS * groups],
            ranks: vec![Rank::default(); geometry.ranks as usize],
        }
    }

    pub(crate) fn banks_of(&self, rank: usize) -> Range<usize> {
        rank * self.banks_per_rank..(rank + 1) * self.banks_per_rank
    }

    fn groups_of(&self, rank: usize) -> Range<usize> {
        rank * self.groups_per_rank..(rank + 1) * self.groups_per_rank
    }

    pub(crate) fn is_closed(&self, rank: usize) -> bool {
        self.ranks[rank].open_banks == 0
    }

    /// Whether every bank is closed, and nothing would delay a refresh at `cycle` or later.
    pub(crate) fn at_rest(&self, rank: usize, cycle: u64) -> bool {
        self.is_closed(rank) && self.gates[gate(Command::Refresh, self.groups_of(rank).start)] <= cycle
    }

    /// Applies the timing rules of a command to `bank`.
    #[inline]
    pub(crate) fn space_after(&mut self, command: Command, bank: usize, cycle: u64) {
        let bank = &mut self.banks[bank];
        self.spacing.hold_bank(command, cycle, &mut bank.earliest);
        self.spacing.hold_groups(command, bank.group, cycle, &mut self.gates);
    }

    pub(crate) fn open(&mut self, bank: usize, row: u32, cycle: u64) {
        let bank = &mut self.banks[bank];
        (bank.open_row, bank.accesses) = (Some(row), 0);
        let index = bank.rank;
        let rank = &mut self.ranks[index];
        if rank.open_banks == 0 {
            rank.counted_until = rank.counted_until.max(cycle);
        }
        rank.open_banks += 1;
        rank.recent_activates[rank.activates % ACTIVATES_KEPT] = cycle;
        rank.activates += 1;
        let next = rank.window_end(4, self.timing.t_faw).max(rank.window_end(32, self.timing.t_32aw));
        self.hold_rank(index, Command::Activate, next);
    }

    pub(crate) fn close(&mut self, bank: usize, cycle: u64) {
        self.banks[bank].open_row = None;
        let rank = &mut self.ranks[self.banks[bank].rank];
        rank.active_cycles += cycle.saturating_sub(rank.counted_until);
        rank.counted_until = rank.counted_until.max(cycle);
        rank.open_banks -= 1;
    }

    /// The bank precharges itself as soon as it may, without a command.
    pub(crate) fn auto_precharge(&mut self, bank: usize) {
        let Bank { rank, ref mut earliest, .. } = self.banks[bank];
        let cycle = earliest[Command::Precharge as usize];
        self.spacing.hold_bank(Command::Precharge, cycle, earliest);
        self.hold_rank(rank, Command::Refresh, cycle + self.timing.t_rp);
        self.close(bank, cycle);
    }

    fn hold_rank(&mut self, rank: usize, command: Command, until: u64) {
        for gate in self.groups_of(rank).map(|group| gate(command, group)) {
            self.gates[gate] = until.max(self.gates[gate]);
        }
    }

    /// Cycles in which a rank had a bank open, summed over ranks.
    pub(crate) fn active_cycles(&self, now: u64) -> u64 {
        let running =
            |rank: &Rank| if rank.open_banks > 0 { now.saturating_sub(rank.counted_until) } else { 0 };
        self.ranks.iter().map(|rank| rank.active_cycles + running(rank)).sum()
    }
}

impl Rank {
    /// When the next activate may come, if `cycles` cycles hold at most `count`.
    fn window_end(&self, count: usize, cycles: u64) -> u64 {
        self.activates
            .checked_sub(count)
            .map_or(0, |oldest| self.recent_activates[oldest % ACTIVATES_KEPT] + cycles)
    }
}
