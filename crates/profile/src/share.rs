//! A hardware thread's share of its core's cycles and dispatch slots.

use ergscope_cpu::Reading;
use ergscope_engine::Time;

/// Turns a core's readings into running totals of what is one thread's own.
///
/// The running threads divide cycles and slots equally. Each rounds differently, so that no remainder is lost.
#[derive(Default)]
pub(crate) struct Share {
    /// The reading when the running threads last changed, and the thread's own totals then.
    since: Reading,
    own: Reading,
    /// This thread's rank among those that run, and their number. `None` if it is idle.
    turn: Option<(u64, u64)>,
}

impl Share {
    pub(crate) fn change(&mut self, reading: &Reading, turn: Option<(u64, u64)>) {
        *self = Share { own: self.of(reading), since: *reading, turn };
    }

    #[inline(always)]
    pub(crate) fn of(&self, reading: &Reading) -> Reading {
        match self.turn {
            Some((_, 1)) => self.divided(reading, |count| count),
            Some((rank, threads)) => self.divided(reading, |count| (count + rank) / threads),
            None => Reading { time: self.own.time, ..self.divided(reading, |_| 0) },
        }
    }

    #[inline(always)]
    fn divided(&self, reading: &Reading, part: impl Fn(u64) -> u64) -> Reading {
        let Share { since, own, .. } = self;
        let total = |own: u64, now: u64, since: u64| own.wrapping_add(part(now.wrapping_sub(since)));
        Reading {
            time: Time(own.time.0 + reading.time.0.saturating_sub(since.time.0)),
            cycles: total(own.cycles, reading.cycles, since.cycles),
            slots: std::array::from_fn(|cause| {
                total(own.slots[cause], reading.slots[cause], since.slots[cause])
            }),
            ..*reading
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shares_of_any_number_of_threads_add_up() {
        let at = |cycles| Reading { cycles, ..Reading::default() };
        for (threads, cycles) in [(1, 7), (2, 7), (3, 100), (8, 5)] {
            let share = |rank| {
                let mut share = Share::default();
                share.change(&at(40), Some((rank, threads)));
                share.of(&at(40 + cycles)).cycles
            };
            assert_eq!((0..threads).map(share).sum::<u64>(), cycles);
        }
    }
}
