//! One channel's controller. It works out when its next step falls, and jumps there.
//!
//! Within a cycle a refresh falls due first, then a command is issued, then a request moves down to its bank.

use ergscope_engine::{Clock, EventQueue};

use crate::arbiter::{Arbiter, Offer};
use crate::config::{Config, PagePolicy, Scheduler};
use crate::counters::Counters;
use crate::devices::Devices;
use crate::queues::{Admission, Entry, Queues};
use crate::refresh::Refresher;
use crate::spacing::{Command, gate};

pub(crate) const NEVER: u64 = u64::MAX;

/// The tokens of requests, at the times when they finish.
pub(crate) type Finished = EventQueue<u64>;

#[derive(Clone, Debug)]
pub(crate) struct Channel {
    clock: Clock,
    scheduler: Scheduler,
    page_policy: PagePolicy,
    two_command_buses: bool,
    row_hit_cap: u32,
    read_to_data: u64,
    queues: Queues,
    /// Reads that wait for the data of an earlier one.
    merged_reads: Vec<Entry>,
    devices: Devices,
    arbiter: Arbiter,
    refresher: Refresher,
    /// The first cycle that may still see a command.
    command_from: u64,
    /// The first cycle that may still see a request move down.
    admit_from: u64,
    next_command: Option<(u64, Offer)>,
    next_admission: Option<Admission>,
    counters: Counters,
    read_cycles: u64,
    #[cfg(test)]
    pub(crate) log: Option<Vec<crate::tests::Issued>>,
}

impl Channel {
    pub(crate) fn new(config: &Config) -> Channel {
        let timing = config.timing();
        Channel {
            clock: timing.clock(),
            scheduler: config.scheduler,
            page_policy: config.page_policy,
            two_command_buses: config.standard.has_two_command_buses(),
            row_hit_cap: config.row_hit_cap,
            read_to_data: timing.cl + timing.t_burst,
            queues: Queues::new(config),
            merged_reads: Vec::new(),
            devices: Devices::new(config),
            arbiter: Arbiter::new(config.geometry().banks_per_channel() as usize),
            refresher: Refresher::new(config),
            command_from: 0,
            admit_from: 0,
            next_command: None,
            next_admission: None,
            counters: Counters::default(),
            read_cycles: 0,
            #[cfg(test)]
            log: None,
        }
    }

    #[inline]
    pub(crate) fn has_room(&self, write: bool) -> bool {
        self.queues.has_room(write)
    }

    pub(crate) fn push(&mut self, entry: Entry, finished: &mut Finished) {
        self.run_before(entry.arrived, finished);
        self.admit_from = self.admit_from.max(entry.arrived);
        let buffered = self.queues.holds(entry.burst, true);
        if entry.write {
            self.counters.write_requests += 1;
            finished.schedule(self.clock.time(entry.arrived + 1), entry.token);
        } else {
            self.counters.read_requests += 1;
        }
        if buffered {
            self.counters.merged += 1;
            if !entry.write {
                self.answer(entry, entry.arrived + 1, finished);
            }
        } else if !entry.write && self.queues.holds(entry.burst, false) {
            self.counters.merged += 1;
            self.merged_reads.push(entry);
        } else {
            self.queues.add(entry);
            self.next_admission = self.queues.next_admission();
        }
    }

    /// The cycle of the next step that a request waits for. An idle channel catches up when it is next used.
    #[inline]
    pub(crate) fn next_event(&self) -> u64 {
        if self.is_idle() { NEVER } else { self.next_step() }
    }

    fn is_idle(&self) -> bool {
        self.queues.banks_are_empty() && self.next_admission.is_none()
    }

    #[inline]
    pub(crate) fn next_step(&self) -> u64 {
        let admission = if self.next_admission.is_some() { self.admit_from } else { NEVER };
        self.next_command.map_or(NEVER, |(cycle, _)| cycle).min(admission).min(self.next_refresh())
    }

    fn next_refresh(&self) -> u64 {
        if self.refresher.under_way { NEVER } else { self.refresher.due.max(self.command_from) }
    }

