//! Which events a chip with few counters would be counting.

use ergscope_engine::Random;

use crate::{Counter, Multiplexing, Switch};

const SEED: u64 = 0x636f_756e_7465_7273;

pub(crate) struct Multiplexer {
    pub(crate) settings: Multiplexing,
    /// For each cpu, the calls that it has measured.
    calls: Vec<u64>,
    random: Random,
}

impl Multiplexer {
    pub(super) fn new(mut settings: Multiplexing, cpus: usize) -> Multiplexer {
        settings.counters = settings.counters.min(settings.events.len());
        Multiplexer { settings, calls: vec![0; cpus], random: Random::new(SEED) }
    }

    /// The events that were counted in a call on `cpu`, made after `spans` spans of phases had ended. An
    /// `overview` of a phase is one measurement, after which the counters always move on.
    pub(super) fn select(&mut self, cpu: usize, spans: u64, overview: bool) -> Vec<Counter> {
        let Multiplexing { events, counters, switch } = &self.settings;
        let calls = self.calls[cpu];
        self.calls[cpu] += u64::from(!overview);
        let event_on = |counter: usize| {
            let own = (events.len() - counter).div_ceil(*counters) as u64;
            let turn = match switch {
                Switch::Random => self.random.below(own),
                Switch::RoundRobin if !overview => calls % own,
                Switch::RoundRobin | Switch::Phase => spans % own,
            };
            events[counter + turn as usize * counters]
        };
        (0..*counters).map(event_on).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Counter::{Flops, Instructions, L1dMisses, Loads, Stores};

    #[test]
    fn each_counter_of_each_cpu_goes_round_its_own_events() {
        let events = vec![Instructions, Flops, Loads, L1dMisses, Stores];
        let mut chip = Multiplexer::new(Multiplexing { events, counters: 2, switch: Switch::RoundRobin }, 2);
        let calls = [0, 0, 1, 0, 0].map(|cpu| chip.select(cpu, 0, false));
        let expected = [
            [Instructions, Flops],
            [Loads, L1dMisses],
            [Instructions, Flops],
            [Stores, Flops],
            [Instructions, L1dMisses],
        ];
        assert_eq!(calls, expected);
    }
}
