//! The banks of local memory.
//!
//! They serve as many neighbouring lanes at a time as they have words for. A bank gives one word a cycle to all the
//! lanes that want it, so those lanes take as many cycles as the busiest bank has different words.

use ergscope_gpu_isa::{Access, AccessKind};
use multiversion::multiversion;

use crate::LocalConfig;
use crate::counters::LocalCounters;

const WORD: u32 = 4;
const MAX_BANKS: usize = 64;

#[derive(Debug)]
pub(super) struct LocalMemory {
    banks: u32,
    latency: u64,
    free: u64,
    pub(super) counters: LocalCounters,
}

/// The cycle in which a shared unit takes an instruction, and the one in which its result is ready.
#[derive(Clone, Copy, Debug)]
pub(super) struct Booking {
    pub(super) accepted: u64,
    pub(super) done: u64,
}

/// What an access asks of the banks, for each of its `pieces`.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Turns {
    lanes: u8,
    /// The cycles that it would take without conflicts, and those that it does take.
    passes: u8,
    cycles: u8,
    pieces: u8,
}

impl LocalMemory {
    pub(super) fn new(config: &LocalConfig) -> LocalMemory {
        let counters = LocalCounters::default();
        LocalMemory { banks: config.banks, latency: config.latency.into(), free: 0, counters }
    }

    #[inline]
    pub(super) fn turns(&self, access: &Access) -> Turns {
        turns_at(self.banks, access)
    }

    #[inline]
    pub(super) fn access(&mut self, turns: Turns, kind: AccessKind, cycle: u64) -> Booking {
        let [lanes, passes, cycles, pieces] =
            [turns.lanes, turns.passes, turns.cycles, turns.pieces].map(u64::from);
        let (lanes, conflicts) = (lanes * pieces, (cycles - passes) * pieces);
        let counters = &mut self.counters;
        let [all, coalesced, conflicting] = match kind {
            AccessKind::Load => {
                [&mut counters.reads, &mut counters.coalesced_reads, &mut counters.conflicting_reads]
            }
            _ => [&mut counters.writes, &mut counters.coalesced_writes, &mut counters.conflicting_writes],
        };
        *all += lanes;
        *coalesced += lanes - cycles * pieces;
        *conflicting += conflicts;
        self.book(cycles * pieces, cycle)
    }

    /// An exchange between lanes crosses the banks' network, and meets no conflicts.
    pub(super) fn shuffle(&mut self, lanes: u32, cycle: u64) -> Booking {
        self.book(lanes.div_ceil(self.banks).into(), cycle)
    }

    fn book(&mut self, cycles: u64, cycle: u64) -> Booking {
        let accepted = self.free.max(cycle);
        self.free = accepted + cycles;
        self.counters.cycles += cycles;
        Booking { accepted, done: self.free + self.latency }
    }
}

#[multiversion(targets("x86_64+avx2+bmi1+bmi2+lzcnt+popcnt"))]
fn turns_at(all_banks: u32, access: &Access) -> Turns {
    // A wide access takes neighbouring banks, which then work as one.
    let width = access.size.max(WORD).next_power_of_two().min(all_banks * WORD);
    let banks = ((all_banks * WORD) >> width.trailing_zeros()) as usize;
    let (mut passes, mut cycles) = (0, 0);
    for (share, addresses) in access.first_addresses().chunks(banks).enumerate() {
        let lanes = access.lanes >> (share * banks) & u64::MAX >> (u64::BITS as usize - banks);
        if lanes != 0 {
            passes += 1;
            cycles +=
                busiest_bank(addresses, lanes, width.trailing_zeros(), access.kind != AccessKind::Atomic);
        }
    }
    // Every lane's further pieces lie as far from its first, so they meet the same conflicts.
    Turns {
        lanes: access.lanes.count_ones() as u8,
        passes,
        cycles: cycles as u8,
        pieces: access.pieces() as u8,
    }
}

/// The most turns that `lanes` need of one bank. There is a bank for each address, of `1 << shift` bytes.
#[inline(always)]
fn busiest_bank(addresses: &[u64], lanes: u64, shift: u32, may_share: bool) -> u64 {
    let banks = addresses.len();
    let bank_of = |word: u64| word as usize & (banks - 1) & (MAX_BANKS - 1);
    // The usual cases are found without branches, counting inactive lanes too: one row, or one word to a bank.
    if may_share
        && addresses.iter().fold(0, |bits, address| bits | (address ^ addresses[0])) >> shift < banks as u64
    {
        return 1;
    }
    let mut latest = [0; MAX_BANKS];
    addresses.iter().for_each(|address| latest[bank_of(address >> shift)] = (address >> shift) as u32);
    let differ = |bits, address: &u64| bits | (latest[bank_of(address >> shift)] ^ (address >> shift) as u32);
    if may_share && addresses.iter().fold(0, differ) == 0 {
        return 1;
    }
    let (mut words, mut count) = ([0; MAX_BANKS], 0);
    for (_, address) in addresses.iter().enumerate().filter(|(lane, _)| lanes >> lane & 1 != 0) {
        words[count] = (address >> shift) as u32;
        count += 1;
    }
    words[..count].sort_unstable();
    let mut turns = [0u8; MAX_BANKS];
    for alike in words[..count].chunk_by(|a, b| may_share && a == b) {
        turns[bank_of(alike[0].into())] += 1;
    }
    turns.into_iter().max().unwrap_or(0).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns(lanes: u64, may_share: bool, word: impl Fn(u64) -> u64) -> u64 {
        busiest_bank(&(0..32).map(|lane| 4 * word(lane)).collect::<Vec<_>>(), lanes, 2, may_share)
    }

    #[test]
    fn a_stride_conflicts_by_the_factor_that_it_shares_with_the_banks() {
        for (stride, expected) in [(1, 1), (2, 2), (3, 1), (8, 8), (32, 32), (33, 1), (48, 16)] {
            assert_eq!(turns(u32::MAX.into(), true, |lane| 5 + lane * stride), expected, "{stride}");
        }
    }

    #[test]
    fn lanes_share_a_word_unless_they_are_atomic_and_inactive_lanes_take_no_turn() {
        assert_eq!(turns(u32::MAX.into(), true, |_| 7), 1);
        assert_eq!(turns(u32::MAX.into(), false, |_| 7), 32);
        assert_eq!(turns(0b1011, true, |lane| lane * 32), 3);
    }
}
