//! The cycles in which schedulers have something to do. One that has nothing is in no list, and costs nothing.

/// A cycle that never comes.
pub(crate) const NEVER: u64 = u64::MAX;
const SLOTS: u64 = u64::BITS as u64;

/// A timing wheel. A turn that lies beyond it comes early instead, and the scheduler asks again.
#[derive(Debug)]
pub(crate) struct Agenda {
    /// The first cycle that can still be booked.
    first: u64,
    slots: Vec<Vec<u32>>,
    /// A bit for each slot that is not empty.
    occupied: u64,
    /// Each scheduler's next turn. An entry in any other slot has been replaced.
    turns: Vec<u64>,
    /// A scheduler's turns are this many cycles apart, a power of two, and its neighbour's come a cycle later.
    period: u64,
}

impl Agenda {
    pub(crate) fn new(schedulers: usize, period: u64) -> Agenda {
        assert!(period.is_power_of_two() && period <= SLOTS / 2);
        let slots = vec![Vec::new(); SLOTS as usize];
        Agenda { first: 0, slots, occupied: 0, turns: vec![NEVER; schedulers], period }
    }

    /// Moves on to `cycle`, before which nothing is booked.
    #[inline]
    pub(crate) fn skip_to(&mut self, cycle: u64) {
        self.first = self.first.max(cycle);
    }

    /// Gives a scheduler its first turn at or after `cycle`, unless it has an earlier one.
    #[inline]
    pub(crate) fn wake(&mut self, scheduler: usize, cycle: u64) {
        if cycle == NEVER {
            return;
        }
        let cycle = cycle.max(self.first).min(self.first + SLOTS - self.period);
        let turn = cycle + ((scheduler as u64).wrapping_sub(cycle) & (self.period - 1));
        if turn < self.turns[scheduler] {
            self.turns[scheduler] = turn;
            self.slots[(turn % SLOTS) as usize].push(scheduler as u32);
            self.occupied |= 1 << (turn % SLOTS);
        }
    }

    #[inline]
    pub(crate) fn next_cycle(&self) -> u64 {
        match self.occupied.rotate_right((self.first % SLOTS) as u32) {
            0 => NEVER,
            ahead => self.first + u64::from(ahead.trailing_zeros()),
        }
    }

    /// Forgets every turn.
    pub(crate) fn clear(&mut self) {
        self.slots.iter_mut().for_each(Vec::clear);
        self.turns.fill(NEVER);
        self.occupied = 0;
    }

    /// Replaces `due` by the schedulers whose turn is in `cycle`, and closes that cycle.
    pub(crate) fn take(&mut self, cycle: u64, due: &mut Vec<u32>) {
        due.clear();
        if self.next_cycle() == cycle {
            std::mem::swap(due, &mut self.slots[(cycle % SLOTS) as usize]);
            self.occupied &= !(1 << (cycle % SLOTS));
            due.retain(|&scheduler| {
                let turn = &mut self.turns[scheduler as usize];
                *turn == cycle && std::mem::replace(turn, NEVER) == cycle
            });
        }
        self.skip_to(cycle + 1);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn turns(agenda: &mut Agenda) -> Vec<(u64, u32)> {
        let (mut all, mut due) = (Vec::new(), Vec::new());
        while agenda.next_cycle() != NEVER {
            let cycle = agenda.next_cycle();
            agenda.take(cycle, &mut due);
            all.extend(due.iter().map(|&scheduler| (cycle, scheduler)));
        }
        all
    }

    #[test]
    fn neighbouring_schedulers_take_turns() {
        let mut agenda = Agenda::new(4, 4);
        (0..4).for_each(|scheduler| agenda.wake(scheduler, 10));
        assert_eq!(turns(&mut agenda), [(10, 2), (11, 3), (12, 0), (13, 1)]);
    }

    #[test]
    fn an_earlier_turn_replaces_a_later_one_and_a_far_one_comes_early() {
        let mut agenda = Agenda::new(2, 1);
        for (scheduler, cycle) in [(0, 30), (0, 20), (0, 25), (1, 1000)] {
            agenda.wake(scheduler, cycle);
        }
        assert_eq!(turns(&mut agenda), [(20, 0), (63, 1)]);
    }
}
