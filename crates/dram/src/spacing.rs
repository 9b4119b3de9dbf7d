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
    const ALL: [Command; COMMANDS] = [Command::Activate, Command::Precharge, Command::Read, Command::Write, Command::Refresh];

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

/// The cycles for which one command holds up `next`, in each [`Scope`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Delay {
    pub(crate) next: Command,
    cycles: [u64; 4],
}

impl Delay {
    #[inline]
    pub(crate) fn within(&self, scope: Scope) -> u64 {
        self.cycles[scope as usize]
    }
}

/// The delays that each command causes.
#[derive(Clone, Debug)]
pub(crate) struct Spacing([Vec<Delay>; COMMANDS]);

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
        let mut spacing = Spacing(Default::default());
        for (first, next, scopes, cycles) in rules.into_iter().filter(|rule| rule.3 > 0) {
            spacing.add(first, next, scopes, cycles);
        }
        if two_command_buses {
            // Each bus takes one command a cycle. With one bus, the channel simply moves on a cycle.
            for (first, next) in Command::ALL.into_iter().flat_map(|first| Command::ALL.map(|next| (first, next))) {
                if first.moves_data() == next.moves_data() {
                    spacing.add(first, next, &[Group, Rank, Channel], 1);
                }
            }
        }
        spacing
    }

    fn add(&mut self, first: Command, next: Command, scopes: &[Scope], cycles: u64) {
        let delays = &mut self.0[first as usize];
        let index = delays.iter().position(|delay| delay.next == next).unwrap_or_else(|| {
            delays.push(Delay { next, cycles: [0; 4] });
            delays.len() - 1
        });
        for &scope in scopes {
            delays[index].cycles[scope as usize] = cycles.max(delays[index].within(scope));
        }
    }

    #[inline]
    pub(crate) fn after(&self, command: Command) -> &[Delay] {
        &self.0[command as usize]
    }
}