    /// Takes every step that falls before cycle `end`.
    pub(crate) fn run_before(&mut self, end: u64, finished: &mut Finished) {
        loop {
            let cycle = self.next_step();
            if cycle >= end {
                return;
            }
            self.admit_from = self.admit_from.max(cycle);
            match (self.next_command, self.next_admission) {
                _ if cycle == self.next_refresh() => self.begin_refresh(end),
                (Some((at, offer)), _) if at == cycle => self.issue(offer, cycle, finished),
                (_, admission) => self.admit(admission.expect("a step has a cause"), cycle),
            }
        }
    }

    fn admit(&mut self, admission: Admission, cycle: u64) {
        let bank = self.queues.admit(admission);
        (self.admit_from, self.command_from) = (cycle + 1, self.command_from.max(cycle + 1));
        self.next_admission = self.queues.next_admission();
        // A request that is neither first in its queue nor a row hit changes nothing for now.
        let queue = &self.queues.banks[bank];
        if queue.len() == 1
            || self.devices.banks[bank].open_row == queue.last().map(|entry| entry.burst.row())
        {
            self.renew_offers(bank);
            self.plan();
        }
    }

    fn plan(&mut self) {
        self.next_command = self.arbiter.choose(&self.devices.gates, self.command_from);
    }

    fn begin_refresh(&mut self, end: u64) {
        if self.refreshes_on_time() {
            self.counters.refreshes += self.refresher.skip_towards(end);
        }
        self.command_from = self.next_refresh();
        self.refresher.under_way = true;
        self.renew_rank(self.refresher.rank);
        self.plan();
    }

    /// Whether, until a request arrives, every refresh will be issued in the cycle in which it falls due.
    fn refreshes_on_time(&self) -> bool {
        #[cfg(test)]
        if self.log.is_some() {
            return false;
        }
        self.is_idle()
            && self.command_from <= self.refresher.due
            && self.refresher.turns().all(|(rank, due)| self.devices.at_rest(rank, due))
    }

    fn issue(&mut self, offer: Offer, cycle: u64, finished: &mut Finished) {
        let (bank, position) = (offer.bank(), offer.position());
        let rank = self.devices.banks[bank].rank;
        #[cfg(test)]
        if let Some(log) = &mut self.log {
            let burst = self.queues.banks[bank].get(position).map(|entry| entry.burst);
            log.push(crate::tests::Issued { cycle, command: offer.command, bank, burst });
        }
        self.command_from = cycle + u64::from(!self.two_command_buses);
        self.arbiter.pass_turn(&offer);
        self.devices.space_after(offer.command, bank, cycle);
        match offer.command {
            Command::Activate => {
                self.counters.activates += 1;
                self.devices.open(bank, self.queues.banks[bank][position].burst.row(), cycle);
            }
            Command::Precharge => {
                self.counters.precharges += 1;
                self.devices.close(bank, cycle);
            }
            Command::Read | Command::Write => self.access(bank, position, cycle, finished),
            Command::Refresh => {
                self.counters.refreshes += 1;
                self.refresher.finish();
            }
        }
        if !offer.can_wait && self.devices.is_closed(rank) {
            self.renew_rank(rank)
        } else {
            self.renew_offers(bank)
        }
        self.plan();
    }

    fn access(&mut self, bank: usize, position: usize, cycle: u64, finished: &mut Finished) {
        let entry = self.queues.remove(bank, position);
        let accesses = &mut self.devices.banks[bank].accesses;
        self.counters.row_hits += u64::from(*accesses > 0);
        *accesses = accesses.saturating_add(1);
        if entry.write {
            self.counters.writes += 1;
        } else {
            self.counters.reads += 1;
            self.answer(entry, cycle + self.read_to_data, finished);
            self.answer_merged(entry, cycle + self.read_to_data, finished);
        }
        if self.page_policy == PagePolicy::Closed {
            self.counters.precharges += 1;
            self.devices.auto_precharge(bank);
        }
        if let Some(oldest) = self.queues.oldest_bank() {
            self.renew_offers(oldest);
        }
        self.next_admission = self.queues.next_admission();
    }

