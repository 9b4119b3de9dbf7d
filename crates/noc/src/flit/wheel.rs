//! What is on its way, by the cycle in which it arrives.

use super::NEVER;
use super::state::{ChannelId, PacketId};

/// A flit that reaches a buffer.
#[derive(Clone, Copy, Debug)]
pub(super) struct Arrival {
    pub(super) channel: ChannelId,
    /// Its packet, if it is the first flit.
    pub(super) head: PacketId,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Slot {
    pub(super) credits: Vec<ChannelId>,
    pub(super) flits: Vec<Arrival>,
    /// Channels whose first packet has been routed.
    pub(super) routed: Vec<ChannelId>,
    /// Packets whose last flit reaches its endpoint.
    pub(super) packets: Vec<PacketId>,
}

impl Slot {
    fn is_empty(&self) -> bool {
        self.credits.is_empty() && self.flits.is_empty() && self.routed.is_empty() && self.packets.is_empty()
    }
}

#[derive(Clone, Debug)]
pub(super) struct Wheel {
    slots: Vec<Slot>,
    /// The first cycle after all that is on its way, and the first that has not been taken.
    end: u64,
    start: u64,
}

impl Wheel {
    pub(super) fn new(longest_delay: u64) -> Wheel {
        Wheel {
            slots: vec![Slot::default(); (longest_delay as usize + 1).next_power_of_two()],
            end: 0,
            start: 0,
        }
    }

    #[inline]
    fn index(&self, cycle: u64) -> usize {
        cycle as usize & (self.slots.len() - 1)
    }

    /// The slot of a later cycle, to add to. Until then the wheel does not count as empty.
    #[inline]
    pub(super) fn slot(&mut self, cycle: u64) -> &mut Slot {
        self.end = self.end.max(cycle + 1);
        let index = self.index(cycle);
        &mut self.slots[index]
    }

    pub(super) fn take(&mut self, cycle: u64) -> Slot {
        self.start = cycle + 1;
        let index = self.index(cycle);
        std::mem::take(&mut self.slots[index])
    }

    /// Puts a slot back, to keep its memory.
    pub(super) fn recycle(&mut self, cycle: u64, mut slot: Slot) {
        slot.credits.clear();
        slot.flits.clear();
        slot.routed.clear();
        slot.packets.clear();
        let index = self.index(cycle);
        self.slots[index] = slot;
    }

    pub(super) fn is_empty(&self) -> bool {
        self.start >= self.end
    }

    pub(super) fn next_cycle(&self, from: u64) -> u64 {
        (from..self.end).find(|&cycle| !self.slots[self.index(cycle)].is_empty()).unwrap_or(NEVER)
    }
}
