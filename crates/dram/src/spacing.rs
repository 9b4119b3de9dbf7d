//! Commands, and the least number of cycles between two of them.

use crate::config::Config;
use crate::standard::Timing;

/// What a controller tells its devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Command {
    Activate,
    Precharge,
    Read,
    Write,
    Refresh,
}

pub(crate) const COMMANDS: usize = 5;

/// A number of cycles for each [`Command`].
pub(crate) type PerCommand = [u64; COMMANDS];

impl Command {
    const ALL: [Command; COMMANDS] =
        [Command::Activate, Command::Precharge, Command::Read, Command::Write, Command::Refresh];

    pub(crate) fn moves_data(self) -> bool {
        matches!(self, Command::Read | Command::Write)
    }
}

/// The banks that a rule binds, seen from the bank of the earlier command.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Scope {
    Bank,
    /// The whole of its group.
    Group,
    /// The other groups of its rank.
    Rank,
    /// The other ranks.
    Channel,
}

/// An index into a channel's gates. Each says when a bank group may next take one kind of command.
#[inline]
pub(crate) fn gate(command: Command, group: usize) -> usize {
    group * COMMANDS + command as usize
}

/// The cycles by which each command holds up each other, in each [`Scope`].
type Delays = [[PerCommand; 4]; COMMANDS];

/// The rules, spelt out for each bank group so that issuing a command touches only the gates that it moves.
#[derive(Debug)]
pub(crate) struct Spacing {
    delays: Delays,
    /// By the gate of the command that is issued: other gates, and the cycles for which they stay shut.
    shuts: Vec<Vec<(u32, u32)>>,
}

impl Spacing {
    pub(crate) fn new(config: &Config) -> Spacing {
        let delays = delays(&config.timing(), config.standard.has_two_command_buses());
        let (ranks, per_rank) = (config.geometry().ranks as usize, config.geometry().bank_groups as usize);
        let gates = || (0..ranks * per_rank).flat_map(|group| Command::ALL.map(|command| (group, command)));
        let shuts = gates().map(|(group, command)| {
            let holds = gates().map(|(other, next)| {
                let outside = if other / per_rank == group / per_rank { Scope::Rank } else { Scope::Channel };
                let scope = if other == group { Scope::Group } else { outside };
                (gate(next, other) as u32, delays[command as usize][scope as usize][next as usize] as u32)
            });
            holds.filter(|&(_, cycles)| cycles > 0).collect()
        });
        Spacing { delays, shuts: shuts.collect() }
    }

    /// Puts off what a bank allows, after its own `command` in `cycle`.
    #[inline]
    pub(crate) fn hold_bank(&self, command: Command, cycle: u64, earliest: &mut PerCommand) {
        for (earliest, delay) in earliest.iter_mut().zip(self.delays[command as usize][Scope::Bank as usize])
        {
            *earliest = (cycle + delay).max(*earliest);
        }
    }

    /// Puts off what every bank group allows, after `command` to `group` in `cycle`.
    #[inline]
    pub(crate) fn hold_groups(&self, command: Command, group: usize, cycle: u64, gates: &mut [u64]) {
        for &(gate, delay) in &self.shuts[gate(command, group)] {
            gates[gate as usize] = (cycle + u64::from(delay)).max(gates[gate as usize]);
        }
    }
}

fn delays(t: &Timing, two_command_buses: bool) -> Delays {
    use Command::*;
    use Scope::*;
    let write_end = t.cwl + t.t_burst;
    let read_to_write = (t.cl + t.t_burst + t.t_rtrs).saturating_sub(t.cwl);
    #[rustfmt::skip]
    let rules: [(Command, Command, &[Scope], u64); 22] = [
        (Activate,  Read,      &[Bank],                 t.t_rcd),
        (Activate,  Write,     &[Bank],                 t.t_rcd_wr),
        (Activate,  Precharge, &[Bank],                 t.t_ras),
        (Activate,  Activate,  &[Group],                t.t_rrd_l),
        (Activate,  Activate,  &[Rank],                 t.t_rrd_s),
        (Precharge, Activate,  &[Bank],                 t.t_rp),
        (Precharge, Refresh,   &[Group, Rank],          t.t_rp),
        (Precharge, Precharge, &[Group, Rank],          t.t_ppd),
        (Read,      Precharge, &[Bank],                 t.t_rtp),
        (Read,      Read,      &[Group],                t.t_burst.max(t.t_ccd_l)),
        (Read,      Read,      &[Rank],                 t.t_burst.max(t.t_ccd_s)),
        (Read,      Read,      &[Channel],              t.t_burst + t.t_rtrs),
        (Read,      Write,     &[Group, Rank, Channel], read_to_write),
        (Write,     Precharge, &[Bank],                 write_end + t.t_wr),
        (Write,     Write,     &[Group],                t.t_burst.max(t.t_ccd_l_wr)),
        (Write,     Write,     &[Rank],                 t.t_burst.max(t.t_ccd_s)),
        (Write,     Write,     &[Channel],              t.t_burst),
        (Write,     Read,      &[Group],                write_end + t.t_wtr_l),
        (Write,     Read,      &[Rank],                 write_end + t.t_wtr_s),
        (Write,     Read,      &[Channel],              (write_end + t.t_rtrs).saturating_sub(t.cl)),
        (Refresh,   Activate,  &[Group, Rank],          t.t_rfc),
        (Refresh,   Refresh,   &[Group, Rank],          t.t_rfc),
    ];
    // Each of two command buses takes one command a cycle. With a single bus, the channel simply moves on.
    let bus = |first: Command, next: Command| {
        u64::from(two_command_buses && first.moves_data() == next.moves_data())
    };
    let mut delays = Command::ALL.map(|first| [Command::ALL.map(|next| bus(first, next)); 4]);
    for (first, next, scopes, cycles) in rules {
        for &scope in scopes {
            let delay = &mut delays[first as usize][scope as usize][next as usize];
            *delay = cycles.max(*delay);
        }
    }
    delays
}