    fn answer(&mut self, read: Entry, cycle: u64, finished: &mut Finished) {
        // The owner may push ahead of time, and a request that came later may be the one that is served.
        let cycle = cycle.max(read.arrived + 1);
        self.counters.reads_answered += 1;
        self.read_cycles += cycle - read.arrived;
        finished.schedule(self.clock.time(cycle), read.token);
    }

    fn answer_merged(&mut self, first: Entry, cycle: u64, finished: &mut Finished) {
        if self.merged_reads.is_empty() {
            return;
        }
        let mut merged = std::mem::take(&mut self.merged_reads);
        for read in merged.extract_if(.., |read| read.burst == first.burst) {
            self.answer(read, cycle, finished);
        }
        self.merged_reads = merged;
    }

    fn renew_rank(&mut self, rank: usize) {
        for bank in self.devices.banks_of(rank) {
            self.renew_offers(bank);
        }
    }

    /// Works out which commands a bank wants. This is the scheduling policy.
    fn renew_offers(&mut self, index: usize) {
        self.arbiter.withdraw(index);
        let (bank, queue) = (&self.devices.banks[index], &self.queues.banks[index]);
        let urgent = self.refresher.under_way && self.refresher.rank == bank.rank;
        let mut offer = |command: Command, position: usize| {
            let earliest = bank.earliest[command as usize];
            let (gate, origin) = (gate(command, bank.group) as u16, Offer::origin(index, position));
            self.arbiter.offer(Offer { earliest, gate, command, origin, can_wait: !urgent });
        };
        match (bank.open_row, queue.first()) {
            (Some(_), _) if urgent => offer(Command::Precharge, 0),
            (None, _) if urgent => {
                if self.devices.is_closed(bank.rank) && index == self.devices.banks_of(bank.rank).start {
                    offer(Command::Refresh, 0);
                }
            }
            (_, None) => {}
            (None, Some(_)) => offer(Command::Activate, 0),
            (Some(row), Some(oldest)) if self.scheduler == Scheduler::Fcfs => {
                if oldest.burst.row() != row {
                    offer(Command::Precharge, 0);
                } else if self.queues.oldest_bank() == Some(index) {
                    offer(if oldest.write { Command::Write } else { Command::Read }, 0);
                }
            }
            (Some(row), Some(oldest)) => {
                let (read, write) = first_hits(queue, row);
                read.inspect(|&position| offer(Command::Read, position));
                write.inspect(|&position| offer(Command::Write, position));
                let keep_open = read.or(write).is_some() && bank.accesses < self.row_hit_cap;
                if oldest.burst.row() != row && !keep_open {
                    offer(Command::Precharge, 0);
                }
            }
        }
    }

    /// The counters at cycle `now`, up to which the channel must have run.
    pub(crate) fn counters(&self, now: u64, config: &Config) -> Counters {
        let (timing, accesses) = (config.timing(), self.counters.reads + self.counters.writes);
        Counters {
            cycles: now,
            accesses,
            bytes: accesses * config.geometry().request_bytes(),
            bus_busy_cycles: accesses * timing.t_burst,
            read_time_ns: (self.read_cycles as f64 * timing.t_ck_ns).round() as u64,
            write_drains: self.queues.drains,
            active_cycles: self.devices.active_cycles(now),
            ..self.counters
        }
    }
}

/// The oldest read of the open row, and the oldest write to it that overtakes no read of its own burst.
fn first_hits(queue: &[Entry], row: u32) -> (Option<usize>, Option<usize>) {
    let (mut read, mut write) = (None, None);
    for (position, entry) in queue.iter().enumerate().filter(|(_, entry)| entry.burst.row() == row) {
        if !entry.write {
            read = read.or(Some(position));
        } else if write.is_none() && queue[..position].iter().all(|older| older.burst != entry.burst) {
            write = Some(position);
        }
    }
    (read, write)
}
