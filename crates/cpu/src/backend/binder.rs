//! Binds a micro-op to one port at dispatch: of those that can take it, the one that was given a micro-op longest
//! ago. It may then wait for that port while another stands idle.

use std::hint::select_unpredictable;

use super::units::MAX_PORTS;

const MOST_CHOICES: usize = 4;
/// Stands for the choice of a class that is not bound.
const NO_PORT: u8 = MAX_PORTS as u8;
/// Tables have a place for every byte, so that no index needs a check.
const PLACES: usize = 256;
const BITS: [u32; PLACES] = {
    let (mut bits, mut port) = ([u32::MAX; PLACES], 0);
    while port < MAX_PORTS {
        bits[port] = 1 << port;
        port += 1;
    }
    bits
};

/// The ports that a class may be bound to. The last is repeated to fill the array.
#[derive(Clone, Copy)]
pub(super) struct Choices([u8; MOST_CHOICES]);

impl Choices {
    pub(super) const NONE: Choices = Choices([NO_PORT; MOST_CHOICES]);

    /// The choices among `ports`, a bit for each, unless they are too many.
    pub(super) fn of(ports: u32) -> Option<Choices> {
        let ports: Vec<u8> = (0..NO_PORT).filter(|port| ports >> port & 1 != 0).collect();
        let last = ports.last().filter(|_| ports.len() <= MOST_CHOICES)?;
        Some(Choices(std::array::from_fn(|place| *ports.get(place).unwrap_or(last))))
    }
}

pub(crate) struct Binder {
    /// For each port, when it was last chosen, with its own number in the low byte.
    chosen_at: [u64; PLACES],
    clock: u64,
}

impl Binder {
    pub(crate) fn new() -> Binder {
        Binder { chosen_at: std::array::from_fn(|port| port as u64), clock: 0 }
    }

    /// The bit of the chosen port, or all bits for [`Choices::NONE`].
    #[inline(always)]
    pub(super) fn bind(&mut self, choices: &Choices) -> u32 {
        let chosen_at = |choice: usize| self.chosen_at[usize::from(choices.0[choice])];
        let earlier = |a: u64, b: u64| select_unpredictable(a < b, a, b);
        let port = earlier(earlier(chosen_at(0), chosen_at(1)), earlier(chosen_at(2), chosen_at(3))) as u8;
        self.clock += PLACES as u64;
        self.chosen_at[usize::from(port)] = self.clock + u64::from(port);
        BITS[usize::from(port)]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_that_another_class_has_just_used_is_chosen_last() {
        let (any, only_second) = (Choices::of(0b111).unwrap(), Choices::of(0b010).unwrap());
        let mut binder = Binder::new();
        let chosen = [only_second, any, any, any, Choices::NONE].map(|choices| binder.bind(&choices));
        assert_eq!(chosen, [0b010, 0b001, 0b100, 0b010, u32::MAX]);
        assert!(Choices::of(0b11111).is_none());
    }
}
