//! Chooses a channel's next command among those that the banks offer.
//!
//! A bank's offers change only when that bank does, so choosing is one pass over a short, dense list.

use crate::config::MAX_BANKS_PER_CHANNEL;
use crate::spacing::{COMMANDS, Command};

const NOWHERE: u16 = u16::MAX;

/// A command that a bank wants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    /// The first cycle that the bank itself allows.
    pub(crate) earliest: u64,
    /// The gate that other banks' commands keep shut.
    pub(crate) gate: u16,
    pub(crate) command: Command,
    /// Its bank in the high byte, and its request's place in that bank's queue in the low one.
    pub(crate) origin: u16,
    /// False if a refresh waits for it.
    pub(crate) can_wait: bool,
}

impl Offer {
    pub(crate) fn origin(bank: usize, position: usize) -> u16 {
        u16::from_be_bytes([bank as u8, position as u8])
    }

    pub(crate) fn bank(&self) -> usize {
        self.origin.to_be_bytes()[0].into()
    }

    pub(crate) fn position(&self) -> usize {
        self.origin.to_be_bytes()[1].into()
    }
}

const _: () = assert!(MAX_BANKS_PER_CHANNEL <= 1 << u8::BITS);

#[derive(Clone, Debug)]
pub(crate) struct Arbiter {
    offers: Vec<Offer>,
    /// Where in `offers` each bank's offer of each command stands.
    places: Vec<[u16; COMMANDS]>,
    /// The first origin of the bank whose turn it is.
    turn: u16,
}

impl Arbiter {
    pub(crate) fn new(banks: usize) -> Arbiter {
        Arbiter { offers: Vec::new(), places: vec![[NOWHERE; COMMANDS]; banks], turn: Offer::origin(1, 0) }
    }

    #[inline]
    pub(crate) fn offer(&mut self, offer: Offer) {
        self.places[offer.bank()][offer.command as usize] = self.offers.len() as u16;
        self.offers.push(offer);
    }

    #[inline]
    pub(crate) fn withdraw(&mut self, bank: usize) {
        for command in 0..COMMANDS {
            let place = std::mem::replace(&mut self.places[bank][command], NOWHERE);
            if place != NOWHERE {
                self.offers.swap_remove(place.into());
                if let Some(moved) = self.offers.get(usize::from(place)) {
                    self.places[moved.bank()][moved.command as usize] = place;
                }
            }
        }
    }

    pub(crate) fn pass_turn(&mut self, served: &Offer) {
        if served.can_wait {
            self.turn = Offer::origin(served.bank() + 1, 0);
        }
    }

    /// The offer that is ready first from cycle `from` on, and when. Of several that are ready together,
    /// those for a refresh go first, then banks in turn, then the older request.
    pub(crate) fn choose(&self, gates: &[u64], from: u64) -> Option<(u64, Offer)> {
        let keys = self.offers.iter().enumerate().map(|(place, offer)| {
            let wait = offer.earliest.max(gates[usize::from(offer.gate)]).max(from) - from;
            // One number that sorts as these fields would, in order: comparing it needs no branches.
            let order = u64::from(offer.origin.wrapping_sub(self.turn));
            (wait * 2 + u64::from(offer.can_wait)) << 32 | order << 16 | place as u64
        });
        keys.min().map(|key| (from + (key >> 33), self.offers[usize::from(key as u16)]))
    }
}
