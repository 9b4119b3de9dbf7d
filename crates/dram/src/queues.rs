//! Where a channel's requests wait: a read queue and a write buffer, then a short queue for each bank.

use std::collections::VecDeque;

use crate::config::{Config, Scheduler};

/// A request inside a controller.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Entry {
    pub(crate) burst: Burst,
    pub(crate) write: bool,
    pub(crate) token: u64,
    pub(crate) arrived: u64,
}

/// A bank, a row and a column, packed so that searching the queues is quick.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Burst(u64);

impl Burst {
    pub(crate) fn new(bank: usize, row: u32, column: u32) -> Burst {
        Burst(u64::from(row) << 32 | u64::from(column) << 8 | bank as u64)
    }

    pub(crate) fn bank(self) -> usize {
        usize::from(self.0 as u8)
    }

    pub(crate) fn row(self) -> u32 {
        (self.0 >> 32) as u32
    }
}

/// A request that may move down to its bank's queue.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Admission {
    write: bool,
    position: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Queues {
    read_capacity: usize,
    write_capacity: usize,
    bank_capacity: usize,
    idle_drain_above: usize,
    in_order: bool,
    reads: VecDeque<Entry>,
    writes: VecDeque<Entry>,
    pub(crate) banks: Vec<Vec<Entry>>,
    /// Requests in all the banks' queues.
    admitted: usize,
    /// Under FCFS, the banks of the admitted requests, oldest first.
    order: VecDeque<usize>,
    /// For the reads and the writes, how many at the front are known to find their banks full.
    blocked: [usize; 2],
    /// Writes left in the batch that is draining.
    draining: usize,
    pub(crate) drains: u64,
}

impl Queues {
    pub(crate) fn new(config: &Config) -> Queues {
        Queues {
            read_capacity: config.read_queue as usize,
            write_capacity: config.write_buffer as usize,
            bank_capacity: config.bank_queue as usize,
            idle_drain_above: config.idle_drain_above as usize,
            in_order: config.scheduler == Scheduler::Fcfs,
            reads: VecDeque::new(),
            writes: VecDeque::new(),
            banks: vec![Vec::new(); config.geometry().banks_per_channel() as usize],
            admitted: 0,
            order: VecDeque::new(),
            blocked: [0; 2],
            draining: 0,
            drains: 0,
        }
    }

    #[inline]
    pub(crate) fn has_room(&self, write: bool) -> bool {
        if write { self.writes.len() < self.write_capacity } else { self.reads.len() < self.read_capacity }
    }

    pub(crate) fn banks_are_empty(&self) -> bool {
        self.admitted == 0
    }

    /// Under FCFS, the only bank that may move data.
    pub(crate) fn oldest_bank(&self) -> Option<usize> {
        self.order.front().copied()
    }

    /// Whether a read, or a write, of this burst is waiting.
    #[inline]
    pub(crate) fn holds(&self, burst: Burst, write: bool) -> bool {
        let waiting = if write { &self.writes } else { &self.reads };
        waiting.iter().any(|entry| entry.burst == burst)
            || self.banks[burst.bank()].iter().any(|entry| entry.burst == burst && entry.write == write)
    }

    pub(crate) fn add(&mut self, entry: Entry) {
        if entry.write { &mut self.writes } else { &mut self.reads }.push_back(entry);
    }

    /// The oldest request whose bank has room: a write while a batch drains, else a read.
    pub(crate) fn next_admission(&mut self) -> Option<Admission> {
        let idle = self.admitted == 0 && self.writes.len() > self.idle_drain_above;
        if self.draining == 0 && (idle || !self.has_room(true)) {
            self.draining = self.writes.len();
            self.drains += 1;
        }
        let write = self.draining > 0;
        let waiting = if write { &self.writes } else { &self.reads };
        let fits = |entry: &Entry| self.banks[entry.burst.bank()].len() < self.bank_capacity;
        let blocked = &mut self.blocked[usize::from(write)];
        while !fits(waiting.get(*blocked)?) {
            if self.in_order {
                return None;
            }
            *blocked += 1;
        }
        let position = *blocked;
        if write {
            // A read of the same burst is older, or the buffer would have answered it: it goes first.
            if let Some(position) = self.reads.iter().position(|read| read.burst == waiting[position].burst) {
                return Some(Admission { write: false, position });
            }
        }
        Some(Admission { write, position })
    }

    /// Moves a request down, and returns its bank.
    pub(crate) fn admit(&mut self, Admission { write, position }: Admission) -> usize {
        let waiting = if write { &mut self.writes } else { &mut self.reads };
        let entry = waiting.remove(position).expect("an admission names a waiting request");
        let bank = entry.burst.bank();
        self.blocked[usize::from(write)] = self.blocked[usize::from(write)].min(position);
        self.draining -= usize::from(write);
        self.admitted += 1;
        self.banks[bank].push(entry);
        if self.in_order {
            self.order.push_back(bank);
        }
        bank
    }

    /// Takes out a request that has been served.
    pub(crate) fn remove(&mut self, bank: usize, position: usize) -> Entry {
        if self.banks[bank].len() == self.bank_capacity {
            for (blocked, waiting) in self.blocked.iter_mut().zip([&self.reads, &self.writes]) {
                *blocked = waiting
                    .range(..*blocked)
                    .position(|entry| entry.burst.bank() == bank)
                    .unwrap_or(*blocked);
            }
        }
        self.admitted -= 1;
        self.order.pop_front();
        self.banks[bank].remove(position)
    }
}
