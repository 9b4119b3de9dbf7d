//! Commands, and the least number of cycles between two of them.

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
pub(crate) enum Scope {
    Bank,
    /// The whole of its group.
    Group,
    /// The other groups of its rank.
    Rank,
    /// The other ranks.
    Channel,
}

/// The delays that each command puts on the next.
#[derive(Clone, Debug)]
pub(crate) struct Spacing([[PerCommand; 4]; COMMANDS]);

impl Spacing {
    pub(crate) fn new(t: &Timing, two_command_buses: bool) -> Spacing {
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
        let mut spacing = Spacing::of_command_buses(two_command_buses);
        for (first, second, scopes, cycles) in rules {
            for &scope in scopes {
                let delay = &mut spacing.0[first as usize][scope as usize][second as usize];
                *delay = cycles.max(*delay);
            }
        }
        spacing
    }

    /// A command holds its bus for a cycle.
    fn of_command_buses(two: bool) -> Spacing {
        Spacing(Command::ALL.map(|first| {
            [Command::ALL.map(|second| u64::from(!two || first.moves_data() == second.moves_data())); 4]
        }))
    }

    /// Puts off the cycles in `earliest` as `command`, issued at `cycle`, demands.
    #[inline]
    pub(crate) fn apply(&self, command: Command, scope: Scope, cycle: u64, earliest: &mut PerCommand) {
        for (earliest, delay) in earliest.iter_mut().zip(self.0[command as usize][scope as usize]) {
            *earliest = (cycle + delay).max(*earliest);
        }
    }
}
