//! Predictive store forwarding: a load that keeps reading what the same recent store wrote takes that store's
//! source register at rename, with no latency. The load still executes, to check.

use crate::config::LsqConfig;

const ENTRIES: usize = 1024;

#[derive(Clone, Copy, Default)]
struct Habit {
    /// How many stores back the load has been finding its value.
    distance: u8,
    /// How many times in a row.
    streak: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Bypass {
    NotPredicted,
    Right,
    Wrong,
}

pub(super) struct BypassPredictor {
    habits: Box<[Habit; ENTRIES]>,
    reach: u64,
    confidence: u8,
}

impl BypassPredictor {
    pub(super) fn new(config: &LsqConfig) -> BypassPredictor {
        BypassPredictor {
            habits: Box::new([Habit::default(); ENTRIES]),
            reach: config.bypass_distance.into(),
            confidence: config.bypass_confidence as u8,
        }
    }

    /// Predicts for a load, then learns that the store `distance` back holds exactly its value, if any does.
    /// `queued` stores are in the queue.
    #[inline]
    pub(super) fn predict(&mut self, pc: u64, distance: Option<u64>, queued: u64) -> Bypass {
        let habit = &mut self.habits[pc as usize % ENTRIES];
        let distance = distance.filter(|&distance| distance <= self.reach).unwrap_or(0) as u8;
        let confident = habit.streak >= self.confidence;
        if distance == habit.distance {
            habit.streak = habit.streak.saturating_add(u8::from(distance != 0));
            return if confident { Bypass::Right } else { Bypass::NotPredicted };
        }
        if distance == 0 && u64::from(habit.distance) > queued {
            // The usual store has reached the cache already, which says nothing either way.
            return Bypass::NotPredicted;
        }
        *habit = Habit { distance, streak: 0 };
        if confident { Bypass::Wrong } else { Bypass::NotPredicted }
    }
}
