//! Chooses a channel's next command among those that the banks offer.
//!
//! A bank's offers change only when that bank does, so choosing is one pass over a short, dense list.

use crate::config::MAX_BANKS_PER_CHANNEL;
use crate::spacing::{COMMANDS, Command, PerCommand};

const NOWHERE: u16 = u16::MAX;

/// A command that a bank wants.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Offer {
    /// The first cycle that the bank itself allows.
    pub(crate) earliest: u64,
    pub(crate) command: Command,
    pub(crate) bank: u8,
    pub(crate) group: u8,
    /// Its request's place in the bank's queue.
    pub(crate) position: u8,
    /// Whether it goes before the others that are ready: a refresh waits for it.
    pub(crate) urgent: bool,
}

const _: () = assert!(MAX_BANKS_PER_CHANNEL <= 1 << u8::BITS);

#[derive(Clone, Debug)]
pub(crate) struct Arbiter {
    offers: Vec<Offer>,
    /// Where in `offers` each bank's offer of each command stands.
    places: Vec<[u16; COMMANDS]>,
    /// The bank whose turn it is.
    turn: u8,
}

impl Arbiter {
    pub(crate) fn new(banks: usize) -> Arbiter {
        Arbiter { offers: Vec::new(), places: vec![[NOWHERE; COMMANDS]; banks], turn: 1 }
    }

    #[inline]
    pub(crate) fn offer(&mut self, offer: Offer) {
        self.places[usize::from(offer.bank)][offer.command as usize] = self.offers.len() as u16;
        self.offers.push(offer);
    }

    #[inline]
    pub(crate) fn withdraw(&mut self, bank: usize) {
        for command in 0..COMMANDS {
            let place = std::mem::replace(&mut self.places[bank][command], NOWHERE);
            if place != NOWHERE {
                self.offers.swap_remove(place.into());
                if let Some(moved) = self.offers.get(usize::from(place)) {
                    self.places[usize::from(moved.bank)][moved.command as usize] = place;
                }
            }
        }
    }

    pub(crate) fn pass_turn(&mut self, served: &Offer) {
        if !served.urgent {
            self.turn = served.bank.wrapping_add(1);
        }
    }

    /// The offer that is ready first from cycle `from` on, and when. Of several that are ready together,
    /// urgent ones go first, then banks in turn, then the older request.
    pub(crate) fn choose(&self, groups: &[PerCommand], from: u64) -> Option<(u64, Offer)> {
        let best = self.offers.iter().enumerate().map(|(place, offer)| {
            let ready = offer.earliest.max(groups[usize::from(offer.group)][offer.command as usize]);
            // One number that sorts as these fields would, in order: comparing it needs no branches.
            ready.saturating_sub(from) << 33
                | u64::from(!offer.urgent) << 32
                | u64::from(offer.bank.wrapping_sub(self.turn)) << 24
                | u64::from(offer.position) << 16
                | place as u64
        });
        best.min().map(|key| (from + (key >> 33), self.offers[usize::from(key as u16)]))
    }
}
