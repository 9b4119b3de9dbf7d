//! Checks a channel's commands against the data sheet. It shares no rule with the controller: it looks back
//! from each command at all recent ones, and follows the data on the bus.

use super::Issued;
use crate::spacing::Command::{self, *};
use crate::{Config, Geometry, PagePolicy, Standard, Timing};

pub(super) struct Checker {
    geometry: Geometry,
    t: Timing,
    auto_precharge: bool,
    two_buses: bool,
    refresh: bool,
}

#[derive(Clone, Copy, Default)]
struct BankState {
    row: Option<u32>,
    opened: u64,
    /// When its last automatic precharge is over.
    precharged: u64,
}

impl Checker {
    pub(super) fn new(config: &Config) -> Checker {
        Checker {
            geometry: config.geometry(),
            t: config.timing(),
            auto_precharge: config.page_policy == PagePolicy::Closed,
            two_buses: config.standard == Standard::Hbm2,
            refresh: config.refresh,
        }
    }

    pub(super) fn check(&self, log: &[Issued]) -> Result<(), String> {
        let t = &self.t;
        let horizon = t.t_rfc + t.t_ras + t.t_rcd + t.t_rp + t.t_wr + t.cl + t.cwl + t.t_32aw + t.t_faw + 200;
        let mut banks = vec![BankState::default(); self.geometry.banks_per_channel() as usize];
        let mut refreshes = vec![0; self.geometry.ranks as usize];
        for (index, now) in log.iter().enumerate() {
            let fail = |rule: &str| format!("{now:?} breaks {rule}");
            let recent = &log[log[..index].partition_point(|old| old.cycle + horizon < now.cycle)..index];
            for old in recent {
                self.check_pair(old, now).map_err(|rule| format!("{} after {old:?}", fail(rule)))?;
            }
            self.check_windows(recent, now).map_err(fail)?;
            self.follow_state(&mut banks, now).map_err(fail)?;
            refreshes[self.rank(now)] += u64::from(now.command == Refresh);
            if self.refresh && refreshes.iter().any(|&done| done + 2 < now.cycle / t.t_refi) {
                return Err(fail("tREFI"));
            }
        }
        Ok(())
    }

    fn rank(&self, issued: &Issued) -> usize {
        issued.bank / self.geometry.banks_per_rank() as usize
    }

    /// The cycles in which a command's data is on the bus.
    fn data(&self, issued: &Issued) -> (u64, u64) {
        let start = issued.cycle + if issued.command == Read { self.t.cl } else { self.t.cwl };
        (start, start + self.t.t_burst)
    }

    fn check_pair(&self, old: &Issued, new: &Issued) -> Result<(), &'static str> {
        let t = &self.t;
        let per_group = self.geometry.banks_per_group as usize;
        let (bank, group) = (old.bank == new.bank, old.bank / per_group == new.bank / per_group);
        let rank = self.rank(old) == self.rank(new);
        let is = |first: Command, second: Command| old.command == first && new.command == second;
        let column = |issued: &Issued| issued.command == Read || issued.command == Write;
        let ((_, old_end), (new_start, _)) = (self.data(old), self.data(new));
        let since = |cycles: u64| new.cycle >= old.cycle + cycles;
        let pick = |long: u64, short: u64| if group { long } else { short };
        let new_driver =
            old.command != new.command && (!rank || old.command == Read) || is(Read, Read) && !rank;
        let rules = [
            ("the command bus", !self.two_buses || column(old) == column(new), since(1)),
            ("the data bus", column(old) && column(new), new_start >= old_end),
            ("tRTRS", column(old) && column(new) && new_driver, new_start >= old_end + t.t_rtrs),
            ("tRCD", bank && is(Activate, Read), since(t.t_rcd)),
            ("tRCDWR", bank && is(Activate, Write), since(t.t_rcd_wr)),
            ("tRAS", bank && is(Activate, Precharge), since(t.t_ras)),
            ("tRC", bank && is(Activate, Activate) || rank && is(Activate, Refresh), since(t.t_ras + t.t_rp)),
            ("tRP", bank && is(Precharge, Activate) || rank && is(Precharge, Refresh), since(t.t_rp)),
            ("tRRD", rank && is(Activate, Activate), since(pick(t.t_rrd_l, t.t_rrd_s))),
            ("tPPD", rank && is(Precharge, Precharge), since(t.t_ppd)),
            ("tCCD", rank && is(Read, Read), since(pick(t.t_ccd_l, t.t_ccd_s))),
            ("tCCD_WR", rank && is(Write, Write), since(pick(t.t_ccd_l_wr, t.t_ccd_s))),
            ("tWTR", rank && is(Write, Read), new.cycle >= old_end + pick(t.t_wtr_l, t.t_wtr_s)),
            ("tWR", bank && is(Write, Precharge), new.cycle >= old_end + t.t_wr),
            ("tRTP", bank && is(Read, Precharge), since(t.t_rtp)),
            ("tRFC", rank && old.command == Refresh, since(t.t_rfc)),
        ];
        rules
            .into_iter()
            .find(|&(_, applies, holds)| applies && !holds)
            .map_or(Ok(()), |(rule, ..)| Err(rule))
    }

    fn check_windows(&self, recent: &[Issued], new: &Issued) -> Result<(), &'static str> {
        let activates =
            recent.iter().filter(|old| old.command == Activate && self.rank(old) == self.rank(new));
        for (rule, cycles, most) in [("tFAW", self.t.t_faw, 4), ("t32AW", self.t.t_32aw, 32)] {
            if new.command == Activate
                && activates.clone().filter(|old| old.cycle + cycles > new.cycle).count() >= most
            {
                return Err(rule);
            }
        }
        Ok(())
    }

    fn follow_state(&self, banks: &mut [BankState], new: &Issued) -> Result<(), &'static str> {
        let (t, row) = (&self.t, new.burst.map(|burst| burst.row()));
        let idle = |bank: &BankState| bank.row.is_none() && bank.precharged <= new.cycle;
        let rank = banks.chunks(self.geometry.banks_per_rank() as usize).nth(self.rank(new)).unwrap();
        let rank_is_idle = rank.iter().all(idle);
        let bank = &mut banks[new.bank];
        match new.command {
            Activate if idle(bank) => (bank.row, bank.opened) = (row, new.cycle),
            Precharge if bank.row.is_some() => bank.row = None,
            Read | Write if bank.row == row && self.auto_precharge => {
                let recovered =
                    if new.command == Read { new.cycle + t.t_rtp } else { self.data(new).1 + t.t_wr };
                (bank.row, bank.precharged) = (None, recovered.max(bank.opened + t.t_ras) + t.t_rp);
            }
            Read | Write if bank.row == row => {}
            Refresh if rank_is_idle => {}
            _ => return Err("the bank's state"),
        }
        Ok(())
    }
}
